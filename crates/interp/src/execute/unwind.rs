//! Finding the handler for an exception.

use super::returns::pop_frame;
use super::*;
use crate::frame::kind;
use crate::inspect::Traceback;
use crate::observe::{self, Event};
use std::cell::Cell;

struct Leaving(Instruction);

// SAFETY: nothing writes to it.
unsafe impl Sync for Leaving {}

/// An instruction that hands control back to native code. `offset` is all that other code may read of it.
pub const fn leave_at(offset: u32) -> Instruction {
    let seen = [Cell::new(0), Cell::new(0)];
    Instruction { handler: Cell::new(leave), offset, op: Op::Leave, flags: 0, seen, dst: 0, a: 0, b: 0, c: 0, data: 0 }
}

pub fn leaving() -> &'static Instruction {
    static LEAVING: Leaving = Leaving(leave_at(0));
    &LEAVING.0
}

/// Passes the exception that ended a frame of this `kind` to whoever is waiting for it.
pub unsafe fn fail(vm: &Vm, kind: usize, error: Error) -> &Instruction {
    if kind & kind::ENTRY == 0 {
        return unsafe { unwind(vm, error) };
    }
    vm.pending_exception.set(Some(error));
    leaving()
}

/// Unwinds from the position of the current frame, whose operands have been consumed. Returns where to go on.
#[cold]
#[inline(never)]
pub unsafe fn unwind(vm: &Vm, mut error: Error) -> &Instruction {
    unsafe {
        loop {
            let frame = Activation::current(vm);
            error = match catch(vm, frame, error) {
                Ok(handler) => return handler,
                Err(error) => error,
            };
            let kind = frame.extra();
            error = pop_frame(vm, frame, Err(error)).err().unwrap_or_else(|| take_pending(vm));
            if kind & kind::ENTRY != 0 {
                return fail(vm, kind, error);
            }
        }
    }
}

/// Empties the frame's stack down to what its handler keeps, if it has one here.
unsafe fn catch<'a>(vm: &Vm, frame: Activation, mut error: Error) -> PyResult<&'a Instruction> {
    let position = frame.position();
    let unit = frame.unit().owner_of(position);
    let index = unit.index_of(position);
    unit.points[index].is_irregular.set(true);
    let is_reraise = position.op == Op::Operation && position.has(flag::RERAISES);
    if !is_reraise || error.exception().traceback.is_none() {
        Traceback::extend(vm, error.exception(), frame);
    }
    let handler = unit.handlers.get(unit.points[index].handler as usize);
    if observe::is_on(vm) {
        error = observe::report_exception(
            vm,
            frame,
            if is_reraise { Event::Reraise } else { Event::Raise },
            position.offset,
            error,
        );
    }
    let depth = handler.map_or(0, |handler| handler.depth as usize);
    let (height, home) = (unit.stack_at(index).count(), |slot: usize| unit.variables as usize + slot);
    unsafe {
        let original = unit.stack_at(index).nth(usize::from(position.c).wrapping_sub(1)).filter(|_| is_reraise);
        let original = original.map(|source| frame.read(source)).filter(|value| value.is_int());
        let (mut raiser, mut number) =
            (position, index + if std::ptr::eq(unit, frame.unit()) { 0 } else { frame.unit().instructions.len() });
        if let Some(original) = original
            && let Some(earlier) = frame.unit().numbered(original.int() as usize)
        {
            (raiser, number) = (earlier, original.int() as usize);
        }
        let mut entries = unit.stack_at(index);
        entries.by_ref().take(height.saturating_sub(depth)).for_each(|source| frame.consume(source));
        frame.set_position(raiser);
        if observe::is_on(vm) {
            let (event, place) = handler
                .map_or((Event::Unwind, position), |it| (Event::Handled, &unit.instructions[it.target as usize]));
            error = observe::report_exception(vm, frame, event, place.offset, error);
        }
        let Some(handler) = handler else { return Err(error) };
        // Most entries are where the handler expects them already.
        let is_elsewhere = |&(slot, source): &(usize, Source)| source != Source::Owned(home(slot) as u16);
        let misplaced = (0..height.min(depth)).rev().zip(entries).filter(is_elsewhere);
        let misplaced: Vec<_> = misplaced.map(|(slot, source)| (slot, frame.take(source))).collect();
        misplaced.into_iter().for_each(|(slot, value)| *frame.register(home(slot)) = value);
        // An exception thrown into a generator takes the place of the value that would have been sent.
        (height..depth).for_each(|slot| *frame.register(home(slot)) = Value::none().into_raw());
        *frame.register(home(depth)) = Value::small_int(number as i32).into_raw();
        *frame.register(home(depth + usize::from(handler.push_position))) =
            Value::from(error.into_exception()).into_raw();
        Ok(&unit.instructions[handler.target as usize])
    }
}
