//! Telling an observer of each allocation and free, at no cost while there is none.
//!
//! A watched heap has no current pages, so every allocation takes the slow path, from compiled code too. Its new pages
//! pass for full, with their free blocks held here, so every free of one of their blocks takes the slow path as well.

use super::{BINS, Heap, Page, SIZES};
use std::cell::RefCell;
use std::ptr::{self, NonNull};
use std::rc::Rc;

/// Blocks are named by address. An observer must not allocate or release any object.
pub trait Observer {
    fn allocated(&self, block: usize, size: usize);
    /// It may also be told of blocks that are older than the watch.
    fn freed(&self, block: usize);
}

pub(super) struct Watch {
    pub observer: Rc<dyn Observer>,
    free_blocks: RefCell<Vec<Vec<*mut u8>>>,
}

impl Watch {
    pub fn held_blocks(&self) -> usize {
        self.free_blocks.borrow().iter().map(Vec::len).sum()
    }

    pub fn allocate(&self, heap: &Heap, bin: usize, size: usize) -> Option<NonNull<u8>> {
        let free_blocks = &mut self.free_blocks.borrow_mut()[bin];
        if free_blocks.is_empty() {
            let page = heap.new_page(bin)?;
            page.is_watched.set(true);
            page.free.set(ptr::null_mut());
            page.used.set(page.capacity());
            free_blocks.extend(page.blocks().rev());
        }
        let block = free_blocks.pop()?;
        if bin >= SIZES {
            // SAFETY: the block is a small one.
            unsafe { Page::of(block) }.may_hold_young.set(true);
            heap.note_growth(size);
        }
        self.observer.allocated(block.addr(), size);
        NonNull::new(block)
    }

    /// Takes the block that has just been freed in a watched page, which is then full again.
    pub fn reclaim(&self, page: &Page) {
        let block = page.free.replace(ptr::null_mut()).cast::<u8>();
        page.used.set(page.used.get() + 1);
        self.free_blocks.borrow_mut()[usize::from(page.bin)].push(block);
        self.observer.freed(block.addr());
    }
}

impl Heap {
    /// Replaces any other observer.
    pub fn watch(&self, observer: Rc<dyn Observer>) {
        self.stop_watching();
        for current in &self.current {
            // SAFETY: current pages are live.
            let page = unsafe { &*current.replace(&self.no_page) };
            if !ptr::eq(page, &self.no_page) {
                page.used.set(page.used.get() - 1);
                if !page.free.get().is_null() {
                    self.refile(page);
                }
            }
        }
        self.watch.replace(Some(Watch { observer, free_blocks: vec![Vec::new(); BINS].into() }));
    }

    pub fn stop_watching(&self) {
        let Some(watch) = self.watch.take() else { return };
        // SAFETY: pages in use are live, and the watch's blocks are its own to free.
        unsafe {
            self.pages.iter().for_each(|pages| pages.borrow().iter().for_each(|&page| (*page).is_watched.set(false)));
            watch.free_blocks.take().into_iter().flatten().for_each(|block| super::free(block));
        }
    }

    #[inline]
    pub(super) fn tell_observer(&self, tell: impl FnOnce(&dyn Observer)) {
        if let Some(watch) = &*self.watch.borrow() {
            tell(&*watch.observer);
        }
    }
}
