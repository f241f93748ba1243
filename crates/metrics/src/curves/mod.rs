//! ROC and precision-recall curves, and the areas under them.

mod area;
mod exact;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{mismatch_unless, require};
use crate::input::{Block, Domain, Domains, Rows, Width};
use crate::stored::{checked_serde, require_consistent};
use crate::tally::Tally;
use crate::{Batch, Error, Metric, Scores};
pub use area::Area;
pub(crate) use area::{Integral, Shape};
use exact::Column;

/// The most bins, over all columns: 1 GiB of counts.
const MAX_BINS: usize = 1 << 26;

/// The [`Curve`] of each column of predictions. With a score for each class, a column's positives
/// are the rows of its class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Curves {
    width: Option<Width>,
    store: Store,
}
checked_serde!(Curves);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Store {
    Exact(Vec<Column>),
    /// The tally holds, for each column and bin, the negatives and then the positives.
    Binned(Bins, Tally),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Bins {
    count: usize,
    scores: Scores,
}

impl Bins {
    fn cells(self, columns: usize) -> Result<usize, Error> {
        let valid = (1..=MAX_BINS / columns.max(1)).contains(&self.count);
        require(valid, "the number of bins", self.count, "from 1 to 2^26, over all columns")?;
        Ok(2 * self.count * columns)
    }

    fn locate(self, block: &Block<'_>, buffer: &mut Vec<f64>, cells: &mut Vec<u32>) {
        let columns = block.width.predictions;
        let probabilities = self.scores.probabilities(block.predictions, block.width, buffer);
        cells.clear();
        for (row, probabilities) in probabilities.chunks_exact(columns).enumerate() {
            cells.extend(probabilities.iter().enumerate().map(|(column, probability)| {
                let bin = ((probability * self.count as f64) as u32).min(self.count as u32 - 1);
                2 * ((column * self.count) as u32 + bin)
                    + u32::from(is_positive(block, row, column))
            }));
        }
    }
}

#[inline(always)]
fn is_positive(block: &Block<'_>, row: usize, column: usize) -> bool {
    if block.width.is_paired() {
        block.labels[row * block.width.labels + column] == 1.0
    } else {
        block.labels[row] == column as f64
    }
}

impl Curves {
    /// A point for every distinct score. Scores are only ranked, so they may be on any scale.
    /// Each is kept: 8 bytes, or 16 with a weight.
    pub fn exact() -> Self {
        Self { width: None, store: Store::Exact(Vec::new()) }
    }

    /// A point for each of `bins` equal ranges of probability, in constant memory.
    ///
    /// # Errors
    /// Unless there are from 1 to 2^26 bins.
    pub fn binned(bins: usize, scores: Scores) -> Result<Self, Error> {
        let store = Store::Binned(Bins { count: bins, scores }, Tally::default());
        Self { width: None, store }.checked()
    }

    fn checked(self) -> Result<Self, Error> {
        require_consistent(match &self.store {
            Store::Exact(columns) => columns.len() == self.columns(),
            Store::Binned(bins, tally) => tally.has_len(bins.cells(self.columns())?),
        })?;
        Ok(self)
    }

    fn columns(&self) -> usize {
        self.width.map_or(0, |width| width.predictions)
    }

    fn bins(&self) -> Option<Bins> {
        match self.store {
            Store::Exact(_) => None,
            Store::Binned(bins, _) => Some(bins),
        }
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.bins() == other.bins() && Width::agree(self.width, other.width)
    }

    /// Calls `visit(threshold, true positives, false positives)` as the threshold falls through
    /// the scores of some columns, pooled.
    fn walk(&self, columns: Range<usize>, mut visit: impl FnMut(f64, f64, f64)) {
        let (bins, tally) = match &self.store {
            Store::Exact(all) => return exact::walk(&all[columns], visit),
            Store::Binned(bins, tally) => (bins.count, tally),
        };
        let mut positives = 0.0;
        let mut negatives = 0.0;
        for bin in (0..bins).rev() {
            let [more_negatives, more_positives]: [f64; 2] = [0, 1].map(|side| {
                columns.clone().map(|column| tally.get(2 * (column * bins + bin) + side)).sum()
            });
            if more_positives + more_negatives > 0.0 {
                (positives, negatives) = (positives + more_positives, negatives + more_negatives);
                visit(bin as f64 / bins as f64, positives, negatives);
            }
        }
    }
}

fn count(tally: &mut Tally, bins: Bins, rows: &Rows<'_>, labels: Domain) -> Result<(), Error> {
    let domains = Domains { predictions: bins.scores.domain(), labels };
    tally.update(rows, domains, |block, buffer, cells| {
        bins.locate(block, buffer, cells);
        Ok(())
    })
}

impl Metric for Curves {
    type Input<'a> = Batch<'a>;
    type Output = Vec<Curve>;

    fn fresh(&self) -> Self {
        let binned = |bins| Self { width: None, store: Store::Binned(bins, Tally::default()) };
        self.bins().map_or_else(Self::exact, binned)
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows()? else { return Ok(()) };
        rows.width.require_classes()?;
        rows.width.require_same(self.width)?;
        let labels = Domain::labels_of(rows.width);
        match &mut self.store {
            Store::Exact(columns) => exact::keep(columns, &rows, labels)?,
            Store::Binned(bins, tally) if self.width.is_some() => {
                count(tally, *bins, &rows, labels)?
            }
            Store::Binned(bins, tally) => {
                let mut first = Tally::new(bins.cells(rows.width.predictions)?);
                count(&mut first, *bins, &rows, labels)?;
                *tally = first;
            }
        }
        self.width = Some(rows.width);
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other))?;
        match (&mut self.store, &other.store) {
            _ if self.width.is_none() => self.clone_from(other),
            (Store::Exact(ours), Store::Exact(theirs)) => exact::append(ours, theirs.clone()),
            (Store::Binned(_, ours), Store::Binned(_, theirs)) => ours.merge(theirs),
            _ => return Err(Error::Mismatch),
        }
        Ok(())
    }

    fn compute(&self) -> Vec<Curve> {
        let curve_of = |column| {
            let mut curve = Curve::default();
            self.walk(column..column + 1, |threshold, positives, negatives| {
                curve.thresholds.push(threshold);
                curve.true_positives.push(positives);
                curve.false_positives.push(negatives);
            });
            curve
        };
        (0..self.columns()).map(curve_of).collect()
    }
}

/// A classifier's true and false positives at each threshold, from the highest down.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Curve {
    /// The distinct scores, or the lower edges of the bins that hold any, from the greatest.
    pub thresholds: Vec<f64>,
    /// The weight of the positive rows that score at least each threshold.
    pub true_positives: Vec<f64>,
    /// The same for negative rows.
    pub false_positives: Vec<f64>,
}

impl Curve {
    /// (false positive rate, true positive rate): (0, 0), and then a point for each threshold.
    pub fn roc(&self) -> Vec<(f64, f64)> {
        let rates = shares(&self.false_positives).zip(shares(&self.true_positives));
        std::iter::once((0.0, 0.0)).chain(rates).collect()
    }

    /// (recall, precision): (0, 1), and then a point for each threshold.
    pub fn precision_recall(&self) -> Vec<(f64, f64)> {
        let found = self.true_positives.iter().zip(&self.false_positives);
        let precisions = found.map(|(right, wrong)| right / (right + wrong));
        std::iter::once((0.0, 1.0)).chain(shares(&self.true_positives).zip(precisions)).collect()
    }
}

fn shares(running_totals: &[f64]) -> impl Iterator<Item = f64> {
    running_totals.iter().map(|total| total / running_totals[running_totals.len() - 1])
}
