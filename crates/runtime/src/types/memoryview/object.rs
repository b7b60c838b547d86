//! A view's hold on its memory. Views made from each other share one loan, which ends with the last of them.
#![allow(unsafe_code)]

use crate::buffer::{Export, Order, RawBuffer, flags};
use crate::object::{Trace, Visitor};
use crate::prelude::*;
use std::cell::{Cell, Ref as Borrow, RefCell};
use std::mem::MaybeUninit;

pub(super) const MAX_DIMENSIONS: usize = 64;

/// The loan from the original exporter.
#[builtin(name = "managedbuffer", bare)]
struct SharedLoan {
    export: Export,
}

/// A window on the memory of another object, which is not copied.
#[builtin(name = "memoryview", export = "PyMemoryView_Type", manual_trace, weakref, sequence, with(GENERIC))]
pub struct MemoryView {
    c_prefix: [usize; 2],
    /// -1 until it is computed.
    pub(super) hash: Cell<i64>,
    /// Whether it may not be lent or sliced, because it must die at a set time.
    is_restricted: bool,
    loans: Cell<usize>,
    c_view: Cell<MaybeUninit<RawBuffer>>,
    /// `None` once released. It cannot be released while it is borrowed.
    window: RefCell<Option<Export>>,
}

const _: () = assert!(std::mem::offset_of!(MemoryView, c_view) + 16 == 56);

/// A cycle through a view also passes through something mutable, so a view need never be cleared.
impl Trace for MemoryView {
    fn trace(&self, visitor: &mut Visitor) {
        self.window.trace(visitor);
    }
}

impl MemoryView {
    #[inline(always)]
    pub(super) fn around(vm: &Vm, window: Export, is_restricted: bool) -> Ref<Self> {
        let (hash, loans, c_view) = (Cell::new(-1), Cell::new(0), Cell::new(MaybeUninit::zeroed()));
        let view =
            Ref::new(vm, Self { c_prefix: [0; 2], hash, is_restricted, loans, c_view, window: Some(window).into() });
        if let Some(window) = &*view.window.borrow() {
            view.c_view
                .set(MaybeUninit::new(RawBuffer { exporter: original_exporter(window).raw(), ..window.describe() }));
        }
        view
    }

    pub(crate) fn restricted(vm: &Vm, window: Export) -> Ref<Self> {
        Self::around(vm, window, true)
    }

    pub fn from_export(vm: &Vm, export: Export) -> Ref<Self> {
        let shared = Ref::new(vm, SharedLoan { export });
        // SAFETY: the shared loan lasts until it dies.
        Self::around(vm, unsafe { shared.export.derive(shared.to_value()) }, false)
    }

    /// For a loan that C may have made.
    pub fn from_checked_export(vm: &Vm, export: Export) -> PyResult<Ref<Self>> {
        if export.shape().len() > MAX_DIMENSIONS {
            raise!(vm, ValueError, "memoryview: number of dimensions must not exceed {MAX_DIMENSIONS}");
        }
        Ok(Self::from_export(vm, export))
    }

    /// `memoryview(object)`.
    pub fn of(vm: &Vm, object: &Value) -> PyResult<Ref<Self>> {
        Self::with_flags(vm, object, flags::FULL_READ_ONLY)
    }

    pub fn with_flags(vm: &Vm, object: &Value, request: i32) -> PyResult<Ref<Self>> {
        match object.downcast::<Self>() {
            Some(view) => view.altered(vm, |_| ()),
            None if vm.has_buffer(object) => Self::from_checked_export(vm, vm.export(object, request)?),
            None => raise!(vm, TypeError, "memoryview: a bytes-like object is required, not '{}'", object.type_name()),
        }
    }

    /// The memory that the view shows.
    #[inline]
    pub fn window(&self, vm: &Vm) -> PyResult<Borrow<'_, Export>> {
        Borrow::filter_map(self.window.borrow(), Option::as_ref)
            .map_err(|_| error!(vm, ValueError, "operation forbidden on released memoryview object"))
    }

    #[inline]
    fn lendable_window(&self, vm: &Vm) -> PyResult<Borrow<'_, Export>> {
        let window = self.window(vm)?;
        if self.is_restricted {
            raise!(vm, ValueError, "cannot create new view on restricted memoryview");
        }
        Ok(window)
    }

    /// Another loan of the same items, which outlasts a release of this view.
    #[inline(always)]
    pub(super) fn share(&self, vm: &Vm) -> PyResult<Export> {
        let window = self.lendable_window(vm)?;
        // SAFETY: the exporter of an unrestricted view's window is the shared loan.
        Ok(unsafe { window.derive(window.exporter().clone()) })
    }

    pub(super) fn altered(&self, vm: &Vm, alter: impl FnOnce(&mut Export)) -> PyResult<Ref<Self>> {
        let mut window = self.share(vm)?;
        alter(&mut window);
        Ok(Self::around(vm, window, false))
    }

    pub(super) fn lend(this: &Obj<Self>, vm: &Vm, request: i32) -> PyResult<Export> {
        let (window, wants) = (this.lendable_window(vm)?, |flag| request & flag == flag);
        let (by_rows, by_columns) = (window.is_contiguous(Order::C), window.is_contiguous(Order::Fortran));
        let lacking = match () {
            () if wants(flags::WRITABLE) && window.is_read_only() => "writable",
            () if !wants(flags::INDIRECT) && !window.suboffsets().is_empty() => {
                raise!(vm, BufferError, "memoryview: underlying buffer requires suboffsets")
            }
            () if (wants(flags::C_CONTIGUOUS) || !wants(flags::STRIDES)) && !by_rows => "C-contiguous",
            () if wants(flags::F_CONTIGUOUS) && !by_columns => "Fortran contiguous",
            () if wants(flags::ANY_CONTIGUOUS) && !by_rows && !by_columns => "contiguous",
            () if wants(flags::FORMAT) && !wants(flags::SHAPE) => {
                raise!(vm, BufferError, "memoryview: cannot cast to unsigned bytes if the format flag is present")
            }
            // SAFETY: the view is not released while it has loans.
            () => return Ok(unsafe { window.derive(this.to_value()).counted(&this.loans) }),
        };
        raise!(vm, BufferError, "memoryview: underlying buffer is not {lacking}")
    }

    pub fn is_released(&self) -> bool {
        self.window.borrow().is_none()
    }

    pub(crate) fn is_restricted(&self) -> bool {
        self.is_restricted
    }

    /// The object that owns the memory, unless the view has been released.
    pub fn exporter(&self) -> Option<Value> {
        self.window.borrow().as_ref().map(|window| original_exporter(window).clone())
    }

    /// Releases a view that has no loans.
    pub(crate) fn end_loan(&self) {
        drop(self.window.take());
    }

    pub fn release(&self, vm: &Vm) -> PyResult<()> {
        let is_in_use = self.window.try_borrow_mut().is_err();
        match self.loans.get() + usize::from(is_in_use) {
            0 => self.end_loan(),
            loans => {
                raise!(vm, BufferError, "memoryview has {loans} exported buffer{}", if loans == 1 { "" } else { "s" })
            }
        }
        Ok(())
    }
}

fn original_exporter(window: &Export) -> &Value {
    window.exporter().exact::<SharedLoan>().map_or(window, |shared| &shared.export).exporter()
}
