//! How each event reaches its Python handler.

use super::EXPAT_ERROR;
use super::object::XmlParser;
use crate::driver::{Listener, Refusal, line_and_column, located_error, new_text};
use crate::parser::{Attributes, Event, Fault, Kind, Location, Particle};
use krait_runtime::prelude::*;

impl Listener for XmlParser {
    fn listen(&self, vm: &Vm, event: Event) -> Result<(), Refusal> {
        if let Event::Text(text) = event {
            return Ok(self.add_text(vm, text)?);
        }
        self.flush_text(vm)?;
        // The handler of the text may have removed this one.
        let Some(handler) = self.handler(event.kind()) else { return Ok(()) };
        let result = self.call(vm, &handler, event)?;
        let fault = match event {
            Event::NotStandalone => Fault::NotStandalone,
            Event::ExternalEntity { .. } => Fault::ExternalEntityHandling,
            _ => return Ok(()),
        };
        if vm.convert::<i64>(&result)? == 0 { Err(Refusal::Fault(fault)) } else { Ok(()) }
    }

    fn error(&self, vm: &Vm, fault: Fault) -> Error {
        self.error_saying(vm, fault, fault.message())
    }
}

impl XmlParser {
    pub fn error_saying(&self, vm: &Vm, fault: Fault, message: &str) -> Error {
        let (line, column) = line_and_column(&self.parser);
        let attributes = [("code", fault.code() as usize), ("offset", column), ("lineno", line)];
        located_error(
            vm,
            &EXPAT_ERROR,
            &self.parser,
            message,
            &attributes.map(|(name, number)| (name, number.into_value(vm))),
        )
    }

    fn add_text(&self, vm: &Vm, text: &str) -> PyResult<()> {
        if self.buffers_text.get() {
            if self.text.borrow().len() + text.len() > self.text_limit.get() {
                self.flush_text(vm)?;
            }
            if text.len() <= self.text_limit.get() && self.buffers_text.get() {
                self.text.borrow_mut().push_str(text);
                return Ok(());
            }
        }
        self.deliver_text(vm, new_text(vm, text)?)
    }

    #[inline]
    pub fn flush_text(&self, vm: &Vm) -> PyResult<()> {
        if self.text.borrow().is_empty() {
            return Ok(());
        }
        let text = new_text(vm, &self.text.borrow())?;
        self.text.borrow_mut().clear();
        self.deliver_text(vm, text)
    }

    fn deliver_text(&self, vm: &Vm, text: Value) -> PyResult<()> {
        self.handler(Kind::Text).map_or(Ok(()), |handler| vm.call(&handler, &[text]).map(drop))
    }

    /// The name as it is in the `intern` dict.
    fn interned(&self, vm: &Vm, name: &str) -> PyResult {
        let Some(intern) = &self.intern else { return new_text(vm, name) };
        if intern.is_empty() {
            // Clearing the dict is how a program sheds the names that have piled up.
            self.names.clear();
        }
        let name = self.names.get(name, || new_text(vm, name))?;
        intern.setdefault(vm, &name, &name)
    }

    fn attributes(&self, vm: &Vm, attributes: &Attributes) -> PyResult {
        let count = if self.omits_defaults.get() { attributes.specified() } else { usize::MAX };
        let mut pairs = attributes.iter().take(count);
        if self.orders_attributes.get() {
            let list = List::with_capacity(vm, 2 * pairs.len())?;
            for (name, value) in pairs {
                list.push(vm, self.interned(vm, name)?)?;
                list.push(vm, new_text(vm, value)?)?;
            }
            return Ok(list.into());
        }
        let dict = Dict::new(vm);
        pairs.try_for_each(|(name, value)| dict.set(vm, self.interned(vm, name)?, new_text(vm, value)?))?;
        Ok(dict.into())
    }

    fn call(&self, vm: &Vm, handler: &Value, event: Event) -> PyResult {
        let call = |arguments: &[Value]| vm.call(handler, arguments);
        let text = |text| new_text(vm, text);
        let name = |name| self.interned(vm, name);
        let any_text = |given: Option<_>| given.map_or(Ok(Value::none()), text);
        let any_name = |given: Option<&str>| given.map_or(Ok(Value::none()), |given| self.interned(vm, given));
        let flag = |flag: bool| Value::small_int(flag.into());
        // The arguments between which a location's base, system id and public id go.
        let call_around = |before: &[Value], location: &Location, after: &[Value]| {
            let [base, system_id, public_id] =
                [&location.base, &location.system_id, &location.public_id].map(|part| any_name(part.as_deref()));
            call(&[before, &[base?, system_id?, public_id?], after].concat())
        };
        match event {
            Event::StartElement { name: element, attributes } => {
                let attributes = self.attributes(vm, attributes)?;
                call(&[name(element)?, attributes])
            }
            Event::EndElement(element) => call(&[name(element)?]),
            Event::Text(data) | Event::Comment(data) | Event::Unhandled(data) => call(&[text(data)?]),
            Event::StartCdata | Event::EndCdata | Event::EndDoctype | Event::NotStandalone => call(&[]),
            Event::Instruction { target, data } => call(&[name(target)?, text(data)?]),
            Event::StartNamespace { prefix, uri } => call(&[any_name(prefix)?, any_name(uri)?]),
            Event::EndNamespace(prefix) => call(&[any_name(prefix)?]),
            Event::XmlDeclaration { version, encoding, is_standalone } => {
                call(&[any_text(version)?, any_text(encoding)?, is_standalone.map_or(Value::small_int(-1), flag)])
            }
            Event::StartDoctype { name: root, location, has_internal_subset } => {
                let (system_id, public_id) = (location.system_id.as_deref(), location.public_id.as_deref());
                call(&[name(root)?, any_name(system_id)?, any_name(public_id)?, flag(has_internal_subset)])
            }
            Event::ElementDeclaration { name: element, model } => call(&[name(element)?, particle(vm, model, 0)?]),
            Event::AttributeDeclaration { element, name: attribute, kind, default, is_required } => {
                call(&[name(element)?, name(attribute)?, text(kind)?, any_text(default)?, flag(is_required)])
            }
            Event::EntityDeclaration { name: entity, is_parameter, text, location, notation } => {
                call_around(&[name(entity)?, flag(is_parameter), any_text(text)?], location, &[any_name(notation)?])
            }
            Event::UnparsedEntity { name: entity, location, notation } => {
                call_around(&[name(entity)?], location, &[name(notation)?])
            }
            Event::Notation { name: notation, location } => call_around(&[name(notation)?], location, &[]),
            Event::ExternalEntity { context, location } => call_around(&[any_text(context)?], location, &[]),
            Event::SkippedEntity { name: entity, is_parameter } => call(&[name(entity)?, flag(is_parameter)]),
        }
    }
}

/// A part of a content model as nested tuples.
fn particle(vm: &Vm, model: &[Particle], index: usize) -> PyResult {
    vm.check_stack(" in conv_content_model")?;
    let Particle { kind, quantifier, name, children } = &model[index];
    let children = children.iter().map(|&child| particle(vm, model, child)).collect::<PyResult<Vec<_>>>()?;
    Ok((*kind as i32, *quantifier as i32, name.as_deref(), vm.new_tuple(children)).into_value(vm))
}
