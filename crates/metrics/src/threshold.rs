//! Choosing the probability from which a row is given the positive class.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use ndarray::aview2;

use crate::{Curve, Error, NamedMetric, Scored, Solo};

/// A threshold, or how to choose one. It parses from `0.2`, `f1`, `precision@0.8` or `recall@0.9`.
///
/// ```
/// use boskage_metrics::{Batch, Curves, Metric, Threshold};
///
/// let batch = Batch::new(&[0.4, 0.3, 0.1, 0.05], &[true, true, false, false]);
/// let curve = Curves::exact().of(&batch)?.remove(0);
/// assert_eq!("f1".parse::<Threshold>()?.choose(&curve), Some(0.2));
/// # Ok::<(), boskage_metrics::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Threshold {
    /// This probability.
    At(f32),
    /// The one at which this metric is best. If there are more than 2,000 candidates, an even grid
    /// of them is tried, and then every one near the best of the grid.
    Best(NamedMetric),
    /// The lowest that gives at least this precision.
    Precision(f64),
    /// The highest that gives at least this recall.
    Recall(f64),
}

/// The weight of the rows in each cell of the confusion matrix at one threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names are the usual ones")]
pub struct OperatingPoint {
    pub true_positives: f64,
    pub false_positives: f64,
    pub false_negatives: f64,
    pub true_negatives: f64,
}

impl OperatingPoint {
    /// The share of the flagged rows that are positive.
    pub fn precision(&self) -> f64 {
        self.true_positives / (self.true_positives + self.false_positives)
    }

    /// The share of the positive rows that are flagged.
    pub fn recall(&self) -> f64 {
        self.true_positives / (self.true_positives + self.false_negatives)
    }

    /// The share of all rows that are flagged.
    pub fn flagged(&self) -> f64 {
        let flagged = self.true_positives + self.false_positives;
        flagged / (flagged + self.false_negatives + self.true_negatives)
    }

    /// The value of a [metric of decisions](NamedMetric::counts_decisions). Others may give NaN.
    pub fn score(&self, metric: &NamedMetric) -> f64 {
        let (decisions, labels) = ([[1.0], [1.0], [0.0], [0.0]], [[1.0], [0.0], [1.0], [0.0]]);
        let cells =
            [self.true_positives, self.false_positives, self.false_negatives, self.true_negatives];
        let weights = cells.map(|weight| weight as f32);
        let rows = Scored::new(aview2(&decisions), aview2(&labels)).weights(&weights[..]);
        metric.evaluate(&rows, &Solo).unwrap_or(f64::NAN)
    }
}

impl Curve {
    /// The confusion matrix if the rows that score at least `threshold` are called positive.
    pub fn at(&self, threshold: f64) -> OperatingPoint {
        self.flagging(self.thresholds.partition_point(|&score| score >= threshold))
    }

    /// The same, if the rows with the highest `scores` distinct scores are called positive.
    fn flagging(&self, scores: usize) -> OperatingPoint {
        let split = |totals: &[f64]| {
            let flagged = totals[..scores].last().copied().unwrap_or(0.0);
            (flagged, totals.last().map_or(0.0, |all| all - flagged))
        };
        let (true_positives, false_negatives) = split(&self.true_positives);
        let (false_positives, true_negatives) = split(&self.false_positives);
        OperatingPoint { true_positives, false_positives, false_negatives, true_negatives }
    }
}

impl Threshold {
    /// The threshold for rows with this curve of probabilities; `None` if none meets the rule.
    pub fn choose(&self, curve: &Curve) -> Option<f32> {
        // A threshold that adds only negative rows is never the better one.
        let positives = |scores: usize| curve.flagging(scores).true_positives;
        let mut useful = (1..=curve.thresholds.len()).filter(|&n| positives(n) > positives(n - 1));
        let scores = match self {
            Self::At(threshold) => return Some(*threshold),
            Self::Precision(least) => useful.rfind(|&n| curve.flagging(n).precision() >= *least),
            Self::Recall(least) => useful.find(|&n| curve.flagging(n).recall() >= *least),
            Self::Best(metric) => {
                let sign = if metric.higher_is_better() { -1.0 } else { 1.0 };
                least_loss(&Vec::from_iter(useful), |n| sign * curve.flagging(n).score(metric))
            }
        }?;
        let below = curve.thresholds.get(scores).map_or(0.0, |&score| score as f32);
        Some(shortest_between(below, curve.thresholds[scores - 1] as f32))
    }
}

/// The candidate with the least loss that is not NaN, by a coarse search and then a fine one.
fn least_loss(candidates: &[usize], loss: impl Fn(usize) -> f64) -> Option<usize> {
    const GRID: usize = 2000;
    let search = |range: Range<usize>, step| {
        let losses = range.step_by(step).map(|at| (loss(candidates[at]), at));
        let best = losses.filter(|(loss, _)| !loss.is_nan()).min_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, at)| at)
    };
    let step = candidates.len().div_ceil(GRID).max(1);
    let coarse = search(0..candidates.len(), step)?;
    let near = coarse.saturating_sub(step)..(coarse + step).min(candidates.len());
    search(near, 1).map(|at| candidates[at])
}

/// A number of few digits near the middle, above `low` and not above `high`.
fn shortest_between(low: f32, high: f32) -> f32 {
    let middle = (low + high) / 2.0;
    let mut rounded = (1..8).filter_map(|digits| format!("{middle:.digits$e}").parse().ok());
    rounded.find(|&value| low < value && value <= high).unwrap_or(high)
}

impl NamedMetric {
    /// Whether it scores predicted classes, as `f1` does, and has no threshold in its name.
    pub fn counts_decisions(&self) -> bool {
        use NamedMetric::*;
        match self {
            Error { threshold } | Accuracy { threshold } => *threshold == 0.5,
            Precision { .. } | Recall { .. } | FBeta { .. } | Iou { .. } => true,
            _ => matches!(self, BalancedAccuracy | Mcc | Kappa),
        }
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let share = |text: &str| text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
        let lower = text.trim().to_lowercase();
        let parsed = match (lower.split_once('@'), lower.parse()) {
            (Some(("precision", least)), _) => share(least).map(Self::Precision),
            (Some(("recall", least)), _) => share(least).map(Self::Recall),
            // Alone, these are best where one row or every row is flagged.
            (_, Ok(NamedMetric::Precision { average: None })) => None,
            (_, Ok(NamedMetric::Recall { average: None })) => None,
            (_, Ok(metric)) => metric.counts_decisions().then_some(Self::Best(metric)),
            _ => share(&lower).map(|share| Self::At(share as f32)),
        };
        parsed.ok_or_else(|| Error::BadThreshold { text: text.to_owned() })
    }
}

impl fmt::Display for Threshold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(threshold) => write!(f, "{threshold}"),
            Self::Best(metric) => write!(f, "{metric}"),
            Self::Precision(least) => write!(f, "precision@{least}"),
            Self::Recall(least) => write!(f, "recall@{least}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Batch, Curves, Metric};

    #[test]
    fn each_rule_finds_its_threshold() {
        let scores = [0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.06, 0.02];
        let labels = [1, 0, 1, 1, 0, 0, 1, 0];
        let curve = Curves::exact().of(&Batch::new(&scores, &labels)).unwrap().remove(0);
        let chosen = |rule: &str| rule.parse::<Threshold>().unwrap().choose(&curve);
        let rules = ["f1", "f3", "precision@0.7", "precision@1", "recall@0.5", "error", "0.33"];
        assert_eq!(rules.map(chosen), [0.25, 0.04, 0.25, 0.8, 0.4, 0.25, 0.33].map(Some));
        assert_eq!((curve.at(0.3).precision(), curve.at(0.3).flagged()), (0.75, 0.5));
        for bad in ["1.5", "nan", "auc", "recall", "precision@2", ""] {
            assert!(bad.parse::<Threshold>().is_err(), "{bad}");
        }
    }

    #[test]
    fn many_separable_rows_are_split_in_the_gap_between_the_classes() {
        let positives = (0..4001).map(|row| (0.9 + f64::from(row) / 1e5, true));
        let (scores, labels): (Vec<_>, Vec<_>) = positives.chain([(0.1, false)]).unzip();
        let curve = Curves::exact().of(&Batch::new(&scores, &labels)).unwrap().remove(0);
        assert_eq!("f1".parse::<Threshold>().unwrap().choose(&curve), Some(0.5));
    }
}
