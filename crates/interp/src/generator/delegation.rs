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
        let position = Some(self.frame().position()).filter(|position| position.c == 1)?;
        // SAFETY: a suspension is never the first instruction, and the frame keeps the receiver of its `Send`.
        unsafe {
            let send = Some(neighbour(position, -1)).filter(|send| send.op == Op::Send)?;
            Self::of_delegate(&*self.frame().register(send.a).cast())
                .filter(|inner| inner.state.get() == State::Suspended)
        }
    }

    /// Resumes a frame that has an inner generator.
    #[inline(never)]
    pub(super) fn resume_chain(&self, vm: &Vm, sent: Value) -> PyResult<Outcome> {
        let (mut body, mut depth) = (self, 0);
        // SAFETY: each frame that is passed over is left as its `Send` would leave it, and keeps the next alive.
        unsafe {
            while let Some(inner) = body.inner_generator().filter(|_| vm.recursion_remaining.get() > 1) {
                let frame = body.activate_unchecked(vm, kind::ENTRY);
                frame.set_position(neighbour(frame.position(), -1));
                (body, depth) = (inner, depth + 1);
            }
            // A frame that waits for itself is running by now.
            let mut outcome = if body.is_suspended() {
                body.run(vm, Ok(sent)).map(|value| body.outcome(value))
            } else {
                body.refuse(vm, Ok(sent))
            };
            for _ in 0..depth {
                let frame = Activation::current(vm);
                let (body, send) = (body_of(frame), frame.position());
                let next = match outcome {
                    // Observation has begun meanwhile, so each frame yields for itself.
                    Ok(Outcome::Yielded(value)) if crate::observe::is_on(vm) => {
                        frame.store(send.destination(), value.into_raw());
                        neighbour(send, 1)
                    }
                    Ok(Outcome::Yielded(_)) => {
                        frame.set_position(neighbour(send, 1));
                        body.suspend(vm);
                        continue;
                    }
                    Ok(Outcome::Returned(value)) => {
                        frame.store(send.destination(), value.into_raw());
                        neighbour(send, send.data as isize)
                    }
                    Err(error) => unwind::unwind(vm, error),
                };
                outcome = execute::run(vm, Activation::current(vm), next).map(|value| body.outcome(value));
            }
            outcome
        }
    }
}
