//! A zone's offsets through time. Instants are seconds since 1970, in UTC or on the zone's clocks.

use super::rule::{Change, Named, Rule};
use crate::Delta;
use crate::calendar::SECOND;
use krait_runtime::prelude::*;

const USUAL_SAVING: i64 = 3600;

/// One way in which a zone keeps time.
#[derive(Clone)]
pub struct Period {
    seconds: i64,
    pub offset: Ref<Delta>,
    pub saving: Ref<Delta>,
    pub name: Ref<Str>,
}

impl Period {
    fn new(vm: &Vm, (name, seconds): Named, saving: i64) -> Self {
        let [offset, saving] = [seconds, saving].map(|seconds| Ref::new(vm, Delta::of(seconds * SECOND)));
        Self { seconds, offset, saving, name: vm.new_str(name) }
    }
}

struct Transition {
    utc: i64,
    /// When the new period starts for a local time whose `fold` is 0, and for one whose `fold` is 1.
    local: [i64; 2],
    period: usize,
}

/// What holds after the last transition.
struct Future {
    standard: Period,
    daylight: Option<(Period, [Change; 2])>,
}

/// Its objects refer to no others, so the collector need not see them.
pub struct History {
    periods: Vec<Period>,
    transitions: Vec<Transition>,
    /// The period before the first transition.
    earliest: usize,
    future: Future,
}

/// Files do not say how much of an offset is daylight saving, so it is inferred from a neighbouring standard period.
fn infer_savings(sequence: &[usize], offsets: &[i64], is_daylight: &[bool]) -> Vec<i64> {
    let mut savings = vec![0; offsets.len()];
    for (index, &period) in sequence.iter().enumerate().skip(1).filter(|&(_, &period)| is_daylight[period]) {
        let next = sequence.get(index + 1).filter(|_| period + 1 < offsets.len());
        let neighbours = [&sequence[index - 1]].into_iter().chain(next).filter(|&&other| !is_daylight[other]);
        let differences = neighbours.map(|&other| offsets[period] - offsets[other]);
        savings[period] = [savings[period]].into_iter().chain(differences).find(|&saving| saving != 0).unwrap_or(0);
    }
    let or_usual = |(saving, &is_daylight)| if saving == 0 && is_daylight { USUAL_SAVING } else { saving };
    savings.into_iter().zip(is_daylight).map(or_usual).collect()
}

fn column<T: for<'a> FromArg<'a>>(vm: &Vm, values: &Value) -> PyResult<Vec<T>> {
    vm.collect(values)?.iter().map(|value| vm.convert(value)).collect()
}

impl Future {
    fn parse(vm: &Vm, text: &Value) -> PyResult<Self> {
        match Rule::parse(vm.convert::<&Bytes>(text)?) {
            Ok(Rule { standard, daylight }) => Ok(Self {
                standard: Period::new(vm, standard, 0),
                daylight: daylight.map(|(named, changes)| (Period::new(vm, named, named.1 - standard.1), changes)),
            }),
            Err(complaint) => raise!(vm, ValueError, "{complaint} {}", vm.repr(text)?),
        }
    }

    /// `adjust` gets the start and the end of daylight saving by the clocks, and the two offsets.
    fn period(&self, instant: i64, year: i32, adjust: impl FnOnce([i64; 2], i64, i64) -> [i64; 2]) -> &Period {
        let Some((daylight, changes)) = &self.daylight else { return &self.standard };
        let [start, end] = adjust(changes.map(|change| change.in_year(year)), self.standard.seconds, daylight.seconds);
        let is_daylight = if start < end { (start..end).contains(&instant) } else { !(end..start).contains(&instant) };
        if is_daylight { daylight } else { &self.standard }
    }
}

impl History {
    /// Reads a TZif file.
    pub fn load(vm: &Vm, file: &Value) -> PyResult<Self> {
        let data = vm.call_with(&vm.import_from("zoneinfo._common", "load_data")?, &[file])?;
        let Some([sequence, instants, offsets, is_daylight, names, rule]) = data.exact::<Tuple>().map(|data| &data[..])
        else {
            raise!(vm, ValueError, "Invalid data result type: {}", vm.repr(&data)?);
        };
        let (sequence, instants): (Vec<usize>, Vec<i64>) = (column(vm, sequence)?, column(vm, instants)?);
        let offsets = Vec::from_iter(column::<i32>(vm, offsets)?.into_iter().map(i64::from));
        let (is_daylight, names): (Vec<bool>, Vec<String>) = (column(vm, is_daylight)?, column(vm, names)?);
        if is_daylight.len() != offsets.len() || names.len() != offsets.len() {
            raise!(vm, ValueError, "Invalid data result type: {}", vm.repr(&data)?);
        } else if let Some(stray) = sequence.iter().find(|&&period| period >= offsets.len()) {
            raise!(vm, ValueError, "Invalid transition index found while reading TZif: {stray}");
        }

        let savings = infer_savings(&sequence, &offsets, &is_daylight);
        let periods = Vec::from_iter(
            (0..offsets.len()).map(|index| Period::new(vm, (&names[index], offsets[index]), savings[index])),
        );
        let transition = |((&period, &previous), utc): ((&usize, &usize), i64)| {
            let (before, after) = (offsets[previous], offsets[period]);
            Transition {
                utc,
                local: [before.max(after), before.min(after)].map(|offset| utc.saturating_add(offset)),
                period,
            }
        };
        let transitions =
            sequence.iter().zip([&0].into_iter().chain(&sequence)).zip(instants).map(transition).collect();
        let future = match sequence.last().map(|&last| &periods[last]).or(periods.last()) {
            _ if vm.is_true(rule)? => Future::parse(vm, rule)?,
            Some(last) => Future { standard: last.clone(), daylight: None },
            None => raise!(vm, ValueError, "No time zone information found."),
        };
        Ok(Self { periods, transitions, earliest: is_daylight.iter().position(|flag| !flag).unwrap_or(0), future })
    }

    /// The only period, if the zone never changes.
    pub fn fixed(&self) -> Option<&Period> {
        let Future { standard: last, daylight: None } = &self.future else { return None };
        match &self.periods[..] {
            [] => Some(last),
            [only]
                if only.seconds == last.seconds
                    && only.saving.total() == last.saving.total()
                    && only.name.equals(&last.name) =>
            {
                Some(last)
            }
            _ => None,
        }
    }

    fn after_transitions(&self, count: usize) -> &Period {
        &self.periods[count.checked_sub(1).map_or(self.earliest, |last| self.transitions[last].period)]
    }

    pub fn at_local(&self, instant: i64, year: i32, fold: bool) -> &Period {
        let start = |transition: &Transition| transition.local[usize::from(fold)];
        if self.transitions.last().is_some_and(|last| instant <= start(last)) {
            return self.after_transitions(self.transitions.partition_point(|transition| start(transition) <= instant));
        }
        self.future.period(instant, year, |[start, end], standard, daylight| {
            let saving = daylight - standard;
            if fold == (saving >= 0) { [start, end - saving] } else { [start + saving, end] }
        })
    }

    /// The period, and whether the clocks have already shown this time once.
    pub fn at_utc(&self, instant: i64, year: i32) -> (&Period, bool) {
        let count = self.transitions.partition_point(|transition| transition.utc <= instant);
        let is_in_future = self.transitions.last().is_none_or(|last| instant > last.utc);
        if is_in_future && (self.future.daylight.is_some() || count == 0) {
            let mut is_repeat = false;
            let period = self.future.period(instant, year, |[start, end], standard, daylight| {
                let [start, end] = [start - standard, end - daylight];
                let setback = if daylight > standard { end } else { start };
                is_repeat = (setback..setback + (daylight - standard).abs()).contains(&instant);
                [start, end]
            });
            return (period, is_repeat);
        }
        let period = self.after_transitions(count);
        let is_repeat = |last: usize| {
            self.after_transitions(last).seconds - period.seconds > instant.saturating_sub(self.transitions[last].utc)
        };
        (period, count.checked_sub(1).is_some_and(is_repeat))
    }
}
