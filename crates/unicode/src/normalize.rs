//! The four normal forms.

use krait_text::{Text, TextBuf};
use unicode_normalization::char::{canonical_combining_class, decompose_canonical, decompose_compatible};
use unicode_normalization::{IsNormalized, UnicodeNormalization};

use crate::Version;
use crate::tables::properties::OLD_DECOMPOSITIONS;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

impl Form {
    pub fn from_name(name: &str) -> Option<Form> {
        Some(match name {
            "NFC" => Form::Nfc,
            "NFD" => Form::Nfd,
            "NFKC" => Form::Nfkc,
            "NFKD" => Form::Nfkd,
            _ => return None,
        })
    }

    fn surely_holds(self, text: Text<'_>) -> bool {
        let chars = text.chars().map(|code| char::from_u32(code).unwrap_or('?'));
        let answer = match self {
            Form::Nfc => unicode_normalization::is_nfc_quick(chars),
            Form::Nfd => unicode_normalization::is_nfd_quick(chars),
            Form::Nfkc => unicode_normalization::is_nfkc_quick(chars),
            Form::Nfkd => unicode_normalization::is_nfkd_quick(chars),
        };
        answer == IsNormalized::Yes
    }

    /// Decomposes each character on its own, which is enough if that leaves the marks in order.
    fn decompose_in_order(self, text: Text<'_>) -> Option<TextBuf> {
        let (mut out, mut previous, mut is_ordered) = (TextBuf::with_capacity(2 * text.len()), 0, true);
        text.chars().for_each(|code| {
            let Some(character) = char::from_u32(code).filter(|character| !character.is_ascii()) else {
                previous = 0;
                return out.push(code);
            };
            let push = |part: char| {
                let class = if part < '\u{300}' { 0 } else { canonical_combining_class(part) };
                is_ordered &= class == 0 || class >= previous;
                previous = class;
                out.push_char(part);
            };
            if self == Form::Nfd { decompose_canonical(character, push) } else { decompose_compatible(character, push) }
        });
        is_ordered.then_some(out)
    }

    /// Normalises `text`, or gives `None` if it plainly needs no change.
    pub fn normalize(self, text: Text<'_>, version: Version) -> Option<TextBuf> {
        let unchanging = if self == Form::Nfc { 0xff } else { 0x7f };
        if text.max_char() <= unchanging || version == Version::Current && self.surely_holds(text) {
            return None;
        } else if version == Version::Current
            && matches!(self, Form::Nfd | Form::Nfkd)
            && let Some(decomposed) = self.decompose_in_order(text)
        {
            return Some(decomposed);
        }
        let corrections = if version == Version::Old { OLD_DECOMPOSITIONS } else { &[] };
        let known = |code: u32| {
            let code = corrections.iter().find(|entry| entry.0 == code).map_or(code, |entry| entry.1);
            char::from_u32(code).filter(|_| !version.lacks(code))
        };
        let (mut out, mut rest) = (TextBuf::with_capacity(text.len()), text);
        // Surrogates and unassigned code points stay as they are, and nothing moves across them.
        while !rest.is_empty() {
            // ASCII stays as it is too, though the last of a stretch may combine with what follows.
            let plain = rest.chars().take_while(|&code| code < 0x80).count().saturating_sub(1);
            out.push_text(rest.slice(..plain));
            rest = rest.slice(plain..);
            let mut len = 0;
            let unbroken = rest.chars().enumerate().take_while(|&(nth, code)| nth == 0 || code >= 0x80);
            let run = unbroken.map_while(|(_, code)| known(code)).fuse().inspect(|_| len += 1);
            match self {
                Form::Nfc => out.extend(run.nfc().map(u32::from)),
                Form::Nfd => out.extend(run.nfd().map(u32::from)),
                Form::Nfkc => out.extend(run.nfkc().map(u32::from)),
                Form::Nfkd => out.extend(run.nfkd().map(u32::from)),
            }
            if len == 0 {
                out.extend(rest.get(0));
            }
            rest = rest.slice(len.max(1)..);
        }
        Some(out)
    }
}
