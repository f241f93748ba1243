//! The fast path for numbers as programs write them: `-12.5`, with up to 18 significant digits.

use std::ops::Range;

use super::digits;

/// The powers of ten that `f64` holds exactly.
const POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = 10.0 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// The number in `text[cell]`, or `None` if the general parser has to look at it. The bytes before
/// the cell are read too. As `f32` the result is the general parser's, and so it is as `f64` up to
/// 15 digits.
#[inline(always)]
pub fn parse_plain(text: &[u8], cell: Range<usize>, point: Option<u8>) -> Option<f64> {
    let point = point.unwrap_or(digits::NO_POINT);
    let before_end = text.get(..cell.end)?;
    let negative = *before_end.get(cell.start)? == b'-';
    let len = cell.end - cell.start - usize::from(negative);
    let size = if len <= 16 {
        let (value, places) = digits::read::<1>(before_end.last_chunk::<17>()?, len, point)?;
        value as i64 as f64 / POWERS.get(places)?
    } else if len <= 32 {
        let (value, places) = digits::read::<2>(before_end.last_chunk::<33>()?, len, point)?;
        let size = value as i64 as f64 / POWERS.get(places)?;
        // Past 2^53 the digits were rounded too, so `size` can be off in its last bits. That shows
        // only next to a tie between two `f32` values.
        let near_tie = (size.to_bits() & ((1 << 29) - 1)).abs_diff(1 << 28) <= 4;
        (!near_tie).then_some(size)?
    } else {
        return None;
    };
    Some(f64::from_bits(size.to_bits() | u64::from(negative) << 63))
}

/// As [`parse_plain`], but the result is the general parser's as `f64` too.
#[inline(always)]
pub fn parse_plain_exactly(text: &[u8], cell: Range<usize>, point: Option<u8>) -> Option<f64> {
    const EXACT_LEN: usize = 16;
    // A whole number is rounded once, however long it is.
    let point = point.filter(|_| cell.len() <= EXACT_LEN);
    parse_plain(text, cell, point)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(cell: &str) -> Option<f64> {
        parse_plain(format!("{:.40},{cell}", 0.1).as_bytes(), 43..43 + cell.len(), Some(b'.'))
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
