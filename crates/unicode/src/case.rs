//! Changing and testing case. For [`Flavor::Bytes`], only ASCII letters have one.

use krait_text::split::Flavor;
use krait_text::{Text, TextBuf};

use crate::kind::{CASE_IGNORABLE, CASED, EXPANDS, LOWER, TITLE, UPPER, has, record};
use crate::tables::kinds::EXPANSIONS;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Case {
    Lower,
    Upper,
    Title,
    Folded,
}

/// The first code point of a mapping.
#[inline]
pub fn simple(code: u32, case: Case) -> u32 {
    code.wrapping_add_signed(record(code).2[case as usize])
}

#[inline]
fn case_flags(code: u32, flavor: Flavor) -> u16 {
    if flavor == Flavor::Bytes && code > 0x7f { 0 } else { record(code).0 & CASED }
}

/// Maps each code point to the case that `choose` picks from its index and its flags.
#[inline]
fn map(text: Text<'_>, flavor: Flavor, choose: impl FnMut(usize, u16) -> Option<Case> + Copy) -> TextBuf {
    let (mut first_try, mut index, mut is_one_to_one) = (choose, 0, true);
    let converted = TextBuf::mapped(text, |code| {
        let case = first_try(index, case_flags(code, flavor)).filter(|_| flavor == Flavor::Str || code < 0x80);
        index += 1;
        case.map_or(code, |case| replacement(code, case, text, &mut is_one_to_one))
    });
    if is_one_to_one { converted } else { map_fully(text, flavor, choose) }
}

/// [`simple`]. It clears `suffices` unless that is the whole mapping, in any context, and has the width of `text`.
#[inline(always)]
fn replacement(code: u32, case: Case, text: Text<'_>, suffices: &mut bool) -> u32 {
    let image = simple(code, case);
    if code >= 0x80 && (has(code, EXPANDS) || code == 0x3a3 || image > u32::MAX >> (32 - 8 * text.width())) {
        *suffices = false;
    }
    image
}

fn map_fully(text: Text<'_>, flavor: Flavor, mut choose: impl FnMut(usize, u16) -> Option<Case>) -> TextBuf {
    let mut out = TextBuf::with_capacity(text.len());
    text.chars().enumerate().for_each(|(index, code)| match choose(index, case_flags(code, flavor)) {
        None => out.push(code),
        _ if flavor == Flavor::Bytes && code > 0x7f => out.push(code),
        Some(Case::Lower) if code == 0x3a3 && ends_word(text, index) => out.push(0x3c2),
        Some(case) if has(code, EXPANDS) => {
            out.push_str(EXPANSIONS[EXPANSIONS.partition_point(|entry| entry.0 < code)].1[case as usize]);
        }
        Some(case) => out.push(simple(code, case)),
    });
    out
}

/// The condition under which a capital sigma lowers to its final form.
fn ends_word(text: Text<'_>, index: usize) -> bool {
    let (counts, is_cased) = (|&code: &u32| !has(code, CASE_IGNORABLE), |code| has(code, CASED));
    text.slice(..index).chars().rfind(counts).is_some_and(is_cased)
        && !text.slice(index + 1..).chars().find(counts).is_some_and(is_cased)
}

pub fn convert(text: Text<'_>, flavor: Flavor, case: Case) -> TextBuf {
    let first_changed = u32::from(if matches!(case, Case::Lower | Case::Folded) { b'A' } else { b'a' });
    let mut is_one_to_one = true;
    let converted = TextBuf::mapped(text, |code| {
        if code < 0x80 || flavor == Flavor::Bytes {
            return code ^ u32::from(code.wrapping_sub(first_changed) < 26) << 5;
        }
        replacement(code, case, text, &mut is_one_to_one)
    });
    if is_one_to_one { converted } else { map_fully(text, flavor, |_, _| Some(case)) }
}

pub fn capitalize(text: Text<'_>, flavor: Flavor) -> TextBuf {
    map(text, flavor, |index, _| Some(if index == 0 { Case::Title } else { Case::Lower }))
}

pub fn title(text: Text<'_>, flavor: Flavor) -> TextBuf {
    let mut in_word = false;
    map(text, flavor, move |_, flags| {
        Some(if std::mem::replace(&mut in_word, flags != 0) { Case::Lower } else { Case::Title })
    })
}

pub fn swap(text: Text<'_>, flavor: Flavor) -> TextBuf {
    map(text, flavor, |_, flags| match flags {
        UPPER => Some(Case::Lower),
        LOWER => Some(Case::Upper),
        _ => None,
    })
}

/// Whether there are cased characters, and all are of the case that `flag` names.
pub fn is_all(text: Text<'_>, flavor: Flavor, flag: u16) -> bool {
    let seen =
        text.chars().try_fold(0, |seen, code| Some(seen | case_flags(code, flavor)).filter(|all| all & !flag == 0));
    seen == Some(flag)
}

pub fn is_title(text: Text<'_>, flavor: Flavor) -> bool {
    let (mut in_word, mut any) = (false, false);
    text.chars().all(|code| {
        let flags = case_flags(code, flavor);
        any |= flags != 0;
        flags & if std::mem::replace(&mut in_word, flags != 0) { UPPER | TITLE } else { LOWER } == 0
    }) && any
}
