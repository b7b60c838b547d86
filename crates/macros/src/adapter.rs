//! The adapters that convert Python arguments for a Rust function and convert its result back.

use crate::markers;
use crate::signature::{Parameter, Role, Signature};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, Result};

/// One Rust function that Python can call.
pub struct Function {
    pub name: String,
    pub doc: String,
    pub path: TokenStream,
    adapter_name: syn::Ident,
    /// An expression for the name of the class that it belongs to; empty for a module's function.
    pub owner: TokenStream,
    pub signature: Signature,
    effects: TokenStream,
    /// What `__text_signature__` says, where the parameters do not show it.
    pub stated_signature: Option<String>,
}

impl Function {
    pub fn new(attributes: &mut Vec<Attribute>, function: &syn::Signature, class: Option<&syn::Type>) -> Result<Self> {
        let identifier = &function.ident;
        let rust_name = markers::python_name(identifier);
        let effects = markers::take(attributes, "effects").unwrap_or_else(|| quote!(any));
        Ok(Self {
            name: markers::take_named(attributes, "name", &rust_name).unwrap_or(rust_name),
            doc: markers::documentation(attributes),
            path: class.map_or_else(|| quote!(#identifier), |class| quote!(<#class>::#identifier)),
            adapter_name: format_ident!("call_{}", identifier),
            owner: class.map_or_else(|| quote!(""), |class| quote!(<#class as __native::Class>::NAME)),
            signature: Signature::new(function, markers::take(attributes, "signature"))?,
            effects: quote!(__native::Effects::#effects()),
            stated_signature: markers::take_named(attributes, "text_signature", ""),
        })
    }

    /// An expression for a function of `vm` and more. It is no closure, so that profiles and the linker know its name.
    pub fn adapter(&self, parameters: TokenStream, result: TokenStream, body: TokenStream) -> TokenStream {
        let name = &self.adapter_name;
        quote!({
            fn #name(vm: &Vm, #parameters) -> __native::PyResult<#result> { #body }
            use __native::{Args, CompareOp, Export, Str, Type, Value, Vm};
            #name
        })
    }

    /// The adapter that takes any arguments and gives a value.
    pub fn calling_adapter(&self, shown_name: &TokenStream) -> TokenStream {
        let call = self.bind_and_call(shown_name);
        self.adapter(
            quote!(this: &Value, args: Args),
            quote!(Value),
            quote!(Ok(__native::IntoValue::into_value(#call, vm))),
        )
    }

    /// The call, in a scope with `vm` and `this`; `argument` supplies each Python parameter by position.
    pub fn call(&self, mut argument: impl FnMut(usize, &Parameter) -> TokenStream) -> TokenStream {
        let mut position = 0..;
        let arguments = self.signature.roles.iter().map(|role| match role {
            // SAFETY (of the emitted block): descriptors and slots check the receiver's type before the call.
            Role::Receiver => quote!(unsafe { __native::Receiver::from_receiver(this) }),
            Role::Vm => quote!(vm),
            Role::Everything => quote!(args),
            Role::Rest(_) => quote!(SIGNATURE.rest(args)),
            Role::Keywords(_) => quote!(SIGNATURE.keywords(args)),
            Role::Argument(parameter) => argument(position.next().unwrap_or_default(), parameter),
        });
        let (path, propagate) = (&self.path, self.signature.is_fallible.then(|| quote!(?)));
        quote!(#path(#(#arguments),*)#propagate)
    }

    /// A block that binds `args` to the parameters and evaluates to the function's result.
    pub fn bind_and_call(&self, shown_name: &TokenStream) -> TokenStream {
        if self.signature.takes_everything() {
            return self.call(|_, _| quote!(compile_error!("`Args` must be the only parameter")));
        }
        let descriptor = self.signature.descriptor(&self.owner, &self.name);
        let count = self.signature.parameters().count();
        let call = self.call(bound_argument);
        quote!({
            const SIGNATURE: &__native::Signature = &#descriptor #shown_name;
            let bound = SIGNATURE.bind::<#count>(vm, args)?;
            #call
        })
    }

    /// The `NativeDef` expression of an ordinary function or method.
    pub fn definition(&self, receiver: Option<&str>) -> TokenStream {
        let Self { name, doc, effects, .. } = self;
        let text = self.stated_signature.clone().unwrap_or_else(|| self.signature.text(receiver));
        let call = self.calling_adapter(&TokenStream::new());
        quote!(__native::NativeDef {
            name: #name, doc: #doc, text_signature: #text, effects: #effects,
            call: #call,
        })
    }
}

fn bound_argument(index: usize, parameter: &Parameter) -> TokenStream {
    let convert = quote!(SIGNATURE.convert(vm, #index, value)?);
    let absent = match &parameter.default {
        _ if parameter.is_option() => {
            let guard = parameter.defaults_to_none().then(|| quote!(if !value.is_none()));
            return quote!(match bound[#index] { Some(value) #guard => Some(#convert), _ => None });
        }
        None => quote!(return Err(SIGNATURE.missing(vm, #index))),
        Some(_) if parameter.defaults_to_none() => quote!({ let value = __native::Value::none_ref(); #convert }),
        Some(default) => {
            let literal = match default.to_string().as_str() {
                "True" => quote!(true),
                "False" => quote!(false),
                _ => default.clone(),
            };
            match parameter.ty.as_str() {
                "Value" => quote!(__native::IntoValue::into_value(#literal, vm)),
                _ => literal,
            }
        }
    };
    quote!(match bound[#index] { Some(value) => #convert, None => #absent })
}

/// Lints that generated code would trip.
pub fn allowances() -> TokenStream {
    quote!(#[allow(unsafe_code, unused, non_snake_case, non_upper_case_globals, clippy::all, clippy::undocumented_unsafe_blocks)])
}

/// Wraps a generated expression in a scope where `__native` names the runtime's support module.
pub fn scoped(expression: TokenStream) -> TokenStream {
    quote!({ use ::krait_runtime::native::support as __native; #expression })
}
