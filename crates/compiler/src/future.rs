//! `from __future__ import ...`

use krait_bytecode::code_flags;
use krait_syntax::{
    Error, Result,
    ast::{Alias, Mod, Span, Stmt, StmtKind},
};

use crate::docstring;

/// Features that every Python 3.14 program has anyway.
const MANDATORY: [&str; 8] = [
    "nested_scopes",
    "generators",
    "division",
    "absolute_import",
    "with_statement",
    "print_function",
    "unicode_literals",
    "generator_stop",
];

/// The future features in force.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Futures {
    pub flags: u32,
    /// The last future statement at the top of the module.
    last: Option<Span>,
}

fn imported_features(stmt: &Stmt) -> Option<&[Alias]> {
    match &stmt.kind {
        StmtKind::ImportFrom { module: Some(module), names, level: None | Some(0) } if &**module == "__future__" => {
            Some(names)
        }
        _ => None,
    }
}

impl Futures {
    pub fn scan(module: &Mod, inherited: u32) -> Result<Self> {
        let mut futures = Self { flags: inherited & code_flags::FUTURE_MASK, last: None };
        let (Mod::Module { body, .. } | Mod::Interactive { body }) = module else { return Ok(futures) };
        for stmt in docstring::split(body).1 {
            let Some(features) = imported_features(stmt) else { break };
            for feature in features {
                futures.flags |= match &*feature.name {
                    "annotations" => code_flags::FUTURE_ANNOTATIONS,
                    "barry_as_FLUFL" => code_flags::FUTURE_BARRY_AS_BDFL,
                    "braces" => return Err(Error::at(feature.span, "not a chance")),
                    name if MANDATORY.contains(&name) => 0,
                    name => return Err(Error::at(feature.span, format!("future feature {name:.100} is not defined"))),
                };
            }
            futures.last = Some(stmt.span);
        }
        Ok(futures)
    }

    /// Whether annotations are stored as strings.
    pub fn annotations(&self) -> bool {
        self.flags & code_flags::FUTURE_ANNOTATIONS != 0
    }

    /// Refuses a future statement that comes after other code.
    pub fn check_placement(&self, stmt: &Stmt) -> Result<()> {
        let start = |span: Span| (span.lineno, span.col_offset);
        if imported_features(stmt).is_some() && self.last.is_none_or(|last| start(stmt.span) > start(last)) {
            return Err(Error::at(stmt.span, "from __future__ imports must occur at the beginning of the file"));
        }
        Ok(())
    }
}
