//! The functions in the C slots of classes that Rust or Python code implements.
//!
//! C calls a base's slot to get the behaviour that it overrides, and compares slots to tell whether one is overridden.
//! So each built-in class needs functions of its own, although one adapter serves them all. A thunk is a few
//! instructions that pass an adapter its [`Binding`] as a fourth argument.

use crate::boundary::*;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

/// More than all the built-in classes have slots.
const COUNT: usize = 8192;
const THUNK_SIZE: usize = if cfg!(target_arch = "x86_64") { 9 } else { 16 };

pub type Adapter = *const c_void;

#[repr(C)]
pub struct Binding {
    adapter: AtomicPtr<c_void>,
    /// The built-in class whose value slot is meant, or null for that of the object's own class.
    class: AtomicPtr<Type>,
}

static BINDINGS: [Binding; COUNT] =
    [const { Binding { adapter: AtomicPtr::new(null_mut()), class: AtomicPtr::new(null_mut()) } }; _];
static USED: AtomicUsize = AtomicUsize::new(0);

#[unsafe(naked)]
unsafe extern "C" fn thunks() {
    std::arch::naked_asm!(
        ".set .Lkrait_binding, 0",
        ".rept {count}",
        cfg_select! {
            target_arch = "x86_64" => "lea rcx, [rip + {bindings} + .Lkrait_binding]; jmp qword ptr [rcx]",
            target_arch = "aarch64" => {
                "adrp x3, {bindings} + .Lkrait_binding; add x3, x3, :lo12:{bindings} + .Lkrait_binding; ldr x16, [x3]; br x16"
            }
        },
        ".set .Lkrait_binding, .Lkrait_binding + {size}",
        ".endr",
        count = const COUNT,
        size = const size_of::<Binding>(),
        bindings = sym BINDINGS,
    )
}

/// The thunks are handed out in order.
pub fn thunk_at(index: usize) -> *const c_void {
    (thunks as *const c_void).wrapping_byte_add(index * THUNK_SIZE)
}

/// Whether `function` is one of the first `count` thunks.
#[inline]
pub fn is_among_first(count: usize, function: *const c_void) -> bool {
    function.addr().wrapping_sub(thunk_at(0).addr()) < count * THUNK_SIZE
}

impl Binding {
    pub fn thunk(adapter: Adapter, class: Option<&Type>) -> *const c_void {
        let index = USED.fetch_add(1, Relaxed);
        BINDINGS[index].adapter.store(adapter.cast_mut(), Relaxed);
        BINDINGS[index].class.store(class.map_or(null(), std::ptr::from_ref).cast_mut(), Relaxed);
        thunk_at(index)
    }

    pub fn of(function: *const c_void) -> Option<&'static Self> {
        BINDINGS.get(function.addr().wrapping_sub(thunk_at(0).addr()) / THUNK_SIZE)
    }

    pub fn adapter(&self) -> Adapter {
        self.adapter.load(Relaxed)
    }

    #[inline]
    pub fn class(&self) -> Option<&'static Type> {
        // SAFETY: built-in classes are statics.
        unsafe { self.class.load(Relaxed).as_ref() }
    }
}
