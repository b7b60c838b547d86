//! The strings for the keys of JSON objects.
//!
//! Keys repeat, within a document and from one to the next, so the interpreter keeps recent ones in a small table. A key
//! that is found there is neither allocated nor hashed. One that is pushed out goes to a dict of the document's own, so
//! equal keys of one document share a string however many there are.

use krait_runtime::prelude::*;
use std::cell::OnceCell;

const SLOTS: usize = 512;
/// Longer keys are not kept beyond their document.
const LONGEST: usize = 64;

struct Recent([Field<Option<Ref<Str>>>; SLOTS]);

impl Default for Recent {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Field::default()))
    }
}

pub struct Keys<'a> {
    vm: &'a Vm,
    recent: &'a Recent,
    others: OnceCell<Ref<Dict>>,
}

/// A few characters choose the slot. Keys that collide only take the slower way.
#[inline(always)]
fn slot_for(text: Text) -> usize {
    let last = text.len().wrapping_sub(1);
    let sample = [0, last / 2, last.wrapping_sub(2), last.wrapping_sub(1), last];
    let mixed = sample.into_iter().fold(last as u64, |bits, index| bits << 8 ^ u64::from(text.get(index).unwrap_or(0)));
    (mixed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize
}

impl<'a> Keys<'a> {
    pub fn new(vm: &'a Vm) -> Self {
        Self { vm, recent: vm.state(), others: OnceCell::new() }
    }

    #[inline(always)]
    pub fn share(&self, text: Text) -> PyResult {
        let slot = &self.recent.0[slot_for(text)];
        match slot.get() {
            Some(key) if key.text() == text => Ok(key.into()),
            _ => self.admit(Str::from_text(self.vm, text)?, slot),
        }
    }

    #[inline(never)]
    fn admit(&self, new: Ref<Str>, slot: &Field<Option<Ref<Str>>>) -> PyResult {
        let (vm, others) = (self.vm, || self.others.get_or_init(|| Dict::new(self.vm)));
        if new.len() > LONGEST {
            return others().setdefault(vm, new.as_value(), new.as_value());
        }
        let earlier = self.others.get().and_then(|others| others.get_str(&new)?.into_ref().ok());
        let key = earlier.unwrap_or(new);
        // A string that nothing else refers to is in no document.
        if let Some(evicted) = slot.replace(Some(key.clone())).filter(|old| old.header().reference_count() > 1) {
            others().set(vm, evicted.to_value(), evicted.into())?;
        }
        Ok(key.into())
    }
}
