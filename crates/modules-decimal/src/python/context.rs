//! `Context`: its settings, and how it runs an operation.

use super::cached;
use super::conversion::{self, Source};
use super::current::Templates;
use super::decimal::Decimal;
use super::signals::{self, FLAGS, SignalMapping, SignalSets, TRAPS};
use crate::arithmetic::condition::INSUFFICIENT_STORAGE;
use crate::arithmetic::{Calculation, Number, Rounding, Rules};
use krait_runtime::prelude::*;
use std::cell::Cell;
use std::ops::RangeInclusive;

/// In the order of the variants.
pub const ROUNDINGS: [(&str, Rounding); 8] = [
    ("ROUND_UP", Rounding::Up),
    ("ROUND_DOWN", Rounding::Down),
    ("ROUND_CEILING", Rounding::Ceiling),
    ("ROUND_FLOOR", Rounding::Floor),
    ("ROUND_HALF_UP", Rounding::HalfUp),
    ("ROUND_HALF_DOWN", Rounding::HalfDown),
    ("ROUND_HALF_EVEN", Rounding::HalfEven),
    ("ROUND_05UP", Rounding::ZeroFiveUp),
];

pub fn rounding_named(vm: &Vm, name: &Value) -> PyResult<Rounding> {
    let name = name.downcast::<Str>().and_then(|name| name.as_ascii());
    match ROUNDINGS.iter().find(|(known, _)| Some(*known) == name) {
        Some(&(_, rounding)) => Ok(rounding),
        None => raise!(
            vm,
            TypeError,
            "valid values for rounding are:\n  [ROUND_CEILING, ROUND_FLOOR, ROUND_UP, ROUND_DOWN,\n   \
            ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN,\n   ROUND_05UP]"
        ),
    }
}

/// `prec`, `rounding`, `Emin`, `Emax`, `capitals`, `clamp`, `flags` and `traps`, where they are given.
pub type Options<'a> = [Option<&'a Value>; 8];

/// The precision, rounding and limits of arithmetic, the signals that it has met, and those that raise exceptions.
///
/// A setting that is not given is that of DefaultContext.
#[builtin(name = "decimal.Context", subclassable, with(CONTEXT_OPERATIONS, IRREGULAR_CONTEXT_OPERATIONS))]
pub struct Context {
    pub(super) rules: Cell<Rules>,
    pub(super) has_capitals: Cell<bool>,
    signals: SignalSets,
    mappings: [Field<Option<Value>>; 2],
}

fn assigned<'a>(vm: &Vm, value: Option<&'a Value>) -> PyResult<&'a Value> {
    value.ok_or_else(|| error!(vm, AttributeError, "context attributes cannot be deleted"))
}

fn within(vm: &Vm, value: Option<&Value>, range: RangeInclusive<i64>, complaint: &str) -> PyResult<i64> {
    let value = assigned(vm, value)?;
    if !value.is_a::<Int>() {
        raise!(vm, TypeError, "an integer is required");
    }
    Some(vm.convert::<isize>(value)? as i64)
        .filter(|number| range.contains(number))
        .ok_or_else(|| error!(vm, ValueError, "{complaint}"))
}

impl Context {
    pub fn new(rules: Rules, traps: u32) -> Self {
        let signals = SignalSets::default();
        signals[TRAPS].set(traps);
        Self { rules: rules.into(), has_capitals: true.into(), signals, mappings: Default::default() }
    }

    /// Records conditions, and raises those that are trapped.
    #[inline(always)]
    pub fn signal(&self, vm: &Vm, conditions: u32) -> PyResult<()> {
        if conditions == 0 {
            return Ok(());
        }
        self.record(conditions & !INSUFFICIENT_STORAGE);
        match conditions & (self.signals[TRAPS].get() | INSUFFICIENT_STORAGE) {
            0 => Ok(()),
            trapped => Err(signals::trap(vm, trapped)),
        }
    }

    #[inline(always)]
    pub fn record(&self, conditions: u32) {
        self.signals[FLAGS].update(|flags| flags | conditions);
    }

    #[inline(always)]
    pub fn calculate<R>(&self, vm: &Vm, operation: impl FnOnce(&mut Calculation) -> R) -> PyResult<R> {
        let mut calculation = Calculation::new(self.rules.get());
        let result = operation(&mut calculation);
        self.signal(vm, calculation.conditions).map(|()| result)
    }

    #[inline(always)]
    pub fn apply(&self, vm: &Vm, operation: impl FnOnce(&mut Calculation) -> Number) -> PyResult {
        // The object is made before any trap is raised, so that the number is not copied into a result and out again.
        let mut calculation = Calculation::new(self.rules.get());
        let result = Decimal::value(vm, operation(&mut calculation));
        self.signal(vm, calculation.conditions).map(|()| result)
    }

    pub fn configure(&self, vm: &Vm, [settings @ .., flags, traps]: Options) -> PyResult<()> {
        let setters =
            [Self::set_prec, Self::set_rounding, Self::set_Emin, Self::set_Emax, Self::set_capitals, Self::set_clamp];
        for (setter, setting) in setters.into_iter().zip(settings).filter(|(_, setting)| setting.is_some()) {
            setter(self, vm, setting)?;
        }
        for (which, signals) in [(TRAPS, traps), (FLAGS, flags)] {
            self.signals[which].set(match signals.map(|signals| signals.downcast::<List>().ok_or(signals)) {
                Some(Ok(list)) => signals::bits_of_list(vm, list)?,
                Some(Err(mapping)) => signals::bits_of_mapping(vm, mapping)?,
                None => continue,
            });
        }
        Ok(())
    }

    fn change(&self, change: impl FnOnce(Rules) -> Rules) {
        self.rules.update(change);
    }

    fn mapping(&self, vm: &Vm, which: usize) -> PyResult {
        cached(&self.mappings[which], || SignalMapping::of(vm, &self.signals, which))
    }

    fn set_mapping(&self, vm: &Vm, which: usize, mapping: Option<&Value>) -> PyResult<()> {
        signals::bits_of_mapping(vm, assigned(vm, mapping)?).map(|bits| self.signals[which].set(bits))
    }
}

#[builtin]
#[allow(non_snake_case)]
impl Context {
    #[text_signature(
        "(prec=None, rounding=None, Emin=None, Emax=None, capitals=None, clamp=None, flags=None, traps=None)"
    )]
    fn __new__(vm: &Vm, _args: Args) -> Self {
        let default = &Templates::of(vm).default;
        Self { has_capitals: true.into(), ..default.copy() }
    }

    #[signature(prec = None, rounding = None, Emin = None, Emax = None, capitals = None, clamp = None, flags = None, traps = None)]
    #[allow(clippy::too_many_arguments)]
    fn __init__(
        &self,
        vm: &Vm,
        prec: Option<&Value>,
        rounding: Option<&Value>,
        Emin: Option<&Value>,
        Emax: Option<&Value>,
        capitals: Option<&Value>,
        clamp: Option<&Value>,
        flags: Option<&Value>,
        traps: Option<&Value>,
    ) -> PyResult<()> {
        self.configure(vm, [prec, rounding, Emin, Emax, capitals, clamp, flags, traps])
    }

    fn __repr__(&self) -> String {
        let Rules { precision, min_exponent, max_exponent, rounding, .. } = self.rules.get();
        let [flags, traps] = [FLAGS, TRAPS].map(|which| signals::signal_names(self.signals[which].get()));
        let (rounding, capitals, clamp) = (ROUNDINGS[rounding as usize].0, self.capitals(), self.clamp());
        format!(
            "Context(prec={precision}, rounding={rounding}, Emin={min_exponent}, Emax={max_exponent}, \
            capitals={capitals}, clamp={clamp}, flags=[{flags}], traps=[{traps}])"
        )
    }

    fn __delattr__(&self, vm: &Vm, _name: &Str) -> PyResult<()> {
        assigned(vm, None).map(drop)
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let [flags, traps] = [FLAGS, TRAPS].map(|which| signals::signals_in(vm, this.signals[which].get()));
        let [prec, min, max, capitals, clamp] =
            [this.prec(), this.Emin(), this.Emax(), this.capitals(), this.clamp()].map(|number| number.into_value(vm));
        let arguments =
            [prec, this.rounding(vm).into(), min, max, capitals, clamp, flags?.into_value(vm), traps?.into_value(vm)];
        Ok((this.class(), vm.new_tuple(arguments)).into_value(vm))
    }

    fn __copy__(&self) -> Self {
        self.copy()
    }

    /// A context with the same settings, flags and traps.
    pub fn copy(&self) -> Self {
        let signals = SignalSets::new((*self.signals).clone());
        Self {
            rules: self.rules.clone(),
            has_capitals: self.has_capitals.clone(),
            signals,
            mappings: Default::default(),
        }
    }

    /// Forget the signals that have been met.
    pub fn clear_flags(&self) {
        self.signals[FLAGS].set(0);
    }

    /// Let no signal raise an exception.
    fn clear_traps(&self) {
        self.signals[TRAPS].set(0);
    }

    /// The lowest exponent that a result can have: Emin - prec + 1.
    fn Etiny(&self) -> i64 {
        self.rules.get().tiny_exponent()
    }

    /// The highest exponent that a result can have if clamp is set: Emax - prec + 1.
    fn Etop(&self) -> i64 {
        self.rules.get().top_exponent()
    }

    /// Convert like Decimal(), but round the result. A string may have neither spaces nor underscores.
    #[signature(num, /)]
    #[text_signature("($self, num='0', /)")]
    fn create_decimal(&self, vm: &Vm, num: Option<&Value>) -> PyResult {
        let source = num.map_or(Ok(Source::Number(0.into())), |num| conversion::read(vm, num, false))?;
        self.apply_to_source(vm, source, Calculation::admit).map(|number| Decimal::value(vm, number))
    }

    /// Convert a float or an int, and round the result. FloatOperation is not signalled.
    fn create_decimal_from_float(&self, vm: &Vm, f: &Value) -> PyResult {
        let number = conversion::from_real(vm, f)?;
        self.apply(vm, |calculation| calculation.finish(number))
    }

    #[getter]
    fn prec(&self) -> i64 {
        self.rules.get().precision
    }

    #[setter]
    fn set_prec(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        within(vm, value, 1..=Rules::MAX_PRECISION, "valid range for prec is [1, MAX_PREC]")
            .map(|precision| self.change(|rules| Rules { precision, ..rules }))
    }

    #[getter]
    fn Emin(&self) -> i64 {
        self.rules.get().min_exponent
    }

    #[setter]
    fn set_Emin(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        within(vm, value, -Rules::MAX_EXPONENT..=0, "valid range for Emin is [MIN_EMIN, 0]")
            .map(|min_exponent| self.change(|rules| Rules { min_exponent, ..rules }))
    }

    #[getter]
    fn Emax(&self) -> i64 {
        self.rules.get().max_exponent
    }

    #[setter]
    fn set_Emax(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        within(vm, value, 0..=Rules::MAX_EXPONENT, "valid range for Emax is [0, MAX_EMAX]")
            .map(|max_exponent| self.change(|rules| Rules { max_exponent, ..rules }))
    }

    #[getter]
    fn rounding(&self, vm: &Vm) -> Ref<Str> {
        vm.intern(ROUNDINGS[self.rules.get().rounding as usize].0)
    }

    #[setter]
    fn set_rounding(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        rounding_named(vm, assigned(vm, value)?).map(|rounding| self.change(|rules| Rules { rounding, ..rules }))
    }

    #[getter]
    fn capitals(&self) -> i64 {
        self.has_capitals.get().into()
    }

    #[setter]
    fn set_capitals(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        within(vm, value, 0..=1, "valid values for capitals are 0 or 1").map(|flag| self.has_capitals.set(flag == 1))
    }

    #[getter]
    fn clamp(&self) -> i64 {
        self.rules.get().clamps.into()
    }

    #[setter]
    fn set_clamp(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        within(vm, value, 0..=1, "valid values for clamp are 0 or 1")
            .map(|flag| self.change(|rules| Rules { clamps: flag == 1, ..rules }))
    }

    #[getter]
    fn flags(&self, vm: &Vm) -> PyResult {
        self.mapping(vm, FLAGS)
    }

    #[setter]
    fn set_flags(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        self.set_mapping(vm, FLAGS, value)
    }

    #[getter]
    fn traps(&self, vm: &Vm) -> PyResult {
        self.mapping(vm, TRAPS)
    }

    #[setter]
    fn set_traps(&self, vm: &Vm, value: Option<&Value>) -> PyResult<()> {
        self.set_mapping(vm, TRAPS, value)
    }
}
