//! The frame inside a generator, and switching to and from it.
//!
//! The frame follows the object's payload. While it is suspended its position is the instruction that yielded, and the
//! translator's record of that point says which temporaries it owns.
#![allow(unsafe_code)]

use super::{AsyncGenerator, Coroutine, Generator};
use crate::execute::{self, unwind};
use crate::frame::{self, Activation, kind};
use crate::inspect;
use crate::instruction::{Instruction, Op, Source};
use crate::observe;
use krait_bytecode::code_flags;
use krait_runtime::HandledException;
use krait_runtime::object::{Header, Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::ptr;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Created,
    Suspended,
    Running,
    /// The frame owns nothing any more.
    Finished,
}

/// The whole payload of each of the three classes. In a new one, all is zero but the code and the names.
#[repr(C)]
pub struct Body {
    pub state: Cell<State>,
    /// For an asynchronous generator: whether its hooks have been taken, it is closed, and it is being awaited.
    pub(super) has_hooks: Cell<bool>,
    pub(super) is_closed: Cell<bool>,
    pub(super) is_awaited: Cell<bool>,
    pub handled: HandledException,
    pub code: Ref<Code>,
    pub name: Field<Ref<Str>>,
    pub qualname: Field<Ref<Str>>,
    /// Null, or the generator that the frame has stopped to wait for, and keeps alive.
    pub(super) inner: Cell<*const Self>,
    /// A coroutine's origin, or an asynchronous generator's finaliser.
    pub(super) extra: Field<Option<Value>>,
}

/// The distance from a body to its frame.
pub const FRAME_OFFSET: usize = size_of::<Body>();

/// # Safety
/// The frame is a generator's.
#[inline(always)]
pub unsafe fn body_of<'a>(frame: Activation) -> &'a Body {
    // SAFETY: the caller's promise.
    unsafe { &*frame.pointer().byte_sub(FRAME_OFFSET).cast() }
}

/// Whether calling the code makes a generator of some kind.
pub fn is_made_by(code: &Code) -> bool {
    code.has_flag(code_flags::GENERATOR | code_flags::COROUTINE | code_flags::ASYNC_GENERATOR)
}

pub fn class_for(code: &Code) -> &'static Type {
    match code.flags.get() {
        flags if flags & code_flags::COROUTINE != 0 => Coroutine::class(),
        flags if flags & code_flags::ASYNC_GENERATOR != 0 => AsyncGenerator::class(),
        _ => Generator::class(),
    }
}

/// Moves the current frame into a new generator, and pops it.
///
/// # Safety
/// The frame is on the frame stack, at its `MakeGenerator`.
pub unsafe fn create(vm: &Vm, frame: Activation) -> PyResult {
    match frame.code().flags.get() {
        // SAFETY: the caller's promise.
        flags if flags & code_flags::COROUTINE != 0 => unsafe { create_as(vm, frame, |body| Coroutine { body }) },
        // SAFETY: as above.
        flags if flags & code_flags::ASYNC_GENERATOR != 0 => unsafe {
            create_as(vm, frame, |body| AsyncGenerator { body })
        },
        // SAFETY: as above.
        _ => unsafe { create_as(vm, frame, |body| Generator { body }) },
    }
}

#[inline(always)]
unsafe fn create_as<T: Class>(vm: &Vm, frame: Activation, wrap: fn(Body) -> T) -> PyResult {
    let (function, code, unit) = (frame.as_ref().function(), frame.code(), frame.unit());
    let extra = if T::class().is(Coroutine::class()) { super::objects::origin(vm, frame) } else { None };
    let size = size_of::<Header>() + FRAME_OFFSET + unit.frame_size;
    let body = || Body {
        state: Cell::new(State::Finished),
        has_hooks: Cell::new(false),
        is_closed: Cell::new(false),
        is_awaited: Cell::new(false),
        handled: HandledException::default(),
        code: code.to_ref(),
        name: function.name.get().into(),
        qualname: function.qualname.get().into(),
        inner: Cell::new(ptr::null()),
        extra: extra.into(),
    };
    // SAFETY: the block has room for the frame, whose references move with it. Until then the body says it has none.
    unsafe {
        let object = Value::from(Ref::with_items_in_place(vm, size, || wrap(body()))?);
        let moved = object.cast::<Body>().frame();
        body_of(moved).state.set(State::Created);
        moved.initialise(function, code, unit, frame.extra() & !kind::MASK | kind::GENERATOR);
        moved.set_position(frame.position());
        (0..unit.variables as usize).for_each(|index| moved.register(index).write_volatile(*frame.register(index)));
        inspect::note_moved(moved);
        frame.unlink(vm);
        (*moved.pointer()).previous = ptr::null_mut();
        vm.frames.top.set(frame.pointer().cast());
        Ok(object)
    }
}

/// Ends the generator whose frame is current, and has returned `result` or raised.
///
/// # Safety
/// The frame is a generator's, and its stack is empty.
#[inline]
pub unsafe fn finish(vm: &Vm, frame: Activation, result: PyResult) -> PyResult {
    // SAFETY: the caller's promise.
    unsafe {
        let body = body_of(frame);
        body.leave(vm, State::Finished);
        frame.clear(vm);
        body.handled.exception.set(None);
    }
    result
}

impl Body {
    /// The body of a generator or coroutine, to which `yield from` and `await` can switch directly.
    #[inline(always)]
    pub fn of_delegate(value: &Value) -> Option<&Self> {
        value.exact::<Generator>().map(|generator| &generator.body).or_else(|| Some(&value.exact::<Coroutine>()?.body))
    }

    #[inline(always)]
    pub(crate) fn frame(&self) -> Activation {
        // SAFETY: a body exists only at the start of an object that has a frame after it.
        unsafe { Activation::new(ptr::from_ref(self).cast_mut().add(1).cast()) }
    }

    pub(crate) fn object(&self) -> &Header {
        // SAFETY: as above.
        unsafe { &*ptr::from_ref(self).cast::<Header>().sub(1) }
    }

    #[inline(always)]
    pub fn is_suspended(&self) -> bool {
        matches!(self.state.get(), State::Created | State::Suspended)
    }

    #[inline(always)]
    pub fn accepts(&self, sent: &Value) -> bool {
        self.state.get() == State::Suspended || self.state.get() == State::Created && sent.is_none()
    }

    #[inline(always)]
    pub(super) fn activate(&self, vm: &Vm, kind: usize) -> PyResult<Activation> {
        frame::check_depth(vm).map(|()| self.activate_unchecked(vm, kind))
    }

    /// Links the suspended frame, whatever the recursion limit.
    #[inline(always)]
    pub(crate) fn activate_unchecked(&self, vm: &Vm, kind: usize) -> Activation {
        debug_assert!(self.is_suspended());
        let frame = self.frame();
        self.state.set(State::Running);
        self.inner.set(ptr::null());
        self.handled.outer.set(vm.handled.replace(&self.handled));
        // SAFETY: the frame is suspended, so complete and unlinked.
        unsafe {
            frame.set_extra(frame.extra() & !kind::ENTRY | kind);
            frame.link(vm);
        }
        frame
    }

    /// Makes the suspended frame current, with `sent` as the value of its `yield`. Returns where it goes on.
    ///
    /// # Safety
    /// The caller runs the frame, and keeps the generator alive meanwhile.
    #[inline(always)]
    pub unsafe fn enter<'a>(&self, vm: &Vm, sent: Value, kind: usize) -> PyResult<&'a Instruction> {
        let frame = self.activate(vm, kind)?;
        // SAFETY: the position is an instruction that suspends, which has a result and is followed by another.
        unsafe {
            let suspension = frame.position();
            frame.store(suspension.destination(), sent.into_raw());
            Ok(&*ptr::from_ref(suspension).add(1))
        }
    }

    #[inline(always)]
    unsafe fn leave(&self, vm: &Vm, state: State) {
        vm.handled.set(self.handled.outer.get());
        self.state.set(state);
        // SAFETY: the frame is current.
        unsafe { self.frame().unlink(vm) };
    }

    /// # Safety
    /// The frame is current, and its position is a `Yield` that has consumed its operand.
    #[inline(always)]
    pub unsafe fn suspend(&self, vm: &Vm) {
        // SAFETY: the caller's promise.
        unsafe { self.leave(vm, State::Suspended) }
    }

    /// Runs a suspended frame until it yields or ends, which its state then tells apart.
    #[inline(always)]
    pub(super) fn run(&self, vm: &Vm, sent: PyResult) -> PyResult {
        vm.check_stack("")?;
        // SAFETY: the frame is made current before it is run, and the caller's borrow keeps the generator alive.
        unsafe {
            let next = match sent {
                Ok(value) => self.enter(vm, value, kind::ENTRY)?,
                Err(error) => {
                    self.activate(vm, kind::ENTRY)?;
                    if let Some(handled) = self.handled.exception.get().and_then(|handled| handled.into_ref().ok()) {
                        error.exception().chain_to(handled);
                    }
                    unwind::unwind(
                        vm,
                        if observe::is_on(vm) { observe::report_throw(vm, self.frame(), error) } else { error },
                    )
                }
            };
            execute::run(vm, Activation::current(vm), next)
        }
    }

    /// Runs `action` with the suspended frame on the stack, as it appears while its delegate handles a throw.
    pub(super) fn while_delegating<R>(&self, vm: &Vm, action: impl FnOnce() -> R) -> R {
        let state = self.state.replace(State::Running);
        // SAFETY: the frame is complete, and is unlinked again before anything can resume it.
        unsafe {
            self.frame().link(vm);
            let result = action();
            self.frame().unlink(vm);
            self.state.set(state);
            result
        }
    }

    /// The iterator that a suspended `yield from` or `await` is waiting for.
    pub(super) fn delegate(&self) -> Option<Value> {
        let frame = Some(self.frame()).filter(|_| self.state.get() == State::Suspended)?;
        let is_delegating = frame.position().op == Op::Yield && frame.position().c == 1;
        let top = frame.stack().next().filter(|_| is_delegating)?;
        // SAFETY: the suspended frame owns its stack.
        unsafe { Value::from_nullable(frame::retain(frame.read(top))) }
    }

    /// Whether an exception thrown in would run no code, because no `try` or `with` surrounds the suspension.
    pub(super) fn has_nothing_to_run(&self, vm: &Vm) -> bool {
        use krait_bytecode::{Instructions, Opcode, resume};
        let after = || Instructions::starting_at(self.code.bytecode(), self.frame().position().offset + 1).next();
        self.state.get() == State::Created
            || matches!(after(), Some(Ok(next)) if next.opcode == Opcode::Resume && next.arg & resume::DEPTH_ONE != 0)
                && !observe::wants_unwinding(vm)
    }

    /// Drops a suspended frame without running it.
    pub(crate) fn discard(&self, vm: &Vm) {
        if self.is_suspended() {
            self.state.set(State::Finished);
            // SAFETY: the frame was suspended, and is not used again.
            unsafe {
                (*self.frame().pointer()).previous = ptr::null_mut();
                self.frame().release_stack();
                self.frame().clear(vm);
            }
            self.handled.exception.set(None);
        }
    }
}

impl Trace for Body {
    fn trace(&self, visitor: &mut Visitor) {
        self.extra.trace(visitor);
        self.code.trace(visitor);
        // A running frame is reachable, and its registers cannot be read.
        if self.is_suspended() {
            let frame = self.frame();
            self.handled.exception.trace(visitor);
            inspect::trace_frame(frame, visitor);
            inspect::existing_object(frame).inspect(|object| visitor.visit(&object.as_value()));
            for source in frame.stack() {
                if let Source::Owned(register) = source {
                    // SAFETY: the register owns a value or is null.
                    unsafe { &*frame.register(register).cast::<Option<Value>>() }.trace(visitor);
                }
            }
        }
    }

    fn clear_references(&self) {
        self.discard(Vm::current());
        self.extra.set(None);
    }
}

impl Drop for Body {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_suspended() {
            self.discard(Vm::current());
        }
    }
}
