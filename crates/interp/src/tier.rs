//! The seam between the interpreter and a compiler.
//!
//! Compiled code runs an ordinary frame, which is the thread's current one. It either finishes the frame, pops it and
//! returns the result, or returns null and leaves it current and in the interpreter's form: to go on from its position,
//! or, if the thread has a pending exception, to unwind from there. A yield finishes a generator's frame.

use crate::frame::Activation;
use krait_runtime::frame::Frame;
use krait_runtime::prelude::*;
use std::cell::Cell;

#[allow(unsafe_code)]
pub type NativeCode = unsafe extern "C" fn(*mut Frame, &Vm) -> RawValue;

/// An instruction at which a frame can pass to compiled code.
#[repr(C)]
pub struct EntryPoint {
    /// The passes left before the compiler is consulted. It stays negative while there is code.
    pub countdown: Cell<i32>,
    /// How often code for this point has been compiled.
    pub compilations: Cell<u32>,
    pub code: Cell<Option<NativeCode>>,
    /// The compiler's own record of `code`.
    pub owner: Field<Option<std::rc::Rc<dyn std::any::Any>>>,
}

impl EntryPoint {
    pub fn new(countdown: i32) -> Self {
        Self {
            countdown: Cell::new(countdown),
            compilations: Cell::new(0),
            code: Cell::new(None),
            owner: Field::default(),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Compiler {
    /// Passes through a function's start, and through a loop's, before each is compiled.
    pub call_threshold: i32,
    pub loop_threshold: i32,
    /// Gives the entry point at the frame's position its code, or a new countdown.
    pub compile: fn(&Vm, Activation, &EntryPoint),
    /// Puts a frame that compiled code is running in the interpreter's form. The code leaves when it regains control.
    pub deoptimize: fn(&Vm, Activation),
}

/// An interpreter's compiler, if it has one. Set it before any code runs.
#[derive(Default)]
pub struct Tier(pub Cell<Option<Compiler>>);

pub fn compiler(vm: &Vm) -> Option<Compiler> {
    vm.state::<Tier>().0.get()
}
