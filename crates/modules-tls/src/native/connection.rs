//! `SSL`: the state of one end of a connection, and the sessions and ciphers that it reports.

use super::callbacks::{self, Host, OPERATION_SLOT, Operation};
use super::{Context, Outcome, check, forward, non_null};
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::ssl::{Ssl, SslCipher, SslCipherRef, SslRef, SslSessionRef, SslVerifyMode};
use openssl::stack::StackRef;
use openssl_sys::{self as ffi, SSL, SSL_CIPHER, SSL_SESSION};
use std::cell::Cell;
use std::ffi::{c_int, c_ulong, c_void};
use std::net::IpAddr;
use std::ptr;

type MessageCallback = unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    fn SSL_get_ciphers(ssl: *const SSL) -> *mut ffi::stack_st_SSL_CIPHER;
    fn SSL_get_client_ciphers(ssl: *const SSL) -> *mut ffi::stack_st_SSL_CIPHER;
    fn SSL_set_msg_callback(ssl: *mut SSL, callback: Option<MessageCallback>);
    fn SSL_set_post_handshake_auth(ssl: *mut SSL, is_allowed: c_int);
    fn SSL_verify_client_post_handshake(ssl: *mut SSL) -> c_int;
    fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    fn SSL_SESSION_get_ticket_lifetime_hint(session: *const SSL_SESSION) -> c_ulong;
    fn SSL_CIPHER_get_id(cipher: *const SSL_CIPHER) -> u32;
    fn SSL_CIPHER_is_aead(cipher: *const SSL_CIPHER) -> c_int;
    fn SSL_CIPHER_get_kx_nid(cipher: *const SSL_CIPHER) -> c_int;
    fn SSL_CIPHER_get_auth_nid(cipher: *const SSL_CIPHER) -> c_int;
    fn SSL_CIPHER_get_digest_nid(cipher: *const SSL_CIPHER) -> c_int;
}

const ERR_LIB_SSL: c_int = 20;

/// Why an operation has not finished.
pub enum Failure {
    WantsRead,
    WantsWrite,
    /// The peer has ended the connection properly.
    Closed,
    /// The peer has gone without a word.
    Vanished,
    System(c_int),
    Protocol(ErrorStack),
    /// A callback, or a thread that ran during one, tried to start a second operation.
    Busy,
}

pub struct Connection {
    ssl: Ssl,
    is_busy: Cell<bool>,
}

impl std::ops::Deref for Connection {
    type Target = SslRef;

    fn deref(&self) -> &SslRef {
        &self.ssl
    }
}

impl Drop for Connection {
    /// Programs close the socket without a word, which would make OpenSSL forbid resuming the session.
    fn drop(&mut self) {
        // SAFETY: the connection is still alive.
        unsafe { ffi::SSL_set_shutdown(self.pointer(), self.shutdown_state() | ffi::SSL_SENT_SHUTDOWN) }
    }
}

impl Connection {
    pub fn new(context: &Context, is_server: bool, authenticates_later: bool) -> Outcome<Self> {
        let mut ssl = Ssl::new(context)?;
        if is_server {
            ssl.set_accept_state();
        } else {
            ssl.set_connect_state();
        }
        // SAFETY: the connection takes over the one reference to the BIO.
        unsafe {
            let bio = non_null(ffi::BIO_new(callbacks::bio_method()))?;
            ffi::BIO_set_init(bio, 1);
            ffi::SSL_set_bio(ssl.as_ptr(), bio, bio);
            if authenticates_later && !is_server {
                SSL_set_post_handshake_auth(ssl.as_ptr(), 1);
            } else if authenticates_later && ssl.verify_mode().contains(SslVerifyMode::PEER) {
                const SSL_VERIFY_POST_HANDSHAKE: c_int = 8;
                ffi::SSL_set_verify(ssl.as_ptr(), ssl.verify_mode().bits() | SSL_VERIFY_POST_HANDSHAKE, None);
            }
        }
        Ok(Self { ssl, is_busy: Cell::new(false) })
    }

    fn pointer(&self) -> *mut SSL {
        self.ssl.as_ptr()
    }

    forward! {
        shutdown_state() -> c_int = ffi::SSL_get_shutdown;
    }

    /// Names the host to the server, unless it is an address, and perhaps requires the certificate to be that host's.
    pub fn set_host(&mut self, host: &str, is_checked: bool) -> Outcome {
        let address = host.parse::<IpAddr>().ok();
        if address.is_none() {
            self.ssl.set_hostname(host)?;
        }
        match address {
            _ if !is_checked => Ok(()),
            Some(address) => self.ssl.param_mut().set_ip(address),
            None => self.ssl.param_mut().set_host(host),
        }
    }

    pub fn set_context(&self, context: &Context) -> Outcome {
        // SAFETY: the connection takes its own reference.
        non_null(unsafe { ffi::SSL_set_SSL_CTX(self.pointer(), context.as_ptr()) }).map(drop)
    }

    /// Returns false during an operation, which may be using the old session.
    pub fn resume(&self, session: &SslSessionRef) -> Outcome<bool> {
        if self.is_busy.get() {
            return Ok(false);
        }
        // SAFETY: the connection takes its own reference.
        check(unsafe { ffi::SSL_set_session(self.pointer(), session.as_ptr()) }).map(|()| true)
    }

    pub fn report_messages(&self, is_wanted: bool) {
        // SAFETY: the callback takes no data of its own.
        unsafe { SSL_set_msg_callback(self.pointer(), is_wanted.then_some(callbacks::message as _)) }
    }

    pub fn request_certificate(&self) -> Outcome {
        // SAFETY: this only notes the request, for the next write.
        check(unsafe { SSL_verify_client_post_handshake(self.pointer()) })
    }

    /// The server's ciphers that the client has offered too.
    pub fn shared_ciphers(&self) -> Option<impl Iterator<Item = &SslCipherRef>> {
        // SAFETY: the connection owns the lists.
        let [own, offered] = [SSL_get_ciphers, SSL_get_client_ciphers].map(|list| unsafe {
            non_null(list(self.pointer())).ok().map(|list| StackRef::<SslCipher>::from_ptr(list))
        });
        let offered = offered?;
        Some(own?.iter().filter(|own| offered.iter().any(|other| other.protocol_id() == own.protocol_id())))
    }

    /// Makes a call that may read, write or call back, and that returns at least `least` when it works.
    fn operate(&self, host: &dyn Host, least: c_int, call: impl FnOnce(*mut SSL) -> c_int) -> Result<c_int, Failure> {
        if self.is_busy.replace(true) {
            return Err(Failure::Busy);
        }
        let (ssl, operation) = (self.pointer(), Operation { host, errno: Cell::new(0), is_at_end: Cell::new(false) });
        // SAFETY: the pointers to the operation are taken back before it ends.
        unsafe {
            let point_to = |operation: *const Operation| {
                ffi::SSL_set_ex_data(ssl, OPERATION_SLOT, operation.cast_mut().cast());
                ffi::BIO_set_data(ffi::SSL_get_rbio(ssl), operation.cast_mut().cast());
            };
            // Leftover errors would be taken for this call's.
            if ffi::ERR_peek_last_error() != 0 {
                ffi::ERR_clear_error();
            }
            point_to(&operation);
            let status = call(ssl);
            point_to(ptr::null());
            self.is_busy.set(false);
            if status >= least {
                return Ok(status);
            }
            Err(match ffi::SSL_get_error(ssl, status) {
                ffi::SSL_ERROR_WANT_READ => Failure::WantsRead,
                ffi::SSL_ERROR_WANT_WRITE => Failure::WantsWrite,
                ffi::SSL_ERROR_ZERO_RETURN => Failure::Closed,
                kind => match (super::take_errors(), operation.errno.get()) {
                    (stack, 0) if kind == ffi::SSL_ERROR_SYSCALL && stack.errors().is_empty() => Failure::Vanished,
                    (stack, 0) => Failure::Protocol(stack),
                    // A failure to send an alert matters less than its cause.
                    (stack, _) if stack.errors().iter().any(|entry| entry.library_code() == ERR_LIB_SSL) => {
                        Failure::Protocol(stack)
                    }
                    (_, errno) => Failure::System(errno),
                },
            })
        }
    }

    pub fn handshake(&self, host: &dyn Host) -> Result<(), Failure> {
        // SAFETY: the connection is alive.
        self.operate(host, 1, |ssl| unsafe { ffi::SSL_do_handshake(ssl) }).map(drop)
    }

    /// Reads from at most one record.
    pub fn read(&self, host: &dyn Host, space: &mut [u8]) -> Result<usize, Failure> {
        let mut count = 0;
        // SAFETY: the length is the slice's.
        self.operate(host, 1, |ssl| unsafe {
            ffi::SSL_read_ex(ssl, space.as_mut_ptr().cast(), space.len(), &mut count)
        })?;
        Ok(count)
    }

    /// Writes everything. After a failure to, the next call must offer the same bytes.
    pub fn write(&self, host: &dyn Host, bytes: &[u8]) -> Result<usize, Failure> {
        let mut count = 0;
        // SAFETY: the length is the slice's.
        self.operate(host, 1, |ssl| unsafe { ffi::SSL_write_ex(ssl, bytes.as_ptr().cast(), bytes.len(), &mut count) })?;
        Ok(count)
    }

    /// Returns whether the peer has also said that it is closing.
    pub fn shut_down(&self, host: &dyn Host) -> Result<bool, Failure> {
        // SAFETY: the connection is alive.
        self.operate(host, 0, |ssl| unsafe { ffi::SSL_shutdown(ssl) }).map(|status| status > 0)
    }

    /// Whether a session has a ticket, and for how many seconds the server suggests keeping it.
    pub fn ticket_of(session: &SslSessionRef) -> (bool, u64) {
        // SAFETY: the session is alive.
        unsafe {
            (SSL_SESSION_has_ticket(session.as_ptr()) != 0, SSL_SESSION_get_ticket_lifetime_hint(session.as_ptr()))
        }
    }

    /// A cipher's number, whether it authenticates what it encrypts, and its digest, key exchange and authentication.
    pub fn details_of(cipher: &SslCipherRef) -> (u32, bool, [Nid; 3]) {
        let parts = [SSL_CIPHER_get_digest_nid, SSL_CIPHER_get_kx_nid, SSL_CIPHER_get_auth_nid];
        let cipher = cipher.as_ptr();
        // SAFETY: ciphers are constants.
        unsafe {
            (SSL_CIPHER_get_id(cipher), SSL_CIPHER_is_aead(cipher) != 0, parts.map(|part| Nid::from_raw(part(cipher))))
        }
    }
}
