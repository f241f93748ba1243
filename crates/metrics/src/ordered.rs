//! Metrics of the order of all rows, other than curves.
//!
//! Rows are sorted by all their words before anything is added, so sums are taken in one order
//! whatever order the rows came in.

use boskage_tensor_core::math::{ln, ln_1p};
use serde::{Deserialize, Serialize};

use crate::error::{mismatch_unless, require};
use crate::input::{Domain, Domains, Width};
use crate::moments::PairSums;
use crate::sort::{key_of, score_of, sorted};
use crate::stored::checked_serde;
use crate::tally::WeightedMean;
use crate::{Batch, Error, Metric};

/// The keys of a prediction and its label, and the bits of its weight.
type Row = [u64; 3];

/// Spearman's correlation, the Gini coefficient, Cox's partial likelihood or the approximate median
/// significance.
///
/// These depend on how all the rows rank, so each row is kept, in 24 bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Ordered {
    statistic: Statistic,
    rows: Vec<Row>,
}
checked_serde!(Ordered);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Statistic {
    Spearman,
    Cox,
    Ams { fraction: f64 },
    Gini,
}

impl Ordered {
    /// The correlation of ranks. Ties share their middle rank, and a weight acts as repetition.
    pub fn spearman() -> Self {
        Self { statistic: Statistic::Spearman, rows: Vec::new() }
    }

    /// The normalised Gini coefficient: the area between the diagonal and the Lorenz curve of the
    /// labels in the order of the predictions, over that area in their own order. For two classes
    /// it is `2 * AUC - 1`.
    pub fn gini() -> Self {
        Self { statistic: Statistic::Gini, rows: Vec::new() }
    }

    /// The negative log partial likelihood per event, with Breslow's ties. A prediction is a
    /// hazard ratio, and a label is a time that is negative if censored.
    pub fn cox() -> Self {
        Self { statistic: Statistic::Cox, rows: Vec::new() }
    }

    /// The approximate median significance, with a regulariser of 10, of selecting the
    /// best-scored `fraction` of the rows. At 0 or 1 it is that of the best threshold.
    ///
    /// # Errors
    /// Unless the fraction is from 0 to 1.
    pub fn ams(fraction: f64) -> Result<Self, Error> {
        Self { statistic: Statistic::Ams { fraction }, rows: Vec::new() }.checked()
    }

    fn checked(self) -> Result<Self, Error> {
        if let Statistic::Ams { fraction } = self.statistic {
            require((0.0..=1.0).contains(&fraction), "the fraction", fraction, "from 0 to 1")?;
        }
        Ok(self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.statistic == other.statistic
    }
}

impl Metric for Ordered {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { statistic: self.statistic, rows: Vec::new() }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows_for(self.statistic == Statistic::Spearman)? else {
            return Ok(());
        };
        rows.width.require(rows.width == Width::SINGLE, "one of each")?;
        let (predictions, labels) = match self.statistic {
            Statistic::Spearman | Statistic::Gini => (Domain::ANY, Domain::FINITE),
            Statistic::Cox => (Domain::UP_TO_INFINITY, Domain::FINITE),
            Statistic::Ams { .. } => (Domain::ANY, Domain::classes(2)),
        };
        let parts = rows.fold(Domains { predictions, labels }, Vec::new, |part, block| {
            let pairs = block.predictions.iter().zip(block.labels).enumerate();
            let present = pairs.filter(|&(row, _)| block.weight(row) > 0.0);
            part.extend(
                present.map(|(row, (&p, &y))| [key_of(p), key_of(y), block.weight(row).to_bits()]),
            );
            Ok(())
        })?;
        parts.iter().for_each(|part| self.rows.extend(part));
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other)).map(|()| self.rows.extend(&other.rows))
    }

    fn compute(&self) -> f64 {
        match self.statistic {
            Statistic::Spearman => spearman(&self.rows),
            Statistic::Gini => gini(&self.rows),
            Statistic::Cox => cox(&self.rows),
            Statistic::Ams { fraction } => ams(&self.rows, fraction),
        }
    }
}

fn weight(row: &Row) -> f64 {
    f64::from_bits(row[2])
}

fn spearman(rows: &[Row]) -> f64 {
    let ranks = rank_and_swap(&rank_and_swap(rows));
    let mut sums = PairSums::default();
    for rows in ranks.chunks(512) {
        let [p, y, weights]: [Vec<f64>; 3] =
            [0, 1, 2].map(|word| rows.iter().map(|row| f64::from_bits(row[word])).collect());
        sums.add(&p, &y, Some(&weights));
    }
    sums.correlation()
}

/// Replaces the first word by the bits of its rank, and swaps it with the second.
fn rank_and_swap(rows: &[Row]) -> Vec<Row> {
    let mut rows = sorted(&[rows]);
    let mut before = 0.0;
    for tied in rows.chunk_by_mut(|a, b| a[0] == b[0]) {
        let size: f64 = tied.iter().map(weight).sum();
        let rank: f64 = before + 0.5 * size;
        tied.iter_mut().for_each(|row| *row = [row[1], rank.to_bits(), row[2]]);
        before += size;
    }
    rows
}

fn gini(rows: &[Row]) -> f64 {
    let all: f64 = sorted(&[rows]).iter().map(weight).sum();
    // A row of `rank_and_swap` is its label's key, its rank and its weight.
    let area = |rows: &[Row]| {
        let term =
            |row: &Row| weight(row) * score_of(row[0]) * (all / 2.0 - f64::from_bits(row[1]));
        rank_and_swap(rows).iter().map(term).sum::<f64>()
    };
    let by_label = Vec::from_iter(rows.iter().map(|&[_, label, weight]| [label, label, weight]));
    // Adding 0 turns -0 into 0.
    area(rows) / area(&by_label) + 0.0
}

fn cox(rows: &[Row]) -> f64 {
    // A ratio that underflowed or overflowed as an `f32` must not turn the loss into NaN.
    let hazard = |key| score_of(key).clamp(1e-150, 1e150);
    let by_time: Vec<[u64; 4]> = rows
        .iter()
        .map(|&[prediction, label, weight]| {
            [key_of(score_of(label).abs()), label, prediction, weight]
        })
        .collect();
    let mut at_risk = 0.0;
    let mut loss = WeightedMean::default();
    for tied in sorted(&[&by_time]).chunk_by(|a, b| a[0] == b[0]) {
        at_risk += tied.iter().map(|row| hazard(row[2]) * f64::from_bits(row[3])).sum::<f64>();
        for event in tied.iter().filter(|row| score_of(row[1]) > 0.0) {
            loss.add(ln(at_risk / hazard(event[2])), f64::from_bits(event[3]));
        }
    }
    loss.value()
}

fn ams(rows: &[Row], fraction: f64) -> f64 {
    const REGULARISER: f64 = 10.0;
    let significance = |signal: f64, background: f64| {
        let background = background + REGULARISER;
        (2.0 * ((signal + background) * ln_1p(signal / background) - signal)).max(0.0).sqrt()
    };
    let selected = (fraction * rows.len() as f64) as usize;
    let searches = selected == 0 || selected == rows.len();
    let mut remaining = if searches { rows.len() } else { selected };
    let mut signal = 0.0;
    let mut background = 0.0;
    let mut best = f64::NAN;
    for tied in sorted(&[rows]).chunk_by(|a, b| a[0] == b[0]) {
        // Tied rows that straddle the cut each count by the same fraction.
        let taken = remaining.min(tied.len());
        let share = taken as f64 / tied.len() as f64;
        for row in tied {
            let side = if score_of(row[1]) == 1.0 { &mut signal } else { &mut background };
            *side += share * weight(row);
        }
        remaining -= taken;
        if searches || remaining == 0 {
            best = best.max(significance(signal, background));
        }
        if remaining == 0 {
            break;
        }
    }
    best
}
