//! Code objects, laid out as C expects.

use crate::prelude::*;
use krait_bytecode::line_table;
use std::any::Any;
use std::cell::{Cell, OnceCell};

/// Compiled Python code.
#[builtin(name = "code", export = "PyCode_Type", weakref)]
pub struct Code {
    /// This and the other cells are the [`CodeBody`].
    pub(super) bytecode: OnceCell<Ref<Bytes>>,
    pub(super) constants: OnceCell<Ref<Tuple>>,
    pub(super) names: OnceCell<Ref<Tuple>>,
    pub(super) exception_table: OnceCell<Ref<Bytes>>,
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
    pub(super) local_names: OnceCell<Ref<Tuple>>,
    pub(super) local_kinds: OnceCell<Ref<Bytes>>,
    #[get("co_filename")]
    pub filename: Field<Ref<Str>>,
    #[get("co_name")]
    pub name: Ref<Str>,
    #[get("co_qualname")]
    pub qualname: Ref<Str>,
    pub line_table: OnceCell<Ref<Bytes>>,
    /// What tools in C have attached.
    pub c_extra: OnceCell<Box<dyn Any>>,
    /// Extensions write to fields of CPython's that lie here.
    pub c_scratch: [Cell<usize>; 6],
    /// The first constant, if it is a docstring. Defining a function needs this, and nothing of the body.
    pub docstring: Option<Value>,
    /// The body in the form that [`Hooks::decode_body`](crate::Hooks::decode_body) takes, if it did not come decoded.
    pub(super) encoded_body: &'static [u8],
}

macro_rules! code_body {
    ($($(#[$doc:meta])* $part:ident: $class:ident,)*) => {
        /// The bulk of a code object. Most of the library's functions are never called, so theirs are decoded on demand.
        #[derive(Clone)]
        pub struct CodeBody {
            $(pub $part: Ref<$class>,)*
        }

        impl Code {
            $($(#[$doc])*
            #[inline]
            pub fn $part(&self) -> &Ref<$class> {
                self.$part.get().unwrap_or_else(|| self.decoded(&self.$part))
            })*

            pub fn body(&self) -> CodeBody {
                CodeBody { $($part: self.$part().clone(),)* }
            }

            pub(super) fn install(&self, body: CodeBody) {
                $(self.$part.get_or_init(|| body.$part);)*
            }
        }
    };
}

code_body! {
    /// `co_code`. It is never executed: the first call translates it.
    bytecode: Bytes,
    constants: Tuple,
    /// Interned strings.
    names: Tuple,
    /// Interned strings: the frame's variables.
    local_names: Tuple,
    /// As many as `local_names`.
    local_kinds: Bytes,
    line_table: Bytes,
    exception_table: Bytes,
}

const _: () = assert!(16 + std::mem::offset_of!(Code, flags) == 48 && 16 + std::mem::offset_of!(Code, filename) == 112);

impl Code {
    /// No Python code runs.
    #[cold]
    fn decoded<'a, T>(&self, part: &'a OnceCell<T>) -> &'a T {
        let vm = Vm::current();
        let decode = || (vm.hooks().decode_body)(vm, self, self.encoded_body)?.prepared(vm, self.first_line);
        self.install(crate::heap::insist(vm, decode));
        part.get().expect("the body has just been installed")
    }

    /// Whether it is a function of the embedded library, and so known to be our own compiler's work.
    pub fn is_embedded(&self) -> bool {
        !self.encoded_body.is_empty()
    }

    /// The line of the instruction at `offset`, in code units.
    pub fn line_at(&self, offset: u32) -> Option<i32> {
        Some(line_table::location_at(self.line_table(), self.first_line, offset).line).filter(|&line| line >= 0)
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
