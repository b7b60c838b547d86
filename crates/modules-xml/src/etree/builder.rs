//! `TreeBuilder`, which turns a sequence of events into elements.

use super::PARSE_ERROR;
use super::element::{Element, expect_element};
use crate::driver::new_text;
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct DefaultFactories {
    pub comment: Field<Option<Value>>,
    pub instruction: Field<Option<Value>>,
}

/// What a pull parser can ask to hear about.
#[derive(Clone, Copy)]
pub enum Milestone {
    Start,
    End,
    Comment,
    Instruction,
    StartNamespace,
    EndNamespace,
}

impl Milestone {
    /// In the order of the variants.
    const NAMES: [&str; 6] = ["start", "end", "comment", "pi", "start-ns", "end-ns"];
}

/// Builds a tree from calls of start(), data() and end().
#[builtin(name = "xml.etree.ElementTree.TreeBuilder", subclassable)]
#[derive(Default)]
pub struct TreeBuilder {
    root: Field<Option<Value>>,
    open: RefCell<Vec<Value>>,
    /// The node whose start or end came last. Pending text is its text or its tail accordingly.
    latest: Field<Option<Value>>,
    is_latest_closed: Cell<bool>,
    /// The pending text is these pieces, which `data` has been given, and then `parsed_text`.
    pieces: RefCell<Vec<Value>>,
    parsed_text: RefCell<String>,
    element_factory: Field<Option<Value>>,
    comment_factory: Field<Option<Value>>,
    instruction_factory: Field<Option<Value>>,
    inserts_comments: Cell<bool>,
    inserts_instructions: Cell<bool>,
    /// The `append` method of a pull parser's queue, and its name for each [`Milestone`] that it wants.
    enqueue: Field<Value>,
    milestones: [Field<Option<Value>>; Milestone::NAMES.len()],
}

impl TreeBuilder {
    pub fn with_default_factories(vm: &Vm) -> Self {
        let DefaultFactories { comment, instruction } = vm.state();
        Self { comment_factory: comment.get().into(), instruction_factory: instruction.get().into(), ..Self::default() }
    }

    pub fn announce_to(&self, vm: &Vm, queue: &Value, names: Vec<Value>) -> PyResult<()> {
        self.enqueue.set(vm.getattr(queue, name!(vm, "append"))?);
        self.milestones.iter().for_each(|name| name.set(None));
        for name in names {
            let spelling = match (name.downcast::<Str>(), name.downcast::<Bytes>()) {
                (Some(text), _) => text.to_string(),
                (_, Some(bytes)) => String::from_utf8_lossy(bytes).into(),
                _ => raise!(vm, ValueError, "invalid events sequence"),
            };
            let Some(index) = Milestone::NAMES.iter().position(|known| *known == spelling) else {
                raise!(vm, ValueError, "unknown event '{spelling}'");
            };
            self.milestones[index].set(Some(name));
        }
        Ok(())
    }

    #[inline]
    pub fn announce(&self, vm: &Vm, milestone: Milestone, subject: &Value) -> PyResult<()> {
        let Some(name) = self.milestones[milestone as usize].get() else { return Ok(()) };
        vm.call(&self.enqueue.get(), &[(name, subject).into_value(vm)]).map(drop)
    }

    #[inline]
    pub fn add_parsed_text(&self, text: &str) {
        self.parsed_text.borrow_mut().push_str(text);
    }

    #[inline]
    fn take_parsed_text(&self, vm: &Vm) -> PyResult<Option<Value>> {
        let mut parsed = self.parsed_text.borrow_mut();
        let text = (!parsed.is_empty()).then(|| new_text(vm, &parsed)).transpose();
        parsed.clear();
        text
    }

    #[cold]
    fn join_pieces(&self, vm: &Vm, last: Option<Value>) -> PyResult {
        let mut pieces = self.pieces.take();
        pieces.extend(last);
        match &pieces[..] {
            [only] => Ok(only.clone()),
            _ => vm.call_method(&"".into_value(vm), name!(vm, "join"), &[pieces.into_value(vm)]),
        }
    }

    #[inline]
    fn flush_text(&self, vm: &Vm) -> PyResult<()> {
        let mut text = self.take_parsed_text(vm)?;
        if !self.pieces.borrow().is_empty() {
            text = Some(self.join_pieces(vm, text)?);
        }
        let (Some(text), Some(node)) = (text, self.latest.get()) else { return Ok(()) };
        let after =
            |earlier: Value| if earlier.is_none() { Ok(text) } else { vm.binary(BinaryOp::Add, &earlier, &text) };
        if let Some(element) = node.exact::<Element>() {
            let field = if self.is_latest_closed.get() { &element.tail } else { &element.text };
            return after(field.get()).map(|text| field.set(text));
        }
        let name = if self.is_latest_closed.get() { name!(vm, "tail") } else { name!(vm, "text") };
        vm.setattr(&node, name, &after(vm.getattr(&node, name)?)?)
    }

    /// Appends the node to the innermost open element. Returns whether there is one.
    #[inline]
    fn attach(&self, vm: &Vm, node: &Value) -> PyResult<bool> {
        let Some(parent) = self.open.borrow().last().cloned() else { return Ok(false) };
        match parent.exact::<Element>() {
            Some(parent) => parent.push(vm, expect_element(vm, node)?.to_value())?,
            None => drop(vm.call_method(&parent, name!(vm, "append"), std::slice::from_ref(node))?),
        }
        Ok(true)
    }

    #[inline]
    fn reach(&self, vm: &Vm, node: Value, is_closed: bool) -> PyResult {
        self.is_latest_closed.set(is_closed);
        self.latest.set(Some(node.clone()));
        self.announce(vm, if is_closed { Milestone::End } else { Milestone::Start }, &node).map(|()| node)
    }

    #[inline]
    pub fn open_element(&self, vm: &Vm, tag: Value, attributes: Option<Ref<Dict>>) -> PyResult {
        self.flush_text(vm)?;
        let node = match self.element_factory.get() {
            Some(factory) => vm.call(&factory, &[tag, attributes.unwrap_or_else(|| Dict::new(vm)).into()])?,
            None => Ref::new(vm, Element::new(tag, attributes)).into(),
        };
        if !self.attach(vm, &node)? {
            if self.root.is_some() {
                return Err(PARSE_ERROR.error(vm, "multiple elements on top level"));
            }
            self.root.set(Some(node.clone()));
        }
        self.open.borrow_mut().push(node.clone());
        self.reach(vm, node, false)
    }

    #[inline]
    pub fn close_element(&self, vm: &Vm) -> PyResult {
        self.flush_text(vm)?;
        let node = self.open.borrow_mut().pop();
        self.reach(vm, node.ok_or_else(|| error!(vm, IndexError, "pop from empty stack"))?, true)
    }

    /// Text on both sides of a comment or an instruction that is left out stays pending, and is joined only once.
    fn insert_remark(&self, vm: &Vm, node: &Value) -> PyResult<()> {
        self.flush_text(vm)?;
        if self.attach(vm, node)? {
            self.is_latest_closed.set(true);
            self.latest.set(Some(node.clone()));
        }
        Ok(())
    }
}

#[builtin]
impl TreeBuilder {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(element_factory = None, *, comment_factory = None, pi_factory = None, insert_comments = False, insert_pis = False)]
    fn __init__(
        &self,
        vm: &Vm,
        element_factory: Option<Value>,
        comment_factory: Option<Value>,
        pi_factory: Option<Value>,
        insert_comments: bool,
        insert_pis: bool,
    ) {
        let DefaultFactories { comment, instruction } = vm.state();
        self.element_factory.set(element_factory);
        self.comment_factory.set(comment_factory.or_else(|| comment.get()));
        self.instruction_factory.set(pi_factory.or_else(|| instruction.get()));
        self.inserts_comments.set(insert_comments && self.comment_factory.is_some());
        self.inserts_instructions.set(insert_pis && self.instruction_factory.is_some());
    }

    /// Open an element, and return it.
    fn start(&self, vm: &Vm, tag: Value, attrs: Ref<Dict>) -> PyResult {
        self.open_element(vm, tag, Some(attrs))
    }

    /// Close the innermost element, and return it.
    #[signature(tag, /)]
    fn end(&self, vm: &Vm, _tag: &Value) -> PyResult {
        self.close_element(vm)
    }

    /// Add text.
    pub fn data(&self, vm: &Vm, data: Value) -> PyResult<()> {
        let parsed = self.take_parsed_text(vm)?;
        self.pieces.borrow_mut().extend(parsed.into_iter().chain([data]));
        Ok(())
    }

    /// Make a comment and return it. It joins the tree if insert_comments is set.
    pub fn comment(&self, vm: &Vm, text: Value) -> PyResult {
        let node = match self.comment_factory.get() {
            Some(factory) => vm.call(&factory, &[text])?,
            None => text,
        };
        if self.inserts_comments.get() {
            self.insert_remark(vm, &node)?;
        }
        self.announce(vm, Milestone::Comment, &node).map(|()| node)
    }

    /// Make a processing instruction and return it. It joins the tree if insert_pis is set.
    #[signature(target, text = None, /)]
    pub fn pi(&self, vm: &Vm, target: Value, text: Value) -> PyResult {
        let node = match self.instruction_factory.get() {
            Some(factory) => vm.call(&factory, &[target, text])?,
            None => (target, text).into_value(vm),
        };
        if self.inserts_instructions.get() {
            self.insert_remark(vm, &node)?;
        }
        self.announce(vm, Milestone::Instruction, &node).map(|()| node)
    }

    /// Return the root element.
    pub fn close(&self) -> Option<Value> {
        self.root.get()
    }
}
