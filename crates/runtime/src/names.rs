//! Interned strings for the names that Rust code spells out.

use crate::{Str, Vm};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static NEXT_INDEX: AtomicUsize = AtomicUsize::new(1);

/// A name's position in each interpreter's table, chosen when the name is first used.
pub struct Name {
    text: &'static str,
    index: AtomicUsize,
}

/// The interned `&Str` for a literal.
#[macro_export]
macro_rules! name {
    ($vm:expr, $text:expr) => {{
        static NAME: $crate::names::Name = $crate::names::Name::new($text);
        NAME.get($vm)
    }};
}

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Self { text, index: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn get<'a>(&self, vm: &'a Vm) -> &'a Str {
        vm.interpreter().strings.name_at(self.index.load(Relaxed)).unwrap_or_else(|| self.intern(vm))
    }

    #[cold]
    fn intern<'a>(&self, vm: &'a Vm) -> &'a Str {
        if self.index.load(Relaxed) == 0 {
            _ = self.index.compare_exchange(0, NEXT_INDEX.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        vm.interpreter().strings.define_name(self.index.load(Relaxed), vm.intern(self.text))
    }
}
