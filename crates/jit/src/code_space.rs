//! Executable memory: one bounded range for each interpreter, never writable and executable at once.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// When this is full, nothing more is compiled until some code has been dropped.
const SIZE: usize = 128 << 20;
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

impl CodeSpace {
    pub fn new() -> Option<Rc<Self>> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping aliases nothing.
        let mapping = unsafe { libc::mmap(std::ptr::null_mut(), SIZE, libc::PROT_NONE, flags, -1, 0) };
        let start = Some(mapping).filter(|&mapping| mapping != libc::MAP_FAILED)?.expose_provenance();
        Some(Rc::new(Self { start, free: RefCell::new([(start, SIZE)].into()) }))
    }

    /// Only the thread that holds the interpreter's lock runs its code, so none runs while the pages are writable.
    pub fn install(self: &Rc<Self>, code: &[u8]) -> Option<CodeBlock> {
        let (mut free, length) = (self.free.borrow_mut(), code.len().next_multiple_of(ALIGNMENT));
        let (address, room) = free.iter().map(|(&address, &room)| (address, room)).find(|&(_, room)| room >= length)?;
        let first_page = address - address % PAGE_SIZE;
        let protect = |protection| {
            // SAFETY: the pages are part of the mapping.
            unsafe {
                libc::mprotect(
                    std::ptr::with_exposed_provenance_mut(first_page),
                    address + length - first_page,
                    protection,
                ) == 0
            }
        };
        // Where executable memory is forbidden, this fails before any code depends on it.
        (protect(libc::PROT_READ | libc::PROT_EXEC) && protect(libc::PROT_READ | libc::PROT_WRITE)).then_some(())?;
        // SAFETY: the range is unused, and writable.
        unsafe {
            std::ptr::with_exposed_provenance_mut::<u8>(address).copy_from_nonoverlapping(code.as_ptr(), code.len())
        };
        assert!(protect(libc::PROT_READ | libc::PROT_EXEC), "compiled code could not be made executable again");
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
