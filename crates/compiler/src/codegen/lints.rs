//! Warnings about expressions that are certain to be mistakes.

use krait_syntax::{
    Result,
    ast::{CmpOp, Constant, Expr, ExprKind, Span},
};

use super::Generator;

/// The name of an expression's type, where its syntax decides it.
fn evident_type(expr: &Expr) -> Option<&'static str> {
    Some(match &expr.kind {
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::List { .. } | ExprKind::ListComp { .. } => "list",
        ExprKind::Dict { .. } | ExprKind::DictComp { .. } => "dict",
        ExprKind::Set { .. } | ExprKind::SetComp { .. } => "set",
        ExprKind::GeneratorExp { .. } => "generator",
        ExprKind::Lambda { .. } => "function",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "str",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => "string.templatelib.Template",
        ExprKind::Constant { value, .. } => match value {
            Constant::None => "NoneType",
            Constant::Ellipsis => "ellipsis",
            Constant::Bool(_) => "bool",
            Constant::Int(_) => "int",
            Constant::Float(_) => "float",
            Constant::Complex { .. } => "complex",
            Constant::Str(_) => "str",
            Constant::Bytes(_) => "bytes",
            Constant::Tuple(_) => "tuple",
            Constant::FrozenSet(_) => "frozenset",
        },
        _ => return None,
    })
}

/// The type of a literal whose identity is an accident of the implementation.
fn unidentifiable_type(expr: &Expr) -> Option<&'static str> {
    let is_constant = |expr: &Expr| matches!(expr.kind, ExprKind::Constant { .. });
    match &expr.kind {
        ExprKind::Constant { value: Constant::None | Constant::Ellipsis | Constant::Bool(_), .. } => None,
        ExprKind::Tuple { elts, .. } if elts.iter().all(is_constant) => Some("tuple"),
        _ => evident_type(expr).filter(|_| is_constant(expr)),
    }
}

impl Generator<'_, '_> {
    fn suggest_comma(&mut self, span: Span, problem: String) -> Result<()> {
        self.warner.warn(span, problem + "; perhaps you missed a comma?")
    }

    pub(super) fn lint_callee(&mut self, callee: &Expr) -> Result<()> {
        match evident_type(callee) {
            None | Some("function") => Ok(()),
            Some(name) => self.suggest_comma(callee.span, format!("'{name}' object is not callable")),
        }
    }

    pub(super) fn lint_subscript(&mut self, value: &Expr, index: &Expr) -> Result<()> {
        match (evident_type(value), evident_type(index)) {
            (None | Some("dict"), _) | (Some("str" | "bytes" | "tuple" | "list"), None | Some("int" | "bool")) => {
                Ok(())
            }
            (Some(name @ ("str" | "bytes" | "tuple" | "list")), Some(index)) => {
                self.suggest_comma(value.span, format!("{name} indices must be integers or slices, not {index}"))
            }
            (Some(name), _) => self.suggest_comma(value.span, format!("'{name}' object is not subscriptable")),
        }
    }

    pub(super) fn lint_identity_tests(&mut self, span: Span, first: &Expr, ops: &[CmpOp], rest: &[Expr]) -> Result<()> {
        for ((left, op), right) in [first].into_iter().chain(rest).zip(ops).zip(rest) {
            let (written, meant) = match op {
                CmpOp::Is => ("is", "=="),
                CmpOp::IsNot => ("is not", "!="),
                _ => continue,
            };
            if let Some(name) = unidentifiable_type(left).or(unidentifiable_type(right)) {
                return self
                    .warner
                    .warn(span, format!("\"{written}\" with '{name}' literal. Did you mean \"{meant}\"?"));
            }
        }
        Ok(())
    }

    pub(super) fn lint_assertion(&mut self, span: Span, test: &Expr) -> Result<()> {
        let always_true = match &test.kind {
            ExprKind::Tuple { elts, .. } => !elts.is_empty(),
            ExprKind::Constant { value: Constant::Tuple(items), .. } => !items.is_empty(),
            _ => false,
        };
        if always_true {
            self.warner.warn(span, "assertion is always true, perhaps remove parentheses?".into())
        } else {
            Ok(())
        }
    }
}
