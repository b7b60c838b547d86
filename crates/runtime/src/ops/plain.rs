//! Hashing, equality, subscripts and membership, where they are *plain*: they run no other code and do not raise.
//!
//! Each gives `None` for the operands that need the general operation, having done nothing. Their callers need not guard
//! against a container changing, and compiled code calls them without preparing its frame to be seen.

use super::{hash_address, hash_int};
use crate::class::slot;
use crate::prelude::*;
use crate::types::{FrozenSet, Set, resolve_index};

/// A longer search has to poll.
const MAX_SEARCHED: usize = 1 << 16;

/// Whether it equals nothing else of which this is true, unless both are strings.
#[inline(always)]
fn is_distinct(value: &Value) -> bool {
    value.raw().is_int()
        || value.is_exactly::<Str>()
        || value.is_none()
        || value.class().slot(slot::__compare__).is_none()
}

impl Vm {
    #[inline(always)]
    pub fn hash_plainly(&self, key: &Value) -> Option<i64> {
        match (key.as_tagged_int(), key.exact::<Str>()) {
            (Some(number), _) => Some(hash_int(number)),
            (_, Some(text)) => Some(text.hash()),
            _ => self.hash_other_plainly(key),
        }
    }

    #[inline(never)]
    fn hash_other_plainly(&self, key: &Value) -> Option<i64> {
        let class = key.class();
        let Some(hash) = class.slot(slot::__hash__) else { return Some(hash_address(key.id())) };
        let hashes_like = |model: &Type| class.shares_slot(slot::__hash__, model);
        let is_plain = match key.downcast::<Tuple>() {
            Some(tuple) if hashes_like(Tuple::class()) => match tuple.known_hash() {
                Some(hash) => return Some(hash),
                None => self.has_stack_to_spare() && tuple.iter().all(|item| self.hash_plainly(item).is_some()),
            },
            _ => {
                let scalars = [Str::class(), Int::class(), Float::class(), Bytes::class(), FrozenSet::class()];
                key.is_none() || scalars.into_iter().any(hashes_like)
            }
        };
        is_plain.then(|| hash(self, key).ok())?
    }

    /// `left == right`.
    #[inline(always)]
    pub fn compare_equal_plainly(&self, left: &Value, right: &Value) -> Option<bool> {
        match (left.exact::<Str>(), right.exact::<Str>()) {
            (Some(left), Some(right)) => Some(left.equals(right)),
            _ if is_distinct(left) && is_distinct(right) => Some(left.same_word(right)),
            _ => self.compare_others_plainly(left, right),
        }
    }

    #[inline(never)]
    fn compare_others_plainly(&self, left: &Value, right: &Value) -> Option<bool> {
        fn as_tuple(value: &Value) -> Option<&Obj<Tuple>> {
            let inherits = |tuple: &&Obj<Tuple>| tuple.class().shares_slot(slot::__compare__, Tuple::class());
            value.exact().or_else(|| value.downcast().filter(inherits))
        }
        if let Some((left, right)) = left.as_tagged_float().zip(right.as_tagged_float()) {
            return Some(left == right);
        }
        if let (Some(left), Some(right)) = (as_tuple(left), as_tuple(right)) {
            (self.has_stack_to_spare() && left.len() <= MAX_SEARCHED).then_some(())?;
            for (left, right) in left.iter().zip(right.iter()) {
                if !self.equal_plainly(left, right)? {
                    return Some(false);
                }
            }
            return Some(left.len() == right.len());
        }
        let bytes = || Some(left.exact::<Bytes>()?[..] == right.exact::<Bytes>()?[..]);
        bytes().or_else(|| Some(left.as_bool()? == right.as_bool()?))
    }

    /// How many items at the start are plainly unequal to `wanted`.
    pub fn leading_others(&self, items: &[Value], wanted: &Value) -> usize {
        // Tags of one kind are equal only if their words are, but for the two zeros.
        let is_other_tag = |item: &&Value| match wanted.as_tagged_float() {
            Some(wanted) => item.as_tagged_float().is_some_and(|item| item != wanted),
            None => RawValue(item.raw().0 & wanted.raw().0).is_int() && !item.same_word(wanted),
        };
        let tags = items.iter().take_while(is_other_tag).count();
        tags + items[tags..].iter().take_while(|item| self.equal_plainly(item, wanted) == Some(false)).count()
    }

    /// How many pairs at the start are plainly equal.
    pub fn leading_equals(&self, left: &[Value], right: &[Value]) -> usize {
        left.iter().zip(right).take_while(|(left, right)| self.equal_plainly(left, right) == Some(true)).count()
    }

    /// [`Self::equal`].
    #[inline(always)]
    pub fn equal_plainly(&self, left: &Value, right: &Value) -> Option<bool> {
        if left.same_word(right) { Some(true) } else { self.compare_equal_plainly(left, right) }
    }

    /// Whether `wanted` is among the items.
    #[inline]
    pub fn find_item_plainly(&self, items: &[Value], wanted: &Value) -> Option<bool> {
        (items.len() <= MAX_SEARCHED).then_some(())?;
        for item in items {
            let are_ints = RawValue(item.raw().0 & wanted.raw().0).is_int();
            if item.same_word(wanted) || !are_ints && self.compare_equal_plainly(item, wanted)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// `item in container`.
    #[inline]
    pub fn contains_plainly(&self, container: &Value, item: &Value) -> Option<bool> {
        if let Some(dict) = Dict::with_own(container, slot::__contains__) {
            dict.get_plainly(self, item).map(|found| found.is_some())
        } else if let Some(set) =
            container.as_set().filter(|_| container.is_exactly::<Set>() || container.is_exactly::<FrozenSet>())
        {
            set.contains_plainly(self, item)
        } else if let Some(text) = container.exact::<Str>() {
            Some(krait_text::search::find(text.text(), item.exact::<Str>()?.text()).is_some())
        } else if let Some(tuple) = container.exact::<Tuple>() {
            self.find_item_plainly(tuple, item)
        } else {
            container.exact::<List>()?.contains_plainly(self, item)
        }
    }

    /// `text[index]`.
    #[inline(always)]
    pub fn character_plainly(&self, text: &Str, index: &Value) -> Option<Ref<Str>> {
        let position = resolve_index(index.as_tagged_int()? as isize, text.len())?;
        Some(Str::from_char(self, text.text().at(position)))
    }
}
