//! Walks the tree and emits each code unit's instructions.

/// Appends instructions that share a location: `emit!(self, span; Copy(1), PopTop)`.
macro_rules! emit {
    ($generator:expr, $span:expr; $($op:ident $(($arg:expr))?),+ $(,)?) => {{
        let span = $span;
        $(
            let arg = emit!(@argument $($arg)?);
            $generator.emit(span, krait_bytecode::Opcode::$op, arg);
        )+
    }};
    (@argument) => { 0 };
    (@argument $arg:expr) => { $arg };
}

mod annotations;
mod calls;
mod comprehensions;
mod definitions;
mod displays;
mod exceptions;
mod expressions;
mod lints;
mod names;
mod patterns;
mod statements;
mod unit;

use std::rc::Rc;

use krait_bytecode::{self as bytecode, CodeUnit, Constant, Location, Opcode, Text};
use krait_syntax::{
    Error, ErrorKind, Result,
    ast::{Mod, Span},
};

use self::unit::Unit;
use crate::{
    Options, Warner,
    constants::ConstantPool,
    flow::Instr,
    future::Futures,
    symbols::{Scope, SymbolTable},
};

/// The span of an artificial instruction, which takes the location of the code that leads to it.
const NOWHERE: Span = Span { lineno: -1, col_offset: -1, end_lineno: -1, end_col_offset: -1 };

/// The empty span at the start of a line.
const fn line_start(line: i32) -> Span {
    Span { lineno: line, col_offset: 0, end_lineno: line, end_col_offset: 0 }
}

#[derive(Clone, Copy, Debug)]
struct Label(u32);

/// Something that can be an instruction's argument.
trait Argument {
    fn encode(self, unit: &mut Unit) -> u32;
}

macro_rules! plain_arguments {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn encode(self, _: &mut Unit) -> u32 {
                self as u32
            }
        }
    )*};
}

plain_arguments!(i32, usize, bool, bytecode::BinaryOp, bytecode::Intrinsic1, bytecode::Intrinsic2);
plain_arguments!(bytecode::SpecialMethod, bytecode::CommonConstant, bytecode::Conversion, bytecode::AwaitSite);

impl Argument for u32 {
    fn encode(self, _: &mut Unit) -> u32 {
        self
    }
}

impl Argument for bytecode::CompareOp {
    fn encode(self, _: &mut Unit) -> u32 {
        self.encode()
    }
}

impl Argument for Label {
    fn encode(self, _: &mut Unit) -> u32 {
        self.0
    }
}

impl Argument for Constant {
    fn encode(self, unit: &mut Unit) -> u32 {
        unit.listing.constants.add(self)
    }
}

struct Generator<'a, 'w> {
    symbols: SymbolTable,
    futures: Futures,
    optimize: u8,
    interactive: bool,
    filename: Rc<Text>,
    warner: Warner<'w>,
    pool: ConstantPool,
    /// The unit being generated.
    unit: Unit<'a>,
    /// The units around it, outermost first.
    outer: Vec<Unit<'a>>,
}

pub(crate) fn generate(
    module: &Mod,
    symbols: SymbolTable,
    futures: Futures,
    options: &Options,
    warner: Warner,
) -> Result<CodeUnit> {
    let mut generator = Generator {
        futures,
        optimize: options.optimize,
        interactive: matches!(module, Mod::Interactive { .. }),
        filename: Rc::new(options.filename.clone()),
        warner,
        pool: ConstantPool::default(),
        unit: Unit::module(&symbols),
        outer: Vec::new(),
        symbols,
    };
    emit!(generator, Span { lineno: 0, ..line_start(1) }; Resume(bytecode::resume::AT_START));
    match module {
        Mod::Module { body, .. } | Mod::Interactive { body } => {
            generator.module_body(body)?;
            emit!(generator, NOWHERE; LoadConst(Constant::None));
        }
        Mod::Expression { body } => generator.expr(body)?,
        Mod::FunctionType { .. } => return Err(Error::new(ErrorKind::Syntax, "a function type cannot be compiled")),
    }
    Ok(generator.finish_unit())
}

impl Generator<'_, '_> {
    fn scope(&self) -> &Scope {
        &self.symbols.scopes[self.unit.scope]
    }

    fn emit(&mut self, span: Span, op: Opcode, argument: impl Argument) {
        let location = Location {
            line: span.lineno,
            end_line: span.end_lineno,
            column: span.col_offset,
            end_column: span.end_col_offset,
        };
        let instr = Instr::new(op, argument.encode(&mut self.unit), location);
        self.unit.listing.instrs.push(instr);
    }

    fn label(&mut self) -> Label {
        self.unit.listing.labels.push(u32::MAX);
        Label(self.unit.listing.labels.len() as u32 - 1)
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.label())
    }

    /// Makes `label` refer to the next instruction.
    fn place(&mut self, label: Label) {
        self.unit.listing.labels[label.0 as usize] = self.unit.listing.instrs.len() as u32;
    }

    fn label_here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    /// Moves the straight-line instructions from `from` onwards back to position `to`.
    fn hoist(&mut self, from: usize, to: usize) {
        let listing = &mut self.unit.listing;
        let count = listing.instrs.len() - from;
        listing.instrs[to..].rotate_right(count);
        for position in listing.labels.iter_mut().filter(|position| (to..=from).contains(&(**position as usize))) {
            *position += count as u32;
        }
    }
}
