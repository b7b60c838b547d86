//! Encodes values in any version of the format.

use super::MAX_DEPTH;
use krait_bytecode::marshal::{LONG_DIGIT_BITS, tag};
use krait_runtime::prelude::*;
use krait_runtime::types::{Complex, FrozenSet, Set};
use rustc_hash::FxHashMap;

struct Writer<'a> {
    vm: &'a Vm,
    version: i32,
    allow_code: bool,
    output: Vec<u8>,
    /// By identity. The value is held so that its identity is not reused.
    remembered: FxHashMap<u64, (usize, Value)>,
    /// The code objects and slices being written. Nothing inside one may refer to it, since it is read all at once.
    unfinished: Vec<u64>,
    depth: usize,
}

pub fn dump(vm: &Vm, value: &Value, version: i32, allow_code: bool) -> PyResult<Vec<u8>> {
    let mut writer = Writer {
        vm,
        version,
        allow_code,
        output: Vec::with_capacity(256),
        remembered: FxHashMap::default(),
        unfinished: Vec::new(),
        depth: 0,
    };
    writer.object(value).map(|()| writer.output)
}

fn singleton_tag(value: &Value) -> Option<u8> {
    match value.as_bool() {
        Some(truth) => Some(if truth { tag::TRUE } else { tag::FALSE }),
        None if value.is_none() => Some(tag::NONE),
        None if value.same_word(&Value::ellipsis()) => Some(tag::ELLIPSIS),
        None => value.same_word(&StopIteration::class().as_value()).then_some(tag::STOP_ITERATION),
    }
}

impl Writer<'_> {
    fn word(&mut self, word: i32) {
        self.output.extend(word.to_le_bytes());
    }

    fn unmarshallable(&self) -> Error {
        error!(self.vm, ValueError, "unmarshallable object")
    }

    #[inline(always)]
    fn header(&mut self, tag: u8, short_tag: Option<u8>, length: usize) -> PyResult<()> {
        self.output.try_reserve(length + 5).map_err(|_| self.vm.memory_error())?;
        if let (Some(short_tag), Ok(length), 4..) = (short_tag, u8::try_from(length), self.version) {
            self.output.extend([short_tag, length]);
        } else {
            self.output.push(tag);
            self.word(length.try_into().map_err(|_| self.unmarshallable())?);
        }
        Ok(())
    }

    #[inline(always)]
    fn string(&mut self, tag: u8, short_tag: Option<u8>, bytes: &[u8]) -> PyResult<()> {
        self.header(tag, short_tag, bytes.len()).map(|()| self.output.extend_from_slice(bytes))
    }

    fn floats(&mut self, binary_tag: u8, text_tag: u8, parts: &[f64]) {
        self.output.push(if self.version > 1 { binary_tag } else { text_tag });
        for part in parts {
            if self.version > 1 {
                self.output.extend(part.to_le_bytes());
            } else {
                let text = format!("{part:?}").to_lowercase();
                self.output.extend([text.len() as u8].into_iter().chain(text.bytes()));
            }
        }
    }

    fn objects<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) -> PyResult<()> {
        values.into_iter().try_for_each(|value| self.object(value))
    }

    fn object(&mut self, value: &Value) -> PyResult<()> {
        self.member(value, 0)
    }

    /// An object with no more references than `known`, which its container and this writer hold, cannot come again.
    #[inline(always)]
    fn member(&mut self, value: &Value, known: u32) -> PyResult<()> {
        let is_alone = |text: &&Obj<Str>| text.header().reference_count() <= known && self.unfinished.is_empty();
        match (value.as_tagged_int().map(i32::try_from), value.exact::<Str>().filter(is_alone)) {
            _ if self.depth >= MAX_DEPTH => self.any_member(value, known),
            (Some(Ok(number)), _) => {
                self.small_integer(number);
                Ok(())
            }
            (_, Some(text)) => self.text(text),
            _ => self.any_member(value, known),
        }
    }

    fn any_member(&mut self, value: &Value, known: u32) -> PyResult<()> {
        if self.depth >= MAX_DEPTH || !self.vm.has_stack_to_spare() {
            raise!(self.vm, ValueError, "object too deeply nested to marshal");
        }
        if let Some(tag) = singleton_tag(value) {
            self.output.push(tag);
            return Ok(());
        }
        // Within code every object is remembered, so that a .pyc file does not depend on reference counts.
        let may_recur = value.header().is_some() && (value.reference_count() > known || !self.unfinished.is_empty());
        let remembers = self.version >= 3 && may_recur;
        if remembers {
            if let Some(&(position, _)) = self.remembered.get(&value.id()) {
                if self.unfinished.contains(&value.id()) {
                    raise!(self.vm, ValueError, "cannot marshal recursion {} objects", value.type_name());
                }
                return self.header(tag::REF, None, position);
            }
            self.remembered.insert(value.id(), (self.remembered.len(), value.clone()));
        }
        let start = self.output.len();
        let unfinished = self.unfinished.len();
        self.unfinished.extend((value.is_exactly::<Code>() || value.is_exactly::<Slice>()).then(|| value.id()));
        self.depth += 1;
        self.contents(value)?;
        self.unfinished.truncate(unfinished);
        self.depth -= 1;
        self.output[start] |= if remembers { tag::REMEMBER } else { 0 };
        Ok(())
    }

    fn contents(&mut self, value: &Value) -> PyResult<()> {
        let vm = self.vm;
        if value.is_exactly::<Int>() {
            self.integer(value);
        } else if value.is_exactly::<Float>() {
            self.floats(tag::FLOAT, tag::TEXT_FLOAT, &[vm.to_f64(value)?]);
        } else if let Some(number) = value.exact::<Complex>() {
            self.floats(tag::COMPLEX, tag::TEXT_COMPLEX, &[number.real, number.imag]);
        } else if let Some(text) = value.exact::<Str>() {
            self.text(text)?;
        } else if let Some(bytes) = value.exact::<Bytes>() {
            self.string(tag::BYTES, None, bytes)?;
        } else if let Some(tuple) = value.exact::<Tuple>() {
            self.header(tag::TUPLE, Some(tag::SMALL_TUPLE), tuple.len())?;
            tuple.iter().try_for_each(|item| self.member(item, 1))?;
        } else if let Some(list) = value.exact::<List>() {
            self.header(tag::LIST, None, list.len())?;
            (0..list.len()).try_for_each(|position| self.member(&list.get(position).unwrap_or_default(), 2))?;
        } else if let Some(dict) = value.exact::<Dict>() {
            self.output.push(tag::DICT);
            dict.iter().try_for_each(|(key, value)| self.member(&key, 2).and_then(|()| self.member(&value, 2)))?;
            self.output.push(tag::NULL);
        } else if value.is_exactly::<Set>() || value.is_exactly::<FrozenSet>() {
            // Members are ordered by their encodings, which do not depend on the hash seed.
            let keyed = vm
                .iterate(value)?
                .map(|item| item.and_then(|item| Ok((dump(vm, &item, self.version, self.allow_code)?, item))));
            let mut members = keyed.collect::<PyResult<Vec<_>>>()?;
            members.sort_by(|a, b| a.0.cmp(&b.0));
            self.header(if value.is_exactly::<Set>() { tag::SET } else { tag::FROZEN_SET }, None, members.len())?;
            self.objects(members.iter().map(|(_, member)| member))?;
        } else if let Some(code) = value.downcast::<Code>() {
            self.code(code)?;
        } else if let Some(slice) = value.downcast::<Slice>().filter(|_| self.version >= 5) {
            self.output.push(tag::SLICE);
            self.objects([&slice.start, &slice.stop, &slice.step])?;
        } else {
            self.string(tag::BYTES, None, &vm.buffer(value).map_err(|_| self.unmarshallable())?)?;
        }
        Ok(())
    }

    #[inline]
    fn text(&mut self, text: &Str) -> PyResult<()> {
        match (text.as_ascii().filter(|_| self.version >= 4), text.is_interned() && self.version >= 3) {
            (Some(ascii), true) => self.string(tag::ASCII_INTERNED, Some(tag::SHORT_ASCII_INTERNED), ascii.as_bytes()),
            (Some(ascii), false) => self.string(tag::ASCII, Some(tag::SHORT_ASCII), ascii.as_bytes()),
            (None, interned) => {
                let tag = if interned { tag::UNICODE_INTERNED } else { tag::UNICODE };
                self.string(tag, None, &self.vm.encode(text, "utf-8", "surrogatepass")?)
            }
        }
    }

    #[inline(always)]
    fn small_integer(&mut self, number: i32) {
        self.output.push(tag::INT);
        self.word(number);
    }

    fn integer(&mut self, value: &Value) {
        if let Some(small) = value.as_i64().and_then(|number| i32::try_from(number).ok()) {
            return self.small_integer(small);
        }
        if let Some(view) = value.as_int() {
            let number = view.get();
            let halves =
                |digit: u32| [digit & ((1 << LONG_DIGIT_BITS) - 1), digit >> LONG_DIGIT_BITS].map(|half| half as u16);
            let mut digits: Vec<_> = number.digits30().flat_map(halves).collect();
            digits.pop_if(|top| *top == 0);
            self.output.push(tag::LONG);
            self.word(digits.len() as i32 * if number.is_negative() { -1 } else { 1 });
            self.output.extend(digits.into_iter().flat_map(u16::to_le_bytes));
        }
    }

    fn code(&mut self, code: &Code) -> PyResult<()> {
        if !self.allow_code {
            raise!(self.vm, ValueError, "marshalling code objects is disallowed");
        }
        self.output.push(tag::CODE);
        for word in [code.arg_count, code.posonly_arg_count, code.kwonly_arg_count, code.stack_size, code.flags.get()] {
            self.word(word as i32);
        }
        self.objects([code.bytecode().as_value(), code.constants().as_value(), code.names().as_value()])?;
        self.objects([code.local_names().as_value(), code.local_kinds().as_value()])?;
        self.objects([code.filename.get().as_value(), code.name.as_value(), code.qualname.as_value()])?;
        self.word(code.first_line);
        self.objects([code.line_table().as_value(), code.exception_table().as_value()])
    }
}
