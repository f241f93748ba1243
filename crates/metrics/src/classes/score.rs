//! One number from a [`Report`](crate::Report), as a metric of its own.

use serde::{Deserialize, Serialize};

use crate::error::{mismatch_unless, require};
use crate::stored::checked_serde;
use crate::tally::mean_of_defined;
use crate::{Batch, ClassReport, Error, Metric, Task};

/// How the scores of several classes or labels become one. A binary task has one score, which
/// `Micro`, `Macro`, `Weighted` and `Class(0)` all give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Average {
    /// Pools the classes' counts, and scores them once.
    Micro,
    /// The plain mean.
    Macro,
    /// The mean weighted by how often each class is the true one.
    Weighted,
    /// No average: the score at this position. NaN if there is none.
    Class(usize),
}

impl Average {
    /// Combines each class's score and support. Pooling, for `Micro`, is up to the caller.
    pub(crate) fn combine(self, mut scores: impl ExactSizeIterator<Item = (f64, f64)>) -> f64 {
        match self {
            Self::Class(class) => scores.nth(class).map_or(f64::NAN, |(score, _)| score),
            _ if scores.len() == 1 => Self::Class(0).combine(scores),
            Self::Weighted => mean_of_defined(scores),
            Self::Micro | Self::Macro => mean_of_defined(scores.map(|(score, _)| (score, 1.0))),
        }
    }
}

/// Names the [`Report`](crate::Report) method of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "the methods define them")]
pub enum Score {
    Accuracy,
    BalancedAccuracy,
    Precision(Average),
    Recall(Average),
    F1(Average),
    FBeta(f64, Average),
    Dice(Average),
    Iou(Average),
    Mcc,
    Kappa,
}

/// One score of a classifier's decisions, such as F1. For several, a [`ClassReport`] counts once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ClassScore {
    score: Score,
    report: ClassReport,
}
checked_serde!(ClassScore);

impl ClassScore {
    /// A metric that has seen nothing.
    ///
    /// # Errors
    /// When the task's settings are out of range, or beta is negative or not finite.
    pub fn new(task: Task, score: Score) -> Result<Self, Error> {
        Self { score, report: ClassReport::new(task)? }.checked()
    }

    fn checked(self) -> Result<Self, Error> {
        if let Score::FBeta(beta, _) = self.score {
            require(beta.is_finite() && beta >= 0.0, "beta", beta, "finite and not negative")?;
        }
        Ok(self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.score == other.score && self.report.fits(&other.report)
    }
}

impl Metric for ClassScore {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { score: self.score, report: self.report.fresh() }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        self.report.update(batch)
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other))?;
        self.report.merge(&other.report)
    }

    fn compute(&self) -> f64 {
        let report = self.report.compute();
        match self.score {
            Score::Accuracy => report.accuracy(),
            Score::BalancedAccuracy => report.balanced_accuracy(),
            Score::Precision(average) => report.precision(average),
            Score::Recall(average) => report.recall(average),
            Score::F1(average) => report.f1(average),
            Score::FBeta(beta, average) => report.f_beta(beta, average),
            Score::Dice(average) => report.dice(average),
            Score::Iou(average) => report.iou(average),
            Score::Mcc => report.mcc(),
            Score::Kappa => report.kappa(),
        }
    }
}
