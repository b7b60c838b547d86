//! Every operation is compared with `dashu-int`'s signed integers, on limbs that favour carries.

use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use krait_bigint::radix::Literal;
use krait_bigint::*;

fn reference(value: &BigInt) -> IBig {
    let magnitude = IBig::from(UBig::from_words(value.view().limbs()));
    if value.view().is_negative() { -magnitude } else { magnitude }
}

#[test]
fn operations_agree_with_the_reference() {
    let mut state = 7u64;
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.rotate_left(29)
    };
    for round in 0..4000 {
        let [left, right] = [(); 2].map(|()| {
            let len = random() % if round % 20 == 0 { 90 } else { 5 };
            let limbs: Vec<_> = (0..len).map(|_| [0, 1, u64::MAX, 1 << 63, random()][random() as usize % 5]).collect();
            IntRef::new(random() % 2 == 0, &limbs).build(Owned)
        });
        let (a, b, x, y, shift) = (left.view(), right.view(), &reference(&left), &reference(&right), random() % 200);
        assert_eq!(reference(&add(a, b, Owned)), x + y);
        assert_eq!(reference(&sub(a, b, Owned)), x - y);
        assert_eq!(reference(&mul(a, b, Owned).unwrap()), x * y);
        assert_eq!(reference(&and(a, b, Owned)), x & y);
        assert_eq!(reference(&or(a, b, Owned)), x | y);
        assert_eq!(reference(&xor(a, b, Owned)), x ^ y);
        assert_eq!(reference(&shift_left(a, shift, Owned)), x << shift as usize);
        assert_eq!(reference(&shift_right(a, shift, Owned)), x >> shift as usize);
        assert_eq!(a.cmp(&b), x.cmp(y));
        assert_eq!(a.to_f64(), Some(x.to_f64().value()).filter(|value| value.is_finite()));
        assert_eq!(IBig::from(a.abs().hash()), reference(&a.abs().build(Owned)) % IBig::from(HASH_MODULUS));
        if !b.is_zero() {
            let (quotient, remainder) = div_mod(a, b);
            assert_eq!(&(reference(&quotient) * y + reference(&remainder)), x);
            assert!(remainder.view().abs() < b.abs());
            assert!(remainder.view().is_zero() || remainder.view().is_negative() == b.is_negative());
        }
        for radix in [8, 10, 16] {
            assert_eq!(Literal::scan(&a.digits(radix), radix).unwrap().build(Owned).view(), a.abs());
        }
        assert_eq!(from_digits30(a.is_negative(), &a.digits30().collect::<Vec<_>>(), Owned), left);
        let mut bytes = vec![0; x.bit_len() / 8 + 1];
        assert!(a.write_bytes(&mut bytes, round % 2 == 0, true));
        assert_eq!(from_bytes(&bytes, round % 2 == 0, true, Owned), left);
    }
}

#[test]
fn quotients_round_once() {
    let power = |exponent| shift_left(IntRef::ONE, exponent, Owned);
    assert_eq!(true_divide(IntRef::ONE, power(1074).view()), Some(5e-324));
    assert_eq!(true_divide(IntRef::ONE, power(1075).view()), Some(0.0));
    assert_eq!(true_divide(IntRef::ONE, sub(power(1075).view(), IntRef::ONE, Owned).view()), Some(5e-324));
    assert_eq!(true_divide(power(1024).view(), IntRef::ONE), None);
}

#[test]
fn powers() {
    let [three, minus_one, minus_seven, huge] = [3, -1, -7, 1 << 40].map(BigInt::from);
    assert_eq!(pow_mod(three.view(), minus_one.view(), minus_seven.view(), Owned), Some(BigInt::from(-2)));
    assert_eq!(pow_mod(three.view(), minus_one.view(), three.view(), Owned), None);
    assert_eq!(pow(three.view(), huge.view(), Owned), Err(TooBig));
}

#[test]
fn literals() {
    let read =
        |text: &str, base| Literal::scan(text.as_bytes(), base).and_then(|found| found.build(Owned).view().to_i64());
    assert_eq!([read(" -0x_f_f ", 0), read("0_0", 0), read("0b1", 16)], [Some(-255), Some(0), Some(0xb1)]);
    assert_eq!([read("01", 0), read("1__0", 10), read("1_", 10), read("-", 10), read("0x", 16)], [None; 5]);
}
