//! Subscripts of `bytes`, `bytearray` and `array`, whose items are machine numbers.

use super::checks::Condition;
use super::*;
use crate::kinds::{FLOAT, INT, NUMBER};
use crate::layout::LENGTH;
use krait_runtime::buffer::{ByteStore, PackedItems};

impl Builder<'_> {
    /// How the instances of `class` that the instruction has met store their items, if it is one of those classes.
    pub(super) fn packed_element(&self, class: &Type) -> Option<Element> {
        match self.point().item_format.get() {
            _ if class.is(Bytes::class()) || class.is(ByteArray::class()) => Some(Element::U8),
            _ if !PackedItems::is_used_by(class) => None,
            b'B' => Some(Element::U8),
            b'i' => Some(Element::I32),
            b'd' => Some(Element::F64),
            _ => None,
        }
    }

    /// The address of the items, their offset from it, and the position of the one for `key`.
    fn locate(&mut self, container: Id, class: &Type, element: Element, key: Source) -> (Id, i32, Id) {
        if class.is(Bytes::class()) {
            let length = self.load(container, LENGTH, Ty::RAW);
            return (container, Bytes::DATA_OFFSET as i32, self.position(key, length));
        }
        if PackedItems::is_used_by(class) {
            let format = self.load_as(Element::U8, container, PackedItems::FORMAT_OFFSET as i32, Ty::RAW);
            let is_same = self.equals(format, self.point().item_format.get().into());
            self.guard(is_same, true, Reason::Type);
        }
        let (size, shift) =
            (self.load(container, ByteStore::LENGTH_OFFSET as i32, Ty::RAW), self.raw(element.size().ilog2().into()));
        let length = self.emit(Op::Raw(Raw::ShiftRight), &[size, shift], Ty::RAW);
        (self.load(container, ByteStore::DATA_OFFSET as i32, Ty::RAW), 0, self.position(key, length))
    }

    /// Ends the instruction, unless it returns false.
    pub(super) fn get_packed_item(&mut self, container: Id, key: Source) -> bool {
        let Some((class, element)) =
            self.known_class(container).and_then(|class| Some((class, self.packed_element(class)?)))
        else {
            return false;
        };
        let (items, offset, position) = self.locate(container, class, element, key);
        if element == Element::F64 {
            let item = self.emit_float(Op::LoadItem(element, offset), &[items, position]);
            self.finish_float(item);
        } else {
            let item = self.emit(Op::LoadItem(element, offset), &[items, position], Ty::RAW);
            let item = self.emit(Op::TagInt, &[item], Ty::of(INT));
            self.finish(item);
        }
        true
    }

    /// Ends the instruction, unless it returns false.
    pub(super) fn set_packed_item(&mut self, container: Id, key: Source, value: Source) -> bool {
        let class = self.known_class(container).filter(|class| !class.is(Bytes::class()));
        let Some((class, element)) = class.and_then(|class| Some((class, self.packed_element(class)?))) else {
            return false;
        };
        let id = self.operand(value);
        let item = if element == Element::F64 {
            self.convert_to_float(id, if self.ty(id).is(FLOAT) { FLOAT } else { NUMBER })
        } else {
            let (int, one) = (self.guard_type(id, Ty::of(INT)), self.raw(1));
            let (least, most) = if element == Element::U8 { (0, u8::MAX.into()) } else { (i32::MIN, i32::MAX) };
            for (op, limit) in [(CompareOp::Ge, least), (CompareOp::Le, most)] {
                let limit = self.int(limit);
                self.guard(Condition::words(op, int, limit), true, Reason::Overflow);
            }
            self.emit(Op::Raw(Raw::ShiftRight), &[int, one], Ty::RAW)
        };
        let (items, offset, position) = self.locate(container, class, element, key);
        self.emit(Op::StoreItem(element, offset), &[items, position, item], Ty::NOTHING);
        self.discard_operands();
        self.go_on();
        true
    }
}
