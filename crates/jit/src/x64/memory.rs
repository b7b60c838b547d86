//! Loads, stores, allocation and reference counts.

use super::edges::Moves;
use super::registers::is_preserved;
use super::*;
use crate::kinds;
use krait_runtime::object::lifecycle;

/// With more values than this to save and restore, a stub does it, which is slower but takes less code.
const MAX_MOVES_FOR_DESTRUCTION: usize = 6;

impl Emitter<'_> {
    /// The base register and offset of a field, or of the item at the position that is the second input.
    fn address(&mut self, id: Id, element: Element, offset: i32) -> (u8, i32) {
        let (node, size) = (&self.graph[id], element.size() as i32);
        let base = self.read(node.inputs[0]);
        if matches!(node.op, Op::Load(..)) {
            return (base, offset);
        }
        if let Some(offset) =
            self.immediate(node.inputs[1]).and_then(|position| position.checked_mul(size)?.checked_add(offset))
        {
            return (base, offset);
        }
        let position = self.read(node.inputs[1]);
        match element {
            Element::U8 => asm!(self; lea rcx, [Rq(base) + Rq(position)]),
            Element::I32 => asm!(self; lea rcx, [Rq(base) + Rq(position) * 4]),
            Element::Word | Element::F64 => asm!(self; lea rcx, [Rq(base) + Rq(position) * 8]),
        }
        (1, offset)
    }

    pub(super) fn load(&mut self, id: Id, element: Element, offset: i32) {
        let ((base, offset), result) = (self.address(id, element, offset), self.define(id, None));
        match element {
            Element::Word => self.transfer(Location::Register(result), Location::Memory(base, offset)),
            Element::U8 => asm!(self; movzx Rd(result), BYTE [Rq(base) + offset]),
            Element::I32 => asm!(self; movsxd Rq(result), DWORD [Rq(base) + offset]),
            Element::F64 => asm!(self; movsd Rx(result), QWORD [Rq(base) + offset]),
        }
    }

    pub(super) fn store_item(&mut self, id: Id, element: Element, offset: i32) {
        let ((base, offset), item) = (self.address(id, element, offset), self.location(self.graph[id].inputs[2]));
        if element.size() == size_of::<Value>() {
            return self.transfer(Location::Memory(base, offset), item);
        }
        self.transfer(Location::RAX, item);
        if element == Element::U8 {
            asm!(self; mov [Rq(base) + offset], al)
        } else {
            asm!(self; mov [Rq(base) + offset], eax)
        }
    }

    pub(super) fn position_in_sequence(&mut self, id: Id) {
        let (index, length) = (self.read(self.graph[id].inputs[0]), self.read(self.graph[id].inputs[1]));
        let (exit, found) = (self.exit(id), self.label());
        // Adding the length carries exactly when the index counts from the end, and is in range.
        let from_end = self.cold(move |emitter| asm!(emitter; add rax, Rq(length); jc =>found; jmp =>exit));
        asm!(self; mov rax, Rq(index); sar rax, 1; cmp rax, Rq(length); jae =>from_end; =>found);
        self.define_from_rax(id);
    }

    /// Loads the count of the node's input into `eax`, or goes to `done` if it has none. Gives its register.
    fn load_count(&mut self, id: Id, done: DynamicLabel) -> u8 {
        let (object, ty) = (self.read(self.graph[id].inputs[0]), self.graph[id].ty);
        if ty.may_be(kinds::NUMBER) {
            asm!(self; test Rb(object), RawValue::TAG_MASK as i8; jnz BYTE =>done);
        }
        if ty.may_be(kinds::NULL) {
            asm!(self; test Rq(object), Rq(object); jz BYTE =>done);
        }
        asm!(self; mov eax, [Rq(object)]);
        object
    }

    pub(super) fn retain(&mut self, id: Id) {
        let done = self.label();
        let object = self.load_count(id, done);
        asm!(self; inc eax; js BYTE =>done; mov [Rq(object)], eax; =>done);
    }

    pub(super) fn release(&mut self, id: Id) {
        let done = self.label();
        let object = self.load_count(id, done);
        self.registers.retain(|value| self.liveness.end(value) > self.position);
        let registers = self.registers.clone();
        let (has_state, has_floats) = (self.graph[id].exit.is_some(), self.registers.holds_floats());
        let stores: Moves = self
            .registers
            .unsaved()
            .filter(|&(register, _)| has_state || !is_preserved(register))
            .map(|(register, value)| (self.home(value), Location::Register(register)))
            .collect();
        let loads: Moves = self
            .registers
            .iter()
            .filter(|&(register, _)| !is_preserved(register))
            .map(|(register, value)| (Location::Register(register), self.home(value)))
            .collect();
        let is_direct = stores.len() + loads.len() <= MAX_MOVES_FOR_DESTRUCTION;
        if is_direct {
            self.registers.assume_saved();
        }
        let site = has_state.then(|| self.site(id));
        self.registers = registers;
        let destroy = self.cold(move |emitter| {
            site.inspect(|&site| emitter.transfer(Location::POSITION, site));
            if is_direct {
                stores.into_iter().for_each(|(to, from)| emitter.transfer(to, from));
                emitter.transfer(Location::RDI, Location::Register(object));
                emitter.call_address(lifecycle::destroy as *const ());
                loads.into_iter().for_each(|(to, from)| emitter.transfer(to, from));
            } else {
                asm!(emitter; mov rax, Rq(object));
                emitter.call_preserving(lifecycle::destroy as *const (), has_floats);
            }
            asm!(emitter; jmp =>done);
        });
        asm!(self; dec eax; js BYTE =>done; mov [Rq(object)], eax; jz =>destroy; =>done);
    }

    pub(super) fn allocate_block(&mut self, id: Id, size: u32, is_collected: bool) {
        let (page, done) = (Vm::current().heap().current_page_address(size as usize, is_collected), self.label());
        let from_next_page = self.cold(move |emitter| {
            asm!(emitter; mov eax, size as i32 | i32::from(is_collected));
            emitter.call_preserving(crate::helpers::allocate as *const (), true);
            asm!(emitter; jmp =>done);
        });
        self.transfer(Location::RCX, Location::address(page));
        asm!(self
            ; mov rcx, [rcx]
            ; mov rax, [BYTE rcx + PAGE_FREE as i8]; test rax, rax; jz =>from_next_page
            ; mov rdx, [BYTE rax + BLOCK_NEXT as i8]; mov [BYTE rcx + PAGE_FREE as i8], rdx; inc DWORD [BYTE rcx + PAGE_USED as i8]
            ; =>done);
        self.define_from_rax(id);
    }
}
