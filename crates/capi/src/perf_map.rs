//! The file in which Linux's `perf` finds the names of generated code.

use crate::boundary::*;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The file is named after the process, so the process has only one.
fn map() -> MutexGuard<'static, Option<File>> {
    static MAP: Mutex<Option<File>> = Mutex::new(None);
    MAP.lock().unwrap_or_else(PoisonError::into_inner)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyUnstable_PerfMapState_Init() -> c_int {
    let (mut map, path) = (map(), format!("/tmp/perf-{}.map", std::process::id()));
    if map.is_none() {
        *map = File::options().append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(path).ok();
    }
    -c_int::from(map.is_none())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyUnstable_WritePerfMapEntry(code: *const c_void, size: u32, name: *const c_char) -> c_int {
    PyUnstable_PerfMapState_Init();
    let line = format!("{:x} {size:x} {}\n", code.addr(), CStr::from_ptr(name).to_string_lossy());
    -c_int::from(map().as_mut().is_none_or(|file| file.write_all(line.as_bytes()).is_err()))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyUnstable_PerfMapState_Fini() {
    *map() = None;
}
