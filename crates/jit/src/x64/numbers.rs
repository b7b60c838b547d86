//! Arithmetic and conversions. A result that can fail is made in a scratch register, so that exits find the inputs.

use super::*;
use crate::kinds;

const ROTATION: i8 = RawValue::FLOAT_ROTATION as i8;

impl Emitter<'_> {
    pub(super) fn raw(&mut self, id: Id, op: Raw) {
        let (left, right) = (self.graph[id].inputs[0], self.graph[id].inputs[1]);
        let (source, small) = (self.read(left), self.immediate(right));
        let small = small.filter(|_| op != Raw::Maximum);
        if small.is_none() {
            self.transfer(Location::RCX, self.location(right));
        }
        let result = self.define(id, Some(left));
        self.transfer(Location::Register(result), Location::Register(source));
        match (op, small) {
            (Raw::Add, Some(small)) => asm!(self; add Rq(result), small),
            (Raw::Add, None) => asm!(self; add Rq(result), rcx),
            (Raw::Subtract, Some(small)) => asm!(self; sub Rq(result), small),
            (Raw::Subtract, None) => asm!(self; sub Rq(result), rcx),
            (Raw::Maximum, _) => asm!(self; cmp Rq(result), rcx; cmovl Rq(result), rcx),
            (Raw::And, Some(small)) => asm!(self; and Rq(result), small),
            (Raw::And, None) => asm!(self; and Rq(result), rcx),
            (Raw::ShiftRight, Some(small)) => asm!(self; sar Rq(result), small as i8),
            (Raw::ShiftRight, None) => asm!(self; sar Rq(result), cl),
        }
    }

    fn exit_on_overflow(&mut self, id: Id) {
        let exit = self.exit(id);
        asm!(self; jo =>exit);
    }

    /// Tags the integer in `rax`.
    fn tag_or_exit(&mut self, id: Id) {
        asm!(self; add rax, rax);
        self.exit_on_overflow(id);
        self.define_with_int_tag(id);
    }

    /// Defines the result as `rax`, which is even, plus the tag.
    fn define_with_int_tag(&mut self, id: Id) {
        let result = self.define(id, None);
        asm!(self; lea Rq(result), [BYTE rax + 1]);
    }

    pub(super) fn tag_int(&mut self, id: Id) {
        let number = self.read(self.graph[id].inputs[0]);
        if self.graph[id].exit.is_some() {
            asm!(self; mov rax, Rq(number));
            return self.tag_or_exit(id);
        }
        let result = self.define(id, None);
        asm!(self; lea Rq(result), [BYTE Rq(number) + Rq(number) + 1]);
    }

    pub(super) fn truncate(&mut self, id: Id) {
        let float = self.read(self.graph[id].inputs[0]);
        asm!(self; cvttsd2si rax, Rx(float));
        self.tag_or_exit(id);
    }

    pub(super) fn int_operation(&mut self, id: Id, op: BinaryOp) {
        use BinaryOp::*;
        let (mut left, mut right) = (self.graph[id].inputs[0], self.graph[id].inputs[1]);
        if matches!(op, Add | Multiply | And | Or | Xor) && self.immediate(left).is_some() {
            std::mem::swap(&mut left, &mut right);
        }
        let (a, number) = (self.read(left), self.immediate(right).map(|word| word >> 1));
        let shift = number
            .filter(|&number| number > 0 && number.cast_unsigned().is_power_of_two())
            .map(|number| number.ilog2() as i8);
        match (op, number, shift) {
            (Add | Subtract, Some(number), _)
                if let Some(doubled) = number.checked_mul(if op == Add { 2 } else { -2 }) =>
            {
                asm!(self; mov rax, Rq(a); add rax, doubled);
                self.exit_on_overflow(id);
            }
            (Multiply, Some(number), _) => {
                asm!(self; lea rax, [BYTE Rq(a) - 1]; imul rax, rax, number);
                self.exit_on_overflow(id);
                return self.define_with_int_tag(id);
            }
            (And, Some(number), _) => asm!(self; mov rax, Rq(a); and rax, number << 1 | 1),
            (Remainder, Some(number), Some(_)) => asm!(self; mov rax, Rq(a); and rax, (number - 1) << 1 | 1),
            (FloorDivide, _, Some(shift)) => asm!(self; mov rax, Rq(a); sar rax, shift; or rax, 1),
            (Rshift, Some(number @ 0..), _) => asm!(self; mov rax, Rq(a); sar rax, number.min(63) as i8; or rax, 1),
            _ => {
                let b = self.read(right);
                self.int_operation_in_registers(id, op, a, b);
            }
        }
        self.define_from_rax(id);
    }

    /// Leaves the result in `rax`.
    fn int_operation_in_registers(&mut self, id: Id, op: BinaryOp, a: u8, b: u8) {
        use BinaryOp::*;
        match op {
            And => return asm!(self; mov rax, Rq(a); and rax, Rq(b)),
            Or => return asm!(self; mov rax, Rq(a); or rax, Rq(b)),
            Xor => return asm!(self; lea rax, [BYTE Rq(a) - 1]; xor rax, Rq(b)),
            Add | Subtract => {}
            _ => asm!(self; mov rcx, Rq(b); sar rcx, 1),
        }
        let exit = self.exit(id);
        match op {
            Add => asm!(self; lea rax, [BYTE Rq(a) - 1]; add rax, Rq(b); jo =>exit),
            Subtract => asm!(self; mov rax, Rq(a); sub rax, Rq(b); jo =>exit; or rax, 1),
            Multiply => asm!(self; lea rax, [BYTE Rq(a) - 1]; imul rax, rcx; jo =>exit; or rax, 1),
            Rshift => asm!(self; cmp rcx, 63; ja =>exit; mov rax, Rq(a); sar rax, cl; or rax, 1),
            Lshift => asm!(self
                ; cmp rcx, 63; ja =>exit
                ; lea rdx, [BYTE Rq(a) - 1]; shl rdx, cl; lea rax, [BYTE rdx + 1]
                ; sar rdx, cl; inc rdx; cmp rdx, Rq(a); jne =>exit),
            _ => {
                let divided = self.label();
                let wide = self.cold(move |emitter| {
                    // A negative remainder means that the quotient was rounded up.
                    asm!(emitter; cqo; idiv rcx; test rdx, rdx; jns =>divided; dec rax; add rdx, rcx; jmp =>divided);
                });
                asm!(self
                    ; test rcx, rcx; jle =>exit
                    ; mov rax, Rq(a); sar rax, 1; mov rdx, rax; or rdx, rcx; shr rdx, 32; jnz =>wide
                    ; div ecx; =>divided);
                if op == Remainder {
                    asm!(self; lea rax, [BYTE rdx + rdx + 1])
                } else {
                    asm!(self; lea rax, [BYTE rax + rax + 1])
                }
            }
        }
    }

    pub(super) fn float_operation(&mut self, id: Id, op: BinaryOp) {
        let inputs = &self.graph[id].inputs;
        let (left, mut right) = (self.read(inputs[0]), self.read(inputs[1]));
        let result = self.define(id, Some(inputs[0]));
        if result != left {
            if result == right {
                asm!(self; movaps xmm0, Rx(right));
                right = 0;
            }
            asm!(self; movaps Rx(result), Rx(left));
        }
        match op {
            BinaryOp::Add => asm!(self; addsd Rx(result), Rx(right)),
            BinaryOp::Subtract => asm!(self; subsd Rx(result), Rx(right)),
            BinaryOp::Multiply => asm!(self; mulsd Rx(result), Rx(right)),
            _ => asm!(self; divsd Rx(result), Rx(right)),
        }
    }

    pub(super) fn float_function(&mut self, id: Id) {
        let (operand, result) = (self.read(self.graph[id].inputs[0]), self.define(id, None));
        match self.graph[id].op {
            Op::Negate => asm!(self; movq rax, Rx(operand); btc rax, 63; movq Rx(result), rax),
            Op::Absolute => asm!(self; movq rax, Rx(operand); btr rax, 63; movq Rx(result), rax),
            _ => asm!(self; movaps Rx(result), Rx(operand); sqrtsd Rx(result), Rx(result)),
        }
    }

    /// Converts a word of any of the kinds but `FLOAT` into `xmm0`, and goes to `done`; or goes to `exit`.
    fn unbox_others(&mut self, word: u8, kinds: u8, exit: Option<DynamicLabel>, done: DynamicLabel) {
        if kinds & kinds::INT != 0 {
            asm!(self; test Rb(word), 1; jz >other; mov rax, Rq(word); sar rax, 1; xorps xmm0, xmm0; cvtsi2sd xmm0, rax; jmp =>done; other:);
        }
        if kinds & kinds::NULL != 0 {
            asm!(self; movsd xmm0, QWORD [->unbound_float]; test Rq(word), Rq(word); jz =>done);
        }
        let exit = exit.unwrap_or(done);
        if kinds & kinds::OBJECT != 0 {
            asm!(self
                ; test Rb(word), 1; jnz =>exit
                ; mov rax, QWORD Float::TYPE.addr() as i64; cmp [Rq(word) + CLASS], rax; jne =>exit
                ; movsd xmm0, QWORD [Rq(word) + FLOAT_NUMBER]; jmp =>done);
        }
        asm!(self; jmp =>exit);
    }

    pub(super) fn unbox(&mut self, id: Id, kinds: u8) {
        let word = self.read(self.graph[id].inputs[0]);
        let exit = self.graph[id].exit.map(|_| self.exit(id));
        if kinds == kinds::INT {
            exit.inspect(|&exit| asm!(self; test Rb(word), 1; jz =>exit));
            let result = self.define(id, None);
            return asm!(self; mov rax, Rq(word); sar rax, 1; xorps Rx(result), Rx(result); cvtsi2sd Rx(result), rax);
        }
        let done = (kinds != kinds::FLOAT).then(|| self.label());
        if let Some(other) =
            done.map(|done| self.cold(move |emitter| emitter.unbox_others(word, kinds, exit, done))).or(exit)
        {
            self.test_float_tag(word);
            asm!(self; jnz =>other);
        }
        asm!(self; mov rax, Rq(word); ror rax, ROTATION; sub rax, [->float_bias]);
        if let Some(done) = done {
            asm!(self; movq xmm0, rax; =>done);
            return self.define_from_xmm0(id);
        }
        let result = self.define(id, None);
        asm!(self; movq Rx(result), rax);
    }

    pub(super) fn tag_float(&mut self, id: Id) {
        let (float, done) = (self.read(self.graph[id].inputs[0]), self.label());
        let untagged = if self.graph[id].exit.is_some() {
            let exit = self.exit(id);
            match self.graph[id].ty.may_be(kinds::NULL) {
                true => self.cold(move |emitter| {
                    asm!(emitter; movq rax, Rx(float); cmp rax, [->unbound_float]; jne =>exit; xor eax, eax; jmp =>done);
                }),
                false => exit,
            }
        } else {
            self.cold(move |emitter| {
                asm!(emitter; movq rax, Rx(float));
                emitter.call_preserving(crate::helpers::box_float as *const (), true);
                asm!(emitter; jmp =>done);
            })
        };
        asm!(self; movq rax, Rx(float); add rax, [->float_bias]; rol rax, ROTATION);
        self.test_float_tag(0);
        asm!(self; jnz =>untagged; ucomisd Rx(float), Rx(float); jp =>untagged; =>done);
        self.define_from_rax(id);
    }
}
