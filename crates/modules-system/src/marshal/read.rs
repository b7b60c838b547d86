//! Decodes marshalled data, which may be anything.

use super::MAX_DEPTH;
use krait_bytecode::marshal::{LONG_DIGIT_BITS, tag};
use krait_runtime::prelude::*;
use krait_runtime::types::{CodeBody, CodeHeading, Complex, FrozenSet, Set};

/// A longer tuple is not allocated until its items have been read.
const MAX_TRUSTED_LENGTH: usize = 1024;
/// A longer string is read from a file in pieces, so that a false length costs nothing.
const MAX_TRUSTED_BYTES: usize = 1 << 20;

pub trait Source {
    const IS_EMBEDDED: bool = false;

    /// The next `count` bytes, unless the data ends first.
    fn take(&mut self, vm: &Vm, count: usize) -> PyResult<Option<&[u8]>>;

    fn take_embedded(&mut self, _count: usize) -> Option<&'static [u8]> {
        None
    }
}

/// Part of the embedded library, which can be trusted, and stays to be read later.
pub struct Embedded(pub &'static [u8]);

impl Source for Embedded {
    const IS_EMBEDDED: bool = true;

    #[inline]
    fn take(&mut self, _: &Vm, count: usize) -> PyResult<Option<&[u8]>> {
        Ok(self.take_embedded(count))
    }

    #[inline]
    fn take_embedded(&mut self, count: usize) -> Option<&'static [u8]> {
        self.0.split_off(..count)
    }
}

impl Source for &[u8] {
    #[inline]
    fn take(&mut self, _: &Vm, count: usize) -> PyResult<Option<&[u8]>> {
        Ok(self.split_off(..count))
    }
}

/// A file, of which no more is read than the value needs.
pub struct Stream<'a> {
    pub file: &'a Value,
    pub chunk: Vec<u8>,
}

impl Source for Stream<'_> {
    fn take(&mut self, vm: &Vm, count: usize) -> PyResult<Option<&[u8]>> {
        self.chunk.clear();
        while self.chunk.len() < count {
            let wanted = (count - self.chunk.len()).min(MAX_TRUSTED_BYTES);
            let space = ByteArray::build(vm, wanted, |_| Ok(wanted))?;
            let read = vm.to_isize(&vm.call_method(self.file, name!(vm, "readinto"), &[space.to_value()])?)?;
            if read > wanted as isize {
                raise!(vm, ValueError, "read() returned too much data: {wanted} bytes requested, {read} returned");
            } else if read < wanted as isize || space.len() != wanted {
                return Ok(None);
            }
            self.chunk.extend_from_slice(&space.pin());
        }
        Ok(Some(&self.chunk))
    }
}

pub struct Reader<'a, S> {
    vm: &'a Vm,
    source: S,
    allow_code: bool,
    filename: Option<Ref<Str>>,
    /// Each value, unless it cannot be referred to yet, and how many lists and dicts must be open to refer to it.
    /// That keeps a tuple from containing itself other than through one of those.
    remembered: Vec<Option<(Value, usize)>>,
    open_containers: usize,
    depth: usize,
}

#[cold]
fn bad_data(vm: &Vm, problem: &str) -> Error {
    error!(vm, ValueError, "bad marshal data ({problem})")
}

impl<'a, S: Source> Reader<'a, S> {
    pub fn new(vm: &'a Vm, source: S, allow_code: bool, filename: Option<Ref<Str>>) -> Self {
        Self { vm, source, allow_code, filename, remembered: Vec::new(), open_containers: 0, depth: 0 }
    }

    fn bytes(&mut self, count: usize) -> PyResult<&[u8]> {
        self.source.take(self.vm, count)?.ok_or_else(|| error!(self.vm, EOFError, "marshal data too short"))
    }

    fn array<const N: usize>(&mut self) -> PyResult<[u8; N]> {
        Ok(self.bytes(N)?.as_chunks().0[0])
    }

    fn byte(&mut self) -> PyResult<u8> {
        self.source
            .take(self.vm, 1)?
            .map(|byte| byte[0])
            .ok_or_else(|| error!(self.vm, EOFError, "EOF read where object expected"))
    }

    fn word(&mut self) -> PyResult<i32> {
        self.array().map(i32::from_le_bytes)
    }

    fn length(&mut self, is_short: bool, of: &str) -> PyResult<usize> {
        let length = if is_short { self.byte()?.into() } else { self.word()? };
        usize::try_from(length).map_err(|_| bad_data(self.vm, &format!("{of} size out of range")))
    }

    fn float(&mut self, is_text: bool) -> PyResult<f64> {
        if !is_text {
            return self.array().map(f64::from_le_bytes);
        }
        let (vm, length) = (self.vm, self.byte()?);
        let text = String::from_utf8_lossy(self.bytes(length.into())?);
        text.parse().map_err(|_| error!(vm, ValueError, "could not convert string to float: '{text}'"))
    }

    fn long(&mut self) -> PyResult {
        let (vm, count) = (self.vm, self.word()?);
        let mut digits = Vec::new();
        for _ in 0..count.unsigned_abs() {
            match u32::from(u16::from_le_bytes(self.array()?)) {
                digit if digit >> LONG_DIGIT_BITS == 0 => digits.push(digit),
                _ => return Err(bad_data(vm, "digit out of range in long")),
            }
        }
        if digits.last() == Some(&0) {
            return Err(bad_data(vm, "unnormalized long data"));
        }
        let wide: Vec<_> =
            digits.chunks(2).map(|pair| pair[0] | pair.get(1).unwrap_or(&0) << LONG_DIGIT_BITS).collect();
        krait_bigint::from_digits30(count < 0, &wide, krait_runtime::types::NewInt(vm))
    }

    /// A value that is part of a `container`.
    pub fn object(&mut self, container: &str) -> PyResult {
        self.nullable()?.ok_or_else(|| error!(self.vm, TypeError, "NULL object in marshal data for {container}"))
    }

    fn items(&mut self, count: usize, container: &str) -> PyResult<Ref<Tuple>> {
        let mut items = Vec::with_capacity(count.min(MAX_TRUSTED_LENGTH));
        for _ in 0..count {
            items.push(self.object(container)?);
        }
        Tuple::with_class(self.vm, Tuple::class(), items)
    }

    #[allow(unsafe_code)]
    fn tuple(&mut self, count: usize, position: Option<usize>) -> PyResult<Ref<Tuple>> {
        if count > MAX_TRUSTED_LENGTH {
            return self.items(count, "tuple");
        }
        let tuple = Tuple::with_class(self.vm, Tuple::class(), std::iter::repeat_n(Value::none(), count))?;
        position.inspect(|&position| self.remembered[position] = Some((tuple.to_value(), self.open_containers + 1)));
        for index in 0..count {
            let item = self.object("tuple")?;
            // SAFETY: the index is in range, the slot holds `None`, and only this reader can reach the tuple.
            unsafe { tuple.items_pointer().add(index).write(Some(item)) };
        }
        Ok(tuple)
    }

    fn nullable(&mut self) -> PyResult<Option<Value>> {
        let byte = self.byte()?;
        Ok(Some(match byte & !tag::REMEMBER {
            tag::NULL => return Ok(None),
            tag::NONE => Value::none(),
            tag::TRUE => true.into(),
            tag::FALSE => false.into(),
            tag::ELLIPSIS => Value::ellipsis(),
            tag::STOP_ITERATION => StopIteration::class().to_value(),
            tag::REF => {
                let position = self.word()? as usize;
                self.remembered
                    .get(position)
                    .cloned()
                    .flatten()
                    .filter(|&(_, needed)| self.open_containers >= needed)
                    .map(|(value, _)| value)
                    .ok_or_else(|| bad_data(self.vm, "invalid reference"))?
            }
            // A body can be decoded anywhere, and must not fail. The library's nest only a few deep.
            _ if !S::IS_EMBEDDED && (self.depth >= MAX_DEPTH || !self.vm.has_stack_to_spare()) => {
                raise!(self.vm, ValueError, "recursion limit exceeded")
            }
            kind => {
                let position = (byte & tag::REMEMBER != 0).then_some(self.remembered.len());
                self.remembered.extend(position.map(|_| None));
                let is_container = usize::from(kind == tag::LIST || kind == tag::DICT);
                self.depth += 1;
                self.open_containers += is_container;
                let value = self.contents(kind, position)?;
                self.open_containers -= is_container;
                self.depth -= 1;
                self.remember(position, value)
            }
        }))
    }

    fn remember(&mut self, position: Option<usize>, value: Value) -> Value {
        position.inspect(|&position| self.remembered[position] = Some((value.clone(), 0)));
        value
    }

    fn contents(&mut self, kind: u8, position: Option<usize>) -> PyResult {
        let vm = self.vm;
        Ok(match kind {
            tag::INT => Value::small_int(self.word()?),
            tag::INT64 => Value::int(vm, i64::from_le_bytes(self.array()?)),
            tag::LONG => self.long()?,
            tag::FLOAT | tag::TEXT_FLOAT => Value::float(vm, self.float(kind == tag::TEXT_FLOAT)?),
            tag::COMPLEX | tag::TEXT_COMPLEX => {
                let parts = [self.float(kind == tag::TEXT_COMPLEX)?, self.float(kind == tag::TEXT_COMPLEX)?];
                Complex { real: parts[0], imag: parts[1] }.into_value(vm)
            }
            tag::BYTES => {
                let length = self.length(false, "bytes object")?;
                vm.new_bytes(self.bytes(length)?)?.into()
            }
            tag::ASCII_INTERNED | tag::SHORT_ASCII_INTERNED => {
                let length = self.length(kind == tag::SHORT_ASCII_INTERNED, "string")?;
                vm.intern_latin1(self.bytes(length)?).into()
            }
            tag::ASCII | tag::SHORT_ASCII => {
                let length = self.length(kind == tag::SHORT_ASCII, "string")?;
                Str::from_text(vm, self.bytes(length)?.into())?.into()
            }
            tag::UNICODE | tag::UNICODE_INTERNED => {
                let length = self.length(false, "string")?;
                let text = vm.decode_generalised_utf8(self.bytes(length)?)?;
                if kind == tag::UNICODE { text } else { vm.intern_str(&text) }.into()
            }
            tag::TUPLE | tag::SMALL_TUPLE => {
                let length = self.length(kind == tag::SMALL_TUPLE, "tuple")?;
                self.tuple(length, position)?.into()
            }
            tag::LIST => {
                let list = List::new(vm);
                self.remember(position, list.to_value());
                (0..self.length(false, "list")?).try_for_each(|_| list.push(vm, self.object("list")?))?;
                list.into()
            }
            tag::DICT => {
                let dict = Dict::new(vm);
                self.remember(position, dict.to_value());
                while let Some(key) = self.nullable()?
                    && let Some(value) = self.nullable()?
                {
                    dict.set(vm, key, value)?;
                }
                dict.into()
            }
            tag::SET => {
                let set = Set::new(vm);
                self.remember(position, set.to_value());
                (0..self.length(false, "set")?).try_for_each(|_| set.add(vm, self.object("set")?).map(drop))?;
                set.into()
            }
            tag::FROZEN_SET => {
                let length = self.length(false, "set")?;
                FrozenSet::from_values(vm, self.items(length, "set")?.iter().cloned())?.into()
            }
            tag::SLICE => {
                let (start, stop, step) = (self.object("slice")?, self.object("slice")?, self.object("slice")?);
                Slice::new(vm, start, stop, step).into()
            }
            tag::DEFERRED_CODE if S::IS_EMBEDDED => self.deferred_code()?.into(),
            tag::CODE if self.allow_code => self.code()?.into(),
            tag::CODE => raise!(vm, ValueError, "unmarshalling code objects is disallowed"),
            _ => return Err(bad_data(vm, "unknown type code")),
        })
    }

    fn field<T: Class>(&mut self) -> PyResult<Ref<T>> {
        self.object("code")?.into_ref().map_err(|_| error!(self.vm, SystemError, "bad argument to internal function"))
    }

    fn counts(&mut self) -> PyResult<[u32; 5]> {
        let bytes = self.array::<20>()?;
        Ok(std::array::from_fn(|nth| u32::from_le_bytes(bytes.as_chunks().0[nth])))
    }

    fn heading(&mut self, counts: [u32; 5]) -> PyResult<CodeHeading> {
        let [arg_count, posonly_arg_count, kwonly_arg_count, stack_size, flags] = counts;
        let filename = self.field().map(|stored| self.filename.clone().unwrap_or(stored))?;
        let (name, qualname, first_line) = (self.field()?, self.field()?, self.word()?);
        Ok(CodeHeading {
            arg_count,
            posonly_arg_count,
            kwonly_arg_count,
            stack_size,
            flags,
            filename,
            name,
            qualname,
            first_line,
        })
    }

    /// In the standard format, part of the heading lies in the middle of the body.
    pub fn body<T>(&mut self, middle: impl FnOnce(&mut Self) -> PyResult<T>) -> PyResult<(CodeBody, T)> {
        let (bytecode, constants, names) = (self.field()?, self.field()?, self.field()?);
        let (local_names, local_kinds, middle) = (self.field()?, self.field()?, middle(self)?);
        let (line_table, exception_table) = (self.field()?, self.field()?);
        Ok((CodeBody { bytecode, constants, names, local_names, local_kinds, line_table, exception_table }, middle))
    }

    fn code(&mut self) -> PyResult<Ref<Code>> {
        let counts = self.counts()?;
        let (body, heading) = self.body(|reader| reader.heading(counts))?;
        heading.with_body(self.vm, body)
    }

    fn deferred_code(&mut self) -> PyResult<Ref<Code>> {
        let counts = self.counts()?;
        let (heading, docstring, length) = (self.heading(counts)?, self.object("code")?, self.word()?);
        let body = self.source.take_embedded(length as usize).ok_or_else(|| bad_data(self.vm, "unknown type code"))?;
        Ok(heading.with_encoded_body(self.vm, docstring.unless_none(), body))
    }
}
