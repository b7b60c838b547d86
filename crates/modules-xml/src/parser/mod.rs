//! A streaming XML 1.0 parser that knows nothing of Python. Its events, faults and positions are Expat's.
//!
//! Input is decoded to UTF-8 as it arrives, and taken a token at a time. Open elements, entities and groups are on
//! explicit stacks, so no document causes native recursion. A handler may use the parser that called it in every way
//! but feeding it, which is why the settings are cells.

mod attributes;
mod budget;
mod chars;
mod content;
mod content_model;
mod content_tokens;
mod declarations;
mod dtd;
mod encoding;
mod event;
mod fault;
mod input;
mod name_ranges;
mod namespaces;
mod prolog;
mod prolog_tokens;
mod run;
mod scanner;
mod values;
mod xml_declaration;

pub use attributes::Attributes;
pub use budget::{Budget, Limit};
pub use encoding::Encoding;
pub use event::{Event, Handler, Kind, Location, Particle, ParticleKind, Quantifier};
pub use fault::Fault;
pub use input::Position;

use dtd::Dtd;
use input::Input;
use run::{Phase, Run, State};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Larger input is decoded piece by piece, so that the parser never holds a copy of all of it.
const PIECE_SIZE: usize = 1 << 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ParameterEntities {
    #[default]
    Never,
    UnlessStandalone,
    Always,
}

/// The parser of an external entity starts with a copy of its parent's.
#[derive(Clone, Default)]
pub struct Settings {
    /// Turns on namespaces, and goes between a name's URI and its local part.
    pub separator: Option<Box<str>>,
    /// Names also end with the separator and their prefix.
    pub reports_prefixes: Cell<bool>,
    pub parameter_entities: Cell<ParameterEntities>,
    /// References to internal entities in content are reported instead of being expanded.
    pub keeps_references: Cell<bool>,
    /// A line feed is part of the text around it, and not an event of its own.
    pub joins_lines: Cell<bool>,
    /// A token that was cut short is scanned again whenever input arrives, and not only once that has doubled.
    /// A long token then takes quadratic time.
    pub is_eager: Cell<bool>,
    /// A bit for each [`Kind`].
    reported: Cell<u32>,
}

/// What a parser reads.
#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Document,
    GeneralEntity,
    ParameterEntity,
}

#[derive(Default)]
pub struct Parser {
    pub settings: Settings,
    pub budget: Rc<Budget>,
    /// Is passed on with each entity and notation that is declared from now on.
    pub base: RefCell<Option<String>>,
    /// Ask the handler for an external subset even if the document names none.
    pub uses_foreign_dtd: Cell<bool>,
    role: Role,
    dtd: Rc<Dtd>,
    /// Overrides the one that the document declares.
    imposed_encoding: RefCell<Option<String>>,
    input: RefCell<Input>,
    /// Borrowed for as long as the parser runs.
    state: RefCell<State>,
    /// Where in the input's text the current event or the fault is.
    event: Cell<usize>,
    has_started: Cell<bool>,
    is_finished: Cell<bool>,
    fault: Cell<Option<Fault>>,
}

impl Parser {
    pub fn new(encoding: Option<&str>, separator: Option<&str>) -> Self {
        let settings = Settings { separator: separator.map(Box::from), ..Settings::default() };
        Self { settings, imposed_encoding: encoding.map(String::from).into(), ..Self::default() }
    }

    /// A parser for an external entity. Parameter entities and the external subset have no context.
    pub fn child(&self, context: Option<&str>, encoding: Option<&str>) -> Self {
        Self {
            settings: self.settings.clone(),
            budget: self.budget.clone(),
            role: if context.is_some() { Role::GeneralEntity } else { Role::ParameterEntity },
            dtd: self.dtd.clone(),
            state: State::in_context(context.unwrap_or_default()).into(),
            ..Self::new(encoding, None)
        }
    }

    pub fn is_root(&self) -> bool {
        self.role == Role::Document
    }

    pub fn is_under_way(&self) -> bool {
        self.has_started.get() && !self.is_finished.get()
    }

    pub fn is_running(&self) -> bool {
        self.state.try_borrow().is_err()
    }

    pub fn report(&self, kind: Kind, is_wanted: bool) {
        self.settings.reported.update(|kinds| kinds & !(1 << kind as u32) | u32::from(is_wanted) << kind as u32);
    }

    /// Has no effect once input has arrived.
    pub fn impose_encoding(&self, name: &str) {
        if !self.has_started.get() {
            self.imposed_encoding.replace(Some(name.into()));
        }
    }

    pub fn fault(&self) -> Option<Fault> {
        self.fault.get()
    }

    /// Of the current event, of the fault, or else of what is to be parsed next. `None` before any input.
    pub fn position(&self) -> Option<Position> {
        self.has_started.get().then(|| self.input.borrow().position(self.event.get()))
    }

    /// The input that has arrived, from the current event on.
    pub fn input_from_event(&self) -> Vec<u8> {
        let input = self.input.borrow();
        input.encoding.encode(input.text.get(self.event.get()..).unwrap_or_default())
    }

    /// Parses more of the document. A fault is final, and is returned again by any later call.
    pub fn feed(&self, mut bytes: &[u8], is_final: bool, handler: &mut dyn Handler) -> Result<(), Fault> {
        let state = &mut *self.state.try_borrow_mut().map_err(|_| Fault::UnexpectedState)?;
        if self.is_finished.get() {
            self.fault.set(Some(Fault::Finished));
        }
        while self.fault.get().is_none() {
            let piece;
            (piece, bytes) = bytes.split_at(bytes.len().min(PIECE_SIZE));
            if let Err(fault) = self.feed_piece(state, piece, is_final && bytes.is_empty(), handler) {
                state.entities.clear();
                self.fault.set(Some(fault));
                self.is_finished.set(fault == Fault::Aborted);
            } else if bytes.is_empty() {
                self.is_finished.set(is_final);
                break;
            }
        }
        self.fault.get().map_or(Ok(()), Err)
    }

    fn feed_piece(
        &self,
        state: &mut State,
        bytes: &[u8],
        is_final: bool,
        handler: &mut dyn Handler,
    ) -> Result<(), Fault> {
        if !self.has_started.replace(true) {
            self.begin(handler)?;
        }
        if !self.is_root() {
            self.budget.expand(bytes.len())?;
        }
        self.discard_parsed(state);
        self.input.borrow_mut().push(bytes, is_final);
        let pending = self.input.borrow().text.len();
        if pending < 2 * state.stalled_length && !is_final && !self.settings.is_eager.get() {
            return Ok(());
        }
        if state.phase == Phase::Start {
            let declared = Run::new(self, &self.input.borrow(), state, handler).start(is_final)?;
            if state.phase != Phase::Start {
                self.discard_parsed(state);
                self.input.borrow_mut().settle(declared);
            }
        }
        let input = self.input.borrow();
        if state.phase != Phase::Start {
            Run::new(self, &input, state, handler).advance(is_final)?;
        }
        state.stalled_length = if input.text.len() - state.cursor == pending { pending } else { 0 };
        Ok(())
    }

    fn begin(&self, handler: &mut dyn Handler) -> Result<(), Fault> {
        if self.role == Role::ParameterEntity {
            self.dtd.was_entity_read.set(true);
        }
        let Some(name) = self.imposed_encoding.borrow().clone() else { return Ok(()) };
        let known = Encoding::named(&name);
        let can_sniff = known.is_some();
        let encoding = known.map_or_else(|| handler.encoding(&name), Ok)?;
        let mut input = self.input.borrow_mut();
        (input.encoding, input.can_sniff) = (encoding, can_sniff);
        Ok(())
    }

    fn discard_parsed(&self, state: &mut State) {
        self.input.borrow_mut().discard(std::mem::take(&mut state.cursor));
        self.event.set(0);
    }
}
