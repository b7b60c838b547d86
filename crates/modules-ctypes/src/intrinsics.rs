//! The functions that the `ctypes` package calls through pointers, so that their arguments are converted as any are.

use crate::ctype::{Element, Kind};
use crate::data::CData;
use crate::memory::Address;
use crate::scalar;
use krait_capi::boundary::{Ptr, from_c};
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;
use std::ffi::c_int;

pub extern "C" fn cast(target: Address, source: Address, class: Address) -> Ptr {
    from_c(|vm| {
        let (source, class) = (source.object(), class.object());
        let is_pointer = |element: &Element| match element.ctype.kind {
            Kind::Simple { scalar, .. } => scalar.is_pointer(),
            Kind::Pointer { .. } | Kind::Function(_) => true,
            _ => false,
        };
        if !Element::of(&class).is_some_and(|element| is_pointer(&element)) {
            let name = class.downcast::<Type>().map_or(class.type_name(), |class| class.name());
            raise!(vm, TypeError, "cast() argument 2 must be a pointer type, not {name}");
        }
        let result: Ref<CData> = vm.convert(&vm.call(&class, &[])?)?;
        // The result shares what the source keeps alive, and the source itself is added to that.
        if let Some(data) = source.downcast::<CData>() {
            if data.keeper(vm).is_none() {
                data.kept.set(Some(Dict::new(vm).into()));
            }
            let keeper = data.keeper(vm).unless_none().or(data.kept.get());
            if let Some(kept) = keeper.as_ref().and_then(Value::exact::<Dict>) {
                kept.set(vm, source.id().into_value(vm), source.clone())?;
            }
            result.kept.set(keeper);
        }
        result.address().point_to(target);
        Ok(result)
    })
}

pub extern "C" fn string_at(start: Address, size: c_int) -> Ptr {
    from_c(|vm| {
        vm.audit("ctypes.string_at", || (start, size))?;
        match size {
            -1 => vm.new_bytes(start.c_string()),
            ..0 => raise!(vm, SystemError, "Negative size passed to PyBytes_FromStringAndSize"),
            _ => vm.new_bytes(start.bytes(size as usize)),
        }
    })
}

pub extern "C" fn wstring_at(start: Address, size: c_int) -> Ptr {
    from_c(|vm| {
        vm.audit("ctypes.wstring_at", || (start, size))?;
        match size {
            -1 => scalar::terminated_wide_text(vm, start, usize::MAX),
            ..0 => raise!(vm, SystemError, "bad argument to internal function"),
            _ => scalar::wide_text(vm, scalar::wide_units(start).take(size as usize)),
        }
    })
}

pub extern "C" fn memoryview_at(start: Address, size: isize, is_read_only: c_int) -> Ptr {
    from_c(|vm| {
        vm.audit("ctypes.memoryview_at", || (start, size, is_read_only))?;
        let size = usize::try_from(size).map_err(|_| error!(vm, ValueError, "size must not be negative"))?;
        Ok(MemoryView::from_export(vm, start.export(Value::none(), size, is_read_only != 0, None)))
    })
}
