//! Subscripts, and building and unpacking sequences.

use super::checks::{Case, Condition, cases_for, is_case};
use super::*;
use crate::helpers::{self, leaves};
use crate::kinds::INT;
use crate::layout::*;
use krait_interp::instruction::{Destination, seen};
use krait_interp::sites::UnpackSite;
use krait_runtime::class::slot::{self, Slot as SpecialMethod};

/// Longer tuples are built and unpacked by helpers.
pub const MAX_INLINE_ITEMS: usize = 16;

fn acts_as_dict<F: Copy>(class: &Type, method: SpecialMethod<F>) -> bool {
    class.derives_from::<Dict>() && class.shares_slot(method, Dict::class())
}

impl<'a> Builder<'a> {
    /// Allocates a virtual object, and puts it in the slots that had it.
    pub(super) fn materialise(&mut self, id: Id, shape: Shape) -> Id {
        let items: Vec<_> = self.graph[id].inputs.clone().into_iter().map(|item| self.as_word(item)).collect();
        let object = match shape {
            Shape::Tuple => {
                items.iter().for_each(|&item| self.retain(item));
                self.new_tuple(&items)
            }
            Shape::Range => self.call_leaf(leaves::new_range, &items, self.ty(id), Reason::Exception),
        };
        let holders = self.state.every_slot().filter(|slot| slot.value == id);
        holders.enumerate().for_each(|(index, slot)| *slot = Slot { value: object, is_owned: index == 0 });
        object
    }

    /// The tuple takes over a reference to each item.
    pub(super) fn new_tuple(&mut self, items: &[Id]) -> Id {
        let tuple = self.allocate(Tuple::class(), Tuple::ITEMS_OFFSET + size_of::<Value>() * items.len());
        let (length, no_hash) = (self.raw(items.len() as u64), self.raw(u64::MAX));
        self.initialise(tuple, LENGTH, length);
        self.initialise(tuple, TUPLE_HASH, no_hash);
        (TUPLE_ITEMS..).step_by(8).zip(items).for_each(|(offset, &item)| self.initialise(tuple, offset, item));
        tuple
    }

    /// The list takes over a reference to each item.
    pub(super) fn new_list(&mut self, items: &[Id]) -> Id {
        if !items.is_empty() {
            return self.emit(Op::Call(leaves::new_list, 0), items, Ty::instance(List::class()));
        }
        let (list, zero) = (self.allocate(List::class(), size_of::<Obj<List>>()), self.raw(0));
        [LENGTH, LIST_ITEMS, LIST_CAPACITY].into_iter().for_each(|offset| self.initialise(list, offset, zero));
        list
    }

    /// The length of an operand whose class is known to keep that in a field.
    pub(super) fn length_of(&mut self, source: Source) -> Option<Id> {
        let id = self.operand(source);
        let offset = length_offset(self.known_class(id)?)?;
        let word = self.as_word(id);
        Some(self.load(word, offset, Ty::RAW))
    }

    /// Consumes the operands, and gives words that each have a reference of their own.
    pub(super) fn give_away_all(&mut self, sources: &[Source]) -> Vec<Id> {
        let words: Vec<_> = sources.iter().map(|&source| self.word_operand(source)).collect();
        sources.iter().zip(&words).for_each(|(&source, &word)| self.give_away(source, word));
        words
    }

    pub(super) fn build_tuple(&mut self) {
        let sources = self.instruction().operands();
        if !(1..=MAX_INLINE_ITEMS).contains(&sources.len()) {
            return self.delegate(helpers::operation, self.instruction().data as usize, Ty::instance(Tuple::class()));
        }
        let items: Vec<_> = sources.iter().map(|&source| self.operand(source)).collect();
        if items.iter().all(|&item| !self.ty(item).may_be(kinds::OBJECT) || self.known(item).is_some()) {
            let tuple = self.unplaced(Op::Virtual(Shape::Tuple), &items, Ty::instance(Tuple::class()));
            return self.finish(tuple);
        }
        let items = self.give_away_all(&sources);
        let tuple = self.new_tuple(&items);
        self.finish_with(Slot::owned(tuple));
    }

    /// The address that the items of an exact list or tuple are at an offset from.
    pub(super) fn items_of(&mut self, sequence: Id, case: Case) -> (Id, i32) {
        if is_case::<List>(case) { (self.load(sequence, LIST_ITEMS, Ty::RAW), 0) } else { (sequence, TUPLE_ITEMS) }
    }

    pub(super) fn position(&mut self, key: Source, length: Id) -> Id {
        let index = self.operand(key);
        let index = self.guard_type(index, Ty::of(INT));
        match self.known(index).and_then(|index| u32::try_from(index.as_tagged_int()?).ok()) {
            Some(position) => {
                let position = self.raw(position.into());
                self.guard(Condition::words(CompareOp::Gt, length, position), true, self.out_of_bounds());
                position
            }
            None => self.emit_checked(Op::Position, &[index, length], Ty::RAW, self.out_of_bounds()),
        }
    }

    /// The cases worth building for a subscript, and whether others have been seen. Dicts are among them if `method` is given.
    fn subscript_cases<F: Copy>(&mut self, sequences: u8, method: Option<SpecialMethod<F>>) -> (Vec<Case>, bool) {
        let instruction = self.instruction();
        let is_indexed = self.expected_number(instruction.source_b(), self.seen(1)) == INT;
        let wanted = if is_indexed { sequences } else { 0 } | if method.is_some() { seen::DICT } else { 0 };
        let (mut cases, mut others) =
            (cases_for(self.seen(0) & wanted), self.seen(0) & !wanted & !seen::REPLACED_OBJECT);
        let container = self.operand(instruction.source_a());
        let class = self.expected_class(container).filter(|_| others & seen::OTHER != 0);
        let is_useful = |class: &&Type| {
            class.is_heap_type()
                || is_indexed && self.packed_element(class).is_some()
                || method.is_some_and(|method| acts_as_dict(class, method))
        };
        if let Some(class) = class.filter(is_useful) {
            cases.push(Ty::instance(class));
            others &= !seen::OTHER;
        }
        (cases, others != 0)
    }

    fn is_dict<F: Copy>(&self, id: Id, method: SpecialMethod<F>) -> bool {
        self.known_class(id).is_some_and(|class| acts_as_dict(class, method))
    }

    /// For a class that the code depends on.
    pub(super) fn special_method(&self, class: &Type, name: &Str) -> Option<&'a Obj<Function>> {
        // SAFETY: the class keeps it alive.
        class.lookup(self.vm, name)?.exact::<Function>().map(|function| unsafe { &*std::ptr::from_ref(function) })
    }

    pub(super) fn get_item(&mut self) {
        let (container, key) = (self.instruction().source_a(), self.instruction().source_b());
        let (id, index) = (self.operand(container), self.operand(key));
        if let Op::Virtual(Shape::Tuple) = self.graph[id].op
            && let Some(&item) = self
                .known(index)
                .and_then(|index| self.graph[id].inputs.get(usize::try_from(index.as_tagged_int()?).ok()?))
        {
            return self.finish(item);
        }
        let general = |builder: &mut Self| builder.delegate(helpers::get_item, 0, Ty::VALUE);
        let bounds =
            |slice: &Obj<Slice>| [&slice.start, &slice.stop, &slice.step].map(|bound| Source::Constant(bound.raw()));
        if let Some(bounds) = self.known(index).and_then(|key| key.exact().map(bounds)) {
            return self.with_fallback(|builder| builder.slice(container, &bounds, builder.seen(0)), general);
        }
        let (cases, has_others) =
            self.subscript_cases(seen::LIST | seen::TUPLE | seen::STR, self.is_regular().then_some(slot::__getitem__));
        let quick = |builder: &mut Self| {
            builder.dispatch(container, &cases, has_others, &mut |builder, case| {
                let id = builder.word_operand(container);
                match case.map(|index| cases[index]) {
                    Some(case) if is_case::<List>(case) || is_case::<Tuple>(case) => {
                        let length = builder.load(id, LENGTH, Ty::RAW);
                        let (position, (items, offset)) = (builder.position(key, length), builder.items_of(id, case));
                        let item = builder.emit(Op::LoadItem(Element::Word, offset), &[items, position], Ty::VALUE);
                        builder.finish(item);
                    }
                    Some(case) if is_case::<Str>(case) => {
                        let inputs = [id, builder.word_operand(key)];
                        let character = builder.call_leaf(leaves::character, &inputs, case, builder.out_of_bounds());
                        builder.finish_owned(character);
                    }
                    Some(_) if builder.is_regular() && builder.is_dict(id, slot::__getitem__) => {
                        let inputs = [id, builder.word_operand(key)];
                        let value = builder.call_leaf(leaves::entry, &inputs, Ty::VALUE, Reason::Bounds);
                        builder.finish(value);
                    }
                    Some(_) if builder.get_packed_item(id, key) => {}
                    Some(_) if builder.call_special(id, name!(builder.vm, "__getitem__"), &[container, key]) => {}
                    _ => builder.fall_back(),
                }
            })
        };
        self.with_fallback(quick, general);
    }

    /// Returns whether it could.
    fn call_special(&mut self, container: Id, name: &Str, arguments: &[Source]) -> bool {
        let method = self.known_class(container).and_then(|class| self.special_method(class, name));
        method.is_some_and(|method| self.call_known(method, arguments, None))
    }

    fn counts_references(&self, container: Id) -> bool {
        let method =
            self.known_class(container).and_then(|class| self.special_method(class, name!(self.vm, "__setitem__")));
        method.is_some_and(|method| krait_interp::call::counts_references(self.vm, method))
    }

    pub(super) fn set_item(&mut self) {
        let instruction = self.instruction();
        let (container, key, value) = (instruction.source_a(), instruction.source_b(), instruction.source_c());
        let (cases, has_others) = self.subscript_cases(seen::LIST, Some(slot::__setitem__));
        self.dispatch(container, &cases, has_others, &mut |builder, case| {
            let id = builder.word_operand(container);
            match case.map(|index| cases[index]) {
                Some(case) if is_case::<List>(case) => {
                    builder.guard(Condition::unary(Check::IsPrivate, id), true, Reason::Type);
                    let length = builder.load(id, LENGTH, Ty::RAW);
                    let (position, (items, _)) = (builder.position(key, length), builder.items_of(id, case));
                    let old = builder.emit(Op::LoadItem(Element::Word, 0), &[items, position], Ty::VALUE);
                    let word = builder.overwrite(old, value);
                    builder.emit(Op::StoreItem(Element::Word, 0), &[items, position, word], Ty::NOTHING);
                    builder.discard_operands();
                    builder.go_on();
                }
                Some(_) if builder.is_dict(id, slot::__setitem__) => {
                    builder.delegate(helpers::set_entry, 0, Ty::of(kinds::NONE))
                }
                Some(_) if builder.set_packed_item(id, key, value) => {}
                Some(_) if builder.counts_references(id) => {
                    // A constant has no reference of its own on the stack.
                    let helper =
                        if builder.known(id).is_some() { helpers::set_item_of_constant } else { helpers::set_item };
                    builder.delegate(helper, 0, Ty::of(kinds::NONE))
                }
                Some(_) if builder.call_special(id, name!(builder.vm, "__setitem__"), &[container, key, value]) => {}
                _ => builder.delegate(helpers::set_item, 0, Ty::of(kinds::NONE)),
            }
        });
    }

    /// Consumes `value`, and gives the word to store in place of `old`, which becomes garbage. Nothing may exit after.
    pub(super) fn overwrite(&mut self, old: Id, value: Source) -> Id {
        if self.seen(0) & seen::REPLACED_OBJECT == 0 && !self.ty(old).is(kinds::NULL) {
            self.guard(Condition::unary(Check::IsPointer, old), false, Reason::Type);
        }
        self.exchange(old, value)
    }

    /// The same, whatever has been overwritten before.
    pub(super) fn exchange(&mut self, old: Id, value: Source) -> Id {
        let word = self.peek(value);
        let word = self.as_word(word);
        self.give_away(value, word);
        self.state.garbage.push(Slot::owned(old));
        // Other values may have been borrowed from the same place, and an inert release would not protect them.
        if self.is_counted(old) && (self.is_inert(old) || self.state.holds(old)) {
            self.protect();
        }
        word
    }

    /// Ends an instruction that appends to a list, and whose result, if any, is `None`.
    pub(super) fn append(&mut self, list: Id, item: Source) {
        let (id, word) = (self.guard_type(list, Ty::instance(List::class())), self.word_operand(item));
        let (length, capacity) = (self.load(id, LENGTH, Ty::RAW), self.load(id, LIST_CAPACITY, Ty::RAW));
        let grow = |builder: &mut Self| {
            let none = builder.call_helper_with(helpers::append, 0, &[id, word], Ty::of(kinds::NONE));
            builder.finish_with(Slot::borrowed(none));
        };
        if !self.may_speculate() {
            return grow(self);
        }
        self.guard(Condition::unary(Check::IsPrivate, id), true, Reason::Type);
        self.either(Condition::words(CompareOp::Lt, length, capacity), false, |builder, has_room| {
            if !has_room {
                return grow(builder);
            }
            let (items, one) = (builder.load(id, LIST_ITEMS, Ty::RAW), builder.raw(1));
            builder.give_away(item, word);
            builder.emit(Op::StoreItem(Element::Word, 0), &[items, length, word], Ty::NOTHING);
            let longer = builder.emit(Op::Raw(Raw::Add), &[length, one], Ty::RAW);
            builder.store(id, LENGTH, longer);
            let none = builder.constant(Value::none_ref());
            builder.finish(none);
        });
    }

    pub(super) fn unpack(&mut self) {
        let (UnpackSite { destinations, star }, source) = (self.site(), self.instruction().source_a());
        let (id, count) = (self.operand(source), destinations.len());
        if matches!(self.graph[id].op, Op::Virtual(Shape::Tuple))
            && self.graph[id].inputs.len() == count
            && star.is_none()
        {
            self.discard(source);
            return self.distribute(destinations, &self.graph[id].inputs.clone());
        }
        let sequences = if star.is_none() && count <= MAX_INLINE_ITEMS { seen::LIST | seen::TUPLE } else { 0 };
        let cases = cases_for(self.seen(0) & sequences);
        self.dispatch(source, &cases, self.seen(0) & !sequences != 0, &mut |builder, case| {
            let (items, offset) = match case {
                Some(index) => {
                    let sequence = builder.word_operand(source);
                    let length = builder.load(sequence, LENGTH, Ty::RAW);
                    let fits = builder.equals(length, count as u64);
                    builder.guard(fits, true, builder.out_of_bounds());
                    builder.discard(source);
                    builder.items_of(sequence, cases[index])
                }
                None => {
                    let tuple = builder.call_helper(
                        helpers::unpack,
                        builder.instruction().data as usize,
                        Ty::instance(Tuple::class()),
                    );
                    builder.state.garbage.push(Slot::owned(tuple));
                    (tuple, TUPLE_ITEMS)
                }
            };
            let load = |offset| builder.emit(Op::Load(Element::Word, offset), &[items], Ty::VALUE);
            let items: Vec<_> = (offset..).step_by(8).take(count).map(load).collect();
            builder.distribute(destinations, &items);
        });
    }

    /// Ends an `Unpack`, whose operand has been consumed.
    pub(super) fn distribute(&mut self, destinations: &[Destination], items: &[Id]) {
        destinations.iter().zip(items).for_each(|(&destination, &item)| self.assign(destination, Slot::borrowed(item)));
        self.go_on();
    }
}
