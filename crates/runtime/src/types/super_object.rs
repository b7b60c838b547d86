//! `super`.

use crate::class::{flags, slot};
use crate::prelude::*;
use krait_bytecode::local_kind;

/// A view of an object that skips a class, and all before it, in the search for attributes.
#[builtin(name = "super", export = "PySuper_Type", subclassable)]
#[derive(Default)]
pub struct Super {
    /// The class to search after.
    #[get("__thisclass__")]
    class: Field<Option<Ref<Type>>>,
    /// The object that methods are bound to.
    #[get("__self__")]
    receiver: Field<Option<Value>>,
    /// The class whose MRO is searched.
    #[get("__self_class__")]
    searched: Field<Option<Ref<Type>>>,
}

/// The class whose MRO `super(class, receiver)` searches.
fn searched_class(vm: &Vm, class: &Type, receiver: &Value) -> PyResult<Ref<Type>> {
    let as_class = receiver.downcast::<Type>();
    if let Some(receiver) = as_class.filter(|receiver| receiver.is_subtype(class)) {
        return Ok(receiver.to_ref());
    }
    if receiver.class().is_subtype(class) {
        return Ok(receiver.class().to_ref());
    }
    let claimed = vm.getattr_opt(receiver, name!(vm, "__class__"))?.and_then(|claimed| claimed.into_ref::<Type>().ok());
    claimed.filter(|claimed| claimed.is_subtype(class)).ok_or_else(|| {
        let (kind, name) = as_class.map_or(("instance of", receiver.type_name()), |class| ("type", class.name()));
        let class = class.name();
        error!(vm, TypeError, "super(type, obj): obj ({kind} {name}) is not an instance or subtype of type ({class}).")
    })
}

fn bind(vm: &Vm, attribute: Value, receiver: &Value, searched: &Type) -> PyResult {
    let Some(get) = attribute.class().slot(slot::__get__) else { return Ok(attribute) };
    let owner = searched.as_value();
    get(vm, &attribute, Some(receiver).filter(|receiver| !receiver.same_word(&owner)), Some(&owner))
}

/// The class and the first argument of the calling method.
fn implicit_arguments(vm: &Vm) -> PyResult<(Ref<Type>, Value)> {
    let Some(frame) = vm.current_frame() else { raise!(vm, RuntimeError, "super(): no current frame") };
    let code = frame.code();
    if code.arg_count == 0 {
        raise!(vm, RuntimeError, "super(): no arguments");
    }
    let variable = |index: usize| {
        let value = frame.variable(vm, index)?;
        let cell = value
            .exact::<CellObject>()
            .filter(|_| code.local_kinds()[index] & (local_kind::CELL | local_kind::FREE) != 0);
        cell.map_or_else(|| Some(value.clone()), |cell| cell.contents.get())
    };
    let Some(receiver) = variable(0) else { raise!(vm, RuntimeError, "super(): arg[0] deleted") };
    let is_class_cell = |&index: &usize| {
        code.local_kinds()[index] & local_kind::FREE != 0
            && code.local_names()[index].same_word(&name!(vm, "__class__").as_value())
    };
    match (0..code.local_names().len()).find(is_class_cell).map(|index| variable(index).map(Value::into_ref)) {
        Some(Some(Ok(class))) => Ok((class, receiver)),
        Some(Some(Err(other))) => raise!(vm, RuntimeError, "super(): __class__ is not a type ({})", other.type_name()),
        Some(None) => raise!(vm, RuntimeError, "super(): empty __class__ cell"),
        None => raise!(vm, RuntimeError, "super(): __class__ cell not found"),
    }
}

impl Super {
    /// The first attribute called `name` after `class` in the MRO of `searched`, without binding it.
    pub fn find_after(vm: &Vm, class: &Type, searched: &Type, name: &Str) -> Option<Value> {
        let mro = searched.mro(vm);
        let later = &mro[mro.iter().position(|other| other.same_word(&class.as_value()))? + 1..];
        // Mostly, what follows is just the next class's own MRO, and its lookups are cached.
        let next = later.first()?.downcast::<Type>().filter(|next| match next.raw().mro.get() {
            Some(own) => own.iter().map(Value::raw).eq(later.iter().map(Value::raw)),
            None => {
                let ancestors = std::iter::successors(Some::<&Type>(next), |class| class.base());
                next.is_builtin() && ancestors.map(|class| class.as_value().raw()).eq(later.iter().map(Value::raw))
            }
        });
        match next {
            Some(next) => next.lookup(vm, name),
            None => later.iter().filter_map(Value::downcast::<Type>).find_map(|other| other.dict(vm).get_str(name)),
        }
    }

    /// `super(class, receiver).name`, and whether it is a method that has been left unbound.
    pub fn attribute(vm: &Vm, class: &Value, receiver: &Value, name: &Str) -> PyResult<(Value, bool)> {
        if let Some(class) = class.downcast::<Type>().filter(|_| !receiver.is_none() && name.text() != "__class__") {
            let searched = searched_class(vm, class, receiver)?;
            match Self::find_after(vm, class, &searched, name) {
                Some(found)
                    if found.class().has_flag(flags::METHOD_DESCRIPTOR) && !receiver.same_word(searched.as_value()) =>
                {
                    return Ok((found, true));
                }
                Some(found) => return Ok((bind(vm, found, receiver, &searched)?, false)),
                None => {}
            }
        }
        Ok((vm.getattr(&vm.call_with(&Self::class().as_value(), &[class, receiver])?, name)?, false))
    }
}

#[builtin]
impl Super {
    fn __new__(_args: Args) -> Self {
        Self::default()
    }

    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        let (class, receiver) = match args.without_keywords(vm, "super")? {
            [] => implicit_arguments(vm)?,
            [class, rest @ ..] if rest.len() < 2 => match class.downcast::<Type>() {
                Some(class) => (class.to_ref(), rest.first().cloned().unwrap_or_default()),
                None => raise!(vm, TypeError, "super() argument 1 must be a type, not {}", class.type_name()),
            },
            all => raise!(vm, TypeError, "super() expected at most 2 arguments, got {}", all.len()),
        };
        let receiver = receiver.unless_none();
        let searched = receiver.as_ref().map(|receiver| searched_class(vm, &class, receiver)).transpose()?;
        drop((self.class.replace(Some(class)), self.receiver.replace(receiver), self.searched.replace(searched)));
        Ok(())
    }

    fn __getattribute__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult {
        if let (Some(class), Some(receiver), Some(searched)) =
            (this.class.get(), this.receiver.get(), this.searched.get())
            && name.text() != "__class__"
            && let Some(found) = Self::find_after(vm, &class, &searched, name)
        {
            return bind(vm, found, &receiver, &searched);
        }
        vm.generic_getattr(&this.as_value(), name)?.ok_or_else(|| vm.no_attribute(&this.as_value(), name))
    }

    fn __get__(this: &Obj<Self>, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        match (instance.filter(|instance| !instance.is_none() && this.receiver.is_none()), this.class.get()) {
            (Some(instance), Some(class)) => vm.call_with(&this.class().to_value(), &[class.as_value(), instance]),
            _ => Ok(this.to_value()),
        }
    }

    fn __repr__(&self) -> String {
        let class = self.class.get().map_or("NULL".to_owned(), |class| class.name().to_owned());
        let object = self.searched.get().map_or("NULL".to_owned(), |class| format!("<{} object>", class.name()));
        format!("<super: <class '{class}'>, {object}>")
    }
}
