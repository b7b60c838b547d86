//! Moving values between registers and cells.

use super::*;
use crate::frame::retain;
use crate::operations::unbound_variable;

handlers! {
    fn move_owned(m) {
        m.finish(m.a())
    }

    fn copy<const IS_CONSTANT: bool>(m) {
        m.finish(retain(if IS_CONSTANT { m.b::<true>() } else { m.a() }))
    }

    fn take(m) {
        m.finish(m.frame.register(m.pc.a).replace(RawValue::NULL))
    }

    fn check_bound(m) {
        if m.a().is_null() { m.defer(report_unbound) } else { m.next() }
    }

    fn load_cell(m) {
        match cell_in(m.a()).and_then(|cell| cell.contents.peek().as_ref()) {
            Some(value) => m.finish(retain(value.raw())),
            None => m.defer(report_unbound),
        }
    }
}

/// A program can put anything in a cell's variable, by making its own code object.
#[inline(always)]
unsafe fn cell_in<'a>(value: RawValue) -> Option<&'a Obj<CellObject>> {
    let is_cell = !value.is_null() && unsafe { value.borrow() }.exact::<CellObject>().is_some();
    is_cell.then(|| unsafe { &*value.pointer().cast() })
}

steps! {
    fn report_unbound(m) {
        Err(unbound_variable(m.vm, m.frame.code(), m.pc.a.into()))
    }

    fn store_cell(m) {
        let value = Value::from_nullable(m.frame.take(m.pc.source_b()));
        cell_in(m.a()).ok_or_else(|| error!(m.vm, SystemError, "bad cell"))?.contents.set(value);
        Ok(m.ahead(1))
    }

    fn copy_free_variables(m) {
        let closure = m.frame.as_ref().function().closure.peek();
        for (register, cell) in (m.pc.a..).zip(closure.iter().flat_map(|cells| cells.iter()).take(m.pc.c.into())) {
            release(m.frame.register(register).replace(retain(cell.raw())));
        }
        Ok(m.ahead(1))
    }
}
