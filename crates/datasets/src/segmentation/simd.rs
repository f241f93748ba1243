//! Vector code for pixels. It gives the same bits as the scalar code, which tests can switch to.

#![allow(unsafe_code, reason = "calls code compiled for an instruction set found at run time")]

#[cfg(not(test))]
fn forced_plain() -> bool {
    false
}

#[cfg(test)]
fn forced_plain() -> bool {
    tests::PLAIN.get()
}

/// [`boskage_tensor_core::simd::vectorised`]. Move in the numbers that the loop reads: a store
/// could change anything behind a reference, which keeps the loop scalar.
#[inline(always)]
pub(super) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    if forced_plain() { work() } else { boskage_tensor_core::simd::vectorised(work) }
}

pub(super) const LANES: usize = 8;

/// Eight outputs, each `weight` of the way from the level at `base + offset` to the next one.
/// The offsets ascend.
pub(super) struct Blend {
    pub base: usize,
    pub offsets: [u32; LANES],
    pub weights: [f32; LANES],
}

impl Blend {
    /// How many levels must exist from `base` on, used or not.
    pub const REACH: usize = 2 * LANES + 1;

    #[inline(always)]
    fn plain(&self, levels: &[f32]) -> [f32; LANES] {
        std::array::from_fn(|lane| {
            let at = self.base + self.offsets[lane] as usize;
            levels[at] + (levels[at + 1] - levels[at]) * self.weights[lane]
        })
    }
}

/// Computes each of `blocks`. Compilers do not vectorise its scattered reads by themselves.
pub(super) fn blend_neighbours(levels: &[f32], blocks: &[Blend], out: &mut [[f32; LANES]]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && !forced_plain() {
        // SAFETY: the processor was just seen to have AVX2.
        return unsafe { avx2::blend_neighbours(levels, blocks, out) };
    }
    out.iter_mut().zip(blocks).for_each(|(out, block)| *out = block.plain(levels));
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use bytemuck::{cast, cast_slice, pod_read_unaligned};

    use super::{Blend, LANES};

    #[target_feature(enable = "avx2")]
    pub fn blend_neighbours(levels: &[f32], blocks: &[Blend], out: &mut [[f32; LANES]]) {
        for (out, block) in out.iter_mut().zip(blocks) {
            // Shrinking to less than about half spreads a block over more than two vectors.
            if block.offsets[LANES - 1] as usize >= 2 * LANES {
                *out = block.plain(levels);
                continue;
            }
            let near = &levels[block.base..][..Blend::REACH];
            let offsets: __m256i = cast(block.offsets);
            let in_second = _mm256_castsi256_ps(_mm256_slli_epi32::<28>(offsets));
            let pick = |from: usize| {
                let vector: __m256 = pod_read_unaligned(cast_slice(&near[from..from + LANES]));
                _mm256_permutevar8x32_ps(vector, offsets)
            };
            let left = _mm256_blendv_ps(pick(0), pick(LANES), in_second);
            let right = _mm256_blendv_ps(pick(1), pick(LANES + 1), in_second);
            let rise = _mm256_mul_ps(_mm256_sub_ps(right, left), cast(block.weights));
            *out = cast(_mm256_add_ps(left, rise));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use ndarray::{Array2, Array3};
    use serde_json::json;

    use crate::dataset::Key;
    use crate::segmentation::transform::{Transform, Transforms};
    use crate::segmentation::{Image, Sample};

    thread_local!(pub(super) static PLAIN: Cell<bool> = const { Cell::new(false) });

    #[test]
    fn vector_code_matches_scalar_code() {
        let steps = json!([
            {"type": "Resize", "ratio_range": [0.2, 1.6]},
            {"type": "RandomCrop", "crop_size": [40, 70], "cat_max_ratio": 0.4},
            {"type": "RandomFlip", "prob": 0.5},
            {"type": "RandomRotate", "prob": 0.5, "degree": 30},
            {"type": "PhotoMetricDistortion"},
            {"type": "Normalize", "mean": [120, 110, 100], "std": [58, 57, 56]},
        ]);
        let pipeline = Transforms::default().build(&steps).unwrap();
        for key in (0..24).map(Key::new) {
            let noise = |(y, x, c)| key.bits((y * 999 + x * 3 + c) as u64) as u8;
            let [plain, vector] = [true, false].map(|plain| {
                PLAIN.set(plain);
                let image = Image::from_bytes(Array3::from_shape_fn((45, 83, 3), noise).view());
                let mask = Array2::from_shape_fn((45, 83), |(y, x)| (y / 20 + x / 35) as u16);
                let mut sample = Sample::new("noise", image.unwrap(), Some(mask)).unwrap();
                pipeline.apply(&mut sample, key).unwrap();
                (sample.image().unwrap().to_array(), sample.mask().unwrap().to_owned())
            });
            assert_eq!(plain, vector);
        }
    }
}
