//! Warnings.

use crate::boundary::*;
use crate::message::format_message;
use crate::variadic::{VaList, variadic};
use krait_runtime::warnings::WarningSite;

fn warn(vm: &Vm, category: Option<Arg>, message: Value, site: WarningSite) -> PyResult<()> {
    let category = category.map_or_else(|| RuntimeWarning::class().to_value(), |category| category.clone());
    vm.warn_at(category, message, site, None)
}

fn site(filename: Ref<Str>, line: c_int, module: Option<Value>, registry: Option<Arg>) -> WarningSite {
    WarningSite { filename, line, module, registry: registry.as_deref().cloned(), source_line: None }
}

c_api! { vm =>
    fn PyErr_WarnEx(category: Option<Arg>, message: Utf8, level: isize) -> () {
        warn(vm, category, message.into_value(vm), WarningSite::of_caller(vm, level, &[])?)
    }

    fn _PyErr_VaWarnFormat(category: Option<Arg>, level: isize, format: &'static CStr, values: VaList) -> () {
        warn(vm, category, format_message(vm, format, values)?.into(), WarningSite::of_caller(vm, level, &[])?)
    }

    fn _PyErr_VaResourceWarning(source: Option<Arg>, level: isize, format: &'static CStr, values: VaList) -> () {
        let (message, site) = (format_message(vm, format, values)?.into(), WarningSite::of_caller(vm, level, &[])?);
        vm.warn_at(ResourceWarning::class().to_value(), message, site, source.as_deref())
    }

    fn PyErr_WarnExplicit(
        category: Option<Arg>,
        message: Utf8,
        filename: &'static CStr,
        line: c_int,
        module: Option<Utf8>,
        registry: Option<Arg>,
    ) -> () {
        let (filename, module) = (vm.decode_os(filename.to_bytes())?, module.map(|module| module.into_value(vm)));
        warn(vm, category, message.into_value(vm), site(filename, line, module, registry))
    }

    /// The parameters after the first are in `rest`, because there is no register left to pass it in after all six.
    fn _PyErr_VaWarnExplicitFormat(category: Option<Arg>, rest: VaList) -> () {
        let mut rest = rest;
        let (filename, line) = (<&CStr>::from_c(vm, rest.pointer())?, rest.word() as c_int);
        let module = Option::<Utf8>::from_c(vm, rest.pointer())?.map(|module| module.into_value(vm));
        let site = site(vm.decode_os(filename.to_bytes())?, line, module, borrowed(rest.pointer()));
        warn(vm, category, format_message(vm, <&CStr>::from_c(vm, rest.pointer())?, rest)?.into(), site)
    }

    fn PyErr_WarnExplicitObject(
        category: Option<Arg>,
        message: Arg,
        filename: Of<Str>,
        line: c_int,
        module: Option<Arg>,
        registry: Option<Arg>,
    ) -> () {
        warn(vm, category, message.clone(), site(filename.to_ref(), line, module.as_deref().cloned(), registry))
    }
}

variadic! {
    PyErr_WarnFormat(3) => _PyErr_VaWarnFormat;
    PyErr_WarnExplicitFormat(1) => _PyErr_VaWarnExplicitFormat;
    PyErr_ResourceWarning(3) => _PyErr_VaResourceWarning;
}
