//! The frame states of compiled code, packed. As the builder makes them, they take several times the room of the code.

use crate::ir::*;
use krait_interp::instruction::Register;
use std::num::NonZeroU16;

/// Where a value is when no machine register has it.
#[derive(Clone, Copy)]
pub enum Home {
    Word(u64),
    Float(u64),
    Register(Register),
    Stack {
        offset: i32,
        is_float: bool,
        value: Id,
    },
    Frame,
    Thread,
    /// Its items are a run of the table's entries.
    Virtual {
        shape: Shape,
        first: u32,
        count: u32,
    },
}

impl Home {
    pub fn of(value: Id, node: &Node, offset: i32) -> Self {
        match node.op {
            Op::Word(word) => Self::Word(word),
            Op::Float(bits) => Self::Float(bits),
            Op::Entry(register) => Self::Register(register),
            Op::Frame => Self::Frame,
            Op::Thread => Self::Thread,
            Op::Virtual(shape) => Self::Virtual { shape, first: 0, count: 0 },
            _ => Self::Stack { offset, is_float: node.is_float, value },
        }
    }
}

/// A [`Slot`], with the number of its value's home, counted from one.
#[derive(Clone, Copy)]
pub struct Entry(NonZeroU16);

impl Entry {
    pub fn home(self) -> usize {
        usize::from(self.0.get() >> 1) - 1
    }

    pub fn is_owned(self) -> bool {
        self.0.get() & 1 != 0
    }
}

/// A [`FrameState`], whose garbage and then slots are a run of the table's entries.
pub struct PackedState {
    pub scope: ScopeId,
    pub pc: u32,
    pub is_in_progress: bool,
    garbage: u16,
    first: u32,
}

pub struct StateTable {
    pub states: Box<[PackedState]>,
    pub homes: Box<[Home]>,
    /// There is none for a slot that is empty, or that still holds what the frame has there.
    entries: Box<[Option<Entry>]>,
}

impl StateTable {
    /// `homes` has one for each node. Gives `None` if the states mention too many values.
    pub fn new(graph: &Graph, homes: &[Home]) -> Option<Self> {
        let entries = Vec::with_capacity(graph.states.iter().map(|it| it.slots.len() + it.garbage.len()).sum());
        let mut packer = Packer { graph, node_homes: homes, numbers: vec![0; homes.len()], homes: Vec::new(), entries };
        let mut row = Vec::new();
        let states = graph.states.iter().map(|state| packer.state(state, &mut row)).collect::<Option<_>>()?;
        Some(Self { states, homes: packer.homes.into(), entries: packer.entries.into() })
    }

    pub fn run(&self, first: u32, count: usize) -> &[Option<Entry>] {
        &self.entries[first as usize..][..count]
    }

    /// The garbage of a state, and its `count` slots.
    pub fn entries_of(&self, state: &PackedState, count: usize) -> (&[Option<Entry>], &[Option<Entry>]) {
        self.run(state.first, usize::from(state.garbage) + count).split_at(state.garbage.into())
    }
}

struct Packer<'a> {
    graph: &'a Graph,
    node_homes: &'a [Home],
    /// For each node, the number of its home, or zero if it has none yet.
    numbers: Vec<u16>,
    homes: Vec<Home>,
    entries: Vec<Option<Entry>>,
}

impl Packer<'_> {
    fn state(&mut self, state: &FrameState, row: &mut Vec<Option<Entry>>) -> Option<PackedState> {
        for &slot in &state.garbage {
            row.push(Some(self.entry(slot)?));
        }
        for (index, slot) in state.slots.iter().enumerate() {
            let is_in_place = |slot: &Slot| {
                slot.is_owned && matches!(self.node_homes[slot.value.index()], Home::Register(at) if index == at.into())
            };
            row.push(match slot.filter(|slot| !is_in_place(slot)) {
                Some(slot) => Some(self.entry(slot)?),
                None => None,
            });
        }
        let (&FrameState { scope, pc, is_in_progress, .. }, first) = (state, self.entries.len() as u32);
        self.entries.append(row);
        Some(PackedState { scope, pc, is_in_progress, garbage: state.garbage.len().try_into().ok()?, first })
    }

    #[inline]
    fn entry(&mut self, Slot { value, is_owned }: Slot) -> Option<Entry> {
        if self.numbers[value.index()] == 0 {
            self.add_home(value)?;
        }
        NonZeroU16::new(self.numbers[value.index()] << 1 | u16::from(is_owned)).map(Entry)
    }

    fn add_home(&mut self, value: Id) -> Option<()> {
        let mut home = self.node_homes[value.index()];
        if let Home::Virtual { first, count, .. } = &mut home {
            let inputs = self.graph[value].inputs.iter();
            let items = inputs.map(|&value| self.entry(Slot { value, is_owned: false }).map(Some));
            let items: Vec<_> = items.collect::<Option<_>>()?;
            (*first, *count) = (self.entries.len() as u32, items.len() as u32);
            self.entries.extend(items);
        }
        self.homes.push(home);
        self.numbers[value.index()] = i16::try_from(self.homes.len()).ok()?.cast_unsigned();
        Some(())
    }
}
