//! Checks the rules of the grammar that the types of the tree do not enforce, for trees built in Python.

use crate::{Error, ErrorKind, Result, ast::*};

/// Refuses, with a `ValueError` or `TypeError`, a tree that the compiler could not handle.
pub fn validate(tree: &Mod) -> Result<()> {
    let mut validator = Validator { context: ExprContext::Load, in_sequence: false, error: None };
    tree.accept(&mut validator);
    validator.error.map_or(Ok(()), Err)
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    match name {
        "None" | "True" | "False" => refuse(format!("identifier field can't represent '{name}' constant")),
        _ => Ok(()),
    }
}

fn refuse(message: impl Into<String>) -> Result<()> {
    Err(Error::new(ErrorKind::Value, message))
}

fn ensure(condition: bool, message: &str) -> Result<()> {
    if condition { Ok(()) } else { refuse(message) }
}

fn non_empty<T>(items: &[T], field: &str, owner: &str) -> Result<()> {
    if items.is_empty() { refuse(format!("empty {field} on {owner}")) } else { Ok(()) }
}

fn check_span(span: Span) -> Result<()> {
    let Span { lineno, col_offset: column, end_lineno, end_col_offset: end_column } = span;
    if lineno > end_lineno {
        refuse(format!("AST node line range ({lineno}, {end_lineno}) is not valid"))
    } else if (lineno < 0 && end_lineno != lineno) || (column < 0 && column != end_column) {
        refuse(format!(
            "AST node column range ({column}, {end_column}) for line range ({lineno}, {end_lineno}) is not valid"
        ))
    } else if lineno == end_lineno && column > end_column {
        refuse(format!("line {lineno}, column {column}-{end_column} is not a valid range"))
    } else {
        Ok(())
    }
}

fn check_capture(name: &Option<Name>) -> Result<()> {
    ensure(name.as_deref() != Some("_"), "can't capture name '_' in patterns")?;
    name.as_deref().map_or(Ok(()), check_name)
}

fn check_arguments(validator: &mut Validator, arguments: &Arguments) -> Result<()> {
    let Arguments { posonlyargs, args, kwonlyargs, kw_defaults, defaults, .. } = arguments;
    posonlyargs.iter().chain(args).chain(kwonlyargs).try_for_each(|arg| check_span(arg.span))?;
    arguments.accept(validator);
    ensure(defaults.len() <= posonlyargs.len() + args.len(), "more positional defaults than args on arguments")?;
    ensure(kw_defaults.len() == kwonlyargs.len(), "length of kwonlyargs is not the same as kw_defaults on arguments")
}

/// The names that a statement binds other than through expressions.
fn check_bound_names(statement: &StmtKind) -> Result<()> {
    use StmtKind::*;
    match statement {
        FunctionDef { name, .. } | AsyncFunctionDef { name, .. } | ClassDef { name, .. } => check_name(name),
        Import { names } | ImportFrom { names, .. } => {
            names.iter().try_for_each(|alias| check_name(alias.asname.as_ref().unwrap_or(&alias.name)))
        }
        Try { handlers, .. } | TryStar { handlers, .. } => handlers.iter().try_for_each(|handler| {
            let ExceptHandlerKind::ExceptHandler { name, .. } = &handler.kind;
            name.as_deref().map_or(Ok(()), check_name)
        }),
        _ => Ok(()),
    }
}

fn check_type_parameters(parameters: &[TypeParam]) -> Result<()> {
    use TypeParamKind::*;
    parameters.iter().try_for_each(|parameter| {
        let (TypeVar { name, .. } | ParamSpec { name, .. } | TypeVarTuple { name, .. }) = &parameter.kind;
        check_span(parameter.span).and_then(|()| check_name(name))
    })
}

/// Whether `expr` is a real or imaginary constant, as allowed, negated only if `signed`.
fn is_number(expr: &Expr, real: bool, imaginary: bool, signed: bool) -> bool {
    match &expr.kind {
        ExprKind::Constant { value: Constant::Int(_) | Constant::Float(_), .. } => real,
        ExprKind::Constant { value: Constant::Complex { .. }, .. } => imaginary,
        ExprKind::UnaryOp { op: UnaryOp::USub, operand } => signed && is_number(operand, real, imaginary, false),
        _ => false,
    }
}

fn check_pattern_value(value: &Expr) -> Result<()> {
    let is_allowed = match &value.kind {
        ExprKind::Constant { value: Constant::Str(_) | Constant::Bytes(_), .. } => true,
        ExprKind::Constant { .. } => {
            return ensure(is_number(value, true, true, false), "unexpected constant inside of a literal pattern");
        }
        ExprKind::Attribute { .. } | ExprKind::JoinedStr { .. } | ExprKind::TemplateStr { .. } => true,
        ExprKind::BinOp { left, op: Operator::Add | Operator::Sub, right } => {
            is_number(left, true, false, true) && is_number(right, false, true, false)
        }
        _ => is_number(value, true, true, true),
    };
    ensure(is_allowed, "patterns may only match literals and attribute lookups")
}

fn is_singleton(value: &Constant) -> bool {
    matches!(value, Constant::None | Constant::Bool(_))
}

struct Validator {
    /// The context that the next expression visited must have.
    context: ExprContext,
    /// Whether the next pattern visited is an element of a sequence pattern.
    in_sequence: bool,
    error: Option<Box<Error>>,
}

impl<'a> Visitor<'a> for Validator {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        self.run(|validator| validator.statement(stmt));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        let context = std::mem::replace(&mut self.context, ExprContext::Load);
        self.run(|validator| validator.expression(expr, context));
        self.context = context;
    }

    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        let in_sequence =
            std::mem::replace(&mut self.in_sequence, matches!(pattern.kind, PatternKind::MatchSequence { .. }));
        self.run(|validator| validator.pattern(pattern, in_sequence));
        self.in_sequence = in_sequence;
    }
}

impl Validator {
    /// Runs a check, unless one has failed. The first failure stands.
    fn run(&mut self, check: impl FnOnce(&mut Self) -> Result<()>) {
        if self.error.is_none()
            && let Err(error) = check(self)
        {
            self.error.get_or_insert(error);
        }
    }

    fn check_in(&mut self, context: ExprContext, node: &impl Walk) {
        self.context = context;
        node.accept(self);
        self.context = ExprContext::Load;
    }

    /// Checks `targets` as stored to, and then the `others`.
    fn assignment(&mut self, targets: &impl Walk, others: &impl Walk) {
        self.check_in(ExprContext::Store, targets);
        others.accept(self);
    }

    fn statement(&mut self, stmt: &Stmt) -> Result<()> {
        use StmtKind::*;
        check_span(stmt.span)?;
        let owner = stmt.kind.name();
        check_bound_names(&stmt.kind)?;
        match &stmt.kind {
            FunctionDef { body, args, type_params, decorator_list, returns, .. }
            | AsyncFunctionDef { body, args, type_params, decorator_list, returns, .. } => {
                non_empty(body, "body", owner)?;
                check_type_parameters(type_params)?;
                check_arguments(self, args)?;
                body.accept(self);
                decorator_list.accept(self);
                returns.accept(self);
                type_params.accept(self);
            }
            ClassDef { body, type_params, .. } => {
                non_empty(body, "body", owner)?;
                check_type_parameters(type_params)?;
                stmt.walk(self);
            }
            Delete { targets } => {
                non_empty(targets, "targets", owner)?;
                self.check_in(ExprContext::Del, targets);
            }
            Assign { targets, value, .. } => {
                non_empty(targets, "targets", owner)?;
                self.assignment(targets, value);
            }
            AugAssign { target, value, .. } => self.assignment(target, value),
            AnnAssign { target, annotation, value, simple } => {
                if *simple != 0 && !matches!(target.kind, ExprKind::Name { .. }) {
                    return Err(Error::new(ErrorKind::Type, "AnnAssign with simple non-Name target"));
                }
                self.assignment(target, value);
                annotation.accept(self);
            }
            TypeAlias { name, type_params, value } => {
                if !matches!(name.kind, ExprKind::Name { .. }) {
                    return Err(Error::new(ErrorKind::Type, "TypeAlias with non-Name name"));
                }
                check_type_parameters(type_params)?;
                self.assignment(name, type_params);
                value.accept(self);
            }
            For { target, iter, body, orelse, .. } | AsyncFor { target, iter, body, orelse, .. } => {
                self.assignment(target, iter);
                non_empty(body, "body", owner)?;
                body.iter().chain(orelse).for_each(|stmt| stmt.accept(self));
            }
            While { body, .. } | If { body, .. } => {
                stmt.walk(self);
                non_empty(body, "body", owner)?;
            }
            With { items, body, .. } | AsyncWith { items, body, .. } => {
                non_empty(items, "items", owner)?;
                for item in items {
                    item.context_expr.accept(self);
                    self.check_in(ExprContext::Store, &item.optional_vars);
                }
                non_empty(body, "body", owner)?;
                body.accept(self);
            }
            Match { cases, .. } => {
                stmt.walk(self);
                non_empty(cases, "cases", owner)?;
                cases.iter().try_for_each(|case| non_empty(&case.body, "body", "match_case"))?;
            }
            Raise { exc: None, cause: Some(_) } => return refuse("Raise with cause but no exception"),
            Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
                non_empty(body, "body", owner)?;
                body.accept(self);
                if handlers.is_empty() {
                    ensure(!finalbody.is_empty(), &format!("{owner} has neither except handlers nor finalbody"))?;
                    ensure(orelse.is_empty(), &format!("{owner} has orelse but no except handlers"))?;
                }
                for handler in handlers {
                    check_span(handler.span)?;
                    handler.accept(self);
                    let ExceptHandlerKind::ExceptHandler { body, .. } = &handler.kind;
                    non_empty(body, "body", "ExceptHandler")?;
                }
                finalbody.iter().chain(orelse).for_each(|stmt| stmt.accept(self));
            }
            ImportFrom { level: Some(..0), .. } => return refuse("Negative ImportFrom level"),
            Import { names } | ImportFrom { names, .. } => non_empty(names, "names", owner)?,
            Global { names } | Nonlocal { names } => non_empty(names, "names", owner)?,
            _ => stmt.walk(self),
        }
        Ok(())
    }

    fn expression(&mut self, expr: &Expr, expected: ExprContext) -> Result<()> {
        use ExprKind::*;
        check_span(expr.span)?;
        match &expr.kind {
            Attribute { ctx, .. }
            | Subscript { ctx, .. }
            | Starred { ctx, .. }
            | Name { ctx, .. }
            | List { ctx, .. }
            | Tuple { ctx, .. } => {
                if *ctx != expected {
                    return refuse(format!("expression must have {expected:?} context but has {ctx:?} instead"));
                }
            }
            _ if expected == ExprContext::Load => {}
            _ => return refuse(format!("expression which can't be assigned to in {expected:?} context")),
        }
        match &expr.kind {
            Name { id, .. } => check_name(id)?,
            Starred { .. } | List { .. } | Tuple { .. } => self.context = expected,
            BoolOp { values, .. } => ensure(values.len() >= 2, "BoolOp with less than 2 values")?,
            Lambda { args, body } => return check_arguments(self, args).map(|()| body.accept(self)),
            Dict { keys, values } => {
                ensure(keys.len() == values.len(), "Dict doesn't have the same number of keys as values")?
            }
            Compare { ops, comparators, .. } => {
                ensure(!comparators.is_empty(), "Compare with no comparators")?;
                ensure(comparators.len() == ops.len(), "Compare has a different number of comparators and operands")?;
            }
            NamedExpr { target, value } => {
                if !matches!(target.kind, Name { .. }) {
                    return Err(Error::new(ErrorKind::Type, "NamedExpr target must be a Name"));
                }
                value.accept(self);
                return Ok(());
            }
            ListComp { elt, generators } | SetComp { elt, generators } | GeneratorExp { elt, generators } => {
                return self.comprehension(generators, &[elt]);
            }
            DictComp { key, value, generators } => return self.comprehension(generators, &[key, value]),
            _ => {}
        }
        expr.walk(self);
        Ok(())
    }

    fn comprehension(&mut self, generators: &[Comprehension], elements: &[&Expr]) -> Result<()> {
        ensure(!generators.is_empty(), "comprehension with no generators")?;
        for generator in generators {
            self.assignment(&generator.target, &generator.iter);
            generator.ifs.accept(self);
        }
        elements.iter().for_each(|element| element.accept(self));
        Ok(())
    }

    fn pattern(&mut self, pattern: &Pattern, in_sequence: bool) -> Result<()> {
        use PatternKind::*;
        check_span(pattern.span)?;
        pattern.walk(self);
        match &pattern.kind {
            MatchValue { value } => check_pattern_value(value),
            MatchSingleton { value } => {
                ensure(is_singleton(value), "MatchSingleton can only contain None, True and False")
            }
            MatchSequence { .. } => Ok(()),
            MatchMapping { keys, patterns, rest } => {
                ensure(keys.len() == patterns.len(), "MatchMapping doesn't have the same number of keys as patterns")?;
                check_capture(rest)?;
                keys.iter().try_for_each(|key| match &key.kind {
                    ExprKind::Constant { value, .. } if is_singleton(value) => Ok(()),
                    _ => check_pattern_value(key),
                })
            }
            MatchClass { cls, kwd_attrs, kwd_patterns, .. } => {
                let message = "MatchClass doesn't have the same number of keyword attributes as patterns";
                ensure(kwd_attrs.len() == kwd_patterns.len(), message)?;
                let mut root = cls;
                while let ExprKind::Attribute { value, .. } = &root.kind {
                    root = value;
                }
                let message = "MatchClass cls field can only contain Name or Attribute nodes.";
                ensure(matches!(root.kind, ExprKind::Name { .. }), message)?;
                kwd_attrs.iter().try_for_each(|name| check_name(name))
            }
            MatchStar { name } => ensure(in_sequence, "can't use MatchStar here").and_then(|()| check_capture(name)),
            MatchAs { pattern, name } => {
                check_capture(name)?;
                ensure(pattern.is_none() || name.is_some(), "MatchAs must specify a target name if a pattern is given")
            }
            MatchOr { patterns } => ensure(patterns.len() >= 2, "MatchOr requires at least 2 patterns"),
        }
    }
}
