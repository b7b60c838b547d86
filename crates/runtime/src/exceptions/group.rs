//! Exception groups.

use crate::prelude::*;
use crate::types::GenericAlias;

/// Several unrelated exceptions, raised together.
#[builtin(base = BaseException, subclassable)]
pub struct BaseExceptionGroup {
    base: BaseException,
    #[get]
    message: Field<Option<Ref<Str>>>,
    #[get]
    exceptions: Field<Option<Ref<Tuple>>>,
    /// The `repr` that the sequence had, if it was of a kind that cannot be rebuilt from `exceptions`.
    sequence_repr: Field<Option<Ref<Str>>>,
}

/// `ExceptionGroup`. It has two bases, so it cannot be a static.
pub fn exception_group_class(vm: &Vm) -> PyResult<Ref<Type>> {
    #[derive(Default)]
    struct Cache(Field<Option<Ref<Type>>>);

    let Cache(cache) = vm.state();
    if let Some(class) = cache.get() {
        return Ok(class);
    }
    let bases = [BaseExceptionGroup::class(), Exception::class()];
    let class =
        Type::new_exception(vm, "builtins.ExceptionGroup", &bases, "Several unrelated errors, raised together.")?;
    cache.set(Some(class.clone()));
    Ok(class)
}

/// Decides whether an exception, which may be a group, belongs to the matching part as a whole.
pub(super) type Matcher<'a> = &'a dyn Fn(&Value) -> PyResult<bool>;

/// The matching part of an exception and, if wanted, the rest. Both keep the nesting of the original.
pub(super) fn split(vm: &Vm, exception: &Value, matcher: Matcher, keep_rest: bool) -> PyResult<[Option<Value>; 2]> {
    vm.check_stack(" in exceptiongroup_split_recursive")?;
    if matcher(exception)? {
        return Ok([Some(exception.clone()), None]);
    }
    let Some(group) = exception.downcast::<BaseExceptionGroup>() else {
        return Ok([None, keep_rest.then(|| exception.clone())]);
    };
    let (mut matching, mut rest) = (Vec::new(), Vec::new());
    for member in group.members(vm).iter() {
        let [matched, unmatched] = split(vm, member, matcher, keep_rest)?;
        matching.extend(matched);
        rest.extend(unmatched);
    }
    Ok([derive_like(vm, group, matching)?, derive_like(vm, group, rest)?])
}

/// A group of `members` with the history of `original`.
fn derive_like(vm: &Vm, original: &Obj<BaseExceptionGroup>, members: Vec<Value>) -> PyResult<Option<Value>> {
    if members.is_empty() {
        return Ok(None);
    }
    let derived = vm.call_method(&original.as_value(), name!(vm, "derive"), &[members.into_value(vm)])?;
    let Some(group) = derived.downcast::<BaseExceptionGroup>() else {
        raise!(vm, TypeError, "derive must return an instance of BaseExceptionGroup");
    };
    if original.traceback.is_some() {
        group.traceback.set(original.traceback.get());
    }
    group.context.set(original.context.get());
    group.cause.set(original.cause.get());
    group.suppress_context.set(true);
    let notes = name!(vm, "__notes__");
    if let Some(lines) = vm.getattr_opt(&original.as_value(), notes)?.filter(|lines| vm.is_sequence(lines)) {
        vm.setattr(&derived, notes, &vm.collect(&lines)?.into_value(vm))?;
    }
    Ok(Some(derived))
}

impl BaseExceptionGroup {
    pub fn members(&self, vm: &Vm) -> Ref<Tuple> {
        self.exceptions.get().unwrap_or_else(|| vm.new_tuple([]))
    }

    /// `BaseExceptionGroup("", members)`.
    pub(super) fn unnamed(vm: &Vm, members: Value) -> PyResult {
        vm.call(&Self::class().as_value(), &[name!(vm, "").to_value(), members])
    }

    fn split_by(this: &Value, vm: &Vm, condition: &Value, keep_rest: bool) -> PyResult<[Option<Value>; 2]> {
        if vm.is_callable(condition) && !condition.is_a::<Type>() {
            return split(vm, this, &|exception| vm.is_true(&vm.call_with(condition, &[exception])?), keep_rest);
        }
        let classes = condition.exact::<Tuple>().map_or(std::slice::from_ref(condition), |classes| classes);
        if !classes.iter().all(is_exception_class) {
            raise!(
                vm,
                TypeError,
                "expected an exception type, a tuple of exception types, or a callable (other than a class)"
            );
        }
        split(vm, this, &|exception| Ok(class_matches(exception.class(), condition)), keep_rest)
    }
}

#[builtin]
impl BaseExceptionGroup {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult {
        let [message, sequence] = args.positional() else {
            raise!(
                vm,
                TypeError,
                "BaseExceptionGroup.__new__() takes exactly 2 arguments ({} given)",
                args.positional().len()
            );
        };
        let Some(message) = message.downcast::<Str>() else {
            let given = if message.is_none() { "None" } else { message.type_name() };
            raise!(vm, TypeError, "BaseExceptionGroup.__new__() argument 1 must be str, not {given}");
        };
        if !vm.is_sequence(sequence) {
            raise!(vm, TypeError, "second argument (exceptions) must be a sequence");
        }
        let is_plain = sequence.is_a::<List>() || sequence.is_a::<Tuple>();
        let sequence_repr = (!is_plain).then(|| vm.repr(sequence)).transpose()?;
        let members = vm.new_tuple(vm.collect(sequence)?);
        if members.is_empty() {
            raise!(vm, ValueError, "second argument (exceptions) must be a non-empty sequence");
        }
        if let Some(index) = members.iter().position(|member| !member.is_a::<BaseException>()) {
            raise!(vm, ValueError, "Item {index} of second argument (exceptions) is not an exception");
        }
        let (ordinary, are_ordinary) = (exception_group_class(vm)?, members.iter().all(Value::is_a::<Exception>));
        if !are_ordinary && cls.is(&ordinary) {
            raise!(vm, TypeError, "Cannot nest BaseExceptions in an ExceptionGroup");
        }
        if !are_ordinary && cls.derives_from::<Exception>() {
            raise!(vm, TypeError, "Cannot nest BaseExceptions in '{}'", cls.name());
        }
        let class = if are_ordinary && cls.is(Self::class()) { &ordinary } else { cls };
        let exception = Value::from(BaseException::allocate(vm, class, args.positional())?);
        if let Some(group) = exception.downcast::<Self>() {
            group.message.set(Some(message.to_ref()));
            group.exceptions.set(Some(members));
            group.sequence_repr.set(sequence_repr);
        }
        Ok(exception)
    }

    fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let (mut text, count) =
            (TextBuf::from(vm.str(&self.message.get().into_value(vm))?.text()), self.members(vm).len());
        text.push_str(&format!(" ({count} sub-exception{})", if count > 1 { "s" } else { "" }));
        Str::from_buf(vm, text)
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let members = match this.sequence_repr.get() {
            Some(text) => text,
            None if matches!(&this.arguments(vm)[..], [_, sequence] if sequence.is_a::<List>()) => {
                vm.repr(&this.members(vm).to_vec().into_value(vm))?
            }
            None => vm.repr(this.members(vm).as_value())?,
        };
        let message = vm.repr(&this.message.get().into_value(vm))?;
        Ok(format!("{}({message}, {members})", this.class().short_name()))
    }

    #[classmethod]
    fn __class_getitem__(this: &Value, vm: &Vm, arguments: &Value) -> PyResult {
        GenericAlias::create(vm, this, arguments)
    }

    /// A group with the same message and other exceptions.
    fn derive(&self, vm: &Vm, excs: Value) -> PyResult {
        vm.call(&Self::class().as_value(), &[self.message.get().into_value(vm), excs])
    }

    /// The part of the group that meets the condition, and the rest. An empty part is None.
    #[name("split")]
    fn split_in_two(this: &Value, vm: &Vm, matcher_value: &Value) -> PyResult<(Option<Value>, Option<Value>)> {
        Ok(Self::split_by(this, vm, matcher_value, true)?.into())
    }

    /// The part of the group that meets the condition, or None.
    fn subgroup(this: &Value, vm: &Vm, matcher_value: &Value) -> PyResult<Option<Value>> {
        let [matching, _] = Self::split_by(this, vm, matcher_value, false)?;
        Ok(matching)
    }
}
