//! `re.Pattern`.

use super::matches::Match;
use super::scanner::{MatchIterator, Scanner};
use super::search::{Search, Subject};
use super::substitute::{self, Template};
use krait_regex::{Matcher, Mode, Program};
use krait_runtime::generic_class;
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;
use krait_runtime::types::{MappingProxy, combine_hashes};
use std::cell::{Cell, OnceCell};

const UNICODE: i32 = 32;
const FLAG_NAMES: [&str; 8] = ["IGNORECASE", "LOCALE", "MULTILINE", "DOTALL", "UNICODE", "VERBOSE", "DEBUG", "ASCII"];

/// A compiled regular expression.
#[builtin(name = "re.Pattern", weakref, with(GENERIC))]
pub struct Pattern {
    /// The text that was compiled.
    #[get("pattern")]
    source: Value,
    /// The flags in effect.
    #[get]
    flags: i32,
    /// The number of capturing groups.
    #[get]
    pub groups: usize,
    pub numbers_by_name: Ref<Dict>,
    pub names_by_number: Ref<Tuple>,
    /// `None` for a pattern without a source, which takes any subject.
    pub is_for_bytes: Option<bool>,
    code: Vec<u32>,
    /// Translated at the first match: many modules compile patterns that they seldom use.
    program: OnceCell<Program>,
    pub spare_matcher: Cell<Option<Box<Matcher>>>,
    /// The latest replacement with backslashes, and what it was compiled to.
    pub last_template: Field<Option<(Value, Ref<Template>)>>,
}

impl Pattern {
    pub fn new(
        vm: &Vm,
        source: Value,
        flags: i32,
        code: Vec<u32>,
        groups: usize,
        numbers_by_name: Ref<Dict>,
        names_by_number: Ref<Tuple>,
    ) -> PyResult<Self> {
        let is_for_bytes = if source.is_none() { None } else { Some(Subject::new(vm, &source)?.is_bytes()) };
        let (program, spare_matcher, last_template) = Default::default();
        Ok(Self {
            source,
            flags,
            groups,
            numbers_by_name,
            names_by_number,
            is_for_bytes,
            code,
            program,
            spare_matcher,
            last_template,
        })
    }

    #[inline]
    pub fn program(&self, vm: &Vm) -> PyResult<&Program> {
        self.program.get().map_or_else(|| self.translate(vm), Ok)
    }

    #[cold]
    fn translate(&self, vm: &Vm) -> PyResult<&Program> {
        let program = Program::new(&self.code, self.groups, super::locale::CURRENT);
        let program = program.map_err(|_| error!(vm, RuntimeError, "invalid SRE code"))?;
        Ok(self.program.get_or_init(|| program))
    }

    fn run(
        this: &Obj<Self>,
        vm: &Vm,
        string: &Value,
        pos: isize,
        endpos: isize,
        mode: Mode,
    ) -> PyResult<Option<Ref<Match>>> {
        Search::new(vm, this, string, pos, endpos)?.next_match(vm, mode)
    }
}

generic_class!(Pattern);

#[builtin]
impl Pattern {
    /// Return the match that starts at pos, or None.
    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn r#match(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        Self::run(this, vm, string, pos, endpos, Mode::Match)
    }

    /// Return the match that reaches from pos to endpos, or None.
    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn fullmatch(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        Self::run(this, vm, string, pos, endpos, Mode::FullMatch)
    }

    /// Return the first match, or None.
    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn search(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<Option<Ref<Match>>> {
        Self::run(this, vm, string, pos, endpos, Mode::Search)
    }

    /// Return a list with the text of each match: the whole of it, its one group, or a tuple of its groups.
    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn findall(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<Ref<List>> {
        let (mut search, found, mut groups) = (Search::new(vm, this, string, pos, endpos)?, List::new(vm), Vec::new());
        while search.advance(vm, Mode::Search)?.is_some() {
            let group = |number| search.subject.part(vm, search.group(number).unwrap_or(0..0));
            let item = if this.groups < 2 {
                group(this.groups)?
            } else {
                (1..=this.groups).try_for_each(|number| group(number).map(|text| groups.push(text)))?;
                vm.new_tuple(groups.drain(..)).into()
            };
            found.push(vm, item)?;
        }
        Ok(found)
    }

    /// Return an iterator over the matches.
    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn finditer(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<MatchIterator> {
        Ok(MatchIterator(Some(Search::new(vm, this, string, pos, endpos)?).into()))
    }

    #[signature(string, pos = 0, endpos = 9223372036854775807)]
    fn scanner(this: &Obj<Self>, vm: &Vm, string: &Value, pos: isize, endpos: isize) -> PyResult<Scanner> {
        Ok(Scanner { pattern: this.to_ref(), search: Some(Search::new(vm, this, string, pos, endpos)?).into() })
    }

    /// Return the pieces between the first maxsplit matches, or all, with the groups of each match among them.
    #[signature(string, maxsplit = 0)]
    fn split(this: &Obj<Self>, vm: &Vm, string: &Value, maxsplit: isize) -> PyResult<Ref<List>> {
        let (mut search, pieces, mut copied) = (Search::new(vm, this, string, 0, isize::MAX)?, List::new(vm), 0);
        for _ in 0..substitute::limit(maxsplit) {
            let Some(span) = search.advance(vm, Mode::Search)? else { break };
            pieces.push(vm, search.subject.part(vm, copied..span.start)?)?;
            for number in 1..=this.groups {
                pieces.push(
                    vm,
                    search.group(number).map_or(Ok(Value::none()), |range| search.subject.part(vm, range))?,
                )?;
            }
            copied = span.end;
        }
        pieces.push(vm, search.subject.part(vm, copied..search.window.end)?).map(|()| pieces)
    }

    /// Return the string with the first count matches, or all, replaced by a template or by what a function returns.
    #[signature(repl, string, count = 0)]
    fn sub(this: &Obj<Self>, vm: &Vm, repl: &Value, string: &Value, count: isize) -> PyResult {
        Ok(substitute::substitute(vm, this, repl, string, count)?.0)
    }

    /// Like sub, but return the number of replacements too.
    #[signature(repl, string, count = 0)]
    fn subn(this: &Obj<Self>, vm: &Vm, repl: &Value, string: &Value, count: isize) -> PyResult<(Value, isize)> {
        substitute::substitute(vm, this, repl, string, count)
    }

    /// The number of each named group.
    #[getter]
    fn groupindex(&self, vm: &Vm) -> PyResult {
        if self.numbers_by_name.is_empty() {
            return Ok(Dict::new(vm).into());
        }
        vm.call(&MappingProxy::class().as_value(), &[self.numbers_by_name.to_value()])
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let flags = if self.is_for_bytes == Some(false) && self.flags & (4 | 256) == 0 {
            self.flags & !UNICODE
        } else {
            self.flags
        };
        let named = FLAG_NAMES
            .iter()
            .enumerate()
            .filter(|(bit, _)| flags & 2 << bit != 0)
            .map(|(_, name)| format!("re.{name}"));
        let names: Vec<_> =
            named.chain(Some(flags & !0x1fe).filter(|&rest| rest != 0).map(|rest| format!("{rest:#x}"))).collect();
        let (source, mut out) = (vm.repr(&self.source)?, TextBuf::from("re.compile("));
        out.push_text(source.text().slice(..source.len().min(200)));
        out.push_str(&format!("{}{})", if names.is_empty() { "" } else { ", " }, names.join("|")));
        Str::from_buf(vm, out)
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        combine_hashes(vm, [&self.source, &Value::small_int(self.flags)])
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        let is_alike = (self.flags, self.is_for_bytes, &self.code) == (other.flags, other.is_for_bytes, &other.code);
        Ok(equality(op, is_alike && vm.equal(&self.source, &other.source)?))
    }

    fn __copy__(this: Value) -> Value {
        this
    }

    fn __deepcopy__(this: Value, _memo: &Value) -> Value {
        this
    }
}
