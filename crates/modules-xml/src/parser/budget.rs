//! Limits on how much more than its own size a document can cost.

use super::Fault;
use std::cell::Cell;

/// A cost may grow to `threshold` bytes, and beyond that to `factor` times what has been read of the document.
pub struct Limit {
    pub threshold: Cell<u64>,
    pub factor: Cell<f64>,
}

impl Limit {
    pub const DEFAULT_FACTOR: u64 = 100;

    fn new(threshold: u64) -> Self {
        Self { threshold: threshold.into(), factor: Cell::new(Self::DEFAULT_FACTOR as f64) }
    }

    #[inline]
    fn allows(&self, cost: usize, read: usize) -> bool {
        (cost as u64) < self.threshold.get() || cost as f64 <= self.factor.get() * read.max(1) as f64
    }
}

/// A document's parser shares it with those of its external entities.
pub struct Budget {
    /// On the text of the document and of each entity, every time that it is referred to.
    pub expansion: Limit,
    /// On what the parser keeps.
    pub memory: Limit,
    pub(super) read: Cell<usize>,
    expanded: Cell<usize>,
    kept: Cell<usize>,
}

impl Default for Budget {
    fn default() -> Self {
        let (expansion, memory) = (Limit::new(Self::EXPANSION_THRESHOLD), Limit::new(Self::MEMORY_THRESHOLD));
        Self { expansion, memory, read: 0.into(), expanded: 0.into(), kept: 0.into() }
    }
}

impl Budget {
    pub const EXPANSION_THRESHOLD: u64 = 8 << 20;
    pub const MEMORY_THRESHOLD: u64 = 64 << 20;

    pub(super) fn expand(&self, length: usize) -> Result<(), Fault> {
        self.expanded.update(|expanded| expanded + length);
        let is_allowed = self.expansion.allows(self.read.get() + self.expanded.get(), self.read.get());
        if is_allowed { Ok(()) } else { Err(Fault::AmplificationLimitBreach) }
    }

    /// Accounts for memory that stays until the end.
    pub(super) fn keep(&self, size: usize) -> Result<(), Fault> {
        self.kept.update(|kept| kept + size);
        self.borrow(0)
    }

    /// Checks that there is room for something short-lived.
    #[inline]
    pub(super) fn borrow(&self, size: usize) -> Result<(), Fault> {
        if self.memory.allows(self.kept.get() + size, self.read.get()) { Ok(()) } else { Err(Fault::NoMemory) }
    }
}
