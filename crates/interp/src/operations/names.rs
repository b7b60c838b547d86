//! The rarer things that code does with names, and the errors for those that are missing.

use super::{done, expect, name_at};
use crate::frame::Activation;
use crate::sites::{load_uncached, undefined};
use krait_bytecode::local_kind;
use krait_runtime::prelude::*;

/// Records the name in a `NameError`, for suggestions.
pub fn name_error(error: Error, name: &Str) -> Error {
    error.exception().as_value().downcast::<NameError>().inspect(|error| error.name.set(Some(name.to_value())));
    error
}

#[cold]
pub fn unbound_variable(vm: &Vm, code: &Code, index: usize) -> Error {
    let name = code.local_names()[index].downcast::<Str>().expect("a code object's names are strings");
    if code.local_kinds()[index] & local_kind::FREE == 0 {
        return error!(
            vm,
            UnboundLocalError, "cannot access local variable '{name}' where it is not associated with a value"
        );
    }
    let complaint = "where it is not associated with a value in enclosing scope";
    name_error(error!(vm, NameError, "cannot access free variable '{name}' {complaint}"), name)
}

pub fn namespace(vm: &Vm, frame: Activation) -> PyResult {
    frame.namespace().ok_or_else(|| error!(vm, SystemError, "no locals found"))
}

pub fn set_up_annotations(vm: &Vm, frame: Activation, _: u32, _: &[Value]) -> PyResult {
    let (namespace, key) = (namespace(vm, frame)?, name!(vm, "__annotations__").as_value());
    match vm.getitem_opt(&namespace, &key)? {
        Some(_) => Ok(Value::none()),
        None => done(vm.setitem(&namespace, &key, Dict::new(vm).as_value())),
    }
}

pub fn delete_name(vm: &Vm, frame: Activation, arg: u32, _: &[Value]) -> PyResult {
    let name = name_at(frame, arg);
    done(vm.delitem(&namespace(vm, frame)?, &name.as_value())).map_err(|_| undefined(vm, name))
}

pub fn delete_global(vm: &Vm, frame: Activation, arg: u32, _: &[Value]) -> PyResult {
    let name = name_at(frame, arg);
    frame.as_ref().globals().remove(vm, &name.as_value())?.ok_or_else(|| undefined(vm, name))
}

pub fn empty_cell(vm: &Vm, frame: Activation, arg: u32, operands: &[Value]) -> PyResult {
    expect::<CellObject>(vm, &operands[0])?
        .contents
        .take()
        .ok_or_else(|| unbound_variable(vm, frame.code(), arg as usize))
}

pub fn load_from_mapping_or_cell(vm: &Vm, frame: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let (cell, index) = (expect::<CellObject>(vm, &operands[0])?, arg as usize);
    let found = vm.getitem_opt(&operands[1], &frame.code().local_names()[index])?;
    found.or_else(|| cell.contents.get()).ok_or_else(|| unbound_variable(vm, frame.code(), index))
}

pub fn load_from_mapping_or_globals(vm: &Vm, frame: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let name = name_at(frame, arg);
    vm.getitem_opt(&operands[0], &name.as_value())?
        .map_or_else(|| load_uncached(vm, frame.as_ref().function(), name, false), Ok)
}

pub fn import(vm: &Vm, frame: Activation, arg: u32, operands: &[Value]) -> PyResult {
    let (globals, locals) = (frame.as_ref().globals().as_value(), frame.namespace().unwrap_or_default());
    vm.import_name(&name_at(frame, arg).as_value(), globals, &locals, &operands[1], &operands[0])
}
