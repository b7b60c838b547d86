//! Code objects, laid out as C expects.

use crate::prelude::*;
use krait_bytecode::line_table;
use std::any::Any;
use std::cell::{Cell, OnceCell};

/// Compiled Python code.
#[builtin(name = "code", export = "PyCode_Type", weakref)]
pub struct Code {
    /// `co_code`. It is never executed: the first call translates it.
    #[get("co_code")]
    #[get("_co_code_adaptive")]
    pub bytecode: Ref<Bytes>,
    #[get("co_consts")]
    pub constants: Ref<Tuple>,
    /// Interned strings.
    #[get("co_names")]
    pub names: Ref<Tuple>,
    #[get("co_exceptiontable")]
    pub exception_table: Ref<Bytes>,
    #[get("co_flags")]
    pub flags: Cell<u32>,
    #[get("co_argcount")]
    pub arg_count: u32,
    #[get("co_posonlyargcount")]
    pub posonly_arg_count: u32,
    #[get("co_kwonlyargcount")]
    pub kwonly_arg_count: u32,
    #[get("co_stacksize")]
    pub stack_size: u32,
    #[get("co_firstlineno")]
    pub first_line: i32,
    /// The interpreter's quick way to its translation; null before the first call.
    pub entry: Cell<*const ()>,
    /// Owns what `entry` points to.
    pub translation: OnceCell<Box<dyn Any>>,
    /// Interned strings: the frame's variables.
    pub local_names: Ref<Tuple>,
    /// As many as `local_names`.
    pub local_kinds: Ref<Bytes>,
    #[get("co_filename")]
    pub filename: Field<Ref<Str>>,
    #[get("co_name")]
    pub name: Ref<Str>,
    #[get("co_qualname")]
    pub qualname: Ref<Str>,
    #[get("co_linetable")]
    pub line_table: Ref<Bytes>,
    /// Extensions write to fields of CPython's that lie here.
    pub c_scratch: [Cell<usize>; 8],
}

const _: () = assert!(16 + std::mem::offset_of!(Code, flags) == 48 && 16 + std::mem::offset_of!(Code, filename) == 112);

impl Code {
    /// The line of the instruction at `offset`, in code units.
    pub fn line_at(&self, offset: u32) -> Option<i32> {
        Some(line_table::location_at(&self.line_table, self.first_line, offset).line).filter(|&line| line >= 0)
    }

    /// `*args` and `**kwargs` count as one each.
    pub fn parameter_count(&self) -> u32 {
        use krait_bytecode::code_flags::{VARARGS, VARKEYWORDS};
        self.arg_count + self.kwonly_arg_count + (self.flags.get() & (VARARGS | VARKEYWORDS)).count_ones()
    }

    #[inline(always)]
    pub fn has_flag(&self, flag: u32) -> bool {
        self.flags.get() & flag != 0
    }
}
