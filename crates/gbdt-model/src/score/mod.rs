//! Scoring rows.
//!
//! A few rows [walk](walker) down the trees. Many rows are [sliced] into bit masks, so that one
//! instruction takes hundreds of them through a split. Both add the same leaves in the same order.

mod accelerator;
mod layouts;
mod rows;
mod sliced;
#[cfg(test)]
mod tests;
mod walker;

use std::cell::RefCell;
use std::ops::{Bound, Range, RangeBounds};

use ndarray::{Array, Array2, ArrayView2, Dimension, IntoDimension};
use rayon::prelude::*;

use crate::Features;
use crate::{Link, Model, ModelError};
pub use accelerator::Accelerator;
use boskage_tensor_core::simd::Simd;
pub(crate) use layouts::Layouts;
pub(crate) use rows::Rows;

impl Model {
    /// The predictions, rows by outputs: a value, or the probability of the positive class or of
    /// each class.
    ///
    /// # Errors
    /// When the columns do not match the model's, or a value is infinite.
    pub fn predict<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.scorer().predict(features)
    }

    /// The raw scores, rows by outputs, before the link.
    ///
    /// # Errors
    /// As [`Model::predict`].
    pub fn margins<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.scorer().margins(features)
    }

    /// Predicts one row into `out`, which has a place for each output. It runs on the calling
    /// thread and, after the first call, allocates nothing.
    ///
    /// # Errors
    /// When a length is wrong, or a value is infinite.
    pub fn predict_row(&self, row: &[f32], out: &mut [f32]) -> Result<(), ModelError> {
        self.scorer().predict_row(row, out)
    }

    /// As [`Model::predict_row`], before the link.
    ///
    /// # Errors
    /// As [`Model::predict_row`].
    pub fn margins_row(&self, row: &[f32], out: &mut [f32]) -> Result<(), ModelError> {
        self.scorer().margins_row(row, out)
    }

    /// Scores with options, and gives leaf indices and SHAP values.
    pub fn scorer(&self) -> Scorer<'_> {
        let rounds = (0, self.rounds());
        Scorer { model: self, rounds, base_margins: None, first_row: 0, accelerator: None }
    }
}

/// A model together with the options for scoring it, from [`Model::scorer`].
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Scorer<'m> {
    pub(crate) model: &'m Model,
    rounds: (usize, usize),
    base_margins: Option<ArrayView2<'m, f32>>,
    first_row: usize,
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

    /// Starts each row from its own margins, rows by outputs, in place of the intercepts.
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
        let Self { model, rounds, first_row, .. } = self;
        let base_margins = self.base_margins.map(ArrayView2::reborrow);
        Scorer { model, rounds, base_margins, first_row, accelerator: Some(accelerator) }
    }

    /// Numbers the rows from here in errors, for input that comes in batches.
    pub fn first_row(self, first_row: usize) -> Self {
        Self { first_row, ..self }
    }

    /// As [`Model::predict`].
    ///
    /// # Errors
    /// Also when the options do not fit the model or the rows.
    pub fn predict<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.score(features.into(), self.model.parts().link)
    }

    /// As [`Model::margins`].
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn margins<'a>(
        &self,
        features: impl Into<Features<'a>>,
    ) -> Result<Array2<f32>, ModelError> {
        self.score(features.into(), Link::Identity)
    }

    /// As [`Model::predict_row`].
    ///
    /// # Errors
    /// Also when the options do not fit the model or a single row.
    pub fn predict_row(&self, row: &[f32], out: &mut [f32]) -> Result<(), ModelError> {
        self.margins_row(row, out)?;
        self.model.parts().link.apply(out, out.len());
        Ok(())
    }

    /// As [`Model::margins_row`].
    ///
    /// # Errors
    /// As [`Scorer::predict_row`].
    pub fn margins_row(&self, row: &[f32], out: &mut [f32]) -> Result<(), ModelError> {
        let (model, trees) = (self.model, self.trees()?);
        let features = Features::Dense(ndarray::aview1(row).insert_axis(ndarray::Axis(0)));
        self.rows(features)?.check(0..1)?;
        check_shape("output", [1, model.outputs()], [1, out.len()])?;
        self.start(features)?.fill(0, out);
        let add = |row: &[f32]| model.walker().add_margins(model.parts(), trees, row, out);
        if model.parts().statistics.is_empty() {
            add(row);
        } else {
            thread_local!(static WHOLE_ROW: RefCell<Vec<f32>> = RefCell::default());
            WHOLE_ROW.with_borrow_mut(|whole| {
                model.parts().derive(row, whole);
                add(whole);
            });
        }
        Ok(())
    }

    /// The leaf that each row reaches in each tree, as its position in [`Tree::nodes`](super::Tree).
    ///
    /// # Errors
    /// As [`Scorer::predict`].
    pub fn leaves<'a>(&self, features: impl Into<Features<'a>>) -> Result<Array2<u32>, ModelError> {
        let (model, trees, rows) = (self.model, self.trees()?, self.rows(features.into())?);
        let mut leaves = zeros([rows.len(), trees.len()])?;
        let walker = model.walker();
        rows.for_each_block(walker::BLOCK, flat(&mut leaves), |block, leaves| {
            rows.for_each_row(block, |row, values| {
                let leaves = &mut leaves[row * trees.len()..][..trees.len()];
                walker.find_leaves(model.parts(), trees.clone(), values, leaves);
            });
        })?;
        Ok(leaves)
    }

    fn score(&self, features: Features<'_>, link: Link) -> Result<Array2<f32>, ModelError> {
        let (model, outputs) = (self.model, self.model.outputs());
        let (trees, rows, start) = (self.trees()?, self.rows(features)?, self.start(features)?);
        let mut scores = zeros([rows.len(), outputs])?;
        if let Some(accelerator) = self.accelerator {
            let fill = |block: Range<usize>, margins: &mut [f32]| start.fill(block.start, margins);
            rows.for_each_block(sliced::BLOCK, flat(&mut scores), fill)?;
            let trees: Vec<_> = model.trees().take(trees.end).skip(trees.start).collect();
            rows.with_features(|all| {
                accelerator.add_leaves(model.parts(), &trees, all, scores.view_mut())
            })
            .map_err(ModelError::Accelerator)?;
            let blocks = flat(&mut scores).par_chunks_mut(sliced::BLOCK * outputs);
            blocks.for_each(|margins| link.apply(margins, outputs));
            return Ok(scores);
        }
        // A layout is built before the threads start, so that none of them waits for it.
        let worth_slicing = |rows| model.0.layouts.slicing_pays(rows);
        let sliced = worth_slicing(rows.len()).then(|| model.sliced());
        let block_rows = if sliced.is_some() { sliced::BLOCK } else { walker::BLOCK };
        rows.for_each_block(block_rows, flat(&mut scores), |block, margins| {
            start.fill(block.start, margins);
            match sliced {
                Some(sliced) => {
                    sliced.add_margins(Simd::detect(), trees.clone(), &rows, block, margins);
                }
                None => model.walker().add_block(trees.clone(), &rows, block, margins),
            }
            link.apply(margins, outputs);
        })?;
        Ok(scores)
    }

    /// The chosen rounds' trees, by their positions in the whole model.
    pub(crate) fn trees(&self) -> Result<Range<usize>, ModelError> {
        let ((start, end), rounds) = (self.rounds, self.model.rounds());
        if start > end || end > rounds {
            return Err(ModelError::Rounds { start, end, rounds });
        }
        Ok(self.model.0.layouts.trees_of(start..end))
    }

    pub(crate) fn rows<'a: 'r, 'r>(
        &'r self,
        features: Features<'a>,
    ) -> Result<Rows<'r>, ModelError> {
        Rows::new(self.model, features, self.first_row)
    }

    /// Where the rows' margins start.
    pub(crate) fn start<'a: 'r, 'r>(
        &'r self,
        features: Features<'a>,
    ) -> Result<Start<'r>, ModelError> {
        let parts = self.model.parts();
        let base = match (self.base_margins, &parts.columns.offset, features) {
            (Some(base), ..) => base.reborrow(),
            (None, None, _) => return Ok(Start::Intercepts(&parts.intercepts)),
            (None, Some(name), Features::Table(table)) if table.position(name).is_ok() => {
                let at = table.position(name)?;
                if table.schema().fields()[at].kind != boskage_tensor_core::Kind::Number {
                    return Err(ModelError::NeedsOffset { column: name.clone() });
                }
                ndarray::aview1(table.values(at)).insert_axis(ndarray::Axis(1))
            }
            (None, Some(name), _) => return Err(ModelError::NeedsOffset { column: name.clone() }),
        };
        check_shape("base margins", [features.rows(), self.model.outputs()], base.dim().into())?;
        match base.iter().position(|margin| !margin.is_finite()) {
            Some(at) => Err(ModelError::BaseMargin { row: self.first_row + at / base.ncols() }),
            None => Ok(Start::Base(base)),
        }
    }
}

/// The margins before any tree.
pub(crate) enum Start<'a> {
    Intercepts(&'a [f32]),
    Base(ArrayView2<'a, f32>),
}

impl Start<'_> {
    /// Fills the margins of consecutive rows.
    pub(crate) fn fill(&self, first_row: usize, margins: &mut [f32]) {
        match self {
            Self::Intercepts([intercept]) => margins.fill(*intercept),
            Self::Intercepts(all) => {
                margins.chunks_mut(all.len()).for_each(|row| row.copy_from_slice(all));
            }
            Self::Base(base) => {
                let rest = base.slice(ndarray::s![first_row.., ..]);
                margins.iter_mut().zip(rest).for_each(|(margin, base)| *margin = *base);
            }
        }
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
