//! What Krait leaves out of its source of the library, and how it applies the changes in `fixes/`.
//!
//! Each file there is TOML with an array `fix`, whose keys are those of [`Fix`].

use crate::Files;
use std::{error::Error, fs, path::Path};
use toml::{Table, Value};

/// Files and folders that are not shipped.
pub const EXCLUDED: &[&str] = &[
    "README.md",
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
    "idlelib",
    "test",
    "tkinter",
    "turtle.py",
    "turtledemo",
];

struct Fix<'a> {
    path: &'a str,
    /// Must occur exactly once, so that an upgrade of the library can neither drop a fix nor move it unnoticed.
    replace: &'a str,
    /// Extends the replaced text to the end of the next occurrence of this.
    through: &'a str,
    with: &'a str,
}

pub fn apply_all(folder: &Path, files: &mut Files) -> Result<(), Box<dyn Error>> {
    let mut lists = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    lists.sort();
    for list in lists {
        apply_list(&list, files).map_err(|error| format!("{}: {error}", list.display()))?;
    }
    Ok(())
}

fn apply_list(list: &Path, files: &mut Files) -> Result<(), Box<dyn Error>> {
    let table: Table = fs::read_to_string(list)?.parse()?;
    for entry in table.get("fix").and_then(Value::as_array).ok_or("no [[fix]]")? {
        let text = |key| entry.get(key).and_then(Value::as_str).ok_or(format!("a fix has no `{key}`"));
        let through = text("through").unwrap_or_default();
        Fix { path: text("path")?, replace: text("replace")?, through, with: text("with")? }.apply(files)?;
    }
    Ok(())
}

impl Fix<'_> {
    fn apply(&self, files: &mut Files) -> Result<(), Box<dyn Error>> {
        let Self { path, replace, through, with } = *self;
        let file = files.get_mut(path).ok_or(format!("the library has no {path}"))?;
        let source = str::from_utf8(file)?;
        let places = Vec::from_iter(source.match_indices(replace));
        let [(start, _)] = places[..] else {
            return Err(format!("{path} has {replace:?} {} times, not once", places.len()).into());
        };
        let rest = start + replace.len();
        let gap = source[rest..].find(through).ok_or(format!("{path} has no {through:?} after {replace:?}"))?;
        file.splice(start..rest + gap + through.len(), with.bytes());
        Ok(())
    }
}
