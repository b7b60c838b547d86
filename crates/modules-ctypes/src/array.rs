//! `Array`: a fixed number of items of one type.

use crate::characters::Characters;
use crate::ctype::{CType, Element, Kind};
use crate::data::CData;
use crate::memory::Address;
use crate::metaclass::{Metaclass, begin_init};
use crate::scalar::{self, Form};
use krait_runtime::prelude::*;
use krait_runtime::types::{GenericAlias, Subscript};

/// `item * length`. While a class for those lives, it is the one returned.
pub fn class_for(vm: &Vm, item: &Type, length: isize) -> PyResult {
    #[derive(Default)]
    struct Made(Field<Option<Value>>);

    if length < 0 {
        raise!(vm, ValueError, "Array length must be >= 0, not {length}");
    }
    let made = &vm.state::<Made>().0;
    let classes = made.get().map_or_else(|| vm.call(&vm.import_from("weakref", "WeakValueDictionary")?, &[]), Ok)?;
    made.set(Some(classes.clone()));
    // The class holds its item class, so that one's id cannot be reused while the entry lasts.
    let key = (item.as_value().id(), length).into_value(vm);
    if let Some(class) = vm.getitem_opt(&classes, &key)? {
        return Ok(class);
    }
    let namespace = Dict::new(vm);
    namespace.define(vm, "_type_", item);
    namespace.define(vm, "_length_", length);
    let arguments =
        [format!("{}_Array_{length}", item.name()).into_value(vm), (Array::class(),).into_value(vm), namespace.into()];
    let class = vm.call(&ArrayClass::class().as_value(), &arguments)?;
    vm.setitem(&classes, &key, &class).map(|()| class)
}

/// The metaclass of arrays.
#[builtin(name = "_ctypes.PyCArrayType", base = Metaclass, subclassable)]
pub struct ArrayClass;

#[builtin]
impl ArrayClass {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        begin_init(vm, self, args)?;
        let declared = |name: &Str| {
            let value = vm.getattr_opt(&self.as_value(), name)?;
            value.ok_or_else(|| error!(vm, AttributeError, "class must define a '{name}' attribute"))
        };
        let length = match declared(name!(vm, "_length_"))?.as_int().as_ref().map(|length| length.get()) {
            None => raise!(vm, TypeError, "The '_length_' attribute must be an integer"),
            Some(length) if length.is_negative() => {
                raise!(vm, ValueError, "The '_length_' attribute must not be negative")
            }
            Some(length) => {
                length.to_i64().ok_or_else(|| error!(vm, OverflowError, "The '_length_' attribute is too large"))?
            }
        };
        let element = Element::of(&declared(name!(vm, "_type_"))?);
        let element = element.ok_or_else(|| error!(vm, TypeError, "_type_ must have storage info"))?;
        let CType { size, alignment, format, is_final, .. } = &**element.ctype;
        let size = length.checked_mul(*size as i64).ok_or_else(|| error!(vm, OverflowError, "array too large"))?;
        is_final.set(true);
        let accessors: &[&str] = match element.ctype.scalar().map(|scalar| scalar.form) {
            Some(Form::Char) => &["value", "raw"],
            Some(Form::WideChar) => &["value"],
            _ => &[],
        };
        for &name in accessors.iter().filter(|name| self.dict(vm).get_str(&vm.intern(name)).is_none()) {
            self.assign(vm, &vm.intern(name), Some(&Characters { is_raw: name == "raw" }.into_value(vm)))?;
        }
        let kind = Kind::Array { element: element.clone(), length: length as usize };
        CType::new(kind, size as usize, *alignment, format.clone()).describe(vm, self)
    }
}

/// The base of C arrays. A subclass gives the type of the items in `_type_` and their number in `_length_`.
#[builtin(name = "_ctypes.Array", base = CData, metaclass = ArrayClass, subclassable)]
pub struct Array;

/// The items at some indices from `start`: as bytes or a string if they are characters, or else as a list.
pub fn load_slice(
    owner: &Obj<CData>,
    vm: &Vm,
    element: &Element,
    start: Address,
    indices: impl ExactSizeIterator<Item = isize>,
) -> PyResult {
    let places = indices.map(|index| (index, start.offset(index, element.ctype.size)));
    if element.ctype.is(Form::Char) {
        let length = places.len();
        let fill = |out: &mut [u8]| Ok(out.iter_mut().zip(places).map(|(byte, (_, at))| [*byte] = at.read()).count());
        return Ok(Bytes::build(vm, length, fill)?.into());
    } else if element.ctype.is(Form::WideChar) {
        return Ok(scalar::wide_text(vm, places.map(|(_, at)| u32::from_ne_bytes(at.read())))?.into());
    }
    let list = List::with_capacity(vm, places.len())?;
    for (index, at) in places {
        list.push(vm, CData::load(owner, vm, element, index, at)?)?;
    }
    Ok(list.into())
}

impl Array {
    pub fn layout(&self, vm: &Vm) -> PyResult<(&Element, usize)> {
        let Kind::Array { element, length } = &self.ctype.kind else { raise!(vm, TypeError, "abstract class") };
        Ok((element, *length))
    }

    fn place(&self, vm: &Vm, index: isize) -> PyResult<(&Element, isize, Address)> {
        let (element, length) = self.layout(vm)?;
        let index = krait_runtime::types::resolve_index(index, length)
            .ok_or_else(|| error!(vm, IndexError, "invalid index"))?;
        Ok((element, index as isize, self.address().offset(index as isize, element.ctype.size)))
    }

    fn set(&self, vm: &Vm, index: isize, value: &Value) -> PyResult<()> {
        let (element, index, at) = self.place(vm, index)?;
        self.store(vm, element, index, at, value)
    }
}

#[builtin]
impl Array {
    fn __new__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<Self> {
        CData::zeroed(vm, cls).map(Self)
    }

    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        (0..).zip(args.positional()).try_for_each(|(index, value)| self.set(vm, index, value))
    }

    fn __len__(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.layout(vm)?.1)
    }

    fn __getitem__(this: &Obj<CData>, vm: &Vm, key: &Value) -> PyResult {
        let object = this.as_value();
        let array = vm.convert::<&Self>(&object)?;
        match vm.subscript(key)?.ok_or_else(|| error!(vm, TypeError, "indices must be integers"))? {
            Subscript::Index(index) => {
                let (element, index, at) = array.place(vm, index)?;
                CData::load(this, vm, element, index, at)
            }
            Subscript::Slice(bounds) => {
                let (element, length) = array.layout(vm)?;
                load_slice(this, vm, element, this.address(), bounds.within(length).indices().map(usize::cast_signed))
            }
        }
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        let range = match vm.subscript(key)?.ok_or_else(|| error!(vm, TypeError, "indices must be integer"))? {
            Subscript::Index(index) => return self.set(vm, index, value),
            Subscript::Slice(bounds) => bounds.within(self.layout(vm)?.1),
        };
        if vm.len(value)? != range.len {
            raise!(vm, ValueError, "Can only assign sequence of same size");
        }
        let mut indices = range.indices().enumerate();
        indices.try_for_each(|(nth, index)| self.set(vm, index as isize, &vm.getitem(value, &nth.into_value(vm))?))
    }

    fn __delitem__(vm: &Vm, _key: &Value) -> PyResult<()> {
        raise!(vm, TypeError, "Array does not support item deletion")
    }

    /// The class with a type argument.
    #[classmethod]
    fn __class_getitem__(cls: &Type, vm: &Vm, item: &Value) -> PyResult {
        GenericAlias::create(vm, &cls.as_value(), item)
    }
}
