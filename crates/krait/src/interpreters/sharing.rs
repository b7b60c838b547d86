//! Values on their way from one interpreter to another, in a form that belongs to neither.

use super::lending::Loan;
use super::{Exception, channels, queues};
use krait_bytecode::Opcode;
use krait_modules_system::compile;
use krait_modules_system::imp::add_module;
use krait_modules_system::marshal;
use krait_runtime::prelude::*;
use krait_runtime::types::MemoryView;

/// The name under which an interpreter runs the main one's script, to find the functions and classes that it defines.
const STAND_IN: &str = "<fake __main__>";
/// Deeper tuples are pickled, so that dropping a `Shared` cannot overflow the stack.
const MAX_DEPTH: usize = 200;

pub static NOT_SHAREABLE: Exception = Exception {
    name: "concurrent.interpreters.NotShareableError",
    base: Err(TypeError::class),
    doc: "An object cannot go to another interpreter.",
};

/// What is done with an object whose type is not shareable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    None = 0,
    /// A function that needs nothing but its code goes as that, and anything else is pickled.
    Pickle = 1,
}

impl Fallback {
    /// A negative number chooses `default`.
    pub fn numbered(vm: &Vm, number: i32, default: Self) -> PyResult<Self> {
        Ok(match number {
            ..0 => default,
            0 => Self::None,
            1 => Self::Pickle,
            _ => raise!(vm, ValueError, "unsupported fallback {number}"),
        })
    }
}

pub enum Shared {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Bytes(Vec<u8>),
    Str(TextBuf),
    Tuple(Vec<Self>),
    Buffer(Loan),
    Queue(queues::Reference),
    Channel(channels::SharedEnd),
    /// Its marshalled code.
    Function(Vec<u8>),
    Pickle {
        data: Vec<u8>,
        script: Option<Script>,
    },
}

/// The sender's `__main__`: its file and its package.
pub struct Script(TextBuf, Option<TextBuf>);

pub fn is_shareable(vm: &Vm, value: &Value) -> bool {
    let plain = [
        Bool::class(),
        Int::class(),
        Float::class(),
        Bytes::class(),
        Str::class(),
        Tuple::class(),
        MemoryView::class(),
    ];
    value.is_none()
        || plain.iter().any(|class| value.class().is(class))
        || queues::is_queue(vm, value)
        || channels::is_end(vm, value)
}

/// Each instruction's opcode and whole argument. Caches are left out.
pub fn instructions(code: &Code) -> impl Iterator<Item = (u8, usize)> {
    let mut high = 0;
    code.bytecode().as_chunks().0.iter().filter_map(move |&[opcode, low]| {
        let argument = std::mem::take(&mut high) << 8 | usize::from(low);
        if opcode == Opcode::ExtendedArg as u8 {
            high = argument;
        }
        (opcode != Opcode::ExtendedArg as u8 && opcode != Opcode::Cache as u8).then_some((opcode, argument))
    })
}

/// Whether the function would do the same with any other globals.
fn is_stateless(vm: &Vm, function: &Function) -> bool {
    let is_built_in = |name: Option<&Value>| {
        let name = name.and_then(Value::downcast::<Str>);
        name.is_some_and(|name| function.globals.get_str(name).is_none() && vm.builtins().get_str(name).is_some())
    };
    let mut pending = vec![function.code.get()];
    while let Some(code) = pending.pop() {
        let uses_globals = instructions(&code).any(|(opcode, argument)| {
            [Opcode::StoreGlobal as u8, Opcode::DeleteGlobal as u8].contains(&opcode)
                || opcode == Opcode::LoadGlobal as u8 && !is_built_in(code.names().get(argument >> 1))
        });
        if uses_globals {
            return false;
        }
        pending.extend(code.constants().iter().filter_map(|constant| constant.clone().into_ref().ok()));
    }
    function.closure.get().is_none_or(|cells| cells.is_empty())
        && function.defaults.get().is_none_or(|defaults| defaults.is_empty())
        && function.keyword_defaults.get().is_none_or(|defaults| defaults.is_empty())
}

impl Shared {
    pub fn pack(vm: &Vm, value: &Value, fallback: Fallback) -> PyResult<Self> {
        Self::pack_within(vm, value, fallback, MAX_DEPTH)
    }

    fn pack_within(vm: &Vm, value: &Value, fallback: Fallback, depth: usize) -> PyResult<Self> {
        vm.check_stack(" while sharing a tuple")?;
        Ok(if value.is_none() {
            Self::None
        } else if let Some(truth) = value.as_bool() {
            Self::Bool(truth)
        } else if let Some(number) = value.as_i64().filter(|_| value.is_exactly::<Int>()) {
            Self::Int(number)
        } else if let Some(number) = value.as_f64().filter(|_| value.is_exactly::<Float>()) {
            Self::Float(number)
        } else if let Some(bytes) = value.exact::<Bytes>() {
            Self::Bytes(bytes.to_vec())
        } else if let Some(text) = value.exact::<Str>() {
            Self::Str(text.text().into())
        } else if let Some(items) = value.exact::<Tuple>().filter(|_| depth > 0) {
            Self::Tuple(
                items.iter().map(|item| Self::pack_within(vm, item, fallback, depth - 1)).collect::<PyResult<_>>()?,
            )
        } else if value.is_exactly::<MemoryView>() {
            Self::Buffer(Loan::of(vm, value)?)
        } else if queues::is_queue(vm, value) {
            Self::Queue(queues::Reference::to(vm, value)?)
        } else if channels::is_end(vm, value) {
            Self::Channel(channels::SharedEnd::of(vm, value)?)
        } else if fallback == Fallback::None && !is_shareable(vm, value) {
            return Err(refusal(vm, value));
        } else if let Some(function) = value.exact::<Function>().filter(|function| is_stateless(vm, function)) {
            Self::Function(marshal::dump(vm, function.code.get().as_value())?.to_vec())
        } else {
            let pickled = vm.call_with(&vm.import_from("pickle", "dumps")?, &[value]);
            let data = pickled.map_err(|error| explain(error, || refusal(vm, value)))?;
            Self::Pickle { data: vm.buffer(&data)?.to_vec(), script: Script::of_main(vm) }
        })
    }

    pub fn unpack(self, vm: &Vm) -> PyResult {
        Ok(match self {
            Self::None => Value::none(),
            Self::Bool(truth) => truth.into(),
            Self::Int(number) => Value::int(vm, number),
            Self::Float(number) => Value::float(vm, number),
            Self::Bytes(bytes) => vm.new_bytes(&bytes)?.into(),
            Self::Str(text) => Str::from_buf(vm, text)?.into(),
            Self::Tuple(items) => {
                vm.new_tuple(items.into_iter().map(|item| item.unpack(vm)).collect::<PyResult<Vec<_>>>()?).into()
            }
            Self::Buffer(loan) => loan.into_view(vm),
            Self::Queue(reference) => reference.to_queue(vm)?,
            Self::Channel(end) => end.into_object(vm)?,
            Self::Function(code) => {
                Function::new(vm, vm.convert(&marshal::load_code(vm, &code)?)?, add_module(vm, "__main__").dict.clone())
                    .into()
            }
            Self::Pickle { data, script } => unpickle(vm, &data, script)
                .map_err(|error| explain(error, || NOT_SHAREABLE.error(vm, "object could not be unpickled")))?,
        })
    }
}

fn refusal(vm: &Vm, value: &Value) -> Error {
    let shown = vm.repr(value).map_or_else(|_| value.type_name().into(), |shown| shown.to_string());
    NOT_SHAREABLE.error(vm, format_args!("{shown} does not support cross-interpreter data"))
}

/// Makes `error` the cause of another, unless it is a request to stop.
fn explain(error: Error, outcome: impl FnOnce() -> Error) -> Error {
    if error.is::<krait_runtime::Exception>() { outcome().caused_by(error) } else { error }
}

fn unpickle(vm: &Vm, data: &[u8], script: Option<Script>) -> PyResult {
    let (loads, pickled) = (vm.import_from("pickle", "loads")?, vm.new_bytes(data)?.to_value());
    let load = || vm.call_with(&loads, &[&pickled]);
    let mentions = |name: &str| data.windows(name.len()).any(|part| part == name.as_bytes());
    match (load(), script) {
        // What a child has from the script, the main interpreter has in its own `__main__`.
        (Err(error), _) if vm.isolation().is_main() && error.is::<ImportError>() && mentions(STAND_IN) => {
            vm.modules().define(vm, STAND_IN, add_module(vm, "__main__"));
            load()
        }
        (Err(error), Some(script))
            if !vm.isolation().is_main()
                && (error.is::<AttributeError>() || error.is::<ImportError>())
                && mentions("__main__") =>
        {
            let (stand_in, own) = (script.stand_in(vm)?, add_module(vm, "__main__"));
            vm.modules().define(vm, "__main__", stand_in);
            let loaded = load();
            vm.modules().define(vm, "__main__", own);
            loaded
        }
        (outcome, _) => outcome,
    }
}

impl Script {
    fn of_main(vm: &Vm) -> Option<Self> {
        let module =
            vm.modules().get_str(&vm.intern(STAND_IN)).or_else(|| vm.modules().get_str(name!(vm, "__main__")))?;
        let text =
            |name| Some(TextBuf::from(module.downcast::<Module>()?.dict.get_str(name)?.downcast::<Str>()?.text()));
        Some(Self(text(name!(vm, "__file__"))?, text(name!(vm, "__package__"))))
    }

    /// Runs the script, once, under another name than `__main__`.
    fn stand_in(self, vm: &Vm) -> PyResult {
        if let Some(module) = vm.modules().get_str(&vm.intern(STAND_IN)) {
            return Ok(module);
        }
        let file = Str::from_buf(vm, self.0)?.to_value();
        let class = vm.import_from("_frozen_importlib_external", "SourceFileLoader")?;
        let loader = vm.call(&class, &[STAND_IN.into_value(vm), file.clone()])?;
        let source = vm.call_method(&loader, name!(vm, "get_data"), std::slice::from_ref(&file))?;
        let code = vm.call_method(&loader, name!(vm, "source_to_code"), &[source, file.clone()])?;
        let module = add_module(vm, STAND_IN);
        module.add(vm, "__file__", file);
        module.add(vm, "__package__", self.1.map(|package| Str::from_buf(vm, package)).transpose()?);
        module.add(vm, "__builtins__", vm.builtins());
        compile::run(vm, &code, &module.dict)
            .inspect_err(|_| _ = vm.modules().remove(vm, vm.intern(STAND_IN).as_value()))?;
        Ok(module.into())
    }
}
