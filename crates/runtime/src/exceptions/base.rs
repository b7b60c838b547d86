//! `BaseException`, laid out as C expects.

use crate::class::flags;
use crate::prelude::*;
use std::cell::Cell;

/// The base of all exceptions.
#[builtin(subclassable, bare, flags = flags::EXCEPTION_SUBCLASS)]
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
