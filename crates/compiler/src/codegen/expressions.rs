//! Operators, tests, attributes, subscripts, `yield` and `await`.

use krait_bytecode::{AwaitSite, BinaryOp, CompareOp, Constant, Intrinsic1, Opcode, resume};
use krait_syntax::{
    Error, Result,
    ast::{BoolOp, CmpOp, Expr, ExprContext, ExprKind, Name, Operator, Span, UnaryOp},
    with_stack,
};

use super::{Generator, Label, NOWHERE, comprehensions::Element, displays::Collection};
use crate::{constants, symbols::ScopeKind};

type Bound<'a> = &'a Option<Box<Expr>>;

pub(super) fn binary_op(op: Operator) -> BinaryOp {
    match op {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Subtract,
        Operator::Mult => BinaryOp::Multiply,
        Operator::MatMult => BinaryOp::MatrixMultiply,
        Operator::Div => BinaryOp::TrueDivide,
        Operator::Mod => BinaryOp::Remainder,
        Operator::Pow => BinaryOp::Power,
        Operator::LShift => BinaryOp::Lshift,
        Operator::RShift => BinaryOp::Rshift,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        Operator::BitAnd => BinaryOp::And,
        Operator::FloorDiv => BinaryOp::FloorDivide,
    }
}

/// In a chain spread over lines, starts `span` at the attribute's own name, so that a traceback shows that line.
pub(super) fn attribute_span(mut span: Span, attribute: Span, name: &str) -> Span {
    if span.lineno != attribute.end_lineno {
        span.lineno = attribute.end_lineno;
        span.end_lineno = span.end_lineno.max(span.lineno);
        span.col_offset = attribute.end_col_offset.saturating_sub(name.chars().count() as i32);
        if span.col_offset < 0 {
            (span.col_offset, span.end_col_offset) = (-1, -1);
        } else if span.lineno == span.end_lineno {
            span.end_col_offset = span.end_col_offset.max(span.col_offset);
        }
    }
    span
}

fn constant_slice(parts: [Bound; 3]) -> Option<Constant> {
    let [start, stop, step] = parts.map(|part| match part.as_deref() {
        None => Some(Constant::None),
        Some(Expr { kind: ExprKind::Constant { value, .. }, .. }) => Some(constants::from_literal(value)),
        Some(_) => None,
    });
    Some(Constant::Slice([start?, stop?, step?].into()))
}

/// The bounds of a slice that has no step and is not constant, and so needs no slice object.
pub(super) fn simple_slice(index: &Expr) -> Option<[Bound<'_>; 2]> {
    let ExprKind::Slice { lower, upper, step: None } = &index.kind else { return None };
    constant_slice([lower, upper, &None]).is_none().then_some([lower, upper])
}

impl<'a> Generator<'a, '_> {
    pub(super) fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Result<()> {
        exprs.into_iter().try_for_each(|expr| self.expr(expr))
    }

    /// Pushes an expression's value, or stores to or deletes a target.
    pub(super) fn expr(&mut self, expr: &'a Expr) -> Result<()> {
        with_stack(|| self.dispatch(expr))
    }

    fn dispatch(&mut self, expr: &'a Expr) -> Result<()> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name { id, ctx } => self.variable(span, id, *ctx),
            ExprKind::Constant { value, .. } => emit!(self, span; LoadConst(constants::from_literal(value))),
            ExprKind::NamedExpr { target, value } => {
                self.expr(value)?;
                emit!(self, span; Copy(1));
                self.expr(target)?;
            }
            ExprKind::BoolOp { op, values } => {
                let (end, jump) =
                    (self.label(), if *op == BoolOp::And { Opcode::JumpIfFalse } else { Opcode::JumpIfTrue });
                for (index, value) in values.iter().enumerate() {
                    if index > 0 {
                        self.emit(span, jump, end);
                        emit!(self, span; PopTop);
                    }
                    self.expr(value)?;
                }
                self.place(end);
            }
            ExprKind::BinOp { left, op, right } => {
                self.exprs([&**left, right])?;
                emit!(self, span; BinaryOp(binary_op(*op)));
            }
            ExprKind::UnaryOp { op, operand } => {
                self.expr(operand)?;
                match op {
                    UnaryOp::Invert => emit!(self, span; UnaryInvert),
                    UnaryOp::Not => emit!(self, span; ToBool, UnaryNot),
                    UnaryOp::UAdd => emit!(self, span; CallIntrinsic1(Intrinsic1::UnaryPositive)),
                    UnaryOp::USub => emit!(self, span; UnaryNegative),
                }
            }
            ExprKind::IfExp { test, body, orelse } => self.conditional(test, [body, orelse], Self::expr)?,
            ExprKind::Compare { left, ops, comparators } => {
                let [failed, end] = self.labels();
                self.comparisons(span, left, ops, comparators, |this| {
                    emit!(this, span; Copy(1), ToBool, PopJumpIfFalse(failed), PopTop);
                })?;
                if ops.len() > 1 {
                    emit!(self, NOWHERE; JumpNoInterrupt(end));
                    self.place(failed);
                    emit!(self, span; Swap(2), PopTop);
                    self.place(end);
                }
            }
            ExprKind::Lambda { args, body } => self.lambda(expr, args, body)?,
            ExprKind::Call { func, args, keywords } => self.call(span, func, args, keywords)?,
            ExprKind::Attribute { value, attr, ctx } => self.attribute(span, value, attr, *ctx)?,
            ExprKind::Subscript { value, slice, ctx } => self.subscript(span, value, slice, *ctx)?,
            ExprKind::Slice { lower, upper, step } => match constant_slice([lower, upper, step]) {
                Some(slice) => emit!(self, span; LoadConst(slice)),
                None => {
                    self.slice_bounds(span, [lower, upper])?;
                    self.exprs(step.as_deref())?;
                    emit!(self, span; BuildSlice(if step.is_some() { 3 } else { 2 }));
                }
            },
            ExprKind::Starred { ctx: ExprContext::Store, .. } => {
                return Err(Error::at(span, "starred assignment target must be in a list or tuple"));
            }
            ExprKind::Starred { .. } => return Err(Error::at(span, "can't use starred expression here")),
            ExprKind::List { elts, ctx: ExprContext::Load } => self.display(span, Collection::List, 0, elts, None)?,
            ExprKind::Tuple { elts, ctx: ExprContext::Load } => self.display(span, Collection::Tuple, 0, elts, None)?,
            ExprKind::List { elts, ctx } | ExprKind::Tuple { elts, ctx } => match ctx {
                ExprContext::Store => self.unpack_to(span, elts)?,
                _ => self.exprs(elts)?,
            },
            ExprKind::Set { elts } => self.display(span, Collection::Set, 0, elts, None)?,
            ExprKind::Dict { keys, values } => self.dict_display(span, keys, values)?,
            ExprKind::JoinedStr { values } => self.joined_string(span, values)?,
            ExprKind::TemplateStr { values } => self.template(span, values)?,
            ExprKind::FormattedValue { value, conversion, format_spec } => {
                self.formatted_value(span, value, *conversion, format_spec.as_deref())?;
            }
            ExprKind::Interpolation { value, str, conversion, format_spec } => {
                self.interpolation(span, value, str, *conversion, format_spec.as_deref())?;
            }
            ExprKind::GeneratorExp { elt, generators } => {
                self.comprehension(expr, generators, Element::Yielded(elt))?
            }
            ExprKind::ListComp { elt, generators } => self.comprehension(expr, generators, Element::ListItem(elt))?,
            ExprKind::SetComp { elt, generators } => self.comprehension(expr, generators, Element::SetItem(elt))?,
            ExprKind::DictComp { key, value, generators } => {
                self.comprehension(expr, generators, Element::Pair(key, value))?
            }
            ExprKind::Yield { .. } if !self.scope().is_function_like() => {
                return Err(Error::at(span, "'yield' outside function"));
            }
            ExprKind::Yield { value } => {
                self.expr_or_none(span, value)?;
                self.yield_top(span);
            }
            ExprKind::YieldFrom { value } => {
                if !self.scope().is_function_like() {
                    return Err(Error::at(span, "'yield from' outside function"));
                } else if self.scope().is_coroutine {
                    return Err(Error::at(span, "'yield from' inside async function"));
                }
                self.expr(value)?;
                emit!(self, span; GetYieldFromIter);
                self.delegate(span, resume::AFTER_YIELD_FROM);
            }
            ExprKind::Await { value } => {
                self.expr(value)?;
                self.await_top(span, AwaitSite::Plain);
            }
        }
        Ok(())
    }

    fn expr_or_none(&mut self, span: Span, expr: Bound<'a>) -> Result<()> {
        match expr {
            Some(expr) => self.expr(expr)?,
            None => emit!(self, span; LoadConst(Constant::None)),
        }
        Ok(())
    }

    fn conditional(
        &mut self,
        test: &'a Expr,
        arms: [&'a Expr; 2],
        arm: impl Fn(&mut Self, &'a Expr) -> Result<()>,
    ) -> Result<()> {
        let [otherwise, end] = self.labels();
        self.jump_if(test, false, otherwise)?;
        arm(self, arms[0])?;
        emit!(self, NOWHERE; JumpNoInterrupt(end));
        self.place(otherwise);
        arm(self, arms[1])?;
        self.place(end);
        Ok(())
    }

    /// Leaves the last comparison's result. `link` consumes each earlier one, which lies above the shared operand.
    fn comparisons(
        &mut self,
        span: Span,
        left: &'a Expr,
        ops: &[CmpOp],
        rights: &'a [Expr],
        link: impl Fn(&mut Self),
    ) -> Result<()> {
        self.lint_identity_tests(span, left, ops, rights)?;
        self.expr(left)?;
        for (index, (op, right)) in ops.iter().zip(rights).enumerate() {
            let is_last = index + 1 == ops.len();
            self.expr(right)?;
            if !is_last {
                emit!(self, span; Swap(2), Copy(2));
            }
            match op {
                CmpOp::Is | CmpOp::IsNot => emit!(self, span; IsOp(*op == CmpOp::IsNot)),
                CmpOp::In | CmpOp::NotIn => emit!(self, span; ContainsOp(*op == CmpOp::NotIn)),
                CmpOp::Eq => emit!(self, span; CompareOp(CompareOp::Eq)),
                CmpOp::NotEq => emit!(self, span; CompareOp(CompareOp::Ne)),
                CmpOp::Lt => emit!(self, span; CompareOp(CompareOp::Lt)),
                CmpOp::LtE => emit!(self, span; CompareOp(CompareOp::Le)),
                CmpOp::Gt => emit!(self, span; CompareOp(CompareOp::Gt)),
                CmpOp::GtE => emit!(self, span; CompareOp(CompareOp::Ge)),
            }
            if !is_last {
                link(self);
            }
        }
        Ok(())
    }

    /// Jumps to `target` if the truth of `test` is `outcome`, testing each operand at most once.
    pub(super) fn jump_if(&mut self, test: &'a Expr, outcome: bool, target: Label) -> Result<()> {
        let span = test.span;
        let branch = |this: &mut Self| {
            emit!(this, span; ToBool);
            this.emit(span, if outcome { Opcode::PopJumpIfTrue } else { Opcode::PopJumpIfFalse }, target);
        };
        with_stack(|| {
            match &test.kind {
                ExprKind::UnaryOp { op: UnaryOp::Not, operand } => self.jump_if(operand, !outcome, target)?,
                ExprKind::BoolOp { op, values } if let [leading @ .., last] = &values[..] => {
                    let (decisive, end) = (*op == BoolOp::Or, self.label());
                    for value in leading {
                        self.jump_if(value, decisive, if decisive == outcome { target } else { end })?;
                    }
                    self.jump_if(last, outcome, target)?;
                    self.place(end);
                }
                ExprKind::IfExp { test, body, orelse } => {
                    self.conditional(test, [body, orelse], |this, arm| this.jump_if(arm, outcome, target))?;
                }
                ExprKind::Compare { left, ops, comparators } if ops.len() > 1 => {
                    let [failed, end] = self.labels();
                    self.comparisons(
                        span,
                        left,
                        ops,
                        comparators,
                        |this| emit!(this, span; ToBool, PopJumpIfFalse(failed)),
                    )?;
                    branch(self);
                    emit!(self, NOWHERE; JumpNoInterrupt(end));
                    self.place(failed);
                    emit!(self, span; PopTop);
                    if !outcome {
                        emit!(self, NOWHERE; Jump(target));
                    }
                    self.place(end);
                }
                _ => {
                    self.expr(test)?;
                    branch(self);
                }
            }
            Ok(())
        })
    }

    fn attribute(&mut self, span: Span, owner: &'a Expr, name: &Name, context: ExprContext) -> Result<()> {
        if context == ExprContext::Load {
            return self.load_attribute(span, owner, name, false);
        }
        if context == ExprContext::Store
            && matches!(&owner.kind, ExprKind::Name { id, .. } if &**id == "self")
            && let Some(class) =
                self.outer.iter_mut().rfind(|unit| self.symbols.scopes[unit.scope].kind == ScopeKind::Class)
        {
            class.static_attributes.insert(name.clone());
        }
        self.expr(owner)?;
        let (op, index) =
            (if context == ExprContext::Store { Opcode::StoreAttr } else { Opcode::DeleteAttr }, self.name_index(name));
        self.emit(attribute_span(span, span, name), op, index);
        Ok(())
    }

    fn subscript(&mut self, span: Span, value: &'a Expr, index: &'a Expr, context: ExprContext) -> Result<()> {
        if context == ExprContext::Load {
            self.lint_subscript(value, index)?;
        }
        self.expr(value)?;
        let bounds = simple_slice(index).filter(|_| context != ExprContext::Del);
        match bounds {
            Some(bounds) => self.slice_bounds(index.span, bounds)?,
            None => self.expr(index)?,
        }
        match (context, bounds) {
            (ExprContext::Load, Some(_)) => emit!(self, span; BinarySlice),
            (ExprContext::Load, None) => emit!(self, span; BinaryOp(BinaryOp::Subscript)),
            (ExprContext::Store, Some(_)) => emit!(self, span; StoreSlice),
            (ExprContext::Store, None) => emit!(self, span; StoreSubscr),
            (ExprContext::Del, _) => emit!(self, span; DeleteSubscr),
        }
        Ok(())
    }

    pub(super) fn slice_bounds(&mut self, span: Span, bounds: [Bound<'a>; 2]) -> Result<()> {
        bounds.into_iter().try_for_each(|bound| self.expr_or_none(span, bound))
    }

    pub(super) fn yield_top(&mut self, span: Span) {
        if self.scope().is_coroutine {
            emit!(self, span; CallIntrinsic1(Intrinsic1::AsyncGenWrap));
        }
        emit!(self, span; YieldValue(0), Resume(resume::AFTER_YIELD));
    }

    pub(super) fn await_top(&mut self, span: Span, site: AwaitSite) {
        emit!(self, span; GetAwaitable(site));
        self.delegate(span, resume::AFTER_AWAIT);
    }

    /// Pushes an asynchronous iterator's next item. Returns the label that `END_ASYNC_FOR` takes.
    pub(super) fn await_next_item(&mut self, span: Span, exhausted: Label) -> Label {
        emit!(self, span; SetupFinally(exhausted), GetAnext);
        let send = self.delegate(span, resume::AFTER_AWAIT);
        emit!(self, span; PopBlock);
        send
    }

    /// Runs the iterator on the stack to its end, passing on what it yields. Returns the label of the `SEND`.
    fn delegate(&mut self, span: Span, resumption: u32) -> Label {
        emit!(self, span; LoadConst(Constant::None));
        let (send, [thrown, done]) = (self.label_here(), self.labels());
        emit!(self, span; Send(done), SetupFinally(thrown), YieldValue(1));
        emit!(self, NOWHERE; PopBlock);
        emit!(self, span; Resume(resumption), JumpNoInterrupt(send));
        self.place(thrown);
        emit!(self, span; CleanupThrow);
        self.place(done);
        emit!(self, span; EndSend);
        send
    }
}
