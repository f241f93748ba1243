//! The one boosting loop: steps a session until the rounds, early stopping or a callback end it.

use std::ops::ControlFlow;

use super::{BestSoFar, Binned, Curve, EvalSet, Session, Trainer, ranks};
use crate::{Error, Model, Result};

/// A finished training.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// With early stopping, it ends at the best round.
    pub model: Model,
    /// Each metric on each evaluation set, for every round that was run.
    pub history: Vec<Curve>,
    /// With early stopping, the best round, from 0.
    pub best_round: Option<usize>,
}

/// What a callback learns after a round.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Round<'a> {
    /// The round just finished, from 0.
    pub index: usize,
    /// The history so far.
    pub history: &'a [Curve],
}

impl Trainer<'_> {
    /// Runs at most `rounds` rounds. These evaluation sets take the place of the watched ones.
    pub(crate) fn boost(
        &mut self,
        rows: &Binned<'_>,
        eval_sets: &[EvalSet<'_>],
        rounds: usize,
    ) -> Result<Fit> {
        let (stopping, ranks) = (self.early_stopping, self.options.ranks());
        ranks::agree(&(rounds, stopping), ranks)?;
        let mut session = Session::new(self.params, rows, eval_sets, self.options.clone())?;
        if stopping.is_some() && session.history().is_empty() {
            return Err(Error::NothingToWatch);
        }
        let budget = rows.bins.budget.as_ref();
        let mut memory = budget.map(|budget| budget.watch(rounds, stopping.is_some()));
        let keeps_all = stopping.is_none_or(|stopping| stopping.keeps_all);
        let mut best = BestSoFar::default();
        let mut kept = session.snapshot();
        for index in 0..rounds {
            let trees = session.step_and_evaluate()?;
            if let Some(memory) = &mut memory {
                memory.after_round(trees)?;
            }
            let history = session.history();
            if let Some(watched) = history.last() {
                best.follow(watched);
            }
            if keeps_all || best.round == index {
                kept = session.snapshot();
            }
            let flow = match &mut self.on_round {
                Some(callback) => callback(&Round { index, history }),
                None => Ok(ControlFlow::Continue(())),
            };
            let breaks = flow.map_err(|source| Error::Callback { source })?.is_break();
            let has_levelled = stopping.is_some_and(|stopping| stopping.should_stop(&best));
            if ranks.any(breaks)? || has_levelled {
                break;
            }
        }
        let (model, history) = session.finish(&kept)?;
        let best_round = (stopping.is_some() && rounds > 0).then_some(best.round);
        Ok(Fit { model, history, best_round })
    }
}
