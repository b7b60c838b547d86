//! `_opcode`: the properties of instructions, for `dis`.

use krait_bytecode::{Intrinsic1, Intrinsic2, Opcode, Operand, SpecialMethod};
use krait_runtime::prelude::*;

/// The names in C of the arguments of `BINARY_OP`, without the in-place forms.
const OPERATOR_NAMES: [&str; 13] = [
    "ADD",
    "AND",
    "FLOOR_DIVIDE",
    "LSHIFT",
    "MATRIX_MULTIPLY",
    "MULTIPLY",
    "REMAINDER",
    "OR",
    "POWER",
    "RSHIFT",
    "SUBTRACT",
    "TRUE_DIVIDE",
    "XOR",
];

fn lookup(number: i32) -> Option<Opcode> {
    Opcode::from_number(number.try_into().ok()?)
}

fn operand(number: i32) -> Operand {
    lookup(number).map_or(Operand::Unused, Opcode::operand)
}

fn names<'a>(vm: &Vm, names: impl IntoIterator<Item = &'a str>) -> Vec<Value> {
    names.into_iter().map(|name| name.into_value(vm)).collect()
}

/// The properties of bytecode instructions.
#[builtin(module = "_opcode")]
pub mod _opcode {
    const ENABLE_SPECIALIZATION: i32 = 0;
    const ENABLE_SPECIALIZATION_FT: i32 = 0;

    /// Return how much an instruction changes the depth of the stack.
    #[signature(opcode, oparg = None, /, *, jump = None)]
    fn stack_effect(vm: &Vm, opcode: i32, oparg: Option<i32>, jump: Option<&Value>) -> PyResult<i64> {
        let Some(jumps) = jump.map_or(Some(true), Value::as_bool) else {
            raise!(vm, ValueError, "stack_effect: jump must be False, True or None")
        };
        let Some(opcode) = lookup(opcode) else { raise!(vm, ValueError, "invalid opcode or oparg") };
        Ok(opcode.stack_effect(oparg.unwrap_or(0) as u32, jumps))
    }

    /// Return whether a number is an opcode.
    #[signature(opcode)]
    fn is_valid(opcode: i32) -> bool {
        lookup(opcode).is_some()
    }

    /// Return whether an opcode uses its argument.
    #[signature(opcode)]
    fn has_arg(opcode: i32) -> bool {
        operand(opcode) != Operand::Unused
    }

    /// Return whether an opcode's argument names a constant.
    #[signature(opcode)]
    fn has_const(opcode: i32) -> bool {
        operand(opcode) == Operand::Const
    }

    /// Return whether an opcode's argument indexes co_names.
    #[signature(opcode)]
    fn has_name(opcode: i32) -> bool {
        operand(opcode) == Operand::Name
    }

    /// Return whether an opcode has a target.
    #[signature(opcode)]
    fn has_jump(opcode: i32) -> bool {
        matches!(operand(opcode), Operand::Forward | Operand::Backward)
    }

    /// Return whether an opcode's argument names a cell.
    #[signature(opcode)]
    fn has_free(opcode: i32) -> bool {
        operand(opcode) == Operand::Free
    }

    /// Return whether an opcode's argument names a local variable.
    #[signature(opcode)]
    fn has_local(opcode: i32) -> bool {
        operand(opcode) == Operand::Local
    }

    /// Return whether an opcode installs an exception handler.
    #[signature(opcode)]
    fn has_exc(opcode: i32) -> bool {
        operand(opcode) == Operand::Handler
    }

    /// Return None: bytecode is never specialised in place.
    fn get_specialization_stats() {}

    /// Raise an error: compiled code is not attached to bytecode.
    #[signature(code, offset)]
    fn get_executor(vm: &Vm, _code: &Value, _offset: i32) -> PyResult<()> {
        raise!(vm, RuntimeError, "Executors not available in this build")
    }

    /// Return the (name, symbol) of each argument of BINARY_OP.
    fn get_nb_ops(vm: &Vm) -> Vec<Value> {
        let name = |op: BinaryOp| OPERATOR_NAMES.get(op.plain() as usize).unwrap_or(&"SUBSCR");
        let entry = |&op: &BinaryOp| {
            (format!("NB_{}{}", if op.is_inplace() { "INPLACE_" } else { "" }, name(op)), op.name()).into_value(vm)
        };
        BinaryOp::ALL.iter().map(entry).collect()
    }

    /// Return the name of each argument of CALL_INTRINSIC_1.
    fn get_intrinsic1_descs(vm: &Vm) -> Vec<Value> {
        names(vm, ["INTRINSIC_1_INVALID"].into_iter().chain(Intrinsic1::ALL.iter().map(|intrinsic| intrinsic.name())))
    }

    /// Return the name of each argument of CALL_INTRINSIC_2.
    fn get_intrinsic2_descs(vm: &Vm) -> Vec<Value> {
        names(vm, ["INTRINSIC_2_INVALID"].into_iter().chain(Intrinsic2::ALL.iter().map(|intrinsic| intrinsic.name())))
    }

    /// Return the name of each argument of LOAD_SPECIAL.
    fn get_special_method_names(vm: &Vm) -> Vec<Value> {
        names(vm, SpecialMethod::ALL.iter().map(|method| method.name()))
    }
}
