//! Calls and returns.
//!
//! Whatever may run other code is called with the stack pointer where the prologue left it, and with the frame's
//! position set to a site. Deoptimising the frame then only has to replace one return address.

use super::registers::FIRST_FLOAT;
use super::*;
use crate::helpers::{self, Helper, LeaveHelper};
use krait_interp::execute::control::finish_in_interpreter;
use krait_interp::frame::kind;
use krait_interp::instruction::Instruction;
use krait_runtime::object::lifecycle;

impl Emitter<'_> {
    fn call_address(&mut self, function: *const ()) {
        asm!(self; mov rax, QWORD function.addr() as i64; call rax);
    }

    /// Calls a function of `rax` and the thread without losing any register.
    pub(super) fn call_preserving(&mut self, function: *const (), has_floats: bool) {
        let stub = if has_floats {
            stubs::call_preserving_all as *const ()
        } else {
            stubs::call_preserving_words as *const ()
        };
        asm!(self; mov rdx, QWORD function.addr() as i64; mov rcx, QWORD stub.addr() as i64; call rcx);
    }

    pub(super) fn shared_tails(&mut self) {
        let (destroy, stub) =
            ((lifecycle::destroy as *const ()).addr(), (stubs::call_preserving_words as *const ()).addr());
        asm!(self
            ; ->destroy: ; mov rdx, QWORD destroy as i64; mov rcx, QWORD stub as i64; jmp rcx
            ; ->exit: ; jmp QWORD [->exit_stub]);
    }

    pub(super) fn constants(&mut self) {
        asm!(self
            ; .align 8
            ; ->exit_stub: ; .u64 (stubs::exit as *const ()).addr() as u64
            ; ->float_bias: ; .u64 RawValue::FLOAT_BIAS
            ; ->unbound_float: ; .u64 UNBOUND_FLOAT);
    }

    /// Forgets what the registers hold, and tells the frame where it is. Gives the exit for a call that fails.
    fn begin_call(&mut self, id: Id) -> Option<DynamicLabel> {
        self.registers = Registers::default();
        let (state, _) = self.graph[id].exit?;
        if self.graph.states[state.index()].is_in_progress {
            let site = self.site(id);
            asm!(self; mov rax, QWORD site; mov [rbx + FRAME_POSITION], rax);
        }
        Some(self.exit(id))
    }

    pub(super) fn call_float(&mut self, id: Id, function: FloatFunction) {
        self.save_all();
        (FIRST_FLOAT..)
            .zip(&self.graph[id].inputs)
            .for_each(|(register, &input)| self.transfer(Location::Register(register), self.location(input)));
        self.begin_call(id);
        self.call_address(function as *const ());
        self.define_from_xmm0(id);
    }

    pub(super) fn call_helper(&mut self, id: Id, helper: Helper, data: usize) {
        let inputs = &self.graph[id].inputs;
        self.save_all();
        (0..)
            .step_by(8)
            .zip(inputs)
            .for_each(|(offset, &input)| self.transfer(Location::on_stack(offset), self.location(input)));
        let exit = self.begin_call(id);
        self.transfer(Location::Register(6), Location::Constant(data as u64));
        asm!(self; mov rdi, r15; mov rdx, rsp; mov ecx, inputs.len() as i32);
        self.call_address(helper as *const ());
        exit.inspect(|&exit| asm!(self; test rax, rax; jz =>exit));
        self.define_from_rax(id);
    }

    pub(super) fn poll(&mut self, id: Id) {
        let (site, exit, done) = (self.site(id), self.exit(id), self.label());
        let attend = self.cold(move |emitter| {
            asm!(emitter; mov rcx, QWORD site; mov [rbx + FRAME_POSITION], rcx);
            emitter.call_preserving(helpers::poll as *const (), true);
            asm!(emitter; test rax, rax; jz =>exit; jmp =>done);
        });
        match self.graph.word(self.graph[id].inputs[0]) {
            Some(0) => asm!(self; cmp DWORD [BYTE r15 + VM_POLL as i8], 0; jne =>attend; =>done),
            _ => asm!(self; jmp =>attend; =>done),
        }
    }

    /// Puts in `rax` the end of a frame that starts at `rcx`, for the unit in `rdx` unless that is known.
    fn end_of_frame(&mut self, unit: Id) {
        match self.graph.word(unit) {
            Some(address) => asm!(self; lea rax, [rcx + crate::compiled::frame_size_of(address)]),
            None => asm!(self; mov rax, [rdx + UNIT_FRAME_SIZE]; add rax, rcx),
        }
    }

    pub(super) fn guard_room(&mut self, id: Id) {
        let exit = self.exit(id);
        match self.graph[id].inputs.first() {
            Some(&unit) => {
                if self.graph.word(unit).is_none() {
                    self.transfer(Location::RDX, self.location(unit));
                }
                asm!(self; cmp DWORD [BYTE r15 + VM_DEPTH_LEFT as i8], 0; jle =>exit; mov rcx, [r15 + VM_TOP]);
                self.end_of_frame(unit);
                asm!(self; cmp rax, [r15 + VM_END]; ja =>exit);
            }
            // The prologue has left the new top in `rax`.
            None if self.graph.reserved_bytes > 0 => {
                asm!(self; cmp rsp, [r15 + VM_STACK_LIMIT]; jb =>exit; cmp rax, [r15 + VM_END]; ja =>exit)
            }
            None => asm!(self; cmp rsp, [r15 + VM_STACK_LIMIT]; jb =>exit),
        }
    }

    pub(super) fn call_function(&mut self, id: Id, must_return_none: bool) {
        let [function, code, unit, ref arguments @ ..] = self.graph[id].inputs[..] else { return };
        self.save_all();
        asm!(self; mov rcx, [r15 + VM_TOP]);
        let registers = arguments.iter().enumerate().map(|(index, &argument)| (register(index), argument));
        for (offset, input) in registers.chain([(FRAME_FUNCTION, function), (FRAME_CODE, code)]) {
            self.transfer(Location::Memory(1, offset), self.location(input));
        }
        self.transfer(Location::RDX, self.location(unit));
        self.end_of_frame(unit);
        asm!(self
            ; mov [r15 + VM_TOP], rax
            ; mov [BYTE rcx + FRAME_PREVIOUS as i8], rbx; mov QWORD [BYTE rcx + FRAME_EXTRA as i8], kind::ENTRY as i32
            ; mov [BYTE r15 + VM_FRAME as i8], rcx; dec DWORD [BYTE r15 + VM_DEPTH_LEFT as i8]);
        let (Some(exit), returned) = (self.begin_call(id), self.label()) else { return };
        let unfinished = self.cold(move |emitter| {
            asm!(emitter; mov rdi, r15);
            emitter.call_address(finish_in_interpreter as *const ());
            asm!(emitter; test rax, rax; jnz =>returned; jmp =>exit);
        });
        asm!(self; mov rdi, rcx; call QWORD [rdx + UNIT_ADDRESS]; test rax, rax; jz =>unfinished; =>returned);
        if must_return_none {
            asm!(self; mov rcx, QWORD Value::none_ref().raw().0 as i64; cmp rax, rcx; jne =>exit);
        }
        self.define_from_rax(id);
    }

    pub(super) fn pop_frame(&mut self, id: Id) {
        self.transfer(Location::RAX, self.location(self.graph[id].inputs[0]));
        let release = (helpers::release_and_return as *const ()).addr() as i64;
        let last = self.cold(move |emitter| asm!(emitter; mov rsi, rax; mov rax, QWORD release; jmp rax));
        asm!(self
            ; mov rcx, [BYTE rbx + FRAME_PREVIOUS as i8]; mov [BYTE r15 + VM_FRAME as i8], rcx
            ; inc DWORD [BYTE r15 + VM_DEPTH_LEFT as i8]; mov [r15 + VM_TOP], rbx
            ; mov rdi, [BYTE rbx + FRAME_FUNCTION as i8]; add rsp, self.native_size; pop rbx
            ; mov ecx, [rdi]; dec ecx; jz =>last; js BYTE >immortal; mov [rdi], ecx; immortal: ; ret);
    }

    pub(super) fn leave(&mut self, id: Id, helper: LeaveHelper, position: *const Instruction) {
        self.transfer(Location::RDX, self.location(self.graph[id].inputs[0]));
        if self.graph.reserved_bytes > 0 {
            asm!(self; mov rax, [rsp + self.saved_top]; mov [r15 + VM_TOP], rax);
        }
        asm!(self
            ; mov rax, QWORD position.addr() as i64; mov [rbx + FRAME_POSITION], rax
            ; mov rdi, rbx; mov rsi, r15; add rsp, self.native_size; pop rbx
            ; mov rax, QWORD (helper as *const ()).addr() as i64; jmp rax);
    }
}
