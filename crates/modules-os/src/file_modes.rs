//! `_stat`.

use krait_runtime::{c_constants, prelude::*};
use libc::{S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFREG, S_IFSOCK};

/// Kinds of file and flags that only other systems have.
const FOREIGN: &[(&str, u32)] = &[
    ("S_IFDOOR", 0),
    ("S_IFPORT", 0),
    ("S_IFWHT", 0),
    ("UF_SETTABLE", 0xffff),
    ("UF_NODUMP", 0x1),
    ("UF_IMMUTABLE", 0x2),
    ("UF_APPEND", 0x4),
    ("UF_OPAQUE", 0x8),
    ("UF_NOUNLINK", 0x10),
    ("UF_COMPRESSED", 0x20),
    ("UF_TRACKED", 0x40),
    ("UF_DATAVAULT", 0x80),
    ("UF_HIDDEN", 0x8000),
    ("SF_SETTABLE", 0xffff_0000),
    ("SF_ARCHIVED", 0x1_0000),
    ("SF_IMMUTABLE", 0x2_0000),
    ("SF_APPEND", 0x4_0000),
    ("SF_NOUNLINK", 0x10_0000),
    ("SF_SNAPSHOT", 0x20_0000),
    ("SF_FIRMLINK", 0x80_0000),
    ("SF_DATALESS", 0x4000_0000),
];

/// The positions in a `stat_result`.
const POSITIONS: [&str; 10] =
    ["ST_MODE", "ST_INO", "ST_DEV", "ST_NLINK", "ST_UID", "ST_GID", "ST_SIZE", "ST_ATIME", "ST_MTIME", "ST_CTIME"];

#[derive(Clone, Copy)]
pub struct Mode(u32);

impl Mode {
    fn kind(self) -> u32 {
        self.0 & libc::S_IFMT
    }
}

impl FromArg<'_> for Mode {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self(i64::from_arg(vm, value)?.try_into().map_err(|_| error!(vm, OverflowError, "mode out of range"))?))
    }
}

/// The native half of stat.
#[builtin(module = "_stat")]
pub mod _stat {
    const S_ENFMT: u32 = libc::S_ISGID;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            S_IFDIR S_IFCHR S_IFBLK S_IFREG S_IFIFO S_IFLNK S_IFSOCK S_ISUID S_ISGID S_ISVTX S_IREAD S_IWRITE S_IEXEC
            S_IRWXU S_IRUSR S_IWUSR S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH
        );
        FOREIGN
            .iter()
            .copied()
            .chain(POSITIONS.into_iter().zip(0..))
            .for_each(|(name, value)| module.add(vm, name, value));
        Ok(())
    }

    /// Return the part of a mode that says what kind of file it is.
    fn S_IFMT(mode: Mode) -> u32 {
        mode.kind()
    }

    /// Return the part of a mode that chmod() can set.
    fn S_IMODE(mode: Mode) -> u32 {
        mode.0 & 0o7777
    }

    /// Return whether a mode is a folder's.
    fn S_ISDIR(mode: Mode) -> bool {
        mode.kind() == S_IFDIR
    }

    /// Return whether a mode is a character device's.
    fn S_ISCHR(mode: Mode) -> bool {
        mode.kind() == S_IFCHR
    }

    /// Return whether a mode is a block device's.
    fn S_ISBLK(mode: Mode) -> bool {
        mode.kind() == S_IFBLK
    }

    /// Return whether a mode is a regular file's.
    fn S_ISREG(mode: Mode) -> bool {
        mode.kind() == S_IFREG
    }

    /// Return whether a mode is a named pipe's.
    fn S_ISFIFO(mode: Mode) -> bool {
        mode.kind() == S_IFIFO
    }

    /// Return whether a mode is a symbolic link's.
    fn S_ISLNK(mode: Mode) -> bool {
        mode.kind() == S_IFLNK
    }

    /// Return whether a mode is a socket's.
    fn S_ISSOCK(mode: Mode) -> bool {
        mode.kind() == S_IFSOCK
    }

    /// Return False: Linux has no doors.
    fn S_ISDOOR(_mode: Mode) -> bool {
        false
    }

    /// Return False: Linux has no event ports.
    fn S_ISPORT(_mode: Mode) -> bool {
        false
    }

    /// Return False: Linux has no mode for whiteouts.
    fn S_ISWHT(_mode: Mode) -> bool {
        false
    }

    /// Return a mode as ls shows it, such as "-rw-r--r--".
    fn filemode(mode: Mode) -> String {
        let mut shown = String::with_capacity(10);
        shown.push(match mode.kind() {
            S_IFREG => '-',
            S_IFDIR => 'd',
            S_IFLNK => 'l',
            S_IFBLK => 'b',
            S_IFCHR => 'c',
            S_IFIFO => 'p',
            S_IFSOCK => 's',
            _ => '?',
        });
        for (shift, special, letters) in
            [(6, libc::S_ISUID, b"-xSs"), (3, libc::S_ISGID, b"-xSs"), (0, libc::S_ISVTX, b"-xTt")]
        {
            let bits = mode.0 >> shift;
            shown.push(if bits & 4 == 0 { '-' } else { 'r' });
            shown.push(if bits & 2 == 0 { '-' } else { 'w' });
            shown.push(letters[(bits & 1) as usize + 2 * usize::from(mode.0 & special != 0)].into());
        }
        shown
    }
}
