//! What Python code can do with `bytes`, beyond what it shares with `bytearray`.

use super::common::{self, Byte, Needle, byteslike_methods};
use crate::buffer::{Export, Order, flags};
use crate::codecs::CodecName;
use crate::ops::ordering;
use crate::prelude::*;
use crate::types::hash_bytes;
use crate::types::stringlike::string_iterator;
use krait_text::{edit, scan};

byteslike_methods!(Bytes);
string_iterator!(BytesIterator, "bytes_iterator", Bytes, "PyBytesIter_Type");

impl Bytes {
    #[inline(always)]
    fn view(&self) -> &Self {
        self
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        Text::Latin1(self)
    }

    #[inline]
    fn part(this: &Obj<Self>, vm: &Vm, text: Text) -> PyResult<Ref<Self>> {
        match text {
            Text::Latin1(bytes) if bytes.len() < this.len() || !this.class().is(Self::class()) => Self::new(vm, bytes),
            _ => Ok(this.to_ref()),
        }
    }

    /// What `__bytes__` gives, if there is such a method.
    pub fn by_method(vm: &Vm, value: &Value) -> PyResult<Option<Ref<Self>>> {
        if let Some(bytes) = value.exact::<Self>() {
            return Ok(Some(bytes.to_ref()));
        }
        let result = vm.call_special(value, name!(vm, "__bytes__"), &[])?.map(Value::into_ref).transpose();
        result.map_err(|other| error!(vm, TypeError, "__bytes__ returned non-bytes (type {})", other.type_name()))
    }

    /// The contents of a buffer or an iterable of integers.
    pub fn from_object(vm: &Vm, value: &Value) -> PyResult<Ref<Self>> {
        if vm.has_buffer(value) {
            return vm.export(value, flags::FULL_READ_ONLY)?.to_bytes(vm, Order::C);
        }
        match vm.iterate(value).map(Some).or_else(Error::catch::<TypeError, _>)?.filter(|_| !value.is_a::<Str>()) {
            Some(items) => Self::new(vm, &common::collect_bytes(vm, items, "bytes")?),
            None => raise!(vm, TypeError, "cannot convert '{}' object to bytes", value.type_name()),
        }
    }

    /// `bytes(value)`, except that an integer is refused.
    pub fn convert(vm: &Vm, value: &Value) -> PyResult<Ref<Self>> {
        Self::by_method(vm, value)?.map_or_else(|| Self::from_object(vm, value), Ok)
    }
}

#[builtin]
impl Bytes {
    #[signature(source = b"", encoding, errors)]
    fn __new__(
        cls: &Type,
        vm: &Vm,
        source: Option<&Value>,
        encoding: Option<CodecName>,
        errors: Option<CodecName>,
    ) -> PyResult<Ref<Bytes>> {
        let own =
            source.filter(|_| encoding.or(errors).is_none()).map_or(Ok(None), |source| Self::by_method(vm, source))?;
        let bytes = match (
            own.map_or_else(|| common::encoded_source(vm, source, encoding, errors), |own| Ok(Some(own)))?,
            source,
        ) {
            (Some(bytes), _) => bytes,
            (None, None) => Self::new(vm, &[])?,
            (None, Some(source)) => match common::zero_count(vm, source)? {
                Some(count) => Self::build(vm, count, |_| Ok(count))?,
                None => Self::from_object(vm, source)?,
            },
        };
        if cls.is(Self::class()) { Ok(bytes) } else { Self::with_class(vm, cls, &bytes) }
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let mut out = TextBuf::from("b");
        edit::push_literal(&mut out, self.text(), |_| false);
        Str::from_buf(vm, out)
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        common::warn_of_mixing(vm, "str() on a bytes instance")?;
        self.__repr__(vm)
    }

    fn __hash__(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(hash_bytes(self));
        }
        self.hash.get()
    }

    fn __compare__(&self, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        let is_equality = matches!(op, CompareOp::Eq | CompareOp::Ne);
        match other.downcast::<Self>() {
            Some(other) if is_equality => {
                return Ok(Value::bool(scan::are_equal(self, other) == (op == CompareOp::Eq)));
            }
            Some(other) => return Ok(ordering(op, scan::compare(self, other)).into()),
            None if is_equality && other.is_a::<Str>() => {
                common::warn_of_mixing(vm, "Comparison between bytes and string")?
            }
            None if is_equality && other.is_a::<Int>() => {
                common::warn_of_mixing(vm, "Comparison between bytes and int")?
            }
            None => {}
        }
        Ok(Value::not_implemented())
    }

    fn __getitem__(this: &Obj<Self>, vm: &Vm, key: &Value) -> PyResult {
        Self::subscript(this, vm, key, "byte", "index")
    }

    fn __repeat__(this: &Obj<Self>, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        match (this.len() as isize).checked_mul(count.max(0)).map(isize::unsigned_abs) {
            None => raise!(vm, OverflowError, "repeated bytes are too long"),
            Some(length) if length <= this.len() => Self::part(this, vm, this.text().slice(..length)),
            Some(length) => Self::build(vm, length, |out| {
                out[..this.len()].copy_from_slice(this);
                edit::repeat_prefix(out, this.len());
                Ok(length)
            }),
        }
    }

    fn __iter__(this: Ref<Self>) -> BytesIterator {
        BytesIterator::new(this)
    }

    fn __buffer__(&self, vm: &Vm, request: i32) -> PyResult<Export> {
        if request & flags::WRITABLE != 0 {
            raise!(vm, BufferError, "Object is not writable.");
        }
        Ok(self.export())
    }

    /// Return the bytes as an instance of bytes itself.
    #[name("__bytes__")]
    fn exact(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Self>> {
        Self::part(this, vm, this.text())
    }

    fn __getnewargs__(&self, vm: &Vm) -> PyResult<(Ref<Self>,)> {
        Ok((Self::new(vm, self)?,))
    }
}
