//! Turning values into text.

use crate::class::slot;
use crate::prelude::*;

/// Marks a container as being inside its own `repr`.
pub struct ReprGuard<'a>(&'a Vm);

impl Drop for ReprGuard<'_> {
    fn drop(&mut self) {
        self.0.in_repr.borrow_mut().pop();
    }
}

impl Vm {
    fn expect_text(&self, result: Value, method: &str) -> PyResult<Ref<Str>> {
        result
            .into_ref()
            .map_err(|other| error!(self, TypeError, "{method} returned non-string (type {})", other.type_name()))
    }

    pub fn repr(&self, value: &Value) -> PyResult<Ref<Str>> {
        self.check_stack(" while getting the repr of an object")?;
        self.check_stop()?;
        match value.class().slot(slot::__repr__) {
            Some(repr) => self.expect_text(repr(self, value)?, "__repr__"),
            None => Object::default_repr(self, value),
        }
    }

    pub fn str(&self, value: &Value) -> PyResult<Ref<Str>> {
        if let Some(text) = value.exact::<Str>() {
            return Ok(text.to_ref());
        }
        if let Some(number) = value.as_tagged_int() {
            return Ok(Str::from_int(self, number));
        }
        self.check_stack(" while getting the str of an object")?;
        match value.class().slot(slot::__str__).or(value.class().slot(slot::__repr__)) {
            Some(convert) => self.expect_text(convert(self, value)?, "__str__"),
            None => Object::default_repr(self, value),
        }
    }

    pub fn ascii(&self, value: &Value) -> PyResult<Ref<Str>> {
        let (repr, mut escaped) = (self.repr(value)?, TextBuf::new());
        if repr.as_ascii().is_some() {
            return Ok(repr);
        }
        krait_text::codec::escape::push_escaped_above(&mut escaped, repr.text(), 0x7f);
        Str::from_buf(self, escaped)
    }

    /// `format(value, spec)`; no spec is an empty one.
    pub fn format(&self, value: &Value, spec: Option<&Str>) -> PyResult<Ref<Str>> {
        let spec = spec.unwrap_or_else(|| name!(self, ""));
        if spec.is_empty() && (value.is_exactly::<Str>() || value.header().is_none()) {
            return self.str(value);
        }
        if let Some(write) = crate::format::writer_for(value) {
            return crate::format::apply(self, value, spec, write);
        }
        match self.call_special(value, name!(self, "__format__"), std::slice::from_ref(&spec.as_value()))? {
            Some(result) => result
                .into_ref()
                .map_err(|other| error!(self, TypeError, "__format__ must return a str, not {}", other.type_name())),
            None => raise!(self, TypeError, "Type {} doesn't define __format__", value.type_name()),
        }
    }

    /// `None` if the container is already being shown further up the stack.
    pub fn enter_repr(&self, container: &Value) -> Option<ReprGuard<'_>> {
        let mut active = self.in_repr.borrow_mut();
        (!active.contains(&container.raw())).then(|| {
            active.push(container.raw());
            ReprGuard(self)
        })
    }
}
