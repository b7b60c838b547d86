//! One line of uuencoding: a count of bytes, then their groups of six bits, each added to a space.

use super::base64::{octets, sextets};

pub fn encode(data: &[u8], uses_backticks: bool) -> Vec<u8> {
    let triples = data.chunks(3).map(|triple| std::array::from_fn(|index| triple.get(index).copied().unwrap_or(0)));
    let values = std::iter::once(data.len() as u8).chain(triples.flat_map(sextets));
    values.map(|value| if value == 0 && uses_backticks { b'`' } else { b' ' + value }).chain([b'\n']).collect()
}

/// Spaces may have been stripped from the end of the line. An error is the message.
pub fn decode(line: &[u8]) -> Result<Vec<u8>, &'static str> {
    let length = usize::from(line.first().ok_or("Missing length byte")?.wrapping_sub(b' ') & 63);
    let (mut letters, mut values) = (line.iter().skip(1), vec![0; length.div_ceil(3) * 4]);
    for value in &mut values[..(length * 8).div_ceil(6)] {
        *value = match letters.next() {
            None | Some(b'\n' | b'\r') => 0,
            Some(letter @ b' '..=b'`') => (letter - b' ') & 63,
            Some(_) => return Err("Illegal char"),
        };
    }
    if !letters.all(|letter| b" `\r\n".contains(letter)) {
        return Err("Trailing garbage");
    }
    Ok(values.as_chunks().0.iter().flat_map(|&quad| octets(quad)).take(length).collect())
}
