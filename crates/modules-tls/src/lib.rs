//! The native half of ssl, on OpenSSL.

mod certificate;
mod connection;
mod constants;
mod context;
mod credentials;
mod errors;
mod host;
mod memory;
mod native;
mod session;

use certificate::Certificate;
use connection::SslSocket;
use context::SslContext;
use errors::{EofError, OrRaise, SslError, SyscallError, WantReadError, WantWriteError, ZeroReturnError};
use krait_runtime::os::OsPath;
use krait_runtime::prelude::*;
use memory::MemoryBio;
use openssl::{asn1::Asn1ObjectRef, nid::Nid, version, x509::X509};
use session::Session;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;

pub static MODULES: &[&ModuleDef] = &[&_ssl::MODULE];

fn c_string(vm: &Vm, text: &str) -> PyResult<CString> {
    CString::new(text).map_err(|_| error!(vm, ValueError, "embedded null character"))
}

/// An object's (number, short name, long name, dotted numbers).
fn describe_object(vm: &Vm, object: &Asn1ObjectRef) -> PyResult {
    let nid = object.nid();
    if nid == Nid::UNDEF {
        raise!(vm, ValueError, "Unknown object");
    }
    let numbers = Some(native::certificate::object_text(object, true)).filter(|numbers| !numbers.is_empty());
    Ok((nid.as_raw(), nid.short_name().ok(), nid.long_name().ok(), numbers).into_value(vm))
}

/// TLS connections. Programs use them through ssl.
#[builtin(
    module = "_ssl",
    with(constants::values),
    classes(
        SslContext,
        SslSocket,
        MemoryBio,
        Session,
        Certificate,
        SslError,
        ZeroReturnError,
        WantReadError,
        WantWriteError,
        SyscallError,
        EofError
    )
)]
pub mod _ssl {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        openssl::init();
        let number = version::number();
        let parts = (number >> 28, number >> 20 & 0xff, number >> 12 & 0xff, number >> 4 & 0xff, number & 0xf);
        module.add(vm, "OPENSSL_VERSION", version::version());
        module.add(vm, "OPENSSL_VERSION_NUMBER", number);
        module.add(vm, "OPENSSL_VERSION_INFO", parts);
        module.add(vm, "_OPENSSL_API_VERSION", parts);
        module.add(vm, "SSLCertVerificationError", errors::verification_error(vm)?);
        Ok(())
    }

    /// Return n bytes from OpenSSL's secure generator.
    fn RAND_bytes(vm: &Vm, n: i32) -> PyResult<Ref<Bytes>> {
        let count = n.try_into().map_err(|_| error!(vm, ValueError, "num must be positive"))?;
        Bytes::build(vm, count, |space| openssl::rand::rand_bytes(space).or_raise(vm).map(|()| count))
    }

    /// Mix a string into the generator's state. entropy is a lower bound on its randomness, in bytes.
    fn RAND_add(vm: &Vm, string: &Value, entropy: f64) -> PyResult<()> {
        native::add_entropy(&Buffer::of_text_or_bytes(vm, string)?, entropy);
        Ok(())
    }

    /// Return whether the generator has been seeded well enough.
    fn RAND_status() -> bool {
        native::has_entropy()
    }

    /// Return the variable and the default for the file of trusted certificates, then those for the folder.
    fn get_default_verify_paths(vm: &Vm) -> PyResult {
        let [file, folder] = credentials::system_locations().map(|path| vm.decode_os(path.as_os_str().as_bytes()));
        Ok((credentials::FILE_VARIABLE, file?, credentials::FOLDER_VARIABLE, folder?).into_value(vm))
    }

    /// Return the (number, short name, long name, identifier) of an ASN.1 object, given its identifier or a name.
    #[signature(txt, name = False)]
    fn txt2obj(vm: &Vm, txt: &str, name: bool) -> PyResult {
        let object = native::certificate::find_object(&c_string(vm, txt)?, name);
        describe_object(vm, &*object.map_err(|_| error!(vm, ValueError, "unknown object '{txt}'"))?)
    }

    /// Like txt2obj(), given the object's number.
    fn nid2obj(vm: &Vm, nid: i32) -> PyResult {
        if nid < 0 {
            raise!(vm, ValueError, "NID must be positive.");
        }
        let object = native::certificate::object_of(Nid::from_raw(nid));
        describe_object(vm, object.map_err(|_| error!(vm, ValueError, "unknown NID {nid}"))?)
    }

    /// Return the fields of the first certificate in a PEM file.
    fn _test_decode_cert(vm: &Vm, path: OsPath) -> PyResult {
        let pem = credentials::read_file(vm, &path).map_err(|_| error!(vm, SslError, "Can't open file"))?;
        let certificate = X509::from_pem(&pem).map_err(|_| error!(vm, SslError, "Error decoding PEM-encoded file"))?;
        certificate::describe(vm, &certificate, false)
    }
}
