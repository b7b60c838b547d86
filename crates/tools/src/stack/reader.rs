//! Finds the Python calls of a thread that has been stopped at any machine instruction, by reading memory alone.
//!
//! Only the innermost frame is hard. Running code does not keep its position up to date, so that comes from the
//! processor's registers. A thread that was pushing or popping a frame can have no readable stack at all, and then the
//! result is `None`. Nothing that is read is trusted, and nothing here allocates unless it says so.

use super::layout::{Layout, Table};
use super::memory::Memory;
use krait_runtime::prelude::*;
use std::sync::atomic::Ordering::Relaxed;

// These are CPython's.
const OBJECT_CLASS: usize = 8;
const OBJECT_LENGTH: usize = 16;
const STR_STATE: usize = 32;
const STR_COMPACT: usize = 0x20;
const STR_ASCII: usize = 0x40;

/// Longer names and paths are cut short.
pub const LONGEST_TEXT: usize = 400;
const LONGEST_LINE_TABLE: usize = 64 << 20;
const MOST_INSTRUCTIONS: usize = 1 << 24;

pub struct Registers {
    pub instruction_pointer: usize,
    pub stack_pointer: usize,
    /// In the interpreter's handlers, the instruction.
    pub first_argument: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    Interpreted,
    Compiled,
    Inlined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Call {
    pub code: usize,
    /// Where it is in its bytecode, if that is known.
    offset: Option<usize>,
    pub tier: Tier,
}

/// The register code of a frame.
#[derive(Clone, Copy)]
struct Instructions {
    first: usize,
    count: usize,
    size: usize,
}

impl Instructions {
    fn contains(self, address: usize) -> bool {
        let distance = address.wrapping_sub(self.first);
        distance.is_multiple_of(self.size) && distance.checked_div(self.size).is_some_and(|index| index < self.count)
    }
}

pub struct Reader {
    pub memory: Memory,
    layout: Layout,
    code_class: usize,
}

impl Reader {
    pub fn new(process: libc::pid_t, table: &Table) -> Self {
        Self { memory: Memory::of(process), layout: table.layout, code_class: table.code_class.load(Relaxed) }
    }

    /// Fills `calls`, innermost first, as far as its capacity goes. Says whether that was all of them.
    pub fn stack(&mut self, thread: usize, registers: &Registers, calls: &mut Vec<Call>) -> Option<bool> {
        calls.clear();
        let (mut frame, mut registers) = (self.memory.word(thread, self.layout.thread_frame)?, Some(registers));
        while frame != 0 && calls.len() < calls.capacity() {
            self.frame(frame, registers.take(), calls)?;
            frame = self.memory.word(frame, self.layout.frame_previous)?;
        }
        Some(calls.len() < calls.capacity())
    }

    fn frame(&mut self, frame: usize, registers: Option<&Registers>, calls: &mut Vec<Call>) -> Option<()> {
        let Layout { frame_code, frame_position, code_unit, .. } = self.layout;
        let code = self.memory.word(frame, frame_code)?;
        (self.memory.word(code, OBJECT_CLASS)? == self.code_class).then_some(())?;
        let unit = self.memory.word(code, code_unit)?;
        let mut position = self.memory.word(frame, frame_position)?;
        let observed = self.observed_instructions(unit).filter(|observed| observed.contains(position));
        let instructions = observed.or_else(|| self.instructions(unit))?;
        if let Some(registers) = registers {
            position = self.running_position(frame, position, instructions, registers).unwrap_or(position);
        }
        if instructions.contains(position) {
            let offset = self.memory.number(position, self.layout.instruction_offset, 4);
            calls.push(Call { code, offset, tier: Tier::Interpreted });
            return Some(());
        }
        let outer_calls = calls.len();
        if self.calls_at_site(position, code, calls).is_none() {
            // Compiled code that has not yet called out has whatever position an earlier frame left.
            calls.truncate(outer_calls);
            calls.push(Call { code, offset: None, tier: Tier::Compiled });
        }
        Some(())
    }

    fn instructions(&mut self, unit: usize) -> Option<Instructions> {
        let (first, count) = self.memory.slice(unit, self.layout.unit_instructions)?;
        Some(Instructions { first, count: count.min(MOST_INSTRUCTIONS), size: self.layout.instruction_size })
    }

    fn observed_instructions(&mut self, unit: usize) -> Option<Instructions> {
        let observed = self.memory.word(unit, self.layout.unit_observed).filter(|&observed| observed != 0)?;
        self.memory.word(observed, self.layout.observed_unit).and_then(|unit| self.instructions(unit))
    }

    fn op(&mut self, instruction: usize) -> Option<usize> {
        self.memory.number(instruction, self.layout.instruction_op, 1)
    }

    /// A better position for the innermost frame than the one that it has recorded.
    fn running_position(
        &mut self,
        frame: usize,
        recorded: usize,
        instructions: Instructions,
        registers: &Registers,
    ) -> Option<usize> {
        if let Some(site) = self.site_before(registers.instruction_pointer, instructions) {
            return Some(site);
        }
        if instructions.contains(registers.first_argument) {
            return Some(registers.first_argument);
        }
        if instructions.contains(recorded) && self.op(recorded)? != self.layout.enter_op {
            return None;
        }
        // Compiled code records no position for calls that run no Python code, but they leave a return address.
        let native = self.memory.word(frame, self.layout.frame_native)?;
        let slot = native.checked_sub(size_of::<usize>()).filter(|&slot| slot >= registers.stack_pointer)?;
        let return_address = self.memory.word(slot, 0)?;
        self.site_before(return_address.checked_sub(1)?, instructions)
    }

    /// The last site before `address`, if that is on the common paths of code compiled for these instructions.
    fn site_before(&mut self, address: usize, instructions: Instructions) -> Option<usize> {
        let (compiled, offset) = (0..instructions.count).find_map(|index| {
            let compiled = self.compiled_at(instructions.first.wrapping_add(index * instructions.size))?;
            let offset = address.checked_sub(self.memory.word(compiled, self.layout.compiled_address)?)?;
            (offset < self.memory.word(compiled, self.layout.compiled_common_length)?).then_some((compiled, offset))
        })?;
        let (sites, count) = self.memory.slice(compiled, self.layout.compiled_sites)?;
        let mut candidates = 0..count.min(MOST_INSTRUCTIONS);
        while candidates.len() > 1 {
            let middle = candidates.start.midpoint(candidates.end);
            let site = self.memory.word(sites, middle * size_of::<usize>())?;
            if self.memory.number(site, self.layout.site_place, 4)? <= offset {
                candidates.start = middle;
            } else {
                candidates.end = middle;
            }
        }
        self.memory.word(sites, candidates.next()? * size_of::<usize>())
    }

    /// The record of the compiled code that starts at an instruction.
    fn compiled_at(&mut self, instruction: usize) -> Option<usize> {
        (self.op(instruction)? == self.layout.enter_op).then_some(())?;
        let entry = self.memory.word(instruction, self.layout.instruction_entry)?;
        let owner = self.memory.word(entry, self.layout.entry_owner).filter(|&owner| owner != 0)?;
        Some(owner.wrapping_add(self.layout.owner_compiled))
    }

    /// Adds the calls in progress at a site, which has to be in code that was compiled for `outermost`.
    fn calls_at_site(&mut self, site: usize, outermost: usize, calls: &mut Vec<Call>) -> Option<()> {
        let layout = self.layout;
        layout.site_ops.contains(&self.op(site)?).then_some(())?;
        let compiled = self.memory.word(site, layout.site_compiled)?;
        let (first, count) = self.memory.slice(compiled, layout.compiled_calls)?;
        (self.memory.word(first, layout.call_code)? == outermost).then_some(())?;
        let mut index = self.memory.number(site, layout.site_place + 4, 4)?;
        let mut offset = self.memory.number(site, layout.instruction_offset, 4)?;
        while calls.len() < calls.capacity() {
            let call = (index < count).then(|| first.wrapping_add(index * layout.call_size))?;
            let code = self.memory.word(call, layout.call_code)?;
            (self.memory.word(code, OBJECT_CLASS)? == self.code_class).then_some(())?;
            calls.push(Call {
                code,
                offset: Some(offset),
                tier: if index == 0 { Tier::Compiled } else { Tier::Inlined },
            });
            if index == 0 {
                break;
            }
            index = self.memory.number(call, layout.call_caller, 4)?;
            offset = self.memory.number(call, layout.call_caller_offset, 4)?;
        }
        Some(())
    }

    /// Appends at most [`LONGEST_TEXT`] characters of a string. Those that a terminal or XML would not take as text are
    /// replaced.
    fn text(&mut self, string: usize, output: &mut String) -> Option<()> {
        let (length, state) = (self.memory.word(string, OBJECT_LENGTH)?, self.memory.number(string, STR_STATE, 4)?);
        let data = match (state & STR_COMPACT != 0, state & STR_ASCII != 0) {
            (true, true) => string + Str::ASCII_DATA_OFFSET,
            (true, false) => string + Str::COMPACT_DATA_OFFSET,
            (false, _) => self.memory.word(string, Str::COMPACT_DATA_OFFSET)?,
        };
        let (width, mut buffer) =
            (Some(state >> 2 & 7).filter(|width| width.is_power_of_two())?, [0; 4 * LONGEST_TEXT]);
        let bytes = &mut buffer[..length.min(LONGEST_TEXT) * width];
        self.memory.read(data, bytes)?;
        for unit in bytes.chunks_exact(width) {
            let character = char::from_u32(unit.iter().rfold(0, |high, &byte| high << 8 | u32::from(byte)));
            let character = character.filter(|&it| !it.is_control() && !matches!(it, '\u{fffe}' | '\u{ffff}'));
            output.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        Some(())
    }

    pub fn append_name(&mut self, code: usize, output: &mut String) -> Option<()> {
        self.memory.word(code, self.layout.code_qualname).and_then(|name| self.text(name, output))
    }

    pub fn append_filename(&mut self, code: usize, output: &mut String) -> Option<()> {
        self.memory.word(code, self.layout.code_filename).and_then(|name| self.text(name, output))
    }

    pub fn first_line(&mut self, code: usize) -> Option<i32> {
        self.memory.number(code, self.layout.code_first_line, 4).map(|line| line as i32)
    }

    /// This allocates.
    pub fn line(&mut self, call: Call) -> Option<i32> {
        let table = self.memory.word(call.code, self.layout.code_line_table)?;
        let mut bytes = vec![0; self.memory.word(table, OBJECT_LENGTH)?.min(LONGEST_LINE_TABLE)];
        self.memory.read(table + Bytes::DATA_OFFSET, &mut bytes)?;
        let location =
            krait_bytecode::line_table::location_at(&bytes, self.first_line(call.code)?, call.offset? as u32);
        Some(location.line).filter(|&line| line >= 0)
    }
}
