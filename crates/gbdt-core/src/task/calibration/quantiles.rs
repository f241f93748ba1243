//! Conformalised quantile regression: trees fit quantiles too closely to their own rows, so each is
//! moved by the constant that gives it its coverage on held-out ones.

use serde::Serialize;

use super::intervals::predictions;
use super::{FoldMargins, HeldOutRows};
use crate::model::Link;
use crate::task::Trained;
use crate::{Error, Objective, Params};

/// How many held-out labels lay at or below one predicted quantile.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct QuantileCoverage {
    /// The quantile's level.
    pub alpha: f32,
    /// The weighted share of those labels, as the trees were fitted.
    pub covered: f64,
    /// The same share once the quantile had been moved, if it was.
    pub calibrated: Option<f64>,
}

/// Measures each quantile's coverage, and corrects it. There is no correction if the model was not
/// retrained, so that it stays as it was scored, or under XGBoost's preset.
pub(super) fn calibrate(
    trained: &mut Trained,
    held_out: &mut HeldOutRows<'_>,
    params: &Params,
) -> Result<(), Error> {
    let parts = trained.model.parts();
    let (Objective::Quantile { alphas }, Some(validation), false) =
        (parts.objective.clone(), &trained.validation, held_out.folds.is_empty())
    else {
        return Ok(());
    };
    let has_intercept = parts.columns.offset.is_none() || parts.adds_intercept_to_offset;
    let may_move = validation.retrained && params.are_ours() && has_intercept;
    let mut targets = Vec::new();
    for fold in &held_out.folds {
        let rows = held_out.source.targets_in_memory(&fold.rows)?;
        let own = rows.dataset.targets();
        targets.extend(
            (0..rows.rows()).map(|row| (own.exact_label(row, 0), f64::from(own.weight(row)))),
        );
    }
    // Each held-out label less its predictions, and its weight.
    let residuals = |folds: &[FoldMargins]| {
        let rows = folds.iter().flat_map(|fold| fold.margins.outer_iter()).zip(&targets);
        Vec::from_iter(rows.map(|(margins, &(label, weight))| {
            let mut own = predictions(Link::Sorted, margins.to_vec());
            own.iter_mut().for_each(|own| *own = label - *own);
            (own, weight)
        }))
    };
    let coverage = |rows: &[(Vec<f64>, f64)], output: usize| {
        let below = rows.iter().filter(|row| row.0[output] <= 0.0);
        below.fold(0.0, |sum, row| sum + row.1) / rows.iter().map(|row| row.1).sum::<f64>()
    };

    let before = residuals(&held_out.folds);
    let mut after = None;
    if may_move {
        let shift = |(output, &alpha): (usize, &f32)| {
            weighted_quantile(before.iter().map(|row| (row.0[output], row.1)).collect(), alpha)
        };
        let shifts = Vec::from_iter(alphas.iter().enumerate().map(shift));
        trained.shift(&shifts)?;
        held_out.shift(&shifts);
        after = Some(residuals(&held_out.folds));
    }
    let describe = |(output, alpha)| QuantileCoverage {
        alpha,
        covered: coverage(&before, output),
        calibrated: after.as_ref().map(|rows| coverage(rows, output)),
    };
    trained.coverage = alphas.into_iter().enumerate().map(describe).collect();
    Ok(())
}

fn weighted_quantile(mut pairs: Vec<(f64, f64)>, alpha: f32) -> f32 {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut wanted = f64::from(alpha) * pairs.iter().map(|pair| pair.1).sum::<f64>();
    let reached = pairs.iter().find(|pair| {
        wanted -= pair.1;
        wanted <= 0.0
    });
    reached.or(pairs.last()).map_or(0.0, |pair| pair.0 as f32)
}
