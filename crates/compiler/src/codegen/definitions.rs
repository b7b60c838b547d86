//! Modules, functions, lambdas, classes, type aliases and type parameters.

use krait_bytecode::{Constant, Intrinsic1, Intrinsic2, function_attribute};
use krait_syntax::{
    Error, Result,
    ast::{Arguments, Expr, ExprKind, Keyword, Name, Span, Stmt, TypeParam, TypeParamKind},
};

use super::{Generator, NOWHERE, exceptions::Region, line_start, unit::Signature};
use crate::{
    constants, docstring,
    symbols::{CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, ScopeKind},
    tree::FunctionDef,
};

/// The parts of a `class` statement.
pub(super) struct ClassDef<'a> {
    pub name: &'a Name,
    pub bases: &'a [Expr],
    pub keywords: &'a [Keyword],
    pub body: &'a [Stmt],
    pub decorators: &'a [Expr],
    pub type_params: &'a [TypeParam],
}

fn first_line(stmt: &Stmt, decorators: &[Expr]) -> i32 {
    decorators.first().map_or(stmt.span, |decorator| decorator.span).lineno
}

impl<'a> Generator<'a, '_> {
    pub(super) fn module_body(&mut self, body: &'a [Stmt]) -> Result<()> {
        let span = body.first().map_or(line_start(1), |first| first.span);
        let start = self.unit.listing.instrs.len();
        if self.scope().has_conditional_annotations {
            emit!(self, span; BuildSet(0), StoreName(self.name_index(&CONDITIONAL_ANNOTATIONS.into())));
        }
        self.namespace_body(span, body)?;
        // A module's annotations can be read while it is still running.
        let end = self.unit.listing.instrs.len();
        self.define_annotate(span, "__annotate__")?;
        self.hoist(end, start);
        Ok(())
    }

    /// The statements of a module or class.
    fn namespace_body(&mut self, span: Span, body: &'a [Stmt]) -> Result<()> {
        if self.futures.annotations() && self.scope().has_annotations {
            emit!(self, span; SetupAnnotations);
        }
        match docstring::split(body) {
            (Some((text, span)), rest) if !self.echoes_expressions() => {
                emit!(self, span; LoadConst(docstring::clean(text)));
                self.store(NOWHERE, "__doc__");
                self.statements(rest)
            }
            _ => self.statements(body),
        }
    }

    /// Pushes the default values, and returns the function attributes that they are for.
    fn defaults(&mut self, span: Span, args: &'a Arguments) -> Result<u32> {
        let mut attributes = 0;
        if !args.defaults.is_empty() {
            self.exprs(&args.defaults)?;
            emit!(self, span; BuildTuple(args.defaults.len()));
            attributes |= function_attribute::DEFAULTS;
        }
        let mut count = 0;
        for (parameter, default) in args.kwonlyargs.iter().zip(&args.kw_defaults) {
            if let Some(default) = default {
                emit!(self, span; LoadConst(self.mangled_constant(&parameter.arg)));
                self.expr(default)?;
                count += 1;
            }
        }
        if count > 0 {
            emit!(self, span; BuildMap(count));
            attributes |= function_attribute::KWDEFAULTS;
        }
        Ok(attributes)
    }

    fn decorate_and_store(&mut self, span: Span, decorators: &[Expr], name: &str) {
        for decorator in decorators.iter().rev() {
            emit!(self, decorator.span; Call(0));
        }
        self.store(span, name);
    }

    pub(super) fn function_def(&mut self, stmt: &'a Stmt, function: FunctionDef<'a>) -> Result<()> {
        let FunctionDef { name, args, decorators, type_params, .. } = function;
        let (span, first_line) = (stmt.span, first_line(stmt, decorators));
        self.exprs(decorators)?;
        let mut attributes = self.defaults(span, args)?;
        // Defaults are evaluated outside the scope of the type parameters, and passed into it.
        let passed = attributes.count_ones() as usize;
        if !type_params.is_empty() {
            if passed == 2 {
                emit!(self, span; Swap(2));
            }
            self.enter_generic(stmt, name, first_line, passed);
            self.type_parameters(type_params)?;
            (0..passed).for_each(|index| emit!(self, span; LoadFast(index)));
        }
        attributes |= self.function_annotations(stmt, function)?;

        self.enter_unit(self.symbols.scope_of(stmt, ScopeKind::Function), name, first_line, Signature::of(args));
        let (docstring, body) = docstring::split(function.body);
        if let Some((text, _)) = docstring {
            self.unit.listing.constants.add(docstring::clean(text));
            self.unit.has_docstring = true;
        }
        if self.scope().is_generator || self.scope().is_coroutine {
            self.within(NOWHERE, Region::Inert, |this| this.statements(body))?;
            self.guard_stop_iteration();
        } else {
            self.statements(body)?;
        }
        emit!(self, NOWHERE; LoadConst(Constant::None));
        self.finish_function(span, attributes);

        if !type_params.is_empty() {
            emit!(self, span; Swap(2), CallIntrinsic2(Intrinsic2::SetFunctionTypeParams));
            self.call_generic(span, passed);
        }
        self.decorate_and_store(span, decorators, name);
        Ok(())
    }

    /// Wraps all of a generator so far in the handler that turns `StopIteration` into `RuntimeError`.
    pub(super) fn guard_stop_iteration(&mut self) {
        let (handler, end) = (self.label(), self.unit.listing.instrs.len());
        emit!(self, NOWHERE; SetupCleanup(handler));
        self.hoist(end, 0);
        emit!(self, NOWHERE; LoadConst(Constant::None), ReturnValue);
        self.place(handler);
        emit!(self, NOWHERE; CallIntrinsic1(Intrinsic1::StopIterationError), Reraise(1));
    }

    pub(super) fn lambda(&mut self, expr: &'a Expr, args: &'a Arguments, body: &'a Expr) -> Result<()> {
        let attributes = self.defaults(expr.span, args)?;
        self.enter_unit(
            self.symbols.scope_of(expr, ScopeKind::Function),
            "<lambda>",
            expr.span.lineno,
            Signature::of(args),
        );
        self.expr(body)?;
        if !self.scope().is_generator {
            emit!(self, body.span; ReturnValue, LoadConst(Constant::None));
        }
        self.finish_function(expr.span, attributes);
        Ok(())
    }

    pub(super) fn class_def(&mut self, stmt: &'a Stmt, class: ClassDef<'a>) -> Result<()> {
        let (span, first_line, is_generic) =
            (stmt.span, first_line(stmt, class.decorators), !class.type_params.is_empty());
        self.exprs(class.decorators)?;
        if is_generic {
            self.enter_generic(stmt, class.name, first_line, 0);
            self.type_parameters(class.type_params)?;
            self.store(span, ".type_params");
        }
        self.enter_unit(self.symbols.scope_of(stmt, ScopeKind::Class), class.name, first_line, Signature::default());
        self.class_body(class.body, is_generic)?;
        let code = self.finish_unit();
        emit!(self, span; LoadBuildClass, PushNull);
        self.make_function(span, code, 0);
        emit!(self, span; LoadConst(Constant::from(&**class.name)));
        if is_generic {
            self.load(span, ".type_params");
            emit!(self, span; CallIntrinsic1(Intrinsic1::SubscriptGeneric));
            self.store(span, ".generic_base");
        }
        self.call_with(span, 2, class.bases, is_generic.then_some(".generic_base"), class.keywords)?;
        if is_generic {
            self.call_generic(span, 0);
        }
        self.decorate_and_store(span, class.decorators, class.name);
        Ok(())
    }

    /// Leaves the `__class__` cell, or `None`, on the stack.
    fn class_body(&mut self, body: &'a [Stmt], is_generic: bool) -> Result<()> {
        let span = line_start(self.unit.first_line);
        self.load(span, "__name__");
        self.store(span, "__module__");
        emit!(self, span; LoadConst(Constant::from(&*self.unit.qualname)));
        self.store(span, "__qualname__");
        emit!(self, span; LoadConst(Constant::Int(span.lineno.into())));
        self.store(span, "__firstlineno__");
        if is_generic {
            self.load(span, ".type_params");
            self.store(span, "__type_params__");
        }
        if self.scope().needs_class_dict_cell {
            emit!(self, span; LoadLocals, StoreDeref(self.unit.cell(&CLASS_DICT_CELL.into())));
        }
        if self.scope().has_conditional_annotations {
            emit!(self, span; BuildSet(0), StoreDeref(self.unit.cell(&CONDITIONAL_ANNOTATIONS.into())));
        }
        self.namespace_body(span, body)?;
        self.define_annotate(span, "__annotate_func__")?;
        emit!(self, NOWHERE; LoadConst(constants::names(&self.unit.static_attributes)));
        self.store(NOWHERE, "__static_attributes__");
        if self.scope().needs_class_dict_cell {
            emit!(self, NOWHERE; LoadClosure(self.unit.cell(&CLASS_DICT_CELL.into())));
            self.store(NOWHERE, "__classdictcell__");
        }
        if self.scope().needs_class_cell {
            emit!(self, NOWHERE; LoadClosure(self.unit.cell(&CLASS_CELL.into())), Copy(1));
            self.store(NOWHERE, "__classcell__");
        } else {
            emit!(self, NOWHERE; LoadConst(Constant::None));
        }
        emit!(self, NOWHERE; ReturnValue, LoadConst(Constant::None));
        Ok(())
    }

    pub(super) fn type_alias(
        &mut self,
        stmt: &'a Stmt,
        target: &Expr,
        type_params: &'a [TypeParam],
        value: &'a Expr,
    ) -> Result<()> {
        let span = stmt.span;
        let ExprKind::Name { id: name, .. } = &target.kind else {
            return Err(Error::at(span, "TypeAlias with non-Name name"));
        };
        if type_params.is_empty() {
            emit!(self, span; LoadConst(Constant::from(&**name)), LoadConst(Constant::None));
        } else {
            self.enter_generic(stmt, name, span.lineno, 0);
            emit!(self, span; LoadConst(Constant::from(&**name)));
            self.type_parameters(type_params)?;
        }
        self.lazy_value(span, self.symbols.scope_of(stmt, ScopeKind::TypeAlias), name, value)?;
        emit!(self, span; BuildTuple(3), CallIntrinsic1(Intrinsic1::TypeAlias));
        if !type_params.is_empty() {
            self.call_generic(span, 0);
        }
        self.store(span, name);
        Ok(())
    }

    /// Starts the function in which a definition's type parameters are local variables.
    fn enter_generic(&mut self, stmt: &Stmt, name: &str, first_line: i32, arguments: usize) {
        let scope = self.symbols.scope_of(stmt, ScopeKind::TypeParameters);
        self.enter_unit(
            scope,
            &format!("<generic parameters of {name}>"),
            first_line,
            Signature::positional(arguments),
        );
    }

    fn call_generic(&mut self, span: Span, arguments: usize) {
        self.finish_function(span, 0);
        match arguments {
            0 => emit!(self, span; PushNull, Call(0)),
            _ => emit!(self, span; Swap(arguments + 1), Call(arguments - 1)),
        }
    }

    /// Binds each parameter, and pushes a tuple of them.
    fn type_parameters(&mut self, parameters: &'a [TypeParam]) -> Result<()> {
        let mut seen_default = false;
        for &TypeParam { ref kind, span } in parameters {
            let (name, bound, default, constructor) = match kind {
                TypeParamKind::TypeVar { name, bound, default_value } => {
                    (name, bound.as_deref(), default_value, Intrinsic1::TypeVar)
                }
                TypeParamKind::ParamSpec { name, default_value } => (name, None, default_value, Intrinsic1::ParamSpec),
                TypeParamKind::TypeVarTuple { name, default_value } => {
                    (name, None, default_value, Intrinsic1::TypeVarTuple)
                }
            };
            let lazy = |this: &mut Self, value: &'a Expr| {
                this.lazy_value(value.span, this.symbols.scope_of(value, ScopeKind::TypeVariable), name, value)
            };
            emit!(self, span; LoadConst(Constant::from(&**name)));
            if let Some(bound) = bound {
                lazy(self, bound)?;
                let is_tuple = matches!(bound.kind, ExprKind::Tuple { .. });
                emit!(self, span; CallIntrinsic2(if is_tuple { Intrinsic2::TypeVarWithConstraints } else { Intrinsic2::TypeVarWithBound }));
            } else {
                emit!(self, span; CallIntrinsic1(constructor));
            }
            if let Some(default) = default {
                lazy(self, default)?;
                emit!(self, span; CallIntrinsic2(Intrinsic2::SetTypeParamDefault));
                seen_default = true;
            } else if seen_default {
                return Err(Error::at(
                    span,
                    format!("non-default type parameter '{name}' follows default type parameter"),
                ));
            }
            emit!(self, span; Copy(1));
            self.store(span, name);
        }
        emit!(self, parameters[0].span; BuildTuple(parameters.len()));
        Ok(())
    }
}
