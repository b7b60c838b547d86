//! From pickles to objects: the stack machine that a pickle is a program for.

mod input;
mod literals;
mod memo;
mod objects;
mod stack;
mod unpickler;

pub use input::{File, Input};
pub use unpickler::Unpickler;

use crate::{HIGHEST_PROTOCOL, opcode::*, unpickling_error};
use krait_runtime::object::{Trace, Visitor};
use krait_runtime::prelude::*;
use krait_runtime::types::{FrozenSet, MemoryView, Set};
use memo::Memo;
use stack::Stack;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};

#[derive(Clone)]
pub struct Settings<'a> {
    fix_imports: bool,
    /// The codec and the error handler for Python 2's strings.
    encoding: Cow<'a, str>,
    errors: Cow<'a, str>,
    /// An iterator over the buffers that came out of band.
    buffers: Option<Value>,
}

impl<'a> Settings<'a> {
    pub fn new(
        vm: &Vm,
        fix_imports: bool,
        encoding: impl Into<Cow<'a, str>>,
        errors: impl Into<Cow<'a, str>>,
        buffers: Option<&Value>,
    ) -> PyResult<Self> {
        let buffers = buffers.map(|buffers| vm.iter(buffers)).transpose()?;
        Ok(Self { fix_imports, encoding: encoding.into(), errors: errors.into(), buffers })
    }
}

impl Trace for Settings<'_> {
    fn trace(&self, visitor: &mut Visitor) {
        self.buffers.trace(visitor);
    }
}

/// What Python code can reach through an `Unpickler` while it runs, and what it keeps for the next pickle.
#[derive(Default)]
pub struct Progress {
    memo: RefCell<Memo>,
    protocol: Cell<u8>,
}

impl Trace for Progress {
    fn trace(&self, visitor: &mut Visitor) {
        self.memo.trace(visitor);
    }

    fn clear_references(&self) {
        self.memo.clear_references();
    }
}

/// The methods that an `Unpickler` object overrides.
#[derive(Default)]
struct Hooks {
    persistent_load: Option<Value>,
    find_class: Option<Value>,
}

/// Reads one pickle.
pub struct Machine<'a> {
    vm: &'a Vm,
    settings: &'a Settings<'a>,
    progress: &'a Progress,
    hooks: Hooks,
    input: Input<'a>,
    stack: Stack<'a>,
}

impl<'a> Machine<'a> {
    pub fn new(vm: &'a Vm, settings: &'a Settings<'a>, progress: &'a Progress, input: Input<'a>) -> Self {
        progress.protocol.set(0);
        Self { vm, settings, progress, hooks: Hooks::default(), input, stack: Stack::new(vm) }
    }

    pub fn run(&mut self) -> PyResult {
        let vm = self.vm;
        loop {
            let value = match self.input.opcode()? {
                NONE => Value::none(),
                NEWTRUE => Value::bool(true),
                NEWFALSE => Value::bool(false),
                BININT1 => Value::small_int(self.input.unsigned::<1>()? as i32),
                BININT2 => Value::small_int(self.input.unsigned::<2>()? as i32),
                BININT => Value::small_int(i32::from_le_bytes(self.input.array()?)),
                LONG1 => literals::binary_int(vm, self.input.sized::<1>("LONG1")?)?,
                BINFLOAT => Value::float(vm, f64::from_be_bytes(self.input.array()?)),
                SHORT_BINUNICODE => literals::text(vm, self.input.sized::<1>("BINUNICODE")?)?,
                BINUNICODE => literals::text(vm, self.input.sized::<4>("BINUNICODE")?)?,
                SHORT_BINBYTES => vm.new_bytes(self.input.sized::<1>("BINBYTES")?)?.into(),
                EMPTY_TUPLE => vm.new_tuple([]).into(),
                EMPTY_LIST => List::new(vm).into(),
                EMPTY_DICT => Dict::new(vm).into(),
                short @ (TUPLE1 | TUPLE2 | TUPLE3) => {
                    let height = self.stack.below(usize::from(short - TUPLE1) + 1)?;
                    vm.new_tuple(self.stack.take_from(height)).into()
                }
                TUPLE => vm.new_tuple(self.stack.take_marked()?).into(),
                BINGET => self.input.unsigned::<1>().and_then(|index| self.recall(index))?,
                LONG_BINGET => self.input.unsigned::<4>().and_then(|index| self.recall(index))?,
                MEMOIZE => {
                    let replaced = self.progress.memo.borrow_mut().push(self.stack.top()?.clone());
                    drop(replaced);
                    continue;
                }
                MARK => {
                    self.stack.mark();
                    continue;
                }
                STOP => return self.input.finish().and_then(|()| self.stack.pop()),
                other => match self.step(other)? {
                    Some(value) => value,
                    None => continue,
                },
            };
            self.stack.push(value);
        }
    }

    /// Runs one of the less frequent or more costly instructions. Returns what it pushes.
    #[inline(never)]
    fn step(&mut self, opcode: u8) -> PyResult<Option<Value>> {
        let vm = self.vm;
        vm.poll()?;
        let effect = match opcode {
            PROTO => self.set_protocol(),
            FRAME => self.input.enter_frame(),
            POP => self.stack.discard(),
            POP_MARK => self.stack.take_marked().map(drop),
            PUT => self.line_index("PUT").and_then(|index| self.remember(index)),
            BINPUT => self.input.unsigned::<1>().and_then(|index| self.remember(index)),
            LONG_BINPUT => self.input.unsigned::<4>().and_then(|index| self.remember(index)),
            APPEND => self.stack.below(1).and_then(|height| self.append(height)),
            APPENDS => self.stack.unmark().and_then(|height| self.append(height)),
            SETITEM => self.stack.below(2).and_then(|height| self.store(height)),
            SETITEMS => self.stack.unmark().and_then(|height| self.store(height)),
            ADDITEMS => self.stack.unmark().and_then(|height| self.add(height)),
            BUILD => self.build(),
            _ => return self.produce(opcode).map(Some),
        };
        effect.map(|()| None)
    }

    fn produce(&mut self, opcode: u8) -> PyResult {
        let vm = self.vm;
        match opcode {
            DUP => self.stack.top().cloned(),
            GET => self.line_index("GET").and_then(|index| self.recall(index)),
            INT => literals::int_or_bool(vm, self.input.line()?),
            LONG => literals::long(vm, self.input.line()?),
            LONG4 => literals::binary_int(vm, self.signed_sized("LONG")?),
            FLOAT => literals::float(vm, self.input.line()?),
            UNICODE => Ok(vm.decode(self.input.line()?, "raw-unicode-escape", "strict")?.into()),
            BINUNICODE8 => literals::text(vm, self.input.sized::<8>("BINUNICODE")?),
            STRING => self.settings.old_string(vm, &literals::unquote(vm, self.input.line()?)?),
            SHORT_BINSTRING => self.settings.old_string(vm, self.input.sized::<1>("BINSTRING")?),
            BINSTRING => { self.settings }.old_string(vm, self.signed_sized("BINSTRING")?),
            BINBYTES => Ok(vm.new_bytes(self.input.sized::<4>("BINBYTES")?)?.into()),
            BINBYTES8 => Ok(vm.new_bytes(self.input.sized::<8>("BINBYTES")?)?.into()),
            BYTEARRAY8 => Ok(ByteArray::new(vm, self.input.sized::<8>("BYTEARRAY8")?)?.into()),
            NEXT_BUFFER => self.next_buffer(),
            READONLY_BUFFER => read_only(vm, self.stack.pop()?),
            LIST => Ok(vm.new_list(self.stack.take_marked()?).into()),
            DICT => {
                let dict = Dict::new(vm).into();
                objects::store_pairs(vm, &dict, self.stack.take_marked()?, "DICT").map(|()| dict)
            }
            EMPTY_SET => Ok(Set::new(vm).into()),
            FROZENSET => Ok(FrozenSet::from_values(vm, self.stack.take_marked()?)?.into()),
            GLOBAL => self.global_in_lines("utf-8"),
            STACK_GLOBAL => self.global_on_stack(),
            EXT1 => self.input.unsigned::<1>().and_then(|code| self.extension(code as i32)),
            EXT2 => self.input.unsigned::<2>().and_then(|code| self.extension(code as i32)),
            EXT4 => self.input.unsigned::<4>().and_then(|code| self.extension(code as i32)),
            REDUCE => self.reduce(),
            NEWOBJ => self.new_object(false),
            NEWOBJ_EX => self.new_object(true),
            INST => self.stack.unmark().and_then(|height| self.old_instance(height, true)),
            OBJ => self.stack.unmark().and_then(|height| self.old_instance(height, false)),
            PERSID => {
                let id = Str::from_ascii(vm, self.input.line()?)?;
                let complain = || unpickling_error(vm, "persistent IDs in protocol 0 must be ASCII strings");
                self.persistent(id.ok_or_else(complain)?.into())
            }
            BINPERSID => self.stack.pop().and_then(|id| self.persistent(id)),
            0x20..0x7f if !b"'\\".contains(&opcode) => {
                Err(unpickling_error(vm, format_args!("invalid load key, '{}'.", char::from(opcode))))
            }
            _ => Err(unpickling_error(vm, format_args!("invalid load key, '\\x{opcode:02x}'."))),
        }
    }

    fn set_protocol(&mut self) -> PyResult<()> {
        let [protocol] = self.input.array()?;
        if protocol > HIGHEST_PROTOCOL {
            raise!(self.vm, ValueError, "unsupported pickle protocol: {protocol}");
        }
        self.progress.protocol.set(protocol);
        Ok(())
    }

    fn signed_sized(&mut self, instruction: &str) -> PyResult<&[u8]> {
        match usize::try_from(i32::from_le_bytes(self.input.array()?)) {
            Ok(length) => self.input.take(length),
            Err(_) => Err(unpickling_error(self.vm, format_args!("{instruction} pickle has negative byte count"))),
        }
    }

    fn line_index(&mut self, instruction: &str) -> PyResult<usize> {
        let index: isize = self.vm.convert(&literals::decimal(self.vm, self.input.line()?)?)?;
        usize::try_from(index).map_err(|_| match instruction {
            "PUT" => error!(self.vm, ValueError, "negative PUT argument"),
            _ => self.not_in_memo(index),
        })
    }

    #[cold]
    fn not_in_memo(&self, index: impl std::fmt::Display) -> Error {
        unpickling_error(self.vm, format_args!("Memo value not found at index {index}"))
    }

    #[inline(always)]
    fn recall(&self, index: usize) -> PyResult {
        let found = self.progress.memo.borrow().get(index);
        found.ok_or_else(|| self.not_in_memo(index))
    }

    #[inline(always)]
    fn remember(&self, index: usize) -> PyResult<()> {
        let object = self.stack.top()?.clone();
        let replaced = self.progress.memo.borrow_mut().insert(index, object);
        drop(replaced);
        Ok(())
    }

    fn next_buffer(&self) -> PyResult {
        let Some(buffers) = &self.settings.buffers else {
            let message = "pickle stream refers to out-of-band data but no *buffers* argument was given";
            return Err(unpickling_error(self.vm, message));
        };
        self.vm.next(buffers)?.ok_or_else(|| unpickling_error(self.vm, "not enough out-of-band buffers"))
    }

    fn persistent(&self, id: Value) -> PyResult {
        match &self.hooks.persistent_load {
            Some(load) => self.vm.call(load, &[id]),
            None => Err(no_persistent_load(self.vm)),
        }
    }
}

fn no_persistent_load(vm: &Vm) -> Error {
    unpickling_error(
        vm,
        "A load persistent id instruction was encountered, but no persistent_load function was specified.",
    )
}

fn read_only(vm: &Vm, buffer: Value) -> PyResult {
    let view = MemoryView::of(vm, &buffer)?;
    let is_read_only = view.window(vm)?.is_read_only();
    if is_read_only { Ok(buffer) } else { vm.call_method(view.as_value(), name!(vm, "toreadonly"), &[]) }
}
