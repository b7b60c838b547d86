//! Source in; bytecode, errors and warnings out. The expected values are CPython 3.14's.

use krait_bytecode::{CodeUnit, Constant, Instructions, line_table};
use krait_compiler::{MAX_TREE_DEPTH, Options, compile_source};
use krait_syntax::{ErrorKind, Mode, Result, WarningOutcome};

fn compile(source: &str, mode: Mode) -> Result<CodeUnit> {
    compile_source(source, mode, &Options::default(), &mut |_| WarningOutcome::Escalate)
}

fn list(code: &CodeUnit, rows: &mut Vec<String>) {
    rows.push(format!("{}: flags {:#x}, stack {}", code.qualname, code.flags, code.stack_size));
    let mut current = None;
    for instruction in Instructions::new(&code.code).map(std::result::Result::unwrap) {
        let line = line_table::location_at(&code.line_table, code.first_line, instruction.offset).line;
        if current.replace(line) != Some(line) || rows.last().unwrap().len() > 90 {
            rows.push(format!("  {line}:"));
        }
        let argument = if instruction.arg == 0 { String::new() } else { format!("({})", instruction.arg) };
        *rows.last_mut().unwrap() += &format!(" {}{argument}", instruction.opcode.name());
    }
    for constant in &code.constants {
        if let Constant::Code(inner) = constant {
            list(inner, rows);
        }
    }
}

#[test]
fn listings() {
    for case in include_str!("listings.txt").split("===\n") {
        let (source, expected) = case.split_once("---\n").unwrap();
        let mut rows = Vec::new();
        list(&compile(source, Mode::Exec).unwrap(), &mut rows);
        assert_eq!(rows, Vec::from_iter(expected.lines()), "{source}");
    }
}

#[test]
fn folding_gives_pythons_results() {
    let value = |source: &str| {
        let code = compile(&format!("({source},)"), Mode::Eval).unwrap();
        assert_eq!(code.code.len(), 6, "{source} was not folded");
        format!("{:?}", code.constants.last())
    };
    for (expression, result) in [
        ("7 // -2", "-4"),
        ("-7 % 3", "2"),
        ("-5 >> 1", "-3"),
        ("2 ** -2", "0.25"),
        ("-7.5 // 2", "-4.0"),
        ("6.0 % -3", "-0.0"),
        ("1 // 0.1", "9.0"),
        ("True & True", "True"),
        ("'héllo'[1::2]", "'él'"),
        ("'abc'[-1]", "'c'"),
        ("b'abc'[1]", "98"),
        ("(1, 2) * 2", "(1, 2, 1, 2)"),
    ] {
        assert_eq!(value(expression), value(result), "{expression}");
    }
}

#[test]
fn errors_and_escalated_warnings() {
    for (source, line, offset, message) in [
        ("def f():\n nonlocal x", 2, 2, "no binding for nonlocal 'x' found"),
        ("def f(a, a): pass", 1, 10, "duplicate argument 'a' in function definition"),
        (
            "class C:\n [(y := 1) for x in z]",
            2,
            4,
            "assignment expression within a comprehension cannot be used in a class body",
        ),
        (
            "x = 1\nfrom __future__ import annotations",
            2,
            1,
            "from __future__ imports must occur at the beginning of the file",
        ),
        ("def f():\n await x", 2, 2, "'await' outside async function"),
        ("break", 1, 1, "'break' outside loop"),
        ("f(a=1, a=2)", 1, 8, "keyword argument repeated: a"),
        ("match x:\n case {1: _, 1.0: _}: pass", 2, 7, "mapping pattern checks duplicate key (1.0)"),
        ("match x:\n case [a] | [b]: pass", 2, 7, "alternative patterns bind different names"),
        ("x is 1", 1, 1, "\"is\" with 'int' literal. Did you mean \"==\"?"),
        ("[(1, 2) (3, 4)]", 1, 2, "'tuple' object is not callable; perhaps you missed a comma?"),
        ("def f():\n try: pass\n finally: return", 3, 11, "'return' in a 'finally' block"),
    ] {
        let error = compile(source, Mode::Exec).unwrap_err();
        assert_eq!((error.lineno, error.offset, &*error.message), (Some(line), Some(offset), message));
    }
}

#[test]
fn deep_trees_compile_or_are_refused() {
    for link in ["+a", ".b", "()", "[0]"] {
        assert!(compile(&format!("a{}", link.repeat(5000)), Mode::Eval).is_ok());
        let error = compile(&format!("a{}", link.repeat(MAX_TREE_DEPTH + 1)), Mode::Eval).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Recursion);
    }
}
