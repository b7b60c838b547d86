//! `tzinfo` and `timezone`, and asking any zone about a time.

use crate::calendar::DAY;
use crate::formatting::push_offset;
use crate::zoneinfo::ZoneInfo;
use crate::{DateTime, Delta};
use krait_runtime::ops::equality;
use krait_runtime::prelude::*;
use std::cell::OnceCell;

/// The abstract base of time zones.
#[builtin(name = "datetime.tzinfo", subclassable)]
pub struct TzInfo {}

/// Checks the `tzinfo` argument of a constructor.
pub fn checked_zone(vm: &Vm, zone: &Value) -> PyResult {
    if !zone.is_none() && !zone.is_a::<TzInfo>() {
        raise!(vm, TypeError, "tzinfo argument must be None or of a tzinfo subclass, not type '{}'", zone.type_name());
    }
    Ok(zone.clone())
}

fn checked_offset(vm: &Vm, offset: &Obj<Delta>) -> PyResult<i64> {
    if offset.total().abs() >= DAY.into() {
        let offset = vm.repr(&offset.as_value())?;
        raise!(
            vm,
            ValueError,
            "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {offset}"
        );
    }
    Ok(offset.total() as i64)
}

/// A zone, or `None`, together with what its methods are asked about.
#[derive(Clone, Copy)]
pub struct Zoned<'a> {
    pub zone: &'a Value,
    pub moment: &'a Value,
}

impl Zoned<'_> {
    fn ask(self, vm: &Vm, method: &Str) -> PyResult<Option<Value>> {
        if self.zone.is_none() {
            Ok(None)
        } else {
            Ok(vm.call_method(self.zone, method, std::slice::from_ref(self.moment))?.unless_none())
        }
    }

    fn ask_for_offset(self, vm: &Vm, method: &Str) -> PyResult<Option<Ref<Delta>>> {
        let wrong = |other: Value| {
            error!(vm, TypeError, "tzinfo.{method}() must return None or timedelta, not '{}'", other.type_name())
        };
        let offset = self.ask(vm, method)?.map(|offset| offset.into_ref().map_err(wrong)).transpose()?;
        offset.as_ref().map(|offset| checked_offset(vm, offset)).transpose().map(|_| offset)
    }

    #[inline]
    pub fn utcoffset(self, vm: &Vm) -> PyResult<Option<Ref<Delta>>> {
        if let Some(fixed) = self.zone.exact::<TimeZone>() {
            Ok(Some(fixed.offset.clone()))
        } else if let Some(zone) = self.zone.exact::<ZoneInfo>() {
            zone.utcoffset(vm, self.moment)?.map(|offset| checked_offset(vm, &offset).map(|_| offset)).transpose()
        } else {
            self.ask_for_offset(vm, name!(vm, "utcoffset"))
        }
    }

    /// [`Self::utcoffset`] in microseconds.
    #[inline]
    pub fn offset(self, vm: &Vm) -> PyResult<Option<i64>> {
        Ok(self.utcoffset(vm)?.map(|offset| offset.total() as i64))
    }

    pub fn dst(self, vm: &Vm) -> PyResult<Option<Ref<Delta>>> {
        self.ask_for_offset(vm, name!(vm, "dst"))
    }

    pub fn tzname(self, vm: &Vm) -> PyResult<Option<Ref<Str>>> {
        let wrong = |other: Value| {
            error!(vm, TypeError, "tzinfo.tzname() must return None or a string, not '{}'", other.type_name())
        };
        self.ask(vm, name!(vm, "tzname"))?.map(|name| name.into_ref().map_err(wrong)).transpose()
    }
}

fn unimplemented(vm: &Vm, method: &str) -> PyResult {
    raise!(vm, NotImplementedError, "a tzinfo subclass must implement {method}()")
}

/// The argument of `fromutc`.
pub fn own_moment<'a>(vm: &Vm, zone: &Value, moment: &'a Value) -> PyResult<&'a Obj<DateTime>> {
    match moment.downcast::<DateTime>() {
        Some(moment) if moment.tzinfo.same_word(zone) => Ok(moment),
        Some(_) => raise!(vm, ValueError, "fromutc: dt.tzinfo is not self"),
        None => raise!(vm, TypeError, "fromutc: argument must be a datetime"),
    }
}

#[builtin]
impl TzInfo {
    fn __new__(_args: Args) -> Self {
        Self {}
    }

    /// The zone's name at a local time.
    fn tzname(vm: &Vm, _dt: &Value) -> PyResult {
        unimplemented(vm, "tzname")
    }

    /// How far a local time is ahead of UTC.
    fn utcoffset(vm: &Vm, _dt: &Value) -> PyResult {
        unimplemented(vm, "utcoffset")
    }

    /// How much of the offset at a local time is due to daylight saving.
    fn dst(vm: &Vm, _dt: &Value) -> PyResult {
        unimplemented(vm, "dst")
    }

    /// The local time for a datetime whose fields are in UTC.
    fn fromutc(this: &Value, vm: &Vm, dt: &Value) -> PyResult {
        let saving = |moment: &Value, complaint: &str| {
            let saving = Zoned { zone: this, moment }.dst(vm)?;
            saving.map(|saving| saving.total()).ok_or_else(|| error!(vm, ValueError, "fromutc: {complaint}"))
        };
        let moment = own_moment(vm, this, dt)?;
        let offset = Zoned { zone: this, moment: dt }.offset(vm)?;
        let offset = offset.ok_or_else(|| error!(vm, ValueError, "fromutc: non-None utcoffset() result required"))?;
        let standard =
            DateTime::shifted(moment, vm, i128::from(offset) - saving(dt, "non-None dst() result required")?)?;
        match saving(&standard, "tz.dst() gave inconsistent results; cannot convert")? {
            0 => Ok(standard),
            saving => DateTime::shifted(own_moment(vm, this, &standard)?, vm, saving),
        }
    }

    fn __reduce__(this: &Value, vm: &Vm) -> PyResult {
        let getter = vm.getattr_opt(this, name!(vm, "__getinitargs__"))?;
        let arguments = getter.map_or_else(|| Ok(vm.new_tuple([]).into()), |getter| vm.call(&getter, &[]))?;
        Ok((this.class(), arguments, vm.call_method(this, name!(vm, "__getstate__"), &[])?).into_value(vm))
    }
}

/// A time zone with a fixed offset from UTC.
#[builtin(name = "datetime.timezone", base = TzInfo)]
pub struct TimeZone {
    base: TzInfo,
    offset: Ref<Delta>,
    name: Option<Ref<Str>>,
}

#[derive(Default)]
struct Utc(OnceCell<Value>);

impl TimeZone {
    fn with_offset(vm: &Vm, offset: i64) -> Self {
        Self { base: TzInfo {}, offset: Ref::new(vm, Delta::of(offset)), name: None }
    }

    fn check_moment(vm: &Vm, method: &str, moment: &Value) -> PyResult<()> {
        if !moment.is_none() && !moment.is_a::<DateTime>() {
            raise!(
                vm,
                TypeError,
                "{method}(dt) argument must be a datetime instance or None, not {}",
                moment.type_name()
            );
        }
        Ok(())
    }
}

#[builtin]
impl TimeZone {
    #[signature(offset, name)]
    pub fn __new__(vm: &Vm, offset: Ref<Delta>, name: Option<Ref<Str>>) -> PyResult {
        match checked_offset(vm, &offset)? {
            0 if name.is_none() => Ok(Self::utc(vm)),
            _ => Ok(Self { base: TzInfo {}, offset, name }.into_value(vm)),
        }
    }

    /// The zone's name, or one made from its offset.
    fn tzname(&self, vm: &Vm, dt: &Value) -> PyResult<Ref<Str>> {
        Self::check_moment(vm, "tzname", dt).map(|()| self.__str__(vm))
    }

    /// The fixed offset.
    fn utcoffset(&self, vm: &Vm, dt: &Value) -> PyResult<Ref<Delta>> {
        Self::check_moment(vm, "utcoffset", dt).map(|()| self.offset.clone())
    }

    /// None, because the zone does not say.
    fn dst(vm: &Vm, dt: &Value) -> PyResult<()> {
        Self::check_moment(vm, "dst", dt)
    }

    /// The local time for a datetime whose fields are in UTC.
    fn fromutc(this: &Obj<Self>, vm: &Vm, dt: &Value) -> PyResult {
        DateTime::shifted(own_moment(vm, &this.as_value(), dt)?, vm, this.offset.total())
    }

    fn __getinitargs__(&self, vm: &Vm) -> Value {
        self.name.as_ref().map_or_else(|| (&self.offset,).into_value(vm), |name| (&self.offset, name).into_value(vm))
    }

    fn __compare__(&self, other: &Self, op: CompareOp) -> Value {
        equality(op, self.offset.total() == other.offset.total())
    }

    fn __hash__(&self) -> i64 {
        crate::hash_of(self.offset.total())
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<Ref<Str>> {
        if this.as_value().same_word(&Self::utc(vm)) {
            return Ok(vm.new_str("datetime.timezone.utc"));
        }
        vm.join_reprs("datetime.timezone(", vm.collect(&this.__getinitargs__(vm))?, ")")
    }

    fn __str__(&self, vm: &Vm) -> Ref<Str> {
        self.name.clone().unwrap_or_else(|| {
            let mut name = "UTC".to_owned();
            push_offset(&mut name, Some(self.offset.total() as i64).filter(|&offset| offset != 0), ":");
            vm.new_str(&name)
        })
    }

    #[constant]
    pub fn utc(vm: &Vm) -> Value {
        vm.state::<Utc>().0.get_or_init(|| Self::with_offset(vm, 0).into_value(vm)).clone()
    }

    #[constant]
    fn min(vm: &Vm) -> Self {
        Self::with_offset(vm, 60_000_000 - DAY)
    }

    #[constant]
    fn max(vm: &Vm) -> Self {
        Self::with_offset(vm, DAY - 60_000_000)
    }
}
