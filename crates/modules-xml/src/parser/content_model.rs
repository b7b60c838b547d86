//! Builds the content model of an `<!ELEMENT` declaration from its tokens.

use super::prolog_tokens::Token;
use super::{Fault, Particle, ParticleKind, Quantifier};

#[derive(Default)]
pub struct ContentModel {
    pub particles: Vec<Particle>,
    /// Where the open groups are among the particles.
    groups: Vec<usize>,
    is_after_item: bool,
}

impl ContentModel {
    /// Returns whether the token completes the model.
    pub fn take(&mut self, token: Token) -> Result<bool, Fault> {
        let Some(&index) = self.groups.last() else {
            match token {
                Token::Name("EMPTY") => self.add(ParticleKind::Empty, Quantifier::One, None),
                Token::Name("ANY") => self.add(ParticleKind::Any, Quantifier::One, None),
                Token::Mark(b'(') => self.open_group(),
                _ => return Err(Fault::Syntax),
            }
            return Ok(self.groups.is_empty());
        };
        let group = &mut self.particles[index];
        let (kind, count) = (group.kind, group.children.len());
        let is_mixed = kind == ParticleKind::Mixed;
        match (self.is_after_item, token) {
            (false, Token::Reserved("PCDATA")) if index == 0 && count == 0 && !is_mixed => {
                group.kind = ParticleKind::Mixed
            }
            (false, Token::Name(name) | Token::PrefixedName(name)) => {
                self.add(ParticleKind::Name, Quantifier::One, Some(name))
            }
            (false, Token::QuantifiedName(name, quantifier)) if !is_mixed => {
                self.add(ParticleKind::Name, quantifier, Some(name))
            }
            (false, Token::Mark(b'(')) if !is_mixed => self.open_group(),
            (true, Token::Mark(b',')) if kind == ParticleKind::Sequence => {}
            (true, Token::Mark(b'|')) if kind != ParticleKind::Sequence => {}
            (true, Token::Mark(b'|')) if count == 1 => group.kind = ParticleKind::Choice,
            (true, Token::GroupClose(quantifier))
                if !is_mixed
                    || quantifier == Quantifier::ZeroOrMore
                    || (quantifier == Quantifier::One && count == 0) =>
            {
                group.quantifier = quantifier;
                self.groups.pop();
            }
            _ => return Err(Fault::Syntax),
        }
        self.is_after_item = !matches!(token, Token::Mark(_));
        Ok(self.groups.is_empty())
    }

    fn add(&mut self, kind: ParticleKind, quantifier: Quantifier, name: Option<&str>) {
        let index = self.particles.len();
        if let Some(&group) = self.groups.last() {
            self.particles[group].children.push(index);
        }
        self.particles.push(Particle { kind, quantifier, name: name.map(Box::from), children: Vec::new() });
    }

    fn open_group(&mut self) {
        self.add(ParticleKind::Sequence, Quantifier::One, None);
        self.groups.push(self.particles.len() - 1);
    }
}
