//! What Python sees of a code object.

use super::{CodeBody, CodeHeading, interned_if_name_like};
use crate::prelude::*;
use crate::types::FrozenSet;
use krait_bytecode::local_kind::{CELL, FREE, HIDDEN, LOCAL};
use krait_bytecode::{Instructions, LineEntry, Opcode, line_table};

impl Code {
    /// The names of the frame's variables that are of a [`local_kind`](krait_bytecode::local_kind).
    pub fn variables(&self, vm: &Vm, kind: u8) -> Ref<Tuple> {
        let matching = self.local_names().iter().zip(self.local_kinds().iter()).filter(|(_, kinds)| *kinds & kind != 0);
        vm.new_tuple(matching.map(|(name, _)| name.clone()).collect::<Vec<_>>())
    }

    /// The ranges of code units that share a line.
    fn line_ranges(&self) -> Vec<LineEntry> {
        let mut ranges: Vec<_> = line_table::decode(self.line_table(), self.first_line).collect();
        ranges.dedup_by(|next, range| {
            let continues = next.location.line == range.location.line;
            range.end = if continues { next.end } else { range.end };
            continues
        });
        ranges
    }

    /// The fields that equality compares as they are.
    fn identity(&self, vm: &Vm) -> Value {
        let counts = (self.arg_count, self.posonly_arg_count, self.kwonly_arg_count, self.flags.get(), self.first_line);
        let tables = (self.bytecode(), self.line_table(), self.exception_table());
        (&self.name, counts, tables, self.names(), self.local_names()).into_value(vm)
    }
}

/// A stand-in that is equal only for constants of the same type and representation.
fn constant_key(vm: &Vm, constant: &Value) -> PyResult {
    vm.check_stack(" in comparison")?;
    let keys = || {
        vm.iterate(constant)?
            .map(|item| constant_key(vm, &item?))
            .collect::<PyResult<Vec<_>>>()
            .map(|keys| vm.new_tuple(keys))
    };
    let key = if constant.is_exactly::<Tuple>() {
        keys()?.into()
    } else if constant.is_exactly::<FrozenSet>() {
        vm.call(&FrozenSet::class().as_value(), &[keys()?.into()])?
    } else if constant.is_exactly::<Float>() || constant.is_exactly::<Complex>() || constant.is_exactly::<Slice>() {
        (constant, vm.repr(constant)?).into_value(vm)
    } else {
        constant.clone()
    };
    Ok((constant.class().to_value(), key).into_value(vm))
}

fn interned_constants(vm: &Vm, constants: &Obj<Tuple>) -> Ref<Tuple> {
    vm.new_tuple(constants.iter().map(|constant| interned_if_name_like(vm, constant)))
}

/// Lays out the frame's variables from the three tuples that Python sees.
fn set_variables(
    vm: &Vm,
    heading: &CodeHeading,
    body: &mut CodeBody,
    count: usize,
    [locals, cells, frees]: [&Tuple; 3],
) -> PyResult<()> {
    if count != locals.len() {
        raise!(vm, ValueError, "code: co_nlocals != len(co_varnames)");
    }
    let (mut names, mut kinds) = (locals.to_vec(), vec![LOCAL; locals.len()]);
    for cell in cells.iter() {
        let same =
            |local: &Value| local.downcast::<Str>().zip(cell.downcast::<Str>()).is_some_and(|(a, b)| a.equals(b));
        match locals.iter().position(same) {
            Some(slot) => kinds[slot] |= CELL,
            None => {
                names.push(cell.clone());
                kinds.push(CELL);
            }
        }
    }
    names.extend_from_slice(frees);
    kinds.resize(names.len(), FREE);
    if heading.flags & krait_bytecode::code_flags::OPTIMIZED == 0 {
        for load in Instructions::new(&body.bytecode).flatten().filter(|load| load.opcode == Opcode::LoadFastAndClear) {
            let Some(kind) = kinds[..count].get_mut(load.arg as usize) else {
                raise!(vm, ValueError, "code: LOAD_FAST_AND_CLEAR oparg {} out of range", load.arg);
            };
            *kind |= HIDDEN;
        }
    }
    (body.local_names, body.local_kinds) = (vm.new_tuple(names), vm.new_bytes(&kinds)?);
    Ok(())
}

fn iterator_of(vm: &Vm, items: impl Iterator<Item = impl IntoValue>) -> PyResult {
    vm.iter(&items.map(|item| item.into_value(vm)).collect::<Vec<_>>().into_value(vm))
}

fn unless_negative(number: i32) -> Option<i32> {
    (number >= 0).then_some(number)
}

#[builtin]
impl Code {
    fn __new__(
        vm: &Vm,
        argcount: i32,
        posonlyargcount: i32,
        kwonlyargcount: i32,
        nlocals: i32,
        stacksize: i32,
        flags: i32,
        codestring: Ref<Bytes>,
        constants: &Obj<Tuple>,
        names: Ref<Tuple>,
        varnames: Ref<Tuple>,
        filename: Ref<Str>,
        name: Ref<Str>,
        qualname: Ref<Str>,
        firstlineno: i32,
        linetable: Ref<Bytes>,
        exceptiontable: Ref<Bytes>,
        freevars: Option<&Tuple>,
        cellvars: Option<&Tuple>,
    ) -> PyResult<Ref<Self>> {
        vm.audit("code.__new__", || {
            let numbers = [argcount, posonlyargcount, kwonlyargcount, nlocals, stacksize, flags].map(Value::small_int);
            vm.new_tuple([&[codestring.to_value(), filename.to_value(), name.to_value()][..], &numbers].concat())
        })?;
        let count = |name: &str, count: i32| {
            u32::try_from(count).map_err(|_| error!(vm, ValueError, "code: {name} must not be negative"))
        };
        let heading = CodeHeading {
            arg_count: count("argcount", argcount)?,
            posonly_arg_count: count("posonlyargcount", posonlyargcount)?,
            kwonly_arg_count: count("kwonlyargcount", kwonlyargcount)?,
            stack_size: stacksize as u32,
            flags: flags as u32,
            filename,
            name,
            qualname,
            first_line: firstlineno,
        };
        let mut body = CodeBody {
            local_kinds: codestring.clone(),
            bytecode: codestring,
            constants: interned_constants(vm, constants),
            names,
            local_names: varnames.clone(),
            line_table: linetable,
            exception_table: exceptiontable,
        };
        let empty = vm.new_tuple([]);
        let variables = [&**varnames, cellvars.unwrap_or(&empty), freevars.unwrap_or(&empty)];
        set_variables(vm, &heading, &mut body, count("nlocals", nlocals)? as usize, variables)?;
        heading.with_body(vm, body)
    }

    /// Return a copy in which the given fields have new values.
    #[signature(*, co_argcount, co_posonlyargcount, co_kwonlyargcount, co_nlocals, co_stacksize, co_flags, co_firstlineno,
        co_code, co_consts, co_names, co_varnames, co_freevars, co_cellvars, co_filename, co_name, co_qualname,
        co_linetable, co_exceptiontable)]
    fn replace(
        &self,
        vm: &Vm,
        argcount: Option<i32>,
        posonly: Option<i32>,
        kwonly: Option<i32>,
        nlocals: Option<i32>,
        stacksize: Option<i32>,
        flags: Option<i32>,
        first_line: Option<i32>,
        code: Option<Ref<Bytes>>,
        constants: Option<&Obj<Tuple>>,
        names: Option<Ref<Tuple>>,
        locals: Option<Ref<Tuple>>,
        frees: Option<Ref<Tuple>>,
        cells: Option<Ref<Tuple>>,
        filename: Option<Ref<Str>>,
        name: Option<Ref<Str>>,
        qualname: Option<Ref<Str>>,
        line_table: Option<Ref<Bytes>>,
        exception_table: Option<Ref<Bytes>>,
    ) -> PyResult<Ref<Self>> {
        let count = |name: &str, new: Option<i32>, old: u32| {
            new.map_or(Ok(old), u32::try_from)
                .map_err(|_| error!(vm, ValueError, "co_{name} must be a positive integer"))
        };
        let (old, old_body) = (self.heading(), self.body());
        let heading = CodeHeading {
            arg_count: count("argcount", argcount, old.arg_count)?,
            posonly_arg_count: count("posonlyargcount", posonly, old.posonly_arg_count)?,
            kwonly_arg_count: count("kwonlyargcount", kwonly, old.kwonly_arg_count)?,
            stack_size: count("stacksize", stacksize, old.stack_size)?,
            flags: count("flags", flags, old.flags)?,
            first_line: count("firstlineno", first_line, old.first_line as u32)? as i32,
            filename: filename.unwrap_or(old.filename),
            name: name.unwrap_or(old.name),
            qualname: qualname.unwrap_or(old.qualname),
        };
        let mut body = CodeBody {
            bytecode: code.unwrap_or(old_body.bytecode),
            constants: constants.map_or(old_body.constants, |constants| interned_constants(vm, constants)),
            names: names.unwrap_or(old_body.names),
            line_table: line_table.unwrap_or(old_body.line_table),
            exception_table: exception_table.unwrap_or(old_body.exception_table),
            ..old_body
        };
        let variables = [(locals, LOCAL), (cells, CELL), (frees, FREE)]
            .map(|(new, kind)| new.unwrap_or_else(|| self.variables(vm, kind)));
        let nlocals = count("nlocals", nlocals, self.co_nlocals() as u32)?;
        set_variables(vm, &heading, &mut body, nlocals as usize, variables.each_ref().map(|names| &***names))?;
        heading.with_body(vm, body)
    }

    /// The instructions.
    #[getter]
    fn co_code(&self) -> &Ref<Bytes> {
        self.bytecode()
    }

    /// The same as co_code.
    #[getter]
    fn _co_code_adaptive(&self) -> &Ref<Bytes> {
        self.bytecode()
    }

    /// The constants that the instructions use.
    #[getter]
    fn co_consts(&self) -> &Ref<Tuple> {
        self.constants()
    }

    /// The names of the globals and attributes that the instructions use.
    #[getter]
    fn co_names(&self) -> &Ref<Tuple> {
        self.names()
    }

    /// Where in the source each instruction comes from, encoded.
    #[getter]
    fn co_linetable(&self) -> &Ref<Bytes> {
        self.line_table()
    }

    /// Which instructions handle the exceptions of which, encoded.
    #[getter]
    fn co_exceptiontable(&self) -> &Ref<Bytes> {
        self.exception_table()
    }

    /// The same as replace().
    fn __replace__(this: &Value, vm: &Vm, args: Args) -> PyResult {
        vm.call_args(&vm.getattr(this, name!(vm, "replace"))?, args)
    }

    fn __repr__(this: &Obj<Self>) -> String {
        let (line, id) = (if this.first_line == 0 { -1 } else { this.first_line }, this.as_value().id());
        format!("<code object {} at {id:#x}, file \"{}\", line {line}>", this.name, this.filename.get())
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        let constants = |code: &Self| constant_key(vm, code.constants().as_value());
        let are_equal = std::ptr::eq(self, other)
            || vm.equal(&self.identity(vm), &other.identity(vm))? && vm.equal(&constants(self)?, &constants(other)?)?;
        Ok(crate::ops::equality(op, are_equal))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        vm.hash(&(self.identity(vm), self.constants()).into_value(vm))
    }

    /// Iterate over (start, end, line) for each range of bytes.
    fn co_lines(&self, vm: &Vm) -> PyResult {
        iterator_of(
            vm,
            self.line_ranges()
                .iter()
                .map(|range| (2 * range.start, 2 * range.end, unless_negative(range.location.line))),
        )
    }

    /// Iterate over (line, end line, column, end column) for each code unit.
    fn co_positions(&self, vm: &Vm) -> PyResult {
        let positions =
            line_table::decode(self.line_table(), self.first_line).flat_map(|LineEntry { start, end, location }| {
                let parts = [location.line, location.end_line, location.column, location.end_column];
                std::iter::repeat_n(
                    vm.new_tuple(parts.map(|part| unless_negative(part).into_value(vm))),
                    (end - start) as usize,
                )
            });
        iterator_of(vm, positions)
    }

    /// Iterate over (source, not taken, taken) offsets for each branch.
    fn co_branches(&self, vm: &Vm) -> PyResult {
        use Opcode::*;
        let branches = Instructions::new(self.bytecode()).flatten().filter_map(|branch| {
            let (offset, next, arg) = (i64::from(branch.offset), i64::from(branch.next), i64::from(branch.arg));
            match branch.opcode {
                ForIter => Some([offset, next, next + arg + 2]),
                PopJumpIfFalse | PopJumpIfTrue | PopJumpIfNone | PopJumpIfNotNone => {
                    Some([offset, next + 1, next + arg])
                }
                EndAsyncFor => Some([next - arg, next - arg + 2, next]),
                _ => None,
            }
        });
        iterator_of(vm, branches.map(|[source, left, right]| (2 * source, 2 * left, 2 * right)))
    }

    /// Return the name of the variable in a slot of the frame.
    #[signature(oparg)]
    fn _varname_from_oparg(&self, vm: &Vm, oparg: isize) -> PyResult {
        self.local_names()
            .get(oparg as usize)
            .cloned()
            .ok_or_else(|| error!(vm, IndexError, "tuple index out of range"))
    }

    #[getter]
    fn co_lnotab(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.warn(DeprecationWarning::class(), "co_lnotab is deprecated, use co_lines instead.", 1)?;
        let (mut table, mut offset, mut line) = (Vec::new(), 0, i64::from(self.first_line));
        for range in self.line_ranges().iter().filter(|range| range.location.line >= 0) {
            let target = i64::from(range.location.line);
            while line != target {
                let bytes = (2 * range.start - offset).min(255);
                offset += bytes;
                let lines = if offset < 2 * range.start { 0 } else { (target - line).clamp(-128, 127) };
                line += lines;
                table.extend([bytes as u8, lines as u8]);
            }
        }
        vm.new_bytes(&table)
    }

    #[getter]
    fn co_nlocals(&self) -> usize {
        self.local_kinds().iter().filter(|&kind| kind & LOCAL != 0).count()
    }

    #[getter]
    fn co_varnames(&self, vm: &Vm) -> Ref<Tuple> {
        self.variables(vm, LOCAL)
    }

    #[getter]
    fn co_cellvars(&self, vm: &Vm) -> Ref<Tuple> {
        self.variables(vm, CELL)
    }

    #[getter]
    fn co_freevars(&self, vm: &Vm) -> Ref<Tuple> {
        self.variables(vm, FREE)
    }
}
