//! Growing a buffer whose size a script controls, within whatever limit on memory the calling thread has.

use std::sync::OnceLock;

/// Smaller buffers grow without asking.
const LARGE: usize = 64 << 10;

static JUDGE: OnceLock<fn(usize) -> bool> = OnceLock::new();

/// Has `judge` say from now on whether the calling thread may use so many more bytes.
pub fn set_judge(judge: fn(usize) -> bool) {
    JUDGE.get_or_init(|| judge);
}

/// Makes room for `additional` items, and says whether that worked.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, additional: usize) -> bool {
    items.capacity() - items.len() >= additional || grow(items, additional)
}

#[inline(never)]
fn grow<T>(items: &mut Vec<T>, additional: usize) -> bool {
    let bytes = items.len().saturating_add(additional).saturating_mul(size_of::<T>());
    (bytes < LARGE || JUDGE.get().is_none_or(|judge| judge(bytes))) && items.try_reserve(additional).is_ok()
}
