//! The names of this machine and of its network interfaces.
#![allow(unsafe_code)]

use crate::{OrRaise, c_text, terminated};
use krait_runtime::os::{Errno, OsPath, OsResult};
use krait_runtime::{prelude::*, syscall};
use std::ffi::CStr;

pub fn index_of(vm: &Vm, name: &CStr) -> PyResult<u32> {
    match syscall!(if_nametoindex(name.as_ptr())) {
        Ok(index @ 1..) => Ok(index),
        _ => Err(Errno::last().raise(vm)),
    }
}

pub fn name_of(index: u32) -> OsResult<Vec<u8>> {
    let mut name = [0; libc::IF_NAMESIZE];
    // SAFETY: there is room for the longest name.
    let is_found = !unsafe { libc::if_indextoname(index, name.as_mut_ptr()) }.is_null();
    if is_found { Ok(terminated(&name)) } else { Err(Errno::last()) }
}

#[builtin]
pub mod functions {
    /// Return this machine's name.
    fn gethostname(vm: &Vm) -> PyResult<Ref<Str>> {
        vm.audit("socket.gethostname", || vm.new_tuple([]))?;
        let mut name = [0; 256];
        syscall!(gethostname(name.as_mut_ptr(), name.len())).check(vm)?;
        vm.decode_os(&terminated(&name))
    }

    /// Change this machine's name.
    fn sethostname(vm: &Vm, name: OsPath) -> PyResult<()> {
        vm.audit("socket.sethostname", || (&name.object,))?;
        syscall!(sethostname(name.as_ptr(), name.text.count_bytes())).check(vm)
    }

    /// Return the (index, name) of each network interface.
    fn if_nameindex(vm: &Vm) -> PyResult<Vec<Value>> {
        // SAFETY: the list ends with an index of zero, and is read before it is freed.
        unsafe {
            let list = libc::if_nameindex();
            if list.is_null() {
                return Err(Errno::last().raise(vm));
            }
            let entries = (0..).map(|position| &*list.add(position)).take_while(|entry| entry.if_index != 0);
            let pairs = entries.map(|entry| Ok((entry.if_index, c_text(vm, entry.if_name)?).into_value(vm))).collect();
            libc::if_freenameindex(list);
            pairs
        }
    }

    /// Return the index of a network interface.
    fn if_nametoindex(vm: &Vm, oname: OsPath) -> PyResult<u32> {
        index_of(vm, &oname.text)
    }

    /// Return the name of a network interface.
    fn if_indextoname(vm: &Vm, if_index: u32) -> PyResult<Ref<Str>> {
        vm.decode_os(&name_of(if_index).or_raise(vm)?)
    }
}
