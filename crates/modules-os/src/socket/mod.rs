//! `_socket`, for the Internet and Unix families.

mod address;
mod names;
mod object;

use crate::OrRaise;
use krait_runtime::os::Errno;
use krait_runtime::{c_constants, prelude::*, syscall};
use libc::c_int;
use object::{DefaultTimeout, Socket, parse_timeout};

/// Network connections. Programs use them through socket.
#[builtin(module = "_socket", classes(Socket), with(names::functions))]
pub mod _socket {
    const has_ipv6: bool = true;
    const SOL_UDP: c_int = libc::IPPROTO_UDP;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        c_constants!(vm, module;
            AF_UNSPEC AF_UNIX AF_INET AF_INET6 SOCK_STREAM SOCK_DGRAM SOCK_RAW SOCK_RDM SOCK_SEQPACKET SOCK_CLOEXEC
            SOCK_NONBLOCK SOL_SOCKET SOL_IP SOL_TCP SOMAXCONN SO_ACCEPTCONN SO_BINDTODEVICE SO_BROADCAST SO_DEBUG SO_DOMAIN
            SO_DONTROUTE SO_ERROR SO_KEEPALIVE SO_LINGER SO_OOBINLINE SO_PEERCRED SO_PROTOCOL SO_RCVBUF SO_RCVLOWAT
            SO_RCVTIMEO SO_REUSEADDR SO_REUSEPORT SO_SNDBUF SO_SNDLOWAT SO_SNDTIMEO SO_TYPE SHUT_RD SHUT_WR SHUT_RDWR
            MSG_DONTROUTE MSG_DONTWAIT MSG_EOR MSG_MORE MSG_NOSIGNAL MSG_OOB MSG_PEEK MSG_TRUNC MSG_WAITALL IPPROTO_IP
            IPPROTO_ICMP IPPROTO_TCP IPPROTO_UDP IPPROTO_IPV6 IPPROTO_ICMPV6 IPPROTO_RAW IPPROTO_SCTP INADDR_ANY
            INADDR_BROADCAST INADDR_LOOPBACK IP_TOS IP_TTL IP_ADD_MEMBERSHIP IP_DROP_MEMBERSHIP IP_MULTICAST_IF
            IP_MULTICAST_LOOP IP_MULTICAST_TTL IPV6_V6ONLY TCP_NODELAY TCP_CORK TCP_FASTOPEN TCP_INFO TCP_KEEPCNT
            TCP_KEEPIDLE TCP_KEEPINTVL TCP_MAXSEG TCP_QUICKACK TCP_USER_TIMEOUT AI_PASSIVE AI_CANONNAME AI_NUMERICHOST
            AI_NUMERICSERV AI_V4MAPPED AI_ALL AI_ADDRCONFIG NI_NUMERICHOST NI_NUMERICSERV NI_NOFQDN NI_NAMEREQD NI_DGRAM
            NI_MAXHOST EAI_AGAIN EAI_BADFLAGS EAI_FAIL EAI_FAMILY EAI_MEMORY EAI_NODATA EAI_NONAME EAI_OVERFLOW
            EAI_SERVICE EAI_SOCKTYPE EAI_SYSTEM
        );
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
