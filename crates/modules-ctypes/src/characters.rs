//! Arrays of characters, read and written as bytes or strings.

use crate::array::Array;
use crate::memory::Address;
use crate::scalar::{self, Form, WIDE_SIZE};
use krait_runtime::prelude::*;

/// The text in `size` bytes of characters, up to any terminator.
pub fn load_text(vm: &Vm, form: Form, at: Address, size: usize) -> PyResult {
    match form {
        Form::Char => Ok(vm.new_bytes(at.bytes(size).split(|&byte| byte == 0).next().unwrap_or_default())?.into()),
        _ => Ok(scalar::terminated_wide_text(vm, at, size / WIDE_SIZE)?.into()),
    }
}

/// Writes text into `size` bytes of characters, with a terminator if there is room. Returns false if it is too long.
pub fn store_text(vm: &Vm, form: Form, at: Address, size: usize, value: &Value) -> PyResult<bool> {
    let (terminated, unit) = match (form, value.downcast::<Bytes>(), value.downcast::<Str>()) {
        (Form::Char, Some(bytes), _) => (Buffer::of_bytes(bytes.to_ref()), 0),
        (Form::Char, ..) => raise!(vm, TypeError, "bytes expected instead of {} instance", value.type_name()),
        (.., Some(text)) => (Buffer::of_bytes(scalar::wide_bytes(vm, text)?), WIDE_SIZE),
        _ => raise!(vm, TypeError, "unicode string expected instead of {} instance", value.type_name()),
    };
    let Some(spare) = size.checked_sub(terminated.len() - unit) else { return Ok(false) };
    at.write(&terminated[..size - spare]);
    at.offset((size - spare) as isize, 1).write(&[0; WIDE_SIZE][..spare.min(unit.max(1))]);
    Ok(true)
}

/// The `value` or `raw` attribute of an array of characters.
#[builtin(name = "_ctypes.characters")]
pub struct Characters {
    pub is_raw: bool,
}

fn character_array<'a>(vm: &Vm, object: &'a Value) -> PyResult<(&'a Array, Form)> {
    let array = vm.convert::<&Array>(object)?;
    Ok((array, if array.layout(vm)?.0.ctype.is(Form::WideChar) { Form::WideChar } else { Form::Char }))
}

#[builtin]
impl Characters {
    fn __get__(this: &Obj<Self>, vm: &Vm, object: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        let Some((array, form)) = object.map(|object| character_array(vm, object)).transpose()? else {
            return Ok(this.to_value());
        };
        if this.is_raw {
            Ok(vm.new_bytes(array.bytes())?.into())
        } else {
            load_text(vm, form, array.address(), array.size())
        }
    }

    fn __set__(&self, vm: &Vm, object: &Value, value: &Value) -> PyResult<()> {
        let (array, form) = character_array(vm, object)?;
        let fits = match self.is_raw.then(|| vm.buffer(value)).transpose()? {
            Some(bytes) => (bytes.len() <= array.size()).then(|| array.address().write(&bytes)).is_some(),
            None => store_text(vm, form, array.address(), array.size(), value)?,
        };
        if fits {
            Ok(())
        } else {
            raise!(vm, ValueError, "{}string too long", if form == Form::Char { "byte " } else { "" })
        }
    }

    fn __delete__(&self, vm: &Vm, _object: &Value) -> PyResult<()> {
        if self.is_raw {
            raise!(vm, AttributeError, "cannot delete attribute")
        } else {
            raise!(vm, TypeError, "can't delete attribute")
        }
    }
}
