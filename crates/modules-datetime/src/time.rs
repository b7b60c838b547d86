//! `time`.

use crate::calendar::{Clock, Day};
use crate::zone::{Zoned, checked_zone};
use crate::{Delta, formatting, integers, iso};
use krait_runtime::class::flags;
use krait_runtime::ops::{equality, ordering};
use krait_runtime::prelude::*;

const PARAMETERS: [&str; 6] = ["hour", "minute", "second", "microsecond", "tzinfo", "fold"];
/// Set in a byte of a pickle's state if `fold` is.
pub const FOLD_BIT: u8 = 0x80;

/// A time of day, with a time zone or without.
#[builtin(name = "datetime.time", subclassable, with(CLOCK), flags = flags::FIELDS_VISIBLE_TO_C)]
pub struct Time {
    _hash: i64,
    has_zone: bool,
    clock: [u8; 6],
    fold: bool,
    /// The time zone, or None.
    #[get]
    pub tzinfo: Value,
}

/// The clock and the zone from the last six parameters of a constructor or of `replace`.
#[inline(always)]
pub fn clock_and_zone(vm: &Vm, given: &[Option<&Value>], clock: Clock, zone: &Value) -> PyResult<(Clock, Value)> {
    let (fields, [fold]) = (integers(vm, given, clock.fields())?, integers(vm, &given[5..], [clock.fold.into()])?);
    Ok((Clock::new(vm, fields, fold)?, checked_zone(vm, given[4].unwrap_or(zone))?))
}

impl Time {
    pub fn new(clock: Clock, tzinfo: Value) -> Self {
        Self { _hash: -1, has_zone: !tzinfo.is_none(), clock: clock.pack(), fold: clock.fold, tzinfo }
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        Clock::unpack(self.clock, self.fold)
    }

    fn make(vm: &Vm, class: &Type, (clock, zone): (Clock, Value)) -> PyResult {
        if class.is(Self::class()) {
            return Ok(Self::new(clock, zone).into_value(vm));
        }
        crate::construct(vm, class, &clock.fields(), Some(&zone), clock.fold)
    }

    fn zoned(&self) -> Zoned<'_> {
        Zoned { zone: &self.tzinfo, moment: Value::none_ref() }
    }

    fn state(&self, with_fold: bool) -> [u8; 6] {
        let mut state = self.clock;
        state[0] |= if with_fold && self.fold { FOLD_BIT } else { 0 };
        state
    }
}

/// Gives a class with `clock`, `state` and `tzinfo` the members that times and datetimes share.
macro_rules! clock_members {
    ($class:ident, |$this:ident| $zoned:expr) => {
        #[builtin(CLOCK)]
        impl $class {
            #[getter]
            fn hour(&self) -> i32 {
                self.clock().hour
            }

            #[getter]
            fn minute(&self) -> i32 {
                self.clock().minute
            }

            #[getter]
            fn second(&self) -> i32 {
                self.clock().second
            }

            #[getter]
            fn microsecond(&self) -> i32 {
                self.clock().microsecond
            }

            /// 1 for the later of two moments at which the clock shows the same time.
            #[getter]
            fn fold(&self) -> i32 {
                self.clock().fold.into()
            }

            /// How far the time is ahead of UTC, or None.
            fn utcoffset(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Ref<Delta>>> {
                let $this = this;
                $zoned.utcoffset(vm)
            }

            /// How much of the offset is due to daylight saving, or None.
            fn dst(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Ref<Delta>>> {
                let $this = this;
                $zoned.dst(vm)
            }

            /// The name of the time zone, or None.
            fn tzname(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<Ref<Str>>> {
                let $this = this;
                $zoned.tzname(vm)
            }

            /// The same as replace().
            fn __replace__(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
                Self::replace(this, vm, args)
            }

            /// Older protocols leave out fold, which their readers may not know.
            fn __reduce_ex__(this: &Obj<Self>, vm: &Vm, protocol: i32) -> PyResult {
                let arguments = std::iter::once(vm.new_bytes(&this.state(protocol > 3))?.into())
                    .chain(this.tzinfo.clone().unless_none());
                Ok((this.class(), vm.new_tuple(arguments.collect::<Vec<_>>())).into_value(vm))
            }

            fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
                Self::__reduce_ex__(this, vm, 2)
            }

            #[constant]
            fn resolution() -> Delta {
                Delta::of(1)
            }
        }
    };
}

pub(crate) use clock_members;

clock_members!(Time, |this| this.zoned());

#[builtin]
impl Time {
    #[text_signature("(hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)")]
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        if let Some((mut state, zone)) = crate::pickled_state(vm, args, |state: &[u8; 6]| state[0] & !FOLD_BIT < 24)? {
            let fold = state[0] & FOLD_BIT != 0;
            state[0] &= !FOLD_BIT;
            return Ok(Self::new(Clock::unpack(state, fold), zone.clone()));
        }
        let (clock, zone) =
            clock_and_zone(vm, &crate::bind(vm, args, "time", &PARAMETERS, 0)?, Clock::default(), Value::none_ref())?;
        Ok(Self::new(clock, zone))
    }

    /// Parse a time in ISO 8601 format.
    #[classmethod]
    fn fromisoformat(cls: &Type, vm: &Vm, string: &Value) -> PyResult {
        Self::make(vm, cls, iso::Source::new(vm, string)?.time(vm)?)
    }

    /// Parse a time in the given format.
    #[classmethod]
    fn strptime(cls: &Type, vm: &Vm, string: &Str, format: &Str) -> PyResult {
        formatting::strptime(vm, "_strptime_datetime_time", cls, string, format)
    }

    /// A copy with some fields changed.
    fn replace(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
        Self::make(
            vm,
            this.class(),
            clock_and_zone(vm, &crate::bind(vm, args, "replace", &PARAMETERS, 0)?, this.clock(), &this.tzinfo)?,
        )
    }

    /// The time as HH:MM:SS.ffffff+HH:MM. timespec names the last field to include.
    #[signature(timespec = "auto")]
    fn isoformat(&self, vm: &Vm, timespec: &str) -> PyResult<String> {
        let mut text = String::with_capacity(24);
        formatting::push_clock(vm, &mut text, self.clock(), timespec)?;
        formatting::push_offset(&mut text, self.zoned().offset(vm)?, ":");
        Ok(text)
    }

    /// The time in the given format.
    #[signature(format)]
    fn strftime(&self, vm: &Vm, format: &Str) -> PyResult {
        let (day, clock) = (Day { year: 1900, ..Day::FIRST }, self.clock());
        formatting::strftime(
            vm,
            format.text(),
            day,
            clock.microsecond,
            self.zoned(),
            formatting::struct_time(vm, day, clock, -1)?,
        )
    }

    /// The same as strftime(), or as str() if the format is empty.
    fn __format__(this: &Value, vm: &Vm, format: &Str) -> PyResult {
        formatting::format(vm, this, format)
    }

    fn __str__(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(this, name!(vm, "isoformat"), &[])
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        formatting::repr(vm, this.class(), None, this.clock(), &this.tzinfo)
    }

    fn __compare__(&self, vm: &Vm, other: &Self, op: CompareOp) -> PyResult {
        let offsets = if self.tzinfo.same_word(&other.tzinfo) {
            (None, None)
        } else {
            (self.zoned().offset(vm)?, other.zoned().offset(vm)?)
        };
        if offsets.0.is_some() == offsets.1.is_some() {
            let in_utc = |time: &Self, offset: Option<i64>| time.clock().elapsed() - offset.unwrap_or(0);
            return Ok(ordering(op, in_utc(self, offsets.0).cmp(&in_utc(other, offsets.1))).into());
        }
        Some(equality(op, false))
            .filter(|result| !result.is_not_implemented())
            .ok_or_else(|| error!(vm, TypeError, "can't compare offset-naive and offset-aware times"))
    }

    fn __hash__(&self, vm: &Vm) -> PyResult<i64> {
        Ok(crate::hash_of((self.clock().elapsed() - self.zoned().offset(vm)?.unwrap_or(0)).into()))
    }

    #[constant]
    fn min() -> Self {
        Self::new(Clock::default(), Value::none())
    }

    #[constant]
    fn max() -> Self {
        Self::new(Clock::LAST, Value::none())
    }
}
