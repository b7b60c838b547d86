//! A growable string that widens on demand.
//!
//! Pushing widens the storage no more than the code points need. Scripts control its size, so growth that
//! fails drops the contents and sets a flag, which the consumer checks once at the end.

use std::fmt;

use crate::codec::{measure_utf8, read_utf8};
use crate::{Text, Unit};

/// Most results fit in this, and never grow.
const FIRST_CAPACITY: usize = 120;

/// A builder of [`Text`].
#[derive(Clone)]
pub struct TextBuf {
    storage: Storage,
    overflowed: bool,
}

#[derive(Clone)]
enum Storage {
    Latin1(Vec<u8>),
    Ucs2(Vec<u16>),
    Ucs4(Vec<u32>),
}

macro_rules! with_storage {
    ($storage:expr, $units:ident => $body:expr) => {
        match $storage {
            Storage::Latin1($units) => $body,
            Storage::Ucs2($units) => $body,
            Storage::Ucs4($units) => $body,
        }
    };
}

impl TextBuf {
    #[inline]
    pub const fn new() -> Self {
        Self { storage: Storage::Latin1(Vec::new()), overflowed: false }
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        let mut buffer = Self::new();
        buffer.reserve(capacity);
        buffer
    }

    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        with_storage!(&self.storage, units => Unit::text(units))
    }

    /// The contents as bytes, unless the buffer overflowed or holds a code point above 255.
    pub fn into_bytes(self) -> Option<Vec<u8>> {
        match self.storage {
            Storage::Latin1(bytes) if !self.overflowed => Some(bytes),
            _ => None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.as_text().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether memory ran out at any point, which makes the contents meaningless.
    #[inline]
    pub fn overflowed(&self) -> bool {
        self.overflowed
    }

    /// Shortens the text. The storage keeps its width.
    pub fn truncate(&mut self, len: usize) {
        with_storage!(&mut self.storage, units => units.truncate(len));
    }

    /// Makes room for `additional` code points of the current width, and says whether that worked.
    #[inline]
    pub fn reserve(&mut self, additional: usize) -> bool {
        with_storage!(&self.storage, units => units.capacity() - units.len() >= additional) || self.grow(additional)
    }

    fn grow(&mut self, additional: usize) -> bool {
        if let Storage::Latin1(units) = &mut self.storage
            && units.capacity() == 0
            && additional <= FIRST_CAPACITY
            && !self.overflowed
        {
            *units = Vec::with_capacity(FIRST_CAPACITY);
        } else if self.overflowed || with_storage!(&mut self.storage, units => !crate::room::reserve(units, additional))
        {
            self.set_overflowed();
        }
        !self.overflowed
    }

    /// Records that the result cannot fit in memory.
    #[cold]
    pub fn set_overflowed(&mut self) {
        *self = Self { overflowed: true, ..Self::new() };
    }

    /// Makes room for `additional` code points up to `max_char`.
    #[inline]
    fn prepare(&mut self, additional: usize, max_char: u32) -> bool {
        if max_char > self.max_char() {
            self.widen(max_char);
        }
        self.reserve(additional) && !self.overflowed
    }

    #[inline]
    fn max_char(&self) -> u32 {
        match self.storage {
            Storage::Latin1(_) => u8::MAX_CHAR,
            Storage::Ucs2(_) => u16::MAX_CHAR,
            Storage::Ucs4(_) => u32::MAX_CHAR,
        }
    }

    #[cold]
    fn widen(&mut self, max_char: u32) {
        let capacity = with_storage!(&self.storage, units => units.capacity());
        let wider = if max_char > u16::MAX_CHAR { Storage::Ucs4(Vec::new()) } else { Storage::Ucs2(Vec::new()) };
        let old = Self { storage: std::mem::replace(&mut self.storage, wider), overflowed: false };
        if self.reserve(capacity) {
            with_storage!(&mut self.storage, units => append(units, old.as_text()));
        }
    }

    /// Appends a code point, which must not exceed U+10FFFF.
    #[inline]
    pub fn push(&mut self, code: u32) {
        match &mut self.storage {
            Storage::Latin1(units) if code <= 0xff && units.len() < units.capacity() => units.push(code as u8),
            Storage::Ucs2(units) if code <= 0xffff && units.len() < units.capacity() => units.push(code as u16),
            Storage::Ucs4(units) if units.len() < units.capacity() => units.push(code),
            _ => self.push_repeated(code, 1),
        }
    }

    #[inline]
    pub fn push_char(&mut self, character: char) {
        self.push(character.into());
    }

    /// Appends `count` copies of a code point.
    #[inline]
    pub fn push_repeated(&mut self, code: u32, count: usize) {
        if count > 0 {
            self.fill(code, count);
        }
    }

    fn fill(&mut self, code: u32, count: usize) {
        if self.prepare(count, code) {
            with_storage!(&mut self.storage, units => units.resize(units.len() + count, Unit::truncate(code)));
        }
    }

    /// Appends bytes as the code points of the same values.
    #[inline]
    pub fn push_latin1(&mut self, bytes: &[u8]) {
        match (&mut self.storage, bytes) {
            (_, []) => {}
            (Storage::Latin1(units), &[only]) if units.len() < units.capacity() => units.push(only),
            (Storage::Latin1(units), _) if bytes.len() <= units.capacity() - units.len() => {
                units.extend_from_slice(bytes)
            }
            _ => self.push_wide(Text::Latin1(bytes)),
        }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if text.is_ascii() {
            self.push_latin1(text.as_bytes());
        } else {
            self.push_utf8(text);
        }
    }

    fn push_utf8(&mut self, text: &str) {
        let (len, max_char) = measure_utf8(text);
        if self.prepare(len, max_char) {
            with_storage!(&mut self.storage, units => {
                let start = units.len();
                units.resize(start + len, 0);
                read_utf8(text, &mut units[start..]);
            });
        }
    }

    /// A copy of `text` with each code point converted. It has the same width, to which the results are cut.
    #[inline]
    pub fn mapped(text: Text<'_>, convert: impl FnMut(u32) -> u32) -> Self {
        #[inline(always)]
        fn map<U: Unit>(units: &[U], mut convert: impl FnMut(u32) -> u32) -> Option<Vec<U>> {
            let mut mapped = Vec::new();
            mapped.try_reserve_exact(units.len()).ok()?;
            mapped.extend(units.iter().map(|unit| U::truncate(convert(unit.code()))));
            Some(mapped)
        }
        let storage = match text {
            Text::Latin1(units) => map(units, convert).map(Storage::Latin1),
            Text::Ucs2(units) => map(units, convert).map(Storage::Ucs2),
            Text::Ucs4(units) => map(units, convert).map(Storage::Ucs4),
        };
        Self { overflowed: storage.is_none(), storage: storage.unwrap_or(Storage::Latin1(Vec::new())) }
    }

    #[inline]
    pub fn push_text(&mut self, text: Text<'_>) {
        match text {
            Text::Latin1(bytes) => self.push_latin1(bytes),
            _ => self.push_wide(text),
        }
    }

    /// Writes over the text from `start`, which is at most its length, and appends whatever goes past the end.
    pub fn overwrite(&mut self, start: usize, text: Text<'_>) {
        let covered = text.slice(..text.len().min(self.len().saturating_sub(start)));
        if !covered.is_empty() && self.prepare(0, covered.max_char()) {
            with_storage!(&mut self.storage, units => covered.copy_to(&mut units[start..][..covered.len()]));
        }
        self.push_text(text.slice(covered.len()..));
    }

    fn push_wide(&mut self, text: Text<'_>) {
        let max_char = if text.width() > self.as_text().width() { text.max_char() } else { 0 };
        if self.prepare(text.len(), max_char) {
            with_storage!(&mut self.storage, units => append(units, text));
        }
    }
}

fn append<U: Unit>(target: &mut Vec<U>, text: Text<'_>) {
    match U::units(text) {
        Some(units) => target.extend_from_slice(units),
        None => crate::with_units!(text, units => target.extend(units.iter().map(|unit| U::truncate(unit.code())))),
    }
}

impl Default for TextBuf {
    #[inline]
    fn default() -> Self {
        Self::new()
    }
}

impl Extend<u32> for TextBuf {
    #[inline]
    fn extend<I: IntoIterator<Item = u32>>(&mut self, codes: I) {
        codes.into_iter().for_each(|code| self.push(code));
    }
}

impl FromIterator<u32> for TextBuf {
    fn from_iter<I: IntoIterator<Item = u32>>(codes: I) -> Self {
        let codes = codes.into_iter();
        let mut buffer = Self::with_capacity(codes.size_hint().0);
        buffer.extend(codes);
        buffer
    }
}

impl From<&str> for TextBuf {
    fn from(text: &str) -> Self {
        let mut buffer = Self::new();
        buffer.push_str(text);
        buffer
    }
}

impl From<Text<'_>> for TextBuf {
    fn from(text: Text<'_>) -> Self {
        let mut buffer = Self::new();
        buffer.push_text(text);
        buffer
    }
}

/// Writing never fails: see [`TextBuf::overflowed`].
impl fmt::Write for TextBuf {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl fmt::Display for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_text().fmt(f)
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_text().fmt(f)
    }
}
