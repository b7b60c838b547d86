//! Encodes the finished graph.

use krait_bytecode::{CodeUnit, ExceptionEntry, Location, Opcode::*, exception_table, line_table};

use super::{BlockId, Graph, Instr, NEXT_LOCATION};

/// `END_ASYNC_FOR` targets its loop's `SEND` here, but encodes the distance to the `END_SEND` this far after it.
const SEND_TO_END_SEND: u32 = 5;

impl Instr {
    fn prefixes(&self) -> u32 {
        self.arg.max(1).ilog2() / 8
    }

    fn units(&self) -> u32 {
        self.prefixes() + 1 + self.op.cache_entries()
    }
}

impl Graph {
    pub(super) fn assemble(&self, unit: &mut CodeUnit) {
        let mut instrs = Vec::new();
        let mut first_instr = vec![0; self.blocks.len()];
        for id in self.layout() {
            first_instr[id.0 as usize] = instrs.len();
            instrs.extend_from_slice(&self[id].instrs);
        }
        let position = |block: BlockId| first_instr[block.0 as usize];
        let offsets = resolve_jumps(&mut instrs, position);

        for instr in &instrs {
            for prefix in (1..=instr.prefixes()).rev() {
                unit.code.extend([ExtendedArg as u8, (instr.arg >> (8 * prefix)) as u8]);
            }
            unit.code.extend([instr.op as u8, instr.arg as u8]);
            unit.code.resize(unit.code.len() + 2 * instr.op.cache_entries() as usize, 0);
        }

        let mut following = Location::NONE;
        for instr in instrs.iter_mut().rev() {
            if instr.location == NEXT_LOCATION {
                instr.location = if instr.is_jump() || instr.op.exits_scope() { Location::NONE } else { following };
            }
            following = instr.location;
        }
        let mut lines = line_table::Encoder::new(unit.first_line);
        for run in instrs.chunk_by(|a, b| a.location == b.location) {
            lines.push(run[0].location, run.iter().map(Instr::units).sum());
        }
        unit.line_table = lines.finish();

        let mut end = 0;
        for run in instrs.chunk_by(|a, b| a.handler == b.handler) {
            let start = end;
            end += run.iter().map(Instr::units).sum::<u32>();
            if let Some(handler) = run[0].handler {
                let push_lasti = self[handler].wants_lasti;
                let depth = self[handler].depth.expect("a handler in use is reachable") - 1 - u32::from(push_lasti);
                let entry = ExceptionEntry { start, end, target: offsets[position(handler)], depth, push_lasti };
                exception_table::encode(&mut unit.exception_table, entry);
            }
        }
    }
}

/// Gives each jump its direction and distance, and returns every instruction's offset.
fn resolve_jumps(instrs: &mut [Instr], position: impl Fn(BlockId) -> usize) -> Vec<u32> {
    let mut jumps = Vec::new();
    for (index, instr) in instrs.iter_mut().enumerate() {
        let Some(target) = instr.target().map(&position) else { continue };
        let op = match instr.op {
            Jump | JumpNoInterrupt if target > index => JumpForward,
            Jump => JumpBackward,
            JumpNoInterrupt => JumpBackwardNoInterrupt,
            op => op,
        };
        instr.set(op, 0);
        jumps.push((index, target));
    }
    // A jump that gains a prefix lengthens others. Sizes only grow, so this settles.
    loop {
        let mut offsets = vec![0];
        for instr in &*instrs {
            offsets.push(offsets[offsets.len() - 1] + instr.units());
        }
        let mut settled = true;
        for &(index, target) in &jumps {
            let jump = &mut instrs[index];
            let prefixes = jump.prefixes();
            jump.arg = offsets[index + 1].abs_diff(offsets[target])
                - if jump.op == EndAsyncFor { SEND_TO_END_SEND } else { 0 };
            settled &= jump.prefixes() == prefixes;
        }
        if settled {
            return offsets;
        }
    }
}
