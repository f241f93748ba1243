//! A data set over arrays that are in memory, as torch's `TensorDataset` is.

use ndarray::{Array, ArrayBase, Axis, Data, RemoveAxis};

use super::{Dataset, Error, Key, Result};

/// Calls a macro for the tuples of 1 to 8 parts, with each part's type and position.
macro_rules! for_tuples {
    ($implement:ident) => {
        $implement!(A 0);
        $implement!(A 0, B 1);
        $implement!(A 0, B 1, C 2);
        $implement!(A 0, B 1, C 2, D 3);
        $implement!(A 0, B 1, C 2, D 3, E 4);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $implement!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(crate) use for_tuples;

/// What [`Arrays`] takes: an ndarray, whose first axis is its rows, a `Vec`, or a tuple of those.
pub trait ArrayRows: Send + Sync + 'static {
    /// One row.
    type Row: 'static;

    /// The number of rows in each array.
    fn lens(&self) -> Vec<usize>;

    /// A copy of a row that every array has.
    fn copy_row(&self, index: usize) -> Self::Row;
}

impl<A, S, D> ArrayRows for ArrayBase<S, D>
where
    A: Clone + 'static,
    S: Data<Elem = A> + Send + Sync + 'static,
    D: RemoveAxis + 'static,
{
    type Row = Array<A, D::Smaller>;

    fn lens(&self) -> Vec<usize> {
        vec![self.shape().first().copied().unwrap_or(0)]
    }

    fn copy_row(&self, index: usize) -> Self::Row {
        self.index_axis(Axis(0), index).to_owned()
    }
}

impl<T: Clone + Send + Sync + 'static> ArrayRows for Vec<T> {
    type Row = T;

    fn lens(&self) -> Vec<usize> {
        vec![self.len()]
    }

    fn copy_row(&self, index: usize) -> T {
        self[index].clone()
    }
}

macro_rules! rows_of_tuple {
    ($($part:ident $at:tt),+) => {
        impl<$($part: ArrayRows),+> ArrayRows for ($($part,)+) {
            type Row = ($($part::Row,)+);

            fn lens(&self) -> Vec<usize> {
                [$(self.$at.lens()),+].concat()
            }

            fn copy_row(&self, index: usize) -> Self::Row {
                ($(self.$at.copy_row(index),)+)
            }
        }
    };
}

for_tuples!(rows_of_tuple);

/// The rows of one or more arrays as samples, such as those of `(features, labels)`.
#[derive(Clone, Debug)]
pub struct Arrays<R> {
    arrays: R,
    len: usize,
}

impl<R: ArrayRows> Arrays<R> {
    /// Takes the arrays, without copying them.
    ///
    /// # Errors
    /// When their numbers of rows differ.
    pub fn new(arrays: R) -> Result<Self> {
        let lens = arrays.lens();
        let len = lens.first().copied().unwrap_or(0);
        if lens.iter().any(|&other| other != len) {
            let problem = format!("the arrays have {lens:?} rows, but all need the same number");
            return Err(Error::config("", problem));
        }
        Ok(Self { arrays, len })
    }
}

impl<R: ArrayRows> Dataset for Arrays<R> {
    type Item = R::Row;

    fn len(&self) -> usize {
        self.len
    }

    fn get(&self, index: usize, _key: Key) -> Result<R::Row> {
        let len = self.len;
        (index < len).then(|| self.arrays.copy_row(index)).ok_or(Error::Index { index, len })
    }
}
