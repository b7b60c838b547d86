//! Turns source bytes into the text that the tokenizer reads.

use std::borrow::Cow;

use crate::{Error, ErrorKind, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Decodes bytes with the named codec. An error of kind `Syntax` needs only the codec's message.
pub type Decoder<'a> = &'a mut dyn FnMut(&str, &[u8]) -> Result<String>;

/// Decodes a source file, honouring a byte order mark and an encoding declaration (PEP 263).
/// `decode` is called only for encodings other than UTF-8 and Latin-1.
pub fn decode_source<'a>(bytes: &'a [u8], decode: Decoder) -> Result<Cow<'a, str>> {
    refuse_null(bytes)?;
    let unmarked = bytes.strip_prefix(BYTE_ORDER_MARK);
    let bytes = unmarked.unwrap_or(bytes);
    match declared_encoding(bytes) {
        None | Some(("utf-8", _)) => {
            str::from_utf8(bytes).map(Cow::from).map_err(|error| undecodable(bytes, error.valid_up_to()))
        }
        Some((encoding, offset)) if unmarked.is_some() => {
            let mut error = error_on_line(bytes, offset, format!("encoding problem: {encoding} with BOM"));
            (error.offset, error.end_offset) = (Some(0), error.text.as_ref().map(|text| text.len() as i32));
            Err(error)
        }
        Some(("iso-8859-1", _)) => Ok(bytes.iter().map(|&byte| char::from(byte)).collect()),
        Some((encoding, _)) => decode(encoding, bytes).map(Cow::from).map_err(|mut error| {
            (error.lineno, error.offset) = (Some(0), Some(-1));
            error
        }),
    }
}

/// The encoding that a comment on one of the first two lines declares, and the offset of that line.
fn declared_encoding(bytes: &[u8]) -> Option<(&str, usize)> {
    let mut offset = 0;
    for _ in 0..2 {
        let rest = &bytes[offset..];
        let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        if !matches!(line.trim_ascii_start().first(), None | Some(b'#')) {
            return None;
        }
        let declared = memchr::memmem::find_iter(line, "coding").find_map(|start| {
            let [b':' | b'=', value @ ..] = &line[start + "coding".len()..] else { return None };
            let mut words =
                value.trim_ascii_start().split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte));
            str::from_utf8(words.next()?).ok().filter(|name| !name.is_empty())
        });
        if let Some(name) = declared {
            return Some((canonical_encoding(name), offset));
        }
        offset = bytes.len().min(offset + line.len() + 1 + usize::from(rest[line.len()..].starts_with(b"\r\n")));
    }
    None
}

fn canonical_encoding(name: &str) -> &str {
    let normal = name.to_ascii_lowercase().replace('_', "-") + "-";
    if normal.starts_with("utf-8-") {
        "utf-8"
    } else if ["latin-1-", "iso-8859-1-", "iso-latin-1-"].iter().any(|alias| normal.starts_with(alias)) {
        "iso-8859-1"
    } else {
        name
    }
}

fn undecodable(bytes: &[u8], offset: usize) -> Box<Error> {
    let mut error = error_on_line(bytes, offset, String::new());
    error.message = format!(
        "Non-UTF-8 code starting with '\\x{:02x}' on line {}, but no encoding declared; \
         see https://peps.python.org/pep-0263/ for details",
        bytes[offset],
        error.lineno.unwrap_or(1),
    );
    error
}

fn error_on_line(bytes: &[u8], offset: usize, message: String) -> Box<Error> {
    let before = normalize_newlines(&String::from_utf8_lossy(&bytes[..offset]));
    let line_so_far = before.rsplit('\n').next().unwrap_or("");
    let remainder = bytes[offset..].split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let lineno = Some(before.matches('\n').count() as i32 + 1);
    let column = Some(line_so_far.chars().count() as i32 + 1);
    let mut error = Error::new(ErrorKind::Syntax, message);
    (error.lineno, error.end_lineno, error.offset, error.end_offset) = (lineno, lineno, column, column);
    error.text = Some(format!("{line_so_far}{}", String::from_utf8_lossy(remainder)));
    error
}

/// Copies the text with every line break as `\n`, leaving room to append one more.
pub(crate) fn normalize_newlines(source: &str) -> String {
    let mut text = String::with_capacity(source.len() + 1);
    let mut copied = 0;
    for offset in memchr::memchr_iter(b'\r', source.as_bytes()) {
        text.push_str(&source[copied..offset]);
        copied = offset + 1;
        if !source[copied..].starts_with('\n') {
            text.push('\n');
        }
    }
    text + &source[copied..]
}

pub(crate) fn refuse_null(source: &[u8]) -> Result<()> {
    match memchr::memchr(0, source) {
        Some(_) => Err(Error::new(ErrorKind::Syntax, "source code string cannot contain null bytes")),
        None => Ok(()),
    }
}

/// Positions are 32-bit, as in code objects.
pub(crate) fn check_length(length: usize) -> Result<()> {
    if length < i32::MAX as usize - 2 {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Overflow, "Parser column offset overflow - source line is too big"))
}
