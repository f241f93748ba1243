//! From a list of samples to one batch.

use ndarray::{Array, Array1, Axis, Dimension, RemoveAxis};

use crate::dataset::{Error, Result};

/// A sample that can be gathered with others into a batch.
pub trait Collate: Sized + 'static {
    /// The batch.
    type Batch: Send + 'static;

    /// What a loader keeps between batches, such as spare buffers; usually `()`.
    type Shared: Default + Send + Sync + 'static;

    /// Gathers one or more samples.
    ///
    /// # Errors
    /// When they do not fit together.
    fn collate(samples: Vec<Self>, shared: &Self::Shared) -> Result<Self::Batch>;
}

macro_rules! collate_into_vector {
    ($($scalar:ty)*) => {$(
        impl Collate for $scalar {
            type Batch = Array1<Self>;
            type Shared = ();

            fn collate(samples: Vec<Self>, (): &()) -> Result<Self::Batch> {
                Ok(samples.into())
            }
        }
    )*};
}

collate_into_vector!(bool u8 u16 u32 u64 usize i8 i16 i32 i64 f32 f64 String);

/// Arrays of one shape are stacked along a new first axis.
impl<A, D> Collate for Array<A, D>
where
    A: Clone + Send + 'static,
    D: Dimension<Larger: RemoveAxis> + 'static,
{
    type Batch = Array<A, D::Larger>;
    type Shared = ();

    fn collate(samples: Vec<Self>, (): &()) -> Result<Self::Batch> {
        if let Some(pair) = samples.windows(2).find(|pair| pair[0].shape() != pair[1].shape()) {
            let (one, other) = (pair[0].shape(), pair[1].shape());
            return Err(Error::other(format!("cannot stack the shapes {one:?} and {other:?}")));
        }
        let views: Vec<_> = samples.iter().map(|sample| sample.view()).collect();
        ndarray::stack(Axis(0), &views).map_err(Error::other)
    }
}

/// A pair, such as features and label, becomes a pair of batches.
impl<A: Collate, B: Collate> Collate for (A, B) {
    type Batch = (A::Batch, B::Batch);
    type Shared = (A::Shared, B::Shared);

    fn collate(samples: Vec<Self>, shared: &Self::Shared) -> Result<Self::Batch> {
        let (first, second) = samples.into_iter().unzip();
        Ok((A::collate(first, &shared.0)?, B::collate(second, &shared.1)?))
    }
}
