//! Reading certificates, names and object identifiers. Text keeps any null bytes, which a forger may have put in.

use super::{Outcome, check, non_null};
use foreign_types::{ForeignType, ForeignTypeRef};
use openssl::asn1::{Asn1Object, Asn1ObjectRef, Asn1StringRef, Asn1TimeRef};
use openssl::nid::Nid;
use openssl::x509::{GeneralNameRef, X509, X509NameEntryRef, X509NameRef, X509Ref};
use openssl_sys::{self as ffi, BIO};
use std::ffi::{CStr, c_int, c_ulong};
use std::{ptr, slice};

unsafe extern "C" {
    fn GENERAL_NAME_print(out: *mut BIO, name: *mut ffi::GENERAL_NAME) -> c_int;
    fn X509_NAME_ENTRY_set(entry: *const ffi::X509_NAME_ENTRY) -> c_int;
    fn X509_NAME_print_ex(out: *mut BIO, name: *const ffi::X509_NAME, indent: c_int, flags: c_ulong) -> c_int;
    fn X509_check_ca(certificate: *mut ffi::X509) -> c_int;
    fn i2a_ASN1_INTEGER(out: *mut BIO, number: *const ffi::ASN1_INTEGER) -> c_int;
}

/// What a function writes to a BIO. It returns a negative number if it fails.
fn printed(print: impl FnOnce(*mut BIO) -> c_int) -> Outcome<String> {
    // SAFETY: the contents are copied before the BIO is freed.
    unsafe {
        let (bio, mut start) = (non_null(ffi::BIO_new(ffi::BIO_s_mem()))?, ptr::null_mut());
        let text = check(print(bio) >= 0).map(|()| match ffi::BIO_get_mem_data(bio, &mut start) {
            ..=0 => String::new(),
            length => String::from_utf8_lossy(slice::from_raw_parts(start.cast(), length as usize)).into_owned(),
        });
        ffi::BIO_free_all(bio);
        text
    }
}

/// Parses the certificate at the start of `der`, and moves past it.
pub fn take_certificate(der: &mut &[u8]) -> Outcome<X509> {
    let mut position = der.as_ptr();
    // SAFETY: OpenSSL moves the position within the stated length, and the certificate is ours.
    unsafe {
        let certificate = non_null(ffi::d2i_X509(ptr::null_mut(), &mut position, der.len() as _))?;
        *der = &der[position.offset_from_unsigned(der.as_ptr())..];
        Ok(X509::from_ptr(certificate))
    }
}

pub fn is_authority(certificate: &X509Ref) -> bool {
    // SAFETY: the certificate is alive.
    unsafe { X509_check_ca(certificate.as_ptr()) != 0 }
}

pub fn serial_number(certificate: &X509Ref) -> Outcome<String> {
    // SAFETY: the number is alive.
    printed(|out| unsafe { i2a_ASN1_INTEGER(out, certificate.serial_number().as_ptr()) })
}

pub fn time_text(time: &Asn1TimeRef) -> Outcome<String> {
    // SAFETY: the time is alive.
    printed(|out| unsafe { ffi::ASN1_TIME_print(out, time.as_ptr()) })
}

/// The name as RFC 2253 writes it.
pub fn name_text(name: &X509NameRef) -> Outcome<String> {
    const XN_FLAG_RFC2253: c_ulong = 0x111_0317;
    // SAFETY: the name is alive.
    printed(|out| unsafe { X509_NAME_print_ex(out, name.as_ptr(), 0, XN_FLAG_RFC2253) })
}

/// Which of its name's relative distinguished names an entry is part of.
pub fn group_of(entry: &X509NameEntryRef) -> c_int {
    // SAFETY: the entry is alive.
    unsafe { X509_NAME_ENTRY_set(entry.as_ptr()) }
}

/// The entry's value in UTF-8, or `None` if it is a string of bits.
pub fn entry_text(entry: &X509NameEntryRef) -> Outcome<Option<Vec<u8>>> {
    let (value, mut text) = (entry.data().as_ptr(), ptr::null_mut());
    // SAFETY: the text is ours, and has the length that is returned.
    unsafe {
        if ffi::ASN1_STRING_type(value) == ffi::V_ASN1_BIT_STRING {
            return Ok(None);
        }
        let length = ffi::ASN1_STRING_to_UTF8(&mut text, value);
        check(length >= 0)?;
        let copy = if length == 0 { Vec::new() } else { slice::from_raw_parts(text, length as usize).to_vec() };
        ffi::OPENSSL_free(text.cast());
        Ok(Some(copy))
    }
}

pub enum AlternativeName<'a> {
    Text(&'static str, &'a [u8]),
    Address(&'a [u8]),
    Directory(&'a X509NameRef),
    Registered(&'a Asn1ObjectRef),
    /// As OpenSSL prints it: `kind:value`.
    Other(String),
}

pub fn classify(name: &GeneralNameRef) -> Outcome<AlternativeName<'_>> {
    // SAFETY: the tag says what the name points to, and the name owns that.
    unsafe {
        let ffi::GENERAL_NAME { type_: tag, d: contents } = *name.as_ptr();
        let bytes = || Asn1StringRef::from_ptr(contents.cast()).as_slice();
        Ok(match tag {
            ffi::GEN_EMAIL => AlternativeName::Text("email", bytes()),
            ffi::GEN_DNS => AlternativeName::Text("DNS", bytes()),
            ffi::GEN_URI => AlternativeName::Text("URI", bytes()),
            ffi::GEN_IPADD => AlternativeName::Address(bytes()),
            ffi::GEN_DIRNAME => AlternativeName::Directory(X509NameRef::from_ptr(contents.cast())),
            ffi::GEN_RID => AlternativeName::Registered(Asn1ObjectRef::from_ptr(contents.cast())),
            _ => AlternativeName::Other(printed(|out| GENERAL_NAME_print(out, name.as_ptr()))?),
        })
    }
}

/// An object's long name or, if it has none or `as_numbers` is set, its dotted numbers.
pub fn object_text(object: &Asn1ObjectRef, as_numbers: bool) -> String {
    // SAFETY: the length is the slice's.
    let write = |space: &mut [u8]| unsafe {
        ffi::OBJ_obj2txt(space.as_mut_ptr().cast(), space.len() as _, object.as_ptr(), as_numbers.into()).max(0)
            as usize
    };
    let mut text = vec![0; write(&mut [0]) + 1];
    let length = write(&mut text);
    String::from_utf8_lossy(&text[..length]).into_owned()
}

pub fn find_object(text: &CStr, accepts_names: bool) -> Outcome<Asn1Object> {
    // SAFETY: the text is terminated, and the object is ours.
    unsafe {
        non_null(ffi::OBJ_txt2obj(text.as_ptr(), (!accepts_names).into())).map(|object| Asn1Object::from_ptr(object))
    }
}

pub fn object_of(nid: Nid) -> Outcome<&'static Asn1ObjectRef> {
    // SAFETY: objects that have a number are never freed.
    unsafe { non_null(ffi::OBJ_nid2obj(nid.as_raw())).map(|object| Asn1ObjectRef::from_ptr(object.cast())) }
}
