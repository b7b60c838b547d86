//! Switching to and from generators.

use super::returns::deliver;
use super::*;
use crate::frame::kind;
use crate::generator::{self, Body, Generator, Outcome};

impl Machine<'_> {
    /// Whether the suspended frame can be entered as it is, by a handler that runs no other code.
    #[inline(always)]
    fn can_enter(self, body: &Body) -> bool {
        body.is_suspended() && self.vm.recursion_remaining.get() > 0 && body.frame().position().has(flag::DISCARD)
    }

    /// Resumes a frame that discards what it is sent.
    #[inline(always)]
    unsafe fn enter(self, body: &Body) -> RawValue {
        self.frame.set_position(self.pc);
        let frame = body.activate_unchecked(self.vm, 0);
        unsafe {
            let m = Machine { pc: &*std::ptr::from_ref(frame.position()).add(1), frame, vm: self.vm };
            m.pass(m.pc.site())
        }
    }
}

handlers! {
    fn for_generator(m) {
        match m.a().borrow().exact::<Generator>() {
            Some(generator) if m.can_enter(&generator.body) => m.enter(&generator.body),
            _ => m.defer(control::any_for_iter),
        }
    }

    /// A coroutine that has not started is its own iterator. The operand is a temporary.
    fn get_awaitable(m) {
        let awaited = m.frame.read(*m.pc.site::<crate::sites::OperationSite>().sources.get_unchecked(0));
        match awaited.borrow().exact::<generator::Coroutine>() {
            Some(coroutine) if coroutine.body.state.get() == generator::State::Created => {
                m.observe(0, seen::GENERATOR);
                m.finish(awaited)
            }
            _ => m.defer(calls::operation::<1>),
        }
    }

    fn send(m) {
        match Body::of_delegate(&m.a().borrow()) {
            Some(body) if m.can_enter(body) && m.frame.read(m.pc.source_b()).borrow().is_none() => {
                m.observe(0, seen::GENERATOR);
                m.enter(body)
            }
            _ => m.defer(any_send),
        }
    }

    fn yield_value(m) {
        let value = m.frame.take(m.pc.source_b());
        m.frame.set_position(m.pc);
        generator::body_of(m.frame).suspend(m.vm);
        if m.frame.is(kind::ENTRY) {
            return value;
        }
        let frame = Activation::current(m.vm);
        Machine { pc: frame.position(), frame, vm: m.vm }.finish(value)
    }
}

steps! {
    fn any_send(m) {
        let (receiver, sent) = (m.a().borrow(), Value::from_raw(m.frame.take(m.pc.source_b())));
        m.observe(0, seen::OTHER);
        if let Some(body) = Body::of_delegate(&receiver).filter(|body| body.accepts(&sent) && body.inner_generator().is_none()) {
            return body.enter(m.vm, sent, 0);
        }
        match generator::send(m.vm, &receiver, sent)? {
            Outcome::Yielded(value) => m.complete(value),
            Outcome::Returned(value) => m.complete(value).map(|_| m.ahead(m.pc.data as isize)),
        }
    }

    fn make_generator(m) {
        let kind = m.frame.extra();
        if kind & kind::CONSTRUCTOR != 0 {
            raise!(m.vm, TypeError, "__init__() should return None, not '{}'", generator::class_for(m.frame.code()).name());
        }
        Ok(deliver(m.vm, kind, generator::create(m.vm, m.frame)?, false))
    }
}
