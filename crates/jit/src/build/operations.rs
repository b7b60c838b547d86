//! The instructions that the interpreter does by calling a function of their operands.

use super::*;
use crate::helpers::{self, leaves};
use krait_bytecode::{Intrinsic1, Opcode};
use krait_interp::instruction::seen;
use krait_interp::sites::OperationSite;
use krait_runtime::types::Set;

fn site_of(instruction: &Instruction) -> Option<&OperationSite> {
    // SAFETY: that is the site of an `Operation`.
    (instruction.op == instruction::Op::Operation).then(|| unsafe { instruction.site() })
}

pub fn opcode_of(instruction: &Instruction) -> Option<Opcode> {
    site_of(instruction).map(|site| site.opcode)
}

/// Whether an `Operation` does the same whichever frame it is given.
fn ignores_frame(site: &OperationSite) -> bool {
    use Opcode::*;
    let opcode = site.opcode;
    matches!(
        opcode,
        BinarySlice | StoreSlice | DeleteSubscr | BuildList | BuildSet | BuildMap | BuildSlice | BuildString
    ) || matches!(opcode, ListExtend | SetAdd | SetUpdate | MapAdd | DictUpdate | DictMerge | CallFunctionEx | GetIter)
        || matches!(opcode, FormatSimple | FormatWithSpec | ConvertValue | SetFunctionAttribute | LoadSpecial)
        || matches!(opcode, GetLen | MatchMapping | MatchSequence | MatchKeys | MatchClass)
        || opcode == CallIntrinsic1 && site.arg == Intrinsic1::ListToTuple.into()
}

/// Whether the instruction is no `Operation` that needs a frame of its own.
pub fn can_be_inlined(instruction: &Instruction) -> bool {
    use Opcode::*;
    site_of(instruction).is_none_or(|site| {
        ignores_frame(site)
            || matches!(site.opcode, LoadCommonConstant | RaiseVarargs | MakeCell | MakeFunction | LoadSuperAttr)
    })
}

fn result_type(opcode: Opcode) -> Ty {
    match opcode {
        Opcode::BuildSet => Ty::instance(Set::class()),
        Opcode::BuildMap => Ty::instance(Dict::class()),
        Opcode::BuildSlice => Ty::instance(Slice::class()),
        Opcode::BuildString => Ty::instance(Str::class()),
        Opcode::MakeFunction | Opcode::SetFunctionAttribute => Ty::instance(Function::class()),
        Opcode::MatchMapping | Opcode::MatchSequence | Opcode::CheckExcMatch => Ty::of(kinds::BOOL),
        Opcode::StoreSlice | Opcode::DeleteSubscr | Opcode::ListExtend | Opcode::SetAdd | Opcode::MapAdd => {
            Ty::of(kinds::NONE)
        }
        _ => Ty::VALUE,
    }
}

impl Builder<'_> {
    pub(super) fn operation(&mut self) {
        let site: &OperationSite = self.site();
        let general = |builder: &mut Self| builder.call_operation(site);
        match (site.opcode, &site.sources[..]) {
            (Opcode::RaiseVarargs | Opcode::Reraise, _) => self.exit(Reason::Exception),
            (Opcode::GetIter, &[source]) => self.with_fallback(
                |builder| builder.get_iterator(source),
                |builder| builder.delegate(helpers::iterate, 0, Ty::VALUE),
            ),
            (Opcode::GetYieldFromIter, &[source]) => {
                self.with_fallback(|builder| builder.get_iterator(source), general)
            }
            (Opcode::GetAwaitable, &[source]) if self.seen(0) & seen::GENERATOR != 0 => {
                self.with_fallback(|builder| _ = builder.await_new_coroutine(source), general)
            }
            (Opcode::FormatSimple, &[source]) if self.seen(1) == seen::STR && self.may_speculate() => {
                self.finish_with_text(source)
            }
            (Opcode::BinarySlice, &[container, ref bounds @ ..]) => {
                self.with_fallback(|builder| builder.slice(container, bounds, builder.seen(1)), general)
            }
            (Opcode::SetFunctionAttribute, &[cells, function])
                if site.arg == krait_bytecode::function_attribute::CLOSURE
                    && self.set_closure(function, cells).is_some() => {}
            (Opcode::MapAdd, &[dict, key, value]) if self.known_to_be(dict, Type::is, Dict::class()).is_some() => {
                let inputs = self.word_operands(&[value, dict, key]);
                let none = self.call_helper_with(helpers::set_entry, 0, &inputs, Ty::of(kinds::NONE));
                self.finish_with(Slot::borrowed(none));
            }
            (Opcode::LoadSuperAttr, _) => self.load_super_attribute(site),
            (Opcode::MakeFunction, &[code]) if self.make_function(code).is_some() => {}
            // What this gives is immortal, or kept for as long as the interpreter lives.
            (Opcode::LoadCommonConstant, _) if let Ok(value) = (site.operation)(self.vm, self.frame, site.arg, &[]) => {
                let constant = self.constant(&value);
                self.finish(constant);
            }
            (Opcode::BuildList, sources) => {
                let items = self.give_away_all(sources);
                let list = self.new_list(&items);
                self.finish_with(Slot::owned(list));
            }
            (Opcode::BuildMap, []) => {
                let dict = self.emit(Op::Call(leaves::new_keywords, 0), &[], Ty::instance(Dict::class()));
                self.finish_with(Slot::owned(dict));
            }
            (Opcode::MakeCell, sources) => {
                let contents = if site.arg == 0 { self.raw(0) } else { self.give_away_all(sources)[0] };
                let cell = self.new_cell(contents);
                self.finish_with(Slot::owned(cell));
            }
            _ => general(self),
        }
    }

    /// Ends an instruction that gives its operand itself if that is an exact string, as it is expected to be.
    pub(super) fn finish_with_text(&mut self, source: Source) {
        let id = self.operand(source);
        let text = self.guard_type(id, Ty::instance(Str::class()));
        self.finish(text);
    }

    fn call_operation(&mut self, site: &OperationSite) {
        if self.is_inlined() && !ignores_frame(site) {
            return self.exit(Reason::Inspection);
        }
        let mut inputs = Vec::new();
        for &source in &site.sources {
            let id = self.peek(source);
            // Only the stack entries beside a callable are ever null, and nothing reads those.
            let is_placeholder =
                self.ty(id).is(kinds::NULL) || site.opcode == Opcode::CallFunctionEx && inputs.len() == 1;
            if site.opcode == Opcode::CallFunctionEx && !is_placeholder && self.ty(id).may_be(kinds::NULL) {
                self.guard_not_null(id, Reason::Transfer);
            }
            inputs.push(if is_placeholder { self.constant(Value::none_ref()) } else { self.word_operand(source) });
        }
        let result = self.call_helper_with(
            helpers::operation,
            self.instruction().data as usize,
            &inputs,
            result_type(site.opcode),
        );
        if site.opcode == Opcode::SetFunctionAttribute {
            self.made_functions
                .extend(inputs.last().and_then(|&function| self.code_of_made(function)).map(|code| (result, code)));
        }
        self.finish_with(Slot::owned(result));
    }
}
