//! `_types`. The interpreter and the C API add their own classes.

use krait_runtime::native::*;
use krait_runtime::prelude::*;
use krait_runtime::types::singletons::{EllipsisType, NoneType, NotImplementedType};
use krait_runtime::types::{GenericAlias, MappingProxy, SimpleNamespace, Union};

/// The built-in classes that have no built-in name.
#[builtin(module = "_types", classes(GenericAlias, NoneType, NotImplementedType, SimpleNamespace))]
pub mod module {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let classes = [
            ("BuiltinFunctionType", NativeFunction::class()),
            ("BuiltinMethodType", NativeFunction::class()),
            ("CellType", CellObject::class()),
            ("ClassMethodDescriptorType", ClassMethodDescriptor::class()),
            ("CodeType", Code::class()),
            ("EllipsisType", EllipsisType::class()),
            ("FunctionType", Function::class()),
            ("GetSetDescriptorType", AttributeDescriptor::class()),
            ("LambdaType", Function::class()),
            ("MappingProxyType", MappingProxy::class()),
            ("MemberDescriptorType", FieldDescriptor::class()),
            ("MethodDescriptorType", MethodDescriptor::class()),
            ("MethodType", BoundMethod::class()),
            ("MethodWrapperType", MethodWrapper::class()),
            ("ModuleType", Module::class()),
            ("UnionType", Union::class()),
            ("WrapperDescriptorType", WrapperDescriptor::class()),
        ];
        classes.into_iter().for_each(|(name, class)| module.add(vm, name, class));
        Ok(())
    }
}
