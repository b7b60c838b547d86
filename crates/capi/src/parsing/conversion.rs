//! Converting each argument as its unit of the format says.

use super::format::{BAD_UNIT, Format};
use crate::boundary::*;
use crate::boxes::{compact_int, exact_float};
use crate::buffers::{PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer};
use crate::classes::RELEASE_BUFFER;
use crate::variadic::VaList;
use krait_runtime::buffer::{RawBuffer, flags};
use smallvec::SmallVec;

type Converter = unsafe extern "C" fn(Ptr, *mut c_void) -> c_int;

/// A converter that returns this is called again, without an object, if a later conversion fails.
pub const CLEANUP_SUPPORTED: c_int = 0x20000;

pub fn kind_of(argument: &Value) -> &str {
    if argument.is_none() { "None" } else { argument.type_name() }
}

enum Undo {
    Buffer(*mut RawBuffer),
    Conversion(Converter, *mut c_void),
    Allocation(*mut *mut c_void),
}

pub struct Parser<'a> {
    vm: &'a Vm,
    places: VaList,
    undo: SmallVec<[Undo; 4]>,
}

/// What an argument should have been, or an exception.
enum Mismatch {
    Expected(String),
    /// The end of a message that starts with the argument's number.
    Complaint(String),
    Raised(Error),
}

impl Mismatch {
    fn about(self, argument: &Value) -> PyResult<String> {
        match self {
            Self::Expected(what) => Ok(format!(" must be {what}, not {}", kind_of(argument))),
            Self::Complaint(complaint) => Ok(complaint),
            Self::Raised(error) => Err(error),
        }
    }
}

impl From<Error> for Mismatch {
    fn from(error: Error) -> Self {
        Self::Raised(error)
    }
}

fn expected<T>(what: &str) -> Result<T, Mismatch> {
    Err(Mismatch::Expected(what.to_owned()))
}

impl Parser<'_> {
    unsafe fn store<T>(&mut self, value: T) {
        self.places.pointer::<T>().write(value);
    }

    unsafe fn store_ranged<T: TryFrom<i64>>(&mut self, value: &Value, name: &str) -> PyResult<()> {
        let number = crate::objects::integer::<i64>(self.vm, value, "long")?;
        let side = if number < 0 { "less than minimum" } else { "greater than maximum" };
        self.store(T::try_from(number).map_err(|_| error!(self.vm, OverflowError, "{name} integer is {side}"))?);
        Ok(())
    }

    unsafe fn store_object(&mut self, value: &Value, class: &Type) -> Result<(), Mismatch> {
        if !value.class().is_subtype(class) {
            return expected(class.name());
        }
        self.store(pointer(value));
        Ok(())
    }

    /// Passes over the places of an argument that was left out.
    unsafe fn skip(&mut self, unit: &[u8]) -> PyResult<()> {
        match unit {
            [b'(', .., b')'] | [b'e', ..] | [b's' | b'z' | b'y', b'#' | b'*'] | b"w*" | [b'O', b'!' | b'&'] => {}
            [code] if b"bBhHiIlkLKnfdDcCpSYUOszy".contains(code) => {}
            _ => raise!(self.vm, SystemError, "{BAD_UNIT}: '{}'", String::from_utf8_lossy(unit)),
        }
        (0..unit.iter().filter(|code| !b"()*".contains(code)).count()).for_each(|_| _ = self.places.word());
        Ok(())
    }

    unsafe fn convert(&mut self, unit: &[u8], value: &Value) -> Result<(), Mismatch> {
        let (vm, bits) = (self.vm, || crate::objects::low_bits(Vm::current(), value));
        match *unit {
            [b'O'] => self.store(pointer(value)),
            [b'b'] => self.store_ranged::<u8>(value, "unsigned byte")?,
            [b'h'] => self.store_ranged::<i16>(value, "signed short")?,
            [b'i'] => self.store_ranged::<i32>(value, "signed")?,
            [b'l' | b'L' | b'n'] => self.store_ranged::<i64>(value, "signed")?,
            [b'B'] => self.store(bits()? as u8),
            [b'H'] => self.store(bits()? as u16),
            [b'I'] => self.store(bits()? as u32),
            [b'k' | b'K'] => self.store(bits()?),
            [b'p'] => self.store(c_int::from(vm.is_true(value)?)),
            [b'f'] => self.store(vm.to_f64(value)? as f32),
            [b'd'] => self.store(vm.to_f64(value)?),
            [b'D'] => self.store(vm.to_complex(value)?),
            [b'c'] => {
                match vm.buffer(value).ok().filter(|_| value.is_a::<Bytes>() || value.is_a::<ByteArray>()).as_deref() {
                    Some(&[byte]) => self.store(byte),
                    _ => return expected("a byte string of length 1"),
                }
            }
            [b'C'] => match value.downcast::<Str>().filter(|text| text.len() == 1) {
                Some(text) => self.store(text.text().at(0)),
                None => return expected("a unicode character"),
            },
            [b'S'] => self.store_object(value, Bytes::class())?,
            [b'Y'] => self.store_object(value, ByteArray::class())?,
            [b'U'] => self.store_object(value, Str::class())?,
            [b'O', b'!'] => {
                let class = Of::<Type>::from_c(vm, self.places.pointer())?;
                self.store_object(value, class)?;
            }
            [b'O', b'&'] => {
                let (convert, place) =
                    (std::mem::transmute::<*mut (), Converter>(self.places.pointer()), self.places.pointer());
                match convert(pointer(value), place) {
                    0 => return Err(take_pending(vm).into()),
                    CLEANUP_SUPPORTED => self.undo.push(Undo::Conversion(convert, place)),
                    _ => {}
                }
            }
            [code @ (b's' | b'z' | b'y' | b'w'), b'*'] => self.convert_buffer(code, value)?,
            [code @ (b's' | b'z' | b'y'), ref suffix @ ..] => self.convert_text(code, !suffix.is_empty(), value)?,
            [b'e', code, ref suffix @ ..] => self.convert_encoded(code == b't', !suffix.is_empty(), value)?,
            [b'(', ref inner @ .., b')'] => self.convert_items(inner, value)?,
            _ => return Err(error!(vm, SystemError, "bad format string: {}", String::from_utf8_lossy(unit)).into()),
        }
        Ok(())
    }

    unsafe fn convert_buffer(&mut self, code: u8, value: &Value) -> Result<(), Mismatch> {
        let view = self.places.pointer::<RawBuffer>();
        let status = match (code, value.downcast::<Str>()) {
            (b'z', _) if value.is_none() => PyBuffer_FillInfo(view, null_mut(), null_mut(), 0, 1, flags::SIMPLE),
            (b's' | b'z', Some(text)) => {
                let text = text.utf8(self.vm)?;
                PyBuffer_FillInfo(view, pointer(value), text.as_ptr().cast_mut(), text.len() as isize, 1, flags::SIMPLE)
            }
            _ => PyObject_GetBuffer(pointer(value), view, if code == b'w' { flags::WRITABLE } else { flags::SIMPLE }),
        };
        match check(self.vm, status) {
            Ok(_) => self.undo.push(Undo::Buffer(view)),
            Err(_) if code == b'w' => return expected("read-write bytes-like object"),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// The bytes of an exporter that need not be told when they are no longer in use.
    unsafe fn unreleased_bytes(&self, value: &Value) -> Result<&'static [u8], Mismatch> {
        if self.vm.has_buffer(value) && RELEASE_BUFFER.function::<unsafe extern "C" fn()>(value.class()).is_some() {
            return expected("read-only bytes-like object");
        }
        let bytes = self.vm.buffer(value)?;
        Ok(array(bytes.as_ptr(), bytes.len()))
    }

    unsafe fn convert_items(&mut self, units: &[u8], value: &Value) -> Result<(), Mismatch> {
        let (vm, mut format) = (self.vm, Format::default());
        format.split(units);
        let (count, is_text) = (format.units.len(), value.as_text().is_some() || value.is_a::<ByteArray>());
        if !vm.is_sequence(value) || is_text {
            return expected(&format!("{count}-item tuple"));
        }
        // These give C pointers into the items, which only a tuple is sure to keep alive.
        let lends = |unit: &&[u8]| {
            matches!(
                unit,
                [b'S' | b'U' | b'Y' | b'O'] | [b'O', b'!'] | [b's' | b'z' | b'y'] | [b's' | b'z' | b'y', b'#']
            )
        };
        let kind = if value.is_a::<Tuple>() || format.units.iter().any(lends) { "tuple" } else { "sequence" };
        if kind == "tuple" && !value.is_a::<Tuple>() {
            let complaint = format!("argument must be {count}-item tuple, not {}", value.type_name());
            vm.warn(DeprecationWarning::class(), &complaint, 0)?;
        }
        let length = value.downcast::<Tuple>().map_or_else(|| vm.len(value), |tuple| Ok(tuple.len()))?;
        if length != count {
            return Err(Mismatch::Complaint(format!(" must be {kind} of length {count}, not {length}")));
        }
        format.units.iter().enumerate().try_for_each(|(index, unit)| {
            let item = match value.downcast::<Tuple>() {
                Some(tuple) => tuple[index].clone(),
                None => vm.getitem(value, &index.into_value(vm))?,
            };
            let item = expose(vm, item);
            self.convert(unit, &item).map_err(|mismatch| match mismatch.about(&item) {
                Ok(complaint) => Mismatch::Complaint(format!(", item {index}{complaint}")),
                Err(error) => error.into(),
            })
        })
    }

    unsafe fn convert_text(&mut self, code: u8, has_length: bool, value: &Value) -> Result<(), Mismatch> {
        let bytes = match (code, value.downcast::<Str>(), value.downcast::<Bytes>()) {
            (b'z', ..) if value.is_none() => None,
            (b's' | b'z', Some(text), _) => Some(text.utf8(self.vm)?.as_bytes()),
            (.., Some(bytes)) if has_length || code == b'y' => Some(&bytes[..]),
            _ if has_length || code == b'y' => Some(self.unreleased_bytes(value)?),
            _ => return expected(if code == b'z' { "str or None" } else { "str" }),
        };
        self.store(bytes.map_or(null(), <[u8]>::as_ptr));
        if has_length {
            self.store(bytes.map_or(0, <[u8]>::len));
        } else if bytes.is_some_and(|bytes| bytes.contains(&0)) {
            return Err(error!(
                self.vm,
                ValueError,
                "embedded null {}",
                if code == b'y' { "byte" } else { "character" }
            )
            .into());
        }
        Ok(())
    }

    unsafe fn convert_encoded(&mut self, allows_bytes: bool, has_length: bool, value: &Value) -> Result<(), Mismatch> {
        let (vm, encoding) = (self.vm, Option::<Utf8>::from_c(self.vm, self.places.pointer())?);
        let bytes = match value.downcast::<Str>() {
            Some(text) => Buffer::of_bytes(vm.encode(text, encoding.unwrap_or("utf-8"), "strict")?),
            None if allows_bytes && (value.is_a::<Bytes>() || value.is_a::<ByteArray>()) => vm.buffer(value)?,
            None => return expected(if allows_bytes { "str, bytes or bytearray" } else { "str" }),
        };
        let (out, length) = (self.places.pointer::<*mut c_void>(), has_length.then(|| self.places.pointer::<usize>()));
        match length.filter(|_| !(*out).is_null()) {
            Some(room) if bytes.len() >= *room => {
                let (length, room) = (bytes.len(), (*room).saturating_sub(1));
                return Err(error!(vm, ValueError, "encoded string too long ({length}, maximum length {room})").into());
            }
            Some(_) => {}
            None if !has_length && bytes.contains(&0) => return expected("encoded string without null bytes"),
            None => {
                *out = vm.heap().allocate(bytes.len() + 1, false).ok_or_else(|| vm.memory_error())?.as_ptr().cast();
                self.undo.push(Undo::Allocation(out));
            }
        }
        (*out).cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        (*out).cast::<u8>().add(bytes.len()).write(0);
        length.inspect(|length| length.write(bytes.len()));
        Ok(())
    }

    /// Converts the exposed `arguments`, and undoes everything if one fails.
    pub unsafe fn run(
        vm: &Vm,
        format: &Format,
        arguments: impl Iterator<Item = Option<Arg>>,
        places: VaList,
    ) -> PyResult<Succeeded> {
        let mut parser = Parser { vm, places, undo: SmallVec::new() };
        let outcome = format.units.iter().zip(arguments).enumerate().try_for_each(|(index, (unit, argument))| {
            let Some(argument) = argument else { return parser.skip(unit) };
            let Err(mismatch) = parser.convert(unit, &argument) else { return Ok(()) };
            let function = format.function.map_or(String::new(), |name| format!("{name}() "));
            Err(format.complain(vm, format_args!("{function}argument {}{}", index + 1, mismatch.about(&argument)?)))
        });
        for undo in parser.undo.iter().filter(|_| outcome.is_err()) {
            match *undo {
                Undo::Buffer(view) => PyBuffer_Release(view),
                Undo::Conversion(convert, place) => _ = convert(null_mut(), place),
                Undo::Allocation(place) => crate::allocators::PyMem_Free(place.replace(null_mut())),
            }
        }
        outcome.map(|()| Succeeded)
    }
}

/// Parses the commonest calls, whose arguments are objects, floats and small integers that need no converting. It does
/// nothing for any other. If the parameters have names, `names_left` says whether there are more than the arguments.
#[inline]
pub unsafe fn parse_plain(
    arguments: &[Value],
    mut format: &[u8],
    names_left: Option<bool>,
    places: &mut VaList,
) -> Option<()> {
    let (mut parsed, mut may_end) = ([(0, 0); 6], false);
    for (parsed, argument) in parsed.get_mut(..arguments.len())?.iter_mut().zip(arguments) {
        if let ([b'|', rest @ ..], false) = (format, may_end) {
            (format, may_end) = (rest, true);
        }
        *parsed = match (*format.split_off_first()?, format.first()) {
            (_, Some(b'!' | b'&')) => return None,
            (code @ b'O', _) => (code, argument.raw().0),
            (code @ b'd', _) => (code, exact_float(pointer(argument))?.to_bits()),
            (code @ (b'i' | b'l' | b'L' | b'n'), _) => {
                (code, i64::from(compact_int(pointer(argument))?).cast_unsigned())
            }
            _ => return None,
        };
    }
    let has_ended = matches!(format, [] | [b':' | b';', ..]);
    ((may_end || has_ended || format[0] == b'|') && names_left != Some(has_ended)).then(|| {
        parsed[..arguments.len()].iter().for_each(|&(code, word)| match code {
            b'i' => places.pointer::<u32>().write(word as u32),
            _ => places.pointer::<u64>().write(word),
        })
    })
}
