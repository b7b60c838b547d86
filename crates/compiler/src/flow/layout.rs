//! Passes that add, remove and reorder blocks.

use krait_bytecode::{CodeUnit, Location, Opcode::*, code_flags, local_kind};

use super::{BlockId, ENTRY, Graph, Instr};

const MAX_INLINED_EXIT: usize = 4;

impl Graph {
    /// Replaces a jump by a copy of its target, if that is a short exit or has no line and never falls through.
    pub(super) fn inline_exits(&mut self) {
        let layout = self.layout();
        while layout.iter().fold(false, |changed, &id| self.inline_exit(id) | changed) {}
    }

    fn inline_exit(&mut self, id: BlockId) -> bool {
        let Some(&jump) = self[id].instrs.last().filter(|last| last.op.is_unconditional_jump()) else { return false };
        let target = &self[BlockId(jump.arg)];
        let lineless = !target.falls_through() && target.has_no_line() && jump.arg != id.0;
        if !(lineless || target.exits_scope() && target.instrs.len() <= MAX_INLINED_EXIT) {
            return false;
        }
        let mut copy = target.instrs.clone();
        if let Some(last) = copy.last_mut().filter(|last| last.op == JumpNoInterrupt) {
            last.op = jump.op;
        }
        self[id].instrs.last_mut().expect("the block ends in a jump").erase();
        self[id].instrs.append(&mut copy);
        true
    }

    /// Empties the blocks that cannot run, and counts the predecessors of the rest.
    pub(super) fn remove_unreachable(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.predecessors = 0);
        let mut pending = vec![ENTRY];
        while let Some(id) = pending.pop() {
            let block = &mut self[id];
            block.predecessors += 1;
            if block.predecessors == 1 {
                pending.extend(block.instrs.iter().filter_map(Instr::target).chain(block.fallthrough()));
            }
        }
        for block in self.blocks.iter_mut().filter(|block| block.predecessors == 0) {
            block.instrs.clear();
            block.is_handler = false;
        }
    }

    pub(super) fn remove_nops_and_idle_jumps(&mut self) {
        let layout = self.layout();
        while self.remove_nops() | layout.iter().fold(false, |removed, &id| self.remove_idle_jump(id) | removed) {}
    }

    fn remove_idle_jump(&mut self, id: BlockId) -> bool {
        let block = &self[id];
        let idle = block.instrs.last().is_some_and(|last| last.op.is_unconditional_jump())
            && self.first_nonempty(block.jump_target()) == self.first_nonempty(block.next);
        self[id].instrs.last_mut().filter(|_| idle).map(Instr::erase).is_some()
    }

    /// Moves the blocks that only an exception leads to out of the main path.
    pub(super) fn move_cold_blocks_last(&mut self) {
        let layout = self.layout();
        let handlers: Vec<_> = layout.iter().copied().filter(|&id| self[id].is_handler).collect();
        if handlers.is_empty() {
            return;
        }
        let edges = |id: BlockId| self[id].fallthrough().into_iter().chain(self[id].jump_target());
        let (warm, handling) = (self.reachable(vec![ENTRY], edges), self.reachable(handlers, edges));
        let (mut order, mut cold) = (Vec::new(), Vec::new());
        for id in layout {
            if warm[id.0 as usize] || !handling[id.0 as usize] {
                order.push(id);
                continue;
            }
            cold.push(id);
            if let Some(next) = self[id].fallthrough().filter(|next| warm[next.0 as usize]) {
                let bridge = self.insert_after(id, vec![Instr::new(JumpNoInterrupt, next.0, Location::NONE)]);
                self[bridge].predecessors = 1;
                cold.push(bridge);
            }
        }
        order.append(&mut cold);
        for (position, &id) in order.iter().enumerate() {
            self[id].next = order.get(position + 1).copied();
        }
        self.remove_nops_and_idle_jumps();
    }

    /// Spells out `JUMP_IF_TRUE` and `JUMP_IF_FALSE`, which leave their operand on the stack.
    pub(super) fn expand_peeking_jumps(&mut self) {
        for block in &mut self.blocks {
            if let Some(jump) = block.instrs.pop_if(|last| matches!(last.op, JumpIfTrue | JumpIfFalse)) {
                let branch = if jump.op == JumpIfTrue { PopJumpIfTrue } else { PopJumpIfFalse };
                block.instrs.extend([(Copy, 1), (ToBool, 0), (branch, jump.arg)].map(|(op, arg)| Instr {
                    op,
                    arg,
                    ..jump
                }));
            }
        }
    }

    /// Sets up the frame's cells, then suspends a generator or coroutine.
    pub(super) fn add_prologue(&mut self, unit: &CodeUnit) {
        let slots = |kind: u8| (0..).zip(&unit.local_kinds).filter(move |(_, kinds)| **kinds & kind != 0);
        let mut prologue = Vec::new();
        if let free @ 1.. = slots(local_kind::FREE).count() {
            prologue.push(Instr::new(CopyFreeVars, free as u32, Location::NONE));
        }
        prologue.extend(slots(local_kind::CELL).map(|(slot, _)| Instr::new(MakeCell, slot, Location::NONE)));
        if unit.flags & (code_flags::GENERATOR | code_flags::COROUTINE | code_flags::ASYNC_GENERATOR) != 0 {
            let location = Location { line: unit.first_line, end_line: unit.first_line, ..Location::NONE };
            prologue.extend([ReturnGenerator, PopTop].map(|op| Instr::new(op, 0, location)));
        }
        self[ENTRY].instrs.splice(..0, prologue);
    }

    pub(super) fn lower_pseudo_instructions(&mut self) {
        for instr in self.instrs_mut() {
            match instr.op {
                LoadClosure => instr.op = LoadFast,
                StoreFastMaybeNull => instr.op = StoreFast,
                _ if instr.installs_handler() => instr.erase(),
                _ => {}
            }
        }
        self.remove_nops_and_idle_jumps();
    }

    /// The format has no backward conditional jump, and marks the path that each branch does not take.
    pub(super) fn make_branches_forward(&mut self) {
        let mut passed = vec![false; self.blocks.len()];
        for id in self.layout() {
            passed[id.0 as usize] = true;
            let (Some(next), Some(last)) = (self[id].next, self[id].instrs.last_mut()) else { continue };
            let opposite = match last.op {
                PopJumpIfTrue => PopJumpIfFalse,
                PopJumpIfFalse => PopJumpIfTrue,
                PopJumpIfNone => PopJumpIfNotNone,
                PopJumpIfNotNone => PopJumpIfNone,
                _ => continue,
            };
            let not_taken = Instr::new(NotTaken, 0, last.location);
            if passed[last.arg as usize] {
                let back = Instr { op: Jump, ..*last };
                last.set(opposite, next.0);
                let bridge = self.insert_after(id, vec![not_taken, back]);
                self[bridge].depth = self[next].depth;
            } else {
                // `NOT_TAKEN` cannot raise. CPython's tables cover it only in a block that has shrunk.
                let handler = last.handler.filter(|_| self[id].instrs.len() < self[id].peak_length);
                self[id].instrs.push(Instr { handler, ..not_taken });
            }
        }
    }
}
