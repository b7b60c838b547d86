//! The addresses of Linux's own families. Each is a struct of the kernel's, whose offsets are spelled out here.

use super::address::{Address, parse_short, parts_of};
use super::{Socket, interfaces};
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use libc::{AF_ALG, AF_CAN, AF_NETLINK, AF_PACKET, AF_TIPC, AF_VSOCK, CAN_BCM, CAN_ISOTP, CAN_RAW, c_int};

const TIPC_ADDR_NAMESEQ: u8 = 1;
const TIPC_ADDR_NAME: u8 = 2;
const TIPC_ADDR_ID: u8 = 3;
const TIPC_CLUSTER_SCOPE: u8 = 2;

/// The bytes of a 32-bit field. Negative numbers wrap, as they do in C.
fn word(vm: &Vm, number: &Value) -> PyResult<[u8; 4]> {
    Ok((vm.convert::<i64>(number)? as u32).to_ne_bytes())
}

fn optional_word(vm: &Vm, number: Option<&Value>) -> PyResult<[u8; 4]> {
    number.map_or(Ok([0; _]), |number| word(vm, number))
}

/// An empty name means every interface.
fn interface(vm: &Vm, name: &Value) -> PyResult<[u8; 4]> {
    let name = OsPath::new(vm, name)?.text;
    Ok(if name.is_empty() { 0 } else { interfaces::index_of(vm, &name)? }.to_ne_bytes())
}

pub fn terminated_text(vm: &Vm, field: &[u8]) -> PyResult<Ref<Str>> {
    vm.decode_os(field.split(|&byte| byte == 0).next().unwrap_or_default())
}

pub fn parse(vm: &Vm, socket: &Socket, object: &Value, function: &str) -> PyResult<Address> {
    let family = socket.family.get();
    let (name, form) = match (family, socket.proto.get()) {
        (AF_NETLINK, _) => ("AF_NETLINK", "a pair (pid, groups)"),
        (AF_VSOCK, _) => ("AF_VSOCK", "a pair (cid, port)"),
        (AF_PACKET, _) => ("AF_PACKET", "a tuple of two to five elements"),
        (AF_TIPC, _) => ("AF_TIPC", "a tuple (addr_type, v1, v2, v3[, scope])"),
        (AF_ALG, _) => ("AF_ALG", "a tuple (type, name[, feat[, mask]])"),
        (AF_CAN, CAN_RAW | CAN_BCM) => ("AF_CAN", "a tuple (interface, )"),
        (AF_CAN, CAN_ISOTP) => ("AF_CAN", "a tuple (interface, rx_addr, tx_addr)"),
        (AF_CAN, _) => raise!(vm, OSError, "{function}(): unsupported CAN protocol"),
        _ => raise!(vm, OSError, "{function}(): bad family"),
    };
    Ok(match (family, parts_of(vm, object, name, function)?) {
        (AF_NETLINK, [pid, groups]) => Address::assemble(family, 12, &[(4, &word(vm, pid)?), (8, &word(vm, groups)?)]),
        (AF_VSOCK, [cid, port]) => Address::assemble(family, 16, &[(4, &word(vm, port)?), (8, &word(vm, cid)?)]),
        (AF_CAN, [name, ids @ ..]) if ids.len() == if socket.proto.get() == CAN_ISOTP { 2 } else { 0 } => {
            let (receiver, sender) = (optional_word(vm, ids.first())?, optional_word(vm, ids.get(1))?);
            Address::assemble(family, 24, &[(4, &interface(vm, name)?), (8, &receiver), (12, &sender)])
        }
        (AF_PACKET, [name, protocol, rest @ ..]) if rest.len() <= 3 => {
            let protocol = parse_short(vm, protocol, "proto", function)?.to_be_bytes();
            let kind = rest.first().map_or(Ok(0), |kind| vm.convert::<u8>(kind))?;
            let hardware = rest.get(1).map_or(Ok(0), |hardware| vm.convert::<u16>(hardware))?.to_ne_bytes();
            let link = rest.get(2).map_or(Ok(Vec::new()), |link| vm.buffer(link).map(|link| link.to_vec()))?;
            if link.len() > 8 {
                raise!(vm, ValueError, "Hardware address must be 8 bytes or less");
            }
            let (index, lengths) = (interface(vm, name)?, [kind, link.len() as u8]);
            Address::assemble(family, 20, &[(2, &protocol), (4, &index), (8, &hardware), (10, &lengths), (12, &link)])
        }
        (AF_TIPC, [kind, first, second, third, scope @ ..]) if scope.len() <= 1 => {
            let (first, second, third) = (word(vm, first)?, word(vm, second)?, word(vm, third)?);
            let scope = scope.first().map_or(Ok(TIPC_CLUSTER_SCOPE), |scope| vm.convert(scope))?;
            let (kind, words) = match vm.convert(kind)? {
                kind @ TIPC_ADDR_NAMESEQ => (kind, [first, second, third]),
                kind @ TIPC_ADDR_NAME => (kind, [first, second, [0; _]]),
                kind @ TIPC_ADDR_ID => (kind, [second, first, [0; _]]),
                _ => raise!(vm, TypeError, "Invalid address type"),
            };
            Address::assemble(family, 16, &[(2, &[kind, scope]), (4, words.as_flattened())])
        }
        (AF_ALG, [kind, name, rest @ ..]) if rest.len() <= 2 => {
            let (kind, name) = (vm.convert::<&str>(kind)?.as_bytes(), vm.convert::<&str>(name)?.as_bytes());
            if kind.len() >= 14 || name.len() >= 64 {
                raise!(vm, ValueError, "AF_ALG {} too long.", if kind.len() >= 14 { "type" } else { "name" });
            }
            let (features, mask) = (optional_word(vm, rest.first())?, optional_word(vm, rest.get(1))?);
            Address::assemble(family, 88, &[(2, kind), (16, &features), (20, &mask), (24, name)])
        }
        _ => raise!(vm, TypeError, "{name} address must be {form}"),
    })
}

/// `bytes` is a whole `sockaddr_storage`.
pub fn to_object(vm: &Vm, family: c_int, protocol: c_int, bytes: &[u8]) -> PyResult {
    let short = |offset: usize| u16::from_ne_bytes([bytes[offset], bytes[offset + 1]]);
    let word = |offset: usize| u32::from_ne_bytes(std::array::from_fn(|index| bytes[offset + index]));
    let interface = || vm.decode_os(&interfaces::name_of(word(4)).unwrap_or_default());
    Ok(match family {
        AF_NETLINK => (word(4), word(8)).into_value(vm),
        AF_VSOCK => (word(8), word(4)).into_value(vm),
        AF_CAN if protocol == CAN_ISOTP => (interface()?, word(8), word(12)).into_value(vm),
        AF_CAN => (interface()?,).into_value(vm),
        AF_PACKET => {
            let link = vm.new_bytes(&bytes[12..][..usize::from(bytes[11]).min(32)])?;
            (interface()?, u16::from_be(short(2)), bytes[10], short(8), link).into_value(vm)
        }
        AF_TIPC => match bytes[2] {
            kind @ TIPC_ADDR_NAMESEQ => (kind, word(4), word(8), word(12), bytes[3]).into_value(vm),
            kind @ TIPC_ADDR_NAME => (kind, word(4), word(8), word(8), bytes[3]).into_value(vm),
            kind @ TIPC_ADDR_ID => (kind, word(8), word(4), 0_u32, bytes[3]).into_value(vm),
            _ => raise!(vm, ValueError, "Invalid address type"),
        },
        AF_ALG => (terminated_text(vm, &bytes[2..16])?, terminated_text(vm, &bytes[24..88])?, word(16), word(20))
            .into_value(vm),
        _ => (family, vm.new_bytes(&bytes[2..16])?).into_value(vm),
    })
}
