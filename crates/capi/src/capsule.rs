//! Capsules: C pointers that one extension passes to another.

use crate::boundary::*;
use std::cell::Cell;

type Destructor = unsafe extern "C" fn(Ptr);

/// A named C pointer.
#[builtin(name = "PyCapsule", export = "PyCapsule_Type")]
pub struct Capsule {
    address: Cell<*mut c_void>,
    name: Cell<*const c_char>,
    context: Cell<*mut c_void>,
    destructor: Cell<Option<Destructor>>,
}

impl Capsule {
    /// `name` outlives the capsule.
    pub unsafe fn new(address: *mut c_void, name: *const c_char) -> Self {
        Self {
            address: address.into(),
            name: name.into(),
            context: null_mut::<c_void>().into(),
            destructor: None.into(),
        }
    }

    unsafe fn is_named(&self, name: *const c_char) -> bool {
        let own = self.name.get();
        own == name || !own.is_null() && !name.is_null() && libc::strcmp(own, name) == 0
    }
}

#[builtin]
impl Capsule {
    fn __repr__(this: &Obj<Self>) -> String {
        // SAFETY: the name is null or outlives the capsule.
        let name =
            unsafe { this.name.get().as_ref().map(|name| format!("\"{}\"", CStr::from_ptr(name).to_string_lossy())) };
        format!("<capsule object {} at {this:p}>", name.as_deref().unwrap_or("NULL"))
    }
}

impl Drop for Capsule {
    fn drop(&mut self) {
        let object = std::ptr::from_mut(self).cast::<krait_runtime::object::Header>().wrapping_sub(1);
        // SAFETY: only a capsule in an object is given a destructor, which expects that object.
        self.destructor.get().inspect(|destroy| unsafe { destroy(object) });
    }
}

#[builtin(module = "_types")]
pub mod types {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "CapsuleType", Capsule::class());
        Ok(())
    }
}

#[inline(always)]
fn valid<'a>(vm: &Vm, object: &'a Option<Arg>, function: &str) -> PyResult<&'a Obj<Capsule>> {
    let capsule = object.as_deref().and_then(Value::exact::<Capsule>);
    capsule.ok_or_else(|| error!(vm, ValueError, "PyCapsule_{function} called with invalid PyCapsule object"))
}

c_api! { vm =>
    fn PyCapsule_New(address: *mut c_void, name: *const c_char, destructor: *const c_void) -> Ref<Capsule> {
        if address.is_null() {
            raise!(vm, ValueError, "PyCapsule_New called with null pointer");
        }
        let capsule = Ref::new(vm, Capsule::new(address, name));
        capsule.destructor.set(std::mem::transmute::<*const c_void, Option<Destructor>>(destructor));
        Ok(capsule)
    }

    fn PyCapsule_GetPointer(capsule: Option<Arg>, name: *const c_char) -> *mut c_void {
        match valid(vm, &capsule, "GetPointer")? {
            capsule if capsule.is_named(name) => Ok(capsule.address.get()),
            _ => raise!(vm, ValueError, "PyCapsule_GetPointer called with incorrect name"),
        }
    }

    fn PyCapsule_IsValid(capsule: Option<Arg>, name: *const c_char) -> bool {
        Ok(capsule.as_deref().and_then(Value::exact::<Capsule>).is_some_and(|capsule| capsule.is_named(name)))
    }

    fn PyCapsule_GetName(capsule: Option<Arg>) -> *const c_char { Ok(valid(vm, &capsule, "GetName")?.name.get()) }

    fn PyCapsule_GetContext(capsule: Option<Arg>) -> *mut c_void {
        Ok(valid(vm, &capsule, "GetContext")?.context.get())
    }

    fn PyCapsule_SetName(capsule: Option<Arg>, name: *const c_char) -> () {
        valid(vm, &capsule, "SetName").map(|it| it.name.set(name))
    }

    fn PyCapsule_SetContext(capsule: Option<Arg>, context: *mut c_void) -> () {
        valid(vm, &capsule, "SetContext").map(|capsule| capsule.context.set(context))
    }

    fn PyCapsule_SetDestructor(capsule: Option<Arg>, destructor: *const c_void) -> () {
        let destructor = std::mem::transmute::<*const c_void, Option<Destructor>>(destructor);
        valid(vm, &capsule, "SetDestructor").map(|capsule| capsule.destructor.set(destructor))
    }

    fn PyCapsule_GetDestructor(capsule: Option<Arg>) -> *const c_void {
        Ok(valid(vm, &capsule, "GetDestructor")?.destructor.get().map_or(null(), |destructor| destructor as _))
    }

    fn PyCapsule_SetPointer(capsule: Option<Arg>, address: *mut c_void) -> () {
        let capsule = valid(vm, &capsule, "SetPointer")?;
        if address.is_null() {
            raise!(vm, ValueError, "PyCapsule_SetPointer called with null pointer");
        }
        capsule.address.set(address);
        Ok(())
    }

    fn PyCapsule_Import(path: &'static CStr, _no_block: c_int) -> *mut c_void {
        let mut parts = path.to_bytes().split(|&byte| byte == b'.');
        let first = parts.next().unwrap_or_default();
        let Some(module) = str::from_utf8(first).ok().and_then(|name| vm.import(name).ok()) else {
            raise!(vm, ImportError, "PyCapsule_Import could not import module \"{}\"", String::from_utf8_lossy(first));
        };
        let found = parts.try_fold(module, |owner, name| vm.getattr(&owner, &*vm.decode(name, "utf-8", "strict")?))?;
        match found.exact::<Capsule>() {
            Some(capsule) if capsule.is_named(path.as_ptr()) => Ok(capsule.address.get()),
            _ => raise!(vm, AttributeError, "PyCapsule_Import \"{}\" is not valid", path.to_string_lossy()),
        }
    }
}
