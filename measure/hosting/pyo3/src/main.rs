//! PyO3's side of the hosting benchmarks. It has every advantage: the thread stays attached, and `site` is not imported.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use pyo3::{ffi, wrap_pyfunction};
use std::ffi::CString;
use std::time::{Duration, Instant};
use std::{mem, ptr};

include!("../../shared.rs");

#[pyfunction]
#[pyo3(signature = (left, right, /))]
fn host_add(left: i64, right: i64) -> i64 {
    left + right
}

#[pyfunction]
#[pyo3(signature = (text, /))]
fn host_length(text: String) -> usize {
    text.len()
}

fn calls(python: Python) -> PyResult<()> {
    let globals = PyDict::new(python);
    globals.set_item("host_add", wrap_pyfunction!(host_add, python)?)?;
    globals.set_item("host_length", wrap_pyfunction!(host_length, python)?)?;
    python.run(&CString::new(FUNCTIONS)?, Some(&globals), None)?;
    let [add, greet, call_add, call_length] = ["add", "greet", "call_add", "call_length"].map(|name| globals.get_item(name).unwrap().unwrap());
    let number = |result: PyResult<Bound<PyAny>>| result.unwrap().extract::<i64>().unwrap();
    report_calls("host to Python, two ints", || (0..CALLS).for_each(|n| assert_eq!(number(add.call1((n, 1))), n + 1)));
    report_calls("host to Python, a string", || {
        (0..CALLS).for_each(|_| assert_eq!(greet.call1(("Ada",)).unwrap().extract::<String>().unwrap().len(), 10))
    });
    report_calls("Python to host, two ints", || assert_eq!(number(call_add.call1((CALLS,))), CALLS));
    report_calls("Python to host, a string", || assert_eq!(number(call_length.call1((CALLS,))), 3 * CALLS));
    Ok(())
}

/// PyO3 cannot make a second interpreter, so this uses the C API. A subinterpreter is cheaper than `Py_Initialize`.
fn fresh() {
    for (name, source) in FIRST_PROGRAMS {
        let source = CString::new(source).unwrap();
        // SAFETY: the thread is attached to the main interpreter, and goes back to it.
        let start = || unsafe {
            let (main, new) = (ffi::PyThreadState_Get(), ffi::Py_NewInterpreter());
            assert_eq!(ffi::PyRun_SimpleStringFlags(source.as_ptr(), ptr::null_mut()), 0);
            ffi::PyThreadState_Swap(main);
            new
        };
        report_fresh(name, start);
    }
}

fn main() -> PyResult<()> {
    // SAFETY: Python has not been started, and the configuration is filled in before it is used.
    unsafe {
        let mut config = mem::zeroed();
        ffi::PyConfig_InitPythonConfig(&mut config);
        config.site_import = 0;
        assert_eq!(ffi::PyStatus_Exception(ffi::Py_InitializeFromConfig(&config)), 0);
    }
    Python::attach(|python| {
        std::env::args().skip(1).try_for_each(|name| match name.as_str() {
            "calls" => calls(python),
            _ => Ok(fresh()),
        })
    })
}
