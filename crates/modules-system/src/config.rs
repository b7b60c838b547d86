//! An interpreter's settings.

use krait_runtime::prelude::*;
use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::PathBuf;

/// What the command line and the environment can choose. The default suits a host program: it reads no variables,
/// installs no signal handlers and writes no files.
#[derive(Clone, Debug, Default)]
pub struct Config {
    pub argv: Vec<OsString>,
    pub original_argv: Vec<OsString>,
    pub executable: PathBuf,
    /// The installation. Its `lib/python3.14` holds `site-packages`.
    pub base_prefix: PathBuf,
    /// The virtual environment, if there is one.
    pub environment: Option<PathBuf>,
    /// Where the standard library's files are, or appear to be.
    pub library: PathBuf,
    /// Whether to write the library's files to `library` when a program first imports from it.
    pub unpack_library: bool,
    /// Folders that are searched for modules before the standard library.
    pub search_path: Vec<PathBuf>,
    pub pycache_prefix: Option<PathBuf>,
    pub warning_options: Vec<OsString>,
    pub x_options: Vec<OsString>,
    pub import_site: bool,
    pub user_site: bool,
    pub use_environment: bool,
    pub isolated: bool,
    pub safe_path: bool,
    pub write_bytecode: bool,
    pub install_signal_handlers: bool,
    pub unbuffered: bool,
    /// `encoding:errors` for the standard streams; either may be empty.
    pub stdio_encoding: String,
    pub utf8_mode: bool,
    pub dev_mode: bool,
    pub faulthandler: bool,
    pub warn_default_encoding: bool,
    /// `None` chooses one at random.
    pub hash_seed: Option<u32>,
    pub int_max_str_digits: Option<usize>,
    pub check_hash_based_pycs: Option<String>,
    pub skip_first_line: bool,
    /// Code keeps no columns, so tracebacks show no carets.
    pub omit_columns: bool,
    pub jit: JitMode,
    pub optimize: u8,
    pub bytes_warning: u8,
    pub debug: u8,
    pub inspect: u8,
    pub interactive: u8,
    pub quiet: u8,
    pub verbose: u8,
}

/// Whether and how hot code is compiled to machine code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JitMode {
    #[default]
    On,
    Off,
    /// Compile almost at once, and force deoptimisations.
    Stress,
    /// On, with a report at exit.
    Stats,
}

impl Config {
    /// Makes these the interpreter's settings, unless it has some.
    pub fn install(self, vm: &Vm) {
        _ = vm.state::<OnceCell<Self>>().set(self);
    }

    pub fn of(vm: &Vm) -> &Self {
        vm.state::<OnceCell<Self>>().get_or_init(Self::default)
    }

    /// The last `-X name` or `-X name=value`, with an empty value for the first form.
    pub fn x_option(&self, name: &str) -> Option<&str> {
        self.x_options.iter().rev().find_map(|option| match option.to_str()?.strip_prefix(name)? {
            "" => Some(""),
            rest => rest.strip_prefix('='),
        })
    }
}
