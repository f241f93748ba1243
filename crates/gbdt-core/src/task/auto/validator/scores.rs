//! All the reported scores of the chosen model or ensemble.

use super::super::average::merge;
use super::super::ensemble::Members;
use super::super::fit::in_valid;
use super::super::schedule::Schedule;
use super::super::trial::Attempt;
use super::{Fold, HeldOut, Validator};
use crate::task::calibration::FoldMargins;
use crate::task::evaluate::reported_metrics;
use crate::task::{FoldSample, Scores, Stage, TaskError, Validation};
use crate::{Error, Model};

impl Validator<'_> {
    /// The members' average as one model, as it was trained in this fold.
    pub(in crate::task::auto) fn model(
        &self,
        members: &Members,
        fold: usize,
    ) -> Result<Model, Error> {
        let models = members.iter().map(|(trial, weight)| (trial.models[fold].clone(), *weight));
        merge(models.collect(), self.params.seed())
    }

    pub(in crate::task::auto) fn validation(
        mut self,
        mut members: Members,
    ) -> Result<Validation, TaskError> {
        if !self.for_scoring.is_empty() {
            let fold = |division| Fold::new(HeldOut::OwnRows(division), self.task, &self.params);
            self.folds = self.for_scoring.drain(..).map(fold).collect::<Result<_, _>>()?;
            let (trials, weights): (Vec<_>, Vec<_>) = members.into_iter().unzip();
            let again = trials
                .into_iter()
                .map(|own| Attempt::new(own.config, Schedule::exactly(own.rounds)));
            members =
                self.try_all(again.collect(), Stage::Choosing)?.into_iter().zip(weights).collect();
        }
        for fold in &mut self.folds {
            fold.binned = Default::default();
            fold.fitted.retain(|_| false);
        }
        let mut folds = self.each(self.folds.len(), |fold, _| self.score(&members, fold))?;
        let margins = folds.iter_mut().map(|fold| std::mem::take(&mut fold.margins)).collect();
        Ok(Validation {
            rows: self.held_out_rows(),
            folds: folds.len(),
            scheme: self.scheme,
            scores: Scores::mean(folds.iter().map(|fold| &fold.scores)),
            baseline: Scores::mean(folds.iter().map(|fold| &fold.baseline)),
            sample: folds.into_iter().filter_map(|fold| fold.sample).collect(),
            history: members.remove(0).0.history,
            retrained: false,
            margins,
        })
    }

    fn score(&self, members: &Members, fold: usize) -> Result<FoldScores, Error> {
        let model = &self.model(members, fold)?;
        let (train, valid) = (&*self.training_rows(fold)?, &*self.scored_rows(fold)?);
        let (params, seed) = (&self.params, self.params.seed());
        let metrics = reported_metrics(model, params, self.plan.metrics);
        let margins = valid.margins(model).map_err(|error| in_valid(valid, error))?;
        let kept = match &self.folds[fold].held_out {
            HeldOut::OtherRows(_) => {
                FoldMargins::new(model, valid, 0..valid.own_rows(), &margins, self.plan)
            }
            HeldOut::OwnRows(rows) => {
                FoldMargins::new(model, self.task, rows.test(), &margins, self.plan)
            }
        }?;
        let scores = Scores::of(&metrics, margins, valid);
        let sample = |most: usize| {
            let most = most.div_ceil(self.folds.len());
            let rows = valid.sample(most, seed)?;
            let trained_on = train.sample(most, seed)?;
            Ok::<_, Error>(FoldSample { model: model.clone(), rows, trained_on })
        };
        Ok(FoldScores {
            margins: kept,
            scores: scores.map_err(|error| in_valid(valid, error))?,
            baseline: train.baseline_in(&metrics, valid, model, seed)?,
            sample: self.plan.sample.map(sample).transpose()?,
        })
    }
}

struct FoldScores {
    margins: FoldMargins,
    scores: Scores,
    baseline: Scores,
    sample: Option<FoldSample>,
}
