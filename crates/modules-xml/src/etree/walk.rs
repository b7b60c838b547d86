//! A depth-first walk through a tree, which follows any changes to it.

use super::element::Element;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

#[derive(Default)]
pub struct Walk {
    root: Option<Ref<Element>>,
    /// The elements that have been entered, each with the position of its next child.
    open: Vec<(Ref<Element>, usize)>,
}

pub enum Step {
    Enter(Ref<Element>),
    Leave(Ref<Element>),
}

impl Trace for Walk {
    fn trace(&self, visitor: &mut Visitor) {
        self.root.trace(visitor);
        self.open.iter().for_each(|(element, _)| element.trace(visitor));
    }
}

impl Walk {
    pub fn new(root: Ref<Element>) -> Self {
        Self { root: Some(root), open: Vec::new() }
    }

    /// Whether the root has been left.
    pub fn is_over(&self) -> bool {
        self.open.is_empty()
    }

    #[inline]
    pub fn step(&mut self) -> Option<Step> {
        let next = match self.open.last_mut() {
            Some((parent, position)) => parent.child(std::mem::replace(position, *position + 1)),
            None => self.root.take(),
        };
        let Some(next) = next else { return self.open.pop().map(|(element, _)| Step::Leave(element)) };
        self.open.push((next.clone(), 0));
        Some(Step::Enter(next))
    }
}
