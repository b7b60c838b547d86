//! Finding elements and text in a tree. Anything but a plain tag is left to `ElementPath`.

use super::element::Element;
use super::walk::{Step, Walk};
use krait_runtime::prelude::*;
use std::cell::RefCell;

/// Whether a path is the name of a child and nothing more.
fn is_plain_tag(path: &Value, namespaces: &Value) -> bool {
    let Some(path) = path.downcast::<Str>().filter(|_| namespaces.is_none()) else { return false };
    let path = path.text();
    let mut is_in_uri = false;
    let has_wildcard = path.starts_with(Text::ascii("{}")) || path.starts_with(Text::ascii("{*}"));
    !has_wildcard
        && path.chars().all(|code| {
            match u8::try_from(code) {
                Ok(brace @ (b'{' | b'}')) => is_in_uri = brace == b'{',
                Ok(b'/' | b'*' | b'[' | b'@' | b'.') => return is_in_uri,
                _ => {}
            }
            true
        })
}

#[derive(Default)]
struct ElementPath(Field<Option<Value>>);

fn call_element_path(vm: &Vm, function: &Str, arguments: &[Value]) -> PyResult {
    let ElementPath(cached) = vm.state();
    let module = cached.get().map_or_else(|| vm.import("xml.etree.ElementPath"), Ok)?;
    cached.set(Some(module.clone()));
    vm.call_method(&module, function, arguments)
}

impl Element {
    #[inline]
    fn has_tag(&self, vm: &Vm, tag: &Value) -> PyResult<bool> {
        let own = self.tag.get();
        match (own.exact::<Str>(), tag.exact::<Str>()) {
            (Some(own), Some(tag)) => Ok(own.equals(tag)),
            _ => vm.equal(&own, tag),
        }
    }

    fn children_tagged(&self, vm: &Vm, tag: &Value) -> impl Iterator<Item = PyResult<Ref<Self>>> {
        self.each_child().filter_map(|child| child.has_tag(vm, tag).map(|matches| matches.then_some(child)).transpose())
    }
}

#[builtin(SEARCH)]
impl Element {
    /// The first element that matches a tag or a path, or None.
    #[signature(path, namespaces = None)]
    fn find(this: &Obj<Self>, vm: &Vm, path: Value, namespaces: Value) -> PyResult {
        if !is_plain_tag(&path, &namespaces) {
            return call_element_path(vm, name!(vm, "find"), &[this.to_value(), path, namespaces]);
        }
        Ok(this.children_tagged(vm, &path).next().transpose()?.into_value(vm))
    }

    /// The text of the first element that matches a tag or a path, or default if none does.
    #[signature(path, default = None, namespaces = None)]
    fn findtext(this: &Obj<Self>, vm: &Vm, path: Value, default: Value, namespaces: Value) -> PyResult {
        if !is_plain_tag(&path, &namespaces) {
            return call_element_path(vm, name!(vm, "findtext"), &[this.to_value(), path, default, namespaces]);
        }
        let found = this.children_tagged(vm, &path).next().transpose()?;
        Ok(found.map_or(default, |child| child.text.get().unless_none().unwrap_or_else(|| "".into_value(vm))))
    }

    /// A list of the elements that match a tag or a path.
    #[signature(path, namespaces = None)]
    fn findall(this: &Obj<Self>, vm: &Vm, path: Value, namespaces: Value) -> PyResult {
        if !is_plain_tag(&path, &namespaces) {
            return call_element_path(vm, name!(vm, "findall"), &[this.to_value(), path, namespaces]);
        }
        let found = List::new(vm);
        this.children_tagged(vm, &path).try_for_each(|child| found.push(vm, child?.into()))?;
        Ok(found.into())
    }

    /// An iterator over the elements that match a tag or a path.
    #[signature(path, namespaces = None)]
    fn iterfind(this: Value, vm: &Vm, path: Value, namespaces: Value) -> PyResult {
        call_element_path(vm, name!(vm, "iterfind"), &[this, path, namespaces])
    }

    /// An iterator over this element and all below it in document order, or over those that have the tag.
    #[signature(tag = None)]
    fn iter(this: Ref<Self>, tag: Option<Value>) -> TreeIterator {
        let is_wildcard = |tag: &Value| {
            tag.downcast::<Str>().is_some_and(|tag| tag.as_ascii() == Some("*"))
                || tag.downcast::<Bytes>().is_some_and(|tag| tag[..] == *b"*")
        };
        TreeIterator { walk: Walk::new(this).into(), tag: tag.filter(|tag| !is_wildcard(tag)), yields_text: false }
    }

    /// An iterator over all the text in this element, in document order.
    fn itertext(this: Ref<Self>) -> TreeIterator {
        TreeIterator { walk: Walk::new(this).into(), tag: None, yields_text: true }
    }
}

#[builtin(name = "_elementtree._element_iterator")]
pub struct TreeIterator {
    walk: RefCell<Walk>,
    tag: Option<Value>,
    yields_text: bool,
}

#[builtin]
impl TreeIterator {
    fn __iter__(this: Value) -> Value {
        this
    }

    fn __next__(&self, vm: &Vm) -> PyResult<Option<Value>> {
        loop {
            let step = self.walk.borrow_mut().step();
            let text = match step {
                None => return Ok(None),
                Some(Step::Enter(element)) if self.yields_text => {
                    // Comments and processing instructions have a function for a tag, and no text of the document.
                    let tag = element.tag.get();
                    if tag.is_none() || tag.is_a::<Str>() { element.text.get() } else { continue }
                }
                Some(Step::Leave(element)) if self.yields_text && !self.walk.borrow().is_over() => element.tail.get(),
                Some(Step::Enter(element)) => match &self.tag {
                    Some(tag) if !element.has_tag(vm, tag)? => {
                        vm.poll()?;
                        continue;
                    }
                    _ => return Ok(Some(element.into())),
                },
                Some(Step::Leave(_)) => continue,
            };
            if text.exact::<Str>().map_or_else(|| vm.is_true(&text), |text| Ok(!text.is_empty()))? {
                return Ok(Some(text));
            }
            vm.poll()?;
        }
    }
}
