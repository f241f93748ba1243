//! Making a matrix. Values pass through the card a chunk at a time, so it never holds them all.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use boskage_gbdt_core::device::{Cuts, DeviceBudget, Feed};
use boskage_gbdt_core::{Error, Features};

use super::values::{DenseValues, chunks, write_sparse_structure};
use super::{Layout, Location, Matrix, Page};
use crate::driver::{Buffer, Card, Queue, STAGING, launch, parts};
use crate::error::Result;
use crate::kernels::bins::{bin_dense, bin_sparse};

const VALUES: &str = "the values being binned";

/// What training keeps on the card for a row with one output: margin, label, weight, pair, lists.
pub(crate) const STATE_BYTES: usize = 28;

/// Larger pages would not pass through the card any faster.
const MAX_STREAMED_BYTES: usize = 256 << 20;

/// The most streamed values to hold at once. Fewer would make more pages, each with its launches.
const MAX_FED_BYTES: usize = 1 << 30;

impl Matrix {
    pub fn new(card: &Arc<Card>, features: Features<'_>, cuts: &Cuts) -> Result<Self> {
        let mut binner = Binner::new(card, features, features.rows(), cuts)?;
        binner.append(features)?;
        binner.finish()
    }

    /// Bins streamed rows as they come. `budget` limits the host's memory.
    pub fn from_feed(
        card: &Arc<Card>,
        feed: &mut Feed<'_>,
        cuts: &Cuts,
        budget: Option<&DeviceBudget>,
    ) -> Result<Self, Error> {
        let (values, bins) =
            budget.map_or((usize::MAX, usize::MAX), |it| (it.binning, it.resident));
        let mut binner = Binner::new(card, feed.header(), feed.rows(), cuts)?;
        while let Some(batch) = feed.next_page(usize::MAX, values.min(MAX_FED_BYTES))? {
            binner.append((&batch).into())?;
            if binner.host_bytes > bins {
                let rest = feed.rows() - binner.rows_done();
                let needed =
                    binner.host_bytes + binner.all_bytes.div_ceil(binner.rows_done()) * rest;
                return Err(Error::CannotPage { needed: needed.div_ceil(1_000_000) });
            }
        }
        if binner.matrix.pages.is_empty() {
            binner.append(feed.header())?;
        }
        Ok(binner.finish()?)
    }
}

struct Binner {
    matrix: Matrix,
    queue: Queue,
    edges: Buffer,
    values: Buffer,
    /// The most values to pass through at once, unless one row has more.
    chunk: usize,
    page_words: usize,
    /// The words of bins that may still stay on the card.
    spare_words: usize,
    /// Of the pages so far.
    all_bytes: usize,
    host_bytes: usize,
}

impl Binner {
    /// Prepares for `rows` rows, of which `known` are all or none.
    fn new(card: &Arc<Card>, known: Features<'_>, rows: usize, cuts: &Cuts) -> Result<Self> {
        let is_sparse = matches!(known, Features::Sparse(_));
        let layout = Layout::new(cuts, is_sparse)?;
        let mut queue = Queue::new(card)?;
        let features = queue.upload("the features", &layout.features)?;
        let edges = queue.upload("the bins' edges", &layout.edges(cuts))?;
        let words = (!is_sparse || known.rows() == rows).then(|| layout.page_words(known, 0..rows));
        let binned_rows = card.binned_rows.fetch_add(rows, Relaxed) + rows;
        let matrix = Matrix { card: Arc::clone(card), layout, features, pages: Vec::new(), rows };

        // A quarter of the card is left for histograms, further outputs and passing pages.
        let free = card.free_bytes()?;
        let capacity = free + card.held_bytes();
        let spare_words = free.saturating_sub(capacity / 4 + binned_rows * STATE_BYTES) / 4;
        let fits = words.is_some_and(|words| words <= spare_words);
        let page_bytes = if fits { usize::MAX } else { MAX_STREAMED_BYTES.min(capacity / 16) };
        Ok(Self {
            matrix,
            queue,
            edges,
            values: card.buffer::<f32>(VALUES, 0)?,
            chunk: (STAGING.min(capacity / 16) / 4).max(known.columns()),
            page_words: page_bytes.min(card.specs().buffer_bytes) / 4,
            // A table that does not fit is likelier to run the card short, so half stays free.
            spare_words: if fits { usize::MAX } else { spare_words / 2 },
            all_bytes: 0,
            host_bytes: 0,
        })
    }

    fn rows_done(&self) -> usize {
        self.matrix.pages.last().map_or(0, |page| page.rows.end)
    }

    /// Adds the next rows, as one page or more.
    fn append(&mut self, features: Features<'_>) -> Result<()> {
        let stored = match features {
            Features::Sparse(sparse) => sparse.entries(),
            _ => features.rows() * features.columns(),
        };
        self.queue.reserve::<f32>(VALUES, &mut self.values, self.chunk.min(stored))?;
        let first = self.rows_done();
        for rows in self.matrix.layout.paginate(features, self.page_words) {
            let words = self.matrix.layout.page_words(features, rows.clone());
            let buffer = self.matrix.card.buffer::<u32>("a page of bins", words)?;
            self.fill(features, rows.clone(), &buffer)?;
            self.all_bytes += 4 * words;
            let location = if words <= self.spare_words {
                self.spare_words -= words;
                Location::Card(buffer)
            } else {
                let mut bins = vec![0; words];
                self.queue.read(&buffer, 0, &mut bins)?;
                self.host_bytes += 4 * words;
                Location::Host(bins)
            };
            self.matrix.pages.push(Page { rows: first + rows.start..first + rows.end, location });
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Matrix> {
        self.queue.wait()?;
        Ok(self.matrix)
    }

    fn fill(&mut self, features: Features<'_>, rows: Range<usize>, page: &Buffer) -> Result<()> {
        let Self { matrix, queue, edges, values, .. } = self;
        let card = &matrix.card;
        let layout = &matrix.layout;
        let chunk = self.chunk;
        match DenseValues::new(features) {
            Ok(dense) => chunks(rows.clone(), features.columns(), chunk).try_for_each(|part| {
                let strides = dense.write(queue, values, part.clone())?;
                launch!(
                    queue, bin_dense, card.grid_over(part.len() * layout.row_words), card.specs().threads,
                    reads [values, &matrix.features, edges], writes [page],
                    scalars [
                        part.len(), features.columns(), strides.row, strides.column,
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
                        queue, bin_sparse, card.grid_over(part.len()), card.specs().threads,
                        reads [values, &matrix.features, edges], writes [page],
                        scalars [sparse.rows() + 1 + part.start, part.len()],
                    )
                })
            }
        }
    }
}
