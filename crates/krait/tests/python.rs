//! Runs each file of `tests/python` with the JIT off, on and stressed.

use std::path::{Path, PathBuf};
use std::process::Command;

fn test_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/python");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "py"));
    files.sort();
    files
}

fn run_all(jit: &str) {
    let mut failures = String::new();
    for file in test_files() {
        let mut command = Command::new(env!("CARGO_BIN_EXE_krait"));
        command.args(["-B", "-m", "unittest"]).arg(file.file_stem().unwrap()).current_dir(file.parent().unwrap());
        let output = command.env("KRAIT_JIT", jit).env("XDG_DATA_HOME", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
        if !output.status.success() {
            failures +=
                &format!("{}: {}\n{}\n", file.display(), output.status, String::from_utf8_lossy(&output.stderr));
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn interpreted() {
    run_all("off");
}

#[test]
fn compiled() {
    run_all("on");
}

#[test]
fn stressed() {
    run_all("stress");
}
