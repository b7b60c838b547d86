//! A function's Python signature, from its Rust parameters and its `#[signature]` marker.

use crate::markers::{python_name, spelling};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::{FnArg, Pat, Result, ReturnType};

/// What a Rust parameter receives.
pub enum Role {
    /// `&self`, `this` or `cls`.
    Receiver,
    Vm,
    /// `Args`: every argument, unparsed.
    Everything,
    /// `&[Value]`: Python's `*args`.
    Rest(String),
    /// `Keywords`: Python's `**kwargs`.
    Keywords(String),
    Argument(Parameter),
}

pub struct Parameter {
    pub name: String,
    /// The Rust type's spelling.
    pub ty: String,
    pub default: Option<TokenStream>,
}

impl Parameter {
    pub fn is_option(&self) -> bool {
        self.ty.starts_with("Option<")
    }

    fn is_required(&self) -> bool {
        self.default.is_none() && !self.is_option()
    }

    pub fn defaults_to_none(&self) -> bool {
        self.default.as_ref().is_some_and(|default| default.to_string() == "None")
    }

    fn text(&self) -> String {
        match &self.default {
            Some(default) => {
                let text = default.to_string();
                let text = if text.starts_with(['"', '\'']) { text.replace('"', "'") } else { text.replace(' ', "") };
                format!("{}={text}", self.name)
            }
            None if self.is_option() => format!("{}=<unrepresentable>", self.name),
            None => self.name.clone(),
        }
    }
}

pub struct Signature {
    pub roles: Vec<Role>,
    positional_only: usize,
    positional: usize,
    /// The spelling of the return type, without `PyResult`.
    pub returns: String,
    pub is_fallible: bool,
}

impl Signature {
    /// Without a marker every parameter is positional-only, and those of type `Option` may be left out.
    pub fn new(function: &syn::Signature, marker: Option<TokenStream>) -> Result<Self> {
        let mut roles = function.inputs.iter().map(role_of).collect::<Result<Vec<_>>>()?;
        let mut parameters: Vec<_> =
            roles.iter_mut().filter_map(|role| if let Role::Argument(p) = role { Some(p) } else { None }).collect();
        let (mut positional_only, mut positional) = (parameters.len(), parameters.len());
        if let Some(marker) = marker {
            positional_only = 0;
            let tokens: Vec<_> = marker.into_iter().collect();
            let mut seen = 0;
            for entry in tokens.split(|token| is_punct(token, ',')).filter(|entry| !entry.is_empty()) {
                match entry {
                    [slash] if is_punct(slash, '/') => positional_only = seen,
                    [_, star, ..] if is_punct(star, '*') => {}
                    [star, ..] if is_punct(star, '*') => positional = seen,
                    [TokenTree::Ident(name), rest @ ..] if seen < parameters.len() => {
                        parameters[seen].name = python_name(name);
                        parameters[seen].default = rest.get(1..).map(|default| default.iter().cloned().collect());
                        seen += 1;
                    }
                    _ => return Err(syn::Error::new_spanned(&entry[0], "no Rust parameter matches this")),
                }
            }
            if seen != parameters.len() {
                return Err(syn::Error::new_spanned(function, "the signature leaves out a parameter"));
            }
        }
        let returns = match &function.output {
            ReturnType::Default => "()".to_owned(),
            ReturnType::Type(_, ty) => spelling(ty),
        };
        let inner = returns.strip_prefix("PyResult<").and_then(|rest| rest.strip_suffix('>'));
        let is_fallible = inner.is_some() || returns == "PyResult";
        Ok(Self { roles, positional_only, positional, returns: inner.unwrap_or(&returns).to_owned(), is_fallible })
    }

    pub fn parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.roles.iter().filter_map(|role| if let Role::Argument(p) = role { Some(p) } else { None })
    }

    fn rest(&self) -> Option<&str> {
        self.roles.iter().find_map(|role| if let Role::Rest(name) = role { Some(&**name) } else { None })
    }

    fn keywords(&self) -> Option<&str> {
        self.roles.iter().find_map(|role| if let Role::Keywords(name) = role { Some(&**name) } else { None })
    }

    pub fn takes_everything(&self) -> bool {
        self.roles.iter().any(|role| matches!(role, Role::Everything))
    }

    /// The `native::Signature` expression that argument binding and error messages use.
    pub fn descriptor(&self, owner: &TokenStream, name: &str) -> TokenStream {
        let names = self.parameters().map(|parameter| &parameter.name);
        let required = self.parameters().enumerate().map(|(i, p)| u32::from(p.is_required()) << i).sum::<u32>();
        let (positional_only, positional) = (self.positional_only, self.positional);
        let (has_rest, has_keywords) = (self.rest().is_some(), self.keywords().is_some());
        quote!(__native::Signature {
            owner: #owner, name: #name, parameters: &[#(#names),*], positional_only: #positional_only,
            positional: #positional, required: #required, has_rest: #has_rest, has_keywords: #has_keywords,
        })
    }

    /// The value of `__text_signature__`, with `receiver` as its first parameter.
    pub fn text(&self, receiver: Option<&str>) -> String {
        let mut parts: Vec<_> = self.parameters().map(Parameter::text).collect();
        if self.takes_everything() {
            parts = vec!["*args".to_owned(), "**kwargs".to_owned()];
        } else if self.rest().is_some() || self.positional < parts.len() {
            parts.insert(self.positional, format!("*{}", self.rest().unwrap_or_default()));
        }
        parts.extend(self.keywords().map(|name| format!("**{name}")));
        if self.positional_only > 0 || receiver.is_some() {
            parts.insert(self.positional_only, "/".to_owned());
        }
        parts.splice(..0, receiver.map(str::to_owned));
        format!("({})", parts.join(", "))
    }
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn role_of(input: &FnArg) -> Result<Role> {
    let FnArg::Typed(input) = input else { return Ok(Role::Receiver) };
    let Pat::Ident(pattern) = &*input.pat else { return Err(syn::Error::new_spanned(input, "expected a name")) };
    let name = python_name(&pattern.ident).trim_start_matches('_').to_owned();
    let ty = spelling(&input.ty);
    Ok(match (name.as_str(), ty.trim_end_matches("<'_>")) {
        ("this", _) | ("cls", "&Type") => Role::Receiver,
        ("vm", _) => Role::Vm,
        (_, "Args") => Role::Everything,
        (_, "&[Value]") => Role::Rest(name),
        (_, "Keywords") => Role::Keywords(name),
        _ => Role::Argument(Parameter { name, ty, default: None }),
    })
}
