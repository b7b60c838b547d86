//! `pyexpat`: the parser, with a Python function for each kind of event.

mod events;
mod object;

use crate::driver::{EXPAT_VERSION, OptionalName};
use crate::parser::{Budget, Fault, Limit, ParameterEntities, Parser, ParticleKind, Quantifier};
use krait_runtime::prelude::*;
use object::XmlParser;

static EXPAT_ERROR: ErrorClass = ErrorClass { name: "xml.parsers.expat.ExpatError", base: Exception::class, doc: "" };

fn add_submodule(vm: &Vm, parent: &Module, name: &str, doc: &str) -> PyResult<Ref<Module>> {
    let full_name = format!("pyexpat.{name}").into_value(vm);
    let module = Module::new(vm, full_name.clone());
    module.add(vm, "__doc__", doc);
    parent.add(vm, name, &module);
    vm.modules().set(vm, full_name, module.to_value()).map(|()| module)
}

fn add_errors(vm: &Vm, parent: &Module) -> PyResult<()> {
    let errors = add_submodule(vm, parent, "errors", "The parser's error messages and their codes.")?;
    let (codes, messages) = (Dict::new(vm), Dict::new(vm));
    for fault in Fault::ALL {
        let message = fault.message().into_value(vm);
        errors.add(vm, fault.name(), &message);
        codes.set(vm, message.clone(), Value::small_int(fault.code()))?;
        messages.set(vm, Value::small_int(fault.code()), message)?;
    }
    errors.add(vm, "codes", codes);
    errors.add(vm, "messages", messages);
    Ok(())
}

fn add_model(vm: &Vm, parent: &Module) -> PyResult<()> {
    let model = add_submodule(vm, parent, "model", "The numbers in the content models of element declarations.")?;
    for (name, number) in [
        ("XML_CTYPE_EMPTY", ParticleKind::Empty as i32),
        ("XML_CTYPE_ANY", ParticleKind::Any as i32),
        ("XML_CTYPE_MIXED", ParticleKind::Mixed as i32),
        ("XML_CTYPE_NAME", ParticleKind::Name as i32),
        ("XML_CTYPE_CHOICE", ParticleKind::Choice as i32),
        ("XML_CTYPE_SEQ", ParticleKind::Sequence as i32),
        ("XML_CQUANT_NONE", Quantifier::One as i32),
        ("XML_CQUANT_OPT", Quantifier::Optional as i32),
        ("XML_CQUANT_REP", Quantifier::ZeroOrMore as i32),
        ("XML_CQUANT_PLUS", Quantifier::OneOrMore as i32),
    ] {
        model.add(vm, name, number);
    }
    Ok(())
}

/// A streaming XML parser with the interface of Expat.
#[builtin(module = "pyexpat")]
pub mod module {
    const XML_PARAM_ENTITY_PARSING_NEVER: i32 = ParameterEntities::Never as i32;
    const XML_PARAM_ENTITY_PARSING_UNLESS_STANDALONE: i32 = ParameterEntities::UnlessStandalone as i32;
    const XML_PARAM_ENTITY_PARSING_ALWAYS: i32 = ParameterEntities::Always as i32;

    /// Make a parser for one document. With a separator, it expands the prefixes of namespaces.
    #[name("ParserCreate")]
    #[signature(encoding = None, namespace_separator = None, intern)]
    fn create_parser(
        vm: &Vm,
        encoding: Option<OptionalName>,
        namespace_separator: Option<OptionalName>,
        intern: Option<Value>,
    ) -> PyResult<XmlParser> {
        let separator = namespace_separator.and_then(|separator| separator.0);
        if separator.is_some_and(|separator| separator.len() > 1) {
            raise!(vm, ValueError, "namespace_separator must be at most one character, omitted, or None");
        }
        let intern = intern.unwrap_or_else(|| Dict::new(vm).into()).unless_none().map(Value::into_ref).transpose();
        let intern = intern.map_err(|_| error!(vm, TypeError, "intern must be a dictionary"))?;
        Ok(XmlParser::new(Parser::new(encoding.and_then(|name| name.0), separator), intern))
    }

    /// The message for an error code.
    #[name("ErrorString")]
    fn error_string(code: i64) -> Option<&'static str> {
        Fault::ALL.iter().find(|fault| i64::from(fault.code()) == code).map(|fault| fault.message())
    }

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let (major, minor, patch) = EXPAT_VERSION;
        module.add(vm, "EXPAT_VERSION", format!("expat_{major}.{minor}.{patch}"));
        module.add(vm, "version_info", EXPAT_VERSION);
        module.add(vm, "native_encoding", "UTF-8");
        module.add(vm, "XMLParserType", XmlParser::class());
        module.add(vm, "ExpatError", EXPAT_ERROR.get(vm)?);
        module.add(vm, "error", EXPAT_ERROR.get(vm)?);
        let features = [
            ("sizeof(XML_Char)", 1),
            ("sizeof(XML_LChar)", 1),
            ("XML_DTD", 0),
            ("XML_NS", 0),
            ("XML_BLAP_MAX_AMP", Limit::DEFAULT_FACTOR),
            ("XML_BLAP_ACT_THRES", Budget::EXPANSION_THRESHOLD),
            ("XML_GE", 0),
            ("XML_AT_MAX_AMP", Limit::DEFAULT_FACTOR),
            ("XML_AT_ACT_THRES", Budget::MEMORY_THRESHOLD),
        ];
        module.add(vm, "features", vm.new_list(features.map(|feature| feature.into_value(vm))));
        add_errors(vm, module)?;
        add_model(vm, module)
    }
}
