//! `Element`: its fields, its attributes and its children.

use krait_runtime::prelude::*;
use krait_runtime::types::{Subscript, clamp_index, resolve_index};

/// An XML element: a tag, attributes, text, a sequence of children, and the text that follows it.
#[builtin(name = "xml.etree.ElementTree.Element", subclassable, weakref, with(SEARCH, COPYING))]
#[derive(Default)]
pub struct Element {
    pub(super) tag: Field<Value>,
    pub(super) text: Field<Value>,
    pub(super) tail: Field<Value>,
    /// Made on demand, like `children`: most elements lack one or both.
    pub(super) attributes: Field<Option<Ref<Dict>>>,
    /// Holds only elements. Python code never gets the list.
    pub(super) children: Field<Option<Ref<List>>>,
}

/// A new dict from a constructor's `attrib` argument, which can also be among the keywords, and its other keywords.
pub fn attributes_from(vm: &Vm, attrib: Option<&Dict>, extra: Keywords) -> PyResult<Option<Ref<Dict>>> {
    if extra.is_empty() {
        return attrib.filter(|attrib| !attrib.is_empty()).map(|attrib| attrib.copy(vm)).transpose();
    }
    let extra = extra.to_dict(vm)?;
    let attributes = match attrib {
        Some(attrib) => attrib.copy(vm)?,
        None => match extra.remove(vm, &name!(vm, "attrib").as_value())? {
            Some(attrib) => expect_dict(vm, &attrib)?.copy(vm)?,
            None => return Ok(Some(extra)),
        },
    };
    attributes.update_from(vm, extra.as_value()).map(|()| Some(attributes))
}

pub fn expect_dict<'a>(vm: &Vm, attrib: &'a Value) -> PyResult<&'a Obj<Dict>> {
    attrib.downcast().ok_or_else(|| error!(vm, TypeError, "attrib must be dict, not {}", attrib.type_name()))
}

pub fn expect_element<'a>(vm: &Vm, value: &'a Value) -> PyResult<&'a Obj<Element>> {
    value.downcast().ok_or_else(|| error!(vm, TypeError, "expected an Element, not {}", value.type_name()))
}

fn collect_elements(vm: &Vm, iterable: &Value, complaint: &str) -> PyResult<Ref<List>> {
    if !vm.is_iterable(iterable) {
        raise!(vm, TypeError, "{complaint}");
    }
    let elements = vm.collect(iterable)?;
    elements.iter().try_for_each(|element| expect_element(vm, element).map(drop))?;
    Ok(vm.new_list(elements))
}

fn assigned(vm: &Vm, value: Option<&Value>) -> PyResult {
    value.cloned().ok_or_else(|| error!(vm, AttributeError, "can't delete element attribute"))
}

impl Element {
    #[inline]
    pub fn new(tag: Value, attributes: Option<Ref<Dict>>) -> Self {
        Self { tag: tag.into(), attributes: attributes.into(), ..Self::default() }
    }

    fn child_list(&self, vm: &Vm) -> Ref<List> {
        self.children.get().unwrap_or_else(|| {
            let children = List::new(vm);
            self.children.set(Some(children.clone()));
            children
        })
    }

    /// `child` is an element.
    #[inline]
    pub fn push(&self, vm: &Vm, child: Value) -> PyResult<()> {
        self.child_list(vm).push(vm, child)
    }

    #[inline(always)]
    pub fn child(&self, index: usize) -> Option<Ref<Self>> {
        self.children.get()?.get(index)?.into_ref().ok()
    }

    /// Follows any changes that are made meanwhile.
    pub fn each_child(&self) -> impl Iterator<Item = Ref<Self>> {
        (0..).map_while(|index| self.child(index))
    }

    fn subscript(vm: &Vm, key: &Value) -> PyResult<Subscript> {
        vm.subscript(key)?.ok_or_else(|| error!(vm, TypeError, "element indices must be integers"))
    }

    fn assigned_position(&self, vm: &Vm, index: isize) -> PyResult<usize> {
        resolve_index(index, self.__len__())
            .ok_or_else(|| error!(vm, IndexError, "child assignment index out of range"))
    }
}

#[builtin]
impl Element {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    #[signature(tag, attrib, /, **extra)]
    fn __init__(&self, vm: &Vm, tag: Value, attrib: Option<&Dict>, extra: Keywords) -> PyResult<()> {
        if let Some(attributes) = attributes_from(vm, attrib, extra)? {
            self.attributes.set(Some(attributes));
        }
        self.tag.set(tag);
        self.text.set(Value::none());
        self.tail.set(Value::none());
        Ok(())
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let Some(_guard) = vm.enter_repr(&this.as_value()) else {
            raise!(vm, RuntimeError, "reentrant call inside {}.__repr__", this.class().name());
        };
        Ok(format!("<Element {} at {:#x}>", vm.repr(&this.tag.get())?, this.as_value().id()))
    }

    /// What kind of element it is.
    #[getter]
    fn tag(&self) -> Value {
        self.tag.get()
    }

    #[setter]
    fn set_tag(&self, vm: &Vm, tag: Option<&Value>) -> PyResult<()> {
        assigned(vm, tag).map(|tag| self.tag.set(tag))
    }

    /// The text before the first child, or None.
    #[getter]
    fn text(&self) -> Value {
        self.text.get()
    }

    #[setter]
    fn set_text(&self, vm: &Vm, text: Option<&Value>) -> PyResult<()> {
        assigned(vm, text).map(|text| self.text.set(text))
    }

    /// The text between the end tag and the next tag, or None.
    #[getter]
    fn tail(&self) -> Value {
        self.tail.get()
    }

    #[setter]
    fn set_tail(&self, vm: &Vm, tail: Option<&Value>) -> PyResult<()> {
        assigned(vm, tail).map(|tail| self.tail.set(tail))
    }

    /// The dict of attributes.
    #[getter]
    fn attrib(&self, vm: &Vm) -> Ref<Dict> {
        self.attributes.get().unwrap_or_else(|| {
            let attributes = Dict::new(vm);
            self.attributes.set(Some(attributes.clone()));
            attributes
        })
    }

    #[setter]
    fn set_attrib(&self, vm: &Vm, attrib: Option<&Value>) -> PyResult<()> {
        expect_dict(vm, &assigned(vm, attrib)?).map(|attrib| self.attributes.set(Some(attrib.to_ref())))
    }

    /// The value of an attribute, or default.
    #[signature(key, default = None)]
    fn get(&self, vm: &Vm, key: &Value, default: Value) -> PyResult {
        let found = self.attributes.get().map_or(Ok(None), |attributes| attributes.get(vm, key))?;
        Ok(found.unwrap_or(default))
    }

    /// Set an attribute.
    fn set(&self, vm: &Vm, key: Value, value: Value) -> PyResult<()> {
        self.attrib(vm).set(vm, key, value)
    }

    /// A list of the attributes' names.
    fn keys(&self) -> Vec<Value> {
        self.attributes.get().map(|attributes| attributes.keys()).unwrap_or_default()
    }

    /// A list of the attributes, as pairs of name and value.
    fn items(&self, vm: &Vm) -> Vec<Value> {
        let pairs = |attributes: Ref<Dict>| attributes.iter().map(|pair| pair.into_value(vm)).collect();
        self.attributes.get().map(pairs).unwrap_or_default()
    }

    /// Remove the children, the attributes, the text and the tail.
    fn clear(&self) {
        drop((self.children.take(), self.attributes.take(), self.text.take(), self.tail.take()));
    }

    /// Make an element that belongs to no tree.
    fn makeelement(&self, vm: &Vm, tag: Value, attrib: &Dict) -> PyResult<Self> {
        Ok(Self::new(tag, Some(attrib.copy(vm)?)))
    }

    /// Add a child after the others.
    fn append(&self, vm: &Vm, subelement: Ref<Self>) -> PyResult<()> {
        self.push(vm, subelement.into())
    }

    /// Add several children after the others.
    fn extend(&self, vm: &Vm, elements: &Value) -> PyResult<()> {
        let elements = collect_elements(vm, elements, "'elements' must be an iterable")?;
        self.child_list(vm).append_copies(vm, &elements, 1)
    }

    /// Add a child before the one at index.
    fn insert(&self, vm: &Vm, index: isize, subelement: Ref<Self>) -> PyResult<()> {
        self.child_list(vm).insert_at(vm, clamp_index(index, self.__len__()), subelement.into())
    }

    /// Remove a child.
    fn remove(&self, vm: &Vm, subelement: &Obj<Self>) -> PyResult<()> {
        let wanted = subelement.as_value();
        for (position, child) in self.each_child().enumerate() {
            let are_plain = child.as_value().is_exactly::<Self>() && wanted.is_exactly::<Self>();
            if child.same_object(subelement) || (!are_plain && vm.equal(child.as_value(), &wanted)?) {
                drop(self.child_list(vm).remove_at(vm, position));
                return Ok(());
            }
        }
        raise!(vm, ValueError, "Element.remove(x): element not found")
    }

    pub fn __len__(&self) -> usize {
        self.children.get().map_or(0, |children| children.len())
    }

    fn __bool__(&self, vm: &Vm) -> PyResult<bool> {
        let message = "Testing an element's truth value will always return True in future versions.  \
            Use specific 'len(elem)' or 'elem is not None' test instead.";
        vm.warn(DeprecationWarning::class(), message, 1).map(|()| self.__len__() > 0)
    }

    fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        match Self::subscript(vm, key)? {
            Subscript::Index(index) => {
                let child = resolve_index(index, self.__len__()).and_then(|position| self.child(position));
                child.map(Value::from).ok_or_else(|| error!(vm, IndexError, "child index out of range"))
            }
            Subscript::Slice(bounds) => Ok(self.child_list(vm).slice(vm, bounds.within(self.__len__()))?.into()),
        }
    }

    fn __setitem__(&self, vm: &Vm, key: &Value, value: &Value) -> PyResult<()> {
        match Self::subscript(vm, key)? {
            Subscript::Index(index) => {
                let position = self.assigned_position(vm, index)?;
                drop(self.child_list(vm).replace(vm, position, expect_element(vm, value)?.to_value()));
                Ok(())
            }
            Subscript::Slice(bounds) => {
                let elements = collect_elements(vm, value, "assignment expects an iterable")?;
                self.child_list(vm).assign_slice(vm, bounds, elements.as_value())
            }
        }
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        match Self::subscript(vm, key)? {
            Subscript::Index(index) => drop(self.child_list(vm).remove_at(vm, self.assigned_position(vm, index)?)),
            Subscript::Slice(bounds) => drop(self.child_list(vm).remove_slice(vm, bounds.within(self.__len__()))),
        }
        Ok(())
    }
}
