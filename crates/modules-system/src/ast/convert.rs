//! Describes and converts each kind of node.

use super::Node;
use super::classes::{Classes, Family, FieldType, NodeClass, Shape, Variant, requires_end};
use super::fields::{Field, Site, plain};
use krait_runtime::{Dict, PyResult, TypeError, Value, Vm, raise};
use krait_syntax::ast::*;

impl NodeClass {
    fn build(&self, vm: &Vm, classes: &Classes, fields: &[Value], span: Option<Span>) -> PyResult {
        let (dict, positions) =
            (Dict::new(vm), span.map(|span| [span.lineno, span.col_offset, span.end_lineno, span.end_col_offset]));
        dict.reserve(vm, fields.len() + positions.map_or(0, |positions| positions.len()))?;
        let positions = classes.position_names.iter().zip(positions.into_iter().flatten().map(Value::small_int));
        for (name, value) in self.field_names.iter().zip(fields.iter().cloned()).chain(positions) {
            dict.insert_absent(vm, name.clone(), Dict::hash_key(vm, name)?, value)?;
        }
        Node::create(vm, &self.class, dict)
    }
}

/// Which of a family's variants an object is.
fn variant_of(vm: &Vm, variants: &[NodeClass], family: &str, object: &Value) -> PyResult<usize> {
    vm.check_stack(" while traversing an AST node")?;
    if let Some(position) = variants.iter().position(|variant| variant.class.is(object.class())) {
        return Ok(position);
    }
    for (position, variant) in variants.iter().enumerate() {
        if vm.is_instance(object, variant.class.as_value())? {
            return Ok(position);
        }
    }
    raise!(vm, TypeError, "expected some sort of {family}, but got {}", vm.repr(object)?)
}

fn span_of(vm: &Vm, classes: &Classes, node: &'static str, object: &Value) -> PyResult<Span> {
    let names = &classes.position_names;
    let required = |field, index: usize| Site { node, field }.read::<i32>(vm, classes, object, &names[index]);
    let end = |field, index: usize, default: i32| match requires_end(node) {
        true => required(field, index),
        false => Site { node, field }
            .read::<Option<i32>>(vm, classes, object, &names[index])
            .map(|end| end.unwrap_or(default)),
    };
    let (lineno, col_offset) = (required("lineno", 0)?, required("col_offset", 1)?);
    Ok(Span {
        lineno,
        col_offset,
        end_lineno: end("end_lineno", 2, lineno)?,
        end_col_offset: end("end_col_offset", 3, col_offset)?,
    })
}

macro_rules! variant {
    ($name:expr $(, { $($field:ident: $type:ty),* })?) => {
        Variant { name: $name, fields: &[$($((stringify!($field), <$type>::TYPE)),*)?] }
    };
}

/// A struct or variant whose fields come from an object's attributes.
macro_rules! read_fields {
    ($vm:ident, $classes:ident, $class:expr, $object:ident, $name:expr, $($path:ident)::+ $({ $($field:ident),* $(; $span:ident)? })?) => {{
        #[allow(unused)]
        let mut names = $class.field_names.iter();
        $($path)::+ $({
            $($field: Site { node: $name, field: stringify!($field) }.read($vm, $classes, $object, names.next().unwrap_or($object))?,)*
            $($span: span_of($vm, $classes, $name, $object)?)?
        })?
    }};
}

/// The conversions of an enum with fields. Each variant has a function of its own, to keep the frames of the recursion small.
macro_rules! sum {
    ($family:ident, $sum:ident, $name:literal, { $($variant:ident $({ $($field:ident: $type:ty),* })?),* }) => {
        impl Sum for $sum {
            const VARIANTS: &[Variant] = &[$(variant!(stringify!($variant) $(, { $($field: $type),* })?)),*];

            fn build(&self, vm: &Vm, classes: &Classes, span: Option<Span>) -> PyResult {
                #[allow(clippy::enum_variant_names)]
                enum Position { $($variant),* }
                vm.check_stack(" during ast construction")?;
                let variants = &classes.variants[FamilyId::$family as usize];
                match self {$(
                    Self::$variant $({ $($field),* })? => {
                        variants[Position::$variant as usize].build(vm, classes, &[$($($field.to_object(vm, classes)?),*)?], span)
                    }
                )*}
            }

            fn read(vm: &Vm, classes: &Classes, object: &Value) -> PyResult<Self> {
                #[allow(unused_variables)]
                const READERS: &[Reader<$sum>] = &[$(|vm, classes, class, object| {
                    Ok(read_fields!(vm, classes, class, object, stringify!($variant), $sum::$variant $({ $($field),* })?))
                }),*];
                let variants = &classes.variants[FamilyId::$family as usize];
                let position = variant_of(vm, variants, $name, object)?;
                READERS[position](vm, classes, &variants[position], object)
            }
        }
    };
}

type Reader<T> = fn(&Vm, &Classes, &NodeClass, &Value) -> PyResult<T>;

trait Sum: Sized {
    const VARIANTS: &[Variant];

    fn build(&self, vm: &Vm, classes: &Classes, span: Option<Span>) -> PyResult;

    fn read(vm: &Vm, classes: &Classes, object: &Value) -> PyResult<Self>;
}

macro_rules! node_field {
    ($node:ident $name:literal, |$vm:ident, $classes:ident| |$this:ident| $to:expr, |$object:ident| $from:expr) => {
        impl Field for $node {
            const TYPE: FieldType = plain($name);

            fn to_object(&self, $vm: &Vm, $classes: &Classes) -> PyResult {
                let $this = self;
                $to
            }

            fn from_object($vm: &Vm, $classes: &Classes, $object: &Value, site: Site) -> PyResult<Self> {
                site.refuse_none($vm, $object)?;
                Ok($from)
            }
        }
    };
}

macro_rules! product {
    ($node:ident $name:literal { $($field:ident: $type:ty),* } $($span:ident)?) => {
        node_field!($node $name, |vm, classes|
            |node| {
                let fields = [$(node.$field.to_object(vm, classes)?),*];
                classes.variants[FamilyId::$node as usize][0].build(vm, classes, &fields, None$(.or(Some(node.$span)))?)
            },
            |object| read_fields!(vm, classes, classes.variants[FamilyId::$node as usize][0], object, $name, Self { $($field),* $(; $span)? })
        );
    };
}

macro_rules! convert_nodes {
    (
        enums { $($enum:ident $enum_name:literal { $($member:ident),* })* }
        sums { $($sum:ident $sum_name:literal $variants:tt)* }
        located_sums { $($node:ident $kind:ident $node_name:literal $kinds:tt)* }
        products { $($product:ident $product_name:literal $fields:tt)* }
        located_products { $($located:ident $located_name:literal $located_fields:tt)* }
    ) => {
        enum FamilyId { $($enum,)* $($sum,)* $($node,)* $($product,)* $($located,)* }

        pub static FAMILIES: &[Family] = &[
            $(Family { name: $enum_name, shape: Shape::Enumeration, is_located: false, variants: &[$(variant!(stringify!($member))),*] },)*
            $(Family { name: $sum_name, shape: Shape::Sum, is_located: false, variants: $sum::VARIANTS },)*
            $(Family { name: $node_name, shape: Shape::Sum, is_located: true, variants: $kind::VARIANTS },)*
            $(Family { name: $product_name, shape: Shape::Product, is_located: false, variants: &[variant!($product_name, $fields)] },)*
            $(Family { name: $located_name, shape: Shape::Product, is_located: true, variants: &[variant!($located_name, $located_fields)] },)*
        ];

        $(impl Field for $enum {
            const TYPE: FieldType = plain($enum_name);

            fn to_object(&self, _: &Vm, classes: &Classes) -> PyResult {
                Ok(classes.variants[FamilyId::$enum as usize][*self as usize].instance.clone().unwrap_or_default())
            }

            fn from_object(vm: &Vm, classes: &Classes, object: &Value, _: Site) -> PyResult<Self> {
                Ok([$(Self::$member),*][variant_of(vm, &classes.variants[FamilyId::$enum as usize], $enum_name, object)?])
            }
        })*
        $(
            sum!($sum, $sum, $sum_name, $variants);
            node_field!($sum $sum_name, |vm, classes| |node| node.build(vm, classes, None), |object| Self::read(vm, classes, object)?);
        )*
        $(
            sum!($node, $kind, $node_name, $kinds);
            node_field!($node $node_name, |vm, classes|
                |node| node.kind.build(vm, classes, Some(node.span)),
                |object| Self { span: span_of(vm, classes, $node_name, object)?, kind: $kind::read(vm, classes, object)? }
            );
        )*
        $(product!($product $product_name $fields);)*
        $(product!($located $located_name $located_fields span);)*
    };
}

krait_syntax::with_ast_nodes!(convert_nodes);
