//! The layout of `marshal` data, and a writer for compiled code.

use std::{collections::HashMap, rc::Rc};

use dashu_int::{IBig, UBig, ops::UnsignedAbs};

use crate::{CodeUnit, Constant, code_flags};

/// The version of the format.
pub const VERSION: u32 = 5;

/// The byte that introduces each kind of value.
pub mod tag {
    pub const NULL: u8 = b'0';
    pub const NONE: u8 = b'N';
    pub const FALSE: u8 = b'F';
    pub const TRUE: u8 = b'T';
    pub const STOP_ITERATION: u8 = b'S';
    pub const ELLIPSIS: u8 = b'.';
    pub const INT: u8 = b'i';
    pub const INT64: u8 = b'I';
    pub const LONG: u8 = b'l';
    pub const TEXT_FLOAT: u8 = b'f';
    pub const FLOAT: u8 = b'g';
    pub const TEXT_COMPLEX: u8 = b'x';
    pub const COMPLEX: u8 = b'y';
    pub const BYTES: u8 = b's';
    pub const UNICODE: u8 = b'u';
    pub const UNICODE_INTERNED: u8 = b't';
    pub const ASCII: u8 = b'a';
    pub const ASCII_INTERNED: u8 = b'A';
    pub const SHORT_ASCII: u8 = b'z';
    pub const SHORT_ASCII_INTERNED: u8 = b'Z';
    pub const TUPLE: u8 = b'(';
    pub const SMALL_TUPLE: u8 = b')';
    pub const LIST: u8 = b'[';
    pub const DICT: u8 = b'{';
    pub const SET: u8 = b'<';
    pub const FROZEN_SET: u8 = b'>';
    pub const SLICE: u8 = b':';
    pub const CODE: u8 = b'c';
    /// Not of the standard format: a function's heading and docstring, and then its body as data of its own.
    pub const DEFERRED_CODE: u8 = b'C';
    /// A value that has been seen, by its position among those that have [`REMEMBER`].
    pub const REF: u8 = b'r';
    /// A flag on any other tag.
    pub const REMEMBER: u8 = 0x80;
}

/// The size of a digit of a [`tag::LONG`].
pub const LONG_DIGIT_BITS: usize = 15;

/// Whether a string constant is interned, because it might be used as a name.
pub fn is_name_like(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
}

/// Serialises a code unit. Equal strings and shared constants are written once.
pub fn dump(code: &CodeUnit) -> Vec<u8> {
    written(false, |writer| writer.code(code))
}

/// Like [`dump`], with each function inside as a [`tag::DEFERRED_CODE`].
pub fn dump_deferring_functions(code: &CodeUnit) -> Vec<u8> {
    written(true, |writer| writer.code(code))
}

fn written<'a>(defers_functions: bool, write: impl Fn(&mut Writer<'a>)) -> Vec<u8> {
    // The first pass learns which values recur, so that a reader has to remember only those.
    let mut writer = Writer { defers_functions, ..Writer::default() };
    write(&mut writer);
    let recurring = writer.seen.into_iter().filter(|(_, entry)| entry.recurs);
    let seen = recurring.map(|(identity, entry)| (identity, Seen { position: None, ..entry })).collect();
    let mut writer = Writer { seen, is_final: true, defers_functions, ..Writer::default() };
    write(&mut writer);
    writer.output
}

#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Text { text: &'a [u8], interned: bool },
    Address(*const ()),
}

#[derive(Default)]
struct Seen {
    position: Option<usize>,
    recurs: bool,
}

#[derive(Default)]
struct Writer<'a> {
    output: Vec<u8>,
    seen: HashMap<Identity<'a>, Seen>,
    remembered: usize,
    is_final: bool,
    defers_functions: bool,
}

impl<'a> Writer<'a> {
    fn word(&mut self, word: usize) {
        self.output.extend((word as u32).to_le_bytes());
    }

    /// Writes a reference if the value has been written, and otherwise the value.
    fn shared(&mut self, identity: Identity<'a>, write: impl FnOnce(&mut Self)) {
        let entry =
            if self.is_final { self.seen.get_mut(&identity) } else { Some(self.seen.entry(identity).or_default()) };
        let Some(entry) = entry else { return write(self) };
        if let Some(position) = entry.position {
            entry.recurs = true;
            self.output.push(tag::REF);
            return self.word(position);
        }
        entry.position = Some(self.remembered);
        self.remembered += 1;
        let start = self.output.len();
        write(self);
        self.output[start] |= tag::REMEMBER;
    }

    fn header(&mut self, tag: u8, short_tag: Option<u8>, length: usize) {
        if let (Some(short_tag), Ok(length)) = (short_tag, u8::try_from(length)) {
            self.output.extend([short_tag, length]);
        } else {
            self.output.push(tag);
            self.word(length);
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.header(tag::BYTES, None, bytes.len());
        self.output.extend(bytes);
    }

    fn text(&mut self, text: &'a [u8], interned: bool) {
        self.shared(Identity::Text { text, interned }, |writer| {
            let (tag, short_tag) = match (text.is_ascii(), interned) {
                (true, true) => (tag::ASCII_INTERNED, Some(tag::SHORT_ASCII_INTERNED)),
                (true, false) => (tag::ASCII, Some(tag::SHORT_ASCII)),
                (false, true) => (tag::UNICODE_INTERNED, None),
                (false, false) => (tag::UNICODE, None),
            };
            writer.header(tag, short_tag, text.len());
            writer.output.extend(text);
        });
    }

    fn integer(&mut self, value: &IBig) {
        if let Ok(small) = i32::try_from(value) {
            return self.header(tag::INT, None, small as usize);
        }
        let digits = value.unsigned_abs().to_chunks(LONG_DIGIT_BITS);
        self.header(tag::LONG, None, if *value < IBig::ZERO { digits.len().wrapping_neg() } else { digits.len() });
        let digit = |digit: &UBig| u16::try_from(digit).expect("a digit has 15 bits").to_le_bytes();
        self.output.extend(digits.iter().flat_map(digit));
    }

    fn floats(&mut self, tag: u8, parts: &[f64]) {
        self.output.push(tag);
        self.output.extend(parts.iter().flat_map(|part| part.to_le_bytes()));
    }

    fn items(&mut self, tag: u8, items: &'a [Constant]) {
        self.header(tag, (tag == tag::TUPLE).then_some(tag::SMALL_TUPLE), items.len());
        items.iter().for_each(|item| self.constant(item));
    }

    fn names(&mut self, names: &'a [String]) {
        self.header(tag::TUPLE, Some(tag::SMALL_TUPLE), names.len());
        names.iter().for_each(|name| self.text(name.as_bytes(), true));
    }

    fn constant(&mut self, constant: &'a Constant) {
        fn address<T: ?Sized>(value: &Rc<T>) -> Identity<'static> {
            Identity::Address(Rc::as_ptr(value).cast())
        }
        match constant {
            Constant::None => self.output.push(tag::NONE),
            Constant::Ellipsis => self.output.push(tag::ELLIPSIS),
            Constant::Bool(value) => self.output.push(if *value { tag::TRUE } else { tag::FALSE }),
            Constant::Int(value) => self.integer(value),
            Constant::Float(value) => self.floats(tag::FLOAT, &[*value]),
            Constant::Complex(real, imag) => self.floats(tag::COMPLEX, &[*real, *imag]),
            Constant::Str(text) => self.text(text.as_bytes(), is_name_like(text.as_bytes())),
            Constant::Bytes(bytes) => self.shared(address(bytes), |writer| writer.bytes(bytes)),
            Constant::Tuple(items) => self.shared(address(items), |writer| writer.items(tag::TUPLE, items)),
            Constant::FrozenSet(items) => self.shared(address(items), |writer| writer.items(tag::FROZEN_SET, items)),
            Constant::Slice(parts) => {
                self.output.push(tag::SLICE);
                parts.iter().for_each(|part| self.constant(part));
            }
            Constant::Code(code) if self.defers_functions && code.flags & code_flags::NEWLOCALS != 0 => {
                self.deferred_code(code)
            }
            Constant::Code(code) => self.code(code),
        }
    }

    fn code(&mut self, code: &'a CodeUnit) {
        self.counts(tag::CODE, code);
        self.instructions(code, &code.constants);
        self.place(code);
        self.tables(code);
    }

    fn deferred_code(&mut self, code: &'a CodeUnit) {
        let (docstring, constants) = code.constants.split_at((code.flags & code_flags::HAS_DOCSTRING != 0).into());
        self.counts(tag::DEFERRED_CODE, code);
        self.place(code);
        self.constant(docstring.first().unwrap_or(&Constant::None));
        if self.is_final {
            let body = written(true, |writer| {
                writer.instructions(code, constants);
                writer.tables(code);
            });
            self.word(body.len());
            self.output.extend(body);
        }
    }

    fn counts(&mut self, tag: u8, code: &CodeUnit) {
        self.output.push(tag);
        for word in [code.arg_count, code.posonly_arg_count, code.kwonly_arg_count, code.stack_size, code.flags] {
            self.word(word as usize);
        }
    }

    fn instructions(&mut self, code: &'a CodeUnit, constants: &'a [Constant]) {
        self.bytes(&code.code);
        self.items(tag::TUPLE, constants);
        self.names(&code.names);
        self.names(&code.local_names);
        self.bytes(&code.local_kinds);
    }

    fn place(&mut self, code: &'a CodeUnit) {
        self.text(code.filename.as_bytes(), true);
        self.text(code.name.as_bytes(), true);
        // Nothing is looked up by a qualified name, so the embedded library saves itself the interning.
        self.text(code.qualname.as_bytes(), !self.defers_functions || code.qualname == code.name);
        self.word(code.first_line as usize);
    }

    fn tables(&mut self, code: &CodeUnit) {
        self.bytes(&code.line_table);
        self.bytes(&code.exception_table);
    }
}
