//! Limits and cancellation. How promptly they act is for `measure/hosting` to say.

use super::start;
use krait::{Cancellation, Limit, Limits, Object, Python};

#[test]
fn nothing_outlasts_a_deadline_and_the_interpreter_goes_on() {
    let python = start();
    python.exec("import math, queue, re, threading, time, _interpreters; big = (1 << 10**8) - 1").unwrap();
    let scope = python.local_scope(Limits::new().timeout_ms(15)).unwrap();
    for source in [
        "while True: pass",
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "try:\n    while True: pass\nfinally:\n    while True: pass",
        "try: time.sleep(1000)\nexcept BaseException: time.sleep(1000)",
        "class Stubborn:\n    def __del__(self):\n        while True: pass\nwhile True: Stubborn()",
        "re.match('(a*)*b', 'a' * 100)",
        "re.search('.*?x.*y', 'x' * 10**6)",
        "big * big",
        "7 ** 10**8",
        "pow(3, big, 2**521 - 1)",
        "math.isqrt(big)",
        "sorted([[0] * 10**5 + [n % 7] for n in range(9)] * 10**5)",
        "lock = threading.Lock(); lock.acquire(); lock.acquire()",
        "queue.Queue().get()",
        "thread = threading.Thread(target=time.sleep, args=[1000]); thread.start(); thread.join()",
        "child = _interpreters.create(); _interpreters.exec(child, 'while True: pass')",
    ] {
        assert_eq!(scope.exec(source).unwrap_err().limit, Some(Limit::Time), "{source}");
        assert_eq!(python.eval::<i32>("sum(range(5))").unwrap(), 10);
    }
    python.exec("for child, _ in _interpreters.list_all()[1:]: _interpreters.destroy(child)").unwrap();
}

#[test]
fn handlers_can_clean_up_and_no_more() {
    let cancellation = Cancellation::new();
    let switch = cancellation.clone();
    let python = Python::builder().function("cancel", move || switch.cancel()).build().unwrap();
    let scope = python.scope(Limits::new().cancelled_by(&cancellation));
    let error = scope
        .exec("try:\n    cancel()\n    while True: pass\nexcept BaseException:\n    step = 1\nstep = 2")
        .unwrap_err();
    assert_eq!((error.limit, &*error.class), (Some(Limit::Cancelled), "LimitExceeded"));
    assert!(scope.exec("step = 3").is_err());
    cancellation.reset();
    assert_eq!(scope.get::<i32>("step").unwrap(), 1);
}

#[test]
fn another_thread_can_cancel_a_wait() {
    let (cancellation, (sender, started)) = (Cancellation::new(), std::sync::mpsc::channel());
    let builder = Python::builder().limits(Limits::new().cancelled_by(&cancellation));
    let python = builder.function("start", move || sender.send(())).build().unwrap();
    std::thread::spawn(move || started.recv().map(|()| cancellation.cancel()));
    assert_eq!(python.exec("import os; start(); os.read(os.pipe()[0], 1)").unwrap_err().limit, Some(Limit::Cancelled));
}

#[test]
fn objects_keep_the_limits_of_their_scope() {
    let python = start();
    python.exec("import sys").unwrap();
    let scope = python.scope(Limits::new().timeout_ms(200).recursion(30));
    scope.exec("import sys\ndef spin():\n    while True: pass\ndef dive(n): sys.setrecursionlimit(9999); return n and dive(n - 1)").unwrap();
    let [spin, dive] = ["spin", "dive"].map(|name| scope.get::<Object>(name).unwrap());
    assert_eq!(spin.call::<()>(()).unwrap_err().limit, Some(Limit::Time));
    assert_eq!(dive.call::<i32>((25,)).unwrap(), 0);
    assert_eq!(dive.call::<i32>((35,)).unwrap_err().limit, Some(Limit::Recursion));
}

#[test]
fn memory_is_limited_wherever_it_goes() {
    let python = start();
    python.exec("import collections, io, itertools, re").unwrap();
    for source in [
        "b'x' * 10**10",
        "'x'.ljust(10**10)",
        "1 << 10**10",
        "3 ** 10**9",
        "open('/dev/zero').readline()",
        "open('/dev/zero', 'rb').readline()",
        "tuple(itertools.count())",
        "collections.deque(itertools.count())",
        "re.match('(?:a|b|ab)*c', 'ab' * 10**6)",
        "chain = None\nwhile True: chain = [chain]",
        "kept = []\nwhile True: kept.append(io.StringIO('x' * 50_000))",
        "kept = []\nwhile True:\n    try: kept.append(bytes(5000))\n    except BaseException: pass",
        "import sys; sys.setrecursionlimit(10**9)\nglobal dive\ndef dive(): dive()\ndive()",
    ] {
        let scope = python.local_scope(Limits::new().memory_mib(4)).unwrap();
        assert_eq!(scope.exec(source).unwrap_err().limit, Some(Limit::Memory), "{source}");
        assert_eq!(scope.eval::<i32>("1 + 1").unwrap(), 2, "{source}");
        assert!(python.memory_in_use() < 12 << 20, "{source}");
    }
}

#[test]
fn garbage_does_not_count_and_what_a_scope_keeps_does() {
    let python = start();
    let scope = python.scope(Limits::new().memory_mib(4));
    scope.exec("kept = []\nfor _ in range(200): cycle = [bytes(300_000)]; cycle.append(cycle)").unwrap();
    let calls = (0..100).take_while(|_| scope.exec("kept.append(bytes(1 << 20))").is_ok()).count();
    assert!((2..=4).contains(&calls), "{calls}");
}

#[test]
fn limits_bound_shutting_down() {
    let python = Python::builder().limits(Limits::new().timeout_ms(700)).build().unwrap();
    python.exec("import atexit, time; atexit.register(time.sleep, 1000)").unwrap();
}
