//! The control-flow graph: turns a code unit's labelled instructions into bytecode and its tables.
//!
//! Tracers, coverage tools and tracebacks observe which instructions exist and which lines they carry. So these passes
//! aim at exactly CPython's output, and their order is part of that contract. Real optimisation happens later, when
//! bytecode is translated for execution.

mod assemble;
mod constant_runs;
mod handlers;
mod layout;
mod lines;
mod locals;
mod peephole;

use std::ops::{Index, IndexMut};

use krait_bytecode::{CodeUnit, Location, Opcode, Operand};

use crate::constants::{ConstantPool, ConstantTable};

/// Stands for the location of whichever instruction ends up next.
pub(crate) const NEXT_LOCATION: Location = Location { line: -2, end_line: -2, column: -2, end_column: -2 };

/// Beyond this many operands, a collection is built item by item rather than from the stack.
pub(crate) const MAX_OPERANDS: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct BlockId(u32);

const ENTRY: BlockId = BlockId(0);

/// An instruction. One with a target holds a label in `arg` until the graph is built, and a block afterwards.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Instr {
    pub op: Opcode,
    pub arg: u32,
    pub location: Location,
    handler: Option<BlockId>,
}

impl Instr {
    pub fn new(op: Opcode, arg: u32, location: Location) -> Self {
        Self { op, arg, location, handler: None }
    }

    fn set(&mut self, op: Opcode, arg: u32) {
        (self.op, self.arg) = (op, arg);
    }

    /// Leaves a `NOP`, which stays only if its line would otherwise vanish.
    fn erase(&mut self) {
        self.set(Opcode::Nop, 0);
    }

    fn line(&self) -> i32 {
        self.location.line
    }

    fn is_jump(&self) -> bool {
        self.op.jump().is_some()
    }

    fn installs_handler(&self) -> bool {
        self.op.operand() == Operand::Handler
    }

    fn target(&self) -> Option<BlockId> {
        (self.is_jump() || self.installs_handler()).then_some(BlockId(self.arg))
    }
}

#[derive(Debug, Default)]
struct Block {
    instrs: Vec<Instr>,
    /// The block laid out after this one.
    next: Option<BlockId>,
    /// Whether the block was ever a target, and so is not just the continuation of the one before.
    labelled: bool,
    /// The most instructions that the block held before it lost any.
    peak_length: usize,
    predecessors: u32,
    is_handler: bool,
    wants_lasti: bool,
    /// The stack depth on entry.
    depth: Option<u32>,
}

impl Block {
    fn falls_through(&self) -> bool {
        self.instrs.last().is_none_or(|last| last.op.falls_through())
    }

    fn fallthrough(&self) -> Option<BlockId> {
        self.next.filter(|_| self.falls_through())
    }

    fn jump_target(&self) -> Option<BlockId> {
        self.instrs.last().filter(|last| last.is_jump()).map(|last| BlockId(last.arg))
    }

    fn exits_scope(&self) -> bool {
        self.instrs.last().is_some_and(|last| last.op.exits_scope())
    }

    fn has_no_line(&self) -> bool {
        self.instrs.iter().all(|instr| instr.line() < 0)
    }
}

#[derive(Debug)]
struct Graph {
    blocks: Vec<Block>,
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }
}

impl IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.0 as usize]
    }
}

impl Graph {
    /// Splits `instrs` at targets and after jumps and exits. `labels` gives each label's position.
    fn new(instrs: &[Instr], labels: &[u32]) -> Self {
        let mut block_at = vec![None; instrs.len()];
        for instr in instrs.iter().filter(|instr| instr.target().is_some()) {
            block_at[labels[instr.arg as usize] as usize] = Some(ENTRY);
        }
        let mut graph = Self { blocks: vec![Block::default()] };
        let mut current = ENTRY;
        for (instr, label) in instrs.iter().zip(&mut block_at) {
            if graph[current]
                .instrs
                .last()
                .is_some_and(|last| label.is_some() || last.is_jump() || last.op.exits_scope())
            {
                current = graph.insert_after(current, Vec::new());
            }
            if let Some(label) = label {
                (*label, graph[current].labelled) = (current, true);
            }
            graph[current].instrs.push(*instr);
        }
        for instr in graph.instrs_mut().filter(|instr| instr.target().is_some()) {
            instr.arg = block_at[labels[instr.arg as usize] as usize].expect("every target starts a block").0;
        }
        graph
    }

    fn insert_after(&mut self, previous: BlockId, instrs: Vec<Instr>) -> BlockId {
        let id = BlockId(self.blocks.len() as u32);
        let next = self[previous].next.replace(id);
        self.blocks.push(Block { instrs, next, ..Block::default() });
        id
    }

    fn layout(&self) -> Vec<BlockId> {
        let mut layout = Vec::with_capacity(self.blocks.len());
        layout.extend(std::iter::successors(Some(ENTRY), |&id| self[id].next));
        layout
    }

    fn instrs_mut(&mut self) -> impl Iterator<Item = &mut Instr> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instrs)
    }

    fn first_nonempty(&self, from: Option<BlockId>) -> Option<BlockId> {
        std::iter::successors(from, |&id| self[id].next).find(|&id| !self[id].instrs.is_empty())
    }

    /// Marks the blocks that `roots` lead to along `edges`.
    fn reachable<I: Iterator<Item = BlockId>>(
        &self,
        mut roots: Vec<BlockId>,
        edges: impl Fn(BlockId) -> I,
    ) -> Vec<bool> {
        let mut seen = vec![false; self.blocks.len()];
        while let Some(id) = roots.pop() {
            if !std::mem::replace(&mut seen[id.0 as usize], true) {
                roots.extend(edges(id));
            }
        }
        seen
    }
}

/// A code unit as the code generator leaves it.
#[derive(Debug, Default)]
pub(crate) struct Listing {
    pub instrs: Vec<Instr>,
    /// The position of each label in `instrs`.
    pub labels: Vec<u32>,
    pub constants: ConstantTable,
}

/// Fills in the code, constants, stack size and tables of `unit`, whose other fields are complete.
/// Its first `parameters` variables are bound on entry.
pub(crate) fn finish(listing: Listing, unit: &mut CodeUnit, parameters: usize, pool: &mut ConstantPool) {
    let Listing { instrs, labels, mut constants } = listing;
    let mut graph = Graph::new(&instrs, &labels);
    graph.assign_handlers();

    graph.inline_exits();
    graph.remove_unreachable();
    graph.resolve_lines();
    graph.simplify(&mut constants);
    graph.remove_discarded_loads();
    graph.remove_unreachable();
    graph.remove_nops_and_idle_jumps();
    unit.constants = graph.compact_constants(&constants, pool);

    graph.check_unbound_locals(parameters);
    graph.fuse_local_accesses();
    graph.move_cold_blocks_last();
    graph.resolve_lines();

    graph.expand_peeking_jumps();
    unit.stack_size = graph.measure_stack();
    graph.add_prologue(unit);
    graph.lower_pseudo_instructions();
    graph.make_branches_forward();
    graph.borrow_locals();
    graph.assemble(unit);
}
