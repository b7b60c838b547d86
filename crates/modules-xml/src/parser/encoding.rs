//! The encodings that a document can have. The rest of the parser sees only UTF-8.

use super::Fault;
use super::chars::{UNDECODABLE, is_allowed};

#[derive(Clone, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16 { is_big_endian: bool },
    SingleByte(Box<[char; 256]>),
}

impl Encoding {
    /// One of the encodings that need no table from outside.
    pub fn named(name: &str) -> Option<Self> {
        let first = |count| {
            let decode = |byte| if byte < count { char::from(byte as u8) } else { UNDECODABLE };
            Self::SingleByte(Box::new(std::array::from_fn(decode)))
        };
        Some(match &*name.to_ascii_uppercase() {
            "UTF-8" => Self::Utf8,
            "UTF-16" | "UTF-16BE" => Self::Utf16 { is_big_endian: true },
            "UTF-16LE" => Self::Utf16 { is_big_endian: false },
            "ISO-8859-1" => first(256),
            "US-ASCII" => first(128),
            _ => return None,
        })
    }

    /// Takes each byte's character, if it has one. The characters of markup must be where ASCII has them.
    pub fn from_table(table: [Option<char>; 256]) -> Result<Self, Fault> {
        let is_markup =
            |character: char| character.is_ascii() && is_allowed(character) && !"$@\\^`{}~\x7f".contains(character);
        let table = table.map(|character| character.unwrap_or(UNDECODABLE));
        let is_compatible =
            ('\0'..).zip(table).all(|(ascii, own)| ascii == own || !(is_markup(ascii) || is_markup(own)));
        if is_compatible { Ok(Self::SingleByte(Box::new(table))) } else { Err(Fault::UnknownEncoding) }
    }

    /// The encoding that a byte order mark or a zero byte gives away.
    pub fn sniff(start: &[u8]) -> Option<Self> {
        match start {
            [0xfe, 0xff, ..] | [0, _, ..] => Some(Self::Utf16 { is_big_endian: true }),
            [0xff, 0xfe, ..] | [_, 0, ..] => Some(Self::Utf16 { is_big_endian: false }),
            [0xef, 0xbb, 0xbf, ..] => Some(Self::Utf8),
            _ => None,
        }
    }

    pub fn is_utf16(&self) -> bool {
        matches!(self, Self::Utf16 { .. })
    }

    /// Appends the whole characters, and returns the start of one that is cut short.
    pub fn decode<'a>(&self, mut bytes: &'a [u8], out: &mut String) -> &'a [u8] {
        match self {
            Self::Utf8 => loop {
                let error = match str::from_utf8(bytes) {
                    Ok(text) => {
                        out.push_str(text);
                        return &[];
                    }
                    Err(error) => error,
                };
                let (valid, rest) = bytes.split_at(error.valid_up_to());
                out.push_str(str::from_utf8(valid).unwrap_or_default());
                let Some(length) = error.error_len() else { return rest };
                out.push(UNDECODABLE);
                bytes = &rest[length..];
            },
            &Self::Utf16 { is_big_endian } => {
                let unit = |&pair| if is_big_endian { u16::from_be_bytes(pair) } else { u16::from_le_bytes(pair) };
                let mut pairs = bytes.as_chunks().0;
                if let [whole @ .., last] = pairs
                    && (0xd800..0xdc00).contains(&unit(last))
                {
                    pairs = whole;
                }
                out.extend(char::decode_utf16(pairs.iter().map(unit)).map(|decoded| decoded.unwrap_or(UNDECODABLE)));
                &bytes[2 * pairs.len()..]
            }
            Self::SingleByte(table) => {
                for block in bytes.chunks(64) {
                    match str::from_utf8(block) {
                        Ok(text)
                            if block
                                .iter()
                                .all(|&byte| byte < 0x80 && table[usize::from(byte)] == char::from(byte)) =>
                        {
                            out.push_str(text);
                        }
                        _ => out.extend(block.iter().map(|&byte| table[usize::from(byte)])),
                    }
                }
                &[]
            }
        }
    }

    /// The bytes that decoded text came from.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 { is_big_endian: true } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 { is_big_endian: false } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::SingleByte(table) => {
                let byte = |character| table.iter().position(|&other| other == character).unwrap_or_default() as u8;
                text.chars().map(byte).collect()
            }
        }
    }

    pub fn encoded_length(&self, text: &str) -> usize {
        match self {
            Self::Utf8 => text.len(),
            Self::Utf16 { .. } => 2 * text.encode_utf16().count(),
            Self::SingleByte(_) => text.chars().count(),
        }
    }
}
