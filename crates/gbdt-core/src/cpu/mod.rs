//! The CPU device.
//!
//! Rows are held in [`page`]s, which threads work on independently. One step of the tree loop is:
//!
//! 1. [`partition`]: each page divides its rows of every parent between the children;
//! 2. [`gather`]: each page lines up the quantized gradients of the children to be built;
//! 3. [`builder`]: for each such child and [block](layout) of features, one task builds the
//!    histogram ([`accumulate`]), gets the sibling's by the subtraction trick, and evaluates the
//!    splits of both ([`scan`]).
//!
//! A small tree reaches the margins by a [`sweep`], which needs no partitioning.
//!
//! External memory: under a memory limit, [`paginate`] has some pages [`stored`] on disk, and
//! step 3 becomes [`passes`] over them.

mod accumulate;
mod active;
mod aligned;
mod binning;
mod blocks;
mod branch;
mod builder;
mod cell;
mod column;
mod footprint;
mod gather;
mod gradients;
mod histograms;
pub(crate) mod intrinsics;
mod layout;
mod learner;
mod margins;
mod matrix;
mod owners;
mod page;
mod paginate;
mod partition;
mod passes;
mod scan;
mod scattered;
mod scorer;
mod scratch;
mod stored;
mod sweep;
mod task;

use std::sync::{Arc, OnceLock};

use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::device::{
    Cuts, Device, DeviceBudget, Feed, Footprint, Job, Learner, Matrix, Scorer, Workload,
};
use crate::simd::Simd;
use crate::{Features, Result};
use column::MAX_PAGE_ROWS;
use matrix::CpuMatrix;
use page::Page;

/// Trains on this process's cores. No option changes the model.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Cpu {
    page_rows: Option<usize>,
    histogram_bytes: usize,
    simd: Option<Simd>,
}

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}

impl Cpu {
    /// Uses the widest vector instructions that the processor has.
    pub const fn new() -> Self {
        Self { page_rows: None, histogram_bytes: footprint::MAX_HISTOGRAM_BYTES, simd: None }
    }

    /// One device for each instruction set that the processor has, starting with plain code.
    pub fn instruction_sets() -> impl Iterator<Item = Self> {
        Simd::available().map(|simd| Self { simd: Some(simd), ..Self::new() })
    }

    /// Holds this many rows in a page, up to 65,536. By default threads get equal shares.
    pub fn page_rows(self, rows: usize) -> Self {
        Self { page_rows: Some(rows.clamp(1, MAX_PAGE_ROWS)), ..self }
    }

    /// Limits the histograms kept for subtraction; the default is 512 MiB. Past the limit, both
    /// children of a node are added up from their rows.
    pub fn histogram_bytes(self, bytes: usize) -> Self {
        Self { histogram_bytes: bytes, ..self }
    }

    fn simd(&self) -> Simd {
        self.simd.unwrap_or_else(Simd::detect)
    }

    fn matrix(
        &self,
        pages: Vec<Page>,
        cuts: &Arc<Cuts>,
        budget: Option<&DeviceBudget>,
    ) -> Box<dyn Matrix> {
        let (histograms, step) =
            budget.map_or((usize::MAX, usize::MAX), |own| (own.histograms, own.step));
        Box::new(CpuMatrix {
            pages,
            cuts: Arc::clone(cuts),
            blocks: OnceLock::new(),
            simd: self.simd(),
            histogram_bytes: self.histogram_bytes.min(histograms),
            step_bytes: step,
        })
    }

    fn rows_per_page(&self, rows: usize) -> usize {
        // Handing fewer rows to another thread costs more than it saves.
        const MIN_PAGE_ROWS: usize = 4096;
        let pages = rows.div_ceil(MAX_PAGE_ROWS).next_multiple_of(rayon::current_num_threads());
        let pages = pages.min(rows / MIN_PAGE_ROWS).max(1);
        self.page_rows.unwrap_or(rows.div_ceil(pages).max(1))
    }
}

impl Device for Cpu {
    fn is_gpu(&self) -> bool {
        false
    }

    fn footprint(&self, workload: &Workload<'_>) -> Footprint {
        footprint::estimate(workload)
    }

    fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>> {
        let rows = features.rows();
        let size = self.rows_per_page(rows);
        let binner = binning::Binner::new(cuts, self.simd());
        let page = |index: usize| binner.page(features, index * size..rows.min((index + 1) * size));
        let pages = (0..rows.div_ceil(size)).into_par_iter().map(page).collect();
        Ok(self.matrix(pages, cuts, None))
    }

    fn bin_feed(
        &self,
        feed: &mut Feed<'_>,
        cuts: &Arc<Cuts>,
        budget: Option<&DeviceBudget>,
    ) -> Result<Box<dyn Matrix>> {
        let page_rows = self.rows_per_page(feed.rows());
        let pages = paginate::paginate(feed, cuts, self.simd(), page_rows, budget)?;
        Ok(self.matrix(pages, cuts, budget))
    }
}

impl Matrix for CpuMatrix {
    fn scorer(&self, start: ArrayView2<'_, f32>) -> Result<Box<dyn Scorer + '_>> {
        Ok(Box::new(scorer::CpuScorer::new(self, start)))
    }

    fn learner<'a>(&'a self, job: Job<'a>) -> Result<Box<dyn Learner + 'a>> {
        Ok(Box::new(learner::CpuLearner::new(self, job)?))
    }

    fn is_on_disk(&self) -> bool {
        2 * self.pages.iter().filter(|page| page.stored.is_some()).count() > self.pages.len()
    }
}
