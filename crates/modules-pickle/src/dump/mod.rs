//! From objects to pickles. The bytes are those that CPython writes.

mod containers;
mod globals;
mod memo;
mod output;
mod pickler;
mod reduce;
mod scalars;

pub use pickler::Pickler;

use crate::buffer::PickleBuffer;
use crate::{HIGHEST_PROTOCOL, opcode::*, pickling_error};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use krait_runtime::types::{FrozenSet, Set};
use memo::Memo;
use output::Output;
use std::cell::RefCell;

#[derive(Clone)]
pub struct Settings {
    /// The file's `write` method.
    write: Option<Value>,
    protocol: u8,
    fix_imports: bool,
    buffer_callback: Option<Value>,
}

impl Settings {
    pub fn new(
        vm: &Vm,
        file: Option<&Value>,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Value>,
    ) -> PyResult<Self> {
        let protocol = match protocol {
            None | Some(..0) => HIGHEST_PROTOCOL,
            Some(protocol) if protocol <= HIGHEST_PROTOCOL.into() => protocol as u8,
            Some(_) => raise!(vm, ValueError, "pickle protocol must be <= {HIGHEST_PROTOCOL}"),
        };
        let write = file.map(|file| {
            let write = vm.getattr_opt(file, name!(vm, "write"))?;
            write.ok_or_else(|| error!(vm, TypeError, "file must have a 'write' attribute"))
        });
        let write = write.transpose()?;
        if buffer_callback.is_some() && protocol < 5 {
            raise!(vm, ValueError, "buffer_callback needs protocol >= 5");
        }
        Ok(Self { write, protocol, fix_imports: fix_imports && protocol < 3, buffer_callback })
    }
}

impl Trace for Settings {
    fn trace(&self, visitor: &mut Visitor) {
        self.write.trace(visitor);
        self.buffer_callback.trace(visitor);
    }
}

/// What only a `Pickler` object can change.
#[derive(Default)]
struct Hooks {
    persistent_id: Option<Value>,
    reducer_override: Option<Value>,
    dispatch_table: Option<Value>,
}

/// Writes one pickle.
pub struct Saver<'a> {
    vm: &'a Vm,
    settings: &'a Settings,
    hooks: Hooks,
    /// Python code can reach it through the pickler, so it is borrowed only briefly.
    memo: &'a RefCell<Memo>,
    out: Output<'a>,
    protocol: u8,
    is_binary: bool,
    /// In the "fast" mode, which keeps no memo: the containers that are being written.
    open_containers: Option<Vec<RawValue>>,
}

impl<'a> Saver<'a> {
    pub fn new(vm: &'a Vm, settings: &'a Settings, memo: &'a RefCell<Memo>) -> Self {
        let (protocol, out) = (settings.protocol, Output::new(vm, settings.write.as_ref()));
        Self {
            vm,
            settings,
            hooks: Hooks::default(),
            memo,
            out,
            protocol,
            is_binary: protocol > 0,
            open_containers: None,
        }
    }

    /// Returns the pickle, unless it has gone to a file.
    pub fn run(mut self, object: &Value) -> PyResult<Vec<u8>> {
        if self.protocol >= 2 {
            self.out.instruction(PROTO, [self.protocol])?;
        }
        if self.protocol >= 4 {
            self.out.start_framing()?;
        }
        self.save(object)?;
        self.out.opcode(STOP)?;
        self.out.finish()
    }

    #[inline(always)]
    fn save(&mut self, object: &Value) -> PyResult<()> {
        if self.hooks.persistent_id.is_some() && self.save_persistent_id(object)? {
            return Ok(());
        } else if let Some(number @ 0..0x100) = object.as_tagged_int().filter(|_| self.is_binary) {
            return self.out.boundary().and_then(|()| self.out.instruction(BININT1, [number as u8]));
        }
        self.save_by_value(object)
    }

    #[inline(never)]
    fn save_persistent_id(&mut self, object: &Value) -> PyResult<bool> {
        let Some(identify) = &self.hooks.persistent_id else { return Ok(false) };
        let Some(id) = self.vm.call_with(identify, &[object])?.unless_none() else { return Ok(false) };
        if self.is_binary {
            self.save_by_value(&id)?;
            self.out.opcode(BINPERSID)?;
        } else {
            let text = self.vm.str(&id)?;
            let complain = || pickling_error(self.vm, "persistent IDs in protocol 0 must be ASCII strings");
            self.out.line(PERSID, text.as_ascii().ok_or_else(complain)?.as_bytes())?;
        }
        Ok(true)
    }

    fn save_by_value(&mut self, object: &Value) -> PyResult<()> {
        self.out.boundary()?;
        if let Some(number) = object.as_tagged_int() {
            self.save_small_int(number)
        } else if let Some(text) = object.exact::<Str>() {
            if self.save_reference(object)? { Ok(()) } else { self.save_str(text) }
        } else if object.is_exactly::<Float>() {
            self.save_float(object)
        } else if object.is_none() {
            self.out.opcode(NONE)
        } else if let Some(truth) = object.as_bool() {
            self.save_bool(truth)
        } else if object.is_exactly::<Int>() {
            self.save_int(object)
        } else if self.save_reference(object)? {
            Ok(())
        } else {
            self.save_compound(object)
        }
    }

    #[inline(never)]
    fn save_compound(&mut self, object: &Value) -> PyResult<()> {
        self.vm.check_stack(" while pickling an object")?;
        if let Some(dict) = object.exact::<Dict>() {
            self.watching_for_cycles(object, |this| this.save_dict(dict))
        } else if let Some(list) = object.exact::<List>() {
            self.watching_for_cycles(object, |this| this.save_list(list))
        } else if let Some(tuple) = object.exact::<Tuple>() {
            self.save_tuple(tuple)
        } else if let Some(bytes) = object.exact::<Bytes>() {
            self.save_bytes(bytes)
        } else if let Some(set) = object.exact::<Set>() {
            self.save_set(set)
        } else if let Some(set) = object.exact::<FrozenSet>() {
            self.watching_for_cycles(object, |this| this.save_frozenset(set))
        } else if let Some(array) = object.exact::<ByteArray>() {
            self.save_bytearray(array)
        } else if let Some(buffer) = object.exact::<PickleBuffer>() {
            self.save_buffer(buffer)
        } else {
            self.save_other(object)
        }
    }

    #[inline(always)]
    fn watching_for_cycles(&mut self, object: &Value, save: impl FnOnce(&mut Self) -> PyResult<()>) -> PyResult<()> {
        if let Some(open) = &mut self.open_containers {
            // A cycle repeats, so looking now and then finds it and keeps deep nesting linear.
            if open.len().is_power_of_two() && open.contains(&object.raw()) {
                let (class, id) = (object.type_name(), object.id());
                raise!(
                    self.vm,
                    ValueError,
                    "fast mode: can't pickle cyclic objects including object type {class} at {id:#x}"
                );
            }
            open.push(object.raw());
        }
        save(self)?;
        self.open_containers.as_mut().and_then(Vec::pop);
        Ok(())
    }

    /// Refers to the object if it has been written before.
    #[inline(always)]
    fn save_reference(&mut self, object: &Value) -> PyResult<bool> {
        let index = self.memo.borrow().get(object);
        match index {
            None => Ok(false),
            Some(index @ ..0x100) if self.is_binary => self.out.instruction(BINGET, [index as u8]).map(|()| true),
            Some(index) => self.memo_instruction([GET, BINGET, LONG_BINGET], index).map(|()| true),
        }
    }

    fn is_remembered(&self, object: &Value) -> bool {
        self.memo.borrow().get(object).is_some()
    }

    /// Gives the object, which is on top of the machine's stack, the next place in the memo.
    #[inline(always)]
    fn remember(&mut self, object: &Value) -> PyResult<()> {
        if self.open_containers.is_some() {
            return Ok(());
        }
        let index = self.memo.borrow().len();
        self.memo.borrow_mut().insert(self.vm, object, index)?;
        if self.protocol >= 4 {
            self.out.opcode(MEMOIZE)
        } else {
            self.memo_instruction([PUT, BINPUT, LONG_BINPUT], index)
        }
    }

    fn memo_instruction(&mut self, [text, short, long]: [u8; 3], index: usize) -> PyResult<()> {
        match u32::try_from(index) {
            _ if !self.is_binary => self.out.line(text, index.to_string().as_bytes()),
            Ok(..256) => self.out.instruction(short, [index as u8]),
            Ok(index) => self.out.instruction(long, index.to_le_bytes()),
            Err(_) => Err(pickling_error(self.vm, "memo id too large for LONG_BINPUT")),
        }
    }

    /// Saves a part of `whole`, and says in any error which part it was.
    #[inline]
    fn save_part(&mut self, part: &Value, whole: &Value, role: impl std::fmt::Display) -> PyResult<()> {
        self.save(part).map_err(|error| error.while_serializing(self.vm, whole, &role))
    }
}
