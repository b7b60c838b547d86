//! `for` loops and `yield from`.

use super::checks::{Case, Condition, is_case};
use super::*;
use crate::helpers::{self, Helper};
use crate::kinds::INT;
use crate::layout::*;
use krait_interp::instruction::{self, flag, seen};
use krait_interp::sites::UnpackSite;
use krait_runtime::types::{Enumerate, ListIterator, RangeIterator, TupleIterator};

impl<'a> Builder<'a> {
    pub(super) fn for_iter(&mut self) {
        let source = self.instruction().source_a();
        let kinds = [
            (seen::RANGE, RangeIterator::class()),
            (seen::LIST, ListIterator::class()),
            (seen::TUPLE, TupleIterator::class()),
        ];
        let mut cases: Vec<Case> =
            kinds.iter().filter(|(kind, _)| self.seen(0) & kind != 0).map(|(_, class)| Ty::instance(class)).collect();
        let pair = self.unpacked_pair().filter(|_| self.seen_class().is_some_and(|class| class.is(Enumerate::class())));
        cases.extend(pair.map(|_| Ty::instance(Enumerate::class())));
        let has_others = self.seen(0) & seen::GENERATOR != 0 || self.seen(0) & seen::OTHER != 0 && pair.is_none();
        self.dispatch(source, &cases, has_others, &mut |builder, case| {
            let iterator = builder.word_operand(source);
            match (case.map(|index| cases[index]), pair) {
                (Some(case), _) if is_case::<RangeIterator>(case) => builder.next_of_range(iterator),
                (Some(case), Some(pair)) if is_case::<Enumerate>(case) => builder.next_of_enumeration(iterator, pair),
                (Some(case), _) => builder.next_of_sequence(iterator, case, &mut |builder, item| builder.finish(item)),
                (None, _) => builder.resume(helpers::next),
            }
        });
    }

    pub(super) fn send(&mut self) {
        self.resume(helpers::send);
    }

    fn resume(&mut self, helper: Helper) {
        let value = Slot::owned(self.call_helper(helper, 0, Ty::VALUE));
        let has_ended = self.emit(Op::Second, &[], Ty::RAW);
        let goes_on = self.equals(has_ended, 0);
        self.either(goes_on, true, |builder, goes_on| {
            let is_kept = goes_on || builder.instruction().op == instruction::Op::Send;
            builder.assign(
                if is_kept { builder.instruction().destination() } else { instruction::Destination::Discard },
                value,
            );
            builder.go_to(if goes_on { builder.pc + 1 } else { builder.target() });
        });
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
    fn next_of_enumeration(&mut self, enumeration: Id, pair: &UnpackSite) {
        let (source, case) = (self.load(enumeration, ENUMERATE_SOURCE, Ty::VALUE), Ty::instance(ListIterator::class()));
        let is_of_list = self.has_type(source, case);
        self.either(is_of_list, false, |builder, is_of_list| {
            if !is_of_list {
                return builder.resume(helpers::next);
            }
            let (count, one) = (builder.load(enumeration, ENUMERATE_COUNT, Ty::VALUE), builder.int(1));
            builder.guard_type(count, Ty::of(INT));
            let next = builder.emit_checked(Op::Int(BinaryOp::Add), &[count, one], Ty::of(INT), Reason::Overflow);
            builder.next_of_sequence(source, case, &mut |builder, item| {
                builder.store(enumeration, ENUMERATE_COUNT, next);
                builder.pc += 1;
                builder.distribute(&pair.destinations, &[count, item]);
            });
        });
    }
}
