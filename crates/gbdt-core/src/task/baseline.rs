//! The scores that a model is compared with: a constant's, and its own after fewer rounds.

use boskage_metrics::NamedMetric;
use boskage_tensor_core::Collective;
use boskage_tensor_core::collective::Ranks;
use boskage_tensor_core::random::Key;
use ndarray::Array2;

use super::evaluate::reported_metrics;
use super::{Scores, Task};
use crate::train::{Metrics, centring, intercepts};
use crate::{Error, Model, Objective, Params, objective};

impl Task<'_> {
    /// The scores on `valid` of the constant that fits these rows best, in the metrics that `model`
    /// is validated by. Offsets are added to the constant, and a query is put in random order.
    /// Each rank passes its own share of both tasks.
    ///
    /// # Errors
    /// When the labels do not suit the model's objective or a metric, or a rank fails.
    pub fn baseline(
        &self,
        valid: &Task<'_>,
        model: &Model,
        params: &Params,
        collective: &dyn Collective,
    ) -> Result<Scores, Error> {
        let metrics = reported_metrics(model, params, &[]);
        let [train, valid] = [self.without_features(), valid.without_features()];
        let (train, valid) = (train.among(Ranks(collective))?, valid.among(Ranks(collective))?);
        train.baseline_in(&metrics, &valid, model, params.seed())
    }

    pub(super) fn baseline_in(
        &self,
        metrics: &Metrics<'_>,
        valid: &Task<'_>,
        model: &Model,
        seed: u64,
    ) -> Result<Scores, Error> {
        let targets = valid.dataset.targets();
        targets.check(valid.own_rows())?;
        let shape = (valid.own_rows(), model.outputs());
        let margins = if let Objective::Rank(_) = model.objective() {
            // Equal scores would keep the file's order, which may be the best or the worst.
            let key = Key::new(seed).child(u64::from_le_bytes(*b"baseline"));
            Array2::from_shape_fn(shape, |(row, _)| {
                key.unit((valid.span.first + row) as u64) as f32
            })
        } else {
            intercepts::added_to_offsets(&self.best_constant(model)?, targets)?
        };
        Scores::of(metrics, margins, valid)
    }

    /// The margins of the best constant, counted from the model's label origins.
    fn best_constant(&self, model: &Model) -> Result<Vec<f32>, Error> {
        let (objective, outputs) = (model.objective(), model.outputs());
        let targets = self.dataset.targets().centred(&model.parts().label_origins);
        targets.check(self.own_rows())?;

        if targets.base_margins().is_some() {
            return intercepts::beside_offsets(objective, outputs, &targets, 1.0, self.ranks);
        }
        // The hinge loss starts from 0, but the log-odds have the commoner class's sign.
        let fitted = if *objective == Objective::Hinge { &Objective::Logistic } else { objective };
        let mut best = objective::intercepts(fitted, outputs, None, &targets, 1.0, self.ranks)?;
        if model.parts().has_log_label() {
            best[0] = model.parts().link.margin_of(best[0].into()) as f32;
        }
        Ok(best)
    }

    /// The metric's value for `model` after each of these ascending numbers of rounds. It scores
    /// each tree once. The rows must be in memory, as a [sample](Self::sample) is.
    ///
    /// # Errors
    /// When the rows do not suit the model or the metric.
    pub fn scores_by_round(
        &self,
        model: &Model,
        metric: &NamedMetric,
        rounds: &[usize],
    ) -> Result<Vec<f64>, Error> {
        let metrics = Metrics::new(model.parts(), vec![metric.clone()], &[]);
        let targets = self.dataset.targets();
        targets.check(self.own_rows())?;
        let mut margins = intercepts::first_margins(model.parts(), targets)?;
        let trees = centring::trees_alone(model)?;
        let mut done = 0;
        let score_after = |&round: &usize| {
            let scorer = trees.scorer().rounds(done..round).base_margins(margins.view());
            margins = scorer.margins(self.dataset.features())?;
            done = round;
            Ok(metrics.evaluate(margins.clone(), targets, self.ranks.0)?[0])
        };
        rounds.iter().map(score_after).collect()
    }
}
