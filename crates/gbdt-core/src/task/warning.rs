//! What a user should know before trusting a trained model.

use std::fmt;

use serde::Serialize;

use super::Validation;

/// Choosing the best round of a model that has learnt nothing gains about this share of the loss,
/// divided by the number of held-out rows.
const GAIN_BY_LUCK: f64 = 2.0;

/// A reason to doubt a model; see [`Trained::warnings`](super::Trained::warnings).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// On held-out rows it does not beat the best constant prediction.
    NoBetterThanConstant {
        /// The metric that guided training.
        metric: String,
        /// The model's score.
        score: f64,
        /// The constant's.
        baseline: f64,
    },
    /// The labels at the very latest times differ sharply from those before, so the model
    /// forecasts from the earlier level.
    UnusualEnd {
        /// The time column.
        column: String,
    },
}

impl Warning {
    /// The warning for a score on this many held-out rows, unless it clearly beats the constant's.
    pub(super) fn of_score(
        metric: String,
        score: f64,
        baseline: f64,
        higher_is_better: bool,
        rows: usize,
    ) -> Option<Self> {
        let gain = if higher_is_better { score - baseline } else { baseline - score };
        let is_no_better = gain <= GAIN_BY_LUCK / rows as f64 * baseline.abs();
        is_no_better.then_some(Self::NoBetterThanConstant { metric, score, baseline })
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoBetterThanConstant { metric, .. } => write!(
                f,
                "on held-out rows the model is no better than a constant prediction, by {metric}; \
                 check the label, or add features that bear on it"
            ),
            Self::UnusualEnd { column } => write!(
                f,
                "the labels at the latest values of {column:?} differ sharply from those before, as \
                 on a holiday, so forecasts start from the earlier level; if the change will last, \
                 train again once more rows show it"
            ),
        }
    }
}

impl Validation {
    /// The position among the scores of the metric that guided training. Without one, the first is
    /// the objective's own.
    pub(super) fn guiding_score(&self) -> usize {
        let watched = self.history.last().map(|curve| &curve.metric);
        // A curve's name lacks the values that the metric takes from the objective.
        let is_watched = |(name, _): &(String, f64)| {
            watched
                .is_some_and(|watched| name == watched || name.starts_with(&format!("{watched}@")))
        };
        self.scores.0.iter().rposition(is_watched).unwrap_or(0)
    }

    pub(super) fn warnings(&self) -> Vec<Warning> {
        let at = self.guiding_score();
        let (Some((metric, score)), Some((_, baseline))) =
            (self.scores.0.get(at).cloned(), self.baseline.0.get(at).cloned())
        else {
            return Vec::new();
        };
        let higher_is_better = self.history.last().is_some_and(|curve| curve.higher_is_better);
        Vec::from_iter(Warning::of_score(metric, score, baseline, higher_is_better, self.rows))
    }
}
