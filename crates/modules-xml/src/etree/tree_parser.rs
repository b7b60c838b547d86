//! `XMLParser`, which passes the parser's events to a target: directly to a `TreeBuilder`, by its methods to any other.

use super::PARSE_ERROR;
use super::builder::{Milestone, TreeBuilder};
use crate::driver::{
    self, EXPAT_VERSION, Listener, Names, OptionalName, Refusal, line_and_column, located_error, new_text,
};
use crate::parser::{Attributes, Event, Fault, Kind, Location, Parser};
use krait_runtime::prelude::*;

/// How much of a file is read at a time.
const READ_SIZE: i32 = 64 * 1024;

/// The methods that a target can have.
const METHODS: [(Kind, &str); 8] = [
    (Kind::StartNamespace, "start_ns"),
    (Kind::EndNamespace, "end_ns"),
    (Kind::StartElement, "start"),
    (Kind::Text, "data"),
    (Kind::EndElement, "end"),
    (Kind::Comment, "comment"),
    (Kind::Instruction, "pi"),
    (Kind::StartDoctype, "doctype"),
];

/// Parses one document for a target, which is a TreeBuilder by default.
#[builtin(name = "xml.etree.ElementTree.XMLParser", subclassable)]
#[derive(Default)]
pub struct TreeParser {
    /// A call holds on to it, since a handler could run `__init__` again.
    session: Field<Option<Ref<Session>>>,
}

/// What `__init__` sets up.
#[builtin(name = "_elementtree._session", bare)]
struct Session {
    parser: Box<Parser>,
    names: Names,
    target: Value,
    /// By [`Kind`]. A `TreeBuilder` has none here.
    methods: [Option<Value>; Kind::COUNT],
    /// The text for entities that the document refers to without declaring them.
    entities: Ref<Dict>,
}

struct Feeding<'a> {
    owner: &'a Obj<TreeParser>,
    session: Ref<Session>,
}

impl Listener for Feeding<'_> {
    #[inline]
    fn listen(&self, vm: &Vm, event: Event) -> Result<(), Refusal> {
        let session = &*self.session;
        Ok(match (event, session.target.exact::<TreeBuilder>()) {
            (Event::StartDoctype { name, location, .. }, _) => self.doctype(vm, name, location),
            (Event::Unhandled(source), _) => session.unhandled(vm, source),
            (_, Some(builder)) => session.build(vm, builder, event),
            (_, None) => session.call_target(vm, event),
        }?)
    }

    fn error(&self, vm: &Vm, fault: Fault) -> Error {
        self.session.error_saying(vm, fault, fault.message())
    }
}

impl<'a> Feeding<'a> {
    fn new(vm: &Vm, owner: &'a Obj<TreeParser>) -> PyResult<Self> {
        let session =
            owner.session.get().ok_or_else(|| error!(vm, ValueError, "XMLParser.__init__() wasn't called"))?;
        Ok(Self { owner, session })
    }

    fn feed(&self, vm: &Vm, data: &Value) -> PyResult<()> {
        driver::feed(vm, &self.session.parser, self, data, false)
    }

    fn finish(&self, vm: &Vm) -> PyResult<()> {
        driver::feed_bytes(vm, &self.session.parser, self, &[], true)
    }

    fn doctype(&self, vm: &Vm, name: &str, location: &Location) -> PyResult<()> {
        if let Some(method) = &self.session.methods[Kind::StartDoctype as usize] {
            let arguments = [Some(name), location.public_id.as_deref(), location.system_id.as_deref()];
            vm.call(method, &arguments.map(|text| text.into_value(vm)))?;
        } else if vm.getattr_opt(&self.owner.as_value(), name!(vm, "doctype"))?.is_some() {
            let message =
                "The doctype() method of XMLParser is ignored.  Define doctype() method on the TreeBuilder target.";
            vm.warn(RuntimeWarning::class(), message, 1)?;
        }
        Ok(())
    }
}

impl Session {
    fn error_saying(&self, vm: &Vm, fault: Fault, message: &str) -> Error {
        let attributes =
            [("code", fault.code().into_value(vm)), ("position", line_and_column(&self.parser).into_value(vm))];
        located_error(vm, &PARSE_ERROR, &self.parser, message, &attributes)
    }

    /// The parser says `uri}name`, and the tree `{uri}name`. A simple name is interned, like the program's literals.
    #[inline]
    fn name(&self, vm: &Vm, name: &str) -> PyResult {
        self.names.get(name, || {
            if name.contains('}') { new_text(vm, &format!("{{{name}")) } else { Ok(vm.intern(name).into()) }
        })
    }

    fn attributes(&self, vm: &Vm, attributes: &Attributes) -> PyResult<Ref<Dict>> {
        let dict = Dict::new(vm);
        attributes.iter().try_for_each(|(name, value)| dict.set(vm, self.name(vm, name)?, new_text(vm, value)?))?;
        Ok(dict)
    }

    #[inline]
    fn build(&self, vm: &Vm, builder: &TreeBuilder, event: Event) -> PyResult<()> {
        match event {
            Event::StartElement { name, attributes } => {
                let attributes = (attributes.iter().len() > 0).then(|| self.attributes(vm, attributes)).transpose()?;
                builder.open_element(vm, self.name(vm, name)?, attributes).map(drop)
            }
            Event::EndElement(_) => builder.close_element(vm).map(drop),
            Event::Text(text) => {
                builder.add_parsed_text(text);
                Ok(())
            }
            Event::Comment(text) => builder.comment(vm, new_text(vm, text)?).map(drop),
            Event::Instruction { target, data } => builder.pi(vm, new_text(vm, target)?, new_text(vm, data)?).map(drop),
            Event::StartNamespace { prefix, uri } => {
                let binding = (prefix.unwrap_or_default(), uri.unwrap_or_default()).into_value(vm);
                builder.announce(vm, Milestone::StartNamespace, &binding)
            }
            Event::EndNamespace(_) => builder.announce(vm, Milestone::EndNamespace, Value::none_ref()),
            _ => Ok(()),
        }
    }

    fn call_target(&self, vm: &Vm, event: Event) -> PyResult<()> {
        let Some(method) = &self.methods[event.kind() as usize] else { return Ok(()) };
        let call = |arguments: &[Value]| vm.call(method, arguments).map(drop);
        let text = |text: Option<&str>| new_text(vm, text.unwrap_or_default());
        match event {
            Event::StartElement { name, attributes } => {
                call(&[self.name(vm, name)?, self.attributes(vm, attributes)?.into()])
            }
            Event::EndElement(name) => call(&[self.name(vm, name)?]),
            Event::Text(data) | Event::Comment(data) => call(&[new_text(vm, data)?]),
            Event::Instruction { target, data } => call(&[new_text(vm, target)?, new_text(vm, data)?]),
            Event::StartNamespace { prefix, uri } => call(&[text(prefix)?, text(uri)?]),
            Event::EndNamespace(prefix) => call(&[text(prefix)?]),
            _ => Ok(()),
        }
    }

    /// Looks out for references that the parser could not expand.
    fn unhandled(&self, vm: &Vm, source: &str) -> PyResult<()> {
        let Some(name) = source.strip_prefix('&').and_then(|rest| rest.strip_suffix(';')) else { return Ok(()) };
        let Some(text) = self.entities.get(vm, &new_text(vm, name)?)? else {
            let message = format!("undefined entity {}", &source[..source.floor_char_boundary(100)]);
            return Err(self.error_saying(vm, Fault::UndefinedEntity, &message));
        };
        match (self.target.exact::<TreeBuilder>(), &self.methods[Kind::Text as usize]) {
            (Some(builder), _) => builder.data(vm, text),
            (None, Some(method)) => vm.call(method, &[text]).map(drop),
            (None, None) => Ok(()),
        }
    }
}

#[builtin]
impl TreeParser {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(*, target = None, encoding = None)]
    fn __init__(&self, vm: &Vm, target: Option<Value>, encoding: Option<OptionalName>) -> PyResult<()> {
        let target = target.unwrap_or_else(|| TreeBuilder::with_default_factories(vm).into_value(vm));
        let parser = Box::new(Parser::new(encoding.and_then(|name| name.0), Some("}")));
        let is_direct = target.is_exactly::<TreeBuilder>();
        let mut methods = [const { None }; Kind::COUNT];
        for (kind, name) in METHODS {
            parser.report(kind, true);
            if !is_direct {
                methods[kind as usize] = vm.getattr_opt(&target, &vm.intern(name))?;
            }
        }
        parser.report(Kind::Unhandled, true);
        parser.settings.joins_lines.set(is_direct);
        let session = Session { parser, names: Names::default(), target, methods, entities: Dict::new(vm) };
        self.session.set(Some(Ref::new(vm, session)));
        Ok(())
    }

    /// Parse the next part of the document.
    fn feed(this: &Obj<Self>, vm: &Vm, data: &Value) -> PyResult<()> {
        Feeding::new(vm, this)?.feed(vm, data)
    }

    /// Parse all that has been fed, even if more input was being waited for.
    fn flush(this: &Obj<Self>, vm: &Vm) -> PyResult<()> {
        let feeding = Feeding::new(vm, this)?;
        let parser = &feeding.session.parser;
        let was_eager = parser.settings.is_eager.replace(true);
        let outcome = driver::feed_bytes(vm, parser, &feeding, &[], false);
        parser.settings.is_eager.set(was_eager);
        outcome
    }

    /// End the document, and return what the target's close() returns.
    fn close(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let feeding = Feeding::new(vm, this)?;
        feeding.finish(vm)?;
        vm.getattr_opt(&feeding.session.target, name!(vm, "close"))?
            .map_or(Ok(Value::none()), |close| vm.call(&close, &[]))
    }

    /// Parse the whole of a file. Return the root element if the target is a TreeBuilder.
    fn _parse_whole(this: &Obj<Self>, vm: &Vm, file: &Value) -> PyResult {
        let feeding = Feeding::new(vm, this)?;
        let read = vm.getattr(file, name!(vm, "read"))?;
        loop {
            let data = vm.call(&read, &[Value::small_int(READ_SIZE)])?;
            if !(data.is_a::<Str>() || data.is_a::<Bytes>()) || vm.len(&data)? == 0 {
                break;
            }
            feeding.feed(vm, &data)?;
        }
        feeding.finish(vm)?;
        Ok(feeding.session.target.exact::<TreeBuilder>().and_then(|builder| builder.close()).unwrap_or_default())
    }

    /// Have the named events appended to a queue, each with its subject.
    #[signature(events_queue, events_to_report = None, /)]
    fn _setevents(this: &Obj<Self>, vm: &Vm, events_queue: &Value, events_to_report: Option<&Value>) -> PyResult<()> {
        let session = Feeding::new(vm, this)?.session;
        let Some(builder) = session.target.exact::<TreeBuilder>() else {
            raise!(vm, TypeError, "event handling is only supported for ElementTree.TreeBuilder targets");
        };
        let names = match events_to_report {
            Some(names) if !vm.is_iterable(names) => raise!(vm, TypeError, "events must be a sequence"),
            Some(names) => vm.collect(names)?,
            None => vec![name!(vm, "end").to_value()],
        };
        builder.announce_to(vm, events_queue, names)
    }

    /// The text for each entity that the document may use without declaring it.
    #[getter]
    fn entity(&self) -> Option<Ref<Dict>> {
        self.session.get().map(|session| session.entities.clone())
    }

    #[getter]
    fn target(&self) -> Option<Value> {
        self.session.get().map(|session| session.target.clone())
    }

    #[getter]
    fn version(&self) -> String {
        let (major, minor, patch) = EXPAT_VERSION;
        format!("Expat {major}.{minor}.{patch}")
    }
}
