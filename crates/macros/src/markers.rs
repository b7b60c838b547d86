//! Reading the options of `#[builtin]`, and the inner attributes that are its markers.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, Lit, Meta, Path, Result, Token, Type};

/// Removes the marker `name` and returns what stands in its parentheses.
pub fn take(attributes: &mut Vec<Attribute>, name: &str) -> Option<TokenStream> {
    let position = attributes.iter().position(|attribute| attribute.path().is_ident(name))?;
    Some(match attributes.remove(position).meta {
        Meta::List(list) => list.tokens,
        _ => TokenStream::new(),
    })
}

/// Removes a marker whose optional argument is a Python name.
pub fn take_named(attributes: &mut Vec<Attribute>, marker: &str, default: &str) -> Option<String> {
    let tokens = take(attributes, marker)?;
    Some(syn::parse2::<syn::LitStr>(tokens).map_or_else(|_| default.to_owned(), |name| name.value()))
}

/// The doc comment, as `__doc__` shows it.
pub fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc")).filter_map(|attribute| {
        let Expr::Lit(literal) = ungroup(&attribute.meta.require_name_value().ok()?.value) else { return None };
        let Lit::Str(line) = &literal.lit else { return None };
        let line = line.value();
        Some(line.strip_prefix(' ').unwrap_or(&line).to_owned())
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Sees through the invisible group that `macro_rules!` puts around a fragment.
fn ungroup(expression: &Expr) -> &Expr {
    if let Expr::Group(group) = expression { ungroup(&group.expr) } else { expression }
}

pub fn python_name(identifier: &syn::Ident) -> String {
    syn::ext::IdentExt::unraw(identifier).to_string()
}

/// A type's source text without spaces, for the few spellings that select behaviour.
pub fn spelling(ty: &Type) -> String {
    ty.to_token_stream().to_string().replace(' ', "")
}

/// The comma-separated options in `#[builtin(...)]`.
pub struct Options(Vec<Meta>);

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        Ok(Self(Punctuated::<Meta, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect()))
    }

    fn take(&mut self, name: &str) -> Option<Meta> {
        let position = self.0.iter().position(|option| option.path().is_ident(name))?;
        Some(self.0.remove(position))
    }

    pub fn flag(&mut self, name: &str) -> bool {
        self.take(name).is_some()
    }

    pub fn value(&mut self, name: &str) -> Result<Option<Expr>> {
        self.take(name).map(|option| Ok(ungroup(&option.require_name_value()?.value).clone())).transpose()
    }

    pub fn paths(&mut self, name: &str) -> Result<Vec<Path>> {
        let Some(option) = self.take(name) else { return Ok(Vec::new()) };
        let paths = option.require_list()?.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        Ok(paths.into_iter().collect())
    }

    pub fn finish(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |option| Err(syn::Error::new_spanned(option, "unknown option")))
    }
}
