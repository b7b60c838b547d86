//! How the collector finds the references that an object holds, and breaks them.

use super::{Header, Ref};
use crate::Value;
use crate::heap::collector;
use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;

/// Receives each object that another refers to. It runs no Python code.
pub enum Visitor<'a> {
    /// The collector's two passes, which are too busy for a call with each reference.
    Tally,
    Reach(&'a mut Vec<*const Header>),
    Other(&'a mut dyn FnMut(&Header)),
}

impl Visitor<'_> {
    #[inline(always)]
    pub fn visit(&mut self, value: &Value) {
        if let Some(header) = value.header() {
            self.visit_object(header);
        }
    }

    #[inline(always)]
    pub fn visit_object(&mut self, object: &Header) {
        match self {
            Self::Tally => collector::tally(object),
            Self::Reach(pending) => collector::reach(object, pending),
            Self::Other(visit) => visit(object),
        }
    }
}

/// Something that owns references. Report each at most once; leaving one out only keeps cycles through it alive.
pub trait Trace {
    const HOLDS_REFERENCES: bool = true;

    fn trace(&self, visitor: &mut Visitor);

    /// Drops the references that can be replaced, to break a cycle. The object must stay safe to use.
    fn clear_references(&self) {}

    /// Whether a payload whose class has a finaliser has left that nothing to do.
    #[inline(always)]
    fn is_spent(&self) -> bool {
        false
    }
}

impl Trace for Value {
    #[inline(always)]
    fn trace(&self, visitor: &mut Visitor) {
        visitor.visit(self);
    }
}

impl<T> Trace for Ref<T> {
    #[inline(always)]
    fn trace(&self, visitor: &mut Visitor) {
        visitor.visit_object(self.header());
    }
}

macro_rules! traced_collection {
    ($([$($generics:tt)*] $collection:ty, $this:ident => $items:expr;)*) => {$(
        impl<$($generics)*> Trace for $collection {
            const HOLDS_REFERENCES: bool = T::HOLDS_REFERENCES;

            #[inline]
            fn trace(&self, visitor: &mut Visitor) {
                let $this = self;
                $items.for_each(|item| item.trace(visitor));
            }

            fn clear_references(&self) {
                let $this = self;
                $items.for_each(Trace::clear_references);
            }
        }
    )*};
}

traced_collection! {
    [T: Trace] Option<T>, this => this.iter();
    [T: Trace] OnceCell<T>, this => this.get().into_iter();
    [T: Trace] Box<T>, this => std::iter::once(&**this);
    [T: Trace] Box<[T]>, this => this.iter();
    [T: Trace] Vec<T>, this => this.iter();
    [T: Trace] VecDeque<T>, this => this.iter();
    [T: Trace, const N: usize] [T; N], this => this.iter();
    [K, T: Trace, S] HashMap<K, T, S>, this => this.values();
}

impl<A: Trace, B: Trace> Trace for (A, B) {
    fn trace(&self, visitor: &mut Visitor) {
        self.0.trace(visitor);
        self.1.trace(visitor);
    }
}

/// Contents that are being changed are skipped: whoever changes them holds the object, so it is not garbage.
impl<T: Trace + Default> Trace for RefCell<T> {
    const HOLDS_REFERENCES: bool = T::HOLDS_REFERENCES;

    fn trace(&self, visitor: &mut Visitor) {
        if let Ok(contents) = self.try_borrow() {
            contents.trace(visitor);
        }
    }

    fn clear_references(&self) {
        let contents = self.try_borrow_mut().map(|mut contents| std::mem::take(&mut *contents));
        drop(contents);
    }
}

/// Lets `#[builtin]` trace any field: inherent items apply where `T: Trace`, and [`Untraced`] supplies the rest.
pub struct Probe<T>(PhantomData<T>);

impl<T: Trace> Probe<T> {
    pub const HOLDS_REFERENCES: bool = T::HOLDS_REFERENCES;

    #[inline(always)]
    pub fn trace(field: &T, visitor: &mut Visitor) {
        field.trace(visitor);
    }

    #[inline(always)]
    pub fn clear_references(field: &T) {
        field.clear_references();
    }
}

pub trait Untraced<T> {
    const HOLDS_REFERENCES: bool = false;

    #[inline(always)]
    fn trace(_: &T, _: &mut Visitor) {}

    #[inline(always)]
    fn clear_references(_: &T) {}
}

impl<T> Untraced<T> for Probe<T> {}
