//! Reads all the digits of a decimal number at once.
#![allow(unsafe_code, reason = "vector instructions")]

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

/// The portable twin.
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
}
