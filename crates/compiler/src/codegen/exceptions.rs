//! `try` and `with`, and the cleanup that a jump out of them must run.

use krait_bytecode::{AwaitSite, Constant, Intrinsic2, SpecialMethod};
use krait_syntax::{
    Error, Result,
    ast::{ExceptHandler, ExceptHandlerKind, ExprContext, Name, Span, Stmt, WithItem},
};

use super::{Generator, Label, NOWHERE};

const MAX_REGIONS: usize = 21;

/// A stretch of code that `return`, `break` and `continue` leave in a particular way.
#[derive(Clone, Copy)]
pub(super) enum Region<'a> {
    /// Needs no cleanup, but counts towards the nesting limit.
    Inert,
    Loop {
        start: Label,
        end: Label,
        holds_iterator: bool,
    },
    /// The body of a `try`, with its `finally` block if that is what protects it.
    Protected {
        finalbody: Option<&'a [Stmt]>,
    },
    /// A `finally` block that is running because of an exception.
    Finally,
    /// The body of an `except` clause.
    Handler {
        name: Option<&'a Name>,
    },
    /// The `except*` clauses, which cannot be left by a jump.
    GroupHandlers,
    With {
        span: Span,
        is_async: bool,
    },
    /// A `finally` block that is running with a return value on the stack.
    PendingReturn,
}

/// A `try` statement apart from its `finally` block.
#[derive(Clone, Copy)]
pub(super) struct Try<'a> {
    pub span: Span,
    pub body: &'a [Stmt],
    pub handlers: &'a [ExceptHandler],
    pub orelse: &'a [Stmt],
    pub is_star: bool,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn within(
        &mut self,
        span: Span,
        region: Region<'a>,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        if self.unit.regions.len() >= MAX_REGIONS {
            return Err(Error::at(span, "too many statically nested blocks"));
        }
        self.unit.regions.push(region);
        body(self)?;
        self.unit.regions.pop();
        Ok(())
    }

    /// Emits the cleanup of all but the outermost `depth` regions, keeping the top of the stack if it is a `result`.
    /// `span` is the jump's, and becomes `NOWHERE` once other source lines have run.
    pub(super) fn unwind(&mut self, span: &mut Span, depth: usize, result: bool) -> Result<()> {
        let regions = self.unit.regions.clone();
        for &region in regions[depth..].iter().rev() {
            self.unit.regions.pop();
            self.leave_region(span, region, result)?;
        }
        self.unit.regions = regions;
        Ok(())
    }

    fn leave_region(&mut self, span: &mut Span, region: Region<'a>, result: bool) -> Result<()> {
        let at = *span;
        let step_around_result = |this: &mut Self| {
            if result {
                emit!(this, at; Swap(2));
            }
        };
        match region {
            Region::Inert | Region::Loop { holds_iterator: false, .. } => {}
            Region::GroupHandlers => {
                return Err(Error::at(at, "'break', 'continue' and 'return' cannot appear in an except* block"));
            }
            Region::Loop { .. } | Region::PendingReturn => {
                step_around_result(self);
                emit!(self, at; PopTop);
            }
            Region::Protected { finalbody } => {
                emit!(self, at; PopBlock);
                if let Some(finalbody) = finalbody {
                    match result {
                        true => self.within(at, Region::PendingReturn, |this| this.statements(finalbody))?,
                        false => self.statements(finalbody)?,
                    }
                    *span = NOWHERE;
                }
            }
            Region::Finally => {
                step_around_result(self);
                emit!(self, at; PopTop);
                step_around_result(self);
                emit!(self, at; PopBlock, PopExcept);
            }
            Region::Handler { name } => {
                if name.is_some() {
                    emit!(self, at; PopBlock);
                }
                step_around_result(self);
                emit!(self, at; PopBlock, PopExcept);
                self.forget(at, name);
            }
            Region::With { span: manager, is_async } => {
                emit!(self, manager; PopBlock);
                if result {
                    emit!(self, manager; Swap(3), Swap(2));
                }
                self.exit_normally(manager, is_async);
                *span = NOWHERE;
            }
        }
        Ok(())
    }

    /// Unbinds the variable of an `except ... as` clause, even if the body has already deleted it.
    fn forget(&mut self, span: Span, name: Option<&Name>) {
        if let Some(name) = name {
            emit!(self, span; LoadConst(Constant::None));
            self.store(span, name);
            self.variable(span, name, ExprContext::Del);
        }
    }

    /// The handler for exceptions raised while another is being handled.
    fn restore_and_reraise(&mut self, label: Label) {
        self.place(label);
        emit!(self, NOWHERE; Copy(3), PopExcept, Reraise(1));
    }

    pub(super) fn try_statement(&mut self, statement: Try<'a>, finalbody: &'a [Stmt]) -> Result<()> {
        if finalbody.is_empty() {
            return self.try_except(statement);
        }
        let [raised, cleanup, end] = self.labels();
        emit!(self, statement.span; SetupFinally(raised));
        self.within(statement.span, Region::Protected { finalbody: Some(finalbody) }, |this| {
            match statement.handlers {
                [] => this.statements(statement.body),
                _ => this.try_except(statement),
            }
        })?;
        emit!(self, NOWHERE; PopBlock);
        self.statements(finalbody)?;
        emit!(self, NOWHERE; JumpNoInterrupt(end));

        self.place(raised);
        emit!(self, NOWHERE; SetupCleanup(cleanup), PushExcInfo);
        // The first copy of the block has given its warnings.
        let was_muted = std::mem::replace(&mut self.warner.muted, true);
        self.within(NOWHERE, Region::Finally, |this| this.statements(finalbody))?;
        self.warner.muted = was_muted;
        emit!(self, NOWHERE; Reraise(0));
        self.restore_and_reraise(cleanup);
        self.place(end);
        Ok(())
    }

    fn try_except(&mut self, Try { span, body, handlers, orelse, is_star }: Try<'a>) -> Result<()> {
        let [raised, cleanup, succeeded, end] = self.labels();
        emit!(self, span; SetupFinally(raised));
        self.within(span, Region::Protected { finalbody: None }, |this| this.statements(body))?;
        emit!(self, NOWHERE; PopBlock);
        if !is_star {
            self.statements(orelse)?;
        }
        emit!(self, NOWHERE; JumpNoInterrupt(succeeded));

        self.place(raised);
        emit!(self, NOWHERE; SetupCleanup(cleanup), PushExcInfo);
        if is_star {
            self.within(span, Region::GroupHandlers, |this| this.group_handlers(handlers, end))?;
        } else {
            self.within(span, Region::Inert, |this| this.handlers(handlers, end))?;
        }
        emit!(self, NOWHERE; Reraise(0));
        self.restore_and_reraise(cleanup);
        self.place(succeeded);
        if is_star {
            self.statements(orelse)?;
        }
        self.place(end);
        Ok(())
    }

    /// Falls through if no clause matches.
    fn handlers(&mut self, handlers: &'a [ExceptHandler], end: Label) -> Result<()> {
        for (index, &ExceptHandler { ref kind, span }) in handlers.iter().enumerate() {
            let ExceptHandlerKind::ExceptHandler { r#type, name, body } = kind;
            let (name, [next, raised]) = (name.as_ref(), self.labels());
            if let Some(class) = r#type {
                self.expr(class)?;
                emit!(self, span; CheckExcMatch, PopJumpIfFalse(next));
            } else if index + 1 < handlers.len() {
                return Err(Error::at(span, "default 'except:' must be last"));
            }
            self.bind_or_pop(span, name);
            if name.is_some() {
                emit!(self, span; SetupCleanup(raised));
            }
            self.within(span, Region::Handler { name }, |this| this.statements(body))?;
            self.leave_region(&mut { NOWHERE }, Region::Handler { name }, false)?;
            emit!(self, NOWHERE; JumpNoInterrupt(end));
            if name.is_some() {
                self.place(raised);
                self.forget(NOWHERE, name);
                emit!(self, NOWHERE; Reraise(1));
            }
            self.place(next);
        }
        Ok(())
    }

    fn bind_or_pop(&mut self, span: Span, name: Option<&Name>) {
        match name {
            Some(name) => self.store(span, name),
            None => emit!(self, span; PopTop),
        }
    }

    /// Above the original group, the stack holds a list of what the clauses raised and then the unmatched rest.
    /// Falls through with the exception to raise, if anything is left.
    fn group_handlers(&mut self, handlers: &'a [ExceptHandler], end: Label) -> Result<()> {
        for (index, &ExceptHandler { ref kind, span }) in handlers.iter().enumerate() {
            let ExceptHandlerKind::ExceptHandler { r#type, name, body } = kind;
            let (name, [unmatched, raised, handled, next]) = (name.as_ref(), self.labels());
            if index == 0 {
                emit!(self, span; BuildList(0), Copy(2));
            }
            self.expr(r#type.as_ref().ok_or_else(|| Error::at(span, "expected one or more exception types"))?)?;
            emit!(self, span; CheckEgMatch, Copy(1), PopJumpIfNone(unmatched));
            self.bind_or_pop(span, name);
            emit!(self, span; SetupCleanup(raised));
            self.within(span, Region::Handler { name }, |this| this.statements(body))?;
            emit!(self, NOWHERE; PopBlock);
            self.forget(NOWHERE, name);
            emit!(self, NOWHERE; JumpNoInterrupt(handled));
            self.place(raised);
            self.forget(NOWHERE, name);
            emit!(self, NOWHERE; ListAppend(3), PopTop, JumpNoInterrupt(next));
            self.place(handled);
            emit!(self, NOWHERE; Nop, JumpNoInterrupt(next));
            self.place(unmatched);
            emit!(self, span; PopTop);
            self.place(next);
        }
        let [combine, reraise] = self.labels();
        emit!(self, NOWHERE; ListAppend(1), JumpNoInterrupt(combine));
        self.place(combine);
        emit!(self, NOWHERE; CallIntrinsic2(Intrinsic2::PrepReraiseStar), Copy(1), PopJumpIfNotNone(reraise));
        emit!(self, NOWHERE; PopTop, PopBlock, PopExcept, JumpNoInterrupt(end));
        self.place(reraise);
        emit!(self, NOWHERE; PopBlock, Swap(2), PopExcept);
        Ok(())
    }

    pub(super) fn with_statement(&mut self, items: &'a [WithItem], body: &'a [Stmt], is_async: bool) -> Result<()> {
        let [WithItem { context_expr: manager, optional_vars: target }, inner @ ..] = items else {
            return self.statements(body);
        };
        let (span, [raised, suppressed, cleanup, end]) = (manager.span, self.labels());
        let (enter, exit) = if is_async {
            (SpecialMethod::AsyncEnter, SpecialMethod::AsyncExit)
        } else {
            (SpecialMethod::Enter, SpecialMethod::Exit)
        };
        self.expr(manager)?;
        emit!(self, span; Copy(1), LoadSpecial(exit), Swap(2), Swap(3), LoadSpecial(enter), Call(0));
        if is_async {
            self.await_top(span, AwaitSite::AsyncEnter);
        }
        emit!(self, span; SetupWith(raised));
        self.within(span, Region::With { span, is_async }, |this| {
            match target {
                Some(target) => this.expr(target)?,
                None => emit!(this, span; PopTop),
            }
            this.with_statement(inner, body, is_async)
        })?;
        emit!(self, if is_async { span } else { NOWHERE }; PopBlock);
        self.exit_normally(span, is_async);
        emit!(self, span; Jump(end));

        self.place(raised);
        emit!(self, span; SetupCleanup(cleanup), PushExcInfo, WithExceptStart);
        if is_async {
            self.await_top(span, AwaitSite::AsyncExit);
        }
        emit!(self, NOWHERE; ToBool, PopJumpIfTrue(suppressed), Reraise(2));
        self.place(suppressed);
        emit!(self, NOWHERE; PopTop, PopBlock, PopExcept, PopTop, PopTop, PopTop, JumpNoInterrupt(end));
        self.restore_and_reraise(cleanup);
        self.place(end);
        Ok(())
    }

    fn exit_normally(&mut self, span: Span, is_async: bool) {
        emit!(self, span; LoadConst(Constant::None), LoadConst(Constant::None), LoadConst(Constant::None), Call(3));
        if is_async {
            self.await_top(span, AwaitSite::AsyncExit);
        }
        emit!(self, span; PopTop);
    }
}
