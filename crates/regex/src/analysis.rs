//! Works out which characters can come next at each instruction, and what follows from that.

use std::cell::OnceCell;

use krait_text::{TextBuf, Unit};
use memchr::memmem;

use crate::MAX_REPEAT;
use crate::class::{Bits, ByteFinder};
use crate::program::{Anchor, Greed, Instruction, Label, Program};
use crate::sieve::Sieve;

/// A superset of what the subject can hold at the current position if matching is to succeed.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Next {
    narrow: Bits,
    wide: bool,
    end: bool,
}

impl Next {
    pub const ANYTHING: Next = Next { narrow: Bits::ALL, wide: true, end: true };

    pub fn only(code: u32) -> Next {
        let mut next = Next { wide: code > 255, ..Next::default() };
        u8::try_from(code).into_iter().for_each(|byte| next.narrow.insert(byte));
        next
    }

    fn or(self, other: Next) -> Next {
        Next {
            narrow: self.narrow.zip(other.narrow, |a, b| a | b),
            wide: self.wide | other.wide,
            end: self.end | other.end,
        }
    }

    fn and(self, other: Next) -> Next {
        Next {
            narrow: self.narrow.zip(other.narrow, |a, b| a & b),
            wide: self.wide & other.wide,
            end: self.end & other.end,
        }
    }

    /// Visits each byte in the set, and 256 if it may have wider code points.
    pub fn for_each_member(&self, visit: impl FnMut(usize)) {
        self.narrow.members().chain(self.wide.then_some(256)).for_each(visit);
    }

    #[inline(always)]
    pub fn allows<U: Unit>(&self, unit: Option<&U>) -> bool {
        unit.map_or(self.end, |unit| u8::try_from(unit.code()).map_or(self.wide, |byte| self.narrow.has(byte)))
    }
}

/// How a search finds the places worth trying.
#[derive(Default)]
pub(crate) struct Start {
    /// Only the start of the subject can match.
    pub anchored: bool,
    /// Every match starts with this text, which is empty or has several characters.
    pub prefix: TextBuf,
    pub prefix_finder: Option<Box<memmem::Finder<'static>>>,
    pub first_bytes: Option<ByteFinder>,
    /// Made at the first search that is long enough to repay it.
    pub sieve: OnceCell<Option<Box<Sieve>>>,
    /// The pattern opens with an unbounded run of this class, so a failed attempt rules out the rest of that run.
    pub leading_run: Option<u32>,
}

pub(crate) fn analyse(program: &mut Program) {
    program.next = vec![Next::default(); program.instructions.len()];
    // Sets only grow, and each pass carries them across one more backward jump.
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for label in (0..program.instructions.len()).rev() {
            let next = next_at(program, label);
            changed |= std::mem::replace(&mut program.next[label], next) != next;
        }
    }
    for label in 0..program.instructions.len() {
        match program.instructions[label] {
            // Giving characters back is futile when none of them can come next.
            Instruction::Run { class, min, max, .. }
                if members(program, class).and(program.next[label + 1]) == Next::default() =>
            {
                program.instructions[label] = Instruction::Run { class, min, max, greed: Greed::Possessive };
            }
            Instruction::Dispatch(table) => {
                program.tables[table as usize] = dispatch_table(program, label as Label + 1)
            }
            _ => {}
        }
    }
    program.start = start(program);
}

pub(crate) fn members(program: &Program, class: u32) -> Next {
    let (narrow, wide) = program.classes[class as usize].bounds();
    Next { narrow, wide, end: false }
}

fn next_at(program: &Program, label: usize) -> Next {
    let at = |label: Label| program.next[label as usize];
    let after = || program.next[label + 1];
    match program.instructions[label] {
        Instruction::Fail => Next::default(),
        Instruction::Char(code) => Next::only(code),
        Instruction::Literal { start, .. } => Next::only(program.literals[start as usize]),
        Instruction::Class(class) | Instruction::Run { class, min: 1.., .. } => members(program, class),
        Instruction::Run { class, .. } => members(program, class).or(after()),
        Instruction::Assert(Anchor::End) => Next { end: true, ..Next::default() }.and(after()),
        Instruction::Assert(Anchor::LineEnd | Anchor::LastLineEnd) => Next { end: true, ..Next::only(10) }.and(after()),
        Instruction::Jump(target) => at(target),
        Instruction::Split { first, second } => at(first).or(at(second)),
        Instruction::Loop { exit: other, .. } | Instruction::IfGroup { otherwise: other, .. } => after().or(at(other)),
        Instruction::EnterLoop { .. }
            if matches!(program.instructions[label + 1], Instruction::Loop { min: 1.., .. }) =>
        {
            program.next[label + 2]
        }
        Instruction::Assert(_)
        | Instruction::Mark(_)
        | Instruction::Dispatch(_)
        | Instruction::EnterLoop { .. }
        | Instruction::Turn { .. }
        | Instruction::Fence(_) => after(),
        // A cut must be reached even when failure follows it, because it rules out other choices.
        Instruction::Match | Instruction::Cut { .. } | Instruction::StepBack(_) | Instruction::Backreference { .. } => {
            Next::ANYTHING
        }
    }
}

/// For each byte, the first link in a chain of splits whose preferred arm accepts it.
fn dispatch_table(program: &Program, head: Label) -> [Label; 256] {
    std::array::from_fn(|byte| {
        let mut link = head;
        while let Instruction::Split { first, second } = program.instructions[link as usize]
            && second > link
            && !program.next[first as usize].narrow.has(byte as u8)
        {
            link = second;
        }
        link
    })
}

fn start(program: &Program) -> Start {
    let mut start = Start::default();
    match program.instructions.iter().find(|instruction| !matches!(instruction, Instruction::Mark(_))) {
        Some(Instruction::Assert(Anchor::Start)) => start.anchored = true,
        Some(&Instruction::Literal { start: from, end }) => {
            start.prefix.extend(
                program.literals[from as usize..end as usize].iter().copied().take_while(|&code| code <= u32::MAX_CHAR),
            );
            let bytes = start.prefix.clone().into_bytes();
            start.prefix_finder = bytes.map(|bytes| Box::new(memmem::Finder::new(&bytes).into_owned()));
        }
        Some(&Instruction::Run { class, max: MAX_REPEAT, .. }) => {
            let reads_groups =
                |step: &Instruction| matches!(step, Instruction::Backreference { .. } | Instruction::IfGroup { .. });
            start.leading_run = Some(class).filter(|_| !program.instructions.iter().any(reads_groups));
        }
        _ => {}
    }
    let first = program.next[0].narrow;
    start.first_bytes = (first != Bits::ALL).then(|| ByteFinder::new(first));
    start
}
