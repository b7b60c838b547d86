//! Elements, and the text and references in them.

use super::chars::LINE_FEED;
use super::content_tokens::{StartTag, Token};
use super::dtd::{Entity, OpenEntity};
use super::run::{Halt, Phase, Run, State};
use super::scanner::Reference;
use super::{Encoding, Event, Fault, Kind, Role};
use std::rc::Rc;

/// Expat converts text from other encodings than UTF-8 in a buffer of this size, and reports each bufferful.
const CONVERTED_TEXT_SIZE: usize = 1024;
/// Separates the namespace bindings and the names of open entities in the context of an external entity.
const CONTEXT_SEPARATOR: &str = "\x0c";

#[derive(Default)]
pub struct OpenElements {
    /// Their names as written, end to end.
    names: String,
    elements: Vec<OpenElement>,
}

struct OpenElement {
    name_start: usize,
    prefix_length: usize,
    /// How many namespace declarations were in force outside it.
    outer_bindings: usize,
}

impl OpenElements {
    pub fn depth(&self) -> usize {
        self.elements.len()
    }
}

impl State {
    pub fn in_context(context: &str) -> Self {
        let mut state = Self::default();
        for part in context.split_terminator(CONTEXT_SEPARATOR) {
            match part.split_once('=') {
                Some((prefix, uri)) => state.namespaces.bind(prefix, uri),
                None => state.enclosing_entities.push(part.into()),
            }
        }
        state
    }
}

impl Run<'_> {
    #[inline(always)]
    pub fn content_step(&mut self, rest: &str, is_last: bool) -> Result<usize, Halt> {
        let mut scanner = self.scanner(rest);
        let breaks = if self.parser.settings.joins_lines.get() { 0 } else { LINE_FEED };
        let token = match self.state.phase {
            Phase::Cdata => scanner.cdata_token(is_last, breaks),
            _ => scanner.content_token(is_last, breaks, &mut self.state.raw_attributes),
        };
        let token = self.scanned(rest, token)?;
        let source = scanner.since(0);
        match token {
            Token::Text => self.text(source),
            Token::LineBreak => self.emit_for(source, Event::Text("\n")),
            Token::StartTag(tag) => self.start_tag(source, tag),
            Token::EndTag(name) => self.end_tag(source, name),
            Token::Reference(Reference::Character(character)) => {
                self.emit_for(source, Event::Text(character.ok_or(Fault::BadCharRef)?.encode_utf8(&mut [0; 4])))
            }
            Token::Reference(Reference::Entity(name)) => self.entity_reference(source, name),
            Token::Comment(text) => self.comment(source, text),
            Token::Instruction(target, data) => self.instruction(source, target, data),
            Token::CdataOpen => {
                self.state.phase = Phase::Cdata;
                self.emit_for(source, Event::StartCdata)
            }
            Token::CdataClose => {
                self.state.phase = Phase::Content;
                self.emit_for(source, Event::EndCdata)
            }
        }?;
        Ok(source.len())
    }

    #[inline(always)]
    fn text(&mut self, mut text: &str) -> Result<(), Fault> {
        while text.len() > CONVERTED_TEXT_SIZE
            && self.input.encoding != Encoding::Utf8
            && self.state.entities.is_empty()
        {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(CONVERTED_TEXT_SIZE));
            self.emit_for(piece, Event::Text(piece))?;
            self.point_at(text);
        }
        self.emit_for(text, Event::Text(text))
    }

    fn start_tag(&mut self, source: &str, tag: StartTag) -> Result<(), Fault> {
        let element = OpenElement {
            name_start: self.state.elements.names.len(),
            prefix_length: tag.prefix_length,
            outer_bindings: self.state.namespaces.binding_count(),
        };
        self.gather_attributes(source, tag.name)?;
        let is_wanted = self.wants(Kind::StartElement);
        let State { namespaces, expanded_name, attributes, .. } = &mut *self.state;
        let name = namespaces.element_name(&self.parser.settings, tag.name, tag.prefix_length, expanded_name)?;
        if is_wanted {
            self.handler.handle(Event::StartElement { name, attributes })?;
        } else if !(tag.is_empty && self.wants(Kind::EndElement)) {
            self.unhandled(source)?;
        }
        if !tag.is_empty {
            self.state.elements.names.push_str(tag.name);
            self.state.elements.elements.push(element);
            return Ok(());
        } else if is_wanted && self.wants(Kind::EndElement) {
            self.point_at(&source[source.len()..]);
        }
        self.close(tag.name, &element)
    }

    fn end_tag(&mut self, source: &str, name: &str) -> Result<(), Fault> {
        let outside = self.state.entities.last().map_or(0, |expansion| expansion.depth);
        let OpenElements { names, elements } = &mut self.state.elements;
        let is_ours = elements.len() > outside;
        let element = elements.pop().filter(|_| is_ours).ok_or(Fault::AsyncEntity)?;
        if names[element.name_start..] != *name {
            return Err(self.fault_at(name, Fault::TagMismatch));
        }
        names.truncate(element.name_start);
        if !self.wants(Kind::EndElement) {
            self.unhandled(source)?;
        }
        self.close(name, &element)
    }

    #[inline]
    fn close(&mut self, name: &str, element: &OpenElement) -> Result<(), Fault> {
        if self.wants(Kind::EndElement) {
            let State { namespaces, expanded_name, .. } = &mut *self.state;
            let name = namespaces.element_name(&self.parser.settings, name, element.prefix_length, expanded_name)?;
            self.handler.handle(Event::EndElement(name))?;
        }
        while let Some(prefix) = self.state.namespaces.unbind_beyond(element.outer_bindings) {
            self.emit(Event::EndNamespace(Some(&*prefix).filter(|prefix| !prefix.is_empty())))?;
        }
        if self.state.elements.depth() == 0 && self.parser.role == Role::Document {
            self.state.phase = Phase::Epilog;
        }
        Ok(())
    }

    /// The general entity that a reference names. `None` if a declaration that was not read may have it.
    pub fn general_entity(&self, name: &str, must_be_declared: bool) -> Result<Option<Rc<Entity>>, Fault> {
        match self.parser.dtd.entity(name, false) {
            None if must_be_declared => Err(Fault::UndefinedEntity),
            None => Ok(None),
            Some(entity) if must_be_declared && !entity.is_in_document => Err(Fault::EntityDeclaredInPe),
            Some(entity)
                if entity.is_open.get() || self.state.enclosing_entities.iter().any(|open| **open == *name) =>
            {
                Err(Fault::RecursiveEntityRef)
            }
            Some(entity) if entity.is_unparsed => Err(Fault::BinaryEntityRef),
            entity => Ok(entity),
        }
    }

    pub fn knows_all_entities(&self) -> bool {
        !self.parser.dtd.has_unseen_parts.get() || self.parser.dtd.is_standalone.get()
    }

    fn entity_reference(&mut self, source: &str, name: &str) -> Result<(), Fault> {
        self.count_input(source.len());
        match self.general_entity(name, self.knows_all_entities())? {
            Some(entity) if entity.text.is_none() => self.external_entity(source, entity),
            Some(entity) if !self.parser.settings.keeps_references.get() => self.expand(entity, false),
            _ => self.emit_for(source, Event::SkippedEntity { name, is_parameter: false }),
        }
    }

    fn external_entity(&mut self, source: &str, entity: Rc<Entity>) -> Result<(), Fault> {
        if !self.wants(Kind::ExternalEntity) {
            return self.unhandled(source);
        }
        let open = OpenEntity::new(entity);
        let bindings = self.state.namespaces.in_scope().filter(|_| self.parser.settings.separator.is_some());
        let mut parts = Vec::from_iter(bindings.map(|(prefix, uri)| format!("{prefix}={uri}")));
        parts.extend(self.state.enclosing_entities.iter().map(|name| name.to_string()));
        let entities = self.state.entities.iter().map(|expansion| &expansion.open).chain([&open]);
        parts.extend(entities.map(|open| open.entity.name.to_string()));
        let context = parts.join(CONTEXT_SEPARATOR);
        self.handler.handle(Event::ExternalEntity { context: Some(&context), location: &open.entity.location })
    }
}
