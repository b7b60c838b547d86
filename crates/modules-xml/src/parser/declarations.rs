//! The grammar of the document type declaration and of those in it.
//!
//! It is a state machine over tokens, because input can end and entities can begin between any two of them.

use super::chars::{is_public_id_character, is_space};
use super::content_model::ContentModel;
use super::dtd::{Entity, SharedAttributeList};
use super::prolog_tokens::Token;
use super::run::{Phase, Run};
use super::scanner::predefined_entity;
use super::{Event, Fault, Kind, Location, Quantifier};
use std::mem::take;
use std::rc::Rc;

/// What a declaration is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Doctype,
    Element,
    Attributes,
    Entity {
        is_parameter: bool,
    },
    Notation,
    /// A conditional section, up to its `[`.
    Section,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    BeforeDoctype,
    /// Between the declarations of a subset.
    Subset,
    Within(Subject, Expected),
    AfterDoctype,
}

#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Name,
    /// `SYSTEM` or `PUBLIC`, or what the declaration can have instead.
    Definition,
    PublicId,
    SystemId {
        is_after_public_id: bool,
    },
    AfterLocation,
    NotationName,
    AttributeType,
    NotationList,
    Alternative {
        is_notation: bool,
    },
    AfterAlternative {
        is_notation: bool,
    },
    Default {
        is_fixed: bool,
    },
    SectionBody {
        is_included: bool,
    },
    End,
}

/// The declaration in hand, as far as it has been read.
#[derive(Default)]
pub struct Declaration {
    place: Place,
    /// How many `INCLUDE` sections are open.
    sections: usize,
    name: String,
    location: Location,
    external_subset: Location,
    attribute_list: SharedAttributeList,
    attribute: String,
    attribute_type: String,
    model: ContentModel,
}

impl Declaration {
    pub fn enter_subset(&mut self) {
        self.place = Place::Subset;
    }

    pub fn subject(&self) -> Option<Subject> {
        if let Place::Within(subject, _) = self.place { Some(subject) } else { None }
    }

    pub fn is_in_subset(&self) -> bool {
        self.place == Place::Subset
    }

    pub fn is_outside_doctype(&self) -> bool {
        matches!(self.place, Place::BeforeDoctype | Place::AfterDoctype)
    }

    /// Whether a parameter entity can end here.
    pub fn is_complete(&self) -> bool {
        self.is_in_subset() && self.sections == 0
    }
}

impl Run<'_> {
    pub fn declaration_token(&mut self, source: &str, token: Token) -> Result<(), Fault> {
        let before = self.state.declaration.place;
        // Asked first, since a handler may change what is wanted.
        let was_wanted = self.is_part_of_wanted_event(before, token);
        let after = match before {
            _ if token == Token::Space => before,
            Place::Within(subject, expected) => self.within(subject, expected, token)?,
            _ => self.between_declarations(token)?,
        };
        self.state.declaration.place = after;
        let is_wanted =
            if matches!(before, Place::Within(..)) { was_wanted } else { self.is_part_of_wanted_event(after, token) };
        if is_wanted { Ok(()) } else { self.unhandled(source) }
    }

    fn is_part_of_wanted_event(&self, place: Place, token: Token) -> bool {
        let Place::Within(subject, expected) = place else { return false };
        let counts = !self.parser.dtd.is_cut_short.get();
        match subject {
            Subject::Doctype if token == Token::Mark(b'>') => {
                self.wants(Kind::EndDoctype) || (expected != Expected::End && self.wants(Kind::StartDoctype))
            }
            Subject::Doctype => self.wants(Kind::StartDoctype),
            Subject::Element => self.wants(Kind::ElementDeclaration),
            Subject::Attributes => counts && self.wants(Kind::AttributeDeclaration),
            Subject::Entity { .. }
                if counts && expected == Expected::NotationName && matches!(token, Token::Name(_)) =>
            {
                self.wants(Kind::UnparsedEntity) || self.wants(Kind::EntityDeclaration)
            }
            Subject::Entity { .. } => counts && self.wants(Kind::EntityDeclaration),
            Subject::Notation => self.wants(Kind::Notation),
            Subject::Section => false,
        }
    }

    fn between_declarations(&mut self, token: Token) -> Result<Place, Fault> {
        let declaration = &mut self.state.declaration;
        let is_external = !self.parser.is_root();
        let subject = match (declaration.place, token) {
            (Place::BeforeDoctype, Token::Declaration("DOCTYPE")) => Subject::Doctype,
            (Place::Subset, Token::Declaration("ELEMENT")) => Subject::Element,
            (Place::Subset, Token::Declaration("ATTLIST")) => Subject::Attributes,
            (Place::Subset, Token::Declaration("ENTITY")) => Subject::Entity { is_parameter: false },
            (Place::Subset, Token::Declaration("NOTATION")) => Subject::Notation,
            (Place::Subset, Token::SectionOpen) if is_external => Subject::Section,
            (Place::Subset, Token::SectionClose) if declaration.sections > 0 => {
                declaration.sections -= 1;
                return Ok(Place::Subset);
            }
            (Place::Subset, Token::Mark(b']')) if !is_external => {
                return Ok(Place::Within(Subject::Doctype, Expected::End));
            }
            _ => return Err(Fault::Syntax),
        };
        declaration.location = Location::default();
        Ok(Place::Within(subject, Expected::Name))
    }

    fn within(&mut self, subject: Subject, expected: Expected, token: Token) -> Result<Place, Fault> {
        use {Expected::*, Subject::*};
        let declaration = &mut self.state.declaration;
        let next = match (subject, expected, token) {
            (Section, Name, Token::Name(keyword @ ("INCLUDE" | "IGNORE"))) => {
                SectionBody { is_included: keyword == "INCLUDE" }
            }
            (Section, SectionBody { is_included }, Token::Mark(b'[')) => {
                match is_included {
                    true => declaration.sections += 1,
                    false => self.state.phase = Phase::IgnoredSection,
                }
                return Ok(Place::Subset);
            }
            (Section, ..) => return Err(Fault::Syntax),

            (Entity { is_parameter: false }, Name, Token::Mark(b'%')) => {
                return Ok(Place::Within(Entity { is_parameter: true }, Name));
            }
            (_, Name, Token::Name(name)) | (Doctype | Element | Attributes, Name, Token::PrefixedName(name)) => {
                declaration.name = name.into();
                if subject == Attributes {
                    let mut lists = self.parser.dtd.attribute_lists.borrow_mut();
                    declaration.attribute_list = lists.entry(name.into()).or_default().clone();
                }
                Definition
            }
            (Attributes, Definition, Token::Mark(b'>')) => return Ok(Place::Subset),
            (Attributes, ..) => self.attribute_definition(expected, token)?,
            (Element, Definition, _) => self.element_definition(token)?,

            (_, Definition, Token::Name("SYSTEM")) => SystemId { is_after_public_id: false },
            (_, Definition, Token::Name("PUBLIC")) => PublicId,
            (_, PublicId, Token::Literal(literal)) => {
                self.state.declaration.location.public_id = Some(self.public_id(literal)?);
                SystemId { is_after_public_id: true }
            }
            (_, SystemId { .. }, Token::Literal(literal)) => self.system_id(subject, literal)?,
            (Notation, SystemId { is_after_public_id: true }, Token::Mark(b'>')) => {
                return self.declare_notation().map(|()| Place::Subset);
            }

            (Doctype, Definition | AfterLocation, Token::Mark(b'[')) => {
                return self.start_doctype(true).map(|()| Place::Subset);
            }
            (Doctype, Definition | AfterLocation | End, Token::Mark(b'>')) => return self.end_doctype(expected == End),

            (Entity { is_parameter }, Definition, Token::Literal(literal)) => {
                self.declare_entity(is_parameter, Some(literal), None).map(|()| End)?
            }
            (Entity { is_parameter: false }, AfterLocation, Token::Name("NDATA")) => NotationName,
            (Entity { .. }, NotationName, Token::Name(notation)) => {
                self.declare_entity(false, None, Some(notation)).map(|()| End)?
            }
            (Entity { is_parameter }, AfterLocation, Token::Mark(b'>')) => {
                return self.declare_entity(is_parameter, None, None).map(|()| Place::Subset);
            }

            (_, End, Token::Mark(b'>')) => return Ok(Place::Subset),
            _ => return Err(Fault::Syntax),
        };
        Ok(Place::Within(subject, next))
    }

    fn public_id(&self, literal: &str) -> Result<String, Fault> {
        match literal.trim_start_matches(is_public_id_character) {
            "" => Ok(Vec::from_iter(literal.split(is_space).filter(|word| !word.is_empty())).join(" ")),
            place => Err(self.fault_at(place, Fault::Publicid)),
        }
    }

    fn system_id(&mut self, subject: Subject, literal: &str) -> Result<Expected, Fault> {
        let location = &mut self.state.declaration.location;
        (location.system_id, location.base) = (Some(literal.into()), self.parser.base.borrow().clone());
        if subject == Subject::Notation {
            return self.declare_notation().map(|()| Expected::End);
        } else if subject == Subject::Doctype {
            self.parser.dtd.has_unseen_parts.set(true);
            if !self.reads_parameter_entities() {
                self.report_unless_standalone()?;
            }
        }
        Ok(Expected::AfterLocation)
    }

    fn start_doctype(&mut self, has_internal_subset: bool) -> Result<(), Fault> {
        let (name, location) = (take(&mut self.state.declaration.name), take(&mut self.state.declaration.location));
        self.emit(Event::StartDoctype { name: &name, location: &location, has_internal_subset })?;
        self.state.declaration.external_subset = location;
        Ok(())
    }

    fn end_doctype(&mut self, has_started: bool) -> Result<Place, Fault> {
        if !self.state.entities.is_empty() {
            return Err(Fault::InvalidToken);
        } else if !has_started {
            self.start_doctype(false)?;
        }
        let location = take(&mut self.state.declaration.external_subset);
        self.read_external_subset(location)?;
        self.emit(Event::EndDoctype).map(|_| Place::AfterDoctype)
    }

    fn declare_notation(&mut self) -> Result<(), Fault> {
        let (name, mut location) = (take(&mut self.state.declaration.name), take(&mut self.state.declaration.location));
        location.base = self.parser.base.borrow().clone();
        self.emit(Event::Notation { name: &name, location: &location }).map(drop)
    }

    /// Only the first declaration of an entity counts.
    fn declare_entity(
        &mut self,
        is_parameter: bool,
        literal: Option<&str>,
        notation: Option<&str>,
    ) -> Result<(), Fault> {
        let dtd = &self.parser.dtd;
        if dtd.is_cut_short.get() {
            return Ok(());
        }
        let (name, mut location) = (take(&mut self.state.declaration.name), take(&mut self.state.declaration.location));
        let text = literal.map(|literal| self.entity_value(literal)).transpose()?;
        if dtd.entity(&name, is_parameter).is_some() || (!is_parameter && predefined_entity(&name).is_some()) {
            return Ok(());
        }
        self.parser.budget.keep(size_of::<Entity>() + name.len() + text.as_ref().map_or(0, String::len))?;
        location.base = self.parser.base.borrow().clone();
        let entity = Rc::new(Entity {
            name: name.into(),
            text: text.map(Rc::from),
            location,
            is_unparsed: notation.is_some(),
            is_in_document: self.parser.is_root() && self.state.entities.is_empty(),
            is_open: false.into(),
        });
        dtd.entities(is_parameter).borrow_mut().insert(entity.name.clone(), entity.clone());
        let (name, text, location) = (&*entity.name, entity.text.as_deref(), &entity.location);
        let event = match notation {
            Some(notation) if self.wants(Kind::UnparsedEntity) => Event::UnparsedEntity { name, location, notation },
            _ => Event::EntityDeclaration { name, is_parameter, text, location, notation },
        };
        self.emit(event).map(drop)
    }

    fn element_definition(&mut self, token: Token) -> Result<Expected, Fault> {
        if !self.state.declaration.model.take(token)? {
            return Ok(Expected::Definition);
        }
        let (name, model) = (take(&mut self.state.declaration.name), take(&mut self.state.declaration.model));
        self.emit(Event::ElementDeclaration { name: &name, model: &model.particles }).map(|_| Expected::End)
    }

    fn attribute_definition(&mut self, expected: Expected, token: Token) -> Result<Expected, Fault> {
        use Expected::*;
        const SIMPLE_TYPES: [&str; 8] = ["CDATA", "ID", "IDREF", "IDREFS", "ENTITY", "ENTITIES", "NMTOKEN", "NMTOKENS"];
        // The type is reported as it is spelled, without spaces.
        let (spelling, next) = match (expected, token) {
            (Definition, Token::Name(name) | Token::PrefixedName(name)) => {
                self.state.declaration.attribute = name.into();
                ("", AttributeType)
            }
            (AttributeType, Token::Name(keyword)) if SIMPLE_TYPES.contains(&keyword) => {
                (keyword, Default { is_fixed: false })
            }
            (AttributeType, Token::Name(keyword @ "NOTATION")) => (keyword, NotationList),
            (AttributeType | NotationList, Token::Mark(b'(')) => {
                ("(", Alternative { is_notation: expected == NotationList })
            }
            (Alternative { is_notation }, Token::Name(name))
            | (Alternative { is_notation: is_notation @ false }, Token::PrefixedName(name) | Token::Word(name)) => {
                (name, AfterAlternative { is_notation })
            }
            (AfterAlternative { is_notation }, Token::Mark(b'|')) => ("|", Alternative { is_notation }),
            (AfterAlternative { .. }, Token::GroupClose(Quantifier::One)) => (")", Default { is_fixed: false }),
            (Default { is_fixed: false }, Token::Reserved("FIXED")) => ("", Default { is_fixed: true }),
            (Default { is_fixed: false }, Token::Reserved(keyword @ ("IMPLIED" | "REQUIRED"))) => {
                return self.declare_attribute(None, keyword == "REQUIRED").map(|()| Definition);
            }
            (Default { is_fixed }, Token::Literal(literal)) => {
                return self.declare_attribute(Some(literal), is_fixed).map(|()| Definition);
            }
            _ => return Err(Fault::Syntax),
        };
        self.state.declaration.attribute_type.push_str(spelling);
        Ok(next)
    }

    /// Only the first declaration of an attribute counts, but all are reported.
    fn declare_attribute(&mut self, literal: Option<&str>, is_required: bool) -> Result<(), Fault> {
        let declaration = &mut self.state.declaration;
        let (name, kind) = (take(&mut declaration.attribute), take(&mut declaration.attribute_type));
        if self.parser.dtd.is_cut_short.get() {
            return Ok(());
        }
        let (element, is_cdata, mut value) = (take(&mut declaration.name), kind == "CDATA", String::new());
        self.push_attribute_value(
            literal.unwrap_or_default(),
            is_cdata,
            self.requires_declared_entities(),
            &mut value,
        )?;
        self.parser.budget.keep(name.len() + value.len())?;
        let default = literal.map(|_| &*value);
        {
            let shared = &mut *self.state.declaration.attribute_list.borrow_mut();
            let list = Rc::make_mut(shared);
            if !list.is_cdata.contains_key(&*name) {
                list.is_cdata.insert(name.as_str().into(), is_cdata);
                list.defaults.extend(default.map(|value| (name.as_str().into(), value.into())));
            }
        }
        self.emit(Event::AttributeDeclaration { element: &element, name: &name, kind: &kind, default, is_required })?;
        self.state.declaration.name = element;
        Ok(())
    }
}
