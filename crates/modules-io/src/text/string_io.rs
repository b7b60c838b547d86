//! `StringIO`.

use super::newlines::{Endings, Newline};
use crate::Limit;
use crate::base::{IOBase, TextIOBase};
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};

/// A stream of text in memory.
#[builtin(name = "_io.StringIO", base = TextIOBase, subclassable)]
#[derive(Default)]
pub struct StringIO {
    base: TextIOBase,
    contents: RefCell<TextBuf>,
    position: Cell<usize>,
    newline: Cell<Newline>,
    endings: Endings,
    charge: krait_runtime::limits::Charge,
}

impl StringIO {
    fn check_open(&self, vm: &Vm) -> PyResult<()> {
        if self.is_closed.get() { raise!(vm, ValueError, "I/O operation on closed file") } else { Ok(()) }
    }

    /// Reads at most `limit` characters, stopping at the end that `find_end` sees.
    fn take(&self, vm: &Vm, limit: usize, find_end: impl FnOnce(Text) -> Option<usize>) -> PyResult<Ref<Str>> {
        self.check_open(vm)?;
        let contents = self.contents.borrow();
        let rest = contents.as_text().slice(self.position.get().min(contents.len())..);
        let rest = rest.slice(..rest.len().min(limit));
        let part = rest.slice(..find_end(rest).unwrap_or(rest.len()));
        self.position.update(|position| position + part.len());
        Str::from_text(vm, part)
    }

    fn put(&self, vm: &Vm, text: Text) -> PyResult<()> {
        let (mut contents, start) = (self.contents.borrow_mut(), self.position.get());
        let length = contents.len();
        self.charge.set(vm, length.max(start.saturating_add(text.len())))?;
        if start > length + (1 << 20) && !TextBuf::new().reserve(start) {
            return Err(vm.memory_error());
        }
        contents.push_repeated(0, start.saturating_sub(length));
        contents.overwrite(start, text);
        if contents.overflowed() {
            return Err(vm.memory_error());
        }
        self.position.set(start + text.len());
        Ok(())
    }
}

#[builtin]
impl StringIO {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(initial_value = "", newline = "\n")]
    fn __init__(&self, vm: &Vm, initial_value: Option<Value>, newline: Option<&Value>) -> PyResult<()> {
        self.newline.set(newline.map_or(Ok(Newline::Only("\n")), |newline| Newline::parse(vm, newline))?);
        self.is_closed.set(false);
        self.contents.take();
        self.position.set(0);
        self.endings.reset();
        match initial_value.and_then(Value::unless_none) {
            Some(other) if !other.is_a::<Str>() => {
                raise!(vm, TypeError, "initial_value must be str or None, not {}", other.type_name())
            }
            initial => initial.map(|text| self.write(vm, &text)).transpose().map(|_| self.position.set(0)),
        }
    }

    /// Return all the contents.
    fn getvalue(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        self.check_open(vm)?;
        Str::from_text(vm, self.contents.borrow().as_text())
    }

    /// Read size characters, or as many as there are.
    #[signature(size = -1, /)]
    fn read(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Str>> {
        self.take(vm, Limit::of(size), |_| None)
    }

    /// Read a line, of at most size characters.
    #[signature(size = -1, /)]
    fn readline(&self, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Str>> {
        self.take(vm, Limit::of(size), |rest| self.newline.get().line_length(rest))
    }

    /// Write text, and return its length.
    fn write(&self, vm: &Vm, s: &Value) -> PyResult<usize> {
        let Some(text) = s.downcast::<Str>() else {
            raise!(vm, TypeError, "string argument expected, got '{}'", s.type_name())
        };
        self.check_open(vm)?;
        let newline = self.newline.get();
        match newline.on_output(text.text()) {
            _ if text.is_empty() => {}
            Some(translated) => self.put(vm, Str::from_buf(vm, translated)?.text())?,
            None if newline.accepts_any() => {
                self.put(vm, self.endings.pass(vm, text.to_ref(), newline == Newline::Translated, true)?.text())?
            }
            None => self.put(vm, text.text())?,
        }
        Ok(text.len())
    }

    /// Move to a position or the end, and return where that is.
    #[signature(pos, whence = 0, /)]
    fn seek(&self, vm: &Vm, pos: isize, whence: i32) -> PyResult<usize> {
        self.check_open(vm)?;
        self.position.set(match (whence, pos) {
            (0, ..0) => raise!(vm, ValueError, "Negative seek position {pos}"),
            (0, _) => pos as usize,
            (1, 0) => self.position.get(),
            (2, 0) => self.contents.borrow().len(),
            (1 | 2, _) => raise!(vm, OSError, "Can't do nonzero cur-relative seeks"),
            _ => raise!(vm, ValueError, "Invalid whence ({whence}, should be 0, 1 or 2)"),
        });
        Ok(self.position.get())
    }

    /// Return the position.
    fn tell(&self, vm: &Vm) -> PyResult<usize> {
        self.check_open(vm).map(|()| self.position.get())
    }

    /// Cut the contents to a size, by default to the position, and return it.
    #[signature(pos = None, /)]
    fn truncate(&self, vm: &Vm, pos: Option<isize>) -> PyResult<usize> {
        let size = pos.unwrap_or(self.tell(vm)? as isize);
        let size = usize::try_from(size).map_err(|_| error!(vm, ValueError, "Negative size value {size}"))?;
        self.contents.borrow_mut().truncate(size);
        Ok(size)
    }

    /// Close the stream, and discard its contents.
    fn close(&self) {
        self.is_closed.set(true);
        self.contents.take();
    }

    /// Do nothing.
    fn flush(&self) {}

    /// Return True.
    fn readable(&self, vm: &Vm) -> PyResult<bool> {
        self.check_open(vm).map(|()| true)
    }

    /// Return True.
    fn writable(&self, vm: &Vm) -> PyResult<bool> {
        self.readable(vm)
    }

    /// Return True.
    fn seekable(&self, vm: &Vm) -> PyResult<bool> {
        self.readable(vm)
    }

    #[getter]
    fn line_buffering(&self, vm: &Vm) -> PyResult<bool> {
        self.check_open(vm).map(|()| false)
    }

    #[getter]
    fn newlines(&self, vm: &Vm) -> PyResult {
        self.check_open(vm).map(|()| self.endings.seen(vm))
    }

    fn __next__(this: &Value, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(this) = this.exact::<Self>() else { return IOBase::__next__(this, vm) };
        Ok(Some(this.readline(vm, None)?).filter(|line| !line.is_empty()).map(Value::from))
    }

    fn __getstate__(&self, vm: &Vm) -> PyResult {
        let attributes = self.dict.get().map(|dict| dict.copy(vm)).transpose()?;
        Ok((self.getvalue(vm)?, self.newline.get().argument(), self.position.get(), attributes).into_value(vm))
    }

    fn __setstate__(this: &Obj<Self>, vm: &Vm, state: &Value) -> PyResult<()> {
        this.check_open(vm)?;
        let Some([contents, newline, position, attributes, ..]) = state.downcast::<Tuple>().map(|state| &state[..])
        else {
            raise!(
                vm,
                TypeError,
                "{}.__setstate__ argument should be 4-tuple, got {}",
                this.class().name(),
                state.type_name()
            );
        };
        this.__init__(vm, Some(contents.clone()), Some(newline))?;
        // The contents were translated when they were first written.
        this.contents.replace(contents.downcast::<Str>().map(|text| text.text()).unwrap_or_default().into());
        this.seek(vm, vm.convert(position)?, 0)?;
        IOBase::restore_attributes(&this.as_value(), vm, attributes, "fourth")
    }
}
