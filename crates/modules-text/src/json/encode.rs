//! From values to JSON text.

use krait_runtime::class::slot;
use krait_runtime::native::NativeFunction;
use krait_runtime::prelude::*;
use krait_text::codec::escape::four_hex_digits;
use krait_text::scan::position;
use krait_text::{Unit, with_units};
use smallvec::SmallVec;

/// How many of the outermost containers are checked for cycles without the dict of markers.
const SHALLOW: usize = 16;

/// Appends a string literal.
pub fn push_quoted(out: &mut TextBuf, text: &Str, is_ascii: bool) {
    #[inline(always)]
    fn push<U: Unit>(out: &mut TextBuf, mut rest: &[U], is_ascii: bool) {
        let highest = U::truncate(if is_ascii { 0x7e } else { U::MAX_CHAR });
        let needs_escape =
            |unit: U| (unit < b' '.into()) | (unit == b'"'.into()) | (unit == b'\\'.into()) | (unit > highest);
        while let Some(index) = position(rest, needs_escape) {
            out.push_text(rest[..index].into());
            push_escape(out, rest[index].code());
            rest = &rest[index + 1..];
        }
        out.push_text(rest.into());
    }
    out.reserve(text.len() + 2);
    out.push_char('"');
    with_units!(text.text(), units => push(out, units, is_ascii));
    out.push_char('"');
}

fn push_escape(out: &mut TextBuf, code: u32) {
    let letter = match code {
        0x22 | 0x5c => code as u8,
        8 => b'b',
        9 => b't',
        10 => b'n',
        12 => b'f',
        13 => b'r',
        0x10000.. => {
            push_escape(out, 0xd800 | (code - 0x10000) >> 10);
            return push_escape(out, 0xdc00 | code & 0x3ff);
        }
        _ => {
            let [a, b, c, d] = four_hex_digits(code);
            return out.push_latin1(&[b'\\', b'u', a, b, c, d]);
        }
    };
    out.push_latin1(&[b'\\', letter]);
}

/// Writes a value as JSON, with the settings of a JSONEncoder.
#[builtin(name = "_json.Encoder")]
pub struct Encoder {
    /// `None`, or a dict of the containers that are being written, by their ids.
    #[get]
    markers: Value,
    #[get]
    default: Value,
    #[get]
    encoder: Value,
    #[get]
    indent: Value,
    #[get]
    key_separator: Ref<Str>,
    #[get]
    item_separator: Ref<Str>,
    #[get]
    sort_keys: bool,
    #[get]
    skipkeys: bool,
    allow_nan: bool,
    /// If `encoder` is one of this module's, whether it is the one that keeps to ASCII.
    quotes_as_ascii: Option<bool>,
}

#[builtin]
impl Encoder {
    #[signature(markers, default, encoder, indent, key_separator, item_separator, sort_keys, skipkeys, allow_nan)]
    #[allow(clippy::too_many_arguments, reason = "the json package passes these")]
    fn __new__(
        vm: &Vm,
        markers: Value,
        default: Value,
        encoder: Value,
        indent: Value,
        key_separator: Ref<Str>,
        item_separator: Ref<Str>,
        sort_keys: bool,
        skipkeys: bool,
        allow_nan: bool,
    ) -> PyResult<Self> {
        if !markers.is_none() && !markers.is_a::<Dict>() {
            raise!(vm, TypeError, "make_encoder() argument 1 must be dict or None, not {}", markers.type_name());
        }
        let own = encoder.exact::<NativeFunction>().map(|function| function.definition().name);
        let quotes_as_ascii =
            own.and_then(|name| name.strip_prefix("encode_basestring")).map(|suffix| !suffix.is_empty());
        Ok(Self {
            markers,
            default,
            encoder,
            indent,
            key_separator,
            item_separator,
            sort_keys,
            skipkeys,
            allow_nan,
            quotes_as_ascii,
        })
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let [value, depth] = args.without_keywords(vm, "_iterencode")? else {
            raise!(vm, TypeError, "_iterencode() takes exactly 2 arguments ({} given)", args.values().len());
        };
        let (depth, out) = (vm.to_isize(depth)?.max(0) as usize, TextBuf::with_capacity(1000));
        let mut writer = Writer { vm, settings: self, out, depth, open: SmallVec::new() };
        writer.value(value)?;
        Ok((Str::from_buf(vm, writer.out)?,).into_value(vm))
    }
}

struct Writer<'a> {
    vm: &'a Vm,
    settings: &'a Encoder,
    out: TextBuf,
    depth: usize,
    /// The ids of the outermost containers that are being written.
    open: SmallVec<[RawValue; SHALLOW]>,
}

impl Writer<'_> {
    #[inline(always)]
    fn string(&mut self, text: &Obj<Str>) -> PyResult<()> {
        if let Some(is_ascii) = self.settings.quotes_as_ascii {
            push_quoted(&mut self.out, text, is_ascii);
            return Ok(());
        }
        match self.vm.call(&self.settings.encoder, &[text.to_value()])?.into_ref::<Str>() {
            Ok(quoted) => self.out.push_text(quoted.text()),
            Err(other) => raise!(self.vm, TypeError, "encoder() must return a string, not {}", other.type_name()),
        }
        Ok(())
    }

    /// Writes `None`, a `bool` or a number, or returns false. Subclasses of numbers are written as their bases are.
    #[inline]
    fn scalar(vm: &Vm, out: &mut TextBuf, value: &Value, allow_nan: bool) -> PyResult<bool> {
        match (value.as_bool(), value.as_f64()) {
            _ if value.raw().is_int() => vm.push_str(out, value)?,
            _ if value.is_none() => out.push_str("null"),
            (Some(truth), _) => out.push_str(if truth { "true" } else { "false" }),
            (_, Some(number)) if number.is_finite() => vm.push_repr(out, &Value::float(vm, number))?,
            (_, Some(_)) if !allow_nan => {
                raise!(vm, ValueError, "Out of range float values are not JSON compliant: {}", vm.repr(value)?)
            }
            (_, Some(number)) if number.is_nan() => out.push_str("NaN"),
            (_, Some(number)) => out.push_str(if number > 0.0 { "Infinity" } else { "-Infinity" }),
            _ if value.is_a::<Int>() => vm.push_repr(out, &vm.index(value).and_then(|int| Int::exact(vm, &int))?)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn value(&mut self, value: &Value) -> PyResult<()> {
        let vm = self.vm;
        if let Some(text) = value.downcast::<Str>() {
            return self.string(text);
        } else if Self::scalar(vm, &mut self.out, value, self.settings.allow_nan)? {
            return Ok(());
        }
        self.compound(value)
    }

    fn compound(&mut self, value: &Value) -> PyResult<()> {
        let (vm, markers) = (self.vm, self.settings.markers.downcast::<Dict>());
        vm.check_stack(" while encoding a JSON object")?;
        vm.poll()?;
        let Some(markers) = markers else { return self.contents(value) };
        let id = || value.id().into_value(vm);
        if self.open.contains(&value.raw()) || !markers.is_empty() && markers.contains(vm, &id())? {
            raise!(vm, ValueError, "Circular reference detected");
        } else if self.open.len() < SHALLOW {
            self.open.push(value.raw());
            return self.contents(value).map(|()| _ = self.open.pop());
        }
        markers.set(vm, id(), value.clone())?;
        self.contents(value)?;
        markers.remove(vm, &id())?.map(drop).ok_or_else(|| vm.key_error(&id()))
    }

    fn contents(&mut self, value: &Value) -> PyResult<()> {
        if value.is_a::<List>() || value.is_a::<Tuple>() {
            return self.array(value);
        } else if let Some(dict) = value.downcast::<Dict>() {
            return self.object(dict);
        }
        let stand_in = self.vm.call_with(&self.settings.default, &[value])?;
        self.value(&stand_in).map_err(|error| error.while_serializing(self.vm, value, &"object"))
    }

    #[inline(always)]
    fn new_line(&mut self) -> PyResult<()> {
        if self.settings.indent.is_none() { Ok(()) } else { self.indented_line() }
    }

    fn indented_line(&mut self) -> PyResult<()> {
        match self.settings.indent.downcast::<Str>() {
            Some(indent) => {
                self.out.push_char('\n');
                if self.out.reserve(indent.len().saturating_mul(self.depth)) && !indent.is_empty() {
                    (0..self.depth).for_each(|_| self.out.push_text(indent.text()));
                }
            }
            None => {
                raise!(self.vm, TypeError, "indent must be a string or None, not {}", self.settings.indent.type_name())
            }
        }
        Ok(())
    }

    /// Writes what comes before a member, of which there have been `count`.
    #[inline(always)]
    fn begin_member(&mut self, count: usize) -> PyResult<()> {
        if count == 0 {
            self.depth += 1
        } else {
            push_separator(&mut self.out, &self.settings.item_separator)
        }
        self.new_line()
    }

    fn close(&mut self, count: usize, closer: char) -> PyResult<()> {
        if count > 0 {
            self.depth -= 1;
            self.new_line()?;
        }
        self.out.push_char(closer);
        Ok(())
    }

    fn array(&mut self, sequence: &Value) -> PyResult<()> {
        let (vm, mut count) = (self.vm, 0);
        self.out.push_char('[');
        for item in vm.iterate(sequence)? {
            self.begin_member(count)?;
            self.value(&item?).map_err(|error| error.while_serializing(vm, sequence, &format!("item {count}")))?;
            count += 1;
        }
        self.close(count, ']')
    }

    fn object(&mut self, dict: &Obj<Dict>) -> PyResult<()> {
        let (vm, mut count) = (self.vm, 0);
        self.out.push_char('{');
        if dict.class().is(Dict::class()) && !self.settings.sort_keys {
            dict.iter().try_for_each(|(key, value)| self.entry(dict, &key, &value, &mut count))?;
        } else if !dict.is_empty() || !dict.class().shares_slot(slot::__len__, Dict::class()) {
            let items = List::from_iterable(vm, &vm.call_method(&dict.as_value(), name!(vm, "items"), &[])?)?;
            if self.settings.sort_keys {
                items.sort_with(vm, None, false)?;
            }
            for item in items.iter() {
                let Some([key, value]) = item.downcast::<Tuple>().map(|pair| &pair[..]) else {
                    raise!(vm, ValueError, "items must return 2-tuples");
                };
                self.entry(dict, key, value, &mut count)?;
            }
        }
        self.close(count, '}')
    }

    fn entry(&mut self, dict: &Obj<Dict>, key: &Value, value: &Value, count: &mut usize) -> PyResult<()> {
        let (vm, mut spelled) = (self.vm, TextBuf::default());
        let name = match key.downcast::<Str>() {
            Some(name) => name.to_ref(),
            None if Self::scalar(vm, &mut spelled, key, self.settings.allow_nan)? => Str::from_buf(vm, spelled)?,
            None if self.settings.skipkeys => return Ok(()),
            None => raise!(vm, TypeError, "keys must be str, int, float, bool or None, not {}", key.type_name()),
        };
        self.begin_member(std::mem::replace(count, *count + 1))?;
        self.string(&name)?;
        push_separator(&mut self.out, &self.settings.key_separator);
        self.value(value).map_err(|error| match vm.repr(key) {
            Ok(key) => error.while_serializing(vm, &dict.as_value(), &format!("item {key}")),
            Err(_) => error,
        })
    }
}

/// Nearly all have two characters or one, and are copied without a call.
#[inline(always)]
fn push_separator(out: &mut TextBuf, separator: &Str) {
    match separator.text() {
        Text::Latin1(&[first, second]) => out.push_latin1(&[first, second]),
        other => out.push_text(other),
    }
}
