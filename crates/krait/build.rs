//! Exports the C API from the executable, because wheels link to no library. Nothing else is exported, so that our
//! dependencies cannot stand in for a wheel's own.

fn main() {
    println!("cargo::rustc-link-arg-bins=-Wl,--export-dynamic-symbol=Py*,--export-dynamic-symbol=_Py*");
    println!("cargo::rerun-if-changed=build.rs");
}
