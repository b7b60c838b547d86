//! Slices of the built-in sequences, which need no `slice` object.

use super::checks::{cases_for, is_case};
use super::*;
use crate::helpers::{Helper, leaves};
use krait_interp::instruction::seen;

impl Builder<'_> {
    /// `container[start:stop:step]`, for the kinds of container in a set of [`seen`] bits. Falls back for others.
    pub(super) fn slice(&mut self, container: Source, bounds: &[Source], kinds: u8) {
        let (id, sequences) = (self.operand(container), seen::LIST | seen::TUPLE | seen::STR);
        let is_bytes =
            kinds & seen::OTHER != 0 && self.expected_class(id).is_some_and(|class| class.is(Bytes::class()));
        let mut cases = cases_for(kinds & sequences);
        cases.extend(is_bytes.then(|| Ty::instance(Bytes::class())));
        let has_others = kinds & !sequences & !if is_bytes { seen::OTHER } else { 0 } != 0;
        self.dispatch(container, &cases, has_others, &mut |builder, case| {
            let Some(case) = case.map(|index| cases[index]) else { return builder.fall_back() };
            let leaf: Helper = match case {
                _ if is_case::<List>(case) => leaves::slice_list,
                _ if is_case::<Tuple>(case) => leaves::slice_tuple,
                _ if is_case::<Str>(case) => leaves::slice_text,
                _ => leaves::slice_bytes,
            };
            let mut inputs = builder.word_operands(&[&[container], bounds].concat());
            inputs.resize(4, builder.constant(Value::none_ref()));
            let part = builder.call_leaf(leaf, &inputs, case, Reason::Type);
            builder.finish_owned(part);
        });
    }
}
