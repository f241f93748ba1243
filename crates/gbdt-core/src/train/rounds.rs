//! The boosting loop, and what it sets up first.

use std::borrow::Cow;

use ndarray::{ArrayView2, CowArray, Ix2, ShapeBuilder};

use super::booster::Booster;
use super::checkpoint::Recorder;
use super::dropout::{Dropout, fold_weights};
use super::evaluation::{EarlyStopping, Evaluation, Watched, in_set};
use super::refit::Refit;
use super::{Binned, Fit, Round, Trainer, ranks};
use crate::device::{Job, Matrix};
use crate::grow::{Grower, PROBES};
use crate::model::ModelParts;
use crate::objective::{Rows, Source, Weights};
use crate::parallel::ThreadTuner;
use crate::{Dataset, Error, Model, Objective, Result, Targets, objective};

/// Sets up the objective, the device and the evaluation sets, and runs the rounds.
pub(super) fn boost(trainer: &mut Trainer<'_>, binned: &Binned<'_>, rounds: usize) -> Result<Fit> {
    let (settings, collective) = (&trainer.params.settings, trainer.collective);
    let Binned { shard, targets, .. } = *binned;
    check_plan(trainer, binned, rounds)?;
    let objective = choose_objective(trainer, binned)?;

    let labels: Vec<Cow<'_, [f32]>> = (0..targets.labels().ncols())
        .map(|column| targets.labels().index_axis_move(ndarray::Axis(1), column))
        .map(|column| column.to_slice().map_or_else(|| column.to_vec().into(), Cow::from))
        .collect();
    let labels: Vec<&[f32]> = labels.iter().map(AsRef::as_ref).collect();
    let weights = Weights::new(targets, settings.scale_pos_weight);
    let rows = Rows { targets, labels: &labels, weights: &weights, shard, collective };
    let parts = first_parts(trainer, binned, &objective, rows)?;
    let outputs = parts.intercepts.len();

    let mut grower =
        Grower::new(settings, &objective, &binned.schema, shard.total_rows, collective)?;
    grower.steps_read_disk = ranks::sum(binned.matrix.is_on_disk().into(), collective)? > 0;
    let source = Source::new(&objective, trainer.objective, outputs, settings, rows)?;
    let refit = match trainer.objective {
        None => Refit::new(&objective, outputs, settings, &grower.rules.directions, rows)?,
        Some(_) => None,
    };

    let bin_watched = |(name, watched): &(String, &Dataset<'_>)| {
        let checked = objective::check_labels(&objective, watched.targets().labels(), settings);
        let matrix = binned.bin_alike(trainer, watched);
        matrix.and_then(|matrix| checked.map(|()| matrix)).map_err(|error| in_set(name, error))
    };
    let matrices: Vec<_> = trainer.watched.iter().map(bin_watched).collect::<Result<_>>()?;
    let evaluation = evaluation(trainer, binned, &parts, &matrices)?;

    let (intercepts, probes) = (parts.intercepts.clone(), shard.sample(PROBES));
    let start = match &binned.earlier {
        Some(earlier) => earlier.margins.view(),
        None => first_margins(targets, &intercepts)?,
    };
    let learner = binned.matrix.learner(Job {
        start,
        labels: &labels,
        weights: weights.of(0),
        first_row: shard.first_row,
        probes: &probes,
        rules: &grower.rules,
        collective,
    })?;
    let twins = (1..outputs.min(rayon::current_num_threads())).map(|_| learner.twin());
    let twins = twins.map_while(Result::transpose).collect::<Result<_>>()?;
    let booster = Booster {
        settings,
        outputs,
        rows: binned,
        grower: &grower,
        collective,
        source,
        refit,
        dropout: Dropout::new(settings),
        learner,
        twins,
        evaluation,
    };
    let recorder = Recorder::new(trainer, binned, &parts)?;
    run(trainer, booster, recorder, parts, rounds)
}

/// Adds rounds to `parts` until there are enough, or the callback or early stopping ends it.
fn run(
    trainer: &mut Trainer<'_>,
    mut booster: Booster<'_>,
    mut recorder: Option<Recorder<'_>>,
    mut parts: ModelParts,
    rounds: usize,
) -> Result<Fit> {
    let first = parts.rounds.len();
    let mut stopping = trainer.patience.map(EarlyStopping::new);
    // Later rounds reweigh the trees of the best one.
    let mut kept_weights = Vec::new();
    let mut watch =
        booster.rows.budget.as_ref().map(|budget| budget.watch(rounds, stopping.is_some()));
    let mut staffing = ThreadTuner::default();
    for index in 0..rounds {
        parts.rounds.push(staffing.round(|| match &mut recorder {
            Some(recorder) => recorder.round(&mut booster, first + index),
            None => booster.round(first + index, None),
        })?);
        if let Some(watch) = &mut watch {
            watch.after_round(&parts.rounds[first + index])?;
        }
        let history = &booster.evaluation.history;
        let stale = stopping.as_mut().zip(history.last()).is_some_and(|(s, c)| s.should_stop(c));
        let is_kept = stopping.as_ref().is_none_or(|stopping| stopping.best_round == index);
        if let Some(dropout) = booster.dropout.as_ref().filter(|_| is_kept) {
            kept_weights.clone_from(&dropout.weights);
        }
        let flow = trainer.on_round.as_mut().map(|callback| callback(&Round { index, history }));
        let mut breaks = [i64::from(flow.is_some_and(|flow| flow.is_break()))];
        trainer.collective.all_sum(&mut breaks)?;
        if stale || breaks[0] > 0 {
            break;
        }
    }
    let best_round = stopping.map(|stopping| stopping.best_round).filter(|_| rounds > 0);
    parts.rounds.truncate(best_round.map_or(usize::MAX, |best| first + best + 1));
    fold_weights(&mut parts.rounds[first..], &kept_weights);
    Ok(Fit { model: Model::new(parts)?, history: booster.evaluation.history, best_round })
}

/// Refuses a training that the rows were not binned for, or that another rank sees differently.
fn check_plan(trainer: &Trainer<'_>, binned: &Binned<'_>, rounds: usize) -> Result<()> {
    let (settings, targets) = (&trainer.params.settings, binned.targets);
    if settings.max_bin != binned.max_bin {
        let value = settings.max_bin.to_string();
        let expected = format!("{}, with which the rows were binned", binned.max_bin);
        return Err(Error::BadParam { name: "max_bin", value, expected });
    }
    if trainer.earlier != binned.earlier.as_ref().map(|earlier| &earlier.given) {
        let reason = "the rows were binned for another; name it before binning too".to_owned();
        return Err(Error::CannotContinue { reason });
    }
    if trainer.collective.ranks() == 1 {
        return Ok(());
    }
    let watched: Vec<_> = trainer.watched.iter().map(|(name, _)| name).collect();
    let shape = (targets.labels().ncols(), targets.weights().is_some());
    let own = (trainer.objective.is_some(), trainer.metrics.len());
    let earlier = trainer.earlier.map(|model| crc32fast::hash(&model.to_bytes()));
    let plan = (settings.fingerprint(), rounds, trainer.patience, watched, shape, own, earlier);
    ranks::agree(&plan, trainer.collective)
}

/// The objective in full, with the labels checked against it.
fn choose_objective(trainer: &Trainer<'_>, binned: &Binned<'_>) -> Result<Objective> {
    let (settings, labels) = (&trainer.params.settings, binned.targets.labels());
    let objective = match (&settings.objective, trainer.earlier.map(Model::objective)) {
        (None, Some(earlier))
        | (Some(Objective::Softmax { classes: 0 }), Some(earlier @ Objective::Softmax { .. })) => {
            earlier
        }
        (Some(asked), _) => asked,
        (None, None) if trainer.objective.is_some() => &Objective::Custom,
        (None, None) => &Objective::SquaredError,
    };
    let objective =
        objective::completed(&settings.applied_to(objective)?, labels, trainer.collective)?;
    objective::check_labels(&objective, labels, settings)?;
    Ok(objective)
}

/// The model before this training's first round.
fn first_parts(
    trainer: &Trainer<'_>,
    binned: &Binned<'_>,
    objective: &Objective,
    rows: Rows<'_>,
) -> Result<ModelParts> {
    let settings = &trainer.params.settings;
    let outputs = match trainer.objective.filter(|_| *objective == Objective::Custom) {
        Some(custom) => custom.outputs(rows.labels.len()).max(1),
        None => objective::outputs(objective, rows.labels.len()),
    };
    settings.check_targets(outputs)?;
    let base_score = settings.fixed_base_score();
    let intercepts = objective::intercepts(objective, outputs, base_score, rows)?;
    if let Some(earlier) = &binned.earlier {
        return earlier.parts(objective, &intercepts, base_score.is_some());
    }
    let mut parts = ModelParts::new(binned.schema.clone(), objective.clone(), intercepts);
    (parts.columns, parts.absent) = (binned.columns.clone(), binned.cuts.absent);
    Ok(parts)
}

/// Starts following the watched sets, whose bins are `matrices`.
fn evaluation<'a, 't: 'a>(
    trainer: &Trainer<'t>,
    binned: &Binned<'_>,
    parts: &ModelParts,
    matrices: &'a [Box<dyn Matrix>],
) -> Result<Evaluation<'a>> {
    let mut sets = Vec::new();
    for ((name, watched), matrix) in trainer.watched.iter().zip(matrices) {
        let (watched, targets) = (*watched, watched.targets());
        let start: Result<CowArray<'_, f32, Ix2>> = match &binned.earlier {
            Some(earlier) => watched.margins(&earlier.model).map(Into::into),
            None => first_margins(targets, &parts.intercepts).map(Into::into),
        };
        let scorer = matrix.scorer(start.map_err(|error| in_set(name, error))?.view())?;
        sets.push(Watched { name: name.clone(), scorer, targets });
    }
    let (named, objective) = (trainer.params.metrics(&parts.objective), parts.objective.clone());
    let evaluation = Evaluation::new(sets, named, trainer.metrics.clone(), objective);
    if trainer.patience.is_some() && evaluation.history.is_empty() {
        return Err(Error::NothingToWatch);
    }
    Ok(evaluation)
}

/// The base margins if there are any, else the intercepts in every row.
fn first_margins<'a>(
    targets: &'a Targets<'_>,
    intercepts: &'a [f32],
) -> Result<ArrayView2<'a, f32>> {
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
