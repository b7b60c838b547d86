//! The first pass over the tree: bounds its depth, warns about jumps out of `finally`, and makes the rewrites that
//! `ast.parse(optimize=...)` shows.

use krait_bytecode::BinaryOp;
use krait_syntax::{
    Error, Result,
    ast::{Constant, Expr, ExprContext, ExprKind, Mod, Operator, Pattern, PatternKind, Span, Stmt, StmtKind, Text},
    ast::{UnaryOp, VisitorMut, Walk},
};

use crate::{MAX_TREE_DEPTH, Warner, constants, docstring, fold, future::Futures, tree::is_starred};

/// What a `return`, `break` or `continue` would leave first.
#[derive(Clone, Copy, Default)]
struct Exits {
    return_leaves_finally: bool,
    break_leaves_finally: bool,
}

struct Preprocessor<'a, 'w> {
    optimize: u8,
    rewrite: bool,
    string_annotations: bool,
    warner: &'a mut Warner<'w>,
    exits: Exits,
    depth: usize,
    outcome: Result<()>,
}

/// Docstrings go at level 2 of `optimize` even if `rewrite` is off.
pub(crate) fn run(module: &mut Mod, futures: Futures, optimize: u8, rewrite: bool, warner: &mut Warner) -> Result<()> {
    let string_annotations = futures.annotations();
    let mut pass = Preprocessor {
        optimize,
        rewrite,
        string_annotations,
        warner,
        exits: Exits::default(),
        depth: 0,
        outcome: Ok(()),
    };
    match module {
        Mod::Module { body, .. } => pass.definition_body(body),
        _ => module.accept_mut(&mut pass),
    }
    pass.outcome
}

impl Preprocessor<'_, '_> {
    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.depth >= MAX_TREE_DEPTH {
            self.outcome = Err(Error::too_deep());
        }
        if self.outcome.is_ok() {
            self.depth += 1;
            visit(self);
            self.depth -= 1;
        }
    }

    fn with_exits(&mut self, exits: Exits, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.exits, exits);
        visit(self);
        self.exits = outer;
    }

    fn annotation(&mut self, annotation: &mut impl Walk) {
        let rewrite = self.rewrite;
        self.rewrite &= !self.string_annotations;
        annotation.accept_mut(self);
        self.rewrite = rewrite;
    }

    fn definition_body(&mut self, body: &mut Vec<Stmt>) {
        let mut documented = docstring::split(body).0.is_some();
        if documented && self.optimize >= 2 {
            documented = false;
            if let [only] = &mut body[..] {
                let Span { lineno, col_offset, .. } = only.span;
                let span =
                    Span { lineno, col_offset, end_lineno: lineno, end_col_offset: col_offset.saturating_add(4) };
                *only = Stmt { kind: StmtKind::Pass, span };
            } else {
                body.remove(0);
            }
        }
        body.accept_mut(self);
        // A string that has come to be first must not pass for a docstring.
        if !documented
            && docstring::split(body).0.is_some()
            && let Stmt { kind: StmtKind::Expr { value }, span } = &mut body[0]
        {
            let text = Expr { kind: value.take_kind(), span: value.span };
            **value = Expr { kind: ExprKind::JoinedStr { values: vec![text] }, span: *span };
        }
    }

    fn statement(&mut self, stmt: &mut Stmt) {
        let escaping = match stmt.kind {
            StmtKind::Return { .. } if self.exits.return_leaves_finally => Some("return"),
            StmtKind::Break if self.exits.break_leaves_finally => Some("break"),
            StmtKind::Continue if self.exits.break_leaves_finally => Some("continue"),
            _ => None,
        };
        if let Some(keyword) = escaping {
            self.outcome = self.warner.warn(stmt.span, format!("'{keyword}' in a 'finally' block"));
        }
        let in_loop = Exits { break_leaves_finally: false, ..self.exits };
        match &mut stmt.kind {
            StmtKind::FunctionDef { args, body, decorator_list, returns, type_params, .. }
            | StmtKind::AsyncFunctionDef { args, body, decorator_list, returns, type_params, .. } => {
                for parameters in [&mut args.posonlyargs, &mut args.args, &mut args.kwonlyargs] {
                    self.annotation(parameters);
                }
                self.annotation(&mut args.vararg);
                self.annotation(&mut args.kwarg);
                self.annotation(returns);
                args.defaults.accept_mut(self);
                args.kw_defaults.accept_mut(self);
                decorator_list.accept_mut(self);
                type_params.accept_mut(self);
                self.with_exits(Exits::default(), |pass| pass.definition_body(body));
            }
            StmtKind::ClassDef { bases, keywords, body, decorator_list, type_params, .. } => {
                bases.accept_mut(self);
                keywords.accept_mut(self);
                decorator_list.accept_mut(self);
                type_params.accept_mut(self);
                self.definition_body(body);
            }
            StmtKind::AnnAssign { target, annotation, value, .. } => {
                target.accept_mut(self);
                self.annotation(annotation);
                value.accept_mut(self);
            }
            StmtKind::For { target, iter, body, orelse, .. }
            | StmtKind::AsyncFor { target, iter, body, orelse, .. } => {
                target.accept_mut(self);
                iter.accept_mut(self);
                self.with_exits(in_loop, |pass| body.accept_mut(pass));
                orelse.accept_mut(self);
            }
            StmtKind::While { test, body, orelse } => {
                test.accept_mut(self);
                self.with_exits(in_loop, |pass| body.accept_mut(pass));
                orelse.accept_mut(self);
            }
            StmtKind::Try { body, handlers, orelse, finalbody }
            | StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                body.accept_mut(self);
                handlers.accept_mut(self);
                orelse.accept_mut(self);
                let in_finally = Exits { return_leaves_finally: true, break_leaves_finally: true };
                self.with_exits(in_finally, |pass| finalbody.accept_mut(pass));
            }
            _ => stmt.walk_mut(self),
        }
    }
}

impl VisitorMut for Preprocessor<'_, '_> {
    fn visit_stmt(&mut self, stmt: &mut Stmt) {
        self.descend(|pass| pass.statement(stmt));
    }

    fn visit_expr(&mut self, expr: &mut Expr) {
        self.descend(|pass| expr.walk_mut(pass));
        match &mut expr.kind {
            _ if !self.rewrite => {}
            ExprKind::Name { id, ctx: ExprContext::Load } if &**id == "__debug__" => {
                expr.kind = literal(Constant::Bool(self.optimize == 0));
            }
            ExprKind::BinOp { left, op: Operator::Mod, right } => {
                if let ExprKind::Constant { value: Constant::Str(format), .. } = &left.kind
                    && let ExprKind::Tuple { elts, .. } = &mut right.kind
                    && let Some(values) = interpolate(format, elts)
                {
                    expr.kind = ExprKind::JoinedStr { values };
                }
            }
            _ => {}
        }
    }

    fn visit_pattern(&mut self, pattern: &mut Pattern) {
        self.descend(|pass| pattern.walk_mut(pass));
        match &mut pattern.kind {
            _ if !self.rewrite => {}
            PatternKind::MatchValue { value } => fold_number(value),
            PatternKind::MatchMapping { keys, .. } => keys.iter_mut().for_each(fold_number),
            _ => {}
        }
    }
}

fn literal(value: Constant) -> ExprKind {
    ExprKind::Constant { value, kind: None }
}

/// Makes `-1` or `1 + 2j` in a pattern a single constant.
fn fold_number(expr: &mut Expr) {
    let plain = |expr: &Expr| match &expr.kind {
        ExprKind::Constant { value, .. } => Some(constants::from_literal(value)),
        _ => None,
    };
    let signed = |expr: &Expr| match &expr.kind {
        ExprKind::UnaryOp { op: UnaryOp::USub, operand } => fold::negative(&plain(operand)?),
        _ => plain(expr),
    };
    let value = match &expr.kind {
        ExprKind::BinOp { left, op: op @ (Operator::Add | Operator::Sub), right } => {
            let op = if *op == Operator::Add { BinaryOp::Add } else { BinaryOp::Subtract };
            signed(left).zip(plain(right)).and_then(|(left, right)| fold::binary(op, &left, &right))
        }
        _ => signed(expr),
    };
    expr.kind = literal(match value {
        Some(krait_bytecode::Constant::Int(value)) => Constant::Int(value),
        Some(krait_bytecode::Constant::Float(value)) => Constant::Float(value),
        Some(krait_bytecode::Constant::Complex(real, imag)) => Constant::Complex { real, imag },
        _ => return,
    });
}

/// The parts of the f-string that equals `format % arguments`, if it uses only `%s`, `%r` and `%a`.
/// The arguments are moved out only on success.
fn interpolate(format: &Text, arguments: &mut Vec<Expr>) -> Option<Vec<Expr>> {
    let mut rest = format.as_bytes();
    let (mut fields, mut text) = (Vec::new(), Vec::new());
    while let [byte, tail @ ..] = rest {
        rest = tail;
        if *byte == b'%' && rest.first() != Some(&b'%') {
            fields.push((std::mem::take(&mut text), parse_field(&mut rest)?));
        } else {
            text.push(*byte);
            rest = &rest[usize::from(*byte == b'%')..];
        }
    }
    if fields.len() != arguments.len() || arguments.iter().any(is_starred) {
        return None;
    }
    let nowhere = Span { lineno: -1, col_offset: -1, end_lineno: -1, end_col_offset: -1 };
    let piece = |text: Vec<u8>| {
        (!text.is_empty()).then(|| Expr { kind: literal(Constant::Str(Text::from_encoded(text))), span: nowhere })
    };
    let mut values = Vec::new();
    for ((before, (conversion, spec)), argument) in fields.into_iter().zip(arguments.drain(..)) {
        values.extend(piece(before));
        let (span, format_spec) = (argument.span, piece(spec.into_bytes()).map(Box::new));
        values
            .push(Expr { kind: ExprKind::FormattedValue { value: Box::new(argument), conversion, format_spec }, span });
    }
    values.extend(piece(text));
    Some(values)
}

/// Reads what follows a `%`, giving the conversion and the equivalent format specification.
fn parse_field(rest: &mut &[u8]) -> Option<(i32, String)> {
    let mut take = |allowed: &[u8], limit: usize| {
        let length = rest.iter().take(limit).take_while(|byte| allowed.contains(byte)).count();
        rest.split_off(..length).unwrap_or_default()
    };
    let number = |digits: &[u8]| digits.iter().fold(0, |number, digit| number * 10 + (digit - b'0'));
    let left_aligned = take(b"-+ #0", usize::MAX).contains(&b'-');
    let mut spec = match number(take(b"0123456789", 2)) {
        0 => String::new(),
        width if left_aligned => width.to_string(),
        width => format!(">{width}"),
    };
    if !take(b".", 1).is_empty() {
        spec += &format!(".{}", number(take(b"0123456789", 2)));
    }
    Some((i32::from(*take(b"sra", 1).first()?), spec))
}
