//! Finds the places where the first few characters of a match could be, without running the program.
//!
//! Each way through the start of the program is a row of character sets. The rows share out the bits of one word, in
//! *lanes*, and the shift-and method of Baeza-Yates and Gonnet advances them all at once.

use krait_text::{Text, Unit};

use crate::analysis::{Next, members};
use crate::class::ByteFinder;
use crate::program::{Instruction, Label, Program};

/// The most instructions that are visited in listing the rows.
const BUDGET: u32 = 600;
/// How many characters are sifted between looks at whether any lane is live.
const BLOCK: usize = 16;
/// The index of the mask that all code points above 255 share.
const WIDE: usize = 256;

pub(crate) struct Sieve {
    /// The bits of a lane: how many characters are tested.
    width: usize,
    firsts: u64,
    lasts: u64,
    /// For each character, the positions of each lane where it can be.
    masks: [u64; WIDE + 1],
}

struct Builder<'a> {
    program: &'a Program,
    sieve: Sieve,
    row: Vec<Next>,
    rows: usize,
    budget: u32,
}

impl Sieve {
    pub fn new(program: &Program) -> Option<Box<Self>> {
        let widths = [8, 4, 2].map(|width| program.min_len.min(width));
        widths.into_iter().filter(|&width| width > 1).find_map(|width| {
            let sieve = Self { width, firsts: 0, lasts: 0, masks: [0; _] };
            let mut builder = Builder { program, sieve, row: Vec::new(), rows: 0, budget: BUDGET };
            builder.walk(0).map(|()| Box::new(builder.sieve))
        })
    }

    /// The offset of the first place that passes. `first_bytes` skips the stretches where none can start.
    pub fn find<U: Unit>(&self, units: &[U], first_bytes: Option<&ByteFinder>) -> Option<usize> {
        let (mut position, mut live) = (0, 0);
        while position < units.len() {
            if live == 0
                && let (Text::Latin1(rest), Some(finder)) = (U::text(&units[position..]), first_bytes)
            {
                position += finder.find(rest)?;
            }
            for unit in &units[position..units.len().min(position + BLOCK)] {
                live = (live << 1 | self.firsts) & self.masks[WIDE.min(unit.code() as usize)];
                position += 1;
                if live & self.lasts != 0 {
                    return Some(position - self.width);
                }
            }
        }
        None
    }
}

impl Builder<'_> {
    /// Puts the row in the next lane, with any character for what it lacks. Rows that share a lane only weaken it.
    fn finish_row(&mut self) {
        let Sieve { width, firsts, lasts, masks } = &mut self.sieve;
        let start = self.rows % (64 / *width) * *width;
        *firsts |= 1 << start;
        *lasts |= 1 << (start + *width - 1);
        for offset in 0..*width {
            let set = self.row.get(offset).unwrap_or(&Next::ANYTHING);
            set.for_each_member(|code| masks[code] |= 1 << (start + offset));
        }
        self.rows += 1;
    }

    fn walk_after(&mut self, sets: impl Iterator<Item = Next>, label: Label) -> Option<()> {
        let length = self.row.len();
        self.row.extend(sets.take(self.sieve.width - length));
        let outcome = self.walk(label);
        self.row.truncate(length);
        outcome
    }

    /// Lists the rows that continue the current one from `label`, unless there are too many.
    fn walk(&mut self, label: Label) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        let (program, next, room) = (self.program, label + 1, self.sieve.width - self.row.len());
        match program.instructions[label as usize] {
            _ if room == 0 => self.finish_row(),
            Instruction::Fail => {}
            Instruction::Char(code) => self.walk_after([Next::only(code)].into_iter(), next)?,
            Instruction::Literal { start, end } => {
                self.walk_after(
                    program.literals[start as usize..end as usize].iter().map(|&code| Next::only(code)),
                    next,
                )?;
            }
            Instruction::Class(class) => self.walk_after([members(program, class)].into_iter(), next)?,
            Instruction::Run { class, min, max, .. } => {
                for count in room.min(min as usize)..=room.min(max as usize) {
                    self.walk_after(std::iter::repeat_n(members(program, class), count), next)?;
                }
            }
            Instruction::Jump(target) => self.walk(target)?,
            Instruction::Split { first, second } => self.walk(first).and_then(|()| self.walk(second))?,
            Instruction::Loop { exit: other, .. } | Instruction::IfGroup { otherwise: other, .. } => {
                self.walk(next).and_then(|()| self.walk(other))?;
            }
            Instruction::Assert(_)
            | Instruction::Mark(_)
            | Instruction::Dispatch(_)
            | Instruction::EnterLoop { .. }
            | Instruction::Turn { .. }
            | Instruction::Fence(_)
            | Instruction::Cut { rewind: false, .. } => self.walk(next)?,
            Instruction::Match
            | Instruction::Cut { .. }
            | Instruction::StepBack(_)
            | Instruction::Backreference { .. } => {
                self.finish_row();
            }
        }
        Some(())
    }
}
