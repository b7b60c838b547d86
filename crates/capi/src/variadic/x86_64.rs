//! Variadic calls under the System V convention for x86-64.

/// What a `va_list` points to.
#[repr(C)]
#[derive(Clone)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    on_stack: *const u64,
    registers: *const u8,
}

impl VaList {
    const INTEGER_END: u32 = 48;
    const FLOAT_END: u32 = 176;

    unsafe fn take(offset: &mut u32, end: u32, step: u32, registers: *const u8, on_stack: &mut *const u64) -> u64 {
        if *offset < end {
            *offset += step;
            return registers.add((*offset - step) as usize).cast::<u64>().read();
        }
        std::mem::replace(on_stack, on_stack.add(1)).read()
    }

    /// The next integer of any width. Bits beyond its width are arbitrary.
    pub unsafe fn word(&mut self) -> u64 {
        Self::take(&mut self.integer_offset, Self::INTEGER_END, 8, self.registers, &mut self.on_stack)
    }

    pub unsafe fn float(&mut self) -> f64 {
        f64::from_bits(Self::take(&mut self.float_offset, Self::FLOAT_END, 16, self.registers, &mut self.on_stack))
    }
}

/// Exports `name(fixed..., ...)`, which calls `target(fixed..., va_list)`. The number counts the fixed parameters.
macro_rules! variadic {
    ($($name:ident($fixed:tt) => $target:path;)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                ".cfi_startproc",
                "sub rsp, 216",
                ".cfi_adjust_cfa_offset 216",
                "mov [rsp], rdi; mov [rsp + 8], rsi; mov [rsp + 16], rdx",
                "mov [rsp + 24], rcx; mov [rsp + 32], r8; mov [rsp + 40], r9",
                "movaps [rsp + 48], xmm0; movaps [rsp + 64], xmm1; movaps [rsp + 80], xmm2; movaps [rsp + 96], xmm3",
                "movaps [rsp + 112], xmm4; movaps [rsp + 128], xmm5",
                "movaps [rsp + 144], xmm6; movaps [rsp + 160], xmm7",
                "mov dword ptr [rsp + 176], {used}",
                "mov dword ptr [rsp + 180], 48",
                "lea rax, [rsp + 224]",
                "mov [rsp + 184], rax",
                "mov [rsp + 192], rsp",
                concat!("lea ", variadic!(@register $fixed), ", [rsp + 176]"),
                "call {target}",
                "add rsp, 216",
                ".cfi_adjust_cfa_offset -216",
                "ret",
                ".cfi_endproc",
                used = const 8 * $fixed,
                target = sym $target,
            )
        }
    )*};
    (@register 1) => { "rsi" };
    (@register 2) => { "rdx" };
    (@register 3) => { "rcx" };
    (@register 4) => { "r8" };
}

pub(crate) use variadic;
