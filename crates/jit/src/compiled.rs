//! A piece of compiled code, and the tables that say how to leave it.
#![allow(unsafe_code)]

use crate::code_space::CodeBlock;
use crate::engine::Engine;
use crate::ir::*;
use crate::state_table::{PackedState, StateTable};
use crate::{deoptimize, feedback, outline};
use krait_interp::execute::unwind::leave_at;
use krait_interp::instruction::{self, Instruction};
use krait_interp::tier::EntryPoint;
use krait_interp::unit::Unit;
use krait_runtime::class::Dependent;
use krait_runtime::prelude::*;
use krait_runtime::types::GlobalCell;
use std::cell::Cell;
use std::ops::Range;
use std::rc::{Rc, Weak};

/// A machine register and the node whose value it has. A graph has few enough nodes.
pub type Unsaved = (u8, u16);

/// A place where the code can be left. While it calls out, this is its frame's position.
#[repr(C)]
pub struct Site {
    pub position: Instruction,
    pub compiled: Cell<*const Compiled>,
    pub state: StateId,
    pub exits: Cell<u32>,
    /// The run of its code's [`Compiled::unsaved`] that is the site's.
    first_unsaved: u32,
    unsaved_count: u8,
    pub reason: Reason,
    /// What the interpreter knew of the instruction when it was compiled.
    pub fingerprint: u16,
}

impl Site {
    pub fn new(graph: &Graph, state: StateId, reason: Reason, unsaved: Range<usize>, code_offset: usize) -> Self {
        let FrameState { scope, pc, .. } = graph.states[state.index()];
        let (place, scope) = (outline::site_place(code_offset, scope.0), &graph.scopes[scope.index()]);
        let mut position = Instruction { data: place, ..leave_at(scope.unit().instructions[pc as usize].offset) };
        if scope.call.is_some() {
            position.op = instruction::Op::LeaveInlined;
        }
        Self {
            position,
            compiled: Cell::new(std::ptr::null()),
            state,
            exits: Cell::new(0),
            first_unsaved: unsaved.start as u32,
            unsaved_count: unsaved.len() as u8,
            reason,
            fingerprint: feedback::fingerprint(scope.unit(), pc as usize),
        }
    }

    pub fn unsaved(&self) -> Range<usize> {
        self.first_unsaved as usize..self.first_unsaved as usize + usize::from(self.unsaved_count)
    }

    /// Its state, and the innermost scope of that.
    pub fn place(&self) -> (&PackedState, &Scope) {
        let state = &self.compiled().table.states[self.state.index()];
        (state, &self.compiled().scopes[state.scope.index()])
    }

    pub fn compiled(&self) -> &Compiled {
        // SAFETY: the code owns its sites, and has set the pointer before it first runs.
        unsafe { &*self.compiled.get() }
    }
}

impl Scope {
    pub fn unit(&self) -> &Unit {
        // SAFETY: the code of a scope lives while the compiled code is valid, or has a frame that is running it.
        unsafe { &*self.unit }
    }

    pub fn code(&self) -> &Obj<Code> {
        // SAFETY: as above.
        unsafe { &*self.code }
    }
}

/// For a unit whose address the builder has embedded.
pub fn frame_size_of(unit: u64) -> i32 {
    // SAFETY: nothing dies while code is being compiled.
    unsafe { &*std::ptr::with_exposed_provenance::<Unit>(unit as usize) }.frame_size as i32
}

/// Its entry point owns it. It holds no references to objects: see [`crate::build::Assumptions`].
pub struct Compiled {
    pub this: Weak<Self>,
    pub entry: *const EntryPoint,
    pub entry_pc: u32,
    pub table: StateTable,
    /// For each site in turn, the values that are only in machine registers.
    pub unsaved: Box<[Unsaved]>,
    pub scopes: Box<[Scope]>,
    /// One for each scope.
    pub calls: Box<[outline::Call]>,
    /// The code holds their addresses.
    pub sites: Box<[Box<Site>]>,
    /// The offset in the code of its rare paths.
    pub rare_start: usize,
    /// The size of its native frame, and where in that the top of the frame stack is saved if it reserves any.
    pub native_size: usize,
    pub saved_top: usize,
    pub reserved_bytes: usize,
    /// The exits that better code would have avoided.
    pub misses: Cell<u32>,
    /// The exits for exceptions, and when their rate was last looked at.
    pub exceptions: Cell<u32>,
    pub checked_at: Cell<std::time::Instant>,
    pub is_withdrawn: Cell<bool>,
    pub block: CodeBlock,
    pub _cells: Vec<Rc<GlobalCell>>,
}

impl Compiled {
    pub fn entry(&self) -> &EntryPoint {
        // SAFETY: whatever keeps the code alive keeps the unit alive.
        unsafe { &*self.entry }
    }
}

impl Dependent for Compiled {
    fn invalidate(&self, vm: &Vm) {
        if !self.is_withdrawn.replace(true) {
            let _alive = self.this.upgrade();
            vm.state::<Engine>().withdraw(self);
            vm.for_each_thread(|_, thread| {
                deoptimize::frames_where(vm, thread, |compiled| std::ptr::eq(compiled, self))
            });
        }
    }
}
