//! Jumps between blocks, and the moves that bring the registers into the form that the target expects.

use super::registers::{Cached, allocatable};
use super::*;

/// Each is a destination and a source, all read before any is written.
pub type Moves = smallvec::SmallVec<[(Location, Location); 6]>;

impl<'a> Emitter<'a> {
    /// The jump of a block that does nothing else, and so gets no code of its own.
    pub(super) fn only_jump(&self, block: BlockId) -> Option<(BlockId, &'a [Id])> {
        let block = Some(&self.graph.blocks[block.index()])
            .filter(|block| block.phis.is_empty() && block.loop_end.is_none())?;
        let first = &self.graph[*block.nodes.iter().find(|&&id| self.liveness.is_needed(self.graph, id))?];
        if let Op::Jump(target) = first.op { Some((target, &first.inputs)) } else { None }
    }

    /// The registers for a block that nothing has jumped to yet: as like the present ones as may be.
    fn registers_for(&self, target: BlockId, inputs: &[Id]) -> Registers {
        let (block, start) = (&self.graph.blocks[target.index()], self.liveness.block_start(target));
        let (mut registers, is_loop) = (self.registers.clone(), block.loop_end.is_some());
        registers.retain(|value| {
            self.liveness.is_live_into(value, target) && (!is_loop || self.liveness.last_read(value) > start)
        });
        // What a loop does not change is written home once, before it.
        if is_loop {
            registers.assume_saved();
        }
        for (&phi, &input) in block.phis.iter().zip(inputs) {
            let is_free = |register: &u8| registers.get(*register).is_none();
            let any = || {
                allocatable(self.graph[phi].is_float)
                    .iter()
                    .copied()
                    .find(is_free)
                    .filter(|_| self.liveness.last_read(phi) > start)
            };
            if let Some(register) = self.registers.find(input).filter(is_free).or_else(any) {
                registers.set(register, Cached { value: phi, is_unsaved: true });
            }
        }
        registers
    }

    /// The block that a jump comes to, and the moves on the way.
    fn edge(&mut self, mut target: BlockId, mut inputs: &'a [Id]) -> (BlockId, Moves) {
        while let Some(onward) = self.only_jump(target) {
            (target, inputs) = onward;
        }
        let expected =
            self.block_registers[target.index()].take().unwrap_or_else(|| self.registers_for(target, inputs).into());
        let (phis, mut moves) = (&self.graph.blocks[target.index()].phis, Moves::new());
        for (&phi, &input) in phis.iter().zip(inputs).filter(|&(&phi, _)| self.liveness.end(phi) > 0) {
            moves.push((expected.find(phi).map_or_else(|| self.home(phi), Location::Register), self.location(input)));
        }
        for (register, value) in expected.iter().filter(|(_, value)| !phis.contains(value)) {
            moves.push((Location::Register(register), self.location(value)));
        }
        for (register, value) in self.registers.unsaved() {
            if self.liveness.is_live_into(value, target) && expected.unsaved().all(|(_, other)| other != value) {
                moves.push((self.home(value), Location::Register(register)));
            }
        }
        moves.retain(|(to, from)| to != from);
        self.block_registers[target.index()] = Some(expected);
        (target, moves)
    }

    fn shuffle(&mut self, mut moves: Moves) {
        while let Some(&(blocked, _)) = moves.first() {
            match moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
                Some(index) => {
                    let (to, from) = moves.swap_remove(index);
                    self.transfer(to, from);
                }
                None => {
                    self.transfer(Location::RCX, blocked);
                    moves.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = Location::RCX);
                }
            }
        }
    }

    fn follow(&mut self, (target, moves): (BlockId, Moves)) {
        self.shuffle(moves);
        if self.next_block != Some(target) {
            asm!(self; jmp =>self.labels[target.index()]);
        }
    }

    pub(super) fn fall_to(&mut self, target: BlockId, inputs: &'a [Id]) {
        let edge = self.edge(target, inputs);
        self.follow(edge);
    }

    pub(super) fn branch(&mut self, id: Id, check: Check, targets: [BlockId; 2]) {
        let operands = self.prepare_check(id, check);
        let [if_true, if_false] = targets.map(|target| self.edge(target, &[]));
        let jumps_when = self.next_block != Some(if_true.0);
        let (away, onward) = if jumps_when { (if_true, if_false) } else { (if_false, if_true) };
        let label =
            if away.1.is_empty() { self.labels[away.0.index()] } else { self.cold(|emitter| emitter.follow(away)) };
        self.jump_if(id, check, operands, jumps_when, label);
        self.follow(onward);
    }
}
