//! `collections.defaultdict`.

use krait_runtime::prelude::*;
use krait_runtime::types::Overwrite;

/// A dict that calls default_factory to make the value of a key that is looked up and missing.
#[builtin(name = "collections.defaultdict", base = Dict, subclassable)]
pub struct DefaultDict {
    base: Dict,
    /// Makes the value of a missing key.
    #[get_set]
    default_factory: Field<Value>,
}

impl DefaultDict {
    /// An instance of the same class, with the same factory and the entries of `source`.
    fn like(this: &Obj<Self>, vm: &Vm, source: &Value) -> PyResult {
        vm.call(&this.class().to_value(), &[this.default_factory.get(), source.clone()])
    }
}

#[builtin]
impl DefaultDict {
    #[allow(unsafe_code)]
    fn __new__(_args: Args) -> Self {
        // SAFETY: the result of `__new__` goes straight into an object.
        Self { base: unsafe { Dict::payload() }, default_factory: Field::default() }
    }

    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let (factory, rest) = args.split_first().unwrap_or((Value::none_ref(), args));
        if !factory.is_none() && !vm.is_callable(factory) {
            raise!(vm, TypeError, "first argument must be callable or None");
        }
        self.default_factory.set(factory.clone());
        self.update_with_args(vm, "dict", rest)
    }

    /// Call the factory, and return setdefault(key, result). Without a factory, raise KeyError.
    fn __missing__(this: &Obj<Self>, vm: &Vm, key: &Value) -> PyResult {
        let factory = this.default_factory.get().unless_none().ok_or_else(|| vm.key_error(key))?;
        this.setdefault(vm, key, &vm.call(&factory, &[])?)
    }

    /// A shallow copy.
    fn copy(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Self::like(this, vm, &this.as_value())
    }

    /// A shallow copy.
    fn __copy__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Self::copy(this, vm)
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let items = vm.iter(&vm.call_method(&this.as_value(), name!(vm, "items"), &[])?)?;
        Ok((this.class(), vm.new_tuple(this.default_factory.get().unless_none()), (), (), items).into_value(vm))
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        let (entries, factory) = (this.base.__repr__(vm)?, this.default_factory.get());
        let mut text = TextBuf::from(&*format!("{}(", this.class().short_name()));
        match vm.enter_repr(&factory) {
            Some(_guard) => vm.push_repr(&mut text, &factory)?,
            None => text.push_str("..."),
        }
        text.push_str(", ");
        text.push_text(entries.text());
        text.push_str(")");
        Str::from_buf(vm, text)
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Obj<Dict>, right: &Obj<Dict>) -> PyResult {
        let (left, right) = (left.as_value(), right.as_value());
        let Some(model) = left.downcast::<Self>().or(right.downcast::<Self>()) else {
            return Ok(Value::not_implemented());
        };
        let union = Self::like(model, vm, &left)?;
        union.downcast::<Dict>().map(|union| union.merge(vm, &right, Overwrite::Yes)).transpose()?;
        Ok(union)
    }
}
