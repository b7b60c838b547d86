//! The `%` operator of strings and bytes.

use super::{code_point, with_digits};
use crate::class::slot;
use crate::prelude::*;
use krait_text::search::find_char;
use krait_text::spec::{Align, Spec};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Str,
    Bytes,
}

struct Formatter<'a> {
    vm: &'a Vm,
    target: Target,
    template: Text<'a>,
    position: usize,
    unused: &'a [Value],
    mapping: Option<&'a Value>,
    /// What the latest `%(key)` found, until it is used.
    keyed: Option<Value>,
    out: TextBuf,
}

/// `template % arguments`.
#[inline]
pub fn percent(vm: &Vm, template: Text, arguments: &Value, target: Target) -> PyResult<TextBuf> {
    let tuple = arguments.downcast::<Tuple>();
    let is_text = || {
        arguments.is_a::<Str>()
            || target == Target::Bytes && (arguments.is_a::<Bytes>() || arguments.is_a::<ByteArray>())
    };
    let is_mapping = tuple.is_none() && arguments.class().slot(slot::__getitem__).is_some() && !is_text();
    let unused = tuple.map_or(std::slice::from_ref(arguments), |tuple| &tuple[..]);
    let (mapping, out) = (is_mapping.then_some(arguments), TextBuf::with_capacity(template.len() + 64));
    let mut formatter = Formatter { vm, target, template, position: 0, unused, mapping, keyed: None, out };
    while let Some(offset) = find_char(template.slice(formatter.position..), b'%'.into()) {
        formatter.out.push_text(template.slice(formatter.position..formatter.position + offset));
        formatter.position += offset + 1;
        formatter.directive()?;
    }
    formatter.out.push_text(template.slice(formatter.position..));
    if !formatter.unused.is_empty() && !is_mapping {
        let kind = if target == Target::Str { "string" } else { "bytes" };
        raise!(vm, TypeError, "not all arguments converted during {kind} formatting");
    }
    Ok(formatter.out)
}

impl Formatter<'_> {
    /// The next character, with all beyond Latin-1 alike; NUL at the end.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.template.get(self.position).map_or(0, |code| code.min(0xff) as u8)
    }

    #[inline(always)]
    fn take(&mut self, wanted: u8) -> bool {
        if self.peek() != wanted {
            return false;
        }
        self.position += 1;
        true
    }

    #[inline]
    fn argument(&mut self) -> PyResult {
        let next = self.keyed.take().or_else(|| self.unused.split_off_first().cloned());
        next.ok_or_else(|| error!(self.vm, TypeError, "not enough arguments for format string"))
    }

    fn look_up_key(&mut self) -> PyResult<()> {
        let (vm, start, mut depth) = (self.vm, self.position, 1);
        let mapping = self.mapping.ok_or_else(|| error!(vm, TypeError, "format requires a mapping"))?;
        while depth > 0 {
            if self.position == self.template.len() {
                raise!(vm, ValueError, "incomplete format key");
            }
            depth += i32::from(self.peek() == b'(') - i32::from(self.peek() == b')');
            self.position += 1;
        }
        let key = match (self.target, self.template.slice(start..self.position - 1)) {
            (Target::Bytes, Text::Latin1(key)) => Value::from(vm.new_bytes(key)?),
            (_, key) => Str::from_text(vm, key)?.into(),
        };
        (self.keyed, self.unused) = (Some(vm.getitem(mapping, &key)?), &[]);
        Ok(())
    }

    /// A width or a precision, which may be negative if it is an argument.
    #[inline(always)]
    fn count(&mut self, greatest: isize, role: &str) -> PyResult<isize> {
        let vm = self.vm;
        if self.take(b'*') {
            let count = self.argument()?;
            if !count.is_a::<Int>() {
                raise!(vm, TypeError, "* wants int");
            }
            let count =
                count.as_i64().map(|count| count as isize).filter(|count| (!greatest..=greatest).contains(count));
            let c_type = if greatest == isize::MAX { "ssize_t" } else { "int" };
            return count.ok_or_else(|| error!(vm, OverflowError, "Python int too large to convert to C {c_type}"));
        }
        let mut total = 0isize;
        while let digit @ b'0'..=b'9' = self.peek() {
            let next = total.checked_mul(10).and_then(|tens| tens.checked_add((digit - b'0').into()));
            total = next.filter(|&total| total <= greatest).ok_or_else(|| error!(vm, ValueError, "{role} too big"))?;
            self.position += 1;
        }
        Ok(total)
    }

    /// Reads what comes between `%`, or its key, and the conversion's letter.
    fn modifiers(&mut self) -> PyResult<Spec> {
        let mut spec = Spec::NUMBER;
        loop {
            match self.peek() {
                b'-' => spec.align = Align::Left,
                b'+' => spec.sign = Some(b'+'),
                b' ' => spec.sign = spec.sign.or(Some(b' ')),
                b'#' => spec.alternate = true,
                b'0' if spec.align != Align::Left => spec.align = Align::AfterSign,
                b'0' => {}
                _ => break,
            }
            self.position += 1;
        }
        let width = self.count(isize::MAX, "width")?;
        spec.width = width.unsigned_abs();
        if width < 0 {
            spec.align = Align::Left;
        }
        if self.take(b'.') {
            let role = if self.target == Target::Str { "precision" } else { "prec" };
            spec.precision = Some(self.count(i32::MAX as isize, role)?.max(0) as usize);
        }
        self.position += usize::from(matches!(self.peek(), b'h' | b'l' | b'L'));
        Ok(spec)
    }

    fn directive(&mut self) -> PyResult<()> {
        let vm = self.vm;
        if self.take(b'%') {
            self.out.push_char('%');
            return Ok(());
        } else if let Some((value, rest)) = self.unused.split_first()
            && (self.peek() == b's' && self.target == Target::Str
                || matches!(self.peek(), b'd' | b'i') && value.as_tagged_int().is_some())
        {
            (self.position, self.unused) = (self.position + 1, rest);
            return vm.push_str(&mut self.out, value);
        }
        if self.take(b'(') {
            self.look_up_key()?;
            if self.target == Target::Str && self.take(b's') {
                let value = self.argument()?;
                return vm.push_str(&mut self.out, &value);
            }
        }
        let mut spec = self.modifiers()?;
        let code = self.template.get(self.position).ok_or_else(|| error!(vm, ValueError, "incomplete format"))?;
        spec.kind = self.peek().into();
        self.position += 1;
        let value = self.argument()?;
        let text: Value = match (spec.kind, self.target) {
            ('d' | 'i' | 'u' | 'o' | 'x' | 'X', _) => return self.integer(&value, zero_filled(spec)),
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => return self.float(&value, zero_filled(spec)),
            ('c', _) => {
                let code = if self.target == Target::Str { character(vm, &value)? } else { byte(vm, &value)? };
                spec.write_aligned(&mut self.out, Text::Ucs4(&[code]));
                return Ok(());
            }
            ('s', Target::Str) => vm.str(&value)?.into(),
            ('r', Target::Str) => vm.repr(&value)?.into(),
            ('a' | 'r', _) => vm.ascii(&value)?.into(),
            ('s' | 'b', Target::Bytes) => bytes_of(vm, &value)?.into(),
            (kind, _) => {
                let shown = if (31..127).contains(&code) || self.target == Target::Bytes { kind } else { '?' };
                raise!(
                    vm,
                    ValueError,
                    "unsupported format character '{shown}' ({code:#x}) at index {}",
                    self.position - 1
                )
            }
        };
        let text = text.as_text().unwrap_or_default();
        spec.write_aligned(&mut self.out, text.slice(..spec.precision.unwrap_or(usize::MAX).min(text.len())));
        Ok(())
    }

    fn integer(&mut self, value: &Value, spec: Spec) -> PyResult<()> {
        let (vm, out) = (self.vm, &mut self.out);
        let is_decimal = matches!(spec.kind, 'd' | 'i' | 'u');
        let converted = match value.class().slot(slot::__int__) {
            _ if value.is_a::<Int>() => Ok(Some(value.clone())),
            Some(_) if is_decimal => Int::convert(vm, value).map(Some),
            _ => vm.index(value).map(Some),
        };
        let Some(int) = converted.or_else(Error::catch::<TypeError, _>)? else {
            let kind = spec.kind;
            let wanted = if is_decimal { "a real number" } else { "an integer" };
            raise!(vm, TypeError, "%{kind} format: {wanted} is required, not {}", value.type_name());
        };
        if spec.precision > Some(i32::MAX as usize - 3) {
            raise!(vm, OverflowError, "precision too large");
        }
        with_digits(vm, &int, spec.kind, |is_negative, prefix, digits| {
            let prefix = if spec.alternate { prefix } else { "" };
            let zeros = spec.precision.unwrap_or(0).saturating_sub(digits.len());
            let mut padded = TextBuf::new();
            if zeros > 0 {
                krait_text::edit::pad(&mut padded, Text::Latin1(digits), zeros, 0, b'0'.into());
            }
            if padded.overflowed() {
                out.set_overflowed();
            }
            let digits = if zeros > 0 { &[] } else { digits };
            spec.write_number(out, is_negative, prefix, digits, padded.as_text(), spec.punctuation());
        })
    }

    fn float(&mut self, value: &Value, spec: Spec) -> PyResult<()> {
        let vm = self.vm;
        let number = vm.to_f64(value).map_err(|error| match self.target {
            Target::Bytes if error.is::<TypeError>() => {
                error!(vm, TypeError, "float argument required, not {}", value.type_name())
            }
            _ => error,
        })?;
        let written =
            spec.write_float(&mut self.out, number, spec.float_style().unwrap_or_default(), spec.punctuation());
        written.map_err(|message| super::invalid(vm, message))
    }
}

/// The `0` flag pads only numbers with zeros.
fn zero_filled(spec: Spec) -> Spec {
    Spec { fill: if spec.align == Align::AfterSign { b'0'.into() } else { spec.fill }, ..spec }
}

fn character(vm: &Vm, value: &Value) -> PyResult<u32> {
    const WANTED: &str = "%c requires an int or a unicode character";
    match value.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.text().at(0)),
        Some(text) => raise!(vm, TypeError, "{WANTED}, not a string of length {}", text.len()),
        None => match vm.index(value).map(Some).or_else(Error::catch::<TypeError, _>)? {
            Some(int) => code_point(vm, &int),
            None => raise!(vm, TypeError, "{WANTED}, not {}", value.class().full_name(vm)),
        },
    }
}

fn byte(vm: &Vm, value: &Value) -> PyResult<u32> {
    const WANTED: &str = "%c requires an integer in range(256) or a single byte";
    if value.is_a::<Bytes>() || value.is_a::<ByteArray>() {
        let kind = if value.is_a::<Bytes>() { "bytes" } else { "bytearray" };
        return match *vm.buffer(value)? {
            [byte] => Ok(byte.into()),
            ref other => raise!(vm, TypeError, "{WANTED}, not a {kind} object of length {}", other.len()),
        };
    } else if !vm.is_index(value) {
        raise!(vm, TypeError, "{WANTED}, not {}", value.class().full_name(vm));
    }
    u8::try_from(vm.to_clamped_isize(value)?)
        .map(u32::from)
        .map_err(|_| error!(vm, OverflowError, "%c arg not in range(256)"))
}

fn bytes_of(vm: &Vm, value: &Value) -> PyResult<Ref<Bytes>> {
    if let Some(bytes) = value.downcast::<Bytes>() {
        return Ok(bytes.to_ref());
    }
    match Bytes::by_method(vm, value)? {
        Some(bytes) => Ok(bytes),
        None if vm.has_buffer(value) => Bytes::convert(vm, value),
        None => {
            let wanted = "a bytes-like object, or an object that implements __bytes__";
            raise!(vm, TypeError, "%b requires {wanted}, not '{}'", value.type_name())
        }
    }
}
