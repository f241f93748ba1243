//! How far stated confidence is from observed frequency.

use serde::{Deserialize, Serialize};

use crate::error::{mismatch_unless, require};
use crate::input::{Block, Domain, Domains, Width, argmax};
use crate::stored::{checked_serde, require_consistent};
use crate::tally::{WeightedMean, mean_of_defined};
use crate::{Batch, Error, Metric, Scores};

/// How the bins' gaps between confidence and frequency become one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    /// Their weighted mean: the expected calibration error.
    Mean,
    /// Their weighted root mean square.
    RootMeanSquare,
    /// The greatest.
    Max,
}

/// Calibration error over equal bins of confidence, in constant memory.
///
/// Confidence is the probability of class 1 for binary labels, and that of the predicted class
/// for several classes. A confidence on an edge falls in the lower bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Calibration {
    scores: Scores,
    norm: Norm,
    width: Option<Width>,
    /// The mean of confidence less outcome.
    bins: Vec<WeightedMean>,
}
checked_serde!(Calibration);

impl Calibration {
    /// A metric that has seen nothing.
    ///
    /// # Errors
    /// Unless there are from 1 to 65,536 bins.
    pub fn new(bins: usize, scores: Scores, norm: Norm) -> Result<Self, Error> {
        require((1..=1 << 16).contains(&bins), "the number of bins", bins, "from 1 to 65536")?;
        Ok(Self { scores, norm, width: None, bins: vec![WeightedMean::default(); bins] })
    }

    fn checked(self) -> Result<Self, Error> {
        require_consistent(!self.bins.is_empty()).map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        (self.scores, self.norm, self.bins.len()) == (other.scores, other.norm, other.bins.len())
            && Width::agree(self.width, other.width)
    }

    fn add(&mut self, block: &Block<'_>, buffer: &mut Vec<f64>) {
        let width = block.width;
        let probabilities = self.scores.probabilities(block.predictions, width, buffer);
        let rows = probabilities.chunks(width.predictions).zip(block.labels.chunks(width.labels));
        for (row, (probabilities, labels)) in rows.enumerate() {
            let mut add = |confidence: f64, outcome: f64| {
                let bin = ((confidence * self.bins.len() as f64).ceil() as usize).max(1) - 1;
                self.bins[bin].add(confidence - outcome, block.weight(row));
            };
            if width.is_paired() {
                probabilities.iter().zip(labels).for_each(|(&p, &label)| add(p, label));
            } else {
                let best = argmax(probabilities);
                add(probabilities[best], f64::from(best as f64 == labels[0]));
            }
        }
        self.width = Some(width);
    }
}

impl Metric for Calibration {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { width: None, bins: vec![WeightedMean::default(); self.bins.len()], ..*self }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows()? else { return Ok(()) };
        rows.width.require_classes()?;
        rows.width.require_same(self.width)?;
        let domains =
            Domains { predictions: self.scores.domain(), labels: Domain::labels_of(rows.width) };
        let start = || (self.fresh(), Vec::new());
        let parts = rows.fold(domains, start, |(part, buffer), block| {
            part.add(block, buffer);
            Ok(())
        })?;
        parts.iter().try_for_each(|(part, _)| self.merge(part))
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other))?;
        self.width = self.width.or(other.width);
        self.bins.iter_mut().zip(&other.bins).for_each(|(bin, other)| bin.merge(other));
        Ok(())
    }

    fn compute(&self) -> f64 {
        let gaps = self.bins.iter().map(|bin| (bin.value().abs(), bin.weight.value()));
        match self.norm {
            Norm::Mean => mean_of_defined(gaps),
            Norm::RootMeanSquare => mean_of_defined(gaps.map(|(gap, w)| (gap * gap, w))).sqrt(),
            Norm::Max => gaps.map(|(gap, _)| gap).fold(f64::NAN, f64::max),
        }
    }
}
