//! Checks what the interpreter and the JIT take for granted in bytecode, beyond its depths and indices.
//!
//! Instructions test the classes of their operands as they run, but not whether there is an operand at all. So this
//! works out which variables and stack entries may be null before each step. Only the few steps that expect a null may
//! take one from the stack, and a variable that may be unbound is checked when it is loaded.

use super::flow::{Flow, Step};
use super::{BAD_ARGUMENT, Malformed, Outcome};
use krait_bytecode::{Instruction, Opcode};
use krait_runtime::Code;

const MISSING_OPERAND: Malformed = Malformed("an operand may be null");
const UNVISITED: u32 = u32::MAX;

pub fn verify(flow: &mut Flow, code: &Code) -> Outcome {
    check_prologue(&flow.steps, code)?;
    let variables = code.local_names().len();
    let mut nulls = Nulls(vec![0; (variables + flow.max_depth + 1).div_ceil(64)]);
    (code.parameter_count() as usize..variables).for_each(|variable| nulls.set(variable, true));
    let places = vec![UNVISITED; if flow.jumps + flow.handlers.len() > 0 { flow.steps.len() } else { 0 }];
    let mut analysis = Analysis { flow, variables, nulls, places, joins: Vec::new(), pending: Vec::new() };
    analysis.walk(0, false)?;
    while let Some(index) = analysis.pending.pop() {
        let words = analysis.nulls.0.len();
        analysis.nulls.0.copy_from_slice(&analysis.joins[analysis.places[index] as usize * words..][..words]);
        analysis.walk(index, true)?;
    }
    check_loops_poll(flow)
}

/// The frame is set up once, before anything else can happen to it.
fn check_prologue(steps: &[Step], code: &Code) -> Outcome {
    use Opcode::*;
    let sets_up = |step: &&Step| matches!(step.instruction.opcode, CopyFreeVars | MakeCell | Nop) && !step.is_target;
    let length = steps.iter().take_while(sets_up).count();
    let starts_generator = |step: &Step| step.instruction.opcode == ReturnGenerator && !step.is_target;
    let is_generator = steps.get(length).is_some_and(starts_generator);
    if is_generator != crate::generator::is_made_by(code) {
        return Err(Malformed("its flags and its instructions disagree on whether it is a generator"));
    }
    let rest = &steps[length + usize::from(is_generator)..];
    let is_misplaced = |step: &Step| matches!(step.instruction.opcode, CopyFreeVars | ReturnGenerator);
    let mut copies = steps[..length].iter().filter(|step| step.instruction.opcode == CopyFreeVars);
    let spares_parameters =
        |step: &Step| code.parameter_count().saturating_add(step.instruction.arg) as usize <= code.local_names().len();
    if rest.iter().any(is_misplaced) || !copies.next().is_none_or(spares_parameters) || copies.next().is_some() {
        return Err(Malformed("it sets its frame up twice, or too late"));
    }
    Ok(())
}

/// A loop that neither polls nor yields could not be interrupted. Those steps apart, the flow must have no cycle.
fn check_loops_poll(flow: &Flow) -> Outcome {
    let successors = |index: usize| {
        let Step { instruction, target, handler, depth, .. } = flow.steps[index];
        let handler = flow.handlers.get(handler as usize).map(|handler| handler.target as usize);
        let all = [instruction.opcode.falls_through().then_some(index + 1), instruction.jump_target().map(|_| target)];
        let counts = depth.is_some() && !matches!(instruction.opcode, Opcode::JumpBackward | Opcode::YieldValue);
        all.into_iter().chain([handler]).flatten().filter(move |_| counts)
    };
    if !flow.leads_back_unpolled {
        return Ok(());
    }
    let mut entrances = vec![0_u32; flow.steps.len()];
    (0..flow.steps.len()).flat_map(successors).for_each(|next| entrances[next] += 1);
    let mut ready = Vec::from_iter((0..flow.steps.len()).filter(|&index| entrances[index] == 0));
    while let Some(index) = ready.pop() {
        for next in successors(index) {
            entrances[next] -= 1;
            ready.extend((entrances[next] == 0).then_some(next));
        }
    }
    if entrances.iter().all(|&count| count == 0) { Ok(()) } else { Err(Malformed("a loop cannot be interrupted")) }
}

/// A bit for each variable and then for each stack entry, set if it may be null. Bits above the stack are clear.
struct Nulls(Vec<u64>);

impl Nulls {
    fn get(&self, place: usize) -> bool {
        self.0[place / 64] >> (place % 64) & 1 != 0
    }

    fn set(&mut self, place: usize, may_be_null: bool) {
        let word = &mut self.0[place / 64];
        *word = *word & !(1 << (place % 64)) | u64::from(may_be_null) << (place % 64);
    }

    fn take(&mut self, place: usize) -> bool {
        let may_be_null = self.get(place);
        self.set(place, false);
        may_be_null
    }
}

struct Analysis<'a, 'b> {
    flow: &'a mut Flow<'b>,
    variables: usize,
    nulls: Nulls,
    /// For each step where paths meet, the number of its set of bits in `joins`.
    places: Vec<u32>,
    joins: Vec<u64>,
    /// The steps whose sets have grown.
    pending: Vec<usize>,
}

impl Analysis<'_, '_> {
    /// Walks on from a step until the path ends or meets others.
    fn walk(&mut self, first: usize, has_joined: bool) -> Outcome {
        for index in first.. {
            let Step { instruction, depth, target, is_target, handler, .. } = self.flow.steps[index];
            if is_target && !(has_joined && index == first) {
                self.join(index, usize::MAX);
                break;
            }
            self.join_handler(handler);
            self.apply(index, instruction, self.variables + depth.unwrap_or(0))?;
            if instruction.jump_target().is_some() {
                self.join(target, usize::MAX);
            }
            if !instruction.opcode.falls_through() {
                break;
            }
        }
        Ok(())
    }

    fn join_handler(&mut self, handler: u32) {
        if let Some(&handler) = self.flow.handlers.get(handler as usize) {
            self.join(handler.target as usize, self.variables + handler.depth as usize);
        }
    }

    /// Adds the first `kept` bits to those of a step where paths meet.
    fn join(&mut self, index: usize, kept: usize) {
        let (words, mut has_grown) = (self.nulls.0.len(), self.places[index] == UNVISITED);
        if has_grown {
            self.places[index] = (self.joins.len() / words) as u32;
            self.joins.resize(self.joins.len() + words, 0);
        }
        let known = &mut self.joins[self.places[index] as usize * words..];
        for (number, (known, &word)) in known.iter_mut().zip(&self.nulls.0).enumerate() {
            let word = word & !u64::MAX.unbounded_shl(kept.saturating_sub(64 * number).min(64) as u32);
            has_grown |= word & !*known != 0;
            *known |= word;
        }
        self.pending.extend(has_grown.then_some(index));
    }

    fn variable(&self, index: u32) -> Outcome<usize> {
        Some(index as usize).filter(|&index| index < self.variables).ok_or(BAD_ARGUMENT)
    }

    fn load(&mut self, step: usize, variable: u32) -> Outcome {
        self.flow.steps[step].may_be_unbound |= self.nulls.take(self.variable(variable)?);
        Ok(())
    }

    fn store(&mut self, variable: u32, place: usize) -> Outcome {
        let may_be_null = self.nulls.take(place);
        self.nulls.set(self.variable(variable)?, may_be_null);
        Ok(())
    }

    /// `end` is the place above the top of the stack.
    fn apply(&mut self, index: usize, Instruction { opcode, arg, .. }: Instruction, end: usize) -> Outcome {
        use Opcode::*;
        let (pops, pushes) = opcode.pops_and_pushes(arg);
        let first = end - pops as usize;
        // The operands that it reads, of which `optional` may be null, by their distance from the first.
        let (mut operands, mut optional) = (first..end, 0_u8);
        match opcode {
            LoadFast | LoadFastBorrow | DeleteDeref | LoadFromDictOrDeref => self.load(index, arg)?,
            LoadFastLoadFast | LoadFastBorrowLoadFastBorrow => {
                self.load(index, arg >> 4).and_then(|()| self.load(index, arg & 15))?
            }
            LoadFastCheck | MakeCell => self.nulls.set(self.variable(arg)?, false),
            DeleteFast => self.nulls.set(self.variable(arg)?, true),
            LoadFastAndClear => {
                self.nulls.set(end, self.nulls.get(self.variable(arg)?));
                self.nulls.set(arg as usize, true);
            }
            StoreFast => self.store(arg, first)?,
            StoreFastLoadFast => {
                self.store(arg >> 4, first)?;
                self.join_handler(self.flow.steps[index].handler);
                self.load(index, arg & 15)?;
            }
            StoreFastStoreFast => self.store(arg >> 4, first + 1).and_then(|()| self.store(arg & 15, first))?,
            Swap | Copy | ListAppend | ListExtend | SetAdd | SetUpdate | DictUpdate | DictMerge | MapAdd
                if arg == 0 =>
            {
                return Err(BAD_ARGUMENT);
            }
            Swap => {
                let (lower, upper) = (self.nulls.get(first), self.nulls.get(end - 1));
                self.nulls.set(first, upper);
                self.nulls.set(end - 1, lower);
                return Ok(());
            }
            Copy => operands = first..first + 1,
            Reraise => operands = end - 1..end,
            ListAppend | ListExtend | SetAdd | SetUpdate | DictUpdate | DictMerge | MapAdd => {
                self.require(first)?;
                self.require(if opcode == DictMerge { first + 3 } else { first })?;
                operands = first + pushes as usize..end;
            }
            PopTop => optional = 0b1,
            Call | CallKw => optional = 0b10,
            CallFunctionEx => optional = 0b1010,
            WithExceptStart => {
                self.require(first)?;
                operands = end - 1..end;
            }
            Send | YieldValue => self.check_delegation(index)?,
            _ => {}
        }
        for place in operands {
            if self.nulls.take(place) && optional.unbounded_shr((place - first) as u32) & 1 == 0 {
                return Err(MISSING_OPERAND);
            }
        }
        if matches!(opcode, PushNull | LoadSpecial)
            || matches!(opcode, LoadGlobal | LoadAttr | LoadSuperAttr) && arg & 1 != 0
        {
            self.nulls.set(first + pushes as usize - 1, true);
        }
        Ok(())
    }

    fn require(&self, place: usize) -> Outcome {
        if self.nulls.get(place) { Err(MISSING_OPERAND) } else { Ok(()) }
    }

    /// A generator that waits for another is resumed by way of the `Send` just before its `YieldValue`.
    fn check_delegation(&self, index: usize) -> Outcome {
        let is_pair = |send: usize| match self.flow.steps.get(send..send.wrapping_add(2)) {
            Some([send, Step { instruction: next, is_target: false, .. }]) => {
                (send.instruction.opcode, next.opcode, next.arg) == (Opcode::Send, Opcode::YieldValue, 1)
            }
            _ => false,
        };
        let is_valid = match self.flow.steps[index].instruction {
            Instruction { opcode: Opcode::Send, .. } => is_pair(index),
            Instruction { arg, .. } => arg == 0 || is_pair(index.wrapping_sub(1)),
        };
        if is_valid { Ok(()) } else { Err(Malformed("a send and its yield are apart")) }
    }
}
