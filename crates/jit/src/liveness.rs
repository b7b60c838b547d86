//! How long each value is needed, as one interval in the order of the blocks.

use crate::ir::*;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Nodes are at even positions. A node's frame state is needed until just after it.
pub struct Liveness {
    starts: Vec<u32>,
    /// Zero for a value that nothing uses.
    ends: Vec<u32>,
    /// The last use that wants it in a register.
    last_reads: Vec<u32>,
    block_starts: Vec<u32>,
    /// The positions of the calls of helpers, in order.
    helper_calls: Vec<u32>,
}

impl Liveness {
    pub fn of(graph: &Graph) -> Self {
        let zeroes = vec![0; graph.nodes.len()];
        let mut this = Self {
            starts: zeroes.clone(),
            ends: zeroes.clone(),
            last_reads: zeroes,
            block_starts: vec![0; graph.blocks.len()],
            helper_calls: Vec::new(),
        };
        let (mut positions, mut block_ends) = ((2..).step_by(2), vec![0; graph.blocks.len()]);
        for &id in &graph.order {
            let (block, start) = (&graph.blocks[id.index()], positions.next().unwrap_or_default());
            this.block_starts[id.index()] = start;
            block.phis.iter().for_each(|phi| this.starts[phi.index()] = start);
            for (node, position) in block.nodes.iter().zip(&mut positions) {
                (this.starts[node.index()], block_ends[id.index()]) = (position, position + 1);
                this.helper_calls.extend(matches!(graph[*node].op, Op::Call(..)).then_some(position));
            }
        }
        let span =
            |id: &BlockId| Some(this.block_starts[id.index()]..block_ends[graph.blocks[id.index()].loop_end?.index()]);
        let loops: Vec<_> = graph.order.iter().filter_map(span).collect();
        for &id in graph.order.iter().rev() {
            let enclosing: smallvec::SmallVec<[_; 4]> =
                loops.iter().filter(|span| span.contains(&this.block_starts[id.index()])).collect();
            let (mut last_state, horizon) = (None, enclosing.iter().map(|span| span.end).max().unwrap_or(0));
            for &id in graph.blocks[id.index()].nodes.iter().rev() {
                if !this.is_needed(graph, id) {
                    continue;
                }
                let (node, position) = (&graph[id], this.start(id));
                node.inputs.iter().for_each(|&input| {
                    this.note_use(graph, input, position, !matches!(node.op, Op::Jump(_)), &enclosing)
                });
                if let Some((state, _)) = node.exit.filter(|&(state, _)| last_state.replace(state) != Some(state)) {
                    for value in graph.states[state.index()].values() {
                        // Most are needed later anyway.
                        if this.end(value) < horizon.max(position + 1) {
                            this.note_use(graph, value, position + 1, false, &enclosing);
                        }
                    }
                }
            }
        }
        this
    }

    /// A value from outside a loop is needed all round it.
    fn note_use(&mut self, graph: &Graph, value: Id, position: u32, is_read: bool, loops: &[&std::ops::Range<u32>]) {
        if let Op::Virtual(_) = graph[value].op {
            return graph[value].inputs.iter().for_each(|&item| self.note_use(graph, item, position, false, loops));
        }
        let until = loops
            .iter()
            .filter(|span| span.start > self.start(value))
            .fold(position, |until, span| until.max(span.end));
        self.ends[value.index()] = self.end(value).max(until);
        if is_read {
            self.last_reads[value.index()] = self.last_read(value).max(until);
        }
    }

    pub fn is_needed(&self, graph: &Graph, id: Id) -> bool {
        self.end(id) > 0 || !graph[id].op.is_removable()
    }

    pub fn start(&self, id: Id) -> u32 {
        self.starts[id.index()]
    }

    pub fn end(&self, id: Id) -> u32 {
        self.ends[id.index()]
    }

    pub fn last_read(&self, id: Id) -> u32 {
        self.last_reads[id.index()]
    }

    /// Whether a helper is called between `position` and the last read of the value.
    pub fn is_read_after_helper(&self, id: Id, position: u32) -> bool {
        let next = self.helper_calls.get(self.helper_calls.partition_point(|&call| call <= position));
        next.is_some_and(|&call| call < self.last_read(id))
    }

    pub fn block_start(&self, block: BlockId) -> u32 {
        self.block_starts[block.index()]
    }

    /// False for the block's own phis.
    pub fn is_live_into(&self, id: Id, block: BlockId) -> bool {
        (self.start(id) + 1..=self.end(id)).contains(&self.block_start(block))
    }

    /// A stack slot for each value, shared by values that are never needed together, and the number of slots.
    pub fn assign_slots(&self, graph: &Graph) -> (Vec<u32>, usize) {
        let (mut slots, mut in_use) = (vec![0; graph.nodes.len()], BinaryHeap::<Reverse<(u32, u32)>>::new());
        let blocks = graph.order.iter().map(|block| &graph.blocks[block.index()]);
        for &id in blocks.flat_map(|block| block.phis.iter().chain(&block.nodes)).filter(|&&id| self.end(id) > 0) {
            let has_free_slot = in_use.peek().is_some_and(|Reverse((end, _))| *end < self.start(id));
            let freed = has_free_slot.then(|| in_use.pop()).flatten();
            slots[id.index()] = freed.map_or(in_use.len() as u32, |Reverse((_, slot))| slot);
            in_use.push(Reverse((self.end(id), slots[id.index()])));
        }
        (slots, in_use.len())
    }
}
