//! Socket addresses, between Python's forms and the system's.
#![allow(unsafe_code)]

use super::names;
use krait_runtime::os::{self, OsResult};
use krait_runtime::prelude::*;
use libc::{AF_INET, AF_INET6, AF_UNIX, c_int, sockaddr, sockaddr_in, sockaddr_in6, sockaddr_storage, socklen_t};
use std::net::{Ipv4Addr, Ipv6Addr};

const FAMILY_SIZE: usize = size_of::<libc::sa_family_t>();
const MAX_PATH_LENGTH: usize = 108;

#[derive(Clone, Copy)]
pub struct Address {
    storage: sockaddr_storage,
    pub length: socklen_t,
}

impl Address {
    /// The address that a system call writes, and the call's result.
    pub fn receive<T>(call: impl FnOnce(*mut sockaddr, *mut socklen_t) -> OsResult<T>) -> OsResult<(T, Self)> {
        let mut address = Self { storage: os::zeroed(), length: size_of::<sockaddr_storage>() as _ };
        call((&raw mut address.storage).cast(), &raw mut address.length).map(|result| (result, address))
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut address = Self { storage: os::zeroed(), length: bytes.len() as _ };
        address.view::<[u8; size_of::<sockaddr_storage>()]>()[..bytes.len()].copy_from_slice(bytes);
        address
    }

    pub fn as_ptr(&self) -> *const sockaddr {
        (&raw const self.storage).cast()
    }

    pub fn family(&self) -> c_int {
        self.storage.ss_family.into()
    }

    fn view<T: os::Plain>(&mut self) -> &mut T {
        const {
            assert!(
                size_of::<T>() <= size_of::<sockaddr_storage>() && align_of::<T>() <= align_of::<sockaddr_storage>()
            )
        };
        // SAFETY: the storage is large and aligned enough, and any bytes make a valid struct of numbers.
        unsafe { &mut *(&raw mut self.storage).cast() }
    }

    /// `function` is named in errors.
    pub fn parse(vm: &Vm, family: c_int, object: &Value, function: &str) -> PyResult<Self> {
        let name = match family {
            AF_INET => "AF_INET",
            AF_INET6 => "AF_INET6",
            AF_UNIX => return Self::parse_path(vm, object),
            _ => raise!(vm, OSError, "{function}(): bad family"),
        };
        let Some(parts) = object.downcast::<Tuple>() else {
            raise!(vm, TypeError, "{function}(): {name} address must be tuple, not {}", object.type_name())
        };
        let (host, port, rest) = match &parts[..] {
            [host, port, rest @ ..] if rest.len() <= if family == AF_INET { 0 } else { 2 } => (host, port, rest),
            _ if family == AF_INET => raise!(vm, TypeError, "AF_INET address must be a pair (host, port)"),
            _ => raise!(vm, TypeError, "AF_INET6 address must be a tuple (host, port[, flowinfo[, scopeid]])"),
        };
        let port = u16::try_from(vm.to_clamped_isize(port)?)
            .map_err(|_| error!(vm, OverflowError, "{function}(): port must be 0-65535."))?;
        let mut address = names::resolve(vm, host, family)?;
        // The port has the same place in both families.
        address.view::<sockaddr_in>().sin_port = port.to_be();
        if let Some(flow) = rest.first() {
            address.view::<sockaddr_in6>().sin6_flowinfo = vm.convert::<u32>(flow)?.to_be();
        }
        if let Some(scope) = rest.get(1) {
            address.view::<sockaddr_in6>().sin6_scope_id = vm.convert(scope)?;
        }
        Ok(address)
    }

    fn parse_path(vm: &Vm, object: &Value) -> PyResult<Self> {
        let mut path =
            object.downcast::<Str>().map_or_else(|| Ok(vm.buffer(object)?.to_vec()), |path| vm.encode_os(path))?;
        // A name that starts with a null is abstract, and has no terminator.
        path.extend(path.first().is_some_and(|&first| first != 0).then_some(0));
        if path.len() > MAX_PATH_LENGTH {
            raise!(vm, OSError, "AF_UNIX path too long");
        }
        Ok(Self::from_bytes(&[&(AF_UNIX as libc::sa_family_t).to_ne_bytes()[..], &path].concat()))
    }

    pub fn host(mut self) -> String {
        match self.family() {
            AF_INET => Ipv4Addr::from_bits(u32::from_be(self.view::<sockaddr_in>().sin_addr.s_addr)).to_string(),
            _ => Ipv6Addr::from(self.view::<sockaddr_in6>().sin6_addr.s6_addr).to_string(),
        }
    }

    pub fn to_object(mut self, vm: &Vm) -> PyResult {
        let (length, family, port) =
            (self.length as usize, self.family(), u16::from_be(self.view::<sockaddr_in>().sin_port));
        let (bytes, six) = (*self.view::<[u8; size_of::<sockaddr_storage>()]>(), *self.view::<sockaddr_in6>());
        let Some(data) = bytes.get(FAMILY_SIZE..length) else { return Ok(Value::none()) };
        Ok(match (family, data) {
            (AF_INET, _) => (self.host(), port).into_value(vm),
            (AF_INET6, _) => (self.host(), port, u32::from_be(six.sin6_flowinfo), six.sin6_scope_id).into_value(vm),
            (AF_UNIX, [0, ..]) => vm.new_bytes(data)?.into(),
            (AF_UNIX, _) => vm.decode_os(data.split(|&byte| byte == 0).next().unwrap_or_default())?.into(),
            _ => (family, vm.new_bytes(data)?).into_value(vm),
        })
    }
}
