//! `_ast`: the syntax tree as Python objects. Its classes and conversions derive from the parser's list of nodes.

mod classes;
mod convert;
mod fields;
mod node;

use crate::compile::flag;
use classes::Classes;
use fields::{Field as _, Site};
use krait_runtime::prelude::*;
use krait_syntax::{Mode, ast::Mod};
pub use node::Node;

pub fn to_object(vm: &Vm, tree: &Mod) -> PyResult {
    tree.to_object(vm, Classes::of(vm)?)
}

pub fn from_object(vm: &Vm, object: &Value, mode: Mode) -> PyResult<Mod> {
    let classes = Classes::of(vm)?;
    let root = match mode {
        Mode::Exec => "Module",
        Mode::Single => "Interactive",
        Mode::Eval => "Expression",
        Mode::FuncType => "FunctionType",
    };
    if !vm.is_instance(object, &classes.named(vm, root))? {
        raise!(vm, TypeError, "expected {root} node, got {}", object.class().short_name());
    }
    Mod::from_object(vm, classes, object, Site { node: root, field: "" })
}

/// The classes of the syntax tree. Programs use them through ast.
#[builtin(module = "_ast", classes(Node))]
pub mod _ast {
    const PyCF_ONLY_AST: u32 = flag::ONLY_AST;
    const PyCF_TYPE_COMMENTS: u32 = flag::TYPE_COMMENTS;
    const PyCF_ALLOW_TOP_LEVEL_AWAIT: u32 = flag::ALLOW_TOP_LEVEL_AWAIT;
    const PyCF_OPTIMIZED_AST: u32 = flag::OPTIMIZED_AST | flag::ONLY_AST;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        Classes::of(vm)?.by_name.iter().try_for_each(|(name, class)| module.dict.set(vm, name, class))
    }
}
