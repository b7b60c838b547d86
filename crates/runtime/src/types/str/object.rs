//! A string's storage: CPython's three layouts, with the narrowest width that fits its code points.
//!
//! An exact `str` is *compact*: its code points, and a NUL, follow the header. ASCII ones have the shortest header,
//! because they are their own UTF-8. An instance of a subclass points to a separate block.
#![allow(unsafe_code)]

use crate::class::flags;
use crate::heap;
use crate::prelude::*;
use krait_text::codec::{measure_utf8, read_utf8, utf8_len, write_utf8};
use krait_text::{Unit, scan, view, with_units};
use std::cell::Cell;
use std::ptr;
use std::sync::OnceLock;

/// An immutable sequence of Unicode code points.
///
/// str(object) is the text of any object; with an encoding or an error handler, it decodes a bytes-like object.
#[builtin(name = "str", export = "PyUnicode_Type", resident, subclassable, match_self, with(STRINGLIKE),
    flags = flags::STR_SUBCLASS, size = 64)]
pub struct Str {
    length: usize,
    /// -1 until it is computed.
    pub(super) hash: Cell<i64>,
    state: Cell<u32>,
}

/// What follows [`Str`] unless the string is compact and ASCII.
#[repr(C)]
struct Extension {
    utf8_length: Cell<usize>,
    utf8: Cell<*mut u8>,
    /// The start of the code points themselves if the string is compact.
    data: *mut u8,
}

static HASH_KEY: OnceLock<(u64, u64)> = OnceLock::new();

/// Chooses the process's key for hashing strings and bytes. It has no effect once anything has been hashed.
pub fn set_hash_key(key: (u64, u64)) {
    _ = HASH_KEY.set(key);
}

/// The hash of a `bytes` object, or of a string's storage.
pub fn hash_bytes(bytes: &[u8]) -> i64 {
    if bytes.is_empty() {
        return 0;
    }
    let random = |salt: u8| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), salt);
    let &key = HASH_KEY.get_or_init(|| (random(0), random(1)));
    let hash = krait_text::hash::sip13(key, bytes).cast_signed();
    if hash == -1 { -2 } else { hash }
}

/// Makes a string of a class, with so many code points up to a maximum. The last expression writes them all, and is
/// compiled once for each width. It takes an `unsafe` block, for the promise that [`Str::allocate`] needs.
macro_rules! filled {
    ($vm:expr, $class:expr, $length:expr, $max_char:expr, $units:ident => $fill:expr) => {
        Str::allocate($vm, $class, $length, $max_char).inspect(|text| match text.width() {
            1 => filled!(@as u8, text, $units => $fill),
            2 => filled!(@as u16, text, $units => $fill),
            _ => filled!(@as u32, text, $units => $fill),
        })
    };
    (@as $unit:ty, $text:ident, $units:ident => $fill:expr) => {{
        let $units = std::slice::from_raw_parts_mut($text.data().cast::<$unit>(), $text.len());
        $fill
    }};
}

pub(super) use filled;

impl Str {
    pub const ASCII_DATA_OFFSET: usize = 40;
    pub const COMPACT_DATA_OFFSET: usize = 56;
    const INTERNED: u32 = 0x01;
    const WIDTH_SHIFT: u32 = 2;
    const COMPACT: u32 = 0x20;
    const ASCII: u32 = 0x40;
    pub const COMPACT_ASCII: u32 = Self::COMPACT | Self::ASCII;

    /// A string of `class` whose code points are not yet written.
    ///
    /// # Safety
    /// The caller writes them all through [`Self::data`] before the string is used, and the widest of them is in
    /// the same class as `max_char`: ASCII, Latin-1, the first plane or beyond.
    #[inline(always)]
    pub unsafe fn allocate(vm: &Vm, class: &Type, length: usize, max_char: u32) -> PyResult<Ref<Self>> {
        if !class.is(Self::class()) {
            // SAFETY: the caller's promise.
            return unsafe { Self::allocate_apart(vm, class, length, max_char) };
        }
        let (state, width) = Self::state_and_width(max_char);
        let offset = if max_char < 0x80 { Self::ASCII_DATA_OFFSET } else { Self::COMPACT_DATA_OFFSET };
        let size = length.saturating_add(1).saturating_mul(width).saturating_add(offset);
        let payload = || Self { length, hash: Cell::new(-1), state: Cell::new(state | Self::COMPACT) };
        // SAFETY: the block has room for the header, the data and the NUL.
        unsafe {
            let text = Ref::with_items_in_place(vm, size, payload)?;
            if max_char >= 0x80 {
                text.extension().cast::<[usize; 2]>().write([0; 2]);
            }
            Self::write_nul(text.as_value().raw().pointer().cast::<u8>().add(size - width), width);
            Ok(text)
        }
    }

    #[inline(always)]
    fn state_and_width(max_char: u32) -> (u32, usize) {
        let (ascii, width) = match max_char {
            ..0x80 => (Self::ASCII, 1),
            0x80..0x100 => (0, 1),
            0x100..0x1_0000 => (0, 2),
            _ => (0, 4),
        };
        (ascii | width << Self::WIDTH_SHIFT, width as usize)
    }

    /// [`Self::allocate`], for an instance of a subclass.
    unsafe fn allocate_apart(vm: &Vm, class: &Type, length: usize, max_char: u32) -> PyResult<Ref<Self>> {
        let (state, width) = Self::state_and_width(max_char);
        // Until it has its storage the payload poses as one that owns nothing, in case it is dropped.
        let payload = Self { length, hash: Cell::new(-1), state: Cell::new(Self::COMPACT_ASCII) };
        // SAFETY: the block has room for the header, and the extension is written at once.
        unsafe {
            let text = Ref::with_items(vm, class, payload, 64)?;
            let data = vm.heap().allocate(length.saturating_add(1).saturating_mul(width), false);
            let data = data.ok_or_else(|| vm.memory_error())?.as_ptr();
            text.extension().write(Extension { utf8_length: 0.into(), utf8: ptr::null_mut::<u8>().into(), data });
            text.state.set(state);
            text.terminate();
            Ok(text)
        }
    }

    #[inline(always)]
    fn extension(&self) -> *mut Extension {
        ptr::from_ref(self).cast_mut().wrapping_add(1).cast()
    }

    #[inline(always)]
    fn is_compact_ascii(&self) -> bool {
        self.state.get() & Self::COMPACT_ASCII == Self::COMPACT_ASCII
    }

    #[inline(always)]
    pub fn data(&self) -> *mut u8 {
        // SAFETY: a string that is not compact ASCII has an extension.
        unsafe {
            match self.state.get() & Self::COMPACT {
                _ if self.is_compact_ascii() => self.extension().cast(),
                0 => (*self.extension()).data,
                _ => (&raw mut (*self.extension()).data).cast(),
            }
        }
    }

    /// [`Self::data`], for a string that is known to be compact and ASCII.
    #[inline(always)]
    pub(super) fn ascii_data(&self) -> *mut u8 {
        self.extension().cast()
    }

    /// The bytes of an exact `str` that is ASCII.
    #[inline(always)]
    pub fn compact_ascii(&self) -> Option<&[u8]> {
        // SAFETY: that many bytes follow the header.
        self.is_compact_ascii().then(|| unsafe { std::slice::from_raw_parts(self.ascii_data(), self.length) })
    }

    /// Whether its block is all there is to the string, and no table refers to it.
    #[inline]
    pub fn is_extensible(&self) -> bool {
        // SAFETY: a string that is not compact ASCII has an extension.
        self.state.get() & (Self::COMPACT | Self::INTERNED) == Self::COMPACT
            && (self.is_ascii() || unsafe { &*self.extension() }.utf8.get().is_null())
    }

    /// # Safety
    /// The string is extensible and unshared, its block has room, and the caller writes any new code points.
    #[inline]
    pub(super) unsafe fn set_len(text: *mut Obj<Self>, length: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            (*text).payload.length = length;
            let text = &(*text).payload;
            text.hash.set(-1);
            text.terminate();
        }
    }

    /// # Safety
    /// There is room for a NUL after the code points.
    #[inline(always)]
    unsafe fn terminate(&self) {
        // SAFETY: the caller's promise.
        unsafe { Self::write_nul(self.data().add(self.length * self.width()), self.width()) }
    }

    #[inline(always)]
    unsafe fn write_nul(place: *mut u8, width: usize) {
        // SAFETY: the caller passes room for one aligned unit.
        unsafe {
            match width {
                1 => place.write(0),
                2 => place.cast::<u16>().write(0),
                _ => place.cast::<u32>().write(0),
            }
        }
    }

    pub(super) fn size_in_memory(&self) -> usize {
        let header = self.object().class().raw().basic_size as usize;
        let header = if self.state.get() & Self::COMPACT == 0 {
            header
        } else {
            self.data().addr() - ptr::from_ref(self.object()).addr()
        };
        // SAFETY: a string that is not ASCII has an extension.
        let cache =
            (!self.is_ascii()).then(|| unsafe { &*self.extension() }.utf8_length.get()).filter(|&length| length > 0);
        header + (self.length + 1) * self.width() + cache.map_or(0, |length| length + 1)
    }

    /// The bytes per code point.
    #[inline(always)]
    pub fn width(&self) -> usize {
        (self.state.get() >> Self::WIDTH_SHIFT & 7) as usize
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    #[inline(always)]
    pub fn is_ascii(&self) -> bool {
        self.state.get() & Self::ASCII != 0
    }

    /// A bound on the code points, in the same class as the widest.
    #[inline]
    pub fn max_char(&self) -> u32 {
        match self.width() {
            1 if self.is_ascii() => 0x7f,
            1 => 0xff,
            2 => 0xffff,
            _ => 0x10_ffff,
        }
    }

    #[inline(always)]
    pub fn storage(&self) -> &[u8] {
        // SAFETY: that many bytes were written when the string was made.
        unsafe { std::slice::from_raw_parts(self.data(), self.length * self.width()) }
    }

    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        if let Some(bytes) = self.compact_ascii() {
            return Text::Latin1(bytes);
        }
        let (data, length) = (self.data(), self.length);
        // SAFETY: the data is aligned to eight bytes, and has that many units of that width.
        unsafe {
            match self.width() {
                1 => Text::Latin1(std::slice::from_raw_parts(data, length)),
                2 => Text::Ucs2(std::slice::from_raw_parts(data.cast(), length)),
                _ => Text::Ucs4(std::slice::from_raw_parts(data.cast(), length)),
            }
        }
    }

    #[inline]
    pub fn as_ascii(&self) -> Option<&str> {
        // SAFETY: ASCII is UTF-8.
        self.is_ascii().then(|| unsafe { std::str::from_utf8_unchecked(self.storage()) })
    }

    /// The string as UTF-8, followed in memory by a NUL. It is kept with the string.
    #[inline]
    pub fn utf8(&self, vm: &Vm) -> PyResult<&str> {
        self.as_ascii().map_or_else(|| self.cached_utf8(vm), Ok)
    }

    fn cached_utf8(&self, vm: &Vm) -> PyResult<&str> {
        // SAFETY: a string that is not ASCII has an extension, whose cache is null or valid UTF-8.
        unsafe {
            let (length, cache) = (&(*self.extension()).utf8_length, &(*self.extension()).utf8);
            if cache.get().is_null() {
                let (size, false) = utf8_len(self.text()) else { return Err(self.surrogate_error(vm)) };
                let block = vm.heap().allocate(size + 1, false).ok_or_else(|| vm.memory_error())?.as_ptr();
                write_utf8(self.text(), std::slice::from_raw_parts_mut(block, size));
                block.add(size).write(0);
                length.set(size);
                cache.set(block);
            }
            Ok(std::str::from_utf8_unchecked(std::slice::from_raw_parts(cache.get(), length.get())))
        }
    }

    #[cold]
    fn surrogate_error(&self, vm: &Vm) -> Error {
        let is_surrogate = |code: &u32| char::from_u32(*code).is_none();
        let start = self.text().chars().take_while(|code| !is_surrogate(code)).count();
        let end = start + self.text().slice(start..).chars().take_while(is_surrogate).count();
        let [encoding, reason] = ["utf-8", "surrogates not allowed"].map(|text| text.into_value(vm));
        let arguments = [encoding, self.to_value(), start.into_value(vm), end.into_value(vm), reason];
        vm.new_error(UnicodeEncodeError::class(), &arguments)
    }

    #[inline]
    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(hash_bytes(self.storage()));
        }
        self.hash.get()
    }

    #[inline]
    pub fn equals(&self, other: &Self) -> bool {
        ptr::eq(self, other)
            || self.length == other.length
                && self.state.get() & other.state.get() & Self::INTERNED == 0
                && self.width() == other.width()
                && scan::are_equal(self.storage(), other.storage())
    }

    #[inline(always)]
    pub fn order(&self, other: &Self) -> std::cmp::Ordering {
        #[inline(never)]
        fn of_any_width(left: &Str, right: &Str) -> std::cmp::Ordering {
            left.text().cmp(&right.text())
        }
        let ascii = self.compact_ascii().zip(other.compact_ascii());
        ascii.map_or_else(|| of_any_width(self, other), |(left, right)| scan::compare(left, right))
    }

    #[inline(always)]
    pub fn is_interned(&self) -> bool {
        self.state.get() & Self::INTERNED != 0
    }

    pub(super) fn set_interned(&self, is_interned: bool) {
        self.state.set(self.state.get() & !Self::INTERNED | if is_interned { Self::INTERNED } else { 0 });
    }

    /// An exact `str`. The empty one and those of one Latin-1 character are shared.
    #[inline(always)]
    pub fn from_text(vm: &Vm, text: Text) -> PyResult<Ref<Self>> {
        with_units!(text, units => Self::from_units(vm, units))
    }

    /// [`Self::from_text`], with arguments that fit in registers.
    #[inline(never)]
    fn from_units<U: Unit>(vm: &Vm, source: &[U]) -> PyResult<Ref<Self>> {
        match *source {
            [] => Ok(name!(vm, "").to_ref()),
            [only] => Ok(Self::from_char(vm, only.code())),
            // SAFETY: the code points are copied at once.
            _ => unsafe {
                filled!(vm, Self::class(), source.len(), view::max_char(source), out => copy_units(source, out))
            },
        }
    }

    /// A new instance of `class`.
    pub fn with_class(vm: &Vm, class: &Type, text: Text) -> PyResult<Ref<Self>> {
        // SAFETY: the code points are copied at once.
        unsafe { filled!(vm, class, text.len(), text.max_char(), out => text.copy_to(out)) }
    }

    #[inline]
    pub fn from_buf(vm: &Vm, buffer: TextBuf) -> PyResult<Ref<Self>> {
        if buffer.overflowed() { Err(vm.memory_error()) } else { Self::from_text(vm, buffer.as_text()) }
    }

    #[inline(always)]
    pub fn from_char(vm: &Vm, code: u32) -> Ref<Self> {
        match u8::try_from(code) {
            Ok(byte) => vm.latin1_char(byte).to_ref(),
            Err(_) => Self::from_wide_char(vm, code),
        }
    }

    fn from_wide_char(vm: &Vm, code: u32) -> Ref<Self> {
        // SAFETY: the code point is written at once.
        heap::expect_memory(unsafe { filled!(vm, Self::class(), 1, code, out => out[0] = Unit::truncate(code)) })
    }

    pub fn from_utf8(vm: &Vm, text: &str) -> PyResult<Ref<Self>> {
        if let Some(ascii) = Self::from_ascii(vm, text.as_bytes())? {
            return Ok(ascii);
        }
        let (length, max_char) = measure_utf8(text);
        if length == 1 {
            return Ok(Self::from_char(vm, text.chars().next().map_or(0, u32::from)));
        }
        // SAFETY: the code points are written at once.
        unsafe { filled!(vm, Self::class(), length, max_char, out => read_utf8(text, out)) }
    }

    /// Frees the blocks of a string that is not compact, or that has kept its UTF-8.
    #[inline(never)]
    fn free_blocks(&mut self) {
        // SAFETY: such a string has an extension, and owns the blocks that it points to.
        unsafe {
            let separate = if self.state.get() & Self::COMPACT == 0 { self.data() } else { ptr::null_mut() };
            // An ASCII string that C has filled in may use its data as its UTF-8.
            let utf8 = Some((*self.extension()).utf8.get()).filter(|&utf8| utf8 != separate);
            [utf8.unwrap_or(ptr::null_mut()), separate]
                .into_iter()
                .filter(|block| !block.is_null())
                .for_each(|block| heap::free(block));
        }
    }
}

/// [`Text::copy_to`], without a call if there are few.
#[inline(always)]
fn copy_units<S: Unit, T: Unit>(source: &[S], target: &mut [T]) {
    if size_of::<S>() != size_of::<T>() || source.len() != target.len() {
        return S::text(source).copy_to(target);
    }
    // SAFETY: the two have the same size, and units are plain numbers.
    unsafe {
        let bytes = std::slice::from_raw_parts(source.as_ptr().cast(), size_of_val(source));
        super::copy_bytes(bytes, target.as_mut_ptr().cast());
    }
}

impl Drop for Str {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_extensible() {
            return;
        } else if self.is_interned() {
            Vm::current().interpreter().strings.forget(self);
        }
        if !self.is_compact_ascii() {
            self.free_blocks();
        }
    }
}

/// Lone surrogates are replaced.
impl std::fmt::Display for Str {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.text().fmt(formatter)
    }
}

impl Vm {
    /// For text whose size no script controls; otherwise see [`Str::from_utf8`].
    pub fn new_str(&self, text: &str) -> Ref<Str> {
        heap::insist_on_items(self, text.len(), || Str::from_utf8(self, text))
    }
}
