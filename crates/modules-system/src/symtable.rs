//! `_symtable`: the compiler's scopes as objects.

use crate::compile::{Request, filename_of};
use krait_compiler::symbols::{Binding, ScopeId, ScopeKind, Symbol, SymbolTable, usage};
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use krait_syntax::Mode;

/// One scope and its names.
#[builtin(name = "symtable entry")]
pub struct Entry {
    #[get]
    name: Ref<Str>,
    #[get("type")]
    kind: u32,
    #[get]
    lineno: i32,
    #[get]
    nested: bool,
    #[get]
    symbols: Ref<Dict>,
    #[get]
    varnames: Ref<List>,
    #[get]
    children: Ref<List>,
}

#[builtin]
impl Entry {
    #[getter]
    fn id(this: &Value) -> u64 {
        this.id()
    }

    fn __repr__(this: &Obj<Self>) -> String {
        format!("<symtable entry {}({}), line {}>", this.name, this.as_value().id(), this.lineno)
    }
}

fn entry(vm: &Vm, table: &SymbolTable, id: ScopeId) -> PyResult {
    vm.check_stack(" during compilation")?;
    let (scope, symbols) = (&table.scopes[id], Dict::new(vm));
    scope.symbols.iter().for_each(|(name, symbol)| symbols.define(vm, name, symbol.packed()));
    let children = scope.children.iter().map(|&child| entry(vm, table, child)).collect::<PyResult<Vec<_>>>()?;
    let entry = Entry {
        name: vm.intern(&scope.name),
        kind: scope.kind as u32,
        lineno: scope.span.lineno,
        nested: scope.is_nested,
        symbols,
        varnames: vm.new_list(scope.parameters.iter().map(|name| vm.intern(name).into())),
        children: vm.new_list(children),
    };
    Ok(entry.into_value(vm))
}

/// The compiler's symbol tables.
#[builtin(module = "_symtable")]
pub mod _symtable {
    const USE: u32 = usage::USE;
    const DEF_GLOBAL: u32 = usage::GLOBAL;
    const DEF_NONLOCAL: u32 = usage::NONLOCAL;
    const DEF_LOCAL: u32 = usage::LOCAL;
    const DEF_PARAM: u32 = usage::PARAM;
    const DEF_TYPE_PARAM: u32 = usage::TYPE_PARAM;
    const DEF_FREE_CLASS: u32 = usage::FREE_CLASS;
    const DEF_IMPORT: u32 = usage::IMPORT;
    const DEF_BOUND: u32 = usage::BOUND;
    const DEF_ANNOT: u32 = usage::ANNOTATED;
    const DEF_COMP_ITER: u32 = usage::COMP_ITER;
    const DEF_COMP_CELL: u32 = usage::COMP_CELL;
    const TYPE_FUNCTION: u32 = ScopeKind::Function as u32;
    const TYPE_CLASS: u32 = ScopeKind::Class as u32;
    const TYPE_MODULE: u32 = ScopeKind::Module as u32;
    const TYPE_ANNOTATION: u32 = ScopeKind::Annotation as u32;
    const TYPE_TYPE_ALIAS: u32 = ScopeKind::TypeAlias as u32;
    const TYPE_TYPE_PARAMETERS: u32 = ScopeKind::TypeParameters as u32;
    const TYPE_TYPE_VARIABLE: u32 = ScopeKind::TypeVariable as u32;
    const LOCAL: u32 = Binding::Local as u32;
    const GLOBAL_EXPLICIT: u32 = Binding::GlobalExplicit as u32;
    const GLOBAL_IMPLICIT: u32 = Binding::GlobalImplicit as u32;
    const FREE: u32 = Binding::Free as u32;
    const CELL: u32 = Binding::Cell as u32;
    const SCOPE_OFF: u32 = Symbol::BINDING_SHIFT;
    const SCOPE_MASK: u32 = 0xF;

    /// Return the outermost scope of some source.
    fn symtable(vm: &Vm, source: &Value, filename: OsPath, startstr: &str) -> PyResult {
        let mode = match startstr {
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            _ => raise!(vm, ValueError, "symtable() arg 3 must be 'exec' or 'eval' or 'single'"),
        };
        let request = Request::new(vm, filename_of(vm, &filename)?, mode);
        let tree = request.parse(vm, &request.source_of(vm, source, "symtable", "string or bytes")?)?;
        entry(
            vm,
            &request.run_stage(vm, |_| krait_compiler::symbol_table(&tree, &request.options()))?,
            SymbolTable::MODULE,
        )
    }
}
