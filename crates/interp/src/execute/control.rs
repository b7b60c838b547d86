//! Jumps, loops, and passing to compiled code.

use super::returns::deliver;
use super::*;
use crate::frame::kind;
use crate::generator::{self, Body};
use crate::observe;
use crate::sites::OperationSite;
use crate::tier::{self, EntryPoint};
use krait_runtime::class::slot;
use krait_runtime::types::{ListIterator, RangeIterator, TupleIterator};

impl Machine<'_> {
    #[inline(always)]
    unsafe fn next_of_range(self) -> RawValue {
        unsafe {
            let iterator = self.a().borrow();
            let Some(range) = iterator.exact::<RangeIterator>() else { return self.defer(any_for_iter) };
            match RawValue::from_int(range.next.get()) {
                _ if range.remaining.get() == 0 => self.go(self.ahead(self.pc.data as isize)),
                Some(number) => {
                    range.next.set(range.next.get().wrapping_add(range.step));
                    range.remaining.set(range.remaining.get() - 1);
                    self.finish(number)
                }
                None => self.defer(any_for_iter),
            }
        }
    }

    #[inline(always)]
    unsafe fn next_of_list(self) -> RawValue {
        unsafe {
            let iterator = self.a().borrow();
            let Some(iterator) = iterator.exact::<ListIterator>() else { return self.defer(any_for_iter) };
            match iterator
                .list
                .peek()
                .as_ref()
                .filter(|list| iterator.index.get() < list.len())
                .map(|list| &*list.items_pointer().add(iterator.index.get()))
            {
                Some(item) => {
                    iterator.index.set(iterator.index.get() + 1);
                    self.finish_with_copy(item.raw())
                }
                None => self.end_loop(&iterator.list),
            }
        }
    }

    /// Leaves a loop whose iterator has come to the end of the sequence in this field.
    #[inline(always)]
    unsafe fn end_loop<T>(self, sequence: &Field<Option<Ref<T>>>) -> RawValue {
        unsafe {
            cold_path();
            if !sequence.peek().as_ref().is_some_and(|sequence| sequence.header().release_unless_last()) {
                return self.defer(any_for_iter);
            }
            std::mem::forget(sequence.take());
            self.go(self.ahead(self.pc.data as isize))
        }
    }

    /// Counts a pass through an `Enter`, unless something is due there.
    #[inline(always)]
    fn try_pass(self, entry: &EntryPoint) -> bool {
        let is_clear = entry.countdown.get() > 0 && !self.vm.is_poll_due();
        if is_clear {
            entry.countdown.set(entry.countdown.get() - 1);
        }
        is_clear
    }

    #[inline(always)]
    pub(super) unsafe fn pass(self, entry: &EntryPoint) -> RawValue {
        unsafe { if self.try_pass(entry) { self.next() } else { self.defer(attend) } }
    }
}

handlers! {
    fn enter(m) {
        m.pass(m.pc.site())
    }

    fn jump(m) {
        let m = Machine { pc: m.ahead(m.pc.data as isize), ..m };
        if m.pc.op == Op::Enter { m.pass(m.pc.site()) } else { m.go(m.pc) }
    }

    /// A backward jump to a `for` over a range or a list goes on to that handler without another dispatch.
    fn choose_loop(m) {
        let (target, head) = (m.ahead(m.pc.data as isize), m.ahead(m.pc.data as isize + 1));
        m.specialise(match head.seen[0].get() {
            _ if target.op != Op::Enter || head.op != Op::ForIter => jump,
            seen::RANGE => repeat::<true>,
            seen::LIST => repeat::<false>,
            _ => jump,
        });
        m.defer(jump)
    }

    fn repeat<const IS_RANGE: bool>(m) {
        let m = Machine { pc: m.ahead(m.pc.data as isize), ..m };
        if !m.try_pass(m.pc.site()) {
            return m.defer(attend);
        }
        let m = Machine { pc: m.ahead(1), ..m };
        if IS_RANGE { m.next_of_range() } else { m.next_of_list() }
    }

    fn bool_branch(m) {
        match m.a().borrow().as_bool() {
            Some(truth) => m.branch(truth),
            None => m.defer(any_branch),
        }
    }

    fn int_branch(m) {
        if m.a().is_int() { m.branch(m.a().int() != 0) } else { m.defer(any_branch) }
    }

    /// For the kinds that it has seen, where their truth takes no call.
    fn object_branch(m) {
        let (condition, class) = (m.a().borrow(), m.a().borrow().header().map(|header| &raw const *header.class()));
        let Some(class) = class.map(|class| &*class) else { return m.defer(any_branch) };
        let (kind, truth) = match condition.exact::<List>() {
            Some(list) => (seen::LIST, !list.is_empty()),
            None if condition.is_none() => (seen::OTHER, false),
            None if let Some(text) = condition.exact::<Str>() => (seen::STR, !text.is_empty()),
            None if let Some(tuple) = condition.exact::<Tuple>() => (seen::TUPLE, !tuple.is_empty()),
            None if let Some(dict) = condition.exact::<Dict>() => (seen::DICT, !dict.is_empty()),
            None if let Some(truth) = condition.as_bool() => (seen::BOOL, truth),
            None if class.slot(slot::__bool__).is_none() && class.slot(slot::__len__).is_none() => (seen::OTHER, true),
            None => return m.defer(any_branch),
        };
        if m.pc.seen[0].get() & kind != 0 && m.try_consume(m.a(), flag::A_OWNED) { m.branch(truth) } else { m.defer(any_branch) }
    }

    fn for_range(m) {
        m.next_of_range()
    }

    fn for_list(m) {
        m.next_of_list()
    }

    fn for_tuple(m) {
        let iterator = m.a().borrow();
        let Some(iterator) = iterator.exact::<TupleIterator>() else { return m.defer(any_for_iter) };
        match iterator.tuple.peek().as_ref().and_then(|tuple| tuple.get(iterator.index.get())) {
            Some(item) => {
                iterator.index.set(iterator.index.get() + 1);
                m.finish_with_copy(item.raw())
            }
            None => m.end_loop(&iterator.tuple),
        }
    }
}

/// Goes on with the current frame after compiled code has left it unfinished.
pub unsafe fn after_compiled_code(vm: &Vm) -> &Instruction {
    unsafe {
        match vm.pending_exception.take() {
            Some(error) => unwind::unwind(vm, error),
            None => Activation::current(vm).position(),
        }
    }
}

/// Interprets the rest of the current frame for compiled code that called it.
pub unsafe extern "C" fn finish_in_interpreter(vm: &Vm) -> RawValue {
    unsafe {
        let frame = Activation::current(vm);
        frame.set_extra(frame.extra() | kind::ENTRY);
        let next = after_compiled_code(vm);
        dispatch::interpret(next, Activation::current(vm), vm)
    }
}

steps! {
    fn attend(m) {
        let entry: &EntryPoint = m.pc.site();
        m.vm.poll()?;
        if observe::is_on(m.vm) {
            // A generator's prologue has no events, and it may run unobserved.
            let is_prologue = std::ptr::eq(m.pc, m.frame.unit().first) && generator::is_made_by(m.frame.code());
            let has_resumed = !std::ptr::eq(m.pc, m.frame.unit().first) && matches!(m.ahead(-1).op, Op::Yield | Op::MakeGenerator);
            return Ok((!is_prologue).then(|| m.cross(!has_resumed)).flatten().unwrap_or(m.ahead(1)));
        }
        if !entry.has_code() && entry.countdown.get() <= 0 {
            entry.countdown.set(i32::MAX);
            tier::compiler(m.vm).inspect(|compiler| (compiler.compile)(m.vm, m.frame, entry));
        }
        // Whatever the poll ran may have asked for the frame's object, and code that starts a frame assumes there is none.
        if m.frame.extra() > kind::MASK && std::ptr::eq(m.pc, m.frame.unit().first) {
            return Ok(m.ahead(1));
        }
        let (kind, generator) = (m.frame.extra(), m.frame.is(kind::GENERATOR).then(|| generator::body_of(m.frame)));
        let Some(result) = entry.launch(m.vm, m.frame) else { return Ok(m.ahead(1)) };
        let Some(mut value) = Value::from_nullable(result) else { return Ok(after_compiled_code(m.vm)) };
        if kind & kind::CONSTRUCTOR != 0 {
            let start = m.frame.pointer().cast::<RawValue>().sub(1);
            let result = std::mem::replace(&mut value, Value::from_raw(*start));
            m.vm.frames.top.set(start.cast());
            if let Err(error) = m.vm.check_init_result(&result) {
                return Ok(unwind::fail(m.vm, kind, error));
            }
        }
        Ok(deliver(m.vm, kind, value, generator.is_some_and(Body::is_suspended)))
    }

    fn any_branch(m) {
        let condition = m.operand(m.pc.source_a());
        m.observe_first(&condition);
        match m.pc.seen[0].get() {
            seen::BOOL => m.specialise(bool_branch),
            seen::INT => m.specialise(int_branch),
            _ => m.specialise(object_branch),
        }
        Ok(m.ahead(if m.vm.is_true(&condition)? == m.pc.has(flag::WHEN_TRUE) { m.pc.dst as isize } else { 1 }))
    }

    fn get_iterator(m) {
        let iterable = Value::from_raw(m.frame.take(m.pc.site::<OperationSite>().sources[0]));
        m.observe_subject(&iterable);
        m.complete(match iterable.is_exactly::<List>() {
            true => Ref::new(m.vm, ListIterator { index: 0.into(), list: iterable.into_ref().ok().into() }).into(),
            false => m.vm.iter(&iterable).inspect(|_| drop(iterable))?,
        })
    }

    /// For a loop whose iterators are of no kind that has a handler.
    fn for_other(m) {
        match m.vm.next(&m.a().borrow())? {
            Some(item) => m.complete(item),
            None => Ok(m.ahead(m.pc.data as isize)),
        }
    }

    fn any_for_iter(m) {
        let iterator = m.a().borrow();
        if let Some(body) = iterator.exact::<generator::Generator>().map(|generator| &generator.body).filter(|body| body.is_suspended()) {
            m.observe(0, seen::GENERATOR);
            m.specialise(generators::for_generator);
            if body.inner_generator().is_none() {
                return body.enter(m.vm, Value::none(), 0);
            }
            return match body.resume(m.vm, Ok(Value::none()))? {
                generator::Outcome::Yielded(item) => m.complete(item),
                generator::Outcome::Returned(_) => Ok(m.ahead(m.pc.data as isize)),
            };
        }
        let (kind, handler): (u8, Handler) = match iterator.class() {
            class if class.is(RangeIterator::class()) => (seen::RANGE, for_range),
            class if class.is(ListIterator::class()) => (seen::LIST, for_list),
            class if class.is(TupleIterator::class()) => (seen::TUPLE, for_tuple),
            class if class.is(generator::Generator::class()) => (seen::GENERATOR, any_for_iter),
            _ => {
                m.observe_class(&iterator);
                (seen::OTHER, for_other)
            }
        };
        m.observe(0, kind);
        m.specialise(handler);
        match m.vm.next(&iterator)? {
            Some(item) => m.complete(item),
            None => Ok(m.ahead(m.pc.data as isize)),
        }
    }
}
