//! The abstract syntax tree, generated from the list in `nodes.rs`.
//!
//! A tree can be deeper than any native stack. Dropping and [`Walk`] allow for that; any other recursion over
//! statements, expressions or patterns must go through [`with_stack`].

use std::{mem, rc::Rc};

pub use crate::constant::{Constant, Text};
use crate::with_stack;

/// An identifier, normalised to NFKC.
pub type Name = Rc<str>;

/// Where a node is. Lines count from 1 and columns are UTF-8 byte offsets from 0.
/// The fields are signed because a tree built in Python may hold anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub lineno: i32,
    pub col_offset: i32,
    pub end_lineno: i32,
    pub end_col_offset: i32,
}

impl Span {
    /// From the start of `self` to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end_lineno: last.end_lineno, end_col_offset: last.end_col_offset, ..self }
    }
}

/// Hooks for a traversal in field order. An override calls `node.walk(self)` to descend.
pub trait Visitor<'a>: Sized {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        stmt.walk(self);
    }
    fn visit_expr(&mut self, expr: &'a Expr) {
        expr.walk(self);
    }
    fn visit_pattern(&mut self, pattern: &'a Pattern) {
        pattern.walk(self);
    }
}

/// [`Visitor`] for rewriting in place. An override calls `node.walk_mut(self)` to descend.
pub trait VisitorMut: Sized {
    fn visit_stmt(&mut self, stmt: &mut Stmt) {
        stmt.walk_mut(self);
    }
    fn visit_expr(&mut self, expr: &mut Expr) {
        expr.walk_mut(self);
    }
    fn visit_pattern(&mut self, pattern: &mut Pattern) {
        pattern.walk_mut(self);
    }
}

/// Shows a visitor the outermost statements, expressions and patterns in a node or field, itself included.
pub trait Walk {
    fn accept<'a>(&'a self, _visitor: &mut impl Visitor<'a>) {}
    fn accept_mut(&mut self, _visitor: &mut impl VisitorMut) {}
}

impl Walk for Name {}
impl Walk for Box<str> {}
impl Walk for i32 {}
impl Walk for Constant {}

macro_rules! impl_walk {
    ($([$($generics:tt)*] $type:ty: |$node:ident, $visitor:ident| $shared:expr, $mutable:expr;)*) => {$(
        impl<$($generics)*> Walk for $type {
            fn accept<'a>(&'a self, $visitor: &mut impl Visitor<'a>) {
                let $node = self;
                $shared
            }
            fn accept_mut(&mut self, $visitor: &mut impl VisitorMut) {
                let $node = self;
                $mutable
            }
        }
    )*};
}

impl_walk! {
    [T: Walk] Box<T>: |node, v| T::accept(node, v), T::accept_mut(node, v);
    [T: Walk] Vec<T>: |nodes, v| for node in nodes { node.accept(v) }, for node in nodes { node.accept_mut(v) };
    [T: Walk] Option<T>: |node, v| if let Some(n) = node { n.accept(v) }, if let Some(n) = node { n.accept_mut(v) };
    [] Stmt: |node, v| with_stack(|| v.visit_stmt(node)), with_stack(|| v.visit_stmt(node));
    [] Expr: |node, v| with_stack(|| v.visit_expr(node)), with_stack(|| v.visit_expr(node));
    [] Pattern: |node, v| with_stack(|| v.visit_pattern(node)), with_stack(|| v.visit_pattern(node));
    [] ExceptHandler: |node, v| node.walk(v), node.walk_mut(v);
    [] TypeParam: |node, v| node.walk(v), node.walk_mut(v);
}

macro_rules! define_sum {
    ($name:ident { $($variant:ident $({ $($field:ident: $type:ty),* })?),* }) => {
        #[derive(Clone, Debug)]
        pub enum $name { $($variant $({ $($field: $type),* })?),* }

        impl $name {
            /// The name of the node's Python class.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant { .. } => stringify!($variant)),* }
            }
        }

        impl_walk! {
            [] $name: |node, v|
                match node { $(Self::$variant $({ $($field),* })? => { $($($field.accept(v);)*)? })* },
                match node { $(Self::$variant $({ $($field),* })? => { $($($field.accept_mut(v);)*)? })* };
        }
    };
}

macro_rules! define_product {
    ($(#[$attribute:meta])* $name:ident { $($field:ident: $type:ty),* } $($span:ident)?) => {
        #[derive(Clone, Debug)]
        $(#[$attribute])*
        pub struct $name { $(pub $field: $type,)* $(pub $span: Span)? }

        impl_walk! { [] $name: |node, v| { $(node.$field.accept(v);)* }, { $(node.$field.accept_mut(v);)* }; }
    };
}

macro_rules! define_nodes {
    (
        enums { $($enum:ident $_enum:literal { $($member:ident),* })* }
        sums { $($sum:ident $_sum:literal $variants:tt)* }
        located_sums { $($node:ident $kind:ident $_node:literal $kinds:tt)* }
        products { $($product:ident $_product:literal $fields:tt)* }
        located_products { $($located:ident $_located:literal $located_fields:tt)* }
    ) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            pub enum $enum { $($member),* }
            impl Walk for $enum {}
        )*
        $(define_sum!($sum $variants);)*
        $(
            define_sum!($kind $kinds);

            #[derive(Debug)]
            pub struct $node { pub kind: $kind, pub span: Span }

            impl $node {
                /// Visits the children.
                pub fn walk<'a>(&'a self, visitor: &mut impl Visitor<'a>) {
                    self.kind.accept(visitor);
                }
                /// Visits the children, which the visitor may rewrite.
                pub fn walk_mut(&mut self, visitor: &mut impl VisitorMut) {
                    self.kind.accept_mut(visitor);
                }
            }

            impl Clone for $node {
                fn clone(&self) -> Self {
                    Self { kind: with_stack(|| self.kind.clone()), span: self.span }
                }
            }
        )*
        $(define_product!($product $fields);)*
        $(define_product!($located $located_fields span);)*
    };
}

crate::with_ast_nodes!(define_nodes);

/// Every cycle in the grammar passes through one of these nodes, so guarding their drop guards the whole tree's.
macro_rules! impl_deep_drop {
    ($($node:ident $kind:ident: $leaf:expr;)*) => {$(
        impl $node {
            /// Moves the contents out, which destructuring cannot do because the node implements `Drop`.
            pub fn take_kind(&mut self) -> $kind {
                mem::replace(&mut self.kind, $leaf)
            }
        }

        impl Drop for $node {
            fn drop(&mut self) {
                with_stack(|| drop(self.take_kind()));
            }
        }
    )*};
}

impl_deep_drop! {
    Stmt StmtKind: StmtKind::Pass;
    Expr ExprKind: ExprKind::Yield { value: None };
    Pattern PatternKind: PatternKind::MatchStar { name: None };
}
