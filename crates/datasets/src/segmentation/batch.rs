//! Samples gathered into the arrays that a model takes.

use std::sync::{Arc, Mutex, Weak};

use ndarray::{Array4, ArrayView4};

use super::planes::{Size, fill_margin};
use super::simd::vectorised;
use super::{Meta, Sample};
use crate::dataset::{Error, Result};
use crate::loader::Collate;

/// Samples of one size. Smaller ones are padded to the largest at the bottom and right, the
/// image with 0 and the mask with the ignore index.
///
/// Dropping a batch hands its memory back to the loader for a later one.
#[derive(Debug)]
pub struct Batch {
    images: Reusable<f32>,
    masks: Option<Reusable<i64>>,
    meta: Vec<Meta>,
}

impl Batch {
    /// Sample x channel x height x width.
    pub fn images(&self) -> ArrayView4<'_, f32> {
        self.images.array.view()
    }

    /// Sample x 1 x height x width, if the samples have masks. Those that were loaded after a
    /// resize have their stored size.
    pub fn masks(&self) -> Option<ArrayView4<'_, i64>> {
        self.masks.as_ref().map(|masks| masks.array.view())
    }

    /// Each sample's file and history.
    pub fn meta(&self) -> &[Meta] {
        &self.meta
    }

    /// The images and masks, to keep, without a copy.
    pub fn into_arrays(mut self) -> (Array4<f32>, Option<Array4<i64>>) {
        let masks = self.masks.as_mut().map(|masks| std::mem::take(&mut masks.array));
        (std::mem::take(&mut self.images.array), masks)
    }
}

impl Collate for Sample {
    type Batch = Batch;
    type Shared = SpareBuffers;

    fn collate(samples: Vec<Self>, spare: &SpareBuffers) -> Result<Batch> {
        let mut size = Size::default();
        for sample in &samples {
            size = size.covering(sample.size().map_err(|e| Error::content(&sample.meta.path, e))?);
        }
        let size = size.checked()?;
        let mask_sizes = samples.iter().filter_map(|sample| Some(sample.mask.as_ref()?.size));
        let mask_size = mask_sizes.reduce(Size::covering).map(Size::checked).transpose()?;
        if mask_size.is_some()
            && let Some(bare) = samples.iter().find(|sample| sample.mask.is_none())
        {
            return Err(Error::content(&bare.meta.path, "no mask, unlike others in its batch"));
        }

        let mut images = Reusable::take(&spare.images, samples.len(), 3, size);
        for (sample, out) in samples.iter().zip(images.samples_mut()) {
            sample.image()?.write(size, out);
        }
        let mut masks = mask_size.map(|size| Reusable::take(&spare.masks, samples.len(), 1, size));
        for (sample, out) in samples.iter().zip(masks.iter_mut().flat_map(Reusable::samples_mut)) {
            let Some((mask, size)) = sample.mask.as_ref().zip(mask_size) else { continue };
            vectorised(
                #[inline(always)]
                || mask.write_channel(0, size, out, 0, i64::from),
            );
            fill_margin(out, size, mask.size, sample.meta.ignore_index.into());
        }
        Ok(Batch { images, masks, meta: samples.into_iter().map(|sample| sample.meta).collect() })
    }
}

/// The memory of dropped batches. Fresh pages cost the system more than filling them costs us.
#[derive(Debug, Default)]
pub struct SpareBuffers {
    images: Arc<Pool<f32>>,
    masks: Arc<Pool<i64>>,
}

type Pool<T> = Mutex<Vec<Vec<T>>>;

/// A steady consumer returns one buffer for each that is taken, so few ever lie idle.
const MOST_SPARE: usize = 8;

#[derive(Debug)]
struct Reusable<T: Default> {
    array: Array4<T>,
    pool: Weak<Pool<T>>,
}

impl<T: Copy + Default> Reusable<T> {
    /// An array with stale contents, all of which the caller overwrites.
    fn take(pool: &Arc<Pool<T>>, samples: usize, channels: usize, size: Size) -> Self {
        let len = samples * channels * size.area();
        let spare = pool.lock().ok().and_then(|mut spare| spare.pop());
        let spare = spare.filter(|values| values.capacity() >= len);
        let mut values = spare.unwrap_or_else(|| vec![T::default(); len]);
        values.resize(len, T::default());
        let array = Array4::from_shape_vec((samples, channels, size.height, size.width), values);
        Self { array: array.expect("sized to the shape"), pool: Arc::downgrade(pool) }
    }

    fn samples_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.array.outer_iter_mut().filter_map(|sample| sample.into_slice())
    }
}

impl<T: Default> Drop for Reusable<T> {
    fn drop(&mut self) {
        if !self.array.is_empty()
            && let Some(pool) = self.pool.upgrade()
            && let Ok(mut spare) = pool.lock()
            && spare.len() < MOST_SPARE
        {
            spare.push(std::mem::take(&mut self.array).into_raw_vec_and_offset().0);
        }
    }
}
