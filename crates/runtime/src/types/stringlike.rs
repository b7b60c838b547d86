//! The methods that `str`, `bytes` and `bytearray` have in common.

use crate::prelude::*;
use krait_text::search;

/// The `start` or `end` of a search.
#[derive(Clone, Copy)]
pub struct Bound(isize);

impl FromArg<'_> for Bound {
    #[inline]
    fn from_arg(vm: &Vm, value: &Value) -> Result<Self, ArgError> {
        match value.as_tagged_int() {
            Some(index) => Ok(Self(index as isize)),
            None if vm.is_index(value) => Ok(Self(vm.to_clamped_isize(value)?)),
            None => {
                Err(error!(vm, TypeError, "slice indices must be integers or None or have an __index__ method").into())
            }
        }
    }
}

/// The part of `text` to search, and its offset.
#[inline(always)]
pub fn window(text: Text<'_>, start: Option<Bound>, end: Option<Bound>) -> Option<(Text<'_>, usize)> {
    match (start, end) {
        (None, None) => Some((text, 0)),
        _ => search::window(text, start.map_or(0, |start| start.0), end.map_or(isize::MAX, |end| end.0)),
    }
}

/// A negative limit is none.
#[inline(always)]
pub fn limit(count: isize) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}

/// Converts an argument. `complain` makes the error for a string method that is given something else.
#[inline(always)]
pub fn operand<'a, T: FromArg<'a>>(vm: &Vm, value: &'a Value, complain: impl FnOnce() -> Error) -> PyResult<T> {
    T::from_arg(vm, value).map_err(|error| if let ArgError::Raised(error) = error { error } else { complain() })
}

impl Value {
    /// The code points of a `str`, or the bytes of a `bytes` object.
    #[inline]
    pub fn as_text(&self) -> Option<Text<'_>> {
        self.downcast::<Str>().map(|text| text.text()).or_else(|| Some(Text::Latin1(self.downcast::<Bytes>()?)))
    }
}

/// Defines the group `STRINGLIKE`. Operands and needles have a `text` method, and the class supplies:
///
/// - `FLAVOR`, and `NOT_FOUND`, the message of `index`;
/// - `view(&self)`, which has a `text` method too, and keeps the contents in place;
/// - `part(this, vm, text)`, an instance for a part of the contents, and `built(vm, buffer)`, one for new contents;
/// - `fill(vm, method, value)`, the code point to pad with, and `from_padded(this, vm, padded)`.
macro_rules! stringlike_methods {
    ($class:ident, operand<$life:lifetime>: $operand:ty, needle: $needle:ty) => {
        const _: () = {
            use krait_text::split::{self, Flavor, Side};
            use krait_text::{edit, search};
            use krait_unicode::{self as unicode, case};
            use $crate::types::stringlike::{Bound, limit, operand, window};

            type Operand<$life> = $operand;

            impl $class {
                /// Calls `search` with the part between the bounds, the needle and the offset of that part.
                #[inline(always)]
                fn search_with(
                    &self,
                    vm: &Vm,
                    method: &str,
                    needle: &Value,
                    bounds: (Option<Bound>, Option<Bound>),
                    search: impl Fn(Text, Text, usize) -> Option<usize>,
                ) -> PyResult<Option<usize>> {
                    let actual = || if needle.is_none() { "None" } else { needle.type_name() };
                    let complain = || error!(vm, TypeError, "{method}() argument 1 must be str, not {}", actual());
                    let (view, needle): (_, $needle) = (self.view(), operand(vm, needle, complain)?);
                    let part = window(view.text(), bounds.0, bounds.1);
                    Ok(part.and_then(|(text, offset)| search(text, needle.text(), offset)))
                }

                #[inline(always)]
                fn first_match(text: Text, needle: Text, offset: usize) -> Option<usize> {
                    search::find(text, needle).map(|position| offset + position)
                }

                #[inline(always)]
                fn last_match(text: Text, needle: Text, offset: usize) -> Option<usize> {
                    search::rfind(text, needle).map(|position| offset + position)
                }

                #[inline(always)]
                fn has_affix(
                    &self,
                    vm: &Vm,
                    method: &str,
                    affix: &Value,
                    bounds: (Option<Bound>, Option<Bound>),
                    test: impl Fn(Text, Text) -> bool,
                ) -> PyResult<bool> {
                    let (view, tuple) = (self.view(), affix.downcast::<Tuple>());
                    let kind = if Self::FLAVOR == Flavor::Str { "str" } else { "bytes" };
                    let text = window(view.text(), bounds.0, bounds.1);
                    for affix in tuple.map_or(std::slice::from_ref(affix), |tuple| &tuple[..]) {
                        let actual = || affix.type_name();
                        let affix = match Operand::from_arg(vm, affix) {
                            Ok(affix) => affix,
                            Err(ArgError::Raised(error)) if tuple.is_some() || !error.is::<TypeError>() => {
                                return Err(error);
                            }
                            Err(_) if tuple.is_some() => {
                                raise!(vm, TypeError, "tuple for {method} must only contain str, not {}", actual())
                            }
                            Err(_) => {
                                raise!(
                                    vm,
                                    TypeError,
                                    "{method} first arg must be {kind} or a tuple of {kind}, not {}",
                                    actual()
                                )
                            }
                        };
                        if text.is_some_and(|(text, _)| test(text, affix.text())) {
                            return Ok(true);
                        }
                    }
                    Ok(false)
                }

                #[inline(always)]
                fn parts<'a>(this: &Obj<Self>, vm: &Vm, texts: impl Iterator<Item = Text<'a>>) -> PyResult<Ref<List>> {
                    let list = List::with_capacity(vm, 12)?;
                    for text in texts {
                        list.push(vm, Self::part(this, vm, text)?.into())?;
                    }
                    Ok(list)
                }

                #[inline(always)]
                fn separator<'a>(vm: &Vm, value: &'a Value, alternative: &str) -> PyResult<Operand<'a>> {
                    let complain = || error!(vm, TypeError, "must be str{alternative}, not {}", value.type_name());
                    let separator: Operand = operand(vm, value, complain)?;
                    if separator.is_empty() {
                        raise!(vm, ValueError, "empty separator");
                    }
                    Ok(separator)
                }

                fn cut(this: &Obj<Self>, vm: &Vm, separator: &Value, is_backward: bool) -> PyResult<Ref<Tuple>> {
                    let (view, wanted) = (this.view(), Self::separator(vm, separator, "")?);
                    let (text, wanted) = (view.text(), wanted.text());
                    let found = if is_backward { search::rfind(text, wanted) } else { search::find(text, wanted) };
                    let edge = if is_backward { 0 } else { text.len() };
                    let (start, end) = found.map_or((edge, edge), |start| (start, start + wanted.len()));
                    let middle = match separator.exact::<Self>().filter(|_| found.is_some()) {
                        Some(separator) => Self::part(separator, vm, wanted)?,
                        None => Self::part(this, vm, text.slice(start..end))?,
                    };
                    let (before, after) =
                        (Self::part(this, vm, text.slice(..start))?, Self::part(this, vm, text.slice(end..))?);
                    Ok(vm.new_tuple([before.into(), middle.into(), after.into()]))
                }

                #[inline(always)]
                fn stripped(
                    this: &Obj<Self>,
                    vm: &Vm,
                    method: &str,
                    set: Option<&Value>,
                    side: Side,
                ) -> PyResult<Ref<Self>> {
                    let view = this.view();
                    let Some(set) = set else {
                        return Self::part(this, vm, split::strip_space(view.text(), side, Self::FLAVOR));
                    };
                    let set: Operand = operand(vm, set, || error!(vm, TypeError, "{method} arg must be None or str"))?;
                    Self::part(this, vm, split::strip_chars(view.text(), side, set.text()))
                }

                /// Without a `fill`, it pads with zeros after any sign.
                #[inline(always)]
                fn padded(
                    this: &Obj<Self>,
                    vm: &Vm,
                    width: isize,
                    fill: Option<u32>,
                    left_margin: impl Fn(usize, usize) -> usize,
                ) -> PyResult<Ref<Self>> {
                    let (view, width) = (this.view(), width.max(0) as usize);
                    let spare @ 1.. = width.saturating_sub(view.len()) else {
                        return Self::part(this, vm, view.text());
                    };
                    let (left, keeps_sign, fill) = (left_margin(spare, width), fill.is_none(), fill.unwrap_or(0x30));
                    Self::from_padded(this, vm, edit::Padded { text: view.text(), width, left, fill, keeps_sign })
                }

                #[inline(always)]
                fn fill_or_space(vm: &Vm, method: &str, fill: Option<&Value>) -> PyResult<Option<u32>> {
                    fill.map_or(Ok(b' '.into()), |fill| Self::fill(vm, method, fill)).map(Some)
                }

                #[inline(always)]
                fn replaced(this: &Obj<Self>, vm: &Vm, old: Text, new: Text, count: isize) -> PyResult<Ref<Self>> {
                    let view = this.view();
                    match edit::replace(view.text(), old, new, limit(count)) {
                        Some(out) => Self::built(vm, out),
                        None => Self::part(this, vm, view.text()),
                    }
                }

                /// Whether there are characters, and all pass the test.
                #[inline(always)]
                fn is_all(&self, test: impl Fn(u32) -> bool) -> bool {
                    let (view, test) = (self.view(), |code| (Self::FLAVOR == Flavor::Str || code < 0x80) && test(code));
                    !view.is_empty()
                        && krait_text::with_units!(view.text(), units => units.iter().all(|&unit| test(unit.into())))
                }
            }

            #[builtin(STRINGLIKE)]
            impl $class {
                /// Return the lowest position of sub within [start:end], or -1.
                #[signature(sub, start = None, end = None, /)]
                fn find(&self, vm: &Vm, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<isize> {
                    Ok(self
                        .search_with(vm, "find", sub, (start, end), Self::first_match)?
                        .map_or(-1, usize::cast_signed))
                }

                /// Return the highest position of sub within [start:end], or -1.
                #[signature(sub, start = None, end = None, /)]
                fn rfind(&self, vm: &Vm, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<isize> {
                    Ok(self
                        .search_with(vm, "rfind", sub, (start, end), Self::last_match)?
                        .map_or(-1, usize::cast_signed))
                }

                /// Return the lowest position of sub within [start:end], or raise ValueError.
                #[signature(sub, start = None, end = None, /)]
                fn index(&self, vm: &Vm, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
                    self.search_with(vm, "index", sub, (start, end), Self::first_match)?
                        .ok_or_else(|| error!(vm, ValueError, "{}", Self::NOT_FOUND))
                }

                /// Return the highest position of sub within [start:end], or raise ValueError.
                #[signature(sub, start = None, end = None, /)]
                fn rindex(&self, vm: &Vm, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
                    self.search_with(vm, "rindex", sub, (start, end), Self::last_match)?
                        .ok_or_else(|| error!(vm, ValueError, "{}", Self::NOT_FOUND))
                }

                /// Return how many times sub occurs within [start:end], without overlapping.
                #[signature(sub, start = None, end = None, /)]
                fn count(&self, vm: &Vm, sub: &Value, start: Option<Bound>, end: Option<Bound>) -> PyResult<usize> {
                    let count = |text: Text, needle: Text, _| Some(search::count(text, needle));
                    Ok(self.search_with(vm, "count", sub, (start, end), count)?.unwrap_or(0))
                }

                /// Return whether [start:end] begins with prefix, or with any in a tuple of them.
                #[signature(prefix, start = None, end = None, /)]
                fn startswith(
                    &self,
                    vm: &Vm,
                    prefix: &Value,
                    start: Option<Bound>,
                    end: Option<Bound>,
                ) -> PyResult<bool> {
                    self.has_affix(vm, "startswith", prefix, (start, end), |text, prefix| text.starts_with(prefix))
                }

                /// Return whether [start:end] finishes with suffix, or with any in a tuple of them.
                #[signature(suffix, start = None, end = None, /)]
                fn endswith(
                    &self,
                    vm: &Vm,
                    suffix: &Value,
                    start: Option<Bound>,
                    end: Option<Bound>,
                ) -> PyResult<bool> {
                    self.has_affix(vm, "endswith", suffix, (start, end), |text, suffix| text.ends_with(suffix))
                }

                /// Return a copy without prefix, if that is how it begins.
                fn removeprefix(this: &Obj<Self>, vm: &Vm, prefix: Operand) -> PyResult<Ref<Self>> {
                    let view = this.view();
                    let removed = if view.text().starts_with(prefix.text()) { prefix.len() } else { 0 };
                    Self::part(this, vm, view.text().slice(removed..))
                }

                /// Return a copy without suffix, if that is how it finishes.
                fn removesuffix(this: &Obj<Self>, vm: &Vm, suffix: Operand) -> PyResult<Ref<Self>> {
                    let view = this.view();
                    let removed = if view.text().ends_with(suffix.text()) { suffix.len() } else { 0 };
                    Self::part(this, vm, view.text().slice(..view.len() - removed))
                }

                /// Return the pieces between occurrences of sep, or by default the runs that are not white space.
                ///
                /// At most maxsplit cuts are made, from the left, unless it is negative.
                #[signature(sep = None, maxsplit = -1)]
                fn split(this: &Obj<Self>, vm: &Vm, sep: Option<&Value>, maxsplit: isize) -> PyResult<Ref<List>> {
                    let view = this.view();
                    match sep.map(|sep| Self::separator(vm, sep, " or None")).transpose()? {
                        Some(sep) => Self::parts(this, vm, split::split(view.text(), sep.text(), limit(maxsplit))),
                        None => Self::parts(this, vm, split::words(view.text(), Self::FLAVOR, limit(maxsplit))),
                    }
                }

                /// Like split, except that the cuts are made from the right.
                #[signature(sep = None, maxsplit = -1)]
                fn rsplit(this: &Obj<Self>, vm: &Vm, sep: Option<&Value>, maxsplit: isize) -> PyResult<Ref<List>> {
                    let view = this.view();
                    let pieces = match sep.map(|sep| Self::separator(vm, sep, " or None")).transpose()? {
                        Some(sep) => Self::parts(this, vm, split::rsplit(view.text(), sep.text(), limit(maxsplit))),
                        None => Self::parts(this, vm, split::rwords(view.text(), Self::FLAVOR, limit(maxsplit))),
                    };
                    pieces.inspect(|pieces| pieces.reverse())
                }

                /// Return the lines, with their line breaks if keepends is true.
                #[signature(keepends = False)]
                fn splitlines(this: &Obj<Self>, vm: &Vm, keepends: bool) -> PyResult<Ref<List>> {
                    Self::parts(this, vm, split::lines(this.view().text(), Self::FLAVOR, keepends))
                }

                /// Return what precedes the first sep, sep, and what follows. If it is absent, the last two are empty.
                fn partition(this: &Obj<Self>, vm: &Vm, sep: &Value) -> PyResult<Ref<Tuple>> {
                    Self::cut(this, vm, sep, false)
                }

                /// Return what precedes the last sep, sep, and what follows. If it is absent, the first two are empty.
                fn rpartition(this: &Obj<Self>, vm: &Vm, sep: &Value) -> PyResult<Ref<Tuple>> {
                    Self::cut(this, vm, sep, true)
                }

                /// Return a copy without any of chars, by default white space, at either end.
                #[signature(chars = None, /)]
                fn strip(this: &Obj<Self>, vm: &Vm, chars: Option<&Value>) -> PyResult<Ref<Self>> {
                    Self::stripped(this, vm, "strip", chars, Side::Both)
                }

                /// Return a copy without any of chars, by default white space, at the start.
                #[signature(chars = None, /)]
                fn lstrip(this: &Obj<Self>, vm: &Vm, chars: Option<&Value>) -> PyResult<Ref<Self>> {
                    Self::stripped(this, vm, "lstrip", chars, Side::Left)
                }

                /// Return a copy without any of chars, by default white space, at the end.
                #[signature(chars = None, /)]
                fn rstrip(this: &Obj<Self>, vm: &Vm, chars: Option<&Value>) -> PyResult<Ref<Self>> {
                    Self::stripped(this, vm, "rstrip", chars, Side::Right)
                }

                /// Return a copy padded on both sides to width.
                #[signature(width, fillchar = ' ', /)]
                fn center(this: &Obj<Self>, vm: &Vm, width: isize, fillchar: Option<&Value>) -> PyResult<Ref<Self>> {
                    let fill = Self::fill_or_space(vm, "center", fillchar)?;
                    Self::padded(this, vm, width, fill, |spare, width| spare / 2 + (spare & width & 1))
                }

                /// Return a copy padded on the right to width.
                #[signature(width, fillchar = ' ', /)]
                fn ljust(this: &Obj<Self>, vm: &Vm, width: isize, fillchar: Option<&Value>) -> PyResult<Ref<Self>> {
                    Self::padded(this, vm, width, Self::fill_or_space(vm, "ljust", fillchar)?, |_, _| 0)
                }

                /// Return a copy padded on the left to width.
                #[signature(width, fillchar = ' ', /)]
                fn rjust(this: &Obj<Self>, vm: &Vm, width: isize, fillchar: Option<&Value>) -> PyResult<Ref<Self>> {
                    Self::padded(this, vm, width, Self::fill_or_space(vm, "rjust", fillchar)?, |spare, _| spare)
                }

                /// Return a copy padded to width with zeros, which go after any sign.
                fn zfill(this: &Obj<Self>, vm: &Vm, width: isize) -> PyResult<Ref<Self>> {
                    Self::padded(this, vm, width, None, |spare, _| spare)
                }

                /// Return a copy with spaces for each tab, up to the next multiple of tabsize columns.
                #[signature(tabsize = 8)]
                fn expandtabs(this: &Obj<Self>, vm: &Vm, tabsize: i32) -> PyResult<Ref<Self>> {
                    match this.view() {
                        view if search::find_char(view.text(), b'\t'.into()).is_none() => {
                            Self::part(this, vm, view.text())
                        }
                        view => Self::built(vm, edit::expand_tabs(view.text(), tabsize.max(0) as usize)),
                    }
                }

                /// Return a copy that starts with a capital and goes on in lower case.
                fn capitalize(&self, vm: &Vm) -> PyResult<Ref<Self>> {
                    Self::built(vm, case::capitalize(self.view().text(), Self::FLAVOR))
                }

                /// Return a copy in which each word starts with a capital and goes on in lower case.
                fn title(&self, vm: &Vm) -> PyResult<Ref<Self>> {
                    Self::built(vm, case::title(self.view().text(), Self::FLAVOR))
                }

                /// Return a copy with upper and lower case exchanged.
                fn swapcase(&self, vm: &Vm) -> PyResult<Ref<Self>> {
                    Self::built(vm, case::swap(self.view().text(), Self::FLAVOR))
                }

                /// Return whether it is not empty, and has only letters.
                #[effects(read_only)]
                fn isalpha(&self) -> bool {
                    self.is_all(|code| unicode::has(code, unicode::ALPHA))
                }

                /// Return whether it is not empty, and has only letters and numerals.
                #[effects(read_only)]
                fn isalnum(&self) -> bool {
                    self.is_all(|code| unicode::has(code, unicode::ALPHANUMERIC))
                }

                /// Return whether it is not empty, and has only digits.
                #[effects(read_only)]
                fn isdigit(&self) -> bool {
                    self.is_all(|code| unicode::has(code, unicode::DIGIT))
                }

                /// Return whether it is not empty, and has only white space.
                #[effects(read_only)]
                fn isspace(&self) -> bool {
                    self.is_all(|code| Self::FLAVOR.is_space(code))
                }

                /// Return whether it has cased characters, and all are in lower case.
                #[effects(read_only)]
                fn islower(&self) -> bool {
                    case::is_all(self.view().text(), Self::FLAVOR, unicode::LOWER)
                }

                /// Return whether it has cased characters, and all are in upper case.
                #[effects(read_only)]
                fn isupper(&self) -> bool {
                    case::is_all(self.view().text(), Self::FLAVOR, unicode::UPPER)
                }

                /// Return whether it has words, and each starts with a capital and goes on in lower case.
                #[effects(read_only)]
                fn istitle(&self) -> bool {
                    case::is_title(self.view().text(), Self::FLAVOR)
                }

                /// Return whether every character is below 128.
                #[effects(read_only)]
                fn isascii(&self) -> bool {
                    self.view().is_ascii()
                }
            }
        };
    };
}

/// Defines an iterator over a class that has `len` and `item_at`.
macro_rules! string_iterator {
    ($iterator:ident, $name:literal, $class:ident $(, $symbol:literal)?) => {
        #[builtin(name = $name, $(export = $symbol,)? with(ITERATOR))]
        pub struct $iterator {
            pub position: std::cell::Cell<usize>,
            /// `None` once exhausted.
            pub source: Field<Option<Ref<$class>>>,
        }

        $crate::iterator_class!($iterator);

        impl $iterator {
            pub fn new(source: Ref<$class>) -> Self {
                Self { position: 0.into(), source: Some(source).into() }
            }
        }

        #[builtin]
        impl $iterator {
            #[inline]
            pub fn __next__(&self, vm: &Vm) -> Option<Value> {
                let item = self.source.get()?.item_at(vm, self.position.get());
                match item {
                    Some(_) => self.position.update(|position| position + 1),
                    None => self.source.set(None),
                }
                item
            }

            fn __length_hint__(&self) -> usize {
                self.source.get().map_or(0, |source| source.len().saturating_sub(self.position.get()))
            }

            fn __reduce__(&self, vm: &Vm) -> PyResult {
                let empty = if $class::class().is(Str::class()) { "".into_value(vm) } else { vm.new_tuple([]).into() };
                let state =
                    || Ok(self.source.get().map(|source| (source.into(), Some(self.position.get().into_value(vm)))));
                vm.reduce_iterator("iter", empty, state)
            }

            fn __setstate__(&self, position: isize) {
                self.source.get().inspect(|source| self.position.set((position.max(0) as usize).min(source.len())));
            }
        }
    };
}

pub(super) use {string_iterator, stringlike_methods};
