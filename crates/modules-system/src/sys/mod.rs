//! `sys`.

mod attributes;

use crate::{Config, report};
pub use attributes::{COPYRIGHT, VERSION, add_constants, add_system_texts, banner, flags, multiarch};
use krait_runtime::heap::MAX_SMALL_SIZE;
use krait_runtime::prelude::*;
use std::time::Duration;

/// The size of the collector's links in CPython, which `getsizeof` adds.
const COLLECTOR_OVERHEAD: isize = 16;

fn run_breakpoint_hook(vm: &Vm, setting: &str, args: Args) -> PyResult {
    let (module, name) = setting.rsplit_once('.').unwrap_or(("builtins", setting));
    match vm.import_from(module, name) {
        Ok(hook) => vm.call_args(&hook, args),
        Err(error) if module.is_empty() || error.is::<ImportError>() || error.is::<AttributeError>() => {
            let message = format!("Ignoring unimportable $PYTHONBREAKPOINT: \"{setting}\"");
            vm.warn(RuntimeWarning::class(), &message, 0).map(|()| Value::none())
        }
        Err(error) => Err(error),
    }
}

/// The interpreter's own state and settings.
#[builtin(module = "sys")]
#[allow(clippy::module_inception)]
pub mod sys {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        for hook in ["breakpointhook", "displayhook", "excepthook", "unraisablehook"] {
            module.add(vm, &format!("__{hook}__"), module.dict.get_str(&vm.intern(hook)));
        }
        let jit = Module::new(vm, "sys._jit".into_value(vm));
        jit::MODULE.populate(vm, &jit)?;
        module.add(vm, "_jit", jit);
        attributes::add_settings(vm, module, Config::of(vm))
    }

    /// Add a function that is told of each auditing event.
    #[signature(hook)]
    fn addaudithook(vm: &Vm, hook: Value) -> PyResult<()> {
        let allowed =
            vm.audit("sys.addaudithook", || vm.new_tuple([])).map(Some).or_else(Error::catch::<Exception, _>)?;
        allowed.inspect(|()| vm.add_audit_hook(hook));
        Ok(())
    }

    /// Raise an auditing event.
    fn audit(vm: &Vm, event: &str, args: &[Value]) -> PyResult<()> {
        if event.contains('\0') {
            raise!(vm, ValueError, "embedded null character");
        }
        vm.audit(event, || vm.new_tuple(args.iter().cloned()))
    }

    /// Enter the debugger that $PYTHONBREAKPOINT names, which by default is pdb.
    fn breakpointhook(vm: &Vm, args: Args) -> PyResult {
        let setting = std::env::var("PYTHONBREAKPOINT")
            .ok()
            .filter(|setting| Config::of(vm).use_environment && !setting.is_empty());
        match setting.as_deref().unwrap_or("pdb.set_trace") {
            "0" => Ok(Value::none()),
            setting => run_breakpoint_hook(vm, setting, args),
        }
    }

    /// Print a value other than None, and keep it in builtins._.
    fn displayhook(vm: &Vm, object: &Value) -> PyResult<()> {
        if object.is_none() {
            return Ok(());
        }
        vm.builtins().define(vm, "_", ());
        let stream = report::sys_attribute(vm, "stdout").ok_or_else(|| error!(vm, RuntimeError, "lost sys.stdout"))?;
        let (text, write) =
            (vm.repr(object)?, |text: Ref<Str>| vm.call_method(&stream, name!(vm, "write"), &[text.into()]));
        if write(text.clone()).map(Some).or_else(Error::catch::<UnicodeEncodeError, _>)?.is_none() {
            let encoding = vm.str(&vm.getattr(&stream, name!(vm, "encoding"))?)?.to_string();
            write(vm.decode(&vm.encode(&text, &encoding, "backslashreplace")?, &encoding, "strict")?)?;
        }
        write(vm.new_str("\n"))?;
        vm.builtins().define(vm, "_", object);
        Ok(())
    }

    /// Print an exception and its traceback to sys.stderr.
    fn excepthook(vm: &Vm, _exctype: &Value, value: &Value, traceback: Value) {
        if let Some(exception) = value.downcast::<BaseException>().filter(|exception| exception.traceback.is_none()) {
            exception.traceback.set(Some(traceback).filter(|traceback| traceback.type_name() == "traceback"));
        }
        report::display(vm, value, None);
    }

    /// Print an exception that could not be raised.
    fn unraisablehook(vm: &Vm, unraisable: &Value) -> PyResult<()> {
        let fields = unraisable.downcast::<Tuple>().filter(|_| unraisable.is_a::<report::UnraisableHookArgs>());
        let Some(fields) = fields.and_then(|fields| fields.first_chunk()) else {
            raise!(vm, TypeError, "sys.unraisablehook argument type must be UnraisableHookArgs");
        };
        report::display_unraisable(vm, fields)
    }

    /// Return the exception that is being handled, or None.
    fn exception(vm: &Vm) -> Option<Ref<BaseException>> {
        vm.handled_exception()
    }

    /// Return the (class, exception, traceback) that is being handled.
    fn exc_info(vm: &Vm) -> Ref<Tuple> {
        vm.new_tuple(vm.handled_exception().as_ref().map(report::triple).unwrap_or_default())
    }

    /// Raise SystemExit.
    #[signature(status = None, /)]
    fn exit(vm: &Vm, status: Option<&Value>) -> PyResult<()> {
        let arguments = status
            .map_or(&[][..], |status| status.downcast::<Tuple>().map_or(std::slice::from_ref(status), |items| items));
        Err(vm.new_error(SystemExit::class(), arguments))
    }

    /// Return the encoding that str.encode uses by default.
    fn getdefaultencoding() -> &'static str {
        "utf-8"
    }

    /// Return the encoding of file names.
    fn getfilesystemencoding(vm: &Vm) -> Ref<Str> {
        vm.intern(vm.file_system_encoding())
    }

    /// Return the error handler for file names.
    fn getfilesystemencodeerrors() -> &'static str {
        "surrogateescape"
    }

    /// Return the one shared string that equals this one.
    fn intern(vm: &Vm, string: &Obj<Str>) -> PyResult<Ref<Str>> {
        if !string.as_value().is_exactly::<Str>() {
            raise!(vm, TypeError, "can't intern subclass of string");
        }
        Ok(vm.intern_str(string))
    }

    /// Return whether a string is interned.
    fn _is_interned(string: &Str) -> bool {
        string.is_interned()
    }

    /// Return the number of references to an object.
    fn getrefcount(object: &Value) -> u32 {
        object.reference_count()
    }

    /// Return the number of blocks of memory in use.
    fn getallocatedblocks(vm: &Vm) -> usize {
        vm.heap().live_blocks()
    }

    /// Return an object's size in bytes.
    #[signature(object, default)]
    fn getsizeof(vm: &Vm, object: &Value, default: Option<Value>) -> PyResult {
        let size = vm.call_special(object, name!(vm, "__sizeof__"), &[]).and_then(|size| match size {
            Some(size) if size.is_a::<Int>() => vm.to_isize(&size),
            Some(_) => raise!(vm, TypeError, "an integer is required"),
            None => raise!(vm, TypeError, "Type {} doesn't define __sizeof__", object.type_name()),
        });
        let is_collected = object.class().has_flag(krait_runtime::class::flags::HAVE_GC);
        match size {
            Ok(..0) => raise!(vm, ValueError, "__sizeof__() should return >= 0"),
            Ok(size) => Ok((size as i128 + if is_collected { COLLECTOR_OVERHEAD as i128 } else { 0 }).into_value(vm)),
            Err(error) => default.filter(|_| error.is::<TypeError>()).ok_or(error),
        }
    }

    /// Return the greatest depth of Python calls.
    fn getrecursionlimit(vm: &Vm) -> i32 {
        vm.recursion_limit.get()
    }

    /// Set the greatest depth of Python calls.
    fn setrecursionlimit(vm: &Vm, limit: i32) -> PyResult<()> {
        let depth = vm.recursion_limit.get() - vm.recursion_remaining.get();
        if limit < 1 {
            raise!(vm, ValueError, "recursion limit must be greater or equal than 1");
        } else if depth >= limit {
            raise!(
                vm,
                RecursionError,
                "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
            );
        }
        vm.interpreter().recursion_limit.set(limit);
        vm.for_each_thread(|_, thread| thread.set_recursion_limit(limit));
        Ok(())
    }

    /// Return the most digits that a conversion between int and str may have.
    fn get_int_max_str_digits(vm: &Vm) -> usize {
        vm.max_str_digits().get()
    }

    /// Limit the digits of conversions between int and str; 0 lifts the limit.
    #[signature(maxdigits)]
    fn set_int_max_str_digits(vm: &Vm, maxdigits: i32) -> PyResult<()> {
        if maxdigits != 0 && maxdigits < 640 {
            raise!(vm, ValueError, "maxdigits must be 0 or larger than 640");
        }
        vm.max_str_digits().set(maxdigits as usize);
        Ok(())
    }

    /// Return how many seconds a thread runs while another waits.
    fn getswitchinterval(vm: &Vm) -> f64 {
        vm.threads().switch_interval().as_secs_f64()
    }

    /// Set how many seconds a thread runs while another waits.
    fn setswitchinterval(vm: &Vm, interval: f64) -> PyResult<()> {
        if interval <= 0.0 {
            raise!(vm, ValueError, "switch interval must be strictly positive");
        }
        vm.threads().set_switch_interval(Duration::from_micros(((interval * 1e6) as u64).max(1)));
        Ok(())
    }

    /// Return whether the interpreter is shutting down.
    fn is_finalizing(vm: &Vm) -> bool {
        vm.threads().is_finalizing()
    }

    /// Return whether threads take turns under a lock, as they always do.
    fn _is_gil_enabled() -> bool {
        true
    }

    /// Return whether a debugger can attach from outside, which it cannot.
    fn is_remote_debug_enabled() -> bool {
        false
    }

    /// Return a dict of each thread's innermost frame.
    fn _current_frames(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_frames", || vm.new_tuple([]))?;
        per_thread(vm, |thread| Some(thread.current_frame()?.object(vm)))
    }

    /// Return a dict of the exception that each thread is handling.
    fn _current_exceptions(vm: &Vm) -> PyResult<Ref<Dict>> {
        vm.audit("sys._current_exceptions", || vm.new_tuple([]))?;
        per_thread(vm, |thread| Some(thread.handled_exception().into_value(vm)))
    }

    /// Forget what has been looked up in classes.
    fn _clear_internal_caches(vm: &Vm) {
        Object::class().invalidate(vm);
    }

    /// A deprecated name for _clear_internal_caches.
    fn _clear_type_cache(vm: &Vm) -> PyResult<()> {
        let message = "sys._clear_type_cache() is deprecated and scheduled for removal in a future version. \
                       Use sys._clear_internal_caches() instead.";
        vm.warn(DeprecationWarning::class(), message, 1).map(|()| _clear_internal_caches(vm))
    }

    /// Remove the __dict__ and __weakref__ descriptors from a class that is being replaced.
    fn _clear_type_descriptors(vm: &Vm, class: &Obj<Type>) -> PyResult<()> {
        if class.has_flag(krait_runtime::class::flags::IMMUTABLE) {
            raise!(vm, TypeError, "argument is immutable");
        }
        for name in [name!(vm, "__dict__"), name!(vm, "__weakref__")] {
            class.dict(vm).remove(vm, &name.as_value())?;
        }
        class.invalidate(vm);
        Ok(())
    }

    /// Return the processor count that -X cpu_count sets, or -1.
    fn _get_cpu_count_config(vm: &Vm) -> i32 {
        Config::of(vm).cpu_count.unwrap_or(-1)
    }

    /// Return whether an object is exempt from reference counting.
    fn _is_immortal(op: &Value) -> bool {
        op.header().is_none_or(|header| header.is_immortal())
    }

    /// Describe the heap's size classes on standard error.
    pub fn _debugmallocstats(vm: &Vm) {
        let classes = vm.heap().size_classes();
        let mut text = format!("Small block threshold = {MAX_SMALL_SIZE}, in {} size classes.\n\n", classes.len());
        text += " size   pages   blocks in use   free blocks\n";
        for (size, [pages, used, free]) in classes {
            text += &format!("{size:5} {pages:7} {used:15} {free:13}\n");
        }
        text += &format!("\n{} bytes in all, with the large blocks\n", vm.heap().bytes_in_use());
        _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
    }

    /// Raise ValueError: perf is told of compiled code by -X perf, and of nothing else.
    fn activate_stack_trampoline(vm: &Vm, _backend: &Str) -> PyResult<()> {
        raise!(vm, ValueError, "perf trampoline not available")
    }

    /// Do nothing: no trampoline is ever active.
    fn deactivate_stack_trampoline() {}

    /// Return False: no trampoline is ever active.
    fn is_stack_trampoline_active() -> bool {
        false
    }

    /// Report an exception as if it had ended the program.
    fn _report_uncaught(vm: &Vm, exception: Ref<BaseException>) -> PyResult<()> {
        report::uncaught(vm, &exception)
    }

    /// Run the plain interactive prompt.
    fn _baserepl(vm: &Vm) -> PyResult {
        vm.call(&vm.import_from("_krait_prompt", "run_basic")?, &[])
    }
}

fn per_thread(vm: &Vm, value: impl Fn(&Vm) -> Option<Value>) -> PyResult<Ref<Dict>> {
    let (dict, mut entries) = (Dict::new(vm), Vec::new());
    vm.for_each_thread(|ident, thread| entries.extend(value(thread).map(|value| (ident.into_value(vm), value))));
    entries.into_iter().try_for_each(|(ident, value)| dict.set(vm, ident, value)).map(|()| dict)
}

/// The state of CPython's experimental JIT, which programs consult to allow for its quirks. Krait's JIT is another.
#[builtin(module = "sys._jit")]
pub mod jit {
    /// Return False: CPython's JIT is not built in.
    fn is_available() -> bool {
        false
    }

    /// Return False: CPython's JIT is not in use.
    fn is_enabled() -> bool {
        false
    }

    /// Return False: CPython's JIT is not running the caller.
    fn is_active() -> bool {
        false
    }
}

/// The build's settings, for sysconfig.
#[builtin(module = "_sysconfig")]
pub mod _sysconfig {
    /// Return the settings that are compiled in.
    fn config_vars(vm: &Vm) -> Ref<Dict> {
        let settings = Dict::new(vm);
        settings.define(vm, "Py_GIL_DISABLED", 0);
        settings.define(vm, "Py_DEBUG", 0);
        settings
    }
}
