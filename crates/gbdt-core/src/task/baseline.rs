//! What a model's score is set beside: a constant's, and its own after fewer rounds.

use boskage_metrics::NamedMetric;
use boskage_tensor_core::random::Key;
use boskage_tensor_core::{Collective, Schema};
use ndarray::{Array2, ArrayView2, Axis, ShapeBuilder};

use super::{Evaluator, Scores, Task};
use crate::data::{Held, Shard};
use crate::model::ModelParts;
use crate::objective::{Rows, Weights};
use crate::{Error, Model, Objective, Params, Trainer, objective};

/// Half Newton steps, of which this many settle a constant beside any offsets in real use.
const STEPS: usize = 60;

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
        let constant = self.best_constant(model, collective)?;
        let mut rows = valid.without_features();
        if let Objective::Rank(_) = model.objective() {
            // Equal scores would keep the file's order, which may be the best or the worst.
            let first = Shard::new(valid.rows(), collective)?.first_row;
            let key = Key::new(params.seed()).child(u64::from_le_bytes(*b"baseline"));
            let draws = (0..valid.rows() as u64).map(|row| key.unit(first + row) as f32);
            rows.dataset = rows.dataset.base_margins(Vec::from_iter(draws));
        }
        let mut evaluator = Evaluator::of_training(&constant, params);
        evaluator.score(&rows)?;
        evaluator.finish(collective)
    }

    /// A model like `model` that sees no feature.
    fn best_constant(&self, model: &Model, collective: &dyn Collective) -> Result<Model, Error> {
        let (targets, objective) = (self.dataset.targets(), model.objective());
        let ignores_shifts =
            matches!(objective, Objective::Cox | Objective::Rank(_) | Objective::Custom);
        let mut parts = featureless(model);
        if targets.base_margins().is_some() && !ignores_shifts {
            let params = Params::xgboost().objective(objective.clone()).learning_rate(0.5);
            let params = params.reg_lambda(0.0).min_child_weight(0.0).build()?;
            let rows = self.without_features().dataset;
            let fit = Trainer::new(&params).collective(collective).fit(&rows, STEPS)?;
            parts.rounds.clone_from(&fit.model.parts().rounds);
            return Ok(Model::new(parts)?);
        }
        let labels = targets.labels().reversed_axes();
        let labels = labels.as_standard_layout();
        let labels = Vec::from_iter(labels.axis_iter(Axis(0)).filter_map(|row| row.to_slice()));
        let (weights, shard) = (&Weights::new(targets, 1.0), Shard::new(self.rows(), collective)?);
        let rows = Rows { targets, labels: &labels, weights, shard, collective };
        // The hinge loss starts from 0, but the log-odds have the commoner class's sign.
        let fitted = if *objective == Objective::Hinge { &Objective::Logistic } else { objective };
        parts.intercepts = objective::intercepts(fitted, model.outputs(), None, rows)?;
        Ok(Model::new(parts)?)
    }

    /// The same targets, beside one feature that is always 0 and takes no memory.
    fn without_features(&self) -> Task<'_> {
        let zeros = ArrayView2::from_shape((self.rows(), 1).strides((0, 1)), &[0.0]);
        self.with_features(Held::from(crate::Features::from(zeros.expect("the one row repeats"))))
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
        let treeless = Model::new(featureless(model))?;
        let mut margins = self.dataset.targets().base_margins().map(|base| base.to_owned());
        let mut done = 0;
        let score_after = |&round: &usize| {
            let scorer = model.scorer().rounds(done..round);
            let scorer = margins.iter().fold(scorer, |s, base| s.base_margins(base.view()));
            let latest: Array2<f32> = scorer.margins(self.dataset.features())?;
            done = round;
            let mut rows = self.without_features();
            rows.dataset = rows.dataset.base_margins(&*margins.insert(latest));
            let mut evaluator = Evaluator::new(&treeless, std::slice::from_ref(metric));
            evaluator.score(&rows)?;
            Ok(evaluator.scores().0[0].1)
        };
        rounds.iter().map(score_after).collect()
    }
}

/// A model of no trees for [`Task::without_features`], whose margins mean what `model`'s do.
fn featureless(model: &Model) -> ModelParts {
    let intercepts = vec![0.0; model.outputs()];
    let mut parts = ModelParts::new(Schema::numbered(1), model.objective().clone(), intercepts);
    parts.link = model.parts().link;
    parts.columns.classes.clone_from(&model.parts().columns.classes);
    parts
}
