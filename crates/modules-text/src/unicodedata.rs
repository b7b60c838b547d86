//! `unicodedata`.

use krait_runtime::prelude::*;
use krait_unicode::{Form, Version};

/// A string of one character.
struct Character(u32);

impl FromArg<'_> for Character {
    fn from_arg(_: &Vm, value: &Value) -> Result<Self, ArgError> {
        let text = value.downcast::<Str>().filter(|text| text.len() == 1);
        text.map(|text| Self(text.text().at(0))).ok_or(ArgError::Expected("a unicode character"))
    }
}

fn or_default(vm: &Vm, found: Option<impl IntoValue>, default: Option<Value>, complaint: &str) -> PyResult {
    found.map(|found| found.into_value(vm)).or(default).ok_or_else(|| error!(vm, ValueError, "{complaint}"))
}

fn normalized(vm: &Vm, version: Version, form: &Str, text: &Str) -> PyResult<Ref<Str>> {
    match form.as_ascii().and_then(Form::from_name) {
        None if !text.is_empty() => raise!(vm, ValueError, "invalid normalization form"),
        Some(form)
            if !text.is_ascii()
                && let Some(changed) = form.normalize(text.text(), version) =>
        {
            Str::from_buf(vm, changed)
        }
        _ => text.substring(vm, 0..text.len()),
    }
}

/// An earlier version of the database.
#[builtin(name = "unicodedata.UCD", with(QUERIES))]
struct Database(Version);

#[builtin]
impl Database {
    #[getter]
    fn unidata_version(&self) -> &'static str {
        self.0.name()
    }
}

/// Each query is both a function of the module, on the current version, and a method of [`Database`].
macro_rules! queries {
    ($vm:ident, $version:ident; $(#[doc = $doc:literal] fn $name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {
        #[builtin(QUERIES)]
        impl Database {$(
            #[doc = $doc]
            fn $name(&self, $vm: &Vm, $($parameter: $ty),*) -> PyResult {
                let $version = self.0;
                $body
            }
        )*}

        #[builtin]
        mod current {$(
            #[doc = $doc]
            fn $name($vm: &Vm, $($parameter: $ty),*) -> PyResult {
                Database(Version::Current).$name($vm, $($parameter),*)
            }
        )*}
    };
}

queries! { vm, version;
    /// Return the general category of a character, such as 'Lu'.
    fn category(chr: Character) {
        Ok(version.properties(chr.0).category.into_value(vm))
    }

    /// Return the bidirectional class of a character, or '' if it has none.
    fn bidirectional(chr: Character) {
        Ok(version.properties(chr.0).bidirectional.into_value(vm))
    }

    /// Return the width class of a character in East Asian text.
    fn east_asian_width(chr: Character) {
        Ok(version.properties(chr.0).east_asian_width.into_value(vm))
    }

    /// Return the canonical combining class of a character.
    fn combining(chr: Character) {
        Ok(version.properties(chr.0).combining.into_value(vm))
    }

    /// Return 1 if a character is mirrored in right-to-left text, and 0 if not.
    fn mirrored(chr: Character) {
        Ok(u8::from(version.properties(chr.0).mirrored).into_value(vm))
    }

    /// Return the code points that a character decomposes to, in hexadecimal, or ''.
    fn decomposition(chr: Character) {
        Ok(version.decomposition(chr.0).into_value(vm))
    }

    /// Return the value of a decimal digit. For another character, return default or raise ValueError.
    fn decimal(chr: Character, default: Option<Value>) {
        or_default(vm, version.decimal(chr.0), default, "not a decimal")
    }

    /// Return the value of a digit. For another character, return default or raise ValueError.
    fn digit(chr: Character, default: Option<Value>) {
        _ = version;
        or_default(vm, krait_unicode::digit(chr.0), default, "not a digit")
    }

    /// Return the value of a numeral, as a float. For another character, return default or raise ValueError.
    fn numeric(chr: Character, default: Option<Value>) {
        or_default(vm, version.numeric(chr.0), default, "not a numeric character")
    }

    /// Return the name of a character. If it has none, return default or raise ValueError.
    fn name(chr: Character, default: Option<Value>) {
        or_default(vm, krait_unicode::name(chr.0).filter(|_| !version.lacks(chr.0)), default, "no such name")
    }

    /// Return the character, or the sequence of them, that has a name; or raise KeyError.
    fn lookup(name: &Value) {
        let name = Buffer::of_text_or_bytes(vm, name)?;
        match (version.lookup(&name), krait_unicode::lookup_sequence(&name).filter(|_| version == Version::Current)) {
            (Some(code), _) => Ok(Str::from_char(vm, code).into()),
            (_, Some(sequence)) => Ok(sequence.into_value(vm)),
            _ if name.len() > 256 => raise!(vm, KeyError, "name too long"),
            _ => raise!(vm, KeyError, "undefined character name '{}'", String::from_utf8_lossy(&name)),
        }
    }

    /// Return a string in the normal form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
    fn normalize(form: &Str, unistr: &Str) {
        normalized(vm, version, form, unistr).map(Value::from)
    }

    /// Return whether a string is in the normal form 'NFC', 'NFKC', 'NFD' or 'NFKD'.
    fn is_normalized(form: &Str, unistr: &Str) {
        Ok(normalized(vm, version, form, unistr)?.equals(unistr).into())
    }
}

/// The properties of characters, from the Unicode Character Database.
#[builtin(module = "unicodedata", classes(Database), with(current))]
pub mod module {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "unidata_version", Version::Current.name());
        module.add(vm, "ucd_3_2_0", Database(Version::Old));
        Ok(())
    }
}
