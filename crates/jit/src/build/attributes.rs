//! Attributes, from the interpreter's caches.

use super::checks::{Case, Condition};
use super::*;
use crate::helpers;
use crate::layout::*;
use krait_interp::instruction::{self, Destination, seen};
use krait_interp::sites::{Access, AttributeSite, CacheEntry};
use krait_runtime::class::instance::MAX_FILLED_OFFSET;
use krait_runtime::heap::PAGE_SIZE;

impl Builder<'_> {
    /// Builds the instruction for each entry of its cache that is still good, and with `None` for any other receiver.
    fn for_each_entry(&mut self, arm: &mut dyn FnMut(&mut Self, Option<CacheEntry>)) {
        let site: &AttributeSite = self.site();
        let (mut cases, mut entries, mut has_others) = (Vec::<Case>::new(), Vec::new(), site.is_megamorphic());
        for entry in site.entries() {
            let Some(class) = self.class_with_version(entry.version) else { continue };
            if class.is(Int::class())
                || class.is(Float::class())
                || matches!(
                    entry.access,
                    Access::General | Access::DictEntry | Access::Descriptor | Access::ExposedSlot
                )
            {
                has_others = true;
            } else {
                cases.push(Ty::instance(class));
                entries.push(entry);
            }
        }
        self.dispatch(self.instruction().source_a(), &cases, has_others, &mut |builder, case| {
            arm(builder, case.map(|index| entries[index]))
        });
    }

    /// Builds `fast` if the condition holds. If the cache has ever missed, `slow` is built too; otherwise that exits.
    fn provided(&mut self, condition: Condition, expected: bool, fast: &mut dyn FnMut(&mut Self), slow: fn(&mut Self)) {
        if self.site::<AttributeSite>().has_missed.get() {
            return self.either(
                condition,
                expected,
                |builder, outcome| if outcome == expected { fast(builder) } else { slow(builder) },
            );
        }
        self.guard(condition, expected, Reason::Type);
        fast(self);
    }

    fn with_slot(&mut self, object: Id, entry: CacheEntry, fast: &mut dyn FnMut(&mut Self), slow: fn(&mut Self)) {
        if entry.access == Access::Slot {
            return fast(self);
        }
        let (mask, offset) = (self.raw(!(PAGE_SIZE as u64 - 1)), self.raw(entry.offset.into()));
        let page = self.emit(Op::Raw(Raw::And), &[object, mask], Ty::RAW);
        let size = self.load_as(Element::I32, page, PAGE_BLOCK_SIZE, Ty::RAW);
        self.provided(Condition::words(CompareOp::Gt, size, offset), true, fast, slow);
    }

    pub(super) fn load_attribute(&mut self) {
        let (source, for_call) = (self.instruction().source_a(), self.instruction().op == instruction::Op::LoadMethod);
        self.for_each_entry(&mut |builder, entry| {
            let (object, slow) = (builder.word_operand(source), Self::load_attribute_generally);
            let Some(entry) = entry else { return slow(builder) };
            // SAFETY: the class keeps it alive, and the code depends on the class.
            let value = || unsafe { entry.value.borrow() };
            let mut embed = |builder: &mut Self| {
                let constant = builder.constant(&value());
                builder.finish_attribute(constant, matches!(entry.access, Access::Method | Access::ClassMethod));
            };
            match entry.access {
                Access::Slot | Access::LateSlot => {
                    let mut read = |builder: &mut Self| {
                        let value = builder.load(object, entry.offset as i32, Ty::NULLABLE);
                        let is_absent = builder.equals(value, 0);
                        builder.provided(is_absent, false, &mut |builder| builder.finish_attribute(value, false), slow);
                    };
                    builder.with_slot(object, entry, &mut read, slow);
                }
                Access::Method | Access::ClassMethod if !for_call => slow(builder),
                Access::Method | Access::Plain if entry.word == 0 => embed(builder),
                Access::Method | Access::Plain => {
                    let (word, limit) =
                        (builder.load(object, entry.word as i32, Ty::RAW), builder.raw(MAX_FILLED_OFFSET as u64));
                    let has_no_dict = Condition::words(CompareOp::Le, word, limit);
                    builder.either(
                        has_no_dict,
                        true,
                        |builder, has_none| if has_none { embed(builder) } else { slow(builder) },
                    );
                }
                Access::OfClass | Access::ClassMethod if let Some(class) = builder.class_with_version(entry.offset) => {
                    let is_that_class = builder.is_value(object, &class.as_value());
                    builder.provided(is_that_class, true, &mut embed, slow);
                }
                Access::ModuleGlobal if let Some(value) = builder.module_attribute(object) => {
                    builder.finish_attribute(value, false)
                }
                Access::Property
                    if !for_call
                        && value().exact().is_some_and(|getter| builder.call_known(getter, &[source], None)) => {}
                _ => slow(builder),
            }
        });
    }

    fn module_attribute(&mut self, module: Id) -> Option<Id> {
        let site: &AttributeSite = self.site();
        let cell =
            site.cell.get().filter(|cell| !cell.is_builtin() && cell.value().is_some() && !site.is_megamorphic())?;
        let is_known = self
            .known(module)
            .and_then(|module| Some(std::ptr::eq(&*module.exact::<Module>()?.dict, cell.globals.get())));
        if is_known != Some(true) {
            let dict = self.load(module, MODULE_DICT, Ty::RAW);
            let is_that_module = self.equals(dict, cell.globals.get().addr() as u64);
            self.guard(is_that_module, true, Reason::Type);
        }
        Some(self.read_global(cell))
    }

    fn finish_attribute(&mut self, value: Id, is_method: bool) {
        let instruction = self.instruction();
        let receiver = if is_method { self.take(instruction.source_a()) } else { self.null() };
        self.discard_operands();
        if instruction.op == instruction::Op::LoadMethod {
            self.assign(Destination::Temporary(instruction.c), receiver);
        }
        self.finish_with(Slot::borrowed(value));
    }

    fn load_attribute_generally(&mut self) {
        let (instruction, site) = (self.instruction(), self.instruction().data as usize);
        if instruction.op == instruction::Op::LoadAttribute {
            return self.delegate(helpers::load_attribute, site, Ty::VALUE);
        }
        let callee = self.call_helper(helpers::load_method, site, Ty::VALUE);
        let receiver = self.emit(Op::Second, &[], Ty::NULLABLE);
        self.assign(Destination::Temporary(instruction.c), Slot::owned(receiver));
        self.finish_with(Slot::owned(callee));
    }

    pub(super) fn store_attribute(&mut self) {
        let (receiver, value) = (self.instruction().source_a(), self.instruction().source_b());
        let slow: fn(&mut Self) = |builder| {
            builder.delegate(helpers::store_attribute, builder.instruction().data as usize, Ty::of(kinds::NONE))
        };
        self.for_each_entry(&mut |builder, entry| {
            let Some(entry) = entry else { return slow(builder) };
            let (object, offset) = (builder.word_operand(receiver), entry.offset as i32);
            builder.word_operand(value);
            let write = move |builder: &mut Self, old: Id| {
                let word = builder.overwrite(old, value);
                builder.store(object, offset, word);
                builder.discard_operands();
                builder.go_on();
            };
            let fill = |builder: &mut Self, old: Id| {
                if entry.word == 0 {
                    return write(builder, old);
                }
                let (filled, limit) =
                    (builder.load(object, entry.word as i32, Ty::RAW), builder.raw(entry.offset.into()));
                let mut extend = |builder: &mut Self| {
                    let end = builder.raw(u64::from(entry.offset) + 8);
                    builder.store(object, entry.word as i32, end);
                    write(builder, old);
                };
                builder.provided(Condition::words(CompareOp::Le, filled, limit), true, &mut extend, slow);
            };
            let mut either_way = |builder: &mut Self| {
                let old = builder.load(object, offset, Ty::NULLABLE);
                let is_empty = builder.equals(old, 0);
                if builder.seen(0) & seen::FILLED != 0 || builder.foresee(is_empty).is_some() {
                    return builder.either(is_empty, true, |builder, is_empty| {
                        if is_empty { fill(builder, old) } else { write(builder, old) }
                    });
                }
                builder.provided(is_empty, false, &mut |builder| write(builder, old), slow);
            };
            builder.with_slot(object, entry, &mut either_way, slow);
        });
    }
}
