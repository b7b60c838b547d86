//! `BaseException`, laid out as C expects.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::object::lifecycle;
use crate::prelude::*;
use std::cell::Cell;

/// The base of all exceptions.
#[builtin(subclassable, with(DICT), flags = flags::EXCEPTION_SUBCLASS)]
pub struct BaseException {
    #[dict]
    pub dict: Field<Option<Ref<Dict>>>,
    pub args: Field<Option<Ref<Tuple>>>,
    c_notes: usize,
    /// A `traceback` object.
    pub traceback: Field<Option<Value>>,
    pub context: Field<Option<Ref<BaseException>>>,
    pub cause: Field<Option<Ref<BaseException>>>,
    pub suppress_context: Cell<bool>,
}

impl BaseException {
    pub fn new(args: Ref<Tuple>) -> Self {
        Self {
            dict: Field::default(),
            args: Some(args).into(),
            c_notes: 0,
            traceback: Field::default(),
            context: Field::default(),
            cause: Field::default(),
            suppress_context: Cell::new(false),
        }
    }

    /// An instance of any exception class, with nothing but its `args`.
    pub fn allocate(vm: &Vm, class: &Type, arguments: &[Value]) -> PyResult<Ref<Self>> {
        assert!(class.derives_from::<Self>());
        let args = Tuple::with_class(vm, Tuple::class(), arguments.iter().cloned())?;
        let object = lifecycle::allocate_zeroed(vm, class, size_of::<Obj<Self>>())?;
        // SAFETY: zeroes are valid for every field of every exception, but for the one that is written here.
        let exception = unsafe {
            if class.derives_from::<StopIteration>() {
                let stop = object.cast::<Obj<StopIteration>>().as_ptr();
                (&raw mut (*stop).payload.value).write(Field::default());
            }
            Ref::<Self>::from_raw(RawValue::from_pointer(object.as_ptr()))
        };
        exception.args.set(Some(args));
        Ok(exception)
    }

    pub fn arguments(&self, vm: &Vm) -> Ref<Tuple> {
        self.args.get().unwrap_or_else(|| vm.new_tuple([]))
    }

    /// Sets `args`, keeping the tuple that `__new__` made if it is the same.
    pub fn set_arguments(&self, vm: &Vm, arguments: &[Value]) {
        let is_same = |old: Ref<Tuple>| old.iter().map(Value::raw).eq(arguments.iter().map(Value::raw));
        if !self.args.get().is_some_and(is_same) {
            self.args.set(Some(vm.new_tuple(arguments.iter().cloned())));
        }
    }

    /// `BaseException.__init__`, for an instance of `class`.
    pub fn initialise(&self, vm: &Vm, class: &Type, args: Args) -> PyResult<()> {
        if args.has_keywords() {
            raise!(vm, TypeError, "{}() takes no keyword arguments", class.name());
        }
        self.set_arguments(vm, args.values());
        Ok(())
    }

    /// What `__reduce__` gives for an exception that is rebuilt from `arguments` and `state`.
    pub(super) fn reduction(vm: &Vm, class: &Type, arguments: Ref<Tuple>, state: Option<Ref<Dict>>) -> Value {
        match state {
            Some(state) => (class, arguments, state).into_value(vm),
            None => (class, arguments).into_value(vm),
        }
    }

    /// The instance's dict, with those of `fields` that are set.
    pub(super) fn state_with(&self, vm: &Vm, fields: &[(&str, Option<Value>)]) -> PyResult<Option<Ref<Dict>>> {
        if fields.iter().all(|(_, value)| value.is_none()) {
            return Ok(self.dict.get());
        }
        let state = self.dict.get().map_or_else(|| Ok(Dict::new(vm)), |dict| dict.copy(vm))?;
        fields
            .iter()
            .filter(|(_, value)| value.is_some())
            .for_each(|(name, value)| state.define(vm, name, value.as_ref()));
        Ok(Some(state))
    }

    /// `class(*arguments)`, which must give an exception.
    pub fn instantiate(vm: &Vm, class: &Type, arguments: &[Value]) -> PyResult<Ref<Self>> {
        if class.info().spec.is_some() && std::ptr::eq(class.info().layout.owner, Self::TYPE) {
            return Ref::with_class(vm, class, Self::new(vm.new_tuple(arguments.iter().cloned())));
        }
        // Built-in classes are called directly, so that they can be raised when the stack is exhausted.
        let result = match class.info().spec {
            Some(_) => vm.instantiate(class, Args::new(arguments))?,
            None => vm.call(&class.as_value(), arguments)?,
        };
        result.into_ref().or_else(|other| {
            let (class, other) = (vm.repr(&class.as_value())?, other.type_name());
            raise!(vm, TypeError, "calling {class} should have returned an instance of BaseException, not {other}")
        })
    }
}

fn linked_exception(vm: &Vm, role: &str, value: Option<Value>) -> PyResult<Option<Ref<BaseException>>> {
    let Some(value) = value else { raise!(vm, TypeError, "__{role}__ may not be deleted") };
    let exception = value.unless_none().map(Value::into_ref).transpose();
    exception.map_err(|_| error!(vm, TypeError, "exception {role} must be None or derive from BaseException"))
}

#[builtin]
impl BaseException {
    fn __new__(cls: &Type, vm: &Vm, args: Args) -> PyResult<Ref<Self>> {
        Self::allocate(vm, cls, args.positional())
    }

    fn __init__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult<()> {
        this.initialise(vm, this.class(), args)
    }

    pub fn __str__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let arguments = self.arguments(vm);
        match &arguments[..] {
            [] => Ok(name!(vm, "").to_ref()),
            [only] => vm.str(only),
            _ => vm.str(arguments.as_value()),
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let (class, arguments) = (this.class().to_ref(), this.arguments(vm));
        let name = class.name().rsplit('.').next().unwrap_or_default();
        Ok(match &arguments[..] {
            [only] => format!("{name}({})", vm.repr(only)?),
            _ => format!("{name}{}", vm.repr(arguments.as_value())?),
        })
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> Value {
        Self::reduction(vm, this.class(), this.arguments(vm), this.dict.get())
    }

    fn __setstate__(this: &Value, vm: &Vm, state: &Value) -> PyResult<()> {
        match state.downcast::<Dict>() {
            Some(state) => {
                state.iter().try_for_each(|(name, value)| vm.setattr(this, &*vm.attribute_name(&name)?, &value))
            }
            None if state.is_none() => Ok(()),
            None => raise!(vm, TypeError, "state is not a dictionary"),
        }
    }

    /// Replace the traceback, and return the exception itself.
    fn with_traceback(this: Ref<Self>, vm: &Vm, tb: Value) -> PyResult<Ref<Self>> {
        this.set___traceback__(vm, Some(tb))?;
        Ok(this)
    }

    /// Append a line to __notes__, which tracebacks show after the message.
    pub fn add_note(this: &Value, vm: &Vm, note: &Str) -> PyResult<()> {
        let name = name!(vm, "__notes__");
        match vm.getattr_opt(this, name)?.map(Value::into_ref::<List>) {
            Some(Ok(notes)) => notes.push(vm, note.to_value()),
            Some(Err(_)) => raise!(vm, TypeError, "Cannot add note: __notes__ is not a list"),
            None => vm.setattr(this, name, vm.new_list([note.to_value()]).as_value()),
        }
    }

    #[getter("args")]
    fn get_args(&self) -> Option<Ref<Tuple>> {
        self.args.get()
    }

    #[setter]
    fn set_args(&self, vm: &Vm, args: Option<&Value>) -> PyResult<()> {
        let Some(args) = args else { raise!(vm, TypeError, "args may not be deleted") };
        self.args.set(Some(vm.new_tuple(vm.collect(args)?)));
        Ok(())
    }

    #[getter]
    fn __traceback__(&self) -> Option<Value> {
        self.traceback.get()
    }

    #[setter]
    fn set___traceback__(&self, vm: &Vm, traceback: Option<Value>) -> PyResult<()> {
        // The class is defined above this crate, and cannot be subclassed.
        let is_traceback = |class: &Type| class.info().spec.is_some() && class.name() == "traceback";
        match traceback.map(Value::unless_none) {
            None => raise!(vm, TypeError, "__traceback__ may not be deleted"),
            Some(Some(other)) if !is_traceback(other.class()) => {
                raise!(vm, TypeError, "__traceback__ must be a traceback or None")
            }
            Some(traceback) => self.traceback.set(traceback),
        }
        Ok(())
    }

    /// The exception that was being handled when this one was raised.
    #[getter]
    fn __context__(&self) -> Option<Ref<Self>> {
        self.context.get()
    }

    #[setter]
    fn set___context__(&self, vm: &Vm, context: Option<Value>) -> PyResult<()> {
        self.context.set(linked_exception(vm, "context", context)?);
        Ok(())
    }

    /// The exception that this one was raised from.
    #[getter]
    fn __cause__(&self) -> Option<Ref<Self>> {
        self.cause.get()
    }

    #[setter]
    fn set___cause__(&self, vm: &Vm, cause: Option<Value>) -> PyResult<()> {
        self.cause.set(linked_exception(vm, "cause", cause)?);
        self.suppress_context.set(true);
        Ok(())
    }

    #[getter]
    fn __suppress_context__(&self) -> bool {
        self.suppress_context.get()
    }

    #[setter]
    fn set___suppress_context__(&self, vm: &Vm, suppress: Option<&Value>) -> PyResult<()> {
        match suppress.map(Value::as_bool) {
            None => raise!(vm, TypeError, "can't delete numeric/char attribute"),
            Some(None) => raise!(vm, TypeError, "attribute value type must be bool"),
            Some(Some(suppress)) => self.suppress_context.set(suppress),
        }
        Ok(())
    }
}

impl Error {
    /// Adds a line that tracebacks show after the message.
    pub fn with_note(self, vm: &Vm, note: &str) -> Self {
        match BaseException::add_note(self.exception().as_value(), vm, &vm.new_str(note)) {
            Ok(()) => self,
            Err(failure) => failure.during(self),
        }
    }

    /// Notes which part of `whole` was being written, as `pickle` and `json` do.
    #[cold]
    pub fn while_serializing(self, vm: &Vm, whole: &Value, part: &dyn std::fmt::Display) -> Self {
        self.with_note(vm, &format!("when serializing {} {part}", whole.class().full_name(vm)))
    }
}

impl Obj<BaseException> {
    /// Makes `context` this exception's context, cutting the chain where it would lead back here.
    pub fn chain_to(&self, context: Ref<BaseException>) {
        if context.same_object(self) {
            return;
        }
        // The slow walker detects a cycle that a program has made by assigning `__context__`.
        let (mut link, mut slow, mut moves) = (context.clone(), context.clone(), false);
        while let Some(next) = link.context.get().filter(|next| !next.same_object(&slow)) {
            if next.same_object(self) {
                link.context.set(None);
                break;
            }
            link = next;
            slow = slow.context.get().filter(|_| moves).unwrap_or(slow);
            moves = !moves;
        }
        self.context.set(Some(context));
    }
}
