//! The `krait` command.
//!
//! It starts at C's `main`, because Rust's would reopen closed standard streams, which Python programs can detect.
#![no_main]

use krait::command_line::{self, Command, Mistake};
use krait::{Config, Python};
use std::io::Write;

#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    #[cfg(target_env = "gnu")]
    tune_malloc();
    krait_modules_os::locale::adopt_from_environment();
    krait_modules_system::faulthandler::report_panics();
    run().unwrap_or_else(|mistake| {
        krait_runtime::complain!("{}", mistake.message);
        mistake.exit_status
    })
}

#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
fn tune_malloc() {
    // SAFETY: no other thread has started, and the size is that of the set.
    unsafe {
        // By default the C library gives the top of its heap back as soon as it is free, so a loop that builds large
        // strings takes a page fault for every page of each. These are the limits that it would reach in the end.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 64 << 20);
        // Each arena stays as large as it has ever been, and there would be eight for each core. A server's threads
        // would fill them one after another, for hours, although they take turns to run.
        let mut cores = std::mem::zeroed();
        if std::env::var_os("MALLOC_ARENA_MAX").is_none()
            && libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut cores) == 0
        {
            libc::mallopt(libc::M_ARENA_MAX, libc::CPU_COUNT(&cores) + 1);
        }
    }
}

fn run() -> Result<i32, Mistake> {
    let (config, program, tool) = match command_line::parse(std::env::args_os().collect())? {
        Command::Run(config, program, tool) => (Config { starts_on_demand: tool.is_none(), ..*config }, program, tool),
        Command::Print(text) => return Ok(std::io::stdout().write_all(text.as_bytes()).is_err().into()),
    };
    let limits = command_line::limits(&config)?;
    let started = match tool {
        None => Python::new(config),
        Some(tool) => match tool.start(config, &program) {
            Ok(Some(python)) => Ok(python),
            Ok(None) => return Ok(0),
            Err(problem) => {
                krait_runtime::complain!("krait: {problem}");
                return Ok(1);
            }
        },
    };
    match started {
        Ok(python) => python.run_and_exit(&program, limits),
        Err(error) => {
            krait_runtime::complain!("Fatal Python error: {}\n{error}", error.stage.unwrap_or("start-up failed"));
            Ok(1)
        }
    }
}
