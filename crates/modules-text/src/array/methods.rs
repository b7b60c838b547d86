//! What Python code can do with an array.

use super::{Array, Element};
use krait_runtime::buffer::item::{Kind, write_bits};
use krait_runtime::buffer::{self, ByteStore, Export, Extents, flags};
use krait_runtime::ops::ordering;
use krait_runtime::prelude::*;
use krait_runtime::types::{SliceBounds, SliceIndex, Subscript, clamp_index, resolve_index, search_range};
use krait_runtime::{generic_class, iterator_class};
use krait_text::codec::Endian;
use std::cell::Cell;
use std::ffi::CString;

pub fn type_code(vm: &Vm, role: &str, value: &Value) -> PyResult<u32> {
    match value.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.text().at(0)),
        Some(text) => {
            raise!(vm, TypeError, "{role} must be a unicode character, not a string of length {}", text.len())
        }
        None => raise!(vm, TypeError, "{role} must be a unicode character, not {}", value.type_name()),
    }
}

impl Array {
    pub(super) fn construct(vm: &Vm, class: &Type, code: u32, source: Option<&Value>) -> PyResult<Ref<Self>> {
        if code == b'u'.into() {
            let message = "The 'u' type code is deprecated and will be removed in Python 3.16";
            vm.warn(DeprecationWarning::class(), message, 1)?;
        }
        vm.audit("array.__new__", || (Str::from_char(vm, code), source))?;
        let element = Element::from_code(code).ok_or_else(|| {
            error!(vm, ValueError, "bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)")
        })?;
        let array = Ref::with_class(vm, class, Self::empty(element))?;
        let Some(source) = source else { return Ok(array) };
        let refuse = |what| {
            error!(
                vm,
                TypeError,
                "cannot use a {what} to initialize an array with typecode '{}'",
                char::from(element.code)
            )
        };
        match (source.downcast::<Self>(), source.downcast::<Str>()) {
            (Some(other), _) if other.element == element => array.store.extend(vm, &other.store.pin())?,
            (Some(other), _) if other.element.is_character() && !element.is_character() => {
                return Err(refuse("unicode array"));
            }
            (_, Some(_)) if !element.is_character() => return Err(refuse("str")),
            (_, Some(text)) => array.fromunicode(vm, text)?,
            _ if source.is_a::<Bytes>() || source.is_a::<ByteArray>() => array.push_bytes(vm, &vm.buffer(source)?)?,
            _ => array.push_all(vm, source)?,
        }
        Ok(array)
    }

    fn push_bytes(&self, vm: &Vm, bytes: &[u8]) -> PyResult<()> {
        if !bytes.len().is_multiple_of(self.element.size()) {
            raise!(vm, ValueError, "bytes length not a multiple of item size");
        }
        self.resizing(vm, !bytes.is_empty())?.extend(vm, bytes)
    }

    /// Another array of the same type, or `complaint` with the operand's type for `{}`.
    fn like<'a>(&self, vm: &Vm, other: &'a Value, complaint: &str, mismatch: &str) -> PyResult<&'a Self> {
        match other.downcast::<Self>() {
            Some(other) if other.element == self.element => Ok(other),
            Some(_) => raise!(vm, TypeError, "{mismatch}"),
            None => raise!(vm, TypeError, "{}", complaint.replace("{}", other.type_name())),
        }
    }

    fn subscript(vm: &Vm, key: &Value) -> PyResult<Subscript> {
        vm.subscript(key)?.ok_or_else(|| error!(vm, TypeError, "array indices must be integers"))
    }

    #[inline]
    fn assigned_position(&self, vm: &Vm, index: isize) -> PyResult<usize> {
        resolve_index(index, self.len()).ok_or_else(|| error!(vm, IndexError, "array assignment index out of range"))
    }

    fn assign_slice(&self, vm: &Vm, bounds: SliceBounds, source: &Value) -> PyResult<()> {
        let source = self.like(vm, source, "can only assign array (not \"{}\") to array slice", MISMATCH)?;
        let (bytes, range) = (source.tobytes(vm)?, bounds.within(self.len()));
        match range.as_range() {
            Some(range) => self.splice(vm, range, &bytes),
            None if bytes.is_empty() => self.resizing(vm, range.len > 0)?.remove_items(vm, range, self.element.size()),
            None if source.len() == range.len => {
                let (mut target, items) = (self.store.pin(), bytes.chunks(self.element.size()));
                range
                    .indices()
                    .zip(items)
                    .for_each(|(at, item)| target[self.bytes_of(at..at + 1)].copy_from_slice(item));
                Ok(())
            }
            None => {
                let (given, wanted) = (source.len(), range.len);
                raise!(vm, ValueError, "attempt to assign array of size {given} to extended slice of size {wanted}")
            }
        }
    }

    fn find(&self, vm: &Vm, wanted: &Value, range: std::ops::Range<usize>) -> PyResult<Option<usize>> {
        for position in range {
            let Some(item) = self.get(vm, position)? else { break };
            if vm.equal(&item, wanted)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    fn require_characters(&self, vm: &Vm, method: &str) -> PyResult<()> {
        if !self.element.is_character() {
            raise!(vm, ValueError, "{method}() may only be called on unicode type arrays ('u' or 'w')");
        }
        Ok(())
    }
}

const MISMATCH: &str = "bad argument type for built-in operation";

generic_class!(Array);

#[builtin]
impl Array {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Ref<Array>> {
        let arguments = args.for_new::<Self>(vm, cls, 1..=2)?;
        Self::construct(vm, cls, type_code(vm, "array() argument 1", &arguments[0])?, arguments.get(1))
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        let items = match this.len() {
            0 => None,
            _ if this.element.is_character() => Some(this.tounicode(vm)?.into()),
            _ => Some(this.tolist(vm)?.into()),
        };
        vm.join_reprs(
            &format!("{}(", this.class().short_name()),
            [Value::from(this.typecode(vm))].into_iter().chain(items),
            ")",
        )
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        if matches!(op, CompareOp::Eq | CompareOp::Ne) {
            let is_bitwise = self.element == other.element && self.element.scalar.kind != Kind::Float;
            if is_bitwise || self.len() != other.len() {
                return Ok(Value::bool(
                    (is_bitwise && *self.store.pin() == *other.store.pin()) == (op == CompareOp::Eq),
                ));
            }
        }
        for (left, right) in self.items(vm).zip(other.items(vm)) {
            let (left, right) = (left?, right?);
            if !vm.equal(&left, &right)? {
                return vm.compare(&left, &right, op);
            }
        }
        Ok(ordering(op, self.len().cmp(&other.len())).into())
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        let range = match Self::subscript(vm, key)? {
            Subscript::Slice(bounds) => bounds.within(self.len()),
            Subscript::Index(index) => {
                let item = resolve_index(index, self.len()).map_or(Ok(None), |position| self.get(vm, position))?;
                return item.ok_or_else(|| error!(vm, IndexError, "array index out of range"));
            }
        };
        let (slice, bytes) = (Self::empty(self.element), self.store.pin());
        match range.as_range() {
            Some(range) => slice.store.extend(vm, &bytes[self.bytes_of(range)])?,
            None => range.indices().try_for_each(|at| slice.store.extend(vm, &bytes[self.bytes_of(at..at + 1)]))?,
        }
        Ok(slice.into_value(vm))
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        let position = match Self::subscript(vm, key)? {
            Subscript::Index(index) => self.assigned_position(vm, index)?,
            Subscript::Slice(bounds) => return self.assign_slice(vm, bounds, value),
        };
        // Converting the value can shorten the array.
        let (bits, position) = (self.element.encode(vm, value)?, self.assigned_position(vm, position as isize)?);
        write_bits(&mut self.store.pin()[self.bytes_of(position..position + 1)], bits, Endian::NATIVE);
        Ok(())
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        match Self::subscript(vm, key)? {
            Subscript::Index(index) => {
                self.assigned_position(vm, index).and_then(|at| self.splice(vm, at..at + 1, &[]))
            }
            Subscript::Slice(bounds) => {
                let range = bounds.within(self.len());
                self.resizing(vm, range.len > 0)?.remove_items(vm, range, self.element.size())
            }
        }
    }

    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        Ok(self.find(vm, key, 0..usize::MAX)?.is_some())
    }

    fn __concat__(&self, vm: &Vm, other: &Value) -> PyResult<Array> {
        let (other, sum) =
            (self.like(vm, other, "can only append array (not \"{}\") to array", MISMATCH)?, self.__copy__(vm)?);
        sum.store.extend(vm, &other.store.pin()).map(|()| sum)
    }

    fn __iconcat__(this: Ref<Self>, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        let other = this.like(
            vm,
            other,
            "can only extend array with array (not \"{}\")",
            "can only extend with array of same kind",
        )?;
        this.push_bytes(vm, &other.tobytes(vm)?)?;
        Ok(this)
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        Self::__irepeat__(Ref::new(vm, self.__copy__(vm)?), vm, count)
    }

    fn __irepeat__(this: Ref<Self>, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        this.resizing(vm, count != 1 && this.len() > 0)?.repeat(vm, count.max(0) as usize)?;
        Ok(this)
    }

    fn __iter__(this: Ref<Self>) -> ArrayIterator {
        ArrayIterator { position: Cell::new(0), array: Some(this).into() }
    }

    fn __buffer__(this: &Obj<Self>, _request: i32) -> Export {
        let mut export = ByteStore::export(this, |array| &array.store);
        let format =
            CString::new([if this.element.is_character() { b'w' } else { this.element.code }]).unwrap_or_default();
        export.reinterpret(format.into(), this.element.size(), Extents::from([this.len() as isize]));
        export
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(this: &Value, vm: &Vm, buffer: &Value) -> PyResult<()> {
        buffer::release_view_of(vm, this, buffer)
    }

    /// Return a new array with the same items.
    fn __copy__(&self, vm: &Vm) -> PyResult<Array> {
        Ok(Self { store: ByteStore::copy_of(vm, &self.store.pin())?, element: self.element })
    }

    /// Return a new array with the same items.
    fn __deepcopy__(&self, vm: &Vm, _memo: &Value) -> PyResult<Array> {
        self.__copy__(vm)
    }

    /// Return what a protocol of pickle needs to rebuild the array.
    fn __reduce_ex__(this: &Obj<Self>, vm: &Vm, protocol: &Value) -> PyResult {
        if !protocol.is_a::<Int>() {
            raise!(vm, TypeError, "__reduce_ex__ argument should be an integer");
        }
        let state = vm.getattr_opt(&this.as_value(), name!(vm, "__dict__"))?;
        if vm.to_isize(protocol)? < 3 {
            return Ok((this.class(), (this.typecode(vm), this.tolist(vm)?), state).into_value(vm));
        }
        let rebuild = vm.import_from("array", "_array_reconstructor")?;
        Ok((rebuild, (this.class(), this.typecode(vm), this.element.machine_format(), this.tobytes(vm)?), state)
            .into_value(vm))
    }

    /// Return the size in memory, in bytes.
    fn __sizeof__(this: &Obj<Self>) -> usize {
        this.class().raw().basic_size as usize + this.store.capacity().saturating_sub(1)
    }

    /// Add an item at the end.
    fn append(&self, vm: &Vm, v: &Value) -> PyResult<()> {
        self.push_bits(vm, self.element.encode(vm, v)?)
    }

    /// Add the items of an iterable, or of an array of the same type, at the end.
    fn extend(this: Ref<Self>, vm: &Vm, bb: &Value) -> PyResult<()> {
        if bb.is_a::<Self>() { Self::__iconcat__(this, vm, bb).map(drop) } else { this.push_all(vm, bb) }
    }

    /// Put v before the item at position i.
    fn insert(&self, vm: &Vm, i: isize, v: &Value) -> PyResult<()> {
        let item = &mut [0; 8][..self.element.size()];
        write_bits(item, self.element.encode(vm, v)?, Endian::NATIVE);
        let position = clamp_index(i, self.len());
        self.splice(vm, position..position, item)
    }

    /// Remove the item at position i, by default the last, and return it.
    #[signature(i = -1, /)]
    fn pop(&self, vm: &Vm, i: isize) -> PyResult<Option<Value>> {
        let complaint = if self.len() == 0 { "pop from empty array" } else { "pop index out of range" };
        let position = resolve_index(i, self.len()).ok_or_else(|| error!(vm, IndexError, "{complaint}"))?;
        let item = self.get(vm, position)?;
        self.splice(vm, position..position + 1, &[]).map(|()| item)
    }

    /// Remove the first item that equals v, or raise ValueError.
    fn remove(&self, vm: &Vm, v: &Value) -> PyResult<()> {
        let position = self
            .find(vm, v, 0..usize::MAX)?
            .ok_or_else(|| error!(vm, ValueError, "array.remove(x): x not in array"))?;
        self.splice(vm, position.min(self.len())..self.len().min(position + 1), &[])
    }

    /// Remove all the items.
    fn clear(&self, vm: &Vm) -> PyResult<()> {
        self.splice(vm, 0..self.len(), &[])
    }

    /// Return how many items equal v.
    fn count(&self, vm: &Vm, v: &Value) -> PyResult<usize> {
        self.items(vm).try_fold(0, |count, item| Ok(count + usize::from(vm.equal(&item?, v)?)))
    }

    /// Return the first position of v, or raise ValueError.
    fn index(&self, vm: &Vm, v: &Value, start: Option<SliceIndex>, stop: Option<SliceIndex>) -> PyResult<usize> {
        let range = search_range(start, stop, self.len());
        self.find(vm, v, range.start.min(self.len())..range.end)?
            .ok_or_else(|| error!(vm, ValueError, "array.index(x): x not in array"))
    }

    /// Reverse the order of the items, in place.
    fn reverse(&self) {
        self.store.pin().reverse();
        self.byteswap();
    }

    /// Reverse the order of the bytes of each item, in place.
    fn byteswap(&self) {
        self.store.pin().chunks_mut(self.element.size()).for_each(<[u8]>::reverse);
    }

    /// Return the address of the items, and their number.
    fn buffer_info(&self) -> (usize, usize) {
        (if self.len() == 0 { 0 } else { self.store.contents().addr().get() }, self.len())
    }

    /// Add the items that some bytes represent.
    fn frombytes(&self, vm: &Vm, buffer: &Value) -> PyResult<()> {
        let export = vm.export(buffer, flags::SIMPLE)?;
        match export.as_bytes(buffer::Order::C).filter(|_| export.item_size() == 1) {
            Some(bytes) => self.push_bytes(vm, bytes),
            None => raise!(vm, TypeError, "a bytes-like object is required"),
        }
    }

    /// Return the bytes that represent the items.
    fn tobytes(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(&self.store.pin())
    }

    /// Add n items read from a binary file. If it has fewer, add those and raise EOFError.
    fn fromfile(&self, vm: &Vm, f: &Value, n: isize) -> PyResult<()> {
        let count = usize::try_from(n).map_err(|_| error!(vm, ValueError, "negative count"))?;
        let size = n.checked_mul(self.element.size() as isize).ok_or_else(|| vm.memory_error())?;
        let bytes = vm.call_method(f, name!(vm, "read"), &[size.into_value(vm)])?;
        let bytes = bytes.downcast::<Bytes>().ok_or_else(|| error!(vm, TypeError, "read() didn't return bytes"))?;
        self.push_bytes(vm, bytes)?;
        if bytes.len() != count * self.element.size() {
            raise!(vm, EOFError, "read() didn't return enough bytes");
        }
        Ok(())
    }

    /// Write the bytes that represent the items to a binary file.
    fn tofile(&self, vm: &Vm, f: &Value) -> PyResult<()> {
        const BLOCK: usize = 64 << 10;
        for start in (0..self.store.len()).step_by(BLOCK).take_while(|&start| start < self.store.len()) {
            let block = vm.new_bytes(&self.store.pin()[start..self.store.len().min(start + BLOCK)])?;
            vm.call_method(f, name!(vm, "write"), &[block.into()])?;
        }
        Ok(())
    }

    /// Add the items of a list: all of them or, after an error, none.
    fn fromlist(&self, vm: &Vm, list: &Value) -> PyResult<()> {
        let list = list.downcast::<List>().ok_or_else(|| error!(vm, TypeError, "arg must be list"))?;
        let (length, added) = (list.len(), Self::empty(self.element));
        for item in list.iter() {
            added.append(vm, &item)?;
            if list.len() != length {
                raise!(vm, RuntimeError, "list changed size during iteration");
            }
        }
        self.push_bytes(vm, &added.store.pin())
    }

    /// Return the items as a list.
    fn tolist(&self, vm: &Vm) -> PyResult<Ref<List>> {
        let list = List::with_capacity(vm, self.len())?;
        self.items(vm).try_for_each(|item| list.push(vm, item?))?;
        Ok(list)
    }

    /// Add the characters of a string.
    fn fromunicode(&self, vm: &Vm, ustr: &Str) -> PyResult<()> {
        self.require_characters(vm, "fromunicode")?;
        ustr.text().chars().try_for_each(|code| self.push_bits(vm, code.into()))
    }

    /// Return the characters as a string.
    fn tounicode(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        self.require_characters(vm, "tounicode")?;
        Str::from_buf(
            vm,
            self.store.pin().chunks(4).map(|item| Element::code_point(vm, item)).collect::<PyResult<_>>()?,
        )
    }

    /// The character that names the type of the items.
    #[getter]
    fn typecode(&self, vm: &Vm) -> Ref<Str> {
        Str::from_char(vm, self.element.code.into())
    }

    /// The size of one item, in bytes.
    #[getter]
    fn itemsize(&self) -> usize {
        self.element.size()
    }
}

#[builtin(name = "array.arrayiterator", with(ITERATOR))]
struct ArrayIterator {
    position: Cell<usize>,
    array: Field<Option<Ref<Array>>>,
}

iterator_class!(ArrayIterator);

#[builtin]
impl ArrayIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(array) = self.array.get().filter(|array| self.position.get() < array.len()) else {
            self.array.set(None);
            return Ok(None);
        };
        array.get(vm, self.position.replace(self.position.get() + 1))
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let state = || Ok(self.array.get().map(|array| (array.into(), Some(self.position.get().into_value(vm)))));
        vm.reduce_iterator("iter", vm.new_tuple([]).into(), state)
    }

    fn __setstate__(&self, position: isize) {
        self.array.get().inspect(|array| self.position.set((position.max(0) as usize).min(array.len())));
    }
}
