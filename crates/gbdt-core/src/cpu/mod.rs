//! The CPU device.
//!
//! Rows are held in pages, which threads route independently. One step of the growth loop is:
//!
//! 1. [`route`]: each page divides its rows of every parent between the children;
//! 2. [`gather`]: each page lines up the integer gradients of the children to be built;
//! 3. [`tasks`]: for each such child and block of features, one task adds the rows
//!    ([`accumulate`]), subtracts them from the parent, and searches both children ([`scan`]).
//!
//! A small tree reaches the margins by a [`sweep`], which needs no routing.
//!
//! Under a memory limit some pages are [`stored`] on disk, and step 3 becomes [`passes`] over them.

mod accumulate;
mod active;
mod bench;
mod binning;
mod blocks;
mod branch;
mod cell;
mod gather;
mod gradients;
mod histograms;
mod intrinsics;
mod layout;
mod learner;
mod margins;
mod memory;
mod page;
mod passes;
mod route;
mod scan;
mod scattered;
mod scorer;
mod stored;
mod sweep;
mod tasks;

use std::sync::{Arc, OnceLock};

use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::device::{Cuts, Device, DeviceBudget, Feed, Job, Learner, Matrix, Scorer};
use crate::simd::Simd;
use crate::{Features, Result, parallel};
use page::{MAX_PAGE_ROWS, Page};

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
        Self { page_rows: None, histogram_bytes: 512 << 20, simd: None }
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

    fn matrix(
        &self,
        pages: Vec<Page>,
        cuts: &Arc<Cuts>,
        simd: Simd,
        room: Option<&DeviceBudget>,
    ) -> Box<dyn Matrix> {
        let histogram_bytes = self.histogram_bytes.min(room.map_or(usize::MAX, |r| r.histograms));
        let step_bytes = room.map_or(usize::MAX, |room| room.step);
        let (cuts, blocks) = (Arc::clone(cuts), OnceLock::new());
        Box::new(Pages { pages, cuts, blocks, simd, histogram_bytes, step_bytes })
    }

    fn rows_per_page(&self, rows: usize) -> usize {
        // Handing fewer rows to another thread costs more than it saves.
        const LEAST: usize = 4096;
        let shares = rows.div_ceil(MAX_PAGE_ROWS).next_multiple_of(rayon::current_num_threads());
        self.page_rows.unwrap_or(rows.div_ceil(shares.min(rows / LEAST).max(1)).max(1))
    }
}

impl Device for Cpu {
    fn is_gpu(&self) -> bool {
        false
    }

    fn bin(&self, features: Features<'_>, cuts: &Arc<Cuts>) -> Result<Box<dyn Matrix>> {
        let (rows, simd) = (features.rows(), self.simd.unwrap_or_else(Simd::detect));
        let size = self.rows_per_page(rows);
        let binner = binning::Binner::new(cuts, simd);
        let page = |index: usize| binner.page(features, index * size..rows.min((index + 1) * size));
        let pages = (0..rows.div_ceil(size)).into_par_iter().map(page).collect();
        Ok(self.matrix(pages, cuts, simd, None))
    }

    fn bin_feed(
        &self,
        feed: &mut Feed<'_>,
        cuts: &Arc<Cuts>,
        room: Option<&DeviceBudget>,
    ) -> Result<Box<dyn Matrix>> {
        let (size, simd) =
            (self.rows_per_page(feed.rows()), self.simd.unwrap_or_else(Simd::detect));
        Ok(self.matrix(stored::paginate(feed, cuts, simd, size, room)?, cuts, simd, room))
    }
}

/// Binned rows.
struct Pages {
    pages: Vec<Page>,
    cuts: Arc<Cuts>,
    /// Planned by the first learner.
    blocks: OnceLock<Vec<layout::Block>>,
    simd: Simd,
    histogram_bytes: usize,
    step_bytes: usize,
}

impl Pages {
    fn rows(&self) -> usize {
        self.pages.last().map_or(0, |page| page.rows.end)
    }

    /// Each page's part of `values`, which has `width` of them for each row.
    fn by_page<'v, T>(
        &self,
        mut values: &'v mut [T],
        width: usize,
    ) -> impl Iterator<Item = &'v mut [T]> {
        self.pages.iter().map_while(move |page| values.split_off_mut(..page.rows.len() * width))
    }

    fn blocks(&self) -> &[layout::Block] {
        self.blocks.get_or_init(|| layout::plan_blocks(&self.cuts))
    }
}

impl Matrix for Pages {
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
