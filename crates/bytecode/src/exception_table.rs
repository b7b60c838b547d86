//! `co_exceptiontable`: four numbers for each range, in six-bit groups with the most significant first.

const MORE: u8 = 0x40;
const ENTRY_START: u8 = 0x80;

/// The handler of the instructions in `start..end`. Offsets count code units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExceptionEntry {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    /// How many stack values survive the unwinding.
    pub depth: u32,
    /// Whether the offset of the raising instruction is pushed below the exception.
    pub push_lasti: bool,
}

/// Appends an entry to a table.
pub fn encode(table: &mut Vec<u8>, entry: ExceptionEntry) {
    let first = table.len();
    for number in [entry.start, entry.end - entry.start, entry.target, entry.depth << 1 | u32::from(entry.push_lasti)] {
        for group in (0..=number.max(1).ilog2() / 6).rev() {
            table.push((number >> (6 * group)) as u8 & 0x3F | if group > 0 { MORE } else { 0 });
        }
    }
    table[first] |= ENTRY_START;
}

/// The entries of a table, up to the first that is cut short.
pub fn decode(table: &[u8]) -> impl Iterator<Item = ExceptionEntry> + '_ {
    let mut bytes = table.iter();
    let mut read = move || {
        let mut number = 0u32;
        loop {
            let byte = bytes.next()?;
            number = number << 6 | u32::from(byte & 0x3F);
            if byte & MORE == 0 {
                return Some(number);
            }
        }
    };
    std::iter::from_fn(move || {
        let (start, length, target, stack) = (read()?, read()?, read()?, read()?);
        let end = start.saturating_add(length);
        Some(ExceptionEntry { start, end, target, depth: stack >> 1, push_lasti: stack & 1 != 0 })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_format() {
        let entry = ExceptionEntry { start: 20, end: 28, target: 100, depth: 3, push_lasti: false };
        let mut table = Vec::new();
        encode(&mut table, entry);
        assert_eq!(table, [148, 8, 65, 36, 6]);
        assert_eq!(decode(&table).collect::<Vec<_>>(), [entry]);
        assert_eq!(decode(&table[..4]).count(), 0);
    }
}
