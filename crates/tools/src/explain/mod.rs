//! `krait --explain`: each form that a program takes, from tokens to machine code.

mod machine_code;

use krait_interp::listing;
use krait_interp::unit::Unit;
use krait_jit::Compilation;
use krait_runtime::prelude::*;
use std::fmt::Write as _;
use std::io::Write as _;
use std::sync::OnceLock;

/// The process whose compilations are being kept, which a forked child is not.
static PROCESS: OnceLock<u32> = OnceLock::new();

/// A reader that has had enough, as `head` does, is no failure.
fn print(text: &str) -> Result<(), String> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(format!("cannot explain: {error}")),
        _ => Ok(()),
    }
}

/// The stages up to register code, for a script or, without a path, a command. It imports modules and changes their
/// settings, so this interpreter should not be the one that runs the program.
pub fn stages(vm: &Vm, source: &[u8], path: Option<&[u8]>) -> PyResult<String> {
    let globals = Dict::new(vm);
    globals.define(vm, "__name__", "stages");
    vm.call(&vm.import_from("builtins", "exec")?, &[include_str!("stages.py").into_value(vm), globals.to_value()])?;
    let show = vm.getitem(globals.as_value(), &"show".into_value(vm))?;
    let filename = vm.decode_os(path.unwrap_or(b"<string>"))?;
    let shown = vm.call(&show, &[vm.new_bytes(source)?.into(), filename.into(), path.is_none().into()])?;
    let mut text = vm.str(&vm.getitem(&shown, &Value::small_int(0))?)?.to_string();
    for code in vm.iterate(&vm.getitem(&shown, &Value::small_int(1))?)? {
        if let Some(code) = code?.exact::<Code>() {
            let instructions = listing::instructions(vm, code, Unit::of(vm, code)?);
            _ = write!(text, "\n== Register code of {} ==\n{instructions}", code.qualname);
        }
    }
    Ok(text)
}

/// Prints `stages`, and notes from now on what is compiled of the code that runs under `globals`.
pub fn start(vm: &Vm, stages: &str, globals: &Obj<Dict>) -> Result<(), String> {
    krait_jit::keep_compilations(vm, globals);
    PROCESS.get_or_init(std::process::id);
    print(&format!("{stages}\n== Running ==\n"))
}

pub(crate) fn finish(vm: &Vm) -> Result<(), String> {
    if PROCESS.get().is_none_or(|&process| process != std::process::id()) {
        return Ok(());
    }
    match &krait_jit::take_compilations(vm)[..] {
        [] => print("\n== Nothing was compiled ==\n"),
        compilations => compilations.iter().try_for_each(|compilation| print(&describe(compilation))),
    }
}

fn describe(compilation: &Compilation) -> String {
    let Compilation { function, line, register_code, graph, .. } = compilation;
    let entry = if compilation.is_function_start { "its start".into() } else { format!("line {line}") };
    let mut text = format!("\n== Hot: {function}, from {entry} ==\n{register_code}");
    if compilation.code.is_empty() {
        return text + "\nThe JIT refused it, so it stayed interpreted.\n";
    }
    let machine_code = machine_code::disassemble(compilation);
    _ = write!(text, "\n-- IR --\n{graph}\n-- Machine code --\n{machine_code}\n-- Exits --\n");
    for ((reason, function, line), count) in &compilation.exits {
        _ = writeln!(text, "{count:>6} in {function}, line {line}: {reason:?}: {}", reason.explanation());
    }
    if compilation.exits.is_empty() {
        text += "  None.\n";
    }
    if compilation.is_withdrawn {
        text += "  The code was withdrawn.\n";
    }
    text
}
