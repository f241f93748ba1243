//! Looking up a small table for every lane of some vectors.
//!
//! Compilers turn this into one load a lane. A table that fits in a few registers is looked up
//! many times faster by permuting them, which needs intrinsics.

#![allow(unsafe_code)]

use super::{LANES, VECTORS, lanes};
#[cfg(target_arch = "x86_64")]
use boskage_tensor_core::simd::Level;
use boskage_tensor_core::simd::Simd;

/// How many entries must be readable from the start of a table, however few are used.
pub const MIN_TABLE: usize = 32;

/// One pass over up to [`VECTORS`] vectors.
pub trait Pass {
    /// How many vectors there are.
    fn vectors(&self) -> usize;
    /// The positions to look up.
    fn positions(&self, vector: usize) -> [u32; LANES];
    /// Takes the entries at those positions.
    fn receive(&mut self, vector: usize, entries: [f32; LANES]);
}

/// Runs a pass whose positions are all below `2^bits` over the table that starts at `table[0]`.
#[inline(always)]
pub fn look_up<P: Pass>(simd: Simd, table: &[f32], bits: u32, pass: P) -> P {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the token proves that the processor has the set that each function is compiled for.
    unsafe {
        match (simd.level(), bits) {
            (Level::Avx512, 0..=5) => return x86::avx512::<1, P>(table, pass),
            (Level::Avx512, 6) => return x86::avx512::<2, P>(table, pass),
            (Level::Avx512, 7) => return x86::avx512::<4, P>(table, pass),
            (Level::Avx512, 8) => return x86::avx512::<8, P>(table, pass),
            (Level::Avx2, 0..=3) => return x86::avx2::<1, P>(table, pass),
            (Level::Avx2, 4) => return x86::avx2::<2, P>(table, pass),
            (Level::Avx2, 5) => return x86::avx2::<4, P>(table, pass),
            _ => {}
        }
    }
    simd.run(
        #[inline(always)]
        || plain(&table[..1 << bits], pass),
    )
}

#[inline(always)]
fn plain<P: Pass>(table: &[f32], mut pass: P) -> P {
    let last = table.len().checked_sub(1).expect("a table has an entry");
    // SAFETY: the mask changes no valid position, and keeps any other from exceeding `last`.
    let entry = |position: u32| unsafe { *table.get_unchecked(position as usize & last) };
    for vector in 0..pass.vectors().min(VECTORS) {
        let positions = pass.positions(vector);
        pass.receive(vector, lanes(|lane| entry(positions[lane])));
    }
    pass
}

/// A permute picks from one part of the table by the low bits of a position. Each further bit then
/// chooses between two parts' picks.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{Pass, VECTORS};

    #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
    pub(super) fn avx512<const PARTS: usize, P: Pass>(table: &[f32], mut pass: P) -> P {
        let parts: [[__m512; 2]; PARTS] = pod_read_unaligned(cast_slice(&table[..32 * PARTS]));
        for vector in 0..pass.vectors().min(VECTORS) {
            let positions: __m512i = cast(pass.positions(vector));
            let mut picks = [_mm512_setzero_ps(); PARTS];
            for (pick, [low, high]) in picks.iter_mut().zip(parts) {
                *pick = _mm512_permutex2var_ps(low, positions, high);
            }
            for bit in 0..PARTS.ilog2() {
                let upper = _mm512_test_epi32_mask(positions, _mm512_set1_epi32(32 << bit));
                for pair in 0..PARTS >> (bit + 1) {
                    picks[pair] = _mm512_mask_blend_ps(upper, picks[2 * pair], picks[2 * pair + 1]);
                }
            }
            pass.receive(vector, cast(picks[0]));
        }
        pass
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn avx2<const PARTS: usize, P: Pass>(table: &[f32], mut pass: P) -> P {
        let parts: [__m256; PARTS] = pod_read_unaligned(cast_slice(&table[..8 * PARTS]));
        for vector in 0..pass.vectors().min(VECTORS) {
            let halves: [__m256i; 2] = cast(pass.positions(vector));
            let mut entries = [_mm256_setzero_ps(); 2];
            for (entry, positions) in entries.iter_mut().zip(halves) {
                let mut picks = parts;
                for pick in &mut picks {
                    *pick = _mm256_permutevar8x32_ps(*pick, positions);
                }
                for bit in 0..PARTS.ilog2() {
                    let to_sign = _mm256_set1_epi32(28 - bit as i32);
                    let upper = _mm256_castsi256_ps(_mm256_sllv_epi32(positions, to_sign));
                    for pair in 0..PARTS >> (bit + 1) {
                        picks[pair] = _mm256_blendv_ps(picks[2 * pair], picks[2 * pair + 1], upper);
                    }
                }
                *entry = picks[0];
            }
            pass.receive(vector, cast(entries));
        }
        pass
    }
}
