//! Python 3.14 in a Rust program.
//!
//! ```
//! let python = krait::Python::new(krait::Config::default())?;
//! python.set("price", 8.0);
//! python.exec("def taxed(amount): return amount * 1.25")?;
//! assert_eq!(python.eval::<f64>("taxed(price)")?, 10.0);
//! # Ok::<(), krait::Error>(())
//! ```

pub mod command_line;
mod convert;
mod environment;
mod error;
mod installation;
mod jit;
mod program;
mod shutdown;
mod startup;
mod tools;

pub use convert::FromPython;
pub use error::Error;
pub use krait_modules_system::{Config, JitMode, PreConfig};
pub use krait_runtime::ImportTiming;
pub use program::{Exit, Program};
pub use tools::Tool;

use krait_modules_system::compile::{self, Request};
use krait_modules_system::imp::add_module;
use krait_runtime::prelude::*;
use krait_syntax::Mode;
use startup::Session;

/// An interpreter. It belongs to the thread that made it, and a thread has one at a time.
///
/// Dropping it shuts Python down and returns its memory.
pub struct Python {
    session: Session,
}

impl Python {
    pub fn new(config: Config) -> Result<Self, Error> {
        if Vm::try_current().is_some() {
            return Err(Error::new("RuntimeError", "this thread already has an interpreter"));
        }
        Session::start(config).map(|session| Self { session })
    }

    /// Runs statements in `__main__`.
    pub fn exec(&self, source: &str) -> Result<(), Error> {
        self.evaluate(source, Mode::Exec)
    }

    /// The value of an expression in `__main__`.
    pub fn eval<T: FromPython>(&self, expression: &str) -> Result<T, Error> {
        self.evaluate(expression, Mode::Eval)
    }

    /// Sets a global of `__main__`.
    pub fn set(&self, name: &str, value: impl IntoValue) {
        add_module(&self.session, "__main__").add(&self.session, name, value);
    }

    /// Runs a whole program as the executable would, reporting on `sys.stderr` any exception that ends it.
    pub fn run(&self, program: &Program) -> Exit {
        program.run(&self.session)
    }

    /// Shuts Python down and ends the process, which is quicker than returning the memory first.
    pub fn exit(self, exit: Exit) -> ! {
        let is_flushed = shutdown::finalize(&self.session, true);
        std::process::exit(match exit {
            _ if !is_flushed => 120,
            Exit::Status(status) => status,
            Exit::Interrupted => {
                krait_modules_system::signal::die_of_interrupt();
                128 + libc::SIGINT
            }
        })
    }

    fn evaluate<T: FromPython>(&self, source: &str, mode: Mode) -> Result<T, Error> {
        let vm = &*self.session;
        let code = Request::new(vm, vm.intern("<string>"), mode).compile_text(vm, source);
        let value = code.and_then(|code| compile::run(vm, &code, &add_module(vm, "__main__").dict));
        value.and_then(|value| T::from_python(vm, &value)).map_err(|error| Error::from_exception(vm, &error))
    }
}
