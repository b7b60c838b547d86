//! Adapters, which turn parameters into values that SQLite has, and converters, which turn columns back.

use crate::library::{Prepared, Turn};
use crate::values;
use krait_runtime::prelude::*;
use std::cell::{Cell, OnceCell};

pub const BY_DECLARED_TYPE: i32 = 1;
pub const BY_COLUMN_NAME: i32 = 2;

/// The protocol that parameters are adapted to. Their __conform__ methods get this class.
#[builtin(name = "sqlite3.PrepareProtocol")]
pub struct PrepareProtocol {}

#[builtin]
impl PrepareProtocol {
    fn __new__(_args: Args) -> Self {
        Self {}
    }
}

#[derive(Default)]
pub struct Registry {
    /// By (type, protocol).
    adapters: OnceCell<Ref<Dict>>,
    /// By upper-case name.
    converters: OnceCell<Ref<Dict>>,
    adapts_basic_types: Cell<bool>,
}

/// Whether SQLite stores exactly this class.
#[inline]
fn is_basic(class: &Type) -> bool {
    let basic = [Int::class(), Str::class(), Float::class(), Value::none_ref().class(), Bytes::class(), Bool::class()];
    basic.into_iter().any(|other| class.is(other))
}

pub fn converter_key(vm: &Vm, name: &Value) -> PyResult {
    vm.call_method(name, name!(vm, "upper"), &[])
}

impl Registry {
    pub fn adapters(&self, vm: &Vm) -> &Ref<Dict> {
        self.adapters.get_or_init(|| Dict::new(vm))
    }

    pub fn converters(&self, vm: &Vm) -> &Ref<Dict> {
        self.converters.get_or_init(|| Dict::new(vm))
    }

    pub fn add_adapter(&self, vm: &Vm, class: &Value, adapter: Value) -> PyResult<()> {
        if class.downcast::<Type>().is_some_and(|class| is_basic(class)) {
            self.adapts_basic_types.set(true);
        }
        self.adapters(vm).set(vm, (class, PrepareProtocol::class()).into_value(vm), adapter)
    }

    /// Tries a registered adapter, then the protocol's `__adapt__`, then the object's `__conform__`.
    pub fn adapt(&self, vm: &Vm, object: &Value, protocol: &Value) -> PyResult<Option<Value>> {
        if let Some(adapter) = self.adapters(vm).get(vm, &(object.class(), protocol).into_value(vm))? {
            return vm.call_with(&adapter, &[object]).map(Some);
        }
        for (owner, name, argument) in
            [(protocol, name!(vm, "__adapt__"), object), (object, name!(vm, "__conform__"), protocol)]
        {
            if let Some(method) = vm.getattr_opt(owner, name)?
                && let Some(adapted) =
                    vm.call_with(&method, &[argument]).map(Value::unless_none).or_else(Error::catch::<TypeError, _>)?
            {
                return Ok(Some(adapted));
            }
        }
        Ok(None)
    }

    #[inline]
    pub fn adapt_parameter(&self, vm: &Vm, parameter: Value) -> PyResult {
        if !self.adapts_basic_types.get() && is_basic(parameter.class()) {
            return Ok(parameter);
        }
        Ok(self.adapt(vm, &parameter, &PrepareProtocol::class().as_value())?.unwrap_or(parameter))
    }

    /// The converter for each of a statement's columns. It is empty if none has one.
    pub fn converters_for(
        &self,
        vm: &Vm,
        turn: &Turn,
        statement: &mut Prepared,
        detection: i32,
    ) -> PyResult<Vec<Option<Value>>> {
        let find = |name: Option<&[u8]>| match name {
            Some(name) => self.converters(vm).get(vm, &converter_key(vm, values::text(vm, name)?.as_value())?),
            None => Ok(None),
        };
        let mut converters = Vec::new();
        for index in 0..turn.column_count(statement) {
            let mut converter = None;
            if detection & BY_COLUMN_NAME != 0 {
                converter = find(bracketed(turn.column_name(statement, index)?))?;
            }
            if converter.is_none() && detection & BY_DECLARED_TYPE != 0 {
                let declared = turn.declared_type(statement, index);
                converter = find(declared.and_then(|declared| declared.split(|byte| b" (".contains(byte)).next()))?;
            }
            converters.push(converter.and_then(Value::unless_none));
        }
        Ok(if converters.iter().any(Option::is_some) { converters } else { Vec::new() })
    }
}

/// The type in a column's name such as `total [money]`.
fn bracketed(name: &[u8]) -> Option<&[u8]> {
    let first = name.iter().position(|&byte| byte == b'[')?;
    let end = first + name[first..].iter().position(|&byte| byte == b']')?;
    name[first..end].rsplit(|&byte| byte == b'[').next()
}

/// Such a name without its type.
pub fn unbracketed(name: &[u8]) -> &[u8] {
    let before = name.iter().position(|&byte| byte == b'[').map(|first| &name[..first]);
    before.map_or(name, |before| before.strip_suffix(b" ").unwrap_or(before))
}
