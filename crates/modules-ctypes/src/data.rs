//! `_CData`: a piece of memory with a C type, and the objects that the pointers in it need kept alive.

use crate::array::Array;
use crate::ctype::{CType, Element, Kind};
use crate::memory::{Address, Block};
use krait_runtime::buffer::{Export, Extents};
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};
use std::ffi::CString;
use std::fmt::Write;

/// The base of all classes whose instances are C data.
#[builtin(name = "_ctypes._CData", subclassable)]
pub struct CData {
    pub ctype: Ref<CType>,
    address: Cell<Address>,
    size: Cell<usize>,
    /// The memory, if it is this object's own.
    block: RefCell<Option<Block>>,
    /// The object from which this one was read, and at which index.
    #[get("_b_base_")]
    base: Option<Ref<CData>>,
    index: isize,
    /// Only an object without a base has any: one object, or a dict whose keys are paths of indices.
    #[get("_objects")]
    pub kept: Field<Option<Value>>,
    loans: Cell<usize>,
}

impl CData {
    /// An instance for memory that is someone else's.
    pub fn at(ctype: Ref<CType>, address: Address) -> Self {
        let (address, size, loans) = (Cell::new(address), Cell::new(ctype.size), Cell::new(0));
        Self { ctype, address, size, block: RefCell::new(None), base: None, index: 0, kept: Field::default(), loans }
    }

    pub fn zeroed(vm: &Vm, class: &Type) -> PyResult<Self> {
        let Element { ctype, .. } = Element::settled(vm, class)?;
        let block = Block::new(vm, ctype.size, ctype.alignment)?;
        let data = Self::at(ctype, block.address());
        Ok(Self { block: Some(block).into(), ..data })
    }

    /// Allocates it as an instance of `class`, without calling `__new__` or `__init__`.
    pub fn into_instance(self, vm: &Vm, class: &Type) -> PyResult<Ref<Self>> {
        if class.derives_from::<crate::function::Function>() {
            let function = Ref::with_class(vm, class, crate::function::Function::around(self))?;
            return vm.convert(function.as_value());
        } else if !class.derives_from::<Self>() {
            raise!(vm, TypeError, "expected a subclass of _CData, not {}", class.name());
        }
        Ref::with_class(vm, class, self)
    }

    pub fn copy_of(vm: &Vm, class: &Type, source: Address) -> PyResult<Ref<Self>> {
        let data = Self::zeroed(vm, class)?;
        data.address().write(source.bytes(data.size()));
        data.into_instance(vm, class)
    }

    #[inline]
    pub fn address(&self) -> Address {
        self.address.get()
    }

    pub fn size(&self) -> usize {
        self.size.get()
    }

    pub fn bytes(&self) -> &[u8] {
        self.address().bytes(self.size())
    }

    pub fn resize(&self, vm: &Vm, size: isize) -> PyResult<()> {
        let Some(size) = usize::try_from(size).ok().filter(|&size| size >= self.ctype.size) else {
            raise!(vm, ValueError, "minimum size is {}", self.ctype.size);
        };
        if self.block.borrow().is_none() {
            raise!(vm, ValueError, "Memory cannot be resized because this object doesn't own it");
        } else if self.loans.get() > 0 {
            raise!(vm, BufferError, "Existing exports of data: object cannot be re-sized");
        }
        let block = Block::new(vm, size, self.ctype.alignment)?;
        block.address().write(&self.bytes()[..size.min(self.size())]);
        self.address.set(block.address());
        self.size.set(size);
        self.block.replace(Some(block));
        Ok(())
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |data| data.base.as_deref().map(|base| &**base))
    }

    /// What keeps alive all that this memory points to.
    pub fn keeper(&self, vm: &Vm) -> Value {
        let root = self.lineage().last().unwrap_or(self);
        if root.kept.is_none() && root.ctype.scalar().is_none() {
            root.kept.set(Some(Dict::new(vm).into()));
        }
        root.kept.get().unwrap_or_default()
    }

    /// Keeps an object for the item at `index`, in place of what was kept for it.
    pub fn keep(&self, vm: &Vm, index: isize, object: Value) -> PyResult<()> {
        if object.is_none() {
            return Ok(());
        }
        let Ok(kept) = self.keeper(vm).into_ref::<Dict>() else {
            self.lineage().last().unwrap_or(self).kept.set(Some(object));
            return Ok(());
        };
        let mut path = format!("{:x}", index as i32);
        self.lineage().filter(|data| data.base.is_some()).for_each(|data| _ = write!(path, ":{:x}", data.index as i32));
        kept.set(vm, path.into_value(vm), object)
    }

    /// Reads an item: as a Python value if its type is fundamental, or else as an object that shares the memory.
    pub fn load(this: &Obj<Self>, vm: &Vm, element: &Element, index: isize, at: Address) -> PyResult {
        if let Some(scalar) = element.fundamental() {
            return scalar.load(vm, at);
        }
        Self::part(this, vm, element, index, at)
    }

    pub fn part(this: &Obj<Self>, vm: &Vm, element: &Element, index: isize, at: Address) -> PyResult {
        element.ctype.is_final.set(true);
        let data = Self { base: Some(this.to_ref()), index, ..Self::at(element.ctype.clone(), at) };
        Ok(data.into_instance(vm, &element.class)?.into())
    }

    pub fn store(&self, vm: &Vm, element: &Element, index: isize, at: Address, value: &Value) -> PyResult<()> {
        self.keep(vm, index, write(vm, element, at, value)?)
    }
}

/// Returns what must be kept alive.
fn write(vm: &Vm, element: &Element, at: Address, value: &Value) -> PyResult {
    let (Element { class, ctype }, given) = (element, value.type_name());
    let is_pointer = matches!(ctype.kind, Kind::Pointer { .. });
    let Some(data) = value.downcast::<CData>() else {
        return match (ctype.scalar(), value.downcast::<Tuple>()) {
            (Some(scalar), _) => scalar.store(vm, at, value),
            (_, Some(arguments)) => {
                vm.check_stack("")?;
                let made = vm.call(class.as_value(), arguments);
                let prefix = format!("({}) ", class.name());
                write(
                    vm,
                    element,
                    at,
                    &made.map_err(|error| crate::restate(vm, error, RuntimeError::class(), &prefix))?,
                )
            }
            _ if value.is_none() && is_pointer => {
                at.point_to(Address(0));
                Ok(Value::none())
            }
            _ => raise!(vm, TypeError, "expected {} instance, got {given}", class.name()),
        };
    };
    let has_same_items = data.ctype.item_class().zip(ctype.item_class()).is_some_and(|(left, right)| left.is(right));
    if vm.is_instance(value, class.as_value())? {
        at.write(&data.bytes()[..ctype.size.min(data.size())]);
        Ok(data.keeper(vm))
    } else if is_pointer && value.is_a::<Array>() && has_same_items {
        at.point_to(data.address());
        Ok((data.keeper(vm), value).into_value(vm))
    } else {
        raise!(vm, TypeError, "incompatible types, {given} instance instead of {} instance", class.name())
    }
}

#[builtin]
impl CData {
    /// Whether the memory is the object's own.
    #[getter]
    fn _b_needsfree_(&self) -> i32 {
        self.block.borrow().is_some().into()
    }

    fn __hash__(vm: &Vm) -> PyResult<i64> {
        raise!(vm, TypeError, "unhashable type")
    }

    fn __buffer__(this: &Obj<Self>, _request: i32) -> Export {
        let mut export = this.address().export(this.to_value(), this.size(), false, Some(&this.loans));
        let (item_size, format) = (this.ctype.innermost().size, CString::new(&*this.ctype.format));
        // Memory that has been resized no longer has the shape of its type.
        if let Some(format) = format.ok().filter(|_| this.size() == this.ctype.size) {
            let shape = Extents::from_iter(this.ctype.shape().into_iter().map(usize::cast_signed));
            export.reinterpret(format.into(), item_size, shape);
        }
        export
    }

    /// What a call returns for an output parameter.
    fn __ctypes_from_outparam__(this: Value) -> Value {
        this
    }

    /// How to rebuild the object, for pickle.
    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        if this.ctype.has_pointers() {
            raise!(vm, ValueError, "ctypes objects containing pointers cannot be pickled");
        }
        let state = (vm.getattr(&this.as_value(), name!(vm, "__dict__"))?, vm.new_bytes(this.bytes())?);
        Ok((vm.import_from("_ctypes", "_unpickle")?, (this.class(), state)).into_value(vm))
    }

    /// Restore the attributes and the memory.
    fn __setstate__(this: &Obj<Self>, vm: &Vm, attributes: &Obj<Dict>, contents: Buffer) -> PyResult<()> {
        this.address().write(&contents[..contents.len().min(this.size())]);
        let own = vm.getattr(&this.as_value(), name!(vm, "__dict__"))?;
        vm.convert::<&Dict>(&own)?.update_from(vm, &attributes.as_value())
    }
}
