//! The values of attributes and entities: what becomes of the references and the white space in a literal.

use super::chars::{self, SPACE, SUSPECT};
use super::dtd::{Entity, OpenEntity};
use super::run::{Halt, Run};
use super::scanner::{Reference, Scan, Scanner};
use super::{Fault, Kind, Role};
use std::rc::Rc;

/// What follows a piece of a literal.
enum Next {
    Continue,
    /// The text of an internal entity.
    Include(Rc<Entity>),
    Stop,
}

impl Run<'_> {
    /// Has `piece` take the literal bit by bit, along with the entities that it includes.
    fn walk_literal(
        &mut self,
        literal: &str,
        mut piece: impl FnMut(&mut Self, &mut Scanner) -> Result<Next, Fault>,
    ) -> Result<(), Fault> {
        let (mut offset, mut included) = (0, Vec::<OpenEntity>::new());
        loop {
            let text = included.last().map(OpenEntity::text);
            let offset = included.last_mut().map_or(&mut offset, |open| &mut open.offset);
            let mut scanner = self.scanner(&text.as_deref().unwrap_or(literal)[*offset..]);
            if scanner.text.is_empty() {
                match included.pop() {
                    Some(_) => continue,
                    None => return Ok(()),
                }
            }
            let next = piece(self, &mut scanner)?;
            *offset += scanner.at;
            match next {
                Next::Continue => {}
                Next::Include(entity) => included.push(self.open(entity)?),
                Next::Stop => return Ok(()),
            }
        }
    }

    /// Nothing more can arrive for a literal, so what is cut short is invalid.
    fn scanned_whole<T>(&self, text: &str, scan: Scan<T>) -> Result<T, Fault> {
        self.scanned(text, scan).map_err(|halt| match halt {
            Halt::Starved => self.fault_at(text, Fault::InvalidToken),
            Halt::Fault(fault) => fault,
        })
    }

    /// Unless the attribute is `CDATA`, only single blanks between words are kept.
    pub fn push_attribute_value(
        &mut self,
        literal: &str,
        is_cdata: bool,
        knows_all_entities: bool,
        out: &mut String,
    ) -> Result<(), Fault> {
        let start = out.len();
        self.walk_literal(literal, |run, scanner| {
            let place = scanner.text;
            scanner.skip_while(|byte| !matches!(byte, b'&' | b'<') && !chars::is(byte, SPACE));
            let character = match place.as_bytes() {
                _ if scanner.at > 0 => {
                    out.push_str(scanner.since(0));
                    return run.parser.budget.borrow(out.len()).map(|()| Next::Continue);
                }
                [b'<', ..] => return Err(run.fault_at(place, Fault::InvalidToken)),
                [b'&', ..] => {
                    scanner.at += 1;
                    match run.scanned_whole(place, scanner.reference())? {
                        Reference::Character(character) => {
                            character.ok_or_else(|| run.fault_at(place, Fault::BadCharRef))?
                        }
                        Reference::Entity(name) => return run.entity_in_attribute(place, name, knows_all_entities),
                    }
                }
                _ => {
                    scanner.at += if place.starts_with("\r\n") { 2 } else { 1 };
                    ' '
                }
            };
            if is_cdata || character != ' ' || (out.len() > start && !out.ends_with(' ')) {
                out.push(character);
            }
            Ok(Next::Continue)
        })?;
        if !is_cdata && out[start..].ends_with(' ') {
            out.pop();
        }
        Ok(())
    }

    fn entity_in_attribute(&self, place: &str, name: &str, must_be_declared: bool) -> Result<Next, Fault> {
        match self.general_entity(name, must_be_declared) {
            Ok(None) => Ok(Next::Continue),
            Ok(Some(entity)) if entity.text.is_some() => Ok(Next::Include(entity)),
            Ok(Some(_)) => Err(self.fault_at(place, Fault::AttributeExternalEntityRef)),
            Err(fault @ (Fault::RecursiveEntityRef | Fault::BinaryEntityRef)) => Err(self.fault_at(place, fault)),
            Err(fault) => Err(fault),
        }
    }

    /// Character references and parameter entities are replaced now, and general entities when this one is used.
    pub fn entity_value(&mut self, literal: &str) -> Result<String, Fault> {
        let mut out = String::new();
        self.walk_literal(literal, |run, scanner| {
            let place = scanner.text;
            if scanner.accept(b'%') {
                let name = run.scanned_whole(place, scanner.parameter_reference())?;
                return run.entity_in_entity_value(place, name, &mut out);
            } else if scanner.accept(b'&') {
                match run.scanned_whole(place, scanner.reference())? {
                    Reference::Character(character) if place.starts_with("&#") => {
                        out.push(character.ok_or_else(|| run.fault_at(place, Fault::BadCharRef))?);
                    }
                    _ => out.push_str(scanner.since(0)),
                }
            } else if scanner.accept(b'\r') {
                scanner.accept(b'\n');
                out.push('\n');
            } else {
                scanner.skip_while(|byte| !matches!(byte, b'%' | b'&' | b'\r') && !chars::is(byte, SUSPECT));
                if scanner.at == 0 && !scanner.accept_suspect() {
                    return Err(run.fault_at(place, Fault::InvalidToken));
                }
                out.push_str(scanner.since(0));
            }
            run.parser.budget.borrow(out.len()).map(|()| Next::Continue)
        })?;
        Ok(out)
    }

    fn entity_in_entity_value(&mut self, place: &str, name: &str, out: &mut String) -> Result<Next, Fault> {
        let dtd = &self.parser.dtd;
        if self.parser.role != Role::ParameterEntity && self.state.entities.is_empty() {
            return Err(self.fault_at(place, Fault::ParamEntityRef));
        }
        match dtd.entity(name, true) {
            Some(entity) if entity.is_open.get() => Err(self.fault_at(place, Fault::RecursiveEntityRef)),
            Some(entity) if entity.text.is_some() => Ok(Next::Include(entity)),
            Some(entity) if self.wants(Kind::ExternalEntity) => {
                let outer = dtd.included_value.replace(Some(String::new()));
                let outcome = self.read_parameter_entity(entity);
                out.extend(dtd.included_value.replace(outer));
                outcome.map(|_| Next::Continue)
            }
            unread => {
                dtd.skip_parameter_entity();
                Ok(if unread.is_some() { Next::Continue } else { Next::Stop })
            }
        }
    }

    /// The one step of [`Phase::EntityValue`](super::run::Phase::EntityValue).
    pub fn included_value(&mut self, rest: &str, is_last: bool) -> Result<usize, Halt> {
        if rest.is_empty() || !is_last {
            return Err(Halt::Starved);
        }
        let value = self.entity_value(rest)?;
        if let Some(included) = &mut *self.parser.dtd.included_value.borrow_mut() {
            included.push_str(&value);
        }
        Ok(rest.len())
    }
}
