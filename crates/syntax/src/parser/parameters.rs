//! The parameters of functions and lambdas, and type parameters.

use super::*;

/// A list of parameters being read.
struct Signature {
    arguments: Box<Arguments>,
    /// `)` for a function and `:` for a lambda.
    closer: Tok,
    star: Option<Span>,
}

impl Parser<'_> {
    /// Parameters up to, but not including, `closer`.
    pub(super) fn parameters(&mut self, closer: Tok) -> Option<Box<Arguments>> {
        let arguments = Box::new(Arguments {
            posonlyargs: Vec::new(),
            args: Vec::new(),
            vararg: None,
            kwonlyargs: Vec::new(),
            kw_defaults: Vec::new(),
            kwarg: None,
            defaults: Vec::new(),
        });
        let mut signature = Signature { arguments, closer, star: None };
        while !self.at(closer) {
            match self.peek() {
                Tok::Slash => self.slash(&mut signature)?,
                Tok::Star => self.variadic_positional(&mut signature)?,
                Tok::DoubleStar => {
                    signature.arguments.kwarg = Some(self.variadic_keyword(closer)?);
                    break;
                }
                Tok::LParen => return self.parenthesized_parameters(&signature),
                _ => self.named_parameter(&mut signature)?,
            }
        }
        if !signature.arguments.posonlyargs.is_empty() {
            self.since(8, "Positional-only parameters are")?;
        }
        Some(signature.arguments)
    }

    /// A name and, in a function, its annotation.
    fn parameter(&mut self, closer: Tok, annotation: fn(&mut Self) -> Option<Expr>) -> Option<Arg> {
        let start = self.position;
        let arg = self.name()?;
        let annotation = if closer == Tok::Colon { None } else { self.after(Tok::Colon, annotation).map(Box::new) };
        Some(Arg { arg, annotation, type_comment: None, span: self.span_from(start) })
    }

    /// The comma and type comment after a parameter. The last one needs no comma.
    fn end_parameter(&mut self, mut parameter: Arg, closer: Tok) -> Option<Arg> {
        let has_comma = self.eat(Tok::Comma);
        if closer == Tok::RParen {
            parameter.type_comment = self.type_comment();
        }
        (has_comma || self.at(closer)).then_some(parameter)
    }

    fn plain_parameter(&mut self, closer: Tok) -> Option<Arg> {
        let parameter = self.parameter(closer, Self::expression)?;
        self.end_parameter(parameter, closer)
    }

    fn named_parameter(&mut self, signature: &mut Signature) -> Option<()> {
        let parameter = self.parameter(signature.closer, Self::expression)?;
        let default = match self.expect(Tok::Equal) {
            Some(equal) if matches!(self.peek(), Tok::RParen | Tok::Comma) => {
                return self.mistake(equal, "expected default value expression");
            }
            Some(_) => Some(self.expression()?),
            None => None,
        };
        let parameter = self.end_parameter(parameter, signature.closer)?;
        let arguments = &mut signature.arguments;
        if signature.star.is_some() {
            arguments.kwonlyargs.push(parameter);
            arguments.kw_defaults.push(default);
        } else if default.is_none() && !arguments.defaults.is_empty() {
            return self.mistake(parameter.span, "parameter without a default follows parameter with a default");
        } else {
            arguments.args.push(parameter);
            arguments.defaults.extend(default);
        }
        Some(())
    }

    fn slash(&mut self, signature: &mut Signature) -> Option<()> {
        let slash = self.next_span();
        let arguments = &mut signature.arguments;
        if signature.star.is_some() {
            return self.mistake(slash, "/ must be ahead of *");
        } else if !arguments.posonlyargs.is_empty() {
            return self.mistake(slash, "/ may appear only once");
        } else if arguments.args.is_empty() {
            require(self.diagnosing && self.peek_second() == Tok::Comma)?;
            return self.fail(slash, "at least one argument must precede /");
        }
        self.advance();
        arguments.posonlyargs = std::mem::take(&mut arguments.args);
        match self.expect(Tok::Star) {
            Some(star) => self.mistake(star, "expected comma between / and *"),
            None => require(self.eat(Tok::Comma) || self.at(signature.closer)),
        }
    }

    fn variadic_positional(&mut self, signature: &mut Signature) -> Option<()> {
        let (star, closer) = (self.advance(), signature.closer);
        if signature.star.replace(star).is_some() {
            require(self.diagnosing && (self.eat(Tok::Comma) || self.plain_parameter(closer).is_some()))?;
            return self.fail(star, "* argument may appear only once");
        }
        if self.at(closer) || self.eat(Tok::Comma) {
            if self.at(closer) || self.at(Tok::DoubleStar) {
                let place = if closer == Tok::RParen { star } else { self.furthest() };
                return self.mistake(place, "named arguments must follow bare *");
            } else if self.at(Tok::TypeComment) {
                return self.mistake_here("bare * has associated type comment");
            }
            return Some(());
        }
        let parameter = self.parameter(closer, Self::star_expression)?;
        let is_starred =
            parameter.annotation.as_ref().is_some_and(|annotation| matches!(annotation.kind, ExprKind::Starred { .. }));
        if !is_starred && let Some(equal) = self.expect(Tok::Equal) {
            return self.mistake(equal, "var-positional argument cannot have default value");
        }
        signature.arguments.vararg = Some(self.end_parameter(parameter, closer)?);
        Some(())
    }

    fn variadic_keyword(&mut self, closer: Tok) -> Option<Arg> {
        self.advance();
        let parameter = self.parameter(closer, Self::expression)?;
        if let Some(equal) = self.expect(Tok::Equal) {
            return self.mistake(equal, "var-keyword argument cannot have default value");
        }
        self.diagnose(self.position, |p| {
            p.expect(Tok::Comma)?;
            let follower = match p.peek() {
                Tok::Star | Tok::DoubleStar | Tok::Slash => p.advance(),
                _ => p.parameter(closer, Self::expression)?.span,
            };
            p.fail(follower, "arguments cannot follow var-keyword argument")
        });
        self.end_parameter(parameter, closer)
    }

    fn parenthesized_parameters<T>(&mut self, signature: &Signature) -> Option<T> {
        let Signature { arguments, closer, star } = signature;
        require(
            self.diagnosing && star.is_none() && arguments.posonlyargs.is_empty() && arguments.defaults.is_empty(),
        )?;
        let open = self.advance();
        self.comma_list(|p| p.parameter(*closer, Self::expression))?;
        self.eat(Tok::Comma);
        let span = open.to(self.expect(Tok::RParen)?);
        let owner = if *closer == Tok::RParen { "Function" } else { "Lambda expression" };
        self.fail(span, &format!("{owner} parameters cannot be parenthesized"))
    }

    /// `[T, *Ts, **P]`, or nothing.
    pub(super) fn type_parameters(&mut self) -> Vec<TypeParam> {
        let list = self.after(Tok::LBracket, |p| {
            if let Some(closer) = p.expect(Tok::RBracket) {
                return p.mistake(p.onward_from(closer), "Type parameter list cannot be empty");
            }
            let parameters = p.comma_list(Self::type_parameter)?;
            p.eat(Tok::Comma);
            p.expect(Tok::RBracket)?;
            p.since(12, "Type parameter lists are")?;
            Some(parameters)
        });
        list.unwrap_or_default()
    }

    fn type_parameter(&mut self) -> Option<TypeParam> {
        let start = self.position;
        let kind = if self.eat(Tok::Star) {
            let name = self.unbounded_name("TypeVarTuple")?;
            TypeParamKind::TypeVarTuple { name, default_value: self.type_default(Self::star_expression) }
        } else if self.eat(Tok::DoubleStar) {
            let name = self.unbounded_name("ParamSpec")?;
            TypeParamKind::ParamSpec { name, default_value: self.type_default(Self::expression) }
        } else {
            let (name, bound) = (self.name()?, self.after(Tok::Colon, Self::expression).map(Box::new));
            TypeParamKind::TypeVar { name, bound, default_value: self.type_default(Self::expression) }
        };
        Some(TypeParam { kind, span: self.span_from(start) })
    }

    fn unbounded_name(&mut self, kind: &str) -> Option<Name> {
        let name = self.name()?;
        self.diagnose(self.position, |p| {
            let colon = p.expect(Tok::Colon)?;
            let what = if matches!(p.expression()?.kind, ExprKind::Tuple { .. }) { "constraints" } else { "bound" };
            p.fail(p.onward_from(colon), &format!("cannot use {what} with {kind}"))
        });
        Some(name)
    }

    fn type_default(&mut self, value: fn(&mut Self) -> Option<Expr>) -> Option<Box<Expr>> {
        let default = self.after(Tok::Equal, value)?;
        self.since(13, "Type parameter defaults are")?;
        Some(default.into())
    }
}
