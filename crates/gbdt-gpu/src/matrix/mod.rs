//! Binned rows, in pages that stay on the card or, when it is too small, pass through it.

mod binning;
mod layout;
pub(crate) mod values;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use boskage_gbdt_core::device::{self, Job};
use ndarray::ArrayView2;

use crate::driver::{Buffer, Card, Queue};
use crate::error::Result;
use crate::learner::{Learner, Margins};
pub(crate) use binning::STATE_BYTES;
pub(crate) use layout::{Layout, runs};

pub(crate) struct Matrix {
    pub card: Arc<Card>,
    pub layout: Layout,
    /// The layout's features.
    pub features: Buffer,
    pub pages: Vec<Page>,
    pub rows: usize,
}

pub(crate) struct Page {
    pub rows: Range<usize>,
    location: Location,
}

enum Location {
    Card(Buffer),
    Host(Vec<u32>),
}

impl Drop for Matrix {
    fn drop(&mut self) {
        self.card.binned_rows.fetch_sub(self.rows, Relaxed);
    }
}

impl device::Matrix for Matrix {
    fn scorer(
        &self,
        start: ArrayView2<'_, f32>,
    ) -> boskage_gbdt_core::Result<Box<dyn device::Scorer + '_>> {
        Ok(Box::new(Margins::new(self, start)?))
    }

    fn learner<'a>(
        &'a self,
        job: Job<'a>,
    ) -> boskage_gbdt_core::Result<Box<dyn device::Learner + 'a>> {
        Ok(Box::new(Learner::new(self, job)?))
    }
}

/// Where one queue sees the pages that do not stay on the card.
pub(crate) struct PageBuffer {
    buffer: Buffer,
    holding: Option<usize>,
}

impl PageBuffer {
    pub fn new(matrix: &Matrix) -> Result<Self> {
        let words = matrix.pages.iter().map(|page| match &page.location {
            Location::Card(_) => 0,
            Location::Host(bins) => bins.len(),
        });
        let buffer = matrix.card.buffer::<u32>("a page of bins", words.max().unwrap_or(0))?;
        Ok(Self { buffer, holding: None })
    }

    /// A page's bins, for commands queued before the next call.
    pub fn fetch(&mut self, queue: &mut Queue, matrix: &Matrix, page: usize) -> Result<Buffer> {
        match &matrix.pages[page].location {
            Location::Card(buffer) => Ok(buffer.clone()),
            Location::Host(bins) => {
                if self.holding.replace(page) != Some(page) {
                    queue.write(&self.buffer, 0, bins)?;
                }
                Ok(self.buffer.clone())
            }
        }
    }
}
