//! `types.SimpleNamespace`.

use crate::prelude::*;

/// An object that is nothing but its attributes.
#[builtin(name = "types.SimpleNamespace", subclassable, unhashable)]
pub struct SimpleNamespace {
    #[dict]
    #[get("__dict__")]
    dict: Field<Option<Ref<Dict>>>,
}

impl SimpleNamespace {
    /// A namespace whose attributes are `dict`.
    pub fn create(vm: &Vm, dict: Ref<Dict>) -> Value {
        Self { dict: Some(dict).into() }.into_value(vm)
    }

    fn attributes(&self, vm: &Vm) -> Ref<Dict> {
        self.dict.get().unwrap_or_else(|| Dict::new(vm))
    }

    fn update(&self, vm: &Vm, source: Option<&Dict>, keywords: Keywords) -> PyResult<()> {
        let attributes = self.attributes(vm);
        source.into_iter().flat_map(Dict::iter).try_for_each(|(name, value)| attributes.set(vm, name, value))?;
        keywords.into_iter().try_for_each(|(name, value)| attributes.set(vm, name.to_value(), value.clone()))
    }
}

#[builtin]
impl SimpleNamespace {
    fn __new__(vm: &Vm, _args: Args) -> Self {
        Self { dict: Some(Dict::new(vm)).into() }
    }

    #[text_signature("(mapping_or_iterable=(), /, **kwargs)")]
    fn __init__(&self, vm: &Vm, mapping_or_iterable: Option<&Value>, kwargs: Keywords) -> PyResult<()> {
        let source =
            mapping_or_iterable.map(|source| vm.call_with(&Dict::class().as_value(), &[source])).transpose()?;
        let source = source.as_ref().and_then(Value::downcast::<Dict>).map(|source| &**source);
        if source.is_some_and(|source| !source.keys().iter().all(Value::is_a::<Str>)) {
            raise!(vm, TypeError, "keywords must be strings");
        }
        self.update(vm, source, kwargs)
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let name = if this.class().is(Self::class()) { "namespace" } else { this.class().name() }.to_owned();
        let Some(_guard) = vm.enter_repr(&this.as_value()) else { return Ok(format!("{name}(...)")) };
        let mut pairs = Vec::new();
        for (key, value) in this.attributes(vm).copy(vm)?.iter() {
            if let Some(key) = key.downcast::<Str>().filter(|key| !key.is_empty()) {
                pairs.push(format!("{key}={}", vm.repr(&value)?));
            }
        }
        Ok(format!("{name}({})", pairs.join(", ")))
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match op {
            CompareOp::Eq | CompareOp::Ne => {
                vm.compare(self.attributes(vm).as_value(), other.attributes(vm).as_value(), op)
            }
            _ => Ok(Value::not_implemented()),
        }
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        (this.class(), vm.new_tuple([]), this.attributes(vm)).into_value(vm)
    }

    /// A copy with some attributes changed.
    fn __replace__(this: &Obj<Self>, vm: &Vm, changes: Keywords) -> PyResult {
        let copy = vm.call(&this.class().to_value(), &[])?;
        let Some(namespace) = copy.downcast::<Self>() else {
            let (class, given) = (this.class().full_name(vm), copy.class().full_name(vm));
            raise!(vm, TypeError, "expect types.SimpleNamespace type, but {class}() returned '{given}' object");
        };
        namespace.update(vm, Some(&this.attributes(vm)), changes)?;
        Ok(copy)
    }
}
