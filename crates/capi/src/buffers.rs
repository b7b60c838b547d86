//! The buffer protocol and memory views.

use crate::boundary::*;
use crate::classes::{GET_BUFFER, RELEASE_BUFFER};
use krait_runtime::buffer::{Export, Order, RawBuffer, flags};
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
    if !description.suboffsets.is_null() {
        PyBuffer_Release(&mut *view);
        raise!(vm, BufferError, "buffers with suboffsets are not supported");
    }
    Ok(Export::foreign(exporter.clone(), &description, Box::new(move || PyBuffer_Release(&mut *view))))
}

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

c_api! { vm =>
    fn PyObject_CheckBuffer(object: Arg) -> bool { Ok(vm.has_buffer(&object)) }

    fn PyObject_GetBuffer(object: Arg, view: *mut RawBuffer, request: c_int) -> c_int {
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
        Ok((*view).suboffsets.is_null() && has_order(&Export::foreign(Value::none(), &*view, Box::new(|| ())), order))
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
        let running_product = |stride: &mut isize, extent: &isize| Some(std::mem::replace(stride, *stride * extent));
        let fortran_strides: Vec<_> =
            window.shape().iter().scan(window.item_size() as isize, running_product).collect();
        let strides = if is_fortran { fortran_strides.as_ptr() } else { null() };
        let description = RawBuffer { data: copy.data(), is_read_only: 1, strides, ..window.describe() };
        Ok(MemoryView::from_export(vm, Export::foreign(copy.into(), &description, Box::new(|| ()))))
    }
}

/// `PyBUF_WRITE`.
const WRITE_ACCESS: c_int = 0x200;
