//! Register code as text, for `krait --explain`.
#![allow(unsafe_code)]

use crate::instruction::{Destination, Instruction, Op, Register, Source, Test, Unary, flag};
use crate::sites::{AttributeSite, CallSite, GlobalSite, OperationSite, UnpackSite};
use crate::unit::Unit;
use krait_runtime::prelude::*;

const LONGEST_CONSTANT: usize = 40;
/// The bits of `Instruction::seen`, lowest first.
const KINDS: [&str; 8] = ["int", "float", "bool", "str", "list", "tuple", "dict", "other"];
const ITERATOR_KINDS: [&str; 8] = ["range", "generator", "bool", "str", "list", "tuple", "dict", "other"];

/// Shows a value without running any Python code.
pub fn constant(vm: &Vm, value: &Value) -> String {
    let plain = [Int::class(), Float::class(), Bool::class(), Str::class(), Value::none_ref().class()];
    let shown = plain.iter().any(|class| value.class().is(class)).then(|| vm.repr(value).ok()).flatten();
    let name = match (value.exact::<Code>(), value.exact::<Function>(), value.downcast::<Type>()) {
        (Some(code), ..) => format!(" {}", code.qualname),
        (_, Some(function), _) => format!(" {}", function.code.get().qualname),
        (.., Some(class)) => format!(" {}", class.name()),
        _ => String::new(),
    };
    let shown = shown.map(|text| text.to_string()).filter(|text| text.len() <= LONGEST_CONSTANT);
    shown.unwrap_or_else(|| format!("<{}{name}>", value.type_name()))
}

/// The name of a variable, or `%n` for the temporary at depth `n` of the stack.
pub fn register(code: &Code, unit: &Unit, register: Register) -> String {
    let name = code.local_names().get(usize::from(register)).and_then(|name| name.downcast::<Str>());
    name.map_or_else(|| format!("%{}", i64::from(register) - i64::from(unit.variables)), ToString::to_string)
}

/// One line for each instruction: its source line where that changes, its index, and the kinds that it has seen.
pub fn instructions(vm: &Vm, code: &Code, unit: &Unit) -> String {
    let (listing, mut last_line) = (Listing { vm, code, unit }, None);
    let lines: Vec<_> = krait_bytecode::line_table::decode(code.line_table(), code.first_line).collect();
    let rows = unit.instructions.iter().enumerate().map(|(index, instruction)| {
        let entry = lines.get(lines.partition_point(|entry| entry.end <= instruction.offset));
        let line = entry.map(|entry| entry.location.line).filter(|&line| line > 0);
        let line = line.filter(|&line| last_line.replace(line) != Some(line));
        let line = line.map_or_else(String::new, |line| line.to_string());
        let row = format!("{line:>4} {index:>4}  {:<44} {}", listing.instruction(index), seen(instruction));
        format!("{}\n", row.trim_end())
    });
    rows.collect()
}

fn seen(instruction: &Instruction) -> String {
    let (names, operands) = match instruction.op {
        Op::Binary | Op::Test | Op::BranchTest | Op::GetItem => (KINDS, 2),
        Op::Unary | Op::Branch | Op::Unpack => (KINDS, 1),
        Op::ForIter => (ITERATOR_KINDS, 1),
        _ => return String::new(),
    };
    let kinds = |bits: u8| Vec::from_iter((0..8).filter(|bit| bits >> bit & 1 != 0).map(|bit| names[bit])).join("|");
    let seen = instruction.seen[..operands].iter().map(|bits| kinds(bits.get())).filter(|kinds| !kinds.is_empty());
    let seen = Vec::from_iter(seen).join(", ");
    if seen.is_empty() { seen } else { format!("seen: {seen}") }
}

struct Listing<'a> {
    vm: &'a Vm,
    code: &'a Code,
    unit: &'a Unit,
}

impl Listing<'_> {
    fn source(&self, source: Source) -> String {
        match source {
            Source::Borrowed(index) | Source::Owned(index) => register(self.code, self.unit, index),
            Source::NULL => "null".into(),
            // SAFETY: the code keeps its constants alive.
            Source::Constant(value) => constant(self.vm, &*unsafe { value.borrow() }),
        }
    }

    fn destination(&self, destination: Destination) -> String {
        match destination {
            Destination::Temporary(index) | Destination::Variable(index) => register(self.code, self.unit, index),
            Destination::Discard => "_".into(),
        }
    }

    fn results(&self, instruction: &Instruction) -> Vec<Destination> {
        use Op::*;
        match instruction.op {
            Move | Constant | Take | Binary | Unary | Test | GetItem | LoadAttribute | LoadGlobal | LoadCell | Call
            | Operation | BuildTuple | ForIter | Send | MakeGenerator | Yield => vec![instruction.destination()],
            LoadMethod => vec![instruction.destination(), Destination::Temporary(instruction.c)],
            // SAFETY: the site is of the kind that the operation names.
            Unpack => unsafe { instruction.site::<UnpackSite>() }.destinations.to_vec(),
            _ => Vec::new(),
        }
    }

    /// Which operator, name or opcode the instruction is for.
    fn detail(instruction: &Instruction) -> Option<String> {
        let choice = usize::from(instruction.c);
        // SAFETY: each site is of the kind that its operation names.
        Some(unsafe {
            match instruction.op {
                Op::Binary => BinaryOp::ALL[choice].name().into(),
                Op::Unary => format!("{:?}", Unary::ALL[choice]),
                Op::Test | Op::BranchTest => format!("{:?}", Test::ALL[choice]),
                Op::LoadAttribute | Op::LoadMethod | Op::StoreAttribute => {
                    instruction.site::<AttributeSite>().name.to_string()
                }
                Op::LoadGlobal | Op::StoreGlobal => instruction.site::<GlobalSite>().name.to_string(),
                Op::Operation => format!("{:?}", instruction.site::<OperationSite>().opcode),
                Op::Call => {
                    let names = instruction.site::<CallSite>().names.as_ref()?.iter();
                    Vec::from_iter(names.filter_map(|name| Some(format!("{}=", name.downcast::<Str>()?)))).join(", ")
                }
                _ => return None,
            }
        })
    }

    fn instruction(&self, index: usize) -> String {
        let instruction = &self.unit.instructions[index];
        let results = Vec::from_iter(self.results(instruction).into_iter().map(|result| self.destination(result)));
        let operands = instruction.operands().into_iter();
        let operands = operands.filter(|&operand| instruction.op != Op::Call || operand != Source::NULL);
        let condition = match instruction.op {
            Op::Branch | Op::BranchTest if instruction.has(flag::WHEN_TRUE) => " if true",
            Op::Branch | Op::BranchTest => " if false",
            Op::ForIter | Op::Send => " at the end",
            _ => "",
        };
        let detail = Self::detail(instruction).map(|detail| format!("({detail})")).unwrap_or_default();
        let parts = [
            if results.is_empty() { String::new() } else { format!("{} =", results.join(", ")) },
            format!("{:?}{detail}", instruction.op),
            Vec::from_iter(operands.map(|operand| self.source(operand))).join(", "),
            instruction.distance().map(|ahead| format!("-> {}{condition}", index as isize + ahead)).unwrap_or_default(),
        ];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
    }
}
