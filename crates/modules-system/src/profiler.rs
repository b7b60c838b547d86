//! `_lsprof`: counts and times calls, for `cProfile`. It is a tool of `sys.monitoring`.

use krait_runtime::native::{MethodDescriptor, NativeFunction};
use krait_runtime::prelude::*;
use krait_runtime::struct_sequence;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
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

/// The id of a function's code, the address of a built-in's definition, or the hash of an extension's description.
type Key = u64;

#[derive(Clone)]
struct Record {
    /// For a built-in, its description.
    code: Value,
    tally: Tally,
    callees: FxHashMap<Key, Tally>,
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
    records: FxHashMap<Key, Record>,
    open: Vec<OpenCall>,
}

impl Ledger {
    fn tallies(&mut self, key: Key, caller: Option<Key>, mut update: impl FnMut(&mut Tally)) {
        self.records.entry(key).and_modify(|record| update(&mut record.tally));
        if let Some(caller) = caller.and_then(|caller| self.records.get_mut(&caller)) {
            update(caller.callees.entry(key).or_default());
        }
    }

    fn enter(&mut self, key: Key, code: &Value, now: f64, counts_callers: bool) {
        self.records.entry(key).or_insert_with(|| Record {
            code: code.clone(),
            tally: Tally::default(),
            callees: FxHashMap::default(),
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
    counts_builtins: Cell<bool>,
    is_enabled: Cell<bool>,
    is_in_timer: Cell<bool>,
}

impl Profiler {
    fn now(&self, vm: &Vm) -> f64 {
        let Some(timer) = self.timer.get() else { return self.epoch.elapsed().as_secs_f64() };
        let was_in_timer = self.is_in_timer.replace(true);
        let reading = vm.call(&timer, &[]).and_then(|reading| vm.to_f64(&reading));
        self.is_in_timer.set(was_in_timer);
        let reading = reading.map_err(|error| vm.write_unraisable_about(error, "calling _lsprof timer", &timer));
        reading.unwrap_or_default() * if self.unit.get() > 0.0 { self.unit.get() } else { 1.0 }
    }

    fn enter(&self, vm: &Vm, key: Key, code: &Value) {
        let now = self.now(vm);
        self.ledger.borrow_mut().enter(key, code, now, self.counts_callers.get());
    }

    fn leave(&self, vm: &Vm) {
        let now = self.now(vm);
        self.ledger.borrow_mut().leave(now);
    }

    /// Whether a callee is a built-in that is counted. Those of extensions have classes of their own.
    fn counts(&self, callee: &Value, first: &Value) -> bool {
        self.counts_builtins.get()
            && !callee.class().is_heap_type()
            && matches!(callee.class().name(), "builtin_function_or_method" | "method_descriptor")
            && callee.exact::<MethodDescriptor>().is_none_or(|method| first.class().is_subtype(method.owner()))
    }

    fn refuse_in_timer(&self, vm: &Vm, action: &str) -> PyResult<()> {
        if self.is_in_timer.get() {
            raise!(vm, RuntimeError, "cannot {action} profiler in external timer");
        }
        Ok(())
    }
}

/// How reports name a built-in function or method.
fn describe_builtin(vm: &Vm, callee: &Value) -> PyResult {
    let Some(receiver) = vm.getattr_opt(callee, name!(vm, "__self__"))? else { return Ok(vm.repr(callee)?.into()) };
    let name = vm.str(&vm.getattr(callee, name!(vm, "__name__"))?)?;
    if let Some(method) = receiver.class().lookup(vm, &vm.intern_str(&name)) {
        return Ok(vm.repr(&method)?.into());
    }
    Ok(match vm.getattr(callee, name!(vm, "__module__"))?.downcast::<Str>() {
        Some(module) => format!("<built-in method {module}.{name}>").into_value(vm),
        None => format!("<built-in method {name}>").into_value(vm),
    })
}

/// The method that is told of each event.
const CALLBACKS: [(&str, &str); 9] = [
    ("PY_START", "_pystart_callback"),
    ("PY_RESUME", "_pystart_callback"),
    ("PY_THROW", "_pythrow_callback"),
    ("PY_RETURN", "_pyreturn_callback"),
    ("PY_YIELD", "_pyreturn_callback"),
    ("PY_UNWIND", "_pyreturn_callback"),
    ("CALL", "_ccall_callback"),
    ("C_RETURN", "_creturn_callback"),
    ("C_RAISE", "_creturn_callback"),
];

/// Calls a function of `sys.monitoring` for the profiler's tool.
fn monitor(vm: &Vm, function: &str, arguments: &[Value]) -> PyResult<()> {
    let monitoring = vm.import_from("sys", "monitoring")?;
    let arguments = [&[vm.getattr(&monitoring, name!(vm, "PROFILER_ID"))?], arguments].concat();
    vm.call_method(&monitoring, &vm.intern(function), &arguments).map(drop)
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
            counts_builtins: Cell::new(true),
            is_enabled: Cell::new(false),
            is_in_timer: Cell::new(false),
        }
    }

    #[signature(timer = None, timeunit = 0.0, subcalls = True, builtins = True)]
    fn __init__(&self, timer: Option<Value>, timeunit: f64, subcalls: bool, builtins: bool) {
        self.counts_builtins.set(builtins);
        self.timer.set(timer);
        self.unit.set(timeunit);
        self.counts_callers.set(subcalls);
    }

    /// Start collecting calls.
    #[signature(subcalls = None, builtins = None)]
    fn enable(this: &Obj<Self>, vm: &Vm, subcalls: Option<bool>, builtins: Option<bool>) -> PyResult<()> {
        monitor(vm, "use_tool_id", &["cProfile".into_value(vm)])?;
        this.counts_callers.update(|old| subcalls.unwrap_or(old));
        this.counts_builtins.update(|old| builtins.unwrap_or(old));
        this.is_enabled.set(true);
        let (events, mut wanted) = (vm.getattr(&vm.import_from("sys", "monitoring")?, name!(vm, "events"))?, 0);
        for (event, method) in CALLBACKS {
            let event = vm.getattr(&events, &vm.intern(event))?;
            wanted |= vm.to_isize(&event)?;
            monitor(vm, "register_callback", &[event, vm.getattr(&this.as_value(), &vm.intern(method))?])?;
        }
        monitor(vm, "set_events", &[wanted.into_value(vm)])
    }

    /// Stop collecting. Calls that have not returned are counted as ending now.
    fn disable(&self, vm: &Vm) -> PyResult<()> {
        self.refuse_in_timer(vm, "disable")?;
        if self.is_enabled.take() {
            monitor(vm, "free_tool_id", &[])?;
            let open = self.ledger.borrow().open.len();
            (0..open).for_each(|_| self.leave(vm));
        }
        Ok(())
    }

    fn _pystart_callback(&self, vm: &Vm, code: &Value, _offset: &Value) {
        self.enter(vm, code.id(), code);
    }

    fn _pythrow_callback(&self, vm: &Vm, code: &Value, _offset: &Value, _exception: &Value) {
        self.enter(vm, code.id(), code);
    }

    fn _pyreturn_callback(&self, vm: &Vm, _code: &Value, _offset: &Value, _result: &Value) {
        self.leave(vm);
    }

    fn _ccall_callback(&self, vm: &Vm, _code: &Value, _offset: &Value, callee: &Value, first: &Value) -> PyResult<()> {
        if !self.counts(callee, first) {
            return Ok(());
        }
        let method = callee.exact::<MethodDescriptor>().map(|method| method.definition());
        let key = match method.or_else(|| Some(callee.exact::<NativeFunction>()?.definition())) {
            Some(definition) => std::ptr::from_ref(definition).addr() as Key,
            None => vm.hash(&describe_builtin(vm, callee)?)?.cast_unsigned(),
        };
        let known = self.ledger.borrow().records.get(&key).map(|record| record.code.clone());
        self.enter(vm, key, &known.map_or_else(|| describe_builtin(vm, callee), Ok)?);
        Ok(())
    }

    fn _creturn_callback(&self, vm: &Vm, _code: &Value, _offset: &Value, callee: &Value, first: &Value) {
        if self.counts(callee, first) {
            self.leave(vm);
        }
    }

    /// Forget what has been collected.
    fn clear(&self, vm: &Vm) -> PyResult<()> {
        self.refuse_in_timer(vm, "clear").map(|()| drop(self.ledger.take()))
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
