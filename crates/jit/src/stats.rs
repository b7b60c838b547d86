//! What `-X jit=stats` reports.

use crate::code_space::CodeBlock;
use crate::compiled::{Compiled, Site};
use crate::explain::Explainer;
use crate::ir::Reason;
use krait_interp::frame::Activation;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

const PLACES_SHOWN: usize = 12;

#[derive(Default)]
pub struct Stats {
    functions: usize,
    loops: usize,
    refused: usize,
    withdrawn: usize,
    time: Duration,
    bytes: usize,
    /// By reason, function and line.
    exits: BTreeMap<(Reason, String, i32), u64>,
    pub explainer: Option<Explainer>,
}

impl Stats {
    pub fn note_compilation(&mut self, frame: Activation, block: Option<&CodeBlock>, time: Duration) {
        self.time += time;
        let Some(block) = block else { return self.refused += 1 };
        *if std::ptr::eq(frame.position(), frame.unit().first) { &mut self.functions } else { &mut self.loops } += 1;
        self.bytes += block.length;
    }

    pub fn note_withdrawal(&mut self, compiled: &Compiled) {
        self.withdrawn += 1;
        if let Some(compilation) = self.explainer.as_mut().and_then(|it| it.at(compiled.block.address)) {
            compilation.is_withdrawn = true;
        }
    }

    pub fn note_exit(&mut self, site: &Site, reason: Reason) {
        let (state, scope) = site.place();
        let line = scope.code().line_at(scope.unit().instructions[state.pc as usize].offset).unwrap_or(0);
        let exit = (reason, scope.code().qualname.to_string(), line);
        if let Some(compilation) = self.explainer.as_mut().and_then(|it| it.at(site.compiled().block.address)) {
            *compilation.exits.entry(exit.clone()).or_default() += 1;
        }
        *self.exits.entry(exit).or_default() += 1;
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { functions, loops, refused, withdrawn, time, bytes, .. } = self;
        writeln!(
            out,
            "jit: compiled {functions} functions and {loops} loops or resumptions; refused {refused}, withdrew {withdrawn}"
        )?;
        writeln!(out, "jit: {:.1} ms compiling, {} KiB of code", time.as_secs_f64() * 1e3, bytes.div_ceil(1024))?;
        let mut totals = BTreeMap::<Reason, u64>::new();
        self.exits.iter().for_each(|((reason, ..), count)| *totals.entry(*reason).or_default() += count);
        totals.iter().try_for_each(|(reason, count)| writeln!(out, "jit: {count:>9} exits: {reason:?}"))?;
        let mut places: Vec<_> = self.exits.iter().collect();
        places.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        places.iter().take(PLACES_SHOWN).try_for_each(|((reason, name, line), count)| {
            writeln!(out, "jit: {count:>9} of them in {name}, line {line}: {reason:?}")
        })
    }
}
