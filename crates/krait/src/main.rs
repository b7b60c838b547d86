//! The `krait` command.
//!
//! It starts at C's `main`, because Rust's would reopen closed standard streams, which Python programs can detect.
#![no_main]

use krait::Python;
use krait::command_line::{self, Command};
use std::io::Write;

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    krait_modules_os::locale::adopt_from_environment();
    krait_modules_system::faulthandler::report_panics();
    let (config, program, tool) = match command_line::parse(std::env::args_os().collect()) {
        Ok(Command::Run(config, program, tool)) => (*config, program, tool),
        Ok(Command::Print(text)) => return std::io::stdout().write_all(text.as_bytes()).is_err().into(),
        Err(mistake) => {
            eprintln!("{}", mistake.message);
            return mistake.exit_status;
        }
    };
    let started = match tool {
        None => Python::new(config),
        Some(tool) => match tool.start(config, &program) {
            Ok(Some(python)) => Ok(python),
            Ok(None) => return 0,
            Err(problem) => {
                eprintln!("krait: {problem}");
                return 1;
            }
        },
    };
    match started {
        Ok(python) => {
            let exit = python.run(&program);
            python.exit(exit)
        }
        Err(error) => {
            eprintln!("Fatal Python error: {}\n{error}", error.stage.unwrap_or("start-up failed"));
            1
        }
    }
}
