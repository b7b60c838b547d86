//! Reads instructions from `co_code`.

use crate::{Jump, Opcode};

/// One instruction, with its `EXTENDED_ARG` prefixes and caches folded in. Offsets count code units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub arg: u32,
    /// Where the first prefix is: jumps and exception ranges point here.
    pub start: u32,
    /// Where the opcode itself is: `f_lasti` is twice this.
    pub offset: u32,
    /// Where the next instruction starts.
    pub next: u32,
}

impl Instruction {
    /// Where the instruction jumps to. Hand-made code can give an offset past the end.
    ///
    /// `END_ASYNC_FOR` has no target: its argument only tells monitoring tools which loop it closes.
    #[inline]
    pub fn jump_target(&self) -> Option<u32> {
        match self.opcode.jump()? {
            Jump::Backward if self.opcode == Opcode::EndAsyncFor => None,
            Jump::Forward => Some(self.next.saturating_add(self.arg)),
            Jump::Backward => Some(self.next.checked_sub(self.arg).unwrap_or(u32::MAX)),
        }
    }
}

/// A byte that is no opcode, or a prefix with nothing after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DecodeError {
    pub offset: u32,
    pub byte: u8,
}

/// The instructions of a code object, in order. Decoding resumes at the next code unit after an error.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    units: &'a [[u8; 2]],
    position: u32,
}

impl<'a> Instructions<'a> {
    pub fn new(code: &'a [u8]) -> Self {
        Self::starting_at(code, 0)
    }

    pub fn starting_at(code: &'a [u8], offset: u32) -> Self {
        Self { units: code.as_chunks().0, position: offset }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Result<Instruction, DecodeError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let start = self.position;
        let mut arg = 0u32;
        loop {
            let offset = self.position;
            let &[byte, low] = self.units.get(offset as usize)?;
            self.position += 1;
            arg = arg << 8 | u32::from(low);
            match Opcode::from_byte(byte) {
                Some(Opcode::ExtendedArg) if (self.position as usize) < self.units.len() => {}
                Some(Opcode::ExtendedArg) | None => return Some(Err(DecodeError { offset, byte })),
                Some(opcode) => {
                    self.position += opcode.cache_entries();
                    return Some(Ok(Instruction { opcode, arg, start, offset, next: self.position }));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_prefixes_and_skips_caches() {
        let code = [69, 1, 100, 2, 0, 0, 75, 5, 0, 0, 3, 0];
        let decoded: Vec<_> = Instructions::new(&code).collect();
        let branch = Instruction { opcode: Opcode::PopJumpIfFalse, arg: 258, start: 0, offset: 1, next: 3 };
        assert_eq!(decoded[0], Ok(branch));
        assert_eq!(branch.jump_target(), Some(261));
        assert_eq!(decoded[1].unwrap().jump_target(), Some(0));
        assert_eq!(decoded[2], Err(DecodeError { offset: 5, byte: 3 }));
    }
}
