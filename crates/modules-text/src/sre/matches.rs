//! `re.Match`.

use super::pattern::Pattern;
use super::search::{Search, Subject};
use super::substitute::Template;
use krait_runtime::generic_class;
use krait_runtime::prelude::*;
use smallvec::SmallVec;
use std::ops::Range;

/// Where a regular expression has matched, and what its groups have captured.
#[builtin(name = "re.Match", flags = krait_runtime::class::flags::KEYED, with(GENERIC))]
pub struct Match {
    /// The pattern that has matched.
    #[get("re")]
    pattern: Ref<Pattern>,
    /// What was searched.
    #[get]
    string: Value,
    /// Where the search began.
    #[get]
    pos: usize,
    /// Where the search had to stop.
    #[get]
    endpos: usize,
    /// The number of the last group to close.
    #[get]
    lastindex: Option<u32>,
    /// Both ends are -1 for a group that took no part.
    spans: SmallVec<[(isize, isize); 4]>,
}

impl Match {
    pub fn new(vm: &Vm, search: &Search) -> Ref<Self> {
        let (pattern, string) = (search.pattern.clone(), search.subject.object().clone());
        let mut spans = SmallVec::from_elem((-1, -1), pattern.compiled().groups + 1);
        for (number, span) in spans.iter_mut().enumerate() {
            if let Some(range) = search.group(number) {
                *span = (range.start as isize, range.end as isize);
            }
        }
        let lastindex = search.last_group().map(|number| number as u32);
        Ref::new(vm, Self { pattern, string, pos: search.window.start, endpos: search.window.end, lastindex, spans })
    }

    #[inline]
    fn range(&self, number: usize) -> Option<Range<usize>> {
        let (start, end) = self.spans[number];
        (start >= 0).then_some(start as usize..end as usize)
    }

    #[inline]
    fn number(&self, vm: &Vm, group: Option<&Value>) -> PyResult<usize> {
        let number = match group {
            None => return Ok(0),
            Some(group) if let Some(number) = group.as_tagged_int() => Some(number),
            Some(group) if vm.is_index(group) => vm.index(group)?.as_i64(),
            Some(_) if self.pattern.compiled().numbers_by_name.is_empty() => None,
            Some(name) => self.pattern.compiled().numbers_by_name.get(vm, name)?.and_then(|number| number.as_i64()),
        };
        let number = number.and_then(|number| usize::try_from(number).ok()).filter(|&number| number < self.spans.len());
        number.ok_or_else(|| error!(vm, IndexError, "no such group"))
    }

    #[inline]
    fn captured(&self, vm: &Vm, number: usize, default: &Value) -> PyResult {
        match (self.range(number), self.string.downcast::<Str>()) {
            (Some(range), Some(text)) => text.substring(vm, range).map(Value::from),
            (Some(range), None) => Subject::new(vm, &self.string)?.part(vm, range),
            (None, _) => Ok(default.clone()),
        }
    }
}

generic_class!(Match);

#[builtin]
impl Match {
    /// Return what a group, given by number or name, has captured; a tuple for several; the whole match for none.
    fn group(&self, vm: &Vm, groups: &[Value]) -> PyResult {
        if groups.len() < 2 {
            return self.captured(vm, self.number(vm, groups.first())?, Value::none_ref());
        }
        let texts = groups.iter().map(|group| self.__getitem__(vm, group));
        Ok(vm.new_tuple(texts.collect::<PyResult<SmallVec<[_; 8]>>>()?).into())
    }

    fn __getitem__(&self, vm: &Vm, group: &Value) -> PyResult {
        self.captured(vm, self.number(vm, Some(group))?, Value::none_ref())
    }

    /// Return what each group has captured, or default for one that took no part.
    #[signature(default = None)]
    fn groups(&self, vm: &Vm, default: &Value) -> PyResult<Ref<Tuple>> {
        let mut texts = SmallVec::<[_; 8]>::new();
        for number in 1..self.spans.len() {
            texts.push(self.captured(vm, number, default)?);
        }
        Ok(vm.new_tuple(texts.drain(..)))
    }

    /// Return a dict of what each named group has captured, or default for one that took no part.
    #[signature(default = None)]
    fn groupdict(&self, vm: &Vm, default: &Value) -> PyResult<Ref<Dict>> {
        let texts = Dict::new(vm);
        for (name, number) in self.pattern.compiled().numbers_by_name.iter() {
            texts.set(vm, name, self.captured(vm, self.number(vm, Some(&number))?, default)?)?;
        }
        Ok(texts)
    }

    /// Return where a group starts, or -1.
    #[signature(group = 0, /)]
    fn start(&self, vm: &Vm, group: Option<&Value>) -> PyResult<isize> {
        Ok(self.span(vm, group)?.0)
    }

    /// Return where a group ends, or -1.
    #[signature(group = 0, /)]
    fn end(&self, vm: &Vm, group: Option<&Value>) -> PyResult<isize> {
        Ok(self.span(vm, group)?.1)
    }

    /// Return the start and the end of a group.
    #[signature(group = 0, /)]
    fn span(&self, vm: &Vm, group: Option<&Value>) -> PyResult<(isize, isize)> {
        Ok(self.spans[self.number(vm, group)?])
    }

    /// Return template with its escapes and references to groups filled in, as sub does.
    #[signature(template)]
    fn expand(&self, vm: &Vm, template: &Value) -> PyResult {
        let (template, subject) = (Template::compile(vm, &self.pattern, template)?, Subject::new(vm, &self.string)?);
        let mut out = TextBuf::new();
        if template.is_literal() {
            return Ok(template.head().clone());
        }
        template.expand(vm, &mut out, &subject, self.pattern.compiled().groups, |number| self.range(number))?;
        subject.like(vm, out)
    }

    /// The name of the last group to close.
    #[getter]
    fn lastgroup(&self) -> Option<&Value> {
        self.pattern.compiled().names_by_number.get(self.lastindex? as usize)
    }

    /// The span of every group.
    #[getter]
    fn regs(&self, vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple(self.spans.iter().map(|span| span.into_value(vm)).collect::<Vec<_>>())
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        let ((start, end), text) = (self.spans[0], vm.repr(&self.captured(vm, 0, Value::none_ref())?)?);
        Ok(format!("<re.Match object; span=({start}, {end}), match={}>", text.text().slice(..text.len().min(50))))
    }

    fn __copy__(this: Value) -> Value {
        this
    }

    fn __deepcopy__(this: Value, _memo: &Value) -> Value {
        this
    }
}
