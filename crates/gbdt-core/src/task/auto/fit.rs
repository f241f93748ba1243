//! One fit of a recipe: from a task's rows to the trainer, and from its trees to a whole model.

use std::ops::ControlFlow;

use super::encoding::Encoding;
use super::pace::Pace;
use super::recipe::{Recipe, Seen};
use crate::task::{Plan, Progress, Stage, Task};
use crate::{Error, FeatureRef, Fit, Model, Params, Result, Trainer};

const VALID: &str = "valid";

#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub(super) plan: Plan<'a>,
    pub(super) pace: Pace,
    pub(super) stage: Stage,
}

impl Run<'_> {
    pub(super) fn fit(
        self,
        recipe: &Recipe,
        train: &Task<'_>,
        valid: Option<&Task<'_>>,
    ) -> Result<Fit> {
        let params = recipe.params.ignoring(recipe.features(Seen::Never).map(FeatureRef::from));
        let encoding = match self.plan.continuing {
            Some(model) => Encoding::of_model(model, train, params.seed(), &self.plan),
            None => Encoding::of_recipe(recipe, train, &self.plan),
        };
        let Some(encoding) = encoding.map_err(|error| train.relocated(error))? else {
            return self.boost(&params, train, valid);
        };
        let params = params.ignoring(encoding.replaced().map(FeatureRef::from));
        let rows = encoding.for_training(train).map_err(|error| train.relocated(error))?;
        let valid =
            valid.map(|valid| encoding.for_scoring(valid).map_err(|error| in_valid(valid, error)));
        let plain = self.plan.continuing.map(without_statistics).transpose()?;
        let run = Run { plan: Plan { continuing: plain.as_ref(), ..self.plan }, ..self };
        let fit = run.boost(&params, &rows, valid.transpose()?.as_ref())?;
        drop(rows);
        let mut parts = fit.model.into_parts();
        parts.statistics = encoding.into_statistics();
        Ok(Fit { model: Model::new(parts)?, ..fit })
    }

    fn boost(self, params: &Params, train: &Task<'_>, valid: Option<&Task<'_>>) -> Result<Fit> {
        let Self { plan, pace, stage } = self;
        let collective = plan.collective();
        let own_train = train.share(collective)?;
        let own_valid = valid.map(|valid| valid.share(collective)).transpose()?.flatten();
        let (train, valid) = (own_train.as_ref().unwrap_or(train), own_valid.as_ref().or(valid));

        let mut trainer = Trainer::new(params).collective(collective);
        trainer = plan.memory.cloned().into_iter().fold(trainer, Trainer::memory_limit);
        trainer = plan.checkpoint.into_iter().fold(trainer, Trainer::checkpoint);
        trainer = plan.device.into_iter().fold(trainer, Trainer::device);
        trainer = plan.continuing.into_iter().fold(trainer, Trainer::continuing);
        if let Some(patience) = pace.patience.filter(|_| !pace.keeps_all) {
            trainer = trainer.early_stopping(patience);
        }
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
}

/// The model that takes the derived features as given.
fn without_statistics(model: &Model) -> Result<Model> {
    let mut parts = model.parts().clone();
    parts.statistics.clear();
    Ok(Model::new(parts)?)
}

pub(super) fn in_valid(valid: &Task<'_>, error: Error) -> Error {
    Error::EvalSet { name: VALID.to_owned(), source: valid.relocated(error).into() }
}
