//! `PyArg_Parse*`: converting a call's arguments to C values, as a format describes them.

use crate::boundary::*;
use crate::boxes::{compact_int, exact_float};
use crate::buffers::{PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer};
use crate::classes::RELEASE_BUFFER;
use crate::variadic::{VaList, variadic};
use krait_runtime::buffer::{RawBuffer, flags};
use smallvec::SmallVec;

type Converter = unsafe extern "C" fn(Ptr, *mut c_void) -> c_int;

/// A converter that returns this is called again, without an object, if a later conversion fails.
pub const CLEANUP_SUPPORTED: c_int = 0x20000;

const BAD_UNIT: &str = "impossible<bad format char>";

/// A format, split into the units for each argument.
#[derive(Default)]
struct Format<'a> {
    units: SmallVec<[&'a [u8]; 16]>,
    required: Option<usize>,
    positional: Option<usize>,
    function: Option<&'a str>,
    message: Option<&'a str>,
    fault: Option<&'static str>,
}

impl<'a> Format<'a> {
    fn new(text: &'a str) -> Self {
        let mut format = Self::default();
        let end = format.split(text.as_bytes());
        (format.function, format.message) = (text[end..].strip_prefix(':'), text[end..].strip_prefix(';'));
        format
    }

    /// Returns where the units end.
    #[inline]
    fn split(&mut self, text: &'a [u8]) -> usize {
        let (mut start, mut depth) = (0, 0);
        for (at, &code) in text.iter().enumerate() {
            match code {
                b':' | b';' => return at,
                b'e' if !matches!(text.get(at + 1), Some(b's' | b't')) => {
                    self.fault = Some(BAD_UNIT);
                    break;
                }
                b'|' | b'$' if depth == 0 => {
                    match (code, self.required, self.positional) {
                        (b'|', Some(_), _) => self.fault = Some("| specified twice"),
                        (b'|', _, Some(_)) => self.fault = Some("$ before |"),
                        (_, _, Some(_)) => self.fault = Some("$ specified twice"),
                        (b'|', ..) => self.required = Some(self.units.len()),
                        _ => self.positional = Some(self.units.len()),
                    }
                    start = at + 1;
                }
                _ => {
                    depth += i32::from(code == b'(') - i32::from(code == b')');
                    if depth == 0 && code != b'e' && !matches!(text.get(at + 1), Some(b'#' | b'*' | b'!' | b'&')) {
                        self.units.push(&text[std::mem::replace(&mut start, at + 1)..=at]);
                    }
                }
            }
        }
        text.len()
    }

    fn name(&self, anonymous: &str) -> String {
        self.function.map_or(anonymous.to_owned(), |name| format!("{name}()"))
    }

    fn missing(&self, vm: &Vm, name: &[u8], index: usize) -> Error {
        let (function, name) = (self.name("function"), String::from_utf8_lossy(name));
        error!(vm, TypeError, "{function} missing required argument '{name}' (pos {})", index + 1)
    }

    fn check_against(&self, vm: &Vm, names: &[&[u8]]) -> PyResult<()> {
        let nameless = names.iter().take_while(|name| name.is_empty()).count();
        if names[nameless..].iter().any(|name| name.is_empty()) {
            raise!(vm, SystemError, "Empty keyword parameter name");
        } else if self.positional.is_some_and(|positional| positional < nameless) {
            raise!(vm, SystemError, "Empty parameter name after $");
        } else if let Some(fault) = self.fault {
            raise!(vm, SystemError, "Invalid format string ({fault})");
        }
        Ok(())
    }

    /// A format and names that differ in number are a mistake only for a call that reaches the end of either.
    fn check_length(&self, vm: &Vm, names: usize, reached: usize) -> PyResult<()> {
        let units = self.units.len();
        if names > units && reached >= units {
            raise!(vm, SystemError, "More keyword list entries ({names}) than format specifiers ({units})");
        } else if names < units && reached == names && ![self.required, self.positional].contains(&Some(names)) {
            raise!(vm, SystemError, "more argument specifiers than keyword list entries");
        }
        Ok(())
    }

    fn complain(&self, vm: &Vm, message: std::fmt::Arguments) -> Error {
        error!(vm, TypeError, "{}", self.message.map_or_else(|| message.to_string(), str::to_owned))
    }
}

fn kind_of(argument: &Value) -> &str {
    if argument.is_none() { "None" } else { argument.type_name() }
}

fn check_count(vm: &Vm, function: Option<&str>, count: usize, fewest: usize, most: usize) -> PyResult<Succeeded> {
    let (bound, limit) = if count < fewest { ("at least ", fewest) } else { ("at most ", most) };
    match function {
        _ if (fewest..=most).contains(&count) => Ok(Succeeded),
        Some(function) => Err(vm.wrong_argument_count(function, fewest..=most, count)),
        None => {
            let bound = if fewest == most { "" } else { bound };
            raise!(vm, TypeError, "unpacked tuple should have {bound}{limit} element{}, but has {count}", plural(limit))
        }
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

enum Undo {
    Buffer(*mut RawBuffer),
    Conversion(Converter, *mut c_void),
    Allocation(*mut *mut c_void),
}

struct Parser<'a> {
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
    unsafe fn run(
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

/// Whether a dict would find an instance of a subclass of `str` by its text.
fn stands_for_its_text(vm: &Vm, key: &Obj<Str>) -> PyResult<bool> {
    Ok(vm.hash(&key.as_value())? == key.hash()
        && vm.equal(&key.as_value(), Str::from_text(vm, key.text())?.as_value())?)
}

/// Matches the arguments to the parameters called `names`, of which the positional-only ones are nameless.
unsafe fn bind(
    vm: &Vm,
    format: &Format,
    names: &[&[u8]],
    given: &[Value],
    keywords: &[(Value, Arg)],
) -> PyResult<SmallVec<[Option<Arg>; 16]>> {
    let (function, total) = (|| format.name("function"), given.len() + keywords.len());
    let (most, required) = (names.len(), format.required.unwrap_or(format.units.len()).min(names.len()));
    if total > most {
        let kind = if given.is_empty() { "keyword " } else { "" };
        raise!(vm, TypeError, "{} takes at most {most} {kind}argument{} ({total} given)", function(), plural(most));
    }
    let (positional, nameless) =
        (format.positional.unwrap_or(most), names.iter().take_while(|name| name.is_empty()).count());
    let miscounted = |bound: &str, limit: usize| {
        error!(
            vm,
            TypeError,
            "{} takes {bound} {limit} positional argument{} ({} given)",
            function(),
            plural(limit),
            given.len()
        )
    };
    match given.len() {
        1.. if positional == 0 => raise!(vm, TypeError, "{} takes no positional arguments", function()),
        count if count > positional => {
            return Err(miscounted(if required < positional { "at most" } else { "exactly" }, positional));
        }
        count if count < nameless.min(required) => {
            return Err(miscounted(
                if nameless.min(required) < positional { "at least" } else { "exactly" },
                nameless.min(required),
            ));
        }
        _ => {}
    }
    let mut bound: SmallVec<[_; 16]> = given.iter().map(|value| borrowed(pointer(value))).collect();
    let mut stray = None;
    for name in names[given.len()..].iter().filter(|name| !keywords.is_empty() && !name.is_ascii()) {
        vm.decode(name, "utf-8", "strict")?;
    }
    for (key, value) in keywords {
        let key = key.downcast::<Str>().ok_or_else(|| error!(vm, TypeError, "keywords must be strings"))?;
        match names.iter().position(|name| !name.is_empty() && key.utf8(vm).is_ok_and(|key| key.as_bytes() == *name)) {
            Some(_) if !key.as_value().is_exactly::<Str>() && !stands_for_its_text(vm, key)? => {
                raise!(vm, TypeError, "invalid keyword argument for {}", format.name("this function"))
            }
            Some(index) if index >= given.len() => {
                bound.resize_with(bound.len().max(index + 1), || None);
                bound[index] = borrowed(pointer(value));
            }
            index => stray = stray.or(Some((key, index))),
        }
    }
    if let Some(index) = (0..required).find(|&index| bound.get(index).is_none_or(Option::is_none)) {
        return Err(format.missing(vm, names[index], index));
    }
    match stray {
        None => Ok(bound),
        Some((key, Some(index))) => {
            raise!(vm, TypeError, "argument for {} given by name ('{key}') and position ({})", function(), index + 1)
        }
        Some((key, None)) => {
            let names = names.iter().filter_map(|name| str::from_utf8(name).ok());
            let hint = krait_runtime::ops::suggestion_suffix(&key.to_string(), names);
            let opening = format!("{} got an unexpected keyword argument '", format.name("this function"));
            let parts = [opening.into_value(vm), key.to_value(), format!("'{hint}").into_value(vm)];
            Err(vm.new_error(TypeError::class(), &[Str::concat_all(vm, &parts)?.into()]))
        }
    }
}

type KeywordArguments = SmallVec<[(Value, Arg); 8]>;

unsafe fn keywords_in(vm: &Vm, dict: Option<Of<Dict>>) -> KeywordArguments {
    let Some(dict) = dict else { return SmallVec::new() };
    let entry = |at| Some((dict.lend_key_at(vm, at)?.borrow().clone(), dict.lend_value_at(vm, at)?.borrow()));
    (0..dict.end_position()).filter_map(entry).collect()
}

unsafe fn parameter_names(names: *const *const c_char) -> SmallVec<[&'static [u8]; 16]> {
    entries(names, |name| name.is_null()).map(|&name| CStr::from_ptr(name).to_bytes()).collect()
}

/// Parses the commonest calls, whose arguments are objects, floats and small integers that need no converting. It does
/// nothing for any other. If the parameters have names, `names_left` says whether there are more than the arguments.
#[inline]
unsafe fn parse_plain(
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

#[inline(never)]
unsafe fn parse_positional(vm: &Vm, arguments: &[Value], format: &str, places: VaList) -> PyResult<Succeeded> {
    let (format, given) = (Format::new(format), arguments.len());
    let (fewest, most) = (format.required.unwrap_or(format.units.len()), format.units.len());
    if !(fewest..=most).contains(&given) {
        let (bound, limit) = if given < fewest { ("at least", fewest) } else { ("at most", most) };
        let (function, bound) = (format.name("function"), if fewest == most { "exactly" } else { bound });
        return Err(format
            .complain(vm, format_args!("{function} takes {bound} {limit} argument{} ({given} given)", plural(limit))));
    }
    Parser::run(vm, &format, arguments.iter().map(|value| borrowed(pointer(value))), places)
}

/// The start of what Argument Clinic describes a function's parameters with.
#[repr(C)]
pub struct _PyArg_Parser {
    format: *const c_char,
    keywords: *const *const c_char,
    fname: *const c_char,
}

c_api! { vm =>
    fn PyArg_VaParse(arguments: Of<Tuple>, format: Utf8, places: VaList) -> Succeeded {
        let mut places = places;
        let plain = parse_plain(arguments, format.as_bytes(), None, &mut places);
        plain.map_or_else(|| parse_positional(vm, arguments, format, places), |()| Ok(Succeeded))
    }

    fn _PyArg_VaParseStack(arguments: *const Ptr, count: usize, format: Utf8, places: VaList) -> Succeeded {
        parse_positional(vm, array(arguments.cast(), count), format, places)
    }

    /// Gives the arguments in the order of the parameters, with null for those that were left out.
    fn _PyArg_UnpackKeywords(
        arguments: *const Ptr,
        count: usize,
        keywords: Option<Of<Dict>>,
        keyword_names: Option<Of<Tuple>>,
        parser: *const _PyArg_Parser,
        fewest: c_int,
        most: c_int,
        required_keywords: c_int,
        takes_more: bool,
        out: *mut Ptr,
    ) -> *const Ptr {
        let (args, names) =
            (crate::calls::vector(arguments, count, keyword_names), parameter_names((*parser).keywords));
        let mut keywords = keywords_in(vm, keywords);
        keywords.extend(args.keywords().map(|(name, value)| (name.to_value(), value.raw().borrow())));
        let format = Format {
            required: Some(fewest as usize),
            positional: Some(most as usize),
            function: Option::<Utf8>::from_c(vm, (*parser).fname)?,
            ..Format::default()
        };
        let given = &args.positional()[..if takes_more { count.min(most as usize) } else { count }];
        let bound = bind(vm, &format, &names, given, &keywords)?;
        for (index, name) in names.iter().enumerate() {
            *out.add(index) = bound.get(index).and_then(Option::as_deref).map_or(null_mut(), pointer);
            if (most..most + required_keywords).contains(&(index as c_int)) && (*out.add(index)).is_null() {
                return Err(format.missing(vm, name, index));
            }
        }
        Ok(out.cast_const())
    }

    fn _PyArg_CheckPositional(name: Option<Utf8>, count: usize, fewest: usize, most: usize) -> Succeeded {
        check_count(vm, name, count, fewest, most)
    }

    fn _PyArg_BadArgument(function: Utf8, parameter: Utf8, wanted: Utf8, argument: Arg) -> () {
        raise!(vm, TypeError, "{function}() {parameter} must be {wanted}, not {}", kind_of(&argument))
    }

    fn PyArg_VaParseTupleAndKeywords(
        arguments: Of<Tuple>,
        keywords: Option<Of<Dict>>,
        format: Utf8,
        names: *const *const c_char,
        places: VaList,
    ) -> Succeeded {
        let (mut places, is_end) = (places, |name: &*const c_char| name.is_null() || **name == 0);
        let named = entries(names, is_end).count();
        if keywords.is_none()
            && named >= arguments.len()
            && names.as_ref().is_some_and(|_| (*names.add(named)).is_null())
            && parse_plain(arguments, format.as_bytes(), Some(named > arguments.len()), &mut places).is_some()
        {
            return Ok(Succeeded);
        }
        let format = Format::new(format);
        let names = parameter_names(names);
        format.check_against(vm, &names)?;
        let bound = bind(vm, &format, &names, arguments, &keywords_in(vm, keywords))?;
        format.check_length(vm, names.len(), bound.len())?;
        Parser::run(vm, &format, bound.into_iter(), places)
    }

    fn _PyArg_VaParseOne(argument: Arg, format: Utf8, places: VaList) -> Succeeded {
        Parser::run(vm, &Format::new(format), std::iter::once(Some(argument)), places)
    }

    fn _PyArg_VaUnpackTuple(
        arguments: Of<Tuple>,
        name: Option<Utf8>,
        fewest: usize,
        most: usize,
        places: VaList,
    ) -> Succeeded {
        check_count(vm, name, arguments.len(), fewest, most)?;
        let mut places = places;
        arguments.iter().for_each(|argument| places.pointer::<Ptr>().write(pointer(argument)));
        Ok(Succeeded)
    }

    fn PyArg_ValidateKeywordArguments(keywords: Of<Dict>) -> Succeeded {
        if keywords.iter().all(|(key, _)| key.is_a::<Str>()) {
            Ok(Succeeded)
        } else {
            raise!(vm, TypeError, "keywords must be strings")
        }
    }
}

variadic! {
    PyArg_Parse(2) => _PyArg_VaParseOne;
    _PyArg_ParseStack(3) => _PyArg_VaParseStack;
    PyArg_ParseTuple(2) => PyArg_VaParse;
    PyArg_ParseTupleAndKeywords(4) => PyArg_VaParseTupleAndKeywords;
    PyArg_UnpackTuple(4) => _PyArg_VaUnpackTuple;
    _PyArg_Parse_SizeT(2) => _PyArg_VaParseOne;
    _PyArg_ParseTuple_SizeT(2) => PyArg_VaParse;
    _PyArg_ParseTupleAndKeywords_SizeT(4) => PyArg_VaParseTupleAndKeywords;
}
