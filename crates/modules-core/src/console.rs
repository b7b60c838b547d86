//! The functions that talk to the user.

use krait_runtime::prelude::*;
use std::io::{self, IsTerminal};

fn from_sys(vm: &Vm, name: &Str) -> PyResult {
    vm.sys().get_str(name).ok_or_else(|| error!(vm, RuntimeError, "lost sys.{name}"))
}

fn stream(vm: &Vm, name: &Str) -> PyResult {
    from_sys(vm, name)?.unless_none().ok_or_else(|| error!(vm, RuntimeError, "lost sys.{name}"))
}

fn write(vm: &Vm, file: &Value, value: &Value) -> PyResult<()> {
    vm.call_method(file, name!(vm, "write"), &[vm.str(value)?.into()]).map(drop)
}

fn flush_file(vm: &Vm, file: &Value) -> PyResult<()> {
    vm.call_method(file, name!(vm, "flush"), &[]).map(drop)
}

/// Once `readline` has been imported, it reads the lines that are typed at the process's terminal.
fn line_editor(vm: &Vm, stdin: &Value, stdout: &Value) -> PyResult<Option<Value>> {
    let Some(module) = vm.modules().get_str(name!(vm, "readline")) else { return Ok(None) };
    let is_descriptor =
        |file, number| vm.call_method(file, name!(vm, "fileno"), &[]).is_ok_and(|it| it.as_i64() == Some(number));
    if !(is_descriptor(stdin, 0) && is_descriptor(stdout, 1) && io::stdin().is_terminal() && io::stdout().is_terminal())
    {
        return Ok(None);
    }
    vm.getattr_opt(&module, name!(vm, "_edit_line"))
}

fn separator<'a>(vm: &Vm, parameter: &str, given: Option<&'a Value>, default: &'a Value) -> PyResult<&'a Value> {
    match given {
        Some(text) if !text.is_a::<Str>() => {
            raise!(vm, TypeError, "{parameter} must be None or a string, not {}", text.type_name())
        }
        _ => Ok(given.unwrap_or(default)),
    }
}

#[builtin]
pub mod functions {
    /// Call sys.breakpointhook with the arguments. By default it starts the debugger.
    fn breakpoint(vm: &Vm, args: Args) -> PyResult {
        let hook = from_sys(vm, name!(vm, "breakpointhook"))?;
        vm.audit("builtins.breakpoint", || (&hook,))?;
        vm.call_args(&hook, args)
    }

    /// Write the prompt to standard output, and return a line of standard input without its newline.
    ///
    /// Raise EOFError if the input has ended.
    #[text_signature("($module, prompt='', /)")]
    fn input(vm: &Vm, prompt: Option<&Value>) -> PyResult<Ref<Str>> {
        let (stdin, stdout) = (stream(vm, name!(vm, "stdin"))?, stream(vm, name!(vm, "stdout"))?);
        vm.audit("builtins.input", || (prompt,))?;
        // A stream that cannot be flushed must not prevent reading.
        _ = flush_file(vm, &stream(vm, name!(vm, "stderr"))?);
        if let Some(edit_line) = line_editor(vm, &stdin, &stdout)? {
            _ = flush_file(vm, &stdout);
            let prompt = prompt.map_or(Ok(vm.new_str("")), |prompt| vm.str(prompt))?;
            let line = vm.str(&vm.call(&edit_line, &[prompt.into()])?)?;
            return vm.audit("builtins.input/result", || (&line,)).map(|()| line);
        }
        prompt.map(|prompt| write(vm, &stdout, prompt)).transpose()?;
        _ = flush_file(vm, &stdout);
        let line = vm.call_method(&stdin, name!(vm, "readline"), &[])?;
        let line =
            line.into_ref::<Str>().map_err(|_| error!(vm, TypeError, "object.readline() returned non-string"))?;
        match line.len().checked_sub(1) {
            None => raise!(vm, EOFError, "EOF when reading a line"),
            Some(last) if line.text().at(last) == u32::from(b'\n') => Str::from_text(vm, line.text().slice(..last)),
            Some(_) => Ok(line),
        }
    }

    /// Write the values to a stream, by default sys.stdout, with sep between them and end after them.
    #[signature(*args, sep = None, end = None, file = None, flush = False)]
    #[text_signature("($module, /, *args, sep=' ', end='\\n', file=None, flush=False)")]
    fn print(
        vm: &Vm,
        args: &[Value],
        sep: Option<&Value>,
        end: Option<&Value>,
        file: Option<Value>,
        flush: bool,
    ) -> PyResult<()> {
        let file = file.map_or_else(|| from_sys(vm, name!(vm, "stdout")), Ok)?;
        if file.is_none() {
            return Ok(());
        }
        let (space, newline) = (vm.latin1_char(b' ').as_value(), vm.latin1_char(b'\n').as_value());
        let (sep, end) = (separator(vm, "sep", sep, &space)?, separator(vm, "end", end, &newline)?);
        for (position, value) in args.iter().enumerate() {
            if position > 0 {
                write(vm, &file, sep)?;
            }
            write(vm, &file, value)?;
        }
        write(vm, &file, end)?;
        if flush { flush_file(vm, &file) } else { Ok(()) }
    }
}
