//! What a ctypes class says about the C type that it stands for.

use crate::field::CField;
use crate::function::Prototype;
use crate::memory::POINTER_SIZE;
use crate::scalar::{Form, Scalar};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use std::cell::Cell;

#[derive(Clone)]
pub enum Kind {
    /// Values of a fundamental type are read as Python values. Those of its subclasses stay wrapped.
    Simple {
        scalar: Scalar,
        is_fundamental: bool,
    },
    /// It has no target until `set_type` gives it one.
    Pointer {
        target: Option<Ref<Type>>,
    },
    Array {
        element: Element,
        length: usize,
    },
    /// A structure or a union, with the fields of its bases.
    Record {
        fields: Vec<Ref<CField>>,
    },
    Function(Prototype),
}

impl Trace for Kind {
    fn trace(&self, visitor: &mut Visitor) {
        match self {
            Self::Simple { .. } => {}
            Self::Pointer { target } => target.trace(visitor),
            Self::Array { element, .. } => element.trace(visitor),
            Self::Record { fields } => fields.trace(visitor),
            Self::Function(prototype) => prototype.trace(visitor),
        }
    }
}

/// The metadata of a ctypes class. Completing a structure or a pointer class gives it a new one.
#[builtin(name = "_ctypes.CType", bare)]
pub struct CType {
    pub kind: Kind,
    pub size: usize,
    pub alignment: usize,
    /// For the buffer protocol: that of an array's innermost elements.
    pub format: String,
    /// Whether anything depends on the layout, which therefore cannot change.
    pub is_final: Cell<bool>,
    pub pointer_class: Field<Option<Value>>,
}

impl CType {
    pub fn new(kind: Kind, size: usize, alignment: usize, format: String) -> Self {
        Self { kind, size, alignment, format, is_final: Cell::new(false), pointer_class: Field::default() }
    }

    pub fn pointer_sized(kind: Kind, format: String) -> Self {
        Self::new(kind, POINTER_SIZE, POINTER_SIZE, format)
    }

    /// `None` for an abstract class, and for one that has nothing to do with ctypes.
    #[inline]
    pub fn of(class: &Type) -> Option<Ref<Self>> {
        class.heap_fields()?.metadata.get()?.into_ref().ok()
    }

    pub fn describe(self, vm: &Vm, class: &Type) -> PyResult<()> {
        let Some(fields) = class.heap_fields() else { raise!(vm, TypeError, "abstract class") };
        self.pointer_class.set(Self::of(class).and_then(|old| old.pointer_class.get()));
        fields.metadata.set(Some(Ref::new(vm, self).into()));
        Ok(())
    }

    pub fn scalar(&self) -> Option<Scalar> {
        if let Kind::Simple { scalar, .. } = self.kind { Some(scalar) } else { None }
    }

    pub fn is(&self, form: Form) -> bool {
        self.scalar().is_some_and(|scalar| scalar.form == form)
    }

    /// What an array holds, or a pointer points to.
    pub fn item_class(&self) -> Option<&Ref<Type>> {
        match &self.kind {
            Kind::Array { element, .. } => Some(&element.class),
            Kind::Pointer { target } => target.as_ref(),
            _ => None,
        }
    }

    fn dimensions(&self) -> impl Iterator<Item = (usize, &Self)> {
        fn outermost(ctype: &CType) -> Option<(usize, &CType)> {
            if let Kind::Array { element, length } = &ctype.kind { Some((*length, &element.ctype)) } else { None }
        }
        std::iter::successors(outermost(self), |(_, inner)| outermost(inner))
    }

    /// The lengths of nested arrays.
    pub fn shape(&self) -> Vec<usize> {
        self.dimensions().map(|(length, _)| length).collect()
    }

    pub fn innermost(&self) -> &Self {
        self.dimensions().last().map_or(self, |(_, inner)| inner)
    }

    pub fn has_pointers(&self) -> bool {
        match &self.innermost().kind {
            Kind::Simple { scalar, .. } => scalar.is_pointer(),
            Kind::Record { fields } => fields.iter().any(|field| field.element.ctype.has_pointers()),
            _ => true,
        }
    }
}

/// A class together with its description: the type of some piece of memory.
#[derive(Clone)]
pub struct Element {
    pub class: Ref<Type>,
    pub ctype: Ref<CType>,
}

impl Element {
    pub fn of(class: &Value) -> Option<Self> {
        let class = class.downcast::<Type>()?;
        Some(Self { ctype: CType::of(class)?, class: class.to_ref() })
    }

    /// For a class that is about to have an instance, or to be part of another.
    pub fn settled(vm: &Vm, class: &Type) -> PyResult<Self> {
        let element = Self::of(&class.as_value()).ok_or_else(|| error!(vm, TypeError, "abstract class"))?;
        element.ctype.is_final.set(true);
        Ok(element)
    }

    /// The scalar, if values of this type are read as Python values.
    pub fn fundamental(&self) -> Option<Scalar> {
        if let Kind::Simple { scalar, is_fundamental: true } = self.ctype.kind { Some(scalar) } else { None }
    }
}

impl Trace for Element {
    fn trace(&self, visitor: &mut Visitor) {
        self.class.trace(visitor);
        self.ctype.trace(visitor);
    }
}
