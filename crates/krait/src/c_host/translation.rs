//! Between `PyConfig` and the [`Config`] that the command line and Rust hosts use.

use super::config::{PyConfig, UNSET};
use super::pre_config;
use super::status::{Outcome, PyStatus, PyStatus_Exit};
use super::wide::{PyWideStringList, WideText};
use crate::command_line::{self, Options};
use crate::{Config, ImportTiming, PreConfig, Program, environment};
use std::ffi::{OsString, c_int};
use std::io::Write;
use std::path::PathBuf;

/// `parse_argv` once the options have been taken out of `argv`.
const PARSED: c_int = 2;

/// The settings that are the same thing under two names.
macro_rules! counterparts {
    (
        flags { $($flag:ident: $ours:ident,)* }
        opposites { $($opposite:ident: $negated:ident,)* }
        levels { $($level:ident: $count:ident,)* }
        lists { $($list:ident: $items:ident,)* }
    ) => {
        fn read_counterparts(given: &PyConfig) -> Outcome<Config> {
            Ok(Config {
                $($ours: given.$flag > 0,)*
                $($negated: given.$opposite == 0,)*
                $($count: given.$level.clamp(0, u8::MAX.into()) as u8,)*
                $($items: given.$list.to_os()?,)*
                ..Config::default()
            })
        }

        fn write_counterparts(config: &Config, given: &mut PyConfig) {
            $(given.$flag = config.$ours.into();)*
            $(given.$opposite = (!config.$negated).into();)*
            $(given.$level = config.$count.into();)*
            $(given.$list = PyWideStringList::of(&config.$items);)*
        }
    };
}

counterparts! {
    flags {
        isolated: isolated, use_environment: use_environment, dev_mode: dev_mode, faulthandler: faulthandler,
        install_signal_handlers: install_signal_handlers, perf_profiling: perf_map, malloc_stats: malloc_stats,
        site_import: import_site, warn_default_encoding: warn_default_encoding, write_bytecode: write_bytecode,
        user_site_directory: user_site, safe_path: safe_path, thread_inherit_context: thread_inherit_context,
        context_aware_warnings: context_aware_warnings, skip_source_first_line: skip_first_line,
    }
    opposites {
        code_debug_ranges: omit_columns, buffered_stdio: unbuffered, use_frozen_modules: hides_frozen_modules,
    }
    levels {
        bytes_warning: bytes_warning, inspect: inspect, interactive: interactive, optimization_level: optimize,
        parser_debug: debug, verbose: verbose, quiet: quiet,
    }
    lists {
        orig_argv: original_argv, argv: argv, xoptions: x_options, warnoptions: warning_options,
    }
}

fn path(text: &WideText) -> Outcome<Option<PathBuf>> {
    Ok(text.to_os()?.filter(|path| !path.is_empty()).map(PathBuf::from))
}

fn string(text: &WideText) -> Outcome<Option<String>> {
    Ok(text.to_os()?.map(|text| text.to_string_lossy().into()))
}

/// What the host has set, completed from the command line and the environment as far as it allows.
pub fn read(given: &PyConfig) -> Outcome<(Config, Program)> {
    pre_config::ensure(given, &pre_config::options_among(&given.argv))?;
    let mut config = read_counterparts(given)?;
    if config.isolated {
        (config.safe_path, config.use_environment, config.user_site) = (true, false, false);
    }
    if config.original_argv.is_empty() && config.argv != [""] {
        config.original_argv = config.argv.clone();
    }
    let (mut program, mut is_seed_random) = (Program::Input, false);
    if given.parse_argv == 1 {
        let arguments = config.argv.clone();
        match command_line::read_options(&mut config, arguments)? {
            Options::Print(text) => {
                return Err(PyStatus_Exit(std::io::stdout().write_all(text.as_bytes()).is_err().into()));
            }
            Options::Run { tool: Some(_), .. } => return Err(PyStatus::error("Krait's tools need the krait command")),
            Options::Run { program: chosen, is_seed_random: is_random, .. } => {
                (program, is_seed_random) = (chosen, is_random)
            }
        }
    }
    if config.argv.is_empty() {
        config.argv.push(OsString::new());
    }
    let early = pre_config::settled().clone().unwrap_or_default();
    config.dev_mode |= given.dev_mode < 0 && early.dev_mode > 0;
    environment::read(&mut config, is_seed_random)?;
    config.process = PreConfig { follows_locale: true, ..PreConfig::default() };
    (config.utf8_mode, config.unpack_library) = (early.utf8_mode > 0, true);
    override_options(given, &mut config)?;
    override_paths(given, &mut config)?;
    let command = given.run_command.to_os()?.map(Program::Command);
    let module = given.run_module.to_os()?.map(Program::Module);
    Ok((config, command.or(module).or(path(&given.run_filename)?.map(Program::Path)).unwrap_or(program)))
}

/// A field that the host has set outranks the environment.
fn override_options(given: &PyConfig, config: &mut Config) -> Outcome {
    let set = |number: c_int| (number >= 0).then_some(number);
    if given.use_hash_seed >= 0 {
        let seed = u32::try_from(given.hash_seed)
            .map_err(|_| PyStatus::error("hash_seed must be in range [0; 4294967295]"))?;
        config.hash_seed = (given.use_hash_seed > 0).then_some(seed);
    }
    config.faulthandler = set(given.faulthandler).map_or(config.faulthandler, |is_on| is_on > 0);
    config.perf_map |= given.perf_profiling > 0;
    config.malloc_stats |= given.malloc_stats > 0;
    config.warn_default_encoding |= given.warn_default_encoding > 0;
    config.thread_inherit_context |= given.thread_inherit_context > 0;
    config.context_aware_warnings |= given.context_aware_warnings > 0;
    config.omit_columns |= given.code_debug_ranges == 0;
    config.tracemalloc_frames = set(given.tracemalloc).unwrap_or(config.tracemalloc_frames);
    config.int_max_str_digits = set(given.int_max_str_digits).map(|limit| limit as usize).or(config.int_max_str_digits);
    config.cpu_count = set(given.cpu_count).filter(|&count| count > 0).or(config.cpu_count);
    config.import_timing = match given.import_time {
        ..0 => config.import_timing,
        0 => ImportTiming::Off,
        1 => ImportTiming::Loaded,
        _ => ImportTiming::All,
    };
    if given.show_ref_count > 0 && config.x_option("showrefcount").is_none() {
        config.x_options.push("showrefcount".into());
    }
    config.check_hash_based_pycs = string(&given.check_hash_pycs_mode)?.or(config.check_hash_based_pycs.take());
    let (encoding, errors) = config.stdio_encoding.split_once(':').unwrap_or((&config.stdio_encoding, ""));
    let (encoding, errors) = (
        string(&given.stdio_encoding)?.unwrap_or(encoding.into()),
        string(&given.stdio_errors)?.unwrap_or(errors.into()),
    );
    config.stdio_encoding = format!("{encoding}:{errors}");
    Ok(())
}

fn override_paths(given: &PyConfig, config: &mut Config) -> Outcome {
    let folders =
        |text: &WideText| Ok::<_, PyStatus>(text.to_os()?.map(|list| Vec::from_iter(std::env::split_paths(&list))));
    if let Some(mut homes) = folders(&given.home)?.map(Vec::into_iter) {
        (config.base_prefix, config.base_exec_prefix) = (homes.next().unwrap_or_default(), homes.next());
    }
    if let Some(prefix) = path(&given.base_prefix)?.or(path(&given.prefix)?) {
        config.base_prefix = prefix;
    }
    config.environment = path(&given.prefix)?.filter(|prefix| *prefix != config.base_prefix);
    config.base_exec_prefix = path(&given.base_exec_prefix)?.or(config.base_exec_prefix.take());
    config.search_path = folders(&given.pythonpath_env)?.unwrap_or(std::mem::take(&mut config.search_path));
    if given.module_search_paths_set != 0 {
        config.whole_path = Some(given.module_search_paths.to_os()?.into_iter().map(PathBuf::from).collect());
    }
    config.command = path(&given.executable)?.or(path(&given.program_name)?);
    config.base_executable = path(&given.base_executable)?;
    config.library = path(&given.stdlib_dir)?.unwrap_or_default();
    config.pycache_prefix = path(&given.pycache_prefix)?.or(config.pycache_prefix.take());
    config.platform_library_folder = string(&given.platlibdir)?.or(config.platform_library_folder.take());
    Ok(())
}

/// Reading the result again gives the same settings.
pub fn write(config: &Config, program: &Program, given: &mut PyConfig) {
    write_counterparts(config, given);
    given.parse_argv = if given.parse_argv == 1 { PARSED } else { given.parse_argv };
    (given.use_hash_seed, given.hash_seed) = (config.hash_seed.is_some().into(), config.hash_seed.unwrap_or(0).into());
    given.tracemalloc = config.tracemalloc_frames;
    given.import_time = config.import_timing as c_int;
    given.int_max_str_digits = config.int_max_str_digits.map_or(4300, |limit| limit as c_int);
    given.cpu_count = config.cpu_count.unwrap_or(UNSET);
    given.show_ref_count = config.x_option("showrefcount").is_some().into();
    given.check_hash_pycs_mode = Some(config.check_hash_based_pycs.as_deref().unwrap_or("default")).into();
    given.platlibdir = Some(config.platform_library_folder.as_deref().unwrap_or("lib")).into();
    given.pycache_prefix = config.pycache_prefix.as_ref().into();
    match program {
        Program::Command(source) => given.run_command = Some(source).into(),
        Program::Module(name) => given.run_module = Some(name).into(),
        Program::Path(path) => given.run_filename = Some(path).into(),
        Program::Input => {}
    }
}
