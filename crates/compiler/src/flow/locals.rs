//! Chooses the form of each access to a local variable: checked, fused or borrowed.

use foldhash::HashSet;
use krait_bytecode::Opcode::*;

use super::{BlockId, ENTRY, Graph, Instr};

/// Variables below this are followed across blocks, one bit each; the rest only within a block.
const TRACKED_LOCALS: u32 = u64::BITS;

impl Graph {
    /// Makes each load that may find its variable unbound a checked one.
    pub(super) fn check_unbound_locals(&mut self, parameters: usize) {
        let mut unbound_on_entry = vec![None; self.blocks.len()];
        let mut pending = vec![(ENTRY, u64::MAX.unbounded_shl(parameters as u32))];
        let mut bound_untracked = HashSet::default();
        while let Some((id, incoming)) = pending.pop() {
            let known = &mut unbound_on_entry[id.0 as usize];
            let mut unbound = known.unwrap_or(0) | incoming;
            if known.replace(unbound) == Some(unbound) {
                continue;
            }
            bound_untracked.clear();
            for instr in &mut self[id].instrs {
                if let Some(handler) = instr.handler.filter(|&handler| pending.last() != Some(&(handler, unbound))) {
                    pending.push((handler, unbound));
                }
                let binds = match instr.op {
                    DeleteFast | LoadFastAndClear | StoreFastMaybeNull => false,
                    StoreFast | LoadFast | LoadFastCheck => true,
                    _ => continue,
                };
                let was_bound = if instr.arg < TRACKED_LOCALS {
                    let bit = 1 << instr.arg;
                    let updated = if binds { unbound & !bit } else { unbound | bit };
                    std::mem::replace(&mut unbound, updated) & bit == 0
                } else if binds {
                    !bound_untracked.insert(instr.arg)
                } else {
                    bound_untracked.remove(&instr.arg)
                };
                if instr.op == LoadFast && !was_bound {
                    instr.op = LoadFastCheck;
                }
            }
            let successors = [self[id].fallthrough(), self[id].jump_target()];
            pending.extend(successors.into_iter().flatten().map(|successor| (successor, unbound)));
        }
    }

    pub(super) fn fuse_local_accesses(&mut self) {
        for block in &mut self.blocks {
            for index in 1..block.instrs.len() {
                let [first, second] = &mut block.instrs[index - 1..=index] else { continue };
                let fused = match (first.op, second.op) {
                    (LoadFast, LoadFast) => LoadFastLoadFast,
                    (StoreFast, LoadFast) => StoreFastLoadFast,
                    (StoreFast, StoreFast) => StoreFastStoreFast,
                    _ => continue,
                };
                let one_line = first.line() < 0 || second.line() < 0 || first.line() == second.line();
                if one_line && first.arg < 16 && second.arg < 16 {
                    first.set(fused, first.arg << 4 | second.arg);
                    second.erase();
                }
            }
        }
        while self.remove_nops() {}
    }

    /// Lets a load skip its reference if, within the block, the value is consumed while the variable still holds it.
    /// Only blocks that the entry reaches without an exception or an empty block are considered.
    pub(super) fn borrow_locals(&mut self) {
        let reached = self.reachable(vec![ENTRY], |id| {
            let block = &self[id];
            block
                .instrs
                .iter()
                .filter_map(Instr::target)
                .chain(block.fallthrough().filter(|_| !block.instrs.is_empty()))
        });
        for id in (0..self.blocks.len() as u32).map(BlockId).filter(|id| reached[id.0 as usize]) {
            let block = &mut self[id];
            let owned = Ownership::of(&block.instrs, block.depth.unwrap_or(0));
            for (instr, _) in block.instrs.iter_mut().zip(owned).filter(|(_, owned)| !owned) {
                match instr.op {
                    LoadFast => instr.op = LoadFastBorrow,
                    LoadFastLoadFast => instr.op = LoadFastBorrowLoadFastBorrow,
                    _ => {}
                }
            }
        }
    }
}

/// A stack value that an instruction of this block loaded from a variable.
#[derive(Clone, Copy)]
struct Loaded {
    instr: usize,
    variable: u32,
}

/// Follows a block's stack to find the loads that must own their value.
struct Ownership {
    stack: Vec<Option<Loaded>>,
    owned: Vec<bool>,
}

impl Ownership {
    fn of(instrs: &[Instr], depth: u32) -> Vec<bool> {
        let mut state = Self { stack: vec![None; depth as usize], owned: vec![false; instrs.len()] };
        instrs.iter().enumerate().for_each(|(index, instr)| state.step(index, instr));
        state.stack.iter().flatten().for_each(|survivor| state.owned[survivor.instr] = true);
        state.owned
    }

    fn unbind(&mut self, variable: u32) {
        for loaded in self.stack.iter().flatten().filter(|loaded| loaded.variable == variable) {
            self.owned[loaded.instr] = true;
        }
    }

    fn store(&mut self, variable: u32) {
        if let Some(stored) = self.stack.pop().flatten() {
            self.owned[stored.instr] = true;
        }
        self.unbind(variable);
    }

    fn step(&mut self, instr: usize, &Instr { op, arg, .. }: &Instr) {
        let load = |variable| Some(Loaded { instr, variable });
        let height = self.stack.len();
        let (untouched, new_height) =
            (height - op.pops(arg) as usize, (height as i64 + op.stack_effect(arg, false)) as usize);
        match op {
            DeleteFast => self.unbind(arg),
            LoadFast => self.stack.push(load(arg)),
            LoadFastAndClear => {
                self.unbind(arg);
                self.stack.push(load(arg));
            }
            LoadFastLoadFast => self.stack.extend([load(arg >> 4), load(arg & 15)]),
            StoreFast => self.store(arg),
            StoreFastLoadFast => {
                self.store(arg >> 4);
                self.stack.push(load(arg & 15));
            }
            StoreFastStoreFast => {
                self.store(arg >> 4);
                self.store(arg & 15);
            }
            Copy => self.stack.push(self.stack[untouched]),
            Swap => self.stack.swap(untouched, height - 1),
            // These may leave their lower operands in place.
            FormatSimple | GetAnext | GetLen | GetYieldFromIter | ImportFrom | MatchKeys | MatchMapping
            | MatchSequence | WithExceptStart | DictMerge | DictUpdate | ListAppend | ListExtend | MapAdd | Reraise
            | SetAdd | SetUpdate | ForIter => self.stack.resize(new_height, None),
            CheckExcMatch | Send => self.stack[height - 1] = None,
            _ => {
                let top = self.stack.last().copied().flatten();
                self.stack.truncate(untouched);
                self.stack.resize(new_height, None);
                let keeps_top = matches!(op, EndSend | SetFunctionAttribute | LoadSpecial | PushExcInfo)
                    || matches!(op, LoadAttr | LoadSuperAttr) && arg & 1 != 0;
                if keeps_top {
                    self.stack[new_height - 1] = top;
                }
            }
        }
    }
}
