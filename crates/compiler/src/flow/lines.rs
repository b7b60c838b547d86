//! Gives artificial instructions the location of the code that leads to them, and drops the `NOP`s that no line needs.

use krait_bytecode::{Location, Opcode::*};

use super::{Block, BlockId, ENTRY, Graph};

impl Block {
    /// Whether a tracer or a signal handler would see this block's lack of a line.
    fn needs_line(&self) -> bool {
        let polls = || self.instrs.iter().any(|instr| matches!(instr.op, Call | CallFunctionEx | Jump | Resume));
        self.has_no_line() && (self.exits_scope() || polls())
    }
}

impl Graph {
    pub(super) fn resolve_lines(&mut self) {
        self.split_shared_exits();
        for id in self.layout() {
            let mut location = Location::NONE;
            for instr in &mut self[id].instrs {
                if instr.line() == Location::NONE.line {
                    instr.location = location;
                }
                location = instr.location;
            }
            for successor in [self[id].fallthrough(), self[id].jump_target()].into_iter().flatten() {
                if let Block { predecessors: 1, instrs, .. } = &mut self[successor]
                    && let Some(first) = instrs.first_mut().filter(|first| first.line() == Location::NONE.line)
                {
                    first.location = location;
                }
            }
        }
    }

    /// Gives each jump to a lineless exit its own copy, which can then take the jump's line.
    fn split_shared_exits(&mut self) {
        let mut cursor = Some(ENTRY);
        while let Some(id) = cursor {
            if let Some(exit) = self.first_nonempty(self[id].jump_target())
                && self[exit].predecessors > 1
                && self[exit].needs_line()
            {
                let copy = self.insert_after(exit, self[exit].instrs.clone());
                let jump = self[id].instrs.last_mut().expect("the block ends in a jump");
                jump.arg = copy.0;
                self[copy].instrs[0].location = jump.location;
                (self[copy].predecessors, self[copy].labelled) = (1, true);
                self[exit].predecessors -= 1;
            }
            cursor = self[id].next;
        }
        for id in self.layout() {
            if let (Some(last), Some(next)) = (self[id].instrs.last(), self[id].fallthrough())
                && self[next].needs_line()
            {
                self[next].instrs[0].location = last.location;
            }
        }
    }

    /// Whether any went.
    pub(super) fn remove_nops(&mut self) -> bool {
        self.layout().into_iter().fold(false, |removed, id| self.remove_nops_in(id) | removed)
    }

    pub(super) fn remove_nops_in(&mut self, id: BlockId) -> bool {
        let mut instrs = std::mem::take(&mut self[id].instrs);
        let (mut kept, mut previous_line) = (0, -1);
        for index in 0..instrs.len() {
            let instr = instrs[index];
            let redundant = instr.op == Nop
                && match instrs.get_mut(index + 1) {
                    _ if instr.line() < 0 || instr.line() == previous_line => true,
                    Some(next) if next.line() < 0 => {
                        next.location = instr.location;
                        true
                    }
                    Some(next) => next.line() == instr.line(),
                    None => self.line_after(id) == Some(instr.line()),
                };
            if !redundant {
                (instrs[kept], previous_line) = (instr, instr.line());
                kept += 1;
            }
        }
        let removed = kept < instrs.len();
        self[id].peak_length = self[id].peak_length.max(instrs.len());
        instrs.truncate(kept);
        self[id].instrs = instrs;
        removed
    }

    fn line_after(&self, id: BlockId) -> Option<i32> {
        let next = &self[self.first_nonempty(self[id].next)?];
        next.instrs.iter().find(|instr| instr.op != Nop || instr.line() >= 0).map(|instr| instr.line())
    }
}
