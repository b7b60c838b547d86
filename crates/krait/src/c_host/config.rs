//! `PyConfig`, and the reading of its fields by name.

use super::pre_config;
use super::status::{PyStatus, PyStatus_Ok};
use super::translation;
use super::wide::{PyWideStringList, WideText, characters};
use krait_capi::boundary::*;
use libc::wchar_t;

/// Which function has filled a configuration in. Only the first obeys the `Py_*Flag` variables.
pub const LEGACY: c_int = 1;
pub const PYTHON: c_int = 2;
pub const ISOLATED: c_int = 3;
/// For a setting that the environment or the command line is to decide.
pub const UNSET: c_int = -1;

pub enum Setting<'a> {
    Flag(&'a mut c_int),
    Number(&'a mut c_int),
    Seed(&'a mut u64),
    Text(&'a mut WideText),
    List(&'a mut PyWideStringList),
}

macro_rules! settings {
    ($(#[$attribute:meta])* $name:ident { $($field:ident: $kind:ident,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Default)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: settings!(@type $kind),)*
        }

        impl $name {
            pub fn settings(&mut self) -> impl Iterator<Item = (&'static str, Setting<'_>)> {
                [$((stringify!($field), Setting::$kind(&mut self.$field)),)*].into_iter()
            }
        }
    };
    (@type Seed) => { u64 };
    (@type Text) => { WideText };
    (@type List) => { PyWideStringList };
    (@type $other:ident) => { c_int };
}

settings! {
    PyPreConfig {
        _config_init: Number, parse_argv: Flag, isolated: Flag, use_environment: Flag, configure_locale: Flag,
        coerce_c_locale: Flag, coerce_c_locale_warn: Flag, utf8_mode: Flag, dev_mode: Flag, allocator: Number,
    }
}

settings! {
    PyConfig {
        _config_init: Number, isolated: Flag, use_environment: Flag, dev_mode: Flag, install_signal_handlers: Flag,
        use_hash_seed: Flag, hash_seed: Seed, faulthandler: Flag, tracemalloc: Number, perf_profiling: Number,
        remote_debug: Number, import_time: Number, code_debug_ranges: Flag, show_ref_count: Flag, dump_refs: Flag,
        dump_refs_file: Text, malloc_stats: Flag, filesystem_encoding: Text, filesystem_errors: Text,
        pycache_prefix: Text, parse_argv: Flag, orig_argv: List, argv: List, xoptions: List, warnoptions: List,
        site_import: Flag, bytes_warning: Number, warn_default_encoding: Flag, inspect: Flag, interactive: Flag,
        optimization_level: Number, parser_debug: Flag, write_bytecode: Flag, verbose: Number, quiet: Flag,
        user_site_directory: Flag, configure_c_stdio: Flag, buffered_stdio: Flag, stdio_encoding: Text,
        stdio_errors: Text, check_hash_pycs_mode: Text, use_frozen_modules: Flag, safe_path: Flag,
        int_max_str_digits: Number, thread_inherit_context: Number, context_aware_warnings: Number, cpu_count: Number,
        pathconfig_warnings: Flag, program_name: Text, pythonpath_env: Text, home: Text, platlibdir: Text,
        module_search_paths_set: Flag, module_search_paths: List, stdlib_dir: Text, executable: Text,
        base_executable: Text, prefix: Text, base_prefix: Text, exec_prefix: Text, base_exec_prefix: Text,
        skip_source_first_line: Flag, run_command: Text, run_module: Text, run_filename: Text, sys_path_0: Text,
        _install_importlib: Flag, _init_main: Flag, _is_python_build: Flag,
    }
}

/// Both kinds of configuration, as the functions that take a setting's name see them.
#[derive(Default)]
pub struct Settings {
    pub early: PyPreConfig,
    pub main: PyConfig,
}

impl Settings {
    pub fn all(&mut self) -> impl Iterator<Item = (&'static str, Setting<'_>)> {
        self.main.settings().chain(self.early.settings()).filter(|(name, _)| !name.starts_with('_'))
    }

    pub fn named(&mut self, name: &str) -> Option<Setting<'_>> {
        self.all().find_map(|(candidate, setting)| (candidate == name).then_some(setting))
    }
}

impl PyConfig {
    /// Behaves as the `python` command does.
    pub fn python() -> Self {
        let mut config = Self::isolated();
        (config._config_init, config.isolated, config.safe_path) = (PYTHON, 0, 0);
        let Self { use_environment, user_site_directory, install_signal_handlers, parse_argv, .. } = &mut config;
        (*use_environment, *user_site_directory, *install_signal_handlers, *parse_argv) = (1, 1, 1, 1);
        (config.configure_c_stdio, config.pathconfig_warnings) = (1, 1);
        (config.dev_mode, config.use_hash_seed, config.faulthandler) = (UNSET, UNSET, UNSET);
        (config.tracemalloc, config.perf_profiling, config.int_max_str_digits) = (UNSET, UNSET, UNSET);
        config
    }

    pub fn isolated() -> Self {
        Self {
            _config_init: ISOLATED,
            isolated: 1,
            safe_path: 1,
            site_import: 1,
            write_bytecode: 1,
            buffered_stdio: 1,
            code_debug_ranges: 1,
            use_frozen_modules: 1,
            int_max_str_digits: 4300,
            remote_debug: UNSET,
            import_time: UNSET,
            cpu_count: UNSET,
            _install_importlib: 1,
            _init_main: 1,
            ..Self::default()
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_InitPythonConfig(config: *mut PyConfig) {
    config.write(PyConfig::python());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_InitIsolatedConfig(config: *mut PyConfig) {
    config.write(PyConfig::isolated());
}

#[unsafe(no_mangle)]
pub extern "C" fn PyConfig_Clear(config: &mut PyConfig) {
    config.module_search_paths_set = 0;
    for (_, setting) in config.settings() {
        match setting {
            Setting::Text(text) => *text = WideText::default(),
            Setting::List(list) => *list = PyWideStringList::default(),
            _ => {}
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_SetString(
    _config: *mut PyConfig,
    field: *mut *mut wchar_t,
    text: *const wchar_t,
) -> PyStatus {
    *field.cast() = WideText::new(characters(text));
    PyStatus_Ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_SetBytesString(
    config: *mut PyConfig,
    field: *mut *mut wchar_t,
    text: *const c_char,
) -> PyStatus {
    pre_config::ensure(&*config, &[]).map(|()| *field.cast() = WideText::from_bytes(text)).into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_SetWideStringList(
    _config: *mut PyConfig,
    list: *mut PyWideStringList,
    length: isize,
    items: *mut *mut wchar_t,
) -> PyStatus {
    *list = PyWideStringList::copy_of(length, items);
    PyStatus_Ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_SetArgv(
    config: &mut PyConfig,
    length: isize,
    items: *const *mut wchar_t,
) -> PyStatus {
    config.argv = PyWideStringList::copy_of(length, items);
    PyStatus_Ok()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyConfig_SetBytesArgv(
    config: &mut PyConfig,
    length: isize,
    items: *const *mut c_char,
) -> PyStatus {
    let outcome = pre_config::ensure(config, &pre_config::arguments(length, items));
    outcome.map(|()| config.argv = PyWideStringList::from_bytes(length, items)).into()
}

/// The paths that depend on where the executable is are left for initialisation to find.
#[unsafe(no_mangle)]
pub extern "C" fn PyConfig_Read(config: &mut PyConfig) -> PyStatus {
    translation::read(config).map(|(settled, program)| translation::write(&settled, &program, config)).into()
}
