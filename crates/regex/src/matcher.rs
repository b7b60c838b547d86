//! Runs a program against a subject.
//!
//! Open choices are kept on one heap stack, and the old values of overwritten registers on another, the trail.
//! Backtracking unwinds the trail to the length that the choice recorded, so a cut can drop choices and keep the trail.

use std::ops::Range;

use krait_text::{Text, Unit, search, with_units};

use crate::MAX_REPEAT;
use crate::class::ByteFinder;
use crate::program::{Anchor, Greed, Instruction, Label, Program, Register};
use crate::sieve::Sieve;

const UNSET: usize = usize::MAX;
/// How many failures and loop turns pass between polls.
const POLL_INTERVAL: u32 = 1 << 12;
const SCANNED_BETWEEN_POLLS: usize = 1 << 22;
/// Shorter subjects are searched by their first character alone.
const SIEVED_LENGTH: usize = 24;
/// This many are cleared without a call.
const FEW_REGISTERS: usize = 16;
/// Stacks longer than this are freed after a match.
const KEPT_CAPACITY: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    Search,
    Match,
    FullMatch,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The subject, cut at `endpos` but not at `pos`: anchors and look-behinds see what precedes `start`.
    pub subject: Text<'a>,
    pub start: usize,
    pub mode: Mode,
    /// Refuse an empty match at `start`.
    pub must_advance: bool,
    /// Poll often enough even if each failure scans the whole subject.
    pub has_deadline: bool,
}

/// Why matching stopped without an answer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Halt {
    Interrupted,
    OutOfMemory,
}

#[derive(Clone, Copy)]
struct Choice {
    label: Label,
    /// Whether to try another length for the run at `label`, as opposed to resuming there.
    is_run: bool,
    position: usize,
    /// The last position that a run may try.
    limit: usize,
    trail_len: usize,
}

/// Reusable working memory, which holds the groups after a match.
#[derive(Default)]
pub struct Matcher {
    /// The program's registers, and then the number of the last group that closed.
    registers: Vec<usize>,
    last_group_register: usize,
    choices: Vec<Choice>,
    trail: Vec<(usize, usize)>,
    span: Range<usize>,
    fuel: u32,
    poll_interval: u32,
}

#[inline(always)]
fn push<T>(stack: &mut Vec<T>, item: T) -> Result<(), Halt> {
    if !krait_text::room::reserve(stack, 1) {
        return Err(Halt::OutOfMemory);
    }
    stack.push(item);
    Ok(())
}

/// A repeat count as a length.
#[inline(always)]
fn most(max: u32) -> usize {
    if max == MAX_REPEAT { usize::MAX } else { max as usize }
}

impl Matcher {
    /// Looks for a match. `poll` is called now and then, and returns false to give up.
    #[inline(always)]
    pub fn run(
        &mut self,
        program: &Program,
        request: Request<'_>,
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<bool, Halt> {
        self.last_group_register = program.registers as usize;
        if let Some(missing @ 1..) = FEW_REGISTERS.max(self.last_group_register + 1).checked_sub(self.registers.len()) {
            self.registers.try_reserve_exact(missing).map_err(|_| Halt::OutOfMemory)?;
            self.registers.resize(self.registers.len() + missing, UNSET);
        }
        match self.registers.as_mut_array::<FEW_REGISTERS>() {
            Some(few) => *few = [UNSET; _],
            None => self.registers.fill(UNSET),
        }
        self.choices.clear();
        self.trail.clear();
        self.poll_interval = match request.has_deadline {
            true => (SCANNED_BETWEEN_POLLS / request.subject.len().max(1)).clamp(1, POLL_INTERVAL as usize) as u32,
            false => POLL_INTERVAL,
        };
        self.fuel = self.poll_interval;
        let outcome = with_units!(request.subject, subject => self.search(program, subject, &request, poll));
        if self.choices.capacity().max(self.trail.capacity()) > KEPT_CAPACITY {
            (self.choices, self.trail) = Default::default();
        }
        outcome
    }

    /// The extent of the whole match.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    /// The extent of a group, if it took part. Group 0 is the whole match.
    #[inline]
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        if number == 0 { Some(self.span()) } else { self.captured(2 * (number as Register - 1)) }
    }

    /// The number of the last group that closed.
    #[inline]
    pub fn last_group(&self) -> Option<usize> {
        self.registers.get(self.last_group_register).copied().filter(|&number| number != UNSET)
    }

    #[inline]
    fn captured(&self, register: Register) -> Option<Range<usize>> {
        let (start, end) = (self.registers[register as usize], self.registers[register as usize + 1]);
        (start <= end && end != UNSET).then_some(start..end)
    }

    #[inline(never)]
    fn search<U: Unit>(
        &mut self,
        program: &Program,
        subject: &[U],
        request: &Request<'_>,
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<bool, Halt> {
        let mut start = request.start;
        let Some(last_start) = subject.len().checked_sub(program.min_len) else { return Ok(false) };
        let once = request.mode != Mode::Search || program.start.anchored;
        while start <= last_start {
            if !once {
                let Some(skipped) = candidate(program, &subject[start..]) else { break };
                start += skipped;
            }
            if let Some(end) = self.attempt(program, subject, start, request, poll)? {
                self.span = start..end;
                return Ok(true);
            } else if once {
                break;
            }
            start += program
                .start
                .leading_run
                .map_or(0, |class| program.classes[class as usize].span(&subject[start..]))
                .max(1);
        }
        Ok(false)
    }

    #[inline(always)]
    fn set(&mut self, register: usize, value: usize) -> Result<(), Halt> {
        let old = std::mem::replace(&mut self.registers[register], value);
        push(&mut self.trail, (register, old))
    }

    #[inline(always)]
    fn remember(&mut self, label: Label, position: usize, limit: Option<usize>) -> Result<(), Halt> {
        let choice =
            Choice { label, is_run: limit.is_some(), position, limit: limit.unwrap_or(0), trail_len: self.trail.len() };
        push(&mut self.choices, choice)
    }

    #[inline(always)]
    fn spend(&mut self, poll: &mut dyn FnMut() -> bool) -> Result<(), Halt> {
        self.fuel -= 1;
        if self.fuel == 0 {
            self.fuel = self.poll_interval;
            return poll().then_some(()).ok_or(Halt::Interrupted);
        }
        Ok(())
    }

    /// Goes to `first` and remembers `second`, leaving out whichever cannot match here.
    #[inline(always)]
    fn split<U: Unit>(
        &mut self,
        program: &Program,
        unit: Option<&U>,
        position: usize,
        first: Label,
        second: Label,
    ) -> Result<Label, Halt> {
        if !program.next[first as usize].allows(unit) {
            return Ok(second);
        } else if program.next[second as usize].allows(unit) {
            self.remember(second, position, None)?;
        }
        Ok(first)
    }

    /// Finds where the run at `label` should end, from `position` towards `limit`, and remembers the other ends.
    #[inline(always)]
    fn end_run<U: Unit>(
        &mut self,
        program: &Program,
        subject: &[U],
        label: Label,
        mut position: usize,
        limit: usize,
    ) -> Result<Option<usize>, Halt> {
        let Instruction::Run { class, greed, .. } = program.instructions[label as usize] else { return Ok(None) };
        let (class, next) = (&program.classes[class as usize], &program.next[label as usize + 1]);
        let step = |position: usize| match greed {
            _ if position == limit => None,
            Greed::Lazy => class.contains(subject[position].code()).then_some(position + 1),
            _ => Some(position - 1),
        };
        while !next.allows(subject.get(position)) {
            let Some(further) = step(position) else { return Ok(None) };
            position = further;
        }
        if let Some(further) = step(position) {
            self.remember(label, further, Some(limit))?;
        }
        Ok(Some(position))
    }

    /// Matches at one place, and returns the end.
    fn attempt<U: Unit>(
        &mut self,
        program: &Program,
        subject: &[U],
        mut position: usize,
        request: &Request<'_>,
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<Option<usize>, Halt> {
        let instructions = program.instructions.as_slice();
        let mut label: Label = 0;
        loop {
            let instruction = &instructions[label as usize];
            label += 1;
            // How far the instruction moves forward, or `None` if it fails. Those that cannot fail continue.
            let advance = match *instruction {
                Instruction::Match => {
                    let short = request.mode == Mode::FullMatch && position != subject.len();
                    if !(short || request.must_advance && position == request.start) {
                        return Ok(Some(position));
                    }
                    None
                }
                Instruction::Fail => None,
                Instruction::Char(code) => subject.get(position).is_some_and(|unit| unit.code() == code).then_some(1),
                Instruction::Literal { start, end } => {
                    let literal = &program.literals[start as usize..end as usize];
                    let same = |units: &[U]| units.iter().zip(literal).all(|(unit, &code)| unit.code() == code);
                    subject.get(position..position + literal.len()).is_some_and(same).then_some(literal.len())
                }
                Instruction::Class(class) => subject
                    .get(position)
                    .is_some_and(|unit| program.classes[class as usize].contains(unit.code()))
                    .then_some(1),
                Instruction::Run { class, min, max, greed } => {
                    let (rest, min) = (&subject[position..], min as usize);
                    let room = rest.len().min(most(max));
                    let taken = program.classes[class as usize]
                        .span(&rest[..if greed == Greed::Lazy { room.min(min) } else { room }]);
                    if taken < min {
                        None
                    } else if greed == Greed::Possessive {
                        Some(taken)
                    } else {
                        let limit = position + if greed == Greed::Lazy { room } else { min };
                        self.end_run(program, subject, label - 1, position + taken, limit)?.map(|end| end - position)
                    }
                }
                Instruction::Assert(anchor) => holds(program, anchor, subject, position).then_some(0),
                Instruction::Mark(register) => {
                    self.set(register as usize, position)?;
                    if register % 2 == 1 {
                        self.set(program.registers as usize, register as usize / 2 + 1)?;
                    }
                    continue;
                }
                Instruction::Jump(target) => {
                    label = target;
                    continue;
                }
                Instruction::Split { first, second } => {
                    label = self.split(program, subject.get(position), position, first, second)?;
                    continue;
                }
                Instruction::Dispatch(table) => {
                    let target = |unit: &U| program.tables[table as usize].get(unit.code() as usize).copied();
                    label = subject.get(position).and_then(target).unwrap_or(label);
                    continue;
                }
                Instruction::EnterLoop { counter } => {
                    self.set(counter as usize, 0)?;
                    self.set(counter as usize + 1, UNSET)?;
                    continue;
                }
                Instruction::Loop { counter, min, max, exit, lazy } => {
                    self.spend(poll)?;
                    let (turns, last_turn) = (self.registers[counter as usize], self.registers[counter as usize + 1]);
                    label = if turns < min as usize {
                        self.set(counter as usize, turns + 1)?;
                        label + 1
                    } else if turns >= most(max) || last_turn == position {
                        exit
                    } else {
                        let (first, second) = if lazy { (exit, label) } else { (label, exit) };
                        self.split(program, subject.get(position), position, first, second)?
                    };
                    continue;
                }
                Instruction::Turn { counter } => {
                    self.set(counter as usize, self.registers[counter as usize] + 1)?;
                    self.set(counter as usize + 1, position)?;
                    continue;
                }
                // Nothing backtracks into a finished fence, so its registers need no trail.
                Instruction::Fence(fence) => {
                    self.registers[fence as usize..][..2].copy_from_slice(&[self.choices.len(), position]);
                    continue;
                }
                Instruction::Cut { fence, rewind } => {
                    self.choices.truncate(self.registers[fence as usize]);
                    if rewind {
                        position = self.registers[fence as usize + 1];
                    }
                    continue;
                }
                Instruction::StepBack(count) => position.checked_sub(count as usize).map(|earlier| {
                    position = earlier;
                    0
                }),
                Instruction::Backreference { group, fold } => self.captured(group).and_then(|group| {
                    let key = |unit: &U| fold.map_or(unit.code(), |fold| fold.lower(unit.code(), &program.locale));
                    let here = subject.get(position..position + group.len())?;
                    here.iter().map(key).eq(subject[group].iter().map(key)).then_some(here.len())
                }),
                Instruction::IfGroup { group, otherwise } => {
                    label = self.captured(group).map_or(otherwise, |_| label);
                    continue;
                }
            };
            if let Some(count) = advance {
                position += count;
            } else if let Some(resumed) = self.backtrack(program, subject, poll)? {
                (label, position) = resumed;
            } else {
                return Ok(None);
            }
        }
    }

    /// Undoes everything since the latest choice that still has an option, and returns where that option resumes.
    #[inline(always)]
    fn backtrack<U: Unit>(
        &mut self,
        program: &Program,
        subject: &[U],
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<Option<(Label, usize)>, Halt> {
        loop {
            self.spend(poll)?;
            let choice = self.choices.pop();
            while self.trail.len() > choice.map_or(0, |choice| choice.trail_len)
                && let Some((register, old)) = self.trail.pop()
            {
                self.registers[register] = old;
            }
            let Some(Choice { label, is_run, position, limit, .. }) = choice else { return Ok(None) };
            if !is_run {
                return Ok(Some((label, position)));
            } else if let Some(end) = self.end_run(program, subject, label, position, limit)? {
                return Ok(Some((label + 1, end)));
            }
        }
    }
}

impl Program {
    /// Whether a match could start with the first character of `rest`. A lexer tries many patterns that cannot.
    #[inline(always)]
    pub fn may_match_at(&self, rest: Text<'_>) -> bool {
        self.next[0].allows(rest.get(0).as_ref())
    }
}

/// The offset of the first place in `rest` where a match could start.
#[inline]
fn candidate<U: Unit>(program: &Program, rest: &[U]) -> Option<usize> {
    let (start, first) = (&program.start, &program.next[0]);
    let found = match (U::text(rest), &start.prefix_finder, &start.first_bytes) {
        (Text::Latin1(bytes), Some(finder), _) => return finder.find(bytes),
        (text, ..) if !start.prefix.is_empty() => return search::find(text, start.prefix.as_text()),
        (.., first_bytes)
            if rest.len() >= SIEVED_LENGTH
                && let Some(sieve) = start.sieve.get_or_init(|| Sieve::new(program)) =>
        {
            // Skipping by a table is no quicker than sifting.
            return sieve.find(rest, first_bytes.as_ref().filter(|finder| !matches!(finder, ByteFinder::Table(_))));
        }
        (Text::Latin1(bytes), _, Some(finder)) => finder.find(bytes),
        _ => rest.iter().position(|unit| first.allows(Some(unit))),
    };
    found.or(first.allows::<U>(None).then_some(rest.len()))
}

#[inline]
fn holds<U: Unit>(program: &Program, anchor: Anchor, subject: &[U], position: usize) -> bool {
    let code = |index: usize| subject.get(index).map(|unit| unit.code());
    let (before, after) = (code(position.wrapping_sub(1)), code(position));
    match anchor {
        Anchor::Start => position == 0,
        Anchor::LineStart => matches!(before, None | Some(10)),
        Anchor::LastLineEnd => after.is_none_or(|code| code == 10 && position + 1 == subject.len()),
        Anchor::LineEnd => matches!(after, None | Some(10)),
        Anchor::End => after.is_none(),
        Anchor::Boundary(fold) | Anchor::NotBoundary(fold) => {
            let is_word = |code: Option<u32>| code.is_some_and(|code| fold.is_word(code, &program.locale));
            (is_word(before) != is_word(after)) == matches!(anchor, Anchor::Boundary(_))
        }
    }
}
