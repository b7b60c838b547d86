//! Events for `sys.addaudithook`.

use crate::prelude::*;
use std::cell::RefCell;

#[derive(Default)]
struct AuditHooks(RefCell<Vec<Value>>);

impl Vm {
    /// Raises an auditing event. `arguments` makes its tuple, and runs only if there is a hook.
    pub fn audit<T: IntoValue>(&self, event: &str, arguments: impl FnOnce() -> T) -> PyResult<()> {
        let hooks = self.state::<AuditHooks>().0.borrow().clone();
        if hooks.is_empty() {
            return Ok(());
        }
        let arguments = [event.into_value(self), arguments().into_value(self)];
        hooks.iter().try_for_each(|hook| self.call(hook, &arguments).map(drop))
    }

    pub fn add_audit_hook(&self, hook: Value) {
        self.state::<AuditHooks>().0.borrow_mut().push(hook);
    }
}
