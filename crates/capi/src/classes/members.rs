//! Attributes that are fields of a C struct.

use crate::boundary::*;
use krait_runtime::buffer::item::{Kind, Misfit, Scalar, read_bits, write_bits};
use krait_runtime::exposure::reclaim;
use krait_runtime::native::PyMemberDef;
use krait_text::codec::Endian;

const INT: c_int = 1;
const LONG: c_int = 2;
const FLOAT: c_int = 3;
const DOUBLE: c_int = 4;
const STRING: c_int = 5;
/// Null reads as `None`.
const OPTIONAL_OBJECT: c_int = 6;
const CHARACTER: c_int = 7;
const INLINE_STRING: c_int = 13;
pub const SIZE: c_int = 19;
/// The `struct` code of each numeric type, by its number.
const NUMERIC_CODES: &[u8] = b"hilfd   bBHIL ?  qQn";

const AUDITED: c_int = 2;
pub const RELATIVE_OFFSET: c_int = 8;

pub unsafe fn all(start: *const PyMemberDef) -> impl Iterator<Item = &'static PyMemberDef> {
    entries(start, |member| member.name.is_null())
}

pub fn read_only_object(name: *const c_char, offset: usize, doc: *const c_char) -> PyMemberDef {
    PyMemberDef { name, kind: OPTIONAL_OBJECT, offset: offset as isize, flags: PyMemberDef::READ_ONLY, doc }
}

fn scalar(vm: &Vm, member: &PyMemberDef) -> PyResult<Scalar> {
    let scalar = NUMERIC_CODES.get(member.kind as usize).and_then(|&code| Scalar::native(code));
    scalar.ok_or_else(|| error!(vm, SystemError, "bad memberdescr type"))
}

unsafe fn field(vm: &Vm, member: &PyMemberDef, object: Ptr, function: &str) -> PyResult<*mut u8> {
    if member.flags & RELATIVE_OFFSET != 0 {
        raise!(vm, SystemError, "{function} used with Py_RELATIVE_OFFSET");
    }
    Ok(object.byte_offset(member.offset).cast())
}

pub unsafe fn read(vm: &Vm, member: &PyMemberDef, instance: &Value) -> PyResult<Option<Value>> {
    if member.flags & AUDITED != 0 {
        let name = Utf8::from_c(vm, member.name)?;
        vm.audit("object.__getattr__", || (instance, name))?;
    }
    read_at(vm, member, pointer(instance))
}

#[inline]
unsafe fn read_at(vm: &Vm, member: &PyMemberDef, object: Ptr) -> PyResult<Option<Value>> {
    let field = field(vm, member, object, "PyMember_GetOne")?;
    let held = || (*field.cast::<Option<Value>>()).as_ref().map(|held| reclaim(held.clone()));
    Ok(Some(match member.kind {
        PyMemberDef::OBJECT => return Ok(held()),
        OPTIONAL_OBJECT => held().unwrap_or_default(),
        INT => Value::small_int(field.cast::<c_int>().read_unaligned()),
        LONG | SIZE => Value::int(vm, field.cast::<i64>().read_unaligned()),
        DOUBLE => Value::float(vm, field.cast::<f64>().read_unaligned()),
        STRING => Option::<Utf8>::from_c(vm, *field.cast())?.into_value(vm),
        INLINE_STRING => Utf8::from_c(vm, field.cast())?.into_value(vm),
        CHARACTER => vm.decode(&[*field], "utf-8", "strict")?.into(),
        PyMemberDef::ALWAYS_NONE => Value::none(),
        _ => scalar(vm, member).and_then(|it| it.decode(vm, read_bits(array(field, it.size()), Endian::Little)))?,
    }))
}

pub unsafe fn write(vm: &Vm, member: &PyMemberDef, instance: &Value, value: Option<&Value>) -> PyResult<()> {
    write_at(vm, member, pointer(instance), value)
}

unsafe fn write_at(vm: &Vm, member: &PyMemberDef, object: Ptr, value: Option<&Value>) -> PyResult<()> {
    let field = field(vm, member, object, "PyMember_SetOne")?;
    match (member.kind, value) {
        _ if member.flags & PyMemberDef::READ_ONLY != 0 => raise!(vm, AttributeError, "readonly attribute"),
        (PyMemberDef::OBJECT, None) if (*field.cast::<Ptr>()).is_null() => {
            raise!(vm, AttributeError, "{}", Utf8::from_c(vm, member.name)?)
        }
        (PyMemberDef::OBJECT | OPTIONAL_OBJECT, _) => {
            drop(field.cast::<Option<Value>>().replace(value.map(|value| expose(vm, value.clone()))))
        }
        (DOUBLE, Some(value)) => field.cast::<f64>().write_unaligned(vm.to_f64(value)?),
        (LONG | SIZE, Some(value)) if let Some(number) = value.as_tagged_int() => {
            field.cast::<i64>().write_unaligned(number)
        }
        (_, None) => raise!(vm, TypeError, "can't delete numeric/char attribute"),
        (STRING | INLINE_STRING, _) => raise!(vm, TypeError, "readonly attribute"),
        (CHARACTER, Some(value)) => match value.downcast::<Str>().and_then(|text| text.as_ascii()).map(str::as_bytes) {
            Some(&[byte]) => *field = byte,
            _ => raise!(vm, TypeError, "bad argument type for built-in operation"),
        },
        (_, Some(value)) => {
            let scalar = scalar(vm, member)?;
            let bits = encode(vm, member.kind, scalar, value)?;
            write_bits(std::slice::from_raw_parts_mut(field, scalar.size()), bits, Endian::Little);
        }
    }
    Ok(())
}

/// An integer that fits a C `long` is cut down to the field's size, with a warning.
fn encode(vm: &Vm, kind: c_int, scalar: Scalar, value: &Value) -> PyResult<u64> {
    match (scalar.kind, kind) {
        (Kind::Bool, _) if value.as_bool().is_none() => raise!(vm, TypeError, "attribute value type must be bool"),
        (_, SIZE) if !value.is_a::<Int>() => raise!(vm, TypeError, "an integer is required"),
        (_, FLOAT) => return Ok((vm.to_f64(value)? as f32).to_bits().into()),
        _ => {}
    }
    match scalar.encode(vm, value) {
        Ok(bits) => Ok(bits),
        Err(Misfit::Raised(error)) => Err(error),
        Err(Misfit::Range) => {
            let too_large = || error!(vm, OverflowError, "Python int too large to convert to C long");
            let number = vm.index(value)?.as_int().and_then(|number| number.get().to_i128());
            let highest = if NUMERIC_CODES[kind as usize] == b'I' { u64::MAX.into() } else { i64::MAX.into() };
            let number = number.filter(|number| (i64::MIN.into()..=highest).contains(number)).ok_or_else(too_large)?;
            let message = match NUMERIC_CODES[kind as usize] {
                b'I' | b'L' | b'Q' if number < 0 => "Writing negative value into unsigned field",
                b'b' => "Truncation of value to char",
                b'B' => "Truncation of value to unsigned char",
                b'h' => "Truncation of value to short",
                b'H' => "Truncation of value to unsigned short",
                b'i' => "Truncation of value to int",
                _ => "Truncation of value to unsigned int",
            };
            vm.warn(RuntimeWarning::class(), message, 1).map(|()| number as u64)
        }
    }
}

/// Releases the objects in those of the members that Python code can have set.
pub unsafe fn clear(object: Ptr, members: &[PyMemberDef]) {
    let is_slot =
        |member: &&PyMemberDef| member.kind == PyMemberDef::OBJECT && member.flags & PyMemberDef::READ_ONLY == 0;
    members.iter().filter(is_slot).for_each(|member| *object.byte_offset(member.offset).cast::<Option<Value>>() = None);
}

c_api! { vm =>
    fn PyMember_GetOne(object: *const c_char, member: *const PyMemberDef) -> Value {
        let (object, name) = (object.cast_mut().cast(), Utf8::from_c(vm, (*member).name)?);
        read_at(vm, &*member, object)?.ok_or_else(|| vm.no_attribute(&(*object).to_value(), &vm.intern(name)))
    }
    fn PyMember_SetOne(object: *mut c_char, member: *const PyMemberDef, value: Option<Arg>) -> () {
        write_at(vm, &*member, object.cast(), value.as_deref())
    }
}
