//! Executable memory: one bounded range for each interpreter, never writable and executable at once.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

/// When this is full, nothing more is compiled until some code has been dropped.
const SIZE: usize = 128 << 20;
/// How far a direct call can go.
const REACH: usize = i32::MAX as usize;
const ALIGNMENT: usize = 64;
const PAGE_SIZE: usize = 4096;

pub struct CodeSpace {
    start: usize,
    /// The lengths of the unused ranges, by address. No two touch.
    free: RefCell<BTreeMap<usize, usize>>,
}

pub struct CodeBlock {
    space: Rc<CodeSpace>,
    pub address: usize,
    pub length: usize,
}

/// For a range of a code space.
fn protect(address: usize, length: usize, protection: i32) -> bool {
    let first_page = address - address % PAGE_SIZE;
    // SAFETY: the pages are part of the mapping.
    unsafe {
        libc::mprotect(std::ptr::with_exposed_provenance_mut(first_page), address + length - first_page, protection)
            == 0
    }
}

impl CodeSpace {
    pub fn new() -> Option<Rc<Self>> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // Within reach of the helpers if that is free, and as far above the C library's heap as may be.
        let wish = ((Self::new as *const ()).addr() + REACH - 2 * SIZE).next_multiple_of(PAGE_SIZE);
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping =
            unsafe { libc::mmap(std::ptr::without_provenance_mut(wish), SIZE, libc::PROT_NONE, flags, -1, 0) };
        let start = Some(mapping).filter(|&mapping| mapping != libc::MAP_FAILED)?.expose_provenance();
        let space = Rc::new(Self { start, free: RefCell::new([(start, SIZE)].into()) });
        // Where executable memory is forbidden, this fails before any code depends on it.
        protect(start, PAGE_SIZE, libc::PROT_READ | libc::PROT_EXEC).then_some(space)
    }

    /// The addresses that any code here can call directly.
    pub fn reach(&self) -> Range<usize> {
        (self.start + SIZE).saturating_sub(REACH)..self.start + REACH
    }

    /// `code` gives `size` bytes for the address that they are to have.
    ///
    /// Only the thread that holds the interpreter's lock runs its code, so none runs while the pages are writable.
    pub fn install<'a>(self: &Rc<Self>, size: usize, code: impl FnOnce(usize) -> &'a [u8]) -> Option<CodeBlock> {
        let (mut free, length) = (self.free.borrow_mut(), size.next_multiple_of(ALIGNMENT));
        let (address, room) = free.iter().map(|(&address, &room)| (address, room)).find(|&(_, room)| room >= length)?;
        protect(address, length, libc::PROT_READ | libc::PROT_WRITE).then_some(())?;
        // SAFETY: the range is unused, and writable.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address), size) }
            .copy_from_slice(code(address));
        assert!(
            protect(address, length, libc::PROT_READ | libc::PROT_EXEC),
            "compiled code could not be made executable again"
        );
        free.remove(&address);
        free.extend((room > length).then_some((address + length, room - length)));
        Some(CodeBlock { space: self.clone(), address, length })
    }
}

impl Drop for CodeSpace {
    fn drop(&mut self) {
        // SAFETY: every block has been dropped.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), SIZE) };
    }
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        let mut free = self.space.free.borrow_mut();
        let length = self.length + free.remove(&(self.address + self.length)).unwrap_or(0);
        match free.range_mut(..self.address).next_back() {
            Some((&before, room)) if before + *room == self.address => *room += length,
            _ => _ = free.insert(self.address, length),
        }
    }
}
