//! Keeps recursion over a deep tree from overflowing the native stack.

use std::cell::Cell;

/// What one level of a recursion may use of the stack.
const STACK_PER_LEVEL: usize = 96 << 10;
const UNKNOWN: (usize, usize) = (0, 0);

thread_local! {
    /// The lowest and the highest address of a part of the stack in which there is known to be room for a level.
    static ROOMY: Cell<(usize, usize)> = const { Cell::new(UNKNOWN) };
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(&marker).addr()
}

/// Runs `work` on a stack that reaches down to `lowest`. Asking the system, as [`with_stack`] otherwise does, means reading
/// a file in `/proc`.
pub fn with_stack_down_to<R>(lowest: usize, work: impl FnOnce() -> R) -> R {
    // An inner call, from a warning's handler, may be on another segment.
    if ROOMY.get() != UNKNOWN {
        return work();
    }
    ROOMY.set((lowest + STACK_PER_LEVEL, stack_position()));
    let result = call_below(work);
    ROOMY.set(UNKNOWN);
    result
}

#[inline(never)]
fn call_below<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Runs one level of a recursion over the tree, on a new stack segment if this one is nearly full.
#[inline]
pub fn with_stack<R>(recurse: impl FnOnce() -> R) -> R {
    if has_room() { recurse() } else { stacker::grow(2 << 20, recurse) }
}

#[inline]
fn has_room() -> bool {
    let (lowest, highest) = ROOMY.get();
    (lowest..highest).contains(&stack_position()) || stacker::remaining_stack() >= Some(STACK_PER_LEVEL)
}
