//! The part of the C API that configures, starts and stops Python, for hosts written in C.
//!
//! # Safety
//! The contract of each `unsafe fn` is the one that Python's manual gives the C function concerned.
#![allow(
    unsafe_code,
    unsafe_op_in_unsafe_fn,
    non_snake_case,
    non_upper_case_globals,
    non_camel_case_types,
    clippy::missing_safety_doc
)]

mod config;
mod facts;
mod globals;
mod hooks;
mod init_config;
mod lifecycle;
mod options;
mod pre_config;
mod status;
mod translation;
mod wide;

pub(crate) use globals::publish as publish_flags;
pub(crate) use hooks::install as install_hooks;
