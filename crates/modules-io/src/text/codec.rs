//! A text stream's encoder and decoder. The stateless encodings need no Python objects, and so no imports.

use super::newlines::{Endings, Newline};
use crate::call;
use krait_runtime::codecs;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use krait_text::codec::Encoding;
use std::cell::{Cell, RefCell};

/// A decoder's undecoded bytes and its flags.
pub type State = (Vec<u8>, u64);

pub fn decoded_text(vm: &Vm, result: Value) -> PyResult<Ref<Str>> {
    result
        .into_ref()
        .map_err(|other| error!(vm, TypeError, "decoder should return a string result, not '{}'", other.type_name()))
}

pub fn state_of(vm: &Vm, decoder: &Value) -> PyResult<State> {
    let state = call!(vm, decoder, "getstate")?;
    let Some([bytes, flags]) = state.downcast::<Tuple>().map(|state| &state[..]) else {
        raise!(vm, TypeError, "illegal decoder state")
    };
    let Some(bytes) = bytes.downcast::<Bytes>() else {
        raise!(
            vm,
            TypeError,
            "illegal decoder state: the first item should be a bytes object, not '{}'",
            bytes.type_name()
        );
    };
    Ok((bytes.to_vec(), vm.convert(flags)?))
}

#[derive(Default)]
pub struct Codec {
    pub name: Field<Option<Ref<Str>>>,
    pub errors: Field<Option<Ref<Str>>>,
    pub newline: Cell<Newline>,
    pub native: Cell<Option<Encoding>>,
    encoder: Field<Option<Value>>,
    decoder: Field<Option<Value>>,
    /// The start of a character that the native decoder has not finished.
    undecoded: RefCell<Vec<u8>>,
    pub endings: Endings,
}

impl Trace for Codec {
    fn trace(&self, visitor: &mut Visitor) {
        self.encoder.trace(visitor);
        self.decoder.trace(visitor);
    }

    fn clear_references(&self) {
        self.encoder.set(None);
        self.decoder.set(None);
    }
}

impl Codec {
    pub fn select(&self, vm: &Vm, name: Ref<Str>, errors: Ref<Str>, reads: bool, writes: bool) -> PyResult<()> {
        let (spelling, handler) = (name.utf8(vm)?, errors.utf8(vm)?);
        if spelling.contains('\0') || handler.contains('\0') {
            raise!(vm, ValueError, "embedded null character");
        } else if codecs::checks_names_early(vm).get() {
            codecs::lookup_error(vm, handler)?;
        }
        let native = Encoding::from_name(spelling.as_bytes())
            .map(|(encoding, _)| encoding)
            .filter(|encoding| encoding.unit_size() == 1);
        let info = native
            .is_none()
            .then(|| codecs::lookup_text_encoding(vm, spelling))
            .transpose()?
            .map(|info| info.into_value(vm));
        let make = |factory: &Str, is_wanted: bool| {
            info.as_ref()
                .filter(|_| is_wanted)
                .map(|info| vm.call_method(info, factory, &[errors.to_value()]))
                .transpose()
        };
        let (decoder, encoder) =
            (make(name!(vm, "incrementaldecoder"), reads)?, make(name!(vm, "incrementalencoder"), writes)?);
        self.decoder.set(decoder);
        self.encoder.set(encoder);
        self.native.set(native);
        self.name.set(Some(name));
        self.errors.set(Some(errors));
        self.undecoded.take();
        self.endings.reset();
        Ok(())
    }

    fn handler(&self, vm: &Vm) -> Ref<Str> {
        self.errors.get().unwrap_or_else(|| vm.intern("strict"))
    }

    pub fn encode(&self, vm: &Vm, text: &Obj<Str>) -> PyResult<Ref<Bytes>> {
        if let Some(encoding) = self.native.get() {
            return codecs::encode_with(vm, encoding, text, self.handler(vm).utf8(vm)?);
        }
        let bytes = call!(vm, &self.encoder.get().unwrap_or_default(), "encode", text)?.into_ref();
        bytes
            .map_err(|other| error!(vm, TypeError, "encoder should return a bytes object, not '{}'", other.type_name()))
    }

    /// Only at the start of a stream may the encoder write a byte order mark.
    pub fn reset_encoder(&self, vm: &Vm, is_at_start: bool) -> PyResult<()> {
        let reset = |encoder: Value| {
            if is_at_start { call!(vm, &encoder, "reset") } else { call!(vm, &encoder, "setstate", 0) }
        };
        self.encoder.get().map(reset).transpose().map(drop)
    }

    pub fn decode(&self, vm: &Vm, bytes: &[u8], is_final: bool) -> PyResult<Ref<Str>> {
        let text = match self.native.get() {
            Some(encoding) => {
                let joined = Some(self.undecoded.borrow())
                    .filter(|start| !start.is_empty())
                    .map(|start| [&start, bytes].concat());
                let bytes = joined.as_deref().unwrap_or(bytes);
                let (text, used) = codecs::decode_with(vm, encoding, bytes, self.handler(vm).utf8(vm)?, is_final)?;
                self.undecoded.replace(bytes[used..].into());
                text
            }
            None => decoded_text(
                vm,
                call!(vm, &self.decoder.get().unwrap_or_default(), "decode", vm.new_bytes(bytes)?, is_final)?,
            )?,
        };
        match self.newline.get() {
            Newline::Only(_) => Ok(text),
            newline => self.endings.pass(vm, text, newline == Newline::Translated, is_final),
        }
    }

    pub fn state(&self, vm: &Vm) -> PyResult<State> {
        let (bytes, flags) = self
            .decoder
            .get()
            .map_or_else(|| Ok((self.undecoded.borrow().clone(), 0)), |decoder| state_of(vm, &decoder))?;
        Ok((bytes, flags << 1 | u64::from(self.endings.holds_return.get())))
    }

    pub fn set_state(&self, vm: &Vm, bytes: &[u8], flags: u64) -> PyResult<()> {
        self.endings.holds_return.set(flags & 1 != 0);
        self.undecoded.replace(bytes.into());
        self.decoder
            .get()
            .map(|decoder| call!(vm, &decoder, "setstate", (vm.new_bytes(bytes)?, flags >> 1)))
            .transpose()
            .map(drop)
    }

    pub fn reset_decoder(&self, vm: &Vm) -> PyResult<()> {
        self.endings.reset();
        self.undecoded.take();
        self.decoder.get().map(|decoder| call!(vm, &decoder, "reset")).transpose().map(drop)
    }
}
