//! What the parser reports, and to whom.

use super::{Attributes, Encoding, Fault};

pub trait Handler {
    /// Gets the events of the kinds that the parser was told to [`report`](super::Parser::report). An error ends the
    /// parse.
    fn handle(&mut self, event: Event) -> Result<(), Fault>;

    /// Finds an encoding that the parser does not know.
    fn encoding(&mut self, name: &str) -> Result<Encoding, Fault>;
}

/// Where an external entity or a notation is.
#[derive(Clone, Default)]
pub struct Location {
    pub base: Option<String>,
    pub system_id: Option<String>,
    pub public_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParticleKind {
    Empty = 1,
    Any,
    Mixed,
    Name,
    Choice,
    Sequence,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quantifier {
    One,
    Optional,
    ZeroOrMore,
    OneOrMore,
}

/// A node of a content model. A model is a slice of them, with the root first.
pub struct Particle {
    pub kind: ParticleKind,
    pub quantifier: Quantifier,
    pub name: Option<Box<str>>,
    pub children: Vec<usize>,
}

macro_rules! events {
    ($($(#[$doc:meta])* $kind:ident $({ $($field:ident: $type:ty),* })? $(($only:ty))?,)*) => {
        #[derive(Clone, Copy)]
        pub enum Event<'a> { $($(#[$doc])* $kind $({ $($field: $type),* })? $(($only))?,)* }

        #[derive(Clone, Copy, PartialEq)]
        pub enum Kind { $($kind,)* }

        impl Kind {
            pub const COUNT: usize = [$(Self::$kind),*].len();
        }

        impl Event<'_> {
            #[inline(always)]
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind { .. } => Kind::$kind,)* }
            }
        }
    };
}

events! {
    StartElement { name: &'a str, attributes: &'a Attributes },
    EndElement(&'a str),
    Text(&'a str),
    StartCdata,
    EndCdata,
    Comment(&'a str),
    Instruction { target: &'a str, data: &'a str },
    StartNamespace { prefix: Option<&'a str>, uri: Option<&'a str> },
    EndNamespace(Option<&'a str>),
    XmlDeclaration { version: Option<&'a str>, encoding: Option<&'a str>, is_standalone: Option<bool> },
    StartDoctype { name: &'a str, location: &'a Location, has_internal_subset: bool },
    EndDoctype,
    ElementDeclaration { name: &'a str, model: &'a [Particle] },
    AttributeDeclaration { element: &'a str, name: &'a str, kind: &'a str, default: Option<&'a str>, is_required: bool },
    EntityDeclaration {
        name: &'a str, is_parameter: bool, text: Option<&'a str>, location: &'a Location, notation: Option<&'a str>
    },
    UnparsedEntity { name: &'a str, location: &'a Location, notation: &'a str },
    Notation { name: &'a str, location: &'a Location },
    /// The handler may parse it, with the [`child`](super::Parser::child) that it makes for `context`.
    ExternalEntity { context: Option<&'a str>, location: &'a Location },
    SkippedEntity { name: &'a str, is_parameter: bool },
    /// The document depends on declarations outside it.
    NotStandalone,
    /// Source text whose own kind of event is not reported.
    Unhandled(&'a str),
}
