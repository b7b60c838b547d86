//! Length, subscripts and membership.

use crate::class::{flags, slot};
use crate::exposure::FOREIGN;
use crate::prelude::*;

impl Vm {
    #[inline]
    pub fn len(&self, container: &Value) -> PyResult<usize> {
        match container.class().slot(slot::__len__) {
            Some(len) => len(self, container),
            None => raise!(self, TypeError, "object of type '{}' has no len()", container.type_name()),
        }
    }

    /// Whether integer subscripts can stand in for iteration.
    pub fn is_sequence(&self, value: &Value) -> bool {
        let class = value.class();
        let is_native_mapping = class.has_flag(flags::KEYED) || class.has_flag(flags::MAPPING) && class.is_builtin();
        class.slot(slot::__getitem__).is_some() && !value.is_a::<Dict>() && !is_native_mapping
    }

    pub fn is_mapping(&self, value: &Value) -> bool {
        value.class().slot(slot::__getitem__).is_some()
    }

    #[inline]
    pub fn getitem(&self, container: &Value, key: &Value) -> PyResult {
        match container.class().slot(slot::__getitem__) {
            Some(getitem) => getitem(self, container, key),
            None => self.class_getitem(container, key),
        }
    }

    /// The item at a position, for iteration. A class that C defines may have a slot of its own for that.
    pub fn sequence_item(&self, sequence: &Value, position: isize) -> PyResult {
        let foreign = FOREIGN.get().filter(|_| sequence.class().info().layout.foreign_dealloc.is_some());
        let item = foreign.and_then(|foreign| (foreign.sequence_item)(self, sequence, position));
        item.unwrap_or_else(|| self.getitem(sequence, &position.into_value(self)))
    }

    /// `None` instead of `KeyError`.
    pub fn getitem_opt(&self, mapping: &Value, key: &Value) -> PyResult<Option<Value>> {
        match mapping.exact::<Dict>() {
            Some(dict) => dict.get(self, key),
            None => self.getitem(mapping, key).map(Some).or_else(Error::catch::<KeyError, _>),
        }
    }

    fn class_getitem(&self, container: &Value, key: &Value) -> PyResult {
        let Some(class) = container.downcast::<Type>() else {
            raise!(self, TypeError, "'{}' object is not subscriptable", container.type_name());
        };
        if class.is(Type::class()) {
            return crate::types::GenericAlias::create(self, container, key);
        }
        match self.getattr_opt(container, name!(self, "__class_getitem__"))?.and_then(Value::unless_none) {
            Some(method) => self.call(&method, std::slice::from_ref(key)),
            None => raise!(self, TypeError, "type '{}' is not subscriptable", class.name()),
        }
    }

    #[inline]
    pub fn setitem(&self, container: &Value, key: &Value, value: &Value) -> PyResult<()> {
        match container.class().slot(slot::__setitem__) {
            Some(setitem) => setitem(self, container, key, value),
            None if container.class().dispatches(slot::__delitem__) => raise!(self, AttributeError, "__setitem__"),
            None => raise!(self, TypeError, "'{}' object does not support item assignment", container.type_name()),
        }
    }

    pub fn delitem(&self, container: &Value, key: &Value) -> PyResult<()> {
        let class = container.class();
        match class.slot(slot::__delitem__) {
            Some(delitem) => delitem(self, container, key),
            None if class.dispatches(slot::__setitem__) => raise!(self, AttributeError, "__delitem__"),
            None => {
                let verb = if self.is_sequence(container) && self.is_index(key) { "doesn't" } else { "does not" };
                raise!(self, TypeError, "'{}' object {verb} support item deletion", class.name())
            }
        }
    }

    /// `item in container`.
    #[inline]
    pub fn contains(&self, container: &Value, item: &Value) -> PyResult<bool> {
        match container.class().slot(slot::__contains__) {
            Some(contains) => contains(self, container, item),
            None => self.iterates_over(container, item),
        }
    }

    fn iterates_over(&self, container: &Value, item: &Value) -> PyResult<bool> {
        let not_iterable =
            |_| error!(self, TypeError, "argument of type '{}' is not a container or iterable", container.type_name());
        for element in self
            .iterate(container)
            .map_err(|error| if error.is::<TypeError>() { not_iterable(error) } else { error })?
        {
            if self.equal(&element?, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
