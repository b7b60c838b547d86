//! Attributes, from the interpreter's caches.

use super::checks::{Case, Condition};
use super::*;
use crate::helpers::{self, Helper};
use crate::layout::*;
use krait_interp::instruction::{self, Destination, seen};
use krait_interp::sites::{Access, AttributeSite, CacheEntry, OperationSite};
use krait_runtime::class::flags;
use krait_runtime::class::instance::MAX_FILLED_OFFSET;
use krait_runtime::heap::PAGE_SIZE;
use krait_runtime::types::{ClassMethod, Super};

impl Builder<'_> {
    /// Builds the instruction for each entry of its cache that is still good, and in its `general` way for the rest. An
    /// arm gives `None` if it has fallen back.
    fn for_each_entry(&mut self, arm: fn(&mut Self, CacheEntry) -> Option<()>, general: fn(&mut Self)) {
        let site: &AttributeSite = self.site();
        let receiver = self.operand(self.instruction().source_a());
        let (known, mut entries) = (self.known_class(receiver), Vec::from_iter(site.entries()));
        if site.is_megamorphic() && known.is_none() {
            return general(self);
        }
        // A method that has been inlined may know the class of its receiver, which the site has had no room for.
        if let Some(class) =
            known.filter(|_| site.is_megamorphic() && self.instruction().op != instruction::Op::StoreAttribute)
            && entries.iter().all(|entry| entry.version != class.current_version())
        {
            entries.extend(site.foresee_load(self.vm, class));
        }
        // Classes that have the attribute in the same place share one arm.
        let (mut cases, mut arms, mut has_others) = (Vec::<(Case, usize)>::new(), Vec::new(), site.is_megamorphic());
        for entry in entries {
            let Some(class) = self.class_with_version(entry.version) else { continue };
            let is_general =
                matches!(entry.access, Access::General | Access::DictEntry | Access::Descriptor | Access::ExposedSlot);
            if class.is(Int::class()) || class.is(Float::class()) || is_general {
                has_others = true;
                continue;
            }
            let place = |entry: &CacheEntry| (entry.access, entry.word, entry.offset, entry.value);
            let shared = arms.iter().position(|(other, _)| place(other) == place(&entry));
            cases.push((Ty::instance(class), shared.unwrap_or(arms.len())));
            arms.extend(shared.is_none().then_some((entry, Vec::new())));
        }
        let quick = |builder: &mut Self| {
            let (types, place) = (Vec::from_iter(cases.iter().map(|&(ty, _)| ty)), (builder.scope, builder.pc));
            builder.dispatch(builder.instruction().source_a(), &types, has_others, &mut |builder, case| match case
                .map(|index| cases[index].1)
            {
                None => builder.fall_back(),
                Some(index) if cases.iter().filter(|&&(_, other)| other == index).count() == 1 => {
                    _ = arm(builder, arms[index].0)
                }
                Some(index) => arms[index].1.push(builder.set_aside()),
            });
            arms.into_iter()
                .for_each(|(entry, edges)| builder.take_up(edges, place, |builder| _ = arm(builder, entry)));
        };
        self.with_fallback(quick, general);
    }

    /// Goes on if the condition holds. If the cache has ever missed, the other outcome falls back; otherwise it exits.
    fn provided(&mut self, condition: Condition, expected: bool) -> Option<()> {
        let site: &AttributeSite = self.site();
        if site.has_missed.get() || site.is_megamorphic() {
            return self.require(condition, expected);
        }
        self.guard(condition, expected, Reason::Type);
        Some(())
    }

    fn provided_slot(&mut self, object: Id, entry: CacheEntry) -> Option<()> {
        if entry.access == Access::Slot {
            return Some(());
        }
        let (mask, offset) = (self.raw(!(PAGE_SIZE as u64 - 1)), self.raw(entry.offset.into()));
        let page = self.emit(Op::Raw(Raw::And), &[object, mask], Ty::RAW);
        let size = self.load_as(Element::I32, page, PAGE_BLOCK_SIZE, Ty::RAW);
        self.provided(Condition::words(CompareOp::Gt, size, offset), true)
    }

    fn require_no_dict(&mut self, object: Id, entry: CacheEntry) -> Option<()> {
        if entry.word == 0 {
            return Some(());
        }
        let (word, limit) = (self.load(object, entry.word as i32, Ty::RAW), self.raw(MAX_FILLED_OFFSET as u64));
        self.require(Condition::words(CompareOp::Le, word, limit), true)
    }

    pub(super) fn load_attribute(&mut self) {
        let receiver = self.operand(self.instruction().source_a());
        let site: &AttributeSite = self.site();
        if site.name.text() == "__class__"
            && self.known_class(receiver).is_some_and(|class| class.reports_itself(self.vm))
        {
            let class = self.class_of(receiver);
            return self.finish_attribute(class, false);
        }
        self.for_each_entry(Self::load_from_entry, Self::load_attribute_generally);
    }

    fn load_from_entry(&mut self, entry: CacheEntry) -> Option<()> {
        let (source, for_call) = (self.instruction().source_a(), self.instruction().op == instruction::Op::LoadMethod);
        let (object, is_method) =
            (self.word_operand(source), matches!(entry.access, Access::Method | Access::ClassMethod));
        // SAFETY: the class keeps it alive, and the code depends on the class.
        let embedded = || unsafe { entry.value.borrow() };
        let value = match entry.access {
            Access::Slot | Access::LateSlot => {
                self.provided_slot(object, entry)?;
                let value = self.load(object, entry.offset as i32, Ty::NULLABLE);
                let is_absent = self.equals(value, 0);
                self.provided(is_absent, false).map(|()| value)?
            }
            Access::OwnClass => {
                let class = self.class_of(object);
                self.finish_attribute(class, false);
                return Some(());
            }
            Access::Getter => {
                let name = self.constant(self.site::<AttributeSite>().name.as_value());
                let value =
                    self.call_helper_with(helpers::call_getter, entry.value.0 as usize, &[object, name], Ty::VALUE);
                if for_call {
                    let null = self.null();
                    self.assign(Destination::Temporary(self.instruction().c), null);
                }
                self.finish_with(Slot::owned(value));
                return Some(());
            }
            Access::Item => {
                let (length, position) = (self.load(object, LENGTH, Ty::RAW), self.raw(entry.offset.into()));
                self.provided(Condition::words(CompareOp::Gt, length, position), true)?;
                self.emit(Op::LoadItem(Element::Word, TUPLE_ITEMS), &[object, position], Ty::VALUE)
            }
            Access::Method | Access::Plain if for_call || !is_method => {
                self.require_no_dict(object, entry)?;
                self.constant(&embedded())
            }
            Access::Binding
                if for_call
                    && let Some(function) = embedded().exact::<ClassMethod>().map(|method| method.function.get())
                    && function.is_exactly::<Function>() =>
            {
                self.require_no_dict(object, entry)?;
                let (class, function) = (self.class_of(object), self.constant(&function));
                self.discard_operands();
                self.assign(Destination::Temporary(self.instruction().c), class);
                self.finish_with(Slot::borrowed(function));
                return Some(());
            }
            Access::OfClass | Access::ClassMethod
                if (for_call || !is_method)
                    && let Some(class) = self.class_with_version(entry.offset) =>
            {
                let is_that_class = self.is_value(object, &class.as_value());
                self.provided(is_that_class, true)?;
                self.constant(&embedded())
            }
            Access::ModuleGlobal if let Some(value) = self.module_attribute(object) => value,
            Access::Property
                if !for_call && embedded().exact().is_some_and(|getter| self.call_known(getter, &[source], None)) =>
            {
                return Some(());
            }
            _ => {
                self.fall_back();
                return None;
            }
        };
        self.finish_attribute(Slot::borrowed(value), is_method);
        Some(())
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

    fn finish_attribute(&mut self, value: Slot, is_method: bool) {
        let instruction = self.instruction();
        let receiver = if is_method { self.take(instruction.source_a()) } else { self.null() };
        self.discard_operands();
        if instruction.op == instruction::Op::LoadMethod {
            self.assign(Destination::Temporary(instruction.c), receiver);
        }
        self.finish_with(value);
    }

    /// A helper and its data: the first with the site, or if that is megamorphic the second with its name.
    fn attribute_helper(&self, for_site: Helper, for_name: Helper) -> (Helper, usize) {
        let site: &AttributeSite = self.site();
        match site.is_megamorphic() {
            true => (for_name, std::ptr::from_ref::<Str>(&site.name).expose_provenance()),
            false => (for_site, self.instruction().data as usize),
        }
    }

    fn load_attribute_generally(&mut self) {
        if self.instruction().op == instruction::Op::LoadAttribute {
            let (helper, data) = self.attribute_helper(helpers::load_attribute, helpers::load_any_attribute);
            return self.delegate(helper, data, Ty::VALUE);
        }
        let (helper, data) = self.attribute_helper(helpers::load_method, helpers::load_any_method);
        let callee = self.call_helper(helper, data, Ty::VALUE);
        let receiver = self.emit(Op::Second, &[], Ty::NULLABLE);
        self.assign(Destination::Temporary(self.instruction().c), Slot::owned(receiver));
        self.finish_with(Slot::owned(callee));
    }

    pub(super) fn store_attribute(&mut self) {
        self.for_each_entry(Self::store_to_entry, |builder| {
            let (helper, data) = builder.attribute_helper(helpers::store_attribute, helpers::store_any_attribute);
            builder.delegate(helper, data, Ty::of(kinds::NONE))
        });
    }

    fn store_to_entry(&mut self, entry: CacheEntry) -> Option<()> {
        let (object, value) = (self.word_operand(self.instruction().source_a()), self.instruction().source_b());
        self.word_operand(value);
        self.provided_slot(object, entry)?;
        let old = self.load(object, entry.offset as i32, Ty::NULLABLE);
        let write = |builder: &mut Self, is_empty: bool| {
            if is_empty && entry.word != 0 {
                let (filled, limit) =
                    (builder.load(object, entry.word as i32, Ty::RAW), builder.raw(entry.offset.into()));
                builder.provided(Condition::words(CompareOp::Le, filled, limit), true)?;
                let end = builder.raw(u64::from(entry.offset) + 8);
                builder.store(object, entry.word as i32, end);
            }
            let word = builder.overwrite(old, value);
            builder.store(object, entry.offset as i32, word);
            builder.discard_operands();
            builder.go_on();
            Some(())
        };
        let is_empty = self.equals(old, 0);
        if self.seen(0) & seen::FILLED != 0 || self.foresee(is_empty).is_some() {
            self.either(is_empty, true, |builder, is_empty| _ = write(builder, is_empty));
            return Some(());
        }
        self.provided(is_empty, false)?;
        write(self, false)
    }

    /// `super().name`, where the operands are `super`, the class and the receiver.
    pub(super) fn load_super_attribute(&mut self, site: &OperationSite) {
        let name = &self.code().names()[site.arg as usize >> 2];
        if let Some(method) =
            name.exact::<Str>().filter(|_| site.arg & 1 != 0).and_then(|name| self.super_method(&site.sources, name))
        {
            return self.finish(method);
        }
        let mut inputs = self.word_operands(&site.sources);
        inputs.insert(0, self.constant(name));
        let result = self.call_helper_with(helpers::load_super_attribute, site.arg as usize, &inputs, Ty::VALUE);
        self.finish_with(Slot::owned(result));
    }

    /// The method as a constant, if the receiver has only been of one class.
    fn super_method(&mut self, sources: &[Source], name: &Str) -> Option<Id> {
        let [callee, class, receiver] = <[Source; 3]>::try_from(sources).ok()?.map(|source| self.operand(source));
        self.known(callee).filter(|callee| callee.same_word(&Super::class().as_value()) && self.may_speculate())?;
        let searched = self
            .expected_class(receiver)
            .filter(|searched| searched.is_heap_type() && !searched.derives_from::<Type>())?;
        let is_ancestor = |class: &Value| class.downcast::<Type>().is_some_and(|class| searched.is_subtype(class));
        let in_cell = || {
            self.function()
                .closure
                .get()?
                .iter()
                .filter_map(|cell| cell.exact::<CellObject>()?.contents.get())
                .find(is_ancestor)
        };
        let owner = self.known(class).map(|class| class.clone()).or_else(in_cell).filter(is_ancestor)?;
        let method = Super::find_after(self.vm, owner.downcast::<Type>()?, searched, name);
        let method = method.filter(|method| method.class().has_flag(flags::METHOD_DESCRIPTOR))?;
        let class = self.as_word(class);
        let is_owner = self.is_value(class, &owner);
        self.guard(is_owner, true, Reason::Type);
        self.guard_type(receiver, Ty::instance(searched));
        Some(self.constant(&method))
    }
}
