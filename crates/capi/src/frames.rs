//! Code objects and frames, with which compiled modules also add their own lines to tracebacks.

use crate::boundary::*;
use krait_bytecode::Opcode;
use krait_bytecode::line_table::{Location, location_at};
use krait_interp::{FrameObject, Traceback};
use krait_runtime::types::{CodeBody, CodeHeading};
use std::cell::RefCell;
use std::collections::HashMap;

/// Code that raises `AssertionError`, and its table that puts all three instructions on the first line.
const FAILING_CODE: [u8; 6] =
    [Opcode::Resume as u8, 0, Opcode::LoadCommonConstant as u8, 0, Opcode::RaiseVarargs as u8, 1];
const ONE_LINE: [u8; 2] = [0x80 | 13 << 3 | 2, 0];

fn attribute<T>(vm: &Vm, object: &Obj<T>, name: &Str) -> PyResult {
    vm.getattr(&object.as_value(), name)
}

fn variable(vm: &Vm, frame: &Obj<FrameObject>, name: &Value) -> PyResult {
    if !name.is_a::<Str>() {
        raise!(vm, TypeError, "name must be str, not {}", name.type_name());
    }
    let found = vm.getitem_opt(&attribute(vm, frame, name!(vm, "f_locals"))?, name)?;
    found.map_or_else(|| Err(error!(vm, NameError, "variable {} does not exist", vm.repr(name)?)), Ok)
}

type Free = Option<unsafe extern "C" fn(*mut c_void)>;

/// The function that frees each kind of data that tools attach to code.
#[derive(Default)]
struct ExtraKinds(RefCell<Vec<Free>>);

struct Extra(*mut c_void, Free);

impl Drop for Extra {
    fn drop(&mut self) {
        // SAFETY: the function is the one for this kind of data.
        self.1.filter(|_| !self.0.is_null()).inspect(|free| unsafe { free(self.0) });
    }
}

fn extras(code: &Code) -> Option<&RefCell<HashMap<isize, Extra>>> {
    code.c_extra.get_or_init(|| Box::<RefCell<HashMap<isize, Extra>>>::default()).downcast_ref()
}

/// Variables are written through to the frame at once, so there is nothing to copy.
#[unsafe(no_mangle)]
pub extern "C" fn PyFrame_LocalsToFast(_frame: Ptr, _clear: c_int) {}

c_api! { vm =>
    fn PyFrame_FastToLocals(_frame: Ptr) -> () { Ok(()) }
    fn PyFrame_FastToLocalsWithError(_frame: Ptr) -> () { Ok(()) }
    fn PyFrame_GetLocals(frame: Of<FrameObject>) -> Value { attribute(vm, frame, name!(vm, "f_locals")) }
    fn PyFrame_GetGlobals(frame: Of<FrameObject>) -> Value { attribute(vm, frame, name!(vm, "f_globals")) }
    fn PyFrame_GetBuiltins(frame: Of<FrameObject>) -> Value { attribute(vm, frame, name!(vm, "f_builtins")) }
    fn PyFrame_GetGenerator(frame: Of<FrameObject>) -> Option<Value> {
        attribute(vm, frame, name!(vm, "f_generator")).map(Value::unless_none)
    }
    fn PyFrame_GetVar(frame: Of<FrameObject>, name: Arg) -> Value { variable(vm, frame, &name) }
    fn PyFrame_GetVarString(frame: Of<FrameObject>, name: Utf8) -> Value { variable(vm, frame, &name.into_value(vm)) }

    fn PyCode_GetVarnames(code: Of<Code>) -> Value { attribute(vm, code, name!(vm, "co_varnames")) }
    fn PyCode_GetCellvars(code: Of<Code>) -> Value { attribute(vm, code, name!(vm, "co_cellvars")) }
    fn PyCode_GetFreevars(code: Of<Code>) -> Value { attribute(vm, code, name!(vm, "co_freevars")) }
    fn PyCode_Addr2Line(code: Of<Code>, offset: c_int) -> c_int {
        Ok(u32::try_from(offset).map_or(code.first_line, |offset| code.line_at(offset / 2).unwrap_or(-1)))
    }

    fn PyCode_Addr2Location(
        code: Of<Code>,
        offset: c_int,
        line: *mut c_int,
        column: *mut c_int,
        end_line: *mut c_int,
        end_column: *mut c_int,
    ) -> Succeeded {
        let start = Location { line: code.first_line, end_line: code.first_line, column: 0, end_column: 0 };
        let at =
            u32::try_from(offset).map_or(start, |offset| location_at(code.line_table(), code.first_line, offset / 2));
        (*line, *column, *end_line, *end_column) = (at.line, at.column, at.end_line, at.end_column);
        Ok(Succeeded)
    }

    fn PyUnstable_Eval_RequestCodeExtraIndex(free: *const c_void) -> isize {
        let mut kinds = vm.state::<ExtraKinds>().0.borrow_mut();
        kinds.push(std::mem::transmute::<*const c_void, Free>(free));
        Ok(kinds.len() as isize - 1)
    }
    fn PyUnstable_Code_GetExtra(code: Of<Code>, index: isize, data: *mut *mut c_void) -> () {
        *data = extras(code).and_then(|extras| Some(extras.borrow().get(&index)?.0)).unwrap_or(null_mut());
        Ok(())
    }
    fn PyUnstable_Code_SetExtra(code: Of<Code>, index: isize, data: *mut c_void) -> () {
        let free = *vm.state::<ExtraKinds>().0.borrow().get(index as usize).ok_or_else(|| bad_call(vm))?;
        let _replaced = extras(code).and_then(|extras| extras.borrow_mut().insert(index, Extra(data, free)));
        Ok(())
    }

    fn PyUnstable_Code_New(
        arguments: c_int, keyword_only: c_int, locals: c_int, stack_size: c_int, flags: c_int, bytecode: Ptr,
        constants: Ptr, names: Ptr, variables: Ptr, free_variables: Ptr, cell_variables: Ptr, filename: Ptr, name: Ptr,
        qualname: Ptr, first_line: c_int, line_table: Ptr, exception_table: Ptr,
    ) -> Ptr {
        Ok(PyUnstable_Code_NewWithPosOnlyArgs(
            arguments, 0, keyword_only, locals, stack_size, flags, bytecode, constants, names, variables,
            free_variables, cell_variables, filename, name, qualname, first_line, line_table, exception_table,
        ))
    }

    fn PyCode_NewEmpty(filename: &'static CStr, name: Utf8, first_line: c_int) -> Ref<Code> {
        let (name, no_items, no_bytes) = (vm.new_str(name), vm.new_tuple([]), vm.new_bytes(&[])?);
        let heading = CodeHeading {
            arg_count: 0, posonly_arg_count: 0, kwonly_arg_count: 0, stack_size: 1, flags: 0, first_line,
            filename: vm.decode_os(filename.to_bytes())?, qualname: name.clone(), name,
        };
        let body = CodeBody {
            bytecode: vm.new_bytes(&FAILING_CODE)?, line_table: vm.new_bytes(&ONE_LINE)?,
            constants: no_items.clone(), names: no_items.clone(), local_names: no_items,
            local_kinds: no_bytes.clone(), exception_table: no_bytes,
        };
        heading.with_body(vm, body)
    }

    fn PyUnstable_Code_NewWithPosOnlyArgs(
        arguments: c_int, positional_only: c_int, keyword_only: c_int, locals: c_int, stack_size: c_int, flags: c_int,
        bytecode: Arg, constants: Arg, names: Arg, variables: Arg, free_variables: Arg, cell_variables: Arg,
        filename: Arg, name: Arg, qualname: Arg, first_line: c_int, line_table: Arg, exception_table: Arg,
    ) -> Value {
        let counts = [arguments, positional_only, keyword_only, locals, stack_size, flags].map(Value::small_int);
        let parts: [&Value; _] = [
            &bytecode, &constants, &names, &variables, &filename, &name, &qualname, &Value::small_int(first_line),
            &line_table, &exception_table, &free_variables, &cell_variables,
        ];
        vm.call_with(&Code::class().as_value(), &counts.iter().chain(parts).collect::<Vec<_>>())
    }

    fn PyFrame_New(_thread: *mut c_void, code: Of<Code>, globals: Of<Dict>, _locals: Ptr) -> Ref<FrameObject> {
        Ok(FrameObject::detached(vm, Function::new(vm, code.to_ref(), globals.to_ref()), code.to_ref()))
    }

    fn PyFrame_GetCode(frame: Of<FrameObject>) -> Ref<Code> { Ok(frame.code.clone()) }
    fn PyFrame_GetBack(frame: Arg) -> Option<Value> { Ok(vm.getattr(&frame, name!(vm, "f_back"))?.unless_none()) }

    fn PyCode_GetCode(code: Of<Code>) -> Ref<Bytes> { Ok(code.bytecode().clone()) }

    fn PyFrame_GetLasti(frame: Arg) -> c_int {
        Ok(vm.getattr(&frame, name!(vm, "f_lasti"))?.as_i64().unwrap_or(-1) as c_int)
    }

    fn PyFrame_GetLineNumber(frame: Arg) -> c_int {
        Ok(vm.getattr(&frame, name!(vm, "f_lineno"))?.as_i64().unwrap_or(-1) as c_int)
    }

    fn PyTraceBack_Here(frame: Of<FrameObject>) -> () {
        let error = take_pending(vm);
        let line = Some(frame.line_override.get()).filter(|&line| line != 0).unwrap_or(Traceback::LINE_OF_OFFSET);
        Traceback::prepend(vm, error.exception(), frame.to_ref(), line);
        set_pending(vm, error);
        Ok(())
    }
}
