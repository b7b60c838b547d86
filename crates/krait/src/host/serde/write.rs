//! Rust data as Python objects.

use super::Failure;
use crate::IntoPython;
use ::serde::{Serialize, Serializer, ser};
use krait_runtime::prelude::*;

type Written<T = Value> = Result<T, Failure>;

#[derive(Clone, Copy)]
pub struct Writer<'a>(pub &'a Vm);

/// A list, a tuple or a dict that is being filled. A dict's keys and values alternate.
pub struct Compound<'a> {
    writer: Writer<'a>,
    items: Vec<Value>,
    variant: Option<&'static str>,
}

impl<'a> Writer<'a> {
    fn begin(self, variant: Option<&'static str>) -> Written<Compound<'a>> {
        self.0.check_stack(" while converting a Rust value")?;
        Ok(Compound { writer: self, items: Vec::new(), variant })
    }

    fn tagged(self, variant: Option<&'static str>, contents: Value) -> Written {
        let Some(variant) = variant else { return Ok(contents) };
        let dict = Dict::new(self.0);
        dict.define(self.0, variant, contents);
        Ok(dict.into())
    }
}

macro_rules! scalars {
    ($($method:ident $scalar:ty,)*) => {$(
        fn $method(self, value: $scalar) -> Written {
            Ok(value.into_python(self.0)?)
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = Value;
    type Error = Failure;
    type SerializeSeq = Compound<'a>;
    type SerializeTuple = Compound<'a>;
    type SerializeTupleStruct = Compound<'a>;
    type SerializeTupleVariant = Compound<'a>;
    type SerializeMap = Compound<'a>;
    type SerializeStruct = Compound<'a>;
    type SerializeStructVariant = Compound<'a>;

    scalars! {
        serialize_bool bool, serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128,
        serialize_f32 f32, serialize_f64 f64, serialize_char char, serialize_str &str,
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        Ok(self.0.new_bytes(bytes)?.into())
    }

    fn serialize_none(self) -> Written {
        Ok(Value::none())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Written {
        Ok(Value::none())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Written {
        Ok(Value::none())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        Ok(self.0.intern(variant).into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.tagged(Some(variant), value.serialize(self)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Written<Compound<'a>> {
        self.begin(None)
    }

    fn serialize_tuple(self, _: usize) -> Written<Compound<'a>> {
        self.begin(None)
    }

    fn serialize_tuple_struct(self, _: &'static str, _: usize) -> Written<Compound<'a>> {
        self.begin(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Written<Compound<'a>> {
        self.begin(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Written<Compound<'a>> {
        self.begin(None)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Written<Compound<'a>> {
        self.begin(None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Written<Compound<'a>> {
        self.begin(Some(variant))
    }
}

impl Compound<'_> {
    fn push(&mut self, item: &(impl Serialize + ?Sized)) -> Written<()> {
        item.serialize(self.writer).map(|item| self.items.push(item))
    }

    fn into_list(self) -> Written {
        Ok(List::from_items(self.writer.0, self.items)?.into())
    }

    fn into_tuple(self) -> Written {
        self.writer.tagged(self.variant, Tuple::with_class(self.writer.0, Tuple::class(), self.items)?.into())
    }

    fn into_dict(self) -> Written {
        let (vm, mut items) = (self.writer.0, self.items.into_iter());
        let dict = Dict::new(vm);
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            dict.set(vm, key, value)?;
        }
        self.writer.tagged(self.variant, dict.into())
    }
}

macro_rules! compounds {
    ($($kind:ident $end:ident { $($method:ident($($key:ident)?))* })*) => {$(
        impl ser::$kind for Compound<'_> {
            type Ok = Value;
            type Error = Failure;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? item: &T) -> Written<()> {
                $(self.items.push(self.writer.0.intern($key).into());)?
                self.push(item)
            })*

            fn end(self) -> Written {
                self.$end()
            }
        }
    )*};
}

compounds! {
    SerializeSeq into_list { serialize_element() }
    SerializeTuple into_tuple { serialize_element() }
    SerializeTupleStruct into_tuple { serialize_field() }
    SerializeTupleVariant into_tuple { serialize_field() }
    SerializeMap into_dict { serialize_key() serialize_value() }
    SerializeStruct into_dict { serialize_field(key) }
    SerializeStructVariant into_dict { serialize_field(key) }
}
