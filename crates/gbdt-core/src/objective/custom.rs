//! Losses that users write themselves.

use boskage_tensor_core::random::Key;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, Zip};
use rayon::prelude::*;

use super::source::{HostLoss, LossInputs};
use crate::device::Pair;
use crate::{BoxError, Error, Result, Targets};

/// A loss of your own, for [`Trainer::objective`](crate::Trainer::objective).
///
/// A function of one margin and one label is such a loss already:
///
/// ```
/// use boskage_gbdt_core::{Dataset, Pair, Params, Trainer};
///
/// // Squared error that costs nine times as much when the prediction is too low.
/// let lopsided = |margin: f32, label: f32| {
///     let cost = if margin < label { 9.0 } else { 1.0 };
///     Pair { grad: cost * (margin - label), hess: cost }
/// };
/// let (x, params) = ([[0.0], [0.0]], Params::xgboost().build()?);
/// let rows = Dataset::new(&x[..], &[0.0, 10.0]);
/// let model = Trainer::new(&params).objective(&lopsided).fit(&rows, 50)?.model;
/// assert!((model.predict(&x[..])?[[0, 0]] - 9.0).abs() < 1e-3);
/// # Ok::<(), boskage_gbdt_core::Error>(())
/// ```
pub trait CustomObjective: Sync {
    /// Sets the derivatives of the loss by each margin. Both arrays are this rank's rows by
    /// outputs. The trainer multiplies the row weights in afterwards.
    ///
    /// # Errors
    /// Any error ends the training, and is the source of the error that it returns.
    fn gradients(
        &self,
        margins: ArrayView2<'_, f32>,
        targets: &Targets<'_>,
        pairs: ArrayViewMut2<'_, Pair>,
    ) -> Result<(), BoxError>;

    /// How many margins a row has, unless the parameters name an objective.
    fn outputs(&self, label_columns: usize) -> usize {
        label_columns
    }
}

impl<F: Fn(f32, f32) -> Pair + Sync> CustomObjective for F {
    fn gradients(
        &self,
        margins: ArrayView2<'_, f32>,
        targets: &Targets<'_>,
        mut pairs: ArrayViewMut2<'_, Pair>,
    ) -> Result<(), BoxError> {
        const CHUNK: usize = 1 << 14;
        let labels = targets.labels();
        for (output, mut pairs) in pairs.columns_mut().into_iter().enumerate() {
            let margins = margins.column(output);
            let labels = labels.column(output % labels.ncols());
            let inputs = margins.axis_chunks_iter(Axis(0), CHUNK);
            let inputs = inputs.zip(labels.axis_chunks_iter(Axis(0), CHUNK));
            let chunks: Vec<_> = pairs.axis_chunks_iter_mut(Axis(0), CHUNK).zip(inputs).collect();
            chunks.into_par_iter().for_each(|(pairs, (margins, labels))| {
                let rows = Zip::from(pairs).and(margins).and(labels);
                rows.for_each(|pair, &margin, &label| *pair = self(margin, label));
            });
        }
        Ok(())
    }
}

/// A [`CustomObjective`] on the training rows.
pub(super) struct CustomLoss<'a> {
    pub(super) objective: &'a dyn CustomObjective,
    pub(super) rows: LossInputs<'a>,
}

impl HostLoss for CustomLoss<'_> {
    fn fill(&mut self, margins: ArrayView2<'_, f32>, _: Key, pairs: &mut [Pair]) -> Result<()> {
        pairs.fill(Pair::default());
        let view = ArrayViewMut2::from_shape(margins.dim().f(), &mut *pairs);
        let view = view.expect("a pair for each margin");
        let outcome = self.objective.gradients(margins, self.rows.targets, view);
        outcome.map_err(|source| Error::CustomObjective { source })?;
        check_pairs(pairs, margins.nrows(), "a finite number from the custom objective")?;
        for (output, pairs) in pairs.chunks_mut(margins.nrows().max(1)).enumerate() {
            let weights = self.rows.weights.of(output).unwrap_or_default();
            for (pair, weight) in pairs.iter_mut().zip(weights) {
                *pair = Pair { grad: pair.grad * weight, hess: pair.hess * weight };
            }
        }
        Ok(())
    }
}

/// Refuses a gradient or hessian that is not finite. Each output has `rows` consecutive pairs.
pub(crate) fn check_pairs(pairs: &[Pair], rows: usize, expected: &str) -> Result<()> {
    let is_finite = |pair: &Pair| pair.grad.is_finite() && pair.hess.is_finite();
    let Some(at) = pairs.iter().position(|pair| !is_finite(pair)) else { return Ok(()) };
    let Pair { grad, hess } = pairs[at];
    let (what, value) = if grad.is_finite() { ("hessian", hess) } else { ("gradient", grad) };
    Err(Error::BadTarget { what, row: at % rows, value, expected: expected.to_owned() })
}
