//! Attributes and globals.

use super::*;
use crate::frame::retain;
use crate::sites::{Access, AttributeSite, CacheEntry, GlobalSite, word_at};
use krait_runtime::class::Glimpse;
use krait_runtime::object::Header;

impl<'a> Machine<'a> {
    #[inline(always)]
    unsafe fn receiver(self) -> Option<&'a Header> {
        unsafe { self.a().is_pointer().then(|| &*self.a().pointer()) }
    }

    /// The receiver and the site's first entry, if that is for the receiver's class and of this kind.
    #[inline(always)]
    unsafe fn first_entry(self, access: Access) -> Option<(&'a Header, &'a CacheEntry)> {
        unsafe {
            let (object, entry) = (self.receiver()?, &*self.pc.site::<AttributeSite>().first.as_ptr());
            (entry.version == object.class().current_version() && entry.access == access).then_some((object, entry))
        }
    }

    /// The same for any of the site's other entries.
    #[inline(always)]
    unsafe fn later_entry(self, access: Access) -> Option<(&'a Header, &'a CacheEntry)> {
        unsafe {
            let object = self.receiver()?;
            let entry = &*self.pc.site::<AttributeSite>().later_way(object.class().current_version())?.as_ptr();
            (entry.access == access).then_some((object, entry))
        }
    }

    #[inline(always)]
    unsafe fn entry<const IS_FIRST: bool>(self, access: Access) -> Option<(&'a Header, &'a CacheEntry)> {
        unsafe { if IS_FIRST { self.first_entry(access) } else { self.later_entry(access) } }
    }
}

/// Ends a load from `receiver`.
#[inline(always)]
unsafe fn complete_load(
    m: Machine<'_>,
    receiver: Operand,
    (value, is_method): (Value, bool),
) -> PyResult<&Instruction> {
    unsafe {
        let bound = if is_method { retain(receiver.0) } else { RawValue::NULL };
        drop(receiver);
        if m.pc.op == Op::LoadMethod {
            *m.frame.register(m.pc.c) = bound;
        }
        m.complete(value)
    }
}

/// The cached attribute, if reading it takes no more than a few loads.
#[inline(always)]
unsafe fn read_directly(m: Machine) -> Option<(RawValue, bool)> {
    unsafe {
        let (site, receiver) = (m.pc.site::<AttributeSite>(), m.a());
        let entry =
            Some(receiver).filter(|receiver| receiver.is_pointer()).and_then(|_| site.entry_for(&receiver.borrow()))?;
        let searches_dict = matches!(entry.access, Access::Method | Access::Plain) && entry.word != 0;
        if searches_dict { None } else { site.read(&entry, &receiver.borrow()) }
    }
}

/// Whether the frame's local names are its globals.
#[inline(always)]
unsafe fn is_at_module_level(m: Machine) -> bool {
    unsafe { *m.frame.register(m.frame.code().local_names().len()) == m.frame.as_ref().globals().as_value().raw() }
}

handlers! {
    /// From a variable to a temporary, which leaves nothing to release.
    fn load_own_slot(m) {
        match m.first_entry(Access::Slot).map(|(object, entry)| *word_at(object, entry.offset)) {
            Some(value) if !value.is_null() => {
                *m.frame.register(m.pc.dst) = value.borrow().clone().into_raw();
                m.next()
            }
            _ => m.defer(load_slot::<false>),
        }
    }

    fn load_slot<const IS_FIRST: bool>(m) {
        match m.entry::<IS_FIRST>(Access::Slot).map(|(object, entry)| *word_at(object, entry.offset)) {
            Some(value) if !value.is_null() && m.try_consume(m.a(), flag::A_OWNED) => m.finish_with_copy(value),
            _ => m.defer(if IS_FIRST { load_slot::<false> } else { load_attribute }),
        }
    }

    fn load_plain_method<const IS_FIRST: bool>(m) {
        let Some((_, entry)) = m.entry::<IS_FIRST>(Access::Method).filter(|(_, entry)| entry.word == 0) else {
            return m.defer(if IS_FIRST { load_plain_method::<false> } else { load_method });
        };
        (*entry.value.pointer()).retain();
        *m.frame.register(m.pc.c) = m.frame.take(m.pc.source_a());
        *m.frame.register(m.pc.dst) = entry.value;
        m.next()
    }

    fn store_slot<const IS_FIRST: bool>(m) {
        let entry = m.entry::<IS_FIRST>(Access::Slot).filter(|(object, _)| !m.pc.has(flag::A_OWNED) || object.reference_count() > 1);
        let Some(old) = entry.and_then(|(object, entry)| AttributeSite::write(entry, object, || m.frame.take(m.pc.source_b()))) else {
            return m.defer(if IS_FIRST { store_slot::<false> } else { any_store_attribute });
        };
        m.try_consume(m.a(), flag::A_OWNED);
        m.replaced(old)
    }

    fn load_from_class(m) {
        match m.first_entry(Access::OfClass) {
            Some((class, entry)) if m.a().borrow().cast::<Type>().current_version() == entry.offset && (!m.pc.has(flag::A_OWNED) || class.release_unless_last()) => {
                m.finish_with_copy(entry.value)
            }
            _ => m.defer(load_attribute),
        }
    }

    fn load_attribute(m) {
        match read_directly(m) {
            Some((value, false)) if m.try_consume(m.a(), flag::A_OWNED) => m.finish_with_copy(value),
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

    fn load_global<const IS_LOCAL: bool>(m) {
        let cell = m.pc.site::<GlobalSite>().cell_for(m.frame.as_ref().globals());
        match cell.and_then(|cell| cell.place.get().as_ref()) {
            Some(&value) if !IS_LOCAL || is_at_module_level(m) => m.finish_with_copy(value),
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
        let site = m.pc.site::<AttributeSite>();
        if let Some(entry) = site.entry_for(&receiver).filter(|entry| entry.access == Access::Property && !for_call) {
            return m.stand_in(entry.value.borrow().cast(), &[receiver.0]);
        }
        let found = site.load(m.vm, &receiver, for_call)?;
        match (site.first.get().access, for_call) {
            _ if site.is_megamorphic() && !receiver.is_a::<Type>() && !receiver.is_exactly::<Module>() => m.specialise(load_from_any_class),
            (Access::Slot | Access::Method, _) => {}
            (_, true) => m.specialise(load_method),
            (Access::OfClass, false) => m.specialise(load_from_class),
            (_, false) => m.specialise(load_attribute),
        }
        complete_load(m, receiver, found)
    }

    /// For a site that has met too many classes for its own cache.
    fn load_from_any_class(m) {
        let (receiver, name) = (m.operand(m.pc.source_a()), &m.pc.site::<AttributeSite>().name);
        let found = match m.pc.op {
            Op::LoadMethod => m.vm.load_method(&receiver, name)?,
            _ => match m.vm.glimpse_attribute(&receiver, name) {
                Some(Glimpse::Value(value)) => (value.borrow().clone(), false),
                Some(Glimpse::Property(getter)) => return m.stand_in(getter.borrow().cast(), &[receiver.0]),
                _ => (m.vm.getattr(&receiver, name)?, false),
            },
        };
        complete_load(m, receiver, found)
    }

    fn any_store_attribute(m) {
        let (value, receiver) = (m.operand(m.pc.source_b()), m.operand(m.pc.source_a()));
        m.pc.site::<AttributeSite>().store(m.vm, &receiver, &value)?;
        Ok(m.ahead(1))
    }

    fn any_load_global(m) {
        let (site, is_local) = (m.pc.site::<GlobalSite>(), m.pc.c != 0);
        // Most of a module's body runs once, and needs no cells.
        let wants_cell = !is_local || m.pc.seen[0].replace(seen::OTHER) != 0;
        m.complete(site.load(m.vm, m.frame, is_local, wants_cell)?)
    }

    fn any_store_global(m) {
        m.pc.site::<GlobalSite>().store(m.vm, m.frame, m.pc.c != 0, &m.operand(m.pc.source_a()))?;
        Ok(m.ahead(1))
    }
}
