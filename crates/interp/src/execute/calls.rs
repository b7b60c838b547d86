//! Calls and returns. A Python callee runs in the same loop of handlers as its caller.

use super::*;
use crate::call::{clear_registers, plain_initialiser, push_frame};
use crate::frame::{kind, retain};
use crate::generator;
use crate::sites::{CallSite, OperationSite};
use krait_runtime::native::{MethodDescriptor, NativeFunction};
use std::mem::MaybeUninit;

/// Runs `body` with the operands side by side, the null ones as `None`, and then consumes them.
#[inline(always)]
unsafe fn with_operands<R>(frame: Activation, sources: &[Source], body: impl FnOnce(&[Value]) -> R) -> R {
    let (mut inline, mut spilled) = ([MaybeUninit::<RawValue>::uninit(); 8], Vec::new());
    let words = inline.get_mut(..sources.len()).unwrap_or_else(|| {
        spilled.reserve(sources.len());
        &mut spilled.spare_capacity_mut()[..sources.len()]
    });
    unsafe {
        for (word, &source) in words.iter_mut().zip(sources) {
            word.write(Some(frame.read(source)).filter(|value| !value.is_null()).unwrap_or(Value::none_ref().raw()));
        }
        let result = body(std::slice::from_raw_parts(words.as_ptr().cast(), sources.len()));
        sources.iter().rev().for_each(|&source| frame.consume(source));
        result
    }
}

/// How a call has begun.
pub enum Begun {
    Finished(Value),
    /// A frame has been pushed, and has yet to run.
    Pushed(Activation),
}

/// Begins `callee(first, *args)`.
#[inline(always)]
pub fn begin_call(vm: &Vm, callee: &Value, first: Option<&Value>, args: Args) -> PyResult<Begun> {
    let (callee, first) = match callee.exact::<BoundMethod>() {
        Some(method) if first.is_none() => (&method.function, Some(&method.receiver)),
        _ => (callee, first),
    };
    if let Some(function) = callee.exact::<Function>() {
        return push_frame(vm, function, first, args, 0).map(Begun::Pushed);
    }
    if let Some(first) = first {
        return match callee.exact::<MethodDescriptor>() {
            Some(method) => method.call(vm, first, args),
            None => vm.call_with_first(callee, first, args),
        }
        .map(Begun::Finished);
    }
    if let Some(function) = callee.exact::<NativeFunction>() {
        return (function.definition().call)(vm, function.receiver(), args).map(Begun::Finished);
    }
    if let Some(class) = callee.downcast::<Type>().filter(|class| class.is_heap_type())
        && let Some(initialiser) = plain_initialiser(vm, class)
    {
        let instance = Object::construct(vm, class, Args::new(&[]))?;
        let frame = push_frame(vm, &initialiser, Some(&instance), args, kind::CONSTRUCTOR)?;
        unsafe { frame.pointer().cast::<RawValue>().sub(1).write(instance.into_raw()) };
        return Ok(Begun::Pushed(frame));
    }
    vm.call_args(callee, args).map(Begun::Finished)
}

handlers! {
    /// For a Python function that takes just the arguments given.
    fn call(m) {
        let (site, callee) = (m.pc.site::<CallSite>(), m.a().borrow());
        let Some(function) = callee.exact::<Function>() else { return m.defer(any_call) };
        let (code, has_receiver) = (&**function.code.peek(), !m.frame.read(site.receiver).is_null());
        let Some(unit) = Unit::existing(code) else { return m.defer(any_call) };
        let (count, top) = (usize::from(has_receiver) + site.arguments.len(), m.vm.frames.top.get());
        let has_room = top.wrapping_add(unit.frame_size) <= m.vm.frames.end.get() && m.vm.recursion_remaining.get() > 0;
        if count != unit.plain_arguments as usize || !has_room {
            return m.defer(any_call);
        }
        m.vm.frames.top.set(top.add(unit.frame_size));
        let frame = Activation::new(top.cast());
        if has_receiver {
            *frame.register(0u16) = m.frame.take(site.receiver);
        }
        for (index, &source) in site.arguments.iter().enumerate() {
            *frame.register(usize::from(has_receiver) + index) = m.frame.take(source);
        }
        clear_registers(frame, count, unit.variables as usize);
        if !m.pc.has(flag::A_OWNED) {
            function.header().retain();
        }
        m.frame.set_position(m.pc);
        frame.initialise(function, code, unit, 0);
        frame.link(m.vm);
        Machine { pc: &*unit.first, frame, vm: m.vm }.pass(&unit.start)
    }

    /// For a frame that is no generator or constructor, and has no frame object.
    fn return_value<const IS_CONSTANT: bool>(m) {
        if m.frame.extra() > kind::ENTRY {
            return m.defer(any_return);
        }
        let value = m.b::<IS_CONSTANT>();
        if !m.pc.has(flag::B_OWNED) {
            retain(value);
        }
        m.frame.unlink(m.vm);
        m.frame.clear(m.vm);
        m.vm.frames.top.set(m.frame.pointer().cast());
        if m.frame.is(kind::ENTRY) {
            return value;
        }
        let frame = Activation::current(m.vm);
        Machine { pc: frame.position(), frame, vm: m.vm }.finish(value)
    }
}

/// Pops the current frame, which has returned `result` or raised, and gives what its call comes to.
#[inline]
pub unsafe fn pop_frame(vm: &Vm, frame: Activation, result: PyResult) -> PyResult {
    unsafe {
        if frame.is(kind::GENERATOR) {
            return generator::finish(vm, frame, result);
        }
        let is_constructor = frame.is(kind::CONSTRUCTOR);
        frame.unlink(vm);
        frame.clear(vm);
        let start = frame.pointer().cast::<RawValue>().sub(usize::from(is_constructor));
        let instance = is_constructor.then(|| Value::from_raw(*start));
        vm.frames.top.set(start.cast());
        match instance {
            Some(instance) => vm.check_init_result(&result?).map(|()| instance),
            None => result,
        }
    }
}

/// Gives the result of a frame of this `kind`, which has been popped or suspended, to whoever is waiting for it.
#[inline]
pub unsafe fn deliver<'a>(vm: &'a Vm, kind: usize, value: Value, is_yield: bool) -> &'a Instruction {
    if kind & kind::ENTRY != 0 {
        vm.frames.result.set(value.into_raw());
        return unwind::leaving();
    }
    unsafe {
        let frame = Activation::current(vm);
        let m = Machine { pc: frame.position(), frame, vm };
        let is_exhausted = kind & kind::GENERATOR != 0 && !is_yield;
        if !is_exhausted || m.pc.op == Op::Send {
            frame.store(m.pc.destination(), value.into_raw());
        }
        m.ahead(if is_exhausted { m.pc.data as isize } else { 1 })
    }
}

/// Ends the current frame with `value`.
pub unsafe fn return_from(vm: &Vm, frame: Activation, value: Value) -> &Instruction {
    let kind = frame.extra();
    unsafe {
        match pop_frame(vm, frame, Ok(value)) {
            Ok(value) => deliver(vm, kind, value, false),
            Err(error) => unwind::fail(vm, kind, error),
        }
    }
}

/// Records what is being called, and with what.
#[inline(never)]
fn sample_call(m: Machine, callee: &Value, has_receiver: bool, arguments: &[Value]) {
    let code = callee.exact::<Function>().map(|function| function.code.get());
    let count = usize::from(has_receiver) + arguments.len();
    let is_plain = |code: Ref<Code>| code.arg_count as usize == count && code.parameter_count() == code.arg_count;
    if code.is_some_and(is_plain) && unsafe { m.pc.site::<CallSite>() }.names.is_none() {
        m.specialise(call);
        return m.observe(0, seen::FUNCTION);
    }
    m.observe(0, seen::OTHER | seen::SAMPLED);
    arguments.iter().for_each(|argument| m.observe(1, kind_of(argument)));
    arguments.first().inspect(|argument| m.observe_class(argument));
}

steps! {
    fn any_return(m) {
        Ok(return_from(m.vm, m.frame, Value::from_raw(m.frame.take(m.pc.source_b()))))
    }

    fn any_call(m) {
        let (site, callee) = (m.pc.site::<CallSite>(), m.operand(m.pc.source_a()));
        let receiver = m.operand(site.receiver);
        let first = (!receiver.0.is_null()).then(|| &*receiver);
        let begun = with_operands(m.frame, &site.arguments, |values| {
            if m.pc.seen[0].get() & seen::SAMPLED == 0 {
                sample_call(m, &callee, first.is_some(), values);
            }
            begin_call(m.vm, &callee, first, Args::with_names(values, site.names.as_ref().map(|names| &***names)))
        });
        drop((receiver, callee));
        match begun? {
            // A signal that has arrived in native code is handled before the next instruction.
            Begun::Finished(result) => m.vm.poll().and_then(|()| m.complete(result)),
            Begun::Pushed(frame) => Ok(frame.position()),
        }
    }

    fn operation(m) {
        let site = m.pc.site::<OperationSite>();
        if m.pc.seen[0].replace(seen::OTHER) == 0 && site.opcode == krait_bytecode::Opcode::GetIter {
            m.observe(1, kind_of(&m.frame.read(site.sources[0]).borrow()));
        }
        m.complete(with_operands(m.frame, &site.sources, |values| (site.operation)(m.vm, m.frame, site.arg, values))?)
    }
}
