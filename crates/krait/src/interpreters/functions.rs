//! `_interpreters`.

use super::settings::Settings;
use super::sharing::{self, Fallback, NOT_SHAREABLE, Shared};
use super::{Exception, Family, INTERPRETER_ERROR, MAIN, NOT_FOUND, id_of, lock};
use krait_bytecode::{Opcode, code_flags};
use krait_modules_system::compile::{self, Request};
use krait_modules_system::imp::add_module;
use krait_modules_system::{marshal, report};
use krait_runtime::native::NativeFunction;
use krait_runtime::prelude::*;
use krait_runtime::types::SimpleNamespace;
use krait_syntax::Mode;

/// An exception, as text that another interpreter can show.
pub struct Failure {
    /// The class's `__name__`, `__qualname__` and `__module__`.
    names: [String; 3],
    message: String,
    display: String,
}

const CLASS_NAMES: [&str; 3] = ["__name__", "__qualname__", "__module__"];

impl Failure {
    pub fn of(vm: &Vm, error: &Error) -> Self {
        let exception = error.exception();
        let text = |value: PyResult| value.and_then(|value| vm.str(&value)).map(|text| text.to_string());
        let formatted = || {
            let lines = vm.call(&vm.import_from("traceback", "format_exception")?, &[exception.to_value()])?;
            vm.call_method(&"".into_value(vm), name!(vm, "join"), &[lines])
        };
        let display = vm.stop().is_none().then(|| text(formatted()).ok()).flatten();
        Self {
            names: CLASS_NAMES
                .map(|name| text(vm.getattr(&exception.class().as_value(), &vm.intern(name))).unwrap_or_default()),
            message: text(Ok(exception.to_value())).unwrap_or_default(),
            display: display.unwrap_or_else(|| report::describe_chain(vm, exception)).trim_end_matches('\n').into(),
        }
    }

    fn summary(&self) -> String {
        match (&self.names, &self.message) {
            ([_, name, module], message) if ["builtins", "__main__"].contains(&module.as_str()) => {
                format!("{name}: {message}")
            }
            ([_, name, module], message) => format!("{module}.{name}: {message}"),
        }
    }

    /// A `NotShareableError` with this as its cause.
    fn as_cause_of(&self, vm: &Vm, message: &str) -> Error {
        NOT_SHAREABLE.error(vm, message).caused_by(error!(
            vm,
            krait_runtime::Exception,
            "{}\n\n{}",
            self.summary(),
            self.display
        ))
    }
}

impl IntoValue for Failure {
    fn into_value(self, vm: &Vm) -> Value {
        let (class, fields) = (Dict::new(vm), Dict::new(vm));
        CLASS_NAMES.into_iter().zip(&self.names).for_each(|(name, text)| class.define(vm, name, text.as_str()));
        fields.define(vm, "type", SimpleNamespace::create(vm, class));
        fields.define(vm, "msg", self.message.as_str());
        fields.define(vm, "formatted", self.summary());
        fields.define(vm, "errdisplay", self.display);
        SimpleNamespace::create(vm, fields)
    }
}

fn whence_of(id: i64) -> i32 {
    if id == MAIN { _interpreters::WHENCE_RUNTIME } else { _interpreters::WHENCE_STDLIB }
}

/// The id of an interpreter that exists. With `restrict`, it must be one that this module has made.
fn existing(vm: &Vm, id: &Value, restrict: bool, action: &str) -> PyResult<i64> {
    match id_of(vm, id, "interpreter")? {
        MAIN if restrict => {
            Err(INTERPRETER_ERROR.error(vm, format_args!("cannot {action} unrecognized interpreter {MAIN}")))
        }
        MAIN => Ok(MAIN),
        id => Family::of(vm).with_child(vm, id, |_| id),
    }
}

fn dict_argument<'a>(vm: &Vm, value: &'a Value, function: &str, position: usize) -> PyResult<&'a Dict> {
    let class = if value.is_none() { "None" } else { value.type_name() };
    let mismatch = || error!(vm, TypeError, "_interpreters.{function}() argument {position} must be dict, not {class}");
    value.downcast::<Dict>().map(|dict| &**dict).ok_or_else(mismatch)
}

/// Variables on their way to another interpreter's `__main__`.
#[derive(Default)]
struct Bindings(Vec<(String, Shared)>);

impl Bindings {
    fn pack(vm: &Vm, variables: &Dict) -> PyResult<Self> {
        let pack = |(name, value): (Value, Value)| match vm.convert::<String>(&name)? {
            name if name.contains('\0') => raise!(vm, ValueError, "found embedded NULL character"),
            name => Ok((name, Shared::pack(vm, &value, Fallback::None)?)),
        };
        variables.iter().map(pack).collect::<PyResult<_>>().map(Self)
    }

    fn bind(self, vm: &Vm) -> PyResult<Ref<Module>> {
        let main = add_module(vm, "__main__");
        self.0.into_iter().try_for_each(|(name, value)| value.unpack(vm).map(|value| main.add(vm, &name, value)))?;
        Ok(main)
    }
}

/// The code of a function or a code object that can stand for a script.
fn script_code(vm: &Vm, script: &Value) -> PyResult<Option<Value>> {
    let code = script.downcast::<Function>().map(|function| function.code.get());
    let Some(code) = code.or_else(|| script.clone().into_ref::<Code>().ok()) else { return Ok(None) };
    let mut instructions = sharing::instructions(&code).peekable();
    let is_none = |index: usize| code.constants().get(index).is_some_and(Value::is_none);
    let mut returns_value = code.has_flag(code_flags::GENERATOR | code_flags::COROUTINE | code_flags::ASYNC_GENERATOR);
    while let Some((opcode, argument)) = instructions.next() {
        let is_returned = instructions.peek().is_some_and(|&(next, _)| next == Opcode::ReturnValue as u8);
        returns_value |= is_returned && !(opcode == Opcode::LoadConst as u8 && is_none(argument));
    }
    if code.parameter_count() > 0 {
        raise!(vm, ValueError, "code with args not supported");
    } else if vm.is_true(&vm.getattr(code.as_value(), name!(vm, "co_freevars"))?)? {
        raise!(vm, ValueError, "closures not supported");
    } else if returns_value {
        raise!(vm, ValueError, "code that returns a value is not a script");
    }
    Ok(Some(code.to_value()))
}

fn run_script(
    vm: &Vm,
    function: &str,
    id: &Value,
    script: &Value,
    shared: Option<&Value>,
    restrict: bool,
) -> PyResult<Option<Failure>> {
    let shared = shared.map(|shared| dict_argument(vm, shared, function, 3)).transpose()?;
    let id = existing(vm, id, restrict, "exec code for")?;
    let request = Request::new(vm, vm.intern("<script>"), Mode::Exec);
    let code = match script.downcast::<Str>() {
        Some(text) if function != "run_func" => request.compile_text(vm, text.utf8(vm)?)?,
        _ if function != "run_string"
            && let Some(code) = script_code(vm, script)? =>
        {
            code
        }
        _ if function == "exec" && vm.has_buffer(script) => request.compile_bytes(vm, &vm.buffer(script)?)?,
        _ => raise!(vm, TypeError, "_interpreters.{function}() cannot run an object of type {}", script.type_name()),
    };
    let code = marshal::dump(vm, &code)?.to_vec();
    let bindings = shared.map_or(Ok(Bindings::default()), |shared| Bindings::pack(vm, shared))?;
    let run = move |vm: &Vm| compile::run(vm, &marshal::load_code(vm, &code)?, &bindings.bind(vm)?.dict).map(drop);
    Ok(Family::of(vm).run(vm, id, run)?.err())
}

/// A built-in such as `eval` looks at its caller's variables, so it is called from a frame that has those of `__main__`.
fn call_from_main(vm: &Vm, parts: [Value; 3]) -> PyResult {
    if !parts[0].is_a::<NativeFunction>() {
        return vm.call_with_dict(&parts[0], vm.convert::<&Tuple>(&parts[1])?, Some(vm.convert(&parts[2])?));
    }
    let template = Request::new(vm, vm.intern("<script>"), Mode::Eval).compile_text(vm, "'0'.__call__(*'1', **'2')")?;
    let part = |constant: &Value| Some(parts[constant.downcast::<Str>()?.to_string().parse::<usize>().ok()?].clone());
    let constants =
        vm.convert::<&Code>(&template)?.constants().iter().map(|constant| part(constant).unwrap_or_default());
    let keywords = Dict::new(vm);
    keywords.define(vm, "co_consts", vm.new_tuple(constants));
    let code = vm.call_with_dict(&vm.getattr(&template, name!(vm, "replace"))?, &[], Some(&keywords))?;
    compile::run(vm, &code, &add_module(vm, "__main__").dict)
}

/// Interpreters that share no objects, and so can run in parallel. See concurrent.interpreters.
#[builtin(module = "_interpreters")]
pub mod _interpreters {
    const WHENCE_UNKNOWN: i32 = 0;
    pub const WHENCE_RUNTIME: i32 = 1;
    const WHENCE_LEGACY_CAPI: i32 = 2;
    const WHENCE_CAPI: i32 = 3;
    const WHENCE_XI: i32 = 4;
    pub const WHENCE_STDLIB: i32 = 5;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        Exception::publish(vm, module, &[&INTERPRETER_ERROR, &NOT_FOUND, &NOT_SHAREABLE])
    }

    /// Return the settings called 'isolated', 'legacy' or 'empty', with any that are given by keyword changed.
    #[signature(name = "isolated", /, **overrides)]
    fn new_config(vm: &Vm, name: &str, overrides: Keywords) -> PyResult {
        Ok(Settings::named(vm, name)?.overridden(vm, &*overrides.to_dict(vm)?)?.to_value(vm))
    }

    /// Make an interpreter and return its id. With reqrefs, it ends when decref() takes its last reference.
    #[signature(config = None, *, reqrefs = False)]
    fn create(vm: &Vm, config: Option<&Value>, reqrefs: bool) -> PyResult<i64> {
        let settings = Settings::from_value(vm, config)?;
        if !settings.is_consistent() {
            return Err(INTERPRETER_ERROR.error(vm, "interpreter creation failed"));
        }
        vm.audit("cpython.PyInterpreterState_New", || vm.new_tuple([]))?;
        Family::of(vm).create(vm, settings, reqrefs)
    }

    /// Shut down an interpreter that is not running.
    #[signature(id, *, restrict = False)]
    fn destroy(vm: &Vm, id: &Value, restrict: bool) -> PyResult<()> {
        Family::of(vm).destroy(vm, existing(vm, id, restrict, "destroy")?)
    }

    /// Return the id and the origin of each interpreter.
    #[signature(*, require_ready = False)]
    fn list_all(vm: &Vm, _require_ready: bool) -> Vec<Value> {
        let children = Vec::from_iter(lock(&Family::of(vm).children).by_id.keys().copied());
        std::iter::once(MAIN).chain(children).map(|id| (id, whence_of(id)).into_value(vm)).collect()
    }

    /// Return the id and the origin of the calling interpreter.
    fn get_current(vm: &Vm) -> (i64, i32) {
        (vm.isolation().id, whence_of(vm.isolation().id))
    }

    /// Return the id and the origin of the main interpreter.
    fn get_main() -> (i64, i32) {
        (MAIN, whence_of(MAIN))
    }

    /// Return what made an interpreter, as one of the WHENCE constants.
    #[signature(id)]
    fn whence(vm: &Vm, id: &Value) -> PyResult<i32> {
        existing(vm, id, false, "").map(whence_of)
    }

    /// Return whether an interpreter is running code, other than in threads that it has started.
    #[signature(id, *, restrict = False)]
    fn is_running(vm: &Vm, id: &Value, restrict: bool) -> PyResult<bool> {
        match existing(vm, id, restrict, "check if running for")? {
            MAIN => Ok(true),
            id => Family::of(vm).with_child(vm, id, |child| child.idle.is_none()),
        }
    }

    /// Return an interpreter's settings.
    #[signature(id, *, restrict = False)]
    fn get_config(vm: &Vm, id: &Value, restrict: bool) -> PyResult {
        match if id.is_none() { vm.isolation().id } else { existing(vm, id, restrict, "get the config of")? } {
            MAIN => Ok(Settings::MAIN.to_value(vm)),
            id => Ok(Family::of(vm).with_child(vm, id, |child| child.settings)?.to_value(vm)),
        }
    }

    /// Add a reference to an interpreter. With implieslink, it ends when it has none left.
    #[signature(id, *, implieslink = False, restrict = False)]
    fn incref(vm: &Vm, id: &Value, implieslink: bool, restrict: bool) -> PyResult<()> {
        let id @ 1.. = existing(vm, id, restrict, "incref")? else { return Ok(()) };
        Family::of(vm).with_child(vm, id, |child| {
            (child.references, child.is_counted, child.is_abandoned) =
                (child.references + 1, child.is_counted || implieslink, false);
        })
    }

    /// Take a reference from an interpreter.
    #[signature(id, *, restrict = False)]
    fn decref(vm: &Vm, id: &Value, restrict: bool) -> PyResult<()> {
        let (family, id @ 1..) = (Family::of(vm), existing(vm, id, restrict, "decref")?) else { return Ok(()) };
        let ends_now = family.with_child(vm, id, |child| {
            child.references = child.references.saturating_sub(1);
            child.is_abandoned = child.is_counted && child.references == 0;
            child.is_abandoned && child.idle.is_some()
        })?;
        if ends_now { family.destroy(vm, id) } else { Ok(()) }
    }

    /// Bind shareable values in an interpreter's __main__.
    #[name("set___main___attrs")]
    #[signature(id, updates, *, restrict = False)]
    fn set_main_attributes(vm: &Vm, id: &Value, updates: &Value, restrict: bool) -> PyResult<()> {
        let updates = dict_argument(vm, updates, "set___main___attrs", 2)?;
        let id = existing(vm, id, restrict, "update __main__ for")?;
        if updates.is_empty() {
            raise!(vm, ValueError, "arg 2 must be a non-empty dict");
        }
        let bindings = Bindings::pack(vm, updates)?;
        let bound = Family::of(vm).run(vm, id, |vm| bindings.bind(vm).map(drop))?;
        bound.map_err(|failure| failure.as_cause_of(vm, "failed to apply namespace to __main__"))
    }

    /// Run source, a code object or a plain function in an interpreter's __main__. Return a description of any exception.
    #[signature(id, code, shared, *, restrict = False)]
    fn exec(vm: &Vm, id: &Value, code: &Value, shared: Option<&Value>, restrict: bool) -> PyResult<Option<Failure>> {
        run_script(vm, "exec", id, code, shared, restrict)
    }

    /// Like exec(), for source only.
    #[signature(id, script, shared, *, restrict = False)]
    fn run_string(
        vm: &Vm,
        id: &Value,
        script: &Value,
        shared: Option<&Value>,
        restrict: bool,
    ) -> PyResult<Option<Failure>> {
        run_script(vm, "run_string", id, script, shared, restrict)
    }

    /// Like exec(), for a function or a code object only.
    #[signature(id, func, shared, *, restrict = False)]
    fn run_func(
        vm: &Vm,
        id: &Value,
        func: &Value,
        shared: Option<&Value>,
        restrict: bool,
    ) -> PyResult<Option<Failure>> {
        run_script(vm, "run_func", id, func, shared, restrict)
    }

    /// Call a copy of a callable in an interpreter. Return a copy of its result, and a description of any exception.
    #[signature(id, callable, args = None, kwargs = None, *, preserve_exc = False, restrict = False)]
    fn call(
        vm: &Vm,
        id: &Value,
        callable: &Value,
        args: Option<Ref<Tuple>>,
        kwargs: Option<Ref<Dict>>,
        _preserve_exc: bool,
        restrict: bool,
    ) -> PyResult<(Value, Option<Failure>)> {
        let id = existing(vm, id, restrict, "make a call in")?;
        if !vm.is_callable(callable) {
            raise!(vm, TypeError, "expected a callable, got {}", vm.repr(callable)?);
        }
        let pack = |value: &Value| Shared::pack(vm, value, Fallback::Pickle);
        let (callable, args) = (pack(callable)?, pack(args.unwrap_or_else(|| vm.new_tuple([])).as_value())?);
        let kwargs = kwargs.filter(|kwargs| !kwargs.is_empty()).map(|kwargs| pack(kwargs.as_value())).transpose()?;
        // What is being copied, if that is what fails.
        let mut stage = None;
        let outcome = Family::of(vm).run(vm, id, |vm| {
            let mut unpack = |name, shared: Shared| {
                stage = Some(name);
                shared.unpack(vm)
            };
            let [callable, args] = [unpack("func", callable)?, unpack("args", args)?];
            let kwargs = kwargs.map_or_else(|| Ok(Dict::new(vm).into()), |kwargs| unpack("kwargs", kwargs))?;
            stage = None;
            let result = call_from_main(vm, [callable, args, kwargs])?;
            stage = Some("result");
            Shared::pack(vm, &result, Fallback::Pickle)
        })?;
        match (outcome, stage) {
            (Ok(result), _) => Ok((result.unpack(vm)?, None)),
            (Err(failure), None) => Ok((Value::none(), Some(failure))),
            (Err(failure), Some(stage)) => Err(failure.as_cause_of(vm, &format!("{stage} not shareable"))),
        }
    }

    /// Return whether objects of this one's type can go to another interpreter without being pickled.
    #[signature(obj)]
    fn is_shareable(vm: &Vm, obj: &Value) -> bool {
        sharing::is_shareable(vm, obj)
    }

    /// Describe an exception as exec() would.
    #[signature(exc = None)]
    fn capture_exception(vm: &Vm, exc: Option<Ref<BaseException>>) -> Option<Failure> {
        exc.map(|exception| Failure::of(vm, &Error::resume(exception)))
    }
}
