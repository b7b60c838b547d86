//! Finds the executable, its virtual environment and the folder of the standard library.

use crate::Config;
use std::env;
use std::path::{Path, PathBuf};

const LIBRARY_FOLDER: &str = "lib/python3.14";

/// The path that the program was started by. Links are kept, since one may be what places it in an environment.
fn executable(config: &Config) -> Option<PathBuf> {
    let Some(command) = config.original_argv.first().map(Path::new) else { return env::current_exe().ok() };
    let found = if command.components().count() > 1 {
        Some(command.to_owned())
    } else {
        let folders = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&folders).map(|folder| folder.join(command)).find(|candidate| candidate.is_file())
    };
    found.and_then(|path| std::path::absolute(path).ok()).or_else(|| env::current_exe().ok())
}

fn user_data_folder() -> PathBuf {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    chosen.unwrap_or_else(|| env::home_dir().unwrap_or_else(|| "/nonexistent".into()).join(".local/share"))
}

/// Fills in the paths that `config` leaves empty.
pub fn locate(config: &mut Config) {
    let is_unset = |path: &Path| path.as_os_str().is_empty();
    if is_unset(&config.executable) {
        config.executable = executable(config).unwrap_or_default();
        let mut folders = config.executable.ancestors().skip(1).take(2);
        config.environment = folders.find(|folder| folder.join("pyvenv.cfg").is_file()).map(Path::to_owned);
    }
    let has_library = |prefix: &PathBuf| prefix.join(LIBRARY_FOLDER).join("README.txt").is_file();
    if is_unset(&config.base_prefix) {
        let beside = env::current_exe().ok().and_then(|path| Some(path.parent()?.parent()?.to_owned()));
        config.base_prefix = beside.filter(has_library).unwrap_or_else(|| user_data_folder().join("krait"));
    }
    if is_unset(&config.library) {
        // Each version of the library is unpacked to a folder of its own, so that builds can share a prefix.
        config.library = config.base_prefix.join(match has_library(&config.base_prefix) {
            true => LIBRARY_FOLDER.into(),
            false => format!("lib/krait-{}", krait_stdlib::CONTENT_HASH),
        });
    }
}
