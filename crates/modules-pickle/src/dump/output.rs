//! Collects a pickle's bytes, cuts them into frames, and passes finished frames to the file if there is one.

use crate::opcode::FRAME;
use krait_runtime::prelude::*;

/// A frame ends at the first boundary between objects after it has this many bytes. Larger payloads go unframed.
const FRAME_TARGET: usize = 64 * 1024;
/// A shorter frame is not worth its header.
const SHORTEST_FRAME: usize = 4;
const FRAME_HEADER: usize = 9;

pub struct Output<'a> {
    vm: &'a Vm,
    bytes: Vec<u8>,
    /// The file's `write` method.
    write: Option<&'a Value>,
    is_framed: bool,
    /// Where the current frame's contents start, after the room for its header.
    frame_start: usize,
}

impl<'a> Output<'a> {
    pub fn new(vm: &'a Vm, write: Option<&'a Value>) -> Self {
        Self { vm, bytes: Vec::with_capacity(1000), write, is_framed: false, frame_start: 0 }
    }

    pub fn start_framing(&mut self) -> PyResult<()> {
        self.is_framed = true;
        self.open_frame()
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> PyResult<()> {
        if self.bytes.capacity() - self.bytes.len() < bytes.len() {
            self.grow(bytes.len())?;
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> PyResult<()> {
        self.bytes.try_reserve(additional).map_err(|_| self.vm.memory_error())
    }

    #[inline(always)]
    pub fn opcode(&mut self, opcode: u8) -> PyResult<()> {
        self.put(&[opcode])
    }

    #[inline(always)]
    pub fn instruction<const N: usize>(&mut self, opcode: u8, operand: [u8; N]) -> PyResult<()> {
        let mut whole = [opcode; 9];
        whole[1..=N].copy_from_slice(&operand);
        self.put(&whole[..=N])
    }

    /// An instruction whose operand is a line of text.
    pub fn line(&mut self, opcode: u8, text: &[u8]) -> PyResult<()> {
        self.opcode(opcode)?;
        self.put(text)?;
        self.put(b"\n")
    }

    /// An instruction whose operand is a length of `N` bytes and then `payload`. The file may be given `owner`, an
    /// object with the same bytes, to save a copy.
    #[inline(always)]
    pub fn sized<const N: usize>(&mut self, opcode: u8, payload: &[u8], owner: Option<&Value>) -> PyResult<()> {
        let length: [u8; N] = std::array::from_fn(|nth| (payload.len() >> (8 * nth)) as u8);
        if payload.len() >= FRAME_TARGET {
            return self.unframed(opcode, &length, payload, owner);
        }
        self.instruction(opcode, length)?;
        self.put(payload)
    }

    #[cold]
    fn unframed(&mut self, opcode: u8, length: &[u8], payload: &[u8], owner: Option<&Value>) -> PyResult<()> {
        self.close_frame();
        self.opcode(opcode)?;
        self.put(length)?;
        match self.write {
            Some(write) => {
                let whole =
                    owner.map_or_else(|| self.vm.new_bytes(payload).map(Value::from), |owner| Ok(owner.clone()))?;
                self.flush()?;
                self.vm.call(write, &[whole])?;
            }
            None => self.put(payload)?,
        }
        self.open_frame()
    }

    fn open_frame(&mut self) -> PyResult<()> {
        if self.is_framed {
            self.instruction(FRAME, [0; 8])?;
        }
        self.frame_start = self.bytes.len();
        Ok(())
    }

    fn close_frame(&mut self) {
        let (start, length) = (self.frame_start, self.bytes.len() - self.frame_start);
        match length {
            _ if !self.is_framed => {}
            ..SHORTEST_FRAME => drop(self.bytes.drain(start - FRAME_HEADER..start)),
            _ => self.bytes[start - 8..start].copy_from_slice(&(length as u64).to_le_bytes()),
        }
    }

    fn flush(&mut self) -> PyResult<()> {
        if let Some(write) = self.write {
            self.vm.call(write, &[self.vm.new_bytes(&self.bytes)?.into()])?;
            self.bytes.clear();
        }
        Ok(())
    }

    /// Marks the end of an object, where a frame may end.
    #[inline(always)]
    pub fn boundary(&mut self) -> PyResult<()> {
        if self.bytes.len() - self.frame_start < FRAME_TARGET { Ok(()) } else { self.next_frame() }
    }

    #[cold]
    fn next_frame(&mut self) -> PyResult<()> {
        self.close_frame();
        self.flush()?;
        self.vm.poll()?;
        self.open_frame()
    }

    /// Returns what has not gone to a file.
    pub fn finish(mut self) -> PyResult<Vec<u8>> {
        self.close_frame();
        self.flush().map(|()| self.bytes)
    }
}
