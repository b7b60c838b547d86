//! The conventions of a CSV file.

use krait_runtime::prelude::*;

/// Stands for an optional character that is absent. It equals no code point.
pub const NO_CHARACTER: u32 = u32::MAX;
pub const SPACE: u32 = b' ' as u32;

/// Which fields are quoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

pub fn is_line_break(code: u32) -> bool {
    code == b'\n'.into() || code == b'\r'.into()
}

/// The conventions of a CSV file.
#[builtin(name = "_csv.Dialect", subclassable)]
pub struct Dialect {
    pub separator: u32,
    pub quote: u32,
    pub escape: u32,
    pub style: Quoting,
    #[get]
    pub doublequote: bool,
    #[get]
    pub skipinitialspace: bool,
    #[get]
    pub strict: bool,
    #[get]
    pub lineterminator: Ref<Str>,
}

fn character(vm: &Vm, name: &str, given: Option<Value>, default: u32, is_optional: bool) -> PyResult<u32> {
    let Some(given) = given else { return Ok(default) };
    let expected = if is_optional { "a unicode character or None" } else { "a unicode character" };
    match given.downcast::<Str>() {
        Some(text) if text.len() == 1 => Ok(text.text().at(0)),
        Some(text) => raise!(vm, TypeError, "\"{name}\" must be {expected}, not a string of length {}", text.len()),
        None if is_optional && given.is_none() => Ok(NO_CHARACTER),
        None => raise!(vm, TypeError, "\"{name}\" must be {expected}, not {}", given.class().full_name(vm)),
    }
}

impl Dialect {
    fn check(&self, vm: &Vm) -> PyResult<()> {
        let special = [("delimiter", self.separator), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (index, &(name, code)) in special.iter().enumerate() {
            if is_line_break(code) || code == SPACE && index > 0 && self.skipinitialspace {
                raise!(vm, ValueError, "bad {name} value");
            }
            if self.lineterminator.text().chars().any(|other| other == code) {
                raise!(vm, ValueError, "bad {name} or lineterminator value");
            }
            if let Some((other, _)) = special[..index].iter().find(|(_, other)| *other == code && code != NO_CHARACTER)
            {
                raise!(vm, ValueError, "bad {other} or {name} value");
            }
        }
        Ok(())
    }
}

fn shown(vm: &Vm, code: u32) -> Option<Ref<Str>> {
    (code != NO_CHARACTER).then(|| Str::from_char(vm, code))
}

#[builtin]
impl Dialect {
    #[signature(
        dialect,
        delimiter,
        doublequote,
        escapechar,
        lineterminator,
        quotechar,
        quoting,
        skipinitialspace,
        strict
    )]
    fn __new__(
        cls: &Type,
        vm: &Vm,
        dialect: Option<Value>,
        delimiter: Option<Value>,
        doublequote: Option<Value>,
        escapechar: Option<Value>,
        lineterminator: Option<Value>,
        quotechar: Option<Value>,
        quoting: Option<Value>,
        skipinitialspace: Option<Value>,
        strict: Option<Value>,
    ) -> PyResult<Ref<Self>> {
        let model = dialect
            .map(|dialect| if dialect.is_a::<Str>() { super::module::get_dialect(vm, &dialect) } else { Ok(dialect) })
            .transpose()?;
        let setting = |given: Option<Value>, name: &str| match (given, &model) {
            (None, Some(model)) => vm.getattr_opt(model, &vm.intern(name)),
            (given, _) => Ok(given),
        };
        let flag = |given, name, default| setting(given, name)?.map_or(Ok(default), |given| vm.is_true(&given));
        let letter =
            |given, name, default, is_optional| character(vm, name, setting(given, name)?, default, is_optional);
        let (separator, doublequote) =
            (letter(delimiter, "delimiter", b','.into(), false)?, flag(doublequote, "doublequote", true)?);
        let escape = letter(escapechar, "escapechar", NO_CHARACTER, true)?;
        let lineterminator = setting(lineterminator, "lineterminator")?.map_or(Ok(vm.new_str("\r\n")), Value::into_ref);
        let lineterminator = lineterminator
            .map_err(|other| error!(vm, TypeError, "\"lineterminator\" must be a string, not {}", other.type_name()))?;
        let quote = letter(quotechar, "quotechar", b'"'.into(), true)?;
        let styles =
            [Quoting::Minimal, Quoting::All, Quoting::NonNumeric, Quoting::Never, Quoting::Strings, Quoting::NotNull];
        let style = match setting(quoting, "quoting")? {
            None if quote == NO_CHARACTER => Quoting::Never,
            None => Quoting::Minimal,
            Some(number) if !number.is_exactly::<Int>() => raise!(vm, TypeError, "\"quoting\" must be an integer"),
            Some(number) => *styles
                .get(vm.to_isize(&number)? as usize)
                .ok_or_else(|| error!(vm, TypeError, "bad \"quoting\" value"))?,
        };
        if quote == NO_CHARACTER && style != Quoting::Never {
            raise!(vm, TypeError, "quotechar must be set if quoting enabled");
        }
        let (skipinitialspace, strict) =
            (flag(skipinitialspace, "skipinitialspace", false)?, flag(strict, "strict", false)?);
        let dialect = Self { separator, quote, escape, style, doublequote, skipinitialspace, strict, lineterminator };
        dialect.check(vm).and_then(|()| Ref::with_class(vm, cls, dialect))
    }

    #[getter]
    fn delimiter(&self, vm: &Vm) -> Option<Ref<Str>> {
        shown(vm, self.separator)
    }

    #[getter]
    fn quotechar(&self, vm: &Vm) -> Option<Ref<Str>> {
        shown(vm, self.quote)
    }

    #[getter]
    fn escapechar(&self, vm: &Vm) -> Option<Ref<Str>> {
        shown(vm, self.escape)
    }

    #[getter]
    fn quoting(&self) -> i32 {
        self.style as i32
    }

    fn __reduce_ex__(this: &Value, vm: &Vm, _protocol: &Value) -> PyResult {
        raise!(vm, TypeError, "cannot pickle '{}' instances", this.class().short_name())
    }
}
