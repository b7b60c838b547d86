//! What Python code can do with a string, beyond what it shares with bytes.

use super::translate;
use crate::codecs::{self, CodecName};
use crate::format::{self, Arguments, Target};
use crate::native::Signature;
use crate::ops::ordering;
use crate::prelude::*;
use crate::types::stringlike::{string_iterator, stringlike_methods};
use crate::types::{Subscript, resolve_index};
use krait_text::split::Flavor;
use krait_text::{edit, search};
use krait_unicode::case::{self, Case};
use krait_unicode::{self as unicode};
use std::borrow::Cow;

stringlike_methods!(Str, operand<'a>: &'a Str, needle: &Str);
string_iterator!(AsciiIterator, "str_ascii_iterator", Str);
string_iterator!(StrIterator, "str_iterator", Str, "PyUnicodeIter_Type");

impl Str {
    const FLAVOR: Flavor = Flavor::Str;
    const NOT_FOUND: &str = "substring not found";

    #[inline(always)]
    fn view(&self) -> &Self {
        self
    }

    #[inline]
    fn built(vm: &Vm, buffer: TextBuf) -> PyResult<Ref<Self>> {
        Self::from_buf(vm, buffer)
    }

    fn fill(vm: &Vm, _: &str, value: &Value) -> PyResult<u32> {
        match value.downcast::<Self>() {
            Some(text) if text.len() == 1 => Ok(text.text().at(0)),
            Some(_) => raise!(vm, TypeError, "The fill character must be exactly one character long"),
            None => raise!(vm, TypeError, "The fill character must be a unicode character, not {}", value.type_name()),
        }
    }

    #[inline(always)]
    pub fn item_at(&self, vm: &Vm, position: usize) -> Option<Value> {
        self.text().get(position).map(|code| Self::from_char(vm, code).into())
    }

    /// `template % arguments`.
    pub fn format_percent(vm: &Vm, template: &Self, arguments: &Value) -> PyResult<Ref<Self>> {
        Self::from_buf(vm, format::percent(vm, template.text(), arguments, Target::Str)?)
    }

    /// The string with any script's digits and spaces as ASCII ones, to be parsed as a number.
    #[inline]
    pub fn ascii_number(&self) -> Cow<'_, [u8]> {
        if self.is_ascii() { self.storage().into() } else { unicode::ascii_number(self.text()).into() }
    }

    #[inline]
    fn in_case(&self, vm: &Vm, case: Case, convert_ascii: impl Fn(&u8) -> u8) -> PyResult<Ref<Self>> {
        if self.is_ascii() {
            return self.map_ascii(vm, |byte| convert_ascii(&byte));
        }
        Self::from_buf(vm, case::convert(self.text(), Flavor::Str, case))
    }

    fn from_arguments(vm: &Vm, args: Args) -> PyResult<Ref<Self>> {
        const SIGNATURE: Signature = Signature::optional("str", &["object", "encoding", "errors"]);
        let bound = SIGNATURE.bind::<3>(vm, args)?;
        let name =
            |index: usize| bound[index].map(|value| SIGNATURE.convert::<CodecName>(vm, index, value)).transpose();
        match (bound[0], name(1)?, name(2)?) {
            (None, ..) => Ok(name!(vm, "").to_ref()),
            (Some(object), None, None) => vm.str(object),
            (Some(object), encoding, errors) => Self::decoded(vm, object, encoding, errors),
        }
    }

    fn decoded(vm: &Vm, source: &Value, encoding: Option<CodecName>, errors: Option<CodecName>) -> PyResult<Ref<Self>> {
        if source.is_a::<Self>() {
            raise!(vm, TypeError, "decoding str is not supported");
        }
        let refuse =
            |_| error!(vm, TypeError, "decoding to str: need a bytes-like object, {} found", source.type_name());
        let (bytes, (encoding, errors)) =
            (vm.buffer(source).map_err(refuse)?, codecs::arguments(vm, encoding, errors)?);
        vm.decode(&bytes, encoding, errors)
    }
}

#[builtin]
impl Str {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Ref<Str>> {
        let text = match (args.values(), args.has_keywords()) {
            ([object], false) => vm.str(object)?,
            (values @ [_, _, _, _, ..], false) => return Err(vm.wrong_argument_count("str", 0..=3, values.len())),
            _ => Self::from_arguments(vm, args)?,
        };
        if cls.is(Self::class()) { Ok(text) } else { Self::with_class(vm, cls, text.text()) }
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        if self.width() == 1 && edit::is_own_literal(self.storage()) {
            let (width, fill) = (self.len() + 2, b'\''.into());
            let quoted = edit::Padded { text: self.text(), width, left: 1, fill, keeps_sign: false };
            return Self::from_padded(self.object(), vm, quoted);
        }
        let mut out = TextBuf::new();
        edit::push_literal(&mut out, self.text(), unicode::is_printable);
        Self::from_buf(vm, out)
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.substring(vm, 0..self.len())
    }

    fn __hash__(&self) -> i64 {
        self.hash()
    }

    fn __compare__(&self, other: &Self, op: CompareOp) -> bool {
        match op {
            CompareOp::Eq => self.equals(other),
            CompareOp::Ne => !self.equals(other),
            _ => ordering(op, self.order(other)),
        }
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        match vm.subscript(key)? {
            Some(Subscript::Index(index)) => resolve_index(index, self.len())
                .and_then(|position| self.item_at(vm, position))
                .ok_or_else(|| error!(vm, IndexError, "string index out of range")),
            Some(Subscript::Slice(bounds)) => self.slice(vm, bounds.within(self.len())).map(Value::from),
            None => raise!(vm, TypeError, "string indices must be integers, not '{}'", key.type_name()),
        }
    }

    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        match key.downcast::<Self>() {
            Some(needle) => Ok(search::find(self.text(), needle.text()).is_some()),
            None => raise!(vm, TypeError, "'in <string>' requires string as left operand, not {}", key.type_name()),
        }
    }

    fn __concat__(&self, vm: &Vm, other: &Value) -> PyResult<Ref<Self>> {
        match other.downcast::<Self>() {
            Some(other) => Self::concat(vm, self, other),
            None => raise!(vm, TypeError, "can only concatenate str (not \"{}\") to str", other.type_name()),
        }
    }

    fn __repeat__(&self, vm: &Vm, count: isize) -> PyResult<Ref<Self>> {
        self.repeat(vm, count.max(0) as usize)
    }

    #[symmetric]
    fn __mod__(vm: &Vm, template: &Str, arguments: &Value) -> PyResult<Ref<Self>> {
        Self::format_percent(vm, template, arguments)
    }

    fn __iter__(this: Ref<Self>, vm: &Vm) -> Value {
        if this.is_ascii() { AsciiIterator::new(this).into_value(vm) } else { StrIterator::new(this).into_value(vm) }
    }

    /// Return the string cut and padded as format_spec says.
    fn __format__(this: &Value, vm: &Vm, format_spec: &Str) -> PyResult<Ref<Self>> {
        format::apply(vm, this, format_spec, format::push_str)
    }

    fn __getnewargs__(&self, vm: &Vm) -> PyResult<(Ref<Self>,)> {
        Ok((Self::with_class(vm, Self::class(), self.text())?,))
    }

    /// Return the size in memory, in bytes.
    fn __sizeof__(&self) -> usize {
        self.size_in_memory()
    }

    /// Return the string with each {field} replaced by one of the arguments, formatted.
    #[name("format")]
    fn format_arguments(&self, vm: &Vm, args: Args) -> PyResult<Ref<Self>> {
        format::expand(vm, self, Arguments::Call(args))
    }

    /// Like format, with the fields' names looked up in a mapping.
    fn format_map(&self, vm: &Vm, mapping: &Value) -> PyResult<Ref<Self>> {
        format::expand(vm, self, Arguments::Mapping(mapping))
    }

    /// Return the string as bytes. errors names the handler for what the encoding cannot express.
    #[signature(encoding = "utf-8", errors = "strict")]
    fn encode(&self, vm: &Vm, encoding: Option<CodecName>, errors: Option<CodecName>) -> PyResult<Ref<Bytes>> {
        let (encoding, errors) = codecs::arguments(vm, encoding, errors)?;
        vm.encode(self, encoding, errors)
    }

    /// Return the strings in iterable as one, with this string between each two.
    fn join(&self, vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        self.join_iterable(vm, iterable)
    }

    /// Return a copy with new in place of old: everywhere, or only the first count times.
    #[signature(old, new, /, count = -1)]
    fn replace(this: &Obj<Self>, vm: &Vm, old: Text, new: Text, count: isize) -> PyResult<Ref<Self>> {
        let few = (count < 0).then(|| Self::replace_few(this, vm, old, new)).flatten();
        few.unwrap_or_else(|| Self::replaced(this, vm, old, new, count))
    }

    /// Return a copy in lower case.
    fn lower(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.in_case(vm, Case::Lower, u8::to_ascii_lowercase)
    }

    /// Return a copy in upper case.
    fn upper(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.in_case(vm, Case::Upper, u8::to_ascii_uppercase)
    }

    /// Return a copy without distinctions of case, for comparing.
    fn casefold(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        self.in_case(vm, Case::Folded, u8::to_ascii_lowercase)
    }

    /// Return whether it is not empty, and has only decimal digits.
    #[effects(read_only)]
    fn isdecimal(&self) -> bool {
        self.is_all(|code| unicode::has(code, unicode::DECIMAL))
    }

    /// Return whether it is not empty, and has only characters with a numeric value.
    #[effects(read_only)]
    fn isnumeric(&self) -> bool {
        self.is_all(|code| unicode::has(code, unicode::NUMERIC))
    }

    /// Return whether repr would show every character as it is.
    #[effects(read_only)]
    fn isprintable(&self) -> bool {
        self.is_empty() || self.is_all(unicode::is_printable)
    }

    /// Return whether the string has the form of a Python name. Keywords have.
    #[effects(read_only)]
    fn isidentifier(&self) -> bool {
        unicode::is_identifier(self.text())
    }

    /// Return a copy with table[ord(c)] for each character c: a code point, a string, or None to remove it.
    ///
    /// Characters that the table lacks are kept.
    fn translate(&self, vm: &Vm, table: &Value) -> PyResult<Ref<Self>> {
        translate::translate(vm, self.text(), table)
    }

    /// Return a table for translate: from a dict, or one that maps the characters of x to those of y and removes z's.
    #[staticmethod]
    fn maketrans(vm: &Vm, x: &Value, y: Option<Text>, z: Option<Text>) -> PyResult<Ref<Dict>> {
        match y {
            Some(y) => translate::table_from_strings(vm, x, y, z.unwrap_or_default()),
            None => translate::table_from_dict(vm, x),
        }
    }
}
