//! The targets of assignment and deletion, which are parsed as expressions and then converted.

use super::{mistakes::describe, *};

/// The first part of `expr` that cannot be a target in the given context.
pub(super) fn invalid_part(expr: &Expr, ctx: ExprContext) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Name { .. } | ExprKind::Attribute { .. } | ExprKind::Subscript { .. } => None,
        ExprKind::List { elts, .. } | ExprKind::Tuple { elts, .. } => {
            elts.iter().find_map(|elt| invalid_part(elt, ctx))
        }
        ExprKind::Starred { value, .. } if ctx == ExprContext::Store => invalid_part(value, ctx),
        _ => Some(expr),
    }
}

/// Whether `expr` can be annotated or assigned with an operator.
pub(super) fn is_single_target(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Name { .. } | ExprKind::Attribute { .. } | ExprKind::Subscript { .. })
}

pub(super) fn into_target(mut expr: Expr, ctx: ExprContext) -> Option<Expr> {
    require(invalid_part(&expr, ctx).is_none())?;
    set_context(&mut expr, ctx);
    Some(expr)
}

fn set_context(expr: &mut Expr, context: ExprContext) {
    match &mut expr.kind {
        ExprKind::Name { ctx, .. } | ExprKind::Attribute { ctx, .. } | ExprKind::Subscript { ctx, .. } => {
            *ctx = context
        }
        ExprKind::List { elts, ctx } | ExprKind::Tuple { elts, ctx } => {
            *ctx = context;
            elts.iter_mut().for_each(|elt| set_context(elt, context));
        }
        ExprKind::Starred { value, ctx } => {
            *ctx = context;
            set_context(value, context);
        }
        _ => {}
    }
}

impl Parser<'_> {
    /// One target of a `for` or `with`.
    pub(super) fn target(&mut self) -> Option<Expr> {
        let expr = if self.at(Tok::Star) { self.starred(Self::primary) } else { self.primary() };
        into_target(expr?, ExprContext::Store)
    }

    pub(super) fn targets(&mut self) -> Option<Expr> {
        into_target(self.tuple_or_single(Self::target)?, ExprContext::Store)
    }

    /// Reports the part of `expr` that cannot be a target, if there is one.
    pub(super) fn refuse_target(&mut self, expr: &Expr, ctx: ExprContext) -> Option<()> {
        let part = invalid_part(expr, ctx)?;
        let verb = if ctx == ExprContext::Del { "delete" } else { "assign to" };
        self.fail(part.span, &format!("cannot {verb} {}", describe(part)))
    }

    /// Reads `targets in iterable` as an expression, in which the last target is the left of a comparison.
    pub(super) fn invalid_loop_target(&mut self) -> Option<()> {
        fn invalid(expr: &Expr) -> Option<&Expr> {
            match &expr.kind {
                ExprKind::Compare { left, ops, .. } => require(ops[0] == CmpOp::In).and_then(|()| invalid(left)),
                ExprKind::List { elts, .. } | ExprKind::Tuple { elts, .. } => elts.iter().find_map(invalid),
                ExprKind::Starred { value, .. } => invalid(value),
                _ => invalid_part(expr, ExprContext::Store),
            }
        }
        let whole = self.star_expressions()?;
        self.refuse_target(invalid(&whole)?, ExprContext::Store)
    }
}
