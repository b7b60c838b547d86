//! The frame of a running Python function, as far as code outside the interpreter needs to know it.
//!
//! A frame is this header followed by its registers: the code's variables, then its evaluation stack.
#![allow(unsafe_code)]

use crate::prelude::*;
use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// The interpreter's entry points.
#[derive(Clone, Copy)]
pub struct Executor {
    /// Calls a Python function, with an extra first argument if one is given.
    pub call: fn(&Vm, &Obj<Function>, Option<&Value>, Args) -> PyResult,
    /// Runs a function's code without arguments, with a mapping for its local names, as `exec` does.
    pub run: fn(&Vm, &Obj<Function>, &Value) -> PyResult,
    /// Gives the calls that have been inlined in a frame their own frames, and returns the innermost.
    pub expand: for<'a> fn(&Vm, FrameRef<'a>) -> FrameRef<'a>,
    /// The `frame` object of a frame.
    pub frame_object: fn(&Vm, FrameRef) -> Value,
    /// What `locals()` returns in a frame.
    pub locals: fn(&Vm, FrameRef) -> PyResult,
    /// The value of one of a frame's variables; for a cell variable, the cell once it has been made.
    pub variable: fn(&Vm, FrameRef, usize) -> Option<Value>,
}

/// The start of each of the interpreter's instructions.
#[repr(C)]
pub struct Position {
    pub handler: usize,
    /// The bytecode instruction that it came from, in code units.
    pub offset: u32,
    pub kind: u8,
}

impl Position {
    /// The kind for a compiled frame that is inside calls which have been inlined, and so have no frames yet.
    pub const INLINED: u8 = u8::MAX;
}

#[repr(C)]
pub struct Frame {
    /// The instruction in progress. It is up to date whenever other code can run.
    pub position: *const Position,
    pub previous: *mut Frame,
    /// Owned. It keeps alive every code object that it has had.
    pub function: *const Obj<Function>,
    pub code: *const Obj<Code>,
    /// Null, or the owned `frame` object; the interpreter keeps flags in the low bits.
    pub extra: usize,
    /// For compiled code that is running the frame.
    pub native: *mut u8,
}

/// The memory that a thread's frames are pushed on. The interpreter manages it.
#[derive(Default)]
#[repr(C)]
pub struct FrameStack {
    pub top: Cell<*mut u8>,
    pub end: Cell<*mut u8>,
    /// The result of a frame that has just finished, on its way to native code.
    pub result: Cell<RawValue>,
    /// The start and size of the mapping, once there is one.
    pub reservation: Cell<Option<(*mut u8, usize)>>,
}

impl Drop for FrameStack {
    fn drop(&mut self) {
        if let Some((start, size)) = self.reservation.get() {
            // SAFETY: the mapping is ours, and the thread has no frames left.
            unsafe { libc::munmap(start.cast(), size) };
        }
    }
}

/// A frame of the current thread that is below the caller on the stack.
#[derive(Clone, Copy)]
pub struct FrameRef<'a>(NonNull<Frame>, PhantomData<&'a Frame>);

impl<'a> FrameRef<'a> {
    /// # Safety
    /// `frame` is null or lives for `'a`, as do the frames before it.
    #[inline(always)]
    pub unsafe fn new(frame: *mut Frame) -> Option<Self> {
        NonNull::new(frame).map(|frame| Self(frame, PhantomData))
    }

    #[inline(always)]
    pub fn pointer(self) -> *mut Frame {
        self.0.as_ptr()
    }

    pub fn caller(self) -> Option<Self> {
        // SAFETY: `new`'s contract.
        unsafe { Self::new((*self.pointer()).previous) }.map(Self::innermost)
    }

    /// This frame, or the call inlined in it that is in progress.
    fn innermost(self) -> Self {
        // SAFETY: the code keeps its instructions alive.
        if unsafe { (*(*self.pointer()).position).kind } != Position::INLINED {
            return self;
        }
        let vm = Vm::current();
        (vm.hooks().executor.expand)(vm, self)
    }

    #[inline(always)]
    pub fn function(self) -> &'a Obj<Function> {
        // SAFETY: the frame owns it.
        unsafe { &*(*self.pointer()).function }
    }

    #[inline(always)]
    pub fn code(self) -> &'a Obj<Code> {
        // SAFETY: the function keeps it alive.
        unsafe { &*(*self.pointer()).code }
    }

    #[inline(always)]
    pub fn globals(self) -> &'a Ref<Dict> {
        &self.function().globals
    }

    /// The bytecode instruction in progress, in code units.
    pub fn offset(self) -> u32 {
        // SAFETY: the code keeps its instructions alive.
        unsafe { (*(*self.pointer()).position).offset }
    }

    pub fn line(self) -> Option<i32> {
        self.code().line_at(self.offset())
    }

    pub fn object(self, vm: &Vm) -> Value {
        (vm.hooks().executor.frame_object)(vm, self)
    }

    pub fn locals(self, vm: &Vm) -> PyResult {
        (vm.hooks().executor.locals)(vm, self)
    }

    pub fn variable(self, vm: &Vm, index: usize) -> Option<Value> {
        (vm.hooks().executor.variable)(vm, self, index)
    }
}

impl Vm {
    /// The innermost Python frame.
    pub fn current_frame(&self) -> Option<FrameRef<'_>> {
        // SAFETY: a frame outlives the native calls that it makes.
        unsafe { FrameRef::new(self.frame.get()) }.map(FrameRef::innermost)
    }

    /// Runs module-level code. `globals` should already have its `__builtins__`.
    pub fn run_code(
        &self,
        code: &Obj<Code>,
        globals: &Obj<Dict>,
        locals: &Value,
        closure: Option<Ref<Tuple>>,
    ) -> PyResult {
        let function = Function::new(self, code.to_ref(), globals.to_ref());
        function.closure.set(closure);
        (self.hooks().executor.run)(self, &function, locals)
    }
}
