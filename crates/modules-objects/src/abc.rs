//! `_abc`: registering and checking the virtual subclasses of abstract classes.

use krait_runtime::class::flags;
use krait_runtime::prelude::*;
use krait_runtime::types::{FrozenSet, Set, WeakRef, is_abstract};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

const COLLECTION_KINDS: u64 = flags::SEQUENCE | flags::MAPPING;

/// The number of registrations so far. Each can turn a negative answer into a positive one.
#[derive(Default)]
struct Registrations(Cell<u64>);

/// Classes by address. The weak reference tells a class from a later one at the same address.
#[derive(Default)]
struct WeakClasses(RefCell<FxHashMap<RawValue, Ref<WeakRef>>>);

impl WeakClasses {
    #[inline]
    fn contains(&self, class: &Value) -> bool {
        self.0.borrow().get(&class.raw()).is_some_and(|reference| reference.link.upgrade().is_some())
    }

    fn add(&self, vm: &Vm, class: &Value) -> PyResult<()> {
        let reference = WeakRef::create(vm, WeakRef::class(), class, None)?;
        let mut classes = self.0.borrow_mut();
        if classes.len() == classes.capacity() {
            classes.retain(|_, reference| reference.link.upgrade().is_some());
            let length = classes.len();
            classes.reserve(length);
        }
        classes.insert(class.raw(), reference);
        Ok(())
    }

    fn clear(&self) {
        self.0.take();
    }

    fn classes(&self) -> Vec<Value> {
        self.0.borrow().values().filter_map(|reference| reference.link.upgrade()).collect()
    }

    fn references(&self, vm: &Vm) -> PyResult<Ref<Set>> {
        let set = Set::new(vm);
        for class in self.classes() {
            set.add(vm, WeakRef::create(vm, WeakRef::class(), &class, None)?.into())?;
        }
        Ok(set)
    }
}

/// What an abstract class knows about its subclasses.
#[builtin(name = "_abc._abc_data", bare)]
#[derive(Default)]
struct Subclasses {
    registered: WeakClasses,
    accepted: WeakClasses,
    rejected: WeakClasses,
    /// The number of registrations for which `rejected` holds.
    rejected_as_of: Cell<u64>,
}

impl Subclasses {
    fn of(vm: &Vm, class: &Value) -> PyResult<Ref<Self>> {
        let data = vm.getattr(class, name!(vm, "_abc_impl"))?.into_ref();
        data.map_err(|_| error!(vm, TypeError, "_abc_impl is set to a wrong type"))
    }

    fn cached_answer(&self, vm: &Vm, subclass: &Value) -> Option<bool> {
        if self.accepted.contains(subclass) {
            return Some(true);
        }
        let registrations = vm.state::<Registrations>().0.get();
        if self.rejected_as_of.replace(registrations) != registrations {
            self.rejected.clear();
        }
        self.rejected.contains(subclass).then_some(false)
    }

    fn decide(&self, vm: &Vm, class: &Value, subclass: &Obj<Type>) -> PyResult<bool> {
        let verdict = vm.call_method(class, name!(vm, "__subclasshook__"), &[subclass.to_value()])?;
        match verdict.as_bool() {
            Some(verdict) => return Ok(verdict),
            None if verdict.is_not_implemented() => {}
            None => raise!(vm, AssertionError, "__subclasshook__ must return either False, True, or NotImplemented"),
        }
        if class.downcast::<Type>().is_some_and(|class| subclass.is_subtype(class))
            || self.registered.contains(&subclass.as_value())
        {
            return Ok(true);
        }
        let derives_from_any = |classes: Vec<Value>| {
            classes.iter().try_fold(false, |found, class| Ok(found || vm.is_subclass(&subclass.as_value(), class)?))
        };
        if derives_from_any(self.registered.classes())? {
            return Ok(true);
        }
        match vm.call_method(class, name!(vm, "__subclasses__"), &[])?.downcast::<List>() {
            Some(children) => derives_from_any(children.to_vec()),
            None => raise!(vm, TypeError, "__subclasses__() must return a list"),
        }
    }
}

/// Whether `isinstance` of the class goes straight to `_abc_instancecheck`, through the library's own method.
fn has_own_instance_check(vm: &Vm, class: &Obj<Type>) -> bool {
    let method = class.class().lookup(vm, name!(vm, "__instancecheck__"));
    method.as_ref().and_then(Value::exact::<Function>).is_some_and(|method| {
        let module = method.globals.get_str(name!(vm, "__name__"));
        method.code.get().qualname.text() == "ABCMeta.__instancecheck__"
            && module.as_ref().and_then(Value::exact::<Str>).is_some_and(|module| module.text() == "abc")
    })
}

fn abstract_method_names(vm: &Vm, class: &Value) -> PyResult<Ref<FrozenSet>> {
    let (mut names, namespace) = (Vec::new(), vm.getattr(class, name!(vm, "__dict__"))?);
    for item in vm.collect(&vm.call_method(&namespace, name!(vm, "items"), &[])?)? {
        let Ok([name, value]) = <[Value; 2]>::try_from(vm.collect(&item)?) else {
            raise!(vm, TypeError, "items() returned item which size is not 2");
        };
        if is_abstract(vm, &value)? {
            names.push(name);
        }
    }
    for base in vm.collect(&vm.getattr(class, name!(vm, "__bases__"))?)? {
        let Some(inherited) = vm.getattr_opt(&base, name!(vm, "__abstractmethods__"))? else { continue };
        for name in vm.collect(&inherited)? {
            if vm.getattr_opt(class, &*vm.attribute_name(&name)?)?.map_or(Ok(false), |value| is_abstract(vm, &value))? {
                names.push(name);
            }
        }
    }
    FrozenSet::from_values(vm, names)
}

/// Makes instances of a class, and of its subclasses, match sequence or mapping patterns.
fn mark_collection(vm: &Vm, class: &Type, kind: u64) {
    for class in class.with_all_subclasses(vm).iter().filter(|class| !class.has_flag(flags::IMMUTABLE)) {
        class.invalidate(vm);
        class.set_flag(COLLECTION_KINDS, false);
        class.set_flag(kind, true);
    }
}

/// The native part of the abc module.
#[builtin(module = "_abc")]
pub mod module {
    /// A number that changes whenever a virtual subclass is registered.
    fn get_cache_token(vm: &Vm) -> u64 {
        vm.state::<Registrations>().0.get()
    }

    /// Prepare a new abstract class.
    fn _abc_init(vm: &Vm, class: &Value) -> PyResult<()> {
        vm.setattr(class, name!(vm, "__abstractmethods__"), abstract_method_names(vm, class)?.as_value())?;
        let data = Subclasses { rejected_as_of: get_cache_token(vm).into(), ..Subclasses::default() };
        vm.setattr(class, name!(vm, "_abc_impl"), &data.into_value(vm))?;
        let Some(class) = class.downcast::<Type>().filter(|class| !class.has_flag(flags::IMMUTABLE)) else {
            return Ok(());
        };
        let requested = class.dict(vm).remove(vm, &name!(vm, "__abc_tpflags__").as_value())?;
        match requested.and_then(|bits| bits.as_i64()).map_or(0, |bits| bits.cast_unsigned() & COLLECTION_KINDS) {
            0 => {}
            COLLECTION_KINDS => {
                raise!(vm, TypeError, "__abc_tpflags__ cannot be both Py_TPFLAGS_SEQUENCE and Py_TPFLAGS_MAPPING")
            }
            kind => mark_collection(vm, class, kind),
        }
        Ok(())
    }

    /// Make a class a virtual subclass of an abstract one, and return it.
    fn _abc_register(vm: &Vm, class: &Value, subclass: Value) -> PyResult {
        let Some(registered) = subclass.downcast::<Type>() else { raise!(vm, TypeError, "Can only register classes") };
        if vm.is_subclass(&subclass, class)? {
            return Ok(subclass);
        }
        if vm.is_subclass(class, &subclass)? {
            raise!(vm, RuntimeError, "Refusing to create an inheritance cycle");
        }
        Subclasses::of(vm, class)?.registered.add(vm, &subclass)?;
        vm.state::<Registrations>().0.update(|count| count + 1);
        vm.forget_instance_answers();
        let kind = class.downcast::<Type>().map_or(0, |class| class.raw().flags.get() & COLLECTION_KINDS);
        if kind != 0 && !registered.has_flag(flags::IMMUTABLE) {
            mark_collection(vm, registered, kind);
        }
        Ok(subclass)
    }

    /// isinstance() for an abstract class.
    fn _abc_instancecheck(vm: &Vm, class: &Value, instance: &Value) -> PyResult {
        let (data, claimed) = (Subclasses::of(vm, class)?, vm.getattr_opt(instance, name!(vm, "__class__"))?);
        let actual = instance.class().to_value();
        let claimed = claimed.unwrap_or_else(|| actual.clone());
        if let Some(answer) = data.cached_answer(vm, &claimed).filter(|&answer| answer || claimed.same_word(&actual)) {
            if let Some(class) = class.downcast::<Type>().filter(|class| has_own_instance_check(vm, class)) {
                vm.remember_instance_answer(instance.class(), class, answer);
            }
            return Ok(answer.into());
        }
        let check = |subclass| vm.call_method(class, name!(vm, "__subclasscheck__"), std::slice::from_ref(subclass));
        let answer = check(&claimed)?;
        if claimed.same_word(&actual) || vm.is_true(&answer)? { Ok(answer) } else { check(&actual) }
    }

    /// issubclass() for an abstract class.
    fn _abc_subclasscheck(vm: &Vm, class: &Value, subclass: &Value) -> PyResult<bool> {
        let Some(candidate) = subclass.downcast::<Type>() else {
            raise!(vm, TypeError, "issubclass() arg 1 must be a class")
        };
        let data = Subclasses::of(vm, class)?;
        if let Some(answer) = data.cached_answer(vm, subclass) {
            return Ok(answer);
        }
        let answer = data.decide(vm, class, candidate)?;
        if answer { &data.accepted } else { &data.rejected }.add(vm, subclass)?;
        Ok(answer)
    }

    /// The registry, the two caches, and the token of the negative one.
    fn _get_dump(vm: &Vm, class: &Value) -> PyResult {
        let data = Subclasses::of(vm, class)?;
        let (registered, accepted) = (data.registered.references(vm)?, data.accepted.references(vm)?);
        Ok((registered, accepted, data.rejected.references(vm)?, data.rejected_as_of.get()).into_value(vm))
    }

    /// Forget the virtual subclasses of a class.
    fn _reset_registry(vm: &Vm, class: &Value) -> PyResult<()> {
        Subclasses::of(vm, class).map(|data| data.registered.clear())
    }

    /// Forget the answers that a class has given.
    fn _reset_caches(vm: &Vm, class: &Value) -> PyResult<()> {
        vm.forget_instance_answers();
        Subclasses::of(vm, class).map(|data| [&data.accepted, &data.rejected].into_iter().for_each(WeakClasses::clear))
    }
}
