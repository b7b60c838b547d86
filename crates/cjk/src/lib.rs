//! The multibyte encodings of Chinese, Japanese and Korean, as Python defines them.
//!
//! They run and stop at faults as the codecs of [`krait_text::codec`] do.

mod hz;
mod iso2022;
mod stateless;
mod table;

use krait_text::codec::Fault;
use krait_text::{Text, TextBuf};
use table::{Characters, Source};

/// What a conversion remembers between characters, in the form that Python's `getstate` shows.
pub type State = [u8; 8];

const ILLEGAL: &str = "illegal multibyte sequence";

/// Why a sequence was not decoded.
enum Stop {
    Incomplete,
    /// This many bytes are wrong.
    Illegal(usize),
}

/// The first `N` bytes.
fn first<const N: usize>(input: &[u8]) -> Result<[u8; N], Stop> {
    input.first_chunk().copied().ok_or(Stop::Incomplete)
}

fn push_characters(out: &mut TextBuf, (first, second): Characters) {
    out.push(first);
    if second != 0 {
        out.push(second);
    }
}

#[derive(Clone, Copy)]
enum Scheme {
    Stateless(&'static Source),
    Hz,
    Iso2022(&'static iso2022::Profile),
}

#[derive(Clone, Copy)]
pub struct Encoding {
    pub name: &'static str,
    scheme: Scheme,
}

impl Encoding {
    pub fn named(name: &str) -> Option<Self> {
        let stateless = Source::named(name).map(|source| Self { name: source.name, scheme: Scheme::Stateless(source) });
        let profile = iso2022::PROFILES.iter().find(|profile| profile.name == name);
        stateless
            .or(profile.map(|profile| Self { name: profile.name, scheme: Scheme::Iso2022(profile) }))
            .or((name == "hz").then_some(Self { name: "hz", scheme: Scheme::Hz }))
    }

    pub fn initial_state(self, is_decoding: bool) -> State {
        if let Scheme::Iso2022(_) = self.scheme { iso2022::initial_state(is_decoding) } else { State::default() }
    }

    /// Decodes `input[position..]` and returns where it stopped: early, if a sequence is cut short and more may follow.
    pub fn decode(
        self,
        state: &mut State,
        input: &[u8],
        mut position: usize,
        is_final: bool,
        out: &mut TextBuf,
    ) -> Result<usize, Fault> {
        out.reserve((input.len() - position) / 2);
        loop {
            if let Scheme::Stateless(source) = self.scheme {
                position += stateless::decode_plain(source, &input[position..], out);
            }
            let rest @ [_, ..] = &input[position..] else { break };
            let step = match self.scheme {
                Scheme::Stateless(source) => stateless::decode(source, rest, out),
                Scheme::Hz => hz::decode(state, rest, out),
                Scheme::Iso2022(profile) => profile.decode(state, rest, out),
            };
            match step {
                Ok(length) => position += length,
                Err(Stop::Illegal(length)) => return Err(Fault::new(position, length, ILLEGAL)),
                Err(Stop::Incomplete) if is_final => {
                    return Err(Fault::new(position, rest.len(), "incomplete multibyte sequence"));
                }
                Err(Stop::Incomplete) => break,
            }
        }
        Ok(position)
    }

    /// Encodes `text[position..]`.
    pub fn encode(
        self,
        state: &mut State,
        text: Text<'_>,
        mut position: usize,
        out: &mut TextBuf,
    ) -> Result<(), Fault> {
        out.reserve(text.len() - position);
        loop {
            if let Scheme::Stateless(source) = self.scheme {
                position += stateless::encode_plain(source, text.slice(position..), out);
            }
            let Some(code) = text.get(position) else { return Ok(()) };
            let consumed = match self.scheme {
                Scheme::Stateless(source) => stateless::encode(source, code, text.get(position + 1), out),
                Scheme::Hz => hz::encode(state, code, out),
                Scheme::Iso2022(profile) => profile.encode(state, code, text.get(position + 1), out),
            };
            position += consumed.ok_or(Fault::new(position, 1, ILLEGAL))?;
        }
    }

    /// Whether the last code point of `text` might be encoded together with one that is yet to come.
    pub fn awaits_more(self, text: Text<'_>) -> bool {
        let source = match self.scheme {
            Scheme::Stateless(source) => Some(source),
            Scheme::Hz => None,
            Scheme::Iso2022(profile) => profile.pair_source(),
        };
        let mut codes = text.chars().rev();
        source.map(Source::table).zip(codes.next()).is_some_and(|(table, last)| {
            table.starts_pair(last)
                && codes.next().is_none_or(|previous| table.encode_pair(previous, Some(last)).is_none())
        })
    }

    /// Returns to ASCII, as the end of the output must.
    pub fn finish(self, state: &mut State, out: &mut TextBuf) {
        match self.scheme {
            Scheme::Stateless(_) => {}
            Scheme::Hz => hz::shift(state, false, out),
            Scheme::Iso2022(_) => iso2022::shift_to_ascii(state, out),
        }
    }
}
