//! Positions in a `TextIOWrapper`.
//!
//! Where the decoder is at rest, a position is the offset of a byte. Elsewhere it also says how to get there from one.

use super::TextIOWrapper;
use crate::base::unsupported;
use crate::call;
use krait_bigint::IntRef;
use krait_runtime::prelude::*;

#[derive(Clone, Copy, Default)]
struct Position {
    offset: u64,
    flags: u64,
    /// Decoding this many bytes gives at least `skipped` characters, after which the position lies.
    fed: usize,
    skipped: usize,
    needs_end: bool,
}

impl Position {
    fn pack(self, vm: &Vm) -> PyResult {
        Int::from_view(
            vm,
            IntRef::new(false, &[self.offset, self.flags, self.fed as u64, self.skipped as u64, self.needs_end.into()]),
        )
    }

    fn unpack(vm: &Vm, cookie: &Value) -> PyResult<Self> {
        let Some(view) = cookie.as_int() else {
            raise!(vm, TypeError, "a position must be an integer, not {}", cookie.type_name())
        };
        if view.get().is_negative() {
            raise!(vm, ValueError, "negative seek position {}", vm.repr(cookie)?);
        }
        let part = |index: usize| view.get().limbs().get(index).copied().unwrap_or(0);
        Ok(Self {
            offset: part(0),
            flags: part(1),
            fed: part(2) as usize,
            skipped: part(3) as usize,
            needs_end: part(4) != 0,
        })
    }
}

impl TextIOWrapper {
    fn prepare_to_move(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Self::check_open(this, vm)?;
        if this.is_seekable.get() { this.wrapped(vm) } else { unsupported(vm, "underlying stream is not seekable") }
    }

    fn restart_decoder(&self, vm: &Vm, at: Position) -> PyResult<()> {
        if at.offset == 0 && at.flags == 0 {
            self.codec.reset_decoder(vm)
        } else {
            self.codec.set_state(vm, &[], at.flags)
        }
    }

    /// Moves `at` as far into `input` as the decoder comes to rest without passing the position.
    fn locate(&self, vm: &Vm, mut at: Position, mut input: &[u8], total: usize) -> PyResult<Position> {
        // A long stride first, shortened until it falls short of the position.
        let (mut stride, mut retreat) = (input.len() * at.skipped / total.max(at.skipped), 1);
        while stride > 0 {
            self.codec.set_state(vm, &[], at.flags)?;
            let (count, (undecoded, flags)) =
                (self.codec.decode(vm, &input[..stride], false)?.len(), self.codec.state(vm)?);
            if count <= at.skipped && undecoded.is_empty() {
                (at, input) = (
                    Position { offset: at.offset + stride as u64, flags, skipped: at.skipped - count, ..at },
                    &input[stride..],
                );
                break;
            }
            (stride, retreat) = (stride.saturating_sub(retreat), 2 * retreat);
        }
        self.codec.set_state(vm, &[], at.flags)?;
        let (mut count, mut bytes) = (0, input.chunks(1));
        while count < at.skipped {
            let Some(byte) = bytes.next() else {
                if count + self.codec.decode(vm, &[], true)?.len() < at.skipped {
                    raise!(vm, OSError, "can't reconstruct logical file position");
                }
                return Ok(Position { needs_end: true, ..at });
            };
            count += self.codec.decode(vm, byte, false)?.len();
            at.fed += 1;
            let (undecoded, flags) = self.codec.state(vm)?;
            if undecoded.is_empty() && count <= at.skipped {
                (at, count) = (
                    Position { offset: at.offset + at.fed as u64, flags, fed: 0, skipped: at.skipped - count, ..at },
                    0,
                );
            }
        }
        Ok(at)
    }
}

#[builtin(POSITIONS)]
impl TextIOWrapper {
    /// Return a number that seek() can return to.
    fn tell(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let buffer = Self::prepare_to_move(this, vm)?;
        if this.is_iterating.get() {
            raise!(vm, OSError, "telling position disabled by 'next()' call");
        }
        call!(vm, &this.as_value(), "flush")?;
        let (end, snapshot) = (call!(vm, &buffer, "tell")?, this.snapshot.borrow().clone());
        let Some((input, flags)) = snapshot else { return Ok(end) };
        let offset = vm.convert::<u64>(&end)?.saturating_sub(input.len() as u64);
        let start = Position { offset, flags, skipped: this.used.get(), ..Position::default() };
        if start.skipped == 0 {
            return start.pack(vm);
        }
        let (undecoded, flags) = this.codec.state(vm)?;
        let found = this.locate(vm, start, &input, this.decoded.get().map_or(0, |decoded| decoded.len()));
        this.codec.set_state(vm, &undecoded, flags)?;
        found?.pack(vm)
    }

    /// Move to the start, the end, or a position that tell() has given.
    #[signature(cookie, whence = 0, /)]
    fn seek(this: &Obj<Self>, vm: &Vm, cookie: Value, whence: i32) -> PyResult {
        let (buffer, is_zero) = (Self::prepare_to_move(this, vm)?, vm.equal(&cookie, &Value::small_int(0))?);
        let cookie = match whence {
            0 => cookie,
            1 if is_zero => call!(vm, &this.as_value(), "tell")?,
            1 => return unsupported(vm, "can't do nonzero cur-relative seeks"),
            2 if is_zero => cookie,
            2 => return unsupported(vm, "can't do nonzero end-relative seeks"),
            _ => raise!(vm, ValueError, "invalid whence ({whence}, should be 0, 1 or 2)"),
        };
        let at = Position::unpack(vm, &cookie)?;
        call!(vm, &this.as_value(), "flush")?;
        let reached =
            if whence == 2 { call!(vm, &buffer, "seek", 0, 2) } else { call!(vm, &buffer, "seek", at.offset) }?;
        this.forget_decoded();
        this.restart_decoder(vm, at)?;
        this.codec.reset_encoder(vm, reached.as_i64() == Some(0) && at.flags == 0)?;
        if whence == 2 {
            return Ok(reached);
        }
        let mut input = Vec::new();
        if at.skipped > 0 {
            input = vm.buffer(&call!(vm, &buffer, "read", at.fed)?)?.to_vec();
            let text = this.codec.decode(vm, &input, at.needs_end)?;
            if text.len() < at.skipped {
                raise!(vm, OSError, "can't restore logical file position");
            }
            this.decoded.set(Some(text));
            this.used.set(at.skipped);
        }
        this.snapshot.replace(Some((input, at.flags)));
        Ok(cookie)
    }
}
