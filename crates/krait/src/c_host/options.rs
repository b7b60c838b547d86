//! Reading and changing the settings of a running interpreter by name.

use super::config::{PyConfig, PyPreConfig, Setting, Settings};
use super::wide::{PyWideStringList, WideText};
use super::{globals, lifecycle, translation};
use crate::Config;
use krait_capi::boundary::*;
use krait_modules_system::sys;
use krait_runtime::types::FrozenSet;

/// Fields that only say how to read others.
const HIDDEN: [&str; 3] = ["module_search_paths_set", "pythonpath_env", "sys_path_0"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Text,
    OptionalText,
    List,
    Dict,
}

/// The settings whose present values are attributes of `sys`.
const IN_SYS: [(&str, &str, Shape); 14] = [
    ("argv", "argv", Shape::List),
    ("base_exec_prefix", "base_exec_prefix", Shape::OptionalText),
    ("base_executable", "_base_executable", Shape::OptionalText),
    ("base_prefix", "base_prefix", Shape::OptionalText),
    ("exec_prefix", "exec_prefix", Shape::OptionalText),
    ("executable", "executable", Shape::OptionalText),
    ("module_search_paths", "path", Shape::List),
    ("orig_argv", "orig_argv", Shape::List),
    ("platlibdir", "platlibdir", Shape::Text),
    ("prefix", "prefix", Shape::OptionalText),
    ("pycache_prefix", "pycache_prefix", Shape::OptionalText),
    ("stdlib_dir", "_stdlib_dir", Shape::OptionalText),
    ("warnoptions", "warnoptions", Shape::List),
    ("xoptions", "_xoptions", Shape::Dict),
];

fn in_sys(name: &str) -> Option<(&'static str, Shape)> {
    IN_SYS.iter().find(|entry| entry.0 == name).map(|&(_, attribute, shape)| (attribute, shape))
}

impl Shape {
    fn check(self, vm: &Vm, value: &Value) -> PyResult<()> {
        let is_option =
            |(key, value): (Value, Value)| key.is_a::<Str>() && (value.is_a::<Str>() || value.as_bool().is_some());
        let (fits, expected) = match self {
            Self::Text => (value.is_a::<Str>(), "str"),
            Self::OptionalText => (value.is_a::<Str>() || value.is_none(), "str or None"),
            Self::List => (value.is_a::<List>() && vm.collect(value)?.iter().all(Value::is_a::<Str>), "list[str]"),
            Self::Dict => {
                (value.downcast::<Dict>().is_some_and(|dict| dict.iter().all(is_option)), "dict[str, str | bool]")
            }
        };
        if fits { Ok(()) } else { raise!(vm, TypeError, "expected {expected}, got {}", value.type_name()) }
    }
}

fn text(vm: &Vm, text: &WideText) -> PyResult {
    let Some(characters) = text.characters() else { return Ok(Value::none()) };
    let mut buffer = TextBuf::new();
    characters.iter().for_each(|&character| buffer.push((character as u32).min(char::MAX.into())));
    Str::from_buf(vm, buffer).map(Value::from)
}

pub fn list(vm: &Vm, list: &PyWideStringList) -> PyResult<Vec<Value>> {
    list.items().iter().map(|item| text(vm, item)).collect()
}

fn current(vm: &Vm) -> Settings {
    let (config, mut main) = (Config::of(vm), PyConfig::python());
    translation::write(config, &lifecycle::program(), &mut main);
    main.int_max_str_digits = vm.max_str_digits().get() as c_int;
    let (encoding, errors) = crate::startup::stream_codec(config);
    main.stdio_encoding = Some(encoding.unwrap_or(vm.file_system_encoding())).into();
    main.stdio_errors = Some(errors).into();
    main.filesystem_encoding = Some(vm.file_system_encoding()).into();
    main.filesystem_errors = Some("surrogateescape").into();
    main.program_name = Some(config.program_name()).into();
    Settings { early: super::pre_config::settled().clone().unwrap_or_else(|| PyPreConfig::of(config)), main }
}

fn unknown(vm: &Vm, name: &str) -> Error {
    error!(vm, ValueError, "unknown config option name: {name}")
}

fn get(vm: &Vm, name: &str) -> PyResult {
    let attribute =
        |name| vm.sys().get_str(&vm.intern(name)).ok_or_else(|| error!(vm, RuntimeError, "lost sys.{name}"));
    if let Some((name, _)) = in_sys(name) {
        return attribute(name);
    } else if name == "write_bytecode" {
        return Ok((!vm.is_true(&attribute("dont_write_bytecode")?)?).into());
    }
    Ok(match current(vm).named(name).filter(|_| !HIDDEN.contains(&name)).ok_or_else(|| unknown(vm, name))? {
        Setting::Flag(flag) => (*flag != 0).into(),
        Setting::Number(number) => number.into_value(vm),
        Setting::Seed(seed) => seed.into_value(vm),
        Setting::Text(value) => text(vm, value)?,
        Setting::List(items) => vm.new_tuple(list(vm, items)?).into(),
    })
}

fn set(vm: &Vm, name: &str, value: &Value) -> PyResult<()> {
    vm.audit("cpython.PyConfig_Set", || (name, value))?;
    if let Some((attribute, shape)) = in_sys(name).filter(|_| name != "orig_argv") {
        return shape.check(vm, value).map(|()| vm.sys().define(vm, attribute, value));
    }
    let number = || match value.is_a::<Int>().then(|| vm.to_isize(value)).transpose()? {
        None => raise!(vm, TypeError, "expected int or bool, got {}", value.type_name()),
        Some(number) => usize::try_from(number).map_err(|_| error!(vm, ValueError, "value must be >= 0")),
    };
    let (level, flag) =
        (|| number().map(|number| number.min(u8::MAX.into()) as u8), || number().map(|number| number > 0));
    let mut config = Config::of(vm).clone();
    match name {
        "bytes_warning" => config.bytes_warning = level()?,
        "optimization_level" => config.optimize = level()?,
        "verbose" => config.verbose = level()?,
        "inspect" => config.inspect = flag()?.into(),
        "interactive" => config.interactive = flag()?.into(),
        "parser_debug" => config.debug = flag()?.into(),
        "quiet" => config.quiet = flag()?.into(),
        "use_environment" => config.use_environment = flag()?,
        "write_bytecode" => {
            config.write_bytecode = flag()?;
            vm.sys().define(vm, "dont_write_bytecode", !config.write_bytecode);
        }
        "cpu_count" => {
            config.cpu_count =
                value.as_i64().is_none_or(|count| count != -1).then(number).transpose()?.map(|count| count as c_int)
        }
        "int_max_str_digits" => {
            config.int_max_str_digits = Some(number()?);
            vm.call(&vm.import_from("sys", "set_int_max_str_digits")?, std::slice::from_ref(value))?;
        }
        _ => {
            get(vm, name)?;
            raise!(vm, ValueError, "cannot set read-only option {name}");
        }
    }
    vm.bytes_warning().set(config.bytes_warning > 0);
    vm.sys().define(vm, "flags", sys::flags(vm, &config));
    globals::publish(&config);
    config.install(vm);
    Ok(())
}

c_api! { vm =>
    fn PyConfig_Get(name: Utf8) -> Value { get(vm, name) }
    fn PyConfig_Set(name: Utf8, value: Arg) -> () { set(vm, name, &value) }

    fn PyConfig_GetInt(name: Utf8, place: *mut c_int) -> () {
        let value = get(vm, name)?;
        if !value.is_a::<Int>() {
            raise!(vm, TypeError, "config option {name} is not an int");
        }
        let number = value.as_i64().and_then(|number| number.try_into().ok());
        *place = number.ok_or_else(|| error!(vm, OverflowError, "config option {name} value does not fit into a C int"))?;
        Ok(())
    }

    fn PyConfig_Names() -> Ref<FrozenSet> {
        let names = Vec::from_iter(Settings::default().all().map(|(name, _)| name).filter(|name| !HIDDEN.contains(name)));
        FrozenSet::from_values(vm, names.into_iter().map(|name| name.into_value(vm)))
    }
}
