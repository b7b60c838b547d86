//! The functions that are exported only so that extensions which name them load. `docs/extensions.md` lists them too.

use crate::boundary::*;

/// Each fails as a function with that result does.
macro_rules! missing {
    ($($result:ty: $($name:ident)*;)*) => {
        c_api! { vm => $($(
            fn $name() -> $result { raise!(vm, SystemError, "Krait does not implement {}()", stringify!($name)) }
        )*)* }
    };
}

missing! {
    Value: PyConfig_Get PyConfig_Names Py_NewInterpreter PyRefTracer_GetTracer;
    (): PyConfig_GetInt PyConfig_Set PyMem_GetAllocator PyMem_SetAllocator PyObject_GetArenaAllocator PyUnstable_AtExit
        Py_EndInterpreter;
    (): PyFunction_SetVectorcall PyRefTracer_SetTracer;
    (): PyCode_AddWatcher PyCode_ClearWatcher PyContext_AddWatcher PyContext_ClearWatcher PyDict_AddWatcher
        PyDict_ClearWatcher PyDict_Unwatch PyDict_Watch PyFunction_AddWatcher PyFunction_ClearWatcher PyType_AddWatcher
        PyType_ClearWatcher PyType_Unwatch PyType_Watch;
    (): PyMonitoring_EnterScope PyMonitoring_ExitScope _PyMonitoring_FireBranchLeftEvent
        _PyMonitoring_FireBranchRightEvent _PyMonitoring_FireCRaiseEvent _PyMonitoring_FireCReturnEvent
        _PyMonitoring_FireCallEvent _PyMonitoring_FireExceptionHandledEvent _PyMonitoring_FireJumpEvent
        _PyMonitoring_FireLineEvent _PyMonitoring_FirePyResumeEvent _PyMonitoring_FirePyReturnEvent
        _PyMonitoring_FirePyStartEvent _PyMonitoring_FirePyThrowEvent _PyMonitoring_FirePyUnwindEvent
        _PyMonitoring_FirePyYieldEvent _PyMonitoring_FireRaiseEvent _PyMonitoring_FireReraiseEvent
        _PyMonitoring_FireStopIterationEvent;
}
