//! The mappings between byte sequences, read as big-endian numbers, and characters.
//!
//! Each is built from a text file when it is first used. A line has a keyword, a hexadecimal number and some text:
//!
//! | line | meaning |
//! |---|---|
//! | `base 0 NAME` | start from that table, not from ASCII |
//! | `lengths 80 DIGITS` | the length of a sequence, for each first byte from 0x80 |
//! | `remove SEQUENCE COUNT` | consecutive sequences mean nothing |
//! | `run SEQUENCE TEXT` | consecutive sequences are these characters |
//! | `pair SEQUENCE TEXT` | one sequence is two characters |
//! | `encode SEQUENCE CHARACTER` | a character is not encoded as the lowest sequence that decodes to it |
//! | `refuse 0 CHARACTER` | a character is only decoded |
//! | `range INDEX CODE` | the four-byte sequences of GB 18030 from that one on are consecutive code points |

use rustc_hash::FxHashMap;
use std::sync::OnceLock;

/// One code point, or two. The second is otherwise zero.
pub type Characters = (u32, u32);

pub struct Source {
    pub name: &'static str,
    text: &'static str,
    table: OnceLock<Table>,
}

macro_rules! sources {
    ($($constant:ident $name:literal,)*) => {
        $(pub static $constant: Source =
            Source { name: $name, text: include_str!(concat!("../tables/", $name, ".txt")), table: OnceLock::new() };)*

        static SOURCES: &[&Source] = &[$(&$constant),*];
    };
}

sources! {
    GB2312 "gb2312", GBK "gbk", GB18030 "gb18030", BIG5 "big5", CP950 "cp950", BIG5HKSCS "big5hkscs", EUC_KR "euc_kr",
    CP949 "cp949", JOHAB "johab", EUC_JP "euc_jp", EUC_JIS_2004 "euc_jis_2004", EUC_JISX0213 "euc_jisx0213",
    SHIFT_JIS "shift_jis", CP932 "cp932", SHIFT_JIS_2004 "shift_jis_2004", SHIFT_JISX0213 "shift_jisx0213",
}

/// A map from small numbers that come in clusters, in two steps of indexing.
#[derive(Default)]
struct Paged {
    /// Where each page starts in `values`. Pages that have nothing share the first.
    starts: Vec<u32>,
    values: Vec<u32>,
}

impl Paged {
    const ABSENT: u32 = u32::MAX;

    fn insert(&mut self, key: u32, value: u32) {
        let page = key as usize / 256;
        self.starts.resize(self.starts.len().max(page + 1), 0);
        if self.starts[page] == 0 {
            self.starts[page] = self.values.len().max(256) as u32;
            self.values.resize(self.starts[page] as usize + 256, Self::ABSENT);
        }
        self.values[(self.starts[page] + key % 256) as usize] = value;
    }

    #[inline]
    fn get(&self, key: u32) -> Option<u32> {
        let start = self.starts.get(key as usize / 256)?;
        Some(self.values[(start + key % 256) as usize]).filter(|&value| value != Self::ABSENT)
    }
}

#[derive(Default)]
pub struct Table {
    lengths: &'static [u8],
    characters: Paged,
    sequences: Paged,
    /// The few sequences that are two characters.
    pairs: Vec<(u32, Characters)>,
    /// The first index and the first code point of each range, in order of index.
    pub ranges: Vec<(u32, u32)>,
}

fn hex(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).expect("a generated table")
}

impl Source {
    pub fn named(name: &str) -> Option<&'static Self> {
        SOURCES.iter().copied().find(|source| source.name == name)
    }

    fn lines(&self) -> impl Iterator<Item = (&'static str, u32, &'static str)> {
        let fields = |line: &'static str| {
            line.split_once(' ').and_then(|(keyword, rest)| Some((keyword, rest.split_once(' ')?)))
        };
        self.text.lines().filter_map(fields).map(|(keyword, (number, text))| (keyword, hex(number), text))
    }

    fn apply_decodings(&self, characters: &mut FxHashMap<u32, Characters>) {
        for (keyword, first, text) in self.lines() {
            let mut codes = text.chars().map(u32::from);
            match keyword {
                "base" => Self::named(text).expect("a generated table").apply_decodings(characters),
                "remove" => (first..first + hex(text)).for_each(|sequence| _ = characters.remove(&sequence)),
                "run" => characters.extend((first..).zip(codes.map(|code| (code, 0)))),
                "pair" => characters.extend(codes.next().zip(codes.next()).map(|pair| (first, pair))),
                _ => {}
            }
        }
    }

    #[inline]
    pub fn table(&self) -> &Table {
        self.table.get_or_init(|| self.build())
    }

    fn build(&self) -> Table {
        let (mut table, mut decodings) = (Table::default(), (0..0x80).map(|byte| (byte, (byte, 0))).collect());
        self.apply_decodings(&mut decodings);
        for (sequence, (code, second)) in decodings {
            if second == 0 {
                table.characters.insert(sequence, code);
                table.sequences.insert(code, table.sequences.get(code).map_or(sequence, |other| other.min(sequence)));
            } else {
                table.pairs.push((sequence, (code, second)));
            }
        }
        table.pairs.sort_unstable();
        for (keyword, number, text) in self.lines() {
            let character = text.chars().next().map_or(0, u32::from);
            match keyword {
                "lengths" => table.lengths = text.as_bytes(),
                "encode" => table.sequences.insert(character, number),
                "refuse" => table.sequences.insert(character, Paged::ABSENT),
                "range" => table.ranges.push((number, hex(text))),
                _ => {}
            }
        }
        table
    }
}

impl Table {
    /// The length of the sequence that starts with a byte.
    #[inline]
    pub fn length(&self, first: u8) -> usize {
        first.checked_sub(0x80).map_or(1, |index| usize::from(self.lengths[usize::from(index)] - b'0'))
    }

    #[inline]
    pub fn decode(&self, sequence: u32) -> Option<Characters> {
        let pair = || self.pairs.iter().find(|pair| pair.0 == sequence).map(|pair| pair.1);
        self.decode_single(sequence).map(|code| (code, 0)).or_else(pair)
    }

    /// The character, if a sequence is just one.
    #[inline]
    pub fn decode_single(&self, sequence: u32) -> Option<u32> {
        self.characters.get(sequence)
    }

    #[inline]
    pub fn encode(&self, code: u32) -> Option<u32> {
        self.sequences.get(code)
    }

    pub fn has_pairs(&self) -> bool {
        !self.pairs.is_empty()
    }

    pub fn starts_pair(&self, code: u32) -> bool {
        self.pairs.iter().any(|(_, (first, _))| *first == code)
    }

    /// The sequence for a code point together with the one after it, if they have one.
    #[inline]
    pub fn encode_pair(&self, code: u32, next: Option<u32>) -> Option<u32> {
        let characters = (code, next.filter(|&next| next >= 0x80)?);
        self.pairs.iter().find(|pair| pair.1 == characters).map(|pair| pair.0)
    }
}
