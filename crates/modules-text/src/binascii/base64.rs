//! Base64, with Python's rules for stray characters and padding.

const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const INVALID: u8 = 0xff;

static VALUES: [u8; 256] = {
    let (mut values, mut value) = ([INVALID; 256], 0);
    while value < 64 {
        values[ALPHABET[value] as usize] = value as u8;
        value += 1;
    }
    values
};

/// The four groups of six bits in three bytes.
#[inline(always)]
pub fn sextets([first, second, third]: [u8; 3]) -> [u8; 4] {
    let bits = u32::from_be_bytes([0, first, second, third]);
    [(bits >> 18) as u8 & 63, (bits >> 12) as u8 & 63, (bits >> 6) as u8 & 63, bits as u8 & 63]
}

#[inline(always)]
pub fn octets([first, second, third, fourth]: [u8; 4]) -> [u8; 3] {
    [first << 2 | second >> 4, second << 4 | third >> 2, third << 6 | fourth]
}

/// `out` has four bytes for each three, or fewer at the end, of `data`.
pub fn encode(data: &[u8], out: &mut [u8]) {
    let ((triples, rest), (quads, _)) = (data.as_chunks(), out.as_chunks_mut());
    let letters = |triple| sextets(triple).map(|value| ALPHABET[usize::from(value)]);
    quads.iter_mut().zip(triples).for_each(|(quad, &triple)| *quad = letters(triple));
    if let Some(last) = quads.get_mut(triples.len()) {
        *last = letters([rest[0], rest.get(1).copied().unwrap_or(0), 0]);
        last[rest.len() + 1..].fill(b'=');
    }
}

/// Returns how much of `out` is used. An error is the message.
pub fn decode(text: &[u8], is_strict: bool, out: &mut [u8]) -> Result<usize, String> {
    let (mut position, mut used, mut quad, mut filled, mut padding) = (0, 0, [0; 4], 0, 0);
    while let Some(&byte) = text.get(position) {
        if filled == 0 && padding == 0 {
            let start = position;
            for (letters, bytes) in text[position..].as_chunks::<4>().0.iter().zip(out[used..].as_chunks_mut().0) {
                let values = letters.map(|letter| VALUES[usize::from(letter)]);
                if values[0] | values[1] | values[2] | values[3] == INVALID {
                    break;
                }
                (*bytes, position, used) = (octets(values), position + 4, used + 3);
            }
            if position > start {
                continue;
            }
        }
        position += 1;
        match (byte, VALUES[usize::from(byte)]) {
            (b'=', _) => {
                padding += 1;
                match filled {
                    _ if !is_strict || filled >= 2 && filled + padding <= 4 => {}
                    1 => break,
                    0 if position == 1 => return Err("Leading padding not allowed".into()),
                    _ => return Err("Excess padding not allowed".into()),
                }
            }
            (_, INVALID) if is_strict => return Err("Only base64 data is allowed".into()),
            (_, INVALID) => {}
            _ if is_strict && filled + padding == 4 => return Err("Excess data after padding".into()),
            _ if is_strict && padding > 0 => return Err("Discontinuous padding not allowed".into()),
            (_, value) => {
                quad[filled] = value;
                if filled > 0 {
                    out[used] = octets(quad)[filled - 1];
                    used += 1;
                }
                (filled, padding) = ((filled + 1) % 4, 0);
            }
        }
    }
    match filled {
        1 => Err(format!(
            "Invalid base64-encoded string: number of data characters ({}) cannot be 1 more than a multiple of 4",
            used / 3 * 4 + 1
        )),
        2.. if filled + padding < 4 => Err("Incorrect padding".into()),
        _ => Ok(used),
    }
}
