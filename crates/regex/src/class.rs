//! Sets of characters.

use krait_text::split::Flavor;
use krait_text::{Text, Unit, search};
use krait_unicode::case::{Case, simple};

/// The C library's view of bytes, which can change between matches.
#[derive(Clone, Copy)]
pub struct Locale {
    pub lower: fn(u8) -> u8,
    pub upper: fn(u8) -> u8,
    pub is_alphanumeric: fn(u8) -> bool,
}

/// Whose idea of letters, and of their case, applies.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Fold {
    Ascii,
    Locale,
    Unicode,
}

impl Fold {
    #[inline]
    pub fn lower(self, code: u32, locale: &Locale) -> u32 {
        match (self, u8::try_from(code)) {
            (Fold::Unicode, _) => simple(code, Case::Lower),
            (Fold::Ascii, Ok(byte)) => byte.to_ascii_lowercase().into(),
            (Fold::Locale, Ok(byte)) => (locale.lower)(byte).into(),
            (_, Err(_)) => code,
        }
    }

    #[inline]
    pub(crate) fn is_word(self, code: u32, locale: &Locale) -> bool {
        const ASCII: u128 = 0x07ff_fffe_87ff_fffe_03ff_0000_0000_0000;
        match self {
            Fold::Locale => code == b'_'.into() || u8::try_from(code).is_ok_and(locale.is_alphanumeric),
            _ if code < 128 => ASCII >> code & 1 != 0,
            Fold::Ascii => false,
            Fold::Unicode => krait_unicode::has(code, krait_unicode::ALPHANUMERIC),
        }
    }
}

pub(crate) enum Member {
    Range(u32, u32),
    /// A range that also holds the characters whose upper case is in it.
    CaselessRange(u32, u32),
    /// A number from `re._constants.CHCODES`, where each odd one negates the one before.
    Category(u32),
    Bitmap(Box<[u32]>),
    /// The number of a 256-bit block for each high byte, four to a word, and then the blocks.
    Blocks(Box<[u32]>),
}

pub(crate) const CATEGORIES: u32 = 18;
const LOCALE_WORD: u32 = 4;

impl Member {
    fn contains(&self, code: u32, locale: &Locale) -> bool {
        let bit = |words: &[u32], code: u32| words[code as usize / 32] >> (code % 32) & 1 != 0;
        match *self {
            Member::Range(first, last) => (first..=last).contains(&code),
            Member::CaselessRange(first, last) => {
                [code, simple(code, Case::Upper)].iter().any(|c| (first..=last).contains(c))
            }
            Member::Bitmap(ref words) => code < 256 && bit(words, code),
            Member::Blocks(_) if code > 0xffff => false,
            Member::Blocks(ref words) => {
                let block = words[code as usize >> 10].to_ne_bytes()[code as usize >> 8 & 3];
                bit(&words[64 + 8 * usize::from(block)..], code & 255)
            }
            Member::Category(category) => {
                let holds = match category / 2 {
                    0 => code.wrapping_sub(b'0'.into()) < 10,
                    1 => Flavor::Bytes.is_space(code),
                    2 => Fold::Ascii.is_word(code, locale),
                    3 => code == b'\n'.into(),
                    LOCALE_WORD => Fold::Locale.is_word(code, locale),
                    5 => krait_unicode::has(code, krait_unicode::DECIMAL),
                    6 => Flavor::Str.is_space(code),
                    7 => Fold::Unicode.is_word(code, locale),
                    _ => Flavor::Str.is_line_break(code),
                };
                holds == (category % 2 == 0)
            }
        }
    }
}

/// A set of the first 256 code points.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Bits(pub [u64; 4]);

impl Bits {
    pub const ALL: Bits = Bits([u64::MAX; 4]);

    #[inline(always)]
    pub fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    pub fn members(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| {
            let remaining = std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)));
            remaining.take_while(|&word| word != 0).map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }

    pub fn zip(self, other: Bits, combine: fn(u64, u64) -> u64) -> Bits {
        Bits(std::array::from_fn(|index| combine(self.0[index], other.0[index])))
    }
}

/// Finds the next byte of a set.
pub(crate) enum ByteFinder {
    Never,
    One(u8),
    Few([u8; 3]),
    Table(Box<[bool; 256]>),
}

impl ByteFinder {
    pub fn new(bits: Bits) -> Self {
        match *(0..=255).filter(|&byte| bits.has(byte)).take(4).collect::<Vec<_>>() {
            [] => ByteFinder::Never,
            [only] => ByteFinder::One(only),
            [first, second] => ByteFinder::Few([first, second, second]),
            [first, second, third] => ByteFinder::Few([first, second, third]),
            _ => ByteFinder::Table(Box::new(std::array::from_fn(|byte| bits.has(byte as u8)))),
        }
    }

    #[inline(always)]
    pub fn find(&self, bytes: &[u8]) -> Option<usize> {
        match *self {
            ByteFinder::Table(ref table) => bytes.iter().position(|&byte| table[usize::from(byte)]),
            ByteFinder::Never => None,
            ByteFinder::One(only) => search::find_char(Text::Latin1(bytes), only.into()),
            ByteFinder::Few([first, second, third]) => memchr::memchr3(first, second, third, bytes),
        }
    }
}

/// What one character of the subject is tested against.
pub(crate) struct Class {
    members: Vec<Member>,
    negated: bool,
    fold: Option<Fold>,
    locale: Locale,
    /// The answers for code points below `cached`, which is 256 unless the locale matters.
    bits: Bits,
    cached: u32,
    outsiders: ByteFinder,
}

impl Class {
    pub fn new(members: Vec<Member>, negated: bool, fold: Option<Fold>, locale: Locale) -> Self {
        let is_local = |member: &Member| matches!(member, Member::Category(category) if category / 2 == LOCALE_WORD);
        let varies = fold == Some(Fold::Locale) || members.iter().any(is_local);
        let mut class =
            Class { members, negated, fold, locale, bits: Bits::ALL, cached: 0, outsiders: ByteFinder::Never };
        if !varies {
            let mut bits = Bits::default();
            (0..=255u8).filter(|&byte| class.evaluate(byte.into())).for_each(|byte| bits.insert(byte));
            class = Class { bits, cached: 256, outsiders: ByteFinder::new(Bits(bits.0.map(|word| !word))), ..class };
        }
        class
    }

    #[inline(never)]
    fn evaluate(&self, code: u32) -> bool {
        let listed = |code| self.members.iter().any(|member| member.contains(code, &self.locale));
        let found = match (self.fold, u8::try_from(code)) {
            (None, _) => listed(code),
            (Some(Fold::Locale), Ok(byte)) => {
                [byte, (self.locale.lower)(byte), (self.locale.upper)(byte)].into_iter().any(|byte| listed(byte.into()))
            }
            (Some(fold), _) => listed(fold.lower(code, &self.locale)),
        };
        found != self.negated
    }

    #[inline(always)]
    pub fn contains(&self, code: u32) -> bool {
        if code < self.cached { self.bits.has(code as u8) } else { self.evaluate(code) }
    }

    /// How many units at the start are members.
    #[inline(always)]
    pub fn span<U: Unit>(&self, units: &[U]) -> usize {
        let outsider = match U::text(units) {
            Text::Latin1(bytes) if self.cached != 0 => self.outsiders.find(bytes),
            _ => units.iter().position(|unit| !self.contains(unit.code())),
        };
        outsider.unwrap_or(units.len())
    }

    /// The narrow characters that may be members, and whether any wide one may.
    pub fn bounds(&self) -> (Bits, bool) {
        let is_narrow = |member: &Member| {
            matches!(member, Member::Range(_, ..=255) | Member::Bitmap(_) | Member::Category(0 | 2 | 4))
        };
        (self.bits, self.negated || self.fold == Some(Fold::Unicode) || !self.members.iter().all(is_narrow))
    }
}
