//! Interned strings for the names that Rust code spells out.

use crate::{Str, Vm};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static NEXT_INDEX: AtomicUsize = AtomicUsize::new(1);

/// A name's position in each interpreter's table, chosen when the name is first used.
///
/// It starts as zero, so the linker keeps all of these together, and choosing them writes to few of the executable's pages.
#[derive(Default)]
pub struct NameIndex(AtomicUsize);

/// The interned `&Str` for a literal.
#[macro_export]
macro_rules! name {
    ($vm:expr, $text:expr) => {{
        static INDEX: $crate::names::NameIndex = $crate::names::NameIndex::new();
        INDEX.get($vm, const { $text })
    }};
}

impl NameIndex {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    /// `text` must be the same each time.
    #[inline]
    pub fn get<'a>(&self, vm: &'a Vm, text: &'static str) -> &'a Str {
        vm.interpreter().strings.name_at(self.0.load(Relaxed)).unwrap_or_else(|| self.intern(vm, text))
    }

    #[cold]
    fn intern<'a>(&self, vm: &'a Vm, text: &str) -> &'a Str {
        if self.0.load(Relaxed) == 0 {
            _ = self.0.compare_exchange(0, NEXT_INDEX.fetch_add(1, Relaxed), Relaxed, Relaxed);
        }
        vm.interpreter().strings.define_name(self.0.load(Relaxed), vm.intern(text))
    }
}

/// What [`name!`](crate::name) gives, as an item of a table.
pub struct Name {
    text: &'static str,
    index: NameIndex,
}

impl Name {
    pub const fn new(text: &'static str) -> Self {
        Self { text, index: NameIndex::new() }
    }

    #[inline]
    pub fn get<'a>(&self, vm: &'a Vm) -> &'a Str {
        self.index.get(vm, self.text)
    }
}
