//! Metrics of means, variances and covariances.
//!
//! The one-pass formula `n sum(ab) - sum(a) sum(b)` cancels badly in floats. Here every product
//! and sum in it is exact, so labels near 1e9 that vary by 1 lose nothing.

use boskage_tensor_core::ExactSum;
use boskage_tensor_core::simd::vectorised;
use serde::{Deserialize, Serialize};

use crate::error::mismatch_unless;
use crate::input::{Block, Domain, Domains, Width};
use crate::stored::{checked_serde, require_consistent};
use crate::tally::mean_of_defined;
use crate::{Batch, Error, Metric};

/// R², explained variance, Pearson's correlation or actual over expected, in constant memory.
///
/// Several label columns are scored apart and averaged. Against constant labels R² is negative
/// infinity, or NaN if the predictions are perfect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Moments {
    statistic: Statistic,
    columns: Vec<PairSums>,
}
checked_serde!(Moments);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Statistic {
    R2,
    ExplainedVariance,
    Pearson,
    ActualOverExpected,
}

impl Moments {
    /// The coefficient of determination: 1 - squared error / variance of the labels.
    pub fn r2() -> Self {
        Self { statistic: Statistic::R2, columns: Vec::new() }
    }

    /// 1 - variance of the errors / variance of the labels.
    pub fn explained_variance() -> Self {
        Self { statistic: Statistic::ExplainedVariance, columns: Vec::new() }
    }

    /// The linear correlation of predictions and labels.
    pub fn pearson() -> Self {
        Self { statistic: Statistic::Pearson, columns: Vec::new() }
    }

    /// The total of the labels over the total of the predictions.
    pub fn actual_over_expected() -> Self {
        Self { statistic: Statistic::ActualOverExpected, columns: Vec::new() }
    }

    fn checked(self) -> Result<Self, Error> {
        require_consistent(self.columns.iter().all(|sums| sums.weight.value() >= 0.0))
            .map(|()| self)
    }

    pub(crate) fn fits(&self, other: &Self) -> bool {
        self.statistic == other.statistic && Width::agree(self.width(), other.width())
    }

    fn width(&self) -> Option<Width> {
        let columns = self.columns.len();
        (columns > 0).then_some(Width { predictions: columns, labels: columns })
    }

    fn absorb(&mut self, columns: &[PairSums]) {
        self.columns.resize(self.columns.len().max(columns.len()), PairSums::default());
        self.columns.iter_mut().zip(columns).for_each(|(sums, other)| sums.merge(other));
    }
}

impl Metric for Moments {
    type Input<'a> = Batch<'a>;
    type Output = f64;

    fn fresh(&self) -> Self {
        Self { statistic: self.statistic, columns: Vec::new() }
    }

    fn update(&mut self, batch: &Batch<'_>) -> Result<(), Error> {
        let Some(rows) = batch.rows_for(self.statistic == Statistic::Pearson)? else {
            return Ok(());
        };
        rows.width.require_paired()?;
        rows.width.require_same(self.width())?;
        let domains = Domains { predictions: Domain::FINITE, labels: Domain::FINITE };
        let start = || vec![PairSums::default(); rows.width.labels];
        let parts = rows.fold(domains, start, |columns, block| {
            add_columns(columns, block);
            Ok(())
        })?;
        parts.iter().for_each(|columns| self.absorb(columns));
        Ok(())
    }

    fn merge(&mut self, other: &Self) -> Result<(), Error> {
        mismatch_unless(self.fits(other)).map(|()| self.absorb(&other.columns))
    }

    fn compute(&self) -> f64 {
        let score = |sums: &PairSums| match self.statistic {
            Statistic::R2 => sums.explained(&ExactSum::new()),
            Statistic::ExplainedVariance => sums.explained(&difference(&sums.y, &sums.p)),
            Statistic::Pearson => sums.correlation(),
            Statistic::ActualOverExpected => sums.y.value() / sums.p.value(),
        };
        mean_of_defined(self.columns.iter().map(|sums| (score(sums), 1.0)))
    }
}

fn add_columns(columns: &mut [PairSums], block: &Block<'_>) {
    if let [only] = columns {
        return only.add(block.predictions, block.labels, block.weights);
    }
    for (column, sums) in columns.iter_mut().enumerate() {
        let [p, y]: [Vec<f64>; 2] = [block.predictions, block.labels]
            .map(|cells| cells[column..].iter().step_by(block.width.labels).copied().collect());
        sums.add(&p, &y, block.weights);
    }
}

/// Weighted sums of predictions `p`, labels `y` and their products.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PairSums {
    weight: ExactSum,
    p: ExactSum,
    y: ExactSum,
    pp: ExactSum,
    py: ExactSum,
    yy: ExactSum,
}

impl PairSums {
    pub(crate) fn add(&mut self, p: &[f64], y: &[f64], weights: Option<&[f64]>) {
        let mut buffer = Vec::new();
        let Some(weights) = weights else {
            self.weight.add_count(p.len() as u64);
            return self.add_weighted([p, y], [p, y], &mut buffer);
        };
        self.weight.add_slice(weights);
        let mut wp = Vec::new();
        let mut wy = Vec::new();
        let wp = products(weights, p, &mut wp);
        let wy = products(weights, y, &mut wy);
        for (wp, wy) in wp.chunks(p.len()).zip(wy.chunks(p.len())) {
            self.add_weighted([wp, wy], [p, y], &mut buffer);
        }
    }

    pub(crate) fn correlation(&self) -> f64 {
        let p_spread = self.spread(&self.pp, &self.p, &self.p).sqrt();
        let y_spread = self.spread(&self.yy, &self.y, &self.y).sqrt();
        (self.spread(&self.py, &self.p, &self.y) / (p_spread * y_spread)).clamp(-1.0, 1.0)
    }

    fn add_weighted(&mut self, [wp, wy]: [&[f64]; 2], [p, y]: [&[f64]; 2], buffer: &mut Vec<f64>) {
        self.p.add_slice(wp);
        self.y.add_slice(wy);
        for (sum, left, right) in
            [(&mut self.pp, wp, p), (&mut self.py, wp, y), (&mut self.yy, wy, y)]
        {
            products(left, right, buffer).chunks(p.len()).for_each(|part| sum.add_slice(part));
        }
    }

    fn merge(&mut self, other: &Self) {
        self.weight.merge(&other.weight);
        self.p.merge(&other.p);
        self.y.merge(&other.y);
        self.pp.merge(&other.pp);
        self.py.merge(&other.py);
        self.yy.merge(&other.yy);
    }

    /// The explained share of the labels' variance. With `bias` the sum of the errors, this is the
    /// explained variance; with 0, it is R².
    fn explained(&self, bias: &ExactSum) -> f64 {
        let mut squared_error = difference(&self.yy, &self.py);
        squared_error.merge(&difference(&self.pp, &self.py));
        1.0 - self.spread(&squared_error, bias, bias) / self.spread(&self.yy, &self.y, &self.y)
    }

    /// The covariance of `a` and `b` times the squared total weight.
    fn spread(&self, ab: &ExactSum, a: &ExactSum, b: &ExactSum) -> f64 {
        difference(&product(&self.weight, ab), &product(a, b)).value()
    }
}

fn difference(left: &ExactSum, right: &ExactSum) -> ExactSum {
    let mut difference = left.clone();
    difference.subtract(right);
    difference
}

fn product(left: &ExactSum, right: &ExactSum) -> ExactSum {
    let (left, right) = (expansion(left), expansion(right));
    left.iter().flat_map(|&a| right.iter().flat_map(move |&b| two_product(a, b))).collect()
}

/// Floats that add up to the sum exactly.
fn expansion(sum: &ExactSum) -> Vec<f64> {
    let mut left = sum.clone();
    let mut parts = vec![sum.value()];
    while let Some(&part) = parts.last().filter(|part| part.is_finite() && **part != 0.0) {
        left.add(-part);
        parts.push(left.value());
    }
    parts
}

/// The rounded products, followed by their rounding errors.
fn products<'a>(left: &[f64], right: &[f64], buffer: &'a mut Vec<f64>) -> &'a [f64] {
    buffer.resize(2 * left.len(), 0.0);
    let (rounded, errors) = buffer.split_at_mut(left.len());
    vectorised(
        #[inline(always)]
        || {
            for (((rounded, error), &a), &b) in rounded.iter_mut().zip(errors).zip(left).zip(right)
            {
                [*rounded, *error] = two_product(a, b);
            }
        },
    );
    buffer
}

/// Dekker's exact product: halves of 26 bits multiply without rounding.
#[inline(always)]
fn two_product(a: f64, b: f64) -> [f64; 2] {
    const SPLITTER: f64 = ((1 << 27) + 1) as f64;
    let a_high = a * SPLITTER - (a * SPLITTER - a);
    let b_high = b * SPLITTER - (b * SPLITTER - b);
    let a_low = a - a_high;
    let b_low = b - b_high;
    let rounded = a * b;
    [rounded, (((a_high * b_high - rounded) + a_high * b_low) + a_low * b_high) + a_low * b_low]
}
