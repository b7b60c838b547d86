//! `#[builtin] mod`: a native module, or a part that one includes.

use crate::adapter::{Function, allowances, scoped};
use crate::markers::{self, Options};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Item, ItemMod, Result, parse_quote};

pub fn expand(options: TokenStream, mut item: ItemMod) -> Result<TokenStream> {
    let mut options = Options::parse(options)?;
    let name = options.value("module")?.map_or(quote!(""), |name| quote!(#name));
    let (parts, classes) = (options.paths("with")?, options.paths("classes")?);
    options.finish()?;
    let doc = markers::documentation(&item.attrs);
    let Some((_, items)) = &mut item.content else { return Err(syn::Error::new_spanned(item, "expected a body")) };

    let (mut functions, mut constants, mut initialise) = (Vec::new(), Vec::new(), quote!(None));
    for entry in items.iter_mut() {
        match entry {
            Item::Fn(function) => {
                if markers::take(&mut function.attrs, "init").is_some() {
                    let identifier = &function.sig.ident;
                    initialise = quote!(Some(#identifier));
                } else {
                    functions
                        .push(Function::new(&mut function.attrs, &function.sig, None)?.definition(Some("$module")));
                }
            }
            Item::Const(constant) => {
                let (identifier, name) = (&constant.ident, markers::python_name(&constant.ident));
                constants.push(quote!((#name, |vm| __native::IntoValue::into_value(#identifier, vm))));
            }
            _ => {}
        }
    }
    let definition = scoped(quote!(__native::ModuleDef {
        name: #name, doc: #doc, functions: &[#(#functions),*], constants: &[#(#constants),*],
        classes: &[#(<#classes as __native::Class>::class),*], parts: &[#(&#parts::MODULE),*], initialise: #initialise,
    }));
    let allowances = allowances();
    items.insert(
        0,
        parse_quote!(
            #[allow(unused_imports)]
            use super::*;
        ),
    );
    items.push(parse_quote!(#allowances pub static MODULE: ::krait_runtime::native::ModuleDef = #definition;));
    Ok(quote!(#[allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)] #item))
}
