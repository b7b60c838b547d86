//! Turning a compiled frame back into the interpreter's frames.
//!
//! An *eager* exit does that when a guard fails. A *lazy* one does it to a frame that is in the middle of a call, from
//! anywhere above: the frames are rebuilt at once, and the call's return address is replaced so that the compiled code
//! is never seen again. Either way, inlined frames are then interpreted to their ends, and the outermost is left current.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "a site's tables describe the frames at that site")]

use crate::compiled::{Compiled, Site};
use crate::engine::Engine;
use crate::helpers::{self, Returned};
use crate::ir::{Reason, Scope, Shape, UNBOUND_FLOAT};
use crate::state_table::{Entry, Home};
use crate::x64::stubs::{self, SAVED_DISTANCE};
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
    /// The objects made so far, by their homes, since a value that is in several slots is one object.
    made: Vec<(usize, Value)>,
}

impl Reader<'_> {
    /// The value, with a reference of its own.
    #[inline(always)]
    unsafe fn owned(&mut self, entry: Entry) -> RawValue {
        let compiled = self.site.compiled();
        let (bits, is_float) = match compiled.table.homes[entry.home()] {
            Home::Word(word) => (word, false),
            Home::Float(bits) => (bits, true),
            Home::Register(register) => (unsafe { self.frame.get(register) }.0, false),
            Home::Frame | Home::Thread => (0, false),
            Home::Stack { offset, is_float, value } => {
                let unsaved = compiled.unsaved[self.site.unsaved()].iter().find(|(_, id)| u32::from(*id) == value.0);
                let place = unsaved.map_or(offset as isize, |&(register, _)| {
                    isize::from(register) * size_of::<u64>() as isize - SAVED_DISTANCE as isize
                });
                (unsafe { self.stack.offset(place).cast::<u64>().read() }, is_float)
            }
            Home::Virtual { shape, first, count } => {
                let items = compiled.table.run(first, count as usize);
                return self.once(entry, |reader| unsafe { reader.materialise(shape, items) });
            }
        };
        match bits {
            _ if !is_float && entry.is_owned() => RawValue(bits),
            _ if !is_float => unsafe { retain(RawValue(bits)) },
            UNBOUND_FLOAT => RawValue::NULL,
            _ => RawValue::from_float(f64::from_bits(bits))
                .unwrap_or_else(|| self.once(entry, |reader| Float::boxed(reader.vm, f64::from_bits(bits)))),
        }
    }

    #[inline(never)]
    fn once(&mut self, entry: Entry, make: impl FnOnce(&mut Self) -> Value) -> RawValue {
        if let Some((_, made)) = self.made.iter().find(|(home, _)| *home == entry.home()) {
            return made.clone().into_raw();
        }
        let object = make(self);
        self.made.push((entry.home(), object.clone()));
        object.into_raw()
    }

    unsafe fn materialise(&mut self, shape: Shape, items: &[Option<Entry>]) -> Value {
        let vm = self.vm;
        let items: Vec<_> = items.iter().flatten().map(|&item| unsafe { Value::from_raw(self.owned(item)) }).collect();
        match (shape, &items[..]) {
            (Shape::Range, [start, stop, step]) => {
                Ref::new(vm, expect_memory(Range::new(vm, start.clone(), stop.clone(), step.clone()))).into()
            }
            _ => vm.new_tuple(items).into(),
        }
    }
}

/// What is left to do once the compiled code has control again.
struct Restored {
    compiled: Rc<Compiled>,
    is_in_progress: bool,
    /// Outermost first, each with the instance that its current call is constructing.
    frames: SmallVec<[(Activation, Option<Value>); 2]>,
    garbage: SmallVec<[Value; 2]>,
    /// The end of the last frame, if the code has reserved room for inlined ones.
    top: Option<*mut u8>,
}

/// Rebuilds the frames of `thread` that the compiled `frame` stands for. It runs no other code.
#[inline(always)]
unsafe fn restore(vm: &Vm, thread: &Vm, frame: Activation, site: &Site) -> Restored {
    let (compiled, (state, scope)) = (site.compiled(), site.place());
    let (garbage_entries, slots) = compiled.table.entries_of(state, scope.base + scope.unit().registers() + 1);
    let stack = unsafe { (*frame.pointer()).native }.cast_const();
    let mut reader = Reader { vm, site, frame, stack, made: Vec::new() };
    // All are read before any is written, since some are still in the frame's registers.
    let (mut values, mut garbage) = (SmallVec::<[RawValue; 64]>::new(), SmallVec::new());
    for &entry in slots.iter().flatten() {
        values.push(unsafe { reader.owned(entry) });
    }
    for &entry in garbage_entries.iter().rev().flatten() {
        garbage.extend(unsafe { Value::from_nullable(reader.owned(entry)) });
    }
    let mut scopes = SmallVec::<[(&Scope, u32); 8]>::new();
    scopes.push((scope, state.pc));
    while let Some((caller, pc, _)) = scopes[scopes.len() - 1].0.call {
        scopes.push((&compiled.scopes[caller.index()], pc));
    }
    let mut top =
        (compiled.reserved_bytes > 0).then(|| unsafe { stack.add(compiled.saved_top).cast::<*mut u8>().read() });
    let (mut frames, mut innermost, mut values) = (SmallVec::new(), frame, values.iter().copied());
    for &(scope, pc) in scopes.iter().rev() {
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
            let (registers, rest) = slots[scope.base..].split_at(unit.registers());
            for (index, entry) in registers.iter().enumerate() {
                if let Some(value) = entry.and_then(|_| values.next()) {
                    *innermost.register(index) = value;
                }
            }
            innermost.set_position(&unit.instructions[pc as usize]);
            frames.push((innermost, rest[0].and_then(|_| Value::from_nullable(values.next()?))));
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
    let compiled = compiled.this.upgrade().expect("code is deoptimised before it is dropped");
    Restored { is_in_progress: state.is_in_progress, compiled, frames, garbage, top }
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
#[inline(always)]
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
