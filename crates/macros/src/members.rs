//! `#[builtin] impl`: a class's methods, slots and computed attributes.

use crate::adapter::{Function, allowances, scoped};
use crate::{markers, slots};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ImplItem, ItemImpl, Result};

pub fn expand(group: TokenStream, mut item: ItemImpl) -> Result<TokenStream> {
    let group = if group.is_empty() { format_ident!("MEMBERS") } else { syn::parse2(group)? };
    let class = (*item.self_ty).clone();
    let (mut members, mut slots, mut getters, mut setters) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut constructor_signature = String::new();
    for entry in &mut item.items {
        let ImplItem::Fn(method) = entry else { continue };
        let attributes = &mut method.attrs;
        let mut function = Function::new(attributes, &method.sig, Some(&class))?;
        if markers::take(attributes, "constant").is_some() {
            let (name, call) =
                (&function.name, function.call(|_, _| quote!(compile_error!("a constant takes no arguments"))));
            members.push(quote!(__native::Member::Constant(#name, |vm| __native::IntoValue::into_value(#call, vm))));
            continue;
        }
        if let Some(name) = markers::take_named(attributes, "getter", &function.name) {
            function.name = name;
            getters.push(function);
            continue;
        }
        if let Some(name) = markers::take_named(attributes, "setter", function.name.trim_start_matches("set_")) {
            function.name = name;
            setters.push(function);
            continue;
        }
        if matches!(function.name.as_str(), "__new__" | "__init__") {
            let derived = (!function.signature.takes_everything()).then(|| function.signature.text(None));
            constructor_signature = function.stated_signature.clone().or(derived).unwrap_or(constructor_signature);
        }
        let symmetric = markers::take(attributes, "symmetric").is_some();
        let entries = slots::entries(&function, &class, symmetric);
        let (kind, receiver) = if markers::take(attributes, "classmethod").is_some() {
            (quote!(ClassMethod), Some("$type"))
        } else if markers::take(attributes, "staticmethod").is_some() {
            (quote!(StaticMethod), None)
        } else {
            (quote!(Method), Some("$self"))
        };
        let also_method = markers::take(attributes, "method").is_some();
        if entries.is_empty() || also_method || (!symmetric && slots::needs_method(&function)) {
            let definition = function.definition(receiver);
            members.push(quote!(__native::Member::#kind(#definition)));
        }
        slots.extend(entries);
    }
    for getter in &getters {
        let setter = setters.iter().position(|setter| setter.name == getter.name).map(|at| setters.remove(at));
        members.push(attribute(getter, setter.as_ref()));
    }
    if let Some(setter) = setters.first() {
        return Err(syn::Error::new_spanned(&setter.path, "this setter has no getter in the same impl"));
    }
    let value = scoped(quote!(__native::Members {
        members: &[#(#members),*], slots: &[#(#slots),*], text_signature: #constructor_signature,
    }));
    let allowances = allowances();
    Ok(quote! {
        #[allow(non_snake_case, clippy::too_many_arguments, clippy::wrong_self_convention)]
        #item

        #allowances
        impl #class {
            #[doc(hidden)]
            pub const #group: ::krait_runtime::native::Members = #value;
        }
    })
}

/// A setter whose parameter is an `Option` receives `None` for `del`; any other refuses deletion.
fn attribute(getter: &Function, setter: Option<&Function>) -> TokenStream {
    let Function { name, doc, .. } = getter;
    let get = getter.call(|_, _| quote!(compile_error!("a getter takes no arguments")));
    let get =
        getter.adapter(quote!(this: &Value), quote!(Value), quote!(Ok(__native::IntoValue::into_value(#get, vm))));
    let set = setter.map_or(quote!(None), |setter| {
        let call = setter.call(|_, parameter| {
            let convert = quote!(__native::convert_attribute(vm, #name, value)?);
            let (present, deleted) = if parameter.is_option() {
                (quote!(Some(#convert)), quote!(None))
            } else {
                (convert, quote!(return Err(__native::undeletable(vm, #name))))
            };
            quote!(match value { Some(value) => #present, None => #deleted })
        });
        let set = setter.adapter(quote!(this: &Value, value: Option<&Value>), quote!(()), quote!(Ok(#call)));
        quote!(Some(#set))
    });
    quote!(__native::Member::Attribute(__native::AttributeDef {
        name: #name, doc: #doc, is_field: false, set: #set,
        get: #get,
    }))
}
