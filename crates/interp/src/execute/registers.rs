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

    fn store_cell(m) {
        let Some(cell) = cell_in(m.a()) else { return m.defer(report_bad_cell) };
        let old = cell.contents.replace(Value::from_nullable(m.frame.take(m.pc.source_b())));
        m.replaced(old.map_or(RawValue::NULL, Value::into_raw))
    }

    /// It comes before anything is stored in those variables.
    fn copy_free_variables(m) {
        if let Some(cells) = m.frame.as_ref().function().closure.peek() {
            for (index, cell) in cells.iter().take(m.pc.c.into()).enumerate() {
                *m.frame.register(usize::from(m.pc.a) + index) = retain(cell.raw());
            }
        }
        m.next()
    }

    fn load_cell(m) {
        match cell_in(m.a()).and_then(|cell| cell.contents.peek().as_ref()) {
            Some(value) => m.finish_with_copy(value.raw()),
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

    fn report_bad_cell(m) {
        m.frame.consume(m.pc.source_b());
        raise!(m.vm, SystemError, "bad cell")
    }
}
