//! The boosting loop.

use std::borrow::Cow;

use boskage_tensor_core::Collective;
use boskage_tensor_core::random::Key;
use ndarray::ArrayView2;

use super::evaluation::{EarlyStopping, Evaluation, Watched, in_set};
use super::{Binned, Fit, Round, Trainer, agree};
use crate::device::{Cuts, Gradients, Job, Learner};
use crate::grow::{Grower, PROBES, Spread};
use crate::model::{ModelParts, Tree};
use crate::objective::loss_weights;
use crate::params::Settings;
use crate::{Error, Model, Objective, Result, Targets};

/// Sets up the objective, the device and the evaluation sets, and runs the rounds.
pub(super) fn boost(trainer: &mut Trainer<'_>, rows: &Binned<'_>, rounds: usize) -> Result<Fit> {
    let (settings, collective) = (&trainer.params.settings, trainer.collective);
    let Binned { shard, targets, .. } = *rows;
    if settings.max_bin != rows.max_bin {
        let expected = format!("{}, with which the rows were binned", rows.max_bin);
        return Err(Error::BadParam {
            name: "max_bin",
            value: settings.max_bin.to_string(),
            expected,
        });
    }
    if collective.ranks() > 1 {
        let watched: Vec<_> = trainer.watched.iter().map(|(name, _)| name).collect();
        let shape = (targets.labels().ncols(), targets.weights().is_some());
        let plan = (settings.fingerprint(), rounds, trainer.patience, watched, shape);
        agree(&format!("{plan:?}"), collective)?;
    }

    let labels = targets.labels();
    let objective = settings.objective.as_ref().unwrap_or(&Objective::SquaredError);
    let objective = objective.completed(labels, collective)?;
    objective.check_labels(labels)?;
    let weights = loss_weights(targets, settings.scale_pos_weight);
    let weights = weights.as_deref();
    let intercepts =
        objective.intercepts(settings.base_score, labels, weights, shard.total_rows, collective)?;
    let grower = Grower::new(settings, &objective, &rows.schema, shard.total_rows, collective)?;

    let bin_watched = |(name, watched): &(String, &crate::Dataset<'_>)| {
        let checked = objective.check_labels(watched.targets().labels());
        let matrix = rows.bin_alike(trainer, watched);
        matrix.and_then(|matrix| checked.map(|()| matrix)).map_err(|error| in_set(name, error))
    };
    let matrices: Vec<_> = trainer.watched.iter().map(bin_watched).collect::<Result<_>>()?;
    let mut sets = Vec::new();
    for ((name, watched), matrix) in trainer.watched.iter().zip(&matrices) {
        let start = first_margins(watched.targets(), &intercepts).map_err(|e| in_set(name, e))?;
        sets.push(Watched { name, scorer: matrix.scorer(start)?, targets: watched.targets() });
    }
    let evaluation =
        Evaluation::new(sets, trainer.params.metrics(&objective), objective.metric_link());
    if trainer.patience.is_some() && evaluation.history.is_empty() {
        return Err(Error::NothingToWatch);
    }

    let label_columns: Vec<Cow<'_, [f32]>> = (labels.columns().into_iter())
        .map(|column| column.to_slice().map_or_else(|| column.to_vec().into(), Cow::from))
        .collect();
    let label_columns: Vec<&[f32]> = label_columns.iter().map(AsRef::as_ref).collect();
    let probes = shard.sample(PROBES);
    let learner = rows.matrix.learner(Job {
        start: first_margins(targets, &intercepts)?,
        labels: &label_columns,
        weights,
        first_row: shard.first_row,
        probes: &probes,
        rules: &grower.rules,
        collective,
    })?;

    let mut parts = ModelParts::new(rows.schema.clone(), objective.clone(), intercepts.clone());
    (parts.columns, parts.absent) = (rows.columns.clone(), rows.cuts.absent);
    let mut booster = Booster {
        settings,
        objective: &objective,
        outputs: intercepts.len(),
        cuts: &rows.cuts,
        grower: &grower,
        collective,
        learner,
        evaluation,
    };
    let mut stopping = trainer.patience.map(EarlyStopping::new);
    for index in 0..rounds {
        parts.rounds.push(booster.round(index)?);
        let history = &booster.evaluation.history;
        let stale = stopping.as_mut().zip(history.last()).is_some_and(|(s, c)| s.should_stop(c));
        let flow = trainer.on_round.as_mut().map(|callback| callback(&Round { index, history }));
        let mut breaks = [i64::from(flow.is_some_and(|flow| flow.is_break()))];
        collective.all_sum(&mut breaks)?;
        if stale || breaks[0] > 0 {
            break;
        }
    }
    let best_round = stopping.map(|stopping| stopping.best_round).filter(|_| rounds > 0);
    parts.rounds.truncate(best_round.map_or(rounds, |best| best + 1));
    Ok(Fit { model: Model::new(parts)?, history: booster.evaluation.history, best_round })
}

/// The base margins if there are any, else the intercepts in every row.
fn first_margins<'a>(
    targets: &'a Targets<'_>,
    intercepts: &'a [f32],
) -> Result<ArrayView2<'a, f32>> {
    use ndarray::ShapeBuilder;
    let (rows, expected) = (targets.labels().nrows(), intercepts.len());
    match targets.base_margins() {
        Some(margins) if margins.ncols() == expected => Ok(margins),
        Some(margins) => {
            Err(Error::Width { what: "base margins", expected, found: margins.ncols() })
        }
        None => Ok(ArrayView2::from_shape((rows, expected).strides((0, 1)), intercepts)
            .expect("a stride of zero repeats the one row")),
    }
}

/// What a round needs.
struct Booster<'a> {
    settings: &'a Settings,
    objective: &'a Objective,
    outputs: usize,
    cuts: &'a Cuts,
    grower: &'a Grower<'a>,
    collective: &'a dyn Collective,
    learner: Box<dyn Learner + 'a>,
    evaluation: Evaluation<'a>,
}

impl Booster<'_> {
    /// Grows one round's trees, adds them to all margins, and evaluates.
    fn round(&mut self, round: usize) -> Result<Vec<Tree>> {
        let round_key = Key::new(self.settings.seed).child(round as u64);
        let mut trees = Vec::new();
        for output in 0..self.outputs {
            let loss =
                self.objective.loss(output, self.settings).ok_or_else(|| Error::BadParam {
                    name: "objective",
                    value: self.objective.name().to_owned(),
                    expected: "an objective that looks at one row at a time".to_owned(),
                })?;
            let survey = self.learner.gradients(Gradients::Of(loss), output)?;
            let spread = Spread::new(survey, self.collective)?;
            if !spread.is_finite() {
                return Err(Error::Diverged { round });
            }
            for _ in 0..self.settings.num_parallel_tree {
                let key = round_key.child(trees.len() as u64);
                let grown = self.grower.grow(&mut *self.learner, &spread, key)?;
                self.learner.finish_tree(&grown.nodes, output)?;
                self.evaluation.add_tree(&grown.nodes, output)?;
                trees.push(grown.to_tree(output, self.cuts));
            }
        }
        self.evaluation.record(self.collective)?;
        Ok(trees)
    }
}
