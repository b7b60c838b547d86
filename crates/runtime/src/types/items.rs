//! Copying and releasing the items of lists and tuples. Long runs of integers, or of one immortal, need no counting.
#![allow(unsafe_code)]

use crate::prelude::*;

/// How many items are tested together.
const RUN: usize = 8;

/// Whether the items plainly own nothing. The first and the last rule out most others.
#[inline(always)]
fn are_uncounted(run: &[Option<Value>; RUN]) -> bool {
    let words = run.each_ref().map(|item| item.as_ref().map_or(0, |item| item.raw().0));
    if RawValue(words[0] & words[RUN - 1]).is_int() {
        return RawValue(words.into_iter().fold(1, |all, word| all & word)).is_int();
    }
    words[0] == words[RUN - 1]
        && words.into_iter().fold(0, |differences, word| differences | word ^ words[0]) == 0
        && run[0].as_ref().and_then(Value::header).is_none_or(|header| header.is_immortal())
}

/// Writes a new reference to each item.
///
/// # Safety
/// `target` has room for them, and does not overlap them.
#[inline(always)]
pub(crate) unsafe fn clone_items(items: &[Value], target: *mut Value) {
    // SAFETY: the caller's promise. A value has the layout of an optional one.
    unsafe {
        let (runs, rest) = items.as_chunks::<RUN>();
        for (nth, run) in runs.iter().enumerate() {
            target.add(nth * RUN).copy_from_nonoverlapping(run.as_ptr(), RUN);
            if !are_uncounted(&*std::ptr::from_ref(run).cast()) {
                run.iter().for_each(|item| std::mem::forget(item.clone()));
            }
        }
        rest.iter().enumerate().for_each(|(nth, item)| target.add(runs.len() * RUN + nth).write(item.clone()));
    }
}

/// Releases items, the last first as CPython does. Any may be null.
///
/// # Safety
/// The caller owns them, and nothing else can reach them.
#[inline(always)]
pub(crate) unsafe fn release_items(items: *mut Option<Value>, count: usize) {
    #[inline(never)]
    unsafe fn release_runs(runs: *mut [Option<Value>; RUN], count: usize) {
        for nth in (0..count).rev() {
            // SAFETY: the caller's promise.
            unsafe {
                if !are_uncounted(&*runs.add(nth)) {
                    (0..RUN).rev().for_each(|at| runs.add(nth).cast::<Option<Value>>().add(at).drop_in_place());
                }
            }
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        (count - count % RUN..count).rev().for_each(|index| items.add(index).drop_in_place());
        if count >= RUN {
            release_runs(items.cast(), count / RUN);
        }
    }
}
