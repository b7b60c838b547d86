//! Calls and returns.
//!
//! Whatever may run other code is called with the stack pointer where the prologue left it, and with the frame's
//! position set to a site. Deoptimising the frame then only has to replace one return address.

use super::registers::FIRST_FLOAT;
use super::*;
use crate::helpers::{self, Helper};
use krait_interp::frame::kind;
use krait_interp::generator::State;
use krait_interp::instruction::Instruction;

// These are used as displacements of one byte.
const _: () = assert!(GENERATOR_FRAME | VM_HANDLED <= i8::MAX as i32);

impl Emitter<'_> {
    /// A function that is out of reach takes the register `scratch`.
    fn call_through(&mut self, function: *const (), scratch: u8) {
        if self.reach.contains(&function.addr()) {
            asm!(self; .u8 0xe8; .u32 0);
            self.near_calls.push((self.code.offset().0, function.addr()));
        } else {
            asm!(self; mov Rq(scratch), QWORD function.addr() as i64; call Rq(scratch));
        }
    }

    pub(super) fn call_address(&mut self, function: *const ()) {
        self.call_through(function, 0);
    }

    /// Calls a function of `rax` and the thread without losing any register.
    pub(super) fn call_preserving(&mut self, function: *const (), has_floats: bool) {
        self.transfer(Location::RDX, Location::address(function));
        self.call_through(
            if has_floats {
                stubs::call_preserving_all as *const ()
            } else {
                stubs::call_preserving_words as *const ()
            },
            1,
        );
    }

    pub(super) fn shared_tails(&mut self) {
        asm!(self; =>self.exit_tail; jmp QWORD [->exit_stub]);
    }

    pub(super) fn constants(&mut self) {
        asm!(self
            ; .align 8
            ; ->exit_stub: ; .u64 (stubs::exit as *const ()).addr() as u64
            ; ->float_bias: ; .u64 RawValue::FLOAT_BIAS
            ; ->unbound_float: ; .u64 UNBOUND_FLOAT);
    }

    fn runs_other_code(&self, id: Id) -> bool {
        self.graph[id].exit.is_some_and(|(state, _)| self.graph.states[state.index()].is_in_progress)
    }

    /// Forgets what the call may overwrite, and tells the frame where it is. Gives the exit for a call that fails.
    fn begin_call(&mut self, id: Id) -> Option<DynamicLabel> {
        match self.graph[id].op {
            Op::Call(..) | Op::CallFloat(_) => self.registers.keep_preserved(),
            _ => self.registers = Registers::default(),
        }
        self.registers.retain(|value| self.liveness.end(value) > self.position);
        if self.runs_other_code(id) {
            let site = self.site(id);
            self.transfer(Location::POSITION, site);
        }
        self.graph[id].exit.map(|_| self.exit(id))
    }

    pub(super) fn call_float(&mut self, id: Id, function: FloatFunction) {
        self.save_for_call(true);
        (FIRST_FLOAT..)
            .zip(&self.graph[id].inputs)
            .for_each(|(register, &input)| self.transfer(Location::Register(register), self.location(input)));
        self.begin_call(id);
        self.call_address(function as *const ());
        self.define_from_xmm0(id);
    }

    pub(super) fn call_helper(&mut self, id: Id, helper: Helper, data: usize) {
        let inputs = &self.graph[id].inputs;
        self.save_for_call(!self.runs_other_code(id));
        (0..)
            .step_by(8)
            .zip(inputs)
            .for_each(|(offset, &input)| self.transfer(Location::on_stack(offset), self.location(input)));
        let exit = self.begin_call(id);
        self.transfer(Location::RSI, Location::Constant(data as u64));
        asm!(self; mov rdi, r15; mov rdx, rsp; mov ecx, inputs.len() as i32);
        self.call_address(helper as *const ());
        exit.inspect(|&exit| asm!(self; test rax, rax; jz =>exit));
        self.define_from_rax(id);
    }

    pub(super) fn poll(&mut self, id: Id) {
        let (site, exit, done) = (self.site(id), self.exit(id), self.label());
        let attend = self.cold(move |emitter| {
            emitter.transfer(Location::POSITION, site);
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
        self.save_for_call(false);
        asm!(self; mov rcx, [r15 + VM_TOP]);
        let registers = arguments.iter().enumerate().map(|(index, &argument)| (register(index), argument));
        for (offset, input) in registers.chain([(FRAME_FUNCTION, function), (FRAME_CODE, code)]) {
            self.transfer(Location::Memory(1, offset), self.location(input));
        }
        self.transfer(Location::RDX, self.location(unit));
        self.end_of_frame(unit);
        asm!(self; mov [r15 + VM_TOP], rax; mov QWORD [BYTE rcx + FRAME_EXTRA as i8], kind::ENTRY as i32; mov rdi, rcx);
        let exit = self.run_frame(id);
        if let Some(exit) = exit.filter(|_| must_return_none) {
            self.transfer(Location::RCX, Location::Constant(Value::none_ref().raw().0));
            asm!(self; cmp rax, rcx; jne =>exit);
        }
        self.define_from_rax(id);
    }

    /// Links the frame in `rdi`, and runs it from the entry point in `rdx`.
    fn run_frame(&mut self, id: Id) -> Option<DynamicLabel> {
        asm!(self
            ; mov [BYTE rdi + FRAME_PREVIOUS as i8], rbx; mov [BYTE r15 + VM_FRAME as i8], rdi
            ; dec DWORD [BYTE r15 + VM_DEPTH_LEFT as i8]);
        let (exit, returned) = (self.begin_call(id)?, self.label());
        let unfinished = self.cold(move |emitter| {
            asm!(emitter; mov rdi, r15);
            emitter.call_address(helpers::finish_callee as *const ());
            asm!(emitter; test rax, rax; jnz =>returned; jmp =>exit);
        });
        asm!(self; call QWORD [BYTE rdx + ENTRY_ADDRESS as i8]; test rax, rax; jz =>unfinished; =>returned);
        Some(exit)
    }

    /// The instruction after a suspension is an entry point.
    pub(super) fn resume(&mut self, id: Id) {
        self.save_for_call(false);
        self.transfer(Location::RDI, self.location(self.graph[id].inputs[0]));
        asm!(self
            ; mov BYTE [BYTE rdi + GENERATOR_STATE as i8], State::Running as i8
            ; mov rax, [BYTE r15 + VM_HANDLED as i8]; mov [BYTE rdi + GENERATOR_OUTER_HANDLED as i8], rax
            ; lea rax, [BYTE rdi + GENERATOR_HANDLED as i8]; mov [BYTE r15 + VM_HANDLED as i8], rax
            ; add rdi, BYTE GENERATOR_FRAME as i8; or QWORD [BYTE rdi + FRAME_EXTRA as i8], kind::ENTRY as i32
            ; mov rdx, [BYTE rdi + FRAME_POSITION as i8]; add rdx, BYTE size_of::<Instruction>() as i8
            ; mov [BYTE rdi + FRAME_POSITION as i8], rdx; mov rdx, [BYTE rdx + INSTRUCTION_SITE as i8]);
        self.run_frame(id);
        self.define_from_rax(id);
    }

    fn unlink_frame(&mut self) {
        asm!(self
            ; mov rcx, [BYTE rbx + FRAME_PREVIOUS as i8]; mov [BYTE r15 + VM_FRAME as i8], rcx
            ; inc DWORD [BYTE r15 + VM_DEPTH_LEFT as i8]);
    }

    pub(super) fn pop_frame(&mut self, id: Id) {
        self.transfer(Location::RAX, self.location(self.graph[id].inputs[0]));
        let release = (helpers::release_and_return as *const ()).addr() as i64;
        let last = self.cold(move |emitter| asm!(emitter; mov rsi, rax; mov rax, QWORD release; jmp rax));
        self.unlink_frame();
        asm!(self
            ; mov [r15 + VM_TOP], rbx
            ; mov rdi, [BYTE rbx + FRAME_FUNCTION as i8]; add rsp, self.native_size; pop rbx
            ; mov ecx, [rdi]; dec ecx; jz =>last; js BYTE >immortal; mov [rdi], ecx; immortal: ; ret);
    }

    pub(super) fn leave(&mut self, id: Id, ending: Ending, position: *const Instruction) {
        self.transfer(Location::RDX, self.location(self.graph[id].inputs[0]));
        if self.graph.reserved_bytes > 0 {
            asm!(self; mov rax, [rsp + self.saved_top]; mov [r15 + VM_TOP], rax);
        }
        self.transfer(Location::POSITION, Location::address(position));
        match ending {
            Ending::Helper(helper) => {
                self.transfer(Location::RAX, Location::address(helper as *const ()));
                asm!(self; mov rdi, rbx; mov rsi, r15; add rsp, self.native_size; pop rbx; jmp rax);
            }
            Ending::Continue(entry) => {
                self.transfer(Location::RDX, Location::address(entry));
                asm!(self; mov rdi, rbx; add rsp, self.native_size; pop rbx; jmp QWORD [BYTE rdx + ENTRY_ADDRESS as i8]);
            }
            Ending::Yield => {
                self.unlink_frame();
                asm!(self
                    ; mov rax, [BYTE rbx + (GENERATOR_OUTER_HANDLED - GENERATOR_FRAME) as i8]; mov [BYTE r15 + VM_HANDLED as i8], rax
                    ; mov BYTE [BYTE rbx + (GENERATOR_STATE - GENERATOR_FRAME) as i8], State::Suspended as i8
                    ; mov rax, rdx; xor edx, edx; add rsp, self.native_size; pop rbx; ret);
            }
        }
    }
}
