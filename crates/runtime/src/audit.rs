//! Events for `sys.addaudithook`.

use crate::poll::TRACING;
use crate::prelude::*;
use std::cell::RefCell;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
struct AuditHooks(RefCell<Vec<Value>>);

impl Vm {
    /// Raises an auditing event. `arguments` makes its tuple, and runs only if there is a hook.
    #[inline]
    pub fn audit<T: IntoValue>(&self, event: &str, arguments: impl FnOnce() -> T) -> PyResult<()> {
        if self.interpreter().is_audited.get() {
            self.call_audit_hooks(event, arguments().into_value(self))
        } else {
            Ok(())
        }
    }

    #[cold]
    fn call_audit_hooks(&self, event: &str, arguments: Value) -> PyResult<()> {
        let hooks = self.state::<AuditHooks>().0.borrow().clone();
        let arguments = [event.into_value(self), arguments];
        hooks.iter().try_for_each(|hook| self.call_audit_hook(hook, &arguments))
    }

    /// Trace functions do not see a hook run, unless it has a true `__cantrace__`.
    fn call_audit_hook(&self, hook: &Value, arguments: &[Value]) -> PyResult<()> {
        let is_hidden = self.poll_word.load(Relaxed) & TRACING != 0
            && !self.is_true(&self.getattr_opt(hook, name!(self, "__cantrace__"))?.unwrap_or_default())?;
        if is_hidden {
            self.poll_word.fetch_and(!TRACING, Relaxed);
        }
        let outcome = self.call(hook, arguments);
        if is_hidden {
            self.request(TRACING);
        }
        outcome.map(drop)
    }

    pub fn add_audit_hook(&self, hook: Value) {
        self.interpreter().is_audited.set(true);
        self.state::<AuditHooks>().0.borrow_mut().push(hook);
    }
}
