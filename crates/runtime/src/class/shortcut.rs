//! What the global cache knows about reading an attribute of an instance, beyond what the class has of that name.
//!
//! It serves `getattr`, native code, and the sites that have met too many classes for caches of their own.
#![allow(unsafe_code)]

use super::instance::{DictPlace, MAX_FILLED_OFFSET};
use super::{flags, slot};
use crate::heap::Page;
use crate::native::FieldDescriptor;
use crate::prelude::*;
use crate::types::Property;

/// What to do with the class's attribute if the instance has none of its own.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(u8)]
enum Inherited {
    /// Nothing is known yet.
    #[default]
    Unplanned,
    /// It takes the general mechanism.
    General,
    Absent,
    Plain,
    Method,
    Property,
    /// It is some other data descriptor, which has a `__get__`.
    Descriptor,
    /// It is `object.__class__`.
    Class,
}

/// It holds for as long as the class's version does, and the name gets no slot. Offsets are in words, and zero is none.
#[derive(Clone, Copy, Default)]
#[repr(C, align(4))]
pub(super) struct Shortcut {
    inherited: Inherited,
    /// A slot that every instance has, and one that only the larger have.
    slot: u8,
    late_slot: u8,
    /// The storage word, if any instance may have a dict.
    storage: u8,
}

/// An attribute that has been found without running any code. The values have no references of their own.
#[derive(Clone, Copy)]
pub enum Glimpse {
    Absent,
    Value(RawValue),
    /// It is yet to be bound to the instance.
    Method(RawValue),
    /// The attribute is what this Python function returns for the instance.
    Property(RawValue),
    /// The attribute is what binding this to the instance gives.
    Descriptor(RawValue),
}

impl Shortcut {
    const GENERAL: Self = Self { inherited: Inherited::General, slot: 0, late_slot: 0, storage: 0 };

    pub fn is_planned(self) -> bool {
        self.inherited != Inherited::Unplanned
    }

    /// The offset in bytes of the slot that the name is known to have.
    pub fn slot_offset(self) -> Option<usize> {
        Some(usize::from(self.slot | self.late_slot) * size_of::<Value>()).filter(|&offset| offset != 0)
    }

    /// For a class that has had an instance, and has `found` of that name.
    #[cold]
    pub fn plan(vm: &Vm, class: &Type, name: &Str, found: Option<&Value>) -> Self {
        Self::try_plan(vm, class, name, found).unwrap_or(Self::GENERAL)
    }

    fn try_plan(vm: &Vm, class: &Type, name: &Str, found: Option<&Value>) -> Option<Self> {
        let in_words = |offset: usize| u8::try_from(offset / size_of::<Value>()).ok();
        let (layout, has_fallback) = (&class.info().instances, class.slot(slot::__getattr__).is_some());
        class.slot(slot::__getattribute__).is_none().then_some(())?;
        let inherited = match found {
            None if has_fallback => Inherited::General,
            None => Inherited::Absent,
            // An instance of any other class can become a descriptor.
            Some(found) if !found.class().has_flag(flags::IMMUTABLE) => return None,
            Some(found) if found.is_exactly::<Property>() && !has_fallback => {
                return Some(Self { inherited: Inherited::Property, ..Self::GENERAL });
            }
            Some(_) if name.text() == "__class__" && class.reports_itself(vm) => {
                return Some(Self { inherited: Inherited::Class, ..Self::GENERAL });
            }
            Some(found) if found.class().is_data_descriptor() => {
                let declared = found.exact::<FieldDescriptor>().filter(|field| class.is_subtype(field.owner()));
                return match declared.and_then(|field| field.slot_offset()) {
                    Some(offset) => Some(Self { slot: in_words(offset)?, ..Self::GENERAL }),
                    None => (!has_fallback && found.class().slot(slot::__get__).is_some())
                        .then_some(Self { inherited: Inherited::Descriptor, ..Self::GENERAL }),
                };
            }
            Some(found) if found.class().has_flag(flags::METHOD_DESCRIPTOR) => Inherited::Method,
            Some(found) if found.class().slot(slot::__get__).is_none() => Inherited::Plain,
            Some(_) => Inherited::General,
        };
        let storage = match layout.dict {
            DictPlace::BlockEnd => return None,
            DictPlace::Native(word) | DictPlace::Inline(word) if layout.may_have_dict() => in_words(word)?,
            _ => 0,
        };
        let (slot, late_slot) = match layout.inline_offset(class, name) {
            Some(offset) if layout.all_instances_have(offset) => (in_words(offset)?, 0),
            offset => (0, in_words(offset.unwrap_or(0))?),
        };
        Some(Self { inherited, slot, late_slot, storage })
    }

    /// # Safety
    /// It is the shortcut for `name` in the class of `object`, which has `found` of that name or null.
    #[inline(always)]
    pub unsafe fn follow(self, vm: &Vm, object: &Value, name: &Str, found: RawValue) -> Option<Glimpse> {
        #[inline(never)]
        fn search(vm: &Vm, dict: &Dict, name: &Str) -> Option<Option<RawValue>> {
            dict.get_plainly(vm, &name.as_value())
        }
        // SAFETY: only objects have slots or a storage word, and those with inline slots are small blocks.
        unsafe {
            let start = object.raw().pointer().cast::<RawValue>();
            let fits = |slot: u8| usize::from(slot) < Page::of(start.cast()).block_size as usize / size_of::<Value>();
            let slot = if self.late_slot != 0 && fits(self.late_slot) { self.late_slot } else { self.slot };
            if slot != 0 && !(*start.add(slot.into())).is_null() {
                return Some(Glimpse::Value(*start.add(slot.into())));
            }
            if self.storage != 0
                && let word = *start.add(self.storage.into())
                && word.0 > MAX_FILLED_OFFSET as u64
                && word.is_pointer()
                && let Some(value) = search(vm, word.borrow().cast::<Dict>(), name)?
            {
                return Some(Glimpse::Value(value));
            }
            match self.inherited {
                Inherited::Unplanned | Inherited::General => None,
                Inherited::Absent => Some(Glimpse::Absent),
                Inherited::Plain => Some(Glimpse::Value(found)),
                Inherited::Method => Some(Glimpse::Method(found)),
                Inherited::Property => {
                    let getter = found.borrow().cast::<Property>().getter.peek().as_ref().map(Value::raw)?;
                    getter.borrow().is_exactly::<Function>().then_some(Glimpse::Property(getter))
                }
                Inherited::Descriptor => Some(Glimpse::Descriptor(found)),
                Inherited::Class => Some(Glimpse::Value(object.class().as_value().raw())),
            }
        }
    }
}
