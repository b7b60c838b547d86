//! A console on a thread of its own, whose commands run on the main thread, as those that touch a window must.

use krait::{Command, Console, Error, Python, Reply};
use std::cell::RefCell;
use std::io::{self, BufRead, Write};
use std::sync::mpsc;
use std::thread;

thread_local! {
    /// Stands for a toolkit's state, which only its own thread has.
    static TITLE: RefCell<String> = RefCell::default();
}

fn converse(mut console: Console, input: impl BufRead, output: &mut impl Write) -> io::Result<()> {
    write!(output, "{}", console.prompt()).and_then(|()| output.flush())?;
    for line in input.lines() {
        match console.push(&line?) {
            Ok(Reply::Done(Some(echo))) => writeln!(output, "{echo}")?,
            Ok(Reply::Done(None) | Reply::Incomplete) => {}
            Err(error) if error.class == "SystemExit" => break,
            Err(error) => writeln!(output, "{error}")?,
        }
        write!(output, "{}", console.prompt()).and_then(|()| output.flush())?;
    }
    Ok(())
}

/// Returns the window's title when the input has ended.
fn run(input: impl BufRead + Send, mut output: impl Write + Send) -> Result<String, Error> {
    let python =
        Python::builder().function("set_title", |title: String| TITLE.set(title)).stdout(io::stdout()).build()?;
    let (sender, events) = mpsc::channel::<Command>();
    let console = Console::with_dispatcher(&python, move |command| _ = sender.send(command))?;
    thread::scope(|scope| {
        scope.spawn(move || converse(console, input, &mut output));
        // The event loop. It ends when the console, and so the sender, is dropped.
        events.iter().for_each(Command::run);
    });
    Ok(TITLE.take())
}

fn main() -> Result<(), Error> {
    println!("Try set_title('Hello'). Ctrl-D ends.");
    run(io::BufReader::new(io::stdin()), io::stdout()).map(|title| println!("\nThe title is {title:?}."))
}

#[test]
fn commands_run_on_the_event_loop() {
    let mut output = Vec::new();
    let title = run(&b"for n in 1, 2:\n    set_title(f'Take {n}')\n\nn * 21\n1 / 0\n"[..], &mut output).unwrap();
    let output = String::from_utf8(output).unwrap();
    assert_eq!(title, "Take 2");
    assert!(output.starts_with(">>> ... ... >>> 42\n>>> Traceback"), "{output}");
    assert!(output.ends_with("ZeroDivisionError: division by zero\n>>> "), "{output}");
}
