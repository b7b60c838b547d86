//! Certificates, as objects and as the dicts that `getpeercert` returns.

use crate::constants::*;
use crate::errors::OrRaise;
use crate::native::certificate::{self as native, AlternativeName};
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;
use openssl::nid::Nid;
use openssl::x509::{GeneralNameRef, X509, X509NameEntryRef, X509NameRef, X509Ref};
use std::net::{Ipv4Addr, Ipv6Addr};

/// One certificate of a peer's chain.
#[builtin(name = "_ssl.Certificate")]
pub struct Certificate {
    pub inner: X509,
}

#[builtin]
impl Certificate {
    /// Return the certificate as PEM text or as DER bytes.
    #[signature(format = 1)]
    fn public_bytes(&self, vm: &Vm, format: i32) -> PyResult {
        match format {
            ENCODING_PEM => text(vm, &self.inner.to_pem().or_raise(vm)?),
            ENCODING_DER => describe(vm, &self.inner, true),
            _ => raise!(vm, ValueError, "Unsupported format"),
        }
    }

    /// Return the certificate's fields, as getpeercert() does.
    fn get_info(&self, vm: &Vm) -> PyResult {
        describe(vm, &self.inner, false)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<String> {
        let subject = native::name_text(self.inner.subject_name()).or_raise(vm)?;
        Ok(format!("<_ssl.Certificate {}>", vm.repr(&subject.into_value(vm))?))
    }

    fn __hash__(&self) -> i64 {
        self.inner.subject_name_hash().into()
    }

    fn __compare__(&self, other: &Self, op: CompareOp) -> Value {
        equality(op, self.inner == other.inner)
    }
}

fn text(vm: &Vm, bytes: &[u8]) -> PyResult {
    vm.decode(bytes, "utf-8", "strict").map(Value::from)
}

fn tuple_of<T>(vm: &Vm, items: impl IntoIterator<Item = T>, convert: impl Fn(T) -> PyResult) -> PyResult {
    Ok(vm.new_tuple(items.into_iter().map(convert).collect::<PyResult<Vec<_>>>()?).into())
}

/// A tuple of relative distinguished names, each a tuple of (attribute, value).
fn describe_name(vm: &Vm, name: &X509NameRef) -> PyResult {
    let describe_entry = |entry: &&X509NameEntryRef| {
        let value = match native::entry_text(entry).or_raise(vm)? {
            Some(value) => text(vm, &value)?,
            None => vm.new_bytes(entry.data().as_slice())?.into(),
        };
        Ok((native::object_text(entry.object(), false), value).into_value(vm))
    };
    let entries = Vec::from_iter(name.entries());
    let groups = entries.chunk_by(|left, right| native::group_of(left) == native::group_of(right));
    tuple_of(vm, groups, |group| tuple_of(vm, group, describe_entry))
}

fn address_text(bytes: &[u8]) -> String {
    match (<[u8; 4]>::try_from(bytes), <[u8; 16]>::try_from(bytes)) {
        (Ok(bytes), _) => Ipv4Addr::from(bytes).to_string(),
        (_, Ok(bytes)) => Ipv6Addr::from(bytes).segments().map(|segment| format!("{segment:X}")).join(":"),
        _ => "<invalid>".to_owned(),
    }
}

fn describe_alternative_name(vm: &Vm, name: &GeneralNameRef) -> PyResult {
    Ok(match native::classify(name).or_raise(vm)? {
        AlternativeName::Text(kind, value) => (kind, text(vm, value)?).into_value(vm),
        AlternativeName::Address(bytes) => ("IP Address", address_text(bytes)).into_value(vm),
        AlternativeName::Directory(name) => ("DirName", describe_name(vm, name)?).into_value(vm),
        AlternativeName::Registered(object) => ("Registered ID", native::object_text(object, false)).into_value(vm),
        AlternativeName::Other(shown) => {
            shown.split_once(':').ok_or_else(|| error!(vm, ValueError, "Invalid value {shown}"))?.into_value(vm)
        }
    })
}

/// The certificate's DER bytes, or a dict of its fields.
pub fn describe(vm: &Vm, certificate: &X509Ref, as_der: bool) -> PyResult {
    if as_der {
        return vm.new_bytes(&certificate.to_der().or_raise(vm)?).map(Value::from);
    }
    let fields = Dict::new(vm);
    fields.define(vm, "subject", describe_name(vm, certificate.subject_name())?);
    fields.define(vm, "issuer", describe_name(vm, certificate.issuer_name())?);
    fields.define(vm, "version", i64::from(certificate.version()) + 1);
    fields.define(vm, "serialNumber", native::serial_number(certificate).or_raise(vm)?);
    fields.define(vm, "notBefore", native::time_text(certificate.not_before()).or_raise(vm)?);
    fields.define(vm, "notAfter", native::time_text(certificate.not_after()).or_raise(vm)?);
    if let Some(names) = certificate.subject_alt_names() {
        fields.define(vm, "subjectAltName", tuple_of(vm, &names, |name| describe_alternative_name(vm, name))?);
    }
    let define_locations = |key, names: &mut dyn Iterator<Item = &GeneralNameRef>| {
        let locations = Vec::from_iter(names.filter_map(|name| Some(name.uri()?.into_value(vm))));
        if !locations.is_empty() {
            fields.define(vm, key, vm.new_tuple(locations));
        }
    };
    let sources = certificate.authority_info();
    for (key, method) in [("OCSP", Nid::AD_OCSP), ("caIssuers", Nid::AD_CA_ISSUERS)] {
        let sources = sources.iter().flatten().filter(|source| source.method().nid() == method);
        define_locations(key, &mut sources.map(|source| source.location()));
    }
    let points = certificate.crl_distribution_points();
    let mut names = points.iter().flatten().filter_map(|point| point.distpoint()?.fullname()).flatten();
    define_locations("crlDistributionPoints", &mut names);
    Ok(fields.into())
}
