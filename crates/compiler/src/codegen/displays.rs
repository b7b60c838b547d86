//! Building and unpacking collections, f-strings and t-strings.

use krait_bytecode::{Constant, Conversion, Intrinsic1, Opcode};
use krait_syntax::{
    Error, Result,
    ast::{self, Expr, ExprKind, Span},
};

use super::Generator;
use crate::{constants, flow::MAX_OPERANDS, tree::is_starred};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Collection {
    List,
    Tuple,
    Set,
}

fn conversion(span: Span, character: i32) -> Result<Option<Conversion>> {
    Ok(Some(match u8::try_from(character) {
        Ok(b's') => Conversion::Str,
        Ok(b'r') => Conversion::Repr,
        Ok(b'a') => Conversion::Ascii,
        _ if character == -1 => return Ok(None),
        _ => return Err(Error::at(span, format!("Unrecognized conversion character {character}"))),
    }))
}

impl<'a> Generator<'a, '_> {
    /// Builds a collection of the `pushed` values on the stack, then `items`, then the variable `extra`.
    pub(super) fn display(
        &mut self,
        span: Span,
        kind: Collection,
        pushed: usize,
        items: &'a [Expr],
        extra: Option<&str>,
    ) -> Result<()> {
        let (build, add, extend) = match kind {
            Collection::Set => (Opcode::BuildSet, Opcode::SetAdd, Opcode::SetUpdate),
            _ => (Opcode::BuildList, Opcode::ListAppend, Opcode::ListExtend),
        };
        let length = pushed + items.len() + usize::from(extra.is_some());
        let Some(on_stack) = (if length > MAX_OPERANDS { Some(0) } else { items.iter().position(is_starred) }) else {
            self.exprs(items)?;
            extra.inspect(|name| self.load(span, name));
            self.emit(span, if kind == Collection::Tuple { Opcode::BuildTuple } else { build }, length);
            return Ok(());
        };
        self.exprs(&items[..on_stack])?;
        self.emit(span, build, pushed + on_stack);
        for item in &items[on_stack..] {
            let (value, op) =
                if let ExprKind::Starred { value, .. } = &item.kind { (&**value, extend) } else { (item, add) };
            self.expr(value)?;
            self.emit(span, op, 1);
        }
        if let Some(name) = extra {
            self.load(span, name);
            self.emit(span, add, 1);
        }
        if kind == Collection::Tuple {
            emit!(self, span; CallIntrinsic1(Intrinsic1::ListToTuple));
        }
        Ok(())
    }

    pub(super) fn dict_display(&mut self, span: Span, keys: &'a [Option<Expr>], values: &'a [Expr]) -> Result<()> {
        let mut start = 0;
        while start < keys.len() {
            // A run of plain items, or one `**` item, is merged into what has been built so far.
            let run = keys[start..].iter().take(MAX_OPERANDS / 2 + 2).take_while(|key| key.is_some()).count();
            if run > 0 {
                self.build_map(span, span, start..start + run, |this, index| {
                    this.exprs(keys[index].iter().chain([&values[index]]))
                })?;
            } else {
                if start == 0 {
                    emit!(self, span; BuildMap(0));
                }
                self.expr(&values[start])?;
            }
            if start > 0 || run == 0 {
                emit!(self, span; DictUpdate(1));
            }
            start += run.max(1);
        }
        if keys.is_empty() {
            emit!(self, span; BuildMap(0));
        }
        Ok(())
    }

    /// Builds a dict from the keys and values that `pair` pushes. `piecewise` is the span for adding them singly.
    pub(super) fn build_map<T>(
        &mut self,
        span: Span,
        piecewise: Span,
        mut items: impl ExactSizeIterator<Item = T>,
        pair: impl Fn(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        let count = items.len();
        if 2 * count > MAX_OPERANDS {
            emit!(self, piecewise; BuildMap(0));
            return items.try_for_each(|item| pair(self, item).map(|()| emit!(self, piecewise; MapAdd(1))));
        }
        items.try_for_each(|item| pair(self, item))?;
        emit!(self, span; BuildMap(count));
        Ok(())
    }

    /// Replaces a sequence by `length` values, the first on top. The one at `star` is a list of the surplus.
    pub(super) fn unpack(&mut self, span: Span, length: usize, star: Option<usize>, construct: &str) -> Result<()> {
        match star.map(|before| (before, length - before - 1)) {
            None => emit!(self, span; UnpackSequence(length)),
            Some((before @ ..256, after @ ..0x7F_FFFF)) => emit!(self, span; UnpackEx(after << 8 | before)),
            Some(_) => return Err(Error::at(span, format!("too many expressions in star-unpacking {construct}"))),
        }
        Ok(())
    }

    pub(super) fn unpack_to(&mut self, span: Span, targets: &'a [Expr]) -> Result<()> {
        let star = targets.iter().position(is_starred);
        self.unpack(span, targets.len(), star, "assignment")?;
        if star != targets.iter().rposition(is_starred) {
            return Err(Error::at(span, "multiple starred expressions in assignment"));
        }
        self.exprs(
            targets
                .iter()
                .map(|target| if let ExprKind::Starred { value, .. } = &target.kind { value } else { target }),
        )
    }

    pub(super) fn joined_string(&mut self, span: Span, parts: &'a [Expr]) -> Result<()> {
        if parts.len() > MAX_OPERANDS {
            emit!(self, span; LoadConst(Constant::from("")), LoadAttr(self.name_index(&"join".into()) << 1 | 1));
            self.display(span, Collection::List, 0, parts, None)?;
            emit!(self, span; Call(1));
            return Ok(());
        }
        self.exprs(parts)?;
        match parts.len() {
            0 => emit!(self, span; LoadConst(Constant::from(""))),
            1 => {}
            count => emit!(self, span; BuildString(count)),
        }
        Ok(())
    }

    pub(super) fn formatted_value(
        &mut self,
        span: Span,
        value: &'a Expr,
        character: i32,
        spec: Option<&'a Expr>,
    ) -> Result<()> {
        self.expr(value)?;
        if let Some(conversion) = conversion(span, character)? {
            emit!(self, span; ConvertValue(conversion));
        }
        self.exprs(spec)?;
        self.emit(span, if spec.is_some() { Opcode::FormatWithSpec } else { Opcode::FormatSimple }, 0);
        Ok(())
    }

    pub(super) fn template(&mut self, span: Span, parts: &'a [Expr]) -> Result<()> {
        let is_interpolation = |part: &Expr| matches!(part.kind, ExprKind::Interpolation { .. });
        let mut strings = 0;
        for between in parts.split(is_interpolation) {
            if between.is_empty() {
                emit!(self, span; LoadConst(Constant::from("")));
            }
            self.exprs(between)?;
            strings += between.len().max(1);
        }
        emit!(self, span; BuildTuple(strings));
        let interpolations = parts.iter().filter(|part| is_interpolation(part));
        self.exprs(interpolations.clone())?;
        emit!(self, span; BuildTuple(interpolations.count()), BuildTemplate);
        Ok(())
    }

    pub(super) fn interpolation(
        &mut self,
        span: Span,
        value: &'a Expr,
        source: &ast::Constant,
        character: i32,
        spec: Option<&'a Expr>,
    ) -> Result<()> {
        self.expr(value)?;
        emit!(self, span; LoadConst(constants::from_literal(source)));
        self.exprs(spec)?;
        let operands = if spec.is_some() { 3 } else { 2 };
        emit!(self, span; BuildInterpolation(conversion(span, character)?.map_or(0, u32::from) << 2 | operands));
        Ok(())
    }
}
