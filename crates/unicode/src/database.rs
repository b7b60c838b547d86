//! The properties that the `unicodedata` module reports.

use std::sync::LazyLock;

use crate::runs::Runs;
use crate::tables::decompositions::DECOMPOSITIONS;
use crate::tables::properties::*;

/// Internationalised domain names are defined on Unicode 3.2, so that version is kept too.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Version {
    Current,
    Old,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Properties {
    pub category: &'static str,
    pub bidirectional: &'static str,
    pub east_asian_width: &'static str,
    pub combining: u8,
    pub mirrored: bool,
}

impl Version {
    pub fn name(self) -> &'static str {
        if self == Version::Old { "3.2.0" } else { "16.0.0" }
    }

    #[inline]
    pub fn properties(self, code: u32) -> Properties {
        static CURRENT: Runs = Runs::new(CURRENT_RUNS);
        static ALPHABETS: [u16; 0x800] = CURRENT.expand();
        static OLD: Runs = Runs::new(OLD_RUNS);
        let (names, combining, mirrored) = match self {
            Version::Current => {
                CURRENT_RECORDS
                    [ALPHABETS.get(code as usize).map_or_else(|| CURRENT.record(code), |&index| index.into())]
            }
            Version::Old => OLD_RECORDS[OLD.record(code)],
        };
        // The last of the three names has one letter or two.
        let space = names.len() - if names.as_bytes()[names.len() - 2] == b' ' { 2 } else { 3 };
        let (bidirectional, east_asian_width) = (&names[3..space], &names[space + 1..]);
        Properties { category: &names[..2], bidirectional, east_asian_width, combining, mirrored }
    }

    /// Whether a code point was assigned only after this version.
    pub fn lacks(self, code: u32) -> bool {
        self == Version::Old && self.properties(code).category == "Cn"
    }

    /// The decimal and numeric values, or -1, where they differ from the current ones.
    fn changed_number(self, code: u32) -> Option<(i8, f64)> {
        if self.lacks(code) {
            return Some((-1, -1.0));
        }
        let changes = if self == Version::Old { OLD_NUMBERS } else { &[] };
        changes.binary_search_by_key(&code, |entry| entry.0).ok().map(|index| (changes[index].1, changes[index].2))
    }

    pub fn decimal(self, code: u32) -> Option<u8> {
        self.changed_number(code).map_or_else(|| crate::decimal(code), |(decimal, _)| decimal.try_into().ok())
    }

    pub fn numeric(self, code: u32) -> Option<f64> {
        if let Some((_, value)) = self.changed_number(code) {
            return (value != -1.0).then_some(value);
        }
        let listed = || NUMBERS.binary_search_by_key(&code, |entry| entry.0).ok().map(|index| NUMBERS[index].1);
        crate::digit(code).map(f64::from).or_else(listed)
    }

    /// One step of decomposition, as the Unicode data file spells it.
    pub fn decomposition(self, code: u32) -> String {
        static ENTRIES: LazyLock<Vec<&str>> = LazyLock::new(|| DECOMPOSITIONS.split_terminator(';').collect());
        if let Some(syllable @ '\u{ac00}'..='\u{d7a3}') = char::from_u32(code) {
            let mut letters = Vec::new();
            unicode_normalization::char::decompose_canonical(syllable, |c| letters.push(format!("{:04X}", c as u32)));
            return letters.join(" ");
        }
        let key = format!("{code:05X}");
        let found = ENTRIES.binary_search_by(|entry| entry[..5].cmp(&key)).ok().filter(|_| !self.lacks(code));
        found.map_or("", |index| &ENTRIES[index][5..]).into()
    }
}
