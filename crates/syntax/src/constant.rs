//! Literal values.

use std::fmt;

use dashu_int::IBig;

/// The value of a `Constant` node. `==` compares variants and then values, so `0.0` equals `-0.0` but not `0`.
#[derive(Clone, Debug, PartialEq)]
pub enum Constant {
    None,
    Ellipsis,
    Bool(bool),
    Int(IBig),
    Float(f64),
    Complex { real: f64, imag: f64 },
    Str(Text),
    Bytes(Vec<u8>),
    Tuple(Vec<Constant>),
    FrozenSet(Vec<Constant>),
}

/// A Python string: UTF-8 in which each surrogate is encoded like any other code point, as `surrogatepass` does.
/// Adjacent surrogates stay separate.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Vec<u8>);

impl Text {
    /// Wraps bytes that are already in this encoding.
    pub fn from_encoded(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    /// The text, unless it holds a surrogate.
    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(&self.0).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    pub fn push_text(&mut self, text: &Text) {
        self.0.extend_from_slice(&text.0);
    }

    /// Appends a code point, which must be at most U+10FFFF.
    pub fn push(&mut self, code_point: u32) {
        let continuation = |bits: u32| 0x80 | (bits & 0x3F) as u8;
        match char::from_u32(code_point) {
            Some(c) => self.push_str(c.encode_utf8(&mut [0; 4])),
            None => self.0.extend([0xED, continuation(code_point >> 6), continuation(code_point)]),
        }
    }

    pub fn code_points(&self) -> impl Iterator<Item = u32> {
        let mut bytes = self.0.iter();
        std::iter::from_fn(move || {
            let lead = *bytes.next()?;
            let length = lead.leading_ones();
            let rest = bytes.by_ref().take(length.saturating_sub(1) as usize);
            Some(rest.fold(u32::from(lead) & (0x7F >> length), |bits, byte| bits << 6 | u32::from(byte & 0x3F)))
        })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

impl FromIterator<u32> for Text {
    fn from_iter<I: IntoIterator<Item = u32>>(code_points: I) -> Self {
        let mut text = Self::default();
        code_points.into_iter().for_each(|code_point| text.push(code_point));
        text
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        String::from_utf8_lossy(&self.0).fmt(f)
    }
}
