//! An ordered dict's views and iterator.

use krait_runtime::iterator_class;
use krait_runtime::prelude::*;
use krait_runtime::types::{DictItems, DictKeys, DictValues};
use std::cell::Cell;

#[derive(Clone, Copy)]
pub enum Part {
    Key,
    Value,
    Item,
}

#[builtin(name = "odict_iterator", export = "PyODictIter_Type", with(ITERATOR))]
pub struct OrderedIterator {
    /// Empty once the last entry has been given, after which the dict may change.
    dict: Field<Option<Ref<Dict>>>,
    stamp: u64,
    /// The boundary between the entries that have been visited and the rest.
    position: Cell<usize>,
    remaining: Cell<usize>,
    part: Part,
    backward: bool,
}

iterator_class!(OrderedIterator);

impl OrderedIterator {
    pub fn new(dict: &Dict, part: Part, backward: bool) -> Self {
        let position = if backward { dict.trimmed_end_position() } else { dict.first_position() }.into();
        let source = (!dict.is_empty()).then(|| dict.to_ref());
        Self { dict: source.into(), stamp: dict.stamp(), position, remaining: dict.len().into(), part, backward }
    }
}

#[builtin]
impl OrderedIterator {
    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let Some(dict) = self.dict.take() else { return Ok(None) };
        if dict.stamp() != self.stamp {
            raise!(vm, RuntimeError, "OrderedDict mutated during iteration");
        }
        let mut position = self.position.get();
        let entry = match self.backward {
            false => dict.entry_from(&mut position),
            true => (0..position).rev().inspect(|&at| position = at).find_map(|at| dict.entry_at(at)),
        };
        self.position.set(position);
        self.remaining.update(|remaining| remaining - 1);
        self.dict.set(Some(dict).filter(|_| self.remaining.get() > 0));
        Ok(entry.map(|(_, key, value)| match self.part {
            Part::Key => key,
            Part::Value => value,
            Part::Item => (key, value).into_value(vm),
        }))
    }

    fn __reduce__(&self, vm: &Vm) -> PyResult {
        let (dict, position, remaining) = (self.dict.get().into(), self.position.clone(), self.remaining.clone());
        let rest = List::from_iterable(vm, &Self { dict, position, remaining, ..*self }.into_value(vm))?;
        Ok((vm.builtin("iter")?, (rest,)).into_value(vm))
    }
}

macro_rules! views {
    ($($class:ident $name:tt $export:tt $base:ident $part:ident;)*) => {$(
        #[builtin(name = $name, export = $export, base = $base)]
        pub struct $class;

        impl $class {
            pub fn of(dict: &Dict) -> Self {
                Self($base { dict: dict.to_ref() })
            }
        }

        #[builtin]
        impl $class {
            fn __iter__(&self) -> OrderedIterator {
                OrderedIterator::new(&self.dict, Part::$part, false)
            }

            /// An iterator that starts with the last entry.
            fn __reversed__(&self) -> OrderedIterator {
                OrderedIterator::new(&self.dict, Part::$part, true)
            }
        }
    )*};
}

views! {
    Keys "odict_keys" "PyODictKeys_Type" DictKeys Key;
    Values "odict_values" "PyODictValues_Type" DictValues Value;
    Items "odict_items" "PyODictItems_Type" DictItems Item;
}
