//! Issuing and filtering warnings. The `warnings` module's settings apply once it has been imported.

use crate::frame::FrameRef;
use crate::prelude::*;
use crate::threads::ReentrantLock;
use std::cell::{Cell, OnceCell};

#[derive(Default)]
pub struct Warnings {
    /// The settings that stand in for those that `warnings` lacks. They outlast the modules, for warnings at shutdown.
    pub defaults: OnceCell<Ref<Dict>>,
    /// Registries made under another version of the filters are stale.
    pub filters_version: Cell<i64>,
    pub lock: ReentrantLock,
}

/// Where a warning is reported.
pub struct WarningSite {
    pub filename: Ref<Str>,
    pub line: i32,
    /// Derived from the file name if absent.
    pub module: Option<Value>,
    pub registry: Option<Value>,
    /// The text of the line, if it is not to be read from the file.
    pub source_line: Option<Value>,
}

impl WarningSite {
    /// The frame `level - 1` calls up, not counting `importlib`'s or those in files that start with `skipped`.
    pub fn of_caller(vm: &Vm, level: isize, skipped: &[Ref<Str>]) -> PyResult<Self> {
        let is_internal = |frame: &FrameRef| {
            let filename = frame.code().filename.get().to_string();
            filename.contains("importlib") && filename.contains("_bootstrap")
        };
        let is_skipped = |frame: &FrameRef| {
            skipped.iter().any(|prefix| frame.code().filename.get().text().starts_with(prefix.text()))
        };
        let counts_all = vm.current_frame().as_ref().is_some_and(is_internal);
        let mut frames = std::iter::successors(vm.current_frame(), |frame| frame.caller());
        let frame = match frames.next() {
            innermost if level <= 1 => innermost,
            _ => frames.filter(|frame| counts_all || !is_internal(frame) && !is_skipped(frame)).nth(level as usize - 2),
        };
        let (globals, filename, line) = match frame {
            Some(frame) => (frame.globals(), frame.code().filename.get(), frame.line().unwrap_or(-1)),
            None => (vm.sys(), vm.new_str("<sys>"), 0),
        };
        let registry = globals.get_str(name!(vm, "__warningregistry__")).unwrap_or_else(|| {
            let registry = Dict::new(vm);
            globals.define(vm, "__warningregistry__", &registry);
            registry.into()
        });
        let module = globals.get_str(name!(vm, "__name__")).filter(|name| name.is_none() || name.is_a::<Str>());
        Ok(Self {
            filename,
            line,
            module: module.or_else(|| Some("<string>".into_value(vm))),
            registry: Some(registry),
            source_line: None,
        })
    }
}

impl Vm {
    /// `warnings.warn`. Level 1 blames the innermost Python frame.
    pub fn warn(&self, category: &Type, message: &str, level: isize) -> PyResult<()> {
        self.warn_at(category.to_value(), message.into_value(self), WarningSite::of_caller(self, level, &[])?, None)
    }

    /// A `ResourceWarning` about `source`.
    pub fn warn_unclosed(&self, source: &Value, message: &str) -> PyResult<()> {
        let site = WarningSite::of_caller(self, 1, &[])?;
        self.warn_at(ResourceWarning::class().to_value(), message.into_value(self), site, Some(source))
    }

    /// `warnings.warn_explicit`.
    pub fn warn_at(&self, category: Value, message: Value, site: WarningSite, source: Option<&Value>) -> PyResult<()> {
        let lock = &self.state::<Warnings>().lock;
        if !self.threads().is_finalizing() {
            lock.acquire(self, None)?;
        }
        let result = issue(self, category, message, site, source);
        lock.release();
        result
    }
}

fn python_attribute(vm: &Vm, name: &Str) -> PyResult<Option<Value>> {
    vm.modules().get_str(name!(vm, "warnings")).map_or(Ok(None), |module| vm.getattr_opt(&module, name))
}

/// The value that `warnings` has, which is remembered as the default.
fn setting<T: Class>(vm: &Vm, name: &Str, problem: &str) -> PyResult<Ref<T>> {
    let state = vm.state::<Warnings>();
    if state.defaults.get().is_none() {
        vm.import("_warnings")?;
    }
    let defaults = state.defaults.get().ok_or_else(|| error!(vm, RuntimeError, "_warnings is not initialised"))?;
    let value = python_attribute(vm, name)?.or_else(|| defaults.get_str(name)).unwrap_or_default();
    let value = value.into_ref::<T>().map_err(|other| match name.text() == "filters" {
        true => error!(vm, ValueError, "_warnings.filters must be a list"),
        false => error!(vm, TypeError, "_warnings.{name} must be {problem}, not '{}'", other.type_name()),
    })?;
    defaults.set(vm, name.to_value(), value.to_value())?;
    Ok(value)
}

/// The filters of the innermost `catch_warnings`, if those are kept per context, or else the global ones.
fn filters(vm: &Vm) -> PyResult<Ref<List>> {
    let global = setting::<List>(vm, name!(vm, "filters"), "a list")?;
    let Some(variable) = python_attribute(vm, name!(vm, "_warnings_context"))? else { return Ok(global) };
    match vm.call_method(&variable, name!(vm, "get"), &[Value::none()])?.unless_none() {
        Some(context) => (vm.getattr(&context, name!(vm, "_filters"))?.into_ref())
            .map_err(|_| error!(vm, ValueError, "_filters of warnings._warnings_context must be a list")),
        None => Ok(global),
    }
}

fn action_for(vm: &Vm, category: &Value, text: &Value, module: &Value, line: i32) -> PyResult<(Ref<Str>, Value)> {
    let matches = |pattern: &Value, text: &Value| match pattern {
        _ if pattern.is_none() => Ok(true),
        _ if pattern.is_exactly::<Str>() => vm.equal(pattern, text),
        _ => vm.is_true(&vm.call_method(pattern, name!(vm, "match"), std::slice::from_ref(text))?),
    };
    for (index, filter) in filters(vm)?.to_vec().iter().enumerate() {
        let Some([action, message, class, place, number]) = filter.downcast::<Tuple>().map(|filter| &filter[..]) else {
            raise!(vm, ValueError, "_warnings.filters item {index} isn't a 5-tuple");
        };
        let Some(action) = action.downcast::<Str>() else {
            raise!(vm, TypeError, "action must be a string, not '{}'", action.type_name())
        };
        let number = vm.to_isize(number)?;
        if matches(message, text)? & matches(place, module)? & vm.is_subclass(category, class)?
            && (number == 0 || number == line as isize)
        {
            return Ok((action.to_ref(), filter.clone()));
        }
    }
    Ok((setting(vm, name!(vm, "defaultaction"), "a string")?, Value::none()))
}

fn already_warned(vm: &Vm, registry: &Dict, key: &Value, record: bool) -> PyResult<bool> {
    let version = vm.state::<Warnings>().filters_version.get();
    if registry.get_str(name!(vm, "version")).and_then(|stored| stored.as_i64()) != Some(version) {
        registry.clear();
        registry.define(vm, "version", version);
    } else if registry.get(vm, key)?.map_or(Ok(false), |seen| vm.is_true(&seen))? {
        return Ok(true);
    }
    if record {
        registry.set(vm, key.clone(), true.into())?;
    }
    Ok(false)
}

fn issue(vm: &Vm, category: Value, message: Value, site: WarningSite, source: Option<&Value>) -> PyResult<()> {
    let WarningSite { filename, line, module, registry, source_line } = site;
    let module = match module {
        // Globals are being cleared at shutdown.
        Some(module) if module.is_none() => return Ok(()),
        Some(module) => module,
        None if filename.is_empty() => "<unknown>".into_value(vm),
        None => vm.call_method(filename.as_value(), name!(vm, "removesuffix"), &[".py".into_value(vm)])?,
    };
    let registry = registry.and_then(Value::unless_none).map(Value::into_ref::<Dict>).transpose();
    let registry = registry.map_err(|_| error!(vm, TypeError, "'registry' must be a dict or None"))?;
    let (text, category, warning) = match message.is_a::<Warning>() {
        true => (vm.str(&message)?.into(), message.class().to_value(), message),
        false => (message.clone(), category.clone(), vm.call(&category, &[message])?),
    };
    let key = (&text, &category, line).into_value(vm);
    if registry.as_ref().map_or(Ok(false), |registry| already_warned(vm, registry, &key, false))? {
        return Ok(());
    }
    let (action, filter) = action_for(vm, &category, &text, &module, line)?;
    let action_name = action.as_ascii().unwrap_or_default();
    if let (Some(registry), false) = (&registry, matches!(action_name, "error" | "ignore" | "always" | "all")) {
        registry.set(vm, key, true.into())?;
    }
    let is_repeat = match (action_name, registry) {
        ("error", _) => {
            return Err(warning.into_ref().map_or_else(
                |_| error!(vm, TypeError, "exceptions must derive from BaseException"),
                |warning| vm.raise(warning),
            ));
        }
        ("ignore", _) => true,
        ("always" | "all" | "default", _) | ("module", None) => false,
        ("once", registry) => {
            let registry = registry.map_or_else(|| setting(vm, name!(vm, "onceregistry"), "a dict"), Ok)?;
            already_warned(vm, &registry, &(&text, &category).into_value(vm), true)?
        }
        ("module", Some(registry)) => already_warned(vm, &registry, &(&text, &category, 0).into_value(vm), true)?,
        _ => raise!(
            vm,
            RuntimeError,
            "Unrecognized action ({}) in warnings.filters:\n {}",
            vm.repr(action.as_value())?,
            vm.repr(&filter)?
        ),
    };
    if is_repeat {
        return Ok(());
    }
    if !vm.threads().is_finalizing() {
        _ = vm.import("warnings").map(Some).or_else(Error::catch::<ImportError, _>)?;
    }
    let Some(show) = python_attribute(vm, name!(vm, "_showwarnmsg"))? else {
        let class = vm.str(&vm.getattr(&category, name!(vm, "__name__"))?)?;
        vm.write_stderr(&format!("{filename}:{line}: {class}: {}\n", vm.str(&text)?));
        if let Some(source_line) = source_line {
            vm.write_stderr(&format!("  {}\n", vm.str(&source_line)?.to_string().trim_start()));
        }
        return Ok(());
    };
    if !vm.is_callable(&show) {
        raise!(vm, TypeError, "warnings._showwarnmsg() must be set to a callable");
    }
    let Some(record) = python_attribute(vm, name!(vm, "WarningMessage"))? else {
        raise!(vm, RuntimeError, "unable to get warnings.WarningMessage");
    };
    let fields = [
        warning,
        category,
        filename.into(),
        line.into_value(vm),
        Value::none(),
        source_line.into_value(vm),
        source.into_value(vm),
    ];
    vm.call(&show, &[vm.call(&record, &fields)?]).map(drop)
}

impl Vm {
    /// Writes to `sys.stderr`, or to the process's own if that fails.
    pub fn write_stderr(&self, text: &str) {
        let stream = self.sys().get_str(name!(self, "stderr")).unwrap_or_default();
        if self.call_method(&stream, name!(self, "write"), &[text.into_value(self)]).is_err() {
            _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
        }
    }
}
