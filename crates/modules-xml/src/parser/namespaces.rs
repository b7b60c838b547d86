//! The prefixes that are in scope, and the names that they expand to.

use super::chars::is_uri_character;
use super::{Fault, Settings};
use foldhash::HashMap;
use std::rc::Rc;

const XML_URI: &str = "http://www.w3.org/XML/1998/namespace";
const XMLNS_URI: &str = "http://www.w3.org/2000/xmlns/";

/// The default namespace has the empty prefix, and the empty URI means no namespace.
#[derive(Default)]
pub struct Namespaces {
    default: Option<Rc<str>>,
    prefixed: HashMap<Rc<str>, Rc<str>>,
    /// Each declaration in force: its prefix, and the URI that this had before.
    shadowed: Vec<(Rc<str>, Option<Rc<str>>)>,
}

pub fn check_declaration(prefix: &str, uri: &str, separator: &str) -> Result<(), Fault> {
    match (prefix, uri) {
        (_, "") if !prefix.is_empty() => Err(Fault::UndeclaringPrefix),
        ("xmlns", _) => Err(Fault::ReservedPrefixXmlns),
        // Whoever splits an expanded name at the separator would take part of the URI for the name.
        _ if !separator.chars().all(is_uri_character) && uri.contains(separator) => Err(Fault::Syntax),
        ("xml", XML_URI) => Ok(()),
        ("xml", _) => Err(Fault::ReservedPrefixXml),
        (_, XML_URI | XMLNS_URI) => Err(Fault::ReservedNamespaceUri),
        _ => Ok(()),
    }
}

impl Namespaces {
    pub fn binding_count(&self) -> usize {
        self.shadowed.len()
    }

    fn replace(&mut self, prefix: &Rc<str>, uri: Option<Rc<str>>) -> Option<Rc<str>> {
        match uri {
            _ if prefix.is_empty() => std::mem::replace(&mut self.default, uri),
            Some(uri) => self.prefixed.insert(prefix.clone(), uri),
            None => self.prefixed.remove(prefix),
        }
    }

    pub fn bind(&mut self, prefix: &str, uri: &str) {
        let prefix = prefix.into();
        let previous = self.replace(&prefix, (!uri.is_empty()).then(|| uri.into()));
        self.shadowed.push((prefix, previous));
    }

    /// Ends the latest declaration if there are more than `count`, and returns its prefix.
    #[inline]
    pub fn unbind_beyond(&mut self, count: usize) -> Option<Rc<str>> {
        if self.shadowed.len() <= count {
            return None;
        }
        let (prefix, previous) = self.shadowed.pop()?;
        self.replace(&prefix, previous);
        Some(prefix)
    }

    pub fn in_scope(&self) -> impl Iterator<Item = (&str, &str)> {
        let implicit = (!self.prefixed.contains_key("xml")).then_some(("xml", XML_URI));
        let prefixed = self.prefixed.iter().map(|(prefix, uri)| (&**prefix, &**uri));
        self.default.as_deref().map(|uri| ("", uri)).into_iter().chain(implicit).chain(prefixed)
    }

    /// Appends the expansion of a name that has a prefix. Returns where its local part ends.
    pub fn push_expanded(
        &self,
        settings: &Settings,
        name: &str,
        prefix_length: usize,
        out: &mut String,
    ) -> Result<usize, Fault> {
        let (prefix, local) = (&name[..prefix_length], &name[prefix_length + 1..]);
        let uri = if prefix == "xml" { XML_URI } else { self.prefixed.get(prefix).ok_or(Fault::UnboundPrefix)? };
        let separator = settings.separator.as_deref().unwrap_or_default();
        out.extend([uri, separator, local]);
        let end = out.len();
        if settings.reports_prefixes.get() && !separator.is_empty() {
            out.extend([separator, prefix]);
        }
        Ok(end)
    }

    #[inline]
    pub fn element_name<'a>(
        &self,
        settings: &Settings,
        name: &'a str,
        prefix_length: usize,
        buffer: &'a mut String,
    ) -> Result<&'a str, Fault> {
        buffer.clear();
        match (prefix_length, &self.default, &settings.separator) {
            (0, Some(uri), Some(separator)) => buffer.extend([uri, &**separator, name]),
            (0, ..) => return Ok(name),
            _ => _ = self.push_expanded(settings, name, prefix_length, buffer)?,
        }
        Ok(buffer)
    }
}
