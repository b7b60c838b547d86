//! `isinstance` and `issubclass`.

use crate::class::slot;
use crate::native::{AttributeDescriptor, MethodDescriptor};
use crate::prelude::*;
use std::cell::{Cell, OnceCell};
use std::sync::atomic::Ordering::Relaxed;

/// The bits of `TypeInfo::check_traits`: the class has `object.__class__`, and it has `type.__instancecheck__`.
const INHERITS_CLASS_ATTRIBUTE: u64 = 1;
const INHERITS_INSTANCE_CHECK: u64 = 2;
const ANSWERS: usize = 256;

/// The versions of an instance's class, of the class asked about, and of its metaclass.
type Question = [u32; 3];
type Answer = Cell<(Question, bool)>;

/// What abstract classes have answered, and would answer again.
#[derive(Default)]
pub(crate) struct InstanceAnswers(OnceCell<Box<[Answer; ANSWERS]>>);

impl InstanceAnswers {
    fn position([actual, wanted, _]: Question) -> usize {
        (actual as usize * 31 + wanted as usize) % ANSWERS
    }

    fn get(&self, actual: &Type, wanted: &Type) -> Option<bool> {
        let question = [actual, wanted, wanted.object().class()].map(Type::current_version);
        let (asked, answer) = self.0.get()?[Self::position(question)].get();
        (asked == question).then_some(answer)
    }
}

impl Type {
    #[inline(always)]
    fn has_check_trait(&self, vm: &Vm, wanted: u64) -> bool {
        let traits = self.info().check_traits.load(Relaxed);
        wanted & if (traits >> 32) as u32 == self.current_version() { traits } else { self.find_check_traits(vm) } != 0
    }

    #[cold]
    fn find_check_traits(&self, vm: &Vm) -> u64 {
        let is_objects =
            |found: Value| found.exact::<AttributeDescriptor>().is_some_and(|found| found.owner().is(Object::class()));
        let is_types = |found: Value| {
            found
                .exact::<MethodDescriptor>()
                .is_some_and(|found| found.owner().is(Self::class()) && found.definition().name == "__instancecheck__")
        };
        let traits = u64::from(self.lookup(vm, name!(vm, "__class__")).is_some_and(is_objects))
            * INHERITS_CLASS_ATTRIBUTE
            + u64::from(self.lookup(vm, name!(vm, "__instancecheck__")).is_some_and(is_types))
                * INHERITS_INSTANCE_CHECK;
        self.version(vm).inspect(|&version| self.info().check_traits.store(u64::from(version) << 32 | traits, Relaxed));
        traits
    }

    /// Whether the `__class__` of every instance is this class, as it is for all but proxies.
    #[inline]
    pub fn reports_itself(&self, vm: &Vm) -> bool {
        (self.slot(slot::__getattribute__).is_none() || self.shares_slot(slot::__getattribute__, Self::class()))
            && self.has_check_trait(vm, INHERITS_CLASS_ATTRIBUTE)
    }

    /// Whether `isinstance` of this class looks only at inheritance.
    #[inline(always)]
    pub fn has_plain_instance_check(&self, vm: &Vm) -> bool {
        let metaclass = self.object().class();
        metaclass.is(Self::class()) || metaclass.has_check_trait(vm, INHERITS_INSTANCE_CHECK)
    }

    /// Whether the instances of this class are instances of any of `classes`, if telling runs no other code.
    #[inline(always)]
    pub fn is_plainly_among(&self, vm: &Vm, classes: &[Value]) -> Option<bool> {
        for class in classes {
            let class = class.downcast::<Self>()?;
            let answer = match () {
                () if self.is(class) => true,
                // Observers are to see the call of `__instancecheck__`.
                () if !class.has_plain_instance_check(vm) => {
                    vm.interpreter().lookups.instance_answers.get(self, class).filter(|_| !vm.is_poll_due())?
                }
                () => self.is_subtype(class) || self.reports_itself(vm).then_some(false)?,
            };
            if answer {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl Vm {
    #[inline]
    pub fn is_instance(&self, value: &Value, class: &Value) -> PyResult<bool> {
        match self.is_instance_plainly(value, class) {
            Some(answer) => Ok(answer),
            None => self.check_class(
                value,
                class,
                name!(self, "__instancecheck__"),
                Self::is_instance,
                Self::default_is_instance,
            ),
        }
    }

    /// [`Self::is_instance`], if it runs no other code.
    #[inline(always)]
    pub fn is_instance_plainly(&self, value: &Value, class: &Value) -> Option<bool> {
        value
            .class()
            .is_plainly_among(self, class.exact::<Tuple>().map_or(std::slice::from_ref(class), |classes| classes))
    }

    /// Lets `isinstance` give this answer without asking the metaclass, until any of the classes changes.
    pub fn remember_instance_answer(&self, actual: &Type, wanted: &Type, answer: bool) {
        let versions = [actual, wanted, wanted.object().class()].map(|class| class.version(self));
        if let ([Some(first), Some(second), Some(third)], true) = (versions, actual.reports_itself(self)) {
            let unasked = || Box::new([const { Cell::new(([u32::MAX; _], false)) }; _]);
            let (answers, question) =
                (self.interpreter().lookups.instance_answers.0.get_or_init(unasked), [first, second, third]);
            answers[InstanceAnswers::position(question)].set((question, answer));
        }
    }

    pub fn forget_instance_answers(&self) {
        let answers = self.interpreter().lookups.instance_answers.0.get();
        answers.into_iter().flat_map(|answers| answers.iter()).for_each(|answer| answer.set(([u32::MAX; _], false)));
    }

    #[inline]
    fn is_instance_of_class(&self, value: &Value, class: &Type) -> PyResult<bool> {
        if value.class().is_subtype(class) {
            return Ok(true);
        }
        let Some(claimed) = self.claimed_class(value)? else { return Ok(false) };
        Ok(claimed.downcast::<Type>().is_some_and(|claimed| claimed.is_subtype(class)))
    }

    /// `value.__class__`, unless that is sure to be its real class.
    #[inline]
    fn claimed_class(&self, value: &Value) -> PyResult<Option<Value>> {
        if value.class().reports_itself(self) { Ok(None) } else { self.getattr_opt(value, name!(self, "__class__")) }
    }

    pub fn is_subclass(&self, derived: &Value, class: &Value) -> PyResult<bool> {
        if class.is_exactly::<Type>() {
            return self.default_is_subclass(derived, class);
        }
        self.check_class(derived, class, name!(self, "__subclasscheck__"), Self::is_subclass, Self::default_is_subclass)
    }

    fn check_class(&self, subject: &Value, class: &Value, hook: &Str, check: Check, default: Check) -> PyResult<bool> {
        self.check_stack(" in __instancecheck__")?;
        let union = crate::types::Union::members_of(class);
        if let Some(alternatives) = union.as_deref().or(class.downcast::<Tuple>()) {
            for alternative in alternatives.iter() {
                if check(self, subject, alternative)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        match self.call_special(class, hook, std::slice::from_ref(subject))? {
            Some(answer) => self.is_true(&answer),
            None => default(self, subject, class),
        }
    }

    /// `type.__instancecheck__`.
    pub fn default_is_instance(&self, value: &Value, class: &Value) -> PyResult<bool> {
        if let Some(class) = class.downcast::<Type>() {
            return self.is_instance_of_class(value, class);
        }
        if self.declared_bases(class)?.is_none() {
            raise!(self, TypeError, "isinstance() arg 2 must be a type, a tuple of types, or a union");
        }
        self.getattr_opt(value, name!(self, "__class__"))?
            .map_or(Ok(false), |claimed| self.declares_base(claimed, class))
    }

    /// `type.__subclasscheck__`.
    pub fn default_is_subclass(&self, derived: &Value, class: &Value) -> PyResult<bool> {
        if let (Some(derived), Some(class)) = (derived.downcast::<Type>(), class.downcast::<Type>()) {
            return Ok(derived.is_subtype(class));
        }
        if self.declared_bases(derived)?.is_none() {
            raise!(self, TypeError, "issubclass() arg 1 must be a class");
        }
        if self.declared_bases(class)?.is_none() {
            raise!(self, TypeError, "issubclass() arg 2 must be a class, a tuple of classes, or a union");
        }
        self.declares_base(derived.clone(), class)
    }

    /// Anything with a tuple of `__bases__` can pass for a class.
    fn declared_bases(&self, class: &Value) -> PyResult<Option<Ref<Tuple>>> {
        Ok(self.getattr_opt(class, name!(self, "__bases__"))?.and_then(|bases| bases.into_ref().ok()))
    }

    fn declares_base(&self, mut derived: Value, class: &Value) -> PyResult<bool> {
        self.check_stack(" in __issubclass__")?;
        while !derived.is(class) {
            let Some(bases) = self.declared_bases(&derived)? else { return Ok(false) };
            if let [only] = &bases[..] {
                self.poll()?;
                derived = only.clone();
                continue;
            }
            for base in bases.iter() {
                if self.declares_base(base.clone(), class)? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        Ok(true)
    }
}

type Check = fn(&Vm, &Value, &Value) -> PyResult<bool>;
