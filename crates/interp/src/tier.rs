//! The seam between the interpreter and a compiler.
//!
//! Compiled code runs an ordinary frame, which is the thread's current one. It either finishes the frame, pops it and
//! returns the result, or returns null and leaves it current and in the interpreter's form: to go on from its position,
//! or, if the thread has a pending exception, to unwind from there. A yield finishes a generator's frame.
#![allow(unsafe_code)]

use crate::call::clear_registers;
use crate::frame::Activation;
use krait_runtime::frame::Frame;
use krait_runtime::prelude::*;
use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

/// Runs the compiled code at an address.
pub type Launcher = unsafe extern "C" fn(*mut Frame, &Vm, usize) -> RawValue;

/// An instruction at which a frame can pass to compiled code.
#[repr(C)]
pub struct EntryPoint {
    /// The passes left before the compiler is consulted. It stays zero while there is code.
    pub countdown: Cell<i32>,
    /// How often code for this point has been compiled.
    pub compilations: Cell<u32>,
    launcher: Cell<Option<Launcher>>,
    /// What compiled code calls, with the frame as its first argument and the entry point as its third. At a function's
    /// start, it has put nothing in the frame but the arguments.
    pub address: Cell<usize>,
    /// The compiler's own record of the code.
    pub owner: Field<Option<Rc<dyn Any>>>,
}

/// Stands in for the code of an entry point that has none.
unsafe extern "C" fn leave_to_interpreter(frame: Activation, _: usize, entry: &EntryPoint) -> RawValue {
    if std::ptr::eq(entry, &frame.unit().start) {
        // SAFETY: only the parameters have been filled.
        unsafe { clear_registers(frame, frame.code().parameter_count() as usize, frame.unit().variables as usize) };
        frame.set_position(&frame.unit().instructions[0]);
    }
    RawValue::NULL
}

impl EntryPoint {
    pub fn new(countdown: i32) -> Self {
        let address = Cell::new((leave_to_interpreter as *const ()).addr());
        Self {
            countdown: countdown.into(),
            compilations: 0.into(),
            launcher: None.into(),
            address,
            owner: Field::default(),
        }
    }

    pub fn attach(&self, launcher: Launcher, address: usize, owner: Rc<dyn Any>) {
        self.countdown.set(0);
        self.launcher.set(Some(launcher));
        self.address.set(address);
        self.owner.set(Some(owner));
    }

    pub fn detach(&self, countdown: i32) {
        self.countdown.set(countdown);
        self.launcher.set(None);
        self.address.set((leave_to_interpreter as *const ()).addr());
        self.owner.set(None);
    }

    #[inline(always)]
    pub fn has_code(&self) -> bool {
        self.launcher.get().is_some()
    }

    /// Runs the compiled code, if there is any and the native stack has room for it.
    ///
    /// # Safety
    /// The frame is current, and at this point.
    #[inline(always)]
    pub unsafe fn launch(&self, vm: &Vm, frame: Activation) -> Option<RawValue> {
        let launcher = self.launcher.get().filter(|_| vm.has_stack_for_compiled_code())?;
        // SAFETY: the caller's promise.
        Some(unsafe { launcher(frame.pointer(), vm, self.address.get()) })
    }
}

#[derive(Clone, Copy)]
pub struct Compiler {
    /// Passes through a function's start, and through a loop's, before each is compiled.
    pub call_threshold: i32,
    pub loop_threshold: i32,
    /// Tries to give the entry point at the frame's position its code.
    pub compile: fn(&Vm, Activation, &EntryPoint),
    /// Puts a frame that compiled code is running in the interpreter's form, and gives the innermost of the frames that
    /// it has become. The code never regains control.
    pub deoptimize: fn(&Vm, Activation) -> Activation,
}

/// An interpreter's compiler, if it has one. Set it before any code runs.
#[derive(Default)]
pub struct Tier(pub Cell<Option<Compiler>>);

pub fn compiler(vm: &Vm) -> Option<Compiler> {
    vm.state::<Tier>().0.get()
}
