//! Walks the tree, recording scopes and the names that they use, and refusing constructs in scopes that forbid them.

use krait_syntax::{Error, Result, ast::*};

use super::{
    CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, Scope, ScopeId, ScopeKey, ScopeKind, SymbolTable, usage,
};
use crate::{
    future::Futures,
    tree::{FunctionDef, annotated_parameters, is_conditional},
};

/// The state of a scope that is being walked.
#[derive(Clone, Copy, Default)]
struct Open {
    id: ScopeId,
    in_conditional: bool,
    in_comprehension_target: bool,
    in_comprehension_iterable: bool,
    /// Annotations of a function's variables are never evaluated, so they capture nothing.
    ignores_names: bool,
}

struct Collector {
    table: SymbolTable,
    open: Open,
    outer: Vec<Open>,
    futures: Futures,
    top_level_await: bool,
    /// The first error; the walk goes on harmlessly after it.
    outcome: Result<()>,
}

pub(super) fn run(module: &Mod, futures: Futures, top_level_await: bool) -> Result<SymbolTable> {
    let table =
        SymbolTable { scopes: vec![Scope { name: "top".into(), ..Scope::default() }], by_node: Default::default() };
    let mut collector =
        Collector { table, open: Open::default(), outer: Vec::new(), futures, top_level_await, outcome: Ok(()) };
    module.accept(&mut collector);
    collector.outcome.map(|()| collector.table)
}

impl Collector {
    fn scope(&mut self) -> &mut Scope {
        &mut self.table.scopes[self.open.id]
    }

    fn fail(&mut self, span: Span, message: impl Into<String>) {
        if self.outcome.is_ok() {
            self.outcome = Err(Error::at(span, message));
        }
    }

    fn enter<T>(&mut self, node: &T, kind: ScopeKind, name: impl Into<Name>, span: Span) {
        let id = self.table.scopes.len();
        // Annotations that become strings are checked, but their names refer to nothing.
        let is_detached = kind == ScopeKind::Annotation && self.futures.annotations();
        let parent = self.scope();
        parent.children.extend((!is_detached).then_some(id));
        let is_lazy = matches!(kind, ScopeKind::Annotation | ScopeKind::TypeAlias | ScopeKind::TypeVariable);
        let sees_class =
            (is_lazy || kind == ScopeKind::TypeParameters) && (parent.kind == ScopeKind::Class || parent.sees_class);
        let scope = Scope {
            name: name.into(),
            kind,
            span,
            is_nested: parent.is_nested || parent.is_function_like(),
            is_method: parent.kind == ScopeKind::Class && kind == ScopeKind::Function,
            sees_class,
            class_name: parent.class_name.clone(),
            private_only_in: parent.private_only_in.filter(|_| kind != ScopeKind::Class),
            ..Scope::default()
        };
        self.table.scopes.push(scope);
        self.table.by_node.insert(ScopeKey::new(node, kind), id);
        self.reenter(id);
        if is_lazy {
            self.define(&".format".into(), usage::PARAM | usage::USE, span);
        }
        if sees_class {
            self.define(&CLASS_DICT_CELL.into(), usage::USE, span);
        }
    }

    fn reenter(&mut self, id: ScopeId) {
        self.outer.push(self.open);
        self.open = Open { id, in_comprehension_iterable: self.open.in_comprehension_iterable, ..Open::default() };
    }

    fn leave(&mut self) {
        self.open = self.outer.pop().expect("the module is never left");
    }

    fn check_assignable(&mut self, name: &str, context: ExprContext, span: Span) {
        match context {
            ExprContext::Store if name == "__debug__" => self.fail(span, "cannot assign to __debug__"),
            ExprContext::Del if name == "__debug__" => self.fail(span, "cannot delete __debug__"),
            _ => {}
        }
    }

    fn define(&mut self, name: &Name, usage: u32, span: Span) {
        if usage & usage::BOUND != 0 {
            self.check_assignable(name, ExprContext::Store, span);
        }
        self.define_in(self.open, name, usage, span);
    }

    fn define_in(&mut self, open: Open, name: &Name, usage: u32, span: Span) {
        if usage & usage::TYPE_PARAM != 0 {
            self.scope().type_parameters.insert(name.clone());
        }
        let mangled = self.table.mangle(self.open.id, name);
        let scope = &mut self.table.scopes[open.id];
        let symbol = scope.symbols.entry(mangled.clone()).or_default();
        let repeated = symbol.usage & usage;
        symbol.usage |= usage | if open.in_comprehension_target { usage::COMP_ITER } else { 0 };
        let rebinds_outer = open.in_comprehension_target && symbol.has(usage::GLOBAL | usage::NONLOCAL);
        if usage & usage::PARAM != 0 {
            scope.parameters.push(mangled);
        } else if usage & usage::GLOBAL != 0 {
            self.table.scopes[SymbolTable::MODULE].symbols.entry(mangled).or_default().usage |= usage;
        }
        if repeated & usage::PARAM != 0 {
            self.fail(span, format!("duplicate argument '{name}' in function definition"));
        } else if repeated & usage::TYPE_PARAM != 0 {
            self.fail(span, format!("duplicate type parameter '{name}'"));
        } else if rebinds_outer {
            self.fail(span, format!("comprehension inner loop cannot rebind assignment expression target '{name}'"));
        }
    }

    fn usage_in(&self, scope: ScopeId, name: &Name) -> u32 {
        self.table.scopes[scope].symbol(&self.table.mangle(scope, name)).usage
    }

    /// Records that a name is `global` or `nonlocal`.
    fn declare(&mut self, name: &Name, usage: u32, span: Span) {
        self.define(name, usage, span);
        let mangled = self.table.mangle(self.open.id, name);
        self.scope().declarations.entry(mangled).or_insert(span);
    }

    fn declaration(&mut self, names: &[Name], declared: u32, keyword: &str, span: Span) {
        for name in names {
            match self.usage_in(self.open.id, name) {
                so_far if so_far & usage::PARAM != 0 => {
                    self.fail(span, format!("name '{name}' is parameter and {keyword}"))
                }
                so_far if so_far & usage::USE != 0 => {
                    self.fail(span, format!("name '{name}' is used prior to {keyword} declaration"));
                }
                so_far if so_far & usage::ANNOTATED != 0 => {
                    self.fail(span, format!("annotated name '{name}' can't be {keyword}"))
                }
                so_far if so_far & usage::LOCAL != 0 => {
                    self.fail(span, format!("name '{name}' is assigned to before {keyword} declaration"));
                }
                _ => self.declare(name, declared, span),
            }
        }
    }

    fn parameters(&mut self, args: &Arguments) {
        for arg in
            args.posonlyargs.iter().chain(&args.args).chain(&args.kwonlyargs).chain(&args.vararg).chain(&args.kwarg)
        {
            self.define(&arg.arg, usage::PARAM, arg.span);
        }
    }

    fn keywords(&mut self, keywords: &[Keyword]) {
        for keyword in keywords {
            self.check_assignable(keyword.arg.as_deref().unwrap_or_default(), ExprContext::Store, keyword.span);
        }
        keywords.iter().for_each(|keyword| keyword.accept(self));
    }

    fn type_parameters(&mut self, parameters: &[TypeParam]) {
        for parameter in parameters {
            let (name, bound, default, default_description) = match &parameter.kind {
                TypeParamKind::TypeVar { name, bound, default_value } => {
                    (name, bound, default_value, "a TypeVar default")
                }
                TypeParamKind::ParamSpec { name, default_value } => (name, &None, default_value, "a ParamSpec default"),
                TypeParamKind::TypeVarTuple { name, default_value } => {
                    (name, &None, default_value, "a TypeVarTuple default")
                }
            };
            self.define(name, usage::TYPE_PARAM | usage::LOCAL, parameter.span);
            if &**name == CLASS_DICT_CELL {
                self.fail(parameter.span, format!("reserved name '{name}' cannot be used for type parameter"));
            }
            let is_constraint = bound.as_ref().is_some_and(|bound| matches!(bound.kind, ExprKind::Tuple { .. }));
            let bound_description = if is_constraint { "a TypeVar constraint" } else { "a TypeVar bound" };
            for (value, description) in [(bound, bound_description), (default, default_description)] {
                if let Some(value) = value.as_deref() {
                    self.enter(value, ScopeKind::TypeVariable, name.clone(), value.span);
                    self.scope().description = description;
                    value.accept(self);
                    self.leave();
                }
            }
        }
    }

    fn function(&mut self, stmt: &Stmt, function: FunctionDef) {
        let FunctionDef { name, args, type_params, .. } = function;
        self.define(name, usage::LOCAL, stmt.span);
        args.defaults.accept(self);
        args.kw_defaults.accept(self);
        function.decorators.iter().for_each(|decorator| decorator.accept(self));
        if !type_params.is_empty() {
            self.enter(stmt, ScopeKind::TypeParameters, name.clone(), stmt.span);
            self.define(&".defaults".into(), usage::PARAM, stmt.span);
            if args.kw_defaults.iter().any(Option::is_some) {
                self.define(&".kwdefaults".into(), usage::PARAM, stmt.span);
            }
            self.type_parameters(type_params);
        }
        self.enter(stmt, ScopeKind::Annotation, "__annotate__", stmt.span);
        for annotation in annotated_parameters(args).map(|(_, annotation)| annotation).chain(function.returns) {
            self.scope().has_annotations = true;
            annotation.accept(self);
        }
        self.leave();
        self.enter(stmt, ScopeKind::Function, name.clone(), stmt.span);
        self.scope().is_coroutine = function.is_async;
        self.parameters(args);
        function.body.iter().for_each(|stmt| stmt.accept(self));
        self.leave();
        if !type_params.is_empty() {
            self.leave();
        }
    }

    fn annotated_assignment(&mut self, stmt: &Stmt, target: &Expr, annotation: &Expr, has_value: bool, simple: bool) {
        self.scope().has_annotations = true;
        if let ExprKind::Name { id, .. } = &target.kind {
            self.check_assignable(id, ExprContext::Store, target.span);
            let declared = self.usage_in(self.open.id, id) & (usage::GLOBAL | usage::NONLOCAL);
            if declared != 0 && simple && self.open.id != SymbolTable::MODULE {
                let keyword = if declared & usage::GLOBAL != 0 { "global" } else { "nonlocal" };
                self.fail(stmt.span, format!("annotated name '{id}' can't be {keyword}"));
            } else if simple || has_value {
                self.define(id, usage::LOCAL | if simple { usage::ANNOTATED } else { 0 }, target.span);
            }
        } else {
            target.accept(self);
        }
        // A module can be inspected while it is still running, so all of its annotations are conditional.
        let (owner, kind) = (self.open.id, self.scope().kind);
        if kind == ScopeKind::Module || kind == ScopeKind::Class && self.open.in_conditional {
            self.scope().has_conditional_annotations = true;
            self.define(&CONDITIONAL_ANNOTATIONS.into(), usage::USE, annotation.span);
        }
        match self.scope().annotation_scope {
            Some(existing) => self.reenter(existing),
            None => self.enter(stmt, ScopeKind::Annotation, "__annotate__", annotation.span),
        }
        self.table.scopes[owner].annotation_scope = Some(self.open.id);
        self.open.ignores_names = kind == ScopeKind::Function;
        annotation.accept(self);
        self.leave();
    }

    fn may_await_at_top_level(&self) -> bool {
        self.top_level_await && self.open.id == SymbolTable::MODULE
    }

    /// Whether an `await` here belongs to a coroutine, or may yet make one of the enclosing comprehension or module.
    fn may_await(&mut self) -> bool {
        let scope = self.scope();
        scope.kind == ScopeKind::Function && scope.is_coroutine
            || scope.is_comprehension
            || self.may_await_at_top_level()
    }

    fn async_statement(&mut self, stmt: &Stmt, keyword: &str) {
        if !self.may_await() {
            self.fail(stmt.span, format!("'async {keyword}' outside async function"));
        }
        self.scope().is_coroutine = true;
        stmt.walk(self);
    }

    fn forbid_in_lazy_scope(&mut self, what: &str, span: Span) {
        let place = match self.scope().kind {
            ScopeKind::Annotation => "an annotation",
            ScopeKind::TypeAlias => "a type alias",
            ScopeKind::TypeParameters => "the definition of a generic",
            ScopeKind::TypeVariable => self.scope().description,
            _ => return,
        };
        self.fail(span, format!("{what} cannot be used within {place}"));
    }

    /// Binds the target of `:=` in a comprehension in the nearest scope that is not one.
    fn bind_outside_comprehension(&mut self, name: &Name, span: Span) {
        for open in [self.open].into_iter().chain(self.outer.clone().into_iter().rev()) {
            let (scope, so_far) = (&self.table.scopes[open.id], self.usage_in(open.id, name));
            let place = match scope.kind {
                _ if scope.is_comprehension && so_far & usage::COMP_ITER != 0 && so_far & usage::LOCAL != 0 => {
                    return self.fail(
                        span,
                        format!("assignment expression cannot rebind comprehension iteration variable '{name}'"),
                    );
                }
                _ if scope.is_comprehension => continue,
                ScopeKind::Annotation => continue,
                ScopeKind::Function => {
                    self.declare(name, if so_far & usage::GLOBAL != 0 { usage::GLOBAL } else { usage::NONLOCAL }, span);
                    return self.define_in(open, name, usage::LOCAL, span);
                }
                ScopeKind::Module => return self.declare(name, usage::GLOBAL, span),
                ScopeKind::Class => "in a class body",
                ScopeKind::TypeAlias => "in a type alias",
                ScopeKind::TypeParameters => "within the definition of a generic",
                ScopeKind::TypeVariable => "in a TypeVar bound",
            };
            return self.fail(span, format!("assignment expression within a comprehension cannot be used {place}"));
        }
    }

    fn iterable(&mut self, iterable: &Expr) {
        let outer = std::mem::replace(&mut self.open.in_comprehension_iterable, true);
        iterable.accept(self);
        self.open.in_comprehension_iterable = outer;
    }

    fn comprehension(
        &mut self,
        expr: &Expr,
        names: [&'static str; 2],
        generators: &[Comprehension],
        results: &[&Expr],
    ) {
        let [name, description] = names;
        self.iterable(&generators[0].iter);
        self.enter(expr, ScopeKind::Function, name, expr.span);
        (self.scope().is_comprehension, self.scope().description) = (true, description);
        self.define(&".0".into(), usage::PARAM, expr.span);
        for (index, generator) in generators.iter().enumerate() {
            self.scope().is_coroutine |= generator.is_async != 0;
            self.open.in_comprehension_target = true;
            generator.target.accept(self);
            self.open.in_comprehension_target = false;
            if index > 0 {
                self.iterable(&generator.iter);
            }
            generator.ifs.accept(self);
        }
        results.iter().for_each(|result| result.accept(self));
        let is_generator = matches!(expr.kind, ExprKind::GeneratorExp { .. });
        self.scope().is_generator = is_generator;
        let awaits_here = self.scope().is_coroutine && !is_generator;
        self.leave();
        if awaits_here {
            if !self.may_await() {
                self.fail(expr.span, "asynchronous comprehension outside of an asynchronous function");
            }
            self.scope().is_coroutine = true;
        }
    }
}

impl<'a> Visitor<'a> for Collector {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        let span = stmt.span;
        let was_conditional = self.open.in_conditional;
        self.open.in_conditional |= is_conditional(stmt);
        match &stmt.kind {
            _ if let Some(function) = FunctionDef::of(stmt) => self.function(stmt, function),
            StmtKind::ClassDef { name, bases, keywords, body, decorator_list, type_params } => {
                self.define(name, usage::LOCAL, span);
                decorator_list.accept(self);
                if !type_params.is_empty() {
                    self.enter(stmt, ScopeKind::TypeParameters, name.clone(), span);
                    self.define(&".type_params".into(), usage::LOCAL | usage::USE, span);
                    self.define(&".generic_base".into(), usage::LOCAL | usage::USE, span);
                    self.scope().class_name = Some(name.clone());
                    self.scope().private_only_in = Some(self.open.id);
                    self.type_parameters(type_params);
                }
                bases.accept(self);
                self.keywords(keywords);
                self.enter(stmt, ScopeKind::Class, name.clone(), span);
                self.scope().class_name = Some(name.clone());
                if !type_params.is_empty() {
                    self.define(&"__type_params__".into(), usage::LOCAL, span);
                    self.define(&".type_params".into(), usage::USE, span);
                }
                body.accept(self);
                self.leave();
                if !type_params.is_empty() {
                    self.leave();
                }
            }
            StmtKind::TypeAlias { name: target, type_params, value } => {
                target.accept(self);
                let name = if let ExprKind::Name { id, .. } = &target.kind { id.clone() } else { Name::default() };
                if !type_params.is_empty() {
                    self.enter(stmt, ScopeKind::TypeParameters, name.clone(), span);
                    self.type_parameters(type_params);
                }
                self.enter(stmt, ScopeKind::TypeAlias, name, span);
                value.accept(self);
                self.leave();
                if !type_params.is_empty() {
                    self.leave();
                }
            }
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(stmt, target, annotation, value.is_some(), *simple != 0);
                value.accept(self);
            }
            StmtKind::Try { body, handlers, orelse, finalbody }
            | StmtKind::TryStar { body, handlers, orelse, finalbody } => {
                body.accept(self);
                for handler in handlers {
                    let ExceptHandlerKind::ExceptHandler { r#type, name, body } = &handler.kind;
                    r#type.accept(self);
                    name.iter().for_each(|name| self.define(name, usage::LOCAL, handler.span));
                    body.accept(self);
                }
                orelse.accept(self);
                finalbody.accept(self);
            }
            StmtKind::Import { names } | StmtKind::ImportFrom { names, .. } => {
                for alias in names {
                    match alias.asname.as_ref().unwrap_or(&alias.name).split('.').next().unwrap_or_default() {
                        "*" if self.open.id == SymbolTable::MODULE => {}
                        "*" => self.fail(alias.span, "import * only allowed at module level"),
                        name => self.define(&name.into(), usage::IMPORT, alias.span),
                    }
                }
                if self.outcome.is_ok() {
                    self.outcome = self.futures.check_placement(stmt);
                }
            }
            StmtKind::Global { names } => self.declaration(names, usage::GLOBAL, "global", span),
            StmtKind::Nonlocal { names } => self.declaration(names, usage::NONLOCAL, "nonlocal", span),
            StmtKind::AsyncFor { .. } => self.async_statement(stmt, "for"),
            StmtKind::AsyncWith { .. } => self.async_statement(stmt, "with"),
            _ => stmt.walk(self),
        }
        self.open.in_conditional = was_conditional;
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Name { .. } if self.open.ignores_names => {}
            ExprKind::Name { id, ctx: ExprContext::Load } => {
                self.define(id, usage::USE, span);
                if &**id == "super" && self.scope().is_function_like() {
                    self.define(&CLASS_CELL.into(), usage::USE, span);
                }
            }
            ExprKind::Name { id, ctx } => {
                self.check_assignable(id, *ctx, span);
                self.define(id, usage::LOCAL, span);
            }
            ExprKind::Attribute { value, attr, ctx } => {
                self.check_assignable(attr, *ctx, span);
                value.accept(self);
            }
            ExprKind::Call { func, args, keywords } => {
                func.accept(self);
                args.accept(self);
                self.keywords(keywords);
            }
            ExprKind::NamedExpr { target, value } => {
                self.forbid_in_lazy_scope("named expression", span);
                if self.open.in_comprehension_iterable {
                    self.fail(span, "assignment expression cannot be used in a comprehension iterable expression");
                }
                if let (true, ExprKind::Name { id, .. }) = (self.scope().is_comprehension, &target.kind) {
                    self.bind_outside_comprehension(id, target.span);
                }
                value.accept(self);
                target.accept(self);
            }
            ExprKind::Lambda { args, body } => {
                args.defaults.accept(self);
                args.kw_defaults.accept(self);
                self.enter(expr, ScopeKind::Function, "lambda", span);
                self.parameters(args);
                body.accept(self);
                self.leave();
            }
            ExprKind::GeneratorExp { elt, generators } => {
                self.comprehension(expr, ["genexpr", "generator expression"], generators, &[elt]);
            }
            ExprKind::ListComp { elt, generators } => {
                self.comprehension(expr, ["listcomp", "list comprehension"], generators, &[elt])
            }
            ExprKind::SetComp { elt, generators } => {
                self.comprehension(expr, ["setcomp", "set comprehension"], generators, &[elt])
            }
            ExprKind::DictComp { key, value, generators } => {
                self.comprehension(expr, ["dictcomp", "dict comprehension"], generators, &[value, key]);
            }
            ExprKind::Yield { .. } | ExprKind::YieldFrom { .. } => {
                self.forbid_in_lazy_scope("yield expression", span);
                expr.walk(self);
                self.scope().is_generator = true;
                if let Scope { is_comprehension: true, description, .. } = *self.scope() {
                    self.fail(span, format!("'yield' inside {description}"));
                }
            }
            ExprKind::Await { value } => {
                self.forbid_in_lazy_scope("await expression", span);
                if !self.may_await() {
                    let place = if self.scope().is_function_like() { "async function" } else { "function" };
                    self.fail(span, format!("'await' outside {place}"));
                }
                value.accept(self);
                self.scope().is_coroutine = true;
            }
            _ => expr.walk(self),
        }
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        if let PatternKind::MatchClass { kwd_attrs, kwd_patterns, .. } = &pattern.kind {
            for (attribute, pattern) in kwd_attrs.iter().zip(kwd_patterns) {
                self.check_assignable(attribute, ExprContext::Store, pattern.span);
            }
        }
        pattern.walk(self);
        if let PatternKind::MatchStar { name: Some(name) }
        | PatternKind::MatchAs { name: Some(name), .. }
        | PatternKind::MatchMapping { rest: Some(name), .. } = &pattern.kind
        {
            self.define(name, usage::LOCAL, pattern.span);
        }
    }
}
