//! What Python code can do with a `bytearray`, beyond what it shares with `bytes`.

use crate::buffer::{self, ByteStore, Export, Order, Pinned, flags};
use crate::codecs::CodecName;
use crate::ops::ordering;
use crate::prelude::*;
use crate::types::bytes::common::{self, Byte, Needle, byteslike_methods};
use crate::types::stringlike::string_iterator;
use crate::types::{SliceBounds, Subscript, clamp_index, resolve_index};
use krait_text::edit;

byteslike_methods!(ByteArray);
string_iterator!(ByteArrayIterator, "bytearray_iterator", ByteArray, "PyByteArrayIter_Type");

impl ByteArray {
    #[inline(always)]
    fn view(&self) -> Pinned<'_> {
        self.pin()
    }

    fn part(_: &Obj<Self>, vm: &Vm, text: Text) -> PyResult<Ref<Self>> {
        Self::new(vm, if let Text::Latin1(bytes) = text { bytes } else { &[] })
    }

    #[inline]
    fn position(&self, vm: &Vm, index: isize) -> PyResult<usize> {
        resolve_index(index, self.len()).ok_or_else(|| error!(vm, IndexError, "bytearray index out of range"))
    }

    /// The contents of a buffer or an iterable of integers, copied if they are this array's own.
    fn operand(&self, vm: &Vm, source: &Value, refuse: impl FnOnce() -> Error) -> PyResult<Buffer> {
        let copy = match source.downcast::<Self>() {
            Some(array) if std::ptr::eq(&**array, self) => vm.new_bytes(&self.pin())?,
            Some(array) => return Ok(Buffer::of_array(array)),
            None if let Some(bytes) = source.exact::<Bytes>() => bytes.to_ref(),
            None if vm.has_buffer(source) => vm.export(source, flags::FULL_READ_ONLY)?.to_bytes(vm, Order::C)?,
            None => {
                let items =
                    vm.iterate(source).map_err(|error| if error.is::<TypeError>() { refuse() } else { error })?;
                vm.new_bytes(&common::collect_bytes(vm, items, "byte")?)?
            }
        };
        Ok(Buffer::of_bytes(copy))
    }

    fn converted(&self, vm: &Vm, source: &Value) -> PyResult<Buffer> {
        self.operand(vm, source, || {
            error!(vm, TypeError, "cannot convert '{}' object to bytearray", source.type_name())
        })
    }

    fn assign_slice(&self, vm: &Vm, bounds: SliceBounds, source: &Value) -> PyResult<()> {
        if source.is_a::<Str>() || vm.is_index(source) || source.is_a::<Float>() || source.is_a::<Complex>() {
            raise!(vm, TypeError, "can assign only bytes, buffers, or iterables of ints in range(0, 256)");
        }
        let (bytes, range) = (self.converted(vm, source)?, bounds.within(self.len()));
        match range.as_range() {
            Some(range) => self.splice(vm, range, &bytes),
            None if bytes.is_empty() => self.remove_items(vm, range, 1),
            None if bytes.len() == range.len => {
                let mut target = self.pin();
                range.indices().zip(&*bytes).for_each(|(position, &byte)| target[position] = byte);
                Ok(())
            }
            None => {
                let (given, wanted) = (bytes.len(), range.len);
                raise!(vm, ValueError, "attempt to assign bytes of size {given} to extended slice of size {wanted}")
            }
        }
    }

    fn reduction(this: &Obj<Self>, vm: &Vm, protocol: i32) -> PyResult {
        let state = vm.call_method(&this.as_value(), name!(vm, "__getstate__"), &[])?;
        let arguments = match protocol {
            _ if this.is_empty() => vm.new_tuple([]).into(),
            ..3 => (Str::from_text(vm, this.pin().text())?, "latin-1").into_value(vm),
            _ => (vm.new_bytes(&this.pin())?,).into_value(vm),
        };
        Ok((this.class(), arguments, state).into_value(vm))
    }
}

#[builtin]
impl ByteArray {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(source = b"", encoding, errors)]
    fn __init__(
        &self,
        vm: &Vm,
        source: Option<&Value>,
        encoding: Option<CodecName>,
        errors: Option<CodecName>,
    ) -> PyResult<()> {
        self.resize(vm, 0)?;
        match (common::encoded_source(vm, source, encoding, errors)?, source) {
            (Some(bytes), _) => self.extend(vm, &bytes),
            (None, None) => Ok(()),
            (None, Some(source)) => match common::zero_count(vm, source)? {
                Some(count) => self.resize(vm, count),
                None if vm.has_buffer(source) || !vm.is_iterable(source) => {
                    self.extend(vm, &self.converted(vm, source)?)
                }
                None => vm.iterate(source)?.try_for_each(|item| self.extend(vm, &[Byte::convert(vm, &item?, "byte")?])),
            },
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        let (bytes, mut out) = (this.pin(), TextBuf::from(this.class().short_name()));
        let quote = edit::quote_for(bytes.text());
        out.push_latin1(&[b'(', b'b', quote]);
        edit::push_literal_body(&mut out, bytes.text(), b'\'', |_| false);
        out.push_latin1(&[quote, b')']);
        Str::from_buf(vm, out)
    }

    fn __str__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        common::warn_of_mixing(vm, "str() on a bytearray instance")?;
        Self::__repr__(this, vm)
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        if other.is_a::<Str>() && matches!(op, CompareOp::Eq | CompareOp::Ne) {
            common::warn_of_mixing(vm, "Comparison between bytearray and string")?;
        }
        let other = vm.has_buffer(other).then(|| vm.buffer(other).ok()).flatten();
        Ok(other.map_or(Value::not_implemented(), |other| ordering(op, self.pin()[..].cmp(&other)).into()))
    }

    fn __getitem__(this: &Obj<Self>, vm: &Vm, key: &Value) -> PyResult {
        Self::subscript(this, vm, key, "bytearray", "bytearray index")
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        match vm.subscript_of("bytearray", key)? {
            Subscript::Index(index) => {
                let (byte, position) = (Byte::convert(vm, value, "byte")?, self.position(vm, index)?);
                self.pin()[position] = byte;
                Ok(())
            }
            Subscript::Slice(bounds) => self.assign_slice(vm, bounds, value),
        }
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        match vm.subscript_of("bytearray", key)? {
            Subscript::Index(index) => self.position(vm, index).and_then(|at| self.splice(vm, at..at + 1, &[])),
            Subscript::Slice(bounds) => self.remove_items(vm, bounds.within(self.len()), 1),
        }
    }

    fn __iconcat__(this: Ref<Self>, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        let refuse = |_| error!(vm, TypeError, "can't concat {} to {}", other.type_name(), this.class().name());
        this.extend(vm, &vm.buffer(other).map_err(refuse)?)?;
        Ok(this)
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        Self::__irepeat__(Self::new(vm, &self.pin())?, vm, count)
    }

    fn __irepeat__(this: Ref<Self>, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        this.repeat(vm, count.max(0) as usize).map(|()| this)
    }

    fn __iter__(this: Ref<Self>) -> ByteArrayIterator {
        ByteArrayIterator::new(this)
    }

    fn __buffer__(this: &Obj<Self>, _request: i32) -> Export {
        ByteStore::export(this, |array| array)
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(this: &Value, vm: &Vm, buffer: &Value) -> PyResult<()> {
        buffer::release_view_of(vm, this, buffer)
    }

    /// Return the number of bytes that are allocated.
    fn __alloc__(&self) -> usize {
        self.capacity()
    }

    /// Return the size in memory, in bytes.
    fn __sizeof__(this: &Obj<Self>) -> usize {
        this.class().raw().basic_size as usize + this.capacity()
    }

    /// Return what pickle needs to rebuild the array.
    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Self::reduction(this, vm, 2)
    }

    /// Return what a protocol of pickle needs to rebuild the array.
    #[signature(proto = 0, /)]
    fn __reduce_ex__(this: &Obj<Self>, vm: &Vm, proto: i32) -> PyResult {
        Self::reduction(this, vm, proto)
    }

    /// Add a byte at the end.
    fn append(&self, vm: &Vm, item: Byte) -> PyResult<()> {
        self.extend(vm, &[item.0])
    }

    /// Add the bytes of a buffer, or an iterable of integers, at the end.
    #[name("extend")]
    fn extend_with(&self, vm: &Vm, iterable_of_ints: &Value) -> PyResult<()> {
        if iterable_of_ints.downcast::<Str>().is_some_and(|text| !text.is_empty()) {
            raise!(vm, TypeError, "expected iterable of integers; got: 'str'");
        }
        let refuse = || error!(vm, TypeError, "can't extend bytearray with {}", iterable_of_ints.type_name());
        if !vm.has_buffer(iterable_of_ints) {
            vm.length_hint(iterable_of_ints, 0)?;
            return self.extend(vm, &self.operand(vm, iterable_of_ints, refuse)?);
        }
        // Getting a buffer can run code that changes this array.
        let (end, bytes) = (self.len(), self.operand(vm, iterable_of_ints, refuse)?);
        if end < self.len() { self.splice(vm, end..end, &bytes) } else { self.extend(vm, &bytes) }
    }

    /// Put a byte before the one at index.
    fn insert(&self, vm: &Vm, index: isize, item: Byte) -> PyResult<()> {
        let position = clamp_index(index, self.len());
        self.splice(vm, position..position, &[item.0])
    }

    /// Remove the byte at index, by default the last, and return it.
    #[signature(index = -1, /)]
    fn pop(&self, vm: &Vm, index: isize) -> PyResult<u8> {
        let complaint = if self.is_empty() { "pop from empty bytearray" } else { "pop index out of range" };
        let position = resolve_index(index, self.len()).ok_or_else(|| error!(vm, IndexError, "{complaint}"))?;
        let byte = self.pin()[position];
        self.splice(vm, position..position + 1, &[]).map(|()| byte)
    }

    /// Remove the first byte that equals value, or raise ValueError.
    fn remove(&self, vm: &Vm, value: Byte) -> PyResult<()> {
        let position = krait_text::search::find_char(self.pin().text(), value.0.into());
        let position = position.ok_or_else(|| error!(vm, ValueError, "value not found in bytearray"))?;
        self.splice(vm, position..position + 1, &[])
    }

    /// Remove all the bytes.
    fn clear(&self, vm: &Vm) -> PyResult<()> {
        self.resize(vm, 0)
    }

    /// Return a new array with the same bytes.
    fn copy(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        Self::new(vm, &self.pin())
    }

    /// Reverse the order of the bytes, in place.
    fn reverse(&self) {
        self.pin().reverse();
    }

    /// Cut the array, or extend it with zeros, to size bytes.
    #[name("resize")]
    fn resize_to(&self, vm: &Vm, size: isize) -> PyResult<()> {
        self.resize(
            vm,
            size.try_into().map_err(|_| error!(vm, ValueError, "Can only resize to positive sizes, got {size}"))?,
        )
    }
}
