//! Scoring rows.
//!
//! Many rows are [sliced] into bit masks, so that one instruction takes hundreds of them through a
//! split. The [walker] takes a few rows, and trees that are too large to slice. Both add the same leaves in the same order.

mod accelerator;
mod block;
mod buckets;
mod intervals;
mod layouts;
mod named;
mod row;
mod rows;
mod sliced;
mod start;
#[cfg(test)]
mod tests;
mod walker;

use std::ops::{Bound, Range, RangeBounds};

use boskage_tensor_core::simd::Simd;
use ndarray::{Array, Array2, ArrayBase, ArrayView2, Dimension, IntoDimension, Ix2, ViewRepr};

use crate::inputs::Given;
use crate::{IntoFeatures, Link, Model, ModelError, Table, parallel};
pub use accelerator::Accelerator;
pub(crate) use block::Block;
use layouts::Layout;
pub(crate) use layouts::Layouts;
pub use named::{Pair, RowScorer};
pub use row::Output;
pub(crate) use rows::InputRows;
pub(crate) use start::Start;

impl Model {
    /// The predictions, rows by outputs: a value, or the probability of the positive class or of
    /// each class.
    ///
    /// # Errors
    /// When the columns do not match the model's, or a value is infinite.
    pub fn predict<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array2<f32>, ModelError> {
        self.scorer().predict(features)
    }

    /// The raw scores, rows by outputs, before the link.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn margins<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array2<f32>, ModelError> {
        self.scorer().margins(features)
    }

    /// As [`Model::predict`], keeping the digits of labels that are far from zero, such as Unix
    /// seconds.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn predict_f64<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Array2<f64>, ModelError> {
        self.scorer().predict_f64(features)
    }

    /// As [`Model::predict_f64`], before the link.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn margins_f64<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Array2<f64>, ModelError> {
        self.scorer().margins_f64(features)
    }

    /// Scores with options, and gives leaf indices and SHAP values.
    pub fn scorer(&self) -> Scorer<'_> {
        Scorer {
            model: self,
            rounds: (0, self.rounds()),
            base_margins: None,
            first_row: 0,
            first_index: 0,
            accelerator: None,
        }
    }
}

/// A model together with the options for scoring it, from [`Model::scorer`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scorer<'m> {
    pub(crate) model: &'m Model,
    rounds: (usize, usize),
    // `ArrayView2` spelt out, because the alias would keep the lifetime from shrinking.
    base_margins: Option<ArrayBase<ViewRepr<&'m f32>, Ix2, f32>>,
    first_row: usize,
    first_index: u32,
    accelerator: Option<&'m dyn Accelerator>,
}

impl<'m> Scorer<'m> {
    /// Uses the trees of these rounds only, counted from 0. The intercept is always added.
    pub fn rounds(self, rounds: impl RangeBounds<usize>) -> Self {
        let start = match rounds.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match rounds.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.model.rounds(),
        };
        Self { rounds: (start, end), ..self }
    }

    /// Starts each row from its own margins, rows by outputs, in place of the intercepts and label
    /// origins, unless the model [adds them](crate::ModelParts::adds_intercept_to_offset).
    ///
    /// A model that was trained with an offset column needs these, or a table with that column.
    pub fn base_margins(self, margins: ArrayView2<'m, f32>) -> Self {
        Self { base_margins: Some(margins), ..self }
    }

    /// Runs [`predict`](Self::predict) and [`margins`](Self::margins) on a GPU, to the same bits.
    pub fn on<'a>(self, accelerator: &'a dyn Accelerator) -> Scorer<'a>
    where
        'm: 'a,
    {
        Scorer { accelerator: Some(accelerator), ..self }
    }

    /// Numbers the rows from here in errors, for input that comes in batches.
    pub fn first_row(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// Takes this column of a sparse matrix for the model's first; see [`Model::index_base`].
    pub fn first_index(self, first_index: u32) -> Self {
        Self { first_index, ..self }
    }

    /// As [`Model::predict`].
    ///
    /// # Errors
    /// Also when the options do not fit the model or the rows.
    pub fn predict<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array2<f32>, ModelError> {
        self.score(&features.into_given()?, self.model.parts().link)
    }

    /// As [`Model::margins`].
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn margins<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array2<f32>, ModelError> {
        self.score(&features.into_given()?, Link::Identity)
    }

    /// As [`Model::predict_f64`].
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn predict_f64<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Array2<f64>, ModelError> {
        let given = features.into_given()?;
        self.score_f64(&InputRows::new(self, &given)?, given.table(), self.model.parts().link)
    }

    /// As [`Model::margins_f64`].
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn margins_f64<'a>(
        &self,
        features: impl IntoFeatures<'a>,
    ) -> Result<Array2<f64>, ModelError> {
        let given = features.into_given()?;
        self.score_f64(&InputRows::new(self, &given)?, given.table(), Link::Identity)
    }

    /// The leaf that each row reaches in each tree, as its position in [`Tree::nodes`](super::Tree).
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn leaves<'a>(&self, features: impl IntoFeatures<'a>) -> Result<Array2<u32>, ModelError> {
        let given = features.into_given()?;
        let (trees, rows) = (self.trees()?, InputRows::new(self, &given)?);
        let mut leaves = zeros([rows.len(), trees.len()])?;
        let walker = rows.model.leaf_walker();
        rows.for_each_block(walker::BLOCK, flat(&mut leaves), |block, leaves| {
            walker.find_leaves(Simd::detect(), trees.clone(), block, leaves);
        })?;
        Ok(leaves)
    }

    fn score(&self, given: &Given<'_>, link: Link) -> Result<Array2<f32>, ModelError> {
        let rows = InputRows::new(self, given)?;
        let start = self.start(rows.len(), given.table())?;
        self.sum_leaves(&rows, &start, &|sums| start.finish(link, self.model.outputs(), sums))
    }

    /// The rows' `table`, if any, may hold the offset.
    fn score_f64(
        &self,
        rows: &InputRows<'_>,
        table: Option<&Table>,
        link: Link,
    ) -> Result<Array2<f64>, ModelError> {
        let start = self.start(rows.len(), table)?;
        let mut sums = self.sum_leaves(rows, &start, &|_| {})?;
        let mut scores = zeros(sums.dim())?;
        start.finish_f64(link, self.model.outputs(), flat(&mut sums), flat(&mut scores));
        Ok(scores)
    }

    /// Each row's start plus its leaves. `finish` gets each block of them while it is in cache.
    fn sum_leaves(
        &self,
        rows: &InputRows<'_>,
        start: &Start<'_>,
        finish: &(dyn Fn(&mut [f32]) + Sync),
    ) -> Result<Array2<f32>, ModelError> {
        let (model, trees) = (rows.model, self.trees()?);
        let mut sums = zeros([rows.len(), model.outputs()])?;
        if let Some(accelerator) = self.accelerator {
            let all = rows.block(0..rows.len())?;
            start.fill(0, flat(&mut sums));
            let trees: Vec<_> = model.trees().take(trees.end).skip(trees.start).collect();
            (accelerator.add_leaves(model.parts(), &trees, all.features(), sums.view_mut()))
                .map_err(ModelError::Accelerator)?;
            let chunk = sliced::BLOCK * model.outputs();
            parallel::try_for_each_chunk(flat(&mut sums), chunk, |_, sums| {
                finish(sums);
                Ok::<_, ModelError>(())
            })?;
            return Ok(sums);
        }
        // A layout is built before the threads start, so that none of them waits for it.
        let layout = model.layout_for(rows.len());
        let block_rows = if let Layout::Sliced(_) = layout { sliced::BLOCK } else { walker::BLOCK };
        let simd = Simd::detect();
        rows.for_each_block(block_rows, flat(&mut sums), |block, sums| {
            start.fill(block.rows.start, sums);
            match layout {
                Layout::Sliced(sliced) => sliced.add_margins(simd, trees.clone(), block, sums),
                Layout::Walker(walker) => walker.add_block(simd, trees.clone(), block, sums),
            }
            finish(sums);
        })?;
        Ok(sums)
    }

    /// The chosen rounds' trees, by their positions in the whole model.
    pub(crate) fn trees(&self) -> Result<Range<usize>, ModelError> {
        let ((start, end), rounds) = (self.rounds, self.model.rounds());
        if start > end || end > rounds {
            return Err(ModelError::Rounds { start, end, rounds });
        }
        Ok(self.model.0.layouts.trees_of(start..end))
    }
}

fn check_shape(
    what: &'static str,
    expected: [usize; 2],
    found: [usize; 2],
) -> Result<(), ModelError> {
    if expected == found { Ok(()) } else { Err(ModelError::Shape { what, expected, found }) }
}

/// A result array, or an error where a failed allocation would abort.
pub(crate) fn zeros<T: bytemuck::Zeroable, D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
) -> Result<Array<T, D>, ModelError> {
    let shape = shape.into_dimension();
    let values = shape.size_checked().and_then(|size| bytemuck::try_zeroed_vec(size).ok());
    let array = values.and_then(|values| Array::from_shape_vec(shape.clone(), values).ok());
    array.ok_or_else(|| ModelError::TooLarge { shape: shape.slice().to_vec() })
}

pub(crate) fn flat<T, D: Dimension>(array: &mut Array<T, D>) -> &mut [T] {
    array.as_slice_mut().expect("a new array is row-major")
}
