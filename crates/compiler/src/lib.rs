//! Compiles Python to CPython 3.14's bytecode, without a runtime.
//!
//! ```text
//! tree -> future statements -> preprocessing -> symbol tables -> code generation -> flow graph -> CodeUnit
//! ```
//!
//! A tree that the parser did not produce must pass `krait_syntax::validate` first. Errors carry no source text.

mod codegen;
mod constants;
mod docstring;
mod flow;
mod fold;
mod future;
mod preprocess;
pub mod symbols;
mod tree;

use krait_bytecode::{CodeUnit, Text, code_flags};
use krait_syntax::{
    Error, ErrorKind, Mode, Result, Warning, WarningHandler, WarningOutcome,
    ast::{Mod, Span},
};

use crate::{future::Futures, symbols::SymbolTable};

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// A tree deeper than this is refused with a `RecursionError`.
pub const MAX_TREE_DEPTH: usize = 25_000;

/// The arguments of `compile` that concern code generation.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub filename: Text,
    /// Inherited `__future__` features, as code flags. Other bits are ignored.
    pub future_flags: u32,
    /// 1 removes assertions; 2 also removes docstrings.
    pub optimize: u8,
    pub allow_top_level_await: bool,
}

/// Parses and compiles `source`.
pub fn compile_source(source: &str, mode: Mode, options: &Options, warn: WarningHandler) -> Result<CodeUnit> {
    let barry_as_flufl = options.future_flags & code_flags::FUTURE_BARRY_AS_BDFL != 0;
    let module =
        krait_syntax::parse(source, mode, &krait_syntax::Options { barry_as_flufl, ..Default::default() }, warn)?;
    compile(module, options, warn)
}

/// Compiles a module, an interactive statement or an expression.
pub fn compile(mut module: Mod, options: &Options, warn: WarningHandler) -> Result<CodeUnit> {
    let mut warner = Warner { handler: warn, muted: false };
    let futures = Futures::scan(&module, options.future_flags)?;
    preprocess::run(&mut module, futures, options.optimize, true, &mut warner)?;
    let symbols = SymbolTable::build(&module, futures, options.allow_top_level_await)?;
    codegen::generate(&module, symbols, futures, options, warner)
}

/// Prepares a tree for `compile` to return. `rewrite` is the flag `PyCF_OPTIMIZED_AST`.
pub fn preprocess(module: &mut Mod, options: &Options, rewrite: bool) -> Result<()> {
    let futures = Futures::scan(module, options.future_flags)?;
    let mut warner = Warner { handler: &mut |_| WarningOutcome::Continue, muted: true };
    preprocess::run(module, futures, options.optimize, rewrite, &mut warner)
}

/// The scopes of a tree, as the `symtable` module shows them.
pub fn symbol_table(module: &Mod, options: &Options) -> Result<SymbolTable> {
    SymbolTable::build(module, Futures::scan(module, options.future_flags)?, options.allow_top_level_await)
}

/// Issues `SyntaxWarning`s.
struct Warner<'a> {
    handler: WarningHandler<'a>,
    muted: bool,
}

impl Warner<'_> {
    fn warn(&mut self, span: Span, message: String) -> Result<()> {
        if self.muted {
            return Ok(());
        }
        match (self.handler)(Warning { message: message.clone(), lineno: span.lineno }) {
            WarningOutcome::Continue => Ok(()),
            WarningOutcome::Escalate => Err(Error::at(span, message)),
            WarningOutcome::Abort => Err(Error::new(ErrorKind::Callback, message)),
        }
    }
}
