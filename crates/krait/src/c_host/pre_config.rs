//! Pre-initialisation: the locale, UTF-8 mode and the allocator, which are settled before any text is decoded.

use super::config::{ISOLATED, LEGACY, PYTHON, PyConfig, PyPreConfig, UNSET};
use super::status::{Outcome, PyStatus};
use super::wide::PyWideStringList;
use crate::{Config, PreConfig, command_line, environment, startup};
use krait_capi::boundary::*;
use krait_modules_os::locale;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The values of `PyMemAllocatorName` that ask for debug hooks are the even ones above zero.
const DEBUG_ALLOCATOR: c_int = 2;

static SETTLED: Mutex<Option<PyPreConfig>> = Mutex::new(None);

pub fn settled() -> MutexGuard<'static, Option<PyPreConfig>> {
    SETTLED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_utf8_mode() -> bool {
    let settled = settled().as_ref().map(|early| early.utf8_mode > 0);
    settled.or_else(|| Some(Config::of(Vm::try_current()?).utf8_mode)).unwrap_or(false)
}

pub unsafe fn arguments(length: isize, items: *const *mut c_char) -> Vec<OsString> {
    array(items, length.max(0) as usize)
        .iter()
        .map(|&item| OsStr::from_bytes(CStr::from_ptr(item).to_bytes()).into())
        .collect()
}

impl PyPreConfig {
    fn python() -> Self {
        let [coerce_c_locale, coerce_c_locale_warn, utf8_mode, dev_mode] = [UNSET; _];
        let [parse_argv, use_environment, configure_locale] = [1; _];
        Self {
            _config_init: PYTHON,
            parse_argv,
            use_environment,
            configure_locale,
            coerce_c_locale,
            coerce_c_locale_warn,
            utf8_mode,
            dev_mode,
            ..Self::default()
        }
    }

    pub fn isolated() -> Self {
        Self { _config_init: ISOLATED, isolated: 1, ..Self::default() }
    }

    /// What an interpreter with these settings was pre-initialised with.
    pub fn of(config: &Config) -> Self {
        Self {
            isolated: config.isolated.into(),
            use_environment: config.use_environment.into(),
            configure_locale: config.process.follows_locale.into(),
            coerce_c_locale: config.process.coerces_locale.into(),
            coerce_c_locale_warn: config.process.warns_of_locale.into(),
            utf8_mode: config.utf8_mode.into(),
            dev_mode: config.dev_mode.into(),
            allocator: if config.process.guards_allocations { DEBUG_ALLOCATOR } else { 0 },
            ..Self::python()
        }
    }

    /// Only the first call after the start or a finalisation has any effect.
    pub fn apply(&self, arguments: &[OsString]) -> Outcome {
        if settled().is_some() {
            return Ok(());
        }
        if self.configure_locale != 0 {
            locale::adopt_from_environment();
        }
        let mut config =
            Config { use_environment: self.use_environment != 0 && self.isolated <= 0, ..Config::default() };
        if self.parse_argv != 0 {
            // A mistake in them is reported when they are read again, for the configuration.
            _ = command_line::read_options(&mut config, arguments.to_vec());
        }
        environment::read_process_settings(&mut config)?;
        let choose = |given: c_int, found: bool| if given < 0 { found } else { given > 0 };
        (config.utf8_mode, config.dev_mode) =
            (choose(self.utf8_mode, config.utf8_mode), choose(self.dev_mode, config.dev_mode));
        let (found, has_locale) = (config.process, self.configure_locale != 0);
        config.process = PreConfig {
            follows_locale: true,
            coerces_locale: has_locale && choose(self.coerce_c_locale, found.coerces_locale),
            warns_of_locale: has_locale && choose(self.coerce_c_locale_warn, found.warns_of_locale),
            guards_allocations: match self.allocator {
                0 => found.guards_allocations || self.dev_mode > 0,
                chosen => chosen % DEBUG_ALLOCATOR == 0,
            },
        };
        startup::prepare_process(config.process);
        *settled() = Some(Self { configure_locale: self.configure_locale, ..Self::of(&config) });
        Ok(())
    }
}

/// Pre-initialises as a configuration implies, for a host that has not done so itself.
pub fn ensure(config: &PyConfig, arguments: &[OsString]) -> Outcome {
    let model = match config._config_init {
        ISOLATED => PyPreConfig::isolated(),
        LEGACY => PyPreConfig { coerce_c_locale: 0, coerce_c_locale_warn: 0, utf8_mode: 0, ..PyPreConfig::python() },
        _ => PyPreConfig::python(),
    };
    let &PyConfig { parse_argv, isolated, use_environment, dev_mode, .. } = config;
    PyPreConfig { parse_argv, isolated, use_environment, dev_mode, ..model }.apply(arguments)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyPreConfig_InitPythonConfig(config: *mut PyPreConfig) {
    config.write(PyPreConfig::python());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyPreConfig_InitIsolatedConfig(config: *mut PyPreConfig) {
    config.write(PyPreConfig::isolated());
}

unsafe fn pre_initialize(config: *const PyPreConfig, arguments: &[OsString]) -> PyStatus {
    config.as_ref().map_or(PyStatus::error("preinitialization config is NULL"), |config| config.apply(arguments).into())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_PreInitialize(config: *const PyPreConfig) -> PyStatus {
    pre_initialize(config, &[])
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_PreInitializeFromBytesArgs(
    config: *const PyPreConfig,
    length: isize,
    items: *mut *mut c_char,
) -> PyStatus {
    pre_initialize(config, &arguments(length, items))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_PreInitializeFromArgs(
    config: *const PyPreConfig,
    length: isize,
    items: *mut *mut libc::wchar_t,
) -> PyStatus {
    pre_initialize(config, &options_among(&PyWideStringList::copy_of(length, items)))
}

/// The arguments as far as they can be read before the encoding is known, which is far enough for the options.
pub fn options_among(arguments: &PyWideStringList) -> Vec<OsString> {
    arguments.items().iter().map(|item| item.to_os().ok().flatten().unwrap_or_default()).collect()
}
