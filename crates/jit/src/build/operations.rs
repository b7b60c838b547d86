//! The instructions that the interpreter does by calling a function of their operands.

use super::*;
use crate::helpers;
use crate::layout::*;
use krait_bytecode::Opcode;
use krait_interp::sites::OperationSite;
use krait_runtime::types::{ListIterator, RangeIterator, Set, TupleIterator};

/// Whether an `Operation` does the same whichever frame it is given, or is never left to a helper.
pub fn ignores_frame(instruction: &Instruction) -> bool {
    use Opcode::*;
    // SAFETY: that is the site of an `Operation`.
    let opcode = unsafe { instruction.site::<OperationSite>() }.opcode;
    matches!(
        opcode,
        BinarySlice | StoreSlice | DeleteSubscr | BuildList | BuildSet | BuildMap | BuildSlice | BuildString
    ) || matches!(opcode, ListExtend | SetAdd | SetUpdate | MapAdd | DictUpdate | DictMerge | CallFunctionEx | GetIter)
        || matches!(opcode, FormatSimple | FormatWithSpec | ConvertValue | LoadCommonConstant | RaiseVarargs | MakeCell)
        || matches!(opcode, GetLen | MatchMapping | MatchSequence | MatchKeys | MatchClass)
}

fn result_type(opcode: Opcode) -> Ty {
    match opcode {
        Opcode::BuildSet => Ty::instance(Set::class()),
        Opcode::BuildMap => Ty::instance(Dict::class()),
        Opcode::BuildSlice => Ty::instance(Slice::class()),
        Opcode::MakeFunction => Ty::instance(Function::class()),
        Opcode::MatchMapping | Opcode::MatchSequence | Opcode::CheckExcMatch => Ty::of(kinds::BOOL),
        Opcode::StoreSlice | Opcode::DeleteSubscr | Opcode::ListExtend | Opcode::SetAdd | Opcode::MapAdd => {
            Ty::of(kinds::NONE)
        }
        _ => Ty::VALUE,
    }
}

impl Builder<'_> {
    pub(super) fn operation(&mut self) {
        let site: &OperationSite = self.site();
        match site.opcode {
            Opcode::RaiseVarargs | Opcode::Reraise => return self.exit(Reason::Exception),
            _ if self.is_inlined() && !ignores_frame(self.instruction()) => return self.exit(Reason::Inspection),
            Opcode::GetIter if self.get_iterator(site.sources[0]) => return,
            Opcode::BuildList => {
                let items = self.give_away_all(&site.sources);
                let list = self.emit(Op::Call(helpers::new_list, 0), &items, Ty::instance(List::class()));
                return self.finish_with(Slot::owned(list));
            }
            Opcode::MakeCell => {
                let contents = if site.arg == 0 { self.raw(0) } else { self.give_away_all(&site.sources)[0] };
                let cell = self.allocate(CellObject::class(), size_of::<Obj<CellObject>>());
                self.initialise(cell, CELL_CONTENTS, contents);
                return self.finish_with(Slot::owned(cell));
            }
            _ => {}
        }
        let mut inputs = Vec::new();
        for &source in &site.sources {
            let id = self.peek(source);
            // Only the stack entries beside a callable are ever null, and nothing reads those.
            let is_placeholder =
                self.ty(id).is(kinds::NULL) || site.opcode == Opcode::CallFunctionEx && inputs.len() == 1;
            if site.opcode == Opcode::CallFunctionEx && !is_placeholder && self.ty(id).may_be(kinds::NULL) {
                self.guard_not_null(id, Reason::Transfer);
            }
            inputs.push(if is_placeholder { self.constant(Value::none_ref()) } else { self.word_operand(source) });
        }
        let result = self.call_helper_with(
            helpers::operation,
            self.instruction().data as usize,
            &inputs,
            result_type(site.opcode),
        );
        self.finish_with(Slot::owned(result));
    }

    /// Ends the instruction, unless it returns false.
    fn get_iterator(&mut self, source: Source) -> bool {
        let iterable = self.operand(source);
        if let Op::Virtual(Shape::Range) = self.graph[iterable].op {
            let bounds = self.graph[iterable].inputs.clone();
            let iterator =
                self.emit(Op::Call(helpers::iterate_range, 0), &bounds, Ty::instance(RangeIterator::class()));
            self.discard(source);
            self.finish_with(Slot::owned(iterator));
            return true;
        }
        let cases = checks::cases_for(
            self.seen(1) & (krait_interp::instruction::seen::LIST | krait_interp::instruction::seen::TUPLE),
        );
        let Some(&case) = cases.first().filter(|_| self.seen(1).is_power_of_two() && self.may_speculate()) else {
            return false;
        };
        self.guard_type(iterable, case);
        let class = if checks::is_case::<List>(case) { ListIterator::class() } else { TupleIterator::class() };
        let (sequence, zero) = (self.give_away_all(&[source])[0], self.raw(0));
        let iterator = self.allocate(class, size_of::<Obj<ListIterator>>());
        self.initialise(iterator, ITERATOR_INDEX, zero);
        self.initialise(iterator, ITERATOR_SEQUENCE, sequence);
        self.finish_with(Slot::owned(iterator));
        true
    }
}
