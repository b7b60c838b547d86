//! Modules that extensions define.

use crate::boundary::*;
use crate::classes::{CFunction, MethodDef, Traverse, traverse_with};
use krait_runtime::object::{Trace, Visitor};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// The class that `PyModuleDef_Init` gives a definition.
#[builtin(name = "moduledef", export = "PyModuleDef_Type", bare)]
pub struct DefinitionMarker {}

/// `PyModuleDef`.
#[repr(C)]
pub struct Definition {
    header: [u64; 2],
    _unused: [usize; 2],
    /// `m_copy`, which is ours: the module that the registry keeps for this definition, or null.
    registered: Cell<Ptr>,
    name: *const c_char,
    doc: *const c_char,
    state_size: isize,
    functions: *const MethodDef,
    steps: *const Step,
    traverse: Option<Traverse>,
    clear: Option<unsafe extern "C" fn(Ptr) -> c_int>,
    free: Option<unsafe extern "C" fn(Ptr)>,
}

/// `PyModuleDef_Slot`.
#[repr(C)]
struct Step {
    kind: c_int,
    function: *const c_void,
}

const CREATE: c_int = 1;
const EXECUTE: c_int = 2;
const LAST_KNOWN_STEP: c_int = 4;

/// A module's definition and state.
#[builtin(name = "module_extension", manual_trace, bare)]
pub struct Extension {
    definition: &'static Definition,
    state: Cell<*mut c_void>,
    /// The module that owns this; null once it has died.
    module: Cell<Ptr>,
    has_run: Cell<bool>,
}

/// The modules with single-phase initialisation, by their definitions.
#[derive(Default)]
struct Registry(RefCell<BTreeMap<*const Definition, Value>>);

/// The full name of the module whose initialisation function is running.
#[derive(Default)]
pub struct Importing(pub RefCell<String>);

impl Extension {
    pub fn of(module: &Module) -> Option<&Obj<Self>> {
        module.extension.get()?.exact()
    }

    /// The module, unless it is too early or too late to call its definition's functions.
    fn usable_module(&self) -> Option<Ptr> {
        Some(self.module.get())
            .filter(|module| !module.is_null() && (self.definition.state_size <= 0 || !self.state.get().is_null()))
    }

    unsafe fn attach(vm: &Vm, module: &Obj<Module>, definition: &'static Definition) {
        let extension =
            Self { definition, state: Cell::new(null_mut()), module: lend(vm, module).into(), has_run: false.into() };
        _ = module.extension.set(extension.into_value(vm));
        module.retire.set(Some(|module| Self::of(module).into_iter().for_each(|extension| extension.retire())));
    }

    unsafe fn retire(&self) {
        self.definition.free.zip(self.usable_module()).inspect(|&(free, module)| free(module));
        self.module.set(null_mut());
        crate::allocators::PyMem_Free(self.state.replace(null_mut()));
    }

    /// Allocates the state and runs the definition's steps, once.
    pub unsafe fn execute(&self, vm: &Vm) -> PyResult<()> {
        if self.has_run.replace(true) {
            return Ok(());
        }
        if let Ok(size @ 1..) = usize::try_from(self.definition.state_size) {
            self.state.set(crate::allocators::PyMem_Calloc(1, size));
            self.usable_module().ok_or_else(|| vm.memory_error())?;
        }
        for step in self.definition.steps().filter(|step| step.kind == EXECUTE) {
            let run: unsafe extern "C" fn(Ptr) -> c_int = std::mem::transmute(step.function);
            if run(self.module.get()) != 0 || vm.pending_exception.is_some() {
                return Err(take_pending(vm));
            }
        }
        Ok(())
    }
}

impl Trace for Extension {
    fn trace(&self, visitor: &mut Visitor) {
        if let Some((traverse, module)) = self.definition.traverse.zip(self.usable_module()) {
            // SAFETY: the module is alive, and has its state.
            unsafe { traverse_with(traverse, module, visitor) };
        }
    }

    fn clear_references(&self) {
        // SAFETY: as above.
        self.definition.clear.zip(self.usable_module()).inspect(|&(clear, module)| _ = unsafe { clear(module) });
    }
}

impl Definition {
    unsafe fn steps(&self) -> impl Iterator<Item = &'static Step> {
        entries(self.steps, |step| step.kind == 0)
    }

    unsafe fn furnish(&'static self, vm: &Vm, module: &Value, name: &Value) -> PyResult<()> {
        module.downcast::<Module>().inspect(|module| Extension::attach(vm, module, self));
        add_functions(vm, module, name, self.functions)?;
        Option::<Utf8>::from_c(vm, self.doc)?
            .map_or(Ok(()), |doc| vm.setattr(module, name!(vm, "__doc__"), &doc.into_value(vm)))
    }

    /// The first phase of multi-phase initialisation.
    pub unsafe fn create(&'static self, vm: &Vm, spec: &Value) -> PyResult {
        let name = vm.getattr(spec, name!(vm, "name"))?;
        if let Some(step) = self.steps().find(|step| !(CREATE..=LAST_KNOWN_STEP).contains(&step.kind)) {
            raise!(vm, SystemError, "module {} uses unknown slot ID {}", vm.str(&name)?, step.kind);
        }
        let module = match self.steps().find(|step| step.kind == CREATE) {
            Some(step) => {
                let create: unsafe extern "C" fn(Ptr, *const Self) -> Ptr = std::mem::transmute(step.function);
                receive(vm, create(loan(vm, spec).ptr(), self))?
            }
            None => Module::new(vm, name.clone()).into(),
        };
        if !module.is_a::<Module>() && (self.state_size > 0 || self.steps().any(|step| step.kind == EXECUTE)) {
            raise!(vm, SystemError, "module {} is not a module object, but needs to be one", vm.str(&name)?);
        }
        self.furnish(vm, &module, &name).map(|()| module)
    }
}

/// Lets `PyState_FindModule` find a module with single-phase initialisation.
pub fn register(vm: &Vm, module: &Obj<Module>) {
    if let Some(extension) = Extension::of(module) {
        extension.definition.registered.set(lend(vm, module));
        let _replaced = vm.state::<Registry>().0.borrow_mut().insert(extension.definition, module.to_value());
    }
}

/// Lets go of the modules that [`register`] has kept, so that they can be finalised with the rest.
pub fn forget_extension_modules(vm: &Vm) {
    let modules = vm.state::<Registry>().0.take();
    // SAFETY: a definition lasts as long as its library, which is never unloaded.
    modules.keys().for_each(|&definition| unsafe { &*definition }.registered.set(null_mut()));
}

unsafe fn add_functions(vm: &Vm, module: &Value, name: &Value, functions: *const MethodDef) -> PyResult<()> {
    MethodDef::all(functions).try_for_each(|function| {
        vm.setattr(module, &function.name(vm), &CFunction::create(vm, function, Some(module), Some(name), None))
    })
}

fn name_of(vm: &Vm, module: &Module) -> PyResult<Ref<Str>> {
    let name = module.dict.get_str(name!(vm, "__name__")).and_then(|name| name.into_ref().ok());
    name.ok_or_else(|| error!(vm, SystemError, "nameless module"))
}

fn add(vm: &Vm, module: &Module, name: &str, value: impl IntoValue) -> PyResult<()> {
    module.dict.set(vm, vm.intern(name).into(), value.into_value(vm))
}

c_api! { vm =>
    fn PyModuleDef_Init(definition: *mut Definition) -> Ptr {
        (*definition).header =
            [krait_runtime::object::Header::IMMORTAL.into(), DefinitionMarker::class().as_value().raw().0];
        Ok(definition.cast())
    }

    fn PyModule_Create2(definition: *mut Definition, _version: c_int) -> Ref<Module> {
        PyModuleDef_Init(definition);
        let (own_name, full_name) = (Utf8::from_c(vm, (*definition).name)?, vm.state::<Importing>().0.borrow().clone());
        if !(*definition).steps.is_null() {
            raise!(vm, SystemError, "module {own_name}: PyModule_Create is incompatible with m_slots");
        }
        let name = if full_name.rsplit('.').next() == Some(own_name) { &full_name } else { own_name }.into_value(vm);
        let module = Module::new(vm, name.clone());
        (*definition).furnish(vm, module.as_value(), &name)?;
        Extension::of(&module).map_or(Ok(()), |extension| extension.execute(vm))?;
        Ok(module)
    }

    fn PyModule_FromDefAndSpec2(definition: *mut Definition, spec: Arg, _version: c_int) -> Value {
        PyModuleDef_Init(definition);
        (*definition).create(vm, &spec)
    }

    fn PyModule_ExecDef(module: Of<Module>, definition: *const Definition) -> () {
        Extension::attach(vm, module, &*definition);
        Extension::of(module).map_or(Ok(()), |extension| extension.execute(vm))
    }

    fn PyModule_NewObject(name: Arg) -> Ref<Module> { Ok(Module::new(vm, name.clone())) }
    fn PyModule_New(name: Utf8) -> Ref<Module> { Ok(Module::new(vm, name.into_value(vm))) }
    fn PyModule_GetDict(module: Of<Module>) -> Ptr { Ok(lend(vm, &module.dict)) }
    fn PyModule_GetNameObject(module: Of<Module>) -> Ref<Str> { name_of(vm, module) }
    fn PyModule_GetName(module: Of<Module>) -> *const u8 { Ok(name_of(vm, module)?.utf8(vm)?.as_ptr()) }

    fn PyModule_GetState(module: Of<Module>) -> *mut c_void {
        Ok(Extension::of(module).map_or(null_mut(), |it| it.state.get()))
    }

    fn PyModule_GetDef(module: Of<Module>) -> *const Definition {
        Ok(Extension::of(module).map_or(null(), |it| it.definition))
    }

    fn PyModule_Add(module: Of<Module>, name: Utf8, value: Value) -> () { add(vm, module, name, value) }
    fn PyModule_AddObjectRef(module: Of<Module>, name: Utf8, value: Arg) -> () { add(vm, module, name, &*value) }
    fn PyModule_AddIntConstant(module: Of<Module>, name: Utf8, value: i64) -> () { add(vm, module, name, value) }
    fn PyModule_AddStringConstant(module: Of<Module>, name: Utf8, value: Utf8) -> () { add(vm, module, name, value) }

    /// It steals the reference only if it succeeds.
    fn PyModule_AddObject(module: Of<Module>, name: Utf8, value: Arg) -> () {
        add(vm, module, name, &*value).map(|()| drop(owned(pointer(&value))))
    }

    fn PyModule_AddType(module: Of<Module>, class: Ptr) -> () {
        check(vm, crate::classes::PyType_Ready(class.cast()))?;
        let class = Of::<Type>::from_c(vm, class)?;
        add(vm, module, class.name().rsplit('.').next().unwrap_or_default(), class)
    }

    fn PyModule_AddFunctions(module: Of<Module>, functions: *const MethodDef) -> () {
        add_functions(vm, &module.as_value(), name_of(vm, module)?.as_value(), functions)
    }

    fn PyState_FindModule(definition: *const Definition) -> Ptr { Ok((*definition).registered.get()) }

    fn PyState_AddModule(module: Of<Module>, _definition: *const Definition) -> () {
        register(vm, module);
        Ok(())
    }
}
