//! The ISO 2022 encodings, in which escape sequences assign character sets to the registers G0, G1 and G2.
//!
//! The state holds each register's *mark*: the final byte of the escape, with the top bit set for a two-byte set.

use crate::table::{CP949, Characters, EUC_JIS_2004, EUC_JISX0213, EUC_JP, GB2312, Source};
use crate::{State, Stop, first, push_characters};
use krait_text::TextBuf;

const ESCAPE: u8 = 0x1b;
const SHIFT_OUT: u8 = 0x0e;
const SHIFT_IN: u8 = 0x0f;
const ASCII: u8 = b'B';
const WIDE: u8 = 0x80;
const LONGEST_ESCAPE: usize = 16;

/// The position of the flags in the state.
const FLAGS: usize = 4;
/// G1 is in use.
const SHIFTED: u8 = 1;
/// An escape sequence that means nothing here is being copied.
const COPYING: u8 = 2;

#[derive(Clone, Copy)]
enum Repertoire {
    /// The two-byte sequences of an EUC encoding that follow a prefix, without their top bits.
    Euc(&'static Source, u32),
    /// JIS X 0201's letters: ASCII with a yen sign and an overline.
    Roman,
    Katakana,
    /// The upper halves of ISO 8859-1 and ISO 8859-7, which are only decoded.
    Latin,
    Greek,
}

#[derive(Clone, Copy)]
struct Charset {
    mark: u8,
    repertoire: Repertoire,
}

const fn wide(letter: u8, source: &'static Source, prefix: u32) -> Charset {
    Charset { mark: WIDE | letter, repertoire: Repertoire::Euc(source, prefix << 16) }
}

const KANJI: Charset = wide(b'B', &EUC_JP, 0);
const OLD_KANJI: Charset = wide(b'@', &EUC_JP, 0);
const MORE_KANJI: Charset = wide(b'D', &EUC_JP, 0x8f);
const KOREAN: Charset = wide(b'C', &CP949, 0);
const ROMAN: Charset = Charset { mark: b'J', repertoire: Repertoire::Roman };
const KATAKANA: Charset = Charset { mark: b'I', repertoire: Repertoire::Katakana };
const LATIN: Charset = Charset { mark: b'A', repertoire: Repertoire::Latin };
const GREEK: Charset = Charset { mark: b'F', repertoire: Repertoire::Greek };

pub struct Profile {
    pub name: &'static str,
    /// In the order that the encoder prefers.
    charsets: &'static [Charset],
}

pub static PROFILES: [Profile; 7] = [
    Profile { name: "iso2022_kr", charsets: &[KOREAN] },
    Profile { name: "iso2022_jp", charsets: &[KANJI, ROMAN, OLD_KANJI] },
    Profile { name: "iso2022_jp_1", charsets: &[KANJI, MORE_KANJI, ROMAN, OLD_KANJI] },
    Profile {
        name: "iso2022_jp_2",
        charsets: &[KANJI, MORE_KANJI, KOREAN, wide(b'A', &GB2312, 0), ROMAN, OLD_KANJI, LATIN, GREEK],
    },
    Profile {
        name: "iso2022_jp_2004",
        charsets: &[KANJI, wide(b'Q', &EUC_JIS_2004, 0), wide(b'P', &EUC_JIS_2004, 0x8f)],
    },
    Profile { name: "iso2022_jp_3", charsets: &[KANJI, wide(b'O', &EUC_JISX0213, 0), wide(b'P', &EUC_JISX0213, 0x8f)] },
    Profile { name: "iso2022_jp_ext", charsets: &[KANJI, MORE_KANJI, ROMAN, KATAKANA, OLD_KANJI] },
];

fn greek(byte: u8) -> Option<u32> {
    let code = u32::from(byte | 0x80);
    match code {
        0xa1 | 0xa2 => Some(code - 0xa1 + 0x2018),
        0xaf => Some(0x2015),
        0xa4 | 0xa5 | 0xaa | 0xae | 0xd2 | 0xff => None,
        ..=0xb3 | 0xb7 | 0xbb | 0xbd => Some(code),
        _ => Some(code + 0x2d0),
    }
}

impl Charset {
    /// Whether a sequence of the EUC table is in the set, whose rows and cells both count from 0xa1.
    fn has(self, sequence: u32) -> bool {
        let [.., row, cell] = sequence.to_be_bytes();
        // JIS X 0213's second plane has only the rows that JIS X 0212 leaves empty, and EUC has room for both.
        let is_in_plane = self.mark != WIDE | b'P' || matches!(row, 0xa1 | 0xa3..=0xa5 | 0xa8 | 0xac..=0xaf | 0xee..);
        row >= 0xa1 && cell >= 0xa1 && is_in_plane
    }

    fn decode(self, input: &[u8]) -> Result<(Characters, usize), Stop> {
        let code = match (self.repertoire, input[0]) {
            (Repertoire::Euc(source, prefix), _) => {
                let sequence = u32::from(u16::from_be_bytes(first(input)?) ^ 0x8080);
                let characters = source.table().decode(prefix | sequence).filter(|_| self.has(sequence));
                return Ok((characters.ok_or(Stop::Illegal(2))?, 2));
            }
            (Repertoire::Roman, b'\\') => 0xa5,
            (Repertoire::Roman, b'~') => 0x203e,
            (Repertoire::Roman, byte) => byte.into(),
            (Repertoire::Katakana, byte @ 0x21..0x60) => 0xff40 + u32::from(byte),
            _ => return Err(Stop::Illegal(1)),
        };
        Ok(((code, 0), 1))
    }

    /// The seven-bit form of an EUC sequence, if it is one of this set's.
    fn narrow(self, sequence: Option<u32>) -> Option<u32> {
        let Repertoire::Euc(_, prefix) = self.repertoire else { return None };
        sequence
            .filter(|&sequence| sequence >> 16 == prefix >> 16 && self.has(sequence))
            .map(|sequence| sequence & 0x7f7f)
    }

    fn encode(self, code: u32) -> Option<u32> {
        match (self.repertoire, code) {
            (Repertoire::Euc(source, _), _) => self.narrow(source.table().encode(code)),
            (Repertoire::Roman, 0xa5) => Some(b'\\'.into()),
            (Repertoire::Roman, 0x203e) => Some(b'~'.into()),
            (Repertoire::Katakana, 0xff61..0xffa0) => Some(code - 0xff40),
            _ => None,
        }
    }
}

pub fn initial_state(is_decoding: bool) -> State {
    [ASCII, ASCII, if is_decoding { ASCII } else { 0 }, 0, 0, 0, 0, 0]
}

fn shift(state: &mut State, is_shifted: bool, out: &mut TextBuf) {
    if (state[FLAGS] & SHIFTED != 0) != is_shifted {
        state[FLAGS] ^= SHIFTED;
        out.push(if is_shifted { SHIFT_OUT } else { SHIFT_IN }.into());
    }
}

fn designate(state: &mut State, register: usize, mark: u8, out: &mut TextBuf) {
    if std::mem::replace(&mut state[register], mark) != mark {
        out.push(ESCAPE.into());
        out.push_str(match register {
            _ if mark == KANJI.mark => "$",
            0 if mark & WIDE == 0 => "(",
            0 => "$(",
            _ => "$)",
        });
        out.push((mark & !WIDE).into());
    }
}

pub fn shift_to_ascii(state: &mut State, out: &mut TextBuf) {
    shift(state, false, out);
    designate(state, 0, ASCII, out);
}

fn ends_escape(byte: u8) -> bool {
    matches!(byte, b'@'..=b'Z')
}

impl Profile {
    /// The Korean profile keeps its set in G1, and shifts to it. The others replace G0.
    fn shifts(&self) -> bool {
        self.charsets.len() == 1
    }

    fn charset(&self, mark: u8) -> Option<Charset> {
        self.charsets.iter().copied().find(|charset| charset.mark == mark)
    }

    fn pair_charset(&self) -> Option<Charset> {
        self.charset(WIDE | b'Q').or(self.charset(WIDE | b'O'))
    }

    pub fn pair_source(&self) -> Option<&'static Source> {
        if let Repertoire::Euc(source, _) = self.pair_charset()?.repertoire { Some(source) } else { None }
    }

    pub fn encode(&self, state: &mut State, code: u32, next: Option<u32>, out: &mut TextBuf) -> Option<usize> {
        if code < 0x80 {
            shift_to_ascii(state, out);
            out.push(code);
            return Some(1);
        }
        let pair = self
            .pair_charset()
            .and_then(|charset| Some((charset, charset.narrow(self.pair_source()?.table().encode_pair(code, next))?)));
        let (charset, sequence) =
            pair.or_else(|| self.charsets.iter().find_map(|&charset| Some((charset, charset.encode(code)?))))?;
        designate(state, self.shifts().into(), charset.mark, out);
        shift(state, self.shifts(), out);
        out.push_latin1(&sequence.to_be_bytes()[if charset.mark & WIDE == 0 { 3 } else { 2 }..]);
        Some(1 + usize::from(pair.is_some()))
    }

    pub fn decode(&self, state: &mut State, input: &[u8], out: &mut TextBuf) -> Result<usize, Stop> {
        let (byte, mark) = (input[0], state[usize::from(state[FLAGS] & SHIFTED)]);
        match byte {
            _ if state[FLAGS] & COPYING != 0 => state[FLAGS] ^= if ends_escape(byte) { COPYING } else { 0 },
            ESCAPE => match first(input)? {
                [_, b'(' | b')' | b'$' | b'.' | b'&'] => return self.designation(state, input),
                [_, b'N'] if self.charset(LATIN.mark).is_some() => return single_shift(state[2], first(input)?, out),
                _ => state[FLAGS] |= COPYING,
            },
            SHIFT_IN | SHIFT_OUT if self.shifts() => {
                state[FLAGS] = state[FLAGS] & !SHIFTED | u8::from(byte == SHIFT_OUT);
                return Ok(1);
            }
            b'\n' => state[FLAGS] &= !SHIFTED,
            0x80.. => return Err(Stop::Illegal(1)),
            _ if byte < b' ' || mark == ASCII => {}
            _ => {
                let (characters, length) = self.charset(mark).ok_or(Stop::Illegal(1))?.decode(input)?;
                push_characters(out, characters);
                return Ok(length);
            }
        }
        out.push(byte.into());
        Ok(1)
    }

    fn designation(&self, state: &mut State, input: &[u8]) -> Result<usize, Stop> {
        // JIS X 0208 may be announced as its revision of 1990.
        let start = if input.starts_with(b"\x1b&@") && !self.shifts() { 4 } else { 1 };
        let escape = match input.iter().take(LONGEST_ESCAPE).skip(start).position(|&byte| ends_escape(byte)) {
            Some(end) => &input[..=start + end],
            None => return Err(if input.len() < LONGEST_ESCAPE { Stop::Incomplete } else { Stop::Illegal(1) }),
        };
        let (register, mark) = match escape[1..] {
            [b'(', letter] => (0, letter),
            [b')', letter] => (1, letter),
            [b'.', letter] if self.charset(LATIN.mark).is_some() => (2, letter),
            [b'$', letter] | [b'$', b'(', letter] => (0, WIDE | letter),
            [_, _, ESCAPE, b'$', b'B'] if !self.shifts() => (0, WIDE | b'B'),
            [b'$', b')', letter] => (1, WIDE | letter),
            _ => return Err(Stop::Illegal(escape.len())),
        };
        if mark != ASCII && self.charset(mark).is_none() {
            return Err(Stop::Illegal(escape.len()));
        }
        state[register] = mark;
        Ok(escape.len())
    }
}

/// One character of G2.
fn single_shift(mark: u8, [_, _, byte]: [u8; 3], out: &mut TextBuf) -> Result<usize, Stop> {
    let code = match mark {
        _ if byte >= 0x80 => None,
        ASCII => Some(byte.into()),
        b'A' => Some(u32::from(byte | 0x80)),
        b'F' => greek(byte),
        _ => None,
    };
    out.push(code.ok_or(Stop::Illegal(3))?);
    Ok(3)
}
