//! `libkrait.so`. It exports the C API, all of which is defined in the crates that it links.

use engine as _;
