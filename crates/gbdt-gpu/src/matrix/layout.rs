//! How a matrix's bins are laid out, in its pages and in histograms.

use std::ops::Range;

use boskage_gbdt_core::Features;
use boskage_gbdt_core::device::Cuts;

use crate::error::{GpuError, Result};
use crate::kernels::bins::key_of;
use crate::kernels::records::{Feature, NARROW, SPARSE, WIDE};

/// Keeps a page's tiles within a grid, and the positions of its row lists within 32 bits.
const MAX_PAGE_ROWS: usize = 1 << 26;

/// Twice this many bins can still be indexed with 32 bits.
const MAX_HISTOGRAM_BINS: usize = 1 << 30;

pub(crate) struct Layout {
    pub format: usize,
    /// The 32-bit words of a dense row.
    pub row_words: usize,
    pub features: Vec<Feature>,
    /// The bins of a histogram, with every feature's rounded up to an even number.
    pub bins: usize,
    /// The most of those that one feature has.
    pub widest: usize,
}

impl Layout {
    pub fn new(cuts: &Cuts, sparse: bool) -> Result<Self> {
        let mut features = Vec::new();
        let mut bins = 0;
        let mut widest = 0;
        for cut in &cuts.features {
            features.push(Feature {
                first: bins as u32,
                bins: cut.bins() as u32,
                categorical: cut.categorical.into(),
                absent: cut.bin(cuts.absent.value()).into(),
            });
            bins += cut.bins().next_multiple_of(2);
            widest = widest.max(cut.bins().next_multiple_of(2));
        }
        if bins > MAX_HISTOGRAM_BINS {
            let what = "the bins of all features";
            let limit = MAX_HISTOGRAM_BINS;
            return Err(GpuError::TooLarge { what, found: bins, limit });
        }
        let format = match (sparse, widest) {
            (true, _) => SPARSE,
            (false, ..=256) => NARROW,
            (false, _) => WIDE,
        };
        // Memory is fetched in sectors of 32 bytes, which a row should not straddle.
        let row_bytes = match features.len() << format.min(WIDE) {
            bytes @ ..=16 => bytes.next_multiple_of(8),
            bytes => bytes.next_multiple_of(32),
        };
        Ok(Self { format, row_words: row_bytes / 4, features, bins, widest })
    }

    /// Every feature's edges as order keys, each from its first bin's position on.
    pub fn edges(&self, cuts: &Cuts) -> Vec<u32> {
        let mut keys = vec![0; self.bins];
        for (feature, cut) in self.features.iter().zip(&cuts.features) {
            let own = keys[feature.first as usize..].iter_mut();
            own.zip(&cut.edges).for_each(|(key, &edge)| *key = key_of(edge));
        }
        keys
    }

    /// The words of a page that holds these rows.
    pub fn page_words(&self, features: Features<'_>, rows: Range<usize>) -> usize {
        match features {
            Features::Sparse(matrix) => rows.len() + 1 + matrix.slice(rows).entries(),
            _ => rows.len() * self.row_words,
        }
    }

    /// Cuts the rows into at least one page, each of at most `words` unless one row has more.
    pub fn paginate(&self, features: Features<'_>, words: usize) -> Vec<Range<usize>> {
        runs(features.rows(), MAX_PAGE_ROWS, |rows| self.page_words(features, rows) <= words)
    }
}

/// Cuts `0..rows` into at least one run, each the longest of at most `most` rows that `fits`.
pub(crate) fn runs(
    rows: usize,
    most: usize,
    fits: impl Fn(Range<usize>) -> bool,
) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let mut start = 0;
    while start < rows || runs.is_empty() {
        let mut end = rows.min(start + 1);
        let mut limit = rows.min(start + most);
        while end < limit {
            let middle = (end + limit).div_ceil(2);
            if fits(start..middle) { end = middle } else { limit = middle - 1 }
        }
        runs.push(start..end);
        start = end;
    }
    runs
}
