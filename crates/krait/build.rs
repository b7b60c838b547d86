//! Says how the executable is linked.

use std::{collections::BTreeSet, env, error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    // Wheels link to no library, so the C API is exported from here. Nothing else is, so that our dependencies cannot
    // stand in for a wheel's own.
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*");
    // The loader would otherwise patch a hundred thousand addresses at each start, in two megabytes of tables that most
    // programs never use. The heap, the stacks and shared libraries are still placed at random.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    if env::var("PROFILE")? == "release" {
        let script = format!("{}/code-order.ld", env::var("OUT_DIR")?);
        fs::write(&script, placing_first(include_str!("code-order.txt")))?;
        println!("cargo::rustc-link-arg-bins=-T{script}");
        // Loading the unwinder's shared library is a twentieth of a start, so this stand-in links it statically.
        let stand_ins = format!("{}/stand-ins", env::var("OUT_DIR")?);
        fs::create_dir_all(&stand_ins)?;
        fs::write(format!("{stand_ins}/libgcc_s.so"), "GROUP(-lgcc_eh -lgcc)\n")?;
        println!("cargo::rustc-link-arg-bins=-L{stand_ins}");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

/// A linker script that keeps the listed functions together. The file is mapped 64 KiB or more at a
/// time, so a program whose few thousand functions lay scattered would have most of the executable in its memory.
fn placing_first(functions: &str) -> String {
    let names = Vec::from_iter(functions.lines().filter(|line| !line.starts_with('#')));
    let code = String::from_iter(names.iter().map(|name| format!("    *(.text.{name} .text.unlikely.{name})\n")));
    // A build by another compiler has other hashes. Its instances of the same generic functions are the next best thing.
    let stems =
        BTreeSet::from_iter(names.iter().filter_map(|name| Some(name.strip_suffix("E*")?.rsplit_once("17h")?.0)));
    let namesakes = String::from_iter(stems.iter().map(|stem| format!("    *(.text.{stem}17h*)\n")));
    // These run in every process, and have no section for each function.
    let entry = "*crt1.o(.text) *crtbegin*.o(.text) *cpuid.o(.text .text.*) *(.text.exit)";
    format!("SECTIONS {{\n  .text.common : {{\n    {entry}\n{code}{namesakes}  }}\n}} INSERT BEFORE .text;\n")
}
