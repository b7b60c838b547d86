//! `traceback` objects: the frames that an exception has passed through, outermost first.

use super::{FrameObject, frame_object};
use crate::frame::Activation;
use krait_runtime::prelude::*;

/// One frame that an exception has passed through.
#[builtin(name = "traceback", export = "PyTraceBack_Type")]
pub struct Traceback {
    pub next: Field<Option<Ref<Traceback>>>,
    #[get("tb_frame")]
    pub frame: Ref<FrameObject>,
    /// In bytes.
    #[get("tb_lasti")]
    pub offset: i32,
    /// [`Self::LINE_OF_OFFSET`] unless a line was given.
    pub line: i32,
}

impl Traceback {
    pub const LINE_OF_OFFSET: i32 = -1;

    /// Records that `exception` has reached the position of `frame`.
    pub fn extend(vm: &Vm, exception: &BaseException, frame: Activation) {
        Self::prepend(vm, exception, frame_object(vm, frame), Self::LINE_OF_OFFSET);
    }

    pub fn prepend(vm: &Vm, exception: &BaseException, frame: Ref<FrameObject>, line: i32) {
        let next = exception.traceback.take().and_then(|next| next.into_ref().ok()).into();
        exception
            .traceback
            .set(Some(Ref::new(vm, Self { next, offset: 2 * frame.offset() as i32, frame, line }).into()));
    }
}

fn as_link(vm: &Vm, next: &Value, complaint: &str) -> PyResult<Option<Ref<Traceback>>> {
    let link = next.exact::<Traceback>().map(Obj::to_ref);
    if link.is_none() && !next.is_none() {
        raise!(vm, TypeError, "expected traceback object{complaint}, got '{}'", next.type_name());
    }
    Ok(link)
}

#[builtin]
impl Traceback {
    #[signature(tb_next, tb_frame, tb_lasti, tb_lineno)]
    fn __new__(vm: &Vm, tb_next: &Value, tb_frame: Ref<FrameObject>, tb_lasti: i32, tb_lineno: i32) -> PyResult<Self> {
        Ok(Self { next: as_link(vm, tb_next, " or None")?.into(), frame: tb_frame, offset: tb_lasti, line: tb_lineno })
    }

    fn __dir__(&self, vm: &Vm) -> Vec<Value> {
        ["tb_frame", "tb_next", "tb_lasti", "tb_lineno"].map(|name| name.into_value(vm)).into()
    }

    #[getter]
    fn tb_lineno(&self) -> Option<i32> {
        match u32::try_from(self.offset) {
            _ if self.line != Self::LINE_OF_OFFSET => Some(self.line),
            Ok(offset) => self.frame.code.line_at(offset / 2),
            Err(_) => Some(self.frame.code.first_line),
        }
    }

    #[getter]
    fn tb_next(&self) -> Option<Ref<Self>> {
        self.next.get()
    }

    #[setter]
    fn set_tb_next(this: &Obj<Self>, vm: &Vm, next: Option<&Value>) -> PyResult<()> {
        let Some(next) = next else { raise!(vm, TypeError, "can't delete tb_next attribute") };
        let next = as_link(vm, next, "")?;
        if std::iter::successors(next.clone(), |link| link.next.get()).any(|link| link.same_object(this)) {
            raise!(vm, ValueError, "traceback loop detected");
        }
        this.next.set(next);
        Ok(())
    }
}
