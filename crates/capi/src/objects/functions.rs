//! Python's functions, the methods that wrap any callable, and cells.

use crate::boundary::*;
use krait_bytecode::local_kind::FREE;
use krait_runtime::class::flags;
use krait_runtime::types::{ClassMethod, StaticMethod};

/// A callable that binds to instances as a function does.
#[builtin(name = "instancemethod", export = "PyInstanceMethod_Type",
    flags = flags::METHOD_DESCRIPTOR | flags::FIELDS_VISIBLE_TO_C)]
pub struct InstanceMethod {
    #[get("__func__")]
    function: Value,
}

#[builtin]
impl InstanceMethod {
    fn __new__(vm: &Vm, function: Value) -> PyResult<Self> {
        if !vm.is_callable(&function) {
            raise!(vm, TypeError, "first argument must be callable");
        }
        Ok(Self { function })
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        vm.call_args(&self.function, args)
    }

    fn __get__(&self, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> Value {
        let function = self.function.clone();
        match instance {
            Some(receiver) => BoundMethod::new(vm, function, receiver.clone()),
            None => function,
        }
    }

    fn __getattribute__(this: &Obj<Self>, vm: &Vm, name: &Str) -> PyResult {
        vm.generic_getattr(&this.as_value(), name)?.map_or_else(|| vm.getattr(&this.function, name), Ok)
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        match op {
            CompareOp::Eq | CompareOp::Ne => vm.compare(&self.function, &other.function, op),
            _ => Ok(Value::not_implemented()),
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        let name = vm.getattr_opt(&this.function, name!(vm, "__name__"))?.and_then(|name| name.into_ref::<Str>().ok());
        Ok(format!("<instancemethod {} at {this:p}>", name.map_or("?".to_owned(), |name| name.to_string())))
    }

    #[getter]
    fn __doc__(&self, vm: &Vm) -> PyResult {
        vm.getattr(&self.function, name!(vm, "__doc__"))
    }
}

fn lend_optional<T>(vm: &Vm, field: &Field<Option<Ref<T>>>) -> Ptr {
    field.get().map_or(null_mut(), |object| lend(vm, &object))
}

/// A new value for one of a function's fields, which is a `T` or `None`.
fn checked<T: Class>(vm: &Vm, value: &Value, complaint: std::fmt::Arguments) -> PyResult<Option<Ref<T>>> {
    value.clone().unless_none().map(Value::into_ref).transpose().map_err(|_| error!(vm, SystemError, "{complaint}"))
}

/// Running code trusts its closure, so one that does not fit is refused.
pub fn checked_closure(vm: &Vm, code: &Code, closure: &Value) -> PyResult<Option<Ref<Tuple>>> {
    let cells =
        checked::<Tuple>(vm, closure, format_args!("expected tuple for closure, got '{}'", closure.type_name()))?;
    let (given, needed) = (cells.as_ref().map_or(&[][..], |cells| cells), code.variables(vm, FREE).len());
    if given.len() < needed || !given[..needed].iter().all(Value::is_exactly::<CellObject>) {
        raise!(vm, SystemError, "{} requires a closure of {needed} cells", code.name);
    }
    Ok(cells)
}

c_api! { vm =>
    fn PyFunction_New(code: Of<Code>, globals: Of<Dict>) -> Ref<Function> {
        let function = Function::new(vm, code.to_ref(), globals.to_ref());
        // The caller gives it its real closure next. Until then it has empty cells, so that calling it is safe.
        let cells: Vec<_> =
            code.variables(vm, FREE).iter().map(|_| CellObject { contents: None.into() }.into_value(vm)).collect();
        function.closure.set((!cells.is_empty()).then(|| vm.new_tuple(cells)));
        Ok(function)
    }

    fn PyFunction_NewWithQualName(code: Ptr, globals: Ptr, qualname: Option<Of<Str>>) -> Ptr {
        let function = Of::<Function>::from_c(vm, PyFunction_New(code, globals))?;
        qualname.inspect(|qualname| function.qualname.set(qualname.to_ref()));
        Ok(pointer(&function.as_value()))
    }

    fn PyFunction_GetCode(function: Of<Function>) -> Ptr { Ok(lend(vm, &function.code.get())) }
    fn PyFunction_GetGlobals(function: Of<Function>) -> Ptr { Ok(lend(vm, &function.globals)) }
    fn PyFunction_GetDefaults(function: Of<Function>) -> Ptr { Ok(lend_optional(vm, &function.defaults)) }
    fn PyFunction_GetKwDefaults(function: Of<Function>) -> Ptr { Ok(lend_optional(vm, &function.keyword_defaults)) }
    fn PyFunction_GetClosure(function: Of<Function>) -> Ptr { Ok(lend_optional(vm, &function.closure)) }

    fn PyFunction_GetModule(function: Of<Function>) -> Ptr {
        function.module.set(expose(vm, function.module.get()));
        Ok(pointer(function.module.peek()))
    }

    fn PyFunction_GetAnnotations(function: Of<Function>) -> Ptr {
        if function.annotations.is_none() && function.annotate.get().is_none_or(|annotate| annotate.is_none()) {
            return Ok(pointer(&Value::none()));
        }
        Ok(loan(vm, &vm.getattr(&function.as_value(), name!(vm, "__annotations__"))?).ptr())
    }

    fn PyFunction_SetDefaults(function: Of<Function>, defaults: Arg) -> () {
        checked::<Tuple>(vm, &defaults, format_args!("non-tuple default args"))?;
        vm.setattr(&function.as_value(), name!(vm, "__defaults__"), &defaults)
    }

    fn PyFunction_SetKwDefaults(function: Of<Function>, defaults: Arg) -> () {
        checked::<Dict>(vm, &defaults, format_args!("non-dict keyword only default args"))?;
        vm.setattr(&function.as_value(), name!(vm, "__kwdefaults__"), &defaults)
    }

    fn PyFunction_SetAnnotations(function: Of<Function>, annotations: Arg) -> () {
        checked::<Dict>(vm, &annotations, format_args!("non-dict annotations"))?;
        vm.setattr(&function.as_value(), name!(vm, "__annotations__"), &annotations)
    }

    fn PyFunction_SetClosure(function: Of<Function>, closure: Arg) -> () {
        let closure = checked_closure(vm, &function.code.get(), &closure)?;
        function.will_change(vm);
        function.closure.set(closure);
        Ok(())
    }

    fn PyMethod_New(function: Arg, receiver: Arg) -> Value {
        Ok(BoundMethod::new(vm, function.clone(), receiver.clone()))
    }

    fn PyMethod_Function(method: Of<BoundMethod>) -> Ptr { Ok(pointer(&method.function)) }
    fn PyMethod_Self(method: Of<BoundMethod>) -> Ptr { Ok(pointer(&method.receiver)) }
    fn PyInstanceMethod_New(function: Arg) -> Value { Ok(InstanceMethod { function: function.clone() }.into_value(vm)) }
    fn PyInstanceMethod_Function(method: Of<InstanceMethod>) -> Ptr { Ok(pointer(&method.function)) }
    fn PyClassMethod_New(function: Arg) -> Value { Ok(ClassMethod::wrap(vm, function.clone())) }
    fn PyStaticMethod_New(function: Arg) -> Value { Ok(StaticMethod::wrap(vm, function.clone())) }

    fn PyCell_New(contents: Option<Arg>) -> Value {
        Ok(CellObject { contents: contents.as_deref().cloned().into() }.into_value(vm))
    }

    fn PyCell_Get(cell: Of<CellObject>) -> Option<Value> { Ok(cell.contents.get()) }

    fn PyCell_Set(cell: Of<CellObject>, contents: Option<Arg>) -> () {
        cell.contents.set(contents.as_deref().cloned());
        Ok(())
    }
}
