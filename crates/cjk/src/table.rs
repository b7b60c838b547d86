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

#[derive(Default)]
pub struct Table {
    lengths: &'static [u8],
    characters: FxHashMap<u32, Characters>,
    sequences: FxHashMap<Characters, u32>,
    pair_starts: Vec<u32>,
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
        let mut table = Table { characters: (0..0x80).map(|byte| (byte, (byte, 0))).collect(), ..Table::default() };
        self.apply_decodings(&mut table.characters);
        table.sequences.reserve(table.characters.len());
        for (&sequence, &characters) in &table.characters {
            table.sequences.entry(characters).and_modify(|lowest| *lowest = sequence.min(*lowest)).or_insert(sequence);
            table.pair_starts.extend((characters.1 != 0).then_some(characters.0));
        }
        for (keyword, number, text) in self.lines() {
            let character = (text.chars().next().map_or(0, u32::from), 0);
            match keyword {
                "lengths" => table.lengths = text.as_bytes(),
                "encode" => _ = table.sequences.insert(character, number),
                "refuse" => _ = table.sequences.remove(&character),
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
        self.characters.get(&sequence).copied()
    }

    #[inline]
    pub fn encode(&self, characters: Characters) -> Option<u32> {
        self.sequences.get(&characters).copied()
    }

    pub fn starts_pair(&self, code: u32) -> bool {
        self.pair_starts.contains(&code)
    }

    /// The sequence for a code point together with the one after it, if they have one.
    #[inline]
    pub fn encode_pair(&self, code: u32, next: Option<u32>) -> Option<u32> {
        self.encode((code, next.filter(|&next| next >= 0x80 && !self.pair_starts.is_empty())?))
    }
}
