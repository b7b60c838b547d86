//! The state of one code unit, from entering its scope to its finished `CodeUnit`.

use std::{collections::BTreeSet, rc::Rc};

use foldhash::HashMap;
use krait_bytecode::{CodeUnit, Constant, Opcode, code_flags, function_attribute, local_kind, resume};
use krait_syntax::ast::{Arguments, Name, Span};

use super::{Generator, NOWHERE, annotations::Deferred, exceptions::Region, line_start};
use crate::{
    IndexSet,
    flow::{self, Listing},
    symbols::{Binding, IMPLICIT_CELLS, ScopeId, ScopeKind, Symbol, SymbolTable, usage},
};

/// Until the number of locals is known, a cell's argument indexes `Unit::cells`, or `Unit::frees` if it has this bit.
const FREE_BIT: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Signature {
    pub positional_only: usize,
    /// Includes the positional-only parameters.
    pub positional: usize,
    pub keyword_only: usize,
    pub variadic: bool,
    pub variadic_keywords: bool,
}

impl Signature {
    pub fn of(args: &Arguments) -> Self {
        Self {
            positional_only: args.posonlyargs.len(),
            positional: args.posonlyargs.len() + args.args.len(),
            keyword_only: args.kwonlyargs.len(),
            variadic: args.vararg.is_some(),
            variadic_keywords: args.kwarg.is_some(),
        }
    }

    pub fn positional(count: usize) -> Self {
        Self { positional: count, ..Self::default() }
    }

    fn kinds(self) -> impl Iterator<Item = u8> {
        use local_kind::*;
        let groups = [
            (ARG_POSITIONAL, self.positional_only),
            (ARG_POSITIONAL | ARG_KEYWORD, self.positional - self.positional_only),
            (ARG_KEYWORD, self.keyword_only),
            (ARG_VARIADIC | ARG_POSITIONAL, self.variadic.into()),
            (ARG_VARIADIC | ARG_KEYWORD, self.variadic_keywords.into()),
        ];
        groups.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count))
    }
}

#[derive(Default)]
pub(super) struct Unit<'a> {
    pub scope: ScopeId,
    pub name: String,
    pub qualname: String,
    pub first_line: i32,
    pub signature: Signature,
    pub has_docstring: bool,
    pub listing: Listing,
    pub names: IndexSet<Name>,
    pub locals: IndexSet<Name>,
    cells: IndexSet<Name>,
    frees: IndexSet<Name>,
    /// The locals that inlined comprehensions add to a module or class, and whether each is in scope now.
    pub hidden_locals: HashMap<Name, bool>,
    pub in_comprehension: bool,
    pub in_conditional: bool,
    /// What a `return`, `break` or `continue` would have to leave, outermost first.
    pub regions: Vec<Region<'a>>,
    pub deferred_annotations: Vec<Deferred<'a>>,
    pub conditional_annotations: usize,
    /// The attributes of `self` that a class's methods assign.
    pub static_attributes: BTreeSet<Name>,
}

pub(super) fn index_in(names: &mut IndexSet<Name>, name: &Name) -> u32 {
    names.get_index_of(name).unwrap_or_else(|| names.insert_full(name.clone()).0) as u32
}

impl Unit<'_> {
    fn new(symbols: &SymbolTable, id: ScopeId, name: String, qualname: String, first_line: i32) -> Self {
        let scope = &symbols.scopes[id];
        let sorted = |binding: Binding, usage: u32| {
            let matching = scope.symbols.iter().filter(|(_, symbol)| symbol.binding == binding || symbol.has(usage));
            let mut names: IndexSet<Name> = matching.map(|(name, _)| name.clone()).collect();
            names.sort();
            names
        };
        let mut cells = sorted(Binding::Cell, usage::COMP_CELL);
        let needed = [scope.needs_class_cell, scope.needs_class_dict_cell, scope.has_conditional_annotations];
        cells.extend(IMPLICIT_CELLS.into_iter().zip(needed).filter(|(_, needed)| *needed).map(|(name, _)| name.into()));
        let (locals, frees) = (scope.parameters.iter().cloned().collect(), sorted(Binding::Free, usage::FREE_CLASS));
        Self { scope: id, name, qualname, first_line, locals, cells, frees, ..Self::default() }
    }

    pub fn module(symbols: &SymbolTable) -> Self {
        Self::new(symbols, SymbolTable::MODULE, "<module>".into(), "<module>".into(), 1)
    }

    pub fn cell(&mut self, name: &Name) -> u32 {
        index_in(&mut self.cells, name)
    }

    pub fn free(&mut self, name: &Name) -> u32 {
        index_in(&mut self.frees, name) | FREE_BIT
    }

    /// Lays out the frame's variables in `code`, and points the instructions that use cells at their slots.
    fn lay_out_variables(&mut self, code: &mut CodeUnit) {
        let mut slots = self.locals.clone();
        let mut parameter_kinds = self.signature.kinds();
        for name in &slots {
            let hidden = if self.hidden_locals.contains_key(name) { local_kind::HIDDEN } else { 0 };
            code.local_kinds.push(local_kind::LOCAL | hidden | parameter_kinds.next().unwrap_or(0));
        }
        let cell_slots: Vec<_> = self.cells.iter().map(|name| index_in(&mut slots, name)).collect();
        code.local_kinds.resize(slots.len(), 0);
        cell_slots.iter().for_each(|&slot| code.local_kinds[slot as usize] |= local_kind::CELL);
        code.local_kinds.resize(slots.len() + self.frees.len(), local_kind::FREE);
        code.local_names = slots.iter().chain(&self.frees).map(|name| name.to_string()).collect();

        use Opcode::*;
        for instr in &mut self.listing.instrs {
            if matches!(instr.op, MakeCell | LoadClosure | LoadDeref | StoreDeref | DeleteDeref | LoadFromDictOrDeref) {
                instr.arg = match instr.arg.checked_sub(FREE_BIT) {
                    Some(free) => slots.len() as u32 + free,
                    None => cell_slots[instr.arg as usize],
                };
            }
        }
    }
}

impl Generator<'_, '_> {
    pub(super) fn enter_unit(&mut self, scope: ScopeId, name: &str, first_line: i32, signature: Signature) {
        let unit = Unit::new(&self.symbols, scope, name.into(), self.qualified_name(scope, name), first_line);
        self.outer.push(std::mem::replace(&mut self.unit, Unit { signature, ..unit }));
        emit!(self, line_start(first_line); Resume(resume::AT_START));
    }

    fn qualified_name(&self, scope: ScopeId, name: &str) -> String {
        let is_named =
            |scope: ScopeId| matches!(self.symbols.scopes[scope].kind, ScopeKind::Function | ScopeKind::Class);
        let parent = match self.outer.last() {
            Some(grandparent) if !is_named(self.unit.scope) => grandparent,
            _ => &self.unit,
        };
        let parent_scope = &self.symbols.scopes[parent.scope];
        let symbol = parent_scope.symbol(&self.symbols.mangle(parent.scope, &name.into()));
        match parent_scope.kind {
            ScopeKind::Module => name.into(),
            _ if is_named(scope) && symbol.binding == Binding::GlobalExplicit => name.into(),
            ScopeKind::Function if !parent_scope.is_comprehension => format!("{}.<locals>.{name}", parent.qualname),
            _ => format!("{}.{name}", parent.qualname),
        }
    }

    fn flags(&self) -> u32 {
        use code_flags::*;
        let (scope, unit) = (self.scope(), &self.unit);
        let flags = [
            (scope.is_function_like(), OPTIMIZED | NEWLOCALS),
            (scope.is_function_like() && scope.is_nested, NESTED),
            (scope.is_generator && !scope.is_coroutine, GENERATOR),
            (scope.is_generator && scope.is_coroutine, ASYNC_GENERATOR),
            (scope.is_coroutine && !scope.is_generator, COROUTINE),
            (scope.is_method, METHOD),
            (unit.signature.variadic, VARARGS),
            (unit.signature.variadic_keywords, VARKEYWORDS),
            (unit.has_docstring, HAS_DOCSTRING),
        ];
        flags.into_iter().filter(|(set, _)| *set).fold(self.futures.flags, |flags, (_, flag)| flags | flag)
    }

    /// Returns the value on the stack, and goes back to the enclosing unit.
    pub(super) fn finish_unit(&mut self) -> CodeUnit {
        emit!(self, NOWHERE; ReturnValue);
        let (flags, parameters) = (self.flags(), self.scope().parameters.len());
        let mut unit = std::mem::replace(&mut self.unit, self.outer.pop().unwrap_or_default());
        let mut code = CodeUnit {
            arg_count: unit.signature.positional as u32,
            posonly_arg_count: unit.signature.positional_only as u32,
            kwonly_arg_count: unit.signature.keyword_only as u32,
            flags,
            names: unit.names.iter().map(|name| name.to_string()).collect(),
            filename: self.filename.clone(),
            first_line: unit.first_line,
            ..CodeUnit::default()
        };
        unit.lay_out_variables(&mut code);
        flow::finish(unit.listing, &mut code, parameters, &mut self.pool);
        CodeUnit { name: unit.name, qualname: unit.qualname, ..code }
    }

    /// Where a name that an inner scope captures lives in this one.
    pub(super) fn captured_binding(&self, name: &str) -> Binding {
        let Symbol { binding, .. } = self.scope().symbol(name);
        if self.scope().kind == ScopeKind::Class && IMPLICIT_CELLS.contains(&name) { Binding::Cell } else { binding }
    }

    /// Pushes a function. The values of its `attributes` are on the stack in the order of their bits.
    pub(super) fn make_function(&mut self, span: Span, code: CodeUnit, mut attributes: u32) {
        use function_attribute::*;
        let first_free = code.local_kinds.partition_point(|kind| kind & local_kind::FREE == 0);
        let frees = &code.local_names[first_free..];
        for name in frees.iter().map(|name| Name::from(&**name)) {
            let is_own = self.captured_binding(&name) == Binding::Cell;
            emit!(self, span; LoadClosure(if is_own { self.unit.cell(&name) } else { self.unit.free(&name) }));
        }
        if !frees.is_empty() {
            emit!(self, span; BuildTuple(frees.len()));
            attributes |= CLOSURE;
        }
        emit!(self, span; LoadConst(Constant::Code(Rc::new(code))), MakeFunction);
        for attribute in [CLOSURE, ANNOTATE, KWDEFAULTS, DEFAULTS].into_iter().filter(|bit| attributes & bit != 0) {
            emit!(self, span; SetFunctionAttribute(attribute));
        }
    }

    /// Finishes the current unit and pushes it as a function in the enclosing one.
    pub(super) fn finish_function(&mut self, span: Span, attributes: u32) {
        let code = self.finish_unit();
        self.make_function(span, code, attributes);
    }
}
