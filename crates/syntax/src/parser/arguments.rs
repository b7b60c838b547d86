//! The arguments of calls and class definitions.

use super::{mistakes::MEANT_COMPARISON, *};

type CallArguments = (Vec<Expr>, Vec<Keyword>);

fn has_keyword_unpacking(keywords: &[Keyword]) -> bool {
    keywords.iter().any(|keyword| keyword.arg.is_none())
}

impl Parser<'_> {
    /// Arguments in their parentheses, which in a call may also be those of a generator expression.
    pub(super) fn arguments(&mut self, is_call: bool) -> Option<CallArguments> {
        let start = self.position;
        self.expect(Tok::LParen)?;
        if self.eat(Tok::RParen) {
            return Some(CallArguments::default());
        }
        if is_call {
            self.diagnose(start + 1, Self::unpacking_in_comprehension);
        }
        self.close_arguments(start, is_call).or_else(|| {
            self.diagnose(start + 1, Self::misplaced_argument);
            None
        })
    }

    fn close_arguments(&mut self, start: usize, is_call: bool) -> Option<CallArguments> {
        let (mut args, keywords) = self.argument_list()?;
        if is_call && args.len() == 1 && keywords.is_empty() && self.starts_comprehension(&args[0]) {
            let kind = ExprKind::GeneratorExp { elt: args.pop()?.into(), generators: self.comprehension_clauses()? };
            self.expect(Tok::RParen)?;
            args.push(self.expr(start, kind));
        } else {
            self.eat(Tok::Comma);
            self.expect(Tok::RParen)?;
        }
        Some((args, keywords))
    }

    /// As many arguments as are valid and in a valid order, at least one.
    fn argument_list(&mut self) -> Option<CallArguments> {
        let (mut args, mut keywords) = CallArguments::default();
        let mut unpacked_keywords = false;
        self.comma_list(|p| {
            let start = p.position;
            if p.at(Tok::Star) && !unpacked_keywords {
                args.push(p.unpacked_iterable()?);
            } else if p.at(Tok::DoubleStar) || p.at_pair(Tok::Name, Tok::Equal) {
                let keyword = p.keyword_argument()?;
                unpacked_keywords |= keyword.arg.is_none();
                keywords.push(keyword);
            } else if keywords.is_empty()
                && let Some(value) = p.walrus_or_expression().filter(|_| !p.at(Tok::Equal))
            {
                args.push(value);
            } else {
                p.diagnose(start, Self::expression_as_keyword);
                return None;
            }
            Some(())
        })?;
        Some((args, keywords))
    }

    fn keyword_argument(&mut self) -> Option<Keyword> {
        let start = self.position;
        let arg = self.name();
        self.advance();
        let head = self.span_from(start);
        if arg.is_some() && matches!(self.peek(), Tok::Comma | Tok::RParen) {
            return self.mistake(head, "expected argument value expression");
        }
        let value = self.expression()?;
        self.diagnose(self.position, |p| {
            if arg.is_some() {
                p.comprehension_clauses()?;
                return p.fail(head, MEANT_COMPARISON);
            }
            let assigned = p.after(Tok::Equal, Self::expression)?;
            p.fail(head.to(assigned.span), "cannot assign to keyword argument unpacking")
        });
        Some(Keyword { arg, value, span: self.span_from(start) })
    }

    fn expression_as_keyword(&mut self) -> Option<()> {
        let start = self.position;
        let is_keyword = matches!(self.peek(), Tok::True | Tok::False | Tok::None) && self.peek_second() == Tok::Equal;
        let span = self.expression()?.span.to(self.expect(Tok::Equal)?);
        match is_keyword {
            true => self.fail(span, &format!("cannot assign to {}", self.text_at(start))),
            false => self.fail(span, r#"expression cannot contain assignment, perhaps you meant "=="?"#),
        }
    }

    /// Explains what stopped a list of arguments.
    fn misplaced_argument(&mut self) -> Option<()> {
        let (args, keywords) = self.argument_list()?;
        if !self.at(Tok::Comma) {
            let last = args.last()?;
            let span = self.generator_from(last)?;
            let is_only_first =
                args.len() == 1 && keywords.is_empty() && !matches!(last.kind, ExprKind::Starred { .. });
            require(args.len() > 1 || is_only_first && self.eat(Tok::Comma))?;
            if is_only_first {
                self.attempt(Self::argument_list);
            }
            return self.fail(span, "Generator expression must be parenthesized");
        }
        let comma = self.advance();
        self.diagnose(self.position, |p| {
            require(!keywords.is_empty())?;
            p.comma_list(|p| p.unpacked_iterable().filter(|_| !p.at(Tok::Equal)))?;
            p.fail(p.onward_from(comma), "iterable argument unpacking follows keyword argument unpacking")
        });
        self.diagnose(self.position, |p| {
            let element = p.expression()?;
            let span = p.generator_from(&element)?;
            p.fail(span, "Generator expression must be parenthesized")
        });
        self.argument_list()?;
        let unpacking = if has_keyword_unpacking(&keywords) { " unpacking" } else { "" };
        self.mistake_here(&format!("positional argument follows keyword argument{unpacking}"))
    }

    /// Parses the clauses after `element`, returning the span of the whole.
    fn generator_from(&mut self, element: &Expr) -> Option<Span> {
        let clause = self.comprehension_clauses()?.pop()?;
        Some(element.span.to(clause.ifs.last().unwrap_or(&clause.iter).span))
    }
}
