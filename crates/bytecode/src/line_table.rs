//! `co_linetable`: the source span of every code unit.
//!
//! An entry covers one to eight code units. Its first byte gives that length and one of the forms below; lines are
//! relative to the previous entry that had one.

const ONE_LINE: u8 = 10;
const NO_COLUMNS: u8 = 13;
const LONG: u8 = 14;
const NOWHERE: u8 = 15;

/// A span of source. Lines count from one, columns count UTF-8 bytes from zero, and a missing part is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Location {
    pub const NONE: Self = Self { line: -1, end_line: -1, column: -1, end_column: -1 };
}

/// The location of the code units in `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineEntry {
    pub start: u32,
    pub end: u32,
    pub location: Location,
}

/// Builds a table.
#[derive(Debug)]
pub struct Encoder {
    table: Vec<u8>,
    line: i32,
}

impl Encoder {
    pub fn new(first_line: i32) -> Self {
        Self { table: Vec::new(), line: first_line }
    }

    /// Gives the next `units` code units a location.
    pub fn push(&mut self, location: Location, mut units: u32) {
        while units > 0 {
            let length = units.min(8);
            self.entry(location, length as u8);
            units -= length;
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.table
    }

    fn entry(&mut self, Location { line, end_line, column, end_column }: Location, length: u8) {
        let header = |form: u8| 0x80 | form << 3 | (length - 1);
        if line == Location::NONE.line {
            return self.table.push(header(NOWHERE));
        }
        let delta = line.wrapping_sub(std::mem::replace(&mut self.line, line));
        let has_columns = column >= 0 && end_column >= 0;
        let one_line = has_columns && end_line == line;
        if !has_columns && (end_line == line || end_line < 0) {
            self.table.push(header(NO_COLUMNS));
            self.signed(delta);
        } else if one_line && delta == 0 && column < 80 && (0..16).contains(&(end_column - column)) {
            self.table.extend([header(column as u8 >> 3), (column as u8 & 7) << 4 | (end_column - column) as u8]);
        } else if one_line && (0..3).contains(&delta) && column < 128 && end_column < 128 {
            self.table.extend([header(ONE_LINE + delta as u8), column as u8, end_column as u8]);
        } else {
            self.table.push(header(LONG));
            self.signed(delta);
            for number in [end_line.wrapping_sub(line), column.wrapping_add(1), end_column.wrapping_add(1)] {
                self.unsigned(number as u32);
            }
        }
    }

    fn unsigned(&mut self, mut number: u32) {
        while number >= 0x40 {
            self.table.push(0x40 | number as u8 & 0x3F);
            number >>= 6;
        }
        self.table.push(number as u8);
    }

    fn signed(&mut self, number: i32) {
        self.unsigned(number.unsigned_abs() << 1 | u32::from(number < 0));
    }
}

/// The entries of a table, up to the first that is cut short.
pub fn decode(table: &[u8], first_line: i32) -> Decoder<'_> {
    Decoder { bytes: table.iter(), line: first_line, offset: 0 }
}

/// The location of the code unit at `offset`.
pub fn location_at(table: &[u8], first_line: i32, offset: u32) -> Location {
    decode(table, first_line).find(|entry| offset < entry.end).map_or(Location::NONE, |entry| entry.location)
}

/// See [`decode`].
#[derive(Clone, Debug)]
pub struct Decoder<'a> {
    bytes: std::slice::Iter<'a, u8>,
    line: i32,
    offset: u32,
}

impl Decoder<'_> {
    fn byte(&mut self) -> Option<i32> {
        self.bytes.next().map(|&byte| byte.into())
    }

    fn unsigned(&mut self) -> Option<i32> {
        let (mut number, mut shift) = (0, 0u32);
        loop {
            let byte = self.byte()?;
            number |= (byte & 0x3F).unbounded_shl(shift);
            if byte & 0x40 == 0 {
                return Some(number);
            }
            shift = shift.saturating_add(6);
        }
    }

    fn signed(&mut self) -> Option<i32> {
        let number = self.unsigned()?;
        let magnitude = (number as u32 >> 1) as i32;
        Some(if number & 1 == 0 { magnitude } else { -magnitude })
    }
}

impl Iterator for Decoder<'_> {
    type Item = LineEntry;

    fn next(&mut self) -> Option<LineEntry> {
        let header = *self.bytes.next()?;
        let form = header >> 3 & 15;
        let (delta, lines, column, end_column) = match form {
            NOWHERE => (0, 0, -1, -1),
            LONG => {
                (self.signed()?, self.unsigned()?, self.unsigned()?.wrapping_sub(1), self.unsigned()?.wrapping_sub(1))
            }
            NO_COLUMNS => (self.signed()?, 0, -1, -1),
            ONE_LINE.. => (i32::from(form - ONE_LINE), 0, self.byte()?, self.byte()?),
            _ => {
                let byte = self.byte()?;
                let column = i32::from(form) << 3 | byte >> 4;
                (0, 0, column, column + (byte & 15))
            }
        };
        self.line = self.line.wrapping_add(delta);
        let location = match form {
            NOWHERE => Location::NONE,
            _ => Location { line: self.line, end_line: self.line.wrapping_add(lines), column, end_column },
        };
        let start = self.offset;
        self.offset = start.saturating_add(u32::from(header & 7) + 1);
        Some(LineEntry { start, end: self.offset, location })
    }
}

/// The same table with only the line of each instruction.
pub fn without_columns(table: &[u8], first_line: i32) -> Vec<u8> {
    let mut encoder = Encoder::new(first_line);
    for LineEntry { start, end, location } in decode(table, first_line) {
        encoder.push(Location { line: location.line, end_line: location.line, ..Location::NONE }, end - start);
    }
    encoder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_round_trips() {
        let spans = [(5, 5, 4, 9), (6, 6, 0, 100), (-1, -1, -1, -1), (2, 2, -1, -1), (900, 903, 200, 1)];
        let locations =
            spans.map(|(line, end_line, column, end_column)| Location { line, end_line, column, end_column });
        let mut encoder = Encoder::new(5);
        locations.iter().for_each(|&location| encoder.push(location, 10));
        let table = encoder.finish();
        for offset in 0..50 {
            assert_eq!(location_at(&table, 5, offset), locations[offset as usize / 10]);
        }
    }
}
