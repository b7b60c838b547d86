//! Operations on whole sets. Which operand each one walks decides the order of its result, and is as in CPython.

use super::{Set, SetTable};
use crate::ops::ordering;
use crate::prelude::*;
use crate::types::unusable_key;

/// Calls `visit` with each item and its hash until it returns false, and returns whether it never did.
/// Sets and dicts already know the hashes.
#[inline(always)]
fn all_keys(vm: &Vm, iterable: &Value, mut visit: impl FnMut(Value, i64) -> PyResult<bool>) -> PyResult<bool> {
    if let Some(set) = iterable.as_set() {
        return all(set.hashed_keys().map(Ok), &mut visit);
    } else if let Some(dict) = iterable.exact::<Dict>() {
        return all(dict.hashed_keys().map(Ok), &mut visit);
    }
    all(vm.iterate(iterable)?.map(|key| key.and_then(|key| Ok((SetTable::hash_key(vm, &key)?, key)))), &mut visit)
}

#[inline(always)]
fn all(
    entries: impl Iterator<Item = PyResult<(i64, Value)>>,
    visit: &mut impl FnMut(Value, i64) -> PyResult<bool>,
) -> PyResult<bool> {
    for entry in entries {
        let (hash, key) = entry?;
        if !visit(key, hash)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl SetTable {
    #[inline(always)]
    fn hash_key(vm: &Vm, key: &Value) -> PyResult<i64> {
        vm.hash(key).map_err(|error| unusable_key(vm, key, "set element", error))
    }

    /// A `set` can be looked for, as the equal `frozenset`.
    #[inline(always)]
    fn hash_wanted(vm: &Vm, key: &Value) -> PyResult<i64> {
        Self::hash_key(vm, key).or_else(|error| {
            key.downcast::<Set>().filter(|_| error.is::<TypeError>()).map(|set| set.hash()).ok_or(error)
        })
    }

    /// The hash of the equal `frozenset`. The order of a set of frozensets depends on the exact result.
    pub(super) fn hash(&self) -> i64 {
        let spread = |hash: u64| (hash ^ 89_869_747 ^ hash << 16).wrapping_mul(3_644_798_167);
        let mut hash = (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
        hash = self.hashes().fold(hash, |combined, hash| combined ^ spread(hash.cast_unsigned()));
        hash ^= hash >> 11 ^ hash >> 25;
        match hash.wrapping_mul(69_069).wrapping_add(907_133_923).cast_signed() {
            -1 => 590_923_713,
            hash => hash,
        }
    }

    pub fn from_iterable(vm: &Vm, iterable: &Value) -> PyResult<Self> {
        let table = Self::default();
        table.update(vm, iterable).map(|()| table)
    }

    pub(super) fn duplicate(&self, vm: &Vm) -> PyResult<Self> {
        let table = Self::default();
        table.merge(vm, self).map(|()| table)
    }

    pub fn add(&self, vm: &Vm, key: Value) -> PyResult<()> {
        let hash = Self::hash_key(vm, &key)?;
        self.add_hashed(vm, key, hash)
    }

    #[inline]
    pub fn contains(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.contains_hashed(vm, key, Self::hash_wanted(vm, key)?)
    }

    /// Returns whether the key was there.
    #[inline]
    pub fn discard(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.discard_hashed(vm, key, Self::hash_wanted(vm, key)?)
    }

    fn is(&self, other: &Value) -> bool {
        other.as_set().is_some_and(|other| std::ptr::eq(self, other))
    }

    /// Adds each item of an iterable.
    pub fn update(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if let Some(other) = iterable.as_set() {
            return self.merge(vm, other);
        } else if let Some(dict) = iterable.exact::<Dict>() {
            self.reserve(vm, dict.len())?;
        }
        all_keys(
            vm,
            iterable,
            #[inline(always)]
            |key, hash| self.add_hashed(vm, key, hash).map(|()| true),
        )
        .map(drop)
    }

    /// Removes each item of an iterable.
    pub fn discard_all(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        if self.is(iterable) {
            self.clear();
        } else if iterable.as_set().is_some_and(|other| other.len() >> 3 > self.len()) {
            self.common_with(vm, iterable)?
                .hashed_keys()
                .try_for_each(|(hash, key)| self.discard_hashed(vm, &key, hash).map(drop))?;
        } else {
            all_keys(vm, iterable, |key, hash| self.discard_hashed(vm, &key, hash).map(|_| true))?;
        }
        self.compact(vm)
    }

    /// Removes the items of an iterable that are present, and adds the others.
    pub fn toggle_all(&self, vm: &Vm, iterable: &Value) -> PyResult<()> {
        let toggle =
            |(hash, key)| if self.discard_hashed(vm, &key, hash)? { Ok(()) } else { self.add_hashed(vm, key, hash) };
        match (iterable.as_set(), iterable.exact::<Dict>()) {
            _ if self.is(iterable) => {
                self.clear();
                Ok(())
            }
            (Some(other), _) => other.hashed_keys().try_for_each(toggle),
            (_, Some(dict)) => dict.hashed_keys().try_for_each(toggle),
            _ => Self::from_iterable(vm, iterable)?.hashed_keys().try_for_each(toggle),
        }
    }

    pub(super) fn common_with(&self, vm: &Vm, iterable: &Value) -> PyResult<Self> {
        match iterable.as_set() {
            _ if self.is(iterable) => self.duplicate(vm),
            Some(other) => {
                let (smaller, larger) = if other.len() > self.len() { (self, other) } else { (other, self) };
                smaller.sifted_by(vm, larger, true)
            }
            _ => {
                let common = Self::default();
                all_keys(vm, iterable, |key, hash| match self.contains_hashed(vm, &key, hash)? {
                    true => common.add_hashed(vm, key, hash).map(|()| common.len() < self.len()),
                    false => Ok(true),
                })?;
                Ok(common)
            }
        }
    }

    pub(super) fn without(&self, vm: &Vm, iterable: &Value) -> PyResult<Self> {
        match (iterable.as_set(), iterable.exact::<Dict>()) {
            (Some(other), _) if self.len() >> 2 <= other.len() => self.sifted_by(vm, other, false),
            (_, Some(dict)) if self.len() >> 2 <= dict.len() => {
                let rest = Self::default();
                for (hash, key) in self.hashed_keys() {
                    if dict.find(vm, &key, hash)?.is_none() {
                        rest.add_hashed(vm, key, hash)?;
                    }
                }
                Ok(rest)
            }
            _ => {
                let rest = self.duplicate(vm)?;
                rest.discard_all(vm, iterable).map(|()| rest)
            }
        }
    }

    pub(super) fn is_disjoint(&self, vm: &Vm, iterable: &Value) -> PyResult<bool> {
        match iterable.as_set() {
            Some(other) if other.len() > self.len() => self.all_in(vm, other, false),
            Some(other) => other.all_in(vm, self, false),
            _ => all_keys(vm, iterable, |key, hash| Ok(!self.contains_hashed(vm, &key, hash)?)),
        }
    }

    pub(super) fn is_subset(&self, vm: &Vm, iterable: &Value) -> PyResult<bool> {
        match iterable.as_set() {
            Some(other) => self.compare(vm, other, CompareOp::Le),
            None => Ok(self.common_with(vm, iterable)?.len() == self.len()),
        }
    }

    pub(super) fn is_superset(&self, vm: &Vm, iterable: &Value) -> PyResult<bool> {
        all_keys(vm, iterable, |key, hash| self.contains_hashed(vm, &key, hash))
    }

    #[inline(always)]
    pub(super) fn compare(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult<bool> {
        let tested = if op == CompareOp::Ne { CompareOp::Eq } else { op };
        let (part, whole) = if matches!(op, CompareOp::Gt | CompareOp::Ge) { (other, self) } else { (self, other) };
        Ok((ordering(tested, self.len().cmp(&other.len())) && part.all_in(vm, whole, true)?) == (tested == op))
    }
}
