//! Replacing matches.

use super::matches::Match;
use super::pattern::Pattern;
use super::search::{Search, Subject};
use krait_regex::Mode;
use krait_runtime::prelude::*;
use krait_text::search::find_char;
use std::ops::Range;

/// A replacement: a literal, then pairs of a group and a literal.
#[builtin(name = "_sre.SRE_Template", bare)]
pub struct Template {
    literals: Vec<Value>,
    groups: Vec<usize>,
}

/// Appends a piece of a replacement, which must be the same kind of text as the subject.
#[inline]
fn push_piece(vm: &Vm, out: &mut TextBuf, subject: &Subject, piece: &Value) -> PyResult<()> {
    let refuse = |wanted| error!(vm, TypeError, "sequence item 0: expected {wanted}, {} found", piece.type_name());
    match piece.downcast::<Str>() {
        _ if subject.is_bytes() => out.push_latin1(&vm.buffer(piece).map_err(|_| refuse("a bytes-like object"))?),
        Some(text) => out.push_text(text.text()),
        None => return Err(refuse("str instance")),
    }
    Ok(())
}

impl Template {
    pub fn new(vm: &Vm, items: &[Value]) -> PyResult<Self> {
        let group = |number: &Value| match number.is_a::<Int>().then(|| vm.to_isize(number)).transpose()? {
            Some(number) => number.try_into().map_err(|_| error!(vm, TypeError, "invalid template")),
            None => raise!(vm, TypeError, "an integer is required"),
        };
        if items.len().is_multiple_of(2) {
            raise!(vm, TypeError, "invalid template");
        }
        let groups = items.iter().skip(1).step_by(2).map(group).collect::<PyResult<_>>()?;
        Ok(Self { literals: items.iter().step_by(2).cloned().collect(), groups })
    }

    /// Has the `re` module parse a replacement.
    pub fn compile(vm: &Vm, pattern: &Obj<Pattern>, source: &Value) -> PyResult<Ref<Self>> {
        if let Some((_, template)) = pattern.last_template.get().filter(|(last, _)| last.same_word(source)) {
            return Ok(template);
        }
        let source = match source.downcast::<Str>() {
            Some(text) => text.substring(vm, 0..text.len())?.into(),
            None if vm.has_buffer(source) => Bytes::convert(vm, source)?.into(),
            None => source.clone(),
        };
        let template = vm.call(&vm.import_from("re", "_compile_template")?, &[pattern.to_value(), source.clone()])?;
        let template = template.into_ref::<Self>().map_err(|other| {
            error!(vm, RuntimeError, "the result of compiling a replacement string is {}", other.type_name())
        })?;
        pattern.last_template.set(Some((source, template.clone())));
        Ok(template)
    }

    pub fn is_literal(&self) -> bool {
        self.groups.is_empty()
    }

    pub fn head(&self) -> &Value {
        &self.literals[0]
    }

    pub fn expand(
        &self,
        vm: &Vm,
        out: &mut TextBuf,
        subject: &Subject,
        group_count: usize,
        extent: impl Fn(usize) -> Option<Range<usize>>,
    ) -> PyResult<()> {
        push_piece(vm, out, subject, self.head())?;
        for (&number, literal) in self.groups.iter().zip(&self.literals[1..]) {
            if number > group_count {
                raise!(vm, IndexError, "no such group");
            }
            let (text, range) = (subject.text(), extent(number).unwrap_or(0..0));
            out.push_text(text.slice(range.start.min(text.len())..range.end.min(text.len())));
            push_piece(vm, out, subject, literal)?;
        }
        Ok(())
    }
}

enum Replacement {
    Literal,
    Template(Ref<Template>),
    Function,
}

/// A count of zero is no limit, and a negative one allows nothing.
pub fn limit(count: isize) -> isize {
    if count == 0 { isize::MAX } else { count }
}

/// The new text, and the number of replacements.
pub fn substitute(
    vm: &Vm,
    pattern: &Obj<Pattern>,
    repl: &Value,
    string: &Value,
    count: isize,
) -> PyResult<(Value, isize)> {
    let replacement = match vm.is_callable(repl) {
        true => Replacement::Function,
        false if Subject::new(vm, repl).is_ok_and(|repl| find_char(repl.text(), b'\\'.into()).is_none()) => {
            Replacement::Literal
        }
        false => Replacement::Template(Template::compile(vm, pattern, repl)?),
    };
    let (mut search, mut out, mut copied, mut made) =
        (Search::new(vm, pattern, string, 0, isize::MAX)?, TextBuf::new(), 0, 0);
    while made < limit(count)
        && let Some(span) = search.advance(vm, Mode::Search)?
    {
        if made == 0 {
            out.reserve(search.window.end + 32);
        }
        out.push_text(search.subject.text().slice(copied..span.start));
        match &replacement {
            Replacement::Literal => push_piece(vm, &mut out, &search.subject, repl)?,
            Replacement::Template(template) => {
                template
                    .expand(vm, &mut out, &search.subject, pattern.compiled().groups, |number| search.group(number))?;
            }
            Replacement::Function => {
                if let Some(piece) = vm.call(repl, &[Match::new(vm, &search).into()])?.unless_none() {
                    push_piece(vm, &mut out, &search.subject, &piece)?;
                }
            }
        }
        (copied, made) = (span.end, made + 1);
    }
    if made == 0 {
        return Ok((search.subject.part(vm, search.window.clone())?, 0));
    }
    out.push_text(search.subject.text().slice(copied..));
    Ok((search.subject.like(vm, out)?, made))
}
