//! The exception classes that modules define for themselves.

use crate::prelude::*;
use std::cell::RefCell;

/// Each interpreter makes the class when it first needs it.
pub struct ErrorClass {
    pub name: &'static str,
    pub base: fn() -> &'static Type,
    pub doc: &'static str,
}

#[derive(Default)]
struct Classes(RefCell<Vec<(&'static str, Ref<Type>)>>);

impl ErrorClass {
    pub fn get(&self, vm: &Vm) -> PyResult<Ref<Type>> {
        let classes = &vm.state::<Classes>().0;
        if let Some((_, class)) = classes.borrow().iter().find(|(name, _)| *name == self.name) {
            return Ok(class.clone());
        }
        let class = Type::new_exception(vm, self.name, &[(self.base)()], self.doc)?;
        classes.borrow_mut().push((self.name, class.clone()));
        Ok(class)
    }

    #[cold]
    pub fn error(&self, vm: &Vm, message: impl std::fmt::Display) -> Error {
        self.get(vm).map_or_else(|error| error, |class| vm.error_with_message(&class, format_args!("{message}")))
    }
}
