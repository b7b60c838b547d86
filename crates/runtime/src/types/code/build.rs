//! Making code objects, from the compiler's output or from parts that a program supplies.

use super::CodeBody;
use crate::prelude::*;
use crate::types::FrozenSet;
use crate::watchers::Change;
use krait_bytecode::{CodeUnit, Constant, code_flags, local_kind, marshal::is_name_like};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What a code object has besides its [`CodeBody`].
#[derive(Clone)]
pub struct CodeHeading {
    pub arg_count: u32,
    pub posonly_arg_count: u32,
    pub kwonly_arg_count: u32,
    pub stack_size: u32,
    pub flags: u32,
    pub filename: Ref<Str>,
    pub name: Ref<Str>,
    pub qualname: Ref<Str>,
    pub first_line: i32,
}

/// A string constant that may be used as a name is interned, so that lookups by it are quick.
pub fn interned_if_name_like(vm: &Vm, value: &Value) -> Value {
    match value.exact::<Str>() {
        Some(text) if text.as_ascii().is_some_and(|text| is_name_like(text.as_bytes())) => vm.intern_str(text).into(),
        _ => value.clone(),
    }
}

fn interned_names(vm: &Vm, names: Ref<Tuple>) -> PyResult<Ref<Tuple>> {
    if names.iter().all(|name| name.exact::<Str>().is_some_and(|name| name.is_interned())) {
        return Ok(names);
    }
    let intern = |name: &Value| match name.downcast::<Str>() {
        Some(name) => Ok(vm.intern_str(&*Str::from_text(vm, name.text())?).into()),
        None => raise!(vm, TypeError, "name tuples must contain only strings, not '{}'", name.type_name()),
    };
    Ok(vm.new_tuple(names.iter().map(intern).collect::<PyResult<Vec<_>>>()?))
}

impl CodeBody {
    pub(super) fn prepared(self, vm: &Vm, first_line: i32) -> PyResult<Self> {
        let line_table = match vm.interpreter().omits_columns.get() {
            true => vm.new_bytes(&krait_bytecode::line_table::without_columns(&self.line_table, first_line))?,
            false => self.line_table,
        };
        let (names, local_names) = (interned_names(vm, self.names)?, interned_names(vm, self.local_names)?);
        Ok(Self { names, local_names, line_table, ..self })
    }
}

impl CodeHeading {
    /// Checks the counts. The instructions are checked when they are translated.
    pub fn with_body(self, vm: &Vm, body: CodeBody) -> PyResult<Ref<Code>> {
        let counts = [self.arg_count, self.kwonly_arg_count, self.stack_size, self.flags];
        if self.arg_count < self.posonly_arg_count
            || counts.iter().any(|&count| count > i32::MAX as u32)
            || body.local_names.len() != body.local_kinds.len()
        {
            raise!(vm, SystemError, "bad argument to internal function");
        }
        if !body.bytecode.len().is_multiple_of(2) {
            raise!(vm, ValueError, "code: co_code is malformed");
        }
        let variadic = (self.flags & (code_flags::VARARGS | code_flags::VARKEYWORDS)).count_ones();
        let parameters = self.arg_count as usize + self.kwonly_arg_count as usize + variadic as usize;
        if body.local_kinds.iter().filter(|&kind| kind & local_kind::LOCAL != 0).count() < parameters {
            raise!(vm, ValueError, "code: co_varnames is too small");
        }
        let body = body.prepared(vm, self.first_line)?;
        let docstring = body.constants.first().filter(|_| self.flags & code_flags::HAS_DOCSTRING != 0).cloned();
        let code = self.allocate(vm, docstring, &[]);
        code.install(body);
        vm.tell_watchers(|| Change::NewCode(&code));
        Ok(code)
    }

    /// For our own compiler's output, which needs no checking.
    pub fn with_encoded_body(self, vm: &Vm, docstring: Option<Value>, encoded_body: &'static [u8]) -> Ref<Code> {
        let code = self.allocate(vm, docstring, encoded_body);
        vm.tell_watchers(|| Change::NewCode(&code));
        code
    }

    #[inline]
    fn allocate(self, vm: &Vm, docstring: Option<Value>, encoded_body: &'static [u8]) -> Ref<Code> {
        let code = Code {
            bytecode: Default::default(),
            constants: Default::default(),
            names: Default::default(),
            exception_table: Default::default(),
            flags: self.flags.into(),
            arg_count: self.arg_count,
            posonly_arg_count: self.posonly_arg_count,
            kwonly_arg_count: self.kwonly_arg_count,
            stack_size: self.stack_size,
            first_line: self.first_line,
            entry: Default::default(),
            translation: Default::default(),
            local_names: Default::default(),
            local_kinds: Default::default(),
            filename: self.filename.into(),
            name: self.name,
            qualname: self.qualname,
            line_table: Default::default(),
            c_extra: Default::default(),
            c_scratch: Default::default(),
            docstring,
            encoded_body,
        };
        Ref::new(vm, code)
    }
}

impl Code {
    pub fn heading(&self) -> CodeHeading {
        CodeHeading {
            arg_count: self.arg_count,
            posonly_arg_count: self.posonly_arg_count,
            kwonly_arg_count: self.kwonly_arg_count,
            stack_size: self.stack_size,
            flags: self.flags.get(),
            filename: self.filename.get(),
            name: self.name.clone(),
            qualname: self.qualname.clone(),
            first_line: self.first_line,
        }
    }

    /// The unit's own file name is not used.
    pub fn from_unit(vm: &Vm, unit: &CodeUnit, filename: &Ref<Str>) -> PyResult<Ref<Self>> {
        Converter { vm, filename, shared: FxHashMap::default() }.code(unit)
    }
}

struct Converter<'a> {
    vm: &'a Vm,
    filename: &'a Ref<Str>,
    /// Constants that share an allocation become one object.
    shared: FxHashMap<*const (), Value>,
}

impl Converter<'_> {
    fn code(&mut self, unit: &CodeUnit) -> PyResult<Ref<Code>> {
        let vm = self.vm;
        let names = |names: &[String]| vm.new_tuple(names.iter().map(|name| vm.intern(name).into()));
        let heading = CodeHeading {
            arg_count: unit.arg_count,
            posonly_arg_count: unit.posonly_arg_count,
            kwonly_arg_count: unit.kwonly_arg_count,
            stack_size: unit.stack_size,
            flags: unit.flags,
            filename: self.filename.clone(),
            name: vm.intern(&unit.name),
            qualname: vm.intern(&unit.qualname),
            first_line: unit.first_line,
        };
        let body = CodeBody {
            bytecode: vm.new_bytes(&unit.code)?,
            constants: self.tuple(&unit.constants)?,
            names: names(&unit.names),
            local_names: names(&unit.local_names),
            local_kinds: vm.new_bytes(&unit.local_kinds)?,
            line_table: vm.new_bytes(&unit.line_table)?,
            exception_table: vm.new_bytes(&unit.exception_table)?,
        };
        heading.with_body(vm, body)
    }

    fn tuple(&mut self, items: &[Constant]) -> PyResult<Ref<Tuple>> {
        self.vm.check_stack(" during compilation")?;
        Ok(self.vm.new_tuple(items.iter().map(|item| self.constant(item)).collect::<PyResult<Vec<_>>>()?))
    }

    fn once<T: ?Sized>(&mut self, allocation: &Rc<T>, make: impl FnOnce(&mut Self) -> PyResult) -> PyResult {
        let address = Rc::as_ptr(allocation).cast();
        if let Some(value) = self.shared.get(&address) {
            return Ok(value.clone());
        }
        make(self).inspect(|value| _ = self.shared.insert(address, value.clone()))
    }

    fn constant(&mut self, constant: &Constant) -> PyResult {
        let vm = self.vm;
        match constant {
            Constant::None => Ok(Value::none()),
            Constant::Ellipsis => Ok(Value::ellipsis()),
            Constant::Bool(truth) => Ok(Value::bool(*truth)),
            Constant::Int(number) => {
                let (sign, limbs) = number.as_sign_words();
                Int::from_view(vm, krait_bigint::IntRef::new(sign.into(), limbs))
            }
            Constant::Float(number) => Ok(Value::float(vm, *number)),
            Constant::Complex(real, imag) => Ok(Complex { real: *real, imag: *imag }.into_value(vm)),
            Constant::Str(text) => {
                self.once(text, |_| Ok(interned_if_name_like(vm, vm.decode_generalised_utf8(&text.0)?.as_value())))
            }
            Constant::Bytes(bytes) => self.once(bytes, |_| Ok(vm.new_bytes(bytes)?.into())),
            Constant::Tuple(items) => self.once(items, |this| Ok(this.tuple(items)?.into())),
            Constant::FrozenSet(items) => {
                self.once(items, |this| vm.call(&FrozenSet::class().as_value(), &[this.tuple(items)?.into()]))
            }
            Constant::Slice(parts) => {
                self.once(parts, |this| vm.call(&Slice::class().as_value(), &this.tuple(&**parts)?))
            }
            Constant::Code(unit) => Ok(self.code(unit)?.into()),
        }
    }
}
