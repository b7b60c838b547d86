//! `termios`.

use krait_runtime::os::{self, Fileno, OsResult};
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::c_int;

/// A terminal has refused a request.
#[builtin(name = "termios.error", base = Exception, subclassable, bare)]
pub struct TerminalError;

/// Those that the `libc` crate lacks.
const KERNEL_CONSTANTS: &[(&str, u32)] = &[
    ("CDSUSP", 25),
    ("CEOF", 4),
    ("CEOL", 0),
    ("CEOT", 4),
    ("CERASE", 127),
    ("CFLUSH", 15),
    ("CINTR", 3),
    ("CKILL", 21),
    ("CLNEXT", 22),
    ("CQUIT", 28),
    ("CRPRNT", 18),
    ("CSTART", 17),
    ("CSTOP", 19),
    ("CSUSP", 26),
    ("CWERASE", 23),
    ("IOCSIZE_MASK", 0x3fff_0000),
    ("IOCSIZE_SHIFT", 16),
    ("NCC", 8),
    ("N_TTY", 0),
    ("N_SLIP", 1),
    ("N_MOUSE", 2),
    ("N_PPP", 3),
    ("N_STRIP", 4),
    ("TIOCPKT_DATA", 0),
    ("TIOCPKT_FLUSHREAD", 1),
    ("TIOCPKT_FLUSHWRITE", 2),
    ("TIOCPKT_STOP", 4),
    ("TIOCPKT_START", 8),
    ("TIOCPKT_NOSTOP", 16),
    ("TIOCPKT_DOSTOP", 32),
    ("TIOCSER_TEMT", 1),
    ("VSWTCH", 7),
];

fn request(vm: &Vm, call: impl FnOnce() -> OsResult<c_int>) -> PyResult<()> {
    let refuse =
        |errno: os::Errno| vm.new_error(TerminalError::class(), &crate::values![vm; errno.0, errno.description()]);
    vm.blocking(call).map(drop).map_err(refuse)
}

fn settings_of(vm: &Vm, Fileno(descriptor): Fileno) -> PyResult<libc::termios> {
    let mut settings = os::zeroed();
    request(vm, || syscall!(tcgetattr(descriptor, &mut settings))).map(|()| settings)
}

fn size_of_window(vm: &Vm, Fileno(descriptor): Fileno) -> PyResult<libc::winsize> {
    let mut size = os::zeroed();
    request(vm, || syscall!(ioctl(descriptor, libc::TIOCGWINSZ, &raw mut size))).map(|()| size)
}

/// Control of terminals.
#[builtin(module = "termios", classes(TerminalError))]
#[allow(clippy::module_inception)]
pub mod termios {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600 B115200 B230400
            B460800 B921600 TCSANOW TCSADRAIN TCSAFLUSH TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION IGNBRK BRKINT
            IGNPAR PARMRK INPCK ISTRIP INLCR IGNCR ICRNL IXON IXANY IXOFF IMAXBEL OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL
            OFDEL CSIZE CS5 CS6 CS7 CS8 CSTOPB CREAD PARENB PARODD HUPCL CLOCAL CRTSCTS ISIG ICANON ECHO ECHOE ECHOK ECHONL
            ECHOCTL ECHOPRT ECHOKE FLUSHO NOFLSH TOSTOP PENDIN IEXTEN VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSTART VSTOP
            VSUSP VEOL VREPRINT VDISCARD VWERASE VLNEXT VEOL2 NCCS FIONREAD FIONBIO TIOCGWINSZ TIOCSWINSZ TIOCGPGRP
            TIOCSPGRP TIOCSCTTY TIOCNOTTY TIOCOUTQ TIOCMGET TIOCMSET TIOCMBIS TIOCMBIC
            B500000 B576000 B1000000 B1152000 B1500000 B2000000 B2500000 B3000000 B3500000 B4000000 BS0 BS1 BSDLY CBAUD
            CBAUDEX CIBAUD CR0 CR1 CR2 CR3 CRDLY EXTA EXTB EXTPROC FF0 FF1 FFDLY FIOASYNC FIOCLEX FIONCLEX IUCLC IUTF8
            NL0 NL1 NLDLY TAB0 TAB1 TAB2 TAB3 TABDLY TCFLSH TCGETA TCGETS TCSBRK TCSBRKP TCSETA TCSETAF TCSETAW TCSETS
            TCSETSF TCSETSW TCXONC TIOCCONS TIOCEXCL TIOCGETD TIOCGICOUNT TIOCGLCKTRMIOS TIOCGSERIAL TIOCGSOFTCAR
            TIOCINQ TIOCLINUX TIOCMIWAIT TIOCM_CAR TIOCM_CD TIOCM_CTS TIOCM_DSR TIOCM_DTR TIOCM_LE TIOCM_RI TIOCM_RNG
            TIOCM_RTS TIOCM_SR TIOCM_ST TIOCNXCL TIOCPKT TIOCSERCONFIG TIOCSERGETLSR TIOCSERGETMULTI TIOCSERGSTRUCT
            TIOCSERGWILD TIOCSERSETMULTI TIOCSERSWILD TIOCSETD TIOCSLCKTRMIOS TIOCSSERIAL TIOCSSOFTCAR TIOCSTI VSWTC VT0
            VT1 VTDLY XCASE XTABS _POSIX_VDISABLE
        );
        KERNEL_CONSTANTS.iter().for_each(|&(name, value)| module.add(vm, name, value));
        Ok(())
    }

    /// Return [iflag, oflag, cflag, lflag, ispeed, ospeed, control characters].
    fn tcgetattr(vm: &Vm, fd: Fileno) -> PyResult<Vec<Value>> {
        let settings = settings_of(vm, fd)?;
        let is_count = |index| settings.c_lflag & libc::ICANON == 0 && [libc::VMIN, libc::VTIME].contains(&index);
        let character = |(index, byte): (usize, u8)| {
            if is_count(index) { Ok(byte.into_value(vm)) } else { vm.new_bytes(&[byte]).map(Value::from) }
        };
        let characters = settings.c_cc.into_iter().enumerate().map(character).collect::<PyResult<Vec<_>>>()?;
        let speed = settings.c_cflag & libc::CBAUD;
        Ok(crate::values![vm; settings.c_iflag, settings.c_oflag, settings.c_cflag, settings.c_lflag, speed, speed, characters].into())
    }

    /// Apply settings in the form that tcgetattr() gives.
    fn tcsetattr(vm: &Vm, fd: Fileno, when: c_int, attributes: &List) -> PyResult<()> {
        let [input, output, control, local, input_speed, speed, characters] = &attributes.to_vec()[..] else {
            raise!(vm, TypeError, "tcsetattr, arg 3: must be 7 element list");
        };
        let Some(characters) = characters.downcast::<List>().filter(|characters| characters.len() == libc::NCCS) else {
            raise!(vm, TypeError, "tcsetattr: attributes[6] must be {} element list", libc::NCCS);
        };
        let (mut settings, flags) =
            (settings_of(vm, fd)?, |flags: &Value| vm.convert::<i64>(flags).map(|flags| flags as libc::tcflag_t));
        (settings.c_iflag, settings.c_oflag, settings.c_lflag) = (flags(input)?, flags(output)?, flags(local)?);
        // Linux has one speed for both directions.
        flags(input_speed)?;
        settings.c_cflag = flags(control)? & !libc::CBAUD | flags(speed)? & libc::CBAUD;
        for (slot, character) in settings.c_cc.iter_mut().zip(characters.to_vec()) {
            *slot = match character.downcast::<Bytes>().map(|bytes| &bytes[..]) {
                Some(&[byte]) => byte,
                _ => vm.convert(&character)?,
            };
        }
        request(vm, || syscall!(tcsetattr(fd.0, when, &settings)))
    }

    /// Return a terminal's (rows, columns).
    fn tcgetwinsize(vm: &Vm, fd: Fileno) -> PyResult<(u16, u16)> {
        size_of_window(vm, fd).map(|size| (size.ws_row, size.ws_col))
    }

    /// Set a terminal's (rows, columns).
    fn tcsetwinsize(vm: &Vm, fd: Fileno, winsize: &Value) -> PyResult<()> {
        let [rows, columns] = &vm.collect(winsize)?[..] else {
            raise!(vm, TypeError, "tcsetwinsize, arg 2: must be a two-item sequence")
        };
        let size = libc::winsize { ws_row: vm.convert(rows)?, ws_col: vm.convert(columns)?, ..size_of_window(vm, fd)? };
        request(vm, || syscall!(ioctl(fd.0, libc::TIOCSWINSZ, &raw const size)))
    }

    /// Wait until all output has been sent.
    fn tcdrain(vm: &Vm, fd: Fileno) -> PyResult<()> {
        request(vm, || syscall!(tcdrain(fd.0)))
    }

    /// Discard waiting input, output or both.
    fn tcflush(vm: &Vm, fd: Fileno, queue: c_int) -> PyResult<()> {
        request(vm, || syscall!(tcflush(fd.0, queue)))
    }

    /// Suspend or resume input or output.
    fn tcflow(vm: &Vm, fd: Fileno, action: c_int) -> PyResult<()> {
        request(vm, || syscall!(tcflow(fd.0, action)))
    }

    /// Send a break.
    fn tcsendbreak(vm: &Vm, fd: Fileno, duration: c_int) -> PyResult<()> {
        request(vm, || syscall!(tcsendbreak(fd.0, duration)))
    }
}
