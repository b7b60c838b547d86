//! The `match` statement and its patterns.

use super::{compound::Clause, mistakes::describe, *};

pub(super) struct MatchHeader {
    start: usize,
    clause: Clause,
    subject: Box<Expr>,
}

fn is_star(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchStar { .. })
}

impl Parser<'_> {
    /// `match subject:` and a line break, which together cannot begin any other statement.
    pub(super) fn match_header(&mut self) -> Option<MatchHeader> {
        require(self.at_soft_keyword("match"))?;
        let (start, clause) = (self.position, self.clause("'match' statement"));
        let subject = self.tuple_or_single(Self::star_named_expression)?;
        require(!matches!(subject.kind, ExprKind::Starred { .. }))?;
        self.header_colon()?;
        self.expect(Tok::Newline)?;
        Some(MatchHeader { start, clause, subject: subject.into() })
    }

    pub(super) fn match_cases(&mut self, header: MatchHeader) -> Option<Stmt> {
        self.indent(header.clause)?;
        let mut cases = Vec::new();
        while cases.is_empty() || !self.eat(Tok::Dedent) {
            cases.push(self.match_case()?);
        }
        self.since(10, "Pattern matching is")?;
        Some(Stmt { kind: StmtKind::Match { subject: header.subject, cases }, span: self.span_from(header.start) })
    }

    fn match_case(&mut self) -> Option<MatchCase> {
        require(self.at_soft_keyword("case"))?;
        let clause = self.clause("'case' statement");
        let start = self.position;
        let pattern = self.sequence_or_single_pattern()?.unwrap_or_else(|kind| self.finish_pattern(start, kind));
        let guard = self.after(Tok::If, Self::named_expression).map(Box::new);
        self.header_colon()?;
        Some(MatchCase { pattern, guard, body: self.block(clause)? })
    }

    fn finish_pattern(&self, start: usize, kind: PatternKind) -> Pattern {
        Pattern { kind, span: self.span_from(start) }
    }

    /// A lone pattern, or else (as `Err`) a sequence, whose span depends on whether it has parentheses.
    fn sequence_or_single_pattern(&mut self) -> Option<std::result::Result<Pattern, PatternKind>> {
        let mut patterns = self.comma_list(Self::sequence_element)?;
        if self.eat(Tok::Comma) || patterns.len() > 1 {
            return Some(Err(PatternKind::MatchSequence { patterns }));
        }
        patterns.pop().filter(|pattern| !is_star(pattern)).map(Ok)
    }

    fn sequence_element(&mut self) -> Option<Pattern> {
        let start = self.position;
        if !self.eat(Tok::Star) {
            return self.pattern();
        }
        let name = if self.eat_wildcard() { None } else { Some(self.capture_name()?) };
        Some(self.finish_pattern(start, PatternKind::MatchStar { name }))
    }

    fn eat_wildcard(&mut self) -> bool {
        self.at_soft_keyword("_") && self.eat(Tok::Name)
    }

    fn capture_name(&mut self) -> Option<Name> {
        require(!self.at_soft_keyword("_"))?;
        self.name().filter(|_| !matches!(self.peek(), Tok::Dot | Tok::LParen | Tok::Equal))
    }

    fn pattern(&mut self) -> Option<Pattern> {
        let start = self.position;
        let mut pattern = self.nested(Self::closed_pattern)?;
        if let Some(second) = self.after(Tok::Bar, Self::closed_pattern) {
            let mut patterns = vec![pattern, second];
            patterns.extend(std::iter::from_fn(|| self.after(Tok::Bar, |p| p.nested(Self::closed_pattern))));
            pattern = self.finish_pattern(start, PatternKind::MatchOr { patterns });
        }
        if let name @ Some(_) = self.after(Tok::As, Self::capture_name) {
            return Some(self.finish_pattern(start, PatternKind::MatchAs { pattern: Some(pattern.into()), name }));
        }
        self.diagnose(self.position, |p| {
            p.expect(Tok::As)?;
            if p.eat_wildcard() {
                return p.fail(p.span_from(p.position - 1), "cannot use '_' as a target");
            }
            let target = p.expression()?;
            p.fail(target.span, &format!("cannot use {} as pattern target", describe(&target)))
        });
        Some(pattern)
    }

    fn closed_pattern(&mut self) -> Option<Pattern> {
        let start = self.position;
        let kind = match self.peek() {
            Tok::LParen if self.peek_second() != Tok::RParen => {
                self.advance();
                let inner = self.sequence_or_single_pattern()?;
                self.expect(Tok::RParen)?;
                return Some(inner.unwrap_or_else(|kind| self.finish_pattern(start, kind)));
            }
            opener @ (Tok::LParen | Tok::LBracket) => {
                self.advance();
                let closer = if opener == Tok::LParen { Tok::RParen } else { Tok::RBracket };
                PatternKind::MatchSequence { patterns: self.enclosed(closer, Self::sequence_element)? }
            }
            Tok::LBrace => self.mapping_pattern()?,
            Tok::Name if self.eat_wildcard() => PatternKind::MatchAs { pattern: None, name: None },
            Tok::Name if !matches!(self.peek_second(), Tok::Dot | Tok::LParen | Tok::Equal) => {
                PatternKind::MatchAs { pattern: None, name: self.name() }
            }
            Tok::Name => {
                let value = self.dotted_value()?.into();
                match self.peek() {
                    Tok::LParen => self.class_pattern(value)?,
                    Tok::Equal | Tok::Dot => return None,
                    _ => PatternKind::MatchValue { value },
                }
            }
            Tok::None | Tok::True | Tok::False => {
                let ExprKind::Constant { value, .. } = self.atom()?.take_kind() else { return None };
                PatternKind::MatchSingleton { value }
            }
            _ => PatternKind::MatchValue { value: self.literal_value()?.into() },
        };
        Some(self.finish_pattern(start, kind))
    }

    /// Any number of items separated by commas, through `closer`.
    fn enclosed<T>(&mut self, closer: Tok, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        if self.eat(closer) {
            return Some(Vec::new());
        }
        let items = self.comma_list(item)?;
        self.eat(Tok::Comma);
        self.eat(closer).then_some(items)
    }

    /// A name with any attributes.
    fn dotted_value(&mut self) -> Option<Expr> {
        let (start, ctx) = (self.position, ExprContext::Load);
        let mut value = self.name_expression(ctx)?;
        let mut chain = 0;
        while let Some(attr) = self.after(Tok::Dot, Self::name) {
            value = self.expr(start, ExprKind::Attribute { value: value.into(), attr, ctx });
            self.lengthen(&mut chain)?;
        }
        Some(value)
    }

    fn literal_value(&mut self) -> Option<Expr> {
        if matches!(
            self.peek(),
            Tok::None | Tok::True | Tok::False | Tok::String | Tok::FStringStart | Tok::TStringStart
        ) {
            return self.atom();
        }
        let start = self.position;
        let is_negative = self.eat(Tok::Minus);
        let (mut value, is_imaginary) = self.pattern_number()?;
        let digits = value.span;
        if is_negative {
            value = self.expr(start, ExprKind::UnaryOp { op: UnaryOp::USub, operand: value.into() });
        }
        let op = match self.peek() {
            Tok::Plus => Operator::Add,
            Tok::Minus => Operator::Sub,
            _ => return Some(value),
        };
        if is_imaginary {
            return self.fail(digits, "real number required in complex literal");
        }
        self.advance();
        match self.pattern_number()? {
            (right, true) => Some(self.expr(start, ExprKind::BinOp { left: value.into(), op, right: right.into() })),
            (right, false) => self.fail(right.span, "imaginary number required in complex literal"),
        }
    }

    /// A number, and whether it is imaginary.
    fn pattern_number(&mut self) -> Option<(Expr, bool)> {
        require(self.at(Tok::Number))?;
        let number = self.atom()?;
        let is_imaginary = matches!(number.kind, ExprKind::Constant { value: Constant::Complex { .. }, .. });
        Some((number, is_imaginary))
    }

    fn mapping_pattern(&mut self) -> Option<PatternKind> {
        self.advance();
        let (mut keys, mut patterns, mut rest) = (Vec::new(), Vec::new(), None);
        self.enclosed(Tok::RBrace, |p| {
            require(rest.is_none())?;
            if p.eat(Tok::DoubleStar) {
                rest = Some(p.capture_name()?);
                return Some(());
            }
            let key = if p.at_pair(Tok::Name, Tok::Dot) { p.dotted_value()? } else { p.literal_value()? };
            patterns.push(p.after(Tok::Colon, Self::pattern)?);
            keys.push(key);
            Some(())
        })?;
        Some(PatternKind::MatchMapping { keys, patterns, rest })
    }

    fn class_pattern(&mut self, cls: Box<Expr>) -> Option<PatternKind> {
        self.advance();
        let (mut patterns, mut kwd_attrs, mut kwd_patterns) = (Vec::new(), Vec::new(), Vec::new());
        self.enclosed(Tok::RParen, |p| {
            if p.at_pair(Tok::Name, Tok::Equal) {
                let name = p.name()?;
                kwd_patterns.push(p.after(Tok::Equal, Self::pattern)?);
                kwd_attrs.push(name);
            } else if kwd_attrs.is_empty() {
                patterns.push(p.pattern()?);
            } else {
                require(p.diagnosing)?;
                let misplaced = p.comma_list(Self::pattern)?;
                return p
                    .fail(misplaced[0].span.to(misplaced.last()?.span), "positional patterns follow keyword patterns");
            }
            Some(())
        })?;
        Some(PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns })
    }
}
