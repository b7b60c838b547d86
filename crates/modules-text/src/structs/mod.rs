//! `_struct`: values to and from C structures.

mod layout;

use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use layout::Layout;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

static ERROR: ErrorClass = ErrorClass { name: "struct.error", base: Exception::class, doc: "" };
const MAX_CACHED: usize = 100;

struct Compiled {
    format: String,
    layout: Layout,
}

/// A compiled format, which packs values into bytes and unpacks them.
#[builtin(name = "_struct.Struct", subclassable, weakref)]
#[derive(Default)]
struct Struct {
    /// The size and the number of values, where C code that knows CPython's layout reads them.
    c_counts: Cell<[usize; 2]>,
    /// Shared, because converting a value can initialise the object again.
    compiled: Field<Option<Rc<Compiled>>>,
}

impl Struct {
    #[inline]
    fn compiled(&self, vm: &Vm) -> PyResult<Rc<Compiled>> {
        self.compiled.get().ok_or_else(|| error!(vm, RuntimeError, "Struct object is not initialized"))
    }
}

#[builtin]
impl Struct {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(format)]
    fn __init__(&self, vm: &Vm, format: &Value) -> PyResult<()> {
        let format = match format.downcast::<Str>() {
            Some(text) => vm.encode(text, "ascii", "strict")?,
            None => format.clone().into_ref().map_err(|other| {
                error!(
                    vm,
                    TypeError,
                    "Struct() argument 1 must be a str or bytes object, not {}",
                    other.class().short_name()
                )
            })?,
        };
        let layout = Layout::parse(vm, &format)?;
        self.c_counts.set([layout.size, layout.field_count]);
        self.compiled.set(Some(Rc::new(Compiled { format: format.text().to_string(), layout })));
        Ok(())
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let format = vm.repr(&this.compiled(vm)?.format.as_str().into_value(vm))?;
        Ok(format!("{}({format})", this.class().short_name()))
    }

    /// Return the values as bytes.
    fn pack(&self, vm: &Vm, values: &[Value]) -> PyResult<Ref<Bytes>> {
        let layout = &self.compiled(vm)?.layout;
        layout.check_count(vm, "pack", values)?;
        Bytes::build(vm, layout.size, |out| layout.pack(vm, values, out).map(|()| layout.size))
    }

    /// Take a writable buffer, an offset and values, and write the values there.
    fn pack_into(&self, vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let layout = &self.compiled(vm)?.layout;
        let [buffer, offset, values @ ..] = arguments else {
            let missing = if arguments.is_empty() { "buffer" } else { "offset" };
            return Err(ERROR.error(vm, format_args!("pack_into expected {missing} argument")));
        };
        layout.check_count(vm, "pack_into", values)?;
        let mut buffer = vm.writable_buffer(buffer).map_err(|_| {
            error!(vm, TypeError, "argument must be read-write bytes-like object, not {}", buffer.type_name())
        })?;
        let start = locate(vm, vm.to_index_sized(offset, IndexError::class())?, layout.size, buffer.len(), true)?;
        let out = &mut buffer[start..start + layout.size];
        out.fill(0);
        layout.pack(vm, values, out)
    }

    /// Return the values in a buffer of exactly the right size.
    fn unpack(&self, vm: &Vm, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        let layout = &self.compiled(vm)?.layout;
        if buffer.len() != layout.size {
            return Err(ERROR.error(vm, format_args!("unpack requires a buffer of {} bytes", layout.size)));
        }
        layout.unpack(vm, &buffer)
    }

    /// Return the values at an offset in a buffer.
    #[signature(buffer, offset = 0)]
    fn unpack_from(&self, vm: &Vm, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        let layout = &self.compiled(vm)?.layout;
        layout.unpack(vm, &buffer[locate(vm, offset, layout.size, buffer.len(), false)?..][..layout.size])
    }

    /// Return an iterator over the records that fill a buffer.
    fn iter_unpack(&self, vm: &Vm, buffer: &Value) -> PyResult<Records> {
        let compiled = self.compiled(vm)?;
        let size @ 1.. = compiled.layout.size else {
            return Err(ERROR.error(vm, "cannot iteratively unpack with a struct of length 0"));
        };
        let buffer = vm.buffer(buffer)?;
        if !buffer.len().is_multiple_of(size) {
            return Err(
                ERROR.error(vm, format_args!("iterative unpacking requires a buffer of a multiple of {size} bytes"))
            );
        }
        Ok(Records { compiled, remaining: Cell::new(buffer.len() / size), buffer: Some(buffer).into() })
    }

    /// The format, as a string.
    #[getter]
    fn format(&self, vm: &Vm) -> PyResult<String> {
        Ok(self.compiled(vm)?.format.clone())
    }

    /// Return the size in memory, in bytes.
    fn __sizeof__(&self, vm: &Vm) -> PyResult<usize> {
        Ok(size_of::<Obj<Self>>() + size_of::<Compiled>() + self.compiled(vm)?.layout.heap_size())
    }

    /// The number of bytes in a record.
    #[getter]
    fn size(&self) -> isize {
        self.compiled.get().map_or(-1, |compiled| compiled.layout.size as isize)
    }
}

/// Where a record starts, for an offset that may count from the end.
#[inline]
fn locate(vm: &Vm, offset: isize, size: usize, length: usize, is_packing: bool) -> PyResult<usize> {
    let (function, lack, verb) =
        if is_packing { ("pack_into", "no space", "pack") } else { ("unpack_from", "not enough data", "unpack") };
    let message = match if offset < 0 { length.checked_add_signed(offset) } else { Some(offset as usize) } {
        _ if offset < 0 && offset.unsigned_abs() < size => format!("{lack} to {verb} {size} bytes at offset {offset}"),
        None => format!("offset {offset} out of range for {length}-byte buffer"),
        Some(start) if start + size <= length => return Ok(start),
        Some(start) => format!(
            "{function} requires a buffer of at least {} bytes for {verb}ing {size} bytes at offset {start} \
             (actual buffer size is {length})",
            start + size
        ),
    };
    Err(ERROR.error(vm, message))
}

#[builtin(name = "_struct.unpack_iterator", with(ITERATOR))]
struct Records {
    compiled: Rc<Compiled>,
    remaining: Cell<usize>,
    buffer: Field<Option<Buffer>>,
}

iterator_class!(Records);

#[builtin]
impl Records {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Ref<Tuple>>> {
        let Some(buffer) = self.buffer.take().filter(|_| self.remaining.get() > 0) else { return Ok(None) };
        let layout = &self.compiled.layout;
        let start = buffer.len() - self.remaining.replace(self.remaining.get() - 1) * layout.size;
        let record = layout.unpack(vm, &buffer[start..start + layout.size]);
        self.buffer.set(Some(buffer));
        record.map(Some)
    }

    fn __length_hint__(&self) -> usize {
        self.remaining.get()
    }
}

/// The formats that the module's functions have been given: strings and bytes apart, so that they are never compared.
#[derive(Default)]
struct Cache([OnceCell<Ref<Dict>>; 2]);

fn cached(vm: &Vm, format: &Value) -> PyResult<Ref<Struct>> {
    let cache = vm.state::<Cache>().0[usize::from(format.is_a::<Str>())].get_or_init(|| Dict::new(vm));
    if let Some(Ok(known)) = cache.get(vm, format)?.map(Value::into_ref) {
        return Ok(known);
    }
    let compiled = Ref::new(vm, Struct::default());
    compiled.__init__(vm, format)?;
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.set(vm, format.clone(), compiled.to_value()).map(|()| compiled)
}

/// Conversions between values and the bytes of C structures.
///
/// A format may start with a byte order: '@' (native, aligned), '=' (native), '<' (little), '>' or '!' (big). Then come
/// codes, each after an optional count: x padding, c char, ? bool, b h i l q n signed integers (capitals are unsigned),
/// e f d floats, F D complex numbers, s bytes, p bytes with a length, P pointer.
#[builtin(module = "_struct", classes(Struct))]
pub mod module {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "error", ERROR.get(vm)?);
        Ok(())
    }

    /// Return the number of bytes in a record of the format.
    fn calcsize(vm: &Vm, format: &Value) -> PyResult<isize> {
        Ok(cached(vm, format)?.size())
    }

    /// Return the values as bytes.
    fn pack(vm: &Vm, format: &Value, values: &[Value]) -> PyResult<Ref<Bytes>> {
        cached(vm, format)?.pack(vm, values)
    }

    /// Take a format, a writable buffer, an offset and values, and write the values there.
    fn pack_into(vm: &Vm, format: &Value, arguments: &[Value]) -> PyResult<()> {
        cached(vm, format)?.pack_into(vm, arguments)
    }

    /// Return the values in a buffer of exactly the right size.
    fn unpack(vm: &Vm, format: &Value, buffer: Buffer) -> PyResult<Ref<Tuple>> {
        cached(vm, format)?.unpack(vm, buffer)
    }

    /// Return the values at an offset in a buffer.
    #[signature(format, /, buffer, offset = 0)]
    fn unpack_from(vm: &Vm, format: &Value, buffer: Buffer, offset: isize) -> PyResult<Ref<Tuple>> {
        cached(vm, format)?.unpack_from(vm, buffer, offset)
    }

    /// Return an iterator over the records that fill a buffer.
    fn iter_unpack(vm: &Vm, format: &Value, buffer: &Value) -> PyResult<Records> {
        cached(vm, format)?.iter_unpack(vm, buffer)
    }

    /// Forget the compiled formats.
    fn _clearcache(vm: &Vm) {
        vm.state::<Cache>().0.iter().filter_map(OnceCell::get).for_each(|cache| cache.clear());
    }
}
