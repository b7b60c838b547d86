//! Annotations and other lazily evaluated expressions, which become functions of the wanted `annotationlib.Format`.

use krait_bytecode::{CommonConstant, CompareOp, Constant, function_attribute};
use krait_syntax::{
    Result,
    ast::{Expr, ExprKind, Name, Span, Stmt},
    with_stack,
};

use super::{Generator, unit::Signature};
use crate::{
    constants::{integer, string},
    symbols::{CONDITIONAL_ANNOTATIONS, ScopeId, ScopeKind},
    tree::{FunctionDef, annotated_parameters},
};

const FORMAT_VALUE: usize = 1;
/// `VALUE_WITH_FAKE_GLOBALS`. `annotationlib` derives the later formats from it.
const LAST_COMPILED_FORMAT: usize = 2;

/// The annotation of a module's or class's variable.
pub(super) struct Deferred<'a> {
    span: Span,
    name: &'a Name,
    annotation: &'a Expr,
    /// The number that the statement adds to `__conditional_annotations__` when it runs.
    condition: Option<usize>,
}

impl<'a> Generator<'a, '_> {
    fn enter_lazy(&mut self, span: Span, scope: ScopeId, name: &str) {
        self.enter_unit(scope, name, span.lineno, Signature { positional_only: 1, ..Signature::positional(1) });
        let supported = self.label();
        emit!(self, span; LoadFast(0), LoadConst(integer(LAST_COMPILED_FORMAT)), CompareOp(CompareOp::Gt), PopJumpIfFalse(supported));
        emit!(self, span; LoadCommonConstant(CommonConstant::NotImplementedError), RaiseVarargs(1));
        self.place(supported);
    }

    /// Evaluates an expression that may be `*Ts`.
    fn unpacked_expr(&mut self, span: Span, expr: &'a Expr) -> Result<()> {
        let ExprKind::Starred { value, .. } = &expr.kind else { return self.expr(expr) };
        self.expr(value)?;
        emit!(self, span; UnpackSequence(1));
        Ok(())
    }

    /// Pushes the function that evaluates a type alias, or a type parameter's bound or default.
    pub(super) fn lazy_value(&mut self, span: Span, scope: ScopeId, name: &str, value: &'a Expr) -> Result<()> {
        emit!(self, span; LoadConst(Constant::Tuple([integer(FORMAT_VALUE)].into())));
        self.enter_lazy(span, scope, name);
        self.unpacked_expr(span, value)?;
        emit!(self, span; ReturnValue, LoadConst(Constant::None));
        self.finish_function(span, function_attribute::DEFAULTS);
        Ok(())
    }

    fn finish_annotate(&mut self, span: Span) {
        emit!(self, span; ReturnValue, LoadConst(Constant::None));
        let mut code = self.finish_unit();
        // Inside, the parameter has a name that no annotation can mention.
        code.local_names[0] = "format".into();
        self.make_function(span, code, 0);
    }

    fn annotation_text(&mut self, annotation: &Expr) {
        emit!(self, annotation.span; LoadConst(string(krait_syntax::unparse(annotation).into_bytes())));
    }

    /// Pushes a function's `__annotate__` if it has one, and returns the function attribute for it.
    pub(super) fn function_annotations(&mut self, stmt: &Stmt, function: FunctionDef<'a>) -> Result<u32> {
        let (span, scope) = (stmt.span, self.symbols.scope_of(stmt, ScopeKind::Annotation));
        if !self.symbols.scopes[scope].has_annotations {
            return Ok(0);
        }
        self.enter_lazy(span, scope, "__annotate__");
        let (result, mut count) = (Name::from("return"), 0);
        for (name, annotation) in annotated_parameters(function.args) {
            self.annotation_item(span, name, annotation)?;
            count += 1;
        }
        if let Some(annotation) = function.returns {
            self.annotation_item(span, &result, annotation)?;
            count += 1;
        }
        emit!(self, span; BuildMap(count));
        self.finish_annotate(span);
        Ok(function_attribute::ANNOTATE)
    }

    fn annotation_item(&mut self, span: Span, name: &Name, annotation: &'a Expr) -> Result<()> {
        emit!(self, span; LoadConst(self.mangled_constant(name)));
        if self.futures.annotations() {
            self.annotation_text(annotation);
            return Ok(());
        }
        self.unpacked_expr(span, annotation)
    }

    /// Records the annotation of a simple name.
    pub(super) fn variable_annotation(&mut self, span: Span, name: &'a Name, annotation: &'a Expr) {
        let kind = self.scope().kind;
        if kind == ScopeKind::Function {
            return;
        }
        if self.futures.annotations() {
            self.annotation_text(annotation);
            emit!(self, span; LoadName(self.name_index(&"__annotations__".into())));
            return emit!(self, span; LoadConst(self.mangled_constant(name)), StoreSubscr);
        }
        let condition =
            (kind == ScopeKind::Module || self.unit.in_conditional).then_some(self.unit.conditional_annotations);
        self.unit.deferred_annotations.push(Deferred { span, name, annotation, condition });
        if let Some(number) = condition {
            self.unit.conditional_annotations += 1;
            let executed = CONDITIONAL_ANNOTATIONS.into();
            match kind {
                ScopeKind::Class => emit!(self, span; LoadDeref(self.unit.cell(&executed))),
                _ => emit!(self, span; LoadName(self.name_index(&executed))),
            }
            emit!(self, span; LoadConst(integer(number)), SetAdd(1), PopTop);
        }
    }

    /// Evaluates and discards the parts of an annotated target that is not assigned.
    pub(super) fn probe_target(&mut self, target: &'a Expr) -> Result<()> {
        match &target.kind {
            ExprKind::Attribute { value, .. } => self.probe(value),
            ExprKind::Subscript { value, slice, .. } => self.probe(value).and_then(|()| self.probe_index(slice)),
            _ => Ok(()),
        }
    }

    fn probe_index(&mut self, index: &'a Expr) -> Result<()> {
        match &index.kind {
            ExprKind::Slice { lower, upper, step } => {
                [lower, upper, step].into_iter().flatten().try_for_each(|part| self.probe(part))
            }
            ExprKind::Tuple { elts, .. } => elts.iter().try_for_each(|item| with_stack(|| self.probe_index(item))),
            _ => self.probe(index),
        }
    }

    fn probe(&mut self, expr: &'a Expr) -> Result<()> {
        self.expr(expr)?;
        emit!(self, expr.span; PopTop);
        Ok(())
    }

    /// Stores, under `variable`, the function that evaluates the annotations recorded in this module or class.
    pub(super) fn define_annotate(&mut self, span: Span, variable: &str) -> Result<()> {
        let deferred = std::mem::take(&mut self.unit.deferred_annotations);
        let Some(scope) = self.scope().annotation_scope.filter(|_| !deferred.is_empty()) else { return Ok(()) };
        let in_class = self.scope().kind == ScopeKind::Class;
        self.enter_lazy(span, scope, "__annotate__");
        emit!(self, span; BuildMap(0));
        for item in deferred {
            let skipped = self.label();
            if let Some(number) = item.condition {
                let executed = CONDITIONAL_ANNOTATIONS.into();
                emit!(self, item.span; LoadConst(integer(number)));
                match in_class {
                    true => emit!(self, item.span; LoadDeref(self.unit.free(&executed))),
                    false => emit!(self, item.span; LoadGlobal(self.name_index(&executed) << 1)),
                }
                emit!(self, item.span; ContainsOp(0), PopJumpIfFalse(skipped));
            }
            self.expr(item.annotation)?;
            emit!(self, item.span; Copy(2), LoadConst(self.mangled_constant(item.name)));
            emit!(self, span; StoreSubscr);
            self.place(skipped);
        }
        self.finish_annotate(span);
        self.store(span, variable);
        Ok(())
    }
}
