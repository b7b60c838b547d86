//! Calls, and the attribute loads that may be the start of one.

use foldhash::HashSet;
use krait_bytecode::{CommonConstant, Constant, Intrinsic1, Opcode};
use krait_syntax::{
    Error, Result,
    ast::{Expr, ExprContext, ExprKind, Keyword, Name, Span},
};

use super::{Generator, Label, NOWHERE, displays::Collection, expressions::attribute_span};
use crate::{
    constants,
    flow::MAX_OPERANDS,
    symbols::{Binding, CLASS_CELL, ScopeKind, SymbolTable, usage},
    tree::is_starred,
};

fn check_keywords(keywords: &[Keyword]) -> Result<()> {
    let mut seen = HashSet::default();
    for keyword in keywords {
        if let Some(name) = keyword.arg.as_ref().filter(|&name| !seen.insert(name)) {
            return Err(Error::at(keyword.span, format!("keyword argument repeated: {name}")));
        }
    }
    Ok(())
}

fn unpacks(args: &[Expr], keywords: &[Keyword]) -> bool {
    args.iter().any(is_starred) || keywords.iter().any(|keyword| keyword.arg.is_none())
}

impl<'a> Generator<'a, '_> {
    pub(super) fn call(
        &mut self,
        span: Span,
        callee: &'a Expr,
        args: &'a [Expr],
        keywords: &'a [Keyword],
    ) -> Result<()> {
        if let ExprKind::Attribute { value: owner, attr, .. } = &callee.kind
            && !self.is_imported(owner)
            && args.len() + keywords.len() + usize::from(!keywords.is_empty()) < MAX_OPERANDS
            && !unpacks(args, keywords)
        {
            check_keywords(keywords)?;
            self.load_attribute(callee.span, owner, attr, true)?;
            self.exprs(args)?;
            let names_span = attribute_span(callee.span, callee.span, attr);
            return self.finish_call(attribute_span(span, callee.span, attr), names_span, args.len(), keywords);
        }
        self.lint_callee(callee)?;
        self.expr(callee)?;
        let end = self.label();
        if let (ExprKind::Name { id, .. }, [argument], []) = (&callee.kind, args, keywords)
            && matches!(argument.kind, ExprKind::GeneratorExp { .. })
            && !self.symbols.scopes[self.symbols.scope_of(argument, ScopeKind::Function)].is_coroutine
        {
            self.inline_consumer(callee.span, id, argument, end)?;
        }
        emit!(self, callee.span; PushNull);
        self.call_with(span, 0, args, None, keywords)?;
        self.place(end);
        Ok(())
    }

    /// An attribute of a module is rarely a method.
    fn is_imported(&self, expr: &Expr) -> bool {
        matches!(&expr.kind, ExprKind::Name { id, .. } if self.symbols.scopes[SymbolTable::MODULE].symbol(id).has(usage::IMPORT))
    }

    /// Runs `all`, `any` or `tuple` of a generator expression as a loop, if the callee on the stack is that builtin.
    fn inline_consumer(&mut self, span: Span, name: &str, generator: &'a Expr, end: Label) -> Result<()> {
        use CommonConstant::{All, Any, Tuple};
        let Some(builtin) = [All, Any, Tuple].into_iter().find(|builtin| builtin.name() == name) else { return Ok(()) };
        let [shadowed, exhausted] = self.labels();
        emit!(self, span; Copy(1), LoadCommonConstant(builtin), IsOp(0), PopJumpIfFalse(shadowed), PopTop);
        if builtin == Tuple {
            emit!(self, span; BuildList(0));
        }
        self.expr(generator)?;
        let start = self.label_here();
        emit!(self, span; ForIter(exhausted));
        if builtin == Tuple {
            emit!(self, span; ListAppend(2), Jump(start));
        } else {
            emit!(self, span; ToBool);
            self.emit(span, if builtin == All { Opcode::PopJumpIfTrue } else { Opcode::PopJumpIfFalse }, start);
            emit!(self, NOWHERE; PopIter);
            emit!(self, span; LoadConst(Constant::Bool(builtin == Any)), Jump(end));
        }
        self.place(exhausted);
        emit!(self, NOWHERE; EndFor, PopIter);
        match builtin {
            Tuple => emit!(self, span; CallIntrinsic1(Intrinsic1::ListToTuple), Jump(end)),
            _ => emit!(self, span; LoadConst(Constant::Bool(builtin == All)), Jump(end)),
        }
        self.place(shadowed);
        Ok(())
    }

    /// Calls the callable under `pushed` arguments, adding `args`, then the variable `extra`, then `keywords`.
    pub(super) fn call_with(
        &mut self,
        span: Span,
        pushed: usize,
        args: &'a [Expr],
        extra: Option<&str>,
        keywords: &'a [Keyword],
    ) -> Result<()> {
        check_keywords(keywords)?;
        if args.len() + 2 * keywords.len() <= MAX_OPERANDS && !unpacks(args, keywords) {
            self.exprs(args)?;
            extra.inspect(|name| self.load(span, name));
            return self.finish_call(span, span, pushed + args.len() + usize::from(extra.is_some()), keywords);
        }
        match args {
            [Expr { kind: ExprKind::Starred { value, .. }, .. }] if pushed == 0 => self.expr(value)?,
            _ => self.display(span, Collection::Tuple, pushed, args, extra)?,
        }
        for (index, run) in keywords.chunk_by(|a, b| a.arg.is_some() && b.arg.is_some()).enumerate() {
            if let [Keyword { arg: None, value, .. }] = run {
                if index == 0 {
                    emit!(self, span; BuildMap(0));
                }
                self.expr(value)?;
            } else {
                self.build_map(span, NOWHERE, run.iter(), |this, keyword| {
                    emit!(this, span; LoadConst(Constant::from(keyword.arg.as_deref().unwrap_or_default())));
                    this.expr(&keyword.value)
                })?;
            }
            if index > 0 || run[0].arg.is_none() {
                emit!(self, span; DictMerge(1));
            }
        }
        if keywords.is_empty() {
            emit!(self, span; PushNull);
        }
        emit!(self, span; CallFunctionEx);
        Ok(())
    }

    fn finish_call(&mut self, span: Span, names_span: Span, positional: usize, keywords: &'a [Keyword]) -> Result<()> {
        if keywords.is_empty() {
            emit!(self, span; Call(positional));
        } else {
            self.exprs(keywords.iter().map(|keyword| &keyword.value))?;
            emit!(self, names_span; LoadConst(constants::names(keywords.iter().flat_map(|keyword| &keyword.arg))));
            emit!(self, span; CallKw(positional + keywords.len()));
        }
        Ok(())
    }

    /// Pushes an attribute, or for a method a callable and its `self`.
    pub(super) fn load_attribute(&mut self, span: Span, owner: &'a Expr, name: &Name, is_method: bool) -> Result<()> {
        let access = attribute_span(span, span, name);
        let Some((callee, args)) = self.plain_super_call(owner).filter(|_| &**name != CLASS_CELL) else {
            self.expr(owner)?;
            emit!(self, access; LoadAttr(self.name_index(name) << 1 | u32::from(is_method)));
            return Ok(());
        };
        self.expr(callee)?;
        self.exprs(args)?;
        if args.is_empty() {
            self.load(owner.span, CLASS_CELL);
            self.variable(owner.span, &self.unit.locals[0].clone(), ExprContext::Load);
        }
        emit!(self, span; LoadSuperAttr(self.name_index(name) << 2 | u32::from(!args.is_empty()) << 1 | u32::from(is_method)));
        emit!(self, access; Nop);
        Ok(())
    }

    /// The callee and arguments of a call that is very likely to the builtin `super`, with no or two arguments.
    fn plain_super_call(&self, expr: &'a Expr) -> Option<(&'a Expr, &'a [Expr])> {
        let ExprKind::Call { func, args, keywords } = &expr.kind else { return None };
        let is_plain = matches!(&func.kind, ExprKind::Name { id, .. } if &**id == "super")
            && keywords.is_empty()
            && self.scope().symbol("super").binding == Binding::GlobalImplicit
            && self.symbols.scopes[SymbolTable::MODULE].symbol("super").binding == Binding::Unknown
            && match args.len() {
                0 => self.unit.signature.positional > 0 && self.captured_binding(CLASS_CELL) == Binding::Free,
                count => count == 2 && !unpacks(args, keywords),
            };
        is_plain.then_some((func, args))
    }
}
