//! Comprehensions and generator expressions.
//!
//! A comprehension normally runs in the frame around it. Its variables take that frame's slots, whose previous
//! contents wait on the stack until it ends.

use krait_bytecode::{AwaitSite, Constant, Opcode};
use krait_syntax::{
    Result,
    ast::{Comprehension, Expr, ExprKind, Span},
    with_stack,
};

use super::{
    Generator, NOWHERE,
    exceptions::Region,
    unit::{Signature, index_in},
};
use crate::{
    symbols::{Binding, ScopeId, ScopeKind, usage},
    tree::is_starred,
};

/// What the innermost loop produces.
#[derive(Clone, Copy)]
pub(super) enum Element<'a> {
    Yielded(&'a Expr),
    ListItem(&'a Expr),
    SetItem(&'a Expr),
    Pair(&'a Expr, &'a Expr),
}

impl Element<'_> {
    fn span(self) -> Span {
        match self {
            Self::Yielded(item) | Self::ListItem(item) | Self::SetItem(item) => item.span,
            Self::Pair(key, value) => key.span.to(value.span),
        }
    }
}

impl<'a> Generator<'a, '_> {
    pub(super) fn comprehension(
        &mut self,
        expr: &'a Expr,
        clauses: &'a [Comprehension],
        element: Element<'a>,
    ) -> Result<()> {
        let (span, scope) = (expr.span, self.symbols.scope_of(expr, ScopeKind::Function));
        let (name, build) = match element {
            Element::Yielded(_) => ("<genexpr>", None),
            Element::ListItem(_) => ("<listcomp>", Some(Opcode::BuildList)),
            Element::SetItem(_) => ("<setcomp>", Some(Opcode::BuildSet)),
            Element::Pair(..) => ("<dictcomp>", Some(Opcode::BuildMap)),
        };
        if let Some(build) = build.filter(|_| self.symbols.scopes[scope].is_inlined) {
            self.iterator(&clauses[0])?;
            return self.inlined(span, scope, |this| {
                this.emit(span, build, 0);
                emit!(this, span; Swap(2));
                this.iterate(span, clauses, 0, element)
            });
        }
        self.enter_unit(scope, name, span.lineno, Signature::positional(1));
        build.inspect(|&build| self.emit(span, build, 0));
        emit!(self, span; LoadFast(0));
        self.iterate(span, clauses, 0, element)?;
        match build {
            Some(_) => emit!(self, span; ReturnValue),
            None => self.guard_stop_iteration(),
        }
        emit!(self, NOWHERE; LoadConst(Constant::None));
        self.finish_function(span, 0);
        self.iterator(&clauses[0])?;
        emit!(self, span; Call(0));
        if build.is_some() && self.symbols.scopes[scope].is_coroutine {
            self.await_top(span, AwaitSite::Plain);
        }
        Ok(())
    }

    fn iterator(&mut self, clause: &'a Comprehension) -> Result<()> {
        self.expr(&clause.iter)?;
        self.emit(clause.iter.span, if clause.is_async != 0 { Opcode::GetAiter } else { Opcode::GetIter }, 0);
        Ok(())
    }

    /// Loops over the first clause's iterator, which is on the stack above `depth` others.
    fn iterate(&mut self, span: Span, clauses: &'a [Comprehension], depth: usize, element: Element<'a>) -> Result<()> {
        let (start, exhausted) = (self.label_here(), self.label());
        if clauses[0].is_async != 0 {
            let send = self.await_next_item(span, exhausted);
            self.within(span, Region::Inert, |this| this.consume_item(span, clauses, depth + 1, element))?;
            emit!(self, Self::repeat_span(clauses, element); Jump(start));
            self.place(exhausted);
            emit!(self, span; EndAsyncFor(send));
        } else {
            emit!(self, clauses[0].iter.span; ForIter(exhausted));
            self.consume_item(span, clauses, depth + 1, element)?;
            emit!(self, Self::repeat_span(clauses, element); Jump(start));
            self.place(exhausted);
            emit!(self, NOWHERE; EndFor, PopIter);
        }
        Ok(())
    }

    fn repeat_span(clauses: &[Comprehension], element: Element) -> Span {
        match element {
            Element::Pair(key, _) if clauses.len() > 1 => key.span,
            _ => element.span(),
        }
    }

    /// Binds and filters one item of the first clause, then runs the clauses after it.
    fn consume_item(
        &mut self,
        span: Span,
        clauses: &'a [Comprehension],
        depth: usize,
        element: Element<'a>,
    ) -> Result<()> {
        let (rejected, inner) = (self.label(), &clauses[1..]);
        self.expr(&clauses[0].target)?;
        for condition in &clauses[0].ifs {
            self.jump_if(condition, false, rejected)?;
        }
        with_stack(|| match inner.first() {
            None => self.produce(element, depth),
            // `for x in [value]` is the idiom for an assignment.
            Some(Comprehension { iter, is_async: 0, .. })
                if let ExprKind::List { elts, .. } | ExprKind::Tuple { elts, .. } = &iter.kind
                    && let [value] = &elts[..]
                    && !is_starred(value) =>
            {
                self.expr(value)?;
                self.consume_item(span, inner, depth, element)
            }
            Some(next) => {
                self.iterator(next)?;
                self.iterate(span, inner, depth, element)
            }
        })?;
        self.place(rejected);
        Ok(())
    }

    fn produce(&mut self, element: Element<'a>, depth: usize) -> Result<()> {
        let (op, arg) = match element {
            Element::Yielded(item) => {
                self.expr(item)?;
                self.yield_top(item.span);
                (Opcode::PopTop, 0)
            }
            Element::ListItem(item) => self.expr(item).map(|()| (Opcode::ListAppend, depth + 1))?,
            Element::SetItem(item) => self.expr(item).map(|()| (Opcode::SetAdd, depth + 1))?,
            Element::Pair(key, value) => self.exprs([key, value]).map(|()| (Opcode::MapAdd, depth + 1))?,
        };
        self.emit(element.span(), op, arg);
        Ok(())
    }

    /// Runs `body`, which replaces the top of the stack, with the names of `scope` in place of this unit's.
    fn inlined(&mut self, span: Span, scope: ScopeId, body: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let was_inlined = std::mem::replace(&mut self.unit.in_comprehension, true);
        let hides_class = self.scope().kind == ScopeKind::Class && !was_inlined;
        let (mut shadowed, mut revealed, mut saved_slots) = (Vec::new(), Vec::new(), Vec::new());
        for (name, symbol) in self.symbols.scopes[scope].symbols.clone() {
            let outer = self.scope().symbol(&name);
            let shares_variable = symbol.binding == outer.binding
                || symbol.binding == Binding::Free
                || (symbol.binding, outer.binding) == (Binding::Cell, Binding::Free);
            if !shares_variable || hides_class {
                self.symbols.scopes[self.unit.scope].symbols.insert(name.clone(), symbol);
                shadowed.push((name.clone(), outer));
            }
            let is_own = symbol.has(usage::LOCAL) && !symbol.has(usage::NONLOCAL);
            if (is_own || hides_class)
                && !self.scope().is_function_like()
                && self.unit.hidden_locals.insert(name.clone(), true) != Some(true)
            {
                revealed.push(name.clone());
            }
            if is_own {
                saved_slots.push(index_in(&mut self.unit.locals, &name));
                emit!(self, span; LoadFastAndClear(saved_slots[saved_slots.len() - 1]));
                if symbol.binding == Binding::Cell {
                    let is_free = self.scope().symbol(&name).binding == Binding::Free;
                    emit!(self, span; MakeCell(if is_free { self.unit.free(&name) } else { self.unit.cell(&name) }));
                }
            }
        }

        if saved_slots.is_empty() {
            body(self)?;
        } else {
            let [raised, end] = self.labels();
            emit!(self, span; Swap(saved_slots.len() + 1), SetupFinally(raised));
            body(self)?;
            emit!(self, NOWHERE; PopBlock, JumpNoInterrupt(end));
            self.place(raised);
            emit!(self, NOWHERE; Swap(2), PopTop);
            self.restore_slots(span, &saved_slots);
            emit!(self, NOWHERE; Reraise(0));
            self.place(end);
            self.restore_slots(span, &saved_slots);
        }

        self.symbols.scopes[self.unit.scope].symbols.extend(shadowed);
        self.unit.hidden_locals.extend(revealed.into_iter().map(|name| (name, false)));
        self.unit.in_comprehension = was_inlined;
        Ok(())
    }

    /// The swap that saved the slots moved the first value to the top; this one moves it back.
    fn restore_slots(&mut self, span: Span, slots: &[u32]) {
        emit!(self, span; Swap(slots.len() + 1));
        slots.iter().rev().for_each(|&slot| emit!(self, span; StoreFastMaybeNull(slot)));
    }
}
