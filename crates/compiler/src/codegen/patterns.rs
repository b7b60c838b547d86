//! The `match` statement.
//!
//! A pattern consumes its subject. Captured values are sunk beneath the pattern's working values, and stored only when
//! the whole case has matched. A failed test jumps into a ladder of pops, at the rung that clears the stack.

use foldhash::HashSet;
use krait_bytecode::{BinaryOp, CompareOp, Constant, Opcode};
use krait_syntax::{
    Error, Result,
    ast::{Expr, ExprKind, MatchCase, Name, Pattern, PatternKind, Span},
    with_stack,
};

use super::{Generator, Label, NOWHERE};
use crate::{
    constants::{self, ValueSet, integer},
    flow::NEXT_LOCATION,
};

/// The span that the flow graph replaces by the next instruction's.
const NEXT: Span = {
    let marker = NEXT_LOCATION.line;
    Span { lineno: marker, col_offset: marker, end_lineno: marker, end_col_offset: marker }
};

/// The state of one case, or of one alternative of an or-pattern.
#[derive(Default)]
struct Attempt<'a> {
    /// The names captured so far; the first is highest on the stack.
    captures: Vec<&'a Name>,
    /// How many working values lie above the captures, apart from the current subject.
    working: usize,
    /// Where to jump to pop that many values and fail.
    ladder: Vec<Label>,
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchAs { name: None, .. } | PatternKind::MatchStar { name: None })
}

impl<'a> Generator<'a, '_> {
    pub(super) fn match_statement(&mut self, subject: &'a Expr, cases: &'a [MatchCase]) -> Result<()> {
        self.expr(subject)?;
        let end = self.label();
        let (tested, default) = match cases {
            [tested @ .., last] if !tested.is_empty() && is_wildcard(&last.pattern) => (tested, Some(last)),
            _ => (cases, None),
        };
        for (index, MatchCase { pattern, guard, body }) in tested.iter().enumerate() {
            let (keeps_subject, mut attempt) = (index + 1 < tested.len(), Attempt::default());
            if keeps_subject {
                emit!(self, pattern.span; Copy(1));
            }
            self.pattern(pattern, &mut attempt, guard.is_some() || index + 1 == cases.len())?;
            attempt.captures.iter().for_each(|name| self.store(pattern.span, name));
            if let Some(guard) = guard {
                let failed = self.rung(&mut attempt, 0);
                self.jump_if(guard, false, failed)?;
            }
            if keeps_subject {
                emit!(self, NEXT; PopTop);
            }
            self.statements(body)?;
            emit!(self, NOWHERE; Jump(end));
            self.place_ladder(pattern.span, &attempt);
        }
        if let Some(MatchCase { pattern, guard, body }) = default {
            emit!(self, pattern.span; Nop);
            guard.iter().try_for_each(|guard| self.jump_if(guard, false, end))?;
            self.statements(body)?;
        }
        self.place(end);
        Ok(())
    }

    fn rung(&mut self, attempt: &mut Attempt, pops: usize) -> Label {
        while attempt.ladder.len() <= pops {
            attempt.ladder.push(self.label());
        }
        attempt.ladder[pops]
    }

    fn place_ladder(&mut self, span: Span, attempt: &Attempt) {
        for (pops, &rung) in attempt.ladder.iter().enumerate().rev() {
            self.place(rung);
            if pops > 0 {
                emit!(self, span; PopTop);
            }
        }
    }

    fn fail_by(&mut self, span: Span, jump: Opcode, attempt: &mut Attempt) {
        let rung = self.rung(attempt, attempt.working + attempt.captures.len());
        self.emit(span, jump, rung);
    }

    fn require(&mut self, span: Span, attempt: &mut Attempt) {
        self.fail_by(span, Opcode::PopJumpIfFalse, attempt);
    }

    fn require_length(&mut self, span: Span, op: CompareOp, length: usize, attempt: &mut Attempt) {
        emit!(self, span; GetLen, LoadConst(integer(length)), CompareOp(op));
        self.require(span, attempt);
    }

    /// Replaces the top of the stack, a tuple or `None` for failure, by its `count` items as working values.
    fn require_items(&mut self, span: Span, count: usize, attempt: &mut Attempt) {
        emit!(self, span; Copy(1), LoadConst(Constant::None), IsOp(1));
        attempt.working += 1;
        self.require(span, attempt);
        emit!(self, span; UnpackSequence(count));
        attempt.working = attempt.working - 1 + count;
    }

    /// Moves the top of the stack down to position `depth`.
    fn sink(&mut self, span: Span, depth: usize) {
        (2..=depth).rev().for_each(|depth| emit!(self, span; Swap(depth)));
    }

    /// Captures the top of the stack, which has `above` further values between it and the working ones.
    fn capture(&mut self, span: Span, name: Option<&'a Name>, above: usize, attempt: &mut Attempt<'a>) -> Result<()> {
        match name {
            None => emit!(self, span; PopTop),
            Some(name) if attempt.captures.contains(&name) => {
                return Err(Error::at(span, format!("multiple assignments to name '{name}' in pattern")));
            }
            Some(name) => {
                self.sink(span, 1 + above + attempt.working + attempt.captures.len());
                attempt.captures.push(name);
            }
        }
        Ok(())
    }

    /// Matches each pattern against the next working value.
    fn subpatterns(&mut self, patterns: &'a [Pattern], attempt: &mut Attempt<'a>) -> Result<()> {
        patterns.iter().try_for_each(|pattern| {
            attempt.working -= 1;
            self.pattern(pattern, attempt, true)
        })
    }

    /// Only a `last` pattern, after which nothing else would be tried, may match everything.
    fn pattern(&mut self, pattern: &'a Pattern, attempt: &mut Attempt<'a>, last: bool) -> Result<()> {
        let span = pattern.span;
        with_stack(|| match &pattern.kind {
            PatternKind::MatchValue { value } => {
                if !matches!(value.kind, ExprKind::Constant { .. } | ExprKind::Attribute { .. }) {
                    return Err(Error::at(span, "patterns may only match literals and attribute lookups"));
                }
                self.expr(value)?;
                emit!(self, span; CompareOp(CompareOp::Eq), ToBool);
                self.require(span, attempt);
                Ok(())
            }
            PatternKind::MatchSingleton { value } => {
                emit!(self, span; LoadConst(constants::from_literal(value)), IsOp(0));
                self.require(span, attempt);
                Ok(())
            }
            PatternKind::MatchAs { pattern: None, name } if !last => {
                let what = name.as_ref().map_or("wildcard".into(), |name| format!("name capture '{name}'"));
                Err(Error::at(span, what + " makes remaining patterns unreachable"))
            }
            PatternKind::MatchAs { pattern: None, name } | PatternKind::MatchStar { name } => {
                self.capture(span, name.as_ref(), 0, attempt)
            }
            PatternKind::MatchAs { pattern: Some(inner), name } => {
                emit!(self, span; Copy(1));
                attempt.working += 1;
                self.pattern(inner, attempt, last)?;
                attempt.working -= 1;
                self.capture(span, name.as_ref(), 0, attempt)
            }
            PatternKind::MatchSequence { patterns } => self.sequence_pattern(span, patterns, attempt),
            PatternKind::MatchMapping { keys, patterns, rest } => {
                self.mapping_pattern(span, keys, patterns, rest.as_ref(), attempt)
            }
            PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                let mut seen = HashSet::default();
                if let Some((name, repeat)) = kwd_attrs.iter().zip(kwd_patterns).find(|(name, _)| !seen.insert(*name)) {
                    return Err(Error::at(repeat.span, format!("attribute name repeated in class pattern: {name}")));
                }
                self.expr(cls)?;
                emit!(self, span; LoadConst(constants::names(kwd_attrs)), MatchClass(patterns.len()));
                self.require_items(span, patterns.len() + kwd_patterns.len(), attempt);
                patterns.iter().chain(kwd_patterns).try_for_each(|pattern| {
                    attempt.working -= 1;
                    if is_wildcard(pattern) {
                        self.capture(span, None, 0, attempt)
                    } else {
                        self.pattern(pattern, attempt, true)
                    }
                })
            }
            PatternKind::MatchOr { patterns } => self.or_pattern(span, patterns, attempt, last),
        })
    }

    fn sequence_pattern(&mut self, span: Span, patterns: &'a [Pattern], attempt: &mut Attempt<'a>) -> Result<()> {
        let is_star = |pattern: &Pattern| matches!(pattern.kind, PatternKind::MatchStar { .. });
        let (length, star) = (patterns.len(), patterns.iter().position(is_star));
        if star != patterns.iter().rposition(is_star) {
            return Err(Error::at(span, "multiple starred names in sequence pattern"));
        }
        attempt.working += 1;
        emit!(self, span; MatchSequence);
        self.require(span, attempt);
        match star {
            None => self.require_length(span, CompareOp::Eq, length, attempt),
            Some(_) if length > 1 => self.require_length(span, CompareOp::Ge, length - 1, attempt),
            Some(_) => {}
        }
        if !star.map_or_else(|| patterns.iter().all(is_wildcard), |star| is_wildcard(&patterns[star])) {
            self.unpack(span, length, star, "sequence pattern")?;
            attempt.working += length - 1;
            return self.subpatterns(patterns, attempt);
        }
        // Nothing wants the surplus, so index the sequence instead of copying it.
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_wildcard(pattern)) {
            emit!(self, span; Copy(1));
            if Some(index) < star {
                emit!(self, span; LoadConst(integer(index)));
            } else {
                emit!(self, span; GetLen, LoadConst(integer(length - index)), BinaryOp(BinaryOp::Subtract));
            }
            emit!(self, span; BinaryOp(BinaryOp::Subscript));
            self.pattern(pattern, attempt, true)?;
        }
        attempt.working -= 1;
        emit!(self, span; PopTop);
        Ok(())
    }

    fn mapping_pattern(
        &mut self,
        span: Span,
        keys: &'a [Expr],
        patterns: &'a [Pattern],
        rest: Option<&'a Name>,
        attempt: &mut Attempt<'a>,
    ) -> Result<()> {
        attempt.working += 1;
        emit!(self, span; MatchMapping);
        self.require(span, attempt);
        if !keys.is_empty() {
            self.require_length(span, CompareOp::Ge, keys.len(), attempt);
        } else if rest.is_none() {
            attempt.working -= 1;
            return self.capture(span, None, 0, attempt);
        }
        let mut seen = ValueSet::default();
        for key in keys {
            match &key.kind {
                ExprKind::Constant { value, .. } if !seen.insert(&constants::from_literal(value)) => {
                    let text = krait_syntax::unparse(key);
                    return Err(Error::at(
                        span,
                        format!("mapping pattern checks duplicate key ({})", text.as_str().unwrap_or_default()),
                    ));
                }
                ExprKind::Constant { .. } | ExprKind::Attribute { .. } => self.expr(key)?,
                _ => return Err(Error::at(span, "mapping pattern keys may only match literals and attribute lookups")),
            }
        }
        emit!(self, span; BuildTuple(keys.len()), MatchKeys);
        attempt.working += 1;
        self.require_items(span, keys.len(), attempt);
        self.subpatterns(patterns, attempt)?;
        attempt.working -= 2;
        if rest.is_some() {
            emit!(self, span; BuildMap(0), Swap(3), DictUpdate(2), UnpackSequence(keys.len()));
            (1..=keys.len()).rev().for_each(|remaining| emit!(self, span; Copy(1 + remaining), Swap(2), DeleteSubscr));
        } else {
            emit!(self, span; PopTop);
        }
        self.capture(span, rest, 0, attempt)
    }

    fn or_pattern(
        &mut self,
        span: Span,
        alternatives: &'a [Pattern],
        attempt: &mut Attempt<'a>,
        last: bool,
    ) -> Result<()> {
        let matched = self.label();
        let mut order = Vec::new();
        for (index, alternative) in alternatives.iter().enumerate() {
            let mut inner = Attempt::default();
            emit!(self, alternative.span; Copy(1));
            self.pattern(alternative, &mut inner, last && index + 1 == alternatives.len())?;
            if index == 0 {
                order.clone_from(&inner.captures);
            }
            // Every alternative leaves its captures in the first one's order, which is reached from the deepest up.
            for (wanted, name) in order.iter().enumerate().rev() {
                let Some(found) = inner
                    .captures
                    .iter()
                    .position(|other| other == name)
                    .filter(|_| inner.captures.len() == order.len())
                else {
                    break;
                };
                if found != wanted {
                    inner.captures[..=wanted].rotate_left(found + 1);
                    (0..=found).for_each(|_| self.sink(alternative.span, wanted + 1));
                }
            }
            if inner.captures != order {
                return Err(Error::at(span, "alternative patterns bind different names"));
            }
            emit!(self, alternative.span; Jump(matched));
            self.place_ladder(alternative.span, &inner);
        }
        emit!(self, span; PopTop);
        self.fail_by(span, Opcode::Jump, attempt);
        self.place(matched);
        for (index, name) in order.iter().enumerate() {
            self.capture(span, Some(name), order.len() - index, attempt)?;
        }
        emit!(self, span; PopTop);
        Ok(())
    }
}
