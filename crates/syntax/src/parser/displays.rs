//! What brackets enclose: groups, tuples, lists, sets, dictionaries and comprehensions.

use super::*;

impl Parser<'_> {
    pub(super) fn parenthesized(&mut self) -> Option<Expr> {
        let start = self.position;
        self.group_tuple_or_generator().or_else(|| {
            self.diagnose(start + 1, |p| {
                let (span, what) = match p.expect(Tok::DoubleStar) {
                    Some(stars) => (p.expression().map(|_| stars)?, "double starred"),
                    None => (p.unpacked_iterable()?.span, "starred"),
                };
                p.expect(Tok::RParen)?;
                p.fail(span, &format!("cannot use {what} expression here"))
            });
            self.diagnose(start + 1, Self::unpacking_in_comprehension);
            None
        })
    }

    fn group_tuple_or_generator(&mut self) -> Option<Expr> {
        let start = self.position;
        self.advance();
        let ctx = ExprContext::Load;
        let kind = match self.peek() {
            Tok::RParen => ExprKind::Tuple { elts: Vec::new(), ctx },
            Tok::Yield => return self.yield_expression().filter(|_| self.eat(Tok::RParen)),
            _ => {
                let first = self.star_named_expression()?;
                match self.peek() {
                    Tok::Comma => ExprKind::Tuple { elts: self.elements(first), ctx },
                    _ if matches!(first.kind, ExprKind::Starred { .. }) => return None,
                    Tok::RParen => return self.expect(Tok::RParen).and(Some(first)),
                    _ => ExprKind::GeneratorExp { elt: first.into(), generators: self.comprehension_clauses()? },
                }
            }
        };
        self.expect(Tok::RParen)?;
        Some(self.expr(start, kind))
    }

    /// The elements from `first` on, with any trailing comma.
    pub(super) fn elements(&mut self, first: Expr) -> Vec<Expr> {
        let elements = self.continue_list(first, Self::star_named_expression);
        self.eat(Tok::Comma);
        elements
    }

    pub(super) fn starts_comprehension(&mut self, element: &Expr) -> bool {
        matches!(self.peek(), Tok::For | Tok::Async) && !matches!(element.kind, ExprKind::Starred { .. })
    }

    pub(super) fn list_display(&mut self) -> Option<Expr> {
        self.display(Tok::RBracket, |p| {
            let ctx = ExprContext::Load;
            if p.at(Tok::RBracket) {
                return Some(ExprKind::List { elts: Vec::new(), ctx });
            }
            let first = p.star_named_expression()?;
            Some(match p.starts_comprehension(&first) {
                true => ExprKind::ListComp { elt: first.into(), generators: p.comprehension_clauses()? },
                false => ExprKind::List { elts: p.elements(first), ctx },
            })
        })
    }

    pub(super) fn braced_display(&mut self) -> Option<Expr> {
        self.display(Tok::RBrace, |p| {
            if matches!(p.peek(), Tok::RBrace | Tok::DoubleStar) {
                return p.dictionary(Vec::new(), Vec::new());
            }
            let may_be_key = !p.at(Tok::Star) && !p.at_pair(Tok::Name, Tok::ColonEqual);
            let first = p.star_named_expression()?;
            if may_be_key && p.at(Tok::Colon) {
                let value = p.dictionary_value()?;
                if !p.starts_comprehension(&value) {
                    return p.dictionary(vec![Some(first)], vec![value]);
                }
                let generators = p.comprehension_clauses()?;
                return Some(ExprKind::DictComp { key: first.into(), value: value.into(), generators });
            }
            Some(match p.starts_comprehension(&first) {
                true => ExprKind::SetComp { elt: first.into(), generators: p.comprehension_clauses()? },
                false => ExprKind::Set { elts: p.elements(first) },
            })
        })
    }

    fn display(&mut self, closer: Tok, contents: fn(&mut Self) -> Option<ExprKind>) -> Option<Expr> {
        let start = self.position;
        self.advance();
        if let Some(kind) = contents(self)
            && self.eat(closer)
        {
            return Some(self.expr(start, kind));
        }
        self.diagnose(start + 1, |p| {
            let stars = p.expect(Tok::DoubleStar).filter(|_| closer == Tok::RBrace)?;
            p.bitwise_or()?;
            p.comprehension_clauses()?;
            p.expect(closer)?;
            p.fail(stars, "dict unpacking cannot be used in dict comprehension")
        });
        self.diagnose(start + 1, Self::unpacking_in_comprehension);
        self.diagnose(start + 1, |p| {
            let elements = p.comma_list(Self::star_named_expression)?;
            let comma = p.expect(Tok::Comma);
            let last = if let [_, .., last] = &elements[..] { last.span } else { comma? };
            p.comprehension_clauses()?;
            p.fail(elements[0].span.to(last), "did you forget parentheses around the comprehension target?")
        });
        None
    }

    pub(super) fn unpacking_in_comprehension(&mut self) -> Option<()> {
        let starred = self.unpacked_iterable()?;
        self.comprehension_clauses()?;
        self.fail(starred.span, "iterable unpacking cannot be used in comprehension")
    }

    /// The items of a dictionary that follow those given.
    fn dictionary(&mut self, mut keys: Vec<Option<Expr>>, mut values: Vec<Expr>) -> Option<ExprKind> {
        while (keys.is_empty() || self.eat(Tok::Comma)) && !self.at(Tok::RBrace) {
            if self.eat(Tok::DoubleStar) {
                values.push(self.bitwise_or()?);
                keys.push(None);
                continue;
            }
            self.diagnose(self.position, |p| {
                let key = p.undiagnosed_expression().filter(|_| !p.at(Tok::Colon))?;
                let last_character = Span { col_offset: key.span.end_col_offset - 1, end_col_offset: -1, ..key.span };
                p.fail(last_character, "':' expected after dictionary key")
            });
            let key = self.expression().filter(|_| self.at(Tok::Colon))?;
            values.push(self.dictionary_value()?);
            keys.push(Some(key));
        }
        Some(ExprKind::Dict { keys, values })
    }

    /// A colon and the value after it.
    fn dictionary_value(&mut self) -> Option<Expr> {
        let colon = self.advance();
        match self.peek() {
            Tok::Star if self.diagnosing => {
                let starred = self.starred(Self::bitwise_or)?;
                self.fail(self.onward_from(starred.span), "cannot use a starred expression in a dictionary value")
            }
            Tok::RBrace | Tok::Comma => self.mistake(colon, "expression expected after dictionary key and ':'"),
            _ => self.expression(),
        }
    }

    pub(super) fn comprehension_clauses(&mut self) -> Option<Vec<Comprehension>> {
        let clauses: Vec<_> = std::iter::from_fn(|| self.attempt(Self::comprehension_clause)).collect();
        (!clauses.is_empty()).then_some(clauses)
    }

    fn comprehension_clause(&mut self) -> Option<Comprehension> {
        let is_async = self.eat(Tok::Async);
        self.expect(Tok::For)?;
        let start = self.position;
        let Some(target) = self.targets().filter(|_| self.eat(Tok::In)) else {
            self.diagnose(start, |p| {
                p.comma_list(Self::bitwise_or)?;
                p.eat(Tok::Comma);
                require(!p.at(Tok::In))?;
                p.mistake_here("'in' expected after for-loop variables")
            });
            self.diagnose(start, Self::invalid_loop_target);
            return None;
        };
        let iter = self.disjunction()?;
        let ifs = std::iter::from_fn(|| self.after(Tok::If, Self::disjunction)).collect();
        if is_async {
            self.since(6, "Async comprehensions are")?;
        }
        Some(Comprehension { target, iter, ifs, is_async: is_async.into() })
    }
}
