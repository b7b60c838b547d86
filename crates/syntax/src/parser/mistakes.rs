//! Mistakes in expressions and assignments that only rereading can recognise. All of this runs in the second pass.

use super::{statements::augmented_operator, targets::invalid_part, *};

pub(super) const MEANT_COMPARISON: &str = "invalid syntax. Maybe you meant '==' or ':=' instead of '='?";

/// What error messages call an expression.
pub(super) fn describe(expr: &Expr) -> &'static str {
    match &expr.kind {
        ExprKind::Attribute { .. } => "attribute",
        ExprKind::Subscript { .. } => "subscript",
        ExprKind::Starred { .. } => "starred",
        ExprKind::Name { .. } => "name",
        ExprKind::List { .. } => "list",
        ExprKind::Tuple { .. } => "tuple",
        ExprKind::Lambda { .. } => "lambda",
        ExprKind::Call { .. } => "function call",
        ExprKind::BoolOp { .. } | ExprKind::BinOp { .. } | ExprKind::UnaryOp { .. } | ExprKind::Slice { .. } => {
            "expression"
        }
        ExprKind::GeneratorExp { .. } => "generator expression",
        ExprKind::Yield { .. } | ExprKind::YieldFrom { .. } => "yield expression",
        ExprKind::Await { .. } => "await expression",
        ExprKind::ListComp { .. } => "list comprehension",
        ExprKind::SetComp { .. } => "set comprehension",
        ExprKind::DictComp { .. } => "dict comprehension",
        ExprKind::Dict { .. } => "dict literal",
        ExprKind::Set { .. } => "set display",
        ExprKind::JoinedStr { .. } | ExprKind::FormattedValue { .. } => "f-string expression",
        ExprKind::TemplateStr { .. } | ExprKind::Interpolation { .. } => "t-string expression",
        ExprKind::Constant { value: Constant::None, .. } => "None",
        ExprKind::Constant { value: Constant::Bool(false), .. } => "False",
        ExprKind::Constant { value: Constant::Bool(true), .. } => "True",
        ExprKind::Constant { value: Constant::Ellipsis, .. } => "ellipsis",
        ExprKind::Constant { .. } => "literal",
        ExprKind::Compare { .. } => "comparison",
        ExprKind::IfExp { .. } => "conditional expression",
        ExprKind::NamedExpr { .. } => "named expression",
    }
}

/// Whether this names a statement of Python 2.
fn former_statement(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Name { id, .. } if matches!(&**id, "print" | "exec") => Some(id),
        _ => None,
    }
}

impl Parser<'_> {
    pub(super) fn undiagnosed_expression(&mut self) -> Option<Expr> {
        let diagnosing = std::mem::replace(&mut self.diagnosing, false);
        let expr = self.nested(Self::conditional);
        self.diagnosing = diagnosing && self.error.is_none();
        expr
    }

    #[cold]
    pub(super) fn diagnose_expression(&mut self) {
        let looks = [
            Self::quotes_inside_string,
            Self::missing_comma,
            Self::incomplete_conditional,
            Self::statement_before_if,
            Self::bare_lambda_in_field,
            Self::call_without_parentheses,
        ];
        looks.into_iter().for_each(|look| self.diagnose(self.position, look));
    }

    fn quotes_inside_string(&mut self) -> Option<()> {
        self.expect(Tok::String)?;
        let mut between: Option<Span> = None;
        while !self.at(Tok::String) {
            let span = self.undiagnosed_expression()?.span;
            between = Some(between.unwrap_or(span).to(span));
        }
        self.fail(between?, "invalid syntax. Is this intended to be part of the string?")
    }

    fn missing_comma(&mut self) -> Option<()> {
        let is_soft_keyword = ["_", "case", "match", "type"].iter().any(|word| self.at_soft_keyword(word));
        require(!self.at_pair(Tok::Name, Tok::String) && !is_soft_keyword)?;
        let (first, second) = (self.disjunction()?, self.undiagnosed_expression()?);
        require(former_statement(&first).is_none() && self.tokens[self.position - 1].brackets != 0)?;
        self.fail(first.span.to(second.span), "invalid syntax. Perhaps you forgot a comma?")
    }

    fn incomplete_conditional(&mut self) -> Option<()> {
        let (body, test) = (self.disjunction()?, self.after(Tok::If, Self::disjunction)?);
        if !self.eat(Tok::Else) {
            require(!self.at(Tok::Colon))?;
            return self.fail(body.span.to(test.span), "expected 'else' after 'if' expression");
        }
        require(self.attempt(Self::expression).is_none())?;
        let place = self.upcoming();
        self.fail(place, "expected expression after 'else', but statement is given")
    }

    fn statement_before_if(&mut self) -> Option<()> {
        require(matches!(self.peek(), Tok::Pass | Tok::Break | Tok::Continue))?;
        let statement = self.advance();
        self.after(Tok::If, Self::disjunction)?;
        self.after(Tok::Else, |p| p.nested(Self::simple_statement))?;
        self.fail(statement, "expected expression before 'if', but statement is given")
    }

    fn bare_lambda_in_field(&mut self) -> Option<()> {
        let lambda = self.expect(Tok::Lambda)?;
        self.parameters(Tok::Colon)?;
        let colon = self.expect(Tok::Colon)?;
        let letter = match self.peek() {
            Tok::FStringMiddle => 'f',
            Tok::TStringMiddle => 't',
            _ => return None,
        };
        self.fail(lambda.to(colon), &format!("{letter}-string: lambda expressions are not allowed without parentheses"))
    }

    fn call_without_parentheses(&mut self) -> Option<()> {
        let function = self.name_expression(ExprContext::Load)?;
        require(!self.at(Tok::LParen))?;
        let operands = self.star_expressions()?;
        let name = former_statement(&function)?;
        let message = format!("Missing parentheses in call to '{name}'. Did you mean {name}(...)?");
        self.fail(function.span.to(operands.span), &message)
    }

    #[cold]
    pub(super) fn diagnose_assignment_in_expression(&mut self) {
        self.diagnose(self.position, |p| {
            let target = p.expression()?;
            p.after(Tok::ColonEqual, Self::expression)?;
            p.fail(target.span, &format!("cannot use assignment expressions with {}", describe(&target)))
        });
        self.diagnose(self.position, |p| {
            let (start, is_name) = (p.position, p.at_pair(Tok::Name, Tok::Equal));
            let target = p.bitwise_or()?;
            require(p.at(Tok::Equal))?;
            require(!p.starts_with_display(start))?;
            let value = p.after(Tok::Equal, Self::bitwise_or)?;
            require(!matches!(p.peek(), Tok::Equal | Tok::ColonEqual))?;
            if is_name {
                return p.fail(target.span.to(value.span), MEANT_COMPARISON);
            }
            let message = format!("cannot assign to {} here. Maybe you meant '==' instead of '='?", describe(&target));
            p.fail(target.span, &message)
        });
    }

    /// Whether a list, tuple, generator or keyword constant starts at token `start`.
    fn starts_with_display(&mut self, start: usize) -> bool {
        let position = std::mem::replace(&mut self.position, start);
        let found = matches!(self.peek(), Tok::True | Tok::False | Tok::None)
            || self.atom().is_some_and(|atom| {
                matches!(atom.kind, ExprKind::List { .. } | ExprKind::Tuple { .. } | ExprKind::GeneratorExp { .. })
                    && atom.span == self.span_from(start)
            });
        self.position = position;
        found
    }

    /// Explains why the statement at token `start` is not an assignment, if it looks like one.
    #[cold]
    pub(super) fn diagnose_assignment(&mut self, start: usize) {
        self.diagnose(start, |p| {
            let target = p.atom().filter(|atom| matches!(atom.kind, ExprKind::List { .. } | ExprKind::Tuple { .. }))?;
            p.after(Tok::Colon, Self::expression)?;
            p.fail(target.span, &format!("only single target (not {}) can be annotated", describe(&target)))
        });
        self.diagnose(start, |p| {
            let first = p.star_named_expression().filter(|_| p.at(Tok::Comma))?;
            let span = first.span;
            p.elements(first);
            p.after(Tok::Colon, Self::expression)?;
            p.fail(span, "only single target (not tuple) can be annotated")
        });
        self.diagnose(start, |p| {
            let target = p.expression()?;
            p.after(Tok::Colon, Self::expression)?;
            p.fail(target.span, "illegal target for annotation")
        });
        self.diagnose(start, |p| {
            loop {
                let is_yield = p.at(Tok::Yield);
                let target = p.yield_or_star_expressions()?;
                p.expect(Tok::Equal)?;
                if is_yield {
                    return p.fail(target.span, "assignment to yield expression not possible");
                } else if invalid_part(&target, ExprContext::Store).is_some() {
                    return p.refuse_target(&target, ExprContext::Store);
                }
            }
        });
        self.diagnose(start, |p| {
            let target = p.star_expressions()?;
            augmented_operator(p.peek())?;
            p.advance();
            p.yield_or_star_expressions()?;
            p.fail(target.span, &format!("'{}' is an illegal expression for augmented assignment", describe(&target)))
        });
    }
}
