//! What the interpreter has recorded about an instruction, and what compiled code adds when it guesses wrong.
#![allow(unsafe_code)]

use krait_interp::instruction::{Instruction, Op};
use krait_interp::sites::AttributeSite;
use krait_interp::unit::Unit;
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};

/// The bits of `Point::failures`: things that the compiler is not to try there again.
pub mod failure {
    pub const SPECULATION: u8 = 1;
    /// Checking variables before the loop that starts here.
    pub const LOOP_ENTRY: u8 = 2;
    /// This and the next two are on a unit's first instruction. Keeping floats out of boxes.
    pub const FLOAT_RANGE: u8 = 4;
    /// Assuming one dict of globals.
    pub const GLOBALS: u8 = 8;
    /// Inlining the function, or inlining into it.
    pub const INLINING: u8 = 16;
}

fn attribute_site(instruction: &Instruction) -> Option<&AttributeSite> {
    // SAFETY: that is the site of these operations.
    matches!(instruction.op, Op::LoadAttribute | Op::LoadMethod | Op::StoreAttribute)
        .then(|| unsafe { instruction.site() })
}

/// False for the instructions that keep no record.
pub fn has_never_run(instruction: &Instruction) -> bool {
    use Op::*;
    match attribute_site(instruction) {
        Some(site) => site.entries().next().is_none() && !site.has_missed.get(),
        None => {
            matches!(
                instruction.op,
                Binary
                    | Unary
                    | Test
                    | BranchTest
                    | Branch
                    | GetItem
                    | SetItem
                    | Call
                    | Operation
                    | Unpack
                    | ForIter
                    | Send
            ) && instruction.seen[0].get() == 0
        }
    }
}

/// A number that changes when the interpreter learns something new about the instruction.
pub fn fingerprint(unit: &Unit, index: usize) -> u16 {
    let (instruction, point, mut hasher) = (&unit.instructions[index], &unit.points[index], FxHasher::default());
    (
        instruction.seen[0].get(),
        instruction.seen[1].get(),
        point.class.get(),
        point.item_format.get(),
        point.is_irregular.get(),
    )
        .hash(&mut hasher);
    if let Some(site) = attribute_site(instruction) {
        (site.has_missed.get(), site.is_megamorphic()).hash(&mut hasher);
        site.entries().for_each(|entry| (entry.version, entry.offset).hash(&mut hasher));
    }
    hasher.finish() as u16
}
