//! Slot functions that call a special method written in Python, and keeping a class's slots in step with its methods.
//!
//! Each function is generic over its slot's position, which gives it the method's name.

use super::flags;
use super::slot::{self, SLOTS, SlotEntry};
use crate::names::Name;
use crate::native::{MethodDescriptor, NativeFunction, WrapperDescriptor};
use crate::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

static NAMES: [Name; slot::COUNT] = {
    let mut names = [const { Name::new("") }; slot::COUNT];
    let mut index = 0;
    while index < slot::COUNT {
        names[index] = Name::new(SLOTS[index].name);
        index += 1;
    }
    names
};

static COMPARISONS: [Name; 6] = {
    let [lt, le, eq, ne, gt, ge] = slot::COMPARISON_NAMES;
    [Name::new(lt), Name::new(le), Name::new(eq), Name::new(ne), Name::new(gt), Name::new(ge)]
};

#[inline(always)]
fn find(vm: &Vm, this: &Value, name: &Str) -> PyResult {
    this.class().lookup(vm, name).ok_or_else(|| vm.new_error(AttributeError::class(), &[name.to_value()]))
}

#[inline(never)]
fn invoke<const N: usize>(vm: &Vm, index: usize, this: &Value, operands: [&Value; N]) -> PyResult {
    vm.call_unbound_array(&find(vm, this, NAMES[index].get(vm))?, this, operands)
}

/// Like [`invoke`], for the methods that a class switches off by setting them to `None`.
#[inline(always)]
fn invoke_unless_disabled<const N: usize>(
    vm: &Vm,
    index: usize,
    this: &Value,
    operands: [&Value; N],
) -> PyResult<Option<Value>> {
    let method = find(vm, this, NAMES[index].get(vm))?;
    method.unless_none().map(|method| vm.call_unbound_array(&method, this, operands)).transpose()
}

pub fn unary<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult {
    if SLOT != slot::__iter__.index() {
        return invoke(vm, SLOT, this, []);
    }
    let iterator = invoke_unless_disabled(vm, SLOT, this, [])?;
    iterator.ok_or_else(|| error!(vm, TypeError, "'{}' object is not iterable", this.type_name()))
}

pub fn binary<const SLOT: usize>(vm: &Vm, this: &Value, other: &Value) -> PyResult {
    invoke(vm, SLOT, this, [other])
}

pub fn repeat<const SLOT: usize>(vm: &Vm, this: &Value, count: isize) -> PyResult {
    invoke(vm, SLOT, this, [&count.into_value(vm)])
}

pub fn compare<const SLOT: usize>(vm: &Vm, this: &Value, other: &Value, op: CompareOp) -> PyResult {
    match this.class().lookup(vm, COMPARISONS[op as usize].get(vm)) {
        Some(method) if method.class().has_flag(flags::METHOD_DESCRIPTOR) => {
            vm.call_unbound_array(&method, this, [other])
        }
        Some(method) => match vm.bind(method, this).map(Some).or_else(Error::catch::<AttributeError, _>)? {
            Some(bound) => vm.call_with(&bound, &[other]),
            None => Ok(Value::not_implemented()),
        },
        None => Ok(Value::not_implemented()),
    }
}

pub fn hash<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult<i64> {
    let Some(hash) = invoke_unless_disabled(vm, SLOT, this, [])? else { return unhashable(vm, this) };
    match hash.as_i64() {
        Some(-1) => Ok(-2),
        Some(hash) => Ok(hash),
        None if hash.is_a::<Int>() => Int::class().slot(slot::__hash__).map_or(Ok(0), |of_int| of_int(vm, &hash)),
        None => raise!(vm, TypeError, "__hash__ method should return an integer"),
    }
}

pub fn buffer<const SLOT: usize>(vm: &Vm, this: &Value, request: i32) -> PyResult<crate::buffer::Export> {
    crate::buffer::export_from_method(vm, this, request, invoke(vm, SLOT, this, [&Value::small_int(request)])?)
}

pub fn unhashable(vm: &Vm, this: &Value) -> PyResult<i64> {
    raise!(vm, TypeError, "unhashable type: '{}'", this.type_name())
}

pub fn len<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult<usize> {
    let length = invoke(vm, SLOT, this, [])?;
    if let Some(length @ 0..) = length.as_tagged_int() {
        return Ok(length as usize);
    }
    let length = vm.index(&length)?;
    if vm.to_clamped_isize(&length)? < 0 {
        raise!(vm, ValueError, "__len__() should return >= 0");
    }
    Ok(vm.to_index_sized(&length, OverflowError::class())?.cast_unsigned())
}

pub fn truth<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult<bool> {
    let Some(truth) = invoke_unless_disabled(vm, SLOT, this, [])? else {
        raise!(vm, TypeError, "'{}' cannot be interpreted as a boolean", this.type_name());
    };
    truth.as_bool().ok_or_else(|| error!(vm, TypeError, "__bool__ should return bool, returned {}", truth.type_name()))
}

pub fn contains<const SLOT: usize>(vm: &Vm, this: &Value, item: &Value) -> PyResult<bool> {
    match invoke_unless_disabled(vm, SLOT, this, [item])? {
        Some(answer) => vm.is_true(&answer),
        None => raise!(vm, TypeError, "'{}' object is not a container", this.type_name()),
    }
}

pub fn next<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult<Option<Value>> {
    invoke(vm, SLOT, this, []).map(Some)
}

pub fn store<const SLOT: usize>(vm: &Vm, this: &Value, key: &Value, value: &Value) -> PyResult<()> {
    invoke(vm, SLOT, this, [key, value]).map(drop)
}

pub fn delete<const SLOT: usize>(vm: &Vm, this: &Value, key: &Value) -> PyResult<()> {
    invoke(vm, SLOT, this, [key]).map(drop)
}

pub fn get_attribute<const SLOT: usize>(vm: &Vm, this: &Value, name: &Str) -> PyResult {
    invoke(vm, SLOT, this, [&name.as_value()])
}

pub fn set_attribute<const SLOT: usize>(vm: &Vm, this: &Value, name: &Str, value: &Value) -> PyResult<()> {
    invoke(vm, SLOT, this, [&name.as_value(), value]).map(drop)
}

pub fn delete_attribute<const SLOT: usize>(vm: &Vm, this: &Value, name: &Str) -> PyResult<()> {
    invoke(vm, SLOT, this, [&name.as_value()]).map(drop)
}

/// `__get__` is called as it is found, without being bound.
pub fn get<const SLOT: usize>(vm: &Vm, this: &Value, instance: Option<&Value>, owner: Option<&Value>) -> PyResult {
    let [instance, owner] = [instance, owner].map(|operand| operand.unwrap_or(Value::none_ref()));
    vm.call_with(&find(vm, this, NAMES[SLOT].get(vm))?, &[this, instance, owner])
}

pub fn call<const SLOT: usize>(vm: &Vm, this: &Value, args: Args) -> PyResult {
    vm.call_unbound_args(&find(vm, this, NAMES[SLOT].get(vm))?, this, args)
}

pub fn init<const SLOT: usize>(vm: &Vm, this: &Value, args: Args) -> PyResult<()> {
    vm.check_init_result(&call::<SLOT>(vm, this, args)?)
}

pub fn new<const SLOT: usize>(vm: &Vm, class: &Type, args: Args) -> PyResult {
    vm.call_with_first(&vm.getattr(&class.as_value(), NAMES[SLOT].get(vm))?, &class.as_value(), args)
}

pub fn finalize<const SLOT: usize>(vm: &Vm, this: &Value) -> PyResult<()> {
    let method = find(vm, this, NAMES[SLOT].get(vm))?;
    if let Err(error) = vm.call_unbound(&method, this, &[]) {
        vm.write_unraisable_about(error, "calling deallocator", &method);
    }
    Ok(())
}

/// The slots that an attribute of this name bears on.
fn slots_named(name: &Str) -> &'static [usize] {
    static BY_NAME: LazyLock<FxHashMap<&str, Vec<usize>>> = LazyLock::new(|| {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for index in 0..slot::COUNT {
            slot::python_names(index).iter().for_each(|name| by_name.entry(*name).or_default().push(index));
        }
        by_name
    });
    name.as_ascii().filter(|name| name.starts_with("__")).and_then(|name| BY_NAME.get(name)).map_or(&[], Vec::as_slice)
}

impl Type {
    /// Fills the slots of a class whose MRO is new.
    pub fn resolve_slots(&self, vm: &Vm) {
        let mro = self.mro(vm);
        let parent = self.base().filter(|base| base.mro(vm).iter().map(Value::raw).eq(mro[1..].iter().map(Value::raw)));
        let mut is_stale = [false; slot::COUNT];
        (0..slot::COUNT).for_each(|index| self.set_erased_slot(index, parent.and_then(|base| base.erased_slot(index))));
        for class in mro.iter().take(if parent.is_some() { 1 } else { usize::MAX }).filter_map(Value::downcast::<Type>)
        {
            for (name, _) in class.dict(vm).iter() {
                name.exact::<Str>()
                    .map_or(&[][..], |name| slots_named(name))
                    .iter()
                    .for_each(|&index| is_stale[index] = true);
            }
        }
        (0..slot::COUNT).filter(|&index| is_stale[index]).for_each(|index| self.resolve_slot(vm, index));
        self.redescribe_to_c(vm);
    }

    /// Brings the slots of a class and its subclasses up to date after the attribute `name` has changed.
    pub fn refresh_slots(&self, vm: &Vm, name: &Str) {
        let indices = slots_named(name);
        if !indices.is_empty() {
            for class in self.with_all_subclasses(vm) {
                indices.iter().for_each(|&index| class.resolve_slot(vm, index));
                class.redescribe_to_c(vm);
            }
        }
    }

    /// If all of a slot's methods are those of one native class, its function is used directly.
    fn resolve_slot(&self, vm: &Vm, index: usize) {
        let names = slot::python_names(index).iter();
        let methods: Vec<_> = names.filter_map(|name| Some((*name, self.lookup(vm, &vm.intern(name))?))).collect();
        // Classes that C defines share their slot functions, which call the first C function along the MRO.
        let is_first_with = |owner: &Self, name: &str| {
            let (mro, name) = (self.mro(vm), vm.intern(name));
            let mut classes = mro.iter().filter_map(Value::downcast::<Self>);
            classes.find(|class| class.dict(vm).find_str(&name).is_some()).is_some_and(|class| class.is(owner))
        };
        let mut owners = methods.iter().map(|(name, method)| {
            native_owner(method, name).filter(|owner| match owner.info().spec {
                Some(_) => self.is_subtype(owner),
                None => is_first_with(owner, name),
            })
        });
        let function = match owners.next() {
            None => None,
            // Only the base whose layout the class extends can make its instances.
            Some(Some(owner))
                if index == slot::__new__.index()
                    && self.info().layout.foreign_dealloc.or(owner.info().layout.foreign_dealloc).is_some()
                    && let Some(base) = self.base().filter(|base| !owner.is(self) && !base.is_subtype(owner)) =>
            {
                base.erased_slot(index)
            }
            Some(Some(owner)) if owners.all(|other| other.is_some_and(|other| other.is(owner))) => {
                owner.defined_erased_slot(index)
            }
            Some(_) if slot::is_native_only(index) => None,
            Some(_) => Some(SLOTS[index].dispatcher.function),
        };
        self.set_erased_slot(index, function);
    }

    /// Notes that the slots of a class that C defines are what its own special methods stand for.
    pub fn record_defined_slots(&self, vm: &Vm) {
        self.state(vm).defined_slots.get_or_init(|| Box::new(std::array::from_fn(|index| self.erased_slot(index))));
    }

    fn defined_erased_slot(&self, index: usize) -> Option<slot::Erased> {
        let defined = self.info().state.as_ref().and_then(|state| state.defined_slots.get());
        defined.map_or(self.erased_slot(index), |slots| slots[index])
    }

    /// What the slot held when native code had defined the class.
    pub fn defined_slot<F: Copy>(&self, slot: slot::Slot<F>) -> Option<F> {
        self.defined_erased_slot(slot.index()).map(|function| slot.restore(function))
    }

    /// Whether the slot calls a method written in Python.
    pub fn dispatches<F: Copy>(&self, slot: slot::Slot<F>) -> bool {
        self.has_entry(SLOTS[slot.index()].dispatcher)
    }

    /// [`Self::dispatches`] for the slot that `entry` is for.
    pub fn dispatches_entry(&self, entry: SlotEntry) -> bool {
        self.has_entry(SLOTS[entry.index].dispatcher)
    }

    /// The address of the function in the slot that `entry` is for.
    pub fn function_for(&self, entry: SlotEntry) -> Option<usize> {
        self.erased_slot(entry.index).map(slot::Erased::address)
    }

    /// Makes the slot that `entry` is for the same as that of `model`.
    pub fn copy_slot(&self, entry: SlotEntry, model: &Self) {
        self.set_erased_slot(entry.index, model.erased_slot(entry.index));
    }

    pub fn has_entry(&self, entry: SlotEntry) -> bool {
        self.erased_slot(entry.index).is_some_and(|function| function.address() == entry.function.address())
    }
}

/// The native class that `method` belongs to, if it is that class's own method called `name`.
fn native_owner<'a>(method: &'a Value, name: &str) -> Option<&'a Type> {
    if let Some(wrapper) = method.exact::<WrapperDescriptor>() {
        return (wrapper.name() == name).then(|| wrapper.owner());
    }
    if let Some(method) = method.exact::<MethodDescriptor>() {
        return (method.definition().name == name && name != "__getattr__").then(|| method.owner());
    }
    method.exact::<NativeFunction>()?.constructed_class().filter(|_| name == "__new__")
}
