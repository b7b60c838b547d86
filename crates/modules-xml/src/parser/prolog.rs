//! What surrounds the root element, and the parameter entities that can take part in it.

use super::dtd::{Entity, OpenEntity};
use super::prolog_tokens::Token;
use super::run::{Halt, Phase, Run};
use super::{Event, Fault, Kind, Location, ParameterEntities};
use std::rc::Rc;

impl Run<'_> {
    pub fn prolog_step(&mut self, rest: &str, is_last: bool) -> Result<usize, Halt> {
        let mut scanner = self.scanner(rest);
        let token = self.scanned(rest, scanner.prolog_token(is_last))?;
        let source = scanner.since(0);
        self.count_input(source.len());
        let is_outside_declarations = self.state.declaration.subject().is_none();
        match token {
            Token::Instruction("xml", _) => Err(Fault::MisplacedXmlPi),
            Token::Instruction(target, data) if is_outside_declarations => self.instruction(source, target, data),
            Token::Comment(text) if is_outside_declarations => self.comment(source, text),
            Token::ParameterReference(name) => self.parameter_reference(source, name),
            Token::Element if self.state.declaration.is_outside_doctype() => {
                self.state.phase = Phase::Content;
                self.read_external_subset(Location::default())
            }
            _ => self.declaration_token(source, token),
        }?;
        Ok(source.len())
    }

    pub fn epilog_step(&mut self, rest: &str) -> Result<usize, Halt> {
        let mut scanner = self.scanner(rest);
        match self.scanned(rest, scanner.prolog_token(true))? {
            Token::Space => self.unhandled(scanner.since(0)),
            Token::Comment(text) => self.comment(scanner.since(0), text),
            Token::Instruction(target, data) if target != "xml" => self.instruction(scanner.since(0), target, data),
            _ => Err(Fault::JunkAfterDocElement),
        }?;
        Ok(scanner.at)
    }

    pub fn ignored_section(&mut self, rest: &str) -> Result<usize, Halt> {
        let mut scanner = self.scanner(rest);
        self.scanned(rest, scanner.ignored_section())?;
        self.state.phase = Phase::Prolog;
        self.unhandled(scanner.since(0))?;
        Ok(scanner.at)
    }

    pub fn reads_parameter_entities(&self) -> bool {
        self.parser.settings.parameter_entities.get() != ParameterEntities::Never
    }

    /// Whether a reference in the DTD is an error if the entity has not been declared in the document.
    pub fn requires_declared_entities(&self) -> bool {
        let dtd = &self.parser.dtd;
        self.parser.is_root()
            && if dtd.is_standalone.get() { self.state.entities.is_empty() } else { !dtd.has_unseen_parts.get() }
    }

    pub fn report_unless_standalone(&mut self) -> Result<(), Fault> {
        if self.parser.dtd.is_standalone.get() { Ok(()) } else { self.emit(Event::NotStandalone).map(drop) }
    }

    fn parameter_reference(&mut self, source: &str, name: &str) -> Result<(), Fault> {
        let dtd = &self.parser.dtd;
        let is_in_declaration = !self.state.declaration.is_in_subset();
        if is_in_declaration && self.parser.is_root() {
            return Err(Fault::ParamEntityRef);
        }
        dtd.has_unseen_parts.set(true);
        if !self.reads_parameter_entities() {
            dtd.skip_parameter_entity();
            self.report_unless_standalone()?;
            return self.unhandled(source);
        }
        match dtd.entity(name, true) {
            None if self.requires_declared_entities() => Err(Fault::UndefinedEntity),
            Some(entity) if !entity.is_in_document && self.requires_declared_entities() => {
                Err(Fault::EntityDeclaredInPe)
            }
            Some(entity) if entity.is_open.get() => Err(Fault::RecursiveEntityRef),
            Some(entity) if entity.text.is_some() => self.expand(entity, is_in_declaration),
            Some(entity) if self.wants(Kind::ExternalEntity) => {
                if self.read_parameter_entity(entity)? {
                    self.report_unless_standalone()
                } else {
                    Ok(())
                }
            }
            unread => {
                dtd.skip_parameter_entity();
                match unread {
                    None if !is_in_declaration => {
                        self.emit_for(source, Event::SkippedEntity { name, is_parameter: true })
                    }
                    _ => self.unhandled(source),
                }
            }
        }
    }

    /// Offers the handler external declarations, and returns whether it has parsed them.
    fn offer(&mut self, location: &Location) -> Result<bool, Fault> {
        self.parser.dtd.was_entity_read.set(false);
        self.emit(Event::ExternalEntity { context: None, location })?;
        Ok(self.parser.dtd.was_entity_read.get())
    }

    pub fn read_parameter_entity(&mut self, entity: Rc<Entity>) -> Result<bool, Fault> {
        let open = OpenEntity::new(entity);
        let was_read = self.offer(&open.entity.location)?;
        if !was_read {
            self.parser.dtd.skip_parameter_entity();
        }
        Ok(was_read)
    }

    /// Offers the subset that the document names, or else the foreign one, if there is either.
    pub fn read_external_subset(&mut self, mut location: Location) -> Result<(), Fault> {
        let has_unseen_parts = &self.parser.dtd.has_unseen_parts;
        if !self.parser.uses_foreign_dtd.take() && location.system_id.is_none() {
            return Ok(());
        }
        let had_unseen_parts = has_unseen_parts.replace(true);
        if self.reads_parameter_entities() && self.wants(Kind::ExternalEntity) {
            location.base = location.base.or_else(|| self.parser.base.borrow().clone());
            if self.offer(&location)? {
                return self.report_unless_standalone();
            }
            has_unseen_parts.set(had_unseen_parts);
        }
        Ok(())
    }
}
