//! Special methods, which fill a type's slots.

use crate::adapter::Function;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

const OPERATORS: [&str; 14] = [
    "add", "and", "floordiv", "lshift", "matmul", "mul", "mod", "or", "pow", "rshift", "sub", "truediv", "xor",
    "divmod",
];

/// How a slot hands an operand to the function.
#[derive(Clone, Copy)]
enum Operand {
    /// Converted; the wrong type is a `TypeError`.
    Converted,
    /// Converted; the wrong type gives `NotImplemented`.
    Declinable,
    /// Already of the Rust type that the function takes, which is this.
    Typed(&'static str),
}

/// How the function's result becomes the slot's.
#[derive(Clone, Copy)]
enum Outcome {
    Value,
    OptionalValue,
    Typed(&'static str),
}

fn shape_of(name: &str) -> Option<(&'static [Operand], Outcome)> {
    use Operand::{Converted, Declinable, Typed};
    const NOTHING: Outcome = Outcome::Typed("()");
    let name = name.strip_prefix("__")?.strip_suffix("__")?;
    let is_operator = |name: &str| OPERATORS.contains(&name);
    Some(match name {
        "repr" | "str" | "iter" | "neg" | "pos" | "abs" | "invert" | "int" | "float" | "index" | "await" | "aiter"
        | "anext" => (&[], Outcome::Value),
        "hash" => (&[], Outcome::Typed("i64")),
        "len" => (&[], Outcome::Typed("usize")),
        "bool" => (&[], Outcome::Typed("bool")),
        "del" => (&[], NOTHING),
        "next" => (&[], Outcome::OptionalValue),
        "getitem" | "concat" | "iconcat" => (&[Converted], Outcome::Value),
        "repeat" | "irepeat" => (&[Typed("isize")], Outcome::Value),
        "getattribute" => (&[Typed("&Str")], Outcome::Value),
        "contains" => (&[Converted], Outcome::Typed("bool")),
        "delitem" | "delete" => (&[Converted], NOTHING),
        "setitem" | "set" => (&[Converted, Converted], NOTHING),
        "setattr" => (&[Typed("&Str"), Typed("&Value")], NOTHING),
        "delattr" => (&[Typed("&Str")], NOTHING),
        "buffer" => (&[Typed("i32")], Outcome::Typed("Export")),
        "get" => (&[Typed("Option<&Value>"), Typed("Option<&Value>")], Outcome::Value),
        "compare" => (&[Declinable, Typed("CompareOp")], Outcome::Value),
        _ if is_operator(name) || name.strip_prefix(['r', 'i']).is_some_and(is_operator) => {
            (&[Declinable], Outcome::Value)
        }
        _ => return None,
    })
}

fn entry(name: &str, adapter: TokenStream) -> TokenStream {
    let slot = format_ident!("{name}");
    quote!(__native::slot::#slot.filled_with(#adapter))
}

/// The slot entries that `function` provides; none if it is an ordinary method.
///
/// A `symmetric` operator takes both operands as arguments and also serves as its own reflection.
pub fn entries(function: &Function, class: &syn::Type, symmetric: bool) -> Vec<TokenStream> {
    let name = function.name.as_str();
    if let Some(adapter) = calling_adapter(function, class) {
        return vec![entry(name, adapter)];
    }
    let Some((operands, outcome)) = shape_of(name) else { return Vec::new() };
    let operands = if symmetric { &[Operand::Declinable; 2] } else { operands };
    let names: Vec<_> = (0..operands.len()).map(|index| format_ident!("operand{index}")).collect();
    let descriptor = function.signature.descriptor(&function.owner, name);
    let call = function.call(|index, _| match (operands.get(index), names.get(index)) {
        (Some(Operand::Converted), name) => quote!(SIGNATURE.convert(vm, #index, #name)?),
        (Some(Operand::Declinable), name) => quote!(match __native::FromArg::from_arg(vm, #name) {
            Ok(operand) => operand,
            Err(error) => return error.declined(),
        }),
        (Some(Operand::Typed(_)), name) => quote!(#name),
        (None, _) => quote!(None),
    });
    let written = |rust: &str| rust.parse::<TokenStream>().expect("the types above are well formed");
    let (result_type, result) = match outcome {
        Outcome::Value => ("Value", quote!(__native::IntoValue::into_value(#call, vm))),
        Outcome::OptionalValue => {
            ("Option<Value>", quote!(#call.map(|item| __native::IntoValue::into_value(item, vm))))
        }
        Outcome::Typed(result_type) => (result_type, call),
    };
    let body = quote!(const SIGNATURE: &__native::Signature = &#descriptor; Ok(#result));
    let adapter = |parameters| function.adapter(parameters, written(result_type), body.clone());
    if symmetric {
        let reflected = format!("__r{}", &name[2..]);
        vec![
            entry(name, adapter(quote!(operand0: &Value, operand1: &Value))),
            entry(&reflected, adapter(quote!(operand1: &Value, operand0: &Value))),
        ]
    } else {
        let types =
            operands.iter().map(|operand| written(if let Operand::Typed(rust) = operand { rust } else { "&Value" }));
        vec![entry(name, adapter(quote!(this: &Value, #(#names: #types),*)))]
    }
}

/// Whether a slot's function takes more than the slot passes, as `__pow__` does, and so is a method too.
pub fn needs_method(function: &Function) -> bool {
    shape_of(&function.name).is_some_and(|(operands, _)| function.signature.parameters().count() > operands.len())
}

/// The adapter of a slot that takes any arguments.
fn calling_adapter(function: &Function, class: &syn::Type) -> Option<TokenStream> {
    let call = || function.bind_and_call(&quote!(.named_after_owner()));
    Some(match function.name.as_str() {
        "__new__" => {
            let call = call();
            let result = if function.signature.returns == "Self" {
                quote!(__native::Ref::<#class>::with_class(vm, cls, #call).map(Into::into))
            } else {
                quote!(Ok(__native::IntoValue::into_value(#call, vm)))
            };
            let body = quote!(let this = &*__native::Resident::as_value(cls); #result);
            function.adapter(quote!(cls: &Type, args: Args), quote!(Value), body)
        }
        "__init__" => {
            let call = call();
            function.adapter(quote!(this: &Value, args: Args), quote!(()), quote!(Ok(#call)))
        }
        "__call__" => function.calling_adapter(&quote!(.named_after_owner())),
        _ => return None,
    })
}
