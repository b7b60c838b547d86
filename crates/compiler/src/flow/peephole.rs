//! Local rewrites: instruction pairs, jump threading and stack shuffles.

use krait_bytecode::{CompareOp, Intrinsic1, Location, Opcode::*};

use super::{
    BlockId, Graph, Instr,
    constant_runs::{decide_tests, fold_display, fold_last, fold_long_display},
};
use crate::constants::ConstantTable;

impl Graph {
    pub(super) fn simplify(&mut self, constants: &mut ConstantTable) {
        let layout = self.layout();
        for &id in &layout {
            decide_tests(&mut self[id].instrs, constants);
        }
        for &id in &layout {
            for index in 0..self[id].instrs.len() {
                simplify_at(&mut self[id].instrs, index, constants);
            }
            // The bound stops at a cycle of jumps, which an empty infinite loop makes.
            for _ in 0..layout.len() {
                if self.thread_jump(id).is_none() {
                    break;
                }
            }
            simplify_swaps(&mut self[id].instrs);
        }
    }

    /// Skips a jump that the block's own jump leads to.
    fn thread_jump(&mut self, id: BlockId) -> Option<()> {
        let target = &self[self[id].jump_target()?];
        let (second, after_target) = (*target.instrs.first()?, target.next);
        let first = self[id].instrs.last_mut()?;
        let op = match (first.op, second.op) {
            (JumpIfFalse, JumpIfTrue) | (JumpIfTrue, JumpIfFalse) => {
                first.arg = after_target?.0;
                return Some(());
            }
            (JumpNoInterrupt, Jump) => Jump,
            (PopJumpIfTrue | PopJumpIfFalse | PopJumpIfNone | PopJumpIfNotNone, Jump)
            | (JumpIfFalse, Jump | JumpIfFalse)
            | (JumpIfTrue, Jump | JumpIfTrue)
            | (Jump | JumpNoInterrupt, Jump | JumpNoInterrupt) => first.op,
            _ => return None,
        };
        if first.arg == second.arg {
            return None;
        }
        let threaded = Instr { op, handler: first.handler, ..second };
        first.erase();
        self[id].instrs.push(threaded);
        Some(())
    }

    /// Removes constants and copies that are popped at once.
    pub(super) fn remove_discarded_loads(&mut self) {
        let layout = self.layout();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut load: Option<(BlockId, usize)> = None;
            for &id in &layout {
                self.remove_nops_in(id);
                load = load.filter(|_| !self[id].labelled);
                for index in 0..self[id].instrs.len() {
                    let Instr { op, arg, .. } = self[id].instrs[index];
                    if let (PopTop, Some((load_block, load_index))) = (op, load) {
                        self[load_block].instrs[load_index].erase();
                        self[id].instrs[index].erase();
                        changed = true;
                    }
                    load = matches!((op, arg), (LoadConst | LoadSmallInt, _) | (Copy, 1)).then_some((id, index));
                }
            }
        }
    }
}

fn simplify_at(instrs: &mut [Instr], index: usize, constants: &mut ConstantTable) {
    let mut end = Instr::new(Cache, 0, Location::NONE);
    let (so_far, rest) = instrs.split_at_mut(index + 1);
    let (instr, next) = (&mut so_far[index], rest.first_mut().unwrap_or(&mut end));
    // The single instruction, in the second one's place, that does the work of both.
    let (op, arg) = match (instr.op, next.op) {
        (BuildTuple, UnpackSequence) if instr.arg == next.arg && instr.arg == 1 => (Nop, 0),
        (BuildTuple, UnpackSequence) if instr.arg == next.arg && matches!(instr.arg, 2 | 3) => (Swap, instr.arg),
        (CompareOp, ToBool) => (CompareOp, instr.arg | CompareOp::TO_BOOL),
        (IsOp | ContainsOp | ToBool | UnaryNot, ToBool) => (instr.op, instr.arg),
        (IsOp | ContainsOp, UnaryNot) => (instr.op, instr.arg ^ 1),
        (UnaryNot, UnaryNot) => (Nop, 0),
        (CallIntrinsic1, GetIter) if instr.arg == Intrinsic1::ListToTuple as u32 => {
            return fold_last(so_far, constants).unwrap_or_else(|| so_far[index].erase());
        }
        (ListAppend | SetAdd, GetIter | ContainsOp) => return fold_long_display(so_far, constants).unwrap_or_default(),
        (Swap, _) if instr.arg == 1 => return instr.erase(),
        (StoreFast, StoreFast) if instr.arg == next.arg && instr.line() == next.line() => return instr.set(PopTop, 0),
        (LoadGlobal, PushNull) if instr.arg & 1 == 0 => {
            instr.arg |= 1;
            return next.erase();
        }
        (BuildList | BuildSet, consumer) => {
            return fold_display(so_far, matches!(consumer, GetIter | ContainsOp), constants);
        }
        _ => return fold_last(so_far, constants).unwrap_or_default(),
    };
    instr.erase();
    next.set(op, arg);
}

fn simplify_swaps(instrs: &mut [Instr]) {
    let mut index = 0;
    while index < instrs.len() {
        if instrs[index].op == Swap {
            let length = instrs[index..].iter().take_while(|instr| matches!(instr.op, Swap | Nop)).count();
            if instrs[index + 1..index + length].iter().any(|instr| instr.op == Swap) {
                shorten_permutation(&mut instrs[index..index + length]);
                index += length - 1;
            }
            for position in (0..=index).rev() {
                let passable = match instrs[position].op {
                    Swap => reorder_consumers(&mut instrs[position..]).is_some(),
                    op => matches!(op, Nop | StoreFast | StoreFastMaybeNull | PopTop),
                };
                if !passable {
                    break;
                }
            }
        }
        index += 1;
    }
}

/// Rewrites a run of swaps as the fewest that permute the stack alike: each cycle is walked through the top slot.
fn shorten_permutation(run: &mut [Instr]) {
    let depths = || run.iter().filter(|instr| instr.op == Swap).map(|swap| swap.arg as usize);
    let mut source: Vec<usize> = (0..depths().max().unwrap_or(0)).collect();
    depths().for_each(|depth| source.swap(0, depth - 1));
    let mut visits = Vec::new();
    for start in 0..source.len() {
        if source[start] != start {
            let mut slot = start;
            while source[slot] != slot {
                visits.push(slot);
                slot = std::mem::replace(&mut source[slot], slot);
            }
            visits.push(start);
        }
    }
    let mut swaps = visits.into_iter().filter(|&slot| slot != 0);
    for instr in run.iter_mut().rev() {
        match swaps.next() {
            Some(slot) => instr.set(Swap, slot as u32 + 1),
            None => instr.erase(),
        }
    }
}

/// Removes the swap that begins `instrs` by exchanging the stores or pops that consume the swapped values.
fn reorder_consumers(instrs: &mut [Instr]) -> Option<()> {
    let mut consumers = (1..instrs.len()).filter(|&index| instrs[index].op != Nop);
    let first = consumers.clone().next()?;
    let line = instrs[first].line();
    let mut last = first;
    for _ in 0..instrs[0].arg {
        last = consumers.next().filter(|&index| matches!(instrs[index].op, StoreFast | StoreFastMaybeNull | PopTop))?;
    }
    let stored = |instr: &Instr| matches!(instr.op, StoreFast | StoreFastMaybeNull).then_some(instr.arg);
    let span = &instrs[first..=last];
    let stored_twice =
        |end: &Instr| stored(end).is_some() && span.iter().filter(|i| stored(i) == stored(end)).count() > 1;
    if line >= 0 && span.iter().any(|instr| instr.line() != line)
        || stored_twice(&instrs[first])
        || stored_twice(&instrs[last])
    {
        return None;
    }
    instrs[0].erase();
    instrs.swap(first, last);
    Some(())
}
