//! What Python code can do with a dict.

use super::{DictCursor, DictItems, DictKeyIterator, DictKeys, DictReverseKeyIterator, DictValues};
use crate::class::slot;
use crate::generic_class;
use crate::ops::equality;
use crate::prelude::*;

/// What a merge does with a key that the dict already has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overwrite {
    Yes,
    No,
    /// Raise `KeyError`, as for a repeated keyword argument.
    Refuse,
}

impl Dict {
    /// Adds the entries of a dict, or of anything with `keys` and `__getitem__`.
    pub fn merge(&self, vm: &Vm, mapping: &Value, overwrite: Overwrite) -> PyResult<()> {
        let is_wanted = |key: &Value, hash| match overwrite != Overwrite::Yes && self.find(vm, key, hash)?.is_some() {
            true if overwrite == Overwrite::Refuse => Err(vm.key_error(key)),
            is_present => Ok(!is_present),
        };
        let Some(other) = Self::with_own(mapping, slot::__iter__) else {
            for key in vm.method_output_as_list(mapping, name!(vm, "keys"))?.iter() {
                if overwrite == Overwrite::Yes || is_wanted(&key, Self::hash_key(vm, &key)?)? {
                    let value = vm.getitem(mapping, &key)?;
                    self.set(vm, key, value)?;
                }
            }
            return Ok(());
        };
        if mapping.same_word(&self.as_value()) {
            return Ok(());
        } else if self.is_blank() {
            return self.fill_from(vm, other);
        } else if self.watchers() != 0 && self.is_empty() && !other.is_empty() {
            return self.clone_watched(vm, mapping);
        }
        let (mut position, end, was_empty) = (0, other.end_position(), self.is_empty());
        self.reserve(vm, other.len().saturating_sub(self.len()))?;
        while let Some((hash, key, value)) = other.entry_from(&mut position) {
            if was_empty {
                self.insert_absent(vm, key, hash, value)?;
            } else if is_wanted(&key, hash)? {
                self.set_hashed(vm, key, hash, value)?;
            }
            if other.end_position() != end {
                raise!(vm, RuntimeError, "dict mutated during update");
            }
        }
        Ok(())
    }

    /// Adds the entries of a mapping, or the pairs of an iterable.
    pub fn update_from(&self, vm: &Vm, source: &Value) -> PyResult<()> {
        let is_pairs = source.is_exactly::<List>() || source.is_exactly::<Tuple>();
        if source.is_exactly::<Self>() || !is_pairs && vm.getattr_opt(source, name!(vm, "keys"))?.is_some() {
            return self.merge(vm, source, Overwrite::Yes);
        }
        for (index, item) in vm.iterate(source)?.enumerate() {
            let item = item?;
            if let Some([key, value]) = item.exact::<Tuple>().map(|pair| &pair[..]) {
                self.set(vm, key.clone(), value.clone())?;
                continue;
            }
            let pair = match vm.is_iterable(&item) {
                true => Tuple::from_iterable(vm, &item),
                false => Err(error!(vm, TypeError, "object is not iterable")),
            };
            let pair = pair.inspect_err(|error| {
                if error.is::<TypeError>() {
                    let note = format!("Cannot convert dictionary update sequence element #{index} to a sequence");
                    let _ = vm.call_method(error.exception().as_value(), name!(vm, "add_note"), &[note.into_value(vm)]);
                }
            })?;
            let [key, value] = &pair[..] else {
                raise!(
                    vm,
                    ValueError,
                    "dictionary update sequence element #{index} has length {}; 2 is required",
                    pair.len()
                );
            };
            self.set(vm, key.clone(), value.clone())?;
        }
        Ok(())
    }

    /// What `dict(*args, **keywords)` and `update` do.
    pub fn update_with_args(&self, vm: &Vm, function: &str, args: Args) -> PyResult<()> {
        match args.positional() {
            [] => {}
            [source] => self.update_from(vm, source)?,
            many => return Err(vm.wrong_argument_count(function, 0..=1, many.len())),
        }
        args.keywords().try_for_each(|(name, value)| self.set(vm, name.to_value(), value.clone()))
    }

    pub fn equals(&self, vm: &Vm, other: &Self) -> PyResult<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let mut position = 0;
        while let Some((hash, key, value)) = self.entry_from(&mut position) {
            if !other.get_hashed(vm, &key, hash)?.map_or(Ok(false), |theirs| vm.equal(&value, &theirs))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[cold]
    fn missing(&self, vm: &Vm, key: &Value) -> PyResult {
        let found = match self.object().class().is(Self::class()) {
            true => None,
            false => vm.call_special(&self.as_value(), name!(vm, "__missing__"), std::slice::from_ref(key))?,
        };
        found.ok_or_else(|| vm.key_error(key))
    }
}

impl Vm {
    /// `list(mapping.keys())`, or the like.
    pub fn method_output_as_list(&self, mapping: &Value, method: &Str) -> PyResult<Ref<List>> {
        let output = self.call_method(mapping, method, &[])?;
        if !self.is_iterable(&output) {
            raise!(
                self,
                TypeError,
                "{}.{method}() returned a non-iterable (type {})",
                mapping.type_name(),
                output.type_name()
            );
        }
        List::from_iterable(self, &self.iter(&output)?)
    }
}

generic_class!(Dict);

#[builtin]
impl Dict {
    fn __new__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<Ref<Self>> {
        Self::with_class(vm, cls)
    }

    fn __init__(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.update_with_args(vm, "dict", args)
    }

    pub fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        let Some(_guard) = vm.enter_repr(&self.as_value()) else { return Ok(vm.new_str("{...}")) };
        let (mut text, mut separator) = (TextBuf::from("{"), "");
        for (key, value) in self.iter() {
            text.push_str(std::mem::replace(&mut separator, ", "));
            vm.push_repr(&mut text, &key)?;
            text.push_str(": ");
            vm.push_repr(&mut text, &value)?;
        }
        text.push_str("}");
        Str::from_buf(vm, text)
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        Ok(equality(op, matches!(op, CompareOp::Eq | CompareOp::Ne) && self.equals(vm, other)?))
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    /// Return self[key].
    #[method]
    pub fn __getitem__(&self, vm: &Vm, key: &Value) -> PyResult {
        self.get(vm, key)?.map_or_else(|| self.missing(vm, key), Ok)
    }

    fn __setitem__(&self, vm: &Vm, key: Value, value: Value) -> PyResult<()> {
        self.set(vm, key, value)
    }

    fn __delitem__(&self, vm: &Vm, key: &Value) -> PyResult<()> {
        self.remove(vm, key)?.map(drop).ok_or_else(|| vm.key_error(key))
    }

    /// Return whether the dict has the key.
    #[method]
    fn __contains__(&self, vm: &Vm, key: &Value) -> PyResult<bool> {
        self.contains(vm, key)
    }

    fn __iter__(&self) -> DictKeyIterator {
        DictKeyIterator(DictCursor::forward(self))
    }

    /// Return an iterator over the keys, newest first.
    fn __reversed__(&self) -> DictReverseKeyIterator {
        DictReverseKeyIterator(DictCursor::backward(self))
    }

    #[symmetric]
    fn __or__(vm: &Vm, left: &Self, right: &Self) -> PyResult<Ref<Self>> {
        let union = left.copy_method(vm)?;
        union.update_from(vm, &right.as_value()).map(|()| union)
    }

    fn __ior__(&self, vm: &Vm, source: &Value) -> PyResult<&Self> {
        self.update_from(vm, source).map(|()| self)
    }

    /// Return the size of the dict in memory, in bytes.
    fn __sizeof__(&self) -> usize {
        self.object().class().raw().basic_size as usize + self.table_size()
    }

    /// Return the value for key, or default if there is none.
    #[name("get")]
    #[signature(key, default = None, /)]
    fn get_method(&self, vm: &Vm, key: &Value, default: &Value) -> PyResult {
        Ok(self.get(vm, key)?.unwrap_or_else(|| default.clone()))
    }

    /// Return the value for key, first setting it to default if there is none.
    #[signature(key, default = None, /)]
    pub fn setdefault(&self, vm: &Vm, key: &Value, default: &Value) -> PyResult {
        let hash = Self::hash_key(vm, key)?;
        match self.get_hashed(vm, key, hash)? {
            Some(value) => Ok(value),
            None => self.insert_absent(vm, key.clone(), hash, default.clone()).map(|()| default.clone()),
        }
    }

    /// Remove key and return its value. If it is absent, return default, or without one raise KeyError.
    fn pop(&self, vm: &Vm, key: &Value, default: Option<&Value>) -> PyResult {
        let value = if self.is_empty() { None } else { self.remove(vm, key)? };
        value.or_else(|| default.cloned()).ok_or_else(|| vm.key_error(key))
    }

    /// Remove and return the newest (key, value) pair, or raise KeyError.
    fn popitem(&self, vm: &Vm) -> PyResult<(Value, Value)> {
        self.pop_last(vm).ok_or_else(|| error!(vm, KeyError, "popitem(): dictionary is empty"))
    }

    /// Add the entries of a mapping or the pairs of an iterable, and then the keyword arguments.
    fn update(&self, vm: &Vm, args: Args) -> PyResult<()> {
        self.update_with_args(vm, "update", args)
    }

    /// Remove all the entries.
    #[name("clear")]
    fn clear_method(&self) {
        self.clear();
    }

    /// Return a new dict with the same entries.
    #[name("copy")]
    fn copy_method(&self, vm: &Vm) -> PyResult<Ref<Self>> {
        if Self::with_own(&self.as_value(), slot::__iter__).is_some() {
            return self.copy(vm);
        }
        let copy = Self::new(vm);
        copy.merge(vm, &self.as_value(), Overwrite::Yes).map(|()| copy)
    }

    /// Return a live, set-like view of the keys.
    #[name("keys")]
    fn keys_view(&self) -> DictKeys {
        DictKeys { dict: self.to_ref() }
    }

    /// Return a live view of the values.
    fn values(&self) -> DictValues {
        DictValues { dict: self.to_ref() }
    }

    /// Return a live, set-like view of the (key, value) pairs.
    fn items(&self) -> DictItems {
        DictItems { dict: self.to_ref() }
    }

    /// Return a new dict that maps each item of iterable to value.
    #[classmethod]
    #[signature(iterable, value = None, /)]
    pub fn fromkeys(this: &Value, vm: &Vm, iterable: &Value, value: &Value) -> PyResult {
        let result = vm.call(this, &[])?;
        let set = iterable.as_set().filter(|_| iterable.class().is_builtin());
        match (result.exact::<Self>(), iterable.exact::<Self>(), set) {
            (Some(dict), Some(source), _) if dict.is_blank() => dict.fill_with_keys(vm, source, value),
            (Some(dict), Some(source), _) => {
                source.hashed_keys().try_for_each(|(hash, key)| dict.set_hashed(vm, key, hash, value.clone()))
            }
            (Some(dict), _, Some(source)) => {
                dict.reserve(vm, source.len())?;
                source.hashed_keys().try_for_each(|(hash, key)| dict.set_hashed(vm, key, hash, value.clone()))
            }
            (Some(dict), ..) => vm.iterate(iterable)?.try_for_each(|key| dict.set(vm, key?, value.clone())),
            _ => vm.iterate(iterable)?.try_for_each(|key| vm.setitem(&result, &key?, value)),
        }?;
        Ok(result)
    }
}
