//! Numbers, text and bytes.

use super::Saver;
use crate::{buffer::PickleBuffer, opcode::*, pickling_error};
use krait_runtime::buffer::{Order, flags};
use krait_runtime::codecs;
use krait_runtime::prelude::*;
use krait_text::codec::Encoding;
use std::io::Write;

impl Saver<'_> {
    pub(super) fn save_bool(&mut self, truth: bool) -> PyResult<()> {
        match (self.protocol, truth) {
            (2.., _) => self.out.opcode(if truth { NEWTRUE } else { NEWFALSE }),
            (_, true) => self.out.line(INT, b"01"),
            (_, false) => self.out.line(INT, b"00"),
        }
    }

    #[inline]
    pub(super) fn save_small_int(&mut self, number: i64) -> PyResult<()> {
        match i32::try_from(number) {
            Err(_) => self.save_long(&number.into_value(self.vm)),
            Ok(_) if !self.is_binary => self.out.line(INT, number.to_string().as_bytes()),
            Ok(0..0x100) => self.out.instruction(BININT1, [number as u8]),
            Ok(0x100..0x10000) => self.out.instruction(BININT2, (number as u16).to_le_bytes()),
            Ok(number) => self.out.instruction(BININT, number.to_le_bytes()),
        }
    }

    pub(super) fn save_int(&mut self, int: &Value) -> PyResult<()> {
        match int.as_i64() {
            Some(number) => self.save_small_int(number),
            None => self.save_long(int),
        }
    }

    /// An integer that needs more than 32 bits.
    fn save_long(&mut self, int: &Value) -> PyResult<()> {
        let Some(view) = int.as_int().filter(|_| self.protocol >= 2) else {
            return self.out.line(LONG, format!("{}L", self.vm.repr(int)?).as_bytes());
        };
        let (number, mut short, mut long) = (view.get(), [0; 16], Vec::new());
        let length = number.bit_length() as usize / 8 + 1;
        let bytes = short.get_mut(..length).unwrap_or_else(|| {
            long.resize(length, 0);
            &mut long
        });
        number.write_bytes(bytes, true, true);
        // The magnitude of the most negative number of each size has a bit more than the number needs.
        let bytes = if let [.., 0x80..=0xff, 0xff] = bytes { &bytes[..length - 1] } else { bytes };
        match bytes.len() {
            ..0x100 => self.out.sized::<1>(LONG1, bytes, None),
            0x100..0x8000_0000 => {
                self.out.instruction(LONG4, (bytes.len() as u32).to_le_bytes())?;
                self.out.put(bytes)
            }
            _ => raise!(self.vm, OverflowError, "int too large to pickle"),
        }
    }

    #[inline]
    pub(super) fn save_float(&mut self, float: &Value) -> PyResult<()> {
        match float.as_f64() {
            Some(number) if self.is_binary => self.out.instruction(BINFLOAT, number.to_be_bytes()),
            _ => self.out.line(FLOAT, self.vm.repr(float)?.storage()),
        }
    }

    #[inline(always)]
    pub(super) fn save_str(&mut self, text: &Obj<Str>) -> PyResult<()> {
        if !self.is_binary {
            self.out.line(UNICODE, &escape_line(text))?;
        } else if text.is_ascii() {
            self.save_utf8(text.storage())?;
        } else {
            self.save_utf8(&codecs::encode_with(self.vm, Encoding::Utf8, text, "surrogatepass")?)?;
        }
        self.remember(&text.as_value())
    }

    #[inline(always)]
    fn save_utf8(&mut self, bytes: &[u8]) -> PyResult<()> {
        match (self.protocol, bytes.len() as u64) {
            (4.., ..0x100) => self.out.sized::<1>(SHORT_BINUNICODE, bytes, None),
            (_, ..0x1_0000_0000) => self.out.sized::<4>(BINUNICODE, bytes, None),
            (4.., _) => self.out.sized::<8>(BINUNICODE8, bytes, None),
            _ => Err(self.too_large("string")),
        }
    }

    fn too_large(&self, kind: &str) -> Error {
        error!(self.vm, OverflowError, "serializing a {kind} larger than 4 GiB requires pickle protocol 4 or higher")
    }

    pub(super) fn save_bytes(&mut self, bytes: &Obj<Bytes>) -> PyResult<()> {
        let (vm, object) = (self.vm, &*bytes.as_value());
        if self.protocol >= 3 {
            return self.save_immutable_memory(bytes, object);
        }
        // Python 2, for which these protocols are, would read the instructions for bytes as text.
        let (function, arguments) = if bytes.is_empty() {
            (Bytes::class().to_value(), vm.new_tuple([]).into())
        } else {
            let text = Str::from_text(vm, bytes.text())?;
            (vm.import_from("codecs", "encode")?, (text, name!(vm, "latin1")).into_value(vm))
        };
        self.save_reduction(object, &[function, arguments])
    }

    fn save_immutable_memory(&mut self, bytes: &[u8], owner: &Value) -> PyResult<()> {
        match (self.protocol, bytes.len() as u64) {
            (_, ..0x100) => self.out.sized::<1>(SHORT_BINBYTES, bytes, Some(owner))?,
            (_, ..0x1_0000_0000) => self.out.sized::<4>(BINBYTES, bytes, Some(owner))?,
            (4.., _) => self.out.sized::<8>(BINBYTES8, bytes, Some(owner))?,
            _ => return Err(self.too_large("bytes object")),
        }
        self.remember(owner)
    }

    fn save_mutable_memory(&mut self, bytes: &[u8], owner: &Value) -> PyResult<()> {
        self.out.sized::<8>(BYTEARRAY8, bytes, Some(owner))?;
        self.remember(owner)
    }

    pub(super) fn save_bytearray(&mut self, array: &Obj<ByteArray>) -> PyResult<()> {
        let (vm, object) = (self.vm, &*array.as_value());
        if self.protocol >= 5 {
            return self.save_mutable_memory(&array.pin(), object);
        }
        let contents = (!array.is_empty()).then(|| vm.new_bytes(&array.pin()).map(Value::from)).transpose()?;
        self.save_reduction(object, &[ByteArray::class().to_value(), vm.new_tuple(contents).into()])
    }

    pub(super) fn save_buffer(&mut self, buffer: &Obj<PickleBuffer>) -> PyResult<()> {
        let (vm, object) = (self.vm, &*buffer.as_value());
        if self.protocol < 5 {
            return Err(pickling_error(vm, "PickleBuffer can only be pickled with protocol >= 5"));
        }
        let export = buffer.lend(vm, flags::FULL_READ_ONLY)?;
        let Some(bytes) = export.as_bytes(Order::C).or(export.as_bytes(Order::Fortran)) else {
            return Err(pickling_error(vm, "PickleBuffer can not be pickled when pointing to a non-contiguous buffer"));
        };
        let offer = |callback| vm.is_true(&vm.call_with(callback, &[object])?);
        let is_in_band = self.settings.buffer_callback.as_ref().map_or(Ok(true), offer)?;
        match (is_in_band, export.is_read_only()) {
            (true, true) => self.save_immutable_memory(bytes, object),
            (true, false) => self.save_mutable_memory(bytes, object),
            (false, true) => self.out.put(&[NEXT_BUFFER, READONLY_BUFFER]),
            (false, false) => self.out.opcode(NEXT_BUFFER),
        }
    }
}

/// The raw-unicode-escape codec, with more escapes so that the text survives as one line of a text file.
fn escape_line(text: &Str) -> Vec<u8> {
    let mut line = Vec::with_capacity(text.len());
    for code in text.text().chars() {
        _ = match code {
            0x10000.. => write!(line, "\\U{code:08x}"),
            0x100.. | 0 | 0x0a | 0x0d | 0x1a | 0x5c => write!(line, "\\u{code:04x}"),
            _ => line.write_all(&[code as u8]),
        };
    }
    line
}
