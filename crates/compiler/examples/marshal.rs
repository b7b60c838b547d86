//! Compiles each file named on standard input, for comparison with CPython by `scripts/compare_bytecode.py`.
//!
//! Writes two length-prefixed records for each: the marshalled code, if any, and the warnings and error.

use std::io::{self, Write};

use krait_compiler::{Options, compile_source};
use krait_syntax::{Mode, WarningOutcome};

fn main() -> io::Result<()> {
    let optimize = std::env::args().nth(1).map_or(0, |level| level.parse().expect("an optimisation level"));
    let mut output = io::stdout().lock();
    for path in io::stdin().lines() {
        let path = path?;
        let options = Options { filename: path.as_str().into(), optimize, ..Options::default() };
        let mut report = String::new();
        let result = compile_source(&std::fs::read_to_string(&path)?, Mode::Exec, &options, &mut |warning| {
            report += &format!("{}: {}\n", warning.lineno, warning.message);
            WarningOutcome::Continue
        });
        let code = result.map(|code| krait_bytecode::marshal::dump(&code)).unwrap_or_else(|error| {
            let position =
                [error.lineno, error.offset, error.end_lineno, error.end_offset].map(|part| part.unwrap_or(0));
            report += &format!("{position:?}: {}\n", error.message);
            Vec::new()
        });
        for record in [&code[..], report.as_bytes()] {
            output.write_all(&(record.len() as u32).to_le_bytes())?;
            output.write_all(record)?;
        }
    }
    Ok(())
}
