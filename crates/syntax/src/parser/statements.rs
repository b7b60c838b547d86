//! Simple statements.

use super::{
    mistakes::describe,
    targets::{into_target, is_single_target},
    *,
};

pub(super) fn augmented_operator(token: Tok) -> Option<Operator> {
    Some(match token {
        Tok::PlusEqual => Operator::Add,
        Tok::MinusEqual => Operator::Sub,
        Tok::StarEqual => Operator::Mult,
        Tok::AtEqual => Operator::MatMult,
        Tok::SlashEqual => Operator::Div,
        Tok::PercentEqual => Operator::Mod,
        Tok::AmpersandEqual => Operator::BitAnd,
        Tok::BarEqual => Operator::BitOr,
        Tok::CaretEqual => Operator::BitXor,
        Tok::LeftShiftEqual => Operator::LShift,
        Tok::RightShiftEqual => Operator::RShift,
        Tok::DoubleStarEqual => Operator::Pow,
        Tok::DoubleSlashEqual => Operator::FloorDiv,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Appends a compound statement or a line of simple ones. Returns whether it was compound.
    pub(super) fn statement(&mut self, body: &mut Vec<Stmt>) -> Option<bool> {
        let compound = match self.peek() {
            Tok::At | Tok::Def | Tok::Class | Tok::Async | Tok::If | Tok::While | Tok::For | Tok::With | Tok::Try => {
                self.nested(Self::compound_statement)?
            }
            _ => match self.attempt(Self::match_header) {
                Some(header) => self.nested(|p| p.match_cases(header))?,
                None => return self.simple_statements(body).map(|()| false),
            },
        };
        if compound.span.lineno >= self.last_statement.lineno {
            self.last_statement = compound.span;
        }
        body.push(compound);
        Some(true)
    }

    pub(super) fn interactive_statement(&mut self) -> Option<Vec<Stmt>> {
        if let Some(span) = self.expect(Tok::Newline) {
            return Some(vec![Stmt { kind: StmtKind::Pass, span }]);
        }
        let mut body = Vec::new();
        if self.statement(&mut body)? {
            self.expect(Tok::Newline)?;
        }
        Some(body)
    }

    pub(super) fn simple_statements(&mut self, body: &mut Vec<Stmt>) -> Option<()> {
        loop {
            body.push(self.simple_statement()?);
            if !self.eat(Tok::Semicolon) || self.at(Tok::Newline) {
                return require(self.eat(Tok::Newline));
            }
        }
    }

    pub(super) fn simple_statement(&mut self) -> Option<Stmt> {
        let start = self.position;
        let keyword = self.peek();
        self.advance();
        let kind = match keyword {
            Tok::Pass | Tok::Break | Tok::Continue => {
                self.diagnose(start, |p| p.expression().map(drop));
                match keyword {
                    Tok::Pass => StmtKind::Pass,
                    Tok::Break => StmtKind::Break,
                    _ => StmtKind::Continue,
                }
            }
            Tok::Return => StmtKind::Return { value: self.attempt(Self::star_expressions).map(Box::new) },
            Tok::Raise => {
                let exc = self.attempt(Self::expression).map(Box::new);
                let cause = exc.as_ref().and_then(|_| self.after(Tok::From, Self::expression)).map(Box::new);
                StmtKind::Raise { exc, cause }
            }
            Tok::Assert => StmtKind::Assert {
                test: self.expression()?.into(),
                msg: self.after(Tok::Comma, Self::expression).map(Box::new),
            },
            Tok::Global => StmtKind::Global { names: self.comma_list(Self::name)? },
            Tok::Nonlocal => StmtKind::Nonlocal { names: self.comma_list(Self::name)? },
            Tok::Del => self.delete()?,
            Tok::Import => self.import(start)?,
            Tok::From => self.import_from()?,
            Tok::Name if self.text_at(start) == "type" && self.at(Tok::Name) => {
                self.diagnose(start, |p| p.expression().map(drop));
                self.type_alias()?
            }
            _ => {
                self.position = start;
                self.assignment_or_expression()?
            }
        };
        Some(Stmt { kind, span: self.span_from(start) })
    }

    fn assignment_or_expression(&mut self) -> Option<StmtKind> {
        let start = self.position;
        let first = self.yield_or_star_expressions();
        let kind = first.and_then(|first| match self.peek() {
            Tok::Equal => self.assignment(first),
            Tok::Colon => self.annotated_assignment(start, first),
            token => match augmented_operator(token) {
                Some(op) => self.augmented_assignment(first, op),
                None => Some(StmtKind::Expr { value: first.into() }),
            },
        });
        if self.diagnosing && matches!(kind, None | Some(StmtKind::Expr { .. })) {
            self.diagnose_assignment(start);
        }
        kind
    }

    fn assignment(&mut self, mut value: Expr) -> Option<StmtKind> {
        let mut targets = Vec::with_capacity(1);
        while self.eat(Tok::Equal) {
            targets.push(into_target(value, ExprContext::Store)?);
            value = self.yield_or_star_expressions()?;
        }
        Some(StmtKind::Assign { targets, value: value.into(), type_comment: self.type_comment() })
    }

    fn single_target(expr: Expr) -> Option<Box<Expr>> {
        require(is_single_target(&expr))?;
        into_target(expr, ExprContext::Store).map(Box::new)
    }

    fn annotated_assignment(&mut self, start: usize, target: Expr) -> Option<StmtKind> {
        let simple = self.position == start + 1;
        let target = Self::single_target(target)?;
        let annotation = self.after(Tok::Colon, Self::expression)?.into();
        let value = self.after(Tok::Equal, Self::yield_or_star_expressions).map(Box::new);
        self.since(6, if simple { "Variable annotation syntax is" } else { "Variable annotations syntax is" })?;
        Some(StmtKind::AnnAssign { target, annotation, value, simple: simple.into() })
    }

    fn augmented_assignment(&mut self, target: Expr, op: Operator) -> Option<StmtKind> {
        let target = Self::single_target(target)?;
        self.advance();
        if op == Operator::MatMult {
            self.since(5, "The '@' operator is")?;
        }
        Some(StmtKind::AugAssign { target, op, value: self.yield_or_star_expressions()?.into() })
    }

    fn type_alias(&mut self) -> Option<StmtKind> {
        let name = self.name_expression(ExprContext::Store)?.into();
        let type_params = self.type_parameters();
        let value = self.after(Tok::Equal, Self::expression)?.into();
        self.since(12, "Type statement is")?;
        Some(StmtKind::TypeAlias { name, type_params, value })
    }

    fn delete(&mut self) -> Option<StmtKind> {
        let start = self.position;
        if let Some(targets) = self.comma_list(|p| into_target(p.primary()?, ExprContext::Del)) {
            self.eat(Tok::Comma);
            if matches!(self.peek(), Tok::Semicolon | Tok::Newline) {
                return Some(StmtKind::Delete { targets });
            }
        }
        self.diagnose(start, |p| {
            let targets = p.star_expressions()?;
            p.refuse_target(&targets, ExprContext::Del)
        });
        None
    }

    fn dotted_name(&mut self) -> Option<Name> {
        let first = self.name()?;
        if !self.at(Tok::Dot) {
            return Some(first);
        }
        let mut dotted = first.to_string();
        while let Some(part) = self.after(Tok::Dot, Self::name) {
            dotted.extend([".", &part]);
        }
        Some(dotted.into())
    }

    /// A name to import and what to call it.
    fn alias(&mut self, name: fn(&mut Self) -> Option<Name>) -> Option<Alias> {
        let start = self.position;
        let name = name(self)?;
        self.diagnose(self.position, |p| {
            p.expect(Tok::As)?;
            let ends_alias = |token| matches!(token, Tok::Comma | Tok::RParen | Tok::Semicolon | Tok::Newline);
            require(!(p.at(Tok::Name) && ends_alias(p.peek_second())))?;
            let target = p.expression()?;
            p.fail(target.span, &format!("cannot use {} as import target", describe(&target)))
        });
        let asname = self.after(Tok::As, Self::name);
        Some(Alias { name, asname, span: self.span_from(start) })
    }

    fn imported_names(&mut self, name: fn(&mut Self) -> Option<Name>) -> Option<Vec<Alias>> {
        match self.expect(Tok::Newline) {
            Some(newline) => self.mistake(self.onward_from(newline), "Expected one or more names after 'import'"),
            None => self.comma_list(|p| p.alias(name)),
        }
    }

    fn import(&mut self, start: usize) -> Option<StmtKind> {
        self.diagnose(self.position, |p| {
            p.comma_list(Self::dotted_name)?;
            p.after(Tok::From, Self::dotted_name)?;
            p.fail(p.onward_from(p.tokens[start].span), "Did you mean to use 'from ... import ...' instead?")
        });
        Some(StmtKind::Import { names: self.imported_names(Self::dotted_name)? })
    }

    fn import_from(&mut self) -> Option<StmtKind> {
        let mut level = 0;
        while let dots @ (Tok::Dot | Tok::Ellipsis) = self.peek() {
            level += if dots == Tok::Dot { 1 } else { 3 };
            self.advance();
        }
        let module = self.dotted_name();
        require((module.is_some() || level != 0) && self.eat(Tok::Import))?;
        let names = if let Some(span) = self.expect(Tok::Star) {
            vec![Alias { name: "*".into(), asname: None, span }]
        } else if self.eat(Tok::LParen) {
            let names = self.imported_names(Self::name)?;
            self.eat(Tok::Comma);
            self.expect(Tok::RParen).and(Some(names))?
        } else {
            let names = self.imported_names(Self::name)?;
            if self.at_pair(Tok::Comma, Tok::Newline) {
                return self.mistake_here("trailing comma not allowed without surrounding parentheses");
            }
            names
        };
        if level == 0 && module.as_deref() == Some("__future__") {
            self.tokenizer.barry_as_flufl |= names.iter().any(|alias| &*alias.name == "barry_as_FLUFL");
        }
        Some(StmtKind::ImportFrom { module, names, level: Some(level) })
    }
}
