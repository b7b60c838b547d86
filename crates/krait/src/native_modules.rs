//! The list of the modules that are written in Rust.

use krait_runtime::ModuleDef;

const GROUPS: &[&[&ModuleDef]] = &[
    krait_modules_core::MODULES,
    krait_capi::MODULES,
    krait_interp::MODULES,
    krait_modules_data::MODULES,
    krait_modules_text::MODULES,
    krait_modules_datetime::MODULES,
    krait_modules_hash::MODULES,
    krait_modules_io::MODULES,
    krait_modules_objects::MODULES,
    krait_modules_os::MODULES,
    krait_modules_system::MODULES,
    krait_modules_xml::MODULES,
    krait_modules_tls::MODULES,
    krait_modules_sqlite::MODULES,
    krait_modules_pickle::MODULES,
    krait_modules_decimal::MODULES,
    krait_modules_ctypes::MODULES,
    krait_modules_compression::MODULES,
    krait_modules_asyncio::MODULES,
    crate::bundle::MODULES,
    crate::interpreters::MODULES,
];

const fn count(groups: &[&[&ModuleDef]]) -> usize {
    match groups {
        [first, rest @ ..] => first.len() + count(rest),
        [] => 0,
    }
}

/// The definitions lie all over the executable. With their names gathered here, a search maps none of their pages.
pub static BY_NAME: [(&str, &ModuleDef); count(GROUPS)] = {
    let mut table = [("", GROUPS[0][0]); count(GROUPS)];
    let (mut groups, mut filled) = (GROUPS, 0);
    while let [first, later @ ..] = groups {
        let mut definitions = *first;
        while let [definition, rest @ ..] = definitions {
            table[filled] = (definition.name, definition);
            (definitions, filled) = (rest, filled + 1);
        }
        groups = later;
    }
    table
};
