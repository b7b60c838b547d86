//! Functions written in Python.

use crate::class::{Dependents, flags};
use crate::prelude::*;
use crate::watchers::{Change, FunctionEvent};
use std::cell::RefCell;

/// A function written in Python.
#[builtin(name = "function", export = "PyFunction_Type", weakref, with(ATTRIBUTES, DICT), flags = flags::METHOD_DESCRIPTOR)]
pub struct Function {
    #[get("__globals__")]
    pub globals: Ref<Dict>,
    #[get("__builtins__")]
    pub builtins: Value,
    pub name: Field<Ref<Str>>,
    pub qualname: Field<Ref<Str>>,
    /// Change it with [`Function::replace_code`].
    pub code: Field<Ref<Code>>,
    /// Call [`Function::will_change`] before changing it in a function that may have been called.
    pub defaults: Field<Option<Ref<Tuple>>>,
    pub keyword_defaults: Field<Option<Ref<Dict>>>,
    /// One cell for each of the code's free variables.
    #[get("__closure__")]
    pub closure: Field<Option<Ref<Tuple>>>,
    #[get_set("__doc__")]
    pub doc: Field<Value>,
    #[dict]
    pub dict: Field<Option<Ref<Dict>>>,
    rare: std::cell::OnceCell<Box<Rare>>,
    #[get_set("__module__")]
    pub module: Field<Value>,
    pub annotations: Field<Option<Value>>,
    pub annotate: Field<Option<Value>>,
    pub type_params: Field<Option<Value>>,
}

#[derive(Default)]
struct Rare {
    /// Frames may still be running these.
    former_code: RefCell<Vec<Ref<Code>>>,
    dependents: Dependents,
}

impl Function {
    /// A function with the builtins that `globals` names, or else those of the running code.
    pub fn new(vm: &Vm, code: Ref<Code>, globals: Ref<Dict>) -> Ref<Self> {
        let builtins = match globals.get_str(name!(vm, "__builtins__")) {
            Some(builtins) => builtins.downcast::<Module>().map(|module| module.dict.to_value()).unwrap_or(builtins),
            None => vm.current_frame().map_or(vm.builtins().as_value(), |frame| &frame.function().builtins).clone(),
        };
        let module = globals.get_str(name!(vm, "__name__")).unwrap_or_default();
        let function = Self::unannounced(vm, code, globals, builtins, module);
        vm.tell_watchers(|| Change::Function(&function, FunctionEvent::Created, None));
        function
    }

    /// [`Self::new`], given what that finds in the globals. It does not tell watchers.
    #[inline(always)]
    pub fn unannounced(vm: &Vm, code: Ref<Code>, globals: Ref<Dict>, builtins: Value, module: Value) -> Ref<Self> {
        Ref::new_in_place(vm, || Self {
            builtins,
            name: code.name.clone().into(),
            qualname: code.qualname.clone().into(),
            doc: code.docstring.clone().unwrap_or_default().into(),
            module: module.into(),
            globals,
            code: code.into(),
            defaults: Field::default(),
            keyword_defaults: Field::default(),
            closure: Field::default(),
            dict: Field::default(),
            rare: Default::default(),
            annotations: Field::default(),
            annotate: Field::default(),
            type_params: Field::default(),
        })
    }

    /// Compiled code that assumes this function's code and defaults.
    pub fn dependents(&self) -> &Dependents {
        &self.rare.get_or_init(Box::default).dependents
    }

    pub fn will_change(&self, vm: &Vm) {
        self.rare.get().inspect(|rare| rare.dependents.invalidate(vm));
    }

    /// `code` has as many free variables as the closure has cells.
    pub fn replace_code(&self, vm: &Vm, code: Ref<Code>) {
        self.will_change(vm);
        let old = self.code.replace(code);
        let mut former = self.rare.get_or_init(Box::default).former_code.borrow_mut();
        if !old.entry.get().is_null() && !former.iter().any(|other| other.same_object(&old)) {
            former.push(old.clone());
        }
    }
}

#[builtin]
impl Function {
    fn __call__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
        (vm.hooks().executor.call)(vm, this, None, args)
    }

    fn __get__(this: &Value, vm: &Vm, instance: Option<&Value>, _owner: Option<&Value>) -> Value {
        instance.map_or_else(|| this.clone(), |receiver| BoundMethod::new(vm, this.clone(), receiver.clone()))
    }
}
