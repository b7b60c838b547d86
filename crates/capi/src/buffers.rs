//! The buffer protocol and memory views.

use crate::boundary::*;
use crate::c_data::call_in;
use crate::classes::{GET_BUFFER, RELEASE_BUFFER};
use krait_modules_pickle::PickleBuffer;
use krait_runtime::buffer::{Export, Order, RawBuffer, check_request, flags, flags::WRITE_ACCESS, release_view_of};
use krait_runtime::native::{Effects, NativeDef};
use krait_runtime::types::MemoryView;

pub type GetBuffer = unsafe extern "C" fn(Ptr, *mut RawBuffer, c_int) -> c_int;

/// Describes `export` in `view`, leaving out what the request does not ask for. The view owns it from then on.
pub unsafe fn hand_over(
    vm: &Vm,
    exporter: &Value,
    export: Export,
    view: *mut RawBuffer,
    request: c_int,
) -> PyResult<()> {
    let asks = |flag: c_int| request & flag == flag;
    let (in_c_order, in_fortran_order) = (export.is_contiguous(Order::C), export.is_contiguous(Order::Fortran));
    if view.is_null() {
        raise!(vm, BufferError, "getbuffer: view==NULL argument is obsolete");
    }
    if asks(flags::WRITABLE) && export.is_read_only() {
        raise!(vm, BufferError, "Object is not writable.");
    }
    if !in_c_order
        && (asks(flags::C_CONTIGUOUS) || !asks(flags::STRIDES) || asks(flags::ANY_CONTIGUOUS) && !in_fortran_order)
    {
        raise!(vm, BufferError, "underlying buffer is not C-contiguous");
    }
    if asks(flags::F_CONTIGUOUS) && !in_fortran_order {
        raise!(vm, BufferError, "underlying buffer is not Fortran contiguous");
    }
    let export = Box::into_raw(Box::new(export));
    let full = (*export).describe();
    *view = RawBuffer {
        exporter: exporter.clone().into_raw(),
        format: if asks(flags::FORMAT) { full.format } else { null() },
        dimensions: if asks(flags::SHAPE) { full.dimensions } else { 1 },
        shape: if asks(flags::SHAPE) { full.shape } else { null() },
        strides: if asks(flags::STRIDES) { full.strides } else { null() },
        suboffsets: if asks(flags::INDIRECT) { full.suboffsets } else { null() },
        internal: export.cast(),
        ..full
    };
    Ok(())
}

/// The `bf_releasebuffer` that goes with [`hand_over`].
pub unsafe extern "C" fn take_back(_exporter: Ptr, view: *mut RawBuffer) {
    let export = std::mem::replace(&mut (*view).internal, null_mut());
    drop((!export.is_null()).then(|| Box::from_raw(export.cast::<Export>())));
}

/// Borrows the memory of an exposed object through a C function.
pub unsafe fn borrow_from(vm: &Vm, get: GetBuffer, exporter: &Value, request: c_int) -> PyResult<Export> {
    // The view can point into itself, so it must not move.
    let mut view = Box::<RawBuffer>::new_zeroed().assume_init();
    check(vm, get(pointer(exporter), &mut *view, request))?;
    let description = *view;
    // The loan takes over the view's reference, so that the collector sees it. The owner need not be `exporter`.
    let owner = Value::from_nullable(description.exporter).unwrap_or_default();
    let release = move || {
        view.exporter.pointer().as_ref().inspect(|owner| owner.retain());
        PyBuffer_Release(&mut *view);
    };
    Ok(Export::foreign(owner, &description, Box::new(release)))
}

/// The method of a class that has `bf_releasebuffer`.
pub static RELEASE_METHOD: NativeDef = NativeDef {
    name: "__release_buffer__",
    doc: "Release a view that __buffer__ returned.",
    text_signature: "($self, buffer, /)",
    effects: Effects::any(),
    call: |vm, exporter, args| match args.without_keywords(vm, "__release_buffer__")? {
        [view] => release_view_of(vm, exporter, view).map(|()| Value::none()),
        others => Err(vm.wrong_argument_count("__release_buffer__", 1..=1, others.len())),
    },
};

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyBuffer_Release(view: *mut RawBuffer) {
    let Some(exporter) = Value::from_nullable((*view).exporter) else { return };
    if let Some(release) = RELEASE_BUFFER.function::<unsafe extern "C" fn(Ptr, *mut RawBuffer)>(exporter.class()) {
        release(pointer(&exporter), view);
    }
    (*view).exporter = RawValue::NULL;
}

fn has_order(export: &Export, order: c_int) -> bool {
    let orders = [(b'C', Order::C), (b'F', Order::Fortran)];
    orders.into_iter().any(|(letter, meant)| [letter, b'A'].contains(&(order as u8)) && export.is_contiguous(meant))
}

/// Where a memory view keeps its `Py_buffer`.
const VIEW_OFFSET: usize = 56;

fn as_pickle_buffer<'a>(vm: &Vm, object: &'a Value) -> PyResult<&'a Obj<PickleBuffer>> {
    object.downcast().ok_or_else(|| error!(vm, TypeError, "expected PickleBuffer, {} found", object.type_name()))
}

fn contiguous_strides(shape: &[isize], item_size: isize, order: c_int) -> Vec<isize> {
    let faster = |axis: usize| if order as u8 == b'F' { &shape[..axis] } else { &shape[axis + 1..] };
    (0..shape.len()).map(|axis| item_size * faster(axis).iter().product::<isize>()).collect()
}

/// The address of an item of a view that has strides.
unsafe fn locate(view: &RawBuffer, indices: &[isize]) -> *mut u8 {
    indices.iter().enumerate().fold(view.data, |start, (axis, index)| {
        let place = start.offset(index * *view.strides.add(axis));
        match view.suboffsets.as_ref().map(|_| *view.suboffsets.add(axis)) {
            Some(offset @ 0..) => place.cast::<*mut u8>().read_unaligned().offset(offset),
            _ => place,
        }
    })
}

/// Gives the address, the offset in a flat copy, and the size of each piece of a view's first `length` bytes.
unsafe fn for_each_run(view: &RawBuffer, order: c_int, length: isize, mut visit: impl FnMut(*mut u8, usize, usize)) {
    let length = length.min(view.len) as usize;
    if view.shape.is_null() || PyBuffer_IsContiguous(view, order) == 1 {
        return visit(view.data, 0, length);
    }
    let shape = array(view.shape, view.dimensions as usize);
    let (implied, steps) =
        (contiguous_strides(shape, view.item_size, b'C'.into()), contiguous_strides(shape, 1, order));
    let view = RawBuffer { strides: if view.strides.is_null() { implied.as_ptr() } else { view.strides }, ..*view };
    let (mut indices, item_size) = (vec![0; shape.len()], view.item_size as usize);
    for item in 0..length / item_size {
        (0..shape.len()).for_each(|axis| indices[axis] = item as isize / steps[axis] % shape[axis]);
        visit(locate(&view, &indices), item * item_size, item_size);
    }
}

c_api! { vm =>
    fn PyObject_CheckBuffer(object: Arg) -> bool { Ok(vm.has_buffer(&object)) }

    fn PyObject_GetBuffer(object: Arg, view: *mut RawBuffer, request: c_int) -> c_int {
        check_request(vm, request)?;
        Ok(match (object.exact::<Bytes>(), GET_BUFFER.function::<GetBuffer>(object.class())) {
            (Some(bytes), _) => {
                PyBuffer_FillInfo(view, pointer(&object), bytes.data(), bytes.len() as isize, 1, request)
            }
            (None, Some(get)) => get(pointer(&object), view, request),
            (None, None) => raise!(vm, TypeError, "a bytes-like object is required, not '{}'", object.type_name()),
        })
    }

    fn PyBuffer_FillInfo(
        view: *mut RawBuffer,
        exporter: Option<Arg>,
        data: *mut u8,
        len: isize,
        is_read_only: bool,
        request: c_int,
    ) -> () {
        let asks = |flag: c_int| request & flag == flag;
        if view.is_null() {
            raise!(vm, BufferError, "PyBuffer_FillInfo: view==NULL argument is obsolete");
        }
        check_request(vm, request)?;
        if asks(flags::WRITABLE) && is_read_only {
            raise!(vm, BufferError, "Object is not writable.");
        }
        *view = RawBuffer {
            data,
            len,
            item_size: 1,
            is_read_only: is_read_only.into(),
            dimensions: 1,
            suboffsets: null(),
            internal: null_mut(),
            exporter: exporter.map_or(RawValue::NULL, |exporter| exporter.clone().into_raw()),
            format: if asks(flags::FORMAT) { c"B".as_ptr() } else { null() },
            shape: if asks(flags::SHAPE) { &raw const (*view).len } else { null() },
            strides: if asks(flags::STRIDES) { &raw const (*view).item_size } else { null() },
        };
        Ok(())
    }

    fn PyBuffer_IsContiguous(view: *const RawBuffer, order: c_int) -> bool {
        let view = &*view;
        let is_flat =
            view.len == 0 || view.dimensions <= 1 && view.strides.as_ref().is_none_or(|&step| step == view.item_size);
        let is_in_order = || has_order(&Export::foreign(Value::none(), view, Box::new(|| ())), order);
        Ok(view.suboffsets.is_null() && (is_flat && b"CFA".contains(&(order as u8)) || is_in_order()))
    }

    fn PyBuffer_GetPointer(view: *const RawBuffer, indices: *const isize) -> *mut c_void {
        Ok(locate(&*view, array(indices, (*view).dimensions as usize)).cast())
    }

    fn PyBuffer_SizeFromFormat(format: Utf8) -> isize {
        vm.to_isize(&call_in(vm, "_struct", "calcsize", &[format.into_value(vm)])?)
    }

    fn PyBuffer_FillContiguousStrides(
        dimensions: c_int,
        shape: *const isize,
        strides: *mut isize,
        item_size: c_int,
        order: c_int,
    ) -> () {
        let filled = contiguous_strides(array(shape, dimensions as usize), item_size as isize, order);
        strides.copy_from_nonoverlapping(filled.as_ptr(), filled.len());
        Ok(())
    }

    fn PyBuffer_ToContiguous(out: *mut u8, view: *const RawBuffer, length: isize, order: c_int) -> () {
        if length != (*view).len {
            raise!(vm, ValueError, "PyBuffer_ToContiguous: len != view->len");
        }
        for_each_run(&*view, order, length, |run, offset, size| out.add(offset).copy_from(run, size));
        Ok(())
    }

    fn PyBuffer_FromContiguous(view: *const RawBuffer, source: *const u8, length: isize, order: c_int) -> () {
        for_each_run(&*view, order, length, |run, offset, size| run.copy_from(source.add(offset), size));
        Ok(())
    }

    fn PyObject_CopyData(target: Arg, source: Arg) -> () {
        if !vm.has_buffer(&target) || !vm.has_buffer(&source) {
            raise!(vm, TypeError, "both destination and source must be bytes-like objects");
        }
        let target = vm.export(&target, flags::FULL_READ_ONLY | flags::WRITABLE)?;
        let bytes = vm.export(&source, flags::FULL_READ_ONLY)?.to_bytes(vm, Order::C)?;
        if target.len() < bytes.len() {
            raise!(vm, BufferError, "destination is too small to receive data from source");
        }
        check(vm, PyBuffer_FromContiguous(&target.describe(), bytes.data(), bytes.len() as isize, b'C'.into()))
            .map(drop)
    }

    fn PyMemoryView_FromBuffer(view: *const RawBuffer) -> Ref<MemoryView> {
        if (*view).data.is_null() {
            raise!(vm, ValueError, "PyMemoryView_FromBuffer(): info->buf must not be NULL");
        }
        MemoryView::from_checked_export(vm, Export::foreign(Value::none(), &*view, Box::new(|| ())))
    }

    fn PyPickleBuffer_FromObject(object: Arg) -> Value {
        vm.call_with(&PickleBuffer::class().as_value(), &[&object])
    }

    fn PyPickleBuffer_Release(buffer: Arg) -> () { as_pickle_buffer(vm, &buffer).map(|buffer| buffer.view.set(None)) }

    fn PyPickleBuffer_GetBuffer(buffer: Arg) -> *const RawBuffer {
        let view = as_pickle_buffer(vm, &buffer)?.view.get();
        let view = view.ok_or_else(|| error!(vm, ValueError, "operation forbidden on released PickleBuffer object"))?;
        Ok(pointer(view.as_value()).byte_add(VIEW_OFFSET).cast_const().cast())
    }

    fn PyMemoryView_FromObject(object: Arg) -> Ref<MemoryView> { MemoryView::of(vm, &object) }

    fn PyMemoryView_FromMemory(data: *mut u8, len: usize, access: c_int) -> Ref<MemoryView> {
        Ok(MemoryView::from_export(vm, Export::of_bytes(Value::none(), data, len, access != WRITE_ACCESS)))
    }

    fn PyMemoryView_GetContiguous(object: Arg, access: c_int, order: c_int) -> Ref<MemoryView> {
        let view = MemoryView::of(vm, &object)?;
        let window = view.window(vm)?;
        match access {
            WRITE_ACCESS if window.is_read_only() => raise!(vm, BufferError, "underlying buffer is not writable"),
            _ if has_order(&window, order) => return Ok(view.clone()),
            WRITE_ACCESS => {
                raise!(vm, BufferError, "writable contiguous buffer requested for a non-contiguous object.")
            }
            _ => {}
        }
        let is_fortran = order as u8 == b'F';
        let copy = window.to_bytes(vm, if is_fortran { Order::Fortran } else { Order::C })?;
        let strides = contiguous_strides(window.shape(), window.item_size() as isize, order);
        let strides = strides.as_ptr();
        let description =
            RawBuffer { data: copy.data(), is_read_only: 1, strides, suboffsets: null(), ..window.describe() };
        Ok(MemoryView::from_export(vm, Export::foreign(copy.into(), &description, Box::new(|| ()))))
    }
}
