//! The targets and gradients of the training rows.

use boskage_gbdt_core::device::{GradientProbe, Gradients, Job, Loss, Pair};
use ndarray::ArrayView1;

use super::Margins;
use crate::driver::{Buffer, launch};
use crate::error::Result;
use crate::kernels::gradients::*;
use crate::matrix::values::write_lanes;

pub(super) struct RowGradients {
    pages: Vec<PageGradients>,
    label_columns: usize,
    /// The largest pair, then the probes.
    summary: Buffer,
    probes: usize,
}

struct PageGradients {
    labels: Buffer,
    weights: Option<Buffer>,
    /// Softmax's `top` and `total` of each row; empty until it needs them.
    norms: Buffer,
    pairs: Buffer,
    probes: Buffer,
    /// Which of the job's probes those are.
    probed: std::ops::Range<usize>,
}

impl RowGradients {
    pub fn new(margins: &mut Margins<'_>, job: &Job<'_>) -> Result<Self> {
        let queue = &mut margins.queue;
        let card = &margins.matrix.card;
        let mut pages = Vec::new();
        for rows in margins.matrix.pages.iter().map(|page| &page.rows) {
            let labels = card.buffer::<f32>("the labels", job.labels.len() * rows.len())?;
            let column = |at: usize| ArrayView1::from(&job.labels[at][rows.clone()]);
            write_lanes(queue, &labels, (job.labels.len(), rows.len()), column)?;
            let weights = job.weights.map(|all| queue.upload("the weights", &all[rows.clone()]));
            let before = |end: usize| job.probes.partition_point(|&row| row < end);
            let probed = before(rows.start)..before(rows.end);
            let probes = job.probes[probed.clone()].iter().map(|row| (row - rows.start) as u32);
            pages.push(PageGradients {
                labels,
                weights: weights.transpose()?,
                norms: card.buffer::<Pair>("the gradients", 0)?,
                pairs: card.buffer::<Pair>("the gradients", rows.len())?,
                probes: queue.upload("the probes", &probes.collect::<Vec<_>>())?,
                probed,
            });
        }
        let summary = card.buffer::<Pair>("the probes", 1 + job.probes.len())?;
        Ok(Self { pages, label_columns: job.labels.len(), summary, probes: job.probes.len() })
    }

    pub fn of_page(&self, page: usize) -> &Buffer {
        &self.pages[page].pairs
    }

    pub fn set(
        &mut self,
        margins: &mut Margins<'_>,
        source: Gradients<'_>,
        output: usize,
    ) -> Result<GradientProbe> {
        let Margins { queue, matrix, outputs, .. } = margins;
        let card = &matrix.card;
        let threads = matrix.card.specs().threads;
        let (code, setting) = encode(source);
        let label_column = if self.label_columns < *outputs { 0 } else { output };
        queue.write(&self.summary, 0, &[Pair::default()])?;
        for (index, page) in self.pages.iter_mut().enumerate() {
            let margins = &margins.pages[index];
            let range = matrix.pages[index].rows.clone();
            let rows = range.len();
            let grid = card.grid_over(range.len());
            if let Gradients::Given(pairs) = source {
                queue.write(&page.pairs, 0, &pairs[range])?;
            } else if code == SOFTMAX && output == 0 {
                queue.reserve::<Pair>("the gradients", &mut page.norms, rows)?;
                launch!(
                    queue, softmax_norms, grid, threads,
                    reads [margins], writes [&page.norms], scalars [rows, *outputs],
                )?;
            }
            let weights = page.weights.as_ref().unwrap_or(&page.labels);
            let weighted = usize::from(page.weights.is_some());
            launch!(
                queue, gradients, grid, threads,
                reads [margins, &page.labels, weights, &page.norms],
                writes [&page.pairs, &self.summary],
                scalars [rows, output, label_column, weighted, setting.to_bits() as usize],
                constants [code],
            )?;
            launch!(
                queue, probe, card.grid_over(page.probed.len()), threads,
                reads [&page.pairs, &page.probes], writes [&self.summary],
                scalars [1 + page.probed.start, page.probed.len()],
            )?;
        }
        let mut probes = vec![Pair::default(); 1 + self.probes];
        queue.read(&self.summary, 0, &mut probes)?;
        Ok(GradientProbe { largest: probes.remove(0), probes })
    }
}

/// The kernel's name for a source, and its parameter.
fn encode(source: Gradients<'_>) -> (usize, f32) {
    let Gradients::Of(loss) = source else { return (GIVEN, 0.0) };
    match loss {
        Loss::SquaredError => (SQUARED_ERROR, 0.0),
        Loss::SquaredLogError => (SQUARED_LOG_ERROR, 0.0),
        Loss::PseudoHuber { slope } => (PSEUDO_HUBER, slope),
        Loss::ScaleFreeLogError => (SCALE_FREE_LOG_ERROR, 0.0),
        Loss::ScaleFreeHuber { slope } => (SCALE_FREE_HUBER, slope),
        Loss::Quantile { alpha } => (QUANTILE, alpha),
        Loss::Logistic => (LOGISTIC, 0.0),
        Loss::Hinge => (HINGE, 0.0),
        Loss::Poisson { max_delta_step } => (POISSON, max_delta_step),
        Loss::Tweedie { power } => (TWEEDIE, power),
        Loss::Softmax => (SOFTMAX, 0.0),
    }
}
