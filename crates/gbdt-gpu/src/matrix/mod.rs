//! Binned rows, in pages that stay on the card or, when it is too small, pass through it.

mod layout;
pub(crate) mod values;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use boskage_gbdt_core::Features;
use boskage_gbdt_core::device::{self, Cuts, Job};
use ndarray::ArrayView2;

use crate::driver::{Buffer, Card, Queue, STAGING, launch, parts};
use crate::error::Result;
use crate::kernels::bins::{bin_dense, bin_sparse};
use crate::learner::{Learner, Margins};
pub(crate) use layout::{Layout, runs};
use values::{DenseValues, chunks, write_sparse_structure};

/// What training keeps on the card for a row with one output: margin, label, weight, pair, lists.
const STATE_BYTES: usize = 28;

/// Larger pages would not pass through the card any faster.
const MAX_STREAMED_BYTES: usize = 256 << 20;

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
    home: Home,
}

enum Home {
    Card(Buffer),
    Host(Vec<u32>),
}

impl Matrix {
    pub fn new(card: &Arc<Card>, features: Features<'_>, cuts: &Cuts) -> Result<Self> {
        let layout = Layout::new(cuts, matches!(features, Features::Sparse(_)))?;
        let mut queue = Queue::new(card)?;
        let (records, rows) = (queue.upload("the features", &layout.features)?, features.rows());
        let binned_rows = card.binned_rows.fetch_add(rows, Relaxed) + rows;
        let mut matrix =
            Self { card: Arc::clone(card), layout, features: records, pages: vec![], rows };

        // A quarter of the card is left for histograms, further outputs and passing pages.
        let free = card.free_bytes()?;
        let capacity = free + card.held_bytes();
        let mut room = free.saturating_sub(capacity / 4 + binned_rows * STATE_BYTES) / 4;
        let fits = matrix.layout.page_words(features, 0..rows) <= room;
        // A table this large is likelier to run the card short, so half of the room stays free.
        room /= if fits { 1 } else { 2 };
        let page_bytes = if fits { usize::MAX } else { MAX_STREAMED_BYTES.min(capacity / 16) };
        let page_words = page_bytes.min(card.traits().buffer_bytes) / 4;

        let stored = match features {
            Features::Sparse(sparse) => sparse.entries(),
            _ => rows * features.columns(),
        };
        let chunk = (STAGING.min(capacity / 16) / 4).min(stored).max(features.columns());
        let mut binner = Binner {
            edges: queue.upload("the bins' edges", &matrix.layout.edges(cuts))?,
            values: card.buffer::<f32>("the values being binned", chunk)?,
            queue,
        };
        for rows in matrix.layout.paginate(features, page_words) {
            let words = matrix.layout.page_words(features, rows.clone());
            let buffer = card.buffer::<u32>("a page of bins", words)?;
            binner.fill(&matrix, features, rows.clone(), &buffer)?;
            let home = if fits || words <= room {
                room = room.saturating_sub(words);
                Home::Card(buffer)
            } else {
                let mut bins = vec![0; words];
                binner.queue.read(&buffer, 0, &mut bins)?;
                Home::Host(bins)
            };
            matrix.pages.push(Page { rows, home });
        }
        binner.queue.wait()?;
        Ok(matrix)
    }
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

/// Passes values through the card a chunk at a time, so that it never holds them all.
struct Binner {
    queue: Queue,
    edges: Buffer,
    values: Buffer,
}

impl Binner {
    fn fill(
        &mut self,
        matrix: &Matrix,
        features: Features<'_>,
        rows: Range<usize>,
        page: &Buffer,
    ) -> Result<()> {
        let Self { queue, edges, values } = self;
        let (card, layout, chunk) = (&matrix.card, &matrix.layout, values.bytes() / 4);
        match DenseValues::new(features) {
            Ok(dense) => chunks(rows.clone(), features.columns(), chunk).try_for_each(|part| {
                let steps = dense.write(queue, values, part.clone())?;
                launch!(
                    queue, bin_dense, card.grid_over(part.len() * layout.row_words), card.traits().threads,
                    reads [values, &matrix.features, edges], writes [page],
                    scalars [
                        part.len(), features.columns(), steps.row, steps.column,
                        part.start - rows.start, layout.row_words
                    ],
                    constants [layout.format],
                )
            }),
            Err(sparse) => {
                let sparse = sparse.slice(rows);
                write_sparse_structure(queue, page, sparse)?;
                parts(0..sparse.entries(), chunk).try_for_each(|part| {
                    queue.write(values, 0, &sparse.stored().1[part.clone()])?;
                    launch!(
                        queue, bin_sparse, card.grid_over(part.len()), card.traits().threads,
                        reads [values, &matrix.features, edges], writes [page],
                        scalars [sparse.rows() + 1 + part.start, part.len()],
                    )
                })
            }
        }
    }
}

/// Where one queue sees the pages that do not stay on the card.
pub(crate) struct Window {
    buffer: Buffer,
    showing: Option<usize>,
}

impl Window {
    pub fn new(matrix: &Matrix) -> Result<Self> {
        let words = matrix.pages.iter().map(|page| match &page.home {
            Home::Card(_) => 0,
            Home::Host(bins) => bins.len(),
        });
        let buffer = matrix.card.buffer::<u32>("a page of bins", words.max().unwrap_or(0))?;
        Ok(Self { buffer, showing: None })
    }

    /// A page's bins, for commands queued before the next call.
    pub fn show(&mut self, queue: &mut Queue, matrix: &Matrix, page: usize) -> Result<Buffer> {
        match &matrix.pages[page].home {
            Home::Card(buffer) => Ok(buffer.clone()),
            Home::Host(bins) => {
                if self.showing.replace(page) != Some(page) {
                    queue.write(&self.buffer, 0, bins)?;
                }
                Ok(self.buffer.clone())
            }
        }
    }
}
