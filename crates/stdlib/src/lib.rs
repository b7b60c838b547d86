//! The standard library, embedded as source and as marshalled code. Files in this crate's `lib` folder are added to it.
//!
//! It is one blob without pointers, so loading the executable does no work for it. A table of 32-bit offsets comes first,
//! with the start and the end of each file's path, code and source, in the order of the paths. The paths follow, then the
//! code that start-up runs, then all other code, and last the source, so that start-up and importing touch few pages.

static BLOB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/library.bin"));
const FILES: usize = include!(concat!(env!("OUT_DIR"), "/file_count.rs"));
const START_UP_END: usize = include!(concat!(env!("OUT_DIR"), "/start_up_end.rs"));

/// Sixteen hexadecimal digits that change whenever any file or its code does.
pub const CONTENT_HASH: &str = env!("KRAIT_STDLIB_HASH");

/// The public top-level modules and packages, with a space between each two.
pub const MODULE_NAMES: &str = env!("KRAIT_STDLIB_MODULES");

/// A file of the library.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Relative to the library's folder, with `/` between parts: `json/__init__.py`.
    pub path: &'static str,
    pub source: &'static [u8],
    /// Marshalled code with no `.pyc` header, or nothing for a data file. Its file name is `<frozen json>`, which
    /// the import system replaces.
    pub code: &'static [u8],
}

const TABLE_SIZE: usize = 3 * FILES * size_of::<[u32; 2]>();

fn item(number: usize) -> &'static [u8] {
    let (table, data) = BLOB.split_at(TABLE_SIZE);
    let offset = |number: usize| u32::from_le_bytes(table.as_chunks().0[number]) as usize;
    &data[offset(2 * number)..offset(2 * number + 1)]
}

fn entry(number: usize) -> Entry {
    let path = str::from_utf8(item(number)).expect("paths are packed from strings");
    Entry { path, code: item(FILES + number), source: item(2 * FILES + number) }
}

/// The files whose paths begin with `prefix`, in sorted order.
pub fn starting_with(prefix: &str) -> impl Iterator<Item = Entry> {
    let (mut low, mut high) = (0, FILES);
    while low < high {
        let middle = low.midpoint(high);
        if item(middle) < prefix.as_bytes() { low = middle + 1 } else { high = middle }
    }
    (low..FILES).map(entry).take_while(move |entry| entry.path.starts_with(prefix))
}

pub fn find(path: &str) -> Option<Entry> {
    starting_with(path).next().filter(|entry| entry.path == path)
}

/// All the source, and all the code but start-up's.
pub fn later_contents() -> &'static [u8] {
    &BLOB[TABLE_SIZE + START_UP_END..]
}

/// Every file, in sorted order.
pub fn files() -> impl Iterator<Item = Entry> {
    starting_with("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_found_and_only_modules_have_code() {
        for file in files() {
            assert_eq!(find(file.path).map(|found| found.source), Some(file.source));
            assert_eq!(file.code.is_empty(), !file.path.ends_with(".py"), "{}", file.path);
        }
        assert!(find("PSF-LICENSE").is_some());
        assert!(["json", "tkinter/__init__.py", "zzz", ""].into_iter().all(|path| find(path).is_none()));
    }

    #[test]
    fn fixes_are_applied() {
        for path in ["site.py", "sysconfig/__init__.py", "platform.py", "unittest/__init__.py", "json/decoder.py"] {
            let source = String::from_utf8_lossy(find(path).unwrap().source).to_lowercase();
            assert!(!source.contains("rustpython"), "{path}");
        }
    }
}
