//! Signals, forking, paths, and the bytes of the command line.

use crate::allocators::{PyMem_Malloc, PyMem_RawMalloc};
use crate::boundary::*;
use crate::c_data::store;
use krait_modules_system::{fork, signal};
use libc::sighandler_t;

/// The lone surrogates that stand for undecodable bytes are those bytes plus this.
const ESCAPE_BASE: u32 = 0xdc00;

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_getsig(number: c_int) -> sighandler_t {
    signal::disposition(number).map_or(libc::SIG_ERR, |action| action.sa_sigaction)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_setsig(number: c_int, handler: sighandler_t) -> sighandler_t {
    signal::set_disposition(number, handler).map_or(libc::SIG_ERR, |old| old.sa_sigaction)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyErr_SetInterrupt() {
    signal::trip(libc::SIGINT);
}

#[unsafe(no_mangle)]
pub extern "C" fn PyErr_SetInterruptEx(number: c_int) -> c_int {
    -c_int::from(!signal::trip(number))
}

#[unsafe(no_mangle)]
pub extern "C" fn PyOS_InterruptOccurred() -> c_int {
    signal::take_pending(libc::SIGINT).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn PySignal_SetWakeupFd(descriptor: c_int) -> c_int {
    signal::replace_wakeup_descriptor(descriptor.max(-1))
}

unsafe fn copied_into<T: Copy>(allocate: unsafe extern "C" fn(usize) -> *mut c_void, units: &[T]) -> *mut T {
    let block = allocate(size_of_val(units)).cast::<T>();
    if !block.is_null() {
        block.copy_from_nonoverlapping(units.as_ptr(), units.len());
    }
    block
}

/// It is called before there is an interpreter to know the locale, and so takes the bytes for UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_DecodeLocale(text: *const c_char, length: *mut usize) -> *mut u32 {
    let chunks = CStr::from_ptr(text).to_bytes_with_nul().utf8_chunks();
    let codes = Vec::from_iter(chunks.flat_map(|chunk| {
        chunk.valid().chars().map(u32::from).chain(chunk.invalid().iter().map(|&byte| ESCAPE_BASE + u32::from(byte)))
    }));
    let block = copied_into(PyMem_RawMalloc, &codes);
    store(length, if block.is_null() { usize::MAX } else { codes.len() - 1 });
    block
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_EncodeLocale(text: *const u32, error_position: *mut usize) -> *mut c_char {
    let mut bytes = Vec::new();
    store(error_position, usize::MAX);
    for (position, &code) in entries(text, |&code| code == 0).enumerate() {
        match (char::from_u32(code), code.wrapping_sub(ESCAPE_BASE)) {
            (Some(character), _) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
            (None, byte @ 0x80..=0xff) => bytes.push(byte as u8),
            _ => {
                store(error_position, position);
                return null_mut();
            }
        }
    }
    bytes.push(0);
    copied_into(PyMem_Malloc, &bytes).cast()
}

c_api! { vm =>
    fn PyOS_FSPath(path: Arg) -> Value { vm.fspath(&path) }
    fn PyOS_BeforeFork() -> () { fork::prepare(vm) }

    fn PyOS_AfterFork_Parent() -> () {
        fork::resume(vm, false);
        Ok(())
    }

    fn PyOS_AfterFork_Child() -> () {
        fork::resume(vm, true);
        Ok(())
    }

    fn PyOS_AfterFork() -> c_int { Ok(PyOS_AfterFork_Child()) }
}
