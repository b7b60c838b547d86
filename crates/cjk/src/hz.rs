//! HZ (RFC 1843): GB 2312 in seven bits, between `~{` and `~}`. The state's first byte says whether that is open.

use crate::table::GB2312;
use crate::{State, Stop, first, push_characters};
use krait_text::TextBuf;

pub fn decode(state: &mut State, input: &[u8], out: &mut TextBuf) -> Result<usize, Stop> {
    match (input[0], state[0] != 0) {
        (b'~', is_open) => match (first(input)?, is_open) {
            ([_, b'~'], false) => out.push_char('~'),
            ([_, b'\n'], false) => {}
            ([_, b'{'], false) | ([_, b'}'], true) => state[0] = u8::from(!is_open),
            _ => return Err(Stop::Illegal(1)),
        },
        (0x80.., _) => return Err(Stop::Illegal(1)),
        (byte, false) => {
            out.push(byte.into());
            return Ok(1);
        }
        (_, true) => {
            let sequence = u16::from_be_bytes(first(input)?) ^ 0x8080;
            push_characters(out, GB2312.table().decode(sequence.into()).ok_or(Stop::Illegal(1))?);
        }
    }
    Ok(2)
}

pub fn shift(state: &mut State, is_open: bool, out: &mut TextBuf) {
    if std::mem::replace(&mut state[0], is_open.into()) != u8::from(is_open) {
        out.push_str(if is_open { "~{" } else { "~}" });
    }
}

pub fn encode(state: &mut State, code: u32, out: &mut TextBuf) -> Option<usize> {
    let sequence = GB2312.table().encode(code)?;
    shift(state, code >= 0x80, out);
    match code {
        0x7e => out.push_str("~~"),
        ..0x80 => out.push(code),
        _ => out.push_latin1(&(sequence as u16 ^ 0x8080).to_be_bytes()),
    }
    Some(1)
}
