//! A pickle's bytes, from memory or from a file, of which no more is consumed than the pickle.

use crate::unpickling_error;
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;

/// How much is asked of a file that can show what comes next.
const LOOKAHEAD: usize = 128 * 1024;
/// A length in a pickle is believed only this far before the file has shown that it has the bytes.
const LONGEST_READ: usize = 16 << 20;

/// The methods of a binary file.
#[derive(Clone)]
pub struct File {
    read: Value,
    readline: Value,
    peek: Option<Value>,
}

impl File {
    pub fn new(vm: &Vm, file: &Value) -> PyResult<Self> {
        let peek = vm.getattr_opt(file, name!(vm, "peek"))?;
        match (vm.getattr_opt(file, name!(vm, "read"))?, vm.getattr_opt(file, name!(vm, "readline"))?) {
            (Some(read), Some(readline)) => Ok(Self { read, readline, peek }),
            _ => raise!(vm, TypeError, "file must have 'read' and 'readline' attributes"),
        }
    }
}

impl Trace for File {
    fn trace(&self, visitor: &mut Visitor) {
        [&self.read, &self.readline].into_iter().chain(&self.peek).for_each(|method| visitor.visit(method));
    }
}

pub struct Input<'a> {
    vm: &'a Vm,
    file: Option<&'a File>,
    bytes: Buffer,
    position: usize,
    /// The end of the current frame, or else of `bytes`.
    limit: usize,
    is_in_frame: bool,
    /// Whether `bytes` are still to be read from the file.
    is_peeked: bool,
}

impl<'a> Input<'a> {
    pub fn of_bytes(vm: &'a Vm, bytes: Buffer) -> Self {
        Self { vm, file: None, limit: bytes.len(), bytes, position: 0, is_in_frame: false, is_peeked: false }
    }

    pub fn of_file(vm: &'a Vm, file: &'a File) -> PyResult<Self> {
        Ok(Self { file: Some(file), ..Self::of_bytes(vm, Buffer::of_bytes(vm.new_bytes(&[])?)) })
    }

    #[inline(always)]
    pub fn opcode(&mut self) -> PyResult<u8> {
        if self.position == self.limit && !self.refill(1)? {
            raise!(self.vm, EOFError, "Ran out of input");
        }
        self.position += 1;
        Ok(self.bytes[self.position - 1])
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize) -> PyResult<&[u8]> {
        if self.limit - self.position < count && !self.refill(count)? {
            return Err(self.truncated());
        }
        self.position += count;
        Ok(&self.bytes[self.position - count..self.position])
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> PyResult<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    /// A little-endian number of `N` bytes.
    #[inline(always)]
    pub fn unsigned<const N: usize>(&mut self) -> PyResult<usize> {
        Ok(self.array::<N>()?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    /// A length of `N` bytes, which is an operand of the named instruction.
    #[inline(always)]
    pub fn length<const N: usize>(&mut self, instruction: &str) -> PyResult<usize> {
        match self.unsigned::<N>()? {
            length if length <= isize::MAX as usize => Ok(length),
            _ => raise!(self.vm, OverflowError, "{instruction} exceeds system's maximum size of {} bytes", isize::MAX),
        }
    }

    /// A length of `N` bytes, and then that many bytes.
    #[inline(always)]
    pub fn sized<const N: usize>(&mut self, instruction: &str) -> PyResult<&[u8]> {
        let length = self.length::<N>(instruction)?;
        self.take(length)
    }

    /// A line, without its end.
    pub fn line(&mut self) -> PyResult<&[u8]> {
        let length = |this: &Self| this.bytes[this.position..this.limit].iter().position(|&byte| byte == b'\n');
        if length(self).is_none() {
            self.leave_frame()?;
            if let Some(file) = self.file.filter(|_| length(self).is_none()) {
                self.finish()?;
                self.install(&self.vm.call(&file.readline, &[])?, false)?;
            }
        }
        let length = length(self).ok_or_else(|| self.truncated())?;
        Ok(&self.take(length + 1)?[..length])
    }

    pub fn enter_frame(&mut self) -> PyResult<()> {
        let length = self.length::<8>("FRAME length")?;
        if self.is_in_frame && self.position < self.limit {
            return Err(unpickling_error(self.vm, "beginning of a new frame before end of current frame"));
        }
        self.take(length)?;
        (self.position, self.limit, self.is_in_frame) = (self.position - length, self.position, true);
        Ok(())
    }

    fn leave_frame(&mut self) -> PyResult<()> {
        if self.is_in_frame && self.position < self.limit {
            return Err(unpickling_error(self.vm, "pickle exhausted before end of frame"));
        }
        (self.limit, self.is_in_frame) = (self.bytes.len(), false);
        Ok(())
    }

    /// Tries to have `count` bytes at hand.
    #[cold]
    fn refill(&mut self, count: usize) -> PyResult<bool> {
        self.leave_frame()?;
        if let Some(file) = self.file.filter(|_| self.limit - self.position < count) {
            self.finish()?;
            if count >= LOOKAHEAD || !self.peek(file)? || self.limit < count {
                self.install(&self.read(file, count)?, false)?;
            }
        }
        Ok(self.limit - self.position >= count)
    }

    fn peek(&mut self, file: &File) -> PyResult<bool> {
        let Some(peek) = &file.peek else { return Ok(false) };
        let shown = self.vm.call(peek, &[LOOKAHEAD.into_value(self.vm)]);
        let shown = shown.map(Some).or_else(Error::catch::<NotImplementedError, _>)?;
        shown.map_or(Ok(false), |shown| self.install(&shown, true).map(|()| true))
    }

    fn read(&self, file: &File, count: usize) -> PyResult {
        let vm = self.vm;
        let read = |count: usize| vm.call(&file.read, &[count.min(LONGEST_READ).into_value(vm)]);
        if count <= LONGEST_READ {
            return read(count);
        }
        let whole = ByteArray::new(vm, &[])?;
        while whole.len() < count {
            match &*vm.buffer(&read(count - whole.len())?)? {
                [] => break,
                piece => whole.extend(vm, piece)?,
            }
        }
        Ok(whole.into())
    }

    fn install(&mut self, bytes: &Value, is_peeked: bool) -> PyResult<()> {
        self.bytes = self.vm.buffer(bytes)?;
        (self.position, self.limit, self.is_peeked) = (0, self.bytes.len(), is_peeked);
        Ok(())
    }

    /// Moves the file past what has been used of the bytes that it only showed.
    pub fn finish(&mut self) -> PyResult<()> {
        if let Some(file) = self.file.filter(|_| std::mem::take(&mut self.is_peeked) && self.position > 0) {
            self.vm.call(&file.read, &[self.position.into_value(self.vm)])?;
        }
        Ok(())
    }

    fn truncated(&self) -> Error {
        unpickling_error(self.vm, "pickle data was truncated")
    }
}
