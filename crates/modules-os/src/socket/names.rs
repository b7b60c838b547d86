//! Looking up hosts and services, and the text of addresses.
#![allow(unsafe_code)]

use super::address::Address;
use crate::{OrRaise, c_text, terminated};
use krait_runtime::os::{self, Errno};
use krait_runtime::{prelude::*, syscall};
use libc::{AF_INET, AF_INET6, addrinfo, c_int};
use std::ffi::CString;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ptr;

/// An address could not be looked up.
#[builtin(name = "socket.gaierror", base = OSError, subclassable, bare)]
pub struct LookupFailure;

/// A host could not be looked up.
#[builtin(name = "socket.herror", base = OSError, subclassable, bare)]
pub struct HostFailure;

fn check_lookup(vm: &Vm, status: c_int) -> PyResult<()> {
    match status {
        0 => Ok(()),
        libc::EAI_SYSTEM => Err(Errno::last().raise(vm)),
        // SAFETY: the description is a terminated constant.
        _ => Err(vm.new_error(
            LookupFailure::class(),
            &[status.into_value(vm), unsafe { c_text(vm, libc::gai_strerror(status)) }?],
        )),
    }
}

fn c_string(vm: &Vm, text: &Value) -> PyResult<CString> {
    let bytes = match text.downcast::<Str>() {
        Some(text) if text.is_ascii() => text.storage().to_vec(),
        Some(text) => vm.encode(text, "idna", "strict")?.to_vec(),
        None => vm
            .buffer(text)
            .map_err(|_| error!(vm, TypeError, "str, bytes or bytearray expected, not {}", text.type_name()))?
            .to_vec(),
    };
    CString::new(bytes).map_err(|_| error!(vm, TypeError, "host name must not contain null character"))
}

/// Each result's (family, type, protocol), canonical name and address.
fn look_up(
    vm: &Vm,
    host: Option<CString>,
    service: Option<CString>,
    hints: addrinfo,
) -> PyResult<Vec<([c_int; 3], Value, Address)>> {
    let (pointer, mut list) =
        (|text: &Option<CString>| text.as_ref().map_or(ptr::null(), |text| text.as_ptr()), ptr::null_mut());
    // SAFETY: the strings are null or terminated. The list is read before it is freed, each address for its stated length.
    unsafe {
        check_lookup(vm, vm.blocking(|| libc::getaddrinfo(pointer(&host), pointer(&service), &hints, &mut list)))?;
        let describe = |info: &addrinfo| {
            let address =
                Address::from_bytes(std::slice::from_raw_parts(info.ai_addr.cast(), info.ai_addrlen as usize));
            Ok(([info.ai_family, info.ai_socktype, info.ai_protocol], c_text(vm, info.ai_canonname)?, address))
        };
        let results = std::iter::successors(list.as_ref(), |info| info.ai_next.as_ref()).map(describe).collect();
        libc::freeaddrinfo(list);
        results
    }
}

/// The first address of a host, without a port. An empty name means every local interface.
pub fn resolve(vm: &Vm, host: &Value, family: c_int) -> PyResult<Address> {
    let host = Some(c_string(vm, host)?).filter(|host| !host.is_empty());
    let host = host.map(|host| if host.as_bytes() == b"<broadcast>" { c"255.255.255.255".into() } else { host });
    let hints =
        addrinfo { ai_family: family, ai_socktype: libc::SOCK_DGRAM, ai_flags: libc::AI_PASSIVE, ..os::zeroed() };
    let first = look_up(vm, host, Some(c"0".into()), hints)?.into_iter().next();
    first.map(|(_, _, address)| address).ok_or_else(|| error!(vm, OSError, "the host has no address"))
}

fn names_of(vm: &Vm, address: &Address, flags: c_int) -> PyResult<(Ref<Str>, Ref<Str>)> {
    let (mut host, mut service) = ([0; libc::NI_MAXHOST as usize], [0; 32]);
    let status = vm.blocking(|| {
        syscall!(getnameinfo(
            address.as_ptr(),
            address.length,
            host.as_mut_ptr(),
            host.len() as _,
            service.as_mut_ptr(),
            service.len() as _,
            flags
        ))
    });
    check_lookup(vm, status.unwrap_or(-1))?;
    Ok((vm.decode_os(&terminated(&host))?, vm.decode_os(&terminated(&service))?))
}

#[builtin(classes(LookupFailure, HostFailure))]
pub mod functions {
    /// Return a list of (family, type, protocol, canonical name, address) for reaching a service.
    #[signature(host, port, family = 0, r#type = 0, proto = 0, flags = 0)]
    fn getaddrinfo(
        vm: &Vm,
        host: Value,
        port: Value,
        family: c_int,
        kind: c_int,
        protocol: c_int,
        flags: c_int,
    ) -> PyResult<Vec<Value>> {
        vm.audit("socket.getaddrinfo", || (&host, &port, family, kind, protocol))?;
        let port = if vm.is_index(&port) { vm.to_clamped_isize(&port)?.to_string().into_value(vm) } else { port };
        let text = |text: Value| text.unless_none().map(|text| c_string(vm, &text)).transpose();
        let hints =
            addrinfo { ai_family: family, ai_socktype: kind, ai_protocol: protocol, ai_flags: flags, ..os::zeroed() };
        let describe = |([family, kind, protocol], name, address): ([c_int; 3], Value, Address)| {
            let name = name.unless_none().unwrap_or_else(|| "".into_value(vm));
            Ok((family, kind, protocol, name, address.to_object(vm)?).into_value(vm))
        };
        look_up(vm, text(host)?, text(port)?, hints)?.into_iter().map(describe).collect()
    }

    /// Return the (host, service) of an address.
    fn getnameinfo(vm: &Vm, sockaddr: &Obj<Tuple>, flags: c_int) -> PyResult<(Ref<Str>, Ref<Str>)> {
        let is_six =
            sockaddr.first().and_then(Value::downcast::<Str>).is_some_and(|host| host.to_string().contains(':'));
        names_of(
            vm,
            &Address::parse(vm, if is_six { AF_INET6 } else { AF_INET }, &sockaddr.as_value(), "getnameinfo")?,
            flags,
        )
    }

    /// Return the IPv4 address of a host.
    fn gethostbyname(vm: &Vm, host: &Value) -> PyResult<String> {
        resolve(vm, host, AF_INET).map(Address::host)
    }

    /// Return a host's (name, aliases, addresses).
    fn gethostbyaddr(vm: &Vm, host: &Value) -> PyResult {
        let address = resolve(vm, host, libc::AF_UNSPEC)?;
        let unknown = |_| vm.new_error(HostFailure::class(), &[Value::small_int(1), "Unknown host".into_value(vm)]);
        let (name, _) = names_of(vm, &address, libc::NI_NAMEREQD).map_err(unknown)?;
        Ok((name, List::new(vm), vec![address.host().into_value(vm)]).into_value(vm))
    }

    /// Return this machine's name.
    fn gethostname(vm: &Vm) -> PyResult<Ref<Str>> {
        let mut name = [0; 256];
        syscall!(gethostname(name.as_mut_ptr(), name.len())).check(vm)?;
        vm.decode_os(&terminated(&name))
    }

    /// Return the bytes of an IP address.
    fn inet_pton(vm: &Vm, af: c_int, ip: &str) -> PyResult<Ref<Bytes>> {
        let bytes = match af {
            AF_INET => ip.parse().map(|address: Ipv4Addr| address.octets().to_vec()),
            AF_INET6 => ip.parse().map(|address: Ipv6Addr| address.octets().to_vec()),
            _ => return Err(Errno(libc::EAFNOSUPPORT).raise(vm)),
        };
        vm.new_bytes(&bytes.map_err(|_| error!(vm, OSError, "illegal IP address string passed to inet_pton"))?)
    }

    /// Return the text of an IP address.
    fn inet_ntop(vm: &Vm, af: c_int, packed_ip: Buffer) -> PyResult<String> {
        let text = match af {
            AF_INET => <[u8; 4]>::try_from(&packed_ip[..]).map(|bytes| Ipv4Addr::from(bytes).to_string()),
            AF_INET6 => <[u8; 16]>::try_from(&packed_ip[..]).map(|bytes| Ipv6Addr::from(bytes).to_string()),
            _ => raise!(vm, ValueError, "unknown address family {af}"),
        };
        text.map_err(|_| error!(vm, ValueError, "invalid length of packed IP address string"))
    }

    /// Return the bytes of an IPv4 address, which may be abbreviated.
    fn inet_aton(vm: &Vm, ip_addr: &Obj<Str>) -> PyResult<Ref<Bytes>> {
        let hints = addrinfo { ai_family: AF_INET, ai_flags: libc::AI_NUMERICHOST, ..os::zeroed() };
        let found =
            look_up(vm, Some(c_string(vm, &ip_addr.as_value())?), None, hints).ok().and_then(|mut found| found.pop());
        let (_, _, address) =
            found.ok_or_else(|| error!(vm, OSError, "illegal IP address string passed to inet_aton"))?;
        inet_pton(vm, AF_INET, &address.host())
    }

    /// Return the text of an IPv4 address.
    fn inet_ntoa(vm: &Vm, packed_ip: Buffer) -> PyResult<String> {
        inet_ntop(vm, AF_INET, packed_ip).map_err(|_| error!(vm, OSError, "packed IP wrong length"))
    }

    /// Put a 16-bit number in network byte order.
    fn htons(integer: u16) -> u16 {
        integer.to_be()
    }

    /// Take a 16-bit number out of network byte order.
    fn ntohs(integer: u16) -> u16 {
        u16::from_be(integer)
    }

    /// Put a 32-bit number in network byte order.
    fn htonl(integer: u32) -> u32 {
        integer.to_be()
    }

    /// Take a 32-bit number out of network byte order.
    fn ntohl(integer: u32) -> u32 {
        u32::from_be(integer)
    }
}
