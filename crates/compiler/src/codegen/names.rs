//! Access to variables.

use krait_bytecode::{Constant, Opcode::*};
use krait_syntax::ast::{ExprContext, Name, Span};

use super::{Generator, unit::index_in};
use crate::symbols::{Binding, CLASS_DICT_CELL, ScopeKind};

impl Generator<'_, '_> {
    pub(super) fn mangle(&self, name: &Name) -> Name {
        self.symbols.mangle(self.unit.scope, name)
    }

    /// The index in `co_names` of an attribute or module name.
    pub(super) fn name_index(&mut self, name: &Name) -> u32 {
        let name = self.mangle(name);
        index_in(&mut self.unit.names, &name)
    }

    pub(super) fn mangled_constant(&self, name: &Name) -> Constant {
        Constant::from(&*self.mangle(name))
    }

    pub(super) fn load(&mut self, span: Span, name: &str) {
        self.variable(span, &name.into(), ExprContext::Load);
    }

    pub(super) fn store(&mut self, span: Span, name: &str) {
        self.variable(span, &name.into(), ExprContext::Store);
    }

    pub(super) fn variable(&mut self, span: Span, name: &Name, context: ExprContext) {
        let name = self.mangle(name);
        let scope = self.scope();
        let (binding, in_function, in_class) =
            (scope.symbol(&name).binding, scope.is_function_like(), scope.kind == ScopeKind::Class);
        let is_load = context == ExprContext::Load;
        let tries_class_dict =
            is_load && scope.sees_class && matches!(binding, Binding::Free | Binding::Cell | Binding::GlobalImplicit);
        if tries_class_dict {
            emit!(self, span; LoadDeref(self.unit.free(&CLASS_DICT_CELL.into())));
        }
        let unit = &mut self.unit;
        // The opcodes that load, store and delete.
        let (opcodes, index) = match binding {
            Binding::Free | Binding::Cell => {
                let index = if binding == Binding::Free { unit.free(&name) } else { unit.cell(&name) };
                let tries_locals = is_load && in_class && !unit.in_comprehension;
                if tries_locals {
                    emit!(self, span; LoadLocals);
                }
                (
                    [
                        if tries_locals || tries_class_dict { LoadFromDictOrDeref } else { LoadDeref },
                        StoreDeref,
                        DeleteDeref,
                    ],
                    index,
                )
            }
            Binding::Local if in_function || unit.hidden_locals.get(&name) == Some(&true) => {
                ([LoadFast, StoreFast, DeleteFast], index_in(&mut unit.locals, &name))
            }
            _ => {
                let is_global = binding == Binding::GlobalExplicit || binding == Binding::GlobalImplicit && in_function;
                let opcodes = match (is_global, tries_class_dict) {
                    (true, true) => [LoadFromDictOrGlobals, StoreGlobal, DeleteGlobal],
                    (true, false) => [LoadGlobal, StoreGlobal, DeleteGlobal],
                    // A comprehension cannot see the variables of the class that it is inlined in.
                    _ if in_class && unit.in_comprehension => [LoadGlobal, StoreName, DeleteName],
                    _ => [LoadName, StoreName, DeleteName],
                };
                (opcodes, index_in(&mut unit.names, &name))
            }
        };
        let op = opcodes[context as usize];
        self.emit(span, op, index << u32::from(op == LoadGlobal));
    }
}
