//! OpenSSL's calls out of a connection, which all go to the [`Host`] of the operation in progress.

use super::c_bytes;
use foreign_types::ForeignTypeRef;
use openssl::ssl::{NameType, SslRef};
use openssl_sys::{self as ffi, BIO, SSL};
use std::cell::Cell;
use std::ffi::{c_char, c_int, c_long, c_uint, c_void};
use std::sync::OnceLock;
use std::{ptr, slice};

pub enum Transfer {
    /// Reading no bytes means that the peer has gone.
    Done(usize),
    WouldBlock,
    Failed(c_int),
}

/// What a connection needs from its surroundings.
pub trait Host {
    fn receive(&self, space: &mut [u8]) -> Transfer;

    fn send(&self, bytes: &[u8]) -> Transfer;

    /// A client has asked for a host, or for none. The error is an alert to end the handshake with.
    fn server_name(&self, name: Option<&[u8]>) -> Result<(), c_int>;

    /// Picks from a run of names, each after its length.
    fn choose_protocol<'a>(&self, offered: &'a [u8]) -> Option<&'a [u8]>;

    fn secret(&self, line: &[u8]);

    fn message(&self, is_outgoing: bool, version: c_int, content_type: c_int, bytes: &[u8]);

    /// A client's identity and pre-shared key.
    fn client_key(&self, hint: Option<&[u8]>) -> Option<(Vec<u8>, Vec<u8>)>;

    fn server_key(&self, identity: Option<&[u8]>) -> Option<Vec<u8>>;
}

/// One call into OpenSSL. The connection and its BIO point to this for as long as that call lasts, and OpenSSL calls
/// out at no other time.
pub(super) struct Operation<'a> {
    pub host: &'a dyn Host,
    pub errno: Cell<c_int>,
    pub is_at_end: Cell<bool>,
}

/// The slot that OpenSSL reserves for an application's pointer.
pub(super) const OPERATION_SLOT: c_int = 0;

/// # Safety
/// OpenSSL has passed `ssl` to the callback that is running.
unsafe fn host<'a>(ssl: *const SSL) -> Option<&'a dyn Host> {
    // SAFETY: the slot is null or holds the operation in progress.
    unsafe { ffi::SSL_get_ex_data(ssl, OPERATION_SLOT).cast::<Operation>().as_ref() }.map(|operation| operation.host)
}

/// The kind of BIO that reads from and writes to a [`Host`].
pub(super) fn bio_method() -> *const ffi::BIO_METHOD {
    const BIO_TYPE_SOURCE_SINK: c_int = 0x400;
    static METHOD: OnceLock<usize> = OnceLock::new();
    // SAFETY: the method is filled in before it is shared, and is never freed.
    ptr::with_exposed_provenance(*METHOD.get_or_init(|| unsafe {
        let method = ffi::BIO_meth_new(BIO_TYPE_SOURCE_SINK, c"krait".as_ptr());
        assert!(!method.is_null(), "OpenSSL is out of memory");
        ffi::BIO_meth_set_read__fixed_rust(method, Some(read));
        ffi::BIO_meth_set_write__fixed_rust(method, Some(write));
        ffi::BIO_meth_set_ctrl__fixed_rust(method, Some(control));
        method.expose_provenance()
    }))
}

/// # Safety
/// OpenSSL has passed `bio` to the callback that is running.
unsafe fn transfer(
    bio: *mut BIO,
    set_retry: unsafe fn(*mut BIO),
    attempt: impl FnOnce(&dyn Host) -> Transfer,
) -> c_int {
    // SAFETY: the BIO's data is null or the operation in progress.
    unsafe {
        ffi::BIO_clear_retry_flags(bio);
        let Some(operation) = ffi::BIO_get_data(bio).cast::<Operation>().as_ref() else { return -1 };
        match attempt(operation.host) {
            Transfer::Done(count) => {
                operation.is_at_end.set(count == 0);
                return count as c_int;
            }
            Transfer::WouldBlock => set_retry(bio),
            Transfer::Failed(errno) => operation.errno.set(errno),
        }
        -1
    }
}

unsafe extern "C" fn read(bio: *mut BIO, space: *mut c_char, size: c_int) -> c_int {
    // SAFETY: OpenSSL has room for `size` bytes, which the host only writes.
    unsafe {
        transfer(bio, ffi::BIO_set_retry_read, |host| host.receive(slice::from_raw_parts_mut(space.cast(), size as _)))
    }
}

unsafe extern "C" fn write(bio: *mut BIO, bytes: *const c_char, size: c_int) -> c_int {
    // SAFETY: OpenSSL passes `size` bytes.
    unsafe { transfer(bio, ffi::BIO_set_retry_write, |host| host.send(slice::from_raw_parts(bytes.cast(), size as _))) }
}

unsafe extern "C" fn control(bio: *mut BIO, command: c_int, _: c_long, _: *mut c_void) -> c_long {
    // SAFETY: the BIO's data is null or the operation in progress.
    let operation = unsafe { ffi::BIO_get_data(bio).cast::<Operation>().as_ref() };
    match command {
        ffi::BIO_CTRL_FLUSH => 1,
        ffi::BIO_CTRL_EOF => operation.is_some_and(|operation| operation.is_at_end.get()).into(),
        _ => 0,
    }
}

pub(super) unsafe extern "C" fn server_name(ssl: *mut SSL, alert: *mut c_int, _: *mut c_void) -> c_int {
    // SAFETY: the pointers are OpenSSL's.
    unsafe {
        let name = SslRef::from_ptr(ssl).servername_raw(NameType::HOST_NAME);
        let Some(Err(refusal)) = host(ssl).map(|host| host.server_name(name)) else { return ffi::SSL_TLSEXT_ERR_OK };
        alert.write(refusal);
        ffi::SSL_TLSEXT_ERR_ALERT_FATAL
    }
}

pub(super) unsafe extern "C" fn choose_protocol(
    ssl: *mut SSL,
    chosen: *mut *const u8,
    chosen_length: *mut u8,
    offered: *const u8,
    offered_length: c_uint,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the pointers are OpenSSL's, and the choice is a part of its own list.
    unsafe {
        let offered = slice::from_raw_parts(offered, offered_length as usize);
        let Some(name) = host(ssl).and_then(|host| host.choose_protocol(offered)) else {
            return ffi::SSL_TLSEXT_ERR_NOACK;
        };
        chosen.write(name.as_ptr());
        chosen_length.write(name.len() as u8);
        ffi::SSL_TLSEXT_ERR_OK
    }
}

pub(super) unsafe extern "C" fn secret(ssl: *const SSL, line: *const c_char) {
    // SAFETY: the pointers are OpenSSL's.
    if let Some((host, line)) = unsafe { host(ssl).zip(c_bytes(line)) } {
        host.secret(line);
    }
}

pub(super) unsafe extern "C" fn message(
    is_outgoing: c_int,
    version: c_int,
    content_type: c_int,
    bytes: *const u8,
    length: usize,
    ssl: *mut SSL,
    _: *mut c_void,
) {
    // SAFETY: the pointers are OpenSSL's.
    unsafe {
        if let Some(host) = host(ssl).filter(|_| !bytes.is_null()) {
            host.message(is_outgoing != 0, version, content_type, slice::from_raw_parts(bytes, length));
        }
    }
}

/// Returns how many bytes it copied: all, or none if they do not fit.
///
/// # Safety
/// There is room for `size` bytes at `space`.
unsafe fn deliver(bytes: &[u8], space: *mut u8, size: c_uint) -> c_uint {
    let count = if bytes.len() <= size as usize { bytes.len() } else { 0 };
    // SAFETY: the caller's promise.
    unsafe { space.copy_from_nonoverlapping(bytes.as_ptr(), count) };
    count as c_uint
}

pub(super) extern "C" fn client_key(
    ssl: *mut SSL,
    hint: *const c_char,
    identity_space: *mut c_char,
    identity_size: c_uint,
    key_space: *mut u8,
    key_size: c_uint,
) -> c_uint {
    // SAFETY: only OpenSSL calls this, with room as stated.
    unsafe {
        let Some((mut identity, key)) = host(ssl).and_then(|host| host.client_key(c_bytes(hint))) else { return 0 };
        identity.push(0);
        if deliver(&identity, identity_space.cast(), identity_size) == 0 {
            0
        } else {
            deliver(&key, key_space, key_size)
        }
    }
}

pub(super) extern "C" fn server_key(ssl: *mut SSL, identity: *const c_char, space: *mut u8, size: c_uint) -> c_uint {
    // SAFETY: only OpenSSL calls this, with room as stated.
    unsafe { host(ssl).and_then(|host| host.server_key(c_bytes(identity))).map_or(0, |key| deliver(&key, space, size)) }
}
