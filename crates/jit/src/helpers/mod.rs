//! The functions that compiled code calls for whatever it does not do itself. Each is a thin adapter over the function
//! that the interpreter uses, and borrows its operands unless it says otherwise.
#![allow(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "the builder passes what each helper says it takes")]

use krait_interp::execute::calls::{Begun, begin_call};
use krait_interp::execute::{self, arithmetic, items};
use krait_interp::frame::{self, Activation, kind};
use krait_interp::generator::{self, Body, Outcome};
use krait_interp::instruction::{Test, Unary};
use krait_interp::operations::classes::super_attribute;
use krait_interp::sites::{AttributeSite, CallSite, GlobalSite, OperationSite, UnpackSite};
use krait_runtime::native::{AttributeDef, NativeDef};
use krait_runtime::prelude::*;

/// An owned value, or null with the exception pending; and a word whose meaning depends on the helper.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Returned(pub RawValue, pub u64);

/// Takes a word of data, and the operands with their count.
pub type Helper = unsafe extern "C" fn(&Vm, usize, *const RawValue, usize) -> Returned;
/// Takes the current frame and an owned value, and returns as compiled code does.
pub type LeaveHelper = unsafe extern "C" fn(Activation, &Vm, RawValue) -> Returned;

/// A value without a reference of its own.
impl From<RawValue> for Returned {
    #[inline(always)]
    fn from(lent: RawValue) -> Self {
        Self(lent, 0)
    }
}

impl<T> From<Ref<T>> for Returned {
    #[inline(always)]
    fn from(object: Ref<T>) -> Self {
        Value::from(object).into()
    }
}

impl From<Value> for Returned {
    #[inline(always)]
    fn from(value: Value) -> Self {
        Self(value.into_raw(), 0)
    }
}

impl From<bool> for Returned {
    #[inline(always)]
    fn from(truth: bool) -> Self {
        Value::bool(truth).into()
    }
}

impl From<()> for Returned {
    #[inline(always)]
    fn from((): ()) -> Self {
        Value::none().into()
    }
}

/// The second word says whether the iterator has ended.
impl From<Outcome> for Returned {
    #[inline(always)]
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Yielded(value) => value.into(),
            Outcome::Returned(value) => Self(value.into_raw(), 1),
        }
    }
}

#[inline(always)]
fn returned(vm: &Vm, result: PyResult<impl Into<Returned>>) -> Returned {
    result.map_or_else(|error| fail(vm, error), Into::into)
}

#[cold]
pub fn fail(vm: &Vm, error: Error) -> Returned {
    vm.pending_exception.set(Some(error));
    Returned(RawValue::NULL, 0)
}

#[inline(always)]
unsafe fn at<'a, T>(address: usize) -> &'a T {
    unsafe { &*std::ptr::with_exposed_provenance(address) }
}

/// The address and name of each of some functions.
macro_rules! named {
    ($($function:ident)*) => {
        [$((($function as *const ()).addr(), stringify!($function))),*].into_iter()
    };
}

pub(crate) use named;

/// Defines helpers, and a function that lists them. `$finish` turns what a body gives into a [`Returned`].
macro_rules! helpers {
    ($list:ident, $finish:ident: $($(#[$doc:meta])* fn $name:ident($vm:ident, $data:pat, $operands:pat) $body:block)*) => {
        fn $list() -> impl Iterator<Item = (usize, &'static str)> {
            named!($($name)*)
        }
    $(
        $(#[$doc])*
        #[allow(unused_unsafe, irrefutable_let_patterns, clippy::redundant_closure_call)]
        pub unsafe extern "C" fn $name($vm: &Vm, $data: usize, operands: *const RawValue, count: usize) -> Returned {
            unsafe {
                let $operands = std::slice::from_raw_parts(operands.cast::<Value>(), count) else { std::hint::unreachable_unchecked() };
                $finish($vm, (|| $body)())
            }
        }
    )*};
}

pub fn names() -> impl Iterator<Item = (usize, &'static str)> {
    let others = named!(make_generator finish_generator finish_callee release_and_return allocate box_float poll);
    general_names().chain(leaves::names()).chain(others)
}

pub mod leaves;

helpers! { general_names, returned:
    fn binary(vm, op, [left, right]) {
        arithmetic::binary(vm, BinaryOp::ALL[op], left, right)
    }

    /// Consumes `text`. Both are exact strings.
    fn append_text(vm, _, [text, tail]) {
        arithmetic::append_text(vm, &mut Value::from_nullable(text.raw()), tail.cast::<Str>())
    }

    fn unary(vm, op, [operand]) {
        arithmetic::unary(vm, Unary::ALL[op], operand)
    }

    fn test(vm, test, [left, right]) {
        arithmetic::test(vm, Test::ALL[test], left, right)
    }

    fn test_truth(vm, test, [left, right]) {
        arithmetic::test_truth(vm, Test::ALL[test], left, right)
    }

    fn get_item(vm, _, [container, key]) {
        vm.getitem(container, key)
    }

    fn set_entry(vm, _, [value, dict, key]) {
        dict.cast::<Dict>().set(vm, key.clone(), value.clone())
    }

    fn set_item(vm, _, [value, container, key]) {
        vm.setitem(container, key, value)
    }

    fn set_item_of_constant(vm, _, [value, container, key]) {
        vm.setitem(&container.clone(), key, value)
    }

    fn load_attribute(vm, site, [receiver]) {
        at::<AttributeSite>(site).load(vm, receiver, false).map(|(value, _)| value)
    }

    /// The second word is the receiver, owned, if the method needs it.
    fn load_method(vm, site, [receiver]) {
        at::<AttributeSite>(site).load(vm, receiver, true).map(|found| with_receiver(found, receiver))
    }

    fn call_getter(vm, definition, [receiver, name]) {
        (at::<AttributeDef>(definition).get)(vm, receiver).map_err(|error| AttributeError::describe(error, receiver, name.cast::<Str>()))
    }

    /// This and the next two are for sites that have met too many classes for their own caches.
    fn load_any_attribute(vm, name, [receiver]) {
        vm.getattr(receiver, at(name))
    }

    fn load_any_method(vm, name, [receiver]) {
        vm.load_method(receiver, at(name)).map(|found| with_receiver(found, receiver))
    }

    fn store_any_attribute(vm, name, [receiver, value]) {
        vm.setattr(receiver, at(name), value)
    }

    fn has_attribute(vm, name, [receiver]) {
        vm.getattr_opt(receiver, at(name)).map(|found| found.is_some())
    }

    fn load_attribute_or(vm, name, [receiver, default]) {
        vm.getattr_opt(receiver, at(name)).map(|found| found.unwrap_or_else(|| default.clone()))
    }

    /// Takes the instruction's argument.
    fn load_super_attribute(vm, arg, [name, operands @ ..]) {
        super_attribute(vm, name.cast::<Str>(), arg as u32, operands)
    }

    fn store_attribute(vm, site, [receiver, value]) {
        at::<AttributeSite>(site).store(vm, receiver, value)
    }

    /// Takes whether the name may be local. Not for inlined code.
    fn load_global(vm, site, [is_local]) {
        at::<GlobalSite>(site).load(vm, Activation::current(vm), is_local.as_bool() == Some(true), true)
    }

    fn store_global(vm, site, [value, is_local]) {
        at::<GlobalSite>(site).store(vm, Activation::current(vm), is_local.as_bool() == Some(true), value)
    }

    /// In inlined code, only for the operations that do not look at their frame.
    fn operation(vm, site, operands) {
        let site = at::<OperationSite>(site);
        (site.operation)(vm, Activation::current(vm), site.arg, operands)
    }

    fn append(vm, _, [list, item]) {
        list.cast::<List>().push(vm, item.clone())
    }

    /// Gives a tuple with one item for each target.
    fn unpack(vm, site, [iterable]) {
        let UnpackSite { destinations, star } = at(site);
        match iterable.exact::<Tuple>().filter(|tuple| tuple.len() == destinations.len() && star.is_none()) {
            Some(_) => Ok(iterable.clone()),
            None => items::unpack_items(vm, iterable, destinations.len(), *star).map(|items| Value::from(vm.new_tuple(items))),
        }
    }

    fn next(vm, _, [iterator]) {
        match iterator.exact::<generator::Generator>() {
            Some(generator) => generator.body.resume(vm, Ok(Value::none())),
            None => vm.next(iterator).map(|item| item.map_or(Outcome::Returned(Value::none()), Outcome::Yielded)),
        }
    }

    fn send(vm, _, [receiver, sent]) {
        match Body::of_delegate(receiver) {
            Some(body) => body.resume(vm, Ok(sent.clone())),
            None => generator::send(vm, receiver, sent.clone()),
        }
    }

    fn iterate(vm, _, [iterable]) {
        vm.iter(iterable)
    }

    fn length(vm, _, [container]) {
        vm.len(container).map(|length| length.into_value(vm))
    }

    fn to_text(vm, _, [value]) {
        vm.str(value)
    }

    /// For a built-in class other than `type`.
    fn instantiate(vm, class, arguments) {
        vm.instantiate(at(class), Args::new(arguments))
    }

    fn call_native(vm, definition, [receiver, arguments @ ..]) {
        (at::<NativeDef>(definition).call)(vm, receiver, Args::new(arguments))
    }

    fn call(vm, site, [callee, arguments @ ..]) {
        call_any(vm, at(site), callee, None, arguments)
    }

    fn call_method(vm, site, [callee, receiver, arguments @ ..]) {
        call_any(vm, at(site), callee, Some(receiver), arguments)
    }
}

#[inline(always)]
fn with_receiver((callee, is_method): (Value, bool), receiver: &Value) -> Returned {
    Returned(callee.into_raw(), if is_method { receiver.clone().into_raw().0 } else { 0 })
}

#[inline(always)]
unsafe fn call_any(vm: &Vm, site: &CallSite, callee: &Value, first: Option<&Value>, values: &[Value]) -> PyResult {
    match begin_call(vm, callee, first, Args::with_names(values, site.names.as_ref().map(|names| &***names)))? {
        Begun::Finished(result) => Ok(result),
        Begun::Pushed(frame) => unsafe {
            frame.set_extra(frame.extra() | kind::ENTRY);
            execute::run(vm, frame, frame.position())
        },
    }
}

pub unsafe extern "C" fn make_generator(frame: Activation, vm: &Vm, _: RawValue) -> Returned {
    returned(vm, unsafe { generator::create(vm, frame) })
}

pub unsafe extern "C" fn finish_generator(frame: Activation, vm: &Vm, value: RawValue) -> Returned {
    returned(vm, unsafe { generator::finish(vm, frame, Ok(Value::from_raw(value))) }.map(Outcome::Returned))
}

/// Interprets the rest of a frame that compiled code has called or resumed.
pub unsafe extern "C" fn finish_callee(vm: &Vm) -> Returned {
    unsafe {
        let frame = Activation::current(vm);
        let body = frame.is(kind::GENERATOR).then(|| generator::body_of(frame));
        Returned(execute::control::finish_in_interpreter(vm), body.is_some_and(|body| !body.is_suspended()).into())
    }
}

/// Destroys the function of a frame that has returned `result`.
pub unsafe extern "C" fn release_and_return(function: RawValue, result: RawValue) -> RawValue {
    unsafe { frame::release(function) };
    result
}

/// The next three are called with all registers saved, and take their operand first.
/// The size's lowest bit says whether the block is for an object that the collector examines.
pub unsafe extern "C" fn allocate(size: usize, vm: &Vm) -> *mut u8 {
    vm.heap().allocate_fixed(size & !1, size & 1 != 0).as_ptr()
}

pub unsafe extern "C" fn box_float(bits: u64, vm: &Vm) -> RawValue {
    Value::float(vm, f64::from_bits(bits)).into_raw()
}

pub unsafe extern "C" fn poll(_: usize, vm: &Vm) -> RawValue {
    vm.state::<crate::engine::Engine>().stress(vm);
    returned(vm, vm.poll()).0
}

pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

pub extern "C" fn floor_divide(dividend: f64, divisor: f64) -> f64 {
    krait_runtime::types::float_floor_divide(dividend, divisor)
}

pub extern "C" fn modulo(dividend: f64, divisor: f64) -> f64 {
    krait_runtime::types::float_modulo(dividend, divisor)
}

/// A function of `math` that is the C library's wherever its result is finite.
pub fn math_function(name: &str) -> Option<crate::ir::FloatFunction> {
    macro_rules! functions {
        ($($name:literal => $method:ident),*) => {
            match name {
                $($name => {
                    extern "C" fn function(number: f64, _: f64) -> f64 {
                        number.$method()
                    }
                    Some(function)
                })*
                _ => None,
            }
        };
    }
    functions!("sin" => sin, "cos" => cos, "tan" => tan, "exp" => exp, "log" => ln, "atan" => atan, "tanh" => tanh)
}
