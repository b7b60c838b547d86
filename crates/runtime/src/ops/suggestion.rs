//! "Did you mean": the nearest of some names to a misspelt one.

const EDIT_COST: usize = 2;
const CASE_COST: usize = 1;
const MAX_LENGTH: usize = 40;

fn edit_distance(left: &[u8], right: &[u8]) -> Option<usize> {
    let prefix = left.iter().zip(right).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[prefix..], &right[prefix..]);
    let suffix = left.iter().rev().zip(right.iter().rev()).take_while(|(a, b)| a == b).count();
    let (left, right) = (&left[..left.len() - suffix], &right[..right.len() - suffix]);
    if left.len().max(right.len()) > MAX_LENGTH && !left.is_empty() && !right.is_empty() {
        return None;
    }
    let mut row: Vec<_> = (0..=right.len()).map(|length| length * EDIT_COST).collect();
    for a in left {
        let mut diagonal = row[0];
        row[0] += EDIT_COST;
        for (index, b) in right.iter().enumerate() {
            let change = if a == b {
                0
            } else if a.eq_ignore_ascii_case(b) {
                CASE_COST
            } else {
                EDIT_COST
            };
            let best = (diagonal + change).min(row[index].min(row[index + 1]) + EDIT_COST);
            diagonal = std::mem::replace(&mut row[index + 1], best);
        }
    }
    row.pop()
}

/// The nearest candidate, if no more than about a third of the characters differ.
pub fn closest_name<S: AsRef<str>>(name: &str, candidates: impl Iterator<Item = S>) -> Option<S> {
    let scored = candidates.filter(|candidate| candidate.as_ref() != name).filter_map(|candidate| {
        let distance = edit_distance(name.as_bytes(), candidate.as_ref().as_bytes())?;
        (distance <= (name.len() + candidate.as_ref().len() + 3) * EDIT_COST / 6).then_some((distance, candidate))
    });
    scored.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

/// The end of the message for an unexpected keyword argument.
pub fn suggestion_suffix<S: AsRef<str>>(name: &str, candidates: impl Iterator<Item = S>) -> String {
    closest_name(name, candidates).map(|name| format!(". Did you mean '{}'?", name.as_ref())).unwrap_or_default()
}
