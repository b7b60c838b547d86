//! What all classes of C data can do.

use crate::argument::{Argument, through_as_parameter};
use crate::ctype::{CType, Element};
use crate::data::CData;
use crate::memory::{self, Address};
use krait_runtime::buffer::Order;
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;

/// The base of the metaclasses of ctypes.
#[builtin(name = "_ctypes.CType_Type", base = Type, subclassable)]
pub struct Metaclass;

/// The common start of each metaclass's `__init__`. Returns the class's namespace.
pub fn begin_init(vm: &Vm, class: &Type, args: Args) -> PyResult<Ref<Dict>> {
    let [_, _, _] = args.positional() else { raise!(vm, TypeError, "type.__init__() takes 1 or 3 arguments") };
    if CType::of(class).is_some() {
        raise!(vm, SystemError, "class \"{}\" already initialized", class.name());
    }
    Ok(class.dict(vm))
}

/// The `from_param` of a class whose instances are its only values. `pointee` admits `byref` of another's.
pub fn instance_as_parameter(vm: &Vm, class: &Type, pointee: Option<&Ref<Type>>, value: &Value) -> PyResult {
    if vm.is_instance(value, &class.as_value())? {
        return Ok(value.clone());
    } else if let Some(argument) = value.downcast::<Argument>() {
        if pointee.map_or(Ok(false), |pointee| vm.is_instance(&argument.keeper, pointee.as_value()))? {
            return Ok(value.clone());
        }
        raise!(
            vm,
            TypeError,
            "expected {} instance instead of pointer to {}",
            class.name(),
            argument.keeper.type_name()
        );
    }
    through_as_parameter(vm, value, |inner| instance_as_parameter(vm, class, pointee, inner))?
        .ok_or_else(|| error!(vm, TypeError, "expected {} instance instead of {}", class.name(), value.type_name()))
}

impl Metaclass {
    fn instance_at(&self, vm: &Vm, address: Address) -> PyResult<Ref<CData>> {
        vm.audit("ctypes.cdata", || (address,))?;
        CData::at(Element::settled(vm, self)?.ctype, address).into_instance(vm, self)
    }

    /// Where an instance would start in a buffer.
    fn place_in(&self, vm: &Vm, start: Address, length: usize, offset: isize) -> PyResult<Address> {
        let size = Element::settled(vm, self)?.ctype.size;
        let needed = usize::try_from(offset).map_err(|_| error!(vm, ValueError, "offset cannot be negative"))? + size;
        if needed > length {
            raise!(vm, ValueError, "Buffer size too small ({length} instead of at least {needed} bytes)");
        }
        vm.audit("ctypes.cdata/buffer", || (start, length, offset)).map(|()| start.offset(offset, 1))
    }

    fn no_pointer_class(&self, vm: &Vm) -> PyResult {
        raise!(vm, AttributeError, "{} has no attribute '__pointer_type__'", vm.repr(&self.as_value())?)
    }
}

#[builtin]
impl Metaclass {
    /// Return an instance that uses the memory at an address.
    fn from_address(&self, vm: &Vm, value: &Value) -> PyResult<Ref<CData>> {
        self.instance_at(vm, Address::from_int(value).ok_or_else(|| error!(vm, TypeError, "integer expected"))?)
    }

    /// Return an instance that shares the memory of a writable buffer.
    #[signature(obj, offset = 0, /)]
    fn from_buffer(&self, vm: &Vm, obj: &Value, offset: isize) -> PyResult<Ref<CData>> {
        Element::settled(vm, self)?;
        let view = MemoryView::of(vm, obj)?;
        let (start, length) = match &*view.window(vm)? {
            window if window.is_read_only() => raise!(vm, TypeError, "underlying buffer is not writable"),
            window if !window.is_contiguous(Order::C) => raise!(vm, TypeError, "underlying buffer is not C contiguous"),
            window => (Address::of(window.data()), window.len()),
        };
        let data = self.instance_at(vm, self.place_in(vm, start, length, offset)?)?;
        data.keep(vm, -1, view.into()).map(|()| data)
    }

    /// Return an instance that starts as a copy of part of a buffer.
    #[signature(buffer, offset = 0, /)]
    fn from_buffer_copy(&self, vm: &Vm, buffer: Buffer, offset: isize) -> PyResult<Ref<CData>> {
        CData::copy_of(vm, self, self.place_in(vm, Address::of(buffer.as_ptr()), buffer.len(), offset)?)
    }

    /// Return an instance that uses a variable of a shared library.
    fn in_dll(&self, vm: &Vm, dll: &Value, name: &str) -> PyResult<Ref<CData>> {
        vm.audit("ctypes.dlsym", || (dll, name))?;
        let handle = memory::handle_of(vm, dll)?;
        self.instance_at(vm, memory::find_symbol(vm, handle, name.as_bytes(), ValueError::class(), "symbol")?)
    }

    /// Convert a value to something that can be passed to C as this type.
    fn from_param(&self, vm: &Vm, value: &Value) -> PyResult {
        instance_as_parameter(vm, self, None, value)
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult {
        crate::array::class_for(vm, self, count)
    }

    /// The class of pointers to this type, once one has been made.
    #[getter]
    fn __pointer_type__(&self, vm: &Vm) -> PyResult {
        CType::of(self).and_then(|ctype| ctype.pointer_class.get()).map_or_else(|| self.no_pointer_class(vm), Ok)
    }

    #[setter]
    fn set___pointer_type__(&self, vm: &Vm, class: Option<Value>) -> PyResult<()> {
        CType::of(self)
            .map(|ctype| ctype.pointer_class.set(class))
            .map_or_else(|| self.no_pointer_class(vm).map(drop), Ok)
    }
}
