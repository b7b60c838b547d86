//! Making strings out of others, written straight into the new object.
#![allow(unsafe_code)]

use super::object::filled;
use crate::heap;
use crate::prelude::*;
use crate::types::SliceRange;
use krait_text::edit::{Padded, repeat_prefix};
use krait_text::{Unit, view, with_units};
use std::mem::MaybeUninit;
use std::slice::from_raw_parts_mut;

/// Copies bytes to a place that they do not overlap. Most are so few that calling `memcpy` would be the greater cost.
///
/// # Safety
/// `target` has room for them.
#[inline(always)]
pub(crate) unsafe fn copy_bytes(source: &[u8], target: *mut u8) {
    /// Two copies of `T`, which may overlap, cover from one to two times its size.
    #[inline(always)]
    unsafe fn copy_ends<T>(source: &[u8], target: *mut u8) {
        for offset in [0, source.len() - size_of::<T>()] {
            // SAFETY: the caller's promise.
            unsafe {
                target.add(offset).cast::<T>().write_unaligned(source.as_ptr().add(offset).cast::<T>().read_unaligned())
            };
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        match source.len() {
            length @ 33.. => target.copy_from_nonoverlapping(source.as_ptr(), length),
            16.. => copy_ends::<u128>(source, target),
            8.. => copy_ends::<u64>(source, target),
            4.. => copy_ends::<u32>(source, target),
            // A load that spans two recent stores stalls, and overlapping pairs would.
            length @ 1.. => [0, length / 2, length - 1].into_iter().for_each(|at| target.add(at).write(source[at])),
            0 => {}
        }
    }
}

impl Str {
    /// Copies `source` to a position, and returns the position after it.
    ///
    /// # Safety
    /// No one else has seen this string, and `source` fits in length and in width.
    #[inline(always)]
    unsafe fn write_at(&self, position: usize, source: &Self) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            let (target, length) = (self.data().add(position * self.width()), source.len());
            match (self.width(), source.storage()) {
                (width, bytes) if width == source.width() => copy_bytes(bytes, target),
                (2, _) => source.text().copy_to::<u16>(from_raw_parts_mut(target.cast(), length)),
                _ => source.text().copy_to::<u32>(from_raw_parts_mut(target.cast(), length)),
            }
            position + length
        }
    }

    /// # Safety
    /// `bytes` is ASCII.
    #[inline(always)]
    unsafe fn from_ascii_unchecked(vm: &Vm, bytes: &[u8]) -> PyResult<Ref<Self>> {
        match *bytes {
            [] => Ok(name!(vm, "").to_ref()),
            [only] => Ok(vm.latin1_char(only).to_ref()),
            // SAFETY: the caller's promise; the bytes are copied at once.
            _ => unsafe {
                let text = Self::allocate(vm, Self::class(), bytes.len(), 0x7f)?;
                copy_bytes(bytes, text.ascii_data());
                Ok(text)
            },
        }
    }

    /// [`Self::from_ascii_unchecked`], out of line.
    #[inline(never)]
    unsafe fn from_known_ascii(vm: &Vm, bytes: &[u8]) -> PyResult<Ref<Self>> {
        // SAFETY: the caller's promise.
        unsafe { Self::from_ascii_unchecked(vm, bytes) }
    }

    /// The string, if the bytes are ASCII.
    #[inline]
    pub fn from_ascii(vm: &Vm, bytes: &[u8]) -> PyResult<Option<Ref<Self>>> {
        // SAFETY: that was just checked.
        (view::max_char(bytes) == 0x7f).then(|| unsafe { Self::from_ascii_unchecked(vm, bytes) }).transpose()
    }

    /// [`Self::from_utf8`], for a caller whose text is often a literal, so that most of the work is done when it is compiled.
    #[inline(always)]
    pub fn from_utf8_inline(vm: &Vm, text: &str) -> PyResult<Ref<Self>> {
        if text.is_ascii() {
            // SAFETY: that was just checked.
            unsafe { Self::from_ascii_unchecked(vm, text.as_bytes()) }
        } else {
            Self::from_utf8(vm, text)
        }
    }

    /// A copy for Rust to own, if this is an exact `str` that is ASCII.
    #[inline(always)]
    pub fn to_ascii_string(&self) -> Option<String> {
        let source = self.compact_ascii()?;
        let mut bytes = Vec::with_capacity(source.len());
        // SAFETY: the vector has room for the bytes, which are ASCII.
        unsafe {
            copy_bytes(source, bytes.as_mut_ptr());
            bytes.set_len(source.len());
            Some(String::from_utf8_unchecked(bytes))
        }
    }

    /// Pieces that are all ASCII, one after another.
    #[inline(always)]
    pub(crate) fn from_ascii_pieces<const N: usize>(vm: &Vm, pieces: [&[u8]; N]) -> PyResult<Ref<Self>> {
        debug_assert!(pieces.iter().all(|piece| piece.is_ascii()));
        let length = pieces.iter().map(|piece| piece.len()).sum();
        if let Some(only) = pieces.iter().find(|piece| piece.len() == length) {
            return Self::from_text(vm, Text::Latin1(only));
        }
        // SAFETY: the pieces fill it, and callers pass digits and signs.
        unsafe {
            Self::allocate(vm, Self::class(), length, 0x7f).inspect(|text| {
                pieces.into_iter().fold(text.ascii_data(), |target, piece| {
                    copy_bytes(piece, target);
                    target.add(piece.len())
                });
            })
        }
    }

    pub fn from_int(vm: &Vm, number: i64) -> Ref<Self> {
        // SAFETY: digits and signs are ASCII.
        heap::expect_memory(unsafe { Self::from_ascii_unchecked(vm, itoa::Buffer::new().format(number).as_bytes()) })
    }

    /// An exact `str` for `text`, which is a part of this one.
    #[inline(always)]
    pub(crate) fn part(this: &Obj<Self>, vm: &Vm, text: Text) -> PyResult<Ref<Self>> {
        match text {
            _ if text.len() == this.len() && this.class().is(Self::class()) => Ok(this.to_ref()),
            // SAFETY: a part of an ASCII string is ASCII.
            Text::Latin1(bytes) if this.is_ascii() => unsafe { Self::from_known_ascii(vm, bytes) },
            _ => Self::from_text(vm, text),
        }
    }

    /// The range is within the string.
    #[inline]
    pub fn substring(&self, vm: &Vm, range: std::ops::Range<usize>) -> PyResult<Ref<Self>> {
        match self.compact_ascii() {
            // SAFETY: a part of an ASCII string is ASCII.
            Some(bytes) if range.len() < bytes.len() => unsafe { Self::from_ascii_unchecked(vm, &bytes[range]) },
            _ => Self::part(self.object(), vm, self.text().slice(range)),
        }
    }

    #[inline]
    pub fn slice(&self, vm: &Vm, range: SliceRange) -> PyResult<Ref<Self>> {
        range.as_range().map_or_else(|| self.stepped_slice(vm, range), |range| self.substring(vm, range))
    }

    fn stepped_slice(&self, vm: &Vm, range: SliceRange) -> PyResult<Ref<Self>> {
        fn pick<S: Unit, T: Unit>(source: &[S], range: SliceRange, out: &mut [T]) {
            let put = |(to, from): (&mut T, &S)| *to = T::truncate(from.code());
            match range.step {
                -1 => out.iter_mut().zip(source[..=range.start as usize].iter().rev()).for_each(put),
                _ => out.iter_mut().zip(range.indices().map(|position| &source[position])).for_each(put),
            }
        }
        if range.len < 2 {
            return self.substring(vm, range.indices().next().map_or(0..0, |only| only..only + 1));
        }
        with_units!(self.text(), source => {
            let max_char = match self.is_ascii() || range.len == source.len() {
                true => self.max_char(),
                false => range.indices().fold(0, |bits, position| bits | source[position].code()),
            };
            // SAFETY: as many code points are picked as there is room for.
            unsafe { filled!(vm, Self::class(), range.len, max_char, out => pick(source, range, out)) }
        })
    }

    /// The text of `padded` is this string's.
    #[inline]
    pub(crate) fn from_padded(this: &Obj<Self>, vm: &Vm, padded: Padded) -> PyResult<Ref<Self>> {
        if padded.width == 1 {
            return Ok(Self::from_char(vm, padded.fill));
        }
        // SAFETY: the string and the padding, of which there is some, fill it.
        unsafe { filled!(vm, Self::class(), padded.width, this.max_char().max(padded.fill), out => padded.write(out)) }
    }

    /// A copy of an ASCII string with each character converted.
    #[inline]
    pub(super) fn map_ascii(&self, vm: &Vm, convert: impl Fn(u8) -> u8) -> PyResult<Ref<Self>> {
        let convert = |byte| convert(byte) & 0x7f;
        match *self.storage() {
            [] => Ok(name!(vm, "").to_ref()),
            [only] => Ok(vm.latin1_char(convert(only)).to_ref()),
            // SAFETY: every byte is written, and is ASCII.
            ref source => unsafe {
                let text = Self::allocate(vm, Self::class(), source.len(), 0x7f)?;
                let target = from_raw_parts_mut(text.ascii_data().cast::<std::mem::MaybeUninit<u8>>(), source.len());
                target.iter_mut().zip(source).for_each(|(to, &from)| _ = to.write(convert(from)));
                Ok(text)
            },
        }
    }

    pub fn concat(vm: &Vm, left: &Self, right: &Self) -> PyResult<Ref<Self>> {
        if let (Some(head @ [_, ..]), Some(tail @ [_, ..])) = (left.compact_ascii(), right.compact_ascii()) {
            // SAFETY: the two fill it, and are ASCII.
            return unsafe {
                Self::allocate(vm, Self::class(), head.len() + tail.len(), 0x7f).inspect(|text| {
                    copy_bytes(head, text.ascii_data());
                    copy_bytes(tail, text.ascii_data().add(head.len()));
                })
            };
        } else if left.is_empty() || right.is_empty() {
            let other = if left.is_empty() { right } else { left };
            return Self::part(other.object(), vm, other.text());
        }
        // SAFETY: the two fill it, and the wider sets its width.
        unsafe {
            let text =
                Self::allocate(vm, Self::class(), left.len() + right.len(), left.max_char().max(right.max_char()))?;
            text.write_at(text.write_at(0, left), right);
            Ok(text)
        }
    }

    /// `text + tail`. If nothing else refers to `text`, it is extended, with room to spare once it is long.
    pub fn append_in_place(vm: &Vm, text: Ref<Self>, tail: &Self) -> PyResult<Ref<Self>> {
        let is_ours =
            text.header().reference_count() == 1 && text.header().is_private() && !std::ptr::eq(&**text, tail);
        if !is_ours || !text.is_extensible() || tail.max_char() > text.max_char() {
            return Self::concat(vm, &text, tail);
        }
        let old_length = text.len();
        // SAFETY: the string is extensible and unshared, its old handle is forgotten, and the tail fills the new room.
        unsafe {
            let longer = Self::resize_in_place(vm, &text, old_length + tail.len())?;
            std::mem::forget(text);
            longer.write_at(old_length, tail);
            Ok(longer)
        }
    }

    /// Gives a string another length, in amortised constant time for each code point that is added.
    ///
    /// # Safety
    /// It [is extensible](Self::is_extensible). On success the result replaces the only reference to it, which is not
    /// released, and the caller writes any new code points.
    #[inline]
    pub unsafe fn resize_in_place(vm: &Vm, text: &Obj<Self>, length: usize) -> PyResult<Ref<Self>> {
        let mut block = text.as_value().raw().pointer().cast::<u8>();
        let size = (text.data().addr() - block.addr()).saturating_add((length + 1).saturating_mul(text.width()));
        // SAFETY: the string is compact and unshared, so it can move. The block gets room for the text and the NUL.
        unsafe {
            let is_shrinking = length < text.len();
            if is_shrinking || heap::usable_size(block) < size {
                let room = size.saturating_add(if is_shrinking { 0 } else { size / 4 });
                block = heap::resize(vm.heap(), block, room).ok_or_else(|| vm.memory_error())?.as_ptr();
            }
            Self::set_len(block.cast(), length);
            Ok(Ref::from_raw(RawValue::from_pointer(block)))
        }
    }

    /// Joins strings without a separator.
    #[inline]
    pub fn concat_all(vm: &Vm, items: &[Value]) -> PyResult<Ref<Self>> {
        Self::join_slice(vm, None, items)
    }

    /// The usual case: several exact ASCII strings, and a result too long to be a shared one.
    #[inline(always)]
    fn join_ascii(vm: &Vm, separator: &[u8], items: &[Value]) -> Option<PyResult<Ref<Self>>> {
        let (first, rest @ [_, ..]) = items.split_first()? else { return None };
        let mut length = separator.len().checked_mul(rest.len())?;
        for item in items {
            length = length.checked_add(item.exact::<Self>()?.compact_ascii()?.len())?;
        }
        // SAFETY: the items are compact ASCII strings, and with the separators they fill the result.
        (length > 1).then(|| unsafe {
            let joined = Self::allocate(vm, Self::class(), length, 0x7f)?;
            let mut target = joined.ascii_data();
            let mut write = |bytes: &[u8]| {
                copy_bytes(bytes, target);
                target = target.add(bytes.len());
            };
            let bytes_of =
                |item: &Value| std::slice::from_raw_parts(item.cast::<Self>().ascii_data(), item.cast::<Self>().len());
            write(bytes_of(first));
            for item in rest {
                if !separator.is_empty() {
                    write(separator);
                }
                write(bytes_of(item));
            }
            Ok(joined)
        })
    }

    /// For a `text` that is all of `this`, and a `new`, which are both ASCII.
    fn replace_byte(this: &Obj<Self>, vm: &Vm, text: &[u8], old: u32, new: u8) -> PyResult<Ref<Self>> {
        let Some(old) = u8::try_from(old).ok().filter(|old| text.contains(old)) else { return Ok(this.to_ref()) };
        // SAFETY: each byte is written, and is ASCII.
        unsafe {
            Self::allocate(vm, Self::class(), text.len(), 0x7f).inspect(|result| {
                let target = from_raw_parts_mut(result.ascii_data().cast::<MaybeUninit<u8>>(), text.len());
                target
                    .iter_mut()
                    .zip(text)
                    .for_each(|(target, &byte)| _ = target.write(if byte == old { new } else { byte }));
            })
        }
    }

    /// Replaces each `old` in a short text of single bytes, straight into the result, unless there are many.
    #[inline]
    pub(super) fn replace_few(this: &Obj<Self>, vm: &Vm, old: Text, new: Text) -> Option<PyResult<Ref<Self>>> {
        let (text, Text::Latin1(new)) = (this.compact_ascii()?, new) else { return None };
        (text.len() <= u8::MAX.into() && !old.is_empty() && new.is_ascii()).then_some(())?;
        if let (1, &[new], 2..) = (old.len(), new, text.len()) {
            return Some(Self::replace_byte(this, vm, text, old.at(0), new));
        }
        let (mut starts, mut count) = ([0_u8; 8], 0);
        for start in krait_text::search::matches(this.text(), old) {
            (*starts.get_mut(count)?, count) = (start as u8, count + 1);
        }
        if count == 0 {
            return Some(Ok(this.to_ref()));
        }
        let length = Some(text.len() - count * old.len() + count * new.len()).filter(|&length| length > 1)?;
        // SAFETY: the pieces fill it, and are ASCII.
        Some(unsafe {
            Self::allocate(vm, Self::class(), length, 0x7f).inspect(|result| {
                let (mut copied, mut target) = (0, result.ascii_data());
                for start in starts[..count].iter().map(|&start| usize::from(start)) {
                    for piece in [&text[copied..start], new] {
                        copy_bytes(piece, target);
                        target = target.add(piece.len());
                    }
                    copied = start + old.len();
                }
                copy_bytes(&text[copied..], target);
            })
        })
    }

    /// It runs no Python code unless it fails.
    fn join_slice(vm: &Vm, separator: Option<&Self>, items: &[Value]) -> PyResult<Ref<Self>> {
        if let Some(separator) = separator.map_or(Some(&[][..]), Self::compact_ascii)
            && let Some(joined) = Self::join_ascii(vm, separator, items)
        {
            return joined;
        }
        let separator = separator.filter(|separator| !separator.is_empty() && items.len() > 1);
        let (mut length, mut max_char) =
            separator.map_or((0, 0x7f), |text| (text.len().saturating_mul(items.len() - 1), text.max_char()));
        for (index, item) in items.iter().enumerate() {
            let Some(item) = item.downcast::<Self>() else {
                raise!(vm, TypeError, "sequence item {index}: expected str instance, {} found", item.type_name());
            };
            length = length.saturating_add(item.len());
            if !item.is_ascii() {
                max_char = max_char.max(item.max_char());
            }
        }
        // SAFETY: they were all just checked.
        let mut texts = items.iter().map(|item| unsafe { item.cast::<Self>() });
        if length < 2 || items.len() == 1 {
            let only = texts.find(|text| text.len() == length).or(separator.map(Resident::object));
            return only.map_or_else(|| Ok(name!(vm, "").to_ref()), |only| Self::part(only, vm, only.text()));
        }
        // SAFETY: the items and the separators fill it, and the widest sets its width.
        unsafe {
            let (joined, mut position) = (Self::allocate(vm, Self::class(), length, max_char)?, 0);
            for (index, text) in texts.enumerate() {
                if let Some(separator) = separator
                    && index > 0
                {
                    position = joined.write_at(position, separator);
                }
                position = joined.write_at(position, text);
            }
            Ok(joined)
        }
    }

    /// `self.join(iterable)`.
    pub fn join_iterable(&self, vm: &Vm, iterable: &Value) -> PyResult<Ref<Self>> {
        let items = match (iterable.exact::<List>(), iterable.exact::<Tuple>()) {
            // SAFETY: no Python code runs while the items are in use.
            (Some(list), _) => unsafe { list.as_slice() },
            (_, Some(tuple)) => &tuple[..],
            _ if vm.is_iterable(iterable) => {
                return self.join_iterable(vm, List::from_iterable(vm, &vm.iter(iterable)?)?.as_value());
            }
            _ => raise!(vm, TypeError, "can only join an iterable"),
        };
        Self::join_slice(vm, Some(self), items)
    }

    pub fn repeat(&self, vm: &Vm, count: usize) -> PyResult<Ref<Self>> {
        if count < 2 || self.is_empty() {
            return self.substring(vm, 0..self.len() * count);
        }
        let length = self.len().checked_mul(count).filter(|&length| isize::try_from(length).is_ok());
        let length = length.ok_or_else(|| error!(vm, OverflowError, "repeated string is too long"))?;
        // SAFETY: the copies fill it, at the same width.
        unsafe {
            let text = Self::allocate(vm, Self::class(), length, self.max_char())?;
            if let [only] = *self.storage() {
                text.data().write_bytes(only, length);
            } else {
                text.write_at(0, self);
                let target = from_raw_parts_mut(text.data().cast::<std::mem::MaybeUninit<u8>>(), length * text.width());
                repeat_prefix(target, self.storage().len());
            }
            Ok(text)
        }
    }
}
