//! The fast path for numbers as programs write them: `-12.5`, with no more than 19 digits.

use std::ops::Range;

const POWERS: [u64; 20] = {
    let (mut powers, mut exponent) = ([1; 20], 1);
    while exponent < powers.len() {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The value and count of the digits, eight at most, at the start of these bytes.
#[inline(always)]
fn leading_digits(bytes: &[u8]) -> Option<(u64, usize)> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let digits = u64::from_le_bytes(*bytes.first_chunk()?) ^ (ONES * 0x30);
    // A carry out of one byte can only spoil later ones, and that byte is no digit itself.
    let others = (digits.wrapping_add(ONES * 0x76) | digits) & (ONES * 0x80);
    let count = others.trailing_zeros() / 8;
    // Drop what follows the digits, then join neighbours: pairs, fours, all eight.
    let digits = digits << (32 - 4 * count) << (32 - 4 * count);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, count as usize))
}

/// Appends the digits from `at` on to `mantissa`, and returns where they end.
#[inline(always)]
fn append_digits(bytes: &[u8], mut at: usize, len: usize, mantissa: &mut u64) -> Option<usize> {
    loop {
        let (value, count) = leading_digits(&bytes[at..])?;
        *mantissa = mantissa.wrapping_mul(POWERS[count]).wrapping_add(value);
        at += count;
        if at >= len || count < 8 {
            return Some(at);
        }
    }
}

/// The number in `text[cell]`, or `None` if the general parser has to look at it. The bytes after
/// the cell are read too. As `f32` the result is the general parser's, and so it is as `f64` up to
/// 15 digits.
#[inline(always)]
pub fn parse_plain(text: &[u8], cell: Range<usize>, point: Option<u8>) -> Option<f64> {
    let (bytes, len) = (text.get(cell.start..)?, cell.end.wrapping_sub(cell.start));
    let negative = *bytes.first()? == b'-';
    let (sign, mut mantissa) = (usize::from(negative), 0);
    let whole_end = append_digits(bytes, sign, len, &mut mantissa)?;
    let with_sign = |size: f64| f64::from_bits(size.to_bits() | u64::from(negative) << 63);
    if whole_end == len {
        return (1..19).contains(&(len - sign)).then(|| with_sign(mantissa as i64 as f64));
    }
    if whole_end == sign || Some(*bytes.get(whole_end)?) != point {
        return None;
    }
    let end = append_digits(bytes, whole_end + 1, len, &mut mantissa)?;
    // A leading zero adds no digit, and shortest round-trip output often has one.
    if end != len || len - sign - usize::from(bytes[sign] == b'0') > 20 {
        return None;
    }
    let scale = *POWERS.get(len - whole_end - 1)? as f64;
    let size = mantissa as f64 / scale;
    // Past 2^53 the mantissa was rounded too, so `size` can be off in its last bits. That shows
    // only next to a tie between two `f32` values.
    let near_tie = (size.to_bits() & ((1 << 29) - 1)).abs_diff(1 << 28) <= 4;
    (mantissa < 1 << 53 || !near_tie).then(|| with_sign(size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(cell: &str) -> Option<f64> {
        parse_plain(format!("{cell},12345678,").as_bytes(), 0..cell.len(), Some(b'.'))
    }

    #[test]
    fn only_plain_numbers_take_the_fast_path() {
        assert_eq!(plain("-12.5"), Some(-12.5));
        assert_eq!(plain("123456789012"), Some(123_456_789_012.0));
        assert_eq!(plain("0.12345678"), Some(0.123_456_78));
        for other in ["", "-", ".", "1e5", "1.2.3", "1 ", "--1", "99999999999999999999", "1é"] {
            assert_eq!(plain(other), None, "{other:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(7),
            ..ProptestConfig::with_cases(5000)
        })]

        #[test]
        fn it_rounds_as_the_standard_library_does(
            bits in 0x3000_0000_u32..0x5000_0000,
            on_tie: bool,
            negative: bool,
            decimals in 0_usize..22,
        ) {
            let low = f32::from_bits(bits);
            let size = f64::midpoint(low.into(), if on_tie { low.next_up() } else { low }.into());
            let cell = format!("{:.decimals$}", if negative { -size } else { size });
            let expected = cell.parse::<f64>().unwrap() as f32;
            match plain(&cell) {
                Some(value) => prop_assert_eq!((value as f32).to_bits(), expected.to_bits()),
                None => prop_assert!(cell.len() > 16),
            }
        }
    }
}
