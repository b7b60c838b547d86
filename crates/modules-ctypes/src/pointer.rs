//! `_Pointer`: a pointer to one type.

use crate::argument::Argument;
use crate::ctype::{CType, Element, Kind};
use crate::data::CData;
use crate::memory::Address;
use crate::metaclass::{Metaclass, begin_init, instance_as_parameter};
use krait_runtime::prelude::*;
use krait_runtime::types::{GenericAlias, range_length};

/// The metaclass of pointers.
#[builtin(name = "_ctypes.PyCPointerType", base = Metaclass, subclassable)]
pub struct PointerClass;

impl PointerClass {
    fn aim_at(&self, vm: &Vm, target: &Value) -> PyResult<()> {
        if !target.is_a::<Type>() {
            raise!(vm, TypeError, "_type_ must be a type");
        }
        let Some(Element { class, ctype }) = Element::of(target) else {
            raise!(vm, TypeError, "{} must have storage info", vm.repr(target)?);
        };
        if ctype.pointer_class.is_none() {
            ctype.pointer_class.set(Some(self.to_value()));
        }
        let format = match &Vec::from_iter(ctype.shape().iter().map(usize::to_string))[..] {
            [] => format!("&{}", ctype.format),
            lengths => format!("&({}){}", lengths.join(","), ctype.format),
        };
        CType::pointer_sized(Kind::Pointer { target: Some(class) }, format).describe(vm, self)
    }
}

#[builtin]
impl PointerClass {
    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let declared = begin_init(vm, self, args)?.get_str(name!(vm, "_type_"));
        let inherited = || self.base().and_then(CType::of)?.item_class().map(|class| class.to_value());
        match declared.or_else(inherited) {
            Some(target) => self.aim_at(vm, &target),
            None => CType::pointer_sized(Kind::Pointer { target: None }, "B".into()).describe(vm, self),
        }
    }

    /// Say what the class's pointers point to.
    fn set_type(&self, vm: &Vm, r#type: &Value) -> PyResult<()> {
        CType::of(self).ok_or_else(|| error!(vm, TypeError, "abstract class"))?;
        self.aim_at(vm, r#type)?;
        self.assign(vm, name!(vm, "_type_"), Some(r#type))
    }

    /// Convert a value to something that can be passed to C as this type.
    fn from_param(&self, vm: &Vm, value: &Value) -> PyResult {
        if value.is_none() {
            return Ok(Value::none());
        }
        let ctype = CType::of(self).ok_or_else(|| error!(vm, TypeError, "abstract class"))?;
        let target =
            ctype.item_class().ok_or_else(|| error!(vm, TypeError, "cannot convert argument: has no _type_"))?;
        if let Some(data) = value.downcast::<CData>() {
            if vm.is_instance(value, target.as_value())? {
                return Ok(Argument::by_reference(data, 0).into_value(vm));
            } else if data.ctype.item_class().is_some_and(|items| items.is_subtype(target)) {
                return Ok(value.clone());
            }
        }
        instance_as_parameter(vm, self, Some(target), value)
    }
}

/// The base of C pointers. A subclass gives the type that they point to in `_type_`.
#[builtin(name = "_ctypes._Pointer", base = CData, metaclass = PointerClass, subclassable)]
pub struct Pointer;

/// Descriptions are fetched each time, because either class may be completed after it has become a field's type.
fn target_type(vm: &Vm, pointer: &Obj<CData>) -> PyResult<Element> {
    let target = CType::of(pointer.class()).and_then(|ctype| Element::of(ctype.item_class()?.as_value()));
    target.ok_or_else(|| error!(vm, TypeError, "Cannot create instance: has no _type_"))
}

fn pointee(vm: &Vm, pointer: &Obj<CData>, index: isize) -> PyResult<(Element, Address)> {
    let start = pointer.address().follow().non_null().ok_or_else(|| error!(vm, ValueError, "NULL pointer access"))?;
    let element = target_type(vm, pointer)?;
    let at = start.offset(index, element.ctype.size);
    Ok((element, at))
}

/// A pointer has no length, so a slice of it needs its bounds stated.
fn slice_indices(vm: &Vm, slice: &Slice) -> PyResult<impl ExactSizeIterator<Item = isize>> {
    let given = |bound: &Value| (!bound.is_none()).then(|| vm.to_index_sized(bound, ValueError::class())).transpose();
    let (start, stop, step) = match (given(&slice.step)?.unwrap_or(1), given(&slice.start)?, given(&slice.stop)?) {
        (0, ..) => raise!(vm, ValueError, "slice step cannot be zero"),
        (..0, None, _) => raise!(vm, ValueError, "slice start is required for step < 0"),
        (.., None) => raise!(vm, ValueError, "slice stop is required"),
        (step, start, Some(stop)) => (start.unwrap_or(0), stop, step),
    };
    let length = range_length(start as i64, stop as i64, step as i64) as usize;
    Ok((0..length).map(move |nth| start.wrapping_add(step.wrapping_mul(nth as isize))))
}

#[builtin]
impl Pointer {
    fn __new__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<Self> {
        let is_declared = cls.dict(vm).get_str(name!(vm, "_type_")).is_some();
        if !is_declared || CType::of(cls).is_none_or(|ctype| ctype.item_class().is_none()) {
            raise!(vm, TypeError, "Cannot create instance: has no _type_");
        }
        CData::zeroed(vm, cls).map(Self)
    }

    fn __init__(this: &Obj<CData>, vm: &Vm, target: Option<&Value>) -> PyResult<()> {
        target.map_or(Ok(()), |target| Self::set_contents(this, vm, Some(target)))
    }

    /// An object for the memory that is pointed to.
    #[getter]
    fn contents(this: &Obj<CData>, vm: &Vm) -> PyResult {
        let (element, at) = pointee(vm, this, 0)?;
        CData::part(this, vm, &element, 0, at)
    }

    #[setter]
    fn set_contents(this: &Obj<CData>, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        let value = value.ok_or_else(|| error!(vm, TypeError, "Pointer does not support item deletion"))?;
        let Element { class, .. } = target_type(vm, this)?;
        let (Some(data), true) = (value.downcast::<CData>(), vm.is_instance(value, class.as_value())?) else {
            raise!(vm, TypeError, "expected {} instead of {}", class.name(), value.type_name());
        };
        this.address().point_to(data.address());
        this.keep(vm, 1, value.clone())?;
        this.keep(vm, 0, data.keeper(vm))
    }

    fn __getitem__(this: &Obj<CData>, vm: &Vm, key: &Value) -> PyResult {
        if let Some(slice) = key.downcast::<Slice>() {
            let indices = slice_indices(vm, slice)?;
            let start = if indices.len() == 0 { Address(0) } else { pointee(vm, this, 0)?.1 };
            return crate::array::load_slice(this, vm, &target_type(vm, this)?, start, indices);
        } else if !vm.is_index(key) {
            raise!(vm, TypeError, "Pointer indices must be integer");
        }
        let index = vm.to_index_sized(key, IndexError::class())?;
        let (element, at) = pointee(vm, this, index)?;
        CData::load(this, vm, &element, index, at)
    }

    fn __setitem__(this: &Obj<CData>, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        let index = vm.to_index_sized(key, IndexError::class())?;
        let (element, at) = pointee(vm, this, index)?;
        this.store(vm, &element, index, at, value)
    }

    fn __delitem__(vm: &Vm, _key: &Value) -> PyResult<()> {
        raise!(vm, TypeError, "Pointer does not support item deletion")
    }

    fn __bool__(&self) -> bool {
        self.address().follow().non_null().is_some()
    }

    /// The class with a type argument.
    #[classmethod]
    fn __class_getitem__(cls: &Type, vm: &Vm, item: &Value) -> PyResult {
        GenericAlias::create(vm, &cls.as_value(), item)
    }
}
