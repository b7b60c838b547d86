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
    Value: Py_NewInterpreter PyRefTracer_GetTracer;
    (): PyObject_GetArenaAllocator Py_EndInterpreter;
    Value: PyGen_New PyGen_NewWithQualName PyCoro_New PyAsyncGen_New PyEval_EvalFrame PyEval_EvalFrameEx;
    (): PyFunction_SetVectorcall PyRefTracer_SetTracer;
}
