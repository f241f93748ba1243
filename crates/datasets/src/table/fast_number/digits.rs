//! Reads all the digits of a decimal number at once.
#![allow(unsafe_code, reason = "vector instructions")]

use std::ops::Range;

use boskage_tensor_core::simd::Simd;

/// Stands for the decimal mark where there is none. UTF-8 has no such byte.
pub const NO_POINT: u8 = 0xff;

/// The last `len` bytes of `window` as a whole number below 9e18, and its count of digits after
/// `point`. They must be digits, with at most one point. The window has `16 * LANES + 1` bytes,
/// and `len` is at most `16 * LANES`, for one lane or two.
///
/// SSE2 is part of x86-64, so there is nothing to detect.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn read<const LANES: usize>(window: &[u8], len: usize, point: u8) -> Option<(u64, usize)> {
    use std::arch::x86_64::*;

    /// The 16 bytes from `32 - n` on are a mask of a lane's first `n`.
    static FIRST: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
    let size = 16 * LANES;
    assert!(window.len() == size + 1 && len <= size);
    // SAFETY: every x86-64 CPU has SSE2, and each unaligned load reads a slice of 16 bytes.
    unsafe {
        let load = |bytes: &[u8], at: usize| _mm_loadu_si128(bytes[at..at + 16].as_ptr().cast());
        let first = |count: usize, lane| load(FIRST.as_flattened(), 32 + 16 * lane - count);
        let mut points = 0;
        for lane in 0..LANES {
            let found = _mm_cmpeq_epi8(load(window, 16 * lane + 1), _mm_set1_epi8(point as i8));
            points |= (_mm_movemask_epi8(found) as u64) << (16 * lane);
        }
        let after_point = size - (points << 1 | 1).ilog2().min(size as u32) as usize;
        let has_point = after_point < len;
        // The bytes up to the point move one place on, over it.
        let moved = std::hint::select_unpredictable(has_point, size - after_point, 0);
        let count = len - usize::from(has_point);

        let (mut others, mut value) = (_mm_setzero_si128(), 0);
        for lane in 0..LANES {
            let (mask, at) = (first(moved, lane), 16 * lane);
            let (before, after) = (load(window, at), load(window, at + 1));
            let bytes = _mm_or_si128(_mm_and_si128(mask, before), _mm_andnot_si128(mask, after));
            let digits = _mm_sub_epi8(bytes, _mm_set1_epi8(b'0' as i8));
            let digits = _mm_andnot_si128(first(size - count, lane), digits);
            others = _mm_or_si128(others, _mm_adds_epu8(digits, _mm_set1_epi8(0x76)));
            // Join neighbours: pairs, fours, eights.
            let pairs = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(10 << 8 | 1)), 8);
            let fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
            let fours = _mm_packs_epi32(fours, fours);
            let eights = _mm_cvtsi128_si64(_mm_madd_epi16(fours, _mm_set1_epi32(1 << 16 | 10_000)));
            if value >= 900 {
                return None;
            }
            let sixteen = u64::from(eights as u32) * 100_000_000 + (eights as u64 >> 32);
            value = value * 10_000_000_000_000_000 + sixteen;
        }
        let places = std::hint::select_unpredictable(has_point, after_point, 0);
        (_mm_movemask_epi8(others) == 0 && count > 0).then_some((value, places))
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub use read_plain as read;

/// The portable version, which the tests compare it with.
#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub fn read_plain<const LANES: usize>(
    window: &[u8],
    len: usize,
    point: u8,
) -> Option<(u64, usize)> {
    let (mut value, mut places) = (0, None);
    for (at, &byte) in window[16 * LANES + 1 - len..].iter().enumerate() {
        match byte {
            b'0'..=b'9' if value < 900_000_000_000_000_000 => {
                value = 10 * value + u64::from(byte - b'0');
            }
            _ if byte == point && places.is_none() => places = Some(len - at - 1),
            _ => return None,
        }
    }
    (len > usize::from(places.is_some())).then_some((value, places.unwrap_or(0)))
}

/// Four cells of `text` as [`parse_plain`](super::parse_plain) reads them, and a bit for each that
/// was read. That takes AVX2, and cells of at most 16 bytes.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn parse_four(
    simd: Simd,
    text: &[u8],
    cells: &[Range<usize>; 4],
    point: Option<u8>,
) -> Option<([f64; 4], u32)> {
    #[cfg(target_arch = "x86_64")]
    if simd.level() >= boskage_tensor_core::simd::Level::Avx2 {
        let (mut windows, mut lens) = ([&[0; 16]; 4], [0; 4]);
        for (at, cell) in cells.iter().enumerate() {
            let len = cell.end.wrapping_sub(cell.start);
            windows[at] = text.get(..cell.end)?.last_chunk().filter(|_| len <= 16)?;
            lens[at] = len as u8;
        }
        // SAFETY: the token proves AVX2.
        return Some(unsafe { read_four(windows, lens, point.unwrap_or(NO_POINT)) });
    }
    None
}

/// Reads the last `lens` bytes of each window. Each half of a vector holds one window, and each
/// quarter of a vector one result.
///
/// # Safety
/// The processor must have AVX2.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn read_four(windows: [&[u8; 16]; 4], lens: [u8; 4], point: u8) -> ([f64; 4], u32) {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    /// The point counts for this and the digits after it, so that a sum shows a second point.
    const POINT: i8 = 32;
    // SAFETY: the caller's promise. No instruction here takes a pointer.
    unsafe {
        let zero = _mm256_setzero_si256();
        let position: __m256i =
            cast([[0_u8, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]; 2]);
        let to_end = _mm256_sub_epi8(_mm256_set1_epi8(16), position);
        let after = _mm256_sub_epi8(_mm256_set1_epi8(15), position);
        let lens = _mm256_set1_epi32(i32::from_le_bytes(lens));
        let [mut digits, mut is_digit, mut excess, mut minus, mut points] = [[zero; 2]; 5];
        for at in 0..2 {
            let bytes = _mm256_set_m128i(cast(*windows[at + 2]), cast(*windows[at]));
            let len = _mm256_shuffle_epi8(lens, cast([[at as u8; 16], [at as u8 + 2; 16]]));
            let inside = _mm256_cmpgt_epi8(len, after);
            let is_minus = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'-' as i8));
            minus[at] = _mm256_and_si256(is_minus, _mm256_cmpeq_epi8(len, to_end));
            let is_point = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(point as i8));
            let is_point = _mm256_and_si256(is_point, inside);
            is_digit[at] = _mm256_andnot_si256(_mm256_or_si256(minus[at], is_point), inside);
            let values = _mm256_sub_epi8(bytes, _mm256_set1_epi8(b'0' as i8));
            digits[at] = _mm256_and_si256(values, is_digit[at]);
            excess[at] = _mm256_subs_epu8(digits[at], _mm256_set1_epi8(9));
            let weights = _mm256_or_si256(after, _mm256_set1_epi8(POINT));
            points[at] = _mm256_sad_epu8(_mm256_and_si256(is_point, weights), zero);
        }
        // Joins the two words of each window. These are macros since a closure would not get AVX2.
        macro_rules! by_window {
            ($join:ident, $pair:expr) => {{
                let [a, b] = $pair;
                $join(_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b))
            }};
        }
        let points = by_window!(_mm256_add_epi64, points);
        let has_no_digit = _mm256_cmpeq_epi64(by_window!(_mm256_or_si256, is_digit), zero);
        let has_no_other = _mm256_cmpeq_epi64(by_window!(_mm256_or_si256, excess), zero);
        let has_one_point = _mm256_cmpgt_epi64(_mm256_set1_epi64x(2 * POINT as i64), points);
        let fits = _mm256_andnot_si256(has_no_digit, _mm256_and_si256(has_no_other, has_one_point));
        let is_positive = _mm256_cmpeq_epi64(by_window!(_mm256_or_si256, minus), zero);

        // The digits before the point move one place on, over it. Without a point none is so far.
        let places = _mm256_xor_si256(points, _mm256_set1_epi64x(POINT.into()));
        for (at, digits) in digits.iter_mut().enumerate() {
            let places = _mm256_shuffle_epi8(places, _mm256_set1_epi8(8 * at as i8));
            let source = _mm256_add_epi8(position, _mm256_cmpgt_epi8(to_end, places));
            let joined = _mm256_shuffle_epi8(*digits, source);
            let pairs = _mm256_maddubs_epi16(joined, _mm256_set1_epi16(1 << 8 | 10));
            *digits = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
        }
        let fours = _mm256_packus_epi32(digits[0], digits[1]);
        let eights = _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10_000));

        // A whole number below 2^52 is the fraction of the float that exceeds 2^52 by it.
        let two_to_52 = _mm256_set1_pd((1_u64 << 52) as f64);
        macro_rules! float {
            ($whole:expr) => {
                _mm256_sub_pd(_mm256_or_pd(cast($whole), two_to_52), two_to_52)
            };
        }
        let high = float!(_mm256_and_si256(eights, _mm256_set1_epi64x(u32::MAX.into())));
        let low = float!(_mm256_srli_epi64(eights, 32));
        // The product is exact, so the sum is rounded once.
        let whole = _mm256_add_pd(_mm256_mul_pd(high, _mm256_set1_pd(1e8)), low);
        let small = cast([1, 10, 100, 1000, 10_000, 100_000, 1_000_000, 10_000_000_u32]);
        let large = cast([1, 100_000_000, 1, 1, 1, 1, 1, 1_u32]);
        let power = float!(_mm256_mul_epu32(
            _mm256_permutevar8x32_epi32(small, places),
            _mm256_permutevar8x32_epi32(large, _mm256_srli_epi64(places, 3)),
        ));
        let sign = _mm256_andnot_pd(cast(is_positive), _mm256_set1_pd(-0.0));
        let values = _mm256_or_pd(_mm256_div_pd(whole, power), sign);
        (cast(values), _mm256_movemask_pd(cast(fits)) as u32)
    }
}

#[cfg(test)]
mod tests {
    use boskage_tensor_core::random::Key;

    use super::*;

    #[test]
    fn vector_and_plain_code_agree() {
        let mut numbers = 0;
        for case in 0..3000 {
            let byte = |at| match Key::new(case).bits(at) % 64 {
                draw @ 0..7 => b"..../:\xb5"[draw as usize],
                _ if at < case % 33 => b'0',
                draw => b'0' + (draw % 10) as u8,
            };
            let window: Vec<u8> = (0..33).map(byte).collect();
            for len in 0..=32 {
                let plain = read_plain::<2>(&window, len, b'.');
                assert_eq!(read::<2>(&window, len, b'.'), plain, "{window:?} {len}");
                if len <= 16 {
                    assert_eq!(read::<1>(&window[16..], len, b'.'), plain, "{window:?} {len}");
                }
                numbers += usize::from(plain.is_some());
            }
        }
        assert!(numbers > 20_000);
    }

    #[test]
    fn four_cells_at_once_are_read_as_each_alone() {
        for simd in Simd::available().skip(1) {
            let mut numbers = 0;
            for key in (0..20_000).map(Key::new) {
                let byte = |at| match key.below(at, 64) {
                    draw @ 0..10 => b"....---/:\xb5"[draw as usize],
                    draw => b'0' + (draw % 10) as u8,
                };
                let text = Vec::from_iter((0..120).map(byte));
                let cells = [40, 60, 80, 100]
                    .map(|end| end - key.below(200 + end as u64, 17) as usize..end);
                let point = (key.below(400, 8) > 0).then_some(b'.');
                let (values, read) = parse_four(simd, &text, &cells, point).unwrap();
                for (at, cell) in cells.into_iter().enumerate() {
                    let value = (read >> at & 1 == 1).then(|| values[at].to_bits());
                    let alone = crate::table::fast_number::parse_plain(&text, cell.clone(), point);
                    assert_eq!(value, alone.map(f64::to_bits), "{:?}", &text[cell]);
                }
                numbers += read.count_ones();
            }
            assert!(numbers > 20_000);
        }
    }
}
