//! Resuming a chain of `yield from` or `await` at its far end.
//!
//! Each frame in the chain would only pass the value inwards and the answer outwards. So those frames are linked, to be
//! seen in tracebacks, but none of their code runs until what they wait for ends.
#![allow(unsafe_code)]

use super::{Body, Outcome, State, body_of};
use crate::execute::{self, unwind};
use crate::frame::{Activation, kind};
use crate::instruction::{Instruction, Op};
use krait_runtime::prelude::*;

/// # Safety
/// The unit has an instruction there.
#[inline(always)]
unsafe fn neighbour<'a>(instruction: &Instruction, distance: isize) -> &'a Instruction {
    // SAFETY: the caller's promise.
    unsafe { &*std::ptr::from_ref(instruction).offset(distance) }
}

impl Body {
    /// The suspended generator or coroutine that this suspended one is waiting for.
    #[inline(always)]
    pub(crate) fn inner_generator(&self) -> Option<&Self> {
        // SAFETY: the frame keeps it alive.
        let inner = unsafe { self.inner.get().as_ref() }.or_else(|| self.find_inner_generator());
        inner.filter(|inner| inner.state.get() == State::Suspended)
    }

    #[inline(always)]
    fn find_inner_generator(&self) -> Option<&Self> {
        let position = Some(self.frame().position()).filter(|position| position.c == 1)?;
        // SAFETY: a suspension is never the first instruction, and the frame keeps the receiver of its `Send`.
        unsafe {
            let send = Some(neighbour(position, -1)).filter(|send| send.op == Op::Send)?;
            Self::of_delegate(&*self.frame().register(send.a).cast()).inspect(|&inner| self.inner.set(inner))
        }
    }

    /// Links this frame and those that it waits for, all but the last, and gives that and their number.
    #[inline(always)]
    fn link_chain(&self, vm: &Vm) -> (&Self, i32) {
        let (mut body, mut depth) = (self, 0);
        let (mut handled, mut previous, room) = (vm.handled.get(), vm.frame.get(), vm.recursion_remaining.get());
        while let Some(inner) = body.inner_generator().filter(|_| depth + 1 < room) {
            body.state.set(State::Running);
            body.handled.outer.set(std::mem::replace(&mut handled, &body.handled));
            // SAFETY: the frame was suspended, so it is complete and unlinked.
            unsafe { (*body.frame().pointer()).previous = std::mem::replace(&mut previous, body.frame().pointer()) };
            (body, depth) = (inner, depth + 1);
        }
        vm.handled.set(handled);
        vm.frame.set(previous);
        vm.recursion_remaining.set(room - depth);
        (body, depth)
    }

    /// Undoes [`Self::link_chain`].
    ///
    /// # Safety
    /// Just `depth` of the frames that it linked are left, and the last is current.
    #[inline(always)]
    unsafe fn unlink_chain(&self, vm: &Vm, depth: i32) {
        // SAFETY: the caller's promise; each of the frames still waits for the next.
        unsafe {
            std::iter::successors(Some(self), |body| body.inner.get().as_ref())
                .take(depth as usize)
                .for_each(|body| body.state.set(State::Suspended));
            vm.frame.set((*self.frame().pointer()).previous);
        }
        vm.handled.set(self.handled.outer.get());
        vm.recursion_remaining.set(vm.recursion_remaining.get() + depth);
    }

    /// Resumes a frame that has an inner generator.
    #[inline(never)]
    pub(super) fn resume_chain(&self, vm: &Vm, sent: Value) -> PyResult<Outcome> {
        let (last, depth) = self.link_chain(vm);
        // A frame that waits for itself is running by now.
        let mut outcome = if last.is_suspended() {
            last.run(vm, Ok(sent)).map(|value| last.outcome(value))
        } else {
            last.refuse(vm, Ok(sent))
        };
        for linked in (1..=depth).rev() {
            // SAFETY: the current frame is one that was passed over, and it goes on as its `Send` would.
            unsafe {
                // If observation has begun meanwhile, each frame yields for itself.
                if matches!(outcome, Ok(Outcome::Yielded(_))) && !crate::observe::is_on(vm) {
                    self.unlink_chain(vm, linked);
                    break;
                }
                let frame = Activation::current(vm);
                let (body, send) = (body_of(frame), neighbour(frame.position(), -1));
                body.inner.set(std::ptr::null());
                frame.set_extra(frame.extra() | kind::ENTRY);
                frame.set_position(send);
                let next = match outcome {
                    Ok(Outcome::Yielded(value)) => {
                        frame.store(send.destination(), value.into_raw());
                        neighbour(send, 1)
                    }
                    Ok(Outcome::Returned(value)) => {
                        frame.store(send.destination(), value.into_raw());
                        neighbour(send, send.data as isize)
                    }
                    Err(error) => unwind::unwind(vm, error),
                };
                outcome = execute::run(vm, Activation::current(vm), next).map(|value| body.outcome(value));
            }
        }
        outcome
    }
}
