//! `_datetime` and `_zoneinfo`. Dates and times have CPython's layouts, because extensions read their fields directly.

mod calendar;
mod date;
mod date_time;
mod delta;
mod formatting;
mod iso;
mod local;
mod time;
mod zone;
mod zoneinfo;

pub use calendar::{Clock, Day};
pub use date::Date;
pub use date_time::DateTime;
pub use delta::Delta;
pub use time::Time;
pub use zone::{TimeZone, TzInfo, checked_zone};

use krait_runtime::prelude::*;

pub static MODULES: &[&ModuleDef] = &[&module::MODULE, &zoneinfo::module::MODULE];

/// Dates, times and the differences between them.
#[builtin(module = "_datetime", classes(Date, DateTime, Time, Delta, TzInfo, TimeZone))]
pub mod module {
    const MINYEAR: i32 = 1;
    const MAXYEAR: i32 = calendar::LAST_YEAR;

    #[init]
    fn init(vm: &Vm, module: &Obj<Module>) -> PyResult<()> {
        module.add(vm, "UTC", TimeZone::utc(vm));
        Ok(())
    }
}

/// Calls a subclass with the usual fields, and with `fold` only if it is set.
fn construct(vm: &Vm, class: &Type, fields: &[i32], zone: Option<&Value>, fold: bool) -> PyResult {
    let mut arguments: Vec<_> = fields.iter().copied().map(Value::small_int).chain(zone.cloned()).collect();
    arguments.extend(fold.then(|| Value::small_int(1)));
    let names = vm.new_tuple(fold.then(|| name!(vm, "fold").to_value()));
    vm.call_args(&class.as_value(), Args::with_names(&arguments, Some(&names)))
}

/// The bytes that `__reduce__` has passed to a constructor in place of its first field, and any zone after them.
///
/// `is_plausible` tells them from a mistaken argument. A pickle from Python 2 has them as text.
fn pickled_state<'a, const N: usize>(
    vm: &Vm,
    args: Args<'a>,
    is_plausible: fn(&[u8; N]) -> bool,
) -> PyResult<Option<([u8; N], &'a Value)>> {
    let (state, zone) = match args.positional() {
        [state] => (state, Value::none_ref()),
        [state, zone] if N > 4 => (state, zone),
        _ => return Ok(None),
    };
    let text =
        state.downcast::<Bytes>().map(|bytes| Text::Latin1(bytes)).or(state.downcast::<Str>().map(|text| text.text()));
    let Some(text) = text.filter(|text| text.len() == N) else { return Ok(None) };
    let bytes = std::array::from_fn(|index| text.at(index) as u8);
    match is_plausible(&bytes) {
        false => Ok(None),
        true if text.max_char() > 0xff => {
            raise!(
                vm,
                ValueError,
                "Failed to encode latin1 string when unpickling. pickle.load(data, encoding='latin1') is assumed."
            )
        }
        true if !zone.is_none() && !zone.is_a::<TzInfo>() => raise!(vm, TypeError, "bad tzinfo state arg"),
        true => Ok(Some((bytes, zone))),
    }
}

/// Binds a constructor's arguments, of which the first `required` must be given and the last may be keyword-only.
fn bind<'a, const N: usize>(
    vm: &Vm,
    args: Args<'a>,
    name: &'static str,
    parameters: &'static [&'static str; N],
    required: usize,
) -> PyResult<[Option<&'a Value>; N]> {
    let positional = N - usize::from(parameters[N - 1] == "fold");
    let (required, has_rest, has_keywords) = ((1 << required) - 1, false, false);
    krait_runtime::native::Signature {
        owner: "",
        name,
        parameters,
        positional_only: 0,
        positional,
        required,
        has_rest,
        has_keywords,
    }
    .bind(vm, args)
}

/// Fields as integers, with the defaults for those that are absent.
#[inline]
fn integers<const N: usize>(vm: &Vm, given: &[Option<&Value>], mut fields: [i32; N]) -> PyResult<[i32; N]> {
    for (field, value) in fields.iter_mut().zip(given) {
        if let Some(value) = value {
            *field = i32::from_arg(vm, value).or_else(|error| error.declined().map(|_| 0))?;
        }
    }
    Ok(fields)
}

/// Keyed like the hash of a string, because dates in a dict often come from outside.
fn hash_of(quantity: i128) -> i64 {
    krait_runtime::types::hash_bytes(&quantity.to_le_bytes())
}
