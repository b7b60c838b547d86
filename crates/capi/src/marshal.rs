//! `marshal`'s format, in memory and in C's streams.

use crate::boundary::*;
use crate::c_data::sized;
use crate::files::remaining;
use krait_modules_system::marshal::{Reader, Source, dump_as_version};
use libc::FILE;

/// A stream, of which no more is read than the value needs.
struct Stream(*mut FILE, Vec<u8>);

impl Source for Stream {
    fn take(&mut self, _: &Vm, count: usize) -> PyResult<Option<&[u8]>> {
        // SAFETY: the caller's stream is open while it is being read.
        self.1 = unsafe { remaining(self.0) }.take(count).collect();
        Ok(Some(&self.1[..]).filter(|bytes| bytes.len() == count))
    }
}

fn read(vm: &Vm, source: impl Source) -> PyResult {
    Reader::new(vm, source, true, None).object("object")
}

unsafe fn read_array<const N: usize>(vm: &Vm, stream: *mut FILE) -> PyResult<[u8; N]> {
    let bytes: Vec<_> = remaining(stream).take(N).collect();
    bytes.try_into().map_err(|_| error!(vm, EOFError, "EOF read where not expected"))
}

unsafe fn write(stream: *mut FILE, bytes: &[u8]) {
    libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stream);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyMarshal_WriteLongToFile(number: i64, stream: *mut FILE, _version: c_int) {
    write(stream, &(number as i32).to_le_bytes());
}

c_api! { vm =>
    fn PyMarshal_WriteObjectToFile(object: Arg, stream: *mut FILE, version: c_int) -> () {
        dump_as_version(vm, &object, version, true).map(|bytes| write(stream, &bytes))
    }

    fn PyMarshal_WriteObjectToString(object: Arg, version: c_int) -> Ref<Bytes> {
        vm.new_bytes(&dump_as_version(vm, &object, version, true)?)
    }

    fn PyMarshal_ReadShortFromFile(stream: *mut FILE) -> c_int {
        Ok(i16::from_le_bytes(read_array(vm, stream)?).into())
    }

    fn PyMarshal_ReadLongFromFile(stream: *mut FILE) -> i64 { Ok(i32::from_le_bytes(read_array(vm, stream)?).into()) }
    fn PyMarshal_ReadObjectFromFile(stream: *mut FILE) -> Value { read(vm, Stream(stream, Vec::new())) }
    fn PyMarshal_ReadLastObjectFromFile(stream: *mut FILE) -> Value { read(vm, &Vec::from_iter(remaining(stream))[..]) }
    fn PyMarshal_ReadObjectFromString(start: *const u8, length: isize) -> Value { read(vm, sized(vm, start, length)?) }
}
