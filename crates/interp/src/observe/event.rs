//! The events, and sets of them.

/// The tools of `sys.monitoring`. Two more stand for the trace and profile functions.
pub const TOOL_COUNT: usize = 6;

macro_rules! events {
    ($($variant:ident $name:literal,)*) => {
        /// In the order of their bits in `sys.monitoring.events`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Event {
            $($variant,)*
        }

        impl Event {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

events! {
    Start "PY_START",
    Resume "PY_RESUME",
    Return "PY_RETURN",
    Yield "PY_YIELD",
    Call "CALL",
    Line "LINE",
    Instruction "INSTRUCTION",
    Jump "JUMP",
    BranchLeft "BRANCH_LEFT",
    BranchRight "BRANCH_RIGHT",
    StopIteration "STOP_ITERATION",
    Raise "RAISE",
    Handled "EXCEPTION_HANDLED",
    Unwind "PY_UNWIND",
    Throw "PY_THROW",
    Reraise "RERAISE",
    NativeReturn "C_RETURN",
    NativeRaise "C_RAISE",
    Branch "BRANCH",
}

impl Event {
    /// Those that belong to a place in the code, and can be asked for or disabled there.
    pub const LOCAL: u32 = Self::Raise.bit() - 1;

    pub const fn bit(self) -> u32 {
        1 << self as u32
    }

    pub const fn set(events: &[Self]) -> u32 {
        match events {
            [] => 0,
            [first, rest @ ..] => first.bit() | Self::set(rest),
        }
    }
}

/// The set of events that each tool wants.
#[derive(Clone, Copy, Default)]
pub struct Requests(pub [u32; TOOL_COUNT + 2]);

impl Requests {
    /// One bit for each tool.
    pub fn tools_for(&self, event: Event) -> u8 {
        self.0.iter().rev().fold(0, |tools, events| tools << 1 | u8::from(events & event.bit() != 0))
    }

    pub fn has_named_tool(&self) -> bool {
        self.0[..TOOL_COUNT].iter().any(|&events| events != 0)
    }

    /// Ordinary code reports exceptions too, but for the `StopIteration` that a loop swallows.
    pub fn need_probes(&self) -> bool {
        self.0.iter().any(|events| events & (Event::LOCAL | Event::Raise.bit()) != 0)
    }
}
