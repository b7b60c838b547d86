//! The code objects and frames with which compiled modules add their own lines to tracebacks.

use crate::boundary::*;
use krait_bytecode::Opcode;
use krait_interp::{FrameObject, Traceback};
use krait_runtime::types::{CodeBody, CodeHeading};

/// Code that raises `AssertionError`, and its table that puts all three instructions on the first line.
const FAILING_CODE: [u8; 6] =
    [Opcode::Resume as u8, 0, Opcode::LoadCommonConstant as u8, 0, Opcode::RaiseVarargs as u8, 1];
const ONE_LINE: [u8; 2] = [0x80 | 13 << 3 | 2, 0];

c_api! { vm =>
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
