//! Variadic calls under Arm's procedure call standard for AArch64, as Linux uses it.

/// A `va_list`. The offsets count up to zero, from the first saved register that holds a variable argument.
#[repr(C)]
#[derive(Clone)]
pub struct VaList {
    on_stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    unsafe fn take(offset: &mut i32, step: i32, end: *const u8, on_stack: &mut *const u64) -> u64 {
        if *offset < 0 {
            *offset += step;
            return end.offset((*offset - step) as isize).cast::<u64>().read();
        }
        std::mem::replace(on_stack, on_stack.add(1)).read()
    }

    /// The next integer of any width. Bits beyond its width are arbitrary.
    pub unsafe fn word(&mut self) -> u64 {
        Self::take(&mut self.integer_offset, 8, self.integers_end, &mut self.on_stack)
    }

    pub unsafe fn float(&mut self) -> f64 {
        f64::from_bits(Self::take(&mut self.float_offset, 16, self.floats_end, &mut self.on_stack))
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
                "stp x29, x30, [sp, -240]!",
                ".cfi_def_cfa_offset 240; .cfi_offset x29, -240; .cfi_offset x30, -232",
                "mov x29, sp",
                "stp q0, q1, [sp, 48]; stp q2, q3, [sp, 80]; stp q4, q5, [sp, 112]; stp q6, q7, [sp, 144]",
                "stp x0, x1, [sp, 176]; stp x2, x3, [sp, 192]; stp x4, x5, [sp, 208]; stp x6, x7, [sp, 224]",
                "add x9, sp, 240; stp x9, x9, [sp, 16]",
                "add x9, sp, 176; str x9, [sp, 32]",
                "mov w9, {integer_offset}; mov w10, -128; stp w9, w10, [sp, 40]",
                concat!("add x", $fixed, ", sp, 16"),
                "bl {target}",
                "ldp x29, x30, [sp], 240",
                ".cfi_def_cfa_offset 0; .cfi_restore x29; .cfi_restore x30",
                "ret",
                ".cfi_endproc",
                integer_offset = const 8 * $fixed - 64,
                target = sym $target,
            )
        }
    )*};
}

pub(crate) use variadic;
