//! `_zoneinfo`: the zones of the IANA database.

mod cache;
mod history;
mod rule;

use crate::calendar::{DAY, EPOCH, SECOND};
use crate::{Clock, DateTime, Delta, TzInfo};
use history::{History, Period};
use krait_runtime::prelude::*;

/// The native half of the zoneinfo package.
#[builtin(module = "_zoneinfo", classes(ZoneInfo))]
pub mod module {
    #[init]
    fn init(vm: &Vm, _module: &Obj<Module>) -> PyResult<()> {
        if !vm.import_from("datetime", "tzinfo")?.is(&TzInfo::class().as_value()) {
            raise!(vm, ImportError, "_zoneinfo needs the native datetime module");
        }
        Ok(())
    }
}

enum Origin {
    Cache,
    Key,
    /// The file's `repr`.
    File(String),
}

/// The time zone that a key of the IANA database names, such as "Europe/Lisbon".
#[builtin(name = "zoneinfo.ZoneInfo", base = TzInfo, subclassable, weakref)]
pub struct ZoneInfo {
    base: TzInfo,
    #[get]
    key: Value,
    origin: Origin,
    history: Box<History>,
}

/// The seconds since 1970 that a datetime's fields stand for, and its year.
#[inline]
fn instant_and_year(moment: &DateTime) -> (i64, i32) {
    let day = moment.get();
    (((day.ordinal() - EPOCH) * DAY + moment.clock().elapsed()).div_euclid(SECOND), day.year)
}

impl ZoneInfo {
    fn read(vm: &Vm, class: &Type, file: &Value, key: &Value, origin: Origin) -> PyResult {
        let history = History::load(vm, file)?.into();
        Ok(Ref::with_class(vm, class, Self { base: TzInfo {}, key: key.clone(), origin, history })?.into())
    }

    fn load(vm: &Vm, class: &Type, key: &Value, origin: Origin) -> PyResult {
        let file = match vm.call_with(&vm.import_from("zoneinfo._tzpath", "find_tzfile")?, &[key])?.unless_none() {
            Some(path) => vm.call(&vm.import_from("io", "open")?, &[path, "rb".into_value(vm)])?,
            None => vm.call_with(&vm.import_from("zoneinfo._common", "load_tzdata")?, &[key])?,
        };
        let zone = Self::read(vm, class, &file, key, origin);
        vm.call_method(&file, name!(vm, "close"), &[]).and(zone)
    }

    #[inline]
    fn period(&self, vm: &Vm, moment: &Value) -> PyResult<Option<&Period>> {
        match moment.downcast::<DateTime>() {
            Some(moment) => {
                let (instant, year) = instant_and_year(moment);
                Ok(Some(self.history.at_local(instant, year, moment.clock().fold)))
            }
            None if moment.is_none() => Ok(self.history.fixed()),
            None => raise!(vm, TypeError, "dt must be a datetime or None, not {}", moment.type_name()),
        }
    }
}

#[builtin]
impl ZoneInfo {
    #[signature(key)]
    fn __new__(cls: &Type, vm: &Vm, key: &Value) -> PyResult {
        cache::find_or_load(vm, cls, key, || Self::load(vm, cls, key, Origin::Cache))
    }

    /// Give the subclass a cache of its own.
    #[classmethod]
    fn __init_subclass__(cls: &Type, vm: &Vm, _args: Args) -> PyResult<()> {
        vm.setattr(&cls.as_value(), name!(vm, "_weak_cache"), &cache::new_weak_cache(vm)?)
    }

    /// A new object for the key, which the cache knows nothing of.
    #[classmethod]
    #[signature(key)]
    fn no_cache(cls: &Type, vm: &Vm, key: &Value) -> PyResult {
        Self::load(vm, cls, key, Origin::Key)
    }

    /// The zone in an open TZif file. The key is only a name for it.
    #[classmethod]
    #[signature(file_obj, /, key = None)]
    fn from_file(cls: &Type, vm: &Vm, file_obj: &Value, key: &Value) -> PyResult {
        Self::read(vm, cls, file_obj, key, Origin::File(vm.repr(file_obj)?.to_string()))
    }

    /// Have the constructor read zones anew: all of them, or those with the given keys.
    #[classmethod]
    #[signature(*, only_keys = None)]
    fn clear_cache(cls: &Type, vm: &Vm, only_keys: Option<&Value>) -> PyResult<()> {
        cache::forget(vm, cls, only_keys)
    }

    /// How far a local time is ahead of UTC.
    #[inline]
    pub fn utcoffset(&self, vm: &Vm, dt: &Value) -> PyResult<Option<Ref<Delta>>> {
        Ok(self.period(vm, dt)?.map(|period| period.offset.clone()))
    }

    /// How much of the offset at a local time is due to daylight saving.
    fn dst(&self, vm: &Vm, dt: &Value) -> PyResult<Option<Ref<Delta>>> {
        Ok(self.period(vm, dt)?.map(|period| period.saving.clone()))
    }

    /// The zone's abbreviation at a local time.
    fn tzname(&self, vm: &Vm, dt: &Value) -> PyResult<Option<Ref<Str>>> {
        Ok(self.period(vm, dt)?.map(|period| period.name.clone()))
    }

    /// The local time for a datetime whose fields are in UTC.
    fn fromutc(this: &Obj<Self>, vm: &Vm, dt: &Value) -> PyResult {
        let (instant, year) = instant_and_year(crate::zone::own_moment(vm, &this.as_value(), dt)?);
        let (period, fold) = this.history.at_utc(instant, year);
        let local = vm.binary(BinaryOp::Add, dt, period.offset.as_value())?;
        match local.exact::<DateTime>() {
            _ if !fold => Ok(local),
            Some(plain) => {
                Ok(DateTime::new(plain.get(), Clock { fold, ..plain.clock() }, plain.tzinfo.clone()).into_value(vm))
            }
            None => {
                let (replace, names) =
                    (vm.getattr(&local, name!(vm, "replace"))?, vm.new_tuple([name!(vm, "fold").to_value()]));
                vm.call_args(&replace, Args::with_names(&[Value::small_int(1)], Some(&names)))
            }
        }
    }

    fn __repr__(this: &Obj<Self>, vm: &Vm) -> PyResult<String> {
        Ok(match &this.origin {
            Origin::File(file) if this.key.is_none() => format!("{}.from_file({file})", this.class().name()),
            _ => format!("{}(key={})", this.class().name(), vm.repr(&this.key)?),
        })
    }

    fn __str__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        if this.key.is_none() { Self::__repr__(this, vm).map(|text| text.into_value(vm)) } else { Ok(this.key.clone()) }
    }

    fn __reduce__(this: &Obj<Self>, vm: &Vm) -> PyResult {
        if let Origin::File(_) = this.origin {
            let class = vm.import_from("pickle", "PicklingError")?;
            return Err(vm.error_with_message(
                vm.convert(&class)?,
                format_args!("Cannot pickle a ZoneInfo file from a file stream."),
            ));
        }
        let is_cached = i32::from(matches!(this.origin, Origin::Cache));
        Ok((vm.getattr(&this.as_value(), name!(vm, "_unpickle"))?, (&this.key, is_cached)).into_value(vm))
    }

    /// Make a zone in the way that the pickled one was made.
    #[classmethod]
    fn _unpickle(cls: &Type, vm: &Vm, key: &Value, from_cache: bool) -> PyResult {
        if from_cache { vm.call_with(&cls.as_value(), &[key]) } else { Self::no_cache(cls, vm, key) }
    }
}
