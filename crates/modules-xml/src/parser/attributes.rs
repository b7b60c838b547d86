//! The attributes of a start tag: their values, defaults and namespaces.

use super::content_tokens::RawAttribute;
use super::namespaces::check_declaration;
use super::run::Run;
use super::{Event, Fault};
use foldhash::HashSet;
use std::mem::take;
use std::ops::Range;

/// Up to this many names, comparing each pair is quicker than hashing.
const FEW_NAMES: usize = 12;

#[derive(Default)]
pub struct Attributes {
    /// The names and the values.
    text: String,
    entries: Vec<Entry>,
    /// How many are in the tag. The rest are defaults.
    specified: usize,
}

struct Entry {
    name: Range<usize>,
    prefix_length: usize,
    value: Range<usize>,
}

impl Attributes {
    /// Names and values.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.entries.iter().map(|entry| (&self.text[entry.name.clone()], &self.text[entry.value.clone()]))
    }

    pub fn specified(&self) -> usize {
        self.specified
    }
}

/// The position of the first name that equals an earlier one.
fn first_repeat<'a>(names: impl ExactSizeIterator<Item = &'a str> + Clone) -> Option<usize> {
    if names.len() <= FEW_NAMES {
        names.clone().enumerate().position(|(index, name)| names.clone().take(index).any(|earlier| earlier == name))
    } else {
        let mut seen = HashSet::default();
        names.into_iter().position(|name| !seen.insert(name))
    }
}

impl Run<'_> {
    /// Fills the state's `attributes` from its `raw_attributes`, and puts the tag's namespace declarations in force.
    #[inline]
    pub fn gather_attributes(&mut self, tag: &str, element: &str) -> Result<(), Fault> {
        self.state.attributes.entries.clear();
        self.state.attributes.specified = 0;
        if self.state.raw_attributes.is_empty() && self.parser.dtd.attribute_lists.borrow().is_empty() {
            return Ok(());
        }
        self.count_input(tag.len());
        let (written, mut attributes) = (take(&mut self.state.raw_attributes), take(&mut self.state.attributes));
        attributes.text.clear();
        self.gather_into(&mut attributes, &written, tag, element)?;
        self.expand_names(&mut attributes)?;
        (self.state.raw_attributes, self.state.attributes) = (written, attributes);
        Ok(())
    }

    fn gather_into(
        &mut self,
        out: &mut Attributes,
        written: &[RawAttribute],
        tag: &str,
        element: &str,
    ) -> Result<(), Fault> {
        let declared = self.parser.dtd.attribute_lists.borrow().get(element).map(|list| list.borrow().clone());
        let names = written.iter().map(|attribute| &tag[attribute.name.clone()]);
        let repeat = first_repeat(names.clone());
        for (index, (attribute, name)) in written.iter().zip(names.clone()).enumerate() {
            if repeat == Some(index) {
                return Err(self.fault_at(name, Fault::DuplicateAttribute));
            }
            let is_cdata = declared.as_ref().is_none_or(|list| list.is_cdata.get(name) != Some(&false));
            let (start, value) = (out.text.len(), &tag[attribute.value.clone()]);
            if attribute.is_plain && is_cdata {
                out.text.push_str(value);
            } else {
                self.push_attribute_value(value, is_cdata, self.knows_all_entities(), &mut out.text)?;
            }
            self.add_attribute(out, name, attribute.prefix_length, start)?;
        }
        out.specified = out.entries.len();
        let Some(declared) = declared.filter(|list| !list.defaults.is_empty()) else { return Ok(()) };
        let names = HashSet::from_iter(names);
        for (name, value) in declared.defaults.iter().filter(|(name, _)| !names.contains(&**name)) {
            let start = out.text.len();
            out.text.push_str(value);
            let prefix_length = self.parser.settings.separator.as_ref().and_then(|_| name.find(':'));
            self.add_attribute(out, name, prefix_length.unwrap_or(0), start)?;
        }
        Ok(())
    }

    /// The value is the end of the text, from `value_start` on.
    fn add_attribute(
        &mut self,
        out: &mut Attributes,
        name: &str,
        prefix_length: usize,
        value_start: usize,
    ) -> Result<(), Fault> {
        let value = value_start..out.text.len();
        if let Some(separator) = &self.parser.settings.separator
            && let Some(prefix) = if name == "xmlns" { Some("") } else { name.strip_prefix("xmlns:") }
        {
            let uri = &out.text[value];
            check_declaration(prefix, uri, separator)?;
            self.state.namespaces.bind(prefix, uri);
            let [prefix, uri] = [prefix, uri].map(|text| Some(text).filter(|text| !text.is_empty()));
            return self.emit(Event::StartNamespace { prefix, uri }).map(drop);
        }
        out.text.push_str(name);
        out.entries.push(Entry { name: value.end..out.text.len(), prefix_length, value });
        Ok(())
    }

    fn expand_names(&mut self, Attributes { text, entries, .. }: &mut Attributes) -> Result<(), Fault> {
        let mut universal_names = Vec::new();
        let has_several = entries.iter().filter(|entry| entry.prefix_length > 0).count() > 1;
        for entry in entries.iter_mut().filter(|entry| entry.prefix_length > 0) {
            let written = &mut self.state.expanded_name;
            text[entry.name.clone()].clone_into(written);
            let start = text.len();
            let end = self.state.namespaces.push_expanded(&self.parser.settings, written, entry.prefix_length, text)?;
            entry.name = start..text.len();
            universal_names.extend(has_several.then_some(start..end));
            self.parser.budget.borrow(text.len())?;
        }
        // Two prefixes can stand for one URI.
        first_repeat(universal_names.iter().map(|name| &text[name.clone()]))
            .map_or(Ok(()), |_| Err(Fault::DuplicateAttribute))
    }
}
