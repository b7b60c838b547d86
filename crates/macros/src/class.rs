//! `#[builtin] struct`: the static type object, and tracing derived from the fields.

use crate::adapter::{allowances, scoped};
use crate::markers::{self, Options};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Fields, ItemStruct, Result, parse_quote};

const FLAGS: [&str; 6] = ["subclassable", "weakref", "unhashable", "sequence", "mapping", "match_self"];

pub fn expand(options: TokenStream, mut item: ItemStruct) -> Result<TokenStream> {
    let mut options = Options::parse(options)?;
    let class = item.ident.clone();
    let name = options.value("name")?.map_or_else(|| class.to_string().to_token_stream(), |name| quote!(#name));
    let doc = markers::documentation(&item.attrs);
    let base = options.value("base")?;
    let metaclass = options.value("metaclass")?.map_or_else(|| quote!(__native::Type), |class| quote!(#class));
    // A unit struct with a base adds nothing to the base's layout.
    let shares_layout = base.is_some() && matches!(item.fields, Fields::Unit);
    if shares_layout {
        item.fields = Fields::Unnamed(parse_quote!((#base)));
    }
    let (fields, dict_offset) = field_members(&mut item);
    let mut groups: Vec<_> = options.paths("with")?.iter().map(|group| quote!(#class::#group)).collect();
    if !options.flag("bare") {
        groups.insert(0, quote!(#class::MEMBERS));
    }
    let mut flags: Vec<_> = FLAGS.iter().filter(|flag| options.flag(flag)).map(|flag| flag.to_uppercase()).collect();
    let flags = flags.drain(..).map(|flag| format_ident!("{flag}")).map(|flag| quote!(__native::flags::#flag));
    let flags: Vec<_> = flags.chain(options.value("flags")?.map(|extra| quote!(#extra))).collect();
    let size = options.value("size")?.map(|size| quote!(.with_size(#size)));
    let item_size = options.value("item_size")?.map(|size| quote!(.with_item_size(#size)));
    let export = options.value("export")?.map(|symbol| {
        quote! {
            #[used]
            #[unsafe(link_section = "krait_exported_classes")]
            static EXPORTED: &__native::StaticType = &TYPE;
            #[unsafe(export_name = #symbol)]
        }
    });
    let resident = options.flag("resident").then(|| quote!(unsafe impl __native::Resident for #class {}));
    let trace = (!options.flag("manual_trace")).then(|| derive_trace(&item));
    let is_root = options.flag("root");
    options.finish()?;

    let into_value = (size.is_none() && item_size.is_none()).then(|| {
        quote!(impl __native::IntoValue for #class {
            fn into_value(self, vm: &__native::Vm) -> __native::Value { __native::Ref::new(vm, self).into() }
        })
    });
    let deref = base.as_ref().map(|base| {
        let first = item.fields.members().next();
        quote!(impl ::std::ops::Deref for #class {
            type Target = #base;
            fn deref(&self) -> &#base { &self.#first }
        })
    });
    let parent = base.map_or_else(|| quote!(__native::Object), |base| quote!(#base));
    let parent = quote!(<#parent as __native::Class>);
    let layout = if shares_layout {
        quote!(#parent::SPEC.layout)
    } else {
        quote!(__native::Layout::of::<#class>(Self::TYPE)#size #item_size)
    };
    let inherit = if is_root { quote!(.root()) } else { quote!(.inheriting(#parent::TYPE, #parent::SPEC)) };
    let allowances = allowances();
    let generated = scoped(quote! {
        #export
        static TYPE: __native::StaticType = __native::StaticType::new(
            <#class as __native::Class>::SPEC, &INFO, <#metaclass as __native::Class>::TYPE,
        );
        static INFO: __native::TypeInfo = __native::TypeInfo::new(<#class as __native::Class>::SPEC);

        unsafe impl __native::Class for #class {
            const NAME: &'static str = #name;
            const TYPE: *const __native::StaticType = &raw const TYPE;
            const SPEC: &'static __native::ClassSpec = &__native::ClassSpec::new(
                concat!(#name, "\0"), #doc, 0 #(| #flags)*, #layout, #dict_offset,
                &[#(#groups,)* __native::Members { members: &[#(#fields),*], slots: &[], text_signature: "" }],
            )#inherit;
        }

        #resident #trace #into_value #deref
    });
    Ok(quote! {
        #[repr(C)]
        #item

        #allowances
        const _: () = #generated;
    })
}

/// The descriptors of the fields marked `#[get]` or `#[get_set]`, and the offset of the one marked `#[dict]`.
fn field_members(item: &mut ItemStruct) -> (Vec<TokenStream>, TokenStream) {
    let class = &item.ident;
    let (mut members, mut dict_offset) = (Vec::new(), quote!(0));
    for field in &mut item.fields {
        let Some(identifier) = &field.ident else { continue };
        if markers::take(&mut field.attrs, "dict").is_some() {
            dict_offset =
                quote!(__native::dict_offset(::std::mem::offset_of!(#class, #identifier), |c: &#class| &c.#identifier));
        }
        let (default, doc) = (markers::python_name(identifier), markers::documentation(&field.attrs));
        let place = quote!(&unsafe { <&#class as __native::Receiver>::from_receiver(this) }.#identifier);
        for marker in ["get", "get_set"] {
            while let Some(name) = markers::take_named(&mut field.attrs, marker, &default) {
                let set = match marker {
                    "get" => quote!(None),
                    _ => quote!(Some(|vm, this, value| __native::WritableField::write(#place, vm, #name, value))),
                };
                members.push(quote!(__native::Member::Attribute(__native::AttributeDef {
                    name: #name, doc: #doc, is_field: true, set: #set,
                    get: |vm, this| Ok(__native::ReadableField::read(#place, vm)),
                })));
            }
        }
    }
    (members, dict_offset)
}

/// Fields whose types do not implement `Trace` hold no references, and are passed over.
fn derive_trace(item: &ItemStruct) -> TokenStream {
    let class = &item.ident;
    let names: Vec<_> = item.fields.members().collect();
    let types: Vec<_> = item.fields.iter().map(|field| &field.ty).collect();
    quote! {
        use __native::Untraced as _;

        impl __native::Trace for #class {
            const HOLDS_REFERENCES: bool = false #(|| __native::Probe::<#types>::HOLDS_REFERENCES)*;

            fn trace(&self, visitor: &mut __native::Visitor) {
                #(__native::Probe::<#types>::trace(&self.#names, visitor);)*
            }

            fn clear_references(&self) {
                #(__native::Probe::<#types>::clear_references(&self.#names);)*
            }
        }
    }
}
