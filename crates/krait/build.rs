//! Exports the C API from the executable, because wheels link to no library. Nothing else is exported, so that our
//! dependencies cannot stand in for a wheel's own.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*");
    // The loader would otherwise patch a hundred thousand addresses at each start, in two megabytes of tables that most
    // programs never use. The heap, the stacks and shared libraries are still placed at random.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rerun-if-changed=build.rs");
}
