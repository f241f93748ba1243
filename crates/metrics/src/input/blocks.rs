//! The walk over a batch: in parallel when it is large, a checked block at a time.

use std::borrow::Cow;
use std::ops::Range;

use rayon::prelude::*;

use super::values::BLOCK_CELLS;
use super::{Domain, Domains, Values, Width};
use crate::Error;

/// The fewest cells that are worth waking another thread for.
const TASK_CELLS: usize = 1 << 14;

/// A batch that has rows, and as many labels and weights as it should.
pub(crate) struct Rows<'a> {
    pub(super) predictions: &'a Values<'a>,
    pub(super) labels: &'a Values<'a>,
    pub(super) weights: Option<Cow<'a, Values<'a>>>,
    pub(crate) group_sizes: Option<&'a [usize]>,
    pub(crate) width: Width,
    pub(crate) count: usize,
    /// Rows with this label are left out of every block.
    pub(super) ignored: Option<f64>,
    pub(super) may_be_swapped: bool,
}

/// Consecutive rows whose values are all within their domains.
pub(crate) struct Block<'a> {
    pub(crate) rows: Range<usize>,
    pub(crate) width: Width,
    pub(crate) predictions: &'a [f64],
    pub(crate) labels: &'a [f64],
    /// One for each row.
    pub(crate) weights: Option<&'a [f64]>,
}

impl Block<'_> {
    /// The weight of the block's `row`th row.
    #[inline(always)]
    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// Checks cells that come in equal numbers from each of the block's rows.
    pub(crate) fn check(
        &self,
        what: &'static str,
        cells: &[f64],
        domain: Domain,
    ) -> Result<(), Error> {
        domain.first_outside(cells).map_or(Ok(()), |at| {
            let row = self.rows.start + at / (cells.len() / self.rows.len());
            Err(Error::Value { what, row, value: cells[at], expected: domain.to_string() })
        })
    }
}

impl Rows<'_> {
    pub(crate) fn cells(&self) -> usize {
        self.count * self.width.predictions
    }

    /// For metrics that accept soft labels, and so would score swapped sides without an error.
    pub(crate) fn refuse_swapped_soft_labels(&self) -> Result<(), Error> {
        // One value alone is no sign of a swap: a baseline or a saturated sigmoid gives that.
        let has = |decision| self.predictions.any(|p| p == decision);
        self.refuse_swapped_if(|| {
            !self.predictions.any(|p| p != 0.0 && p != 1.0) && has(0.0) && has(1.0)
        })
    }

    pub(super) fn refuse_swapped_if(
        &self,
        look_like_labels: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let is_swapped = self.may_be_swapped
            && self.labels.has_float_type()
            && look_like_labels()
            && self.labels.any(|label| label.fract().abs() > 0.0);
        if is_swapped { Err(Error::Swapped) } else { Ok(()) }
    }

    /// Folds the blocks into one partial result for each thread, and returns those in row order.
    pub(crate) fn fold<S: Send>(
        &self,
        domains: Domains,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Block<'_>) -> Result<(), Error> + Sync,
    ) -> Result<Vec<S>, Error> {
        self.fold_spans(self.blocks(), &|block| self.span(block), domains, start, visit)
    }

    pub(super) fn blocks(&self) -> usize {
        self.count.div_ceil(self.block_rows())
    }

    pub(super) fn span(&self, block: usize) -> Range<usize> {
        block * self.block_rows()..self.count.min((block + 1) * self.block_rows())
    }

    fn block_rows(&self) -> usize {
        (BLOCK_CELLS / self.width.predictions).max(1)
    }

    /// [`fold`](Self::fold) with the rows of each block chosen by the caller.
    pub(crate) fn fold_spans<S: Send>(
        &self,
        blocks: usize,
        span: &(dyn Fn(usize) -> Range<usize> + Sync),
        domains: Domains,
        start: impl Fn() -> S + Sync,
        visit: impl Fn(&mut S, &Block<'_>) -> Result<(), Error> + Sync,
    ) -> Result<Vec<S>, Error> {
        let run = |blocks: Range<usize>| {
            let mut part = start();
            let walked = self.walk(&mut blocks.map(span), domains, &mut |b| visit(&mut part, b));
            walked.map(|()| part)
        };
        // Every task finishes first, so that an error is the earliest and not the fastest.
        self.divide(blocks, run).into_iter().collect()
    }

    /// The runs of consecutive rows whose label is not the ignored one.
    fn runs_without(&self, ignored: f64, rows: Range<usize>) -> Vec<Range<usize>> {
        let (mut runs, mut start) = (Vec::new(), rows.start);
        for run in self.labels.read(rows, &mut Vec::new()).split(|&label| label == ignored) {
            runs.extend((!run.is_empty()).then_some(start..start + run.len()));
            start += run.len() + 1;
        }
        runs
    }

    /// Divides `0..units` among as many threads as the size of the batch justifies.
    pub(super) fn divide<S: Send>(
        &self,
        units: usize,
        run: impl Fn(Range<usize>) -> S + Sync,
    ) -> Vec<S> {
        if self.cells() < 2 * TASK_CELLS {
            return vec![run(0..units)];
        }
        let tasks = (self.cells() / TASK_CELLS).min(units).min(rayon::current_num_threads());
        let share = |task: usize| run(units * task / tasks..units * (task + 1) / tasks);
        (0..tasks).into_par_iter().map(share).collect()
    }

    pub(super) fn walk(
        &self,
        spans: &mut dyn Iterator<Item = Range<usize>>,
        domains: Domains,
        visit: &mut dyn FnMut(&Block<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let [predictions, labels, weights] = &mut [const { Vec::new() }; 3];
        let mut kept;
        let spans: &mut dyn Iterator<Item = _> = match self.ignored {
            None => spans,
            Some(label) => {
                kept = spans.flat_map(move |rows| self.runs_without(label, rows));
                &mut kept
            }
        };
        for rows in spans {
            let block = Block {
                predictions: self.predictions.read(rows.clone(), predictions),
                labels: self.labels.read(rows.clone(), labels),
                weights: self.weights.as_ref().map(|all| all.read(rows.clone(), weights)),
                width: self.width,
                rows,
            };
            block.check("label", block.labels, domains.labels)?;
            block.check("prediction", block.predictions, domains.predictions)?;
            block.check("weight", block.weights.unwrap_or_default(), Domain::NOT_NEGATIVE)?;
            visit(&block)?;
        }
        Ok(())
    }
}
