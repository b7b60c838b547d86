//! Choosing a class's base, metaclass and method resolution order, and changing them.

use super::flags;
use crate::native::MethodDescriptor;
use crate::prelude::*;
use rustc_hash::FxHashMap;

/// C3 linearisation: repeatedly takes the first head that is in no list's tail. Fails with the heads that remain.
fn merge(mut lists: Vec<&[Value]>, order: &mut Vec<Value>) -> Result<(), Vec<Value>> {
    let mut in_tails = FxHashMap::<RawValue, usize>::default();
    lists.iter().flat_map(|list| list.iter().skip(1)).for_each(|class| *in_tails.entry(class.raw()).or_default() += 1);
    loop {
        lists.retain(|list| !list.is_empty());
        let mut heads = lists.iter().map(|&list| &list[0]);
        let Some(next) = heads.find(|head| in_tails.get(&head.raw()).is_none_or(|&count| count == 0)) else {
            return if lists.is_empty() { Ok(()) } else { Err(lists.iter().map(|list| list[0].clone()).collect()) };
        };
        order.push(next.clone());
        for list in lists.iter_mut().filter(|list| list[0].same_word(next)) {
            *list = &list[1..];
            list.first().and_then(|head| in_tails.get_mut(&head.raw())).into_iter().for_each(|count| *count -= 1);
        }
    }
}

impl Type {
    /// The one among `metaclass` and the classes of `bases` that derives from all the others.
    pub fn most_derived_metaclass(vm: &Vm, metaclass: &Self, bases: &[Value]) -> PyResult<Ref<Self>> {
        let mut winner = metaclass;
        for candidate in bases.iter().map(Value::class) {
            if candidate.is_subtype(winner) {
                winner = candidate;
            } else if !winner.is_subtype(candidate) {
                raise!(
                    vm,
                    TypeError,
                    "metaclass conflict: the metaclass of a derived class must be a (non-strict) subclass of the \
                     metaclasses of all its bases"
                );
            }
        }
        Ok(winner.to_ref())
    }

    /// The first of `bases` whose layout extends those of all the others.
    pub fn best_base<'a>(vm: &Vm, bases: &'a [Value]) -> PyResult<&'a Self> {
        let extends = |class: &Self, other: &Self| {
            std::iter::successors(Some(class), |class| class.base()).any(|class| class.is(other.solid_base()))
        };
        let mut best: Option<&Self> = None;
        for base in bases {
            let Some(base) = base.downcast::<Self>() else { raise!(vm, TypeError, "bases must be types") };
            if !base.has_flag(flags::SUBCLASSABLE) {
                raise!(vm, TypeError, "type '{}' is not an acceptable base type", base.name());
            }
            match best {
                Some(best) if extends(best, base) => {}
                Some(best) if !extends(base, best) => {
                    raise!(vm, TypeError, "multiple bases have instance lay-out conflict")
                }
                _ => best = Some(base),
            }
        }
        Ok(best.unwrap_or(Object::class()))
    }

    /// `type.mro`.
    pub fn linearise(&self, vm: &Vm) -> PyResult<Vec<Value>> {
        let (bases, mut inherited) = (self.bases(vm), Vec::new());
        let name_of = |class: &Value| vm.str(&vm.getattr(class, name!(vm, "__name__"))?);
        for (index, base) in bases.iter().filter_map(Value::downcast::<Self>).enumerate() {
            inherited.push(base.mro(vm));
            if inherited[index].is_empty() {
                raise!(vm, TypeError, "Cannot extend an incomplete type '{}'", base.name());
            }
            if bases[..index].iter().any(|other| other.same_word(&bases[index])) {
                raise!(vm, TypeError, "duplicate base class {}", name_of(&bases[index])?);
            }
        }
        let mut order = vec![self.to_value()];
        if let [only] = &inherited[..] {
            order.extend_from_slice(only);
        } else if let Err(heads) = merge(inherited.iter().chain([&bases]).map(|list| &list[..]).collect(), &mut order) {
            let is_first = |&(index, head): &(usize, &Value)| !heads[..index].iter().any(|other| other.same_word(head));
            let names = heads.iter().enumerate().filter(is_first).map(|(_, head)| Ok(name_of(head)?.to_string()));
            let names = names.collect::<PyResult<Vec<_>>>()?.join(", ");
            raise!(vm, TypeError, "Cannot create a consistent method resolution order (MRO) for bases {names}");
        }
        Ok(order)
    }

    /// The MRO that the metaclass's `mro` method gives.
    fn compute_mro(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        let is_standard = |method: &Value| {
            method
                .exact::<MethodDescriptor>()
                .is_some_and(|m| m.owner().is(Self::class()) && m.definition().name == "mro")
        };
        let metaclass = self.object().class();
        let custom = (!metaclass.is(Self::class())).then(|| metaclass.lookup(vm, name!(vm, "mro"))).flatten();
        let Some(method) = custom.filter(|method| !is_standard(method)) else {
            return Ok(vm.new_tuple(self.linearise(vm)?));
        };
        self.forbid_caching(vm);
        let order = vm.collect(&vm.call_unbound(&method, &self.as_value(), &[])?)?;
        if order.is_empty() {
            raise!(vm, TypeError, "type MRO must not be empty");
        }
        for entry in &order {
            let Some(class) = entry.downcast::<Self>() else {
                raise!(vm, TypeError, "mro() returned a non-class ('{}')", entry.type_name());
            };
            if !std::iter::successors(Some(self), |own| own.base()).any(|own| own.is(class.solid_base())) {
                raise!(vm, TypeError, "mro() returned base with unsuitable layout ('{}')", class.name());
            }
        }
        Ok(vm.new_tuple(order))
    }

    fn install_mro(&self, vm: &Vm, mro: Option<Ref<Tuple>>) -> Option<Ref<Tuple>> {
        self.invalidate(vm);
        let old = self.raw().mro.replace(mro);
        if self.raw().mro.is_some() {
            self.resolve_slots(vm);
        }
        old
    }

    /// Recomputes the MRO and returns the old one, unless `mro()` has itself installed a newer one.
    pub fn update_mro(&self, vm: &Vm) -> PyResult<Option<Option<Ref<Tuple>>>> {
        let identity = |mro: &Option<Ref<Tuple>>| mro.as_ref().map(|mro| mro.as_value().raw());
        let before = self.raw().mro.get();
        let mro = self.compute_mro(vm)?;
        Ok((identity(&before) == identity(&self.raw().mro.get())).then(|| self.install_mro(vm, Some(mro))))
    }

    fn update_hierarchy(&self, vm: &Vm, undo: &mut Vec<Change>) -> PyResult<()> {
        vm.check_stack("")?;
        let Some(old) = self.update_mro(vm)? else { return Ok(()) };
        undo.push(Change { class: self.to_ref(), old, new: self.mro(vm) });
        self.subclasses(vm).iter().try_for_each(|class| class.update_hierarchy(vm, undo))
    }

    fn swap_bases(&self, vm: &Vm, bases: Ref<Tuple>) -> Ref<Tuple> {
        let old = self.bases(vm);
        self.invalidate(vm);
        self.unlink_from_bases(vm);
        self.raw().bases.set(Some(bases));
        self.link_to_bases(vm);
        old
    }

    /// `self.__bases__ = bases`. If some subclass would be left without an MRO, nothing changes.
    pub fn assign_bases(&self, vm: &Vm, bases: &Value) -> PyResult<()> {
        let name = self.name();
        let Some(bases) = bases.downcast::<Tuple>() else {
            raise!(vm, TypeError, "can only assign tuple to {name}.__bases__, not {}", bases.type_name());
        };
        if bases.is_empty() {
            raise!(vm, TypeError, "can only assign non-empty tuple to {name}.__bases__, not ()");
        }
        for base in bases.iter() {
            let Some(base) = base.downcast::<Self>() else {
                raise!(vm, TypeError, "{name}.__bases__ must be tuple of classes, not '{}'", base.type_name());
            };
            if base.is_subtype(self) || self.with_all_subclasses(vm).iter().any(|class| class.is(base)) {
                raise!(vm, TypeError, "a __bases__ item causes an inheritance cycle");
            }
        }
        let old_base = self.replace_base(vm, Self::best_base(vm, bases)?)?;
        let (old_bases, mut undo) = (self.swap_bases(vm, bases.to_ref()), Vec::new());
        let Err(error) = self.update_hierarchy(vm, &mut undo) else { return Ok(()) };
        if let Some(old_base) = old_base.filter(|_| self.bases(vm).same_object(bases)) {
            self.replace_base(vm, &old_base)?;
            self.swap_bases(vm, old_bases);
        }
        for change in undo.iter().rev().filter(|change| change.class.mro(vm).same_object(&change.new)) {
            change.class.install_mro(vm, change.old.clone());
        }
        undo.iter().filter(|change| change.old.is_some()).for_each(|change| change.class.resolve_slots(vm));
        Err(error)
    }
}

struct Change {
    class: Ref<Type>,
    old: Option<Ref<Tuple>>,
    new: Ref<Tuple>,
}
