//! `SSLSession`.

use crate::context::SslContext;
use crate::native::Connection;
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;

/// What a client needs to resume a connection without a full handshake.
#[builtin(name = "_ssl.SSLSession", unhashable)]
pub struct Session {
    pub context: Ref<SslContext>,
    pub inner: openssl::ssl::SslSession,
}

#[builtin]
impl Session {
    fn __compare__(&self, other: &Self, op: CompareOp) -> Value {
        equality(op, self.inner.id() == other.inner.id())
    }

    /// The bytes that identify the session.
    #[getter]
    fn id(&self, vm: &Vm) -> PyResult<Ref<Bytes>> {
        vm.new_bytes(self.inner.id())
    }

    /// When the session began, in seconds since the epoch.
    #[getter]
    fn time(&self) -> i64 {
        self.inner.time()
    }

    /// For how many seconds the session can be resumed.
    #[getter]
    fn timeout(&self) -> i64 {
        self.inner.timeout()
    }

    /// Whether the server has given a ticket for it.
    #[getter]
    fn has_ticket(&self) -> bool {
        Connection::ticket_of(&self.inner).0
    }

    /// For how many seconds the server suggests keeping the ticket.
    #[getter]
    fn ticket_lifetime_hint(&self) -> u64 {
        Connection::ticket_of(&self.inner).1
    }
}
