//! Compiling and running source and code objects.

mod interactive;
mod main_module;

use crate::boundary::*;
use crate::c_data::{or_none, sized};
use crate::files::{check_stream, remaining};
use crate::objects::checked_closure;
use krait_bytecode::code_flags::FUTURE_MASK;
use krait_modules_system::compile::Request;
use krait_syntax::Mode;
use libc::FILE;
use std::cell::RefCell;
use std::collections::BTreeMap;

#[repr(C)]
pub struct PyCompilerFlags {
    cf_flags: c_int,
    cf_feature_version: c_int,
}

/// `PyCF_IGNORE_COOKIE`: the source is UTF-8, whatever it declares.
const IGNORE_COOKIE: c_int = 0x800;
const SINGLE_INPUT: c_int = 256;
const FILE_INPUT: c_int = 257;

/// The features that the source imports from `__future__` are added to `flags`, which may be null.
unsafe fn compile(
    vm: &Vm,
    source: &[u8],
    filename: Ref<Str>,
    start: c_int,
    flags: *mut PyCompilerFlags,
    optimize: c_int,
) -> PyResult {
    let mode = match start {
        SINGLE_INPUT => Mode::Single,
        FILE_INPUT => Mode::Exec,
        258 => Mode::Eval,
        345 => Mode::FuncType,
        _ => raise!(vm, ValueError, "invalid start argument: {start}"),
    };
    let given = flags.as_ref().map_or(0, |flags| flags.cf_flags);
    let request = Request::new(vm, filename, mode).with_options(given as u32, optimize);
    let code = match str::from_utf8(source) {
        Ok(text) if given & IGNORE_COOKIE != 0 => request.compile_text(vm, text),
        _ => request.compile_bytes(vm, source),
    }?;
    if let Some((flags, code)) = flags.as_mut().zip(code.downcast::<Code>()) {
        flags.cf_flags |= (code.flags.get() & FUTURE_MASK) as c_int;
    }
    Ok(code)
}

unsafe fn evaluate(vm: &Vm, code: &Value, globals: Option<Arg>, locals: Option<Arg>) -> PyResult {
    let Some(globals) = globals.as_deref().and_then(Value::downcast::<Dict>) else {
        raise!(vm, SystemError, "globals must be a real dict");
    };
    globals.setdefault(vm, &name!(vm, "__builtins__").as_value(), &Value::from_c(vm, PyEval_GetFrameBuiltins())?)?;
    vm.audit("exec", || (code,))?;
    let code = code.downcast::<Code>().ok_or_else(|| bad_call(vm))?;
    vm.run_code(code, globals, locals.as_deref().unwrap_or(&globals.as_value()), None)
}

unsafe fn read_source(vm: &Vm, stream: *mut FILE, closes: bool) -> PyResult<Vec<u8>> {
    let source = remaining(stream).collect();
    let outcome = check_stream(vm, stream);
    if closes {
        libc::fclose(stream);
    }
    outcome.map(|()| source)
}

c_api! { vm =>
    fn Py_CompileStringObject(
        source: &'static CStr,
        filename: Of<Str>,
        start: c_int,
        flags: *mut PyCompilerFlags,
        optimize: c_int,
    ) -> Value {
        compile(vm, source.to_bytes(), filename.to_ref(), start, flags, optimize)
    }

    fn Py_CompileStringExFlags(
        source: &'static CStr,
        filename: &'static CStr,
        start: c_int,
        flags: *mut PyCompilerFlags,
        optimize: c_int,
    ) -> Value {
        compile(vm, source.to_bytes(), vm.decode_os(filename.to_bytes())?, start, flags, optimize)
    }

    fn Py_CompileStringFlags(
        source: *const c_char,
        name: *const c_char,
        start: c_int,
        flags: *mut PyCompilerFlags,
    ) -> Ptr {
        Ok(Py_CompileStringExFlags(source, name, start, flags, -1))
    }

    fn Py_CompileString(source: *const c_char, filename: *const c_char, start: c_int) -> Ptr {
        Ok(Py_CompileStringExFlags(source, filename, start, null_mut(), -1))
    }

    fn PyRun_StringFlags(
        source: &'static CStr,
        start: c_int,
        globals: Option<Arg>,
        locals: Option<Arg>,
        flags: *mut PyCompilerFlags,
    ) -> Value {
        evaluate(vm, &compile(vm, source.to_bytes(), vm.intern("<string>"), start, flags, -1)?, globals, locals)
    }

    fn PyRun_String(source: *const c_char, start: c_int, globals: Ptr, locals: Ptr) -> Ptr {
        Ok(PyRun_StringFlags(source, start, globals, locals, null_mut()))
    }

    fn PyRun_FileExFlags(
        stream: *mut FILE,
        filename: &'static CStr,
        start: c_int,
        globals: Option<Arg>,
        locals: Option<Arg>,
        closes: bool,
        flags: *mut PyCompilerFlags,
    ) -> Value {
        let (source, filename) = (read_source(vm, stream, closes)?, vm.decode_os(filename.to_bytes())?);
        evaluate(vm, &compile(vm, &source, filename, start, flags, -1)?, globals, locals)
    }

    fn PyRun_FileFlags(
        stream: *mut FILE,
        filename: *const c_char,
        start: c_int,
        globals: Ptr,
        locals: Ptr,
        flags: *mut PyCompilerFlags,
    ) -> Ptr {
        Ok(PyRun_FileExFlags(stream, filename, start, globals, locals, 0, flags))
    }

    fn PyRun_FileEx(
        stream: *mut FILE,
        name: *const c_char,
        start: c_int,
        globals: Ptr,
        locals: Ptr,
        closes: c_int,
    ) -> Ptr {
        Ok(PyRun_FileExFlags(stream, name, start, globals, locals, closes, null_mut()))
    }

    fn PyRun_File(stream: *mut FILE, filename: *const c_char, start: c_int, globals: Ptr, locals: Ptr) -> Ptr {
        Ok(PyRun_FileExFlags(stream, filename, start, globals, locals, 0, null_mut()))
    }

    fn PyEval_EvalCode(code: Of<Code>, globals: Of<Dict>, locals: Option<Arg>) -> Value {
        checked_closure(vm, code, &Value::none())?;
        vm.run_code(code, globals, locals.as_deref().unwrap_or(&globals.as_value()), None)
    }

    /// `keywords` has each name and then its value.
    fn PyEval_EvalCodeEx(
        code: Of<Code>,
        globals: Of<Dict>,
        locals: Option<Arg>,
        positional: *const Ptr,
        count: c_int,
        keywords: *const Ptr,
        keyword_count: c_int,
        defaults: *const Ptr,
        default_count: c_int,
        keyword_defaults: Option<Of<Dict>>,
        closure: Option<Arg>,
    ) -> Value {
        let closure = checked_closure(vm, code, or_none(&closure))?;
        if code.parameter_count() == 0 && count == 0 && keyword_count == 0 {
            return vm.run_code(code, globals, locals.as_deref().unwrap_or(&globals.as_value()), closure);
        }
        let objects = |start: *const Ptr, count: c_int| sized(vm, start.cast::<Value>(), count as isize);
        let (function, named) = (Function::new(vm, code.to_ref(), globals.to_ref()), Dict::new(vm));
        function.closure.set(closure);
        function.defaults.set(Some(vm.new_tuple(objects(defaults, default_count)?.iter().cloned())));
        function.keyword_defaults.set(keyword_defaults.map(Obj::to_ref));
        let (pairs, _) = objects(keywords, 2 * keyword_count)?.as_chunks();
        pairs.iter().try_for_each(|[name, value]| named.set(vm, name.clone(), value.clone()))?;
        vm.call_with_dict(function.as_value(), objects(positional, count)?, Some(&named))
    }

    fn PyEval_MergeCompilerFlags(flags: *mut PyCompilerFlags) -> bool {
        (*flags).cf_flags |= vm.current_frame().map_or(0, |frame| frame.code().flags.get() & FUTURE_MASK) as c_int;
        Ok((*flags).cf_flags != 0)
    }

    fn PyEval_GetFrame() -> Ptr { Ok(vm.current_frame().map_or(null_mut(), |frame| loan(vm, &frame.object(vm)).ptr())) }
    fn PyEval_GetFrameGlobals() -> Option<Value> { Ok(vm.current_frame().map(|frame| frame.globals().to_value())) }

    fn PyEval_GetFrameBuiltins() -> Value {
        Ok(vm.current_frame().map_or(vm.builtins().as_value(), |frame| &frame.function().builtins).clone())
    }

    fn PyEval_GetFrameLocals() -> Value {
        vm.current_frame().ok_or_else(|| error!(vm, SystemError, "frame does not exist"))?.locals(vm)
    }

    /// A function's variables are copied to a dict, which lasts at least as long as its frame.
    fn PyEval_GetLocals() -> Ptr {
        let locals = Value::from_c(vm, PyEval_GetFrameLocals())?;
        if locals.reference_count() > 1 {
            return Ok(pointer(&locals));
        }
        let depth = std::iter::successors(vm.current_frame(), |frame| frame.caller()).count();
        let lent = &vm.thread_state::<LentLocals>().0;
        let _of_ended_frames = lent.borrow_mut().split_off(&(depth + 1));
        let dict = lent.borrow_mut().entry(depth).or_insert_with(|| Dict::new(vm)).clone();
        dict.clear();
        dict.update_from(vm, &locals).map(|()| lend(vm, &dict))
    }

    fn PyCompile_OpcodeStackEffect(opcode: c_int, argument: c_int) -> c_int {
        Ok(PyCompile_OpcodeStackEffectWithJump(opcode, argument, -1))
    }

    /// It fails with the largest `int`, and no exception.
    fn PyCompile_OpcodeStackEffectWithJump(opcode: c_int, argument: c_int, jump: c_int) -> c_int {
        let (function, options) = (vm.import_from("_opcode", "stack_effect")?, Dict::new(vm));
        options.define(vm, "jump", (jump >= 0).then_some(jump > 0));
        let effect = vm.call_with_dict(&function, &[opcode, argument].map(Value::small_int), Some(&options));
        Ok(effect.ok().and_then(|effect| effect.as_i64()).map_or(c_int::MAX, |effect| effect as c_int))
    }
}

/// By the depth of the frame.
#[derive(Default)]
struct LentLocals(RefCell<BTreeMap<usize, Ref<Dict>>>);
