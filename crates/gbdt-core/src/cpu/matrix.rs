//! The binned rows of one data set, as XGBoost's `GHistIndexMatrix` holds them.

use std::sync::{Arc, OnceLock};

use super::layout::{Block, plan_blocks};
use super::page::Page;
use crate::device::Cuts;
use crate::simd::Simd;

pub(super) struct CpuMatrix {
    pub(super) pages: Vec<Page>,
    pub(super) cuts: Arc<Cuts>,
    /// Planned by the first learner.
    pub(super) blocks: OnceLock<Vec<Block>>,
    pub(super) simd: Simd,
    /// The limit on the histograms kept for subtraction.
    pub(super) histogram_bytes: usize,
    /// The limit on one step's buffers; `usize::MAX` if there is none.
    pub(super) step_bytes: usize,
}

impl CpuMatrix {
    pub(super) fn rows(&self) -> usize {
        self.pages.last().map_or(0, |page| page.rows.end)
    }

    /// Each page's part of `values`, which has `width` of them for each row.
    pub(super) fn by_page<'v, T>(
        &self,
        mut values: &'v mut [T],
        width: usize,
    ) -> impl Iterator<Item = &'v mut [T]> {
        self.pages.iter().map_while(move |page| values.split_off_mut(..page.rows.len() * width))
    }

    pub(super) fn blocks(&self) -> &[Block] {
        self.blocks.get_or_init(|| plan_blocks(&self.cuts))
    }
}
