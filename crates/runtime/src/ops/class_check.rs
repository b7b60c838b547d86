//! `isinstance` and `issubclass`.

use crate::class::slot;
use crate::native::AttributeDescriptor;
use crate::prelude::*;

impl Type {
    /// Whether the `__class__` of every instance is this class, as it is for all but proxies.
    #[inline]
    pub fn reports_itself(&self, vm: &Vm) -> bool {
        let is_objects =
            |found: Value| found.exact::<AttributeDescriptor>().is_some_and(|found| found.owner().is(Object::class()));
        self.slot(slot::__getattribute__).is_none() && self.lookup(vm, name!(vm, "__class__")).is_some_and(is_objects)
    }
}

impl Vm {
    #[inline]
    pub fn is_instance(&self, value: &Value, class: &Value) -> PyResult<bool> {
        if value.class().as_value().same_word(class) {
            return Ok(true);
        }
        match class.exact::<Type>() {
            Some(class) => self.is_instance_of_class(value, class),
            None => self.is_instance_of_other(value, class),
        }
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

    fn is_instance_of_other(&self, value: &Value, class: &Value) -> PyResult<bool> {
        // Plain classes run no code unless the value claims another class, so its real one settles most tuples of them.
        if let Some(classes) = class.exact::<Tuple>().filter(|classes| classes.iter().all(Value::is_exactly::<Type>)) {
            if classes.iter().filter_map(Value::exact::<Type>).any(|class| value.class().is_subtype(class)) {
                return Ok(true);
            }
            let claimed = if classes.is_empty() { None } else { self.claimed_class(value)? };
            let Some(claimed) = claimed.as_ref().and_then(Value::downcast::<Type>) else { return Ok(false) };
            return Ok(classes.iter().filter_map(Value::exact::<Type>).any(|class| claimed.is_subtype(class)));
        }
        self.check_class(value, class, name!(self, "__instancecheck__"), Self::is_instance, Self::default_is_instance)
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
