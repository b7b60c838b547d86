//! The loop that takes tokens from the input, or from the innermost entity that is open.

use super::attributes::Attributes;
use super::content::OpenElements;
use super::content_tokens::RawAttribute;
use super::declarations::Declaration;
use super::dtd::{Entity, OpenEntity};
use super::input::Input;
use super::namespaces::Namespaces;
use super::scanner::{Scan, Scanner, Stall};
use super::{Event, Fault, Handler, Kind, Parser, Role};
use std::borrow::Cow;
use std::rc::Rc;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Phase {
    /// Where a byte order mark and an XML declaration can be.
    #[default]
    Start,
    Prolog,
    IgnoredSection,
    Content,
    Cdata,
    Epilog,
    /// The whole input is part of the value of an entity that another parser is declaring.
    EntityValue,
}

/// What lasts from one token to the next.
#[derive(Default)]
pub struct State {
    pub phase: Phase,
    /// How much of the input's text has been parsed.
    pub cursor: usize,
    /// How long the pending text was when it last held no whole token.
    pub stalled_length: usize,
    pub entities: Vec<Expansion>,
    /// The entities that the parsers above this one have open.
    pub enclosing_entities: Vec<Box<str>>,
    pub elements: OpenElements,
    pub namespaces: Namespaces,
    pub declaration: Declaration,
    // The rest are only buffers.
    pub raw_attributes: Vec<RawAttribute>,
    pub attributes: Attributes,
    pub expanded_name: String,
}

pub struct Expansion {
    pub open: OpenEntity,
    /// How many elements were open at the reference.
    pub depth: usize,
    /// The reference was inside a declaration, so the text need not end between two.
    pub is_in_declaration: bool,
}

/// Why a step took no token.
pub enum Halt {
    /// The token is cut short.
    Starved,
    Fault(Fault),
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// One pass over the input that has arrived.
pub struct Run<'a> {
    pub parser: &'a Parser,
    pub input: &'a Input,
    pub state: &'a mut State,
    pub handler: &'a mut dyn Handler,
}

impl<'a> Run<'a> {
    pub fn new(parser: &'a Parser, input: &'a Input, state: &'a mut State, handler: &'a mut dyn Handler) -> Self {
        Self { parser, input, state, handler }
    }

    pub fn advance(&mut self, is_final: bool) -> Result<(), Fault> {
        let input = self.input;
        loop {
            while !self.state.entities.is_empty() {
                self.step_in_entity()?;
            }
            let rest = &input.text[self.state.cursor..];
            self.parser.event.set(self.state.cursor);
            match self.step(rest, is_final) {
                Ok(length) => self.state.cursor += length,
                Err(Halt::Fault(fault)) => return Err(fault),
                Err(Halt::Starved) if !is_final => return Ok(()),
                Err(Halt::Starved) => return input.ragged_end().map_or_else(|| self.end_of_input(rest), Err),
            }
        }
    }

    /// Takes one token from the start of `rest`, and returns its length.
    #[inline(always)]
    fn step(&mut self, rest: &str, is_last: bool) -> Result<usize, Halt> {
        match self.state.phase {
            Phase::Content | Phase::Cdata => self.content_step(rest, is_last),
            Phase::Start | Phase::Prolog => self.prolog_step(rest, is_last),
            Phase::IgnoredSection => self.ignored_section(rest),
            Phase::Epilog => self.epilog_step(rest),
            Phase::EntityValue => self.included_value(rest, is_last),
        }
    }

    #[inline(never)]
    fn step_in_entity(&mut self) -> Result<(), Fault> {
        let index = self.state.entities.len() - 1;
        let Expansion { ref open, depth, is_in_declaration } = self.state.entities[index];
        let text = open.text();
        let rest = &text[open.offset..];
        match self.step(rest, true) {
            Ok(length) => self.state.entities[index].open.offset += length,
            Err(Halt::Fault(fault)) => return Err(fault),
            Err(Halt::Starved) => {
                self.end_of_entity(rest, depth, is_in_declaration)?;
                self.state.entities.pop();
            }
        }
        Ok(())
    }

    fn end_of_entity(&self, rest: &str, depth: usize, is_in_declaration: bool) -> Result<(), Fault> {
        match self.state.phase {
            Phase::Cdata => Err(Fault::UnclosedCdataSection),
            Phase::IgnoredSection => Err(Fault::Syntax),
            _ if !rest.is_empty() => Err(Fault::UnclosedToken),
            Phase::Content if self.state.elements.depth() != depth => Err(Fault::AsyncEntity),
            Phase::Prolog if !is_in_declaration && !self.state.declaration.is_complete() => Err(Fault::IncompletePe),
            _ => Ok(()),
        }
    }

    fn end_of_input(&self, rest: &str) -> Result<(), Fault> {
        let (text, is_document) = (&self.input.text, self.parser.role == Role::Document);
        match self.state.phase {
            Phase::Content if is_document && rest.is_empty() && text.ends_with('\r') => {
                Err(self.fault_at(&text[text.len() - 1..], Fault::NoElements))
            }
            Phase::Prolog | Phase::Content if is_document && rest.is_empty() => Err(Fault::NoElements),
            _ => self.end_of_entity(rest, 0, false),
        }
    }

    #[inline(always)]
    pub fn scanner<'t>(&self, text: &'t str) -> Scanner<'t> {
        Scanner { text, at: 0, has_namespaces: self.parser.settings.separator.is_some() }
    }

    /// Turns the failure to scan `text` into a halt.
    #[inline(always)]
    pub fn scanned<T>(&self, text: &str, scan: Scan<T>) -> Result<T, Halt> {
        scan.map_err(|stall| match stall {
            Stall::Partial => Halt::Starved,
            Stall::Invalid(offset) => self.fault_at(&text[offset..], Fault::InvalidToken).into(),
        })
    }

    /// Moves the event to the start of `place`, unless that is in an entity: there it stays at the reference.
    #[inline]
    pub fn point_at(&self, place: &str) {
        let offset = place.as_ptr().addr().wrapping_sub(self.input.text.as_ptr().addr());
        if offset <= self.input.text.len() {
            self.parser.event.set(offset);
        }
    }

    #[cold]
    pub fn fault_at(&self, place: &str, fault: Fault) -> Fault {
        self.point_at(place);
        fault
    }

    /// Credits the budget with the document, up to `ahead` bytes into the current token.
    #[inline]
    pub fn count_input(&self, ahead: usize) {
        if self.parser.role == Role::Document && self.state.entities.is_empty() {
            self.parser.budget.read.set(self.input.discarded + self.state.cursor + ahead);
        }
    }

    #[inline(always)]
    pub fn wants(&self, kind: Kind) -> bool {
        self.parser.settings.reported.get() & 1 << kind as u32 != 0
    }

    /// Returns whether the event was wanted.
    #[inline(always)]
    pub fn emit(&mut self, event: Event) -> Result<bool, Fault> {
        if self.wants(event.kind()) { self.handler.handle(event).map(|()| true) } else { Ok(false) }
    }

    /// Reports the event if it is wanted, and otherwise its source.
    #[inline(always)]
    pub fn emit_for(&mut self, source: &str, event: Event) -> Result<(), Fault> {
        if self.emit(event)? { Ok(()) } else { self.unhandled(source) }
    }

    pub fn unhandled(&mut self, source: &str) -> Result<(), Fault> {
        self.emit(Event::Unhandled(source)).map(drop)
    }

    pub fn comment(&mut self, source: &str, text: &str) -> Result<(), Fault> {
        self.emit_for(source, Event::Comment(&with_line_feeds(text)))
    }

    pub fn instruction(&mut self, source: &str, target: &str, data: &str) -> Result<(), Fault> {
        if target == "xml" {
            return Err(Fault::MisplacedXmlPi);
        }
        self.emit_for(source, Event::Instruction { target, data: &with_line_feeds(data) })
    }

    /// Charges the budget for an internal entity's text.
    pub fn open(&self, entity: Rc<Entity>) -> Result<OpenEntity, Fault> {
        self.parser.budget.expand(entity.text.as_deref().map_or(0, str::len)).map(|()| OpenEntity::new(entity))
    }

    /// Takes the next tokens from an internal entity.
    pub fn expand(&mut self, entity: Rc<Entity>, is_in_declaration: bool) -> Result<(), Fault> {
        let expansion = Expansion { open: self.open(entity)?, depth: self.state.elements.depth(), is_in_declaration };
        self.state.entities.push(expansion);
        Ok(())
    }
}

fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}
