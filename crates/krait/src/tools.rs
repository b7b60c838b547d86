//! Starts `--explain`, `--profile` and `--stack`, where there are any for the processor.
#![cfg_attr(not(target_arch = "x86_64"), allow(unused))]

use crate::{Config, JitMode, Program, Python};
use krait_modules_system::imp::add_module;
use krait_runtime::Vm;
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// One of the options that `python` does not have.
#[derive(Clone, Debug)]
pub enum Tool {
    Explain,
    /// Where the flame graph goes.
    Profile(PathBuf),
    Stack(libc::pid_t),
}

impl Tool {
    /// Reads `option`, with its operand from `rest`, if it names a tool.
    pub(crate) fn parse(option: &OsStr, rest: &mut impl Iterator<Item = OsString>) -> Option<Result<Self, String>> {
        let (tool, problem) = match option.as_bytes() {
            b"--explain" => return Some(Ok(Self::Explain)),
            b"--profile" => {
                // Otherwise `--profile script.py` would overwrite the script.
                let is_svg = |path: &PathBuf| path.extension().is_some_and(|end| end.eq_ignore_ascii_case("svg"));
                let output = rest.next().map(PathBuf::from).filter(is_svg);
                (output.map(Self::Profile), "--profile needs the name of an .svg file to write")
            }
            b"--stack" => {
                let process = rest.next().and_then(|process| process.to_str()?.parse().ok());
                (process.filter(|&process| process > 0).map(Self::Stack), "--stack needs a process id")
            }
            _ => return None,
        };
        Some(tool.ok_or_else(|| problem.into()))
    }

    /// Does all of the tool's work, or else gives the interpreter in which it is watching for `program` to be run.
    #[cfg(target_arch = "x86_64")]
    pub fn start(self, config: Config, program: &Program) -> Result<Option<Python>, String> {
        let start_python = |config| Python::new(config).map_err(|error| format!("start-up failed\n{error}"));
        match self {
            Self::Stack(process) => {
                let stacks = krait_tools::stack::describe(process)?;
                std::io::stdout().write_all(stacks.as_bytes()).map(|()| None).map_err(|error| error.to_string())
            }
            Self::Profile(output) => {
                let python = start_python(config)?;
                krait_tools::profile::start(&output).map(|()| Some(python))
            }
            Self::Explain => {
                let (source, path) = source_of(program)?;
                let stages = start_python(aside(&config))?.enter(|vm| {
                    let stages = vm.complete_start().and_then(|()| krait_tools::explain::stages(vm, &source, path));
                    stages.map_err(|error| crate::Error::as_text(vm, &error).to_string())
                })?;
                let python = start_python(config)?;
                python.enter(|vm| krait_tools::explain::start(vm, &stages, &add_module(vm, "__main__").dict))?;
                Ok(Some(python))
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn start(self, config: Config, program: &Program) -> Result<Option<Python>, String> {
        Err("--explain, --profile and --stack need an x86-64 processor".into())
    }
}

/// The source that `--explain` shows, and its path if it has one.
fn source_of(program: &Program) -> Result<(Vec<u8>, Option<&[u8]>), String> {
    match program {
        Program::Command(source) => Ok((source.as_bytes().into(), None)),
        // Reading a pipe would leave nothing to run.
        Program::Path(path) if path.is_file() || !path.exists() => match std::fs::read(path) {
            Ok(source) => Ok((source, Some(path.as_os_str().as_bytes()))),
            Err(error) => Err(format!("cannot explain {}: {error}", path.display())),
        },
        _ => Err("--explain needs a source file or -c".into()),
    }
}

/// Settings for an interpreter that compiles as one with `config` does, and leaves no trace.
fn aside(config: &Config) -> Config {
    Config { optimize: config.optimize, hash_seed: config.hash_seed, jit: JitMode::Off, ..Config::default() }
}

/// Lets `--stack` find its way around this process.
pub(crate) fn publish() {
    #[cfg(target_arch = "x86_64")]
    krait_tools::publish();
}

/// Returns whether the tool, if there is one, could write its results.
pub(crate) fn finish(vm: &Vm) -> bool {
    cfg_select! {
        target_arch = "x86_64" => krait_tools::finish(vm),
        _ => true,
    }
}
