//! Says how the library is linked.

fn main() {
    // Its calls of its own exported functions must not go to another Python that the process has loaded.
    // Data must stay open to that, because a host executable has its own copy of each object that it names, such as `None`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libkrait.so,-Bsymbolic-functions");
    println!("cargo::rerun-if-changed=build.rs");
}
