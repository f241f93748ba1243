//! From a list of samples to one batch.

use ndarray::{Array, Array1, Axis, Dimension, RemoveAxis};

use crate::dataset::{Error, Result, for_tuples};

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

/// Lists may differ in length, as tokens and boxes do, so they stay as they are. To be stacked, a
/// list must be an `Array1`.
impl<T: Send + 'static> Collate for Vec<T> {
    type Batch = Vec<Self>;
    type Shared = ();

    fn collate(samples: Vec<Self>, (): &()) -> Result<Self::Batch> {
        Ok(samples)
    }
}

macro_rules! collate_tuple {
    ($($part:ident $at:tt),+) => {
        /// A tuple, such as features and label, becomes a tuple of batches.
        impl<$($part: Collate),+> Collate for ($($part,)+) {
            type Batch = ($($part::Batch,)+);
            type Shared = ($($part::Shared,)+);

            fn collate(samples: Vec<Self>, shared: &Self::Shared) -> Result<Self::Batch> {
                let parts: ($(Vec<$part>,)+) = samples.into_iter().collect();
                Ok(($($part::collate(parts.$at, &shared.$at)?,)+))
            }
        }
    };
}

for_tuples!(collate_tuple);
