//! `_lsprof`: counts and times calls, for `cProfile`. It is told of them as a function given to `sys.setprofile` is,
//! so the time in a built-in counts as its caller's own.

use krait_runtime::prelude::*;
use krait_runtime::struct_sequence;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::time::Instant;

struct_sequence! {
    /// The calls of one function.
    pub struct Entry("_lsprof.profiler_entry") { code, callcount, reccallcount, totaltime, inlinetime, calls }
    /// The calls of one function from another.
    pub struct Subentry("_lsprof.profiler_subentry") { code, callcount, reccallcount, totaltime, inlinetime }
}

#[derive(Clone, Default)]
struct Tally {
    calls: u64,
    recursive_calls: u64,
    /// Seconds with and without those of callees. Only the outermost of recursive calls adds to the first.
    total_time: f64,
    own_time: f64,
    depth: u64,
}

impl Tally {
    fn finish_call(&mut self, total_time: f64, own_time: f64) {
        self.depth -= 1;
        self.calls += 1;
        self.own_time += own_time;
        if self.depth == 0 { self.total_time += total_time } else { self.recursive_calls += 1 }
    }

    fn fields(&self, vm: &Vm, code: &Value) -> [Value; 5] {
        let [calls, recursive] = [self.calls, self.recursive_calls].map(|count| count.into_value(vm));
        [code.clone(), calls, recursive, self.total_time.into_value(vm), self.own_time.into_value(vm)]
    }
}

/// The id of a function's code.
type Key = u64;

#[derive(Clone)]
struct Record {
    code: Value,
    tally: Tally,
    callees: BTreeMap<Key, Tally>,
}

struct OpenCall {
    key: Key,
    start: f64,
    time_in_callees: f64,
    /// The caller, if its calls of each function are being counted.
    caller: Option<Key>,
}

#[derive(Default)]
struct Ledger {
    records: BTreeMap<Key, Record>,
    open: Vec<OpenCall>,
}

impl Ledger {
    fn tallies(&mut self, key: Key, caller: Option<Key>, mut update: impl FnMut(&mut Tally)) {
        self.records.entry(key).and_modify(|record| update(&mut record.tally));
        if let Some(caller) = caller.and_then(|caller| self.records.get_mut(&caller)) {
            update(caller.callees.entry(key).or_default());
        }
    }

    fn enter(&mut self, code: &Value, now: f64, counts_callers: bool) {
        let key = code.id();
        self.records.entry(key).or_insert_with(|| Record {
            code: code.clone(),
            tally: Tally::default(),
            callees: BTreeMap::new(),
        });
        let caller = self.open.last().filter(|_| counts_callers).map(|call| call.key);
        self.tallies(key, caller, |tally| tally.depth += 1);
        self.open.push(OpenCall { key, start: now, time_in_callees: 0.0, caller });
    }

    /// Functions that were running before profiling began return with no call open.
    fn leave(&mut self, now: f64) {
        let Some(OpenCall { key, start, time_in_callees, caller }) = self.open.pop() else { return };
        self.tallies(key, caller, |tally| tally.finish_call(now - start, now - start - time_in_callees));
        self.open.last_mut().into_iter().for_each(|outer| outer.time_in_callees += now - start);
    }
}

/// Counts and times the calls that are made while it is enabled.
#[builtin(name = "_lsprof.Profiler", subclassable)]
pub struct Profiler {
    ledger: RefCell<Ledger>,
    epoch: Instant,
    timer: Field<Option<Value>>,
    /// The seconds in one of the timer's units, or zero if it gives seconds.
    unit: Cell<f64>,
    counts_callers: Cell<bool>,
    is_enabled: Cell<bool>,
}

impl Profiler {
    fn now(&self, vm: &Vm) -> f64 {
        let Some(timer) = self.timer.get() else { return self.epoch.elapsed().as_secs_f64() };
        let reading = vm.call(&timer, &[]).and_then(|reading| vm.to_f64(&reading));
        let reading = reading.map_err(|error| vm.write_unraisable_about(error, "calling _lsprof timer", &timer));
        reading.unwrap_or_default() * if self.unit.get() > 0.0 { self.unit.get() } else { 1.0 }
    }
}

fn set_profile(vm: &Vm, function: Value) -> PyResult<()> {
    vm.call(&vm.import_from("sys", "setprofile")?, &[function]).map(drop)
}

#[builtin]
impl Profiler {
    fn __new__(_args: Args) -> Self {
        Self {
            ledger: RefCell::default(),
            epoch: Instant::now(),
            timer: Field::default(),
            unit: Cell::new(0.0),
            counts_callers: Cell::new(true),
            is_enabled: Cell::new(false),
        }
    }

    #[signature(timer = None, timeunit = 0.0, subcalls = true, builtins = true)]
    fn __init__(&self, timer: Option<Value>, timeunit: f64, subcalls: bool, _builtins: bool) {
        self.timer.set(timer);
        self.unit.set(timeunit);
        self.counts_callers.set(subcalls);
    }

    /// Start collecting this thread's calls.
    #[signature(subcalls = None, builtins = None)]
    fn enable(this: &Obj<Self>, vm: &Vm, subcalls: Option<bool>, _builtins: Option<bool>) -> PyResult<()> {
        if !vm.call(&vm.import_from("sys", "getprofile")?, &[])?.is_none() {
            raise!(vm, ValueError, "Another profiling tool is already active");
        }
        this.counts_callers.update(|old| subcalls.unwrap_or(old));
        this.is_enabled.set(true);
        set_profile(vm, vm.getattr(&this.as_value(), name!(vm, "_observe"))?)
    }

    /// Stop collecting. Calls that have not returned are counted as ending now.
    fn disable(&self, vm: &Vm) -> PyResult<()> {
        if self.is_enabled.take() {
            set_profile(vm, Value::none())?;
            let (now, ledger) = (self.now(vm), &mut *self.ledger.borrow_mut());
            (0..ledger.open.len()).for_each(|_| ledger.leave(now));
        }
        Ok(())
    }

    /// The profile function.
    fn _observe(&self, vm: &Vm, frame: &Value, event: &str, _argument: &Value) -> PyResult<()> {
        let now = self.now(vm);
        match event {
            "call" => {
                let code = vm.getattr(frame, name!(vm, "f_code"))?;
                self.ledger.borrow_mut().enter(&code, now, self.counts_callers.get());
            }
            "return" => self.ledger.borrow_mut().leave(now),
            _ => {}
        }
        Ok(())
    }

    /// Forget what has been collected.
    fn clear(&self) {
        drop(self.ledger.take());
    }

    /// Return an entry for each function that has been called.
    fn getstats(&self, vm: &Vm) -> Vec<Value> {
        let records = self.ledger.borrow().records.clone();
        let entry = |Record { code, tally, callees }: &Record| {
            let finished = callees.iter().filter(|(_, tally)| tally.calls > 0);
            let calls =
                Vec::from_iter(finished.map(|(key, tally)| Subentry::create(vm, tally.fields(vm, &records[key].code))));
            Entry::create(
                vm,
                tally.fields(vm, code).into_iter().chain([(!calls.is_empty()).then_some(calls).into_value(vm)]),
            )
        };
        records.values().filter(|record| record.tally.calls > 0).map(entry).collect()
    }
}

/// The native half of cProfile.
#[builtin(module = "_lsprof", classes(Profiler, Entry, Subentry))]
pub mod module {}
