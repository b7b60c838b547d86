//! Reads `python`'s options and environment variables.

use crate::{Config, JitMode, Program, Tool};
use krait_modules_system::sys::{VERSION, banner};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

const USAGE: &str = "usage: krait [option] ... [-c cmd | -m mod | file | -] [arg] ...\n";
const HELP: &str = include_str!("help.txt");
const MIN_INT_MAX_STR_DIGITS: usize = 640;

/// What a command line asks for.
#[derive(Debug)]
pub enum Command {
    Run(Box<Config>, Program, Option<Tool>),
    /// Help, or the version.
    Print(String),
}

/// A command line or environment that makes no sense.
#[derive(Debug)]
pub struct Mistake {
    pub message: String,
    pub exit_status: i32,
}

fn bad_usage(problem: String) -> Mistake {
    Mistake { message: format!("{problem}\n{USAGE}Try `krait -h' for more information."), exit_status: 2 }
}

fn bad_setting(problem: &str) -> Mistake {
    Mistake { message: format!("Fatal Python error: {problem}"), exit_status: 1 }
}

/// Reads `arguments`, which start with the program's name, and the process's environment.
pub fn parse(arguments: Vec<OsString>) -> Result<Command, Mistake> {
    let mut config = Config {
        import_site: true,
        user_site: true,
        use_environment: true,
        write_bytecode: true,
        install_signal_handlers: true,
        unpack_library: true,
        original_argv: arguments.clone(),
        ..Config::default()
    };
    let (mut rest, mut program, mut version) = (arguments.into_iter().skip(1).peekable(), None, 0);
    let mut is_seed_random = false;
    let mut tool = None;
    while program.is_none()
        && let Some(argument) = rest.next_if(|argument| matches!(argument.as_bytes(), [b'-', _, ..]))
    {
        let mut letters = match argument.as_bytes() {
            b"--" => break,
            b"--help" | b"--help-env" | b"--help-xoptions" | b"--help-all" => &b"h"[..],
            b"--version" => b"V",
            b"--check-hash-based-pycs" => {
                let choice = rest.next().and_then(|choice| choice.into_string().ok());
                let problem = "--check-hash-based-pycs must be one of 'default', 'always', or 'never'";
                let choice = choice.filter(|choice| ["default", "always", "never"].contains(&choice.as_str()));
                config.check_hash_based_pycs = Some(choice.ok_or_else(|| bad_usage(problem.into()))?);
                continue;
            }
            _ if let Some(chosen) = Tool::parse(&argument, &mut rest) => match tool.replace(chosen.map_err(bad_usage)?)
            {
                Some(_) => return Err(bad_usage("Only one of --explain, --profile and --stack can be given".into())),
                None => continue,
            },
            [b'-', b'-', ..] => return Err(bad_usage(format!("Unknown option: {}", argument.display()))),
            short => &short[1..],
        };
        while let Some(letter) = letters.split_off_first().copied().map(char::from) {
            let mut operand = || match std::mem::take(&mut letters) {
                [] => rest.next().ok_or_else(|| bad_usage(format!("Argument expected for the -{letter} option"))),
                attached => Ok(OsStr::from_bytes(attached).to_owned()),
            };
            match letter {
                'c' => program = Some(("-c".into(), Program::Command(operand()?))),
                'm' => program = Some(("-m".into(), Program::Module(operand()?))),
                'W' => config.warning_options.push(operand()?),
                'X' => config.x_options.push(operand()?),
                'h' | '?' => return Ok(Command::Print(format!("{USAGE}{HELP}"))),
                'V' => version += 1,
                'R' => is_seed_random = true,
                flag => set_flag(&mut config, flag)?,
            }
        }
    }
    match (version, VERSION) {
        (0, _) => {}
        (1, [major, minor, micro]) => return Ok(Command::Print(format!("Python {major}.{minor}.{micro}\n"))),
        _ => return Ok(Command::Print(format!("Python {}\n", banner()))),
    }
    let (name, program) = program.unwrap_or_else(|| match rest.next() {
        Some(path) if path != "-" => (path.clone(), Program::Path(path.into())),
        name => (name.unwrap_or_default(), Program::Input),
    });
    config.argv = std::iter::once(name).chain(rest).collect();
    read_environment(&mut config)?;
    read_x_options(&mut config)?;
    config.hash_seed.take_if(|_| is_seed_random);
    Ok(Command::Run(config.into(), program, tool))
}

fn set_flag(config: &mut Config, flag: char) -> Result<(), Mistake> {
    let raise = |level: &mut u8| *level = level.saturating_add(1);
    match flag {
        'b' => raise(&mut config.bytes_warning),
        'B' => config.write_bytecode = false,
        'd' => raise(&mut config.debug),
        'E' => config.use_environment = false,
        'i' => [&mut config.inspect, &mut config.interactive].into_iter().for_each(raise),
        'I' => {
            (config.isolated, config.safe_path, config.use_environment, config.user_site) = (true, true, false, false)
        }
        'O' => raise(&mut config.optimize),
        'P' => config.safe_path = true,
        'q' => raise(&mut config.quiet),
        's' => config.user_site = false,
        'S' => config.import_site = false,
        't' => {}
        'u' => config.unbuffered = true,
        'v' => raise(&mut config.verbose),
        'x' => config.skip_first_line = true,
        _ => return Err(bad_usage(format!("Unknown option: -{flag}"))),
    }
    Ok(())
}

fn variable(config: &Config, name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| config.use_environment && !value.is_empty())
}

fn text_variable(config: &Config, name: &str) -> Option<String> {
    variable(config, name).map(|value| value.to_string_lossy().into())
}

fn read_environment(config: &mut Config) -> Result<(), Mistake> {
    let given = config.clone();
    let level = |name: &str| text_variable(&given, name).map_or(0, |level| level.parse().unwrap_or(1));
    config.debug = config.debug.max(level("PYTHONDEBUG"));
    config.inspect = config.inspect.max(level("PYTHONINSPECT"));
    config.optimize = config.optimize.max(level("PYTHONOPTIMIZE"));
    config.verbose = config.verbose.max(level("PYTHONVERBOSE"));
    config.write_bytecode &= level("PYTHONDONTWRITEBYTECODE") == 0;
    config.user_site &= level("PYTHONNOUSERSITE") == 0;
    config.unbuffered |= level("PYTHONUNBUFFERED") > 0;
    config.safe_path |= variable(&given, "PYTHONSAFEPATH").is_some();
    config.stdio_encoding = text_variable(&given, "PYTHONIOENCODING").unwrap_or_default();
    config.base_prefix = variable(&given, "PYTHONHOME").unwrap_or_default().into();
    if let Some(folders) = variable(&given, "PYTHONPATH") {
        let absolute = |folder| std::path::absolute(folder).or_else(|_| std::env::current_dir()).ok();
        config.search_path = std::env::split_paths(&folders).filter_map(absolute).collect();
    }
    if let Some(seed) = text_variable(&given, "PYTHONHASHSEED").filter(|seed| seed != "random") {
        let problem = "PYTHONHASHSEED must be \"random\" or an integer in range [0; 4294967295]";
        config.hash_seed = Some(seed.parse().map_err(|_| bad_setting(problem))?);
    }
    Ok(())
}

/// The settings that have both an `-X` option and a variable.
fn read_x_options(config: &mut Config) -> Result<(), Mistake> {
    let given = config.clone();
    let setting =
        |option: &str, name: &str| given.x_option(option).map(str::to_owned).or_else(|| text_variable(&given, name));
    config.dev_mode = setting("dev", "PYTHONDEVMODE").is_some();
    config.omit_columns = setting("no_debug_ranges", "PYTHONNODEBUGRANGES").is_some();
    config.faulthandler = config.dev_mode || setting("faulthandler", "PYTHONFAULTHANDLER").is_some();
    config.warn_default_encoding = setting("warn_default_encoding", "PYTHONWARNDEFAULTENCODING").is_some();
    config.pycache_prefix =
        setting("pycache_prefix", "PYTHONPYCACHEPREFIX").filter(|path| !path.is_empty()).map(Into::into);
    config.utf8_mode = match setting("utf8", "PYTHONUTF8").as_deref() {
        None => krait_modules_os::locale::is_unset(),
        Some("" | "1") => true,
        Some("0") => false,
        Some(_) => return Err(bad_setting("invalid -X utf8 option value")),
    };
    if let Some(limit) = setting("int_max_str_digits", "PYTHONINTMAXSTRDIGITS") {
        let limit = limit.parse().ok().filter(|&limit| limit == 0 || limit >= MIN_INT_MAX_STR_DIGITS);
        let problem = "int_max_str_digits: invalid limit; must be >= 640 or 0 for unlimited.";
        config.int_max_str_digits = Some(limit.ok_or_else(|| bad_setting(problem))?);
    }
    // The JIT changes no result, so its variable also reaches the interpreters that a test isolates.
    config.jit = match given.x_option("jit").map(str::to_owned).or_else(|| std::env::var("KRAIT_JIT").ok()).as_deref() {
        None | Some("" | "on") => JitMode::On,
        Some("off") => JitMode::Off,
        Some("stress") => JitMode::Stress,
        Some("stats") => JitMode::Stats,
        Some(_) => return Err(bad_setting("-X jit and KRAIT_JIT must be on, off, stress or stats")),
    };
    let inherited = text_variable(&given, "PYTHONWARNINGS").unwrap_or_default();
    let earlier =
        config.dev_mode.then_some("default").into_iter().chain(inherited.split(',').filter(|part| !part.is_empty()));
    config.warning_options.splice(..0, earlier.map(Into::into));
    config.warning_options.extend(match config.bytes_warning {
        0 => None,
        1 => Some("default::BytesWarning".into()),
        _ => Some("error::BytesWarning".into()),
    });
    Ok(())
}
