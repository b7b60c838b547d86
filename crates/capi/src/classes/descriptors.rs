//! The descriptors in the dicts of classes that C defines.
//!
//! They have CPython's layouts. Each gives as its `__class__` that of its counterpart in classes written in Rust.

use super::functions::{CFunction, CLASS, Callee, MethodDef, STATIC};

use crate::boundary::*;
use krait_interp::call::{DIRECT_CALL_OFFSET, DirectCall, HAS_DIRECT_CALL};
use krait_runtime::class::flags;
use krait_runtime::native::{
    AttributeDescriptor, ClassMethodDescriptor, FieldDescriptor, MethodDescriptor, PyMemberDef,
};
use krait_runtime::types::StaticMethod;

/// `PyGetSetDef`.
#[repr(C)]
pub struct AccessorDef {
    pub name: *const c_char,
    get: Option<unsafe extern "C" fn(Ptr, *mut c_void) -> Ptr>,
    set: Option<unsafe extern "C" fn(Ptr, Ptr, *mut c_void) -> c_int>,
    doc: *const c_char,
    closure: *mut c_void,
}

macro_rules! descriptor {
    ($class:ident($definition:ty), $name:tt, $export:tt, $kind:literal, $counterpart:ident, $flags:expr,
        |$this:ident| $doc:expr $(, $field:ident: $type:ty = $initial:expr)*) => {
        #[builtin(name = $name, export = $export, with(IDENTITY, COMMON), flags = $flags)]
        pub struct $class {
            #[get("__objclass__")]
            owner: Ref<Type>,
            #[get("__name__")]
            name: Ref<Str>,
            _qualname: usize,
            definition: &'static $definition,
            $($field: $type,)*
        }

        impl $class {
            fn create(vm: &Vm, owner: &Type, name: Ref<Str>, definition: &'static $definition) -> Value {
                let $this = definition;
                Self { owner: owner.to_ref(), name, _qualname: 0, definition: $this, $($field: $initial),* }.into_value(vm)
            }

            #[inline]
            fn check(&self, vm: &Vm, class: &Type) -> PyResult<()> {
                if !class.is(&self.owner) && !class.is_subtype(&self.owner) {
                    let (name, owner, actual) = (&self.name, self.owner.name(), class.name());
                    raise!(
                        vm,
                        TypeError,
                        "descriptor '{name}' for '{owner}' objects doesn't apply to a '{actual}' object"
                    );
                }
                Ok(())
            }
        }

        krait_runtime::descriptor_identity!($class, $kind);

        #[builtin(COMMON)]
        impl $class {
            #[getter]
            fn __class__() -> &'static Type {
                $counterpart::class()
            }

            #[getter]
            fn __qualname__(&self, vm: &Vm) -> String {
                format!("{}.{}", self.owner.__qualname__(vm), self.name)
            }

            #[getter]
            fn __doc__(&self) -> Option<String> {
                let $this = self.definition;
                $doc
            }
        }
    };
}

fn plain_doc(doc: *const c_char) -> Option<String> {
    // SAFETY: a definition's docstring is null or lasts as long as it does.
    unsafe { doc.as_ref().map(|doc| CStr::from_ptr(doc).to_string_lossy().into_owned()) }
}

descriptor!(
    Method(MethodDef),
    "method_descriptor",
    "PyMethodDescr_Type",
    "method",
    MethodDescriptor,
    flags::METHOD_DESCRIPTOR | HAS_DIRECT_CALL,
    |it| it.description().1,
    _unused: [usize; 2] = [0; 2],
    direct_call: DirectCall = it.direct_call::<Method>()
);

const _: () = assert!(16 + std::mem::offset_of!(Method, direct_call) == DIRECT_CALL_OFFSET);

impl Callee for Method {
    #[inline(always)]
    fn definition(&self) -> &'static MethodDef {
        self.definition
    }

    #[inline(always)]
    fn defining_class(&self) -> Ptr {
        pointer(self.owner.as_value())
    }

    #[cold]
    fn shown_name(&self, vm: &Vm) -> String {
        self.__qualname__(vm)
    }

    #[inline(always)]
    fn receiver(&self, vm: &Vm, first: Option<&Value>) -> Option<Ptr> {
        let class = first?.header()?.class();
        first.filter(|_| class.is(&self.owner) || class.is_subtype(&self.owner)).map(|first| lend_object(vm, first))
    }
}

descriptor!(
    ClassMethod(MethodDef),
    "classmethod_descriptor",
    "PyClassMethodDescr_Type",
    "method",
    ClassMethodDescriptor,
    0,
    |it| it.description().1
);
descriptor!(
    Accessor(AccessorDef),
    "getset_descriptor",
    "PyGetSetDescr_Type",
    "attribute",
    AttributeDescriptor,
    0,
    |it| plain_doc(it.doc)
);

#[builtin]
impl Method {
    fn __get__(this: &Obj<Self>, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        let Some(instance) = instance else { return Ok(this.to_value()) };
        this.check(vm, instance.class())?;
        Ok(CFunction::create(vm, this.definition, Some(instance), None, Some(this.owner.as_value())))
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let Some((receiver, args)) = args.split_first() else {
            raise!(vm, TypeError, "unbound method {}() needs an argument", self.__qualname__(vm));
        };
        self.check(vm, receiver.class())?;
        // SAFETY: the receiver's class was just checked.
        unsafe { self.call_on(vm, loan(vm, receiver).ptr(), args) }
    }

    #[getter]
    fn __text_signature__(&self) -> Option<String> {
        self.definition.description().0
    }
}

#[builtin]
impl ClassMethod {
    fn __get__(&self, vm: &Vm, instance: Option<&Value>, owner: Option<&Value>) -> PyResult {
        let class = owner.cloned().or_else(|| Some(instance?.class().to_value())).unwrap_or_default();
        self.check(
            vm,
            class.downcast::<Type>().ok_or_else(|| error!(vm, TypeError, "descriptor '{}' needs a type", self.name))?,
        )?;
        Ok(CFunction::create(vm, self.definition, Some(&class), None, Some(self.owner.as_value())))
    }

    fn __call__(&self, vm: &Vm, args: Args) -> PyResult {
        let (class, args) = args.split_first().unwrap_or((Value::none_ref(), args));
        vm.call_args(&self.__get__(vm, None, Some(class))?, args)
    }

    #[getter]
    fn __text_signature__(&self) -> Option<String> {
        self.definition.description().0
    }
}

impl Accessor {
    fn refuse(&self, vm: &Vm, ability: &str) -> Error {
        error!(vm, AttributeError, "attribute '{}' of '{}' objects is not {ability}", self.name, self.owner.name())
    }

    unsafe fn read(&self, vm: &Vm, instance: &Value) -> PyResult {
        let get = self.definition.get.ok_or_else(|| self.refuse(vm, "readable"))?;
        receive(vm, get(loan(vm, instance).ptr(), self.definition.closure))
    }

    unsafe fn write(&self, vm: &Vm, instance: &Value, value: Option<&Value>) -> PyResult<()> {
        let set = self.definition.set.ok_or_else(|| self.refuse(vm, "writable"))?;
        check(vm, set(loan(vm, instance).ptr(), loan(vm, value).ptr(), self.definition.closure)).map(drop)
    }
}

#[builtin]
impl Accessor {
    fn __get__(this: &Obj<Self>, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> PyResult {
        let Some(instance) = instance else { return Ok(this.to_value()) };
        // SAFETY: the instance's class is checked first.
        this.check(vm, instance.class()).and_then(|()| unsafe { this.read(vm, instance) })
    }

    fn __set__(&self, vm: &Vm, instance: &Value, value: &Value) -> PyResult<()> {
        // SAFETY: as above.
        self.check(vm, instance.class()).and_then(|()| unsafe { self.write(vm, instance, Some(value)) })
    }

    fn __delete__(&self, vm: &Vm, instance: &Value) -> PyResult<()> {
        // SAFETY: as above.
        self.check(vm, instance.class()).and_then(|()| unsafe { self.write(vm, instance, None) })
    }
}

pub fn for_method(vm: &Vm, class: &Type, method: &'static MethodDef) -> PyResult {
    method.check_flags(vm)?;
    Ok(match method.flags & (CLASS | STATIC) {
        0 => Method::create(vm, class, method.name(vm), method),
        CLASS => ClassMethod::create(vm, class, method.name(vm), method),
        STATIC => StaticMethod::wrap(vm, CFunction::create(vm, method, Some(&class.as_value()), None, None)),
        _ => raise!(vm, ValueError, "method cannot be both class and static"),
    })
}

pub unsafe fn for_member(vm: &Vm, class: &Type, member: &'static PyMemberDef) -> PyResult<(Ref<Str>, Value)> {
    if member.flags & super::members::RELATIVE_OFFSET != 0 {
        raise!(vm, SystemError, "PyDescr_NewMember used with Py_RELATIVE_OFFSET");
    }
    let name = vm.intern(Utf8::from_c(vm, member.name)?);
    Ok((name.clone(), FieldDescriptor::foreign(vm, class, name, member).into()))
}

pub unsafe fn for_accessor(vm: &Vm, class: &Type, accessor: &'static AccessorDef) -> PyResult<(Ref<Str>, Value)> {
    let name = vm.intern(Utf8::from_c(vm, accessor.name)?);
    Ok((name.clone(), Accessor::create(vm, class, name, accessor)))
}

c_api! { vm =>
    fn PyDescr_NewMethod(class: Of<Type>, method: *const MethodDef) -> Value {
        Ok(Method::create(vm, class, (*method).name(vm), &*method))
    }

    fn PyDescr_NewClassMethod(class: Of<Type>, method: *const MethodDef) -> Value {
        Ok(ClassMethod::create(vm, class, (*method).name(vm), &*method))
    }

    fn PyDescr_IsData(descriptor: Arg) -> bool { Ok(descriptor.class().is_data_descriptor()) }
    fn PyWrapper_New(descriptor: Arg, receiver: Arg) -> Value { vm.bind(descriptor.clone(), &receiver) }

    fn PyDescr_NewMember(class: Of<Type>, member: *const PyMemberDef) -> Value {
        Ok(for_member(vm, class, &*member)?.1)
    }

    fn PyDescr_NewGetSet(class: Of<Type>, accessor: *const AccessorDef) -> Value {
        Ok(for_accessor(vm, class, &*accessor)?.1)
    }
}
