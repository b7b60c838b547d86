//! What ties handles to their interpreter, and decides on each use whether the calling thread may enter it.
//!
//! Handles can go to any thread and outlive the interpreter, so nothing here points into it without a check first.
#![allow(unsafe_code)]

use crate::Error;
use krait_runtime::threads::Entrance;
use krait_runtime::{Value, Vm};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// The atomics are written only by the owner. Another thread finds in them either nothing of its own, or the interpreter
/// whose lock it shares with the owner.
pub struct Link {
    /// The interpreter's address; zero from the moment that it lets go of the handles' objects.
    interpreter: AtomicUsize,
    /// Stands for the thread that made the interpreter; zero once that has begun to shut it down.
    owner: AtomicUsize,
    /// The address of that thread's state.
    owner_state: usize,
    /// The calls that the owner has in progress.
    calls: AtomicUsize,
    gate: Mutex<Gate>,
    visitor_left: Condvar,
    /// The keys of handles that were dropped by threads that could not enter.
    orphans: Mutex<Vec<usize>>,
    has_orphans: AtomicBool,
    /// What scopes that have been dropped had added to the heap. It may still be there, as garbage.
    pub abandoned_bytes: AtomicUsize,
}

/// The way in for other threads.
#[derive(Default)]
struct Gate {
    entrance: Option<Entrance>,
    visitors: usize,
}

// SAFETY: an entrance is made to be used by any thread.
unsafe impl Send for Gate {}

/// The interpreter's side: it owns the objects that handles stand for, so that it can free them whoever holds those.
#[derive(Default)]
struct Held {
    link: RefCell<Option<Arc<Link>>>,
    objects: RefCell<HashMap<usize, Value>>,
    next_key: Cell<usize>,
}

impl Drop for Held {
    fn drop(&mut self) {
        self.link.take().inspect(|link| link.sever());
    }
}

struct OwnersCall<'a>(&'a AtomicUsize);

impl Drop for OwnersCall<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(self.0.load(Relaxed) - 1, Relaxed);
    }
}

struct Visit<'a>(&'a Link);

impl Drop for Visit<'_> {
    fn drop(&mut self) {
        self.0.gate().visitors -= 1;
        self.0.visitor_left.notify_all();
    }
}

impl Link {
    /// The caller must [`close`](Self::close) the link before it drops `vm`.
    pub fn new(vm: &Vm) -> Arc<Self> {
        let link = Arc::new(Self {
            interpreter: ptr::from_ref(vm.interpreter()).addr().into(),
            owner: Vm::address_of_current().into(),
            owner_state: ptr::from_ref(vm).expose_provenance(),
            calls: 0.into(),
            gate: Mutex::default(),
            visitor_left: Condvar::new(),
            orphans: Mutex::default(),
            has_orphans: false.into(),
            abandoned_bytes: 0.into(),
        });
        vm.state::<Held>().link.replace(Some(link.clone()));
        link
    }

    fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn leads_to(&self, vm: &Vm) -> bool {
        self.interpreter.load(Relaxed) == ptr::from_ref(vm.interpreter()).addr()
    }

    /// Runs `body` in the interpreter, with its lock.
    #[inline(always)]
    pub fn enter<T>(&self, body: impl FnOnce(&Vm) -> Result<T, Error>) -> Result<T, Error> {
        let (vm, _call) = match Vm::try_current() {
            Some(vm) if self.leads_to(vm) => (vm, None),
            _ if self.owner.load(Relaxed) == Vm::address_of_current() => {
                self.calls.store(self.calls.load(Relaxed) + 1, Relaxed);
                // SAFETY: this is the state's thread, which drops it only after closing the link, and not during a call.
                (unsafe { &*ptr::with_exposed_provenance::<Vm>(self.owner_state) }, Some(OwnersCall(&self.calls)))
            }
            _ => return self.visit(body),
        };
        let _presence = vm.enter();
        body(vm)
    }

    #[cold]
    #[inline(never)]
    fn visit<T>(&self, body: impl FnOnce(&Vm) -> Result<T, Error>) -> Result<T, Error> {
        let (entrance, _visit) = self.admit()?;
        entrance.enter(body)
    }

    fn admit(&self) -> Result<(Entrance, Visit<'_>), Error> {
        let mut gate = self.gate();
        let Some(entrance) = gate.entrance else {
            let problem = match self.owner.load(Relaxed) {
                0 => "the interpreter has been shut down",
                _ => "the interpreter belongs to another thread, which has not called allow_other_threads()",
            };
            return Err(Error::new("RuntimeError", problem));
        };
        gate.visitors += 1;
        Ok((entrance, Visit(self)))
    }

    pub fn allow_other_threads(&self, vm: &Vm) {
        let mut gate = self.gate();
        if self.owner.load(Relaxed) != 0 {
            gate.entrance.get_or_insert_with(|| vm.entrance());
        }
    }

    /// Waits for the other threads' calls, and refuses new ones. Returns false, and does nothing, if the owner is itself in one.
    pub fn close(&self, vm: &Vm) -> bool {
        if self.calls.load(Relaxed) > 0 {
            return false;
        }
        let mut gate = self.gate();
        self.owner.store(0, Relaxed);
        if gate.entrance.take().is_some() {
            drop(self.visitor_left.wait_while(gate, |gate| gate.visitors > 0));
            let _presence = vm.enter();
            vm.close_entrance();
        }
        true
    }

    pub fn sever(&self) {
        self.interpreter.store(0, Relaxed);
    }

    /// Keeps `value` alive until the key that this returns is released, or the link is severed. Finalisers may run.
    pub fn hold(&self, vm: &Vm, value: Value) -> usize {
        if self.has_orphans.swap(false, Relaxed) {
            let orphans = std::mem::take(&mut *self.orphans.lock().unwrap_or_else(PoisonError::into_inner));
            orphans.into_iter().for_each(|key| Self::release(vm, key));
        }
        let held = vm.state::<Held>();
        let key = held.next_key.replace(held.next_key.get() + 1);
        held.objects.borrow_mut().insert(key, value);
        key
    }

    pub fn release(vm: &Vm, key: usize) {
        let released = vm.state::<Held>().objects.borrow_mut().remove(&key);
        drop(released);
    }

    pub fn release_later(&self, key: usize) {
        let mut orphans = self.orphans.lock().unwrap_or_else(PoisonError::into_inner);
        if self.owner.load(Relaxed) != 0 {
            orphans.push(key);
            self.has_orphans.store(true, Relaxed);
        }
    }
}
