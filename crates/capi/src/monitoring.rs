//! Reporting events to `sys.monitoring`, for extensions that act as Python code does.

use crate::boundary::*;
use crate::c_data::sized;
use krait_interp::observe::{Event, foreign};

#[repr(C)]
pub struct PyMonitoringState {
    /// The tools that want the event, as bits.
    active: u8,
    opaque: u8,
}

type State = *mut PyMonitoringState;

unsafe fn fire(vm: &Vm, event: Event, state: State, code: &Value, offset: i32, details: &[&Value]) -> PyResult<()> {
    if offset < 0 {
        raise!(vm, ValueError, "offset must be non-negative");
    }
    // A line's number stands in for its offset.
    let place = (event != Event::Line).then(|| Value::small_int(offset));
    let arguments = [code.clone()].into_iter().chain(place).chain(details.iter().copied().cloned());
    foreign::report(vm, event, &mut (*state).active, &Vec::from_iter(arguments))
}

/// Reports the pending exception, which stays pending unless a tool raises another.
unsafe fn fire_exception(vm: &Vm, event: Event, state: State, code: &Value, offset: i32) -> PyResult<()> {
    let Some(error) = vm.pending_exception.take() else {
        raise!(vm, ValueError, "Firing event {} with no exception set", event as u8);
    };
    fire(vm, event, state, code, offset, &[error.exception().as_value()]).map(|()| set_pending(vm, error))
}

macro_rules! events {
    ($($name:ident($($detail:ident),*) $event:ident,)* ; $($exceptional:ident $about_exception:ident,)*) => {
        c_api! { vm =>
            $(fn $name(state: *mut PyMonitoringState, code: Arg, offset: i32 $(, $detail: Arg)*) -> () {
                fire(vm, Event::$event, state, &code, offset, &[$(&$detail),*])
            })*

            $(fn $exceptional(state: *mut PyMonitoringState, code: Arg, offset: i32) -> () {
                fire_exception(vm, Event::$about_exception, state, &code, offset)
            })*
        }
    };
}

events! {
    _PyMonitoring_FirePyStartEvent() Start,
    _PyMonitoring_FirePyResumeEvent() Resume,
    _PyMonitoring_FirePyReturnEvent(result) Return,
    _PyMonitoring_FirePyYieldEvent(result) Yield,
    _PyMonitoring_FireCallEvent(callable, argument) Call,
    _PyMonitoring_FireJumpEvent(target) Jump,
    _PyMonitoring_FireBranchEvent(target) BranchRight,
    _PyMonitoring_FireBranchLeftEvent(target) BranchLeft,
    _PyMonitoring_FireBranchRightEvent(target) BranchRight,
    _PyMonitoring_FireCReturnEvent(result) NativeReturn,
    ;
    _PyMonitoring_FirePyThrowEvent Throw,
    _PyMonitoring_FireRaiseEvent Raise,
    _PyMonitoring_FireReraiseEvent Reraise,
    _PyMonitoring_FireExceptionHandledEvent Handled,
    _PyMonitoring_FireCRaiseEvent NativeRaise,
    _PyMonitoring_FirePyUnwindEvent Unwind,
}

c_api! { vm =>
    fn PyMonitoring_EnterScope(
        states: *mut PyMonitoringState,
        version: *mut u64,
        events: *const u8,
        count: isize,
    ) -> () {
        if version.replace(foreign::version(vm)) != *version {
            for (index, &event) in sized(vm, events, count)?.iter().enumerate() {
                let event = Event::ALL.get(usize::from(event)).ok_or_else(|| bad_call(vm))?;
                (*states.add(index)).active = foreign::tools_for(vm, *event);
            }
        }
        Ok(())
    }

    /// Entering a scope holds nothing.
    fn PyMonitoring_ExitScope() -> () { Ok(()) }

    fn _PyMonitoring_FireLineEvent(state: *mut PyMonitoringState, code: Arg, offset: i32, line: c_int) -> () {
        fire(vm, Event::Line, state, &code, offset, &[&Value::small_int(line)])
    }

    fn _PyMonitoring_FireStopIterationEvent(state: *mut PyMonitoringState, code: Arg, offset: i32, value: Arg) -> () {
        let stop = crate::errors::normalise(vm, &StopIteration::class().as_value(), Some(&value))?;
        fire(vm, Event::StopIteration, state, &code, offset, &[stop.as_value()])
    }
}
