//! Attributes that are fields of a C struct.

use crate::boundary::*;
use krait_runtime::buffer::item::{Kind, Misfit, Scalar, read_bits, write_bits};
use krait_text::codec::Endian;

const STRING: c_int = 5;
/// Null reads as `None`.
const OPTIONAL_OBJECT: c_int = 6;
const CHARACTER: c_int = 7;
const INLINE_STRING: c_int = 13;
/// Null is a missing attribute.
const OBJECT: c_int = 16;
const ALWAYS_NONE: c_int = 20;
/// The `struct` code of each numeric type, by its number.
const NUMERIC_CODES: &[u8] = b"hilfd   bBHIL ?  qQn";

const READ_ONLY: c_int = 1;
const RELATIVE_OFFSET: c_int = 8;

/// `PyMemberDef`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MemberDef {
    pub name: *const c_char,
    kind: c_int,
    pub offset: isize,
    flags: c_int,
    pub doc: *const c_char,
}

impl MemberDef {
    pub fn read_only_object(name: *const c_char, offset: usize, doc: *const c_char) -> Self {
        Self { name, kind: OPTIONAL_OBJECT, offset: offset as isize, flags: READ_ONLY, doc }
    }

    pub unsafe fn all(start: *const Self) -> impl Iterator<Item = &'static Self> {
        entries(start, |member| member.name.is_null())
    }

    /// With an offset from the start of the object, if it was from the class's own data.
    pub fn made_absolute(self, data_offset: usize) -> Self {
        let base = if self.flags & RELATIVE_OFFSET == 0 { 0 } else { data_offset as isize };
        Self { offset: base + self.offset, flags: self.flags & !RELATIVE_OFFSET, ..self }
    }

    fn scalar(&self, vm: &Vm) -> PyResult<Scalar> {
        let scalar = NUMERIC_CODES.get(self.kind as usize).and_then(|&code| Scalar::native(code));
        scalar.ok_or_else(|| error!(vm, SystemError, "bad memberdescr type"))
    }

    pub unsafe fn read(&self, vm: &Vm, instance: &Value) -> PyResult<Option<Value>> {
        let field = pointer(instance).byte_offset(self.offset).cast::<u8>();
        Ok(Some(match self.kind {
            OBJECT => return Ok((*field.cast::<Option<Value>>()).clone()),
            OPTIONAL_OBJECT => (*field.cast::<Option<Value>>()).clone().unwrap_or_default(),
            STRING => Option::<Utf8>::from_c(vm, *field.cast())?.into_value(vm),
            INLINE_STRING => Utf8::from_c(vm, field.cast())?.into_value(vm),
            CHARACTER => vm.decode(&[*field], "utf-8", "strict")?.into(),
            ALWAYS_NONE => Value::none(),
            _ => self
                .scalar(vm)
                .and_then(|scalar| scalar.decode(vm, read_bits(array(field, scalar.size()), Endian::Little)))?,
        }))
    }

    pub unsafe fn write(&self, vm: &Vm, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        let field = pointer(instance).byte_offset(self.offset).cast::<u8>();
        match (self.kind, value) {
            _ if self.flags & READ_ONLY != 0 => raise!(vm, AttributeError, "readonly attribute"),
            (OBJECT, None) if (*field.cast::<Ptr>()).is_null() => {
                raise!(vm, AttributeError, "{}", Utf8::from_c(vm, self.name)?)
            }
            (OBJECT | OPTIONAL_OBJECT, _) => {
                drop(field.cast::<Option<Value>>().replace(value.map(|value| expose(vm, value.clone()))))
            }
            (_, None) => raise!(vm, TypeError, "can't delete numeric/char attribute"),
            (STRING | INLINE_STRING, _) => raise!(vm, TypeError, "readonly attribute"),
            (CHARACTER, Some(value)) => {
                match value.downcast::<Str>().and_then(|text| text.as_ascii()).map(str::as_bytes) {
                    Some(&[byte]) => *field = byte,
                    _ => raise!(vm, TypeError, "bad argument type for built-in operation"),
                }
            }
            (_, Some(value)) => {
                let scalar = self.scalar(vm)?;
                if scalar.kind == Kind::Bool && value.as_bool().is_none() {
                    raise!(vm, TypeError, "attribute value type must be bool");
                }
                let bits = scalar.encode(vm, value).map_err(|misfit| match misfit {
                    Misfit::Range => error!(vm, OverflowError, "the value does not fit the attribute's C type"),
                    Misfit::Raised(error) => error,
                })?;
                write_bits(std::slice::from_raw_parts_mut(field, scalar.size()), bits, Endian::Little);
            }
        }
        Ok(())
    }
}
