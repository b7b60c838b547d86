//! Expected values are CPython 3.14's.

use krait_text::codec::{Encoding, Endian, Fault, Handler, utf7};
use krait_text::spec::Spec;
use krait_text::split::{self, Flavor};
use krait_text::{Text, TextBuf, float, search};

fn spec(text: &str) -> Spec {
    let decimal = |code| char::from_u32(code)?.to_digit(10).map(|digit| digit as u8);
    Spec::parse(Text::ascii(text), '\0', decimal, &String::new).unwrap()
}

#[test]
fn search_agrees_with_brute_force() {
    let mut state = 1u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for round in 0..600 {
        let (common, rare) = [(97, 98), (97, 0x100), (0x100, 0x1_0000)][round % 3];
        let lengths = [random(900), random(60)];
        let [haystack, needle] =
            lengths.map(|len| (0..len).map(|_| if random(25) == 0 { rare } else { common }).collect::<TextBuf>());
        let (haystack, needle) = (haystack.as_text(), needle.as_text());
        let mut starts = (0..=haystack.len()).filter(|&start| haystack.slice(start..).starts_with(needle));
        assert_eq!(search::find(haystack, needle), starts.clone().next());
        assert_eq!(search::rfind(haystack, needle), starts.next_back());
    }
}

#[test]
fn splitting() {
    let text = Text::ascii(" a  b\x1cc\r\nd ");
    assert_eq!(split::words(text, Flavor::Str, 2).collect::<Vec<_>>(), ["a", "b", "c\r\nd "]);
    assert_eq!(split::rwords(text, Flavor::Bytes, 2).collect::<Vec<_>>(), ["d", "b\x1cc", " a"]);
    assert_eq!(split::lines(text, Flavor::Str, false).collect::<Vec<_>>(), [" a  b", "c", "d "]);
    assert_eq!(split::rsplit(Text::ascii("aaa"), Text::ascii("aa"), 5).collect::<Vec<_>>(), ["", "a"]);
}

#[test]
fn impossible_growth_is_reported() {
    let mut buffer = TextBuf::from("a");
    buffer.push_repeated(0x100, usize::MAX / 2);
    buffer.push(98);
    assert!(buffer.overflowed());
}

#[test]
fn float_formatting() {
    for (value, format, expected) in [
        (1e16, "", "1e+16"),
        (1e15, "", "1000000000000000.0"),
        (1e-5, "", "1e-05"),
        (2.5, ".0f", "2"),
        (25.0, ".0e", "2e+01"),
        (0.000_04, ".2f", "0.00"),
        (0.004_9, ".4f", "0.0049"),
        (-0.001, "z.1f", "0.0"),
        (100.0, ".3", "1e+02"),
        (1.0, "#g", "1.00000"),
        (-1234.5678, "012,.2f", "-0,001,234.57"),
        (1234.56789, "_.5_f", "1_234.567_89"),
        (0.125, "*^+9.1%", "*+12.5%**"),
        (f64::INFINITY, "06,F", "000INF"),
    ] {
        let (spec, mut out) = (spec(format), TextBuf::new());
        spec.write_float(&mut out, value, spec.float_style().unwrap(), spec.punctuation()).unwrap();
        assert_eq!(out.to_string(), expected, "{value} as {format:?}");
    }
    assert_eq!(
        [(2.675, 2), (25.0, -1), (50.1, -2), (50.0, -2)].map(|(x, n)| float::round(x, n)),
        [2.67, 20.0, 100.0, 0.0]
    );
}

#[test]
fn float_parsing() {
    assert_eq!([" 1_0.5e1\n", "1_.0", "."].map(|text| float::parse(text.as_bytes())), [Some(105.0), None, None]);
    assert_eq!(float::parse_complex(b"( 1e3-j )"), Some((1000.0, -1.0)));
    for value in [0.1, -5e-324, f64::MAX, f64::MIN_POSITIVE] {
        assert_eq!(float::parse_hex(float::hex(value).as_bytes()), Ok(value));
    }
    assert_eq!(float::parse_hex(b"0x1p-1075"), Ok(0.0));
    assert_eq!(float::parse_hex(b"0x1.00000000000000000001p-1075"), Ok(5e-324));
    assert_eq!(float::parse_hex(b"0x1.fffffffffffff8p1023"), Err(float::HexError::Overflow));
}

#[test]
fn codecs_round_trip_and_resume() {
    let text = TextBuf::from("a+\u{e9}\u{20ac}-\u{1f600}");
    for encoding in [Encoding::Utf8, Encoding::Utf16(Endian::Big), Encoding::Utf32(Endian::Little)] {
        let (mut bytes, mut back) = (TextBuf::new(), TextBuf::new());
        encoding.encode(text.as_text(), 0, &mut bytes).unwrap();
        encoding.decode(&bytes.into_bytes().unwrap(), 0, true, &mut back).unwrap();
        assert_eq!(back.as_text(), text.as_text());
    }
    let mut out = TextBuf::new();
    utf7::encode(text.as_text(), &mut out);
    assert_eq!(out.to_string(), "a+-+AOkgrA--+2D3eAA-");

    let (input, mut out) = (b"a\xe2\x82b", TextBuf::new());
    let fault = Encoding::Utf8.decode(input, 0, true, &mut out).unwrap_err();
    assert_eq!(fault, Fault::new(1, 2, "invalid continuation byte"));
    assert_eq!(Handler::SurrogateEscape.decode(None, input, fault, &mut out), Some(3));
    assert_eq!(out.as_text(), Text::Ucs2(&[97, 0xdce2, 0xdc82]));
}
