//! The static descriptions that `#[builtin]` emits.

use crate::class::slot::SlotEntry;
use crate::prelude::*;

/// Takes the receiver, whose type the caller has checked, and the other arguments.
pub type NativeFn = fn(&Vm, &Value, Args) -> PyResult;

/// What a native function may do, for the JIT.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Effects {
    /// Running other code counts.
    pub may_write: bool,
}

impl Effects {
    pub const fn any() -> Self {
        Self { may_write: true }
    }

    pub const fn read_only() -> Self {
        Self { may_write: false }
    }
}

pub struct NativeDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub text_signature: &'static str,
    pub effects: Effects,
    pub call: NativeFn,
}

/// Takes the instance, and the new value unless the attribute is being deleted.
pub type Setter = fn(&Vm, &Value, Option<&Value>) -> PyResult<()>;

pub struct AttributeDef {
    pub name: &'static str,
    pub doc: &'static str,
    /// Whether Python sees a member descriptor rather than a getset descriptor.
    pub is_field: bool,
    pub get: fn(&Vm, &Value) -> PyResult,
    pub set: Option<Setter>,
}

pub enum Member {
    Method(NativeDef),
    ClassMethod(NativeDef),
    StaticMethod(NativeDef),
    Attribute(AttributeDef),
    /// A plain attribute of the class.
    Constant(&'static str, fn(&Vm) -> Value),
}

/// The contents of one `#[builtin] impl`.
pub struct Members {
    pub members: &'static [Member],
    pub slots: &'static [SlotEntry],
    /// The constructor's, if it is in this group.
    pub text_signature: &'static str,
}

type Constant = (&'static str, fn(&Vm) -> Value);
type Initialiser = fn(&Vm, &Obj<Module>) -> PyResult<()>;

pub struct ModuleDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub functions: &'static [NativeDef],
    pub constants: &'static [Constant],
    pub classes: &'static [fn() -> &'static Type],
    pub parts: &'static [&'static ModuleDef],
    pub initialise: Option<Initialiser>,
}

impl ModuleDef {
    /// Adds the definitions to `module`.
    pub fn populate(&'static self, vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        if !self.doc.is_empty() && !self.name.is_empty() {
            module.add(vm, "__doc__", self.doc);
        }
        let module_name = module.dict.get_str(name!(vm, "__name__"));
        for function in self.functions {
            module.add(
                vm,
                function.name,
                super::NativeFunction::new(vm, function, module.to_value(), module_name.clone()),
            );
        }
        self.constants.iter().for_each(|(name, constant)| module.add(vm, name, constant(vm)));
        self.classes.iter().for_each(|class| module.add(vm, class().short_name(), class().to_value()));
        self.parts.iter().try_for_each(|part| part.populate(vm, module))?;
        self.initialise.map_or(Ok(()), |initialise| initialise(vm, module))
    }
}
