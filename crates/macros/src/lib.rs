//! `#[builtin]`, the one attribute that declares built-in classes, their members and native modules.
//!
//! It emits static descriptors and small adapters; the work is done by `krait_runtime::native`.
//! `docs/built-ins.md` describes every option and marker.

mod adapter;
mod class;
mod markers;
mod members;
mod module;
mod signature;
mod slots;

use proc_macro::TokenStream;
use syn::Item;

/// Declares a class (on a struct), its members (on an `impl`) or a module's contents (on a `mod`).
#[proc_macro_attribute]
pub fn builtin(options: TokenStream, item: TokenStream) -> TokenStream {
    let options = options.into();
    let expanded = match syn::parse_macro_input!(item as Item) {
        Item::Struct(item) => class::expand(options, item),
        Item::Impl(item) => members::expand(options, item),
        Item::Mod(item) => module::expand(options, item),
        other => Err(syn::Error::new_spanned(other, "expected a struct, an impl or a mod")),
    };
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}
