//! Moving a frame to another line, as a debugger does by setting `f_lineno`.
//!
//! A jump may drop entries from the stack but cannot invent any, so it goes only where what is left will do.
#![allow(unsafe_code)]

use super::hooks::Hooks;
use super::{Event, Observed};
use crate::frame::Activation;
use crate::translate::Flow;
use krait_bytecode::{Instruction, Opcode};
use krait_runtime::prelude::*;

/// What the code relies on a stack entry to be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Entry {
    Object,
    MaybeNull,
    Iterator,
    Exception,
    /// Where an exception was first raised.
    Position,
}

impl Entry {
    fn can_serve_as(self, wanted: Self) -> bool {
        self == wanted || wanted == Self::MaybeNull || wanted == Self::Object && self != Self::MaybeNull
    }
}

/// Changes the stack as an instruction does.
fn simulate(stack: &mut Vec<Entry>, Instruction { opcode, arg, .. }: Instruction) {
    use Opcode::*;
    let depth = stack.len();
    stack.resize(depth - opcode.pops(arg) as usize + opcode.pushes(arg) as usize, Entry::Object);
    let top = match opcode {
        Swap if (1..=depth).contains(&(arg as usize)) => return stack.swap(depth - arg as usize, depth - 1),
        Copy if (1..=depth).contains(&(arg as usize)) => stack[depth - arg as usize],
        GetIter | GetAiter => Entry::Iterator,
        PushExcInfo => Entry::Exception,
        PushNull | LoadSpecial | LoadFastAndClear => Entry::MaybeNull,
        LoadGlobal | LoadAttr | LoadSuperAttr if arg & 1 != 0 => Entry::MaybeNull,
        _ => return,
    };
    stack.pop();
    stack.push(top);
}

/// The stack before each step that can run.
fn stacks(flow: &Flow) -> Vec<Option<Vec<Entry>>> {
    let (mut stacks, mut pending) = (vec![None; flow.steps.len()], vec![(0, Vec::new())]);
    while let Some((index, mut stack)) = pending.pop() {
        let Some(step) = flow.steps.get(index).filter(|step| stacks[index].is_none() && step.depth.is_some()) else {
            continue;
        };
        stack.resize(step.depth.unwrap_or(0), Entry::Object);
        stacks[index] = Some(stack.clone());
        if let Some(handler) = flow.handlers.get(step.handler as usize).filter(|it| it.depth as usize <= stack.len()) {
            let pushed = [Entry::Position, Entry::Exception];
            let kept = [&stack[..handler.depth as usize], &pushed[usize::from(!handler.push_position)..]];
            pending.push((handler.target as usize, kept.concat()));
        }
        simulate(&mut stack, step.instruction);
        pending.extend(step.instruction.jump_target().map(|_| (step.target, stack.clone())));
        pending.extend(step.instruction.opcode.falls_through().then_some((index + 1, stack)));
    }
    stacks
}

/// The steps at which the first line that has code, from `line` on, begins.
fn beginnings(flow: &Flow, observed: &Observed, line: i32) -> Vec<usize> {
    let lines = flow.steps.iter().enumerate().skip(flow.prologue_length());
    let lines = lines.map(|(index, step)| (index, observed.lines[step.instruction.offset as usize]));
    let mut starts = Vec::from_iter(lines.filter(|&(_, line)| line >= 0));
    starts.dedup_by_key(|&mut (_, line)| line);
    let chosen = starts.iter().map(|&(_, line)| line).filter(|&other| other >= line).min();
    starts.into_iter().filter(|&(_, line)| Some(line) == chosen).map(|(index, _)| index).collect()
}

/// The frame, if a tool is being told of an event in it from which it can jump.
fn check_event(vm: &Vm, frame: Option<Activation>) -> PyResult<Activation> {
    use Event::*;
    let reason = match vm.thread_state::<Hooks>().reporting.get() {
        None => "f_lineno can only be set in a trace function",
        Some((current, Line | Jump | BranchLeft | BranchRight | Resume | Yield)) if frame == Some(current) => {
            return Ok(current);
        }
        Some((_, Start)) => "can't jump from the 'call' trace event of a new frame",
        Some((_, Call | NativeReturn)) => "can't jump during a call",
        Some(_) => "can only jump from a 'line' trace event",
    };
    raise!(vm, ValueError, "{reason}")
}

/// Makes a frame go on from another line. `frame` is `None` if it has ended.
pub fn jump(vm: &Vm, frame: Option<Activation>, line: &Value) -> PyResult<()> {
    let frame = check_event(vm, frame)?;
    let Ok(line) = i32::from_arg(vm, line) else { raise!(vm, ValueError, "lineno out of range") };
    if line < frame.code().first_line {
        raise!(vm, ValueError, "line {line} comes before the current code block");
    }
    let (observed, flow) = (Observed::of(vm, frame.code())?, Flow::of(vm, frame.code())?);
    let (candidates, stacks) = (beginnings(&flow, observed, line), stacks(&flow));
    if candidates.is_empty() {
        raise!(vm, ValueError, "line {line} comes after the current code block");
    }
    let Some(current) = frame.position().probe_site().and_then(|site| stacks[site.step as usize].as_ref()) else {
        raise!(vm, ValueError, "can't jump from unreachable code");
    };
    let candidates = candidates.into_iter().filter_map(|step| Some((step, stacks[step].as_ref()?)));
    let fits = |wanted: &[Entry]| {
        wanted.len() <= current.len() && current.iter().zip(wanted).all(|(entry, &wanted)| entry.can_serve_as(wanted))
    };
    // Of the copies of a line, the first of those that keep most of the stack.
    let best = candidates.clone().filter(|(_, stack)| fits(stack)).rev().max_by_key(|(_, stack)| stack.len());
    let Some((target, kept)) = best else {
        let reason = match candidates.rev().find_map(|(_, stack)| stack.last()) {
            Some(Entry::Exception) => "can't jump into an 'except' block as there's no exception",
            Some(Entry::Position) => "can't jump into a re-raising block as there's no location",
            Some(Entry::Iterator) => "can't jump into the body of a for loop",
            Some(Entry::Object | Entry::MaybeNull) => "incompatible stacks",
            None => "code may be unreachable.",
        };
        raise!(vm, ValueError, "{reason}");
    };
    // SAFETY: the frame is stopped at a probe, so its variables and its stack own their values or are null.
    let register = |index: usize| unsafe { &mut *frame.register(index).cast::<Option<Value>>() };
    // The code may take it for granted that a variable has a value.
    let (variables, position) = (0..frame.code().local_names().len(), frame.position());
    let unbound = variables.clone().filter(|&index| register(index).is_none()).count();
    if unbound > 0 {
        let message = format!("assigning None to {unbound} unbound local{}", if unbound == 1 { "" } else { "s" });
        vm.warn(RuntimeWarning::class(), &message, 0)?;
        if !std::ptr::eq(position, frame.position()) {
            raise!(vm, ValueError, "the frame has jumped meanwhile");
        }
        variables.for_each(|index| _ = register(index).get_or_insert_default());
    }
    let mut dropped = Vec::new();
    for depth in (kept.len()..current.len()).rev() {
        let value = register(frame.unit().variables as usize + depth).take();
        dropped.push(match current[depth] {
            Entry::Exception => vm.innermost_handled().exception.replace(value.and_then(Value::unless_none)),
            _ => value,
        });
    }
    frame.set_position(observed.start_of(target as u32));
    Ok(())
}
