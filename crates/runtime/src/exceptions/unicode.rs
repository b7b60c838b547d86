//! The exceptions that say which part of some text a codec has refused.

use crate::prelude::*;
use krait_text::codec::escape::push_escaped;
use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    Encode,
    Decode,
    Translate,
}

/// The fields of any of the three classes.
#[derive(Clone, Copy)]
pub struct UnicodeFault<'a> {
    pub conversion: Conversion,
    pub encoding: &'a Field<Option<Value>>,
    pub object: &'a Field<Option<Value>>,
    pub start: &'a Cell<isize>,
    pub end: &'a Cell<isize>,
    pub reason: &'a Field<Option<Value>>,
}

macro_rules! unicode_errors {
    ($($class:ident $conversion:ident $doc:literal;)*) => {
        $(
            #[doc = $doc]
            #[builtin(base = UnicodeError, subclassable)]
            pub struct $class {
                base: UnicodeError,
                #[get_set]
                encoding: Field<Option<Value>>,
                #[get_set]
                object: Field<Option<Value>>,
                #[get_set]
                start: Cell<isize>,
                #[get_set]
                end: Cell<isize>,
                #[get_set]
                reason: Field<Option<Value>>,
            }

            impl $class {
                pub fn fault(&self) -> UnicodeFault<'_> {
                    let Self { encoding, object, start, end, reason, .. } = self;
                    UnicodeFault { conversion: Conversion::$conversion, encoding, object, start, end, reason }
                }
            }

            #[builtin]
            impl $class {
                fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
                    this.initialise(vm, this.class(), args)?;
                    this.fault().initialise(vm, args.values())
                }

                fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
                    self.fault().describe(vm)
                }
            }
        )*

        impl<'a> UnicodeFault<'a> {
            pub fn of(exception: &'a Value) -> Option<Self> {
                None$(.or_else(|| Some(exception.downcast::<$class>()?.fault())))*
            }
        }
    };
}

unicode_errors! {
    UnicodeEncodeError Encode "Text cannot be encoded.";
    UnicodeDecodeError Decode "Bytes cannot be decoded.";
    UnicodeTranslateError Translate "Text cannot be translated.";
}

impl UnicodeFault<'_> {
    fn initialise(self, vm: &Vm, arguments: &[Value]) -> PyResult<()> {
        let first = usize::from(self.conversion != Conversion::Translate);
        let Some([object, start, end, reason]) = arguments.get(first..) else {
            raise!(vm, TypeError, "function takes exactly {} arguments ({} given)", first + 4, arguments.len());
        };
        let text = |index: usize| match &arguments[index] {
            text if text.is_a::<Str>() => Ok(Some(text.clone())),
            other if other.is_none() => raise!(vm, TypeError, "argument {} must be str, not None", index + 1),
            other => raise!(vm, TypeError, "argument {} must be str, not {}", index + 1, other.type_name()),
        };
        let encoding = text(0)?.filter(|_| first == 1);
        let object = match self.conversion {
            Conversion::Decode if object.is_a::<Bytes>() => Some(object.clone()),
            Conversion::Decode => Some(vm.new_bytes(&vm.buffer(object)?)?.into()),
            _ => text(first)?,
        };
        let (start, end) = (vm.to_isize(start)?, vm.to_isize(end)?);
        text(first + 3)?;
        self.encoding.set(encoding);
        self.object.set(object);
        self.start.set(start);
        self.end.set(end);
        self.reason.set(Some(reason.clone()));
        Ok(())
    }

    /// The `object` attribute, which is `bytes` for decoding and a `str` otherwise.
    pub fn input(self, vm: &Vm) -> PyResult {
        match (self.object.get(), self.conversion == Conversion::Decode) {
            (None, _) => raise!(vm, TypeError, "UnicodeError 'object' attribute is not set"),
            (Some(object), true) if object.is_a::<Bytes>() => Ok(object),
            (Some(object), false) if object.is_a::<Str>() => Ok(object),
            (_, true) => raise!(vm, TypeError, "UnicodeError 'object' attribute must be a bytes"),
            (_, false) => raise!(vm, TypeError, "UnicodeError 'object' attribute must be a string"),
        }
    }

    /// `start` and `end`, brought within an input of this length. The start may be after the end.
    pub fn bounds(self, length: usize) -> (usize, usize) {
        let (start, end) = (self.start.get().max(0) as usize, self.end.get().max(1) as usize);
        (start.min(length.saturating_sub(1)), end.min(length))
    }

    fn describe(self, vm: &Vm) -> PyResult<Ref<Str>> {
        if self.object.is_none() {
            return Ok(vm.new_str(""));
        }
        let reason = vm.str(&self.reason.get().unwrap_or_default())?;
        let mut message = TextBuf::new();
        if self.conversion != Conversion::Translate {
            message.push_str(&format!("'{}' codec ", vm.str(&self.encoding.get().unwrap_or_default())?));
        }
        let (input, start, last) = (self.input(vm)?, self.start.get(), self.end.get().wrapping_sub(1));
        let only = input.as_text().and_then(|text| text.get(start.try_into().ok()?)).filter(|_| start == last);
        message.push_str(["can't encode ", "can't decode ", "can't translate "][self.conversion as usize]);
        match (only, self.conversion) {
            (Some(byte), Conversion::Decode) => message.push_str(&format!("byte 0x{byte:02x} in position {start}: ")),
            (None, Conversion::Decode) => message.push_str(&format!("bytes in position {start}-{last}: ")),
            (None, _) => message.push_str(&format!("characters in position {start}-{last}: ")),
            (Some(code), _) => {
                message.push_str("character '");
                push_escaped(&mut message, code);
                message.push_str(&format!("' in position {start}: "));
            }
        }
        message.push_text(reason.text());
        Str::from_buf(vm, message)
    }
}
