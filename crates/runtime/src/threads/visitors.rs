//! Thread states that C makes, moves between threads and deletes.
//!
//! Such a state starts out like one that has let go of the lock, and joins the list of threads when it first resumes.

use super::{Released, current_ident};
use crate::{Interpreter, Vm};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

impl Vm {
    /// Whether the thread has the interpreter lock. Only the thread itself may ask.
    pub fn holds_lock(&self) -> bool {
        let released = self.released.take();
        let is_held = released.is_none();
        self.released.set(released);
        is_held
    }

    /// Takes back one [`Self::entrance`], unless a state that C has made is still about. No more may be made by it.
    pub fn close_entrance(&self) {
        if self.threads().visitors.load(Relaxed) == 0 {
            self.threads().entrances.update(|count| count - 1);
        }
    }

    /// A state that no thread uses yet. It needs no lock.
    ///
    /// # Safety
    /// The interpreter has an open [entrance](Self::entrance).
    pub unsafe fn for_visitor(interpreter: &Interpreter) -> Box<Self> {
        interpreter.threads.visitors.fetch_add(1, Relaxed);
        let current = Self::try_current();
        // SAFETY: the state touches no object until it resumes. The lock is replaced only in a child with no other
        // thread, so it can be read without being held.
        unsafe {
            let vm = Self::attach(interpreter);
            Self::make_current(current);
            vm.released.set(Some(Released(Some((*interpreter.threads.lock.as_ptr()).clone()))));
            vm.ident.set(0);
            vm
        }
    }

    /// Makes a state the calling thread's current one, and takes its lock.
    ///
    /// # Safety
    /// No thread is using the state, which has let go of the lock.
    pub unsafe fn resume(state: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe {
            Self::make_current(Some(&*state));
            (*state).retake_lock();
            if (*state).ident.replace(current_ident()) != current_ident() {
                (*state).move_to_this_stack();
                let mut attached = (*state).threads().attached.borrow_mut();
                attached.retain(|&(_, other)| !ptr::eq(other, state));
                attached.push((current_ident(), state));
            }
        }
    }

    /// Releases what the thread has left in its state. Finalisers may run.
    pub fn clear(&self) {
        self.clear_thread_states();
        self.pending_exception.set(None);
        self.innermost_handled().exception.set(None);
    }

    /// Ends a state from [`Self::for_visitor`]. The caller has the lock, and loses it if it had it through this state.
    pub fn dismiss(self: Box<Self>) {
        self.clear();
        let (threads, is_current) = (self.threads(), Self::try_current().is_some_and(|vm| ptr::eq(vm, &*self)));
        threads.attached.borrow_mut().retain(|&(_, other)| !ptr::eq(other, &*self));
        threads.visitors.fetch_sub(1, Relaxed);
        let lock = is_current.then(|| threads.lock.borrow().clone()).inspect(|lock| lock.queue().holder = 0);
        drop(self);
        lock.inspect(|lock| lock.release());
    }
}
