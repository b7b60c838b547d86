//! The POSIX `TZ` string that ends a zone's file, and says what happens each year after its last transition.

use crate::calendar::{Day, EPOCH};

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// An abbreviation, and the seconds by which the time is ahead of UTC.
pub type Named<'a> = (&'a str, i64);

#[derive(Clone, Copy)]
enum Date {
    /// POSIX counts these from zero, but the pure-Python `ZoneInfo` and CPython's count from one.
    DayOfYear(i64),
    /// From one, in a year that has no 29th of February. In a leap year, 59 is that day, as it is in CPython.
    Julian(i64),
    /// Sunday is zero, and the fifth week is the last.
    Weekday { month: i64, week: i64, weekday: i64 },
}

/// When in a year the clocks change, by the time that they show until then.
#[derive(Clone, Copy)]
pub struct Change {
    date: Date,
    time: i64,
}

impl Change {
    /// In seconds since 1970.
    pub fn in_year(self, year: i32) -> i64 {
        let first_of =
            |month: i64| Day { year: year + (month / 13) as i32, month: (month - 1) as i32 % 12 + 1, day: 1 }.ordinal();
        let ordinal = match self.date {
            Date::DayOfYear(day) | Date::Julian(day @ ..59) => first_of(1) + day - 1,
            Date::Julian(day) => first_of(3) + day - 60,
            Date::Weekday { month, week, weekday } => {
                let first = first_of(month);
                let ordinal = first + (weekday - first).rem_euclid(7) + 7 * (week - 1);
                if week == 5 && ordinal >= first_of(month + 1) { ordinal - 7 } else { ordinal }
            }
        };
        (ordinal - EPOCH) * DAY + self.time
    }
}

pub struct Rule<'a> {
    pub standard: Named<'a>,
    /// Daylight saving time, with its start and its end.
    pub daylight: Option<(Named<'a>, [Change; 2])>,
}

impl<'a> Rule<'a> {
    /// An error is the start of a complaint, to which the string is to be appended.
    pub fn parse(text: &'a [u8]) -> Result<Self, &'static str> {
        let mut reader = Reader(text);
        let name = reader.name().ok_or("Invalid STD format in")?;
        let standard = (name, -reader.time(24).ok_or("Invalid STD offset in")?);
        if reader.0.is_empty() {
            return Ok(Self { standard, daylight: None });
        }
        let name = reader.name().ok_or("Invalid DST format in")?;
        let offset = if reader.0.starts_with(b",") {
            standard.1 + HOUR
        } else {
            -reader.time(24).ok_or("Invalid DST offset in")?
        };
        let mut change = || {
            reader.take(b',').ok_or("Missing transition rules in TZ string:")?;
            reader.change().ok_or("Malformed transition rule in TZ string:")
        };
        let daylight = Some(((name, offset), [change()?, change()?]));
        if reader.0.is_empty() {
            Ok(Self { standard, daylight })
        } else {
            Err("Extraneous characters at end of TZ string:")
        }
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, byte: u8) -> Option<()> {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest)
    }

    /// At least one byte, and as many as pass the test.
    fn run(&mut self, test: fn(&u8) -> bool) -> Option<&'a str> {
        let run = self.0.split_off(..self.0.iter().take_while(|byte| test(byte)).count())?;
        str::from_utf8(run).ok().filter(|run| !run.is_empty())
    }

    fn name(&mut self) -> Option<&'a str> {
        match self.take(b'<') {
            Some(()) => self
                .run(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(byte))
                .filter(|_| self.take(b'>').is_some()),
            None => self.run(u8::is_ascii_alphabetic),
        }
    }

    fn number(&mut self, [fewest, most]: [usize; 2], [least, greatest]: [i64; 2]) -> Option<i64> {
        let digits = self.run(u8::is_ascii_digit).filter(|digits| (fewest..=most).contains(&digits.len()))?;
        digits.parse().ok().filter(|number| (least..=greatest).contains(number))
    }

    /// `[+|-]h[:mm[:ss]]`, in seconds.
    fn time(&mut self, most_hours: i64) -> Option<i64> {
        let sign = self.take(b'-').map(|()| -1).or_else(|| self.take(b'+').map(|()| 1)).unwrap_or(1);
        let mut seconds = HOUR * self.number([1, 3], [0, most_hours])?;
        for unit in [60, 1] {
            if self.take(b':').is_some() {
                seconds += unit * self.number([2, 2], [0, 99])?;
            }
        }
        Some(sign * seconds)
    }

    fn change(&mut self) -> Option<Change> {
        let date = if self.take(b'M').is_some() {
            let month = self.number([1, 2], [1, 12])?;
            let mut digit = |range| self.take(b'.').and_then(|()| self.number([1, 1], range));
            Date::Weekday { month, week: digit([1, 5])?, weekday: digit([0, 6])? }
        } else if self.take(b'J').is_some() {
            Date::Julian(self.number([1, 3], [1, 365])?)
        } else {
            Date::DayOfYear(self.number([1, 3], [0, 365])?)
        };
        Some(Change { date, time: self.take(b'/').map_or(Some(2 * HOUR), |()| self.time(167))? })
    }
}
