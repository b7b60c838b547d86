//! When to compile, and when to give compiled code up and try again.
#![allow(unsafe_code)]

use crate::code_space::CodeSpace;
use crate::compiled::{Compiled, Site};
use crate::explain::Compilation;
use crate::feedback::{self, failure};
use crate::ir::Reason;
use crate::state_table::StateTable;
use crate::stats::Stats;
use crate::{build, deoptimize, outline, x64};
use krait_interp::frame::Activation;
use krait_interp::tier::{Compiler, EntryPoint, Tier};
use krait_runtime::class::Dependent;
use krait_runtime::prelude::*;
use std::cell::{Cell, OnceCell, RefCell};
use std::io::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

const CALL_THRESHOLD: i32 = 1200;
const LOOP_THRESHOLD: i32 = 1200;
const STRESS_THRESHOLD: i32 = 2;
/// Code is given up after this many avoidable exits, and the interpreter then watches for as many passes. Both double
/// with each compilation of the entry point, so that compiling takes a bounded share of the time.
const PATIENCE: u32 = 16;
const RAISES_PER_CHECK: u32 = 256;
const LEAST_TIME_BETWEEN_RAISES: Duration = Duration::from_micros(2);
/// The passes for which code that raises more often than that is left to the interpreter.
const RAISING_PAUSE: i32 = 200_000;
/// Under stress, one poll in this many deoptimises the whole stack.
const STRESS_PERIOD: u32 = 37;

#[derive(Default)]
pub struct Engine {
    is_stressed: Cell<bool>,
    polls: Cell<u32>,
    space: OnceCell<Option<Rc<CodeSpace>>>,
    pub stats: RefCell<Option<Stats>>,
    /// The file in which `perf` looks for the names of generated code.
    pub symbol_map: RefCell<Option<std::fs::File>>,
}

impl Engine {
    pub fn install(&self, vm: &Vm, is_stressed: bool) {
        self.is_stressed.set(is_stressed);
        let (call_threshold, loop_threshold) =
            if is_stressed { (STRESS_THRESHOLD, STRESS_THRESHOLD) } else { (CALL_THRESHOLD, LOOP_THRESHOLD) };
        let compile = |vm: &Vm, frame, entry: &EntryPoint| vm.state::<Self>().compile(vm, frame, entry);
        let compiler = Compiler { call_threshold, loop_threshold, compile, deoptimize: deoptimize::for_inspection };
        vm.state::<Tier>().0.set(Some(compiler));
    }

    fn compile(&self, vm: &Vm, frame: Activation, entry: &EntryPoint) {
        let started = Instant::now();
        entry.compilations.set(entry.compilations.get() + 1);
        let mut record = self.stats.borrow().as_ref().and_then(|stats| stats.explainer.as_ref()?.begin(vm, frame));
        let compiled = self.try_compile(vm, frame, entry, record.as_mut());
        if let Some(stats) = &mut *self.stats.borrow_mut() {
            stats.note_compilation(frame, compiled.as_ref().map(|compiled| &compiled.block), started.elapsed());
            if let Some(explainer) = &mut stats.explainer {
                explainer.end(compiled.as_ref().map(|compiled| compiled.block.address), record);
            }
        }
        if let Some(compiled) = compiled {
            self.symbol_map.borrow_mut().take_if(|map| {
                let (block, name, line) = (&compiled.block, &frame.code().qualname, frame.as_ref().line().unwrap_or(0));
                map.write_all(format!("{:x} {:x} py::{name}:{line}\n", block.address, block.length).as_bytes()).is_err()
            });
            entry.attach(x64::stubs::enter, compiled.block.address, compiled);
        }
    }

    fn try_compile(
        &self,
        vm: &Vm,
        frame: Activation,
        entry: &EntryPoint,
        record: Option<&mut Compilation>,
    ) -> Option<Rc<Compiled>> {
        let space = self.space.get_or_init(CodeSpace::new).as_ref()?;
        let (graph, assumptions) = build::build(vm, frame, self.is_stressed.get())?;
        let mut starts = Vec::new();
        if cfg!(debug_assertions) {
            crate::validate::validate(&graph);
        }
        let mut output = x64::generate(&graph, space.reach(), record.is_some().then_some(&mut starts))?;
        let table = StateTable::new(&graph, &output.homes)?;
        let block = space.install(output.code.len(), |address| output.place_at(address))?;
        if let Some(record) = record {
            record.describe(vm, &graph, &output, &starts);
        }
        let x64::Output { sites, unsaved, native_size, saved_top, rare_start, .. } = output;
        let compiled = Rc::new_cyclic(|this| Compiled {
            this: this.clone(),
            entry,
            entry_pc: frame.unit().index_of(frame.position()) as u32,
            table,
            unsaved: unsaved.into(),
            calls: outline::Call::of_scopes(&graph.scopes),
            scopes: graph.scopes.into(),
            sites: sites.into(),
            rare_start,
            native_size,
            saved_top,
            reserved_bytes: graph.reserved_bytes,
            misses: Cell::new(0),
            exceptions: Cell::new(0),
            checked_at: Cell::new(Instant::now()),
            is_withdrawn: Cell::new(false),
            block,
            _cells: assumptions.cells,
        });
        compiled.sites.iter().for_each(|site| site.compiled.set(&*compiled));
        let dependent: Rc<dyn Dependent> = compiled.clone();
        // SAFETY: nothing has died since the builder met these.
        unsafe {
            assumptions.classes.into_iter().for_each(|class| (&*class).state(vm).dependents.add(&dependent));
            assumptions.functions.into_iter().for_each(|function| (&*function).dependents().add(&dependent));
        }
        assumptions.constant_cells.iter().for_each(|cell| cell.dependents.add(&dependent));
        Some(compiled)
    }

    fn patience(entry: &EntryPoint) -> u32 {
        PATIENCE << (entry.compilations.get() - 1).min(24)
    }

    pub fn withdraw(&self, compiled: &Compiled) {
        self.stats.borrow_mut().iter_mut().for_each(|stats| stats.note_withdrawal(compiled));
        compiled.entry().detach(Self::patience(compiled.entry()) as i32);
    }

    pub fn note_exit(&self, vm: &Vm, site: &Site, reason: Reason) {
        self.stats.borrow_mut().iter_mut().for_each(|stats| stats.note_exit(site, reason));
        let compiled = site.compiled();
        let is_avoidable = match reason {
            Reason::Transfer | Reason::StackSpace | Reason::Exception | Reason::Invalidation => false,
            Reason::Inspection => site.place().1.call.is_some(),
            _ => true,
        };
        // An exception's traceback asks for each caller's frame before it reaches that.
        let is_raise = reason == Reason::Exception || reason == Reason::Inspection && !is_avoidable;
        if is_raise && !self.is_stressed.get() && Self::raises_too_often(compiled) {
            compiled.invalidate(vm);
            return compiled.entry().countdown.set(RAISING_PAUSE);
        }
        if !is_avoidable || compiled.is_withdrawn.get() {
            return;
        }
        site.exits.set(site.exits.get() + 1);
        compiled.misses.set(compiled.misses.get() + 1);
        if compiled.misses.get() >= Self::patience(compiled.entry()) {
            compiled
                .sites
                .iter()
                .filter(|site| site.exits.get() > compiled.misses.get() / 8)
                .for_each(|site| record_failure(site));
            compiled.invalidate(vm);
        }
    }

    /// Counts an exception, and says whether they come so fast that leaving costs more than the code gains.
    fn raises_too_often(compiled: &Compiled) -> bool {
        compiled.exceptions.set(compiled.exceptions.get().wrapping_add(1));
        compiled.exceptions.get().is_multiple_of(RAISES_PER_CHECK)
            && compiled.checked_at.replace(Instant::now()).elapsed() < RAISES_PER_CHECK * LEAST_TIME_BETWEEN_RAISES
    }

    /// Called at each poll that compiled code attends to.
    pub fn stress(&self, vm: &Vm) {
        if self.is_stressed.get() && self.polls.replace(self.polls.get().wrapping_add(1)).is_multiple_of(STRESS_PERIOD)
        {
            deoptimize::frames_where(vm, vm, |_| true);
        }
    }
}

/// Keeps the next compilation from making the guess that has often failed at this site.
fn record_failure(site: &Site) {
    let (compiled, (state, scope)) = (site.compiled(), site.place());
    let (unit, pc) = (scope.unit(), state.pc as usize);
    let (here, outermost) = (&unit.points[pc].failures, &compiled.scopes[0].unit().points[0].failures);
    let (failures, failure) = match site.reason {
        Reason::LoopEntry => (here, failure::LOOP_ENTRY),
        Reason::Globals => (outermost, failure::GLOBALS),
        // These two are the reasons of sites that call out, whose only avoidable exits are for inspection.
        Reason::Inspection | Reason::Exception => (&unit.points[0].failures, failure::INLINING),
        // The interpreter has learnt what was wrong.
        _ if site.fingerprint != feedback::fingerprint(unit, pc) => return,
        Reason::FloatRange if outermost.get() & failure::FLOAT_RANGE == 0 => (outermost, failure::FLOAT_RANGE),
        _ => (here, failure::SPECULATION),
    };
    failures.set(failures.get() | failure);
}
