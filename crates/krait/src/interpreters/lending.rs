//! The memory of a `memoryview`, shared with another interpreter without a copy.
//!
//! The lender keeps the buffer exported until the loan comes back. If it shuts down first, its heap outlives it.

use super::lock;
use krait_runtime::Interpreter;
use krait_runtime::buffer::{Export, RawBuffer, flags};
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Lender {
    /// The keys of loans that have ended on other threads, or in other interpreters.
    returned: Mutex<Vec<u64>>,
    remains: Mutex<Option<Remains>>,
}

struct Remains(#[expect(dead_code, reason = "it is only to be dropped")] Box<Interpreter>);

// SAFETY: no thread uses a dismantled interpreter, and dropping one touches no object.
unsafe impl Send for Remains {}

impl Lender {
    pub fn of(vm: &Vm) -> Arc<Self> {
        vm.state::<Loans>().lender.clone()
    }

    /// Drops a dismantled interpreter, as soon as none of its memory is on loan.
    pub fn bury(self: Arc<Self>, interpreter: Box<Interpreter>) {
        *lock(&self.remains) = Some(Remains(interpreter));
    }
}

#[derive(Default)]
struct Loans {
    lender: Arc<Lender>,
    exports: RefCell<HashMap<u64, Export>>,
    last_key: Cell<u64>,
}

impl Loans {
    fn settle(&self) {
        let returned = std::mem::take(&mut *lock(&self.lender.returned));
        let ended = Vec::from_iter(returned.iter().map(|key| self.exports.borrow_mut().remove(key)));
        drop(ended);
    }
}

impl Drop for Loans {
    fn drop(&mut self) {
        self.settle();
        self.exports.take().into_values().for_each(std::mem::forget);
    }
}

/// Ends the exports whose loans have come back.
pub fn settle(vm: &Vm) {
    vm.state::<Loans>().settle();
}

pub struct Loan(Box<Terms>);

struct Terms {
    /// Without its format, shape and strides, which follow.
    buffer: RawBuffer,
    format: CString,
    shape: Vec<isize>,
    strides: Vec<isize>,
    key: u64,
    lender: Arc<Lender>,
}

// SAFETY: the buffer's one live pointer is to bytes that the lender keeps in place. Sharing those is the purpose.
unsafe impl Send for Terms {}

impl Drop for Terms {
    fn drop(&mut self) {
        lock(&self.lender.returned).push(self.key);
        Vm::try_current().inspect(|vm| settle(vm));
    }
}

impl Loan {
    pub fn of(vm: &Vm, object: &Value) -> PyResult<Self> {
        let (loans, export) = (vm.state::<Loans>(), vm.export(object, flags::FULL_READ_ONLY)?);
        loans.settle();
        loans.last_key.update(|key| key + 1);
        let terms = Terms {
            buffer: export.describe(),
            format: CString::new(export.format()).unwrap_or_default(),
            shape: export.shape().into(),
            strides: export.strides().into(),
            key: loans.last_key.get(),
            lender: loans.lender.clone(),
        };
        loans.exports.borrow_mut().insert(terms.key, export);
        Ok(Self(terms.into()))
    }

    pub fn into_view(self, vm: &Vm) -> Value {
        let terms = &*self.0;
        let buffer = RawBuffer {
            format: terms.format.as_ptr(),
            shape: terms.shape.as_ptr(),
            strides: terms.strides.as_ptr(),
            ..terms.buffer
        };
        // SAFETY: the description is whole, and the lender keeps the memory until the loan is dropped.
        MemoryView::from_export(vm, unsafe { Export::foreign(Value::none(), &buffer, Box::new(move || drop(self))) })
            .into()
    }
}
