//! Socket addresses of the Internet and Unix families, between Python's forms and the system's.
#![allow(unsafe_code)]

use super::{Socket, families, names, notation};
use krait_runtime::os::{self, OsResult};
use krait_runtime::prelude::*;
use libc::{AF_INET, AF_INET6, AF_UNIX, c_int, sockaddr, sockaddr_in, sockaddr_in6, sockaddr_storage, socklen_t};
use std::net::IpAddr;

const FAMILY_SIZE: usize = size_of::<libc::sa_family_t>();
const MAX_PATH_LENGTH: usize = 108;
const CAPACITY: usize = size_of::<sockaddr_storage>();

#[derive(Clone, Copy)]
pub struct Address {
    storage: sockaddr_storage,
    pub length: socklen_t,
}

/// The items of an address that has to be a tuple. `function` is named in errors.
pub fn parts_of<'a>(vm: &Vm, object: &'a Value, family: &str, function: &str) -> PyResult<&'a [Value]> {
    let parts = object.downcast::<Tuple>().map(|parts| &parts[..]);
    parts.ok_or_else(|| {
        error!(vm, TypeError, "{function}(): {family} address must be tuple, not {}", object.type_name())
    })
}

/// A port, or another number of 16 bits.
pub fn parse_short(vm: &Vm, number: &Value, what: &str, function: &str) -> PyResult<u16> {
    let number = vm.to_clamped_isize(number)?;
    number.try_into().map_err(|_| error!(vm, OverflowError, "{function}(): {what} must be 0-65535."))
}

impl Address {
    /// The address that a system call writes, and the call's result.
    pub fn receive<T>(call: impl FnOnce(*mut sockaddr, *mut socklen_t) -> OsResult<T>) -> OsResult<(T, Self)> {
        let mut address = Self { storage: os::zeroed(), length: CAPACITY as _ };
        call((&raw mut address.storage).cast(), &raw mut address.length).map(|result| (result, address))
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut address = Self { storage: os::zeroed(), length: bytes.len() as _ };
        address.view::<[u8; CAPACITY]>()[..bytes.len()].copy_from_slice(bytes);
        address
    }

    /// An address whose fields are the given bytes, each at its offset, and otherwise zeros.
    pub fn assemble(family: c_int, size: usize, fields: &[(usize, &[u8])]) -> Self {
        let mut address = Self { storage: os::zeroed(), length: size as _ };
        address.storage.ss_family = family as _;
        for &(offset, bytes) in fields {
            address.view::<[u8; CAPACITY]>()[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        address
    }

    pub fn of_host(host: IpAddr) -> Self {
        match host {
            IpAddr::V4(host) => Self::assemble(AF_INET, size_of::<sockaddr_in>(), &[(4, &host.octets())]),
            IpAddr::V6(host) => Self::assemble(AF_INET6, size_of::<sockaddr_in6>(), &[(8, &host.octets())]),
        }
    }

    pub fn as_ptr(&self) -> *const sockaddr {
        (&raw const self.storage).cast()
    }

    pub fn family(&self) -> c_int {
        self.storage.ss_family.into()
    }

    fn view<T: os::Plain>(&mut self) -> &mut T {
        const { assert!(size_of::<T>() <= CAPACITY && align_of::<T>() <= align_of::<sockaddr_storage>()) };
        // SAFETY: the storage is large and aligned enough, and any bytes make a valid struct of numbers.
        unsafe { &mut *(&raw mut self.storage).cast() }
    }

    /// `function` is named in errors.
    pub fn parse(vm: &Vm, socket: &Socket, object: &Value, function: &str) -> PyResult<Self> {
        let (family, parts) = match socket.family.get() {
            AF_INET | libc::AF_RDS => (AF_INET, parts_of(vm, object, "AF_INET", function)?),
            AF_INET6 => (AF_INET6, parts_of(vm, object, "AF_INET6", function)?),
            AF_UNIX => return Self::parse_path(vm, object),
            _ => return families::parse(vm, socket, object, function),
        };
        let (host, port, rest) = match parts {
            [host, port, rest @ ..] if rest.len() <= if family == AF_INET { 0 } else { 2 } => (host, port, rest),
            _ if family == AF_INET => raise!(vm, TypeError, "AF_INET address must be a pair (host, port)"),
            _ => raise!(vm, TypeError, "AF_INET6 address must be a tuple (host, port[, flowinfo[, scopeid]])"),
        };
        let (host, port) = (names::host_name(vm, host)?, parse_short(vm, port, "port", function)?);
        names::resolve(vm, &host, family)?.completed(vm, port, rest, function)
    }

    /// Adds to a host's address the port and, in IPv6, any flow label and scope.
    pub fn completed(mut self, vm: &Vm, port: u16, flow_and_scope: &[Value], function: &str) -> PyResult<Self> {
        // The port has the same place in both families.
        self.view::<sockaddr_in>().sin_port = port.to_be();
        if let Some(flow) = flow_and_scope.first() {
            let flow @ 0..=0xf_ffff = vm.to_clamped_isize(flow)? else {
                raise!(vm, OverflowError, "{function}(): flowinfo must be 0-1048575.")
            };
            self.view::<sockaddr_in6>().sin6_flowinfo = (flow as u32).to_be();
        }
        if let Some(scope) = flow_and_scope.get(1) {
            self.view::<sockaddr_in6>().sin6_scope_id = vm.convert(scope)?;
        }
        Ok(self)
    }

    fn parse_path(vm: &Vm, object: &Value) -> PyResult<Self> {
        let path =
            object.downcast::<Str>().map_or_else(|| Ok(vm.buffer(object)?.to_vec()), |path| vm.encode_os(path))?;
        // A name that starts with a null is abstract, and has no terminator.
        let length = path.len() + usize::from(path.first().is_some_and(|&first| first != 0));
        if length > MAX_PATH_LENGTH {
            raise!(vm, OSError, "AF_UNIX path too long");
        }
        Ok(Self::assemble(AF_UNIX, FAMILY_SIZE + length, &[(FAMILY_SIZE, &path)]))
    }

    /// The 4 or 16 bytes of an Internet address.
    pub fn host_bytes(&mut self) -> &[u8] {
        let range = if self.family() == AF_INET { 4..8 } else { 8..24 };
        &self.view::<[u8; CAPACITY]>()[range]
    }

    pub fn host(mut self) -> String {
        notation::address_text(self.host_bytes()).unwrap_or_default()
    }

    pub fn to_object(mut self, vm: &Vm, protocol: c_int) -> PyResult {
        let (family, six) = (self.family(), *self.view::<sockaddr_in6>());
        let (bytes, port) = (*self.view::<[u8; CAPACITY]>(), u16::from_be(six.sin6_port));
        let Some(data) = bytes.get(FAMILY_SIZE..self.length as usize) else { return Ok(Value::none()) };
        Ok(match (family, data) {
            (AF_INET, _) => (self.host(), port).into_value(vm),
            (AF_INET6, _) => (self.host(), port, u32::from_be(six.sin6_flowinfo), six.sin6_scope_id).into_value(vm),
            (AF_UNIX, [0, ..]) => vm.new_bytes(data)?.into(),
            (AF_UNIX, _) => families::terminated_text(vm, data)?.into(),
            _ => families::to_object(vm, family, protocol, &bytes)?,
        })
    }
}
