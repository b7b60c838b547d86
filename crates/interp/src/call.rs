//! Calling Python functions: binding arguments to parameters, and pushing the frame.
#![allow(unsafe_code)]

use crate::execute;
use crate::frame::{self, Activation, kind, retain};
use crate::instruction::{Op, Source};
use crate::sites::CallSite;
use crate::unit::Unit;
use krait_bytecode::code_flags;
use krait_runtime::class::{flags, slot};
use krait_runtime::native::{MethodDescriptor, NativeFunction};
use krait_runtime::prelude::*;

/// Pushes the frame for `function(first, *args)` and makes it current. A constructor's frame is preceded by a word.
#[inline(always)]
pub fn push_frame(
    vm: &Vm,
    function: &Obj<Function>,
    first: Option<&Value>,
    args: Args,
    kind: usize,
) -> PyResult<Activation> {
    // SAFETY: a function keeps alive each code object that has been translated while it had it.
    let code: &Obj<Code> = unsafe { function.code.peek() };
    let unit = Unit::of(vm, code)?;
    frame::check_depth(vm)?;
    let prefix = if kind & kind::CONSTRUCTOR == 0 { 0 } else { size_of::<Value>() };
    let start = frame::reserve(vm, prefix + unit.frame_size)?;
    // SAFETY: the memory is reserved, and every variable is written before the frame is linked.
    unsafe {
        let frame = Activation::new(start.add(prefix).cast());
        let (skip, values, count) = (usize::from(first.is_some()), args.values(), unit.variables as usize);
        let (given, defaults) = (skip + values.len(), function.defaults.peek().as_ref().map_or(&[][..], |it| &it[..]));
        let absent = (unit.plain_arguments as usize).wrapping_sub(given);
        if absent <= defaults.len() && !args.has_keywords() {
            let fill = |start: usize, values: &[Value]| {
                values
                    .iter()
                    .enumerate()
                    .for_each(|(index, value)| *frame.register(start + index) = retain(value.raw()))
            };
            first.inspect(|first| *frame.register(0u16) = retain(first.raw()));
            fill(skip, values);
            fill(given, &defaults[defaults.len() - absent..]);
            clear_registers(frame, given + absent, count);
        } else {
            clear_registers(frame, 0, count);
            let variables = std::slice::from_raw_parts_mut(frame.register(0u16).cast::<Option<Value>>(), count);
            if let Err(error) = bind(vm, function, code, first, args, variables) {
                variables.fill(None);
                vm.frames.top.set(start);
                return Err(error);
            }
        }
        function.header().retain();
        frame.initialise(function, code, unit, kind);
        frame.link(vm);
        Ok(frame)
    }
}

/// Volatile, so that the few stores do not become a call of `memset`.
///
/// # Safety
/// The frame has those registers, and they own nothing.
#[inline(always)]
pub unsafe fn clear_registers(frame: Activation, from: usize, to: usize) {
    // SAFETY: the caller's promise.
    (from..to).for_each(|index| unsafe { frame.register(index).write_volatile(RawValue::NULL) });
}

/// A flag of the classes of C functions and methods, whose instances have a [`DirectCall`] at [`DIRECT_CALL_OFFSET`].
pub const HAS_DIRECT_CALL: u64 = 1 << 40;
pub const DIRECT_CALL_OFFSET: usize = 64;

/// Does `callee(first, *args)` in the way that suits the callee that holds it.
pub type DirectCall = unsafe fn(&Vm, &Value, Option<&Value>, Args) -> PyResult;

#[inline(always)]
pub fn direct_call(callee: &Value) -> Option<DirectCall> {
    let object = callee.header().filter(|object| object.class().has_flag(HAS_DIRECT_CALL))?;
    // SAFETY: the flag says that it is there.
    Some(unsafe { *std::ptr::from_ref(object).byte_add(DIRECT_CALL_OFFSET).cast() })
}

/// Calls a Python function from native code.
pub fn call_function(vm: &Vm, function: &Obj<Function>, first: Option<&Value>, args: Args) -> PyResult {
    vm.check_stack("")?;
    let frame = push_frame(vm, function, first, args, kind::ENTRY)?;
    // SAFETY: the frame is current, and at its start.
    unsafe { execute::run(vm, frame, &frame.unit().instructions[0]) }
}

pub fn run_with_namespace(vm: &Vm, function: &Obj<Function>, namespace: &Value) -> PyResult {
    vm.check_stack("")?;
    let frame = push_frame(vm, function, None, Args::new(&[]), kind::ENTRY)?;
    let index = frame.code().local_names().len();
    // SAFETY: the frame is current and at its start, and its namespace register, if it has one, is null.
    unsafe {
        if index < frame.unit().variables as usize {
            *frame.register(index) = retain(namespace.raw());
        }
        execute::run(vm, frame, &frame.unit().instructions[0])
    }
}

/// The `__init__` of a class whose call is just `object.__new__` and then that Python function.
#[inline]
pub fn plain_initialiser(vm: &Vm, class: &Obj<Type>) -> Option<Ref<Function>> {
    let is_plain = class.slot(slot::__new__).is_none()
        && class.is_heap_type()
        && !class.has_flag(flags::ABSTRACT | flags::DISALLOW_INSTANTIATION)
        && class.class().shares_slot(slot::__call__, Type::class());
    class.lookup(vm, name!(vm, "__init__")).filter(|_| is_plain)?.into_ref().ok()
}

/// Whether a function looks at reference counts. pandas' `__setitem__` does, to warn of a store to a temporary, so the
/// caller of such a method keeps its own reference to the container during the call, as CPython's does.
pub fn counts_references(vm: &Vm, function: &Function) -> bool {
    let wanted = name!(vm, "getrefcount").as_value();
    function.code.get().names().iter().any(|name| name.same_word(&wanted))
}

/// Whether the innermost frame holds `object` both in a variable and as the receiver of the call that it is making.
pub fn is_variable_receiver(vm: &Vm, object: &Value) -> bool {
    let frame = vm.current_frame().map(Activation::from).filter(|frame| frame.position().op == Op::Call);
    // SAFETY: the frame is in the interpreter's form, and has stopped at a call.
    frame.is_some_and(|frame| unsafe {
        matches!(frame.position().site::<CallSite>().receiver, Source::Owned(at) if frame.get(at) == object.raw())
            && (0..frame.unit().variables as usize).any(|index| *frame.register(index) == object.raw())
    })
}

/// The module or class that defines a built-in, and its name there. Of modules, only `builtins` and `math` are known.
pub fn identify_builtin<'a>(vm: &Vm, callee: &'a Value) -> Option<(&'a str, &'a str)> {
    if let Some(class) = callee.exact::<Type>() {
        return class.info().spec.map(|_| ("builtins", class.name()));
    }
    if let Some(method) = callee.exact::<MethodDescriptor>() {
        return Some((method.owner().name(), method.definition().name));
    }
    let function = callee.exact::<NativeFunction>()?;
    let module = function.receiver().exact::<Module>()?.dict.get_str(name!(vm, "__name__"))?;
    let is_named = |name: &&str| module.exact::<Str>().is_some_and(|module| module.text() == *name);
    Some((["builtins", "math"].into_iter().find(is_named)?, function.definition().name))
}

/// Fills the parameters, which are null and come first among `variables`.
#[inline(never)]
fn bind(
    vm: &Vm,
    function: &Function,
    code: &Code,
    first: Option<&Value>,
    args: Args,
    variables: &mut [Option<Value>],
) -> PyResult<()> {
    let (positional, named) = (code.arg_count as usize, (code.arg_count + code.kwonly_arg_count) as usize);
    let (has_rest, has_keywords) = (code.has_flag(code_flags::VARARGS), code.has_flag(code_flags::VARKEYWORDS));
    let given = usize::from(first.is_some()) + args.positional().len();
    let mut values = first.into_iter().chain(args.positional()).cloned();
    variables[..positional.min(given)].iter_mut().for_each(|variable| *variable = values.next());
    if has_rest {
        let rest = (positional..given).map(|_| values.next().unwrap_or_default());
        variables[named] = Some(Tuple::with_class(vm, Tuple::class(), rest)?.into());
    }
    let others = has_keywords.then(|| Dict::new(vm));
    if let Some(others) = &others {
        others.reserve(vm, (args.values().len() - args.positional().len()).saturating_sub(named))?;
    }
    let call = Mismatch { vm, function, code };
    for (name, value) in args.keywords() {
        match (find_parameter(vm, code, name, named)?, &others) {
            (Some(index), _) if variables[index].is_none() => variables[index] = Some(value.clone()),
            (Some(_), _) => {
                raise!(vm, TypeError, "{}() got multiple values for argument '{name}'", function.qualname.get())
            }
            (None, Some(others)) => others.set(vm, name.to_value(), value.clone())?,
            (None, None) => return Err(call.unexpected_keyword(name, args)),
        }
    }
    if let Some(others) = others {
        variables[named + usize::from(has_rest)] = Some(others.into());
    }
    if given > positional && !has_rest {
        return Err(call.too_many(given, variables[positional..named].iter().flatten().count()));
    }
    if given < positional {
        let defaults = function.defaults.get();
        let defaults = defaults.iter().flat_map(|defaults| defaults.iter().rev());
        for (variable, default) in variables[given..positional].iter_mut().rev().zip(defaults) {
            variable.get_or_insert_with(|| default.clone());
        }
        call.require(variables, given..positional, "positional")?;
    }
    if named > positional {
        if let Some(defaults) = function.keyword_defaults.get() {
            for (variable, name) in variables[positional..named].iter_mut().zip(&code.local_names()[positional..]) {
                if variable.is_none() {
                    *variable = defaults.get(vm, name)?;
                }
            }
        }
        call.require(variables, positional..named, "keyword-only")?;
    }
    Ok(())
}

#[inline]
fn find_parameter(vm: &Vm, code: &Code, name: &Str, named: usize) -> PyResult<Option<usize>> {
    let mut candidates = code.posonly_arg_count as usize..named;
    let found = candidates.clone().find(|&index| code.local_names()[index].same_word(&name.as_value()));
    if found.is_some() || name.is_interned() {
        return Ok(found);
    }
    let matches =
        |index: usize| vm.equal(&name.as_value(), &code.local_names()[index]).map(|equal| equal.then_some(index));
    candidates.find_map(|index| matches(index).transpose()).transpose()
}

/// Describes how a call fails to fit its function.
struct Mismatch<'a> {
    vm: &'a Vm,
    function: &'a Function,
    code: &'a Code,
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

impl Mismatch<'_> {
    fn error(&self, complaint: std::fmt::Arguments) -> Error {
        error!(self.vm, TypeError, "{}() {complaint}", self.function.qualname.get())
    }

    fn names(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = &Obj<Str>> {
        self.code.local_names()[range].iter().filter_map(Value::downcast::<Str>)
    }

    #[inline]
    fn require(&self, variables: &[Option<Value>], range: std::ops::Range<usize>, kind: &str) -> PyResult<()> {
        if variables[range.clone()].iter().all(Option::is_some) {
            Ok(())
        } else {
            Err(self.missing(variables, range, kind))
        }
    }

    #[cold]
    fn missing(&self, variables: &[Option<Value>], range: std::ops::Range<usize>, kind: &str) -> Error {
        let absent = self.names(range.clone()).zip(&variables[range]).filter(|(_, value)| value.is_none());
        let names: Vec<_> = absent.map(|(name, _)| format!("'{name}'")).collect();
        let list = match &names[..] {
            [first, second] => format!("{first} and {second}"),
            [most @ .., last] if !most.is_empty() => format!("{}, and {last}", most.join(", ")),
            _ => names.concat(),
        };
        self.error(format_args!("missing {} required {kind} argument{}: {list}", names.len(), plural(names.len())))
    }

    #[cold]
    fn too_many(&self, given: usize, keyword_only: usize) -> Error {
        let (most, defaults) =
            (self.code.arg_count as usize, self.function.defaults.get().map_or(0, |defaults| defaults.len()));
        let takes = match defaults {
            0 => format!("{most} positional argument{}", plural(most)),
            _ => format!("from {} to {most} positional arguments", most.cast_signed() - defaults.cast_signed()),
        };
        let also = match keyword_only {
            0 => String::new(),
            count => {
                format!(" positional argument{} (and {count} keyword-only argument{})", plural(given), plural(count))
            }
        };
        let verb = if given == 1 && keyword_only == 0 { "was" } else { "were" };
        self.error(format_args!("takes {takes} but {given}{also} {verb} given"))
    }

    #[cold]
    fn unexpected_keyword(&self, name: &Str, args: Args) -> Error {
        let (code, positional_only) = (self.code, self.code.posonly_arg_count as usize);
        let misused =
            self.names(0..positional_only).filter(|name| args.keywords().any(|(given, _)| given.equals(name)));
        let misused: Vec<_> = misused.map(ToString::to_string).collect();
        if !misused.is_empty() {
            return self.error(format_args!(
                "got some positional-only arguments passed as keyword arguments: '{}'",
                misused.join(", ")
            ));
        }
        let candidates =
            self.names(positional_only..(code.arg_count + code.kwonly_arg_count) as usize).map(ToString::to_string);
        let hint = krait_runtime::ops::suggestion_suffix(&name.to_string(), candidates);
        self.error(format_args!("got an unexpected keyword argument '{name}'{hint}"))
    }
}
