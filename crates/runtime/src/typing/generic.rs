//! `typing.Generic`. The library's `typing` supplies its behaviour.

use crate::native::{ClassMethodDescriptor, Effects, NativeDef};
use crate::prelude::*;

static METHODS: [NativeDef; 2] = [
    NativeDef {
        name: "__class_getitem__",
        doc: "The class with the given type arguments.",
        text_signature: "",
        effects: Effects::any(),
        call: |vm, class, args| vm.call_with_first(&vm.import_from("typing", "_generic_class_getitem")?, class, args),
    },
    NativeDef {
        name: "__init_subclass__",
        doc: "Work out the type parameters of a subclass.",
        text_signature: "",
        effects: Effects::any(),
        call: |vm, class, args| vm.call_with_first(&vm.import_from("typing", "_generic_init_subclass")?, class, args),
    },
];

pub fn generic_class(vm: &Vm) -> PyResult<Ref<Type>> {
    #[derive(Default)]
    struct Cache(Field<Option<Ref<Type>>>);

    let Cache(cache) = vm.state();
    if let Some(class) = cache.get() {
        return Ok(class);
    }
    let namespace = Dict::new(vm);
    namespace.define(vm, "__doc__", "The base of classes that have type parameters.");
    namespace.define(vm, "__slots__", vm.new_tuple([]));
    let class = Type::new_class(vm, "typing.Generic", &[], namespace.clone())?;
    class.set_c_name(vm, "typing.Generic")?;
    namespace.remove(vm, &name!(vm, "__slots__").as_value())?;
    METHODS.iter().for_each(|method| namespace.define(vm, method.name, ClassMethodDescriptor::new(vm, &class, method)));
    cache.set(Some(class.clone()));
    Ok(class)
}
