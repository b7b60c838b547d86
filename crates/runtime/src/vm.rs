//! A thread's state. It starts with CPython's `PyThreadState`, of which C extensions read a few fields.
#![allow(unsafe_code)]

use crate::frame::{Frame, FrameStack};
use crate::heap::{Collector, Heap};
use crate::prelude::*;
use crate::{Hooks, Interpreter};
use std::any::{Any, TypeId};
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::AtomicU32;

/// The native stack that is left when `RecursionError` is raised, for the code that handles it.
const STACK_RESERVE: usize = 192 << 10;

thread_local! {
    static CURRENT: Cell<*const Vm> = const { Cell::new(ptr::null()) };
    /// Zero until it is known. For the main thread, finding it means reading a file.
    static STACK_LIMIT: Cell<usize> = const { Cell::new(0) };
}

/// The exception that a thread, or a running generator, is handling: CPython's `_PyErr_StackItem`.
#[repr(C)]
#[derive(Default)]
pub struct HandledException {
    pub exception: Field<Option<Value>>,
    pub outer: Cell<*const HandledException>,
}

#[repr(C)]
pub struct Vm {
    c_links: [usize; 2],
    interpreter: *const Interpreter,
    pub poll_word: AtomicU32,
    c_status: [Cell<u32>; 5],
    /// How many more Python frames the thread may push.
    pub recursion_remaining: Cell<i32>,
    /// The limit that `recursion_remaining` counts down from.
    pub recursion_limit: Cell<i32>,
    c_tracing: [Cell<u32>; 4],
    /// The innermost Python frame.
    pub frame: Cell<*mut Frame>,
    c_trace_functions: [usize; 4],
    /// The exception in flight while C or compiled code has control.
    pub pending_exception: Field<Option<Error>>,
    pub handled: Cell<*const HandledException>,
    c_dict: usize,
    /// `gilstate_counter`: one, plus the calls of `PyGILState_Ensure` that are still open.
    pub c_entries: Cell<i32>,
    c_async_exception: usize,
    /// The thread that last used the state.
    pub(crate) ident: Cell<u64>,
    c_middle: [Cell<usize>; 12],
    outermost_handled: HandledException,
    c_end: [Cell<usize>; 4],

    heap: *const Heap,
    pub frames: FrameStack,
    /// Native recursion stops when the stack pointer falls below this.
    pub stack_limit: usize,
    pub compiled_stack_limit: usize,
    /// How many frames a new coroutine records of where it was made.
    pub coroutine_origin_depth: Cell<usize>,
    /// The containers whose `repr` is being computed.
    pub(crate) in_repr: std::cell::RefCell<Vec<RawValue>>,
    pub(crate) released: Cell<Option<crate::threads::Released>>,
    pub(crate) limits: crate::limits::ThreadLimits,
    states: std::cell::RefCell<Vec<(TypeId, Box<dyn Any>)>>,
}

const _: () = {
    assert!(offset_of!(Vm, interpreter) == 16 && offset_of!(Vm, recursion_remaining) == 48);
    assert!(offset_of!(Vm, frame) == 72 && offset_of!(Vm, pending_exception) == 112);
    assert!(offset_of!(Vm, handled) == 120 && offset_of!(Vm, outermost_handled) == 256);
};

impl Vm {
    /// The state of the calling thread, which becomes its current one.
    ///
    /// # Safety
    /// `interpreter` outlives the state, and the thread holds its lock whenever it touches an object, this call included.
    pub unsafe fn attach(interpreter: &Interpreter) -> Box<Self> {
        let (stack_limit, compiled_stack_limit) = stack_limits();
        let vm = Box::new(Self {
            c_links: [0; _],
            interpreter,
            poll_word: AtomicU32::new(0),
            c_status: Default::default(),
            recursion_remaining: interpreter.recursion_limit.clone(),
            recursion_limit: interpreter.recursion_limit.clone(),
            c_tracing: Default::default(),
            frame: Cell::new(ptr::null_mut()),
            c_trace_functions: [0; _],
            pending_exception: Field::default(),
            handled: Cell::new(ptr::null()),
            c_dict: 0,
            c_entries: Cell::new(1),
            c_async_exception: 0,
            ident: crate::threads::current_ident().into(),
            c_middle: Default::default(),
            outermost_handled: HandledException::default(),
            c_end: Default::default(),
            heap: &*interpreter.heap,
            frames: FrameStack::default(),
            stack_limit,
            compiled_stack_limit,
            coroutine_origin_depth: Cell::new(0),
            in_repr: Default::default(),
            released: Cell::new(None),
            limits: Default::default(),
            states: Default::default(),
        });
        vm.handled.set(&vm.outermost_handled);
        CURRENT.set(&*vm);
        vm
    }

    /// Hands an idle state over to the calling thread.
    ///
    /// # Safety
    /// The state has no frames, is no thread's current one, and has let go of its lock.
    pub unsafe fn move_to_this_thread(&mut self) {
        self.move_to_this_stack();
        let _presence = self.enter();
        self.threads().rename_main(self);
    }

    #[inline]
    pub(crate) fn set_current(vm: *const Self) {
        CURRENT.set(vm);
    }

    /// For destructors and other code that is not handed the state. It is not to be kept.
    #[inline]
    pub fn current<'a>() -> &'a Self {
        Self::try_current().expect("objects are used only on a thread that is attached to their interpreter")
    }

    #[inline]
    pub fn try_current<'a>() -> Option<&'a Self> {
        // SAFETY: a state stops being current when it is dropped.
        unsafe { CURRENT.get().as_ref() }
    }

    /// # Safety
    /// The state is not dropped on another thread while this one still uses it.
    pub unsafe fn make_current(state: Option<&Self>) {
        CURRENT.set(state.map_or(ptr::null(), ptr::from_ref));
    }

    /// For a state that another thread has made or used.
    pub(crate) fn move_to_this_stack(&mut self) {
        (self.stack_limit, self.compiled_stack_limit) = stack_limits();
    }

    /// Where the calling thread keeps the address of its current state, for tools that look in from outside.
    #[inline]
    pub fn address_of_current() -> usize {
        CURRENT.with(|current| current.as_ptr().addr())
    }

    #[inline(always)]
    pub fn interpreter(&self) -> &Interpreter {
        // SAFETY: `attach`'s contract.
        unsafe { &*self.interpreter }
    }

    #[inline(always)]
    pub fn heap(&self) -> &Heap {
        // SAFETY: the interpreter owns the heap.
        unsafe { &*self.heap }
    }

    #[inline(always)]
    pub fn collector(&self) -> &Collector {
        &self.interpreter().collector
    }

    #[inline(always)]
    pub fn hooks(&self) -> &Hooks {
        &self.interpreter().hooks
    }

    /// This thread's one `T`, made when first asked for, and dropped when the thread ends.
    pub fn thread_state<T: Default + 'static>(&self) -> &T {
        let found = self
            .states
            .borrow()
            .iter()
            .find(|(id, _)| *id == TypeId::of::<T>())
            .map(|(_, it)| ptr::from_ref(&**it).cast());
        let state = found.unwrap_or_else(|| {
            let state = Box::<T>::default();
            let address = ptr::from_ref(&*state);
            self.states.borrow_mut().push((TypeId::of::<T>(), state));
            address
        });
        // SAFETY: the box holds a `T`, and stays for as long as the thread state does.
        unsafe { &*state }
    }

    /// Ends the thread's use of [`Vm::thread_state`]. Finalisers may run.
    pub(crate) fn clear_thread_states(&self) {
        while let Some(state) = { self.states.borrow_mut().pop() } {
            drop(state);
        }
    }

    /// The record that `except` blocks of the running frame write to.
    #[inline(always)]
    pub fn innermost_handled(&self) -> &HandledException {
        // SAFETY: a generator unlinks its record before it stops running.
        unsafe { &*self.handled.get() }
    }

    /// What `sys.exception()` returns.
    pub fn handled_exception(&self) -> Option<Ref<BaseException>> {
        // SAFETY: as above.
        let mut records =
            std::iter::successors(Some(self.innermost_handled()), |record| unsafe { record.outer.get().as_ref() });
        records.find_map(|record| record.exception.get()?.into_ref().ok())
    }

    #[inline(always)]
    pub fn has_stack_to_spare(&self) -> bool {
        stack_position() > self.stack_limit
    }

    /// Compiled code calls on the native stack, and leaves enough of it that interpreted code can go on below.
    #[inline(always)]
    pub fn has_stack_for_compiled_code(&self) -> bool {
        stack_position() > self.compiled_stack_limit
    }

    /// Guards native recursion. `context` ends the message, as in `" in comparison"`.
    #[inline(always)]
    pub fn check_stack(&self, context: &'static str) -> PyResult<()> {
        if self.has_stack_to_spare() { Ok(()) } else { Err(self.recursion_error(context)) }
    }

    #[cold]
    pub fn recursion_error(&self, context: &str) -> Error {
        error!(self, RecursionError, "maximum recursion depth exceeded{context}")
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.clear_thread_states();
        self.pending_exception.set(None);
        self.outermost_handled.exception.set(None);
        if ptr::eq(CURRENT.get(), self) {
            CURRENT.set(ptr::null());
        }
    }
}

/// How far the calling thread's stack may grow in all, and in compiled code.
fn stack_limits() -> (usize, usize) {
    if STACK_LIMIT.get() == 0 {
        STACK_LIMIT.set(native_stack_limit());
    }
    let (limit, halfway) = (STACK_LIMIT.get(), STACK_LIMIT.get().midpoint(stack_position()));
    crate::object::lifecycle::UNCOUNTED_LIMIT.set(halfway);
    (limit, halfway)
}

/// About where the native stack has grown to.
#[inline(always)]
pub(crate) fn stack_position() -> usize {
    cfg_select! {
        // Taking a variable's address would keep the caller from ending in a jump.
        target_arch = "x86_64" => {
            let position;
            // SAFETY: it only reads the stack pointer.
            unsafe { std::arch::asm!("mov {}, rsp", out(reg) position, options(nomem, nostack, preserves_flags)) };
            position
        }
        _ => {
            let marker = 0u8;
            ptr::from_ref(&marker).addr()
        }
    }
}

/// The lowest address and the size of the process's first stack, if the caller is on it. The C library would read them
/// from `/proc`, which is slow.
fn first_stack() -> Option<(usize, usize)> {
    // The kernel keeps at least this much room for that stack free of other mappings.
    const KEPT_FREE: usize = 128 << 20;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the one only fills in its argument, and the other only reads the auxiliary vector.
    let file_name = unsafe {
        libc::getrlimit(libc::RLIMIT_STACK, &mut limit);
        libc::getauxval(libc::AT_EXECFN) as usize
    };
    // The executable's name is the topmost thing on it.
    let (top, size) = (file_name + libc::PATH_MAX as usize, limit.rlim_cur as usize);
    let lowest = top.checked_sub(size).filter(|_| size <= KEPT_FREE)?;
    (lowest..top).contains(&ptr::from_ref(&limit).addr()).then_some((lowest, size))
}

fn thread_stack() -> (usize, usize) {
    let (mut lowest, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the attributes are read only if they were filled in.
    unsafe {
        let mut attributes = std::mem::zeroed();
        if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
    }
    (lowest.addr(), size)
}

fn native_stack_limit() -> usize {
    let (lowest, size) = first_stack().unwrap_or_else(thread_stack);
    // An unlimited stack would otherwise let runaway recursion take all memory.
    lowest + size.saturating_sub(256 << 20) + STACK_RESERVE.min(size / 2)
}
