//! Attributes and globals.

use super::*;
use crate::frame::retain;
use crate::sites::{Access, AttributeSite, GlobalSite};

/// The cached attribute, if reading it takes no more than a few loads.
#[inline(always)]
unsafe fn read_directly(m: Machine) -> Option<(RawValue, bool)> {
    unsafe {
        let (site, receiver) = (m.pc.site::<AttributeSite>(), m.a());
        let entry = site.entry_for(&receiver.borrow()).filter(|_| receiver.is_pointer())?;
        let searches_dict = matches!(entry.access, Access::Method | Access::Plain) && entry.word != 0;
        if searches_dict { None } else { site.read(&entry, &receiver.borrow()) }
    }
}

/// Whether the frame's local names are its globals.
#[inline(always)]
unsafe fn is_at_module_level(m: Machine) -> bool {
    unsafe { *m.frame.register(m.frame.code().local_names.len()) == m.frame.as_ref().globals().as_value().raw() }
}

handlers! {
    fn load_attribute(m) {
        match read_directly(m) {
            Some((value, false)) if m.try_consume(m.a(), flag::A_OWNED) => m.finish(retain(value)),
            _ => m.defer(any_load_attribute),
        }
    }

    fn load_method(m) {
        let (callee, receiver) = match read_directly(m) {
            Some((method, true)) => (method, m.frame.take(m.pc.source_a())),
            Some((value, false)) if m.try_consume(m.a(), flag::A_OWNED) => (value, RawValue::NULL),
            _ => return m.defer(any_load_attribute),
        };
        *m.frame.register(m.pc.dst) = retain(callee);
        *m.frame.register(m.pc.c) = receiver;
        m.next()
    }

    fn store_attribute(m) {
        let receiver = m.a();
        let entry = m.pc.site::<AttributeSite>().entry_for(&receiver.borrow()).filter(|_| receiver.is_pointer());
        let entry = entry.filter(|_| !m.pc.has(flag::A_OWNED) || (*receiver.pointer()).reference_count() > 1);
        let value = || if m.pc.has(flag::B_OWNED) { m.b::<false>() } else { retain(m.b::<false>()) };
        let Some(old) = entry.and_then(|entry| AttributeSite::write(&entry, &*receiver.pointer(), value)) else {
            return m.defer(any_store_attribute);
        };
        m.try_consume(receiver, flag::A_OWNED);
        m.replaced(old)
    }

    fn load_global<const IS_LOCAL: bool>(m) {
        let cell = m.pc.site::<GlobalSite>().cell_for(m.frame.as_ref().globals());
        match cell.and_then(|cell| cell.place.get().as_ref()) {
            Some(&value) if !IS_LOCAL || is_at_module_level(m) => m.finish(retain(value)),
            _ => m.defer(any_load_global),
        }
    }

    fn store_global(m) {
        let cell = m.pc.site::<GlobalSite>().cell_for(m.frame.as_ref().globals());
        match cell.and_then(|cell| cell.writable_place.get().as_mut()) {
            Some(place) if m.pc.c == 0 || is_at_module_level(m) => {
                release_and_go_on(m.pc, m.frame, m.vm, std::mem::replace(place, m.frame.take(m.pc.source_a())))
            }
            _ => m.defer(any_store_global),
        }
    }
}

steps! {
    fn any_load_attribute(m) {
        let (receiver, for_call) = (m.operand(m.pc.source_a()), m.pc.op == Op::LoadMethod);
        let (value, is_method) = m.pc.site::<AttributeSite>().load(m.vm, &receiver, for_call)?;
        let bound = if is_method { retain(receiver.0) } else { RawValue::NULL };
        drop(receiver);
        if for_call {
            *m.frame.register(m.pc.c) = bound;
        }
        m.complete(value)
    }

    fn any_store_attribute(m) {
        let (value, receiver) = (m.operand(m.pc.source_b()), m.operand(m.pc.source_a()));
        m.pc.site::<AttributeSite>().store(m.vm, &receiver, &value)?;
        Ok(m.ahead(1))
    }

    fn any_load_global(m) {
        m.complete(m.pc.site::<GlobalSite>().load(m.vm, m.frame, m.pc.c != 0)?)
    }

    fn any_store_global(m) {
        m.pc.site::<GlobalSite>().store(m.vm, m.frame, m.pc.c != 0, &m.operand(m.pc.source_a()))?;
        Ok(m.ahead(1))
    }
}
