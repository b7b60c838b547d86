//! Going from one handler to the next: by a jump, or by way of a loop in a build that would make that jump a call.

use super::*;
use std::cell::Cell;

const IS_THREADED: bool = cfg!(all(optimised, not(debug_assertions)));
/// What a handler returns to the loop in place of jumping. It is no value.
const GO_ON: RawValue = RawValue(4);

thread_local! {
    static NEXT: Cell<*const Instruction> = const { Cell::new(std::ptr::null()) };
}

/// Ends a handler. `frame` is the current one.
#[inline(always)]
pub unsafe fn jump_to(pc: &Instruction, frame: Activation, vm: &Vm) -> RawValue {
    if IS_THREADED {
        return unsafe { pc.handler.get()(pc, frame, vm) };
    }
    NEXT.set(pc);
    GO_ON
}

/// Runs handlers from `pc` until a frame that native code called finishes.
#[inline(always)]
pub unsafe fn interpret(pc: &Instruction, frame: Activation, vm: &Vm) -> RawValue {
    unsafe {
        let mut result = pc.handler.get()(pc, frame, vm);
        while !IS_THREADED && result == GO_ON {
            let pc = &*NEXT.get();
            result = pc.handler.get()(pc, Activation::current(vm), vm);
        }
        result
    }
}
