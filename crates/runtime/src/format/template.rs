//! `str.format` and `str.format_map`.

use super::markup::{self, Accessor, Replacement};
use crate::prelude::*;

#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    Call(Args<'a>),
    Mapping(&'a Value),
}

enum Numbering {
    Undecided,
    /// The next number.
    Automatic(usize),
    Manual,
}

impl Numbering {
    fn next_automatic(&self) -> Option<usize> {
        match *self {
            Self::Undecided => Some(0),
            Self::Automatic(next) => Some(next),
            Self::Manual => None,
        }
    }
}

struct Expander<'a> {
    vm: &'a Vm,
    arguments: Arguments<'a>,
    numbering: Numbering,
}

pub fn expand(vm: &Vm, template: &Str, arguments: Arguments) -> PyResult<Ref<Str>> {
    let mut out = TextBuf::with_capacity(template.len() + 64);
    Expander { vm, arguments, numbering: Numbering::Undecided }.expand(&mut out, template.text(), 1)?;
    Str::from_buf(vm, out)
}

impl Expander<'_> {
    #[inline]
    fn checked<T>(&self, parsed: Result<T, &'static str>) -> PyResult<T> {
        parsed.map_err(|message| error!(self.vm, ValueError, "{message}"))
    }

    /// `nesting` is how many more levels of specs may have fields.
    fn expand(&mut self, out: &mut TextBuf, mut rest: Text, nesting: u32) -> PyResult<()> {
        while !rest.is_empty() {
            // A bare field needs no parsing.
            if let (Text::Latin1([b'{', b'}', after @ ..]), Arguments::Call(args)) = (rest, self.arguments)
                && let Some(next) = self.numbering.next_automatic()
                && let Some(value) = args.positional().get(next)
            {
                (rest, self.numbering) = (Text::Latin1(after), Numbering::Automatic(next + 1));
                self.vm.push_formatted(out, value, Text::EMPTY)?;
                continue;
            }
            let (literal, field) = self.checked(markup::next_piece(&mut rest))?;
            out.push_text(literal);
            let Some(field) = field else { continue };
            let value = self.converted(field)?;
            if field.is_nested {
                let mut spec = TextBuf::new();
                self.expand(
                    &mut spec,
                    field.spec,
                    self.checked(nesting.checked_sub(1).ok_or("Max string recursion exceeded"))?,
                )?;
                self.vm.push_formatted(out, &value, Str::from_buf(self.vm, spec)?.text())?;
            } else {
                self.vm.push_formatted(out, &value, field.spec)?;
            }
        }
        Ok(())
    }

    fn converted(&mut self, field: Replacement) -> PyResult {
        let (vm, (first, mut accessors)) = (self.vm, markup::split_name(field.name));
        let mut value = self.argument(first)?;
        while !accessors.is_empty() {
            value = match self.checked(markup::next_accessor(&mut accessors))? {
                Accessor::Attribute(name) => vm.getattr(&value, &vm.intern_str(&*Str::from_text(vm, name)?))?,
                Accessor::Item(key) => match self.checked(markup::as_number(key))? {
                    Some(index) => vm.getitem(&value, &index.into_value(vm))?,
                    None => vm.getitem(&value, Str::from_text(vm, key)?.as_value())?,
                },
            };
        }
        let Some(conversion) = field.conversion.filter(|&code| code != 0) else { return Ok(value) };
        Ok(match u8::try_from(conversion) {
            Ok(b'r') => vm.repr(&value)?.into(),
            Ok(b's') => vm.str(&value)?.into(),
            Ok(b'a') => vm.ascii(&value)?.into(),
            Ok(letter @ 33..127) => raise!(vm, ValueError, "Unknown conversion specifier {}", char::from(letter)),
            _ => raise!(vm, ValueError, "Unknown conversion specifier \\x{conversion:x}"),
        })
    }

    fn argument(&mut self, name: Text) -> PyResult {
        let vm = self.vm;
        let index;
        (index, self.numbering) = match (self.checked(markup::as_number(name))?, &self.numbering) {
            (None, _) if !name.is_empty() => return self.named(name),
            (None, numbering) if let Some(next) = numbering.next_automatic() => (next, Numbering::Automatic(next + 1)),
            (None, _) => {
                raise!(vm, ValueError, "cannot switch from manual field specification to automatic field numbering")
            }
            (Some(_), Numbering::Automatic(_)) => {
                raise!(vm, ValueError, "cannot switch from automatic field numbering to manual field specification")
            }
            (Some(index), _) => (index, Numbering::Manual),
        };
        let Arguments::Call(args) = self.arguments else {
            raise!(vm, ValueError, "Format string contains positional fields")
        };
        let missing = || error!(vm, IndexError, "Replacement index {index} out of range for positional args tuple");
        args.positional().get(index).cloned().ok_or_else(missing)
    }

    fn named(&self, name: Text) -> PyResult {
        let key = || Str::from_text(self.vm, name).map(Value::from);
        match self.arguments {
            Arguments::Mapping(mapping) => self.vm.getitem(mapping, &key()?),
            Arguments::Call(args) => match args.keywords().find(|(keyword, _)| keyword.text() == name) {
                Some((_, value)) => Ok(value.clone()),
                None => Err(self.vm.key_error(&key()?)),
            },
        }
    }
}
