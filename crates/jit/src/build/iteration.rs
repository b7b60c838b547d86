//! Iterators and `for` loops.

use super::checks::{Case, Condition, cases_for, is_case};
use super::*;
use crate::helpers::{self, leaves};
use crate::kinds::INT;
use crate::layout::*;
use krait_interp::generator::{self, Generator};
use krait_interp::instruction::{self, flag, seen};
use krait_interp::sites::UnpackSite;
use krait_runtime::types::{
    DictItemIterator, DictKeyIterator, DictValueIterator, Enumerate, ListIterator, Range, RangeIterator, TupleIterator,
};

impl<'a> Builder<'a> {
    /// `iter` of the operand, for a loop or for `yield from`. Falls back for the kinds that take a helper.
    pub(super) fn get_iterator(&mut self, source: Source) {
        let iterable = self.operand(source);
        if let Op::Virtual(Shape::Range) = self.graph[iterable].op {
            let iterator = self.iterate_range(&self.graph[iterable].inputs.clone());
            return self.finish_owned(iterator);
        }
        let (sequences, class) = (seen::LIST | seen::TUPLE, self.expected_class(iterable));
        let is_generator_function = |method: &Obj<Function>| {
            generator::class_for(&method.code.get()).is(Generator::class()) && generator::is_made_by(&method.code.get())
        };
        let method = class
            .and_then(|class| self.special_method(class, name!(self.vm, "__iter__")))
            .filter(|method| is_generator_function(method));
        let class = class.filter(|class| method.is_some() || class.is(Generator::class()) || class.is(Range::class()));
        let mut cases = cases_for(self.seen(1) & sequences);
        cases.extend(class.map(Ty::instance));
        let has_others = self.seen(1) & !sequences & !if class.is_some() { seen::OTHER } else { 0 } != 0;
        self.dispatch(source, &cases, has_others, &mut |builder, case| match case.map(|index| cases[index]) {
            Some(case) if is_case::<List>(case) || is_case::<Tuple>(case) => {
                let class = if is_case::<List>(case) { ListIterator::class() } else { TupleIterator::class() };
                let (sequence, zero) = (builder.give_away_all(&[source])[0], builder.raw(0));
                let iterator = builder.allocate(class, size_of::<Obj<ListIterator>>());
                builder.initialise(iterator, ITERATOR_INDEX, zero);
                builder.initialise(iterator, ITERATOR_SEQUENCE, sequence);
                builder.finish_with(Slot::owned(iterator));
            }
            Some(case) if is_case::<Range>(case) => {
                let range = builder.word_operand(source);
                let iterator =
                    builder.emit(Op::Call(leaves::iterate_existing_range, 0), &[range], Ty::of(kinds::OBJECT));
                builder.finish_owned(iterator);
            }
            Some(case) if is_case::<Generator>(case) => {
                let generator = builder.take(source);
                builder.finish_with(generator);
            }
            Some(_) if method.is_some_and(|method| builder.call_known(method, &[source], None)) => {}
            _ => builder.fall_back(),
        });
    }

    /// Takes the tagged start, stop and step.
    fn iterate_range(&mut self, bounds: &[Id]) -> Id {
        if bounds[2] != self.int(1) {
            return self.emit(Op::Call(leaves::iterate_range, 0), bounds, Ty::instance(RangeIterator::class()));
        }
        let (zero, one) = (self.raw(0), self.raw(1));
        let [start, stop] = [0, 1].map(|index| self.emit(Op::Raw(Raw::ShiftRight), &[bounds[index], one], Ty::RAW));
        let distance = self.emit(Op::Raw(Raw::Subtract), &[stop, start], Ty::RAW);
        let remaining = self.emit(Op::Raw(Raw::Maximum), &[distance, zero], Ty::RAW);
        let iterator = self.allocate(RangeIterator::class(), size_of::<Obj<RangeIterator>>());
        for (offset, word) in [(RANGE_NEXT, start), (RANGE_STEP, one), (RANGE_REMAINING, remaining)] {
            self.initialise(iterator, offset, word);
        }
        iterator
    }

    pub(super) fn for_iter(&mut self) {
        let source = self.instruction().source_a();
        let kinds = [
            (seen::RANGE, RangeIterator::class()),
            (seen::LIST, ListIterator::class()),
            (seen::TUPLE, TupleIterator::class()),
            (seen::GENERATOR, Generator::class()),
        ];
        let mut cases: Vec<Case> =
            kinds.iter().filter(|(kind, _)| self.seen(0) & kind != 0).map(|(_, class)| Ty::instance(class)).collect();
        let pair = self.unpacked_pair();
        let is_known = |class: &&Type| {
            [DictKeyIterator::class(), DictValueIterator::class()].iter().any(|other| other.is(class))
                || pair.is_some() && [DictItemIterator::class(), Enumerate::class()].iter().any(|other| other.is(class))
        };
        cases.extend(self.seen_class().filter(is_known).map(Ty::instance));
        let quick = |builder: &mut Self| {
            builder.dispatch(
                source,
                &cases,
                builder.seen(0) & (seen::GENERATOR | seen::OTHER) != 0,
                &mut |builder, case| {
                    let iterator = builder.word_operand(source);
                    match (case.map(|index| cases[index]), pair) {
                        (None, _) => builder.fall_back(),
                        (Some(case), _) if is_case::<RangeIterator>(case) => builder.next_of_range(iterator),
                        (Some(case), _) if is_case::<Generator>(case) => _ = builder.resume(iterator),
                        (Some(case), Some(pair)) if is_case::<Enumerate>(case) => {
                            _ = builder.next_of_enumeration(iterator, pair)
                        }
                        (Some(case), _) if is_case::<ListIterator>(case) || is_case::<TupleIterator>(case) => {
                            builder.next_of_sequence(iterator, case, &mut |builder, item| builder.finish(item))
                        }
                        (Some(case), _) => _ = builder.next_of_dict(iterator, case, pair),
                    }
                },
            )
        };
        self.with_fallback(quick, |builder| builder.resume_through(helpers::next));
    }

    /// Falls back at the end.
    fn next_of_dict(&mut self, iterator: Id, case: Case, pair: Option<&UnpackSite>) -> Option<()> {
        let key = self.emit(Op::Call(leaves::next_entry, 0), &[iterator], Ty::NULLABLE);
        let (value, has_none) = (self.emit(Op::Second, &[], Ty::VALUE), self.equals(key, 0));
        self.require(has_none, false)?;
        match pair.filter(|_| is_case::<DictItemIterator>(case)) {
            Some(pair) => self.distribute_pair(pair, [key, value]),
            None => self.finish(if is_case::<DictKeyIterator>(case) { key } else { value }),
        }
        Some(())
    }

    /// Ends this instruction and the next, which would unpack a tuple of the two.
    fn distribute_pair(&mut self, pair: &UnpackSite, items: [Id; 2]) {
        self.pc += 1;
        self.distribute(&pair.destinations, &items);
    }

    fn next_of_range(&mut self, iterator: Id) {
        let remaining = self.load(iterator, RANGE_REMAINING, Ty::RAW);
        let has_ended = self.equals(remaining, 0);
        self.either(has_ended, true, |builder, has_ended| {
            if has_ended {
                return builder.go_to(builder.target());
            }
            let (number, step) =
                (builder.load(iterator, RANGE_NEXT, Ty::RAW), builder.load(iterator, RANGE_STEP, Ty::RAW));
            let (item, minus_one) =
                (builder.emit_checked(Op::TagInt, &[number], Ty::of(INT), Reason::Overflow), builder.raw(u64::MAX));
            for (offset, inputs) in [(RANGE_NEXT, [number, step]), (RANGE_REMAINING, [remaining, minus_one])] {
                let sum = builder.emit(Op::Raw(Raw::Add), &inputs, Ty::RAW);
                builder.store(iterator, offset, sum);
            }
            builder.finish(item);
        });
    }

    /// Advances the iterator of a list or a tuple. `proceed` ends the instruction if there is an item, without exiting.
    fn next_of_sequence(&mut self, iterator: Id, case: Case, proceed: &mut dyn FnMut(&mut Self, Id)) {
        let class = if is_case::<ListIterator>(case) { List::class() } else { Tuple::class() };
        let sequence = self.load(iterator, ITERATOR_SEQUENCE, Ty::of(kinds::NULL | kinds::OBJECT));
        self.guard_not_null(sequence, Reason::Transfer);
        let (index, length) = (self.load(iterator, ITERATOR_INDEX, Ty::RAW), self.load(sequence, LENGTH, Ty::RAW));
        self.either(Condition::words(CompareOp::Lt, index, length), false, |builder, has_item| {
            if !has_item {
                let null = builder.raw(0);
                builder.store(iterator, ITERATOR_SEQUENCE, null);
                builder.state.garbage.push(Slot::owned(sequence));
                return builder.go_to(builder.target());
            }
            let ((items, offset), one) = (builder.items_of(sequence, Ty::instance(class)), builder.raw(1));
            let item = builder.emit(Op::LoadItem(Element::Word, offset), &[items, index], Ty::VALUE);
            let next = builder.emit(Op::Raw(Raw::Add), &[index, one], Ty::RAW);
            builder.store(iterator, ITERATOR_INDEX, next);
            proceed(builder, item);
        });
    }

    /// The site of the next instruction, if that unpacks this one's result into two.
    fn unpacked_pair(&self) -> Option<&'a UnpackSite> {
        let (this, next) = (self.instruction(), self.unit().instructions.get(self.pc as usize + 1)?);
        let is_unpacked = next.op == instruction::Op::Unpack
            && next.has(flag::A_OWNED)
            && this.destination() == instruction::Destination::Temporary(next.a);
        // SAFETY: that is the site of an `Unpack`.
        is_unpacked
            .then(|| unsafe { next.site::<UnpackSite>() })
            .filter(|site| site.destinations.len() == 2 && site.star.is_none())
    }

    /// The enumeration of a list needs no tuple.
    fn next_of_enumeration(&mut self, enumeration: Id, pair: &UnpackSite) -> Option<()> {
        let (source, case) =
            (self.load(enumeration, ENUMERATE_SOURCE, Ty::of(kinds::OBJECT)), Ty::instance(ListIterator::class()));
        let is_of_list = self.has_type(source, case);
        self.require(is_of_list, true)?;
        let (count, one) = (self.load(enumeration, ENUMERATE_COUNT, Ty::VALUE), self.int(1));
        self.guard_type(count, Ty::of(INT));
        let next = self.emit_checked(Op::Int(BinaryOp::Add), &[count, one], Ty::of(INT), Reason::Overflow);
        self.next_of_sequence(source, case, &mut |builder, item| {
            builder.store(enumeration, ENUMERATE_COUNT, next);
            builder.distribute_pair(pair, [count, item]);
        });
        Some(())
    }
}
