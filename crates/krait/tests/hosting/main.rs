//! The hosting API, as a Rust program uses it.

mod limits;
mod values;

use krait::{Capture, Config, Console, Exit, Limits, Object, Program, Python, Reply, Visibility};
use std::path::{Path, PathBuf};
use std::{fs, thread};

fn start() -> Python {
    Python::new(Config::default()).unwrap()
}

fn write(name: &str, contents: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("hosting").join(name);
    fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, contents)).unwrap();
    path
}

#[test]
fn values_cross_both_ways() {
    let python = start();
    python.set("word", "né").unwrap();
    assert_eq!(python.eval::<Vec<Option<String>>>("word * 2, None").unwrap(), [Some("néné".into()), None]);
    assert_eq!(python.eval::<u8>("256").unwrap_err().class, "OverflowError");
}

#[test]
fn an_exception_becomes_an_error_and_the_interpreter_goes_on() {
    let python = start();
    let error = python.exec("def fail(): raise KeyError(1)\nfail()").unwrap_err();
    assert_eq!((&*error.class, &*error.message), ("KeyError", "1"));
    assert!(error.to_string().contains("line 1, in fail"));
    assert_eq!(
        python.run(&Program::Command("raise SystemExit(fail.__code__.co_firstlineno + 2)".into())),
        Exit::Status(3)
    );
}

#[test]
fn each_interpreter_starts_clean() {
    for _ in 0..3 {
        let python = start();
        assert!(!python.eval::<bool>("hasattr(__import__('json'), 'mark')").unwrap());
        python.exec("import json; json.mark = 1").unwrap();
    }
}

#[test]
fn interpreters_run_side_by_side() {
    let sum = |count: u64| start().eval::<u64>(&format!("sum(int(str(n)) for n in range({count}))")).unwrap();
    let threads = [10_000, 20_000].map(|count| thread::spawn(move || sum(count)));
    assert_eq!(threads.map(|thread| thread.join().unwrap()), [49_995_000, 199_990_000]);
}

#[test]
fn parallel_interpreters_set_attributes_on_instances_of_shared_classes() {
    const SOURCE: &str = "
import io
total = 0
for _ in range(100_000):
    for thing in ValueError(), io.BytesIO(), lambda: 0:
        thing.mark = 1
        total += vars(thing).pop('mark')";
    let total = || {
        let python = start();
        python.exec(SOURCE).and_then(|()| python.eval::<u64>("total")).unwrap()
    };
    assert_eq!([(); 2].map(|()| thread::spawn(total)).map(|thread| thread.join().unwrap()), [300_000; 2]);
}

#[test]
fn a_thread_can_have_several_interpreters_which_can_call_each_other() {
    let (first, second) = (start(), start());
    let double: Object = first.eval("lambda n: 2 * n").unwrap();
    assert_eq!(second.set("stolen", &double).unwrap_err().message, "the object belongs to another interpreter");
    assert_eq!(second.exec(&first.compile("x", "1").unwrap()).unwrap_err().class, "ValueError");
    second.set("double", krait::Function::new("double", move |n: i64| double.call::<i64>((n,)))).unwrap();
    assert_eq!(second.eval::<i64>("sum(map(double, range(1000)))").unwrap(), 999_000);
    drop(first);
    assert_eq!(second.eval::<i64>("double(1)").unwrap_err().message, "the interpreter has been shut down");
}

#[test]
fn other_threads_enter_only_when_allowed() {
    let python = start();
    python.exec("seen = []").unwrap();
    let scope = (*python).clone();
    let append = move || scope.exec("seen.append(1)");
    assert!(thread::spawn(append.clone()).join().unwrap().unwrap_err().message.contains("another thread"));
    python.allow_other_threads();
    [(); 4].map(|()| thread::spawn(append.clone())).into_iter().for_each(|thread| thread.join().unwrap().unwrap());
    assert_eq!(python.eval::<usize>("len(seen)").unwrap(), 4);
    drop(python);
    assert!(thread::spawn(append).join().unwrap().is_err());
}

#[test]
fn the_scripts_threads_run_between_calls() {
    let (sender, receiver) = std::sync::mpsc::channel();
    let python = Python::builder().function("report", move |n: i32| sender.send(n)).build().unwrap();
    python.exec("import threading; threading.Timer(0.01, report, [7]).start()").unwrap();
    assert_eq!(receiver.recv(), Ok(7));
}

#[test]
fn compiled_code_runs_in_scopes_that_share_nothing() {
    let python = start();
    let code = python
        .compile("total.py", "def total():\n    return sum(step for _ in range(3000))\nresult = total()")
        .unwrap();
    for step in 1..4 {
        let scope = python.scope(Limits::new());
        assert_eq!(scope.get::<i64>("result").unwrap_err().class, "NameError");
        scope.set("step", step).and_then(|()| scope.exec(&code)).unwrap();
        assert_eq!(scope.get::<i64>("result").unwrap(), 3000 * step);
    }
    assert_eq!(python.compile("bad.py", "1 +").unwrap_err().class, "SyntaxError");
}

#[test]
fn a_module_from_a_file_runs_once_and_has_scopes() {
    let python = start();
    python.define("runs", Vec::<String>::new()).unwrap();
    let path = write("counted.py", "\u{feff}runs.append(__name__)\r\nrate = 3\r\n");
    python.load_module("hidden", &path, Visibility::Private).unwrap();
    python.load_module("counted", &path, Visibility::Published).unwrap();
    let module = python.load_module("counted", &path, Visibility::Published).unwrap();
    python.exec("import counted, sys; assert 'hidden' not in sys.modules").unwrap();
    assert_eq!(python.eval::<Vec<String>>("runs").unwrap(), ["hidden", "counted"]);

    let scopes = [1, 2].map(|n| {
        module.local_scope(Limits::new()).inspect(|scope| scope.exec(&format!("own = rate * {n}")).unwrap()).unwrap()
    });
    assert_eq!(scopes.map(|scope| scope.get::<i32>("own").unwrap()), [3, 6]);
    assert!(module.get::<i32>("own").is_err());

    assert_eq!(
        python.load_module("bad", write("bad.py", "1 / 0"), Visibility::Published).unwrap_err().class,
        "ZeroDivisionError"
    );
    assert!(!python.eval::<bool>("'bad' in sys.modules").unwrap());
    assert_eq!(python.exec_file("/nonexistent/file.py").unwrap_err().class, "FileNotFoundError");
    assert_eq!(python.eval_file::<i32>(write("sum.py", "(1 +\n 2)\n")).unwrap(), 3);
}

#[test]
fn streams_and_modules_come_from_the_host_in_subinterpreters_too() {
    let (output, errors) = (Capture::new(), Capture::new());
    let builder = Python::builder().stdout(output.clone()).stderr(errors.clone()).stdin("Zoë\nrest".as_bytes());
    let python = builder
        .module("greetings.words", "HELLO = 'Hello'")
        .module("greetings", "from .words import *")
        .build()
        .unwrap();
    python.exec("name = input('Who? ')").unwrap();
    python
        .exec("import greetings, sys; print(greetings.HELLO, name); sys.stderr.buffer.write(sys.stdin.read().encode())")
        .unwrap();
    assert_eq!((&*output.take(), &*errors.take()), ("Who? Hello Zoë\n", "rest"));
    python.exec("import _interpreters as i; child = i.create(); i.exec(child, 'import greetings; print(greetings.HELLO)'); i.destroy(child)").unwrap();
    assert_eq!(output.take(), "Hello\n");
}

#[test]
fn a_virtual_environment_is_selected_by_its_folder() {
    write("environment/lib/python3.14/site-packages/installed.py", "ANSWER = 42");
    let folder = write("environment/pyvenv.cfg", "include-system-site-packages = false\n").with_file_name("");
    let python = Python::builder().environment(&folder).build().unwrap();
    assert_eq!(python.import("installed").unwrap().get::<i32>("ANSWER").unwrap(), 42);
    assert!(Python::builder().environment(folder.join("lib")).build().err().unwrap().message.contains("no pyvenv.cfg"));
}

#[test]
fn a_hook_on_imports_that_comes_before_the_first_stays_in_force() {
    let python = start();
    python.exec("seen, usual = [], __import__\n__builtins__.__import__ = lambda name, *rest: seen.append(name) or usual(name, *rest)").unwrap();
    python.exec("import errno, math").unwrap();
    assert!(python.eval::<Vec<String>>("seen").unwrap().ends_with(&["math".into()]));
}

#[test]
fn a_console_echoes_and_reports_from_any_thread() {
    let python = start();
    let mut console = Console::with_dispatcher(&python, |command| _ = thread::spawn(|| command.run())).unwrap();
    assert_eq!(console.push("x = [1,").unwrap(), Reply::Incomplete);
    assert_eq!(console.push("2]").unwrap(), Reply::Done(None));
    assert_eq!(console.push("x; 'a'").unwrap(), Reply::Done(Some("[1, 2]\n'a'".into())));
    assert_eq!(console.push("x[5]").unwrap_err().class, "IndexError");
    assert_eq!(console.push("1 +* 2").unwrap_err().class, "SyntaxError");
    assert_eq!(console.push("_ * 2").unwrap(), Reply::Done(Some("'aa'".into())));
    assert!(Console::with_dispatcher(&python, drop).unwrap().push("1").is_err());
}
