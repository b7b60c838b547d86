//! `PickleBuffer`: memory that protocol 5 can send beside a pickle, without a copy.

use krait_runtime::buffer::{self, Export, Extents, Order, flags};
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;

/// Marks a buffer as one that may be pickled out of band.
#[builtin(name = "pickle.PickleBuffer", export = "PyPickleBuffer_Type", weakref)]
pub struct PickleBuffer {
    /// `None` once released.
    pub view: Field<Option<Ref<MemoryView>>>,
}

impl PickleBuffer {
    fn owner(&self, vm: &Vm) -> PyResult {
        let owner = self.view.get().and_then(|view| view.exporter());
        owner.ok_or_else(|| error!(vm, ValueError, "operation forbidden on released PickleBuffer object"))
    }

    /// The loan is the owner's own, so that a view of it names the owner as its `obj`.
    pub fn lend(&self, vm: &Vm, request: i32) -> PyResult<Export> {
        vm.export(&self.owner(vm)?, request)
    }
}

#[builtin]
impl PickleBuffer {
    fn __new__(vm: &Vm, buffer: &Value) -> PyResult<Self> {
        Ok(Self { view: Some(MemoryView::from_export(vm, vm.export(buffer, flags::FULL_READ_ONLY)?)).into() })
    }

    /// Return a one-dimensional view of the memory as bytes. It must be contiguous.
    fn raw(&self, vm: &Vm) -> PyResult<Ref<MemoryView>> {
        let mut export = self.lend(vm, flags::FULL_READ_ONLY)?;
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

    fn __buffer__(&self, vm: &Vm, request: i32) -> PyResult<Export> {
        self.lend(vm, request)
    }

    /// Release a view that __buffer__ returned.
    fn __release_buffer__(&self, vm: &Vm, buffer: &Value) -> PyResult<()> {
        buffer::release_view_of(vm, &self.owner(vm)?, buffer)
    }
}
