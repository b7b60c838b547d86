//! Simple statements, conditionals and loops.

use krait_bytecode::{CommonConstant, Constant, Intrinsic1};
use krait_syntax::{
    Error, Result,
    ast::{Alias, Expr, ExprKind, Name, Operator, Span, Stmt, StmtKind},
    with_stack,
};

use super::{
    Generator, NOWHERE,
    definitions::ClassDef,
    exceptions::{Region, Try},
    expressions::{attribute_span, binary_op, simple_slice},
};
use crate::{
    constants::{self, integer},
    tree::{FunctionDef, is_conditional},
};

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) -> Result<()> {
        body.iter().try_for_each(|stmt| {
            let was_conditional = self.unit.in_conditional;
            self.unit.in_conditional |= is_conditional(stmt);
            with_stack(|| self.statement(stmt))?;
            self.unit.in_conditional = was_conditional;
            Ok(())
        })
    }

    pub(super) fn echoes_expressions(&self) -> bool {
        self.interactive && self.outer.is_empty()
    }

    fn statement(&mut self, stmt: &'a Stmt) -> Result<()> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::FunctionDef { .. } | StmtKind::AsyncFunctionDef { .. } => {
                self.function_def(stmt, FunctionDef::of(stmt).expect("the statement defines a function"))?;
            }
            StmtKind::ClassDef { name, bases, keywords, body, decorator_list: decorators, type_params } => {
                self.class_def(stmt, ClassDef { name, bases, keywords, body, decorators, type_params })?;
            }
            StmtKind::TypeAlias { name, type_params, value } => self.type_alias(stmt, name, type_params, value)?,
            StmtKind::Return { value } => self.return_statement(span, value.as_deref())?,
            StmtKind::Delete { targets } => self.exprs(targets)?,
            StmtKind::Assign { targets, value, .. } => {
                self.expr(value)?;
                for (index, target) in targets.iter().enumerate() {
                    if index + 1 < targets.len() {
                        emit!(self, span; Copy(1));
                    }
                    self.expr(target)?;
                }
            }
            StmtKind::AugAssign { target, op, value } => self.augmented_assignment(span, target, *op, value)?,
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                match value {
                    Some(value) => self.exprs([&**value, target])?,
                    None => self.probe_target(target)?,
                }
                if let (ExprKind::Name { id, .. }, true) = (&target.kind, *simple != 0) {
                    self.variable_annotation(span, id, annotation);
                }
            }
            StmtKind::For { target, iter, body, orelse, .. } => self.for_loop(span, target, iter, body, orelse)?,
            StmtKind::AsyncFor { target, iter, body, orelse, .. } => {
                self.async_for_loop(span, target, iter, body, orelse)?
            }
            StmtKind::While { test, body, orelse } => {
                let (start, [exhausted, end]) = (self.label_here(), self.labels());
                self.within(span, Region::Loop { start, end, holds_iterator: false }, |this| {
                    this.jump_if(test, false, exhausted)?;
                    this.statements(body)
                })?;
                emit!(self, NOWHERE; Jump(start));
                self.place(exhausted);
                self.statements(orelse)?;
                self.place(end);
            }
            StmtKind::If { test, body, orelse } => {
                let [otherwise, end] = self.labels();
                self.jump_if(test, false, otherwise)?;
                self.statements(body)?;
                if !orelse.is_empty() {
                    emit!(self, NOWHERE; JumpNoInterrupt(end));
                }
                self.place(otherwise);
                self.statements(orelse)?;
                self.place(end);
            }
            StmtKind::With { items, body, .. } => self.with_statement(items, body, false)?,
            StmtKind::AsyncWith { items, body, .. } => self.with_statement(items, body, true)?,
            StmtKind::Match { subject, cases } => self.match_statement(subject, cases)?,
            StmtKind::Raise { exc, cause } => {
                let operands = || exc.iter().chain(cause).map(|operand| &**operand);
                self.exprs(operands())?;
                emit!(self, span; RaiseVarargs(operands().count()));
            }
            StmtKind::Try { body, handlers, orelse, finalbody }
            | StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                let is_star = matches!(stmt.kind, StmtKind::TryStar { .. });
                self.try_statement(Try { span, body, handlers, orelse, is_star }, finalbody)?;
            }
            StmtKind::Assert { test, msg } => self.assertion(span, test, msg.as_deref())?,
            StmtKind::Import { names } => names.iter().for_each(|alias| self.import(span, alias)),
            StmtKind::ImportFrom { module, names, level } => {
                self.import_from(span, module.as_ref(), names, level.unwrap_or(0))
            }
            StmtKind::Global { .. } | StmtKind::Nonlocal { .. } => {}
            StmtKind::Expr { value }
                if matches!(value.kind, ExprKind::Constant { .. }) && !self.echoes_expressions() =>
            {
                emit!(self, span; Nop);
            }
            StmtKind::Expr { value } => {
                self.expr(value)?;
                if self.echoes_expressions() {
                    emit!(self, span; CallIntrinsic1(Intrinsic1::Print));
                }
                emit!(self, NOWHERE; PopTop);
            }
            StmtKind::Pass => emit!(self, span; Nop),
            StmtKind::Break => self.leave_loop(span, true)?,
            StmtKind::Continue => self.leave_loop(span, false)?,
        }
        Ok(())
    }

    fn return_statement(&mut self, statement: Span, value: Option<&'a Expr>) -> Result<()> {
        if !self.scope().is_function_like() {
            return Err(Error::at(statement, "'return' outside function"));
        }
        if value.is_some() && self.scope().is_generator && self.scope().is_coroutine {
            return Err(Error::at(statement, "'return' with value in async generator"));
        }
        // A constant is loaded after the unwinding, which then has no value to step around.
        let constant = match value {
            None => Some(Constant::None),
            Some(Expr { kind: ExprKind::Constant { value, .. }, .. }) => Some(constants::from_literal(value)),
            Some(value) => self.expr(value).map(|()| None)?,
        };
        let mut span = statement;
        if let Some(value) = value.filter(|_| constant.is_some()) {
            span = value.span;
            emit!(self, span; Nop);
        }
        if value.is_none_or(|value| value.span.lineno != statement.lineno) {
            span = statement;
            emit!(self, span; Nop);
        }
        self.unwind(&mut span, 0, constant.is_none())?;
        if let Some(constant) = constant {
            emit!(self, span; LoadConst(constant));
        }
        emit!(self, span; ReturnValue);
        Ok(())
    }

    fn leave_loop(&mut self, statement: Span, is_break: bool) -> Result<()> {
        let mut span = statement;
        emit!(self, span; Nop);
        let depth = self.unit.regions.iter().rposition(|region| matches!(region, Region::Loop { .. }));
        self.unwind(&mut span, depth.map_or(0, |depth| depth + usize::from(!is_break)), false)?;
        let Some(Region::Loop { start, end, .. }) = depth.map(|depth| self.unit.regions[depth]) else {
            return Err(Error::at(
                statement,
                if is_break { "'break' outside loop" } else { "'continue' not properly in loop" },
            ));
        };
        emit!(self, span; Jump(if is_break { end } else { start }));
        Ok(())
    }

    fn for_loop(
        &mut self,
        span: Span,
        target: &'a Expr,
        iter: &'a Expr,
        body: &'a [Stmt],
        orelse: &'a [Stmt],
    ) -> Result<()> {
        let [start, exhausted, end] = self.labels();
        self.within(span, Region::Loop { start, end, holds_iterator: true }, |this| {
            this.expr(iter)?;
            emit!(this, iter.span; GetIter);
            this.place(start);
            emit!(this, iter.span; ForIter(exhausted));
            emit!(this, target.span; Nop);
            this.expr(target)?;
            this.statements(body)
        })?;
        emit!(self, NOWHERE; Jump(start));
        self.place(exhausted);
        emit!(self, NOWHERE; EndFor, PopIter);
        self.statements(orelse)?;
        self.place(end);
        Ok(())
    }

    fn async_for_loop(
        &mut self,
        span: Span,
        target: &'a Expr,
        iter: &'a Expr,
        body: &'a [Stmt],
        orelse: &'a [Stmt],
    ) -> Result<()> {
        self.expr(iter)?;
        emit!(self, iter.span; GetAiter);
        let (start, [exhausted, end]) = (self.label_here(), self.labels());
        let send = self.await_next_item(span, exhausted);
        emit!(self, span; NotTaken);
        self.within(span, Region::Loop { start, end, holds_iterator: true }, |this| {
            this.expr(target)?;
            this.statements(body)
        })?;
        emit!(self, NOWHERE; Jump(start));
        self.place(exhausted);
        emit!(self, iter.span; EndAsyncFor(send));
        self.statements(orelse)?;
        self.place(end);
        Ok(())
    }

    fn augmented_assignment(&mut self, span: Span, target: &'a Expr, op: Operator, operand: &'a Expr) -> Result<()> {
        let update =
            |this: &mut Self| this.expr(operand).map(|()| emit!(this, span; BinaryOp(binary_op(op).inplace())));
        match &target.kind {
            ExprKind::Attribute { value, attr, .. } => {
                self.expr(value)?;
                let (access, name) = (attribute_span(target.span, target.span, attr), self.name_index(attr));
                emit!(self, target.span; Copy(1));
                emit!(self, access; LoadAttr(name << 1));
                update(self)?;
                emit!(self, access; Swap(2), StoreAttr(name));
            }
            ExprKind::Subscript { value, slice, .. } if let Some(bounds) = simple_slice(slice) => {
                self.expr(value)?;
                self.slice_bounds(slice.span, bounds)?;
                emit!(self, target.span; Copy(3), Copy(3), Copy(3), BinarySlice);
                update(self)?;
                emit!(self, target.span; Swap(4), Swap(3), Swap(2), StoreSlice);
            }
            ExprKind::Subscript { value, slice, .. } => {
                self.exprs([&**value, slice])?;
                emit!(self, target.span; Copy(2), Copy(2), BinaryOp(krait_bytecode::BinaryOp::Subscript));
                update(self)?;
                emit!(self, target.span; Swap(3), Swap(2), StoreSubscr);
            }
            ExprKind::Name { id, .. } => {
                self.load(target.span, id);
                update(self)?;
                self.store(target.span, id);
            }
            _ => return Err(Error::at(target.span, "illegal expression for augmented assignment")),
        }
        Ok(())
    }

    fn assertion(&mut self, span: Span, test: &'a Expr, message: Option<&'a Expr>) -> Result<()> {
        self.lint_assertion(span, test)?;
        if self.optimize > 0 {
            return Ok(());
        }
        let holds = self.label();
        self.jump_if(test, true, holds)?;
        emit!(self, span; LoadCommonConstant(CommonConstant::AssertionError));
        if let Some(message) = message {
            self.expr(message)?;
            emit!(self, span; Call(0));
        }
        emit!(self, test.span; RaiseVarargs(1));
        self.place(holds);
        Ok(())
    }

    fn import(&mut self, span: Span, alias: &Alias) {
        emit!(self, span; LoadConst(integer(0)), LoadConst(Constant::None), ImportName(self.name_index(&alias.name)));
        let mut parts = alias.name.split('.');
        let package = parts.next().unwrap_or_default();
        let Some(variable) = &alias.asname else { return self.store(span, package) };
        for (index, part) in parts.enumerate() {
            if index > 0 {
                emit!(self, span; Swap(2), PopTop);
            }
            emit!(self, span; ImportFrom(self.name_index(&part.into())));
        }
        self.store(span, variable);
        if package.len() < alias.name.len() {
            emit!(self, span; PopTop);
        }
    }

    fn import_from(&mut self, span: Span, module: Option<&Name>, aliases: &[Alias], level: i32) {
        emit!(self, span; LoadConst(Constant::Int(level.into())), LoadConst(constants::names(aliases.iter().map(|alias| &alias.name))));
        emit!(self, span; ImportName(self.name_index(&module.cloned().unwrap_or_default())));
        if aliases.first().is_some_and(|alias| &*alias.name == "*") {
            emit!(self, span; CallIntrinsic1(Intrinsic1::ImportStar));
            return emit!(self, NOWHERE; PopTop);
        }
        for alias in aliases {
            emit!(self, span; ImportFrom(self.name_index(&alias.name)));
            self.store(span, alias.asname.as_ref().unwrap_or(&alias.name));
        }
        emit!(self, span; PopTop);
    }
}
