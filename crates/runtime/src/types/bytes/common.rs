//! The methods that `bytes` and `bytearray` have in common, and `str` has not.

use crate::codecs::{self, CodecName};
use crate::prelude::*;
use std::cell::Cell;

pub use super::hex::from_hex;

/// An integer that is the value of a byte.
#[derive(Clone, Copy)]
pub struct Byte(pub u8);

impl Byte {
    #[inline]
    pub fn convert(vm: &Vm, value: &Value, noun: &str) -> PyResult<u8> {
        let number = value.as_tagged_int().map_or_else(|| vm.to_clamped_isize(value), |number| Ok(number as isize))?;
        number.try_into().map_err(|_| error!(vm, ValueError, "{noun} must be in range(0, 256)"))
    }
}

impl FromArg<'_> for Byte {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        Ok(Self(Self::convert(vm, value, "byte")?))
    }
}

/// What can be searched for.
pub enum Needle {
    Byte([u8; 1]),
    Bytes(Buffer),
}

impl Needle {
    #[inline]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Byte(byte) => Text::Latin1(byte),
            Self::Bytes(bytes) => bytes.text(),
        }
    }
}

impl FromArg<'_> for Needle {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        if vm.has_buffer(value) {
            Ok(Self::Bytes(vm.buffer(value)?))
        } else if vm.is_index(value) {
            Ok(Self::Byte([Byte::convert(vm, value, "byte")?]))
        } else {
            Err(error!(vm, TypeError, "argument should be integer or bytes-like object, not '{}'", value.type_name())
                .into())
        }
    }
}

#[derive(Default)]
struct WarnsOfMixing(Cell<bool>);

impl Vm {
    /// Whether comparing bytes with text, or passing them to `str`, issues a `BytesWarning`: the `-b` option.
    pub fn bytes_warning(&self) -> &Cell<bool> {
        &self.state::<WarnsOfMixing>().0
    }
}

pub fn warn_of_mixing(vm: &Vm, message: &str) -> PyResult<()> {
    if vm.bytes_warning().get() { vm.warn(BytesWarning::class(), message, 1) } else { Ok(()) }
}

/// The contents that a constructor gets by encoding a string, or `None` if it has been given no string.
pub fn encoded_source(
    vm: &Vm,
    source: Option<&Value>,
    encoding: Option<CodecName>,
    errors: Option<CodecName>,
) -> PyResult<Option<Ref<Bytes>>> {
    match (source.and_then(Value::downcast::<Str>), encoding, errors) {
        (Some(text), Some(_), _) => {
            let (encoding, errors) = codecs::arguments(vm, encoding, errors)?;
            vm.encode(text, encoding, errors).map(Some)
        }
        (Some(_), None, _) => raise!(vm, TypeError, "string argument without an encoding"),
        (None, Some(_), _) => raise!(vm, TypeError, "encoding without a string argument"),
        (None, None, Some(_)) => raise!(vm, TypeError, "errors without a string argument"),
        (None, None, None) => Ok(None),
    }
}

/// The number of zeros that a constructor's argument asks for, if it is an integer.
pub fn zero_count(vm: &Vm, source: &Value) -> PyResult<Option<usize>> {
    let count = vm.is_index(source).then(|| vm.to_isize(source)).transpose().or_else(Error::catch::<TypeError, _>)?;
    count.map(|count| count.try_into().map_err(|_| error!(vm, ValueError, "negative count"))).transpose()
}

pub fn collect_bytes(vm: &Vm, items: crate::ops::Iteration, noun: &str) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        let byte = Byte::convert(vm, &item?, noun)?;
        if bytes.len() == bytes.capacity() && !krait_text::room::reserve(&mut bytes, 64) {
            return Err(vm.memory_error());
        }
        bytes.push(byte);
    }
    Ok(bytes)
}

/// The length of the result of `join`, if the list has items and all are exact `bytes`.
pub fn joined_length(list: &List, separator: usize) -> Option<usize> {
    let separators = list.len().checked_sub(1)?.checked_mul(separator)?;
    list.iter().try_fold(separators, |length, item| length.checked_add(item.exact::<Bytes>()?.len()))
}

/// `out` has the [`joined_length`].
pub fn write_joined(list: &List, separator: &[u8], out: &mut [u8]) -> usize {
    let mut used = 0;
    let mut write = |bytes: &[u8]| {
        match *bytes {
            [] => {}
            [only] => out[used] = only,
            _ => out[used..used + bytes.len()].copy_from_slice(bytes),
        }
        used += bytes.len();
    };
    for (index, item) in list.iter().enumerate() {
        write(if index == 0 { &[] } else { separator });
        write(item.exact::<Bytes>().map_or(&[], |bytes| bytes));
    }
    used
}

/// The items of an iterable, for `join`.
pub fn join_operands(vm: &Vm, iterable: &Value) -> PyResult<Vec<Buffer>> {
    if !vm.is_iterable(iterable) {
        raise!(vm, TypeError, "can only join an iterable");
    }
    let list = iterable.exact::<List>().map_or_else(|| List::from_iterable(vm, iterable), |list| Ok(list.to_ref()))?;
    let (length, mut buffers) = (list.len(), Vec::new());
    buffers.try_reserve_exact(length).map_err(|_| vm.memory_error())?;
    for (index, item) in list.iter().enumerate() {
        let refuse = |_| {
            error!(vm, TypeError, "sequence item {index}: expected a bytes-like object, {} found", item.type_name())
        };
        buffers.push(vm.buffer(&item).map_err(refuse)?);
        if list.len() != length {
            raise!(vm, RuntimeError, "sequence changed size during iteration");
        }
    }
    Ok(buffers)
}

pub fn fill_byte(vm: &Vm, method: &str, value: &Value) -> PyResult<u32> {
    const WANTED: &str = "argument 2 must be a byte string of length 1";
    let kind = match value {
        _ if value.is_a::<Bytes>() => "bytes",
        _ if value.is_a::<ByteArray>() => "bytearray",
        _ if value.is_none() => raise!(vm, TypeError, "{method}() {WANTED}, not None"),
        _ => raise!(vm, TypeError, "{method}() {WANTED}, not {}", value.type_name()),
    };
    match *vm.buffer(value)? {
        [byte] => Ok(byte.into()),
        ref other => raise!(vm, TypeError, "{method}(): {WANTED}, not a {kind} object of length {}", other.len()),
    }
}

/// Defines the group `BYTESLIKE`, and what [`stringlike_methods`](crate::types::stringlike) needs. The class supplies
/// `view`, `part`, and `build` and `from_pieces`, which are like those of [`Bytes`].
macro_rules! byteslike_methods {
    ($class:ident) => {
        $crate::types::stringlike::stringlike_methods!($class, operand<'a>: Buffer, needle: Needle);

        impl $class {
            const FLAVOR: krait_text::split::Flavor = krait_text::split::Flavor::Bytes;
            const NOT_FOUND: &str = "subsection not found";

            pub fn from_buf(vm: &Vm, buffer: TextBuf) -> PyResult<Ref<Self>> {
                Self::new(vm, &buffer.into_bytes().ok_or_else(|| vm.memory_error())?)
            }

            fn built(vm: &Vm, buffer: TextBuf) -> PyResult<Ref<Self>> {
                Self::from_buf(vm, buffer)
            }

            fn from_padded(_: &Obj<Self>, vm: &Vm, padded: krait_text::edit::Padded) -> PyResult<Ref<Self>> {
                Self::build(vm, padded.width, |out| {
                    padded.write(out);
                    Ok(padded.width)
                })
            }

            fn fill(vm: &Vm, method: &str, value: &Value) -> PyResult<u32> {
                common::fill_byte(vm, method, value)
            }

            #[inline]
            pub fn item_at(&self, _: &Vm, position: usize) -> Option<Value> {
                self.view().get(position).map(|&byte| Value::small_int(byte.into()))
            }

            #[inline]
            fn from_items(vm: &Vm, items: impl ExactSizeIterator<Item = u8>) -> PyResult<Ref<Self>> {
                Self::build(vm, items.len(), |out| {
                    out.iter_mut().zip(items).for_each(|(to, from)| *to = from);
                    Ok(out.len())
                })
            }

            #[inline]
            fn subscript(this: &Obj<Self>, vm: &Vm, key: &Value, noun: &str, index_noun: &str) -> PyResult {
                let (subscript, view) = (vm.subscript_of(noun, key)?, this.view());
                match subscript {
                    $crate::types::Subscript::Index(index) => $crate::types::resolve_index(index, view.len())
                        .map(|position| Value::small_int(view[position].into()))
                        .ok_or_else(|| error!(vm, IndexError, "{index_noun} out of range")),
                    $crate::types::Subscript::Slice(bounds) => Self::select(this, vm, bounds).map(Value::from),
                }
            }

            #[inline]
            pub fn select(this: &Obj<Self>, vm: &Vm, bounds: $crate::types::SliceBounds) -> PyResult<Ref<Self>> {
                let view = this.view();
                match bounds.within(view.len()) {
                    range if let Some(range) = range.as_range() => Self::part(this, vm, view.text().slice(range)),
                    range => Self::from_items(vm, range.indices().map(|position| view[position])),
                }
            }
        }

        #[builtin(BYTESLIKE)]
        impl $class {
            fn __len__(&self) -> usize {
                self.len()
            }

            fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
                let view = self.view();
                let needle = match vm.is_index(key).then(|| vm.to_clamped_isize(key)) {
                    Some(Ok(number)) => Needle::Byte([Byte::convert(vm, &number.into_value(vm), "byte")?]),
                    _ => Needle::Bytes(vm.buffer(key)?),
                };
                Ok(krait_text::search::find(view.text(), needle.text()).is_some())
            }

            fn __concat__(this: &Obj<Self>, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
                let refuse = |_| error!(vm, TypeError, "can't concat {} to {}", other.type_name(), this.class().name());
                let (view, tail) = (this.view(), vm.buffer(other).map_err(refuse)?);
                match other.exact::<Self>() {
                    Some(other) if view.is_empty() => Self::part(other, vm, tail.text()),
                    _ if tail.is_empty() => Self::part(this, vm, view.text()),
                    _ => Self::from_pieces(vm, [&view[..], &tail].into_iter()),
                }
            }

            #[symmetric]
            fn __mod__(vm: &Vm, template: &$class, arguments: &Value) -> PyResult<Ref<Self>> {
                Self::from_buf(vm, $crate::format::percent(vm, template.view().text(), arguments, $crate::format::Target::Bytes)?)
            }

            /// Return the bytes as a string. errors names the handler for what is not valid in the encoding.
            #[signature(encoding = "utf-8", errors = "strict")]
            fn decode(&self, vm: &Vm, encoding: Option<CodecName>, errors: Option<CodecName>) -> PyResult<Ref<Str>> {
                let (encoding, errors) = $crate::codecs::arguments(vm, encoding, errors)?;
                vm.decode(&self.view(), encoding, errors)
            }

            /// Return two hexadecimal digits for each byte, with sep between groups of bytes_per_sep.
            ///
            /// The groups are counted from the right, or from the left if bytes_per_sep is negative.
            ///
            ///     >>> b'Krait'.hex(':', -2)
            ///     '4b72:6169:74'
            #[signature(sep, bytes_per_sep = 1)]
            fn hex(&self, vm: &Vm, sep: Option<&Value>, bytes_per_sep: i32) -> PyResult<Ref<Str>> {
                $crate::types::hex_string(vm, &self.view(), sep, bytes_per_sep)
            }

            /// Read pairs of hexadecimal digits, which may have white space between them.
            #[classmethod]
            fn fromhex(cls: &Type, vm: &Vm, string: &Value) -> PyResult {
                let bytes = common::from_hex(vm, string)?;
                let bytes = if Self::class().is(Bytes::class()) { bytes.into() } else { Self::new(vm, &bytes)?.into() };
                if cls.is(Self::class()) { Ok(bytes) } else { vm.call(&cls.as_value(), &[bytes]) }
            }

            /// Return the bytes-like objects in an iterable as one, with these bytes between each two.
            fn join(&self, vm: &Vm, iterable_of_bytes: &Value) -> PyResult<Ref<Self>> {
                let separator = self.view();
                if let Some(list) = iterable_of_bytes.exact::<List>()
                    && let Some(length) = common::joined_length(list, separator.len())
                {
                    return Self::build(vm, length, |out| Ok(common::write_joined(list, &separator, out)));
                }
                match &common::join_operands(vm, iterable_of_bytes)?[..] {
                    items if separator.is_empty() => Self::from_pieces(vm, items.iter().map(|item| &item[..])),
                    items => Self::from_pieces(vm, items.iter().flat_map(|item| [&separator[..], item]).skip(1)),
                }
            }

            /// Return a copy with new in place of old: everywhere, or only the first count times.
            #[signature(old, new, count = -1, /)]
            fn replace(this: &Obj<Self>, vm: &Vm, old: Buffer, new: Buffer, count: isize) -> PyResult<Ref<Self>> {
                Self::replaced(this, vm, old.text(), new.text(), count)
            }

            /// Return a copy with ASCII letters in lower case.
            fn lower(&self, vm: &Vm) -> PyResult<Ref<Self>> {
                Self::from_items(vm, self.view().iter().map(u8::to_ascii_lowercase))
            }

            /// Return a copy with ASCII letters in upper case.
            fn upper(&self, vm: &Vm) -> PyResult<Ref<Self>> {
                Self::from_items(vm, self.view().iter().map(u8::to_ascii_uppercase))
            }

            /// Return a copy without the bytes in delete, and with the rest mapped through a table of 256, if one is given.
            #[signature(table, /, delete = b"")]
            fn translate(&self, vm: &Vm, table: &Value, delete: Option<&Value>) -> PyResult<Ref<Self>> {
                let table: [u8; 256] = match table.is_none() {
                    true => std::array::from_fn(|byte| byte as u8),
                    false => (*vm.buffer(table)?)
                        .try_into()
                        .map_err(|_| error!(vm, ValueError, "translation table must be 256 characters long"))?,
                };
                let delete = delete.map(|delete| vm.buffer(delete)).transpose()?;
                let (view, mut is_kept) = (self.view(), [true; 256]);
                delete.iter().flat_map(|delete| delete.iter()).for_each(|&byte| is_kept[usize::from(byte)] = false);
                Self::build(vm, view.len(), |out| {
                    Ok(view.iter().map(|&byte| usize::from(byte)).fold(0, |used, byte| {
                        out[used] = table[byte];
                        used + usize::from(is_kept[byte])
                    }))
                })
            }

            /// Return a table for translate that maps each byte of frm to the one at the same position in to.
            #[staticmethod]
            fn maketrans(vm: &Vm, frm: Buffer, to: Buffer) -> PyResult<Ref<Bytes>> {
                if frm.len() != to.len() {
                    raise!(vm, ValueError, "maketrans arguments must have same length");
                }
                let mut table: [u8; 256] = std::array::from_fn(|byte| byte as u8);
                frm.iter().zip(&*to).for_each(|(&from, &to)| table[usize::from(from)] = to);
                vm.new_bytes(&table)
            }
        }
    };
}

pub(crate) use byteslike_methods;
