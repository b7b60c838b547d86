// What both sides run, and how they time it. Each result is a line of name, number and unit, with tabs between.

const CALLS: i64 = 2_000_000;

const FUNCTIONS: &str = "
def add(left, right):
    return left + right

def greet(name):
    return 'Hello, ' + name

def call_add(count):
    total = 0
    for _ in range(count):
        total = host_add(total, 1)
    return total

def call_length(count):
    total = 0
    for _ in range(count):
        total += host_length('Ada')
    return total
";

const FIRST_PROGRAMS: [(&str, &str); 2] =
    [("a fresh interpreter", "total = sum(n * n for n in range(10))"), ("a fresh interpreter that imports math", "import math")];

fn least_time(tries: usize, mut work: impl FnMut()) -> Duration {
    let time = |_| {
        let started = Instant::now();
        work();
        started.elapsed()
    };
    (0..tries).map(time).min().unwrap_or_default()
}

fn report_calls(name: &str, work: impl FnMut()) {
    println!("{name}\t{:.1}\tns", least_time(7, work).as_secs_f64() * 1e9 / CALLS as f64);
}

/// The process's resident memory that no file backs.
fn private_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok()).unwrap()
}

/// Keeps many interpreters at once, so that none reuses another's memory. The time is the median.
fn report_fresh<T>(name: &str, mut start: impl FnMut() -> T) -> Vec<T> {
    const COUNT: usize = 100;
    let (before, mut all) = (private_kib(), Vec::new());
    let mut times = Vec::from_iter((0..COUNT).map(|_| least_time(1, || all.push(start()))));
    times.sort();
    println!("{name}, time\t{:.0}\tµs", times[COUNT / 2].as_secs_f64() * 1e6);
    println!("{name}, memory\t{}\tKiB", private_kib().saturating_sub(before) / COUNT);
    all
}
