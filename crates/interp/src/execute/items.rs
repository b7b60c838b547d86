//! Subscripts, and building and unpacking sequences.

use super::*;
use crate::frame::retain;
use crate::sites::{OperationSite, UnpackSite};

/// The items of an exact list or tuple.
#[inline(always)]
unsafe fn items_of<'a, const IS_LIST: bool>(container: RawValue) -> Option<&'a [RawValue]> {
    unsafe {
        let container = container.borrow();
        Some(if IS_LIST {
            let list = container.exact::<List>()?;
            std::slice::from_raw_parts(list.as_slice().as_ptr().cast(), list.len())
        } else {
            let tuple = container.exact::<Tuple>()?;
            std::slice::from_raw_parts(tuple.as_ptr().cast(), tuple.len())
        })
    }
}

#[inline(always)]
fn position(key: RawValue, length: usize) -> Option<usize> {
    let index = if key.int() < 0 { key.int() + length as i64 } else { key.int() } as usize;
    (key.is_int() && index < length).then_some(index)
}

handlers! {
    fn get_item<const IS_LIST: bool, const IS_CONSTANT: bool>(m) {
        let item = items_of::<IS_LIST>(m.a()).and_then(|items| items.get(position(m.b::<IS_CONSTANT>(), items.len())?));
        match item {
            Some(&item) if m.try_consume(m.a(), flag::A_OWNED) => m.finish(retain(item)),
            _ => m.defer(any_get_item),
        }
    }

    fn set_list_item<const IS_CONSTANT: bool>(m) {
        let container = m.a();
        let index = items_of::<true>(container).and_then(|items| position(m.b::<IS_CONSTANT>(), items.len()));
        match index {
            Some(index) if (*container.pointer()).is_private() && m.try_consume(container, flag::A_OWNED) => {
                let items = container.borrow().cast::<List>().items_pointer().cast::<RawValue>();
                let old = items.add(index).replace(m.frame.take(m.pc.source_c()));
                m.replaced(old)
            }
            _ => m.defer(any_set_item),
        }
    }
}

/// One value for each of `count` targets; the starred one gets a list.
pub fn unpack_items(vm: &Vm, iterable: &Value, count: usize, star: Option<usize>) -> PyResult<Vec<Value>> {
    let items = vm.iterate(iterable);
    let mut items = items.map_err(|error| match error.is::<TypeError>() && !vm.is_iterable(iterable) {
        true => error!(vm, TypeError, "cannot unpack non-iterable {} object", iterable.type_name()),
        false => error,
    })?;
    let mut values = items.by_ref().take(star.unwrap_or(count)).collect::<PyResult<Vec<_>>>()?;
    let Some(before) = star else {
        if values.len() < count {
            raise!(vm, ValueError, "not enough values to unpack (expected {count}, got {})", values.len());
        }
        if items.next().transpose()?.is_none() {
            return Ok(values);
        }
        let is_sized = iterable.is_exactly::<List>() || iterable.is_exactly::<Tuple>() || iterable.is_exactly::<Dict>();
        let got = if is_sized { format!(", got {}", vm.len(iterable)?) } else { String::new() };
        raise!(vm, ValueError, "too many values to unpack (expected {count}{got})");
    };
    let mut rest = if values.len() < before { Vec::new() } else { items.collect::<PyResult<Vec<_>>>()? };
    if values.len() + rest.len() < count - 1 {
        raise!(
            vm,
            ValueError,
            "not enough values to unpack (expected at least {}, got {})",
            count - 1,
            values.len() + rest.len()
        );
    }
    let after = rest.split_off(rest.len() - (count - 1 - before));
    values.push(List::from_items(vm, rest)?.into());
    values.extend(after);
    Ok(values)
}

steps! {
    fn any_get_item(m) {
        let (container, key) = (m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        let (is_new, kind) = (m.pc.seen[0].get() == 0, m.observe_first(&container));
        m.observe(1, kind_of(&key));
        match (kind, m.pc.has(flag::B_CONSTANT)) {
            _ if !is_new || !key.0.is_int() => {}
            (seen::LIST, false) => m.specialise(get_item::<true, false>),
            (seen::LIST, true) => m.specialise(get_item::<true, true>),
            (seen::TUPLE, false) => m.specialise(get_item::<false, false>),
            (seen::TUPLE, true) => m.specialise(get_item::<false, true>),
            _ => {}
        }
        let result = m.vm.getitem(&container, &key);
        drop((key, container));
        m.complete(result?)
    }

    fn any_set_item(m) {
        let [value, container, key] = [m.pc.source_c(), m.pc.source_a(), m.pc.source_b()].map(|source| m.operand(source));
        m.observe_first(&container);
        m.observe(1, kind_of(&key));
        if m.pc.seen[0].get() & !seen::REPLACED_OBJECT == seen::LIST && key.0.is_int() {
            m.specialise(if m.pc.has(flag::B_CONSTANT) { set_list_item::<true> } else { set_list_item::<false> });
        }
        m.vm.setitem(&container, &key, &value)?;
        Ok(m.ahead(1))
    }

    fn build_tuple(m) {
        let sources = &m.pc.site::<OperationSite>().sources;
        m.complete(m.vm.new_tuple(sources.iter().map(|&source| Value::from_nullable(m.frame.take(source)).unwrap_or_default())).into())
    }

    fn append(m) {
        let item = Value::from_raw(m.frame.take(m.pc.source_b()));
        m.a().borrow().downcast::<List>().ok_or_else(|| error!(m.vm, SystemError, "not a list"))?.push(m.vm, item)?;
        Ok(m.ahead(1))
    }

    fn unpack(m) {
        let UnpackSite { destinations, star } = m.pc.site();
        let iterable = Value::from_raw(m.frame.take(m.pc.source_a()));
        m.observe(0, kind_of(&iterable));
        let has_room = |length: usize| length == destinations.len() && star.is_none();
        let deliver = |(&destination, item): (_, Value)| m.frame.store(destination, item.into_raw());
        match (iterable.exact::<Tuple>(), iterable.exact::<List>()) {
            (Some(tuple), _) if has_room(tuple.len()) => destinations.iter().zip(tuple.iter().cloned()).for_each(deliver),
            // A store can run code that changes the list.
            (_, Some(list)) if has_room(list.len()) => destinations.iter().zip(list.to_tuple(m.vm)?.iter().cloned()).for_each(deliver),
            _ => destinations.iter().zip(unpack_items(m.vm, &iterable, destinations.len(), *star)?).for_each(deliver),
        }
        Ok(m.ahead(1))
    }
}
