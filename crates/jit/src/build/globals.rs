//! Globals and cells.

use super::*;
use crate::helpers;
use crate::layout::*;
use krait_interp::instruction::Destination;
use krait_interp::sites::GlobalSite;

impl Builder<'_> {
    /// Whether the code is for the globals of the frame at hand alone, which is checked on entry.
    pub(super) fn has_constant_globals(&self) -> bool {
        self.is_inlined() || self.unit().points[0].failures.get() & failure::GLOBALS == 0
    }

    pub(super) fn is_at_module_level(&self) -> bool {
        self.frame.namespace().is_some_and(|names| names.same_word(self.function().globals.as_value()))
    }

    /// The cell for the instruction's name, if that is a global or a built-in.
    fn global_cell(&self) -> Option<Rc<GlobalCell>> {
        let (function, is_local) = (self.function(), self.instruction().c != 0);
        if !self.has_constant_globals() || !self.may_speculate() || is_local && !self.is_at_module_level() {
            return None;
        }
        let (globals, builtins) = (function.globals.as_value().exact::<Dict>()?, function.builtins.exact::<Dict>()?);
        Some(globals.global_cell(&self.site::<GlobalSite>().name, Some(builtins))).filter(|cell| cell.value().is_some())
    }

    /// The address of the cell's value, from its field at `offset`.
    fn place_of(&mut self, cell: Rc<GlobalCell>, offset: i32) -> Id {
        let address = self.address(Rc::as_ptr(&cell));
        self.assumptions.cells.push(cell);
        let place = self.load(address, offset, Ty::RAW);
        self.guard_not_null(place, Reason::Type);
        place
    }

    pub(super) fn read_global(&mut self, cell: Rc<GlobalCell>) -> Id {
        if let Some(value) = cell.constant() {
            self.assumptions.constant_cells.push(cell);
            return self.constant(&value);
        }
        let place = self.place_of(cell, CELL_PLACE);
        self.load(place, 0, Ty::VALUE)
    }

    pub(super) fn load_global(&mut self) {
        match self.global_cell() {
            Some(cell) => {
                let value = self.read_global(cell);
                self.finish(value);
            }
            None => self.delegate_global(helpers::load_global, &[]),
        }
    }

    pub(super) fn store_global(&mut self) {
        let source = self.instruction().source_a();
        let value = self.word_operand(source);
        let Some(cell) = self.global_cell().filter(|cell| !cell.writable_place.get().is_null()) else {
            return self.delegate_global(helpers::store_global, &[value]);
        };
        let place = self.place_of(cell, CELL_WRITABLE_PLACE);
        let old = self.load(place, 0, Ty::VALUE);
        let word = self.exchange(old, source);
        self.store(place, 0, word);
        self.go_on();
    }

    fn delegate_global(&mut self, helper: helpers::Helper, operands: &[Id]) {
        if self.is_inlined() {
            return self.exit(Reason::Inspection);
        }
        let is_local = self.constant(&Value::bool(self.instruction().c != 0));
        let result = self.call_helper_with(
            helper,
            self.instruction().data as usize,
            &[operands, &[is_local]].concat(),
            Ty::VALUE,
        );
        self.finish_with(Slot::owned(result));
    }

    /// The cell in the instruction's variable, and its contents.
    fn cell_and_contents(&mut self) -> (Id, Id) {
        let variable = self.peek(Source::Borrowed(self.instruction().a));
        let word = self.as_word(variable);
        self.guard_not_null(word, Reason::Transfer);
        let cell = self.guard_type(word, Ty::instance(CellObject::class()));
        (cell, self.load(cell, CELL_CONTENTS, Ty::NULLABLE))
    }

    pub(super) fn load_cell(&mut self) {
        let (_, value) = self.cell_and_contents();
        self.guard_not_null(value, Reason::Transfer);
        self.finish(value);
    }

    pub(super) fn store_cell(&mut self) {
        let (cell, old) = self.cell_and_contents();
        let word = self.exchange(old, self.instruction().source_b());
        self.store(cell, CELL_CONTENTS, word);
        self.go_on();
    }

    /// The cells of a function that is not known. Exits unless there are that many.
    pub(super) fn closure_cells(&mut self, function: Id, count: usize) -> Vec<Id> {
        let closure = self.load(function, FUNCTION_CLOSURE, Ty::RAW);
        self.guard_not_null(closure, Reason::Transfer);
        let length = self.load(closure, LENGTH, Ty::RAW);
        let fits = self.equals(length, count as u64);
        self.guard(fits, true, Reason::Transfer);
        let load = |offset| self.emit(Op::Load(Element::Word, offset), &[closure], Ty::instance(CellObject::class()));
        (TUPLE_ITEMS..).step_by(8).take(count).map(load).collect()
    }

    /// A new cell, which takes over a reference to its contents.
    pub(super) fn new_cell(&mut self, contents: Id) -> Id {
        let cell = self.allocate(CellObject::class(), size_of::<Obj<CellObject>>());
        self.initialise(cell, CELL_CONTENTS, contents);
        cell
    }

    pub(super) fn copy_free_variables(&mut self) {
        let (first, count) = (self.instruction().a, usize::from(self.instruction().c));
        let Some(closure) = self.function().closure.get().filter(|cells| cells.len() == count) else {
            return self.exit(Reason::Transfer);
        };
        let cells: Vec<_> = if self.is_inlined() {
            closure.iter().map(|cell| self.constant(cell)).collect()
        } else {
            let function = self.running_function();
            self.closure_cells(function, count)
        };
        self.free_variables.extend(&cells);
        (first..)
            .zip(cells)
            .for_each(|(register, cell)| self.assign(Destination::Variable(register), Slot::borrowed(cell)));
        self.go_on();
    }
}
