//! What a document's declarations have said so far.

use super::Location;
use foldhash::HashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A document's parser shares it with those of its external entities. It is never borrowed while a handler runs.
#[derive(Default)]
pub struct Dtd {
    general_entities: Entities,
    parameter_entities: Entities,
    pub attribute_lists: RefCell<HashMap<Box<str>, SharedAttributeList>>,
    pub is_standalone: Cell<bool>,
    /// There is an external subset or a reference to a parameter entity, either of which could declare anything.
    pub has_unseen_parts: Cell<bool>,
    /// A parameter entity went unread, so later declarations of entities and attributes do not count.
    pub is_cut_short: Cell<bool>,
    /// Whether the handler of the latest external parameter entity has parsed it.
    pub was_entity_read: Cell<bool>,
    /// Collects an external parameter entity that is referred to from the value of another entity.
    pub included_value: RefCell<Option<String>>,
}

type Entities = RefCell<HashMap<Rc<str>, Rc<Entity>>>;

impl Dtd {
    pub fn entities(&self, is_parameter: bool) -> &Entities {
        if is_parameter { &self.parameter_entities } else { &self.general_entities }
    }

    pub fn entity(&self, name: &str, is_parameter: bool) -> Option<Rc<Entity>> {
        self.entities(is_parameter).borrow().get(name).cloned()
    }

    pub fn skip_parameter_entity(&self) {
        self.is_cut_short.set(!self.is_standalone.get());
    }
}

pub struct Entity {
    pub name: Rc<str>,
    /// `None` for an external entity.
    pub text: Option<Rc<str>>,
    pub location: Location,
    pub is_unparsed: bool,
    /// Declared in the internal subset itself.
    pub is_in_document: bool,
    pub is_open: Cell<bool>,
}

/// An entity that is being expanded, and so must not be referred to.
pub struct OpenEntity {
    pub entity: Rc<Entity>,
    /// How much of its text has been read.
    pub offset: usize,
}

impl OpenEntity {
    pub fn new(entity: Rc<Entity>) -> Self {
        entity.is_open.set(true);
        Self { entity, offset: 0 }
    }

    pub fn text(&self) -> Rc<str> {
        self.entity.text.clone().unwrap_or_default()
    }
}

impl Drop for OpenEntity {
    fn drop(&mut self) {
        self.entity.is_open.set(false);
    }
}

/// The declaration in hand keeps hold of it, so as not to look its element up again for each attribute. A start tag
/// keeps hold of the inner list, which is copied if a handler adds to it meanwhile.
pub type SharedAttributeList = Rc<RefCell<Rc<AttributeList>>>;

/// The declared attributes of one element.
#[derive(Clone, Default)]
pub struct AttributeList {
    /// Whether each has the type `CDATA`, in which spaces are not collapsed.
    pub is_cdata: HashMap<Box<str>, bool>,
    /// Names and values, in the order of their declarations.
    pub defaults: Vec<(Box<str>, Box<str>)>,
}
