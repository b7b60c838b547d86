//! Expected values are CPython 3.14's.

use krait_text::split::Flavor;
use krait_text::{Text, TextBuf};
use krait_unicode::case::{self, Case};
use krait_unicode::{Form, Version, lookup, lookup_sequence, name};

#[test]
fn case_mapping() {
    let text = TextBuf::from("ΑΣ'Σ. ßǆ İ𐐀");
    assert_eq!(case::convert(text.as_text(), Flavor::Str, Case::Lower).to_string(), "ασ'ς. ßǆ i\u{307}𐐨");
    assert_eq!(case::convert(text.as_text(), Flavor::Str, Case::Upper).to_string(), "ΑΣ'Σ. SSǄ İ𐐀");
    assert_eq!(case::title(TextBuf::from("ǆa ßB").as_text(), Flavor::Str).to_string(), "ǅa Ssb");
    assert_eq!(case::title(Text::Latin1(b"\xe9a"), Flavor::Bytes).to_string(), "éA");
}

#[test]
fn properties() {
    assert_eq!(
        [0x41, 0x4e00, 0xe0100, 0x10ffff].map(|code| Version::Current.properties(code).category),
        ["Lu", "Lo", "Mn", "Cn"]
    );
    assert_eq!(Version::Old.properties(0x1f600).category, "Cn");
    assert_eq!([0xbd, 0x4e07, 0x41].map(|code| Version::Current.numeric(code)), [Some(0.5), Some(1e4), None]);
    assert_eq!(Version::Current.decomposition(0xbd), "<fraction> 0031 2044 0032");
}

#[test]
fn names() {
    assert_eq!(name(0xac01).as_deref(), Some("HANGUL SYLLABLE GAG"));
    assert_eq!([&b"snowman"[..], b"LINE FEED", b"SNOW MAN"].map(lookup), [Some(0x2603), Some(10), None]);
    assert_eq!(lookup_sequence(b"KEYCAP DIGIT ONE"), Some("1\u{fe0f}\u{20e3}"));
}

#[test]
fn normalisation_keeps_surrogates() {
    let normal = Form::Nfc.normalize(Text::Ucs2(&[0x65, 0x301, 0xd800, 0x301]), Version::Current).unwrap();
    assert_eq!(normal.as_text(), Text::Ucs2(&[0xe9, 0xd800, 0x301]));
}
