//! The state of the runtime as a whole.

use crate::boundary::*;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_Exit(status: c_int) -> ! {
    libc::exit(status)
}

c_api! { vm =>
    fn Py_IsFinalizing() -> bool { Ok(vm.threads().is_finalizing()) }

    fn Py_GetVersion() -> *const u8 {
        Ok(crate::statics::lasting(vm, &*vm.str(&vm.import_from("sys", "version")?)?).utf8(vm)?.as_ptr())
    }
}
