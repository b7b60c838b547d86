//! Reading a `TextIOWrapper`.

use super::TextIOWrapper;
use super::newlines::Newline;
use crate::base::{IOBase, unsupported};
use crate::{Limit, call, uninterrupted};
use krait_runtime::prelude::*;

/// The most that one chunk grows to in order to satisfy a long read.
const MAX_CHUNK_SIZE: usize = 1 << 20;

fn bytes_of(vm: &Vm, result: &Value) -> PyResult<Buffer> {
    if result.is_none() {
        raise!(vm, BlockingIOError, "Read returned None.");
    }
    let refuse = |_| {
        error!(
            vm,
            TypeError,
            "underlying read() should have returned a bytes-like object, not '{}'",
            result.type_name()
        )
    };
    vm.buffer(result).map_err(refuse)
}

impl TextIOWrapper {
    #[inline]
    fn prepare_to_read(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        Self::check_open(this, vm)?;
        if this.reads.get() { this.pass_on_pending(vm) } else { unsupported(vm, "not readable") }
    }

    /// Replaces the decoded text, and returns whether the input has not ended.
    fn read_chunk(&self, vm: &Vm, size_hint: usize) -> PyResult<bool> {
        let snapshot =
            (self.is_seekable.get() && !self.is_iterating.get()).then(|| self.codec.state(vm)).transpose()?;
        let (buffer, size) = (self.wrapped(vm)?, self.chunk_size.get().max(size_hint.min(MAX_CHUNK_SIZE)));
        let chunk = uninterrupted(|| {
            if self.has_read1.get() { call!(vm, &buffer, "read1", size) } else { call!(vm, &buffer, "read", size) }
        })?;
        let bytes = bytes_of(vm, &chunk)?;
        let text = self.codec.decode(vm, &bytes, bytes.is_empty())?;
        let has_more = !bytes.is_empty() || !text.is_empty();
        self.snapshot.replace(snapshot.map(|(start, flags)| ([&start, &bytes[..]].concat(), flags)));
        self.used.set(0);
        self.decoded.set(Some(text));
        Ok(has_more)
    }

    /// Reads `limit` characters, or until the end that `find_end` sees in the next piece, given the earlier ones.
    #[inline]
    fn read_until(
        &self,
        vm: &Vm,
        limit: usize,
        size_hint: usize,
        find_end: impl Fn(Text, Text) -> Option<usize>,
    ) -> PyResult<Ref<Str>> {
        let mut gathered = TextBuf::new();
        loop {
            let decoded = self.decoded.get();
            let rest = decoded.as_ref().map_or(Text::EMPTY, |decoded| decoded.text().slice(self.used.get()..));
            let piece = rest.slice(..rest.len().min(limit - gathered.len()));
            let end =
                find_end(gathered.as_text(), piece).or((gathered.len() + piece.len() == limit).then_some(piece.len()));
            let piece = piece.slice(..end.unwrap_or(piece.len()));
            self.used.update(|used| used + piece.len());
            if end.is_some() && gathered.is_empty() {
                return Str::from_text(vm, piece);
            }
            gathered.push_text(piece);
            if end.is_some() || gathered.overflowed() {
                return Str::from_buf(vm, gathered);
            } else if !self.read_chunk(vm, size_hint.saturating_sub(gathered.len()))? {
                self.forget_decoded();
                return Str::from_buf(vm, gathered);
            }
        }
    }
}

#[builtin(READING)]
impl TextIOWrapper {
    /// Read size characters, or as many as there are.
    #[signature(size = -1, /)]
    fn read(this: &Obj<Self>, vm: &Vm, size: Option<Limit>) -> PyResult<Ref<Str>> {
        Self::prepare_to_read(this, vm)?;
        let limit = Limit::of(size);
        if limit != Limit::NONE {
            return this.read_until(vm, limit, limit, |_, _| None);
        }
        let rest = this.codec.decode(vm, &bytes_of(vm, &call!(vm, &this.wrapped(vm)?, "read")?)?, true)?;
        let start = this
            .decoded
            .get()
            .map(|decoded| Str::from_text(vm, decoded.text().slice(this.used.get()..)))
            .transpose()?;
        this.forget_decoded();
        start.map_or(Ok(rest.clone()), |start| Str::concat(vm, &start, &rest))
    }

    /// Read a line, of at most size characters.
    #[signature(size = -1, /)]
    fn readline(this: &Obj<Self>, vm: &Vm, size: isize) -> PyResult<Ref<Str>> {
        Self::prepare_to_read(this, vm)?;
        let newline = this.codec.newline.get();
        if let Some(decoded) = this.decoded.get().filter(|_| size < 0)
            && let start = this.used.get()
            && let Some(length) = newline.line_length(decoded.text().slice(start..))
        {
            this.used.set(start + length);
            return decoded.substring(vm, start..start + length);
        }
        this.read_until(vm, size.try_into().unwrap_or(Limit::NONE), 0, |earlier, piece| {
            let is_split = newline == Newline::Only("\r\n")
                && earlier.ends_with(Text::ascii("\r"))
                && piece.starts_with(Text::ascii("\n"));
            if is_split { Some(1) } else { newline.line_length(piece) }
        })
    }

    fn __next__(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Value>> {
        this.is_iterating.set(true);
        let line = match this.class().is(Self::class()) {
            true => Some(Self::readline(this, vm, -1)?).filter(|line| !line.is_empty()).map(Value::from),
            false => IOBase::__next__(&this.as_value(), vm)?,
        };
        this.is_iterating.set(line.is_some());
        Ok(line)
    }
}
