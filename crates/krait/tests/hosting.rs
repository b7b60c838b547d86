//! The hosting API, as a Rust program uses it.

use krait::{Config, Exit, Program, Python};

fn start() -> Python {
    Python::new(Config::default()).unwrap()
}

#[test]
fn values_cross_both_ways() {
    let python = start();
    python.set("word", "né");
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
fn a_thread_has_one_interpreter_at_a_time_and_each_starts_clean() {
    for _ in 0..3 {
        let python = start();
        assert!(Python::new(Config::default()).is_err());
        assert!(!python.eval::<bool>("hasattr(__import__('json'), 'mark')").unwrap());
        python.exec("import json; json.mark = 1").unwrap();
    }
}

#[test]
fn interpreters_run_side_by_side() {
    let sum = |count: u64| start().eval::<u64>(&format!("sum(int(str(n)) for n in range({count}))")).unwrap();
    let threads = [10_000, 20_000].map(|count| std::thread::spawn(move || sum(count)));
    assert_eq!(threads.map(|thread| thread.join().unwrap()), [49_995_000, 199_990_000]);
}
