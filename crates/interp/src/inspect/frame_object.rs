//! `frame` objects, which are made only when something asks for one.
//!
//! A live frame owns its object, and the object points back. If the object outlasts the frame, it takes the variables.
#![allow(unsafe_code)]

use super::locals::FrameLocalsProxy;
use crate::frame::{Activation, kind, release, retain};
use crate::generator::{self, Body, State};
use crate::instruction::Op;
use krait_bytecode::{code_flags, local_kind};
use krait_runtime::frame::FrameRef;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};

/// The state of one call of a Python function.
#[builtin(name = "frame", export = "PyFrame_Type")]
pub struct FrameObject {
    /// Once the frame has ended, the object of its caller.
    back: Field<Option<Ref<FrameObject>>>,
    live: Cell<Option<Activation>>,
    /// The line to report instead of the position's, if it is not zero. C writes it.
    pub line_override: Cell<i32>,
    pub(crate) traces_lines: Cell<bool>,
    pub(crate) traces_opcodes: Cell<bool>,
    pub(crate) trace: Field<Option<Value>>,
    /// What has been stored in `f_locals` under names that are no variables.
    pub(super) extra_locals: Field<Option<Ref<Dict>>>,
    function: Ref<Function>,
    #[get("f_code")]
    pub code: Ref<Code>,
    final_offset: Cell<u32>,
    final_variables: RefCell<Vec<Option<Value>>>,
    /// Values replaced through `f_locals`, which an instruction in progress may still be using.
    overwritten: RefCell<Vec<Value>>,
}

impl Drop for FrameObject {
    fn drop(&mut self) {
        release_last_first(self.final_variables.take());
    }
}

fn release_last_first(variables: Vec<Option<Value>>) {
    variables.into_iter().rev().for_each(drop);
}

const _: () = assert!(16 + std::mem::offset_of!(FrameObject, line_override) == 40);

pub fn existing_object<'a>(frame: Activation) -> Option<&'a Obj<FrameObject>> {
    // SAFETY: the bits above the flags are null or an object that the frame owns.
    unsafe { std::ptr::with_exposed_provenance::<Obj<FrameObject>>(frame.extra() & !kind::MASK).as_ref() }
}

pub fn frame_object(vm: &Vm, frame: Activation) -> Ref<FrameObject> {
    existing_object(frame).map(Obj::to_ref).unwrap_or_else(|| {
        // Compiled code that starts a frame does not look for an object when it returns.
        frame.synchronize(vm);
        let object = FrameObject::detached(vm, frame.as_ref().function().to_ref(), frame.code().to_ref());
        object.live.set(Some(frame));
        // SAFETY: the frame takes this reference, and objects are aligned beyond the flags.
        unsafe { frame.set_extra(frame.extra() | object.to_value().into_raw().0 as usize) };
        object
    })
}

/// Tells the object of a frame, if there is one, the frame's new address.
pub fn note_moved(frame: Activation) {
    existing_object(frame).inspect(|object| object.live.set(Some(frame)));
}

/// Parts an ended frame from its object. Returns whether the object has taken over all that the frame owned.
///
/// # Safety
/// The frame has an object, is in the interpreter's form, and has just been unlinked.
#[cold]
pub unsafe fn hand_over(vm: &Vm, frame: Activation) -> bool {
    // SAFETY: the caller's promise. The frame's references move to the object, or stay with the frame.
    unsafe {
        let object = Ref::<FrameObject>::from_raw(RawValue((frame.extra() & !kind::MASK) as u64));
        frame.set_extra(frame.extra() & kind::MASK);
        object.live.set(None);
        if object.header().reference_count() == 1 {
            return false;
        }
        object.final_offset.set(frame.position().offset);
        let variables = (0..frame.unit().variables as usize).map(|index| Value::from_nullable(*frame.register(index)));
        object.final_variables.replace(variables.collect());
        let caller = frame.previous().filter(|_| !frame.is(kind::GENERATOR));
        object.back.set(caller.map(|caller| frame_object(vm, caller)));
        release(frame.as_ref().function().as_value().raw());
    }
    true
}

/// Visits the function and the variables of a suspended frame.
pub fn trace_frame(frame: Activation, visitor: &mut Visitor) {
    visitor.visit(&frame.as_ref().function().as_value());
    // SAFETY: each variable owns a value or is null.
    (0..frame.unit().variables as usize)
        .for_each(|index| unsafe { &*frame.register(index).cast::<Option<Value>>() }.trace(visitor));
}

pub fn variable(vm: &Vm, frame: FrameRef, index: usize) -> Option<Value> {
    let frame = Activation::from(frame);
    frame.synchronize(vm);
    // SAFETY: each variable owns a value or is null.
    unsafe {
        Value::from_nullable(retain(
            *frame.register(Some(index).filter(|&index| index < frame.unit().variables as usize)?),
        ))
    }
}

impl FrameObject {
    /// The object of no frame, as C makes for the entries that it adds to tracebacks.
    pub fn detached(vm: &Vm, function: Ref<Function>, code: Ref<Code>) -> Ref<Self> {
        let object = Self {
            back: Field::default(),
            live: Cell::new(None),
            trace: Field::default(),
            line_override: Cell::new(0),
            traces_lines: Cell::new(true),
            traces_opcodes: Cell::new(false),
            extra_locals: Field::default(),
            function,
            code,
            final_offset: Cell::new(0),
            final_variables: RefCell::default(),
            overwritten: RefCell::default(),
        };
        Ref::new(vm, object)
    }

    pub fn offset(&self) -> u32 {
        self.live.get().map_or(self.final_offset.get(), |frame| frame.position().offset)
    }

    pub fn line(&self) -> Option<i32> {
        Some(self.line_override.get()).filter(|&line| line != 0).or_else(|| self.code.line_at(self.offset()))
    }

    fn generator(&self) -> Option<&Body> {
        // SAFETY: the frame is a generator's.
        self.live.get().filter(|frame| frame.is(kind::GENERATOR)).map(|frame| unsafe { generator::body_of(frame) })
    }

    fn register(&self, vm: &Vm, index: usize) -> Option<Value> {
        match self.live.get() {
            Some(frame) => variable(vm, frame.as_ref(), index),
            None => self.final_variables.borrow().get(index)?.clone(),
        }
    }

    fn cell(&self, vm: &Vm, index: usize) -> Option<Ref<CellObject>> {
        let is_cell = self.code.local_kinds()[index] & (local_kind::CELL | local_kind::FREE) != 0;
        self.register(vm, index).filter(|_| is_cell)?.into_ref().ok()
    }

    /// The value of a variable, whether or not it is in a cell.
    pub(super) fn get(&self, vm: &Vm, index: usize) -> Option<Value> {
        self.cell(vm, index).map_or_else(|| self.register(vm, index), |cell| cell.contents.get())
    }

    pub(super) fn set(&self, vm: &Vm, index: usize, value: Value) {
        if let Some(cell) = self.cell(vm, index) {
            return cell.contents.set(Some(value));
        }
        let old = match self.live.get() {
            // SAFETY: `cell` has put the frame in the interpreter's form, where a variable owns its value.
            Some(frame) => unsafe { Value::from_nullable(frame.register(index).replace(value.into_raw())) },
            None => self.final_variables.borrow_mut().get_mut(index).and_then(|variable| variable.replace(value)),
        };
        self.overwritten.borrow_mut().extend(old.filter(|old| old.header().is_some()));
    }

    /// The mapping that holds the local names, unless they are in variables.
    pub(super) fn namespace(&self, vm: &Vm) -> Option<Value> {
        let is_hiding = |(index, kind): (usize, &u8)| kind & local_kind::HIDDEN != 0 && self.get(vm, index).is_some();
        if self.code.has_flag(code_flags::OPTIMIZED) || self.code.local_kinds().iter().enumerate().any(is_hiding) {
            return None;
        }
        let namespace =
            self.live.get().map_or_else(|| self.register(vm, self.code.local_names().len()), Activation::namespace);
        Some(namespace.unwrap_or_else(|| Dict::new(vm).into()))
    }
}

#[builtin]
impl FrameObject {
    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let (file, line) = (vm.repr(this.code.filename.get().as_value())?, this.line().unwrap_or(-1));
        Ok(format!("<frame at {:#x}, file {file}, line {line}, code {}>", this.as_value().id(), this.code.name))
    }

    /// Release the variables of a frame that has ended.
    fn clear(&self, vm: &Vm) -> PyResult<()> {
        match (self.live.get(), self.generator().map(|body| (body, body.state.get()))) {
            (_, Some((body, State::Created))) => {
                let _generator = body.object().to_value();
                body.finalize(vm);
                body.discard(vm);
            }
            (_, Some((_, State::Suspended))) => raise!(vm, RuntimeError, "cannot clear a suspended frame"),
            (Some(_), _) => raise!(vm, RuntimeError, "cannot clear an executing frame"),
            (None, _) => {}
        }
        let namespace = self.register(vm, self.code.local_names().len());
        let emptied = std::iter::repeat_n(None, self.code.local_names().len()).chain([namespace]);
        release_last_first(self.final_variables.replace(emptied.collect()));
        drop(self.overwritten.take());
        self.extra_locals.set(None);
        self.trace.set(None);
        Ok(())
    }

    fn __sizeof__(&self) -> usize {
        size_of::<Obj<Self>>() + self.final_variables.borrow().len() * size_of::<Value>()
    }

    #[getter]
    fn f_back(&self, vm: &Vm) -> Option<Ref<Self>> {
        match self.live.get() {
            Some(_) if self.generator().is_some_and(Body::is_suspended) => None,
            Some(frame) => frame.previous().map(|caller| frame_object(vm, caller)),
            None => self.back.get(),
        }
    }

    #[getter]
    fn f_locals(this: &Obj<Self>, vm: &Vm) -> Value {
        this.namespace(vm).unwrap_or_else(|| Ref::new(vm, FrameLocalsProxy { frame: this.to_ref() }).into())
    }

    #[getter]
    fn f_globals(&self) -> &Ref<Dict> {
        &self.function.globals
    }

    #[getter]
    fn f_builtins(&self) -> &Value {
        &self.function.builtins
    }

    #[getter]
    fn f_lasti(&self) -> u32 {
        // Tools tell that a generator is resuming by the instruction that it shows.
        let has_suspended = |frame: Activation| matches!(frame.position().op, Op::Yield | Op::MakeGenerator);
        2 * (self.offset() + u32::from(self.live.get().is_some_and(has_suspended)))
    }

    #[getter]
    fn f_lineno(&self) -> Option<i32> {
        self.line()
    }

    #[setter]
    fn set_f_lineno(&self, vm: &Vm, line: Option<&Value>) -> PyResult<()> {
        match line {
            None => raise!(vm, AttributeError, "cannot delete attribute"),
            Some(line) if !line.is_exactly::<Int>() => raise!(vm, ValueError, "lineno must be an integer"),
            Some(line) => crate::observe::jump::jump(vm, self.live.get(), line),
        }
    }

    #[getter]
    fn f_generator(&self) -> Option<Value> {
        // One that is being destroyed has no references left.
        self.generator().map(Body::object).filter(|object| object.reference_count() > 0).map(|object| object.to_value())
    }

    #[getter]
    fn f_trace(&self) -> Option<Value> {
        self.trace.get()
    }

    #[setter]
    fn set_f_trace(&self, function: Option<Value>) {
        self.trace.set(function.and_then(Value::unless_none));
    }

    #[getter]
    fn f_trace_lines(&self) -> bool {
        self.traces_lines.get()
    }

    #[setter]
    fn set_f_trace_lines(&self, vm: &Vm, setting: Option<&Value>) -> PyResult<()> {
        set_switch(vm, &self.traces_lines, setting)
    }

    #[getter]
    fn f_trace_opcodes(&self) -> bool {
        self.traces_opcodes.get()
    }

    #[setter]
    fn set_f_trace_opcodes(&self, vm: &Vm, setting: Option<&Value>) -> PyResult<()> {
        if setting.is_none() {
            raise!(vm, AttributeError, "attribute 'f_trace_opcodes' of 'frame' objects cannot be deleted");
        }
        set_switch(vm, &self.traces_opcodes, setting)?;
        let is_wanted = self.traces_opcodes.get() && self.live.get().is_some();
        if is_wanted { crate::observe::hooks::trace_opcodes(vm, &self.code) } else { Ok(()) }
    }
}

fn set_switch(vm: &Vm, switch: &Cell<bool>, setting: Option<&Value>) -> PyResult<()> {
    let Some(setting) = setting else { raise!(vm, TypeError, "can't delete numeric/char attribute") };
    switch.set(setting.as_bool().ok_or_else(|| error!(vm, TypeError, "attribute value type must be bool"))?);
    Ok(())
}
