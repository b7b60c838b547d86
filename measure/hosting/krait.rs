//! Krait's side of the hosting benchmarks. Each argument names one; see `compare.py`.

use krait::{Config, Error, Function, Limit, Limits, Object, Python};
use std::time::{Duration, Instant};

include!("shared.rs");

fn start() -> Python {
    Python::new(Config::default()).expect("an interpreter")
}

fn calls() -> Result<(), Error> {
    let python = start();
    python.set("host_add", Function::new("host_add", |left: i64, right: i64| left + right))?;
    python.set("host_length", Function::new("host_length", |text: String| text.len()))?;
    python.exec(FUNCTIONS)?;
    let [add, greet, call_add, call_length] =
        ["add", "greet", "call_add", "call_length"].map(|name| python.get::<Object>(name).unwrap());
    report_calls("host to Python, two ints", || {
        (0..CALLS).for_each(|n| assert_eq!(add.call::<i64>((n, 1)).unwrap(), n + 1))
    });
    report_calls("host to Python, a string", || {
        (0..CALLS).for_each(|_| assert_eq!(greet.call::<String>(("Ada",)).unwrap().len(), 10))
    });
    report_calls("Python to host, two ints", || assert_eq!(call_add.call::<i64>((CALLS,)).unwrap(), CALLS));
    report_calls("Python to host, a string", || assert_eq!(call_length.call::<i64>((CALLS,)).unwrap(), 3 * CALLS));
    Ok(())
}

fn fresh() -> Result<(), Error> {
    let mut kept = Vec::new();
    for (name, source) in FIRST_PROGRAMS {
        kept.push(report_fresh(name, || Some(start()).inspect(|python| python.exec(source).unwrap())));
    }
    Ok(())
}

fn rounds() -> Result<(), Error> {
    const SCRIPT: &str = "
import collections, re
class Point:
    def __init__(self, x): self.x = x
points = collections.deque(Point(twice(n)) for n in range(2000))
points.append(points)
assert re.fullmatch('a+', 'aa')
";
    for round in 1..=10_000 {
        let builder = Python::builder().limits(Limits::new().timeout_ms(10_000).memory_mib(64));
        builder.function("twice", |n: i64| 2 * n).build()?.exec(SCRIPT)?;
        if [100, 1000, 10_000].contains(&round) {
            println!("memory after {round} rounds\t{}\tKiB", private_kib());
        }
    }
    Ok(())
}

fn parallel() -> Result<(), Error> {
    const WORK: &str = "
for _ in range(150):
    counts = {}
    for n in range(50_000):
        key = str(n % 997)
        counts[key] = counts.get(key, ()) [-2:] + (n,)
";
    let work = || start().exec(WORK).unwrap();
    let time = |threads| least_time(1, || std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work))));
    // In turns, so that a slow spell of the machine does not fall on one side.
    let (one, two) = (0..20).fold((Duration::MAX, Duration::MAX), |(one, two), _| (one.min(time(1)), two.min(time(2))));
    println!("work of two interpreters, beside one\t{:.2}\ttimes", 2.0 * one.div_duration_f64(two));
    Ok(())
}

fn deadlines() -> Result<(), Error> {
    const DEADLINE: Duration = Duration::from_millis(100);
    let python = start();
    python.exec(
        "import math, os, queue, random, re, sys, threading, time
sys.set_int_max_str_digits(0)
big, other = random.getrandbits(3 * 10**7), random.getrandbits(10**7)
numbers = [random.getrandbits(60) for _ in range(5 * 10**6)]
words, pairs = list(map(str, numbers[:10**6])), list(zip(numbers[:10**6], numbers))
def spin():
    n = 0
    while True: n = (n + 1) % 1000",
    )?;
    let scope = python.local_scope(Limits::new().timeout(DEADLINE))?;
    for (name, source) in [
        ("compiled loop", "spin()"),
        ("loop that catches everything", "while True:\n    try: spin()\n    except BaseException: pass"),
        ("handler that loops", "try: spin()\nfinally: spin()"),
        ("exponential regular expression", "re.match('(a*)*b', 'a' * 100)"),
        ("cubic regular expression", "re.search('.*?x.*y', 'x' * 10**6)"),
        ("product", "big * big"),
        ("quotient", "big // other"),
        ("power", "7 ** 10**8"),
        ("modular power", "pow(3, big, 2**4423 - 1)"),
        ("gcd", "math.gcd(big, other)"),
        ("square root", "math.isqrt(big)"),
        ("factorial", "math.factorial(10**7)"),
        ("int to str", "str(big)"),
        ("str to int", "int('7' * 10**7)"),
        ("sorting 5 million ints", "sorted(numbers)"),
        ("sorting a million strings", "while True: sorted(words)"),
        ("sorting a million tuples", "while True: sorted(pairs)"),
        ("sleeping", "time.sleep(100)"),
        ("waiting on a lock", "lock = threading.Lock(); lock.acquire(); lock.acquire()"),
        ("waiting on a queue", "queue.Queue().get()"),
        ("reading a pipe", "os.read(os.pipe()[0], 1)"),
    ] {
        let lateness = |_| {
            let started = Instant::now();
            assert_eq!(scope.exec(source).unwrap_err().limit, Some(Limit::Time), "{name}");
            started.elapsed() - DEADLINE
        };
        println!(
            "worst delay of 5: {name}\t{:.1}\tms",
            (0..5).map(lateness).max().unwrap_or_default().as_secs_f64() * 1e3
        );
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    std::env::args().skip(1).try_for_each(|name| match name.as_str() {
        "calls" => calls(),
        "fresh" => fresh(),
        "rounds" => rounds(),
        "parallel" => parallel(),
        "deadlines" => deadlines(),
        _ => Err(Error::new("ValueError", format!("there is no benchmark called {name}"))),
    })
}
