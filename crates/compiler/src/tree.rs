//! Views of the tree that several passes share.

use krait_syntax::ast::{Arguments, Expr, ExprKind, Name, Stmt, StmtKind, TypeParam};

/// A `def` or an `async def`.
#[derive(Clone, Copy)]
pub(crate) struct FunctionDef<'a> {
    pub name: &'a Name,
    pub args: &'a Arguments,
    pub body: &'a [Stmt],
    pub decorators: &'a [Expr],
    pub returns: Option<&'a Expr>,
    pub type_params: &'a [TypeParam],
    pub is_async: bool,
}

impl<'a> FunctionDef<'a> {
    pub fn of(stmt: &'a Stmt) -> Option<Self> {
        let (StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_params, .. }
        | StmtKind::AsyncFunctionDef { name, args, body, decorator_list, returns, type_params, .. }) = &stmt.kind
        else {
            return None;
        };
        let is_async = matches!(stmt.kind, StmtKind::AsyncFunctionDef { .. });
        Some(Self { name, args, body, decorators: decorator_list, returns: returns.as_deref(), type_params, is_async })
    }
}

/// The parameters that have annotations, in the order of `__annotations__`.
pub(crate) fn annotated_parameters(args: &Arguments) -> impl Iterator<Item = (&Name, &Expr)> {
    let all = args.args.iter().chain(&args.posonlyargs).chain(&args.vararg).chain(&args.kwonlyargs).chain(&args.kwarg);
    all.filter_map(|arg| Some((&arg.arg, arg.annotation.as_deref()?)))
}

/// Whether the statements inside this one might not run.
pub(crate) fn is_conditional(stmt: &Stmt) -> bool {
    use StmtKind::*;
    matches!(
        stmt.kind,
        For { .. }
            | AsyncFor { .. }
            | While { .. }
            | If { .. }
            | With { .. }
            | AsyncWith { .. }
            | Match { .. }
            | Try { .. }
            | TryStar { .. }
    )
}

pub(crate) fn is_starred(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Starred { .. })
}
