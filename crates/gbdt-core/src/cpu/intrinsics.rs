//! The few operations that plain Rust does not express, or not fast enough.

#![allow(unsafe_code)]
#![cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, reason = "only x86 has levels"))]

use super::column::PageRow;
#[cfg(target_arch = "x86_64")]
use crate::simd::Level;
use crate::simd::Simd;

/// Asks for the cache line at `values[index]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE, and a prefetch of any address is harmless.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch(values.as_ptr().wrapping_add(index).cast(), _MM_HINT_T0);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch of any address is harmless.
    unsafe {
        let line = values.as_ptr().wrapping_add(index);
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
    }
}

/// Writes the wrapping prefix sums of the numbers, and clears the numbers.
#[inline(always)]
pub(super) fn prefix_sums(simd: Simd, groups: &mut [[i64; 8]], prefix: &mut [[i64; 8]]) {
    #[cfg(target_arch = "x86_64")]
    if simd.level() >= Level::Avx512 {
        // SAFETY: the token proves AVX-512.
        return unsafe {
            use std::arch::x86_64::*;
            let zero = _mm512_setzero_si512();
            let mut before = zero;
            // A zero that the compiler knows becomes a second pass, in a call to `memset`.
            let cleared = std::hint::black_box([0; 8]);
            for (group, prefix) in groups.iter_mut().zip(prefix) {
                let mut sums: __m512i = bytemuck::cast(std::mem::replace(group, cleared));
                sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 7));
                sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 6));
                sums = _mm512_add_epi64(sums, _mm512_alignr_epi64(sums, zero, 4));
                *prefix = bytemuck::cast(_mm512_add_epi64(sums, before));
                before =
                    _mm512_add_epi64(before, _mm512_permutexvar_epi64(_mm512_set1_epi64(7), sums));
            }
        };
    }
    #[cfg(target_arch = "x86_64")]
    if simd.level() == Level::Avx2 {
        // SAFETY: the token proves AVX2.
        return unsafe {
            use std::arch::x86_64::*;
            let mut before = _mm256_setzero_si256();
            let cleared = std::hint::black_box([0; 4]);
            let fours = groups.as_flattened_mut().as_chunks_mut().0;
            for (four, prefix) in
                fours.iter_mut().zip(prefix.as_flattened_mut().as_chunks_mut::<4>().0)
            {
                let mut sums: __m256i = bytemuck::cast(std::mem::replace(four, cleared));
                sums = _mm256_add_epi64(sums, _mm256_slli_si256(sums, 8));
                let seconds = _mm256_unpackhi_epi64(sums, sums);
                let crossed = _mm256_permute2x128_si256(seconds, seconds, 1);
                let carried = _mm256_blend_epi32(_mm256_setzero_si256(), crossed, 0xf0);
                *prefix = bytemuck::cast(_mm256_add_epi64(_mm256_add_epi64(sums, carried), before));
                before = _mm256_add_epi64(before, _mm256_add_epi64(seconds, crossed));
            }
        };
    }
    let mut sum = 0i64;
    for (group, prefix) in groups.iter().zip(prefix) {
        for (number, prefix) in group.iter().zip(prefix) {
            sum = sum.wrapping_add(*number);
            *prefix = sum;
        }
    }
    groups.fill([0; 8]);
}

/// A bit for each value that is at least `least`.
#[inline(always)]
pub(super) fn mask_at_least(simd: Simd, values: &[f32; 16], least: f32) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the token proves the set of each arm.
    unsafe {
        use std::arch::x86_64::*;
        match simd.level() {
            Level::Avx512 => {
                let values = bytemuck::cast(*values);
                let least = _mm512_set1_ps(least);
                return _mm512_cmp_ps_mask(values, least, _CMP_GE_OQ).into();
            }
            Level::Avx2 => {
                let [low, high]: [__m256; 2] = bytemuck::cast(*values);
                let least = _mm256_set1_ps(least);
                let low = _mm256_movemask_ps(_mm256_cmp_ps(low, least, _CMP_GE_OQ));
                let high = _mm256_movemask_ps(_mm256_cmp_ps(high, least, _CMP_GE_OQ));
                return (low | high << 8) as u32;
            }
            Level::Plain => {}
        }
    }
    (0..16).fold(0, |bits, at| bits | u32::from(values[at] >= least) << at)
}

/// The largest `f32` that fits an `i32`.
pub(super) const MAX_TRUNCATED: f32 = ((1u32 << 31) - 128) as f32;

/// Truncates after clamping to the `f32`s that fit. Unlike `as`, this vectorises.
#[inline(always)]
pub(super) fn truncate(value: f32) -> i32 {
    let capped = if value < MAX_TRUNCATED { value } else { MAX_TRUNCATED };
    let clamped = if capped > -MAX_TRUNCATED { capped } else { -MAX_TRUNCATED };
    // SAFETY: the comparisons leave a number within the bounds, also for NaN, and that fits an i32.
    unsafe { clamped.to_int_unchecked() }
}

/// Writes what `map` makes of each row's value to the row's place. One vector pass checks all the
/// rows, which costs much less than a check of each.
#[inline(always)]
pub(super) fn pick<T: Copy, U>(
    values: &[T],
    groups: &[[PageRow; 8]],
    places: &mut [[U; 8]],
    map: impl Fn(T) -> U,
) {
    let mut last = 0;
    for &row in groups.as_flattened() {
        last = last.max(row);
    }
    let mut picked = [values[usize::from(last)]; 8];
    for (places, rows) in places.iter_mut().zip(groups) {
        for (value, &row) in picked.iter_mut().zip(rows) {
            // SAFETY: no row is past the last, whose value was read above.
            *value = unsafe { *values.get_unchecked(usize::from(row)) };
        }
        for (place, value) in places.iter_mut().zip(picked) {
            *place = map(value);
        }
    }
}

/// Moves the rows whose bit of `keep` is set to the front, in order. The rest is unspecified.
#[inline(always)]
pub(super) fn compress(simd: Simd, rows: [PageRow; 8], keep: u8) -> [PageRow; 8] {
    #[cfg(target_arch = "x86_64")]
    if simd.level() >= Level::Avx2 {
        let shuffle = bytemuck::cast(SHUFFLES[usize::from(keep)]);
        // SAFETY: the token proves AVX2, which includes SSSE3.
        let moved = unsafe { std::arch::x86_64::_mm_shuffle_epi8(bytemuck::cast(rows), shuffle) };
        return bytemuck::cast(moved);
    }
    #[cfg(target_arch = "aarch64")]
    if cfg!(all(target_feature = "neon", target_endian = "little")) {
        let shuffle = bytemuck::cast(SHUFFLES[usize::from(keep)]);
        // SAFETY: the build targets Neon.
        let moved = unsafe { std::arch::aarch64::vqtbl1q_u8(bytemuck::cast(rows), shuffle) };
        return bytemuck::cast(moved);
    }
    SHUFFLES[usize::from(keep)].map(|[low_byte, _]| rows[usize::from(low_byte / 2 % 8)])
}

/// For each mask, the two source bytes of each place.
static SHUFFLES: [[[u8; 2]; 8]; 256] = {
    let mut table = [[[0; 2]; 8]; 256];
    let mut mask = 0;
    while mask < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 8 {
            table[mask][to] = [2 * from, 2 * from + 1];
            to += mask >> from & 1;
            from += 1;
        }
        mask += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_sums_and_comparisons_match_plain_ones() {
        let numbers: Vec<i64> = (0..24).map(|at| (at * at - 90) << 30).collect();
        let sums: Vec<i64> = (1..=24).map(|end| numbers[..end].iter().sum()).collect();
        let values = std::array::from_fn(|at| [1.0, 2.0, f32::NAN, 3.0][at % 4]);
        for simd in Simd::available() {
            let (mut cells, mut prefix) = (numbers.clone(), [[0; 8]; 3]);
            prefix_sums(simd, cells.as_chunks_mut().0, &mut prefix);
            assert_eq!((prefix.concat(), cells), (sums.clone(), vec![0; 24]));
            assert_eq!(mask_at_least(simd, &values, 2.0), 0xaaaa);
        }
    }

    #[test]
    fn compress_keeps_the_chosen_rows_in_order() {
        let rows = [10, 300, 65_535, 0, 7, 256, 9, 40_000];
        for (simd, keep) in Simd::available().flat_map(|simd| (0..=255).map(move |k| (simd, k))) {
            let kept: Vec<_> = (0..8).filter(|at| keep >> at & 1 == 1).map(|at| rows[at]).collect();
            assert_eq!(compress(simd, rows, keep)[..kept.len()], kept);
        }
    }
}
