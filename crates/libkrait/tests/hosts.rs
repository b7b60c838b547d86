//! Builds C programs against the shared library, and compares what they print with what CPython's would.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// `cargo test` builds no shared library. These options select the features that it does, so only the link is left.
fn build_library() {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--quiet", "--workspace", "--lib", "--tests"]).current_dir(ROOT);
    assert!(cargo.args((!cfg!(debug_assertions)).then_some("--release")).status().unwrap().success());
}

fn build(name: &str, source: &str) -> PathBuf {
    static LIBRARY: Once = Once::new();
    LIBRARY.call_once(build_library);
    let (program, executable) = (Path::new(SCRATCH).join(name), std::env::current_exe().unwrap());
    let libraries = executable.parent().unwrap().display();
    std::fs::write(program.with_extension("c"), source).unwrap();
    let mut compiler = Command::new("cc");
    compiler
        .args(["-Wall", "-Werror", &format!("-I{ROOT}/crates/stdlib/lib/include")])
        .arg(program.with_extension("c"));
    compiler.args([&format!("-L{libraries}"), &format!("-Wl,-rpath,{libraries}"), "-lkrait", "-pthread", "-o"]);
    assert!(compiler.arg(&program).status().unwrap().success());
    program
}

fn output_of(program: &Path, arguments: &[&str]) -> (String, Option<i32>) {
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs([("XDG_DATA_HOME", SCRATCH), ("LC_ALL", "C.UTF-8")]);
    let output = command.current_dir(SCRATCH).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), output.status.code())
}

macro_rules! hosts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let program = build(stringify!($name), include_str!(concat!("hosts/", stringify!($name), ".c")));
            assert_eq!(output_of(&program, &[]), (include_str!(concat!("hosts/", stringify!($name), ".out")).into(), Some(0)));
        }
    )*};
}

hosts!(configuration hooks identities);

#[test]
fn the_manuals_example_runs() {
    let page = include_str!("../../../docs/embedding-in-c.md");
    let block = |language| page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(output_of(&build("example", block("c")), &[]), (block("text").into(), Some(0)));
}

#[test]
fn a_host_can_be_the_python_command() {
    let program = build("command", "#include <Python.h>\nint main(int n, char **v) { return Py_BytesMain(n, v); }\n");
    let source = "import sys; print(sys.argv, sys.flags.optimize); sys.exit(3)";
    assert_eq!(output_of(&program, &["-O", "-c", source, "é"]), ("['-c', 'é'] 1\n".into(), Some(3)));
    assert_eq!(output_of(&program, &["-V"]), ("Python 3.14.8\n".into(), Some(0)));
    assert_eq!(output_of(&program, &["--no-such-option"]), (String::new(), Some(2)));
}

#[test]
fn finalising_returns_the_memory() {
    let (report, status) = output_of(&build("rounds", include_str!("hosts/rounds.c")), &["24"]);
    let allocated = Vec::from_iter(report.lines().map(|line| line.split(' ').nth(2).unwrap().parse::<i64>().unwrap()));
    assert_eq!((status, allocated.len()), (Some(0), 4));
    assert!(allocated[3] - allocated[1] < 16, "{report}");
}
