//! The system's threads and their storage, which need no interpreter.

use crate::boundary::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const LEAST_STACK_SIZE: usize = 32 << 10;

static STACK_SIZE: AtomicUsize = AtomicUsize::new(0);

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_init_thread() {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_start_new_thread(
    body: unsafe extern "C" fn(*mut c_void),
    argument: *mut c_void,
) -> u64 {
    // No Rust frame may lie below the body, which can end its thread by unwinding.
    let body =
        std::mem::transmute::<unsafe extern "C" fn(*mut c_void), extern "C" fn(*mut c_void) -> *mut c_void>(body);
    let (mut thread, mut attributes) = (0, std::mem::zeroed());
    libc::pthread_attr_init(&mut attributes);
    libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
    if let size @ 1.. = PyThread_get_stacksize() {
        libc::pthread_attr_setstacksize(&mut attributes, size);
    }
    let status = libc::pthread_create(&mut thread, &attributes, body, argument);
    libc::pthread_attr_destroy(&mut attributes);
    if status == 0 { thread } else { u64::MAX }
}

/// It leaves no frame of its own to unwind.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_exit_thread() -> ! {
    std::arch::naked_asm!(
        cfg_select! {
            target_arch = "x86_64" => "xor edi, edi; jmp qword ptr [rip + {}@GOTPCREL]",
            target_arch = "aarch64" => "mov x0, 0; b {}",
        },
        sym libc::pthread_exit,
    )
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_get_thread_ident() -> u64 {
    krait_runtime::threads::current_ident()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_get_thread_native_id() -> u64 {
    libc::gettid() as u64
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_get_stacksize() -> usize {
    STACK_SIZE.load(Relaxed)
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_set_stacksize(size: usize) -> c_int {
    if (1..LEAST_STACK_SIZE).contains(&size) {
        return -1;
    }
    STACK_SIZE.store(size, Relaxed);
    0
}

#[repr(C)]
#[derive(Default)]
#[allow(non_camel_case_types)]
pub struct Py_tss_t {
    _is_initialized: c_int,
    _key: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn PyThread_tss_alloc() -> *mut Py_tss_t {
    Box::into_raw(Box::default())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_free(key: *mut Py_tss_t) {
    if !key.is_null() {
        PyThread_tss_delete(key);
        drop(Box::from_raw(key));
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_is_created(key: *mut Py_tss_t) -> c_int {
    (*key)._is_initialized
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_create(key: *mut Py_tss_t) -> c_int {
    if (*key)._is_initialized == 0 && libc::pthread_key_create(&mut (*key)._key, None) != 0 {
        return -1;
    }
    (*key)._is_initialized = 1;
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_delete(key: *mut Py_tss_t) {
    if std::mem::take(&mut (*key)._is_initialized) != 0 {
        libc::pthread_key_delete((*key)._key);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_set(key: *mut Py_tss_t, value: *mut c_void) -> c_int {
    PyThread_set_key_value((*key)._key.cast_signed(), value)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_tss_get(key: *mut Py_tss_t) -> *mut c_void {
    libc::pthread_getspecific((*key)._key)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_create_key() -> c_int {
    let mut key = 0;
    if libc::pthread_key_create(&mut key, None) == 0 { key.cast_signed() } else { -1 }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_delete_key(key: c_int) {
    libc::pthread_key_delete(key.cast_unsigned());
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_set_key_value(key: c_int, value: *mut c_void) -> c_int {
    -c_int::from(libc::pthread_setspecific(key.cast_unsigned(), value) != 0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_get_key_value(key: c_int) -> *mut c_void {
    libc::pthread_getspecific(key.cast_unsigned())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyThread_delete_key_value(key: c_int) {
    PyThread_set_key_value(key, null_mut());
}

/// The system's keys survive a fork.
#[unsafe(no_mangle)]
pub extern "C" fn PyThread_ReInitTLS() {}

c_api! { vm =>
    fn PyThread_GetInfo() -> Value { vm.import_from("sys", "thread_info") }
}
