//! One fit of a recipe: from a task's rows to the trainer, and from its trees to a whole model.

use std::ops::ControlFlow;

use super::encoding::Encoding;
use super::pace::Pace;
use super::recipe::{Recipe, Seen};
use crate::task::{Plan, Progress, Stage, Task};
use crate::{Error, FeatureRef, Fit, Model, Params, Result, Trainer};

const VALID: &str = "valid";

pub(super) fn fit(
    recipe: &Recipe,
    plan: &Plan<'_>,
    pace: Pace,
    stage: Stage,
    train: &Task<'_>,
    valid: Option<&Task<'_>>,
) -> Result<Fit> {
    let params = recipe.params.ignoring(recipe.features(Seen::Never).map(FeatureRef::from));
    let encoding = match plan.continuing {
        Some(model) => Encoding::of_model(model, train, params.seed(), plan),
        None => Encoding::of_recipe(recipe, train, plan),
    };
    let Some(encoding) = encoding.map_err(|error| train.relocated(error))? else {
        return boost(&params, plan, pace, stage, train, valid);
    };
    let params = params.ignoring(encoding.replaced().map(FeatureRef::from));
    let rows = encoding.for_training(train).map_err(|error| train.relocated(error))?;
    let valid =
        valid.map(|valid| encoding.for_scoring(valid).map_err(|error| in_valid(valid, error)));
    let plain = plan.continuing.map(without_statistics).transpose()?;
    let plan = Plan { continuing: plain.as_ref(), ..*plan };
    let fit = boost(&params, &plan, pace, stage, &rows, valid.transpose()?.as_ref())?;
    drop(rows);
    let mut parts = fit.model.into_parts();
    parts.statistics = encoding.into_statistics();
    Ok(Fit { model: Model::new(parts)?, ..fit })
}

/// The model that takes the derived features as given.
fn without_statistics(model: &Model) -> Result<Model> {
    let mut parts = model.parts().clone();
    parts.statistics.clear();
    Ok(Model::new(parts)?)
}

fn boost(
    params: &Params,
    plan: &Plan<'_>,
    pace: Pace,
    stage: Stage,
    train: &Task<'_>,
    valid: Option<&Task<'_>>,
) -> Result<Fit> {
    let collective = plan.collective();
    let own_train = train.share(collective)?;
    let own_valid = valid.map(|valid| valid.share(collective)).transpose()?.flatten();
    let (train, valid) = (own_train.as_ref().unwrap_or(train), own_valid.as_ref().or(valid));

    let mut trainer = Trainer::new(params).collective(collective);
    trainer = plan.memory.cloned().into_iter().fold(trainer, Trainer::memory_limit);
    trainer = plan.checkpoint.into_iter().fold(trainer, Trainer::checkpoint);
    trainer = plan.device.into_iter().fold(trainer, Trainer::device);
    trainer = plan.continuing.into_iter().fold(trainer, Trainer::continuing);
    trainer = pace
        .patience
        .filter(|_| !pace.keeps_all)
        .into_iter()
        .fold(trainer, Trainer::early_stopping);
    if let Some(valid) = valid {
        trainer = trainer.watch(VALID, &valid.dataset);
    }
    let (on_round, rounds) = (plan.on_round, pace.patience.is_none().then_some(pace.rounds));
    trainer = trainer.on_round(move |&round| {
        on_round.inspect(|on_round| on_round(Progress { fold: None, stage, round, rounds }));
        let has_levelled =
            round.history.last().map_or(pace.keeps_all, |curve| pace.has_levelled(curve));
        if has_levelled { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    trainer.fit(&train.dataset, pace.rounds).map_err(|error| match (error, valid) {
        (Error::EvalSet { source, .. }, Some(valid)) => in_valid(valid, *source),
        (error, _) => train.relocated(error),
    })
}

pub(super) fn in_valid(valid: &Task<'_>, error: Error) -> Error {
    Error::EvalSet { name: VALID.to_owned(), source: valid.relocated(error).into() }
}
