//! Struct sequences: tuples with named fields, such as `os.stat_result`. Hidden fields follow the items.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::object::{Trace, Visitor};
use crate::prelude::*;

/// Declares a struct sequence. Its `create` takes the named items, then the unnamed ones, then the hidden fields.
///
/// ```text
/// struct_sequence! {
///     /// The status of a file.
///     pub struct Status("demo.status") { mode, size; unnamed 1; hidden time, flags }
/// }
/// ```
///
/// Each unnamed item is the default of the hidden field in the same position. With `("name", sealed)`, Python code
/// cannot make instances.
#[macro_export]
macro_rules! struct_sequence {
    (@flags) => { 0 };
    (@flags sealed) => { $crate::class::flags::DISALLOW_INSTANTIATION };
    ($(
        $(#[doc = $doc:tt])*
        $visibility:vis struct $class:ident($name:tt $(, $sealed:ident)?) {
            $($field:ident),* $(,)? $(; unnamed $unnamed:literal)? $(; hidden $($hidden:ident),* $(,)?)?
        }
    )+) => {$(
        $(#[doc = $doc])*
        #[builtin(name = $name, base = Tuple, size = 32, item_size = 8, flags = $crate::struct_sequence!(@flags $($sealed)?))]
        $visibility struct $class($crate::types::Record<{ <[&str]>::len(&[$($(stringify!($hidden)),*)?]) }>);

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Position { $($field,)* $($($hidden,)*)? }

            const SHAPE: $crate::types::RecordShape = $crate::types::RecordShape {
                names: &[$(stringify!($field),)* $($(stringify!($hidden),)*)?],
                named: <[&str]>::len(&[$(stringify!($field)),*]),
                unnamed: 0 $(+ $unnamed)?,
            };

            impl $class {
                /// Fields left out at the end are `None`.
                #[allow(dead_code)]
                pub fn create(vm: &Vm, fields: impl IntoIterator<Item = Value>) -> Value {
                    $crate::heap::expect_memory($crate::types::Record::create(vm, Self, &SHAPE, fields))
                }
            }

            #[builtin]
            impl $class {
                #[signature(sequence, dict = {})]
                fn __new__(vm: &Vm, sequence: &Value, dict: Option<&Value>) -> PyResult {
                    $crate::types::Record::create(vm, Self, &SHAPE, SHAPE.gather(vm, Self::class(), sequence, dict)?)
                }

                fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
                    SHAPE.repr(vm, self)
                }

                fn __reduce__(&self, vm: &Vm) -> Value {
                    SHAPE.reduce(vm, Self::class(), self.0.fields())
                }

                /// Return a copy with the given fields changed.
                fn __replace__(&self, vm: &Vm, changes: Keywords) -> PyResult {
                    $crate::types::Record::create(vm, Self, &SHAPE, SHAPE.replace(vm, Self::class(), self.0.fields(), changes)?)
                }

                #[constant]
                fn n_fields() -> usize { SHAPE.names.len() + SHAPE.unnamed }
                #[constant]
                fn n_sequence_fields() -> usize { SHAPE.named + SHAPE.unnamed }
                #[constant]
                fn n_unnamed_fields() -> usize { SHAPE.unnamed }
                #[constant]
                fn __match_args__(vm: &Vm) -> Ref<Tuple> { SHAPE.match_args(vm) }

                $(#[getter] fn $field(&self) -> &Value { &self.0.fields()[Position::$field as usize] })*
                $($(#[getter] fn $hidden(&self) -> &Value { &self.0.fields()[Position::$hidden as usize + SHAPE.unnamed] })*)?
            }
        };
    )+};
}

/// The payload of a tuple that has `HIDDEN` more values after its items.
#[repr(transparent)]
pub struct Record<const HIDDEN: usize>(Tuple);

impl<const HIDDEN: usize> Record<HIDDEN> {
    /// The second argument is the constructor of the class, which proves that this is its only field.
    pub fn create<T: Class>(
        vm: &Vm,
        _: fn(Self) -> T,
        shape: &RecordShape,
        fields: impl IntoIterator<Item = Value>,
    ) -> PyResult {
        const { assert!(size_of::<T>() == size_of::<Self>()) };
        let length = shape.named + shape.unnamed;
        let fields: Vec<_> = fields.into_iter().chain(std::iter::repeat(Value::none())).take(length + HIDDEN).collect();

        // SAFETY: the block has room for the fields, and all are written at once. A record is laid out as a tuple.
        unsafe {
            let tuple = Tuple::allocate(vm, Tuple::class(), fields.len())?;
            fields
                .into_iter()
                .enumerate()
                .for_each(|(position, field)| tuple.items_pointer().add(position).write(Some(field)));
            let record = Value::from(tuple);
            (*record.raw().pointer().cast::<Obj<Tuple>>()).payload.length = length;
            (*record.raw().pointer()).class.set(T::TYPE.cast());
            Ok(record)
        }
    }

    /// The items and then the hidden fields.
    pub fn fields(&self) -> &[Value] {
        // SAFETY: `create` wrote them all.
        unsafe { std::slice::from_raw_parts(self.0.items_pointer().cast(), self.0.len() + HIDDEN) }
    }
}

impl<const HIDDEN: usize> std::ops::Deref for Record<HIDDEN> {
    type Target = Tuple;

    fn deref(&self) -> &Tuple {
        &self.0
    }
}

impl<const HIDDEN: usize> Trace for Record<HIDDEN> {
    fn trace(&self, visitor: &mut Visitor) {
        self.fields().iter().for_each(|field| visitor.visit(field));
    }
}

impl<const HIDDEN: usize> Drop for Record<HIDDEN> {
    fn drop(&mut self) {
        // SAFETY: the record owns the hidden fields, and the tuple releases only the items.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.0.items_pointer().add(self.0.len()), HIDDEN).drop_in_place() }
    }
}

pub struct RecordShape {
    /// Those of the named items and then those of the hidden fields, as Rust identifiers.
    pub names: &'static [&'static str],
    pub named: usize,
    pub unnamed: usize,
}

impl RecordShape {
    fn names(&self) -> impl ExactSizeIterator<Item = &'static str> {
        self.names.iter().map(|name| name.trim_start_matches("r#"))
    }

    pub fn match_args(&self, vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple(self.names().take(self.named).map(|name| vm.intern(name).into()))
    }

    pub fn repr(&self, vm: &Vm, items: &Tuple) -> PyResult<Ref<Str>> {
        let open = format!("{}(", items.object().class().name());
        vm.call_repr(&open, None::<Value>, self.names().zip(items.iter()), ")")
    }

    pub fn reduce(&self, vm: &Vm, class: &Type, fields: &[Value]) -> Value {
        let ((items, hidden), dict) = (fields.split_at(self.named + self.unnamed), Dict::new(vm));
        self.names().skip(self.named).zip(hidden).for_each(|(name, value)| dict.define(vm, name, value));
        (class, (vm.new_tuple(items.iter().cloned()), dict)).into_value(vm)
    }

    /// All the fields, from the constructor's arguments.
    pub fn gather(&self, vm: &Vm, class: &Type, sequence: &Value, dict: Option<&Value>) -> PyResult<Vec<Value>> {
        let (name, fewest, most) = (class.name(), self.named + self.unnamed, self.names.len() + self.unnamed);
        if class.has_flag(flags::DISALLOW_INSTANTIATION) {
            raise!(vm, TypeError, "cannot create '{name}' instances");
        } else if !vm.is_iterable(sequence) {
            raise!(vm, TypeError, "constructor requires a sequence");
        }
        let mut fields = vm.collect(sequence)?;
        let dict = match dict.map(Value::downcast::<Dict>) {
            Some(None) => raise!(vm, TypeError, "{name}() takes a dict as second arg, if any"),
            dict => dict.flatten(),
        };
        let given = fields.len();
        match given {
            _ if (fewest..=most).contains(&given) => {}
            _ if fewest == most => raise!(vm, TypeError, "{name}() takes a {most}-sequence ({given}-sequence given)"),
            _ if given < fewest => {
                raise!(vm, TypeError, "{name}() takes an at least {fewest}-sequence ({given}-sequence given)")
            }
            _ => raise!(vm, TypeError, "{name}() takes an at most {most}-sequence ({given}-sequence given)"),
        }
        let rest: Vec<_> =
            self.names().skip(given - self.unnamed).map(|name| dict?.get_str(&vm.intern(name))).collect();
        if dict.is_some_and(|dict| dict.len() > rest.iter().flatten().count()) {
            raise!(vm, TypeError, "{name}() got duplicate or unexpected field name(s)");
        }
        fields.extend(rest.into_iter().map(Option::unwrap_or_default));
        for position in self.named..fewest {
            if fields.get(position + self.unnamed).is_some_and(Value::is_none) {
                fields[position + self.unnamed] = fields[position].clone();
            }
        }
        Ok(fields)
    }

    pub fn replace(&self, vm: &Vm, class: &Type, fields: &[Value], changes: Keywords) -> PyResult<Vec<Value>> {
        if self.unnamed > 0 {
            raise!(
                vm,
                TypeError,
                "__replace__() is not supported for {} because it has unnamed field(s)",
                class.name()
            );
        }
        let (mut fields, mut unexpected) = (fields.to_vec(), Vec::new());
        for (name, value) in changes {
            match self.names().position(|field| name.text() == field) {
                Some(position) => fields[position] = value.clone(),
                None => unexpected.push(name.to_value()),
            }
        }
        if !unexpected.is_empty() {
            raise!(vm, TypeError, "got unexpected field name(s): {}", vm.repr(&unexpected.into_value(vm))?);
        }
        Ok(fields)
    }
}
