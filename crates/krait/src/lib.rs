//! Python 3.14 in a Rust program.
//!
//! ```
//! use krait::{Limits, Python};
//!
//! let python = Python::builder().function("tax", |price: f64| price * 0.25).build()?;
//! let rule = python.compile("rule.py", "price + tax(price)")?;
//! let scope = python.scope(Limits::new().memory_mib(16).timeout_ms(50));
//! scope.set("price", 8.0)?;
//! assert_eq!(scope.eval::<f64>(&rule)?, 10.0);
//! # Ok::<(), krait::Error>(())
//! ```

mod bundle;
mod c_host;
pub mod command_line;
mod convert;
mod environment;
mod error;
mod host;
mod installation;
mod interpreters;
mod jit;
mod late_start;
mod native_modules;
mod program;
mod shutdown;
mod startup;
mod teardown;
mod tools;

pub use convert::{ByteString, FromPython, IntoPython};
pub use error::Error;
pub use host::*;
pub use krait_modules_system::{Config, JitMode, PreConfig};
pub use krait_runtime::ImportTiming;
pub use krait_runtime::limits::Cancellation;
pub use program::{Exit, Program};
pub use tools::Tool;
