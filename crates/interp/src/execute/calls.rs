//! Calls. A Python callee runs in the same loop of handlers as its caller.
//!
//! The quick handlers come in one version for each small count of operands, and one for [`ANY`] count.

use super::*;
use crate::call::{clear_registers, direct_call, plain_initialiser, push_frame};
use crate::frame::kind;
use crate::sites::{CallSite, OperationSite};
use krait_runtime::native::{MethodDescriptor, NativeDef, NativeFunction};
use std::mem::MaybeUninit;

pub const ANY: usize = usize::MAX;
const MAX_COUNTED: usize = 4;

/// The version of a handler for a count of operands.
macro_rules! counted {
    ($handler:ident, $count:expr) => {
        match $count {
            0 => $handler::<0> as Handler,
            1 => $handler::<1>,
            2 => $handler::<2>,
            3 => $handler::<3>,
            4 => $handler::<4>,
            _ => $handler::<{ calls::ANY }>,
        }
    };
}

pub(super) use counted;

/// The operands, with their count known to the compiler unless it is [`ANY`].
#[inline(always)]
pub(super) unsafe fn exactly<const N: usize, T>(operands: &[T]) -> &[T] {
    if N == ANY { operands } else { unsafe { operands.get_unchecked(..N) } }
}

/// Runs `body` with the operands side by side, and then consumes them. With [`ANY`], null ones are shown as `None`.
#[inline(always)]
pub(super) unsafe fn with_operands<const N: usize, R>(
    frame: Activation,
    sources: &[Source],
    body: impl FnOnce(&[Value]) -> R,
) -> R {
    let (mut inline, mut spilled) = ([MaybeUninit::<RawValue>::uninit(); 8], Vec::new());
    unsafe {
        let sources = exactly::<N, _>(sources);
        let words = inline.get_mut(..sources.len()).unwrap_or_else(|| {
            spilled.reserve(sources.len());
            &mut spilled.spare_capacity_mut()[..sources.len()]
        });
        for (word, &source) in words.iter_mut().zip(sources) {
            word.write(
                Some(frame.read(source))
                    .filter(|value| N != ANY || !value.is_null())
                    .unwrap_or(Value::none().into_raw()),
            );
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
    match (first, callee.exact::<NativeFunction>(), callee.exact::<MethodDescriptor>()) {
        (None, Some(function), _) => (function.definition().call)(vm, function.receiver(), args).map(Begun::Finished),
        (Some(first), _, Some(method)) => method.call(vm, first, args).map(Begun::Finished),
        _ if let Some(call) = direct_call(callee) => unsafe { call(vm, callee, first, args) }.map(Begun::Finished),
        _ => begin_other_call(vm, callee, first, args),
    }
}

#[inline(never)]
fn begin_other_call(vm: &Vm, callee: &Value, first: Option<&Value>, args: Args) -> PyResult<Begun> {
    let (callee, first) = match callee.exact::<BoundMethod>() {
        Some(method) if first.is_none() => (&method.function, Some(&method.receiver)),
        _ => (callee, first),
    };
    if let Some(function) = callee.exact::<Function>() {
        return push_frame(vm, function, first, args, 0).map(Begun::Pushed);
    }
    if let Some(first) = first {
        return vm.call_with_first(callee, first, args).map(Begun::Finished);
    }
    if let Some(class) = callee.exact::<Type>().filter(|class| class.is_builtin() && !class.is(Type::class())) {
        return vm.instantiate(class, args).map(Begun::Finished);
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

impl<'a> Machine<'a> {
    /// Pushes the frame of a function that does the instruction's work, and whose result is the instruction's.
    #[inline(always)]
    pub(super) fn stand_in(self, function: &Obj<Function>, arguments: &[RawValue]) -> PyResult<&'a Instruction> {
        let arguments = unsafe { std::slice::from_raw_parts(arguments.as_ptr().cast(), arguments.len()) };
        push_frame(self.vm, function, None, Args::new(arguments), 0).map(Activation::position)
    }

    /// A signal that has arrived in native code is handled before the next instruction.
    #[inline(always)]
    pub(super) unsafe fn complete_call(self, result: Value) -> PyResult<&'a Instruction> {
        self.vm.poll().and_then(|()| unsafe { self.complete(result) })
    }

    #[inline(always)]
    unsafe fn expects(self, definition: &NativeDef) -> bool {
        unsafe { self.pc.site::<CallSite>() }.expected.get().is_some_and(|expected| std::ptr::eq(expected, definition))
    }

    /// Whether this calls the built-in function that the site has been specialised for.
    #[inline(always)]
    unsafe fn calls_expected(self) -> bool {
        unsafe {
            self.a().borrow().exact::<NativeFunction>().is_some_and(|function| self.expects(function.definition()))
                && self.frame.read(self.pc.site::<CallSite>().receiver).is_null()
                && (!self.pc.has(flag::A_OWNED) || (*self.a().pointer()).reference_count() > 1)
        }
    }
}

handlers! {
    /// For a Python function that takes just the arguments given.
    fn call<const N: usize>(m) {
        let (site, callee) = (m.pc.site::<CallSite>(), m.a().borrow());
        let Some(function) = callee.exact::<Function>() else { return m.defer(any_call::<ANY>) };
        let code = &**function.code.peek();
        let Some(unit) = Unit::existing(code) else { return m.defer(any_call::<ANY>) };
        let count = usize::from(!m.frame.read(site.receiver).is_null()) + exactly::<N, _>(&site.arguments).len();
        let (frame, top) = (Activation::new(m.vm.frames.top.get().cast()), m.vm.frames.top.get().wrapping_add(unit.frame_size));
        if count != unit.plain_arguments as usize || top > m.vm.frames.end.get() || m.vm.recursion_remaining.get() <= 0 {
            return m.defer(any_call::<ANY>);
        }
        m.vm.frames.top.set(top);
        m.frame.set_position(m.pc);
        frame.initialise(function, code, unit, 0);
        frame.link(m.vm);
        if !m.pc.has(flag::A_OWNED) {
            function.header().retain();
        }
        pass_arguments::<N>(site, m.frame, m.vm, unit)
    }

    /// Lists, tuples, strings and dicts all keep their length in the same place.
    fn call_len(m) {
        let source = *m.pc.site::<CallSite>().arguments.get_unchecked(0);
        let (sized, kind) = (m.frame.read(source), kind_of(&m.frame.read(source).borrow()));
        if !m.calls_expected() || kind & (seen::LIST | seen::TUPLE | seen::STR | seen::DICT) == 0 {
            m.pc.seen[0].set(m.pc.seen[0].get() & !seen::SAMPLED);
            return m.defer(any_call::<1>);
        }
        let length = *sized.pointer().byte_add(List::LENGTH_OFFSET).cast::<u64>();
        if !m.try_consume_source(source) {
            return m.defer(any_call::<1>);
        }
        m.observe(1, kind);
        m.try_consume(m.a(), flag::A_OWNED);
        m.finish(RawValue(length << 1 | 1))
    }

    fn observe_last_operand(m) {
        let sources = &m.pc.site::<OperationSite>().sources;
        note_subject(m.pc, m.frame, m.vm, m.frame.read(*sources.get_unchecked(sources.len() - 1)));
        if sources.len() == 1 { operation::<1>(m.pc, m.frame, m.vm) } else { operation::<ANY>(m.pc, m.frame, m.vm) }
    }

    fn observe_sliced(m) {
        let sources = &m.pc.site::<OperationSite>().sources;
        note_subject(m.pc, m.frame, m.vm, m.frame.read(*sources.get_unchecked(0)));
        if sources.len() == 3 { operation::<3>(m.pc, m.frame, m.vm) } else { operation::<ANY>(m.pc, m.frame, m.vm) }
    }

    fn call_isinstance(m) {
        if m.calls_expected() { check_instance(m.pc, m.frame, m.vm) } else { m.defer(any_call::<2>) }
    }

    fn call_native<const N: usize>(m) {
        let is_native = m.a().borrow().exact::<NativeFunction>().is_some() && m.frame.read(m.pc.site::<CallSite>().receiver).is_null();
        if is_native { run_native::<N>(m.pc, m.frame, m.vm) } else { m.defer(any_call::<N>) }
    }

    fn call_native_method<const N: usize>(m) {
        let (callee, receiver) = (m.a().borrow(), m.frame.read(m.pc.site::<CallSite>().receiver));
        let fits = |method: &Obj<MethodDescriptor>| crate::frame::is_object(receiver) && (*receiver.pointer()).class().is(method.owner());
        if callee.exact().is_some_and(fits) { run_native_method::<N>(m.pc, m.frame, m.vm) } else { m.defer(any_call::<N>) }
    }

    fn call_append(m) {
        let site = m.pc.site::<CallSite>();
        let receiver = m.frame.read(site.receiver);
        let is_expected = m.a().borrow().exact::<MethodDescriptor>().is_some_and(|method| m.expects(method.definition()));
        if !is_expected || receiver.is_null() || !items::has_room_to_append(receiver) || !m.try_consume_source(site.receiver) {
            return m.defer(any_call::<1>);
        }
        receiver.borrow().cast::<List>().push_into_room(Value::from_raw(m.frame.take(*site.arguments.get_unchecked(0))));
        m.try_consume(m.a(), flag::A_OWNED);
        if m.pc.has(flag::DISCARD) { m.next() } else { m.finish(Value::none().into_raw()) }
    }
}

#[inline(never)]
unsafe fn note_subject(pc: &Instruction, frame: Activation, vm: &Vm, subject: RawValue) {
    if !subject.is_null() {
        Machine { pc, frame, vm }.observe_subject(&*unsafe { subject.borrow() });
    }
}

/// The second half of `call`, which is apart so that neither needs more registers than it may overwrite.
#[inline(never)]
unsafe fn pass_arguments<const N: usize>(site: &CallSite, caller: Activation, vm: &Vm, unit: &Unit) -> RawValue {
    unsafe {
        let (frame, arguments) = (Activation::current(vm), exactly::<N, _>(&site.arguments));
        let first = unit.plain_arguments as usize - arguments.len();
        if first != 0 {
            *frame.register(0u16) = caller.take(site.receiver);
        }
        arguments.iter().enumerate().for_each(|(index, &source)| *frame.register(first + index) = caller.take(source));
        clear_registers(frame, unit.plain_arguments as usize, unit.variables as usize);
        Machine { pc: &*unit.first, frame, vm }.pass(&unit.start)
    }
}

/// Records what is being called and with what, and picks the handler for that.
#[inline(never)]
fn sample_call(m: Machine, callee: &Value, has_receiver: bool, arguments: &[Value]) {
    let site = unsafe { m.pc.site::<CallSite>() };
    let takes_just = |callee: &Value, count: usize| {
        let fits = |code: Ref<Code>| code.arg_count as usize == count && code.parameter_count() == code.arg_count;
        site.names.is_none() && callee.exact::<Function>().is_some_and(|function| fits(function.code.get()))
    };
    if takes_just(callee, usize::from(has_receiver) + arguments.len()) {
        m.specialise(counted!(call, arguments.len()));
        return m.observe(0, seen::FUNCTION);
    }
    let is_method =
        !has_receiver && callee.exact::<BoundMethod>().is_some_and(|it| takes_just(&it.function, 1 + arguments.len()));
    m.observe(0, seen::SAMPLED | if is_method { seen::METHOD } else { seen::OTHER });
    arguments.iter().for_each(|argument| m.observe(1, kind_of(argument)));
    arguments.first().inspect(|argument| m.observe_class(argument));
    let (function, method) = (callee.exact::<NativeFunction>(), callee.exact::<MethodDescriptor>());
    let definition = function.map(|function| function.definition()).or(method.map(|method| method.definition()));
    let identity = crate::call::identify_builtin(m.vm, callee).filter(|_| site.names.is_none());
    let is_plain = match (identity, arguments) {
        (Some(("dict", "get")), [key, ..]) => m.vm.hash_plainly(key).is_some(),
        _ => site.expected.get().is_none_or(|expected| definition.is_some_and(|it| std::ptr::eq(expected, it))),
    };
    if !is_plain {
        m.note_irregular();
    }
    let handler: Handler = match (identity, arguments) {
        _ if m.pc.seen[0].get() & seen::FUNCTION != 0 => return,
        (Some(("builtins", "len")), [_]) if m.pc.seen[1].get() & seen::OTHER == 0 => call_len,
        (Some(("builtins", "isinstance")), [_, _]) => call_isinstance,
        (Some(("list", "append")), [_]) if method.is_some() => call_append,
        _ if site.names.is_some() || arguments.len() > MAX_COUNTED => counted!(any_call, arguments.len()),
        _ if function.is_some() => counted!(call_native, arguments.len()),
        _ if method.is_some() => counted!(call_native_method, arguments.len()),
        _ => counted!(any_call, arguments.len()),
    };
    site.expected.set(definition);
    m.specialise(handler);
}

pub fn initial_operation(instruction: &Instruction) -> Handler {
    use krait_bytecode::Opcode::*;
    let site = unsafe { instruction.site::<OperationSite>() };
    match site.opcode {
        CallFunctionEx | MakeCell | WithExceptStart => operation::<ANY>,
        GetIter if !matches!(site.sources[0], Source::Constant(_)) => control::get_iterator,
        GetAwaitable if matches!(site.sources[0], Source::Owned(_)) => generators::get_awaitable,
        GetYieldFromIter | FormatSimple | LoadSuperAttr => observe_last_operand,
        BinarySlice => observe_sliced,
        _ => counted!(operation, site.sources.len()),
    }
}

steps! {
    fn any_call<const N: usize>(m) {
        let (site, callee) = (m.pc.site::<CallSite>(), m.operand(m.pc.source_a()));
        let receiver = m.operand(site.receiver);
        let first = (!receiver.0.is_null()).then(|| &*receiver);
        let begun = with_operands::<N, _>(m.frame, &site.arguments, |values| {
            if m.pc.seen[0].get() & seen::SAMPLED == 0 {
                sample_call(m, &callee, first.is_some(), values);
            }
            begin_call(m.vm, &callee, first, Args::with_names(values, site.names.as_ref().map(|names| &***names)))
        });
        drop((receiver, callee));
        match begun? {
            Begun::Finished(result) => m.complete_call(result),
            Begun::Pushed(frame) => Ok(frame.position()),
        }
    }

    fn check_instance(m) {
        let answer = with_operands::<2, _>(m.frame, &m.pc.site::<CallSite>().arguments, |values| {
            m.observe_class(&values[0]);
            m.vm.is_instance_plainly(&values[0], &values[1]).map_or_else(|| {
                m.note_irregular();
                m.vm.is_instance(&values[0], &values[1])
            }, Ok)
        });
        m.frame.consume(m.pc.source_a());
        m.complete(answer?.into())
    }

    fn run_native<const N: usize>(m) {
        let result = with_operands::<N, _>(m.frame, &m.pc.site::<CallSite>().arguments, |values| {
            let callee = m.a().borrow();
            (callee.cast::<NativeFunction>().definition().call)(m.vm, callee.cast::<NativeFunction>().receiver(), Args::new(values))
        });
        m.frame.consume(m.pc.source_a());
        m.complete_call(result?)
    }

    fn run_native_method<const N: usize>(m) {
        let site = m.pc.site::<CallSite>();
        let (call, receiver) = (m.a().borrow().cast::<MethodDescriptor>().definition().call, m.frame.read(site.receiver).borrow());
        let result = with_operands::<N, _>(m.frame, &site.arguments, |values| call(m.vm, &receiver, Args::new(values)));
        m.frame.consume(site.receiver);
        m.frame.consume(m.pc.source_a());
        m.complete_call(result?)
    }

    fn operation<const N: usize>(m) {
        let site = m.pc.site::<OperationSite>();
        m.observe(0, seen::OTHER);
        m.complete(with_operands::<N, _>(m.frame, &site.sources, |values| (site.operation)(m.vm, m.frame, site.arg, values))?)
    }
}
