//! Compiles the library and packs it in the layout that `src/lib.rs` describes.

mod fixes;

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    error::Error,
    fs,
    path::Path,
    thread,
};

use krait_syntax::{Mode, WarningOutcome};

type Files = BTreeMap<String, Vec<u8>>;

/// The standard modules that have no file here. Tools that sort or check imports expect those of every platform.
const OTHER_MODULES: &str = "_curses _curses_panel _dbm _frozen_importlib _frozen_importlib_external _gdbm \
    _overlapped _remote_debugging _scproxy _tkinter _winapi _wmi curses \
    idlelib msvcrt nt tkinter turtle turtledemo winreg winsound";

/// What `-c pass` imports.
const START_UP: &str = "importlib/_bootstrap.py importlib/_bootstrap_external.py zipimport.py site.py \
    _sitebuiltins.py stat.py genericpath.py posixpath.py linecache.py";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=lib");
    println!("cargo::rerun-if-changed=fixes");
    let mut files = Files::new();
    read_folder(Path::new(rustpython_pylib::LIB_PATH), "", &mut files)?;
    fixes::apply_all(Path::new("fixes"), &mut files)?;
    read_folder(Path::new("lib"), "", &mut files)?;

    println!("cargo::rustc-env=KRAIT_STDLIB_MODULES={}", module_names(&files));
    let files = Vec::from_iter(files);
    let share = files.len().div_ceil(thread::available_parallelism()?.get());
    let compiled = thread::scope(|scope| {
        let compile_all =
            |files: &[(String, Vec<u8>)]| Vec::from_iter(files.iter().map(|(path, source)| compile(path, source)));
        let workers = Vec::from_iter(files.chunks(share).map(|files| scope.spawn(move || compile_all(files))));
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("the compiler panicked"))
            .collect::<Result<Vec<_>, _>>()
    })?;

    let paths = files.iter().map(|(path, _)| path.as_bytes());
    let items = paths.chain(compiled.iter().map(Vec::as_slice)).chain(files.iter().map(|(_, source)| &source[..]));
    let starts_up = |(path, _): &(String, _)| START_UP.split(' ').any(|listed| listed == path);
    let is_early = |number: usize| number < files.len() || files.get(number - files.len()).is_some_and(starts_up);
    let (early, late): (Vec<_>, Vec<_>) = items.enumerate().partition(|&(number, _)| is_early(number));
    let (mut bounds, mut data) = (vec![[0; 2]; 3 * files.len()], Vec::new());
    for &(number, item) in early.iter().chain(&late) {
        bounds[number] = [u32::try_from(data.len())?, u32::try_from(data.len() + item.len())?];
        data.extend_from_slice(item);
    }
    let blob = Vec::from_iter(bounds.as_flattened().iter().flat_map(|offset| offset.to_le_bytes()).chain(data));
    println!("cargo::rustc-env=KRAIT_STDLIB_HASH={:016x}", xxhash_rust::xxh3::xxh3_64(&blob));
    let out = env::var("OUT_DIR")?;
    fs::write(format!("{out}/file_count.rs"), files.len().to_string())?;
    fs::write(format!("{out}/start_up_end.rs"), bounds[late[0].0][0].to_string())?;
    Ok(fs::write(format!("{out}/library.bin"), blob)?)
}

fn module_names(files: &Files) -> String {
    let names = files.keys().filter(|path| path.ends_with(".py")).filter_map(|path| path.split(['/', '.']).next());
    let names = names.filter(|name| !name.contains("hello__") && !name.starts_with("_sysconfigdata"));
    Vec::from_iter(BTreeSet::from_iter(names.chain(OTHER_MODULES.split(' ')))).join(" ")
}

fn read_folder(folder: &Path, prefix: &str, files: &mut Files) -> std::io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().display());
        if fixes::EXCLUDED.contains(&&*path) || entry.file_name() == "__pycache__" {
            continue;
        } else if entry.file_type()?.is_dir() {
            read_folder(&entry.path(), &format!("{path}/"), files)?;
        } else {
            files.insert(path, fs::read(entry.path())?);
        }
    }
    Ok(())
}

/// Empty for a data file.
fn compile(path: &str, source: &[u8]) -> Result<Vec<u8>, String> {
    let Some(module) = path.strip_suffix(".py") else { return Ok(Vec::new()) };
    let module = module.strip_suffix("/__init__").unwrap_or(module).replace('/', ".");
    let options =
        krait_compiler::Options { filename: format!("<frozen {module}>").as_str().into(), ..Default::default() };
    let source = str::from_utf8(source).map_err(|error| format!("{path}: {error}"))?;
    let code = krait_compiler::compile_source(source, Mode::Exec, &options, &mut |_| WarningOutcome::Escalate);
    code.map(|code| krait_bytecode::marshal::dump_deferring_functions(&code))
        .map_err(|error| format!("{path}: {error}"))
}
