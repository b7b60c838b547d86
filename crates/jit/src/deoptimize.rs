//! Turning a compiled frame back into the interpreter's frames.
//!
//! An *eager* exit does that when a guard fails. A *lazy* one does it to a frame that is in the middle of a call, from
//! anywhere above: the frames are rebuilt at once, and the call's return address is replaced so that the compiled code
//! is never seen again. Either way, inlined frames are then interpreted to their ends, and the outermost is left current.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "a site's tables describe the frames at that site")]

use crate::compiled::{Compiled, Home, Site};
use crate::engine::Engine;
use crate::helpers::{self, Returned};
use crate::ir::{FrameState, Id, Reason, Shape, Slot, UNBOUND_FLOAT};
use crate::x64::stubs::{self, SAVED_DISTANCE, Saved};
use krait_interp::execute::control::finish_in_interpreter;
use krait_interp::frame::{self, Activation, retain};
use krait_interp::instruction::{Op, flag};
use krait_interp::sites::UnpackSite;
use krait_runtime::heap::expect_memory;
use krait_runtime::prelude::*;
use krait_runtime::types::Range;
use smallvec::SmallVec;
use std::rc::Rc;

/// Finds the values of a frame state.
struct Reader<'a> {
    vm: &'a Vm,
    site: &'a Site,
    frame: Activation,
    stack: *const u8,
    /// The objects made so far, since a value that is in several slots is one object.
    made: Vec<(Id, Value)>,
}

impl Reader<'_> {
    /// The value, without a reference of its own.
    #[inline]
    unsafe fn word(&mut self, id: Id) -> RawValue {
        if let Some((_, made)) = self.made.iter().find(|(other, _)| *other == id) {
            return made.raw();
        }
        let (vm, site) = (self.vm, self.site);
        let (bits, is_float) = match site.compiled().homes[id.index()] {
            Home::Word(word) => (word, false),
            Home::Float(bits) => (bits, true),
            Home::Register(register) => return unsafe { self.frame.get(register) },
            Home::Frame | Home::Thread => return RawValue::NULL,
            Home::Stack { offset, is_float } => match site.unsaved.iter().find(|(_, value)| *value == id) {
                Some(&(register, _)) => {
                    (unsafe { (*self.stack.sub(SAVED_DISTANCE).cast::<Saved>())[usize::from(register)] }, is_float)
                }
                None => (unsafe { self.stack.offset(offset as isize).cast::<u64>().read() }, is_float),
            },
            Home::Virtual(shape, ref items) => return unsafe { self.materialise(id, shape, items) },
        };
        match bits {
            _ if !is_float => RawValue(bits),
            UNBOUND_FLOAT => RawValue::NULL,
            _ => RawValue::from_float(f64::from_bits(bits))
                .unwrap_or_else(|| self.made.push_mut((id, Float::boxed(vm, f64::from_bits(bits)))).1.raw()),
        }
    }

    #[inline(never)]
    unsafe fn materialise(&mut self, id: Id, shape: Shape, items: &[Id]) -> RawValue {
        let vm = self.vm;
        let items: Vec<_> = items.iter().map(|&item| unsafe { self.word(item).borrow() }.clone()).collect();
        let object = match (shape, &items[..]) {
            (Shape::Range, [start, stop, step]) => {
                Ref::new(vm, expect_memory(Range::new(vm, start.clone(), stop.clone(), step.clone()))).into()
            }
            _ => vm.new_tuple(items).into(),
        };
        self.made.push_mut((id, object)).1.raw()
    }

    #[inline]
    unsafe fn owned(&mut self, slot: Slot) -> RawValue {
        unsafe {
            let word = self.word(slot.value);
            if slot.is_owned && !self.made.iter().any(|(id, _)| *id == slot.value) { word } else { retain(word) }
        }
    }
}

/// What is left to do once the compiled code has control again.
struct Restored {
    compiled: Rc<Compiled>,
    is_in_progress: bool,
    /// Outermost first, each with the instance that its current call is constructing.
    frames: SmallVec<[(Activation, Option<Value>); 2]>,
    garbage: SmallVec<[Option<Value>; 4]>,
    /// The end of the last frame, if the code has reserved room for inlined ones.
    top: Option<*mut u8>,
}

/// Rebuilds the frames of `thread` that the compiled `frame` stands for. It runs no other code.
unsafe fn restore(vm: &Vm, thread: &Vm, frame: Activation, site: &Site) -> Restored {
    let compiled = site.compiled().this.upgrade().expect("code is deoptimised before it is dropped");
    let FrameState { scope, pc, is_in_progress, slots, garbage } = &compiled.states[site.state.index()];
    let stack = unsafe { (*frame.pointer()).native }.cast_const();
    let mut reader = Reader { vm, site, frame, stack, made: Vec::new() };
    // All are read before any is written, since some are still in the frame's registers.
    let values: SmallVec<[_; 32]> = slots.iter().map(|slot| slot.map(|slot| unsafe { reader.owned(slot) })).collect();
    let garbage = garbage.iter().rev().map(|&slot| unsafe { Value::from_nullable(reader.owned(slot)) }).collect();
    let callers = |&(scope, _): &(&crate::ir::Scope, u32)| {
        scope.call.map(|(caller, pc, _)| (&compiled.scopes[caller.index()], pc))
    };
    let scopes: SmallVec<[_; 4]> =
        std::iter::successors(Some((&compiled.scopes[scope.index()], *pc)), callers).collect();
    let mut top =
        (compiled.reserved_bytes > 0).then(|| unsafe { stack.add(compiled.saved_top).cast::<*mut u8>().read() });
    let (mut frames, mut innermost) = (SmallVec::new(), frame);
    for (scope, pc) in scopes.into_iter().rev() {
        let unit = scope.unit();
        unsafe {
            if let (Some((.., function)), Some(start)) = (scope.call, top) {
                let caller = std::mem::replace(&mut innermost, Activation::new(start.cast()));
                (*function).header().retain();
                innermost.initialise(function, scope.code(), unit, 0);
                (*innermost.pointer()).previous = caller.pointer();
                thread.recursion_remaining.set(thread.recursion_remaining.get() - 1);
                top = Some(start.add(unit.frame_size));
            }
            let (registers, rest) = values[scope.base..].split_at(unit.registers());
            registers
                .iter()
                .enumerate()
                .for_each(|(index, value)| value.iter().for_each(|&value| *innermost.register(index) = value));
            innermost.set_position(&unit.instructions[pc as usize]);
            frames.push((innermost, rest[0].and_then(|instance| Value::from_nullable(instance))));
        }
    }
    if innermost != frame {
        let mut link = thread.frame.as_ptr();
        unsafe {
            while *link != frame.pointer() {
                link = &raw mut (**link).previous;
            }
            *link = innermost.pointer();
        }
    }
    Restored { is_in_progress: *is_in_progress, compiled: compiled.clone(), frames, garbage, top }
}

/// Finishes the frame's instruction with what its call has returned.
unsafe fn complete(vm: &Vm, frame: Activation, instance: Option<Value>, Returned(result, second): Returned) {
    let (Some(mut result), instruction) = (unsafe { Value::from_nullable(result) }, frame.position()) else { return };
    if let Some(instance) = instance
        && let Err(error) = vm.check_init_result(&std::mem::replace(&mut result, instance))
    {
        drop(result);
        helpers::fail(vm, error);
        return;
    }
    let jumps = match instruction.op {
        Op::Branch | Op::BranchTest => result.as_bool() == Some(instruction.has(flag::WHEN_TRUE)),
        Op::ForIter | Op::Send => second != 0,
        _ => false,
    };
    unsafe {
        match instruction.op {
            Op::Branch | Op::BranchTest => {}
            Op::ForIter if jumps => {}
            Op::Unpack => {
                let targets = instruction.site::<UnpackSite>().destinations.iter();
                targets
                    .zip(result.cast::<Tuple>().iter())
                    .for_each(|(&target, item)| frame.store(target, retain(item.raw())));
            }
            op => {
                if op == Op::LoadMethod {
                    *frame.register(instruction.c) = RawValue(second);
                }
                frame.store(instruction.destination(), result.into_raw());
            }
        }
        frame.set_position(
            &*std::ptr::from_ref(instruction).offset(instruction.distance().filter(|_| jumps).unwrap_or(1)),
        );
    }
}

/// Gives the size of the native frame, for the stub to pop.
unsafe fn resume(vm: &Vm, restored: Restored, mut returned: Returned) -> usize {
    let Restored { compiled, mut is_in_progress, mut frames, garbage, top } = restored;
    unsafe {
        // A compiled callee may have left its own frame unfinished.
        if frames.last().is_some_and(|(innermost, _)| innermost.pointer() != vm.frame.get()) {
            returned = helpers::finish_callee(vm);
        }
        top.inspect(|&top| vm.frames.top.set(top));
        let pending = vm.pending_exception.take();
        drop(garbage);
        vm.pending_exception.set(pending);
        while let Some((frame, instance)) = frames.pop() {
            if is_in_progress {
                complete(vm, frame, instance, returned);
            }
            if !frames.is_empty() {
                (returned.0, is_in_progress) = (finish_in_interpreter(vm), true);
            } else if let Some([entry, next]) = frame.unit().instructions[compiled.entry_pc as usize..].first_chunk()
                && std::ptr::eq(frame.position(), entry)
                && vm.pending_exception.is_none()
            {
                // The entry point would only lead back here.
                frame.set_position(next);
            }
        }
    }
    compiled.native_size
}

pub unsafe extern "C" fn exit(vm: &Vm, frame: Activation, returned: Returned, site: &Site) -> usize {
    let restored = unsafe { restore(vm, vm, frame, site) };
    if site.reason == Reason::StackSpace
        && let Some(top) = restored.top
    {
        // Makes room for the next time. If there is none, the interpreter reports that when it needs it.
        vm.frames.top.set(top);
        drop(frame::reserve(vm, restored.compiled.reserved_bytes));
    }
    vm.state::<Engine>().note_exit(vm, site, site.reason);
    if let Some((frame, _)) = restored.frames.last().filter(|_| !restored.is_in_progress) {
        krait_interp::execute::observe_again(frame.unit(), frame.position());
    }
    unsafe { resume(vm, restored, returned) }
}

pub unsafe extern "C" fn resume_after_call(vm: &Vm, frame: Activation, returned: Returned) -> usize {
    unsafe { resume(vm, *Box::from_raw((*frame.pointer()).native.cast()), returned) }
}

/// Gives the innermost of the frames that it has become.
unsafe fn during_call(vm: &Vm, thread: &Vm, frame: Activation, reason: Reason) -> Activation {
    unsafe {
        let site: &Site = &*std::ptr::from_ref(frame.position()).cast();
        let restored = Box::new(restore(vm, thread, frame, site));
        let innermost = restored.frames.last().map_or(frame, |&(innermost, _)| innermost);
        let stack = std::mem::replace(&mut (*frame.pointer()).native, Box::into_raw(restored).cast());
        stack.cast::<*const ()>().sub(1).write(stubs::late_exit as *const ());
        vm.state::<Engine>().note_exit(vm, site, reason);
        innermost
    }
}

fn frames_of(thread: &Vm) -> impl Iterator<Item = Activation> {
    let frame =
        |pointer: *mut krait_runtime::frame::Frame| (!pointer.is_null()).then(|| unsafe { Activation::new(pointer) });
    std::iter::successors(frame(thread.frame.get()), move |callee| frame(unsafe { (*callee.pointer()).previous }))
}

/// Deoptimises the thread's compiled frames whose code is `chosen`.
pub fn frames_where(vm: &Vm, thread: &Vm, chosen: impl Fn(&Compiled) -> bool) {
    for frame in frames_of(thread).filter(|frame| frame.is_compiled()) {
        if chosen(unsafe { &*std::ptr::from_ref(frame.position()).cast::<Site>() }.compiled()) {
            unsafe { during_call(vm, thread, frame, Reason::Invalidation) };
        }
    }
}

/// Deoptimises a compiled frame of any thread, and gives the innermost of the frames that it has become.
pub fn for_inspection(vm: &Vm, frame: Activation) -> Activation {
    let mut owner = std::ptr::from_ref(vm);
    if frame.position().op == Op::LeaveInlined && !frames_of(vm).any(|other| other == frame) {
        vm.for_each_thread(|_, thread| {
            owner = if frames_of(thread).any(|other| other == frame) { thread } else { owner }
        });
    }
    unsafe { during_call(vm, &*owner, frame, Reason::Inspection) }
}
