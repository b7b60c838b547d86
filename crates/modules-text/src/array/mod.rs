//! `array`: sequences of C numbers.

mod element;
mod methods;

use element::{Element, TYPE_CODES};
use krait_runtime::buffer::ByteStore;
use krait_runtime::buffer::item::{read_bits, write_bits};
use krait_runtime::prelude::*;
use krait_text::codec::{Encoding, Endian};
use std::ops::Range;

/// A compact sequence of numbers or characters, all of one C type.
///
/// The type code is b, h, i, l or q for signed integers, a capital for unsigned, f or d for floats, or w for characters.
#[builtin(name = "array.array", subclassable, weakref, unhashable, sequence, with(GENERIC),
    flags = krait_runtime::class::flags::PACKED_ITEMS)]
pub struct Array {
    store: ByteStore,
    element: Element,
}

impl Array {
    fn empty(element: Element) -> Self {
        Self { store: ByteStore::default(), element }
    }

    #[inline(always)]
    fn len(&self) -> usize {
        self.store.len() >> self.element.size().trailing_zeros()
    }

    #[inline(always)]
    fn bytes_of(&self, items: Range<usize>) -> Range<usize> {
        items.start * self.element.size()..items.end * self.element.size()
    }

    #[inline(always)]
    fn get(&self, vm: &Vm, position: usize) -> PyResult<Option<Value>> {
        let bytes = self.store.pin();
        bytes.get(self.bytes_of(position..position + 1)).map(|item| self.element.decode(vm, item)).transpose()
    }

    fn items<'a>(&'a self, vm: &'a Vm) -> impl Iterator<Item = PyResult> + 'a {
        (0..).map_while(|position| self.get(vm, position).transpose())
    }

    /// Refuses a change of length while the array is lent, in this type's words.
    #[inline]
    fn resizing(&self, vm: &Vm, changes_length: bool) -> PyResult<&ByteStore> {
        if changes_length && self.store.is_exported() {
            raise!(vm, BufferError, "cannot resize an array that is exporting buffers");
        }
        Ok(&self.store)
    }

    fn splice(&self, vm: &Vm, items: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let range = self.bytes_of(items);
        self.resizing(vm, range.len() != bytes.len())?.splice(vm, range, bytes)
    }

    #[inline]
    fn push_bits(&self, vm: &Vm, bits: u64) -> PyResult<()> {
        let item = &mut [0; 8][..self.element.size()];
        write_bits(item, bits, Endian::NATIVE);
        self.resizing(vm, true)?.extend(vm, item)
    }

    fn push_all(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        vm.iterate(iterable)?.try_for_each(|item| self.push_bits(vm, self.element.encode(vm, &item?)?))
    }
}

/// The type code and the items that a pickle from any machine stands for.
fn portable_items(vm: &Vm, code: u32, format: u32, bytes: &[u8]) -> PyResult<(u32, Value)> {
    let endian = if format.is_multiple_of(2) { Endian::Little } else { Endian::Big };
    let stored = match format {
        18.. => {
            let encoding = if format < 20 { Encoding::Utf16(endian) } else { Encoding::Utf32(endian) };
            return Ok((
                code,
                krait_runtime::codecs::decode_with(vm, encoding, bytes, "surrogatepass", true)?.0.into(),
            ));
        }
        ..2 => b"Bb"[format as usize],
        _ => b"HhIiLlfd"[format as usize / 2 - 1],
    };
    let scalar = Element::from_code(stored.into()).expect("a known type code").scalar;
    if !bytes.len().is_multiple_of(scalar.size()) {
        raise!(vm, ValueError, "string length is not a multiple of itemsize");
    }
    let items = bytes.chunks(scalar.size()).map(|item| scalar.decode(vm, read_bits(item, endian)));
    Ok((if format < 14 { stored.into() } else { code }, items.collect::<PyResult<Vec<_>>>()?.into_value(vm)))
}

/// Compact sequences of numbers.
#[builtin(module = "array", classes(Array))]
pub mod module {
    const typecodes: &str = TYPE_CODES;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "ArrayType", Array::class());
        let sequences = vm.import_from("_collections_abc", "MutableSequence")?;
        vm.call_method(&sequences, name!(vm, "register"), &[Array::class().to_value()]).map(drop)
    }

    /// Rebuild a pickled array.
    fn _array_reconstructor(vm: &Vm, arraytype: &Type, typecode: &Value, mformat_code: i32, items: &Bytes) -> PyResult {
        if !arraytype.derives_from::<Array>() {
            raise!(vm, TypeError, "{} is not a subtype of array.array", arraytype.name());
        }
        let code = methods::type_code(vm, "_array_reconstructor() argument 2", typecode)?;
        let Ok(format @ ..22) = u32::try_from(mformat_code) else {
            raise!(vm, ValueError, "third argument must be a valid machine format code.");
        };
        let (code, items) = match Element::from_code(code) {
            None => raise!(vm, ValueError, "second argument must be a valid type code"),
            Some(element) if element.machine_format() == format => (code, items.to_value()),
            Some(_) => portable_items(vm, code, format, items)?,
        };
        Array::construct(vm, arraytype, code, Some(&items)).map(Value::from)
    }
}
