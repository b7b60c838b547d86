//! Writes a plain tree as XML: one that has only `Element` itself, strings and `None` in it.
//!
//! `ElementTree.write` leaves any other tree to its own code, whose output this matches.

use super::builder::DefaultFactories;
use super::element::Element;
use super::walk::{Step, Walk};
use krait_runtime::prelude::*;
use krait_text::{Unit, with_units};

/// How much text is gathered for each call of `write`.
const PIECE_LENGTH: usize = 32 * 1024;

/// What goes around the text of a comment or a processing instruction, whose tag is the function that made it.
fn remark_brackets(vm: &Vm, tag: &Value) -> Option<[&'static str; 2]> {
    let DefaultFactories { comment, instruction } = vm.state();
    let is_made_by = |factory: &Field<Option<Value>>| factory.get().is_some_and(|factory| factory.is(tag));
    is_made_by(comment).then_some(["<!--", "-->"]).or_else(|| is_made_by(instruction).then_some(["<?", "?>"]))
}

/// The tags and the attributes' names in a tree, as the keys of a dict in document order. `None` unless it is plain.
pub fn names_if_plain(vm: &Vm, root: &Value) -> PyResult<Option<Ref<Dict>>> {
    let Some(root) = root.exact::<Element>() else { return Ok(None) };
    let (names, mut walk) = (Dict::new(vm), Walk::new(root.to_ref()));
    let is_text = |value: Value| value.is_none() || value.is_exactly::<Str>();
    let note = |name: Value| {
        name.is_exactly::<Str>().then(|| names.set(vm, name, Value::none())).transpose().map(|noted| noted.is_some())
    };
    while let Some(step) = walk.step() {
        let Step::Enter(element) = step else { continue };
        let is_remark = || {
            remark_brackets(vm, &element.tag.get()).is_some() && element.__len__() == 0 && !element.text.get().is_none()
        };
        let mut is_plain =
            element.as_value().is_exactly::<Element>() && is_text(element.text.get()) && is_text(element.tail.get());
        is_plain = is_plain && (note(element.tag.get())? || is_remark());
        if let Some(attributes) = element.attributes.get() {
            for (name, value) in attributes.iter() {
                is_plain = is_plain && value.is_exactly::<Str>() && note(name)?;
            }
        }
        if !is_plain {
            return Ok(None);
        }
        vm.poll()?;
    }
    Ok(Some(names))
}

pub struct Serializer<'a> {
    pub vm: &'a Vm,
    pub write: &'a Value,
    /// How each name is spelled, with its prefix.
    pub spellings: &'a Dict,
    pub shortens_empty_elements: bool,
    pub out: TextBuf,
}

impl Serializer<'_> {
    /// `declarations` goes in the root's start tag.
    pub fn write_tree(mut self, root: Ref<Element>, declarations: Text) -> PyResult<()> {
        let (mut walk, mut declarations) = (Walk::new(root), declarations);
        // A start tag is left unfinished until it is known whether the element is empty.
        let mut is_in_start_tag = false;
        while let Some(step) = walk.step() {
            is_in_start_tag = match step {
                Step::Enter(element) => {
                    self.out.push_latin1(if is_in_start_tag { b">" } else { b"" });
                    self.enter(&element, std::mem::replace(&mut declarations, Text::EMPTY))?
                }
                Step::Leave(element) => self.leave(&element, is_in_start_tag).map(|()| false)?,
            };
            if self.out.len() >= PIECE_LENGTH || self.out.overflowed() || walk.is_over() {
                self.vm.call(self.write, &[Str::from_buf(self.vm, std::mem::take(&mut self.out))?.into()])?;
                self.vm.poll()?;
            }
        }
        Ok(())
    }

    /// Returns whether the start tag is unfinished.
    fn enter(&mut self, element: &Element, declarations: Text) -> PyResult<bool> {
        let (tag, text) = (element.tag.get(), element.text.get());
        if !tag.is_exactly::<Str>() {
            let [opening, closing] = remark_brackets(self.vm, &tag).ok_or_else(|| changed(self.vm))?;
            self.out.push_str(opening);
            self.push_escaped(&text, |_| None)?;
            self.out.push_str(closing);
            return Ok(false);
        }
        self.push_name("<", &tag, "")?;
        self.out.push_text(declarations);
        if let Some(attributes) = element.attributes.get() {
            for (name, value) in attributes.iter() {
                self.push_name(" ", &name, "=\"")?;
                self.push_escaped(&value, escape_in_attribute)?;
                self.out.push_char('"');
            }
        }
        if self.shortens_empty_elements && text.exact::<Str>().is_none_or(|text| text.is_empty()) {
            return Ok(true);
        }
        self.out.push_char('>');
        self.push_escaped(&text, escape_in_text).map(|()| false)
    }

    fn leave(&mut self, element: &Element, is_in_start_tag: bool) -> PyResult<()> {
        let tag = element.tag.get();
        if is_in_start_tag {
            self.out.push_str(" />");
        } else if tag.is_exactly::<Str>() {
            self.push_name("</", &tag, ">")?;
        }
        self.push_escaped(&element.tail.get(), escape_in_text)
    }

    fn push_name(&mut self, before: &str, name: &Value, after: &str) -> PyResult<()> {
        let spelling =
            name.exact::<Str>().and_then(|name| self.spellings.get_str(name)).ok_or_else(|| changed(self.vm))?;
        self.out.push_latin1(before.as_bytes());
        self.out.push_text(self.vm.convert(&spelling)?);
        self.out.push_latin1(after.as_bytes());
        Ok(())
    }

    fn push_escaped(&mut self, text: &Value, escape: impl Fn(u32) -> Option<&'static str>) -> PyResult<()> {
        let Some(text) = text.exact::<Str>().map(|text| text.text()) else {
            return if text.is_none() { Ok(()) } else { Err(changed(self.vm)) };
        };
        let mut written = 0;
        with_units!(text, units => for (index, &unit) in units.iter().enumerate() {
            if let Some(reference) = escape(unit.code()) {
                self.out.push_text(text.slice(written..index));
                self.out.push_str(reference);
                written = index + 1;
            }
        });
        self.out.push_text(text.slice(written..));
        Ok(())
    }
}

#[cold]
fn changed(vm: &Vm) -> Error {
    error!(vm, RuntimeError, "the tree changed while it was being written")
}

#[inline(always)]
fn escape_in_text(code: u32) -> Option<&'static str> {
    match u8::try_from(code).ok()? {
        b'&' => Some("&amp;"),
        b'<' => Some("&lt;"),
        b'>' => Some("&gt;"),
        _ => None,
    }
}

#[inline(always)]
fn escape_in_attribute(code: u32) -> Option<&'static str> {
    match u8::try_from(code).ok()? {
        b'"' => Some("&quot;"),
        b'\r' => Some("&#13;"),
        b'\n' => Some("&#10;"),
        b'\t' => Some("&#09;"),
        _ => escape_in_text(code),
    }
}
