//! `_uuid`, which makes the time-based UUIDs of RFC 9562.

use crate::OrRaise;
use krait_runtime::{prelude::*, syscall};
use std::cell::Cell;

/// The tenths of a microsecond from the start of the Gregorian calendar to 1970.
const TICKS_BEFORE_1970: u64 = 0x01b2_1dd2_1381_4000;
const MULTICAST: u8 = 1;
const LOCALLY_ADMINISTERED: u8 = 2;

#[derive(Default)]
struct Generator {
    node: Cell<[u8; 6]>,
    /// The clock sequence, and the process that chose it. A forked child must not repeat its parent.
    sequence: Cell<(u32, [u8; 2])>,
    last_tick: Cell<u64>,
}

fn random<const N: usize>(vm: &Vm) -> PyResult<[u8; N]> {
    let mut bytes = [0; N];
    syscall!(getrandom(bytes.as_mut_ptr().cast(), N, 0)).or_raise(vm).map(|_| bytes)
}

/// The address of a network card, preferring one that its maker has given it.
fn hardware_address() -> Option<[u8; 6]> {
    let address_of = |card: std::fs::DirEntry| {
        let text = std::fs::read_to_string(card.path().join("address")).ok()?;
        let bytes = text.trim().split(':').map(|pair| u8::from_str_radix(pair, 16).ok()).collect::<Option<Vec<_>>>()?;
        <[u8; 6]>::try_from(bytes).ok().filter(|address| *address != [0; 6])
    };
    let addresses = std::fs::read_dir("/sys/class/net").ok()?.flatten().filter_map(address_of);
    addresses.min_by_key(|address| (address[0] & LOCALLY_ADMINISTERED, *address))
}

/// The native half of uuid.
#[builtin(module = "_uuid")]
pub mod _uuid {
    const has_uuid_generate_time_safe: i32 = 1;
    /// The node is random on a machine without a network card.
    const has_stable_extractable_node: i32 = 0;

    /// Return the bytes of a version 1 UUID, and -1: no daemon vouches that other processes make different ones.
    fn generate_time_safe(vm: &Vm) -> PyResult<(Ref<Bytes>, i32)> {
        let generator = vm.state::<Generator>();
        let process = std::process::id();
        if generator.sequence.get().0 != process {
            let [high, low, mut spare_node @ ..] = random::<8>(vm)?;
            spare_node[0] |= MULTICAST;
            generator.node.set(hardware_address().unwrap_or(spare_node));
            generator.sequence.set((process, [high, low]));
        }
        let (_, [high, low]) = generator.sequence.get();
        let now = (std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() / 100) as u64 + TICKS_BEFORE_1970;
        generator.last_tick.update(|last| now.max(last + 1));
        let [a, b, c, d, e, f, g, h] = generator.last_tick.get().to_be_bytes();
        let (version, variant) = (0x10, 0x80);
        let time_and_sequence = [e, f, g, h, c, d, version | a & 0x0f, b, variant | high & 0x3f, low];
        Ok((vm.new_bytes(&[&time_and_sequence[..], &generator.node.get()].concat())?, -1))
    }
}
