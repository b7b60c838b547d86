//! The constants of `_ssl`.

use krait_runtime::prelude::*;
use openssl_sys as ffi;

pub use values::*;

#[builtin]
pub mod values {
    /// Forward secrecy and at least 112 bits of security, with the authenticated ciphers first.
    pub const _DEFAULT_CIPHERS: &str =
        "@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM";

    pub const PROTOCOL_TLS: i32 = 2;
    pub const PROTOCOL_SSLv23: i32 = PROTOCOL_TLS;
    pub const PROTOCOL_TLSv1: i32 = 3;
    pub const PROTOCOL_TLSv1_1: i32 = 4;
    pub const PROTOCOL_TLSv1_2: i32 = 5;
    pub const PROTOCOL_TLS_CLIENT: i32 = 16;
    pub const PROTOCOL_TLS_SERVER: i32 = 17;

    pub const PROTO_MINIMUM_SUPPORTED: i32 = -2;
    pub const PROTO_MAXIMUM_SUPPORTED: i32 = -1;
    pub const PROTO_SSLv3: i32 = 0x300;
    pub const PROTO_TLSv1: i32 = 0x301;
    pub const PROTO_TLSv1_1: i32 = 0x302;
    pub const PROTO_TLSv1_2: i32 = 0x303;
    pub const PROTO_TLSv1_3: i32 = 0x304;

    pub const CERT_NONE: i32 = 0;
    pub const CERT_OPTIONAL: i32 = 1;
    pub const CERT_REQUIRED: i32 = 2;

    pub const VERIFY_DEFAULT: u64 = 0;
    pub const VERIFY_CRL_CHECK_LEAF: u64 = ffi::X509_V_FLAG_CRL_CHECK;
    pub const VERIFY_CRL_CHECK_CHAIN: u64 = ffi::X509_V_FLAG_CRL_CHECK | ffi::X509_V_FLAG_CRL_CHECK_ALL;
    pub const VERIFY_X509_STRICT: u64 = ffi::X509_V_FLAG_X509_STRICT;
    pub const VERIFY_ALLOW_PROXY_CERTS: u64 = ffi::X509_V_FLAG_ALLOW_PROXY_CERTS;
    pub const VERIFY_X509_TRUSTED_FIRST: u64 = ffi::X509_V_FLAG_TRUSTED_FIRST;
    pub const VERIFY_X509_PARTIAL_CHAIN: u64 = ffi::X509_V_FLAG_PARTIAL_CHAIN;

    pub const HOSTFLAG_ALWAYS_CHECK_SUBJECT: u32 = ffi::X509_CHECK_FLAG_ALWAYS_CHECK_SUBJECT;
    pub const HOSTFLAG_NEVER_CHECK_SUBJECT: u32 = ffi::X509_CHECK_FLAG_NEVER_CHECK_SUBJECT;
    pub const HOSTFLAG_NO_WILDCARDS: u32 = ffi::X509_CHECK_FLAG_NO_WILDCARDS;
    pub const HOSTFLAG_NO_PARTIAL_WILDCARDS: u32 = ffi::X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS;
    pub const HOSTFLAG_MULTI_LABEL_WILDCARDS: u32 = ffi::X509_CHECK_FLAG_MULTI_LABEL_WILDCARDS;
    pub const HOSTFLAG_SINGLE_LABEL_SUBDOMAINS: u32 = ffi::X509_CHECK_FLAG_SINGLE_LABEL_SUBDOMAINS;

    pub const OP_ALL: u64 = ffi::SSL_OP_ALL & !ffi::SSL_OP_DONT_INSERT_EMPTY_FRAGMENTS;
    pub const OP_NO_SSLv2: u64 = ffi::SSL_OP_NO_SSLv2;
    pub const OP_NO_SSLv3: u64 = ffi::SSL_OP_NO_SSLv3;
    pub const OP_NO_TLSv1: u64 = ffi::SSL_OP_NO_TLSv1;
    pub const OP_NO_TLSv1_1: u64 = ffi::SSL_OP_NO_TLSv1_1;
    pub const OP_NO_TLSv1_2: u64 = ffi::SSL_OP_NO_TLSv1_2;
    pub const OP_NO_TLSv1_3: u64 = ffi::SSL_OP_NO_TLSv1_3;
    pub const OP_CIPHER_SERVER_PREFERENCE: u64 = ffi::SSL_OP_CIPHER_SERVER_PREFERENCE;
    pub const OP_SINGLE_DH_USE: u64 = ffi::SSL_OP_SINGLE_DH_USE;
    pub const OP_SINGLE_ECDH_USE: u64 = ffi::SSL_OP_SINGLE_ECDH_USE;
    pub const OP_NO_TICKET: u64 = ffi::SSL_OP_NO_TICKET;
    pub const OP_LEGACY_SERVER_CONNECT: u64 = ffi::SSL_OP_LEGACY_SERVER_CONNECT;
    pub const OP_NO_COMPRESSION: u64 = ffi::SSL_OP_NO_COMPRESSION;
    pub const OP_ENABLE_MIDDLEBOX_COMPAT: u64 = ffi::SSL_OP_ENABLE_MIDDLEBOX_COMPAT;
    pub const OP_NO_RENEGOTIATION: u64 = ffi::SSL_OP_NO_RENEGOTIATION;
    pub const OP_IGNORE_UNEXPECTED_EOF: u64 = 1 << 7;
    pub const OP_ENABLE_KTLS: u64 = 1 << 3;

    pub const SSL_ERROR_SSL: i32 = 1;
    pub const SSL_ERROR_WANT_READ: i32 = 2;
    pub const SSL_ERROR_WANT_WRITE: i32 = 3;
    pub const SSL_ERROR_WANT_X509_LOOKUP: i32 = 4;
    pub const SSL_ERROR_SYSCALL: i32 = 5;
    pub const SSL_ERROR_ZERO_RETURN: i32 = 6;
    pub const SSL_ERROR_WANT_CONNECT: i32 = 7;
    pub const SSL_ERROR_EOF: i32 = 8;
    pub const SSL_ERROR_INVALID_ERROR_CODE: i32 = 10;

    pub const ALERT_DESCRIPTION_CLOSE_NOTIFY: i32 = 0;
    pub const ALERT_DESCRIPTION_UNEXPECTED_MESSAGE: i32 = 10;
    pub const ALERT_DESCRIPTION_BAD_RECORD_MAC: i32 = 20;
    pub const ALERT_DESCRIPTION_RECORD_OVERFLOW: i32 = 22;
    pub const ALERT_DESCRIPTION_DECOMPRESSION_FAILURE: i32 = 30;
    pub const ALERT_DESCRIPTION_HANDSHAKE_FAILURE: i32 = 40;
    pub const ALERT_DESCRIPTION_BAD_CERTIFICATE: i32 = 42;
    pub const ALERT_DESCRIPTION_UNSUPPORTED_CERTIFICATE: i32 = 43;
    pub const ALERT_DESCRIPTION_CERTIFICATE_REVOKED: i32 = 44;
    pub const ALERT_DESCRIPTION_CERTIFICATE_EXPIRED: i32 = 45;
    pub const ALERT_DESCRIPTION_CERTIFICATE_UNKNOWN: i32 = 46;
    pub const ALERT_DESCRIPTION_ILLEGAL_PARAMETER: i32 = 47;
    pub const ALERT_DESCRIPTION_UNKNOWN_CA: i32 = 48;
    pub const ALERT_DESCRIPTION_ACCESS_DENIED: i32 = 49;
    pub const ALERT_DESCRIPTION_DECODE_ERROR: i32 = 50;
    pub const ALERT_DESCRIPTION_DECRYPT_ERROR: i32 = 51;
    pub const ALERT_DESCRIPTION_PROTOCOL_VERSION: i32 = 70;
    pub const ALERT_DESCRIPTION_INSUFFICIENT_SECURITY: i32 = 71;
    pub const ALERT_DESCRIPTION_INTERNAL_ERROR: i32 = 80;
    pub const ALERT_DESCRIPTION_USER_CANCELLED: i32 = 90;
    pub const ALERT_DESCRIPTION_NO_RENEGOTIATION: i32 = 100;
    pub const ALERT_DESCRIPTION_UNSUPPORTED_EXTENSION: i32 = 110;
    pub const ALERT_DESCRIPTION_CERTIFICATE_UNOBTAINABLE: i32 = 111;
    pub const ALERT_DESCRIPTION_UNRECOGNIZED_NAME: i32 = 112;
    pub const ALERT_DESCRIPTION_BAD_CERTIFICATE_STATUS_RESPONSE: i32 = 113;
    pub const ALERT_DESCRIPTION_BAD_CERTIFICATE_HASH_VALUE: i32 = 114;
    pub const ALERT_DESCRIPTION_UNKNOWN_PSK_IDENTITY: i32 = 115;

    pub const ENCODING_PEM: i32 = 1;
    pub const ENCODING_DER: i32 = 2;

    pub const HAS_SNI: bool = true;
    pub const HAS_TLS_UNIQUE: bool = true;
    pub const HAS_ECDH: bool = true;
    pub const HAS_NPN: bool = false;
    pub const HAS_ALPN: bool = true;
    pub const HAS_SSLv2: bool = false;
    pub const HAS_SSLv3: bool = false;
    pub const HAS_TLSv1: bool = true;
    pub const HAS_TLSv1_1: bool = true;
    pub const HAS_TLSv1_2: bool = true;
    pub const HAS_TLSv1_3: bool = true;
    pub const HAS_PSK: bool = true;
    pub const HAS_PHA: bool = true;
}
