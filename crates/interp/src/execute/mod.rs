//! The handlers of the register code.
//!
//! Each handler ends by jumping to the next one with the same three words in registers. Rust does not promise that
//! jump: a destructor or an address-taken local would turn it into a call. So a *handler* uses only raw values and
//! inlined accessors, and does only what needs no other code to run. For everything else it jumps to a *step*, whose
//! body is ordinary Rust in a function of its own. `test_interpreter.py` would overflow on a missed jump.
//!
//! A taken branch costs about as much as the rest of a handler, so `cold_path` here only says which way falls through.
//!
//! All of it is unsafe on one condition: the registers hold what the translator says they do.
#![allow(unsafe_code, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

/// Defines handlers, whose bodies see the [`Machine`] under the name given.
macro_rules! handlers {
    ($($(#[$doc:meta])* fn $name:ident $(<$(const $parameter:ident: $type:ty),+>)? ($machine:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub unsafe fn $name $(<$(const $parameter: $type),+>)? (pc: &Instruction, frame: Activation, vm: &Vm) -> RawValue {
            let $machine = Machine { pc, frame, vm };
            unsafe { $body }
        }
    )*};
}

/// Defines steps. A body may run any code, and gives the next instruction of whichever frame is then current.
macro_rules! steps {
    ($($(#[$doc:meta])* fn $name:ident $(<const $parameter:ident: $type:ty>)? ($machine:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        pub unsafe fn $name $(<const $parameter: $type>)? (pc: &Instruction, frame: Activation, vm: &Vm) -> RawValue {
            #[inline(always)]
            #[allow(unused_unsafe)]
            unsafe fn attempt<'a $(, const $parameter: $type)?>($machine: Machine<'a>) -> PyResult<&'a Instruction> {
                unsafe { $body }
            }
            #[inline(never)]
            unsafe fn body<'a $(, const $parameter: $type)?>(pc: &'a Instruction, frame: Activation, vm: &'a Vm) -> &'a Instruction {
                frame.set_position(pc);
                unsafe { attempt $(::<$parameter>)? (Machine { pc, frame, vm }).unwrap_or_else(|error| unwind::unwind(vm, error)) }
            }
            unsafe {
                let next = body $(::<$parameter>)? (pc, frame, vm);
                dispatch::jump_to(next, Activation::current(vm), vm)
            }
        }
    )*};
}

pub mod arithmetic;
pub mod calls;
pub mod control;
mod dispatch;
mod generators;
pub mod items;
mod names;
mod probes;
mod registers;
pub mod returns;
pub mod unwind;

use crate::frame::{Activation, release};
use crate::instruction::{Instruction, Op, Source, flag, seen};
use crate::unit::{MANY_CLASSES, Point, Unit};
use krait_runtime::buffer::PackedItems;
use krait_runtime::prelude::*;
use std::hint::cold_path;

/// Runs until a frame that native code called finishes, and returns its result, or null with the exception pending.
pub type Handler = unsafe fn(&Instruction, Activation, &Vm) -> RawValue;

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pc: &'a Instruction,
    frame: Activation,
    vm: &'a Vm,
}

/// An operand that is released, if it is a temporary, when this goes.
struct Operand(RawValue, bool);

impl std::ops::Deref for Operand {
    type Target = Value;

    #[inline(always)]
    fn deref(&self) -> &Value {
        unsafe { &*std::ptr::from_ref(&self.0).cast() }
    }
}

impl Drop for Operand {
    #[inline(always)]
    fn drop(&mut self) {
        if self.1 {
            unsafe { release(self.0) }
        }
    }
}

impl<'a> Machine<'a> {
    #[inline(always)]
    unsafe fn a(self) -> RawValue {
        unsafe { self.frame.get(self.pc.a) }
    }

    #[inline(always)]
    unsafe fn b<const IS_CONSTANT: bool>(self) -> RawValue {
        if IS_CONSTANT { RawValue(self.pc.data) } else { unsafe { self.frame.get(self.pc.b) } }
    }

    #[inline(always)]
    unsafe fn operand(self, source: Source) -> Operand {
        Operand(unsafe { self.frame.read(source) }, matches!(source, Source::Owned(_)))
    }

    #[inline(always)]
    unsafe fn ahead(self, distance: isize) -> &'a Instruction {
        unsafe { &*std::ptr::from_ref(self.pc).offset(distance) }
    }

    #[inline(always)]
    unsafe fn go(self, pc: &Instruction) -> RawValue {
        unsafe { dispatch::jump_to(pc, self.frame, self.vm) }
    }

    #[inline(always)]
    unsafe fn next(self) -> RawValue {
        unsafe { self.go(self.ahead(1)) }
    }

    /// Hands the same instruction to another handler.
    #[inline(always)]
    unsafe fn defer(self, handler: Handler) -> RawValue {
        cold_path();
        unsafe { handler(self.pc, self.frame, self.vm) }
    }

    /// Stores the result, which is owned, and goes on.
    #[inline(always)]
    unsafe fn finish(self, value: RawValue) -> RawValue {
        unsafe {
            let register = self.frame.register(self.pc.dst);
            if self.pc.has(flag::TO_VARIABLE | flag::DISCARD) {
                cold_path();
                if self.pc.has(flag::DISCARD) || (*register).is_pointer() {
                    cold_path();
                    return finish_and_release(self.pc, self.frame, self.vm, value);
                }
                *register = value;
                // Keeps the two ways out apart.
                std::arch::asm!("", options(nomem, nostack, preserves_flags));
                return self.next();
            }
            *register = value;
            self.next()
        }
    }

    /// The same for a result that is borrowed, and not null.
    #[inline(always)]
    unsafe fn finish_with_copy(self, value: RawValue) -> RawValue {
        unsafe { self.finish(value.borrow().clone().into_raw()) }
    }

    /// Releases what a store has overwritten, which may be null, and goes on.
    #[inline(always)]
    unsafe fn replaced(self, old: RawValue) -> RawValue {
        unsafe {
            if old.is_pointer() {
                self.observe(0, if old.is_null() { seen::FILLED } else { seen::REPLACED_OBJECT });
                if !old.is_null() && !(*old.pointer()).release_unless_last() {
                    return release_and_go_on(self.pc, self.frame, self.vm, old);
                }
            }
            self.next()
        }
    }

    /// A step's way to store its result and go on.
    #[inline(always)]
    unsafe fn complete(self, value: Value) -> PyResult<&'a Instruction> {
        unsafe {
            self.frame.store(self.pc.destination(), value.into_raw());
            Ok(self.ahead(1))
        }
    }

    /// Consumes an operand that is an object, unless that would destroy it.
    #[inline(always)]
    unsafe fn try_consume(self, object: RawValue, is_owned: u8) -> bool {
        if !self.pc.has(is_owned) {
            return true;
        }
        cold_path();
        unsafe { (*object.pointer()).release_unless_last() }
    }

    /// The same for any operand that is an object.
    #[inline(always)]
    unsafe fn try_consume_source(self, source: Source) -> bool {
        let Source::Owned(register) = source else { return true };
        unsafe { (*self.frame.get(register).pointer()).release_unless_last() }
    }

    /// Gives the instruction a handler that suits what it has seen, unless its unit is armed.
    #[inline(always)]
    fn specialise(self, handler: Handler) {
        if !self.frame.unit().is_armed.get() {
            self.pc.handler.set(handler);
        }
    }

    /// Observed code has none, and keeps no record.
    #[inline(always)]
    fn point(self) -> Option<&'a Point> {
        let unit = self.frame.unit();
        unit.points.get(unit.index_of(self.pc))
    }

    #[inline(always)]
    fn note_irregular(self) {
        self.point().inspect(|point| point.is_irregular.set(true));
    }

    /// Records the class of the first operand.
    #[inline(always)]
    fn observe_class(self, value: &Value) {
        let Some(point) = self.point() else { return };
        let version = value.class().current_version();
        if (point.class.get() != version || version == 0) && point.class.get() != MANY_CLASSES {
            note_class(self.vm, point, value);
        }
    }

    /// Records the kind of the first operand, and its class if it is an object that has no kind of its own.
    #[inline(always)]
    fn observe_first(self, value: &Value) -> u8 {
        let kind = kind_of(value);
        self.observe(0, kind);
        if kind == seen::OTHER && !value.is_none() {
            self.observe_class(value);
        }
        kind
    }

    /// For an `Operation`, whose first record says only that it has run: the operand that decides what it does.
    #[inline(always)]
    fn observe_subject(self, value: &Value) {
        let kind = kind_of(value);
        self.observe(0, seen::OTHER);
        self.observe(1, kind);
        if kind == seen::OTHER {
            self.observe_class(value);
        }
    }

    #[inline(always)]
    fn observe(self, operand: usize, kinds: u8) {
        self.pc.seen[operand].set(self.pc.seen[operand].get() | kinds);
    }
}

/// Releases a value that may be null, unless that would destroy it.
#[inline(always)]
unsafe fn try_release(value: RawValue) -> bool {
    !crate::frame::is_object(value) || unsafe { (*value.pointer()).release_unless_last() }
}

#[inline(never)]
unsafe fn finish_and_release(pc: &Instruction, frame: Activation, vm: &Vm, value: RawValue) -> RawValue {
    unsafe {
        let old = if pc.has(flag::DISCARD) { value } else { frame.register(pc.dst).replace(value) };
        if !try_release(old) {
            return release_and_go_on(pc, frame, vm, old);
        }
        Machine { pc, frame, vm }.next()
    }
}

#[inline(never)]
unsafe fn release_and_go_on(pc: &Instruction, frame: Activation, vm: &Vm, value: RawValue) -> RawValue {
    frame.set_position(pc);
    unsafe {
        release(value);
        Machine { pc, frame, vm }.next()
    }
}

#[cold]
fn note_class(vm: &Vm, point: &Point, value: &Value) {
    let is_first = Type::with_version(vm, point.class.get()).is_none();
    point.class.set(value.class().version_for_cache(vm).filter(|_| is_first).unwrap_or(MANY_CLASSES));
    point.item_format.set(PackedItems::format_of(value).unwrap_or(0));
}

/// The bit of [`seen`] for a value.
#[inline(always)]
pub fn kind_of(value: &Value) -> u8 {
    let class = match value.header() {
        None if value.raw().is_int() => return seen::INT,
        None => return seen::FLOAT,
        Some(header) => header.class(),
    };
    if class.is_heap_type() {
        return seen::OTHER;
    }
    let kinds = [
        (Str::class(), seen::STR),
        (List::class(), seen::LIST),
        (Tuple::class(), seen::TUPLE),
        (Dict::class(), seen::DICT),
        (Bool::class(), seen::BOOL),
        (Float::class(), seen::FLOAT),
    ];
    kinds.iter().find(|(candidate, _)| class.is(candidate)).map_or(seen::OTHER, |&(_, kind)| kind)
}

/// Runs the current frame, which is marked as an entry, from `pc`.
#[inline(always)]
pub unsafe fn run(vm: &Vm, frame: Activation, pc: &Instruction) -> PyResult {
    unsafe {
        let may_launch = pc.op == Op::Enter && !vm.is_poll_due() && !frame.is(crate::frame::kind::CONSTRUCTOR);
        let result = match may_launch.then(|| pc.site::<crate::tier::EntryPoint>().launch(vm, frame)).flatten() {
            Some(RawValue::NULL) => control::finish_in_interpreter(vm),
            Some(result) => result,
            None => dispatch::interpret(pc, frame, vm),
        };
        Value::from_nullable(result).ok_or_else(|| take_pending(vm))
    }
}

#[inline]
pub fn take_pending(vm: &Vm) -> Error {
    vm.pending_exception.take().unwrap_or_else(|| error!(vm, SystemError, "error return without exception set"))
}

/// The handler of [`Op::Leave`]. A step that has a result for native code leaves it in the frame stack.
pub unsafe fn leave(_: &Instruction, _: Activation, vm: &Vm) -> RawValue {
    vm.frames.result.replace(RawValue::NULL)
}

/// Makes the frames that are running a unit try to cross to observed code before each instruction, or stop doing so.
pub fn set_armed(unit: &Unit, is_armed: bool) {
    if unit.is_armed.replace(is_armed) != is_armed {
        for instruction in unit.instructions.iter().filter(|instruction| instruction.op != Op::Enter) {
            instruction.handler.set(if is_armed { probes::armed } else { initial_handler(instruction) });
        }
    }
}

/// Makes an instruction record its next operands in full, which the quick handlers do not.
pub fn observe_again(unit: &Unit, instruction: &Instruction) {
    match instruction.op {
        _ if unit.is_armed.get() => return,
        Op::Call => instruction.seen[0].set(instruction.seen[0].get() & !seen::SAMPLED),
        Op::Binary | Op::Unary | Op::Test | Op::BranchTest | Op::Branch | Op::GetItem | Op::SetItem => {}
        _ => return,
    }
    instruction.handler.set(initial_handler(instruction));
}

/// The handler that an instruction starts with. Those that record what they see choose a quicker one when they run.
pub fn initial_handler(instruction: &Instruction) -> Handler {
    let is_constant = instruction.has(flag::B_CONSTANT);
    match instruction.op {
        Op::Enter => control::enter,
        Op::Move if instruction.has(flag::A_OWNED) => registers::move_owned,
        Op::Move => registers::copy::<false>,
        Op::Constant => registers::copy::<true>,
        Op::Take => registers::take,
        Op::CheckBound => registers::check_bound,
        Op::LoadCell => registers::load_cell,
        Op::StoreCell => registers::store_cell,
        Op::CopyFreeVariables => registers::copy_free_variables,
        Op::Binary => arithmetic::any_binary,
        Op::Unary => arithmetic::any_unary,
        Op::Test | Op::BranchTest => arithmetic::any_test,
        Op::Branch => control::any_branch,
        Op::Jump if instruction.distance() < Some(0) => control::choose_loop,
        Op::Jump => control::jump,
        Op::ForIter => control::any_for_iter,
        Op::Send => generators::send,
        Op::MakeGenerator => generators::make_generator,
        Op::Yield => generators::yield_value,
        Op::GetItem => items::any_get_item,
        Op::SetItem => items::any_set_item,
        Op::BuildTuple => items::initial_build_tuple(instruction),
        Op::Append => items::append,
        Op::Unpack => items::any_unpack,
        Op::LoadAttribute if instruction.flags == 0 => names::load_own_slot,
        Op::LoadAttribute => names::load_slot::<true>,
        Op::LoadMethod => names::load_plain_method::<true>,
        Op::StoreAttribute => names::store_slot::<true>,
        Op::LoadGlobal if instruction.c == 0 => names::load_global::<false>,
        Op::LoadGlobal => names::load_global::<true>,
        Op::StoreGlobal => names::store_global,
        Op::Call => calls::any_call::<{ calls::ANY }>,
        Op::Operation => calls::initial_operation(instruction),
        Op::Return if is_constant => returns::return_value::<true>,
        Op::Return => returns::return_value::<false>,
        Op::Probe => probes::initial_probe(instruction),
        Op::Swap => probes::swap,
        Op::Leave | Op::LeaveInlined => leave,
    }
}
