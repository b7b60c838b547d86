//! Subscripts, and building and unpacking sequences.

use super::*;
use crate::frame::retain;
use crate::instruction::Destination;
use crate::sites::{OperationSite, UnpackSite};
use krait_runtime::class::slot;
use smallvec::SmallVec;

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

/// Whether an item can be added to the object, which is not null, just by storing it.
#[inline(always)]
pub unsafe fn has_room_to_append(list: RawValue) -> bool {
    unsafe { list.borrow() }
        .exact::<List>()
        .is_some_and(|list| list.len() < list.capacity() && list.header().is_private())
}

/// The address of an item of an array of doubles.
#[inline(always)]
unsafe fn double_at(container: RawValue, key: RawValue) -> Option<*mut f64> {
    let items = PackedItems::doubles(&*unsafe { container.borrow() })?;
    Some(items.cast::<f64>().wrapping_add(position(key, items.len())?))
}

/// The special method, if the container's class has one written in Python.
#[inline(always)]
fn python_method(vm: &Vm, container: &Value, name: &Str) -> Option<Ref<Function>> {
    Some(container.class()).filter(|class| class.is_heap_type())?.lookup(vm, name)?.into_ref().ok()
}

/// `container[key]`. It records a dict for which that is not plain.
#[inline(always)]
fn subscript(m: Machine, container: &Value, key: &Value) -> PyResult {
    if let Some(dict) = Dict::with_own(container, slot::__getitem__) {
        match dict.get_plainly(m.vm, key).flatten() {
            Some(value) => return Ok(unsafe { value.borrow() }.clone()),
            None => m.note_irregular(),
        }
    }
    m.vm.getitem(container, key)
}

pub fn initial_build_tuple(instruction: &Instruction) -> Handler {
    calls::counted!(build_tuple, unsafe { instruction.site::<OperationSite>() }.sources.len())
}

handlers! {
    fn get_double<const IS_CONSTANT: bool>(m) {
        match double_at(m.a(), m.b::<IS_CONSTANT>()).and_then(|item| RawValue::from_float(item.read_unaligned())) {
            Some(item) if m.try_consume(m.a(), flag::A_OWNED) => m.finish(item),
            _ => m.defer(any_get_item),
        }
    }

    fn set_double<const IS_CONSTANT: bool>(m) {
        let value = m.frame.get(m.pc.c);
        match double_at(m.a(), m.b::<IS_CONSTANT>()) {
            Some(item) if value.is_float() && m.try_consume(m.a(), flag::A_OWNED) => {
                item.write_unaligned(value.float());
                m.next()
            }
            _ => m.defer(any_set_item),
        }
    }

    fn append(m) {
        if !has_room_to_append(m.a()) {
            return m.defer(any_append);
        }
        m.a().borrow().cast::<List>().push_into_room(Value::from_raw(m.frame.take(m.pc.source_b())));
        m.next()
    }

    /// While no store destroys anything, nothing can change the sequence.
    fn unpack<const IS_LIST: bool>(m) {
        let (destinations, sequence) = (&m.pc.site::<UnpackSite>().destinations, m.a());
        let Some(items) = items_of::<IS_LIST>(sequence).filter(|items| items.len() == destinations.len()) else {
            return m.defer(any_unpack);
        };
        if !m.pc.has(flag::A_OWNED) {
            (*sequence.pointer()).retain();
        }
        for (index, &destination) in destinations.iter().enumerate() {
            let place = match destination {
                Destination::Variable(register) => {
                    let old = m.frame.get(register);
                    if !try_release(old) {
                        return unpack_rest(m.pc, m.frame, m.vm, sequence, index);
                    }
                    m.frame.register(register)
                }
                Destination::Temporary(register) => m.frame.register(register),
                Destination::Discard => continue,
            };
            *place = retain(*items.get_unchecked(index));
        }
        if (*sequence.pointer()).release_unless_last() { m.next() } else { release_and_go_on(m.pc, m.frame, m.vm, sequence) }
    }

    fn get_item<const IS_LIST: bool, const IS_CONSTANT: bool>(m) {
        let item = items_of::<IS_LIST>(m.a()).and_then(|items| items.get(position(m.b::<IS_CONSTANT>(), items.len())?));
        match item {
            Some(&item) if m.try_consume(m.a(), flag::A_OWNED) => m.finish_with_copy(item),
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

/// Goes on with `unpack` from the item whose store destroys something.
#[inline(never)]
unsafe fn unpack_rest(pc: &Instruction, frame: Activation, vm: &Vm, sequence: RawValue, from: usize) -> RawValue {
    #[inline(never)]
    unsafe fn store(pc: &Instruction, frame: Activation, vm: &Vm, sequence: RawValue, from: usize) {
        frame.set_position(pc);
        unsafe {
            let sequence = Value::from_raw(sequence);
            let items = krait_runtime::heap::insist(vm, || Tuple::from_iterable(vm, &sequence));
            let targets = pc.site::<UnpackSite>().destinations.iter().zip(items.iter());
            targets.skip(from).for_each(|(&destination, item)| frame.store(destination, retain(item.raw())));
        }
    }
    unsafe {
        store(pc, frame, vm, sequence, from);
        Machine { pc, frame, vm }.next()
    }
}

/// One value for each of `count` targets; the starred one gets a list.
pub fn unpack_items(vm: &Vm, iterable: &Value, count: usize, star: Option<usize>) -> PyResult<SmallVec<[Value; 4]>> {
    let items = vm.iterate(iterable);
    let mut items = items.map_err(|error| match error.is::<TypeError>() && !vm.is_iterable(iterable) {
        true => error!(vm, TypeError, "cannot unpack non-iterable {} object", iterable.type_name()),
        false => error,
    })?;
    let mut values = SmallVec::new();
    for item in items.by_ref().take(star.unwrap_or(count)) {
        values.push(item?);
    }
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
    let rest = if values.len() < before { List::new(vm) } else { items.into_list()? };
    let Some(kept) = (values.len() + rest.len()).checked_sub(count - 1) else {
        let (least, got) = (count - 1, values.len() + rest.len());
        raise!(vm, ValueError, "not enough values to unpack (expected at least {least}, got {got})");
    };
    values.push(rest.to_value());
    values.extend((kept..rest.len()).rev().filter_map(|position| rest.remove_at(vm, position)));
    values[before + 1..].reverse();
    Ok(values)
}

steps! {
    fn get_by_method(m) {
        let (container, key) = (m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        if let Some(method) = python_method(m.vm, &container, name!(m.vm, "__getitem__")) {
            return m.stand_in(&method, &[container.0, key.0]);
        }
        m.specialise(any_get_item);
        let result = m.vm.getitem(&container, &key);
        drop((key, container));
        m.complete(result?)
    }

    /// For a site that has only seen dicts.
    fn get_entry(m) {
        let (container, key) = (m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        if !container.is_exactly::<Dict>() {
            m.specialise(any_get_item);
        }
        let result = subscript(m, &container, &key);
        drop((key, container));
        m.complete(result?)
    }

    /// For a site that has only seen strings.
    fn get_character(m) {
        let (container, key) = (m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        let character = container.exact::<Str>().and_then(|text| m.vm.character_plainly(text, &key));
        let result = character.map(Value::from).map_or_else(|| {
            m.specialise(any_get_item);
            m.vm.getitem(&container, &key)
        }, Ok);
        drop((key, container));
        m.complete(result?)
    }

    fn any_get_item(m) {
        let (container, key) = (m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        let kind = m.observe_first(&container);
        m.observe(1, kind_of(&key));
        if let Some(method) = python_method(m.vm, &container, name!(m.vm, "__getitem__")) {
            m.specialise(get_by_method);
            return m.stand_in(&method, &[container.0, key.0]);
        }
        match (kind, m.pc.has(flag::B_CONSTANT)) {
            (seen::DICT, _) if m.pc.seen[0].get() == kind => m.specialise(get_entry),
            _ if !key.0.is_int() => {}
            (seen::STR, _) if m.pc.seen[0].get() == kind => m.specialise(get_character),
            (seen::LIST, false) => m.specialise(get_item::<true, false>),
            (seen::LIST, true) => m.specialise(get_item::<true, true>),
            (seen::TUPLE, false) => m.specialise(get_item::<false, false>),
            (seen::TUPLE, true) => m.specialise(get_item::<false, true>),
            (_, is_constant) if PackedItems::doubles(&container).is_some() => {
                m.specialise(if is_constant { get_double::<true> } else { get_double::<false> });
            }
            _ => {}
        }
        let result = subscript(m, &container, &key);
        drop((key, container));
        m.complete(result?)
    }

    fn any_set_item(m) {
        let (value, container, key) = (m.operand(m.pc.source_c()), m.operand(m.pc.source_a()), m.operand(m.pc.source_b()));
        let (kind, is_constant) = (m.observe_first(&container), m.pc.has(flag::B_CONSTANT));
        m.observe(1, kind_of(&key));
        if let Some(method) = python_method(m.vm, &container, name!(m.vm, "__setitem__"))
            && !(m.pc.has(flag::A_OWNED) && crate::call::counts_references(m.vm, &method))
        {
            return m.stand_in(&method, &[container.0, key.0, value.0]);
        } else if kind == seen::LIST && key.0.is_int() {
            m.specialise(if is_constant { set_list_item::<true> } else { set_list_item::<false> });
        } else if PackedItems::doubles(&container).is_some() {
            m.specialise(if is_constant { set_double::<true> } else { set_double::<false> });
        }
        m.vm.setitem(&container, &key, &value)?;
        Ok(m.ahead(1))
    }

    fn build_tuple<const N: usize>(m) {
        let sources = calls::exactly::<N, _>(&m.pc.site::<OperationSite>().sources);
        m.complete(m.vm.new_tuple(sources.iter().map(|&source| Value::from_nullable(m.frame.take(source)).unwrap_or_default())).into())
    }

    fn any_append(m) {
        let item = Value::from_raw(m.frame.take(m.pc.source_b()));
        m.a().borrow().downcast::<List>().ok_or_else(|| error!(m.vm, SystemError, "not a list"))?.push(m.vm, item)?;
        Ok(m.ahead(1))
    }

    fn any_unpack(m) {
        let UnpackSite { destinations, star } = m.pc.site();
        let iterable = Value::from_raw(m.frame.take(m.pc.source_a()));
        m.observe(0, kind_of(&iterable));
        match kind_of(&iterable) {
            seen::TUPLE if star.is_none() => m.specialise(unpack::<false>),
            seen::LIST if star.is_none() => m.specialise(unpack::<true>),
            _ => {}
        }
        let store = |(&destination, item): (_, Value)| m.frame.store(destination, item.into_raw());
        match iterable.downcast::<Tuple>().filter(|tuple| tuple.class().shares_slot(slot::__iter__, Tuple::class())) {
            Some(tuple) if tuple.len() == destinations.len() && star.is_none() => destinations.iter().zip(tuple.iter().cloned()).for_each(store),
            _ => destinations.iter().zip(unpack_items(m.vm, &iterable, destinations.len(), *star)?).for_each(store),
        }
        Ok(m.ahead(1))
    }
}
