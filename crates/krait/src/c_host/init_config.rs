//! `PyInitConfig`: the same settings as `PyConfig`, reached by name and in UTF-8.

use super::config::{PyConfig, PyPreConfig, Setting, Settings};
use super::lifecycle::Py_InitializeFromConfig;
use super::pre_config::options_among;
use super::status::{Outcome, PyStatus, lasting};
use super::wide::WideText;
use krait_capi::boundary::*;
use krait_capi::linked::{Initialiser, PyImport_AppendInittab};
use libc::wchar_t;

pub struct PyInitConfig {
    settings: Settings,
    modules: Vec<(*const c_char, Initialiser)>,
    failure: Option<PyStatus>,
}

impl PyInitConfig {
    /// Gives C's result, and keeps a failure for the host to ask about.
    fn conclude(&mut self, outcome: Outcome) -> c_int {
        outcome.map_err(|failure| self.failure = Some(failure)).map_or(-1, |()| 0)
    }

    /// `action` gives `None` for a setting of the wrong kind.
    unsafe fn access(
        &mut self,
        name: *const c_char,
        kind: &str,
        action: impl FnOnce(Setting) -> Option<Outcome>,
    ) -> c_int {
        let outcome = match self.settings.named(&CStr::from_ptr(name).to_string_lossy()) {
            None => Err(PyStatus::error("unknown config option name")),
            Some(setting) => {
                action(setting).unwrap_or_else(|| Err(PyStatus::error(&format!("config option type is not {kind}"))))
            }
        };
        self.conclude(outcome)
    }
}

unsafe fn from_utf8(text: *const c_char) -> Outcome<WideText> {
    let text = (!text.is_null()).then(|| CStr::from_ptr(text).to_str()).transpose();
    let text = text.map_err(|_| PyStatus::error("decoding error"))?;
    Ok(WideText::new(text.map(|text| Vec::from_iter(text.chars().map(|character| character as wchar_t))).as_deref()))
}

/// From `malloc`.
unsafe fn to_utf8(text: &WideText) -> Outcome<*mut c_char> {
    let Some(characters) = text.characters() else { return Ok(null_mut()) };
    let text: Option<String> = characters.iter().map(|&character| char::from_u32(character as u32)).collect();
    let text = text.ok_or_else(|| PyStatus::error("encoding error"))?;
    Ok(libc::strndup(text.as_ptr().cast(), text.len()))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyInitConfig_Create() -> Box<PyInitConfig> {
    let settings = Settings { early: PyPreConfig::isolated(), main: PyConfig::isolated() };
    Box::new(PyInitConfig { settings, modules: Vec::new(), failure: None })
}

#[unsafe(no_mangle)]
pub extern "C" fn PyInitConfig_Free(_config: Option<Box<PyInitConfig>>) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_GetError(config: &mut PyInitConfig, message: *mut *const c_char) -> c_int {
    *message = config.failure.map_or(null(), |failure| {
        failure.exit_status().map_or(failure.message(), |status| lasting(format!("exit code {status}")))
    });
    config.failure.is_some().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_GetExitCode(config: &mut PyInitConfig, place: *mut c_int) -> c_int {
    config.failure.and_then(PyStatus::exit_status).inspect(|&status| *place = status).is_some().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_HasOption(config: &mut PyInitConfig, name: *const c_char) -> c_int {
    config.settings.named(&CStr::from_ptr(name).to_string_lossy()).is_some().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_GetInt(config: &mut PyInitConfig, name: *const c_char, place: *mut i64) -> c_int {
    config.access(name, "int", |setting| {
        *place = match setting {
            Setting::Flag(number) | Setting::Number(number) => (*number).into(),
            Setting::Seed(seed) => seed.cast_signed(),
            _ => return None,
        };
        Some(Ok(()))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_SetInt(config: &mut PyInitConfig, name: *const c_char, value: i64) -> c_int {
    let too_large = |_| PyStatus::error("config option value is out of range");
    config.settings.main.use_hash_seed |= c_int::from(CStr::from_ptr(name) == c"hash_seed");
    config.access(name, "int", |setting| match setting {
        Setting::Flag(number) | Setting::Number(number) => {
            Some(value.try_into().map(|value| *number = value).map_err(too_large))
        }
        Setting::Seed(seed) => Some(value.try_into().map(|value| *seed = value).map_err(too_large)),
        _ => None,
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_GetStr(
    config: &mut PyInitConfig,
    name: *const c_char,
    place: *mut *mut c_char,
) -> c_int {
    config.access(name, "string", |setting| {
        let Setting::Text(text) = setting else { return None };
        Some(to_utf8(text).map(|text| *place = text))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_SetStr(
    config: &mut PyInitConfig,
    name: *const c_char,
    value: *const c_char,
) -> c_int {
    config.access(name, "string", |setting| {
        let Setting::Text(text) = setting else { return None };
        Some(from_utf8(value).map(|value| *text = value))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_GetStrList(
    config: &mut PyInitConfig,
    name: *const c_char,
    length: *mut usize,
    items: *mut *mut *mut c_char,
) -> c_int {
    config.access(name, "string list", |setting| {
        let Setting::List(list) = setting else { return None };
        let copies = list.items().iter().map(|item| to_utf8(item)).collect::<Outcome<Box<[_]>>>();
        Some(copies.map(|copies| (*length, *items) = (copies.len(), Box::into_raw(copies).cast())))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_FreeStrList(length: usize, items: *mut *mut c_char) {
    Box::from_raw(std::ptr::slice_from_raw_parts_mut(items, length)).iter().for_each(|item| libc::free(item.cast()));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyInitConfig_SetStrList(
    config: &mut PyInitConfig,
    name: *const c_char,
    length: usize,
    items: *const *mut c_char,
) -> c_int {
    config.settings.main.module_search_paths_set |= c_int::from(CStr::from_ptr(name) == c"module_search_paths");
    config.access(name, "strings list", |setting| {
        let Setting::List(list) = setting else { return None };
        Some(
            array(items, length).iter().map(|&item| from_utf8(item)).collect::<Outcome<_>>().map(|items| *list = items),
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn PyInitConfig_AddModule(
    config: &mut PyInitConfig,
    name: *const c_char,
    initialise: Initialiser,
) -> c_int {
    config.modules.push((name, initialise));
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_InitializeFromInitConfig(config: &mut PyInitConfig) -> c_int {
    config.modules.iter().for_each(|&(name, initialise)| _ = PyImport_AppendInittab(name, initialise));
    let Settings { early, main } = &config.settings;
    let &PyConfig { parse_argv, isolated, use_environment, dev_mode, .. } = main;
    let early = PyPreConfig { parse_argv, isolated, use_environment, dev_mode, ..early.clone() };
    let outcome = early.apply(&options_among(&main.argv)).and_then(|()| Py_InitializeFromConfig(main).into_outcome());
    config.conclude(outcome)
}
