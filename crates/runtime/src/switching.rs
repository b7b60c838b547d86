//! Moving a thread from one interpreter to another. It holds the lock of at most one, its current one.
#![allow(unsafe_code)]

use crate::Vm;
use crate::object::lifecycle::{self, Destructors};
use std::ptr;

/// While this lasts, the thread is out of the interpreter that it was in, if any, and whichever it enters meanwhile
/// stops being current at its end.
pub struct Absence(Option<(*const Vm, bool, Destructors)>);

impl Drop for Absence {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn come_back((vm, held_lock, destructors): (*const Vm, bool, Destructors)) {
            Vm::set_current(vm);
            lifecycle::resume_destructors(destructors);
            if held_lock {
                // SAFETY: the state is in use further up the stack.
                unsafe { &*vm }.retake_lock();
            }
        }
        match self.0.take() {
            Some(left) => come_back(left),
            None => Vm::set_current(ptr::null()),
        }
    }
}

/// While this lasts, a state is the thread's current one, and holds its interpreter's lock.
pub struct Presence<'a> {
    vm: &'a Vm,
    was_released: bool,
    _absence: Option<Absence>,
}

impl Drop for Presence<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.was_released {
            self.vm.release_lock();
        }
    }
}

impl Vm {
    /// Lets go of the thread's current interpreter, so that it can make or enter another.
    #[inline]
    pub fn leave_current() -> Absence {
        #[inline(never)]
        fn leave(vm: &Vm) -> Absence {
            let held_lock = vm.holds_lock();
            if held_lock {
                vm.release_lock();
            }
            Vm::set_current(ptr::null());
            Absence(Some((vm, held_lock, lifecycle::suspend_destructors())))
        }
        Self::try_current().map_or_else(|| Absence(None), leave)
    }

    /// Makes this the thread's current state, and takes its lock if it has let go of that.
    #[inline]
    pub fn enter(&self) -> Presence<'_> {
        let is_current = Self::try_current().is_some_and(|current| ptr::eq(current, self));
        let absence = (!is_current).then(Self::leave_current);
        Self::set_current(self);
        Presence { vm: self, was_released: self.retake_lock(), _absence: absence }
    }
}
