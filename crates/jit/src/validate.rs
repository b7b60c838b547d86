//! Checks, in debug builds, what the back end takes for granted of a graph.

use crate::ir::*;

struct Validator<'a> {
    graph: &'a Graph,
    /// For each block that is reached so far, the nearest other that every path to it passes through.
    dominators: Vec<Option<BlockId>>,
    /// The position of each block in the order.
    ranks: Vec<usize>,
    /// The block of each node that is defined so far.
    places: Vec<Option<BlockId>>,
}

/// Panics unless the graph is well formed.
pub fn validate(graph: &Graph) {
    let (blocks, nodes) = (graph.blocks.len(), graph.nodes.len());
    let mut validator =
        Validator { graph, dominators: vec![None; blocks], ranks: vec![usize::MAX; blocks], places: vec![None; nodes] };
    graph.order.iter().enumerate().for_each(|(rank, block)| validator.ranks[block.index()] = rank);
    graph.order.iter().for_each(|&block| validator.block(block));
}

impl Validator<'_> {
    fn block(&mut self, id: BlockId) {
        let (graph, block) = (self.graph, &self.graph.blocks[id.index()]);
        assert!(id == graph.order[0] || self.dominators[id.index()].is_some(), "nothing earlier leads to {id:?}");
        block.phis.iter().for_each(|phi| self.places[phi.index()] = Some(id));
        assert!(!block.nodes.is_empty(), "{id:?} is empty");
        for (index, &value) in block.nodes.iter().enumerate() {
            let node = &graph[value];
            assert_eq!(node.op.is_terminator(), index + 1 == block.nodes.len(), "{:?} is misplaced in {id:?}", node.op);
            let kept = node.exit.into_iter().flat_map(|(state, _)| graph.states[state.index()].values());
            node.inputs.iter().copied().chain(kept).for_each(|input| self.check_defined(input, id));
            assert!(
                node.inputs.iter().all(|&input| !matches!(graph[input].op, Op::Virtual(_))),
                "{value:?} uses a virtual object"
            );
            match node.op {
                Op::Guard(..)
                | Op::Position
                | Op::Poll
                | Op::GuardRoom
                | Op::Exit
                | Op::CallFunction { .. }
                | Op::Resume => {
                    assert!(node.exit.is_some(), "{value:?} has no state to leave with");
                }
                Op::Call(..) | Op::Store(_) | Op::Retain | Op::Release | Op::Raw(_) | Op::Int(_) | Op::Return => {
                    assert!(
                        node.inputs.iter().all(|&input| !graph[input].is_float),
                        "{value:?} takes a float for a word"
                    );
                }
                Op::Second => assert!(matches!(graph[block.nodes[index - 1]].op, Op::Call(..) | Op::Resume)),
                Op::Jump(target) => self.edge(id, target, &node.inputs),
                Op::Branch(_, targets) => targets.into_iter().for_each(|target| self.edge(id, target, &[])),
                _ => {}
            }
            self.places[value.index()] = Some(id);
        }
    }

    /// The block, and each that dominates it.
    fn ancestry(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |block| self.dominators[block.index()])
    }

    fn check_defined(&self, value: Id, user: BlockId) {
        match self.graph[value].op {
            Op::Word(_) | Op::Float(_) | Op::Entry(_) | Op::Frame | Op::Thread => {}
            Op::Virtual(_) => self.graph[value].inputs.iter().for_each(|&item| self.check_defined(item, user)),
            _ => {
                let dominates = |place| self.ancestry(user).any(|block| block == place);
                assert!(
                    self.places[value.index()].is_some_and(dominates),
                    "{value:?} is not defined on every path to {user:?}"
                );
            }
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId, inputs: &[Id]) {
        let (block, is_float) = (&self.graph.blocks[to.index()], |&id: &Id| self.graph[id].is_float);
        assert!(
            block.phis.iter().map(is_float).eq(inputs.iter().map(is_float)),
            "{from:?} does not fit the phis of {to:?}"
        );
        if self.ranks[to.index()] <= self.ranks[from.index()] {
            let is_inside = block.loop_end.is_some_and(|end| self.ranks[from.index()] <= self.ranks[end.index()]);
            return assert!(
                is_inside && self.ancestry(from).any(|block| block == to),
                "{from:?} is not in the loop {to:?}"
            );
        }
        let (mut first, mut second) = (from, self.dominators[to.index()].unwrap_or(from));
        while first != second {
            let later = if self.ranks[first.index()] > self.ranks[second.index()] { &mut first } else { &mut second };
            *later = self.dominators[later.index()].expect("only the first block has no dominator");
        }
        self.dominators[to.index()] = Some(first);
    }
}
