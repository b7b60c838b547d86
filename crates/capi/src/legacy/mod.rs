//! Functions that the manual no longer offers, or never did, but that extensions still import.

mod private;
mod retired;
mod writer;
