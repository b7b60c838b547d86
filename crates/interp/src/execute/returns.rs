//! Ending a frame, and giving its result to whoever is waiting for it.

use super::*;
use crate::frame::{kind, retain};
use crate::generator;

handlers! {
    /// For a frame that is no generator or constructor, and has no frame object.
    fn return_value<const IS_CONSTANT: bool>(m) {
        if m.frame.extra() > kind::ENTRY {
            return m.defer(any_return);
        }
        let value = m.b::<IS_CONSTANT>();
        m.vm.frames.result.set(if m.pc.has(flag::B_OWNED) { value } else { retain(value) });
        m.frame.unlink(m.vm);
        for index in (0..m.frame.unit().variables as usize).rev() {
            let variable = *m.frame.register(index);
            if !try_release(variable) {
                return destroy_and_return(m.frame, m.vm, index + 1);
            }
        }
        if !m.frame.as_ref().function().header().release_unless_last() {
            return destroy_and_return(m.frame, m.vm, 0);
        }
        go_back(m.frame, m.vm, m.vm.frames.result.replace(RawValue::NULL))
    }
}

/// Goes on returning from a frame that still owns its function and its first `count` variables.
#[inline(never)]
unsafe fn destroy_and_return(frame: Activation, vm: &Vm, count: usize) -> RawValue {
    let value = vm.frames.result.replace(RawValue::NULL);
    unsafe {
        (0..count).rev().for_each(|index| release(*frame.register(index)));
        release(RawValue::from_pointer(frame.as_ref().function()));
        go_back(frame, vm, value)
    }
}

#[inline(always)]
unsafe fn go_back(frame: Activation, vm: &Vm, value: RawValue) -> RawValue {
    vm.frames.top.set(frame.pointer().cast());
    if frame.is(kind::ENTRY) {
        return value;
    }
    unsafe {
        let frame = Activation::current(vm);
        Machine { pc: frame.position(), frame, vm }.finish(value)
    }
}

/// Pops the current frame, which has returned `result` or raised, and gives what its call comes to.
#[inline]
pub unsafe fn pop_frame(vm: &Vm, frame: Activation, result: PyResult) -> PyResult {
    unsafe {
        if frame.is(kind::GENERATOR) {
            return generator::finish(vm, frame, result);
        }
        let is_constructor = frame.is(kind::CONSTRUCTOR);
        frame.unlink(vm);
        frame.clear(vm);
        let start = frame.pointer().cast::<RawValue>().sub(usize::from(is_constructor));
        let instance = is_constructor.then(|| Value::from_raw(*start));
        vm.frames.top.set(start.cast());
        match instance {
            Some(instance) => vm.check_init_result(&result?).map(|()| instance),
            None => result,
        }
    }
}

/// Gives the result of a frame of this `kind`, which has been popped or suspended, to whoever is waiting for it.
#[inline(always)]
pub unsafe fn deliver(vm: &Vm, kind: usize, value: Value, is_yield: bool) -> &Instruction {
    if kind & kind::ENTRY != 0 {
        vm.frames.result.set(value.into_raw());
        return unwind::leaving();
    }
    unsafe {
        let frame = Activation::current(vm);
        let m = Machine { pc: frame.position(), frame, vm };
        let is_exhausted = kind & kind::GENERATOR != 0 && !is_yield;
        if !is_exhausted || m.pc.op == Op::Send {
            frame.store(m.pc.destination(), value.into_raw());
        }
        m.ahead(if is_exhausted { m.pc.data as isize } else { 1 })
    }
}

/// Ends the current frame with `value`.
#[inline(always)]
unsafe fn return_from(vm: &Vm, frame: Activation, value: Value) -> &Instruction {
    let kind = frame.extra();
    unsafe {
        match pop_frame(vm, frame, Ok(value)) {
            Ok(value) => deliver(vm, kind, value, false),
            Err(error) => unwind::fail(vm, kind, error),
        }
    }
}

steps! {
    fn any_return(m) {
        Ok(return_from(m.vm, m.frame, Value::from_raw(m.frame.take(m.pc.source_b()))))
    }
}
