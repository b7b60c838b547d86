//! `date`.

use crate::calendar::{Clock, DAY, Day};
use crate::zone::Zoned;
use crate::{DateTime, Delta, formatting, integers, iso, local};
use krait_runtime::ops::ordering;
use krait_runtime::prelude::*;

/// A day in the Gregorian calendar, extended back to the year 1.
#[builtin(name = "datetime.date", subclassable)]
pub struct Date {
    _hash: i64,
    has_zone: bool,
    day: [u8; 4],
    /// In a datetime, the hour, minute and second.
    pub(crate) clock: [u8; 3],
}

impl Date {
    #[inline]
    pub(crate) fn with_clock(day: Day, clock: [u8; 3], has_zone: bool) -> Self {
        Self { _hash: -1, has_zone, day: day.pack(), clock }
    }

    #[inline]
    pub fn new(day: Day) -> Self {
        Self::with_clock(day, [0; 3], false)
    }

    #[inline]
    pub fn get(&self) -> Day {
        Day::unpack(self.day)
    }

    /// An instance of `class`, by way of its constructor if it is a subclass.
    #[inline]
    fn make(vm: &Vm, class: &Type, day: Day) -> PyResult {
        if class.is(Self::class()) {
            Ok(Self::new(day).into_value(vm))
        } else {
            crate::construct(vm, class, &day.fields(), None, false)
        }
    }

    fn shifted(this: &Obj<Self>, vm: &Vm, days: i32) -> PyResult {
        if this.as_value().is_a::<DateTime>() {
            return Ok(Value::not_implemented());
        }
        Self::make(vm, this.class(), Day::reached(vm, this.get().ordinal() + i64::from(days))?)
    }
}

#[builtin]
impl Date {
    #[text_signature("(year, month, day)")]
    fn __new__(vm: &Vm, args: Args) -> PyResult<Self> {
        if let Some((state, _)) = crate::pickled_state(vm, args, |state: &[u8; 4]| (1..=12).contains(&state[2]))? {
            return Ok(Self::new(Day::unpack(state)));
        }
        let given = crate::bind(vm, args, "date", &["year", "month", "day"], 3)?;
        Ok(Self::new(Day::new(vm, integers(vm, &given, [0; 3])?)?))
    }

    /// The current local date.
    #[classmethod]
    fn today(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(this, name!(vm, "fromtimestamp"), &[vm.call(&vm.import_from("time", "time")?, &[])?])
    }

    /// The local date at a POSIX timestamp.
    #[classmethod]
    pub fn fromtimestamp(cls: &Type, vm: &Vm, timestamp: &Value) -> PyResult {
        let (instant, _) = local::split_timestamp(vm, timestamp, f64::floor)?;
        Self::make(vm, cls, local::day_of(vm, local::wall_time(vm, instant)?)?)
    }

    /// The date with this number, counting 1 January of the year 1 as the first.
    #[classmethod]
    fn fromordinal(cls: &Type, vm: &Vm, ordinal: i32) -> PyResult {
        if ordinal < 1 {
            raise!(vm, ValueError, "ordinal must be >= 1");
        }
        Self::make(vm, cls, Day::new(vm, Day::from_ordinal(ordinal.into()).fields())?)
    }

    /// Parse a date in ISO 8601 format.
    #[classmethod]
    fn fromisoformat(cls: &Type, vm: &Vm, string: &Value) -> PyResult {
        Self::make(vm, cls, iso::Source::new(vm, string)?.day(vm)?)
    }

    /// The date with this ISO year, week and weekday.
    #[classmethod]
    #[signature(year, week, day)]
    fn fromisocalendar(cls: &Type, vm: &Vm, year: &Value, week: &Value, day: &Value) -> PyResult {
        let fields =
            integers(vm, &[year, week, day].map(Some), [0; 3]).map(Some).or_else(Error::catch::<OverflowError, _>)?;
        Self::make(
            vm,
            cls,
            Day::from_iso_week(
                vm,
                fields.ok_or_else(|| error!(vm, ValueError, "ISO calendar component out of range"))?,
            )?,
        )
    }

    /// Parse a date in the given format.
    #[classmethod]
    fn strptime(cls: &Type, vm: &Vm, string: &Str, format: &Str) -> PyResult {
        formatting::strptime(vm, "_strptime_datetime_date", cls, string, format)
    }

    #[getter]
    fn year(&self) -> i32 {
        self.get().year
    }

    #[getter]
    fn month(&self) -> i32 {
        self.get().month
    }

    #[getter]
    fn day(&self) -> i32 {
        self.get().day
    }

    /// A copy with some fields changed.
    #[signature(year, month, day)]
    fn replace(
        this: &Obj<Self>,
        vm: &Vm,
        year: Option<&Value>,
        month: Option<&Value>,
        day: Option<&Value>,
    ) -> PyResult {
        Self::make(vm, this.class(), Day::new(vm, integers(vm, &[year, month, day], this.get().fields())?)?)
    }

    /// The same as replace().
    fn __replace__(this: &Value, vm: &Vm, args: Args) -> PyResult {
        vm.call_with_first(&Self::class().lookup(vm, name!(vm, "replace")).unwrap_or_default(), this, args)
    }

    /// The day's number, counting 1 January of the year 1 as the first.
    fn toordinal(&self) -> i64 {
        self.get().ordinal()
    }

    /// The day of the week, from 0 for Monday.
    fn weekday(&self) -> i32 {
        self.get().weekday()
    }

    /// The day of the week, from 1 for Monday.
    fn isoweekday(&self) -> i32 {
        self.get().weekday() + 1
    }

    /// The ISO year, week and weekday.
    fn isocalendar(&self, vm: &Vm) -> PyResult<Ref<Tuple>> {
        let [year, week, weekday] = self.get().iso_week();
        IsoCalendarDate::__new__(vm, year, week, weekday)
    }

    /// The fields as a time.struct_time.
    fn timetuple(&self, vm: &Vm) -> PyResult {
        formatting::struct_time(vm, self.get(), Clock::default(), -1)
    }

    /// The date as YYYY-MM-DD.
    fn isoformat(&self) -> String {
        let mut text = String::with_capacity(10);
        formatting::push_day(&mut text, self.get());
        text
    }

    /// The date in the style of C's ctime().
    fn ctime(&self) -> String {
        formatting::ctime(self.get(), Clock::default())
    }

    /// The date in the given format.
    #[signature(format)]
    fn strftime(this: &Obj<Self>, vm: &Vm, format: &Str) -> PyResult {
        let (moment, fields) = (&*this.as_value(), vm.call_method(&this.as_value(), name!(vm, "timetuple"), &[])?);
        let (zone, microsecond) =
            moment.downcast::<DateTime>().map_or((Value::none_ref(), 0), |it| (&it.tzinfo, it.clock().microsecond));
        formatting::strftime(vm, format.text(), this.get(), microsecond, Zoned { zone, moment }, fields)
    }

    /// The same as strftime(), or as str() if the format is empty.
    fn __format__(this: &Value, vm: &Vm, format: &Str) -> PyResult {
        formatting::format(vm, this, format)
    }

    fn __str__(this: &Value, vm: &Vm) -> PyResult {
        vm.call_method(this, name!(vm, "isoformat"), &[])
    }

    fn __repr__(this: &Obj<Self>) -> String {
        let Day { year, month, day } = this.get();
        format!("{}({year}, {month}, {day})", this.class().name())
    }

    fn __add__(this: &Obj<Self>, vm: &Vm, delta: &Delta) -> PyResult {
        Self::shifted(this, vm, delta.days)
    }

    fn __radd__(this: &Obj<Self>, vm: &Vm, delta: &Delta) -> PyResult {
        Self::shifted(this, vm, delta.days)
    }

    #[symmetric]
    fn __sub__(vm: &Vm, left: &Obj<Self>, right: &Value) -> PyResult {
        match (right.downcast::<Delta>(), right.downcast::<Self>()) {
            (Some(delta), _) => Self::shifted(left, vm, -delta.days),
            (_, Some(other)) if !left.as_value().is_a::<DateTime>() && !right.is_a::<DateTime>() => {
                Ok(Delta::of((left.get().ordinal() - other.get().ordinal()) * DAY).into_value(vm))
            }
            _ => Ok(Value::not_implemented()),
        }
    }

    fn __compare__(this: &Obj<Self>, other: &Obj<Self>, op: CompareOp) -> Value {
        if [this, other].iter().any(|date| date.as_value().is_a::<DateTime>()) {
            return Value::not_implemented();
        }
        ordering(op, this.day.cmp(&other.day)).into()
    }

    fn __hash__(&self) -> i64 {
        crate::hash_of(u32::from_be_bytes(self.day).into())
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        Ok((this.class(), (vm.new_bytes(&this.day)?,)).into_value(vm))
    }

    #[constant]
    fn min() -> Self {
        Self::new(Day::FIRST)
    }

    #[constant]
    fn max() -> Self {
        Self::new(Day::LAST)
    }

    #[constant]
    fn resolution() -> Delta {
        Delta::of(DAY)
    }
}

/// The result of date.isocalendar().
#[builtin(name = "datetime.IsoCalendarDate", base = Tuple)]
pub struct IsoCalendarDate;

#[builtin]
impl IsoCalendarDate {
    #[signature(year, week, weekday)]
    fn __new__(vm: &Vm, year: i32, week: i32, weekday: i32) -> PyResult<Ref<Tuple>> {
        Tuple::with_class(vm, Self::class(), [year, week, weekday].map(Value::small_int))
    }

    #[getter]
    fn year(&self) -> Option<&Value> {
        self.first()
    }

    #[getter]
    fn week(&self) -> Option<&Value> {
        self.get(1)
    }

    #[getter]
    fn weekday(&self) -> Option<&Value> {
        self.get(2)
    }

    fn __repr__(&self, vm: &Vm) -> PyResult<Ref<Str>> {
        vm.call_repr(
            "datetime.IsoCalendarDate(",
            None::<Value>,
            ["year", "week", "weekday"].into_iter().zip(self.iter()),
            ")",
        )
    }

    /// It is pickled as a plain tuple.
    fn __reduce__(&self, vm: &Vm) -> Value {
        (Tuple::class(), (vm.new_tuple(self.iter().cloned()),)).into_value(vm)
    }
}
