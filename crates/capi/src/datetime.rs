//! `datetime.datetime_CAPI`: the table through which extensions make dates and times.

use crate::boundary::*;
use crate::capsule::Capsule;
use krait_modules_datetime::{Clock, Date, DateTime, Day, Delta, Time, TimeZone, TzInfo, checked_zone};
use std::cell::OnceCell;

/// `PyDateTime_CAPI`.
#[derive(Default)]
struct Table(OnceCell<[*const c_void; 15]>);

macro_rules! constructors {
    ($vm:ident => $(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        unsafe extern "C" fn $name($($parameter: <$type as FromC>::Raw),*) -> Ptr {
            from_c(|$vm| -> PyResult {
                $(let $parameter = <$type as FromC>::from_c($vm, $parameter)?;)*
                $body.map(Value::from)
            })
        }
    )*};
}

constructors! { vm =>
    fn date(year: c_int, month: c_int, day: c_int, class: Of<Type>) {
        Ref::with_class(vm, class, Date::new(Day::new(vm, [year, month, day])?))
    }

    fn folded_date_time(
        year: c_int, month: c_int, day: c_int, hour: c_int, minute: c_int, second: c_int, microsecond: c_int,
        zone: Arg, fold: c_int, class: Of<Type>,
    ) {
        let (day, clock) =
            (Day::new(vm, [year, month, day])?, Clock::new(vm, [hour, minute, second, microsecond], fold)?);
        Ref::with_class(vm, class, DateTime::new(day, clock, checked_zone(vm, &zone)?))
    }

    fn date_time(
        year: c_int, month: c_int, day: c_int, hour: c_int, minute: c_int, second: c_int, microsecond: c_int,
        zone: Ptr, class: Ptr,
    ) {
        Value::from_c(vm, folded_date_time(year, month, day, hour, minute, second, microsecond, zone, 0, class))
    }

    fn folded_time(
        hour: c_int, minute: c_int, second: c_int, microsecond: c_int, zone: Arg, fold: c_int, class: Of<Type>,
    ) {
        Ref::with_class(
            vm,
            class,
            Time::new(Clock::new(vm, [hour, minute, second, microsecond], fold)?, checked_zone(vm, &zone)?),
        )
    }

    fn time(hour: c_int, minute: c_int, second: c_int, microsecond: c_int, zone: Ptr, class: Ptr) {
        Value::from_c(vm, folded_time(hour, minute, second, microsecond, zone, 0, class))
    }

    fn delta(days: c_int, seconds: c_int, microseconds: c_int, _normalise: c_int, class: Of<Type>) {
        let total = (i128::from(days) * 86_400 + i128::from(seconds)) * 1_000_000 + i128::from(microseconds);
        Ref::with_class(vm, class, Delta::checked(vm, total)?)
    }

    fn time_zone(offset: Of<Delta>, name: Option<Of<Str>>) {
        TimeZone::__new__(vm, offset.to_ref(), name.map(Obj::to_ref))
    }

    fn date_time_from_timestamp(class: Arg, positional: Of<Tuple>, keywords: Option<Of<Dict>>) {
        let method = DateTime::class().dict(vm).get_str(name!(vm, "fromtimestamp")).unwrap_or_default();
        vm.call_with_dict(
            &method,
            &[std::slice::from_ref(&*class), positional].concat(),
            keywords.map(|keywords| &**keywords),
        )
    }

    fn date_from_timestamp(class: Of<Type>, arguments: Of<Tuple>) {
        Date::fromtimestamp(class, vm, arguments.first().ok_or_else(|| bad_call(vm))?)
    }
}

/// Exposes what the table points to.
pub fn describe_classes(vm: &Vm) {
    [Date::class(), DateTime::class(), Time::class(), Delta::class(), TimeZone::class()]
        .iter()
        .for_each(|class| class.describe_to_c(vm));
    expose(vm, TimeZone::utc(vm));
}

#[builtin(module = "_datetime")]
pub mod module {
    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        let address = |class: &Type| pointer(&class.as_value()).cast_const().cast();
        let table = vm.state::<Table>().0.get_or_init(|| {
            [
                address(Date::class()),
                address(DateTime::class()),
                address(Time::class()),
                address(Delta::class()),
                address(TzInfo::class()),
                pointer(&TimeZone::utc(vm)).cast(),
                date as _,
                date_time as _,
                time as _,
                delta as _,
                time_zone as _,
                date_time_from_timestamp as _,
                date_from_timestamp as _,
                folded_date_time as _,
                folded_time as _,
            ]
        });
        // SAFETY: the name is static.
        module.add(vm, "datetime_CAPI", unsafe {
            Capsule::new(table.as_ptr().cast_mut().cast(), c"datetime.datetime_CAPI".as_ptr())
        });
        Ok(())
    }
}
