//! How `object` describes an instance for `pickle` and `copy`.

use crate::class::flags;
use crate::class::instance::Attributes;
use crate::native::{MethodDescriptor, NativeFunction};
use crate::prelude::*;

fn cannot_pickle(vm: &Vm, object: &Value) -> Error {
    error!(vm, TypeError, "cannot pickle '{}' object", object.type_name())
}

/// This is done for every object, so it takes the short way if the module is there and has the name.
fn from_copyreg(vm: &Vm, name: &Str) -> PyResult {
    let module = vm.modules().get_str(name!(vm, "copyreg"));
    let found = module.as_ref().and_then(Value::exact::<Module>).and_then(|module| module.dict.get_str(name));
    found.map_or_else(|| vm.getattr(&vm.import("copyreg")?, name), Ok)
}

fn slot_names(vm: &Vm, class: &Type) -> PyResult<Vec<Value>> {
    let cached = class.dict(vm).get_str(name!(vm, "__slotnames__"));
    let is_cached = cached.is_some();
    let names = cached.map_or_else(|| vm.call(&from_copyreg(vm, name!(vm, "_slotnames"))?, &[class.to_value()]), Ok)?;
    match names.downcast::<List>() {
        Some(names) => Ok(names.to_vec()),
        None if names.is_none() => Ok(Vec::new()),
        None if is_cached => {
            raise!(vm, TypeError, "{}.__slotnames__ should be a list or None, not {}", class.name(), names.type_name())
        }
        None => raise!(vm, TypeError, "copyreg._slotnames didn't return a list or None"),
    }
}

/// The dict, paired with the values of the slots if any is set.
fn state_with_slots(vm: &Vm, object: &Value, dict: Option<Ref<Dict>>) -> PyResult {
    let (dict, names) = (dict.filter(|dict| !dict.is_empty()), slot_names(vm, &object.class().to_ref())?);
    if names.is_empty() {
        return Ok(dict.into_value(vm));
    }
    let slots = Dict::new(vm);
    for name in names {
        if let Some(value) = vm.getattr_opt(object, &*vm.attribute_name(&name)?)? {
            slots.set(vm, name, value)?;
        }
    }
    Ok(if slots.is_empty() { dict.into_value(vm) } else { (dict, slots).into_value(vm) })
}

/// The object's attribute of that name, unless it is the native method of `base`, whose effect is known.
#[inline]
pub fn overriding_method(vm: &Vm, base: &Type, object: &Value, name: &Str) -> PyResult<Option<Value>> {
    let inherited = base.lookup(vm, name);
    let method = match vm.load_method(object, name)? {
        (method, true) if inherited.as_ref().is_some_and(|inherited| inherited.same_word(&method)) => return Ok(None),
        (method, true) => return vm.bind(method, object).map(Some),
        (attribute, false) => attribute,
    };
    let natives = method.exact::<NativeFunction>().zip(inherited.as_ref().and_then(Value::exact::<MethodDescriptor>));
    let is_default = natives
        .is_some_and(|(bound, own)| std::ptr::eq(bound.definition(), own.definition()) && bound.receiver().is(object));
    Ok((!is_default).then_some(method))
}

/// With `is_everything`, nothing else will carry the object's contents, so it must have no native fields.
fn state(vm: &Vm, object: &Value, is_everything: bool) -> PyResult {
    if let Some(getter) = overriding_method(vm, Object::class(), object, name!(vm, "__getstate__"))? {
        return vm.call(&getter, &[]);
    }
    if is_everything && object.class().info().layout.size > Object::SPEC.layout.size {
        return Err(cannot_pickle(vm, object));
    }
    // Attributes that are stored inline stay there.
    let dict = Attributes::of(object).map(|own| own.existing_dict().map_or_else(|| own.to_dict(vm), Ok));
    state_with_slots(vm, object, dict.transpose()?)
}

type NewArguments = (Option<Ref<Tuple>>, Option<Ref<Dict>>);

/// The positional and keyword arguments for `__new__`, if the class asks for any.
fn new_arguments(vm: &Vm, object: &Value) -> PyResult<NewArguments> {
    let wrong = |what: &str, given: Value| error!(vm, TypeError, "{what}, not '{}'", given.type_name());
    if let Some(pair) = vm.call_special(object, name!(vm, "__getnewargs_ex__"), &[])? {
        let pair = pair.into_ref::<Tuple>().map_err(|other| wrong("__getnewargs_ex__ should return a tuple", other))?;
        let [positional, keywords] = &pair[..] else {
            raise!(vm, ValueError, "__getnewargs_ex__ should return a tuple of len 2, not {}", pair.len());
        };
        let positional = positional.clone().into_ref();
        let positional = positional
            .map_err(|other| wrong("first item of the tuple returned by __getnewargs_ex__ must be a tuple", other))?;
        let keywords = keywords.clone().into_ref();
        let keywords = keywords
            .map_err(|other| wrong("second item of the tuple returned by __getnewargs_ex__ must be a dict", other))?;
        return Ok((Some(positional), Some(keywords)));
    }
    let positional = vm.call_special(object, name!(vm, "__getnewargs__"), &[])?.map(Value::into_ref).transpose();
    Ok((positional.map_err(|other| wrong("__getnewargs__ should return a tuple", other))?, None))
}

fn reduce(vm: &Vm, object: &Value, protocol: i32) -> PyResult {
    if protocol < 2 {
        return vm.call(&from_copyreg(vm, name!(vm, "_reduce_ex"))?, &[object.clone(), protocol.into_value(vm)]);
    }
    if object.class().has_flag(flags::DISALLOW_INSTANTIATION) {
        return Err(cannot_pickle(vm, object));
    }
    let (positional, keywords) = new_arguments(vm, object)?;
    let class = object.class().to_value();
    let (maker, arguments) = match keywords.filter(|keywords| !keywords.is_empty()) {
        Some(keywords) => (name!(vm, "__newobj_ex__"), (class, positional.as_ref(), keywords).into_value(vm)),
        None => {
            let rest = positional.iter().flat_map(|positional| positional.iter().cloned());
            (name!(vm, "__newobj__"), vm.new_tuple(std::iter::once(class).chain(rest).collect::<Vec<_>>()).into())
        }
    };
    let (is_list, is_dict) = (object.is_a::<List>(), object.is_a::<Dict>());
    let state = state(vm, object, positional.is_none() && !is_list && !is_dict)?;
    let items = is_list.then(|| vm.iter(object)).transpose()?;
    let entries = is_dict.then(|| vm.iter(&vm.call_method(object, name!(vm, "items"), &[])?)).transpose()?;
    Ok((from_copyreg(vm, maker)?, arguments, state, items, entries).into_value(vm))
}

#[builtin(PICKLING)]
impl Object {
    /// The attributes to pickle.
    pub fn __getstate__(this: &Value, vm: &Vm) -> PyResult {
        state_with_slots(vm, this, Attributes::of(this).map(|own| own.dict(vm)).transpose()?)
    }

    /// How to rebuild the object, for pickle.
    fn __reduce__(this: &Value, vm: &Vm) -> PyResult {
        reduce(vm, this, 0)
    }

    /// How to rebuild the object, for a given protocol of pickle.
    fn __reduce_ex__(this: &Value, vm: &Vm, protocol: i32) -> PyResult {
        let name = name!(vm, "__reduce__");
        let of_class = vm.getattr(&this.class().as_value(), name)?;
        if !Self::class().lookup(vm, name).is_some_and(|default| default.same_word(&of_class))
            && let Some(method) = vm.getattr_opt(this, name)?
        {
            return vm.call(&method, &[]);
        }
        reduce(vm, this, protocol)
    }
}
