//! `_elementtree`: elements, and a parser that builds trees of them without calling Python code.

mod builder;
mod copying;
mod element;
mod search;
mod serializer;
mod tree_parser;
mod walk;

use builder::{DefaultFactories, TreeBuilder};
use element::{Element, attributes_from};
use krait_runtime::prelude::*;
use serializer::Serializer;
use tree_parser::TreeParser;

static PARSE_ERROR: ErrorClass =
    ErrorClass { name: "xml.etree.ElementTree.ParseError", base: SyntaxError::class, doc: "" };

/// The native half of xml.etree.ElementTree.
#[builtin(module = "_elementtree")]
pub mod module {
    /// Make an element, append it to parent and return it.
    #[name("SubElement")]
    #[signature(parent, tag, attrib, /, **extra)]
    fn sub_element(
        vm: &Vm,
        parent: &Element,
        tag: Value,
        attrib: Option<&Dict>,
        extra: Keywords,
    ) -> PyResult<Ref<Element>> {
        let element = Ref::new(vm, Element::new(tag, attributes_from(vm, attrib, extra)?));
        parent.push(vm, element.to_value()).map(|()| element)
    }

    /// Set how tree builders make comments and processing instructions by default, and return the previous pair.
    fn _set_factories(vm: &Vm, comment_factory: Value, pi_factory: Value) -> PyResult<(Option<Value>, Option<Value>)> {
        for (kind, factory) in [("Comment", &comment_factory), ("PI", &pi_factory)] {
            if !factory.is_none() && !vm.is_callable(factory) {
                raise!(vm, TypeError, "{kind} factory must be callable, not {}", factory.type_name());
            }
        }
        let DefaultFactories { comment, instruction } = vm.state();
        Ok((comment.replace(comment_factory.unless_none()), instruction.replace(pi_factory.unless_none())))
    }

    /// The names in a tree, as the keys of a dict, if _write_plain() can write it. Otherwise None.
    fn _names_if_plain(vm: &Vm, root: &Value) -> PyResult<Option<Ref<Dict>>> {
        serializer::names_if_plain(vm, root)
    }

    /// Pass a tree to write() as XML, given the spelling of each name and the root's declarations of namespaces.
    fn _write_plain(
        vm: &Vm,
        write: &Value,
        root: Ref<Element>,
        spellings: &Dict,
        declarations: Text,
        short_empty_elements: bool,
    ) -> PyResult<()> {
        let serializer =
            Serializer { vm, write, spellings, shortens_empty_elements: short_empty_elements, out: TextBuf::new() };
        serializer.write_tree(root, declarations)
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "Element", Element::class());
        module.add(vm, "TreeBuilder", TreeBuilder::class());
        module.add(vm, "XMLParser", TreeParser::class());
        module.add(vm, "ParseError", PARSE_ERROR.get(vm)?);
        Ok(())
    }
}
