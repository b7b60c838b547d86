//! Copying and pickling elements.

use super::element::{Element, expect_dict, expect_element};
use krait_runtime::prelude::*;

/// `copy.deepcopy`, without calling it for what a parsed tree consists of.
///
/// `value` is a handle of the caller's own. If its holder has the only other, `memo` cannot know it and need not.
fn deep_copy(vm: &Vm, value: Value, memo: &Obj<Dict>) -> PyResult {
    if value.is_none() || value.is_exactly::<Str>() {
        return Ok(value);
    } else if value.reference_count() == 2 {
        if let Some(element) = value.exact::<Element>() {
            return Ok(Ref::new(vm, element.deep_copy(vm, memo)?).into());
        } else if let Some(dict) = value.exact::<Dict>()
            && dict.iter().all(|(key, value)| key.is_exactly::<Str>() && value.is_exactly::<Str>())
        {
            return dict.copy(vm).map(Value::from);
        }
    }
    vm.call(&vm.import_from("copy", "deepcopy")?, &[value, memo.to_value()])
}

impl Element {
    fn deep_copy(&self, vm: &Vm, memo: &Obj<Dict>) -> PyResult<Self> {
        vm.check_stack(" in Element.__deepcopy__")?;
        let copy = Self::new(deep_copy(vm, self.tag.get(), memo)?, None);
        if let Some(attributes) = self.attributes.get() {
            copy.attributes.set(Some(expect_dict(vm, &deep_copy(vm, attributes.into(), memo)?)?.to_ref()));
        }
        copy.text.set(deep_copy(vm, self.text.get(), memo)?);
        copy.tail.set(deep_copy(vm, self.tail.get(), memo)?);
        for child in self.each_child() {
            copy.push(vm, expect_element(vm, &deep_copy(vm, child.into(), memo)?)?.to_value())?;
        }
        Ok(copy)
    }

    fn copy_of_children(&self, vm: &Vm) -> Option<Ref<List>> {
        self.children.get().map(|children| vm.new_list(children.to_vec()))
    }
}

#[builtin(COPYING)]
impl Element {
    /// A copy that shares the children and the dict of attributes.
    fn __copy__(&self, vm: &Vm) -> Self {
        let (text, tail, children) = (self.text.get().into(), self.tail.get().into(), self.copy_of_children(vm).into());
        Self { text, tail, children, ..Self::new(self.tag.get(), self.attributes.get()) }
    }

    /// A copy of the whole tree.
    fn __deepcopy__(this: &Obj<Self>, vm: &Vm, memo: &Obj<Dict>) -> PyResult<Ref<Self>> {
        let copy = Ref::new(vm, this.deep_copy(vm, memo)?);
        memo.set(vm, this.as_value().id().into_value(vm), copy.to_value()).map(|()| copy)
    }

    /// The fields, named as the pure-Python Element names them, so that either can load the other's pickles.
    fn __getstate__(&self, vm: &Vm) -> Ref<Dict> {
        let state = Dict::new(vm);
        state.define(vm, "tag", self.tag.get());
        state.define(vm, "_children", self.copy_of_children(vm).unwrap_or_else(|| List::new(vm)));
        state.define(vm, "attrib", self.attributes.get().unwrap_or_else(|| Dict::new(vm)));
        state.define(vm, "text", self.text.get());
        state.define(vm, "tail", self.tail.get());
        state
    }

    /// Restore the fields from what __getstate__() has returned.
    fn __setstate__(&self, vm: &Vm, state: &Value) -> PyResult<()> {
        let Some(state) = state.exact::<Dict>() else {
            raise!(vm, TypeError, "Don't know how to unpickle \"{}\" as an Element", vm.repr(state)?);
        };
        let Some(tag) = state.get_str(name!(vm, "tag")) else { raise!(vm, TypeError, "tag may not be NULL") };
        self.tag.set(tag);
        self.text.set(state.get_str(name!(vm, "text")).unwrap_or_default());
        self.tail.set(state.get_str(name!(vm, "tail")).unwrap_or_default());
        if let Some(children) = state.get_str(name!(vm, "_children")) {
            let Some(children) = children.downcast::<List>() else {
                raise!(vm, TypeError, "'_children' is not a list")
            };
            children.iter().try_for_each(|child| expect_element(vm, &child).map(drop))?;
            self.children.set((!children.is_empty()).then(|| vm.new_list(children.to_vec())));
        }
        if let Some(attrib) = state.get_str(name!(vm, "attrib")) {
            self.attributes.set(Some(expect_dict(vm, &attrib)?.to_ref()));
        }
        Ok(())
    }
}
