//! `compile`, `eval`, `exec` and `__import__`.

use crate::{Config, ast};
use flag::*;
use krait_bytecode::{code_flags, local_kind};
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use krait_runtime::warnings::WarningSite;
use krait_syntax::{ErrorKind, Mode, WarningOutcome, ast::Mod};
use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;

/// The flags of `compile`, apart from those of `__future__`.
pub(crate) mod flag {
    pub const DONT_IMPLY_DEDENT: u32 = 0x200;
    pub const ONLY_AST: u32 = 0x400;
    pub const TYPE_COMMENTS: u32 = 0x1000;
    pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
    pub const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
    pub const OPTIMIZED_AST: u32 = 0x8000;
}

const KNOWN_FLAGS: u32 = code_flags::FUTURE_MASK
    | code_flags::NESTED
    | DONT_IMPLY_DEDENT
    | ONLY_AST
    | TYPE_COMMENTS
    | ALLOW_TOP_LEVEL_AWAIT
    | ALLOW_INCOMPLETE_INPUT
    | OPTIMIZED_AST;

/// The arguments of `compile`, apart from the source.
pub struct Request {
    filename: Ref<Str>,
    mode: Mode,
    flags: u32,
    optimize: u8,
    feature_version: u32,
}

impl Request {
    pub fn new(vm: &Vm, filename: Ref<Str>, mode: Mode) -> Self {
        Self { filename, mode, flags: 0, optimize: Config::of(vm).optimize, feature_version: 14 }
    }

    /// With the flags that `compile` takes, and a level of optimisation unless that is negative.
    pub fn with_options(self, flags: u32, optimize: i32) -> Self {
        Self { flags: flags & KNOWN_FLAGS, optimize: optimize.try_into().unwrap_or(self.optimize), ..self }
    }

    /// Takes on the `__future__` features of the calling code.
    fn inheriting(self, vm: &Vm) -> Self {
        let inherited = vm.current_frame().map_or(0, |frame| frame.code().flags.get() & code_flags::FUTURE_MASK);
        Self { flags: self.flags | inherited, ..self }
    }

    pub(crate) fn options(&self) -> krait_compiler::Options {
        let allow_top_level_await = self.flags & ALLOW_TOP_LEVEL_AWAIT != 0;
        krait_compiler::Options {
            future_flags: self.flags,
            optimize: self.optimize,
            allow_top_level_await,
            ..Default::default()
        }
    }

    pub fn compile_bytes(&self, vm: &Vm, source: &[u8]) -> PyResult {
        self.finish(vm, self.parse(vm, &self.decode(vm, source)?)?)
    }

    /// Like [`Request::compile_bytes`], for a script, a few of whose errors are worded or placed differently.
    pub fn compile_file(&self, vm: &Vm, source: &[u8]) -> PyResult {
        if source.contains(&0) {
            let before = String::from_utf8_lossy(source.split(|&byte| byte == 0).next().unwrap_or_default());
            let mut error = krait_syntax::Error::new(ErrorKind::Syntax, "source code cannot contain null bytes");
            (error.lineno, error.offset) = (Some(before.split('\n').count() as i32), Some(0));
            error.text = before.rsplit('\n').next().map(str::to_owned);
            return Err(self.exception(vm, *error, None));
        }
        self.compile_bytes(vm, source).inspect_err(|error| {
            let Some(details) = error.exception().as_value().downcast::<SyntaxError>() else { return };
            let text = |field: &Field<Option<Value>>| {
                field.get().and_then(|text| Some(text.downcast::<Str>()?.to_string())).unwrap_or_default()
            };
            if let Some((start, rest)) =
                text(&details.message).split_once(" on line ").filter(|(start, _)| start.starts_with("Non-UTF-8"))
            {
                details.message.set(Some(format!("{start} in file {} on line {rest}", self.filename).into_value(vm)));
            } else if text(&details.text).trim() == "\\" {
                details.offset.set(Some(Value::small_int(0)));
            }
        })
    }

    pub fn compile_text(&self, vm: &Vm, source: &str) -> PyResult {
        self.finish(vm, self.parse(vm, source)?)
    }

    /// The text of a `str` or bytes-like argument of `function`.
    pub(crate) fn source_of<'a>(
        &self,
        vm: &Vm,
        source: &'a Value,
        function: &str,
        expected: &str,
    ) -> PyResult<Cow<'a, str>> {
        if let Some(text) = source.downcast::<Str>() {
            return Ok(text.utf8(vm)?.into());
        }
        let bytes = vm
            .buffer(source)
            .map_err(|_| error!(vm, TypeError, "{function}() arg 1 must be a {expected} object"))?
            .to_vec();
        Ok(self.decode(vm, &bytes)?.into_owned().into())
    }

    fn decode<'a>(&self, vm: &Vm, source: &'a [u8]) -> PyResult<Cow<'a, str>> {
        let mut failure = None;
        let decoded = krait_syntax::decode_source(source, &mut |encoding, bytes| {
            let text = vm.decode(bytes, encoding, "strict").and_then(|text| text.utf8(vm).map(str::to_owned));
            text.map_err(|error| match vm.str(error.exception().as_value()) {
                Ok(message) if error.is::<LookupError>() || error.is::<ValueError>() => {
                    let unplaced = krait_syntax::Error::new(ErrorKind::Syntax, message.to_string());
                    Box::new(krait_syntax::Error { lineno: Some(0), offset: Some(-1), ..*unplaced })
                }
                _ => {
                    failure = Some(error);
                    krait_syntax::Error::new(ErrorKind::Callback, "")
                }
            })
        });
        decoded.map_err(|error| failure.unwrap_or_else(|| self.exception(vm, *error, None)))
    }

    pub(crate) fn parse(&self, vm: &Vm, source: &str) -> PyResult<Mod> {
        vm.audit("compile", || (vm.new_bytes(source.as_bytes()).ok(), &self.filename))?;
        let options = krait_syntax::Options {
            barry_as_flufl: self.flags & code_flags::FUTURE_BARRY_AS_BDFL != 0,
            type_comments: self.flags & TYPE_COMMENTS != 0,
            allow_incomplete_input: self.flags & ALLOW_INCOMPLETE_INPUT != 0,
            dont_imply_dedent: self.flags & DONT_IMPLY_DEDENT != 0,
            feature_version: self.feature_version,
            max_int_digits: vm.max_str_digits().get(),
        };
        self.run_on_source(vm, Some(source), |warn| krait_syntax::parse(source, self.mode, &options, warn))
    }

    /// The code for a tree, or the tree's objects if those were asked for.
    fn finish(&self, vm: &Vm, mut tree: Mod) -> PyResult {
        if self.flags & ONLY_AST != 0 {
            self.run_stage(vm, |_| {
                krait_compiler::preprocess(&mut tree, &self.options(), self.flags & OPTIMIZED_AST != 0)
            })?;
            return ast::to_object(vm, &tree);
        }
        let unit = self.run_stage(vm, |warn| krait_compiler::compile(tree, &self.options(), warn))?;
        Code::from_unit(vm, &unit, &self.filename).map(Value::from)
    }

    /// Runs part of the front end, issuing its warnings and raising its error.
    pub(crate) fn run_stage<T>(
        &self,
        vm: &Vm,
        stage: impl FnOnce(krait_syntax::WarningHandler) -> krait_syntax::Result<T>,
    ) -> PyResult<T> {
        self.run_on_source(vm, None, stage)
    }

    fn run_on_source<T>(
        &self,
        vm: &Vm,
        source: Option<&str>,
        stage: impl FnOnce(krait_syntax::WarningHandler) -> krait_syntax::Result<T>,
    ) -> PyResult<T> {
        let mut failure = None;
        let mut warn = |warning: krait_syntax::Warning| {
            let site = WarningSite {
                filename: self.filename.clone(),
                line: warning.lineno,
                module: None,
                registry: None,
                source_line: None,
            };
            match vm.warn_at(SyntaxWarning::class().to_value(), warning.message.into_value(vm), site, None) {
                Ok(()) => WarningOutcome::Continue,
                Err(error) if error.is::<SyntaxWarning>() => WarningOutcome::Escalate,
                Err(error) => {
                    failure = Some(error);
                    WarningOutcome::Abort
                }
            }
        };
        let result = krait_syntax::with_stack_down_to(vm.stack_limit, || stage(&mut warn));
        result.map_err(|error| failure.unwrap_or_else(|| self.exception(vm, *error, source)))
    }

    fn exception(&self, vm: &Vm, error: krait_syntax::Error, source: Option<&str>) -> Error {
        let krait_syntax::Error { kind, message, lineno, offset, end_lineno, end_offset, text, last_statement } = error;
        let (class, is_located) = match kind {
            ErrorKind::Syntax => (SyntaxError::class(), true),
            ErrorKind::Indentation => (IndentationError::class(), true),
            ErrorKind::Tab => (TabError::class(), true),
            ErrorKind::IncompleteInput => (IncompleteInputError::class(), true),
            ErrorKind::Recursion => (RecursionError::class(), false),
            ErrorKind::Memory => (MemoryError::class(), false),
            ErrorKind::Overflow => (OverflowError::class(), false),
            ErrorKind::Value => (ValueError::class(), false),
            ErrorKind::Type => (TypeError::class(), false),
            ErrorKind::Callback => (SystemError::class(), false),
        };
        let Some(line) = lineno.filter(|_| is_located) else { return vm.new_error(class, &[message.into_value(vm)]) };
        let text = text.or_else(|| source_line(vm, &self.filename, line));
        let error = vm.new_error(
            class,
            &[message.into_value(vm), (&self.filename, line, offset, text, end_lineno, end_offset).into_value(vm)],
        );
        if let (Some(details), Some((line, column))) =
            (error.exception().as_value().downcast::<SyntaxError>(), last_statement)
        {
            details.metadata.set(Some((line, column, source).into_value(vm)));
        }
        error
    }
}

/// A line of a source file, with its ending.
pub fn source_line(vm: &Vm, filename: &Str, line: i32) -> Option<String> {
    let contents = match crate::library::file(vm, filename) {
        Some(file) => Cow::from(file.source),
        None => {
            let path = vm.encode_os(filename).ok()?;
            let path = std::path::Path::new(std::ffi::OsStr::from_bytes(&path));
            std::fs::read(Some(path).filter(|path| path.is_file())?).ok()?.into()
        }
    };
    let mut decode = |encoding: &str, bytes: &[u8]| {
        Ok(vm.decode(bytes, encoding, "replace").map(|text| text.to_string()).unwrap_or_default())
    };
    let decoded = krait_syntax::decode_source(&contents, &mut decode);
    let contents = decoded.as_ref().map_or(&contents[..], |text| text.as_bytes());
    let line = contents.split_inclusive(|&byte| byte == b'\n').nth(usize::try_from(line.checked_sub(1)?).ok()?)?;
    Some(String::from_utf8_lossy(line).trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Runs a module's code in `globals`.
pub fn run(vm: &Vm, code: &Value, globals: &Ref<Dict>) -> PyResult {
    builtins::evaluate(vm, code, Some(globals.as_value()), None)
}

/// The globals and locals for `eval` or `exec`, which default to the caller's.
fn namespaces(vm: &Vm, globals: Option<Ref<Dict>>, locals: Option<&Value>) -> PyResult<(Ref<Dict>, Value)> {
    let frame = vm.current_frame();
    let (globals, locals) = match (globals, locals.cloned(), frame) {
        (Some(globals), locals, _) => (globals.clone(), locals.unwrap_or_else(|| globals.into())),
        (None, locals, Some(frame)) => (frame.globals().clone(), locals.map_or_else(|| frame.locals(vm), Ok)?),
        (None, _, None) => raise!(vm, SystemError, "globals and locals cannot be NULL"),
    };
    let key = name!(vm, "__builtins__").as_value();
    globals.setdefault(vm, &key, frame.map_or(vm.builtins().as_value(), |frame| &frame.function().builtins))?;
    Ok((globals, locals))
}

/// `source` if it is code, and otherwise its compilation.
fn code_of(vm: &Vm, source: &Value, mode: Mode) -> PyResult<Ref<Code>> {
    source.clone().into_ref().or_else(|_| {
        let request = Request::new(vm, name!(vm, "<string>").object().to_ref(), mode).inheriting(vm);
        let text =
            request.source_of(vm, source, if mode == Mode::Eval { "eval" } else { "exec" }, "string, bytes or code")?;
        let code =
            request.compile_text(vm, if mode == Mode::Eval { text.trim_start_matches([' ', '\t']) } else { &text })?;
        code_of(vm, &code, mode)
    })
}

fn free_variables(code: &Code) -> usize {
    code.local_kinds().iter().filter(|&kind| kind & local_kind::FREE != 0).count()
}

pub(crate) fn filename_of(vm: &Vm, path: &OsPath) -> PyResult<Ref<Str>> {
    path.object.clone().into_ref().or_else(|_| vm.decode_os(path.text.as_bytes()))
}

/// A file name for messages, which need not be encodable.
fn display_name(vm: &Vm, filename: &Value) -> PyResult<Ref<Str>> {
    match vm.fspath(filename)?.into_ref::<Str>() {
        Ok(text) if text.text().chars().any(|code| code == 0) => raise!(vm, ValueError, "embedded null character"),
        Ok(text) => Ok(text),
        Err(bytes) => filename_of(vm, &OsPath::new(vm, &bytes)?),
    }
}

#[builtin(module = "builtins")]
pub mod builtins {
    /// Compile source text or a syntax tree to a code object, or with a flag to a syntax tree.
    #[signature(source, filename, mode, flags = 0, dont_inherit = False, optimize = -1, *, _feature_version = -1)]
    fn compile(
        vm: &Vm,
        source: &Value,
        filename: &Value,
        mode: &str,
        flags: i32,
        dont_inherit: bool,
        optimize: i32,
        version: i32,
    ) -> PyResult {
        let (filename, flags) = (display_name(vm, filename)?, flags as u32);
        let only_tree = flags & ONLY_AST != 0;
        if flags & !KNOWN_FLAGS != 0 {
            raise!(vm, ValueError, "compile(): unrecognised flags");
        } else if !(-1..=2).contains(&optimize) {
            raise!(vm, ValueError, "compile(): invalid optimize value");
        }
        let mode = match mode {
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            "func_type" if only_tree => Mode::FuncType,
            "func_type" => raise!(vm, ValueError, "compile() mode 'func_type' requires flag PyCF_ONLY_AST"),
            _ if only_tree => raise!(vm, ValueError, "compile() mode must be 'exec', 'eval', 'single' or 'func_type'"),
            _ => raise!(vm, ValueError, "compile() mode must be 'exec', 'eval' or 'single'"),
        };
        let mut request = Request::new(vm, filename, mode).with_options(flags, optimize);
        request.feature_version = version.try_into().ok().filter(|_| only_tree).unwrap_or(request.feature_version);
        let request = if dont_inherit { request } else { request.inheriting(vm) };
        if !source.is_a::<ast::Node>() {
            return request.compile_text(vm, &request.source_of(vm, source, "compile", "string, bytes or AST")?);
        }
        vm.audit("compile", || (source, ()))?;
        let tree = ast::from_object(vm, source, mode)?;
        request.run_stage(vm, |_| krait_syntax::validate(&tree))?;
        request.finish(vm, tree)
    }

    /// Return the value of an expression, given as text or code.
    #[name("eval")]
    #[signature(source, /, globals = None, locals = None)]
    pub(super) fn evaluate(vm: &Vm, source: &Value, globals: Option<&Value>, locals: Option<&Value>) -> PyResult {
        if locals.is_some_and(|locals| !vm.is_mapping(locals)) {
            raise!(vm, TypeError, "locals must be a mapping");
        }
        let globals = globals.cloned().map(Value::into_ref).transpose().map_err(|other| {
            error!(
                vm,
                TypeError,
                "globals must be a {}",
                if vm.is_mapping(&other) { "real dict; try eval(expr, {}, mapping)" } else { "dict" }
            )
        })?;
        let (globals, locals) = namespaces(vm, globals, locals)?;
        let code = code_of(vm, source, Mode::Eval)?;
        vm.audit("exec", || (&code,))?;
        if free_variables(&code) > 0 {
            raise!(vm, TypeError, "code object passed to eval() may not contain free variables");
        }
        vm.run_code(&code, &globals, &locals, None)
    }

    /// Run statements, given as text or code.
    #[signature(source, /, globals = None, locals = None, *, closure = None)]
    fn exec(
        vm: &Vm,
        source: &Value,
        globals: Option<&Value>,
        locals: Option<&Value>,
        closure: Option<&Value>,
    ) -> PyResult<()> {
        let globals = globals.cloned().map(Value::into_ref).transpose();
        let globals = globals
            .map_err(|other| error!(vm, TypeError, "exec() globals must be a dict, not {}", other.type_name()))?;
        if let Some(locals) = locals.filter(|locals| !vm.is_mapping(locals)) {
            raise!(vm, TypeError, "locals must be a mapping or None, not {}", locals.type_name());
        } else if closure.is_some() && !source.is_a::<Code>() {
            raise!(vm, TypeError, "closure can only be used when source is a code object");
        }
        let (globals, locals) = namespaces(vm, globals, locals)?;
        let code = code_of(vm, source, Mode::Exec)?;
        let cells = closure.and_then(Value::exact::<Tuple>).filter(|cells| cells.iter().all(Value::is_a::<CellObject>));
        match free_variables(&code) {
            0 if closure.is_some() => raise!(vm, TypeError, "cannot use a closure with this code object"),
            count if count != cells.map_or(0, |cells| cells.len()) => {
                raise!(vm, TypeError, "code object requires a closure of exactly length {count}")
            }
            _ => vm.audit("exec", || (&code,))?,
        }
        vm.run_code(&code, &globals, &locals, cells.map(Obj::to_ref)).map(drop)
    }

    /// Import a module, as the import statement does. Programs should prefer importlib.import_module.
    #[signature(name, globals = None, locals = None, fromlist = (), level = 0)]
    fn __import__(
        vm: &Vm,
        name: &Value,
        globals: Option<&Value>,
        _locals: Option<&Value>,
        fromlist: Option<&Value>,
        level: i32,
    ) -> PyResult {
        vm.import_at_level(name, globals, fromlist.unwrap_or(Value::none_ref()), level)
    }
}
