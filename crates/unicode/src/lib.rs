//! The Unicode 16 character database, case mapping and normalisation.
//!
//! Rust's own `char` methods follow a newer version of Unicode, so nothing here uses them beyond ASCII.

pub mod case;
mod database;
mod kind;
mod names;
mod normalize;
mod runs;

#[rustfmt::skip]
mod tables {
    pub mod decompositions;
    pub mod kinds;
    pub mod names;
    pub mod properties;
}

pub use database::{Properties, Version};
pub use kind::*;
pub use names::{lookup, lookup_sequence, name};
pub use normalize::Form;
