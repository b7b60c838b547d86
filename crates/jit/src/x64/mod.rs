//! The x86-64 back end, which allocates registers and emits code in one pass over the graph.
//!
//! Every value has a *home*: a constant, a register of the Python frame, or a slot of the native one. Machine registers
//! cache homes. `rbx` is the Python frame and `r15` the thread; `rax`, `rcx`, `rdx`, `xmm0` and `xmm1` are scratch; a
//! call of compiled code preserves nothing else. Rare paths are laid out after the rest.
//!
//! ```text
//! rsp -> operands of helpers | top of the frame stack on entry | slots | rbx | return address
//! ```
#![allow(clippy::useless_conversion, reason = "the assembler macro converts every register number")]

/// Assembles for an [`Emitter`].
macro_rules! asm {
    ($emitter:expr; $($code:tt)*) => {
        dynasmrt::dynasm!($emitter.code; .arch x64; $($code)*)
    };
}

mod calls;
mod checks;
mod edges;
mod memory;
mod numbers;
mod registers;
pub mod stubs;

use crate::compiled::{Site, Unsaved};
use crate::ir::*;
use crate::layout::*;
use crate::liveness::Liveness;
use crate::state_table::Home;
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};
use krait_runtime::prelude::*;
use registers::{Location, Registers};
use std::ops::Range;

pub struct Output {
    pub code: Vec<u8>,
    pub homes: Vec<Home>,
    #[allow(clippy::vec_box, reason = "the code holds their addresses")]
    pub sites: Vec<Box<Site>>,
    pub unsaved: Vec<Unsaved>,
    pub native_size: usize,
    pub saved_top: usize,
    /// The offsets of the rare paths, and of the constants that follow them.
    pub rare_start: usize,
    pub data_start: usize,
    /// The offset after each direct call of a function, and that function's address.
    pub near_calls: Vec<(usize, usize)>,
}

impl Output {
    /// The code as it must be at `address`.
    pub fn place_at(&mut self, address: usize) -> &[u8] {
        for &(end, target) in &self.near_calls {
            self.code[end - size_of::<u32>()..end]
                .copy_from_slice(&(target.wrapping_sub(address + end) as u32).to_le_bytes());
        }
        &self.code
    }
}

type ColdPath<'a> = Box<dyn FnOnce(&mut Emitter<'a>) + 'a>;

struct Emitter<'a> {
    graph: &'a Graph,
    liveness: &'a Liveness,
    code: VecAssembler<X64Relocation>,
    homes: Vec<Home>,
    native_size: i32,
    saved_top: i32,
    /// That of the current node.
    position: u32,
    registers: Registers,
    labels: Vec<DynamicLabel>,
    /// The registers that each block starts with, as the first jump to it has fixed them.
    block_registers: Vec<Option<Box<Registers>>>,
    next_block: Option<BlockId>,
    /// Where every exit goes, with its site in `rcx`.
    exit_tail: DynamicLabel,
    cold_paths: Vec<ColdPath<'a>>,
    #[allow(clippy::vec_box, reason = "the code holds their addresses")]
    sites: Vec<Box<Site>>,
    unsaved: Vec<Unsaved>,
    /// The exit of the last site, if it has one.
    last_exit: Option<DynamicLabel>,
    /// The addresses that can be called directly.
    reach: Range<usize>,
    near_calls: Vec<(usize, usize)>,
}

/// Adds the offset of each node's code to `starts`.
pub fn generate(graph: &Graph, reach: Range<usize>, starts: Option<&mut Vec<(Id, usize)>>) -> Option<Output> {
    let liveness = Liveness::of(graph);
    let operands = graph.nodes.iter().filter(|node| matches!(node.op, Op::Call(..))).map(|node| node.inputs.len());
    let saved_top = operands.max().unwrap_or(0) * size_of::<Value>();
    let (slots, count) = liveness.assign_slots(graph);
    let home = |(id, (node, slot)): (u32, (&Node, &u32))| {
        Home::of(Id(id), node, (saved_top + (1 + *slot as usize) * size_of::<Value>()) as i32)
    };
    let native_size = (saved_top + (1 + count) * size_of::<Value>()).next_multiple_of(16);
    let mut code =
        VecAssembler::new_with_capacity(0, 16 * graph.nodes.len(), 1, 4, graph.nodes.len(), 4, graph.nodes.len());
    let mut emitter = Emitter {
        graph,
        liveness: &liveness,
        labels: graph.blocks.iter().map(|_| code.new_dynamic_label()).collect(),
        exit_tail: code.new_dynamic_label(),
        code,
        homes: (0..).zip(graph.nodes.iter().zip(&slots)).map(home).collect(),
        native_size: native_size as i32,
        saved_top: saved_top as i32,
        position: 0,
        registers: Registers::default(),
        block_registers: vec![None; graph.blocks.len()],
        next_block: None,
        cold_paths: Vec::new(),
        sites: Vec::new(),
        unsaved: Vec::new(),
        last_exit: None,
        reach,
        near_calls: Vec::new(),
    };
    emitter.common_paths(starts);
    let rare_start = emitter.code.offset().0;
    emitter.rare_paths();
    let data_start = emitter.code.offset().0;
    emitter.constants();
    Some(Output {
        code: emitter.code.finalize().ok()?,
        homes: emitter.homes,
        sites: emitter.sites,
        unsaved: emitter.unsaved,
        native_size,
        saved_top,
        rare_start,
        data_start,
        near_calls: emitter.near_calls,
    })
}

impl<'a> Emitter<'a> {
    fn common_paths(&mut self, mut starts: Option<&mut Vec<(Id, usize)>>) {
        asm!(self; push rbx; sub rsp, self.native_size; mov rbx, rdi; mov [BYTE rbx + FRAME_NATIVE as i8], rsp);
        if self.graph.reserved_bytes > 0 {
            asm!(self; mov rax, [r15 + VM_TOP]; mov [rsp + self.saved_top], rax; add rax, self.graph.reserved_bytes as i32; mov [r15 + VM_TOP], rax);
        }
        let blocks: Vec<_> =
            self.graph.order.iter().copied().filter(|&block| self.only_jump(block).is_none()).collect();
        self.block_registers[blocks[0].index()] = Some(Box::default());
        for (index, &block) in blocks.iter().enumerate() {
            let Some(registers) = self.block_registers[block.index()].as_deref().cloned() else { continue };
            (self.registers, self.next_block) = (registers, blocks.get(index + 1).copied());
            self.bind(self.labels[block.index()]);
            for &id in
                self.graph.blocks[block.index()].nodes.iter().filter(|&&id| self.liveness.is_needed(self.graph, id))
            {
                self.position = self.liveness.start(id);
                if let Some(starts) = &mut starts {
                    starts.push((id, self.code.offset().0));
                }
                self.begin_node();
                self.node(id);
            }
        }
    }

    fn rare_paths(&mut self) {
        while !self.cold_paths.is_empty() {
            std::mem::take(&mut self.cold_paths).into_iter().for_each(|path| path(self));
        }
        self.shared_tails();
    }

    fn node(&mut self, id: Id) {
        let node = &self.graph[id];
        match node.op {
            Op::Word(_) | Op::Float(_) | Op::Entry(_) | Op::Virtual(_) | Op::Frame | Op::Thread | Op::Phi => {}
            Op::Copy => {
                self.transfer(Location::RAX, self.location(node.inputs[0]));
                self.define_from_rax(id);
            }
            Op::Load(element, offset) | Op::LoadItem(element, offset) => self.load(id, element, offset),
            Op::Store(offset) => {
                let base = self.read(node.inputs[0]);
                self.transfer(Location::Memory(base, offset), self.location(node.inputs[1]));
            }
            Op::StoreItem(element, offset) => self.store_item(id, element, offset),
            Op::Position => self.position_in_sequence(id),
            Op::Raw(op) => self.raw(id, op),
            Op::TagInt => self.tag_int(id),
            Op::Int(op) => self.int_operation(id, op),
            Op::Arithmetic(op) => self.float_operation(id, op),
            Op::Negate | Op::Absolute | Op::SquareRoot => self.float_function(id),
            Op::CallFloat(function) => self.call_float(id, function),
            Op::Truncate => self.truncate(id),
            Op::Unbox(kinds) => self.unbox(id, kinds),
            Op::TagFloat | Op::BoxFloat => self.tag_float(id),
            Op::Guard(check, expected) => {
                let operands = self.prepare_check(id, check);
                let exit = self.exit(id);
                self.jump_if(id, check, operands, !expected, exit);
            }
            Op::Decide(check, expected) => self.decide(id, check, expected),
            Op::Retain => self.retain(id),
            Op::Release => self.release(id),
            Op::Poll => self.poll(id),
            Op::Allocate(size, is_collected) => self.allocate_block(id, size, is_collected),
            Op::Call(helper, data) => self.call_helper(id, helper, data),
            Op::Second => {
                let result = self.define(id, None);
                asm!(self; mov Rq(result), rdx);
            }
            Op::GuardRoom => self.guard_room(id),
            Op::CallFunction { must_return_none } => self.call_function(id, must_return_none),
            Op::Resume => self.resume(id),
            Op::Jump(target) => self.fall_to(target, &node.inputs),
            Op::Branch(check, targets) => self.branch(id, check, targets),
            Op::Exit => {
                let exit = self.exit(id);
                asm!(self; jmp =>exit);
            }
            Op::Return => self.pop_frame(id),
            Op::Leave(ending, position) => self.leave(id, ending, position),
        }
    }

    fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    fn bind(&mut self, label: DynamicLabel) {
        asm!(self; =>label);
    }

    /// Gives the label of code that is emitted later, and cannot use the register allocator.
    fn cold(&mut self, path: impl FnOnce(&mut Self) + 'a) -> DynamicLabel {
        let label = self.label();
        self.cold_paths.push(Box::new(move |emitter| {
            emitter.bind(label);
            path(emitter);
        }));
        label
    }

    /// The address of a record of the node's frame state, and of the registers as they are now.
    fn site(&mut self, id: Id) -> Location {
        let (state, reason) = self.graph[id].exit.expect("the builder gives a state to each node that can leave");
        let unsaved = || self.registers.unsaved().map(|(register, value)| (register, value.0 as u16));
        let is_same = |last: &Site| {
            (last.state, last.reason) == (state, reason) && self.unsaved[last.unsaved()].iter().copied().eq(unsaved())
        };
        if !self.sites.last().is_some_and(|last| is_same(last)) {
            let first = self.unsaved.len();
            self.unsaved.extend(unsaved());
            let unsaved = first..self.unsaved.len();
            self.sites.push(Box::new(Site::new(self.graph, state, reason, unsaved, self.code.offset().0)));
            self.last_exit = None;
        }
        Location::address(&raw const *self.sites[self.sites.len() - 1])
    }

    /// Where to jump to leave with the node's state. It holds until a register is next allocated.
    fn exit(&mut self, id: Id) -> DynamicLabel {
        let site = self.site(id);
        let label = self.last_exit.unwrap_or_else(|| {
            self.cold(move |emitter| {
                emitter.transfer(Location::RCX, site);
                asm!(emitter; jmp =>emitter.exit_tail);
            })
        });
        *self.last_exit.insert(label)
    }

    /// The constant, if it fits an instruction.
    fn immediate(&self, id: Id) -> Option<i32> {
        self.graph.word(id)?.cast_signed().try_into().ok()
    }
}
