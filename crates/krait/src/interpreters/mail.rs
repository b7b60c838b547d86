//! What queues and channels have in common: ids, counted references, and items that outlive their senders.

use super::sharing::{Fallback, Shared};
use krait_runtime::os;
use krait_runtime::prelude::*;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

/// A family's queues, or its channels.
pub struct Directory<T> {
    next_id: i64,
    /// Each with the number of references to it.
    entries: BTreeMap<i64, (T, usize)>,
}

impl<T> Default for Directory<T> {
    fn default() -> Self {
        Self { next_id: 0, entries: BTreeMap::new() }
    }
}

impl<T> Directory<T> {
    pub fn add(&mut self, body: T) -> i64 {
        self.entries.insert(self.next_id, (body, 0));
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn get(&mut self, id: i64) -> Option<&mut T> {
        self.entries.get_mut(&id).map(|(body, _)| body)
    }

    pub fn remove(&mut self, id: i64) -> Option<T> {
        self.entries.remove(&id).map(|(body, _)| body)
    }

    pub fn iter(&self) -> impl Iterator<Item = (i64, &T)> {
        self.entries.iter().map(|(&id, (body, _))| (id, body))
    }

    pub fn bodies(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.values_mut().map(|(body, _)| body)
    }

    /// Returns whether there is such an entry.
    pub fn retain(&mut self, id: i64) -> bool {
        self.entries.get_mut(&id).map(|(_, references)| *references += 1).is_some()
    }

    pub fn references(&self, id: i64) -> Option<usize> {
        self.entries.get(&id).map(|&(_, references)| references)
    }

    /// Gives up the entry with its last reference.
    pub fn release(&mut self, id: i64) -> Option<T> {
        let (_, references) = self.entries.get_mut(&id)?;
        *references = references.checked_sub(1)?;
        if *references == 0 { self.remove(id) } else { None }
    }
}

/// What becomes of an item when its sender is destroyed. The other two are for the library to act on.
const REMOVE_UNBOUND: i32 = 1;
const REPLACE_UNBOUND: i32 = 3;

/// How items are sent.
#[derive(Clone, Copy)]
pub struct Policy {
    pub unbound: i32,
    pub fallback: Fallback,
}

impl Policy {
    pub const DEFAULT: Self = Self { unbound: REPLACE_UNBOUND, fallback: Fallback::Pickle };

    /// A negative number changes nothing.
    pub fn with(self, vm: &Vm, unbound: i32, fallback: i32) -> PyResult<Self> {
        let unbound = match unbound {
            ..=-1 => self.unbound,
            REMOVE_UNBOUND..=REPLACE_UNBOUND => unbound,
            _ => raise!(vm, ValueError, "unsupported unboundop {unbound}"),
        };
        Ok(Self { unbound, fallback: Fallback::numbered(vm, fallback, self.fallback)? })
    }
}

/// The states of the word that a sender waits on.
pub const WAITING: u32 = 0;
pub const RECEIVED: u32 = 1;
const DISCARDED: u32 = 2;

pub struct Item {
    sender: i64,
    /// `None` once the sender has been destroyed.
    contents: Option<Shared>,
    unbound: i32,
    pub receipt: Option<Arc<AtomicU32>>,
}

impl Item {
    pub fn new(vm: &Vm, contents: Shared, policy: Policy) -> Self {
        Self { sender: vm.isolation().id, contents: Some(contents), unbound: policy.unbound, receipt: None }
    }

    fn acknowledge(&mut self, state: u32) {
        if let Some(receipt) = self.receipt.take() {
            receipt.store(state, SeqCst);
            os::wake(&receipt, 1);
        }
    }

    /// The object and `None`, or `None` and what is to be done about an item whose sender has gone.
    pub fn open(mut self, vm: &Vm) -> PyResult<(Value, Option<i32>)> {
        self.acknowledge(RECEIVED);
        self.contents
            .take()
            .map_or(Ok((Value::none(), Some(self.unbound))), |contents| Ok((contents.unpack(vm)?, None)))
    }
}

impl Drop for Item {
    fn drop(&mut self) {
        self.acknowledge(DISCARDED);
    }
}

pub struct Mailbox {
    pub items: VecDeque<Item>,
    pub policy: Policy,
}

impl Mailbox {
    pub fn new(vm: &Vm, unbound: i32, fallback: i32) -> PyResult<Self> {
        Ok(Self { items: VecDeque::new(), policy: Policy::DEFAULT.with(vm, unbound, fallback)? })
    }

    /// Moves to `removed` what a destroyed interpreter has sent.
    pub fn unbind(&mut self, sender: i64, removed: &mut Vec<Shared>) {
        self.items.retain_mut(|item| {
            removed.extend(item.contents.take_if(|_| item.sender == sender));
            item.sender != sender || item.unbound != REMOVE_UNBOUND
        });
    }
}
