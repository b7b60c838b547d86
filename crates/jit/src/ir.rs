//! The intermediate form: a control-flow graph of SSA nodes, in the order that they are laid out.
//!
//! A value is a machine word or an unboxed float. Integers stay tagged, since their arithmetic is as cheap that way.
//! Reference counting is explicit. A node that can leave compiled code carries the [`FrameState`] to leave with.

use crate::helpers::{Helper, LeaveHelper};
use crate::kinds::Ty;
use krait_interp::instruction::{Instruction, Register};
use krait_interp::tier::EntryPoint;
use krait_interp::unit::Unit;
use krait_runtime::prelude::*;
use smallvec::SmallVec;

macro_rules! ids {
    ($($name:ident)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(Id BlockId StateId ScopeId);

/// The bits of an unboxed float variable that has no value: a NaN that no arithmetic produces.
pub const UNBOUND_FLOAT: u64 = 0x7ff4_0000_dead_0001;

/// An immutable object of numbers and constants that has not been allocated, because nothing has needed its address yet.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shape {
    Tuple,
    Range,
}

/// How an item is stored. Integers are loaded and stored untagged.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Element {
    Word,
    U8,
    I32,
    F64,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::I32 => 4,
            Self::Word | Self::F64 => 8,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Check {
    /// Signed.
    Words(CompareOp),
    Floats(CompareOp),
    IsInt,
    IsFloat,
    IsIntOrNull,
    IsFloatOrNull,
    /// True of null too.
    IsPointer,
    /// The node's type says whether the operand may be a tag.
    HasClass(*const Obj<Type>),
    /// C has not seen the object.
    IsPrivate,
    IsFinite,
}

/// Unchecked arithmetic on words.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Raw {
    Add,
    Subtract,
    And,
    ShiftRight,
    /// Signed.
    Maximum,
}

/// What becomes of a frame that has been put in the interpreter's form.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// A helper finishes with it.
    Helper(LeaveHelper),
    /// Its generator is suspended.
    Yield,
    /// It goes on at another entry point, with that one's code if it has any.
    Continue(*const EntryPoint),
}

pub type FloatFunction = extern "C" fn(f64, f64) -> f64;

#[derive(Clone, Copy, Debug)]
pub enum Op {
    // These are in no block, and take no code to define.
    Word(u64),
    Float(u64),
    /// What a register of the frame held on entry. It stays there until the code leaves.
    Entry(Register),
    Virtual(Shape),
    Frame,
    Thread,

    Phi,
    Copy,
    Load(Element, i32),
    Store(i32),
    /// Takes the address of the items and a position.
    LoadItem(Element, i32),
    StoreItem(Element, i32),
    /// The position for a tagged index, which may be negative, in a sequence of some length. Exits if there is none.
    Position,
    Raw(Raw),
    /// Exits, if it has a state, when the integer does not fit.
    TagInt,
    /// On tagged integers. Exits unless the result is one too.
    Int(BinaryOp),
    Arithmetic(BinaryOp),
    Negate,
    Absolute,
    SquareRoot,
    CallFloat(FloatFunction),
    /// From a float to a tagged integer, or exits.
    Truncate,
    /// Converts a value of any of these kinds to a float, and exits for others if it has a state. An object must be a float.
    Unbox(u8),
    /// Exits if the float has no tag.
    TagFloat,
    /// Tags a float, or else allocates it.
    BoxFloat,
    /// Exits unless the check comes out this way.
    Guard(Check, bool),
    /// `True` if the check comes out this way, and otherwise `False`.
    Decide(Check, bool),
    /// The node's type says whether the operand may be a tag or null.
    Retain,
    /// It has no state if destroying the object runs no other code.
    Release,
    /// Its input is 1 if it is to call out whether or not anything is due.
    Poll,
    /// An uninitialised block of this size, and whether it is for an object that the collector examines.
    Allocate(u32, bool),
    /// Calls a helper with a word of data and the inputs. If that gives null, exits if it has a state.
    Call(Helper, usize),
    /// The second word that the preceding call returned.
    Second,
    /// Exits unless a frame for a unit can be pushed; without an input, unless this code has the stack that it needs.
    GuardRoom,
    /// Takes a function, its code, its unit and its arguments, and passes the references to a new frame.
    CallFunction {
        must_return_none: bool,
    },
    /// Runs a suspended generator that discards what it is sent. The second word says whether it has ended.
    Resume,

    /// Its inputs are those of the target's phis.
    Jump(BlockId),
    /// Neither target has another predecessor.
    Branch(Check, [BlockId; 2]),
    Exit,
    /// Pops the frame, whose variables have been released.
    Return,
    /// Hands on the input, and the frame in the interpreter's form at this position.
    Leave(Ending, *const Instruction),
}

impl Op {
    pub fn is_terminator(self) -> bool {
        matches!(self, Self::Jump(_) | Self::Branch(..) | Self::Exit | Self::Return | Self::Leave(..))
    }

    /// Whether it can be left out when its value is unused.
    pub fn is_removable(self) -> bool {
        use Op::*;
        matches!(
            self,
            Copy | Load(..) | LoadItem(..) | Raw(_) | TagInt | Arithmetic(_) | Negate | Absolute | Decide(..) | Second
        )
    }
}

/// Why compiled code left a frame to the interpreter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Reason {
    /// The instruction had never run when it was compiled.
    Unreached,
    Type,
    Overflow,
    Bounds,
    /// A float was, or had to be, in a box.
    FloatRange,
    /// A variable entered a loop with another type than it has inside.
    LoopEntry,
    Globals,
    /// The interpreter does this better, or has other compiled code for it.
    Transfer,
    StackSpace,
    Exception,
    /// Something wanted to see the frame.
    Inspection,
    /// An assumption about a class, a global or a function was withdrawn.
    Invalidation,
}

pub struct Node {
    pub op: Op,
    pub inputs: SmallVec<[Id; 4]>,
    pub ty: Ty,
    pub is_float: bool,
    pub exit: Option<(StateId, Reason)>,
}

#[derive(Default)]
pub struct Block {
    pub phis: Vec<Id>,
    /// The last is the terminator.
    pub nodes: SmallVec<[Id; 12]>,
    /// If it starts a loop, the last block that jumps back to it.
    pub loop_end: Option<BlockId>,
}

/// The contents of one of the interpreter's registers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    pub value: Id,
    /// Whether a reference has been counted for it. If not, leaving compiled code adds one.
    pub is_owned: bool,
}

/// The function that the code was entered for, or one call that has been inlined into it.
#[derive(Clone, Copy)]
pub struct Scope {
    /// The calling scope, the index of its instruction, and the callee.
    pub call: Option<(ScopeId, u32, *const Obj<Function>)>,
    pub code: *const Obj<Code>,
    pub unit: *const Unit,
    /// Its slots are its registers from here on, and then the instance that it is calling `__init__` for, if any.
    pub base: usize,
}

#[derive(Clone, PartialEq)]
pub struct FrameState {
    pub scope: ScopeId,
    pub pc: u32,
    /// Whether the instruction has consumed its operands and is waiting for the result of a call.
    pub is_in_progress: bool,
    /// For each enclosing scope, outermost first.
    pub slots: Box<[Option<Slot>]>,
    /// What is to be released once the call has returned.
    pub garbage: Box<[Slot]>,
}

impl FrameState {
    pub fn values(&self) -> impl Iterator<Item = Id> {
        self.slots.iter().flatten().chain(&self.garbage).map(|slot| slot.value)
    }
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub blocks: Vec<Block>,
    /// Definitions come before their uses, and each loop's blocks are together.
    pub order: Vec<BlockId>,
    pub states: Vec<FrameState>,
    pub scopes: Vec<Scope>,
    /// The room on the frame stack that inlined calls would need.
    pub reserved_bytes: usize,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    pub fn word(&self, id: Id) -> Option<u64> {
        if let Op::Word(word) = self[id].op { Some(word) } else { None }
    }
}
