//! Scoring one row, on the calling thread and with no allocation.

use std::cell::Cell;

use boskage_tensor_core::Number;
use boskage_tensor_core::simd::Simd;

use super::block::any_infinite;
use super::{Scorer, Start, check_shape};
use crate::{Link, Model, ModelError};

impl Model {
    /// Predicts one row of numbers into `out`, which has a place for each output. It runs on the
    /// calling thread and, after the first call there, allocates nothing.
    ///
    /// # Errors
    /// When a length is wrong, or a value is infinite.
    pub fn predict_row<N: Number>(&self, row: &[N], out: &mut [f32]) -> Result<(), ModelError> {
        self.scorer().predict_row(row, out)
    }

    /// As [`Model::predict_row`], before the link.
    ///
    /// # Errors
    /// As [`Model::predict_row`].
    pub fn margins_row<N: Number>(&self, row: &[N], out: &mut [f32]) -> Result<(), ModelError> {
        self.scorer().margins_row(row, out)
    }

    /// As [`Model::predict_row`], with the digits of [`Model::predict_f64`].
    ///
    /// # Errors
    /// As [`Model::predict_row`].
    pub fn predict_row_f64<N: Number>(&self, row: &[N], out: &mut [f64]) -> Result<(), ModelError> {
        self.scorer().predict_row_f64(row, out)
    }

    /// As [`Model::predict_row_f64`], before the link.
    ///
    /// # Errors
    /// As [`Model::predict_row`].
    pub fn margins_row_f64<N: Number>(&self, row: &[N], out: &mut [f64]) -> Result<(), ModelError> {
        self.scorer().score_row(row, Link::Identity, out)
    }
}

impl Scorer<'_> {
    /// As [`Model::predict_row`].
    ///
    /// # Errors
    /// Also when the options do not fit the model or a single row.
    pub fn predict_row<N: Number>(&self, row: &[N], out: &mut [f32]) -> Result<(), ModelError> {
        self.score_row(row, self.model.parts().link, out)
    }

    /// As [`Model::margins_row`].
    ///
    /// # Errors
    /// As [`Scorer::predict_row`].
    pub fn margins_row<N: Number>(&self, row: &[N], out: &mut [f32]) -> Result<(), ModelError> {
        self.score_row(row, Link::Identity, out)
    }

    /// As [`Model::predict_row_f64`].
    ///
    /// # Errors
    /// As [`Scorer::predict_row`].
    pub fn predict_row_f64<N: Number>(&self, row: &[N], out: &mut [f64]) -> Result<(), ModelError> {
        self.score_row(row, self.model.parts().link, out)
    }

    fn score_row<N: Number>(
        &self,
        row: &[N],
        link: Link,
        out: &mut [impl Output],
    ) -> Result<(), ModelError> {
        let model = if N::FITS_F32 { self.model } else { self.model.for_f64_input() };
        model.check_width(row.len())?;
        with_row_buffer(model, |features, sums| {
            model.inputs().encode_row(model.parts(), row, features);
            Self { model, ..*self }.score_inputs(features, &self.start(1, None)?, link, sums, out)
        })
    }

    /// Scores a row of features, derived ones included.
    pub(super) fn score_inputs<T: Output>(
        &self,
        features: &[f32],
        start: &Start<'_>,
        link: Link,
        sums: &mut [f32],
        out: &mut [T],
    ) -> Result<(), ModelError> {
        let (model, trees) = (self.model, self.trees()?);
        if any_infinite(&features[..model.schema().len()]) {
            let feature = features.iter().position(|value| value.is_infinite()).unwrap_or(0);
            return Err(model.infinite(self.first_row, feature));
        }
        check_shape("output", [1, model.outputs()], [1, out.len()])?;
        start.fill(0, sums);
        model.walker().add_margins(Simd::detect(), model.parts(), trees, features, sums);
        T::finish(start, link, sums, out);
        Ok(())
    }
}

/// A type that one row's predictions can be given in: `f32`, or `f64` as [`Model::predict_f64`] does.
pub trait Output: sealed::Output {}

impl Output for f32 {}
impl Output for f64 {}

mod sealed {
    use super::{Link, Start};

    pub trait Output: Sized {
        fn finish(start: &Start<'_>, link: Link, sums: &mut [f32], out: &mut [Self]);
    }

    impl Output for f32 {
        fn finish(start: &Start<'_>, link: Link, sums: &mut [f32], out: &mut [f32]) {
            start.finish(link, out.len(), sums);
            out.copy_from_slice(sums);
        }
    }

    impl Output for f64 {
        fn finish(start: &Start<'_>, link: Link, sums: &mut [f32], out: &mut [f64]) {
            start.finish_f64(link, out.len(), sums, out);
        }
    }
}

/// Lends `work` this thread's buffers for a row's features and for its sums.
pub(super) fn with_row_buffer<T>(
    model: &Model,
    work: impl FnOnce(&mut [f32], &mut [f32]) -> T,
) -> T {
    thread_local!(static BUFFER: Cell<Vec<f32>> = const { Cell::new(Vec::new()) });
    let mut buffer = BUFFER.take();
    let features = model.parts().schema.len();
    buffer.resize(features + model.outputs(), 0.0);
    let (features, sums) = buffer.split_at_mut(features);
    let result = work(features, sums);
    BUFFER.set(buffer);
    result
}
