//! `Decimal.__format__`.

use super::context::Context;
use crate::arithmetic::{Ascii, Notation, Number, Rules};
use krait_runtime::prelude::*;
use krait_text::spec::{Align, Punctuation, Spec};

/// Whether a specification that is valid for a float starts with an alignment, and whether it has the `0` option.
fn padding_options(text: Text) -> (bool, bool) {
    let is_one_of = |choices: &str, code: u32| choices.chars().any(|choice| code == choice.into());
    let aligned = [1, 0].into_iter().find(|&index| text.get(index).is_some_and(|code| is_one_of("<>=^", code)));
    let mut rest =
        text.slice(aligned.map_or(0, |index| index + 1)..).chars().skip_while(|&code| is_one_of("+- z#", code));
    (aligned.is_some(), rest.next() == Some(b'0'.into()))
}

/// Unlike a float, a decimal in the locale's style can have its fraction grouped.
fn parse(text: Text, default: char) -> Option<Spec> {
    let parse = |text, kind| Spec::parse(text, kind, krait_unicode::decimal, &String::new).ok();
    match text.chars().next_back().and_then(char::from_u32) {
        Some(kind @ ('n' | 'N')) => {
            let spec = parse(text.slice(..text.len() - 1), '\0')?;
            (spec.kind == '\0' && spec.grouping.is_none()).then_some(Spec { kind, ..spec })
        }
        _ => parse(text, default),
    }
}

/// The punctuation of numbers in `locale.localeconv()`, or the parts of it that a caller overrides.
struct Conventions {
    point: Option<Ref<Str>>,
    separator: Option<Ref<Str>>,
    groups: Option<Vec<u8>>,
}

impl Conventions {
    fn of_locale(vm: &Vm) -> PyResult<Self> {
        let conventions = vm.call(&vm.import_from("_locale", "localeconv")?, &[])?;
        let entry = |key: &Str| vm.getitem(&conventions, &key.as_value());
        let groups = vm.collect(&entry(name!(vm, "grouping"))?)?;
        Ok(Self {
            point: entry(name!(vm, "decimal_point"))?.into_ref().ok(),
            separator: entry(name!(vm, "thousands_sep"))?.into_ref().ok(),
            groups: Some(groups.iter().map(|size| vm.convert(size)).collect::<PyResult<_>>()?),
        })
    }

    fn read(vm: &Vm, conventions: &Value) -> PyResult<Self> {
        let Some(dict) = conventions.downcast::<Dict>() else {
            raise!(vm, TypeError, "optional argument must be a dict")
        };
        let text = |key| dict.get_str(key).map(|value| vm.convert::<Ref<Str>>(&value)).transpose();
        let (point, separator) = (text(name!(vm, "decimal_point"))?, text(name!(vm, "thousands_sep"))?);
        let groups = text(name!(vm, "grouping"))?;
        if point.as_ref().is_some_and(|point| point.len() != 1)
            || separator.as_ref().is_some_and(|separator| separator.len() > 1)
            || groups.as_ref().is_some_and(|groups| !groups.is_ascii())
        {
            raise!(vm, ValueError, "invalid override dict");
        }
        Ok(Self { point, separator, groups: groups.map(|groups| groups.storage().into()) })
    }

    fn over<'a>(&'a self, usual: Punctuation<'a>) -> Punctuation<'a> {
        Punctuation {
            point: self.point.as_ref().map_or(usual.point, |point| point.text()),
            separator: self.separator.as_ref().map_or(usual.separator, |separator| separator.text()),
            // A zero ends the list, as in C.
            groups: self
                .groups
                .as_ref()
                .and_then(|groups| groups.split(|&size| size == 0).next())
                .unwrap_or(usual.groups),
        }
    }
}

pub fn format(vm: &Vm, number: &Number, text: Text, conventions: Option<&Value>) -> PyResult<Ref<Str>> {
    let context = Context::current(vm)?;
    let invalid = || error!(vm, ValueError, "invalid format string");
    let mut spec = parse(text, if context.has_capitals.get() { 'G' } else { 'g' }).ok_or_else(invalid)?;
    let notation = match spec.kind {
        'e' | 'E' => Notation::Exponential,
        'f' | 'F' | '%' => Notation::Fixed,
        'g' | 'G' | 'n' | 'N' => Notation::General,
        _ => return Err(invalid()),
    };
    let (is_aligned, pads_with_zeros) = padding_options(text);
    if (is_aligned && pads_with_zeros) || spec.width.max(spec.precision.unwrap_or(0)) > Rules::MAX_PRECISION as usize {
        return Err(invalid());
    }
    if spec.kind == 'N' {
        vm.warn(
            DeprecationWarning::class(),
            "Format specifier 'N' is deprecated and slated for removal in Python 3.18",
            1,
        )?;
    }
    let locale = matches!(spec.kind, 'n' | 'N').then(|| Conventions::of_locale(vm)).transpose()?;
    let conventions = conventions.map(|conventions| Conventions::read(vm, conventions)).transpose()?;
    let punctuation = locale.iter().chain(&conventions).fold(spec.punctuation(), |usual, own| own.over(usual));

    let (mut is_negative, mut whole, mut tail, mut suffix) =
        (number.is_negative, Ascii::new(), TextBuf::new(), Ascii::new());
    if number.is_finite() {
        let shown = Number { exponent: number.exponent + if spec.kind == '%' { 2 } else { 0 }, ..number.clone() };
        let layout = shown.formatted(notation, spec.precision.map(|count| count as i64), context.rules.get().rounding);
        let layout = layout.ok_or_else(|| vm.memory_error())?;
        is_negative &= !(spec.unsigned_zero && layout.digits.iter().all(|&digit| digit == b'0'));
        if layout.point < layout.digits.len() || spec.alternate {
            tail.push_text(punctuation.point);
        }
        for (index, group) in
            layout.digits[layout.point..].chunks(spec.fraction_grouping.map_or(usize::MAX, |_| 3)).enumerate()
        {
            tail.push_latin1(spec.fraction_grouping.filter(|_| index > 0).as_slice());
            tail.push_latin1(group);
        }
        layout.push_exponent(&mut suffix, spec.kind.is_uppercase());
        whole = layout.digits;
        whole.truncate(layout.point);
    } else {
        number.push_special(&mut suffix);
        if pads_with_zeros {
            (spec.fill, spec.align) = (b' '.into(), Align::Right);
        }
    }
    suffix.extend((spec.kind == '%').then_some(b'%'));
    tail.push_latin1(&suffix);

    let mut out = TextBuf::new();
    if is_aligned && spec.align == Align::AfterSign && !punctuation.groups.is_empty() {
        // A fill that is asked for by name is never grouped, even if it is a zero.
        let mut grouped = TextBuf::new();
        Spec::NUMBER.write_number(&mut grouped, false, "", &whole, tail.as_text(), punctuation);
        spec.write_number(&mut out, is_negative, "", &[], grouped.as_text(), punctuation);
    } else {
        spec.write_number(&mut out, is_negative, "", &whole, tail.as_text(), punctuation);
    }
    if tail.overflowed() { Err(vm.memory_error()) } else { Str::from_buf(vm, out) }
}
