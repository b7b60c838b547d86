//! Reads `python`'s options.

use crate::{Config, Limits, Program, Tool, bundle, environment};
use krait_modules_system::sys::{VERSION, banner};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

const USAGE: &str = "usage: krait [option] ... [-c cmd | -m mod | file | -] [arg] ...\n";
const HELP: &str = include_str!("help.txt");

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

/// Reads `arguments`, which start with the program's name, and the process's environment.
pub fn parse(arguments: Vec<OsString>) -> Result<Command, Mistake> {
    let arguments = if bundle::is_present() { bundle::command_line(arguments) } else { arguments };
    let mut config = Config {
        import_site: true,
        user_site: true,
        use_environment: true,
        write_bytecode: true,
        install_signal_handlers: true,
        unpack_library: !bundle::is_present(),
        executable: bundle::is_present().then(|| std::env::current_exe().ok()).flatten().unwrap_or_default(),
        original_argv: arguments.clone(),
        ..Config::default()
    };
    Ok(match read_options(&mut config, arguments)? {
        Options::Print(text) => Command::Print(text),
        Options::Run { program, tool, is_seed_random } => {
            environment::read(&mut config, is_seed_random)?;
            Command::Run(config.into(), program, tool)
        }
    })
}

/// What the options say apart from settings.
pub(crate) enum Options {
    Run { program: Program, tool: Option<Tool>, is_seed_random: bool },
    Print(String),
}

pub(crate) fn read_options(config: &mut Config, arguments: Vec<OsString>) -> Result<Options, Mistake> {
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
            b"--build" => {
                (program, config.safe_path) =
                    (Some(("--build".into(), Program::Command(bundle::BUILDER.into()))), true);
                break;
            }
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
                'h' | '?' => return Ok(Options::Print(format!("{USAGE}{HELP}"))),
                'V' => version += 1,
                'R' => is_seed_random = true,
                flag => set_flag(config, flag)?,
            }
        }
    }
    match (version, VERSION) {
        (0, _) => {}
        (1, [major, minor, micro]) => return Ok(Options::Print(format!("Python {major}.{minor}.{micro}\n"))),
        _ => return Ok(Options::Print(format!("Python {}\n", banner()))),
    }
    let (name, program) = program.unwrap_or_else(|| match rest.next() {
        Some(path) if path != "-" => (path.clone(), Program::Path(path.into())),
        name => (name.unwrap_or_default(), Program::Input),
    });
    config.argv = std::iter::once(name).chain(rest).collect();
    Ok(Options::Run { program, tool, is_seed_random })
}

/// The limits that `-X timeout` and `-X max-memory` ask for.
pub fn limits(config: &Config) -> Result<Limits, Mistake> {
    let mut limits = Limits::new();
    if let Some(seconds) = config.x_option("timeout") {
        let time = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let problem = || bad_usage("-X timeout needs a positive number of seconds, as in -X timeout=2.5".into());
        limits = limits.timeout(time.filter(|time| !time.is_zero()).ok_or_else(problem)?);
    }
    if let Some(size) = config.x_option("max-memory") {
        let problem = || bad_usage("-X max-memory needs a size in bytes, K, M or G, as in -X max-memory=64M".into());
        limits = limits.memory(bytes_in(size).ok_or_else(problem)?);
    }
    Ok(limits)
}

fn bytes_in(size: &str) -> Option<usize> {
    let number = size.trim_end_matches(char::is_alphabetic);
    let shift = match size[number.len()..].to_ascii_uppercase().as_str() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        _ => return None,
    };
    Some((number.parse::<f64>().ok()? * f64::from(1 << shift)) as usize).filter(|&bytes| bytes > 0)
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
