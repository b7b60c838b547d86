//! Finding and dedenting docstrings.

use krait_bytecode::Constant;
use krait_syntax::ast::{self, ExprKind, Span, Stmt, StmtKind, Text};

use crate::constants::string;

const TAB_WIDTH: usize = 8;

/// A body's docstring and its other statements.
pub(crate) fn split(body: &[Stmt]) -> (Option<(&Text, Span)>, &[Stmt]) {
    if let [Stmt { kind: StmtKind::Expr { value: first }, .. }, rest @ ..] = body
        && let ExprKind::Constant { value: ast::Constant::Str(text), .. } = &first.kind
    {
        return (Some((text, first.span)), rest);
    }
    (None, body)
}

/// The value of `__doc__`: tabs expanded, and without the first line's indentation or the margin of the others.
pub(crate) fn clean(text: &Text) -> Constant {
    let (mut expanded, mut column) = (Vec::with_capacity(text.as_bytes().len()), 0);
    for &byte in text.as_bytes() {
        if byte == b'\t' {
            expanded.resize(expanded.len() + TAB_WIDTH - column % TAB_WIDTH, b' ');
        } else {
            expanded.push(byte);
        }
        column = if matches!(byte, b'\t' | b'\n' | b'\r') { 0 } else { column + usize::from(byte & 0xC0 != 0x80) };
    }
    let indent = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
    let mut lines = expanded.split_inclusive(|&byte| byte == b'\n');
    let mut cleaned = lines.next().map_or(Vec::new(), |first| first[indent(first)..].to_vec());
    let margin =
        lines.clone().filter(|line| !matches!(&line[indent(line)..], b"\n" | b"")).map(indent).min().unwrap_or(0);
    lines.for_each(|line| cleaned.extend_from_slice(&line[indent(line).min(margin)..]));
    string(cleaned)
}
