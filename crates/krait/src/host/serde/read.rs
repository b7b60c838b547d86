//! Python objects as Rust data.

use super::Failure;
use crate::FromPython;
use ::serde::de::{self, DeserializeSeed, Deserializer, Error as _, Unexpected, Visitor};
use krait_runtime::prelude::*;

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub vm: &'a Vm,
    pub value: &'a Value,
}

impl Reader<'_> {
    fn refuse<T>(self, expected: &dyn de::Expected) -> Result<T, Failure> {
        Err(Failure::invalid_type(Unexpected::Other(self.value.type_name()), expected))
    }

    fn is_mapping(self) -> bool {
        self.value.is_a::<Dict>() || self.value.class().has_flag(krait_runtime::class::flags::MAPPING)
    }

    fn entries<'de, V: Visitor<'de>>(self, entries: Vec<(Value, Value)>, visitor: V) -> Result<V::Value, Failure> {
        self.vm.check_stack(" while converting to a Rust value")?;
        visitor.visit_map(Entries { vm: self.vm, rest: entries.into_iter(), current: Default::default() })
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let Self { vm, value } = self;
        vm.check_stop()?;
        if value.is_none() {
            visitor.visit_unit()
        } else if let Some(truth) = value.as_bool() {
            visitor.visit_bool(truth)
        } else if let Some(number) = value.as_int() {
            match (number.get().to_i64(), number.get().to_u64()) {
                (Some(number), _) => visitor.visit_i64(number),
                (_, Some(number)) => visitor.visit_u64(number),
                _ if let Ok(number) = i128::from_python(vm, value) => visitor.visit_i128(number),
                _ => visitor.visit_u128(u128::from_python(vm, value)?),
            }
        } else if value.is_a::<Float>() {
            visitor.visit_f64(vm.to_f64(value)?)
        } else if let Some(text) = value.downcast::<Str>() {
            visitor.visit_str(text.utf8(vm)?)
        } else if value.is_a::<Bytes>() || value.is_a::<ByteArray>() {
            visitor.visit_byte_buf(vm.buffer(value)?.to_vec())
        } else if self.is_mapping() {
            self.entries(crate::convert::entries(vm, value)?, visitor)
        } else if vm.is_iterable(value) {
            self.deserialize_seq(visitor)
        } else {
            self.refuse(&visitor)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value.is_a::<Str>() || self.is_mapping() || !self.vm.is_iterable(self.value) {
            return self.refuse(&visitor);
        }
        self.vm.check_stack(" while converting to a Rust value")?;
        let mut items = Items { vm: self.vm, rest: self.vm.collect(self.value)?.into_iter().enumerate() };
        let (length, read) = (items.rest.len(), visitor.visit_seq(&mut items)?);
        match items.rest.len() {
            0 => Ok(read),
            left => Err(Failure::invalid_length(length, &format!("{} items", length - left).as_str())),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        if self.is_mapping() || self.value.class().is_builtin() && !self.value.class().instances_have_dict() {
            return self.deserialize_any(visitor);
        }
        let mut entries = Vec::new();
        for name in fields.iter().map(|field| self.vm.intern(field)) {
            entries.extend(self.vm.getattr_opt(self.value, &name)?.map(|value| (name.into(), value)));
        }
        self.entries(entries, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.value.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        self.vm.check_stack(" while converting to a Rust value")?;
        let only_entry =
            self.value.downcast::<Dict>().filter(|dict| dict.len() == 1).and_then(|dict| dict.iter().next());
        match only_entry.or_else(|| self.value.is_a::<Str>().then(|| (self.value.clone(), Value::none()))) {
            Some((name, contents)) => {
                visitor.visit_enum(Variant { name: &name, contents: Reader { vm: self.vm, value: &contents } })
            }
            None => self.refuse(&visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_unit()
    }

    ::serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map identifier
    }
}

struct Items<'a> {
    vm: &'a Vm,
    rest: std::iter::Enumerate<std::vec::IntoIter<Value>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Failure;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Failure> {
        let Some((position, value)) = self.rest.next() else { return Ok(None) };
        seed.deserialize(Reader { vm: self.vm, value: &value }).map(Some).map_err(|failure| failure.at(position))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Entries<'a> {
    vm: &'a Vm,
    rest: std::vec::IntoIter<(Value, Value)>,
    current: (Value, Value),
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Failure;

    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Failure> {
        let Some(entry) = self.rest.next() else { return Ok(None) };
        self.current = entry;
        seed.deserialize(Reader { vm: self.vm, value: &self.current.0 }).map(Some)
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Failure> {
        let (vm, (key, value)) = (self.vm, &self.current);
        seed.deserialize(Reader { vm, value })
            .map_err(|failure| vm.repr(key).map_or_else(Failure::from, |key| failure.at(key)))
    }
}

struct Variant<'a> {
    name: &'a Value,
    contents: Reader<'a>,
}

impl<'de, 'a> de::EnumAccess<'de> for Variant<'a> {
    type Error = Failure;
    type Variant = Reader<'a>;

    fn variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<(T::Value, Reader<'a>), Failure> {
        Ok((seed.deserialize(Reader { value: self.name, ..self.contents })?, self.contents))
    }
}

impl<'de> de::VariantAccess<'de> for Reader<'_> {
    type Error = Failure;

    fn unit_variant(self) -> Result<(), Failure> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<T: DeserializeSeed<'de>>(self, seed: T) -> Result<T::Value, Failure> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Failure> {
        self.deserialize_struct("", fields, visitor)
    }
}
