//! Making functions, and calling those that the same code has made.

use super::parameters::Parameter;
use super::*;
use crate::helpers::leaves;
use crate::layout::{FUNCTION_CLOSURE, FUNCTION_CODE, LENGTH, TUPLE_ITEMS};

impl<'a> Builder<'a> {
    /// What a new function takes from the globals, if that is a constant.
    fn global_constant(&mut self, name: &Str) -> Option<Value> {
        let cell = self.function().globals.as_value().exact::<Dict>()?.global_cell(name, None);
        cell.constant().filter(|_| !cell.is_builtin()).inspect(|_| self.assumptions.constant_cells.push(cell))
    }

    /// Ends the instruction, unless it gives `None`.
    pub(super) fn make_function(&mut self, source: Source) -> Option<()> {
        let (vm, Source::Constant(code)) = (self.vm, source) else { return None };
        // SAFETY: the code of the current scope keeps it alive.
        let code: &'a Obj<Code> = unsafe { &*std::ptr::from_ref(code.borrow().exact::<Code>()?) };
        (self.has_constant_globals() && self.may_speculate()).then_some(())?;
        let (builtins, module) =
            (self.global_constant(name!(vm, "__builtins__"))?, self.global_constant(name!(vm, "__name__"))?);
        let builtins = builtins.downcast::<Module>().map_or(&builtins, |module| module.dict.as_value());
        let inputs = [&*code.as_value(), self.function().globals.as_value(), builtins, &module]
            .map(|value| self.constant(value));
        let function = self.call_leaf(leaves::new_function, &inputs, Ty::instance(Function::class()), Reason::Type);
        self.made_functions.push((function, code));
        self.finish_owned(function);
        Some(())
    }

    /// For a function and a tuple of cells that have both just been made. Ends the instruction, unless it gives `None`.
    pub(super) fn set_closure(&mut self, function: Source, cells: Source) -> Option<()> {
        let (id, tuple) = (self.operand(function), self.operand(cells));
        let is_new = |node: Id| self.graph.blocks[self.block.index()].nodes.last() == Some(&node);
        (self.code_of_made(id).is_some() && is_new(id) && self.may_speculate()).then_some(())?;
        self.known_class(tuple).filter(|class| class.is(Tuple::class()))?;
        let length = self.stored(tuple, LENGTH).and_then(|length| self.graph.word(length))?;
        let items: Option<Vec<_>> =
            (TUPLE_ITEMS..).step_by(8).take(length as usize).map(|offset| self.stored(tuple, offset)).collect();
        items?.into_iter().for_each(|cell| _ = self.guard_type(cell, Ty::instance(CellObject::class())));
        self.give_away(cells, tuple);
        self.store(id, FUNCTION_CLOSURE, tuple);
        let function = self.take(function);
        self.finish_with(function);
        Some(())
    }

    pub(super) fn code_of_made(&self, function: Id) -> Option<&'a Obj<Code>> {
        self.made_functions.iter().rev().find(|&&(made, _)| made == function).map(|&(_, code)| code)
    }

    /// For a generator expression. Ends the instruction, unless it returns false.
    pub(super) fn call_made_function(&mut self, callee: Id, arguments: &[Source]) -> bool {
        let fits = |code: &&Obj<Code>| {
            Unit::existing(code).is_some_and(|unit| unit.plain_arguments as usize == arguments.len())
        };
        let Some(code) =
            self.code_of_made(callee).filter(fits).filter(|code| krait_interp::generator::is_made_by(code))
        else {
            return false;
        };
        let current = self.load(callee, FUNCTION_CODE, Ty::RAW);
        let is_unchanged = self.equals(current, code.as_value().raw().0);
        self.guard(is_unchanged, true, Reason::Type);
        self.create_generator(callee, code, &Vec::from_iter(arguments.iter().copied().map(Parameter::Given)))
    }
}
