//! From register code to the graph, by abstract interpretation.
//!
//! The builder walks the instructions in order with a picture of the frame, specialising each for what the interpreter
//! has seen there. It guesses that a loop changes nothing, notes where that was wrong, and builds the graph again until
//! its guesses hold.
#![allow(unsafe_code)]

mod attributes;
mod calls;
mod checks;
mod comparisons;
mod frames;
mod functions;
mod generators;
mod globals;
mod intrinsics;
mod items;
mod iteration;
mod merge;
mod numbers;
mod operations;
mod ownership;
mod packed;
mod parameters;
mod slices;
mod state;

use crate::feedback::{self, failure};
use crate::ir::*;
use crate::kinds::{self, Ty};
use krait_interp::frame::Activation;
use krait_interp::instruction::{self, Instruction, Source};
use krait_interp::unit::{Point, Unit};
use krait_runtime::prelude::*;
use krait_runtime::types::GlobalCell;
use merge::{Edge, Header, LoopGuesses, Waiting};
use rustc_hash::FxHashMap;
use state::State;
use std::collections::BTreeMap;
use std::rc::Rc;

const MAX_ATTEMPTS: usize = 24;
const MAX_NODES: usize = 40_000;
const _: () = assert!(MAX_NODES <= u16::MAX as usize);
/// A bound on the slots of all frame states together.
const MAX_STATE_SLOTS: usize = 2_000_000;
/// How often the walk may go back to a loop that the entry point is inside of.
const MAX_SWEEPS: usize = 4;

/// What the code takes for granted. It holds no references: it is withdrawn before any of these changes or dies.
#[derive(Default)]
pub struct Assumptions {
    pub classes: Vec<*const Obj<Type>>,
    pub functions: Vec<*const Obj<Function>>,
    /// Cells whose value is embedded, and cells that the code reads.
    pub constant_cells: Vec<Rc<GlobalCell>>,
    pub cells: Vec<Rc<GlobalCell>>,
}

pub struct Builder<'a> {
    vm: &'a Vm,
    /// The frame that became hot.
    frame: Activation,
    entry: u32,
    is_stressed: bool,
    /// A function whose countdown is below this has been called often enough to inline.
    warm_countdown: i32,
    graph: Graph,
    assumptions: Assumptions,
    constants: FxHashMap<u64, Id>,
    /// The cells of the function's closure, which it keeps alive.
    free_variables: Vec<Id>,
    /// The functions that the code makes, each with the code that it starts with.
    made_functions: Vec<(Id, &'a Obj<Code>)>,
    state_slots: usize,
    inlined_instructions: usize,

    block: BlockId,
    state: State,
    scope: ScopeId,
    pc: u32,
    /// For each enclosing scope, the paths that are waiting at later instructions.
    pending: Vec<Waiting>,
    /// The paths on which the current instruction is yet to be done in its general way.
    fallbacks: Vec<Edge>,
    /// Paths that have jumped back to an instruction that this sweep has not passed.
    deferred: BTreeMap<u32, Vec<Edge>>,
    sweep: usize,
    headers: Vec<Header>,
    guesses: &'a mut LoopGuesses,
}

/// The graph for a frame from its position on; `None` if it is too large.
pub fn build(vm: &Vm, frame: Activation, is_stressed: bool) -> Option<(Graph, Assumptions)> {
    let mut guesses = LoopGuesses::default();
    for _ in 0..MAX_ATTEMPTS {
        guesses.were_wrong = false;
        let entry = frame.unit().index_of(frame.position()) as u32;
        let mut builder = Builder {
            vm,
            frame,
            entry,
            is_stressed,
            warm_countdown: krait_interp::tier::compiler(vm)
                .map_or(0, |jit| jit.call_threshold - jit.call_threshold / 8),
            graph: Graph { nodes: Vec::with_capacity(8 * frame.unit().instructions.len()), ..Graph::default() },
            assumptions: Assumptions::default(),
            constants: FxHashMap::default(),
            free_variables: Vec::new(),
            made_functions: Vec::new(),
            state_slots: 0,
            inlined_instructions: 0,
            block: BlockId(0),
            state: State::default(),
            scope: ScopeId(0),
            pc: entry,
            pending: vec![Waiting::default()],
            fallbacks: Vec::new(),
            deferred: BTreeMap::new(),
            sweep: 0,
            headers: Vec::new(),
            guesses: &mut guesses,
        };
        builder.run();
        if builder.is_too_large() {
            return None;
        }
        if !builder.guesses.were_wrong {
            return Some((builder.graph, builder.assumptions));
        }
    }
    None
}

impl<'a> Builder<'a> {
    fn run(&mut self) {
        self.enter_frame();
        self.walk();
        while let Some((pc, edges)) = self.deferred.pop_last() {
            self.sweep += 1;
            self.headers.clear();
            edges.into_iter().for_each(|edge| self.pending[0].add(pc, edge));
            self.walk();
        }
    }

    fn is_too_large(&self) -> bool {
        self.graph.nodes.len() > MAX_NODES || self.state_slots > MAX_STATE_SLOTS
    }

    /// Follows every path of the innermost scope to its end.
    fn walk(&mut self) {
        let (scope, mut edges) = (self.scope, Vec::new());
        while let Some(pc) = self.pending.last_mut().and_then(|waiting| waiting.take_earliest(&mut edges)) {
            if self.is_too_large() {
                return;
            }
            (self.scope, self.pc) = (scope, pc);
            self.merge(&mut edges);
            self.translate();
        }
    }

    fn current_scope(&self) -> Scope {
        self.graph.scopes[self.scope.index()]
    }

    fn is_inlined(&self) -> bool {
        self.current_scope().call.is_some()
    }

    fn unit(&self) -> &'a Unit {
        // SAFETY: no other code runs while the graph is built, so whatever a scope refers to stays alive.
        unsafe { &*self.current_scope().unit }
    }

    fn code(&self) -> &'a Obj<Code> {
        // SAFETY: as above.
        unsafe { &*self.current_scope().code }
    }

    /// The function of the current scope. Unless that is inlined, others may share the code.
    fn function(&self) -> &'a Obj<Function> {
        // SAFETY: as above.
        self.current_scope().call.map_or(self.frame.as_ref().function(), |(_, _, function)| unsafe { &*function })
    }

    fn instruction(&self) -> &'a Instruction {
        &self.unit().instructions[self.pc as usize]
    }

    fn point(&self) -> &'a Point {
        &self.unit().points[self.pc as usize]
    }

    /// The current instruction's site, which must be a `T`.
    fn site<T: 'static>(&self) -> &'a T {
        // SAFETY: each caller handles the operation that has that kind of site.
        unsafe { self.instruction().site() }
    }

    fn seen(&self, operand: usize) -> u8 {
        self.instruction().seen[operand].get()
    }

    /// Whether no earlier compilation of this instruction has guessed wrong.
    fn may_speculate(&self) -> bool {
        self.point().failures.get() & failure::SPECULATION == 0
    }

    /// Whether the instruction has only been plain, so that a leaf helper can be expected to do it.
    fn is_regular(&self) -> bool {
        self.may_speculate() && !self.point().is_irregular.get()
    }

    /// An exit for an index is no mistake of the compiler's at an instruction that is known to raise.
    fn out_of_bounds(&self) -> Reason {
        if self.point().is_irregular.get() { Reason::Exception } else { Reason::Bounds }
    }

    /// The one class of object that the instruction has seen as its first operand.
    fn seen_class(&mut self) -> Option<&'a Type> {
        self.class_with_version(self.point().class.get())
    }

    fn class_with_version(&mut self, version: u32) -> Option<&'a Type> {
        let class = Type::with_version(self.vm, version)?;
        // SAFETY: the class has other owners, and nothing dies while the graph is built.
        self.assume_class(unsafe { &*class.as_value().raw().pointer().cast::<Obj<Type>>() })
    }

    /// Makes the code depend on the class staying as it is, and on its instances staying its own.
    fn assume_class(&mut self, class: &'a Type) -> Option<&'a Type> {
        class.version(self.vm)?;
        if class.info().spec.is_none() && !self.assumptions.classes.contains(&std::ptr::from_ref(class.object())) {
            self.assumptions.classes.push(class.object());
        }
        Some(class)
    }

    /// Ends every path through the current instruction with a jump or an exit.
    fn translate(&mut self) {
        use instruction::Op::*;
        let instruction = self.instruction();
        if feedback::has_never_run(instruction) && self.may_speculate() {
            return self.exit(Reason::Unreached);
        }
        match instruction.op {
            Enter => self.pass_entry_point(),
            Move | Constant => {
                let slot =
                    self.take(if instruction.op == Move { instruction.source_a() } else { instruction.source_b() });
                self.finish_with(slot);
            }
            Take => {
                let null = self.null();
                let slot = self.replace(instruction.a, Some(null));
                self.finish_with(slot.unwrap_or(null));
            }
            CheckBound => {
                let variable = self.peek(Source::Borrowed(instruction.a));
                if self.ty(variable).may_be(kinds::NULL) {
                    let word = self.as_word(variable);
                    self.guard_not_null(word, Reason::Transfer);
                }
                self.go_on();
            }
            Binary => self.binary(),
            Unary => self.unary(),
            Test | BranchTest => self.test(),
            Branch => self.truth(),
            Jump => self.jump(),
            GetItem => self.get_item(),
            SetItem => self.set_item(),
            LoadAttribute | LoadMethod => self.load_attribute(),
            StoreAttribute => self.store_attribute(),
            LoadGlobal => self.load_global(),
            StoreGlobal => self.store_global(),
            LoadCell => self.load_cell(),
            StoreCell => self.store_cell(),
            CopyFreeVariables => self.copy_free_variables(),
            Call => self.call(),
            Operation => self.operation(),
            BuildTuple => self.build_tuple(),
            Append => {
                let list = self.operand(instruction.source_a());
                self.append(list, instruction.source_b());
            }
            Unpack => self.unpack(),
            ForIter => self.for_iter(),
            Send => self.send(),
            MakeGenerator | Yield => self.suspend(),
            Return => self.return_value(),
            Probe | Swap | Leave | LeaveInlined => self.exit(Reason::Transfer),
        }
    }

    /// Adds a node that is in no block.
    fn unplaced(&mut self, op: Op, inputs: &[Id], ty: Ty) -> Id {
        let is_float = matches!(op, Op::Float(_));
        self.graph.nodes.push(Node { op, inputs: smallvec::SmallVec::from_slice(inputs), ty, is_float, exit: None });
        Id(self.graph.nodes.len() as u32 - 1)
    }

    fn emit(&mut self, op: Op, inputs: &[Id], ty: Ty) -> Id {
        let id = self.unplaced(op, inputs, ty);
        self.graph.blocks[self.block.index()].nodes.push(id);
        id
    }

    fn emit_float(&mut self, op: Op, inputs: &[Id]) -> Id {
        let id = self.emit(op, inputs, Ty::of(kinds::FLOAT));
        self.graph.nodes[id.index()].is_float = true;
        id
    }

    /// Lets a node leave for the start of the current instruction, which must not have had any effect yet.
    fn exits(&mut self, id: Id, reason: Reason) -> Id {
        self.graph.nodes[id.index()].exit = Some((self.snapshot(false), reason));
        id
    }

    fn emit_checked(&mut self, op: Op, inputs: &[Id], ty: Ty, reason: Reason) -> Id {
        let id = self.emit(op, inputs, ty);
        self.exits(id, reason)
    }

    fn exit(&mut self, reason: Reason) {
        self.emit_checked(Op::Exit, &[], Ty::NOTHING, reason);
    }

    fn typed_word(&mut self, word: u64, ty: Ty) -> Id {
        let known = self.constants.get(&word).copied().filter(|&id| self.graph[id].ty == ty);
        known.unwrap_or_else(|| {
            let id = self.unplaced(Op::Word(word), &[], ty);
            self.constants.insert(word, id);
            id
        })
    }

    /// A word that is no value.
    fn raw(&mut self, word: u64) -> Id {
        self.typed_word(word, if word == 0 { Ty::of(kinds::NULL) } else { Ty::RAW })
    }

    fn address<T>(&mut self, pointer: *const T) -> Id {
        self.raw(pointer.expose_provenance() as u64)
    }

    fn null(&mut self) -> Slot {
        Slot::borrowed(self.raw(0))
    }

    /// Something that the code depends on must keep the value alive.
    fn constant(&mut self, value: &Value) -> Id {
        // SAFETY: nothing dies while the graph is built.
        let class = unsafe { &*std::ptr::from_ref(value.class()) };
        let ty = match value.raw() {
            word if word.is_int() => Ty::of(kinds::INT),
            word if word.is_float() => Ty::of(kinds::FLOAT),
            _ => self.assume_class(class).map_or(Ty::of(kinds::OBJECT), Ty::instance),
        };
        self.typed_word(value.raw().0, ty)
    }

    fn int(&mut self, number: i32) -> Id {
        self.constant(&Value::small_int(number))
    }

    fn float(&mut self, number: f64) -> Id {
        self.unplaced(Op::Float(number.to_bits()), &[], Ty::of(kinds::FLOAT))
    }

    /// The value, if it is known.
    fn known(&self, id: Id) -> Option<Borrowed<'a>> {
        let word = self.graph.word(id).filter(|_| !self.graph[id].ty.may_be(kinds::NULL))?;
        // SAFETY: such a word was made from a live value.
        Some(unsafe { RawValue(word).borrow() })
    }

    /// The class of an operand, if that is known or has always been the same. It may be wrong for any other value.
    fn expected_class(&mut self, id: Id) -> Option<&'a Type> {
        self.known_class(id).or_else(|| self.seen_class())
    }

    fn known_class(&self, id: Id) -> Option<&'a Type> {
        match self.ty(id) {
            Ty { kinds: kinds::INT, .. } => Some(Int::class()),
            Ty { kinds: kinds::FLOAT, .. } => Some(Float::class()),
            Ty { kinds: kinds::BOOL, .. } => Some(Bool::class()),
            Ty { kinds: kinds::NONE, .. } => Some(Value::none_ref().class()),
            // SAFETY: the code depends on the class.
            Ty { kinds: kinds::OBJECT, class } => unsafe { class.as_ref() }.map(|class| &**class),
            _ => None,
        }
    }
}
