//! The opcodes that are just a function of their operands. The interpreter and compiled code call the same ones.

mod awaiting;
mod calling;
pub mod classes;
mod displays;
mod exceptions;
mod names;
mod patterns;

pub use names::{name_error, unbound_variable};

use crate::frame::Activation;
use crate::generator::WrappedValue;
use krait_bytecode::{CommonConstant, Intrinsic1, Intrinsic2, Opcode};
use krait_runtime::class::flags;
use krait_runtime::prelude::*;
use krait_runtime::types::{Interpolation, Template};
use krait_runtime::typing;

/// Takes the instruction's argument and its operands, the deepest first. A null operand arrives as `None`.
pub type Operation = fn(&Vm, Activation, u32, &[Value]) -> PyResult;

/// The function for an opcode whose operands the translator has laid out.
pub fn for_opcode(opcode: Opcode) -> Option<Operation> {
    use Opcode::*;
    Some(match opcode {
        BinarySlice => displays::get_slice,
        StoreSlice => displays::store_slice,
        DeleteSubscr => |vm, _, _, operands| done(vm.delitem(&operands[0], &operands[1])),
        BuildTuple => |vm, _, _, operands| Ok(vm.new_tuple(operands.iter().cloned()).into()),
        BuildList => |vm, _, _, operands| Ok(vm.new_list(operands.iter().cloned()).into()),
        BuildSet => displays::build_set,
        BuildMap => displays::build_map,
        BuildSlice => displays::build_slice,
        BuildString => displays::build_string,
        BuildTemplate => |vm, _, _, operands| Template::build(vm, operands[0].clone(), operands[1].clone()),
        BuildInterpolation => |vm, _, arg, operands| {
            Interpolation::build(vm, operands[0].clone(), operands[1].clone(), arg >> 2, operands.get(2).cloned())
        },
        ListExtend => displays::extend_list,
        SetAdd => displays::add_to_set,
        SetUpdate => displays::update_set,
        MapAdd => displays::add_to_dict,
        DictUpdate => displays::update_dict,
        FormatSimple | FormatWithSpec => displays::format,
        ConvertValue => displays::convert,
        GetIter => |vm, _, _, operands| vm.iter(&operands[0]),

        CallFunctionEx => calling::call_with_stars,
        DictMerge => calling::merge_keywords,
        MakeFunction => calling::make_function,
        SetFunctionAttribute => calling::set_function_attribute,
        MakeCell => |vm, _, has_value, operands| {
            Ok(Ref::new(vm, CellObject { contents: (has_value != 0).then(|| operands[0].clone()).into() }).into())
        },
        CallIntrinsic1 => |vm, frame, arg, operands| intrinsic1(vm, frame, arg, &operands[0]),
        CallIntrinsic2 => |vm, _, arg, operands| match Intrinsic2::from_arg(arg).ok_or_else(|| malformed(vm))? {
            Intrinsic2::PrepReraiseStar => prepare_reraise_star(vm, &operands[0], &operands[1]),
            intrinsic => typing::intrinsic2(vm, intrinsic, &operands[0], &operands[1]),
        },
        LoadCommonConstant => common_constant,

        LoadBuildClass => classes::load_build_class,
        LoadSuperAttr => classes::load_super_attribute,
        LoadSpecial => classes::load_special,
        DeleteAttr => |vm, frame, arg, operands| done(vm.delattr(&operands[0], name_at(frame, arg))),

        LoadLocals => |vm, frame, _, _| names::namespace(vm, frame),
        SetupAnnotations => names::set_up_annotations,
        DeleteName => names::delete_name,
        DeleteGlobal => names::delete_global,
        DeleteDeref => names::empty_cell,
        LoadFromDictOrDeref => names::load_from_mapping_or_cell,
        LoadFromDictOrGlobals => names::load_from_mapping_or_globals,
        ImportName => names::import,
        ImportFrom => |vm, frame, arg, operands| vm.import_attribute(&operands[0], name_at(frame, arg)),

        RaiseVarargs => exceptions::raise,
        Reraise => |vm, _, _, operands| Err(exceptions::resumed(vm, &operands[0])),
        PushExcInfo => exceptions::begin_handling,
        PopExcept => exceptions::end_handling,
        CheckExcMatch => exceptions::matches,
        CheckEgMatch => exceptions::split_group,
        WithExceptStart => exceptions::exit_with,

        GetYieldFromIter => awaiting::delegate_for,
        GetAwaitable => awaiting::awaitable,
        GetAiter => awaiting::async_iterator,
        GetAnext => awaiting::next_awaitable,
        EndAsyncFor => awaiting::end_async_for,
        CleanupThrow => |vm, _, _, operands| crate::generator::stop_value(exceptions::resumed(vm, &operands[2])),

        GetLen => |vm, _, _, operands| Ok(vm.len(&operands[0])?.into_value(vm)),
        MatchMapping => |_, _, _, operands| Ok(operands[0].class().has_flag(flags::MAPPING).into()),
        MatchSequence => |_, _, _, operands| Ok(operands[0].class().has_flag(flags::SEQUENCE).into()),
        MatchKeys => patterns::match_keys,
        MatchClass => patterns::match_class,
        _ => return None,
    })
}

#[inline]
fn done(outcome: PyResult<()>) -> PyResult {
    outcome.map(|()| Value::none())
}

/// For operands that no compiler would produce.
#[cold]
fn malformed(vm: &Vm) -> Error {
    error!(vm, SystemError, "malformed bytecode")
}

#[inline]
fn expect<'a, T: Class>(vm: &Vm, operand: &'a Value) -> PyResult<&'a Obj<T>> {
    operand.downcast().ok_or_else(|| malformed(vm))
}

fn name_at<'a>(frame: Activation, index: u32) -> &'a Str {
    frame.code().names()[index as usize].downcast::<Str>().expect("the translator has checked the name")
}

fn intrinsic1(vm: &Vm, frame: Activation, arg: u32, operand: &Value) -> PyResult {
    match Intrinsic1::from_arg(arg).ok_or_else(|| malformed(vm))? {
        Intrinsic1::Print => match vm.sys().get_str(name!(vm, "displayhook")) {
            Some(hook) => vm.call_with(&hook, &[operand]),
            None => raise!(vm, RuntimeError, "lost sys.displayhook"),
        },
        Intrinsic1::ImportStar => done(vm.import_star(operand, &names::namespace(vm, frame)?)),
        Intrinsic1::StopIterationError => Ok(exceptions::disguise_stop(vm, frame.code(), operand)),
        Intrinsic1::AsyncGenWrap => Ok(Ref::new(vm, WrappedValue { value: operand.clone() }).into()),
        Intrinsic1::ListToTuple => Ok(expect::<List>(vm, operand)?.to_tuple(vm)?.into()),
        intrinsic => typing::intrinsic1(vm, intrinsic, operand),
    }
}

/// The original `all` and `any`, which the compiler compares those names with before it inlines their loops.
#[derive(Default)]
struct Quantifiers(Field<Option<(Value, Value)>>);

fn common_constant(vm: &Vm, _: Activation, arg: u32, _: &[Value]) -> PyResult {
    let quantifiers = || {
        let original = |name: &str| {
            let is_original = |found: &Value| {
                found.exact::<krait_runtime::native::NativeFunction>().is_some_and(|f| f.definition().name == name)
            };
            // No callee is `NotImplemented`, so a replaced built-in is just called.
            vm.builtin(name).ok().filter(is_original).unwrap_or(Value::not_implemented())
        };
        let known = &vm.state::<Quantifiers>().0;
        known.get().unwrap_or_else(|| {
            known.set(Some((original("all"), original("any"))));
            known.get().unwrap_or_default()
        })
    };
    Ok(match CommonConstant::from_arg(arg).ok_or_else(|| malformed(vm))? {
        CommonConstant::AssertionError => AssertionError::class().to_value(),
        CommonConstant::NotImplementedError => NotImplementedError::class().to_value(),
        CommonConstant::Tuple => Tuple::class().to_value(),
        CommonConstant::All => quantifiers().0,
        CommonConstant::Any => quantifiers().1,
    })
}
