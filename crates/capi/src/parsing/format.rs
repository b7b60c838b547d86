//! The notation that describes a function's parameters.

use crate::boundary::*;
use smallvec::SmallVec;

pub const BAD_UNIT: &str = "impossible<bad format char>";

/// A format, split into the units for each argument.
#[derive(Default)]
pub struct Format<'a> {
    pub units: SmallVec<[&'a [u8]; 16]>,
    pub required: Option<usize>,
    pub positional: Option<usize>,
    pub function: Option<&'a str>,
    pub message: Option<&'a str>,
    pub fault: Option<&'static str>,
}

impl<'a> Format<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut format = Self::default();
        let end = format.split(text.as_bytes());
        (format.function, format.message) = (text[end..].strip_prefix(':'), text[end..].strip_prefix(';'));
        format
    }

    /// Returns where the units end.
    #[inline]
    pub fn split(&mut self, text: &'a [u8]) -> usize {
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

    pub fn name(&self, anonymous: &str) -> String {
        self.function.map_or(anonymous.to_owned(), |name| format!("{name}()"))
    }

    pub fn missing(&self, vm: &Vm, name: &[u8], index: usize) -> Error {
        let (function, name) = (self.name("function"), String::from_utf8_lossy(name));
        error!(vm, TypeError, "{function} missing required argument '{name}' (pos {})", index + 1)
    }

    pub fn check_against(&self, vm: &Vm, names: &[&[u8]]) -> PyResult<()> {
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
    pub fn check_length(&self, vm: &Vm, names: usize, reached: usize) -> PyResult<()> {
        let units = self.units.len();
        if names > units && reached >= units {
            raise!(vm, SystemError, "More keyword list entries ({names}) than format specifiers ({units})");
        } else if names < units && reached == names && ![self.required, self.positional].contains(&Some(names)) {
            raise!(vm, SystemError, "more argument specifiers than keyword list entries");
        }
        Ok(())
    }

    pub fn complain(&self, vm: &Vm, message: std::fmt::Arguments) -> Error {
        error!(vm, TypeError, "{}", self.message.map_or_else(|| message.to_string(), str::to_owned))
    }
}

pub fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
