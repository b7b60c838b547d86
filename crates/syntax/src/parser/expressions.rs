//! Operators, by precedence climbing, and the primaries that they apply to.

use super::*;
use crate::precedence::Precedence;

fn binary_operator(token: Tok) -> Option<Operator> {
    Some(match token {
        Tok::Bar => Operator::BitOr,
        Tok::Caret => Operator::BitXor,
        Tok::Ampersand => Operator::BitAnd,
        Tok::LeftShift => Operator::LShift,
        Tok::RightShift => Operator::RShift,
        Tok::Plus => Operator::Add,
        Tok::Minus => Operator::Sub,
        Tok::Star => Operator::Mult,
        Tok::Slash => Operator::Div,
        Tok::DoubleSlash => Operator::FloorDiv,
        Tok::Percent => Operator::Mod,
        Tok::At => Operator::MatMult,
        Tok::DoubleStar => Operator::Pow,
        _ => return None,
    })
}

impl Parser<'_> {
    /// One item, or a tuple without parentheses.
    pub(super) fn tuple_or_single(&mut self, item: fn(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let start = self.position;
        let first = item(self)?;
        if !self.at(Tok::Comma) {
            return Some(first);
        }
        let elts = self.continue_list(first, item);
        self.eat(Tok::Comma);
        Some(self.expr(start, ExprKind::Tuple { elts, ctx: ExprContext::Load }))
    }

    pub(super) fn star_expressions(&mut self) -> Option<Expr> {
        self.tuple_or_single(Self::star_expression)
    }

    pub(super) fn yield_or_star_expressions(&mut self) -> Option<Expr> {
        if self.at(Tok::Yield) { self.yield_expression() } else { self.star_expressions() }
    }

    pub(super) fn star_expression(&mut self) -> Option<Expr> {
        if self.at(Tok::Star) { self.starred(Self::bitwise_or) } else { self.expression() }
    }

    pub(super) fn star_named_expression(&mut self) -> Option<Expr> {
        if self.at(Tok::Star) { self.starred(Self::bitwise_or) } else { self.named_expression() }
    }

    pub(super) fn starred(&mut self, operand: fn(&mut Self) -> Option<Expr>) -> Option<Expr> {
        let start = self.position;
        self.expect(Tok::Star)?;
        let value = operand(self)?.into();
        Some(self.expr(start, ExprKind::Starred { value, ctx: ExprContext::Load }))
    }

    /// `*expression`, as arguments and subscripts have it.
    pub(super) fn unpacked_iterable(&mut self) -> Option<Expr> {
        require(self.at(Tok::Star))?;
        let Some(starred) = self.starred(Self::expression) else { return self.mistake_here("Invalid star expression") };
        self.diagnose(self.position, |p| {
            let value = p.after(Tok::Equal, Self::expression)?;
            p.fail(starred.span.to(value.span), "cannot assign to iterable argument unpacking")
        });
        Some(starred)
    }

    pub(super) fn yield_expression(&mut self) -> Option<Expr> {
        let start = self.position;
        self.expect(Tok::Yield)?;
        let kind = match self.after(Tok::From, Self::expression) {
            Some(value) => ExprKind::YieldFrom { value: value.into() },
            None => ExprKind::Yield { value: self.attempt(Self::star_expressions).map(Box::new) },
        };
        Some(self.expr(start, kind))
    }

    pub(super) fn named_expression(&mut self) -> Option<Expr> {
        if self.diagnosing && !self.at_pair(Tok::Name, Tok::ColonEqual) {
            self.diagnose_assignment_in_expression();
        }
        self.walrus_or_expression()
    }

    pub(super) fn walrus_or_expression(&mut self) -> Option<Expr> {
        if !self.at_pair(Tok::Name, Tok::ColonEqual) {
            return self.expression().filter(|_| !self.at(Tok::ColonEqual));
        }
        let start = self.position;
        let target = self.name_expression(ExprContext::Store)?.into();
        self.advance();
        let value = self.expression()?.into();
        self.since(8, "Assignment expressions are")?;
        Some(self.expr(start, ExprKind::NamedExpr { target, value }))
    }

    pub(super) fn expression(&mut self) -> Option<Expr> {
        self.nested(|p| {
            p.memoized(Rule::Expression, |p| {
                if p.diagnosing {
                    p.diagnose_expression();
                }
                p.conditional()
            })
        })
    }

    /// An expression, without the search for mistakes at its start.
    pub(super) fn conditional(&mut self) -> Option<Expr> {
        let start = self.position;
        if self.eat(Tok::Lambda) {
            let args = self.parameters(Tok::Colon)?;
            self.expect(Tok::Colon)?;
            let body = self.expression()?.into();
            return Some(self.expr(start, ExprKind::Lambda { args, body }));
        }
        let body = self.disjunction()?;
        match self.after(Tok::If, |p| Some((p.disjunction()?.into(), p.after(Tok::Else, Self::expression)?.into()))) {
            Some((test, orelse)) => Some(self.expr(start, ExprKind::IfExp { test, body: body.into(), orelse })),
            None => Some(body),
        }
    }

    pub(super) fn disjunction(&mut self) -> Option<Expr> {
        self.memoized(Rule::Disjunction, |p| p.operation(Precedence::Or))
    }

    pub(super) fn bitwise_or(&mut self) -> Option<Expr> {
        self.operation(Precedence::BitOr)
    }

    /// An expression whose operators bind at least as tightly as `loosest`.
    fn operation(&mut self, loosest: Precedence) -> Option<Expr> {
        let start = self.position;
        let mut left = self.prefixed(loosest)?;
        let mut chain = 0;
        while self.dangling_operator != Some(self.position) {
            let kind = match self.peek() {
                Tok::Or if loosest == Precedence::Or => self.boolean(&mut left, Tok::Or, BoolOp::Or, Precedence::And),
                Tok::And if loosest <= Precedence::And => {
                    self.boolean(&mut left, Tok::And, BoolOp::And, Precedence::Not)
                }
                token => match binary_operator(token) {
                    Some(op) if op.precedence() >= loosest => self.binary(&mut left, op),
                    None if loosest <= Precedence::Comparison => self.comparison(&mut left),
                    _ => None,
                },
            };
            let Some(kind) = kind else { break };
            left = self.expr(start, kind);
            self.lengthen(&mut chain)?;
        }
        Some(left)
    }

    /// Skips an operator of `length` tokens and parses its right operand, or else stays before the operator.
    fn right_operand(&mut self, length: usize, loosest: Precedence) -> Option<Expr> {
        let operator = self.position;
        require(self.dangling_operator != Some(operator))?;
        self.position += length;
        let operand = self.nested(|p| p.operation(loosest));
        if operand.is_none() {
            (self.position, self.dangling_operator) = (operator, Some(operator));
        }
        operand
    }

    fn binary(&mut self, left: &mut Expr, op: Operator) -> Option<ExprKind> {
        if matches!(op.precedence(), Precedence::Sum | Precedence::Term) {
            self.diagnose(self.position + 1, Self::not_after_operator);
        }
        let right = self.right_operand(1, op.right_operand())?.into();
        if op == Operator::MatMult {
            self.since(5, "The '@' operator is")?;
        }
        Some(ExprKind::BinOp { left: take(left).into(), op, right })
    }

    fn not_after_operator(&mut self) -> Option<()> {
        let not = self.expect(Tok::Not)?;
        let operand = self.operation(Precedence::Not)?;
        self.fail(not.to(operand.span), "'not' after an operator must be parenthesized")
    }

    fn boolean(&mut self, left: &mut Expr, keyword: Tok, op: BoolOp, operands: Precedence) -> Option<ExprKind> {
        let second = self.right_operand(1, operands)?;
        let mut values = vec![take(left), second];
        while self.at(keyword)
            && let Some(value) = self.right_operand(1, operands)
        {
            values.push(value);
        }
        Some(ExprKind::BoolOp { op, values })
    }

    fn comparison(&mut self, left: &mut Expr) -> Option<ExprKind> {
        let (mut ops, mut comparators) = (Vec::new(), Vec::new());
        while let Some(op) = self.comparison_operator()
            && let Some(right) =
                self.right_operand(1 + usize::from(matches!(op, CmpOp::IsNot | CmpOp::NotIn)), Precedence::BitOr)
        {
            ops.push(op);
            comparators.push(right);
        }
        (!ops.is_empty()).then(|| ExprKind::Compare { left: take(left).into(), ops, comparators })
    }

    /// The comparison operator that comes next, which is not consumed.
    fn comparison_operator(&mut self) -> Option<CmpOp> {
        Some(match self.peek() {
            Tok::EqualEqual => CmpOp::Eq,
            Tok::Less if self.diagnosing && self.peek_second() == Tok::Greater => {
                let (less, greater) = (self.tokens[self.position], self.tokens[self.position + 1]);
                require(less.end == greater.start)?;
                return self.fail(less.span.to(greater.span), "invalid syntax.  Maybe you meant '!=' instead of '<>'?");
            }
            Tok::Less => CmpOp::Lt,
            Tok::LessEqual => CmpOp::LtE,
            Tok::Greater => CmpOp::Gt,
            Tok::GreaterEqual => CmpOp::GtE,
            Tok::In => CmpOp::In,
            Tok::Not if self.peek_second() == Tok::In => CmpOp::NotIn,
            Tok::Is if self.peek_second() == Tok::Not => CmpOp::IsNot,
            Tok::Is => CmpOp::Is,
            Tok::NotEqual if self.tokenizer.barry_as_flufl && self.text_at(self.position) == "!=" => {
                let span = self.next_span();
                return self.fail(span, "with Barry as BDFL, use '<>' instead of '!='");
            }
            Tok::NotEqual => CmpOp::NotEq,
            _ => return None,
        })
    }

    /// A primary, or a prefix operator with its operand.
    fn prefixed(&mut self, loosest: Precedence) -> Option<Expr> {
        let start = self.position;
        let (op, precedence) = match self.peek() {
            Tok::Not if loosest <= Precedence::Not => (UnaryOp::Not, Precedence::Not),
            Tok::Minus => (UnaryOp::USub, Precedence::Unary),
            Tok::Plus => (UnaryOp::UAdd, Precedence::Unary),
            Tok::Tilde => (UnaryOp::Invert, Precedence::Unary),
            Tok::Await => {
                let value = self.after(Tok::Await, Self::primary)?.into();
                self.since(5, "Await expressions are")?;
                return Some(self.expr(start, ExprKind::Await { value }));
            }
            _ => return self.primary(),
        };
        self.advance();
        if precedence == Precedence::Unary {
            self.diagnose(self.position, Self::not_after_operator);
        }
        let operand = self.nested(|p| p.operation(precedence))?.into();
        Some(self.expr(start, ExprKind::UnaryOp { op, operand }))
    }

    pub(super) fn primary(&mut self) -> Option<Expr> {
        self.memoized(Rule::Primary, |p| {
            let start = p.position;
            let mut value = p.atom()?;
            let mut chain = 0;
            while matches!(p.peek(), Tok::Dot | Tok::LParen | Tok::LBracket)
                && let Some(kind) = p.attempt(|p| p.trailer(&mut value))
            {
                value = p.expr(start, kind);
                p.lengthen(&mut chain)?;
            }
            Some(value)
        })
    }

    /// An attribute, call or subscript. Takes `value` only if it matches.
    fn trailer(&mut self, value: &mut Expr) -> Option<ExprKind> {
        let ctx = ExprContext::Load;
        if self.eat(Tok::Dot) {
            let attr = self.name()?;
            Some(ExprKind::Attribute { value: take(value).into(), attr, ctx })
        } else if self.eat(Tok::LBracket) {
            let mut slice = self.tuple_or_single(Self::slice)?;
            if let Expr { kind: ExprKind::Starred { .. }, span } = slice {
                slice = Expr { kind: ExprKind::Tuple { elts: vec![slice], ctx }, span };
            }
            self.expect(Tok::RBracket)?;
            Some(ExprKind::Subscript { value: take(value).into(), slice: slice.into(), ctx })
        } else {
            let (args, keywords) = self.arguments(true)?;
            Some(ExprKind::Call { func: take(value).into(), args, keywords })
        }
    }

    fn slice(&mut self) -> Option<Expr> {
        let start = self.position;
        let lower = match self.peek() {
            Tok::Star => return self.unpacked_iterable(),
            Tok::Colon => None,
            Tok::Name if self.peek_second() == Tok::ColonEqual => return self.named_expression(),
            _ => Some(self.named_expression()?),
        };
        if !self.eat(Tok::Colon) {
            return lower;
        }
        let upper = self.attempt(Self::expression).map(Box::new);
        let step = if self.eat(Tok::Colon) { self.attempt(Self::expression).map(Box::new) } else { None };
        Some(self.expr(start, ExprKind::Slice { lower: lower.map(Box::new), upper, step }))
    }

    pub(super) fn name_expression(&mut self, ctx: ExprContext) -> Option<Expr> {
        let span = self.next_span();
        Some(Expr { kind: ExprKind::Name { id: self.name()?, ctx }, span })
    }

    pub(super) fn atom(&mut self) -> Option<Expr> {
        let value = match self.peek() {
            Tok::Name => return self.name_expression(ExprContext::Load),
            Tok::String | Tok::FStringStart | Tok::TStringStart => return self.strings(),
            Tok::LParen => return self.parenthesized(),
            Tok::LBracket => return self.list_display(),
            Tok::LBrace => return self.braced_display(),
            Tok::Number => self.number_value()?,
            Tok::True => Constant::Bool(true),
            Tok::False => Constant::Bool(false),
            Tok::None => Constant::None,
            Tok::Ellipsis => Constant::Ellipsis,
            _ => return None,
        };
        Some(Expr { kind: ExprKind::Constant { value, kind: None }, span: self.advance() })
    }
}

/// Moves an expression out, leaving a placeholder.
fn take(expr: &mut Expr) -> Expr {
    Expr { kind: expr.take_kind(), span: expr.span }
}
