//! `Py_BuildValue`: making objects from C values, as a format describes them.

use crate::boundary::*;
use crate::variadic::{VaList, variadic};
use krait_runtime::codecs::decode_with;
use krait_text::codec::Encoding;

pub type Items = smallvec::SmallVec<[Value; 8]>;

/// Exposing the items as they go in spares a second pass over them.
unsafe fn exposed_tuple(vm: &Vm, items: &mut Items) -> Value {
    if items.is_empty() {
        return vm.new_tuple([]).into();
    }
    let tuple = vm.new_tuple(items.drain(..).map(|item| expose(vm, item)));
    tuple.header().mark_exposed();
    tuple.into()
}

struct Builder<'a> {
    vm: &'a Vm,
    format: &'a [u8],
    values: VaList,
}

impl Builder<'_> {
    fn accept(&mut self, wanted: u8) -> bool {
        self.format.first() == Some(&wanted) && self.format.split_off_first().is_some()
    }

    /// The items up to `end`. It carries on after a failure, so that the references that `N` steals are released.
    unsafe fn items(&mut self, end: Option<u8>, items: &mut Items) -> PyResult<()> {
        let mut outcome = Ok(());
        loop {
            match self.format.split_off_first().copied() {
                code if code == end => return outcome,
                None => raise!(self.vm, SystemError, "unmatched paren in format"),
                Some(b' ' | b'\t' | b',' | b':') => {}
                Some(code) => match self.item(code) {
                    Ok(item) => items.push(item),
                    Err(error) => outcome = outcome.and(Err(error)),
                },
            }
        }
    }

    unsafe fn container(&mut self, open: u8) -> PyResult {
        let (vm, mut items) = (self.vm, Items::new());
        match open {
            b'(' => self.items(Some(b')'), &mut items).map(|()| exposed_tuple(vm, &mut items)),
            b'[' => self.items(Some(b']'), &mut items).map(|()| vm.new_list(items).into()),
            _ => {
                self.items(Some(b'}'), &mut items)?;
                let (pairs, []) = items.as_chunks() else { raise!(vm, SystemError, "Bad dict format") };
                let dict = Dict::new(vm);
                pairs.iter().try_for_each(|[key, value]| dict.set(vm, key.clone(), value.clone())).map(|()| dict.into())
            }
        }
    }

    unsafe fn bytes(&mut self) -> Option<&'static [u8]> {
        let start = self.values.pointer::<u8>();
        let length = self.accept(b'#').then(|| self.values.word()).filter(|length| length.cast_signed() >= 0);
        (!start.is_null())
            .then(|| array(start, length.map_or_else(|| libc::strlen(start.cast()), |length| length as usize)))
    }

    unsafe fn item(&mut self, code: u8) -> PyResult {
        let vm = self.vm;
        Ok(match code {
            b'(' | b'[' | b'{' => self.container(code)?,
            b'b' | b'B' | b'h' | b'i' => (self.values.word() as i32).into_value(vm),
            b'H' | b'I' => (self.values.word() as u32).into_value(vm),
            b'l' | b'L' | b'n' => self.values.word().cast_signed().into_value(vm),
            b'k' | b'K' => self.values.word().into_value(vm),
            b'p' => Value::bool(self.values.word() as i32 != 0),
            b'f' | b'd' => Value::float(vm, self.values.float()),
            b'D' => self.values.pointer::<Complex>().read().into_value(vm),
            b'c' => vm.new_bytes(&[self.values.word() as u8])?.into(),
            b'C' => crate::objects::character(vm, self.values.word() as i32)?.into(),
            b's' | b'z' | b'U' => self
                .bytes()
                .map(|bytes| decode_with(vm, Encoding::Utf8, bytes, "strict", true).map(|decoded| decoded.0))
                .transpose()?
                .into_value(vm),
            b'y' => self.bytes().map(|bytes| vm.new_bytes(bytes)).transpose()?.into_value(vm),
            b'u' => {
                let start = self.values.pointer::<u32>();
                let length = if self.accept(b'#') { self.values.word() as isize } else { -1 };
                let text =
                    (!start.is_null()).then(|| Str::from_text(vm, crate::objects::wide_text(vm, start, length)?));
                text.transpose()?.into_value(vm)
            }
            b'O' if self.accept(b'&') => {
                let convert: unsafe extern "C" fn(*mut c_void) -> Ptr =
                    std::mem::transmute(self.values.pointer::<()>());
                Value::from_c(vm, convert(self.values.pointer()))?
            }
            b'O' | b'S' => Arg::from_c(vm, self.values.pointer())?.clone(),
            b'N' => Value::from_c(vm, self.values.pointer())?,
            _ => raise!(vm, SystemError, "bad format char passed to Py_BuildValue"),
        })
    }
}

/// The values at the top level of the format.
#[inline]
pub unsafe fn build_all(vm: &Vm, format: &str, values: VaList) -> PyResult<Items> {
    let mut items = Items::new();
    Builder { vm, format: format.as_bytes(), values }.items(None, &mut items).map(|()| items)
}

c_api! { vm =>
    fn Py_VaBuildValue(format: Utf8, values: VaList) -> Value {
        let mut items = build_all(vm, format, values)?;
        Ok(if items.len() > 1 { exposed_tuple(vm, &mut items) } else { items.pop().unwrap_or_default() })
    }
}

variadic! {
    Py_BuildValue(1) => Py_VaBuildValue;
    _Py_BuildValue_SizeT(1) => Py_VaBuildValue;
}
