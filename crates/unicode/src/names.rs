//! The names of characters.

use crate::Version;
use crate::tables::names::{ALIASES, SEQUENCES};

pub fn name(code: u32) -> Option<String> {
    unicode_names2::name(char::from_u32(code)?).map(|name| name.to_string())
}

/// Python finds these by name, though it gives them none.
fn tangut_ideograph(name: &str) -> Option<u32> {
    let code =
        u32::from_str_radix(name.strip_prefix("TANGUT IDEOGRAPH-").filter(|digits| digits.len() == 5)?, 16).ok()?;
    matches!(code, 0x1_7000..=0x1_87f7 | 0x1_8d00..=0x1_8d08).then_some(code)
}

/// The value of `name` in a table of `NAME=value` lines.
fn listed(table: &'static str, name: &str) -> Option<&'static str> {
    let rest = table.match_indices(name).find_map(|(start, _)| {
        let starts_line = start == 0 || table[..start].ends_with('\n');
        table[start + name.len()..].strip_prefix('=').filter(|_| starts_line)
    })?;
    // A value is never empty, and may itself be a line feed.
    Some(&rest[..1 + rest.as_bytes()[1..].iter().position(|&byte| byte == b'\n')?])
}

fn upper(name: &[u8]) -> Option<String> {
    (name.is_ascii() && (1..=256).contains(&name.len())).then(|| String::from_utf8_lossy(name).to_ascii_uppercase())
}

impl Version {
    /// The character with a name, in any case. The current version also knows aliases.
    pub fn lookup(self, wanted: &[u8]) -> Option<u32> {
        let wanted = upper(wanted)?;
        let candidate = unicode_names2::character(&wanted).map(u32::from);
        // The library ignores spaces and hyphens, which Python does not.
        let exact =
            candidate.filter(|&code| name(code).as_ref() == Some(&wanted)).or_else(|| tangut_ideograph(&wanted));
        exact.or_else(|| listed(ALIASES, &wanted).filter(|_| self == Version::Current)?.chars().next().map(u32::from))
    }
}

/// The character that `\N{name}` stands for.
pub fn lookup(name: &[u8]) -> Option<u32> {
    Version::Current.lookup(name)
}

/// The named sequence of characters.
pub fn lookup_sequence(name: &[u8]) -> Option<&'static str> {
    listed(SEQUENCES, &upper(name)?)
}
