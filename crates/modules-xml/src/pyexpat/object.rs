//! The parser object, with its handlers and settings.

use crate::driver::{self, Listener, Names, OptionalName, line_and_column};
use crate::parser::{Fault, Kind, Limit, ParameterEntities, Parser};
use krait_runtime::prelude::*;
use std::cell::{Cell, RefCell};

/// How much `ParseFile` asks for at a time. Text is split where a read ends, so this is CPython's figure.
const READ_SIZE: usize = 2048;

/// An XML parser, as made by ParserCreate().
#[builtin(name = "pyexpat.xmlparser", with(HANDLERS))]
#[derive(Default)]
pub struct XmlParser {
    pub(super) parser: Box<Parser>,
    /// By [`Kind`]. That of [`Kind::Unhandled`] is whichever of the next two was set last.
    handlers: [Field<Option<Value>>; Kind::COUNT],
    default_handler: Field<Option<Value>>,
    expanding_default_handler: Field<Option<Value>>,
    #[get]
    pub(super) intern: Option<Ref<Dict>>,
    pub(super) names: Names,
    pub(super) orders_attributes: Cell<bool>,
    pub(super) omits_defaults: Cell<bool>,
    pub(super) buffers_text: Cell<bool>,
    /// Adjacent pieces of text that are to be reported as one.
    pub(super) text: RefCell<String>,
    pub(super) text_limit: Cell<usize>,
}

fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| error!(vm, RuntimeError, "Cannot delete attribute"))
}

impl XmlParser {
    pub fn new(parser: Parser, intern: Option<Ref<Dict>>) -> Self {
        Self { parser: parser.into(), intern, text_limit: Cell::new(8192), ..Self::default() }
    }

    #[inline]
    pub fn handler(&self, kind: Kind) -> Option<Value> {
        self.handlers[kind as usize].get()
    }

    fn install(&self, vm: &Vm, kind: Kind, handler: Option<&Value>) -> PyResult<()> {
        let handler = assigned(vm, handler)?.clone().unless_none();
        if kind == Kind::Text {
            self.flush_text(vm)?;
        }
        self.parser.report(kind, handler.is_some());
        self.handlers[kind as usize].set(handler);
        Ok(())
    }

    fn install_default(&self, vm: &Vm, handler: Option<&Value>, expands_entities: bool) -> PyResult<()> {
        self.install(vm, Kind::Unhandled, handler)?;
        self.parser.settings.keeps_references.set(!expands_entities);
        let field = if expands_entities { &self.expanding_default_handler } else { &self.default_handler };
        field.set(self.handler(Kind::Unhandled));
        Ok(())
    }

    /// Only the document's own parser may change the limits that it shares.
    fn check_is_root(&self, vm: &Vm) -> PyResult<()> {
        match self.parser.is_root() {
            true => Ok(()),
            false => Err(self.error_saying(vm, Fault::InvalidArgument, "parser must be a root parser")),
        }
    }

    fn set_threshold(&self, vm: &Vm, limit: &Limit, threshold: u64) -> PyResult<()> {
        self.check_is_root(vm).map(|()| limit.threshold.set(threshold))
    }

    fn set_factor(&self, vm: &Vm, limit: &Limit, factor: f64) -> PyResult<()> {
        if factor.is_nan() || factor < 1.0 {
            return Err(self.error_saying(vm, Fault::InvalidArgument, "'max_factor' must be at least 1.0"));
        }
        self.check_is_root(vm).map(|()| limit.factor.set(factor))
    }
}

#[builtin]
impl XmlParser {
    /// Parse the next part of the document. isfinal says that it is the last.
    #[name("Parse")]
    #[signature(data, isfinal = False, /)]
    fn parse(&self, vm: &Vm, data: &Value, isfinal: bool) -> PyResult<i32> {
        driver::feed(vm, &self.parser, self, data, isfinal)?;
        self.flush_text(vm).map(|()| 1)
    }

    /// Parse the whole of a binary file.
    #[name("ParseFile")]
    fn parse_file(&self, vm: &Vm, file: &Value) -> PyResult<i32> {
        let Some(read) = vm.getattr_opt(file, name!(vm, "read"))? else {
            raise!(vm, TypeError, "argument must have 'read' attribute");
        };
        loop {
            let data = vm.call(&read, &[READ_SIZE.into_value(vm)])?;
            if !data.is_a::<Bytes>() && !data.is_a::<ByteArray>() {
                raise!(vm, TypeError, "read() did not return a bytes object (type={})", data.type_name());
            }
            let length = vm.buffer(&data)?.len();
            if length > READ_SIZE {
                raise!(vm, ValueError, "read() returned too much data: {READ_SIZE} bytes requested, {length} returned");
            }
            driver::feed(vm, &self.parser, self, &data, length == 0)?;
            if length == 0 {
                return self.flush_text(vm).map(|()| 1);
            }
        }
    }

    /// Make a parser for the external entity whose handler was given this context.
    #[name("ExternalEntityParserCreate")]
    fn create_child(&self, vm: &Vm, context: OptionalName, encoding: Option<&str>) -> PyResult<Self> {
        let copy = |handler: &Field<Option<Value>>| Field::new(handler.get());
        let child = Self {
            handlers: self.handlers.each_ref().map(copy),
            orders_attributes: self.orders_attributes.clone(),
            omits_defaults: self.omits_defaults.clone(),
            buffers_text: self.buffers_text.clone(),
            text_limit: self.text_limit.clone(),
            ..Self::new(self.parser.child(context.0, encoding), self.intern.clone())
        };
        for (handler, expands_entities) in [(&self.default_handler, false), (&self.expanding_default_handler, true)] {
            handler.get().map_or(Ok(()), |handler| child.install_default(vm, Some(&handler), expands_entities))?;
        }
        Ok(child)
    }

    /// Set the base that handlers are given for resolving system identifiers.
    #[name("SetBase")]
    fn set_base(&self, base: String) {
        self.parser.base.replace(Some(base));
    }

    /// The base that SetBase() has set, or None.
    #[name("GetBase")]
    fn base(&self) -> Option<String> {
        self.parser.base.borrow().clone()
    }

    /// In a handler, the input from the start of its event on. Otherwise None.
    #[name("GetInputContext")]
    fn input_context(&self, vm: &Vm) -> PyResult<Option<Ref<Bytes>>> {
        self.parser.is_running().then(|| vm.new_bytes(&self.parser.input_from_event())).transpose()
    }

    /// Choose when parameter entities and the external subset are read. Return 0 if it is too late for that.
    #[name("SetParamEntityParsing")]
    fn choose_parameter_entities(&self, flag: i32) -> i32 {
        if self.parser.is_under_way() {
            return 0;
        }
        self.parser.settings.parameter_entities.set(match flag {
            0 => ParameterEntities::Never,
            1 => ParameterEntities::UnlessStandalone,
            _ => ParameterEntities::Always,
        });
        1
    }

    /// Have the handler of external entities asked for a DTD even if the document names none.
    #[name("UseForeignDTD")]
    #[signature(flag = True, /)]
    fn use_foreign_dtd(&self, vm: &Vm, flag: bool) -> PyResult<()> {
        if self.parser.is_under_way() {
            return Err(self.error(vm, Fault::CantChangeFeatureOnceParsing));
        }
        self.parser.uses_foreign_dtd.set(flag);
        Ok(())
    }

    /// Choose whether an unfinished token waits until much more input has come, which avoids quadratic time.
    #[name("SetReparseDeferralEnabled")]
    fn defer_reparsing(&self, flag: bool) {
        self.parser.settings.is_eager.set(!flag);
    }

    /// Whether an unfinished token waits until much more input has come.
    #[name("GetReparseDeferralEnabled")]
    fn defers_reparsing(&self) -> bool {
        !self.parser.settings.is_eager.get()
    }

    /// Set how many bytes entities may expand to before their amplification is limited.
    #[name("SetBillionLaughsAttackProtectionActivationThreshold")]
    fn limit_expansion_from(&self, vm: &Vm, threshold: u64) -> PyResult<()> {
        self.set_threshold(vm, &self.parser.budget.expansion, threshold)
    }

    /// Set how many times its own size a document may expand to.
    #[name("SetBillionLaughsAttackProtectionMaximumAmplification")]
    fn limit_expansion_to(&self, vm: &Vm, max_factor: f64) -> PyResult<()> {
        self.set_factor(vm, &self.parser.budget.expansion, max_factor)
    }

    /// Set how many bytes of memory the parser may use before its amplification is limited.
    #[name("SetAllocTrackerActivationThreshold")]
    fn limit_memory_from(&self, vm: &Vm, threshold: u64) -> PyResult<()> {
        self.set_threshold(vm, &self.parser.budget.memory, threshold)
    }

    /// Set how many times the document's size the parser may use in memory.
    #[name("SetAllocTrackerMaximumAmplification")]
    fn limit_memory_to(&self, vm: &Vm, max_factor: f64) -> PyResult<()> {
        self.set_factor(vm, &self.parser.budget.memory, max_factor)
    }

    #[getter]
    fn buffer_text(&self) -> bool {
        self.buffers_text.get()
    }

    #[setter]
    fn set_buffer_text(&self, vm: &Vm, flag: Option<&Value>) -> PyResult<()> {
        self.buffers_text.set(vm.is_true(assigned(vm, flag)?)?);
        if self.buffers_text.get() { Ok(()) } else { self.flush_text(vm) }
    }

    #[getter]
    fn buffer_size(&self) -> usize {
        self.text_limit.get()
    }

    #[setter]
    fn set_buffer_size(&self, vm: &Vm, size: Option<&Value>) -> PyResult<()> {
        let size = assigned(vm, size)?;
        if !size.is_a::<Int>() {
            raise!(vm, TypeError, "buffer_size must be an integer");
        }
        match vm.convert::<i64>(size)? {
            ..=0 => raise!(vm, ValueError, "buffer_size must be greater than zero"),
            size if size > i32::MAX.into() => {
                raise!(vm, ValueError, "buffer_size must not be greater than {}", i32::MAX)
            }
            size if self.text_limit.replace(size as usize) == size as usize => Ok(()),
            _ => self.flush_text(vm),
        }
    }

    #[getter]
    fn buffer_used(&self) -> usize {
        self.text.borrow().len()
    }

    #[getter]
    fn namespace_prefixes(&self) -> bool {
        self.parser.settings.reports_prefixes.get()
    }

    #[setter]
    fn set_namespace_prefixes(&self, vm: &Vm, flag: Option<&Value>) -> PyResult<()> {
        vm.is_true(assigned(vm, flag)?).map(|flag| self.parser.settings.reports_prefixes.set(flag))
    }

    #[getter]
    fn ordered_attributes(&self) -> bool {
        self.orders_attributes.get()
    }

    #[setter]
    fn set_ordered_attributes(&self, vm: &Vm, flag: Option<&Value>) -> PyResult<()> {
        vm.is_true(assigned(vm, flag)?).map(|flag| self.orders_attributes.set(flag))
    }

    #[getter]
    fn specified_attributes(&self) -> bool {
        self.omits_defaults.get()
    }

    #[setter]
    fn set_specified_attributes(&self, vm: &Vm, flag: Option<&Value>) -> PyResult<()> {
        vm.is_true(assigned(vm, flag)?).map(|flag| self.omits_defaults.set(flag))
    }
}

macro_rules! capitalised_attributes {
    (handlers { $($handler:ident $setter:ident $kind:ident,)* } positions { $($line:ident $column:ident $byte:ident,)* }) => {
        #[builtin(HANDLERS)]
        #[allow(non_snake_case)]
        impl XmlParser {
            $(
                #[getter]
                fn $handler(&self) -> Option<Value> {
                    self.handler(Kind::$kind)
                }

                #[setter]
                fn $setter(&self, vm: &Vm, handler: Option<&Value>) -> PyResult<()> {
                    self.install(vm, Kind::$kind, handler)
                }
            )*

            #[getter]
            fn DefaultHandler(&self) -> Option<Value> {
                self.default_handler.get()
            }

            #[setter]
            fn set_DefaultHandler(&self, vm: &Vm, handler: Option<&Value>) -> PyResult<()> {
                self.install_default(vm, handler, false)
            }

            #[getter]
            fn DefaultHandlerExpand(&self) -> Option<Value> {
                self.expanding_default_handler.get()
            }

            #[setter]
            fn set_DefaultHandlerExpand(&self, vm: &Vm, handler: Option<&Value>) -> PyResult<()> {
                self.install_default(vm, handler, true)
            }

            #[getter]
            fn ErrorCode(&self) -> i32 {
                self.parser.fault().map_or(0, Fault::code)
            }

            $(
                #[getter]
                fn $line(&self) -> usize {
                    line_and_column(&self.parser).0
                }

                #[getter]
                fn $column(&self) -> usize {
                    line_and_column(&self.parser).1
                }

                #[getter]
                fn $byte(&self) -> isize {
                    self.parser.position().map_or(-1, |position| position.byte as isize)
                }
            )*
        }
    };
}

capitalised_attributes! {
    handlers {
        StartElementHandler set_StartElementHandler StartElement,
        EndElementHandler set_EndElementHandler EndElement,
        CharacterDataHandler set_CharacterDataHandler Text,
        StartCdataSectionHandler set_StartCdataSectionHandler StartCdata,
        EndCdataSectionHandler set_EndCdataSectionHandler EndCdata,
        CommentHandler set_CommentHandler Comment,
        ProcessingInstructionHandler set_ProcessingInstructionHandler Instruction,
        StartNamespaceDeclHandler set_StartNamespaceDeclHandler StartNamespace,
        EndNamespaceDeclHandler set_EndNamespaceDeclHandler EndNamespace,
        XmlDeclHandler set_XmlDeclHandler XmlDeclaration,
        StartDoctypeDeclHandler set_StartDoctypeDeclHandler StartDoctype,
        EndDoctypeDeclHandler set_EndDoctypeDeclHandler EndDoctype,
        ElementDeclHandler set_ElementDeclHandler ElementDeclaration,
        AttlistDeclHandler set_AttlistDeclHandler AttributeDeclaration,
        EntityDeclHandler set_EntityDeclHandler EntityDeclaration,
        UnparsedEntityDeclHandler set_UnparsedEntityDeclHandler UnparsedEntity,
        NotationDeclHandler set_NotationDeclHandler Notation,
        ExternalEntityRefHandler set_ExternalEntityRefHandler ExternalEntity,
        SkippedEntityHandler set_SkippedEntityHandler SkippedEntity,
        NotStandaloneHandler set_NotStandaloneHandler NotStandalone,
    }
    positions {
        CurrentLineNumber CurrentColumnNumber CurrentByteIndex,
        ErrorLineNumber ErrorColumnNumber ErrorByteIndex,
    }
}
