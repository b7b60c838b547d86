//! Exception handlers and stack depths.

use krait_bytecode::{Opcode::*, resume};

use super::{BlockId, ENTRY, Graph};

impl Graph {
    /// Replaces the nesting of `SETUP_*` and `POP_BLOCK` by a handler on each instruction.
    pub(super) fn assign_handlers(&mut self) {
        let mut seen = vec![false; self.blocks.len()];
        let mut pending = vec![(ENTRY, Vec::<BlockId>::new())];
        while let Some((id, mut active)) = pending.pop() {
            let mut reach = |block: BlockId, active: &Vec<BlockId>| {
                if !std::mem::replace(&mut seen[block.0 as usize], true) {
                    pending.push((block, active.clone()));
                }
            };
            let mut handlers_at_yield = 0;
            for index in 0..self[id].instrs.len() {
                let instr = &mut self[id].instrs[index];
                if let Some(target) = instr.target() {
                    reach(target, &active);
                }
                match instr.op {
                    op @ (SetupFinally | SetupCleanup | SetupWith) => {
                        let handler = BlockId(instr.arg);
                        active.push(handler);
                        self[handler].is_handler = true;
                        self[handler].wants_lasti = op != SetupFinally;
                        continue;
                    }
                    PopBlock => {
                        active.pop();
                        instr.erase();
                        continue;
                    }
                    YieldValue => handlers_at_yield = active.len(),
                    Resume if instr.arg != resume::AT_START && handlers_at_yield == 1 => instr.arg |= resume::DEPTH_ONE,
                    _ => {}
                }
                instr.handler = active.last().copied();
            }
            if let Some(next) = self[id].fallthrough() {
                reach(next, &active);
            }
        }
    }

    /// Records each block's depth on entry, and returns the greatest depth anywhere.
    pub(super) fn measure_stack(&mut self) -> u32 {
        let mut greatest = 0;
        let mut pending = vec![(ENTRY, 0)];
        while let Some((id, mut depth)) = pending.pop() {
            if self[id].depth.is_some() {
                continue;
            }
            self[id].depth = Some(depth as u32);
            greatest = greatest.max(depth);
            for instr in &self[id].instrs {
                if let Some(target) = instr.target().filter(|_| instr.op != EndAsyncFor) {
                    pending.push((target, depth + instr.op.stack_effect(instr.arg, true)));
                }
                depth += instr.op.stack_effect(instr.arg, false);
                greatest = greatest.max(depth);
            }
            pending.extend(self[id].fallthrough().map(|next| (next, depth)));
        }
        greatest as u32
    }
}
