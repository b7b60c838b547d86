//! Finds the executable, its virtual environment and the folder of the standard library.

use crate::Config;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

pub const LIBRARY_FOLDER: &str = "lib/python3.14";
const LIBRARY_ARCHIVE: &str = "lib/python314.zip";

/// What `os.path.abspath` gives.
pub fn normalised(path: &Path) -> Option<PathBuf> {
    let mut result = if path.is_absolute() { PathBuf::new() } else { env::current_dir().ok()? };
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = result.pop(),
            name => result.push(name),
        }
    }
    Some(result)
}

/// The path that the program was started by. Links are kept, since one may be what places it in an environment.
fn executable(config: &Config) -> Option<PathBuf> {
    if config.command.is_none() && config.original_argv.is_empty() {
        return env::current_exe().ok();
    }
    let command = config.program_name();
    let found = if command.components().count() > 1 {
        Some(command.to_owned())
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(command)).find(|candidate| candidate.is_file())
    };
    found.and_then(|path| normalised(&path)).or_else(|| env::current_exe().ok())
}

fn user_data_folder() -> PathBuf {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    chosen.unwrap_or_else(|| env::home_dir().unwrap_or_else(|| "/nonexistent".into()).join(".local/share"))
}

/// The lines of a settings file, trimmed.
fn lines(contents: &[u8]) -> impl Iterator<Item = &[u8]> {
    contents
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(contents)
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii)
}

/// The executable that an environment's own is a link to, or a copy of.
fn base_executable(executable: &Path, environment: &Path) -> Option<PathBuf> {
    if executable.is_symlink()
        && let Some(target) = executable.canonicalize().ok().filter(|target| !target.starts_with(environment))
    {
        return Some(target);
    }
    let settings = fs::read(environment.join("pyvenv.cfg")).ok()?;
    let setting = |wanted: &str| {
        lines(&settings).find_map(|line| {
            let (key, value) = line.split_at(line.iter().position(|&byte| byte == b'=')?);
            let path = Path::new(OsStr::from_bytes(value[1..].trim_ascii()));
            key.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes()).then_some(path)
        })
    };
    let in_home = || Some(setting("home")?.join(executable.file_name()?));
    let base = setting("executable").map(Path::to_owned).or_else(in_home).filter(|path| path.is_file())?;
    // Krait's wheel puts the executable into an environment that another Python has made.
    let is_guest = executable.ends_with("krait") && !base.ends_with("krait");
    (!is_guest).then_some(base)
}

/// A `._pth` file beside the executable gives the whole of `sys.path`, and isolates the interpreter.
fn obey_path_file(config: &mut Config) {
    let Ok(contents) = fs::read(config.executable.with_added_extension("_pth")) else { return };
    let folder = config.executable.parent().unwrap_or(Path::new("/")).to_owned();
    (config.isolated, config.safe_path, config.use_environment, config.import_site) = (true, true, false, false);
    let mut path = Vec::new();
    for line in lines(&contents).filter_map(|line| line.split(|&byte| byte == b'#').next()) {
        match line.trim_ascii() {
            b"" => {}
            b"import site" => config.import_site = true,
            line if line.starts_with(b"import ") => {
                krait_runtime::complain!("Warning: unsupported 'import' line in ._pth file")
            }
            line => path.extend(normalised(&folder.join(OsStr::from_bytes(line)))),
        }
    }
    (config.whole_path, config.base_prefix) = (Some(path), folder);
}

/// Fills in the paths that `config` leaves empty.
pub fn locate(config: &mut Config) {
    let is_unset = |path: &Path| path.as_os_str().is_empty();
    let is_environment = |folder: &Path| folder.join("pyvenv.cfg").is_file();
    if is_unset(&config.executable) {
        config.executable = executable(config).unwrap_or_default();
        let mut folders = config.executable.ancestors().skip(1).take(2).filter(|_| is_unset(&config.base_prefix));
        if let Some(root) = folders.find(|folder| is_environment(folder)) {
            config.base_executable = base_executable(&config.executable, root);
            config.environment = Some(root.to_owned());
        }
    }
    let has_library = |prefix: &PathBuf| prefix.join(LIBRARY_FOLDER).join("README.txt").is_file();
    if is_unset(&config.base_prefix) {
        let program = config.base_executable.clone().or_else(|| env::current_exe().ok());
        let beside = program.as_ref().and_then(|path| Some(path.parent()?.parent()?.to_owned()));
        // Tools look for the base of an environment in its prefix, so a guest has to be the base.
        let has_guest = |prefix: &PathBuf| program == Some(prefix.join("bin/krait")) && is_environment(prefix);
        let beside = beside.filter(|prefix| has_library(prefix) || has_guest(prefix));
        config.base_prefix = beside.unwrap_or_else(|| user_data_folder().join("krait"));
    }
    if is_unset(&config.library) && has_library(&config.base_prefix) {
        config.search_path.push(config.base_prefix.join(LIBRARY_ARCHIVE));
        config.library = config.base_prefix.join(LIBRARY_FOLDER);
    } else if is_unset(&config.library) {
        // Each version of the library is unpacked to a folder of its own, so that builds can share a prefix.
        config.library = config.base_prefix.join(format!("lib/krait-{}", krait_stdlib::CONTENT_HASH));
    }
    if !config.original_argv.is_empty() {
        obey_path_file(config);
    }
}
