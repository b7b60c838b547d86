//! The fixed pieces of machine code between Rust and compiled code.
#![allow(unsafe_code)]

use crate::deoptimize;
use krait_runtime::frame::Frame;
use krait_runtime::prelude::*;
use std::arch::naked_asm;

/// The registers, by the allocator's numbers.
type Saved = [u64; 32];

/// How far below a compiled frame's stack pointer its registers are saved.
pub const SAVED_DISTANCE: usize = size_of::<Saved>() + 16;

macro_rules! each {
    ($instruction:literal; $($number:literal)*) => {
        concat!(".irp n", $(",", $number,)* "\n", $instruction, "\n.endr")
    };
}

macro_rules! save_words {
    () => {
        concat!("mov [rsp+40], rbp; mov [rsp+48], rsi; mov [rsp+56], rdi\n", each!("mov [rsp+8*\\n], r\\n"; 8 9 10 11 12 13 14))
    };
}

/// The others are preserved by any function.
macro_rules! restore_words {
    () => {
        concat!("mov rsi, [rsp+48]; mov rdi, [rsp+56]\n", each!("mov r\\n, [rsp+8*\\n]"; 8 9 10 11))
    };
}

macro_rules! floats {
    ($instruction:literal) => {
        each!($instruction; 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
}

/// The addresses and names of these stubs, and of the other functions that the back end calls by itself.
pub fn names() -> impl Iterator<Item = (usize, &'static str)> {
    use krait_runtime::object::lifecycle::destroy;
    crate::helpers::named!(call_preserving_words call_preserving_all destroy)
}

/// Runs the compiled code at `address`.
///
/// # Safety
/// It is the code for the position of `frame`, which is the thread's current one.
#[unsafe(naked)]
pub unsafe extern "C" fn enter(frame: *mut Frame, vm: &Vm, address: usize) -> RawValue {
    naked_asm!(
        "push rbp; push r12; push r13; push r14; push r15",
        "mov r15, rsi; call rdx",
        "pop r15; pop r14; pop r13; pop r12; pop rbp; ret",
    )
}

/// Calls the function in `rdx` with `rax` and the thread.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_preserving_words() {
    naked_asm!(
        "sub rsp, {size}",
        save_words!(),
        "mov rdi, rax; mov rsi, r15; call rdx",
        restore_words!(),
        "add rsp, {size}; ret",
        size = const SAVED_DISTANCE - 8,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_preserving_all() {
    naked_asm!(
        "sub rsp, {size}",
        save_words!(),
        floats!("movsd [rsp+128+8*\\n], xmm\\n"),
        "mov rdi, rax; mov rsi, r15; call rdx",
        restore_words!(),
        floats!("movsd xmm\\n, [rsp+128+8*\\n]"),
        "add rsp, {size}; ret",
        size = const SAVED_DISTANCE - 8,
    )
}

/// Jumped to with a site in `rcx`, and what a call has returned in `rax` and `rdx`. It returns for the compiled code.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn exit() {
    naked_asm!(
        "sub rsp, {size}",
        save_words!(),
        floats!("movsd [rsp+128+8*\\n], xmm\\n"),
        "mov rdi, r15; mov rsi, rbx; mov r8, rcx; mov rcx, rdx; mov rdx, rax; call {exit}",
        "lea rsp, [rsp+rax+{size}]; xor eax, eax; pop rbx; ret",
        size = const SAVED_DISTANCE,
        exit = sym deoptimize::exit,
    )
}

/// Returned to in place of compiled code whose frame has been deoptimised during the call.
#[unsafe(naked)]
pub unsafe extern "C" fn late_exit() {
    naked_asm!(
        "mov rdi, r15; mov rsi, rbx; mov rcx, rdx; mov rdx, rax; call {resume}",
        "add rsp, rax; xor eax, eax; pop rbx; ret",
        resume = sym deoptimize::resume_after_call,
    )
}
