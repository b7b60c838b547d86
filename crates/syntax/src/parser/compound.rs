//! Compound statements, other than `match`.

use super::{mistakes::describe, *};

/// The start of a clause, for the error about a missing block.
#[derive(Clone, Copy)]
pub(super) struct Clause {
    pub description: &'static str,
    pub lineno: i32,
}

impl Parser<'_> {
    /// Consumes the keyword that starts a clause.
    pub(super) fn clause(&mut self, description: &'static str) -> Clause {
        Clause { description, lineno: self.advance().lineno }
    }

    /// The colon that ends a clause's header.
    pub(super) fn header_colon(&mut self) -> Option<()> {
        if self.at(Tok::Newline) { self.mistake_here("expected ':'") } else { require(self.eat(Tok::Colon)) }
    }

    /// The indent after a header's line break.
    pub(super) fn indent(&mut self, clause: Clause) -> Option<()> {
        if self.eat(Tok::Indent) {
            return Some(());
        }
        require(self.diagnosing)?;
        let message = format!("expected an indented block after {} on line {}", clause.description, clause.lineno);
        self.fail_as(ErrorKind::Indentation, self.furthest(), &message)
    }

    pub(super) fn block(&mut self, clause: Clause) -> Option<Vec<Stmt>> {
        let mut body = Vec::new();
        if self.eat(Tok::Newline) {
            self.indent(clause)?;
            while body.is_empty() || !self.eat(Tok::Dedent) {
                self.statement(&mut body)?;
            }
        } else {
            self.simple_statements(&mut body)?;
        }
        Some(body)
    }

    /// An `else` or `finally` clause. Without one, the block is empty.
    fn optional_clause(&mut self, keyword: Tok, description: &'static str) -> Option<Vec<Stmt>> {
        if !self.at(keyword) {
            return Some(Vec::new());
        }
        let clause = self.clause(description);
        self.insist_on(Tok::Colon, ":")?;
        self.block(clause)
    }

    fn else_clause(&mut self) -> Option<Vec<Stmt>> {
        let body = self.optional_clause(Tok::Else, "'else' statement")?;
        if !body.is_empty() && self.at(Tok::Elif) {
            return self.mistake_here("'elif' block follows an 'else' block");
        }
        Some(body)
    }

    pub(super) fn compound_statement(&mut self) -> Option<Stmt> {
        let mut decorators = Vec::new();
        while self.eat(Tok::At) {
            decorators.push(self.named_expression()?);
            self.expect(Tok::Newline)?;
        }
        let start = self.position;
        let is_async = self.eat(Tok::Async);
        let kind = match self.peek() {
            Tok::Def => self.function_definition(is_async, decorators),
            Tok::Class if !is_async => self.class_definition(decorators),
            _ if !decorators.is_empty() => None,
            Tok::For => self.for_statement(is_async),
            Tok::With => self.with_statement(is_async),
            _ if is_async => None,
            Tok::If => self.if_statement("'if' statement"),
            Tok::Elif => self.if_statement("'elif' statement"),
            Tok::While => {
                let (test, body) = self.conditional_block("'while' statement")?;
                Some(StmtKind::While { test, body, orelse: self.else_clause()? })
            }
            _ => self.try_statement(),
        }?;
        Some(Stmt { kind, span: self.span_from(start) })
    }

    fn conditional_block(&mut self, description: &'static str) -> Option<(Box<Expr>, Vec<Stmt>)> {
        let clause = self.clause(description);
        let test = self.named_expression()?.into();
        self.header_colon()?;
        Some((test, self.block(clause)?))
    }

    fn if_statement(&mut self, description: &'static str) -> Option<StmtKind> {
        let (test, body) = self.conditional_block(description)?;
        let orelse =
            if self.at(Tok::Elif) { vec![self.nested(Self::compound_statement)?] } else { self.else_clause()? };
        Some(StmtKind::If { test, body, orelse })
    }

    fn for_statement(&mut self, is_async: bool) -> Option<StmtKind> {
        let clause = self.clause("'for' statement");
        let start = self.position;
        let Some(target) = self.targets().filter(|_| self.eat(Tok::In)).map(Box::new) else {
            self.diagnose(start, Self::invalid_loop_target);
            return None;
        };
        let iter = self.star_expressions()?.into();
        self.header_colon()?;
        let (type_comment, body, orelse) = (self.type_comment(), self.block(clause)?, self.else_clause()?);
        if is_async {
            self.since(5, "Async for loops are")?;
            return Some(StmtKind::AsyncFor { target, iter, body, orelse, type_comment });
        }
        Some(StmtKind::For { target, iter, body, orelse, type_comment })
    }

    fn with_statement(&mut self, is_async: bool) -> Option<StmtKind> {
        let clause = self.clause("'with' statement");
        let parenthesized = self.after(Tok::LParen, |p| {
            let items = p.comma_list(Self::with_item)?;
            p.eat(Tok::Comma);
            (p.eat(Tok::RParen) && matches!(p.peek(), Tok::Colon | Tok::Newline)).then_some(items)
        });
        let items = parenthesized.or_else(|| self.comma_list(Self::with_item))?;
        self.header_colon()?;
        let (type_comment, body) = (self.type_comment(), self.block(clause)?);
        if is_async {
            self.since(5, "Async with statements are")?;
            return Some(StmtKind::AsyncWith { items, body, type_comment });
        }
        Some(StmtKind::With { items, body, type_comment })
    }

    fn with_item(&mut self) -> Option<WithItem> {
        let ends_item = |token| matches!(token, Tok::Comma | Tok::RParen | Tok::Colon);
        let context_expr = self.expression()?;
        let target = self.after(Tok::As, |p| p.target().filter(|_| p.at(Tok::Newline) || ends_item(p.peek())));
        self.diagnose(self.position, |p| {
            let target = p.after(Tok::As, Self::expression).filter(|_| ends_item(p.peek()))?;
            p.refuse_target(&target, ExprContext::Store)
        });
        Some(WithItem { context_expr, optional_vars: target.map(Box::new) })
    }

    fn try_statement(&mut self) -> Option<StmtKind> {
        let body = self.optional_clause(Tok::Try, "'try' statement")?;
        if !matches!(self.peek(), Tok::Except | Tok::Finally) {
            return self.mistake_here("expected 'except' or 'finally' block");
        }
        let is_star = self.at_pair(Tok::Except, Tok::Star);
        let mut handlers = Vec::new();
        while self.at(Tok::Except) {
            handlers.push(self.except_clause(is_star)?);
        }
        let (orelse, finalbody) = (self.else_clause()?, self.optional_clause(Tok::Finally, "'finally' statement")?);
        if is_star {
            self.since(11, "Exception groups are")?;
            return Some(StmtKind::TryStar { body, handlers, orelse, finalbody });
        }
        Some(StmtKind::Try { body, handlers, orelse, finalbody })
    }

    fn except_clause(&mut self, wants_star: bool) -> Option<ExceptHandler> {
        let start = self.position;
        let is_star = self.peek_second() == Tok::Star;

        let clause = self.clause(if is_star { "'except*' statement" } else { "'except' statement" });
        self.eat(Tok::Star);
        let keyword = self.span_from(start);
        require(is_star == wants_star || self.diagnosing)?;
        let (mut r#type, mut name, mut is_bare_tuple) = (None, None, false);
        if !matches!(self.peek(), Tok::Colon | Tok::Newline) {
            let first = self.position;
            let types = self.tuple_or_single(Self::expression)?;
            is_bare_tuple = self.is_bare_tuple(&types, first);
            if self.eat(Tok::As) {
                name = Some(self.handler_name(clause, is_bare_tuple.then_some(&types))?);
            }
            r#type = Some(types.into());
        } else if is_star {
            require(wants_star)?;
            return self.mistake_here("expected one or more exception types");
        }
        require(!is_bare_tuple && is_star == wants_star || self.at(Tok::Colon))?;
        self.header_colon()?;
        if is_star != wants_star {
            return self.mistake(keyword, "cannot have both 'except' and 'except*' on the same 'try'");
        }
        let body = self.block(clause)?;
        if is_bare_tuple {
            self.since(14, "except expressions without parentheses are")?;
        }
        Some(ExceptHandler {
            kind: ExceptHandlerKind::ExceptHandler { r#type, name, body },
            span: self.span_from(start),
        })
    }

    /// Whether `expr`, just parsed from token `start`, is a tuple with a comma outside all brackets.
    fn is_bare_tuple(&self, expr: &Expr, start: usize) -> bool {
        matches!(expr.kind, ExprKind::Tuple { .. })
            && self.tokens[start..self.position].iter().any(|token| token.kind == Tok::Comma && token.brackets == 0)
    }

    /// What follows `as` in an `except` clause.
    fn handler_name(&mut self, clause: Clause, bare_tuple: Option<&Expr>) -> Option<Name> {
        if let Some(types) = bare_tuple {
            require(self.diagnosing && self.at_pair(Tok::Name, Tok::Colon))?;
            let ExprKind::Tuple { elts, .. } = &types.kind else { return None };
            let span = self.onward_from(elts.first().filter(|_| elts.len() > 1)?.span);
            return self.fail(span, "multiple exception types must be parenthesized when using 'as'");
        }
        if self.at(Tok::Name) && matches!(self.peek_second(), Tok::Colon | Tok::Newline) {
            return self.name();
        }
        require(self.diagnosing)?;
        let target = self.expression()?;
        self.after(Tok::Colon, |p| p.block(clause))?;
        let statement = clause.description.replace('\'', "");
        self.fail(target.span, &format!("cannot use {statement} with {}", describe(&target)))
    }

    fn function_definition(&mut self, is_async: bool, decorator_list: Vec<Expr>) -> Option<StmtKind> {
        let clause = self.clause("function definition");
        let (name, type_params) = (self.name()?, self.type_parameters());
        self.signature_token(Tok::LParen, "(")?;
        let args = self.parameters(Tok::RParen)?;
        self.expect(Tok::RParen)?;
        let returns = self.after(Tok::Arrow, Self::expression).map(Box::new);
        self.signature_token(Tok::Colon, ":")?;
        let (type_comment, body) = (self.function_type_comment(), self.block(clause)?);
        if is_async {
            self.since(5, "Async functions are")?;
            return Some(StmtKind::AsyncFunctionDef {
                name,
                args,
                body,
                decorator_list,
                returns,
                type_comment,
                type_params,
            });
        }
        Some(StmtKind::FunctionDef { name, args, body, decorator_list, returns, type_comment, type_params })
    }

    fn signature_token(&mut self, kind: Tok, spelling: &str) -> Option<Span> {
        if self.diagnosing { self.insist_on(kind, spelling) } else { self.expect(kind) }
    }

    /// A type comment beside the colon, or on the next line.
    fn function_type_comment(&mut self) -> Option<Box<str>> {
        let on_next_line =
            |p: &mut Self| p.after(Tok::Newline, |p| p.type_comment().filter(|_| p.at_pair(Tok::Newline, Tok::Indent)));
        on_next_line(self).or_else(|| {
            let comment = self.type_comment()?;
            self.diagnose(self.position, |p| {
                on_next_line(p)?;
                p.mistake_here("Cannot have two type comments on def")
            });
            Some(comment)
        })
    }

    fn class_definition(&mut self, decorator_list: Vec<Expr>) -> Option<StmtKind> {
        let clause = self.clause("class definition");
        let (name, type_params) = (self.name()?, self.type_parameters());
        let (bases, keywords) = if self.at(Tok::LParen) { self.arguments(false)? } else { Default::default() };
        self.header_colon()?;
        Some(StmtKind::ClassDef { name, bases, keywords, body: self.block(clause)?, decorator_list, type_params })
    }
}
