//! Rewrites of instructions whose operands are constants.

use krait_bytecode::{Constant, Intrinsic1, Location, Opcode::*};

use super::{Graph, Instr, MAX_OPERANDS};
use crate::{
    constants::{ConstantPool, ConstantTable, ValueSet, integer},
    fold,
};

/// A list or set display shorter than this is cheaper to build than to copy.
const MIN_COPIED_DISPLAY: usize = 3;

fn loaded_constant(instr: &Instr, constants: &ConstantTable) -> Option<Constant> {
    match instr.op {
        LoadConst => Some(constants.get(instr.arg).clone()),
        LoadSmallInt => Some(integer(instr.arg as usize)),
        _ => None,
    }
}

fn small_int(constant: &Constant) -> Option<u32> {
    if let Constant::Int(value) = constant { u8::try_from(value).ok().map(u32::from) } else { None }
}

/// Decides the tests on constants in a block.
pub(super) fn decide_tests(instrs: &mut [Instr], constants: &mut ConstantTable) {
    let mut source = Instr::new(Nop, 0, Location::NONE);
    for index in 0..instrs.len() {
        let [instr, rest @ ..] = &mut instrs[index..] else { break };
        if instr.op == LoadConst
            && let Some(value) = small_int(constants.get(instr.arg))
        {
            instr.set(LoadSmallInt, value);
        }
        if !(source.op == LoadConst && instr.op == Copy && instr.arg == 1) {
            source = *instr;
        }
        let [next, rest @ ..] = rest else { break };
        let Some(constant) = loaded_constant(&source, constants) else { continue };
        match next.op {
            PopJumpIfFalse | PopJumpIfTrue | JumpIfFalse | JumpIfTrue => {
                if matches!(next.op, PopJumpIfFalse | PopJumpIfTrue) {
                    instr.erase();
                }
                if fold::is_true(&constant) == matches!(next.op, PopJumpIfTrue | JumpIfTrue) {
                    next.op = Jump;
                } else {
                    next.erase();
                }
            }
            IsOp if matches!(constant, Constant::None) => {
                let converts = rest.first_mut().filter(|instr| instr.op == ToBool).map(Instr::erase).is_some();
                if let Some(jump @ Instr { op: PopJumpIfFalse | PopJumpIfTrue, .. }) =
                    rest.get_mut(usize::from(converts))
                {
                    jump.op =
                        if (next.arg == 0) == (jump.op == PopJumpIfTrue) { PopJumpIfNone } else { PopJumpIfNotNone };
                    instr.erase();
                    next.erase();
                }
            }
            ToBool => {
                instr.erase();
                next.set(LoadConst, constants.add(Constant::Bool(fold::is_true(&constant))));
            }
            _ => {}
        }
    }
}

/// The values that the end of `instrs` pushes, if the last `count` are constants, and where their loads begin.
fn operands(instrs: &[Instr], count: usize, constants: &ConstantTable) -> Option<(usize, Vec<Constant>)> {
    let (mut start, mut values) = (instrs.len(), Vec::new());
    while values.len() < count {
        start = instrs[..start].iter().rposition(|instr| instr.op != Nop)?;
        values.push(loaded_constant(&instrs[start], constants)?);
    }
    values.reverse();
    Some((start, values))
}

/// Like [`operands`], for a list or set that the end of `instrs` builds item by item.
fn appended_operands(instrs: &[Instr], is_list: bool, constants: &ConstantTable) -> Option<(usize, Vec<Constant>)> {
    let (build, add) = if is_list { (BuildList, ListAppend) } else { (BuildSet, SetAdd) };
    let mut backwards = instrs.iter().enumerate().rev().filter(|(_, instr)| instr.op != Nop);
    let mut values = Vec::new();
    loop {
        match backwards.next()? {
            (_, &Instr { op, arg: 1, .. }) if op == add => {
                values.push(loaded_constant(backwards.next()?.1, constants)?)
            }
            (start, &Instr { op, arg: 0, .. }) if op == build => {
                return Some((start, values.into_iter().rev().collect()));
            }
            _ => return None,
        }
    }
}

fn erase_with_lines(instrs: &mut [Instr]) {
    for instr in instrs.iter_mut().filter(|instr| instr.op != Nop) {
        instr.erase();
        instr.location = Location::NONE;
    }
}

/// Evaluates the last of `instrs` if its operands are constants.
pub(super) fn fold_last(instrs: &mut [Instr], constants: &mut ConstantTable) -> Option<()> {
    let (last, before) = instrs.split_last_mut()?;
    let intrinsic = Intrinsic1::from_arg(last.arg).filter(|_| last.op == CallIntrinsic1);
    let (start, values) = match (last.op, intrinsic) {
        (BuildTuple, _) if last.arg as usize <= MAX_OPERANDS => operands(before, last.arg as usize, constants)?,
        (_, Some(Intrinsic1::ListToTuple)) => appended_operands(before, true, constants)?,
        (UnaryNot | UnaryInvert | UnaryNegative, _) | (_, Some(Intrinsic1::UnaryPositive)) => {
            operands(before, 1, constants)?
        }
        (BinaryOp, _) => operands(before, 2, constants)?,
        _ => return None,
    };
    let result = match (last.op, intrinsic) {
        (BuildTuple, _) | (_, Some(Intrinsic1::ListToTuple)) => Constant::Tuple(values.into()),
        (UnaryNot, _) => Constant::Bool(!fold::is_true(&values[0])),
        (UnaryInvert, _) => fold::invert(&values[0])?,
        (UnaryNegative, _) => fold::negative(&values[0])?,
        (CallIntrinsic1, _) => fold::positive(&values[0])?,
        _ => fold::binary(krait_bytecode::BinaryOp::from_arg(last.arg)?, &values[0], &values[1])?,
    };
    erase_with_lines(&mut before[start..]);
    match small_int(&result) {
        Some(value) => last.set(LoadSmallInt, value),
        None => last.set(LoadConst, constants.add(result)),
    }
    Some(())
}

fn freeze(mut values: Vec<Constant>, is_list: bool) -> Constant {
    if is_list {
        return Constant::Tuple(values.into());
    }
    let mut members = ValueSet::default();
    values.retain(|value| members.insert(value));
    Constant::FrozenSet(values.into())
}

/// Makes a constant of the read-only list or set that the end of `instrs` builds item by item.
pub(super) fn fold_long_display(instrs: &mut [Instr], constants: &mut ConstantTable) -> Option<()> {
    let is_list = instrs.last()?.op == ListAppend;
    let (start, values) = appended_operands(instrs, is_list, constants)?;
    let (last, before) = instrs.split_last_mut()?;
    erase_with_lines(&mut before[start..]);
    last.set(LoadConst, constants.add(freeze(values, is_list)));
    Some(())
}

/// Improves the list or set display that ends `instrs`. One that is `read_only` can be an immutable collection.
pub(super) fn fold_display(instrs: &mut [Instr], read_only: bool, constants: &mut ConstantTable) {
    let Some((build, before)) = instrs.split_last_mut() else { return };
    let (length, is_list) = (build.arg as usize, build.op == BuildList);
    if length > MAX_OPERANDS || length < MIN_COPIED_DISPLAY && !read_only {
        return;
    }
    let Some((start, values)) = operands(before, length, constants) else {
        if read_only && is_list {
            build.op = BuildTuple;
        }
        return;
    };
    let index = constants.add(freeze(values, is_list));
    erase_with_lines(&mut before[start..]);
    if read_only {
        build.set(LoadConst, index);
    } else if let [.., empty, load] = before {
        empty.set(build.op, 0);
        empty.location = build.location;
        load.set(LoadConst, index);
        build.set(if is_list { ListExtend } else { SetUpdate }, 1);
    }
}

impl Graph {
    /// The constants that are still loaded, and the first, which may be a docstring.
    pub(super) fn compact_constants(&mut self, constants: &ConstantTable, pool: &mut ConstantPool) -> Vec<Constant> {
        let mut slots: Vec<_> = (0..constants.len()).map(|index| (index == 0).then_some(0)).collect();
        self.instrs_mut().filter(|instr| instr.op == LoadConst).for_each(|load| slots[load.arg as usize] = Some(0));
        let mut kept = Vec::new();
        for (index, slot) in (0..).zip(&mut slots) {
            if let Some(slot) = slot {
                *slot = kept.len() as u32;
                kept.push(pool.share(constants.get(index)));
            }
        }
        for load in self.instrs_mut().filter(|instr| instr.op == LoadConst) {
            load.arg = slots[load.arg as usize].expect("the constant was marked");
        }
        kept
    }
}
