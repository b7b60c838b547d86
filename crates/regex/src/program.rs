//! The translated form of a pattern.

use crate::analysis::{Next, Start};
use crate::class::{Class, Fold, Locale};

/// The index of an instruction.
pub(crate) type Label = u32;
/// The index of a matcher's register. The first ones hold the start and end of each group.
pub(crate) type Register = u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    Start,
    LineStart,
    /// The end, or a final line feed.
    LastLineEnd,
    LineEnd,
    End,
    Boundary(Fold),
    NotBoundary(Fold),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

#[derive(Clone, Copy)]
pub(crate) enum Instruction {
    Match,
    Fail,
    Char(u32),
    /// A range of [`Program::literals`].
    Literal {
        start: u32,
        end: u32,
    },
    Class(u32),
    /// Repeats one character.
    Run {
        class: u32,
        min: u32,
        max: u32,
        greed: Greed,
    },
    Assert(Anchor),
    /// Records the position as an edge of a group.
    Mark(Register),
    Jump(Label),
    /// Goes to `first`, and to `second` if that fails.
    Split {
        first: Label,
        second: Label,
    },
    /// Skips the alternatives of a branch that cannot start with the next character, by one of [`Program::tables`].
    Dispatch(u32),
    /// Starts a counted loop. `counter` is followed by a register for where the latest optional turn began.
    EnterLoop {
        counter: Register,
    },
    /// Decides between `exit` and another turn. A `Turn` follows, and then the body.
    Loop {
        counter: Register,
        min: u32,
        max: u32,
        exit: Label,
        lazy: bool,
    },
    /// Counts an optional turn.
    Turn {
        counter: Register,
    },
    /// Notes in two registers how many choices are open, and the position.
    Fence(Register),
    /// Forgets the choices made since the fence, and perhaps returns to its position.
    Cut {
        fence: Register,
        rewind: bool,
    },
    StepBack(u32),
    Backreference {
        group: Register,
        fold: Option<Fold>,
    },
    IfGroup {
        group: Register,
        otherwise: Label,
    },
}

/// A pattern, ready to match.
pub struct Program {
    pub(crate) instructions: Vec<Instruction>,
    /// What the subject must hold next for each instruction to lead to a match.
    pub(crate) next: Vec<Next>,
    pub(crate) classes: Vec<Class>,
    pub(crate) literals: Vec<u32>,
    pub(crate) tables: Vec<[Label; 256]>,
    pub(crate) start: Start,
    pub(crate) min_len: usize,
    pub(crate) groups: u32,
    pub(crate) registers: u32,
    pub(crate) locale: Locale,
}
