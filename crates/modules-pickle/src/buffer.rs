//! `PickleBuffer`: memory that protocol 5 can send beside a pickle, without a copy.

use krait_runtime::buffer::{self, Export, Extents, Order, flags};
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;

/// Marks a buffer as one that may be pickled out of band.
#[builtin(name = "pickle.PickleBuffer", export = "PyPickleBuffer_Type", weakref)]
pub struct PickleBuffer {
    /// `None` once released.
    view: Field<Option<Ref<MemoryView>>>,
}

impl PickleBuffer {
    pub fn view(&self, vm: &Vm) -> PyResult<Ref<MemoryView>> {
        self.view.get().ok_or_else(|| error!(vm, ValueError, "operation forbidden on released PickleBuffer object"))
    }
}

#[builtin]
impl PickleBuffer {
    fn __new__(vm: &Vm, buffer: &Value) -> PyResult<Self> {
        Ok(Self { view: Some(MemoryView::from_export(vm, vm.export(buffer, flags::FULL_READ_ONLY)?)).into() })
    }

    /// Return a one-dimensional view of the memory as bytes. It must be contiguous.
    fn raw(&self, vm: &Vm) -> PyResult<Ref<MemoryView>> {
        let mut export = vm.export(self.view(vm)?.as_value(), flags::FULL_READ_ONLY)?;
        if !export.is_contiguous(Order::C) && !export.is_contiguous(Order::Fortran) {
            raise!(vm, BufferError, "cannot extract raw buffer from non-contiguous buffer");
        }
        export.reinterpret(c"B".into(), 1, Extents::from_slice(&[export.len() as isize]));
        Ok(MemoryView::from_export(vm, export))
    }

    /// Let go of the memory.
    fn release(&self) {
        self.view.set(None);
    }

    /// The loan is the owner's own, so that a view of it names the owner as its `obj`.
    fn __buffer__(&self, vm: &Vm, request: i32) -> PyResult<Export> {
        vm.export(&self.view(vm)?.exporter().unwrap_or_default(), request)
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(&self, vm: &Vm, buffer: &Value) -> PyResult<()> {
        buffer::release_view_of(vm, &self.view(vm)?.exporter().unwrap_or_default(), buffer)
    }
}
