//! `_socket`.

mod address;
mod constants;
mod databases;
mod families;
mod interfaces;
mod messages;
mod names;
mod notation;
mod object;
mod transfer;

use crate::OrRaise;
use krait_runtime::os::Errno;
use krait_runtime::{prelude::*, syscall};
use libc::c_int;
use object::{DefaultTimeout, parse_timeout};

pub use object::Socket;

/// Network connections. Programs use them through socket.
#[builtin(
    module = "_socket",
    classes(Socket),
    with(databases::functions, interfaces::functions, messages::functions, names::functions, notation::functions)
)]
pub mod _socket {
    const has_ipv6: bool = true;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        constants::add_to(vm, module);
        module.add(vm, "SocketType", Socket::class());
        module.add(vm, "error", OSError::class());
        module.add(vm, "timeout", TimeoutError::class());
        Ok(())
    }

    /// Return two sockets that are connected to each other.
    #[signature(family = 1, r#type = 1, proto = 0, /)]
    fn socketpair(vm: &Vm, family: c_int, kind: c_int, proto: c_int) -> PyResult<(Socket, Socket)> {
        let (mut ends, sockets) = ([0; 2], [Socket::default(), Socket::default()]);
        syscall!(socketpair(family, kind | libc::SOCK_CLOEXEC, proto, ends.as_mut_ptr())).check(vm)?;
        sockets.iter().zip(ends).try_for_each(|(socket, end)| socket.adopt(vm, end, [family, kind, proto]))?;
        Ok(sockets.into())
    }

    /// Return a second descriptor for a socket.
    fn dup(vm: &Vm, integer: c_int) -> PyResult<c_int> {
        syscall!(fcntl(integer, libc::F_DUPFD_CLOEXEC, 0)).or_raise(vm)
    }

    /// Close a socket's descriptor.
    pub(super) fn close(vm: &Vm, integer: c_int) -> PyResult<()> {
        let outcome = vm.blocking(|| syscall!(close(integer)));
        if outcome == Err(Errno(libc::ECONNRESET)) { Ok(()) } else { outcome.check(vm) }
    }

    /// Return the time-out of new sockets.
    fn getdefaulttimeout(vm: &Vm) -> Option<f64> {
        vm.state::<DefaultTimeout>().0.get().map(|timeout| timeout.as_secs_f64())
    }

    /// Set the time-out of new sockets.
    fn setdefaulttimeout(vm: &Vm, timeout: Value) -> PyResult<()> {
        parse_timeout(vm, timeout).map(|timeout| vm.state::<DefaultTimeout>().0.set(timeout))
    }
}
