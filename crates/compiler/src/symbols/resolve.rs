//! Decides where each collected name lives.

use foldhash::HashMap;
use krait_syntax::{Error, Result, ast::Name, with_stack};

use super::{Binding, CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS, IMPLICIT_CELLS};
use super::{ScopeId, ScopeKind, Symbol, SymbolTable, usage};
use crate::IndexSet;

/// For each name, how the enclosing scopes that bind it or declare it global use it, innermost last.
#[derive(Default)]
struct Enclosing(HashMap<Name, Vec<u32>>);

impl Enclosing {
    /// The usage of the variable that an inner scope would capture under this name.
    fn variable(&self, name: &str) -> Option<u32> {
        self.0.get(name)?.last().copied().filter(|usage| usage & usage::GLOBAL == 0)
    }
}

impl SymbolTable {
    pub(super) fn resolve(&mut self) -> Result<()> {
        self.resolve_scope(Self::MODULE, None, &mut Enclosing::default()).map(drop)
    }

    /// Returns the variables that the scope needs from outside. `class` is the class whose namespace it sees.
    fn resolve_scope(
        &mut self,
        id: ScopeId,
        class: Option<ScopeId>,
        enclosing: &mut Enclosing,
    ) -> Result<IndexSet<Name>> {
        let mut free = IndexSet::default();
        for index in 0..self.scopes[id].symbols.len() {
            let (name, &symbol) = self.scopes[id].symbols.get_index(index).expect("the index is in range");
            let binding = self.binding_of(id, name, symbol, class, enclosing)?;
            if binding == Binding::Free {
                free.insert(name.clone());
            }
            self.scopes[id].symbols[index].binding = binding;
        }

        let scope = &self.scopes[id];
        let (kind, sees_class) = (scope.kind, scope.sees_class);
        let offered: Vec<(Name, u32)> = match kind {
            ScopeKind::Module => Vec::new(),
            ScopeKind::Class => IMPLICIT_CELLS.map(|name| (name.into(), usage::LOCAL)).into(),
            _ => (scope.symbols.iter())
                .filter(|(_, symbol)| symbol.binding == Binding::Local || symbol.has(usage::GLOBAL))
                .map(|(name, symbol)| (name.clone(), symbol.usage))
                .collect(),
        };
        offered.iter().for_each(|(name, usage)| enclosing.0.entry(name.clone()).or_default().push(*usage));
        let mut children = Vec::new();
        for child in std::mem::take(&mut self.scopes[id].children) {
            let class =
                if kind == ScopeKind::Class { Some(id) } else { class }.filter(|_| self.scopes[child].sees_class);
            children.push((child, with_stack(|| self.resolve_scope(child, class, enclosing))?));
        }
        for (name, _) in &offered {
            enclosing.0.get_mut(name).and_then(Vec::pop);
        }

        let mut captured = IndexSet::default();
        for (child, mut needs) in children {
            if self.scopes[child].is_comprehension && !self.scopes[child].is_generator && !sees_class {
                self.inline_comprehension(id, child, &mut needs);
            } else {
                self.scopes[id].children.push(child);
            }
            captured.extend(needs);
        }

        let scope = &mut self.scopes[id];
        if scope.is_function_like() {
            for (name, symbol) in scope.symbols.iter_mut().filter(|(_, symbol)| symbol.binding == Binding::Local) {
                if captured.swap_remove(name) || symbol.has(usage::COMP_CELL) {
                    symbol.binding = Binding::Cell;
                }
            }
        } else if kind == ScopeKind::Class {
            scope.needs_class_cell = captured.swap_remove(CLASS_CELL);
            scope.needs_class_dict_cell = captured.swap_remove(CLASS_DICT_CELL);
            scope.has_conditional_annotations |= captured.swap_remove(CONDITIONAL_ANNOTATIONS);
        }
        for name in captured {
            match scope.symbols.get_mut(&name) {
                Some(symbol) if kind == ScopeKind::Class || sees_class => symbol.usage |= usage::FREE_CLASS,
                None if enclosing.variable(&name).is_some() => {
                    scope.symbols.insert(name.clone(), Symbol { usage: 0, binding: Binding::Free });
                }
                _ => {}
            }
            free.insert(name);
        }
        Ok(free)
    }

    fn binding_of(
        &self,
        id: ScopeId,
        name: &Name,
        symbol: Symbol,
        class: Option<ScopeId>,
        enclosing: &Enclosing,
    ) -> Result<Binding> {
        if symbol.has(usage::NONLOCAL) {
            let message = match enclosing.variable(name) {
                _ if symbol.has(usage::GLOBAL) => format!("name '{name}' is nonlocal and global"),
                _ if id == Self::MODULE => "nonlocal declaration not allowed at module level".to_owned(),
                None => format!("no binding for nonlocal '{name}' found"),
                Some(usage) if usage & usage::TYPE_PARAM == 0 => return Ok(Binding::Free),
                Some(_) => format!("nonlocal binding not allowed for type parameter '{name}'"),
            };
            return Err(Error::at(self.scopes[id].declarations[name], message));
        }
        let class = class.filter(|_| &**name != CLASS_DICT_CELL);
        let in_class = class.map_or_else(Symbol::default, |class| self.scopes[class].symbol(name));
        Ok(if symbol.has(usage::GLOBAL) {
            Binding::GlobalExplicit
        } else if symbol.has(usage::BOUND) {
            Binding::Local
        } else if in_class.has(usage::GLOBAL) {
            Binding::GlobalExplicit
        } else if in_class.has(usage::BOUND) && !in_class.has(usage::NONLOCAL) || enclosing.variable(name).is_none() {
            Binding::GlobalImplicit
        } else {
            Binding::Free
        })
    }

    /// Moves a comprehension's names and children into its parent. It stops needing the parent's own variables.
    fn inline_comprehension(&mut self, parent: ScopeId, id: ScopeId, needs: &mut IndexSet<Name>) {
        self.scopes[id].is_inlined = true;
        let in_class = self.scopes[parent].kind == ScopeKind::Class;
        let children = self.scopes[id].children.clone();
        for (name, mut symbol) in self.scopes[id].symbols.clone() {
            if symbol.has(usage::PARAM) {
                continue;
            }
            let is_captured = children.iter().any(|&child| self.scopes[child].symbol(&name).binding == Binding::Free);
            let is_cell = symbol.binding == Binding::Cell || symbol.has(usage::COMP_CELL);
            // A class's implicit cells are not visible in its own body.
            let is_implicit = in_class && symbol.binding == Binding::Free && IMPLICIT_CELLS.contains(&&*name);
            if is_implicit {
                symbol.binding = Binding::GlobalImplicit;
                self.scopes[id].symbols.shift_remove(&name);
            }
            let is_parents = !in_class && self.scopes[parent].symbol(&name).has(usage::BOUND);
            if (is_implicit || is_parents) && !is_captured {
                needs.swap_remove(&name);
            }
            self.scopes[parent].symbols.entry(name).or_insert(symbol).usage |=
                if is_cell { usage::COMP_CELL } else { 0 };
        }
        self.scopes[parent].children.extend(children);
    }
}
