//! What Python code can do with a view.

use super::items::{self, bare_format, native_scalar};
use super::{MAX_DIMENSIONS, MemoryView};
use crate::buffer::{self, Export, Extents, Order, flags};
use crate::ops::equality;
use crate::prelude::*;
use crate::types::{SliceBounds, SliceIndex, Subscript, hash_bytes, hex_string, search_range};
use crate::{generic_class, iterator_class};
use smallvec::{SmallVec, smallvec};
use std::cell::Cell;
use std::ffi::CString;

enum Selection {
    Item(SmallVec<[usize; 2]>),
    Slice(SliceBounds),
    Everything,
}

fn is_byte_format(format: &[u8]) -> bool {
    matches!(bare_format(format), b"B" | b"b" | b"c")
}

fn extents_tuple(vm: &Vm, extents: &[isize]) -> Ref<Tuple> {
    vm.new_tuple(extents.iter().map(|extent| extent.into_value(vm)))
}

fn cast_shape(vm: &Vm, shape: &Value) -> PyResult<Extents> {
    if !shape.is_a::<List>() && !shape.is_a::<Tuple>() {
        raise!(vm, TypeError, "shape must be a list or a tuple");
    }
    let shape = vm.collect(shape)?;
    if shape.len() > MAX_DIMENSIONS {
        raise!(vm, ValueError, "memoryview: number of dimensions must not exceed {MAX_DIMENSIONS}");
    }
    let extent = |value: &Value| match value.is_a::<Int>().then(|| vm.to_isize(value)).transpose()? {
        None => raise!(vm, TypeError, "memoryview.cast(): elements of shape must be integers"),
        Some(..=0) => raise!(vm, ValueError, "memoryview.cast(): elements of shape must be integers > 0"),
        Some(extent) => Ok(extent),
    };
    shape.iter().map(extent).collect()
}

impl MemoryView {
    fn selection(&self, vm: &Vm, key: &Value) -> PyResult<Selection> {
        let dimensions = self.window(vm)?.shape().len();
        let parts = key.downcast::<Tuple>().map(|parts| &parts[..]);
        if dimensions == 0 {
            return match parts {
                Some([]) => Ok(Selection::Item(SmallVec::new())),
                _ if key.same_word(&Value::ellipsis()) => Ok(Selection::Everything),
                _ => raise!(vm, TypeError, "invalid indexing of 0-dim memory"),
            };
        }
        let indices: Extents = match (vm.subscript(key)?, parts) {
            (Some(Subscript::Slice(bounds)), _) => return Ok(Selection::Slice(bounds)),
            (Some(Subscript::Index(_)), _) if dimensions > 1 => {
                raise!(vm, NotImplementedError, "multi-dimensional sub-views are not implemented")
            }
            (Some(Subscript::Index(index)), _) => smallvec![index],
            (_, Some(parts)) if parts.iter().all(|part| vm.is_index(part)) => match parts.len() {
                given if given < dimensions => raise!(vm, NotImplementedError, "sub-views are not implemented"),
                given if given > dimensions => {
                    raise!(vm, TypeError, "cannot index {dimensions}-dimension view with {given}-element tuple")
                }
                _ => parts.iter().map(|part| vm.to_index_sized(part, IndexError::class())).collect::<PyResult<_>>()?,
            },
            (_, Some(parts)) if parts.iter().all(Value::is_a::<Slice>) => {
                raise!(vm, NotImplementedError, "multi-dimensional slicing is not implemented")
            }
            _ => raise!(vm, TypeError, "memoryview: invalid slice key"),
        };
        let window = self.window(vm)?;
        let positions =
            indices.iter().enumerate().map(|(dimension, &index)| items::position(vm, &window, dimension, index));
        positions.collect::<PyResult<_>>().map(Selection::Item)
    }

    fn assign_slice(&self, vm: &Vm, bounds: SliceBounds, source: &Value) -> PyResult<()> {
        let source = vm.export(source, flags::FULL_READ_ONLY)?;
        let mut target = self.share(vm)?;
        if target.shape().len() != 1 {
            raise!(vm, NotImplementedError, "memoryview slice assignments are currently restricted to ndim = 1");
        }
        target.select(bounds.within(target.shape()[0] as usize));
        if (bare_format(target.format()), target.item_size()) != (bare_format(source.format()), source.item_size())
            || !items::have_same_shape(&target, &source)
        {
            raise!(vm, ValueError, "memoryview assignment: lvalue and rvalue have different structures");
        }
        match source.as_bytes(Order::C) {
            Some(bytes) => target.overwrite(vm, bytes),
            None => target.overwrite(vm, &source.to_bytes(vm, Order::C)?),
        }
    }

    /// The length of a view that has exactly one dimension.
    fn flat_len(&self, vm: &Vm, activity: &str) -> PyResult<usize> {
        match *self.window(vm)?.shape() {
            [] => raise!(vm, TypeError, "invalid {activity} of 0-dim memory"),
            [extent] => Ok(extent as usize),
            _ if activity == "lookup" => raise!(vm, NotImplementedError, "multi-dimensional lookup is not implemented"),
            _ => raise!(vm, NotImplementedError, "multi-dimensional sub-views are not implemented"),
        }
    }

    fn has_at(&self, vm: &Vm, position: usize, wanted: &Value) -> PyResult<bool> {
        let item = items::load(vm, &*self.window(vm)?, &[position])?;
        vm.equal(&item, wanted)
    }
}

generic_class!(MemoryView);

#[builtin]
impl MemoryView {
    #[signature(object)]
    fn __new__(vm: &Vm, object: &Value) -> PyResult<Ref<Self>> {
        Self::of(vm, object)
    }

    /// Make a view, asking the object for a buffer with the given flags.
    #[classmethod]
    #[signature(object, flags)]
    fn _from_flags(vm: &Vm, object: &Value, flags: i32) -> PyResult<Ref<Self>> {
        Self::with_flags(vm, object, flags)
    }

    fn __buffer__(this: &Obj<Self>, vm: &Vm, request: i32) -> PyResult<Export> {
        Self::lend(this, vm, request)
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(this: &Value, vm: &Vm, buffer: &Value) -> PyResult<()> {
        buffer::release_view_of(vm, this, buffer)
    }

    fn __repr__(this: &Obj<Self>) -> String {
        format!("<{}memory at {:#x}>", if this.is_released() { "released " } else { "" }, this.as_value().id())
    }

    fn __len__(&self, vm: &Vm) -> PyResult<usize> {
        let extent = self.window(vm)?.shape().first().copied();
        extent.map(isize::unsigned_abs).ok_or_else(|| error!(vm, TypeError, "0-dim memory has no length"))
    }

    fn __getitem__(this: &Obj<Self>, vm: &Vm, key: &Value) -> PyResult {
        if let (Some(index), window) = (key.as_tagged_int(), this.window(vm)?)
            && window.shape().len() == 1
        {
            return items::load(vm, &window, &[items::position(vm, &window, 0, index as isize)?]);
        }
        if key.is_exactly::<Slice>() && !this.window(vm)?.shape().is_empty() {
            // Converting the bounds can run code that releases this view.
            let mut window = this.share(vm)?;
            if let Some(Subscript::Slice(bounds)) = vm.subscript(key)? {
                window.select(bounds.within(window.shape()[0] as usize));
            }
            return Ok(Self::around(vm, window, false).into());
        }
        match this.selection(vm, key)? {
            Selection::Item(indices) => items::load(vm, &*this.window(vm)?, &indices),
            _ => Ok(this.to_value()),
        }
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        if self.window(vm)?.is_read_only() {
            items::scalar_of(vm, &*self.window(vm)?)?;
            raise!(vm, TypeError, "cannot modify read-only memory");
        }
        match self.selection(vm, key)? {
            Selection::Item(indices) => items::store(vm, self, &indices, value),
            Selection::Slice(bounds) => self.assign_slice(vm, bounds, value),
            Selection::Everything => items::store(vm, self, &[], value),
        }
    }

    fn __delitem__(&self, vm: &Vm, _key: &Value) -> PyResult<()> {
        let refused = if self.window(vm)?.is_read_only() { "modify read-only" } else { "delete" };
        raise!(vm, TypeError, "cannot {refused} memory")
    }

    fn __compare__(this: &Obj<Self>, vm: &Vm, other: &Value, op: CompareOp) -> PyResult {
        if !matches!(op, CompareOp::Eq | CompareOp::Ne) {
            return Ok(Value::not_implemented());
        } else if this.is_released() || other.downcast::<Self>().is_some_and(|other| other.is_released()) {
            return Ok(equality(op, this.as_value().same_word(other)));
        }
        let Ok(other) = vm.export(other, flags::FULL_READ_ONLY) else { return Ok(Value::not_implemented()) };
        Ok(equality(op, items::are_equal(vm, &*this.window(vm)?, &other)?))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        if self.hash.get() == -1 {
            let window = self.window(vm)?;
            if !window.is_read_only() {
                raise!(vm, ValueError, "cannot hash writable memoryview object");
            } else if !is_byte_format(window.format()) {
                raise!(vm, ValueError, "memoryview: hashing is restricted to formats 'B', 'b' or 'c'");
            }
            vm.hash(&self.exporter().unwrap_or_default())?;
            self.hash.set(hash_bytes(&window.to_bytes(vm, Order::C)?));
        }
        Ok(self.hash.get())
    }

    fn __iter__(this: Ref<Self>, vm: &Vm) -> PyResult<MemoryIterator> {
        let length = this.flat_len(vm, "indexing")?;
        items::scalar_of(vm, &*this.window(vm)?)?;
        Ok(MemoryIterator { view: Some(this).into(), position: Cell::new(0), length })
    }

    fn __enter__(this: Ref<Self>, vm: &Vm) -> PyResult<Ref<Self>> {
        this.window(vm)?;
        Ok(this)
    }

    /// Release the view.
    fn __exit__(&self, vm: &Vm, _exc_info: &[Value]) -> PyResult<()> {
        self.release(vm)
    }

    /// Let go of the underlying buffer. The view is unusable afterwards.
    #[name("release")]
    fn release_method(&self, vm: &Vm) -> PyResult<()> {
        self.release(vm)
    }

    /// Copy the items into bytes, by rows ('C'), by columns ('F') or as they are stored ('A').
    #[signature(order = "C")]
    fn tobytes(&self, vm: &Vm, order: Option<&Value>) -> PyResult<Ref<Bytes>> {
        let order = order.filter(|order| !order.is_none()).map(|order| {
            let refuse =
                || error!(vm, TypeError, "tobytes() argument 'order' must be str or None, not {}", order.type_name());
            order.downcast::<Str>().ok_or_else(refuse)?.utf8(vm)
        });
        let window = self.window(vm)?;
        let order = match order.transpose()? {
            Some("A") if window.is_contiguous(Order::Fortran) => Order::Fortran,
            None | Some("C" | "A") => Order::C,
            Some("F") => Order::Fortran,
            Some(_) => raise!(vm, ValueError, "order must be 'C', 'F' or 'A'"),
        };
        window.to_bytes(vm, order)
    }

    /// Return two hexadecimal digits for each byte, with sep between groups of bytes_per_sep.
    ///
    ///     >>> memoryview(b'Krait').hex(' ', 2)
    ///     '4b 7261 6974'
    #[signature(sep, bytes_per_sep = 1)]
    fn hex(&self, vm: &Vm, sep: Option<&Value>, bytes_per_sep: i32) -> PyResult<Ref<Str>> {
        let window = self.window(vm)?;
        hex_string(vm, &window.to_bytes(vm, Order::C)?, sep, bytes_per_sep)
    }

    /// Return the items as a list, with one level of nesting for each dimension.
    fn tolist(&self, vm: &Vm) -> PyResult {
        let window = self.window(vm)?;
        items::scalar_of(vm, &window)?;
        items::nested_list(vm, &window, &mut Vec::new())
    }

    /// Return a view of the same memory that cannot change it.
    fn toreadonly(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.altered(vm, Export::make_read_only)
    }

    /// Return a view of the same memory with another format or shape.
    #[signature(format, shape)]
    fn cast(&self, vm: &Vm, format: &str, shape: Option<&Value>) -> PyResult<Ref<Self>> {
        let window = self.window(vm)?;
        if !window.is_contiguous(Order::C) {
            raise!(vm, TypeError, "memoryview: casts are restricted to C-contiguous views");
        } else if (shape.is_some() || window.shape().len() != 1) && window.shape().contains(&0) {
            raise!(vm, TypeError, "memoryview: cannot cast view with zeros in shape or strides");
        }
        let shape = shape.map(|shape| cast_shape(vm, shape)).transpose()?;
        if window.shape().len() != 1 && shape.as_ref().is_some_and(|shape| shape.len() != 1) {
            raise!(vm, TypeError, "memoryview: cast must be 1D -> ND or ND -> 1D");
        }
        let (Some(scalar), Ok(format)) = (native_scalar(format.as_bytes()), CString::new(format)) else {
            let rule = "must be a native single character format prefixed with an optional '@'";
            raise!(vm, ValueError, "memoryview: destination format {rule}");
        };
        if !is_byte_format(window.format()) && !is_byte_format(format.as_bytes()) {
            raise!(vm, TypeError, "memoryview: cannot cast between two non-byte formats");
        } else if !window.len().is_multiple_of(scalar.size()) {
            raise!(vm, TypeError, "memoryview: length is not a multiple of itemsize");
        }
        let shape = shape.unwrap_or_else(|| smallvec![(window.len() / scalar.size()) as isize]);
        match shape.iter().try_fold(scalar.size() as isize, |size, &extent| size.checked_mul(extent)) {
            None => raise!(vm, ValueError, "memoryview.cast(): product(shape) > SSIZE_MAX"),
            Some(size) if size as usize != window.len() => {
                raise!(vm, TypeError, "memoryview: product(shape) * itemsize != buffer size")
            }
            Some(_) => self.altered(vm, |window| window.reinterpret(format.into(), scalar.size(), shape)),
        }
    }

    /// Return how many items equal value.
    fn count(&self, vm: &Vm, value: &Value) -> PyResult<usize> {
        (0..self.flat_len(vm, "indexing")?)
            .try_fold(0, |count, at| Ok(count + usize::from(self.has_at(vm, at, value)?)))
    }

    /// Return the first position of value, or raise ValueError.
    fn index(&self, vm: &Vm, value: &Value, start: Option<SliceIndex>, stop: Option<SliceIndex>) -> PyResult<usize> {
        let length = self.flat_len(vm, "lookup")?;
        for position in search_range(start, stop, length).take_while(|&position| position < length) {
            if self.has_at(vm, position, value)? {
                return Ok(position);
            }
        }
        raise!(vm, ValueError, "memoryview.index(x): x not found")
    }

    /// The object that owns the memory.
    #[getter]
    fn obj(&self, vm: &Vm) -> PyResult<Option<Value>> {
        self.window(vm).map(|_| self.exporter())
    }

    /// The size of all the items, in bytes.
    #[getter]
    fn nbytes(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.window(vm)?.len())
    }

    /// Whether writing is refused.
    #[getter]
    fn readonly(&self, vm: &Vm) -> PyResult<bool> {
        Ok(self.window(vm)?.is_read_only())
    }

    /// The size of one item, in bytes.
    #[getter]
    fn itemsize(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.window(vm)?.item_size())
    }

    /// The type of an item, in the syntax of the struct module.
    #[getter]
    fn format(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        Str::from_text(vm, Text::Latin1(self.window(vm)?.format()))
    }

    /// The number of dimensions.
    #[getter]
    fn ndim(&self, vm: &Vm) -> PyResult<usize> {
        Ok(self.window(vm)?.shape().len())
    }

    /// The number of items along each dimension.
    #[getter]
    fn shape(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        Ok(extents_tuple(vm, self.window(vm)?.shape()))
    }

    /// The bytes from one item to the next along each dimension.
    #[getter]
    fn strides(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        Ok(extents_tuple(vm, self.window(vm)?.strides()))
    }

    /// What to add to the pointers that lead to the items along each dimension. It is empty if there are none.
    #[getter]
    fn suboffsets(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        Ok(extents_tuple(vm, self.window(vm)?.suboffsets()))
    }

    /// Whether the items lie by rows, without gaps.
    #[getter]
    fn c_contiguous(&self, vm: &Vm) -> PyResult<bool> {
        Ok(self.window(vm)?.is_contiguous(Order::C))
    }

    /// Whether the items lie by columns, without gaps.
    #[getter]
    fn f_contiguous(&self, vm: &Vm) -> PyResult<bool> {
        Ok(self.window(vm)?.is_contiguous(Order::Fortran))
    }

    /// Whether the items lie by rows or by columns, without gaps.
    #[getter]
    fn contiguous(&self, vm: &Vm) -> PyResult<bool> {
        Ok(self.c_contiguous(vm)? || self.f_contiguous(vm)?)
    }
}

#[builtin(name = "memory_iterator", with(ITERATOR))]
pub struct MemoryIterator {
    view: Field<Option<Ref<MemoryView>>>,
    position: Cell<usize>,
    length: usize,
}

iterator_class!(MemoryIterator);

#[builtin]
impl MemoryIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(view) = self.view.get().filter(|_| self.position.get() < self.length) else {
            self.view.set(None);
            return Ok(None);
        };
        items::load(vm, &*view.window(vm)?, &[self.position.replace(self.position.get() + 1)]).map(Some)
    }
}
