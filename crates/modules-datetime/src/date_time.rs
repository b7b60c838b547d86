//! `datetime`.

use crate::calendar::{Clock, DAY, Day, EPOCH, SECOND};
use crate::time::{FOLD_BIT, clock_and_zone, clock_members};
use crate::zone::{Zoned, checked_zone};
use crate::{Date, Delta, Time, TimeZone, formatting, integers, iso, local};
use krait_runtime::class::flags;
use krait_runtime::ops::{equality, ordering};
use krait_runtime::prelude::*;

const PARAMETERS: [&str; 9] = ["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo", "fold"];

/// A date and a time of day, with a time zone or without.
#[builtin(name = "datetime.datetime", base = Date, subclassable, with(CLOCK), flags = flags::FIELDS_VISIBLE_TO_C)]
pub struct DateTime {
    date: Date,
    microsecond: [u8; 3],
    fold: bool,
    /// The time zone, or None.
    #[get]
    pub tzinfo: Value,
}

const _: () =
    assert!(size_of::<Obj<DateTime>>() == 48 && size_of::<Obj<Time>>() == 40 && size_of::<Obj<Delta>>() == 40);

clock_members!(DateTime, |this| Zoned { zone: &this.tzinfo, moment: &this.as_value() });

impl DateTime {
    #[inline]
    pub fn new(day: Day, clock: Clock, tzinfo: Value) -> Self {
        let [hour, minute, second, microsecond @ ..] = clock.pack();
        Self {
            date: Date::with_clock(day, [hour, minute, second], !tzinfo.is_none()),
            microsecond,
            fold: clock.fold,
            tzinfo,
        }
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        let ([hour, minute, second], [high, middle, low]) = (self.date.clock, self.microsecond);
        Clock::unpack([hour, minute, second, high, middle, low], self.fold)
    }

    /// An instance of `class`, by way of its constructor if it is a subclass.
    #[inline]
    fn make(vm: &Vm, class: &Type, day: Day, clock: Clock, zone: &Value) -> PyResult {
        if class.is(Self::class()) {
            return Ok(Self::new(day, clock, zone.clone()).into_value(vm));
        }
        crate::construct(vm, class, &[&day.fields()[..], &clock.fields()].concat(), Some(zone), clock.fold)
    }

    /// The microseconds from the start of 1970 to the time on the clock.
    #[inline]
    fn wall(&self) -> i64 {
        (self.get().ordinal() - EPOCH) * DAY + self.clock().elapsed()
    }

    #[inline]
    fn at_wall(vm: &Vm, wall: i128) -> PyResult<(Day, Clock)> {
        let wall = wall.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
        Ok((Day::reached(vm, EPOCH + wall.div_euclid(DAY))?, Clock::after(wall.rem_euclid(DAY))))
    }

    #[inline]
    pub(crate) fn shifted(this: &Obj<Self>, vm: &Vm, microseconds: i128) -> PyResult {
        let (day, clock) = Self::at_wall(vm, i128::from(this.wall()) + microseconds)?;
        Self::make(vm, this.class(), day, clock, &this.tzinfo)
    }

    #[inline]
    fn offset(this: &Obj<Self>, vm: &Vm) -> PyResult<Option<i64>> {
        Zoned { zone: &this.tzinfo, moment: &this.as_value() }.offset(vm)
    }

    fn offset_with_fold(this: &Obj<Self>, vm: &Vm, fold: bool) -> PyResult<Option<i64>> {
        if fold == this.fold || this.tzinfo.is_none() || this.tzinfo.is_exactly::<TimeZone>() {
            return Self::offset(this, vm);
        }
        let other = Ref::with_class(
            vm,
            this.class(),
            Self::new(this.get(), Clock { fold, ..this.clock() }, this.tzinfo.clone()),
        )?;
        Self::offset(&other, vm)
    }

    /// The microseconds from `right` to `left`, unless only one of them is aware of its offset.
    #[inline]
    fn difference(vm: &Vm, left: &Obj<Self>, right: &Obj<Self>) -> PyResult<Option<i64>> {
        let offsets = if left.tzinfo.same_word(&right.tzinfo) {
            (None, None)
        } else {
            (Self::offset(left, vm)?, Self::offset(right, vm)?)
        };
        Ok((offsets.0.is_some() == offsets.1.is_some())
            .then(|| left.wall() - offsets.0.unwrap_or(0) - right.wall() + offsets.1.unwrap_or(0)))
    }

    fn state(&self, with_fold: bool) -> Vec<u8> {
        let mut state = [&self.get().pack()[..], &self.clock().pack()].concat();
        state[2] |= if with_fold && self.fold { FOLD_BIT } else { 0 };
        state
    }

    #[inline(always)]
    fn from_arguments(
        vm: &Vm,
        given: [Option<&Value>; 9],
        day: Day,
        clock: Clock,
        zone: &Value,
    ) -> PyResult<(Day, Clock, Value)> {
        let day = Day::new(vm, integers(vm, &given, day.fields())?)?;
        clock_and_zone(vm, &given[3..], clock, zone).map(|(clock, zone)| (day, clock, zone))
    }

    /// The instant in a zone; or with `None` for one, in local time; or without one, in UTC but unaware of that.
    fn at_instant(vm: &Vm, class: &Type, (instant, microsecond): (i64, i64), zone: Option<&Value>) -> PyResult {
        let is_local = zone.is_some_and(Value::is_none);
        let wall = if is_local { local::wall_time(vm, instant)? } else { instant };
        let (day, clock) = (local::day_of(vm, wall)?, Clock::after(wall.rem_euclid(86_400) * SECOND + microsecond));
        let clock = Clock { fold: is_local && local::is_repeated(vm, instant, wall)?, ..clock };
        let zone = checked_zone(vm, zone.unwrap_or(Value::none_ref()))?;
        let moment = Self::make(vm, class, day, clock, &zone)?;
        if zone.is_none() { Ok(moment) } else { vm.call_method(&zone, name!(vm, "fromutc"), &[moment]) }
    }

    /// The instant that the fields stand for in local time.
    fn local_instant(&self, vm: &Vm, fold: bool) -> PyResult<i64> {
        local::instant_of(vm, self.wall().div_euclid(SECOND), fold)
    }
}

fn warn_of_utc(vm: &Vm, method: &str, replacement: &str) -> PyResult<()> {
    let message = format!(
        "datetime.datetime.{method}() is deprecated and scheduled for removal in a future version. \
         Use timezone-aware objects to represent datetimes in UTC: datetime.datetime.{replacement}."
    );
    vm.warn(DeprecationWarning::class(), &message, 1)
}

#[builtin]
impl DateTime {
    #[text_signature("(year, month, day, hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0)")]
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        let is_plausible = |state: &[u8; 10]| (1..=12).contains(&(state[2] & !FOLD_BIT));
        if let Some(([high, low, month, day, clock @ ..], zone)) = crate::pickled_state(vm, args, is_plausible)? {
            return Ok(Self::new(
                Day::unpack([high, low, month & !FOLD_BIT, day]),
                Clock::unpack(clock, month & FOLD_BIT != 0),
                zone.clone(),
            ));
        }
        let given = crate::bind(vm, args, "datetime", &PARAMETERS, 3)?;
        let (day, clock, zone) = Self::from_arguments(vm, given, Day::FIRST, Clock::default(), Value::none_ref())?;
        Ok(Self::new(day, clock, zone))
    }

    /// The current time in a zone, or in local time.
    #[classmethod]
    #[signature(tz = None)]
    fn now(cls: &Type, vm: &Vm, tz: &Value) -> PyResult {
        Self::at_instant(vm, cls, local::now(), Some(tz))
    }

    /// The current time in UTC, without a zone. Deprecated.
    #[classmethod]
    fn utcnow(cls: &Type, vm: &Vm) -> PyResult {
        warn_of_utc(vm, "utcnow", "now(datetime.UTC)")?;
        Self::at_instant(vm, cls, local::now(), None)
    }

    /// The time at a POSIX timestamp in a zone, or in local time.
    #[classmethod]
    #[signature(timestamp, tz = None)]
    pub fn fromtimestamp(cls: &Type, vm: &Vm, timestamp: &Value, tz: &Value) -> PyResult {
        Self::at_instant(vm, cls, local::split_timestamp(vm, timestamp, f64::round_ties_even)?, Some(tz))
    }

    /// The time at a POSIX timestamp in UTC, without a zone. Deprecated.
    #[classmethod]
    fn utcfromtimestamp(cls: &Type, vm: &Vm, timestamp: &Value) -> PyResult {
        warn_of_utc(vm, "utcfromtimestamp", "fromtimestamp(timestamp, datetime.UTC)")?;
        Self::at_instant(vm, cls, local::split_timestamp(vm, timestamp, f64::round_ties_even)?, None)
    }

    /// The given time on the given date, in the time's zone unless another is given.
    #[classmethod]
    #[signature(date, time, tzinfo)]
    fn combine(cls: &Type, vm: &Vm, date: &Date, time: &Time, tzinfo: Option<&Value>) -> PyResult {
        Self::make(vm, cls, date.get(), time.clock(), &checked_zone(vm, tzinfo.unwrap_or(&time.tzinfo))?)
    }

    /// Parse a date and time in ISO 8601 format.
    #[classmethod]
    fn fromisoformat(cls: &Type, vm: &Vm, string: &Value) -> PyResult {
        let (day, clock, zone) = iso::Source::new(vm, string)?.date_time(vm)?;
        Self::make(vm, cls, day, clock, &zone)
    }

    /// Parse a date and time in the given format.
    #[classmethod]
    fn strptime(cls: &Type, vm: &Vm, string: &Str, format: &Str) -> PyResult {
        formatting::strptime(vm, "_strptime_datetime_datetime", cls, string, format)
    }

    /// A copy with some fields changed.
    fn replace(this: &Obj<Self>, vm: &Vm, args: Args) -> PyResult {
        let given = crate::bind(vm, args, "replace", &PARAMETERS, 0)?;
        let (day, clock, zone) = Self::from_arguments(vm, given, this.get(), this.clock(), &this.tzinfo)?;
        Self::make(vm, this.class(), day, clock, &zone)
    }

    /// The date alone.
    fn date(&self) -> Date {
        Date::new(self.get())
    }

    /// The time alone, without its zone.
    fn time(&self) -> Time {
        Time::new(self.clock(), Value::none())
    }

    /// The time alone, with its zone.
    fn timetz(&self) -> Time {
        Time::new(self.clock(), self.tzinfo.clone())
    }

    /// The same moment in another zone, by default the system's. Without a zone of its own it is taken as local time.
    #[signature(tz = None)]
    fn astimezone(this: &Obj<Self>, vm: &Vm, tz: &Value) -> PyResult {
        if checked_zone(vm, tz)?.same_word(&this.tzinfo) && !tz.is_none() {
            return Ok(this.to_value());
        }
        let offset = match Self::offset(this, vm)? {
            Some(offset) => offset,
            None => {
                // In a gap the instant lies on the far side of the change from the offset that produced it.
                let (chosen, other) = (this.local_instant(vm, this.fold)?, this.local_instant(vm, !this.fold)?);
                local::zone_at(vm, if other != chosen && (other > chosen) == this.fold { other } else { chosen })?.0
                    * SECOND
            }
        };
        let (day, clock) = Self::at_wall(vm, (this.wall() - offset).into())?;
        let zone = match tz.is_none() {
            false => tz.clone(),
            true => {
                let (offset, name) = local::zone_at(vm, (this.wall() - offset).div_euclid(SECOND))?;
                TimeZone::__new__(vm, Ref::new(vm, Delta::of(offset * SECOND)), name)?
            }
        };
        vm.call_method(&zone, name!(vm, "fromutc"), &[Self::make(vm, this.class(), day, clock, &zone)?])
    }

    /// The POSIX timestamp. Without a zone the time is taken as local.
    fn timestamp(this: &Obj<Self>, vm: &Vm) -> PyResult {
        match Self::offset(this, vm)? {
            Some(offset) => Delta::of(this.wall() - offset).total_seconds(vm),
            None if this.tzinfo.is_none() => Ok(Value::float(
                vm,
                this.local_instant(vm, this.fold)? as f64 + f64::from(this.clock().microsecond) / SECOND as f64,
            )),
            None => raise!(vm, TypeError, "can't subtract offset-naive and offset-aware datetimes"),
        }
    }

    /// The fields as a time.struct_time.
    fn timetuple(this: &Obj<Self>, vm: &Vm) -> PyResult {
        formatting::struct_time(
            vm,
            this.get(),
            this.clock(),
            Self::dst(this, vm)?.map_or(-1, |saving| (saving.total() != 0).into()),
        )
    }

    /// The fields in UTC, as a time.struct_time.
    fn utctimetuple(this: &Obj<Self>, vm: &Vm) -> PyResult {
        let (day, clock) = Self::at_wall(vm, (this.wall() - Self::offset(this, vm)?.unwrap_or(0)).into())?;
        formatting::struct_time(vm, day, clock, 0)
    }

    /// The date and time as YYYY-MM-DDTHH:MM:SS.ffffff+HH:MM. timespec names the last field to include.
    #[signature(sep, timespec = "auto")]
    #[text_signature("($self, /, sep='T', timespec='auto')")]
    fn isoformat(this: &Obj<Self>, vm: &Vm, sep: Option<&Str>, timespec: &str) -> PyResult<Ref<Str>> {
        let Some(separator) = sep.map_or(Some(b'T'.into()), |sep| sep.text().get(0).filter(|_| sep.len() == 1)) else {
            raise!(vm, TypeError, "isoformat() argument 'sep' must be a unicode character, not str");
        };
        let mut text = String::with_capacity(32);
        formatting::push_day(&mut text, this.get());
        let date_length = text.len();
        formatting::push_clock(vm, &mut text, this.clock(), timespec)?;
        formatting::push_offset(&mut text, Self::offset(this, vm)?, ":");
        let mut whole = TextBuf::from(&text[..date_length]);
        whole.push(separator);
        whole.push_str(&text[date_length..]);
        Str::from_buf(vm, whole)
    }

    /// The date and time in the style of C's ctime().
    fn ctime(&self) -> String {
        formatting::ctime(self.get(), self.clock())
    }

    fn __str__(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(this, name!(vm, "isoformat"), &[" ".into_value(vm)])
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        formatting::repr(vm, this.class(), Some(this.get()), this.clock(), &this.tzinfo)
    }

    fn __add__(this: &Obj<Self>, vm: &Vm, delta: &Delta) -> PyResult {
        Self::shifted(this, vm, delta.total())
    }

    fn __radd__(this: &Obj<Self>, vm: &Vm, delta: &Delta) -> PyResult {
        Self::shifted(this, vm, delta.total())
    }

    #[symmetric]
    fn __sub__(vm: &Vm, left: &Obj<Self>, right: &Value) -> PyResult {
        match (right.downcast::<Delta>(), right.downcast::<Self>()) {
            (Some(delta), _) => Self::shifted(left, vm, -delta.total()),
            (_, Some(right)) => match Self::difference(vm, left, right)? {
                Some(difference) => Ok(Delta::of(difference).into_value(vm)),
                None => raise!(vm, TypeError, "can't subtract offset-naive and offset-aware datetimes"),
            },
            _ => Ok(Value::not_implemented()),
        }
    }

    /// A time whose offset depends on its fold equals none in another zone, so that equal ones can have equal hashes.
    fn __compare__(this: &Obj<Self>, vm: &Vm, other: &Obj<Self>, op: CompareOp) -> PyResult {
        let is_ambiguous = |it: &Obj<Self>| {
            PyResult::Ok(Self::offset_with_fold(it, vm, false)? != Self::offset_with_fold(it, vm, true)?)
        };
        match (Self::difference(vm, this, other)?, op) {
            (Some(0), CompareOp::Eq | CompareOp::Ne) if !this.tzinfo.same_word(&other.tzinfo) => {
                Ok(equality(op, !is_ambiguous(this)? && !is_ambiguous(other)?))
            }
            (Some(difference), _) => Ok(ordering(op, difference.cmp(&0)).into()),
            (None, CompareOp::Eq | CompareOp::Ne) => Ok(equality(op, false)),
            (None, _) => raise!(vm, TypeError, "can't compare offset-naive and offset-aware datetimes"),
        }
    }

    fn __hash__(this: &Obj<Self>, vm: &Vm) -> PyResult<i64> {
        Ok(crate::hash_of((this.wall() - Self::offset_with_fold(this, vm, false)?.unwrap_or(0)).into()))
    }

    #[constant]
    fn min() -> Self {
        Self::new(Day::FIRST, Clock::default(), Value::none())
    }

    #[constant]
    fn max() -> Self {
        Self::new(Day::LAST, Clock::LAST, Value::none())
    }
}
