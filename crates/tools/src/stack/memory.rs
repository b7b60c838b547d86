//! Reads a process's memory through the kernel, so that a bad address is an error and not a crash.
#![allow(unsafe_code)]

use std::io;

/// It divides the size of a page, so a block can be read whole or not at all.
const BLOCK_SIZE: usize = 512;
const CACHED_BLOCKS: usize = 256;
const NO_BLOCK: usize = usize::MAX;

pub fn read_exactly(process: libc::pid_t, address: usize, buffer: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: buffer.len() };
    // SAFETY: the kernel checks the remote range, and the local one is the buffer.
    match usize::try_from(unsafe { libc::process_vm_readv(process, &local, 1, &remote, 1, 0) }) {
        Ok(length) if length == buffer.len() => Ok(()),
        Ok(_) => Err(io::ErrorKind::UnexpectedEof.into()),
        Err(_) => Err(io::Error::last_os_error()),
    }
}

/// Only making one allocates, so a signal handler can use it.
pub struct Memory {
    process: libc::pid_t,
    /// The number of the block that is in each place of the cache.
    numbers: Vec<usize>,
    blocks: Vec<[u8; BLOCK_SIZE]>,
}

impl Memory {
    pub fn of(process: libc::pid_t) -> Self {
        Self { process, numbers: vec![NO_BLOCK; CACHED_BLOCKS], blocks: vec![[0; BLOCK_SIZE]; CACHED_BLOCKS] }
    }

    /// For when the process has run since the last read.
    pub fn forget(&mut self) {
        self.numbers.fill(NO_BLOCK);
    }

    pub fn read(&mut self, mut address: usize, mut buffer: &mut [u8]) -> Option<()> {
        while !buffer.is_empty() {
            let (number, start) = (address / BLOCK_SIZE, address % BLOCK_SIZE);
            let place = number % CACHED_BLOCKS;
            if self.numbers[place] != number {
                self.numbers[place] = NO_BLOCK;
                read_exactly(self.process, address - start, &mut self.blocks[place]).ok()?;
                self.numbers[place] = number;
            }
            let length = buffer.len().min(BLOCK_SIZE - start);
            buffer.split_off_mut(..length)?.copy_from_slice(&self.blocks[place][start..start + length]);
            address += length;
        }
        Some(())
    }

    /// The unsigned number of `size` bytes that lies `offset` from `base`.
    pub fn number(&mut self, base: usize, offset: usize, size: usize) -> Option<usize> {
        let mut bytes = [0; size_of::<usize>()];
        self.read(base.wrapping_add(offset), bytes.get_mut(..size)?)?;
        Some(usize::from_le_bytes(bytes))
    }

    pub fn word(&mut self, base: usize, offset: usize) -> Option<usize> {
        self.number(base, offset, size_of::<usize>())
    }

    /// The address and length of a slice.
    pub fn slice(&mut self, base: usize, offset: usize) -> Option<(usize, usize)> {
        Some((self.word(base, offset)?, self.word(base, offset + size_of::<usize>())?))
    }
}
