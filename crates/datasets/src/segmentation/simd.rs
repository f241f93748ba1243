//! Runs a pixel loop with the widest vectors that the processor has.
//!
//! The loops are plain Rust over one channel's bytes, compiled once for each instruction set.
//! Rust never fuses or reorders float operations, so every version gives the same bits.

#![allow(unsafe_code)]

/// Calls `work`, which must be `#[inline(always)]`, as must what it calls in its loop.
#[inline(always)]
pub(super) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(test)]
    if tests::PLAIN.get() {
        return work();
    }
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the processor was just seen to have AVX2.
        return unsafe { with_avx2(work) };
    }
    work()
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
    fn vector_code_matches_its_plain_twin() {
        let steps = json!([
            {"type": "Resize", "ratio_range": [0.5, 2.0]},
            {"type": "RandomCrop", "crop_size": [40, 70], "cat_max_ratio": 0.4},
            {"type": "RandomFlip", "prob": 0.5},
            {"type": "RandomRotate", "prob": 0.5, "degree": 30},
            {"type": "PhotoMetricDistortion"},
            {"type": "Normalize", "mean": [120, 110, 100], "std": [58, 57, 56]},
        ]);
        let pipeline = Transforms::default().build(&steps).unwrap();
        for key in (0..12).map(Key::new) {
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
