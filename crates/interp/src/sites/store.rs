//! The one block of memory that holds all the sites of a unit, in the order of their instructions.
#![allow(unsafe_code)]

use crate::instruction::Source;
use std::mem::{MaybeUninit, needs_drop};

type Word = MaybeUninit<u64>;

/// The operands of a site. This is the site's last field, and they follow it in the store.
#[repr(C)]
pub struct Operands {
    count: usize,
}

impl std::ops::Deref for Operands {
    type Target = [Source];

    #[inline(always)]
    fn deref(&self) -> &[Source] {
        let first = std::ptr::with_exposed_provenance(std::ptr::from_ref(self).addr() + size_of::<Self>());
        // SAFETY: only `SiteStore::add_with_operands` makes one, and it writes that many sources after it.
        unsafe { std::slice::from_raw_parts(first, self.count) }
    }
}

impl<'a> IntoIterator for &'a Operands {
    type Item = &'a Source;
    type IntoIter = std::slice::Iter<'a, Source>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// A site whose last field is its [`Operands`].
///
/// # Safety
/// `OPERANDS` is the offset of that field.
pub unsafe trait HasOperands {
    const OPERANDS: usize;
}

/// Comes before each site that must be dropped.
struct Link {
    /// The position of the site before that must be, or zero.
    previous: usize,
    drop: unsafe fn(*mut Word),
}

/// Sites are known by their offsets in bytes while they are being added, and stay in place once the store is sealed.
pub struct SiteStore {
    words: Vec<Word>,
    last_to_drop: usize,
}

impl SiteStore {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { words: Vec::with_capacity(bytes / size_of::<Word>()), last_to_drop: 0 }
    }

    #[inline(always)]
    fn append<T>(&mut self, value: T) -> usize {
        const { assert!(align_of::<T>() <= align_of::<Word>()) };
        let (position, length) = (self.words.len(), size_of::<T>().div_ceil(size_of::<Word>()));
        self.words.reserve(length);
        // SAFETY: there is room, suitably aligned, and a word may hold anything.
        unsafe {
            self.words.as_mut_ptr().add(position).cast::<T>().write(value);
            self.words.set_len(position + length);
        }
        position
    }

    #[inline(always)]
    pub fn add<T: 'static>(&mut self, site: T) -> u64 {
        if needs_drop::<T>() {
            // SAFETY: `drop` calls it once, with the place of the `T` that follows the link.
            self.append(Link { previous: self.last_to_drop, drop: |site| unsafe { site.cast::<T>().drop_in_place() } });
            self.last_to_drop = self.words.len();
        }
        (self.append(site) * size_of::<Word>()) as u64
    }

    #[inline(always)]
    pub fn add_with_operands<T: HasOperands + 'static>(
        &mut self,
        sources: [&[Source]; 2],
        site: impl FnOnce(Operands) -> T,
    ) -> u64 {
        const { assert!(T::OPERANDS + size_of::<Operands>() == size_of::<T>()) };
        const { assert!(size_of::<Source>().is_multiple_of(size_of::<Word>())) };
        let offset = self.add(site(Operands { count: sources[0].len() + sources[1].len() }));
        sources.into_iter().flatten().for_each(|&source| _ = self.append(source));
        offset
    }

    /// Gives the address to which the offsets are relative. Nothing may be added afterwards.
    pub fn seal(&mut self) -> u64 {
        self.words.shrink_to_fit();
        self.words.as_mut_ptr().expose_provenance() as u64
    }
}

impl Drop for SiteStore {
    fn drop(&mut self) {
        while self.last_to_drop != 0 {
            // SAFETY: `add` has put a link before the site at that position.
            unsafe {
                let site = self.words.as_mut_ptr().add(self.last_to_drop);
                let link = site.cast::<Link>().sub(1).read();
                self.last_to_drop = link.previous;
                (link.drop)(site);
            }
        }
    }
}
