//! How features are grouped into blocks, and where their bins lie in a histogram.
//!
//! Invariant: the layout follows from the cuts alone, so it is the same on every rank.

use crate::device::{Bin, Cuts, FeatureCuts};

/// A feature's cells are padded to a multiple of this, so that vector loops have no tail.
pub(super) const CELL_GROUP: usize = 16;
/// The most features of a [`Kind::Bytes`] block: two rows to a cache line.
pub(super) const BYTE_LANES: usize = 32;
const SHORT_LANES: usize = 8;

/// Skipping the commonest bin pays from this share on, since a listed entry costs about three.
const LISTED_FROM: f32 = 0.7;
/// Visiting a row of a list costs about as much as adding this many bytes.
const LIST_ROW_COST: f32 = 12.0;
/// A list's cells should fit the second-level cache.
const LIST_CELLS: usize = 1 << 15;

/// How a block holds a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A byte for each feature.
    Bytes,
    /// Two bytes for each feature.
    Shorts,
    /// The cell of each feature that is not in its commonest bin; subtraction recovers that one.
    List,
}

/// One feature of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lane {
    pub(super) feature: u32,
    pub(super) bins: usize,
    pub(super) categorical: bool,
    pub(super) common_bin: Bin,
    /// Its first cell within the block.
    pub(super) offset: usize,
}

impl Lane {
    pub(super) fn cells(&self) -> usize {
        self.bins.next_multiple_of(CELL_GROUP)
    }
}

/// Features, ascending, whose histograms are built together.
#[derive(Debug)]
pub(super) struct Block {
    pub(super) kind: Kind,
    pub(super) lanes: Vec<Lane>,
    pub(super) cells: usize,
    /// The cost of adding a row, in bytes added.
    pub(super) row_cost: usize,
}

/// The blocks of every feature that can be split.
pub(super) fn plan_blocks(cuts: &Cuts) -> Vec<Block> {
    let of = |feature: &u32| &cuts.features[*feature as usize];
    let varying = (0..cuts.features.len() as u32).filter(|feature| of(feature).bins() > 1);
    let is_skewed = |cuts: &FeatureCuts| cuts.common_share >= LISTED_FROM;
    let saved = |cuts: &FeatureCuts| (cuts.common_share - LISTED_FROM) / (1.0 - LISTED_FROM);
    let savings: f32 =
        cuts.features.iter().filter(|c| c.bins() > 1 && is_skewed(c)).map(saved).sum();
    let (listed, dense): (Vec<u32>, Vec<u32>) =
        varying.partition(|feature| savings > LIST_ROW_COST && is_skewed(of(feature)));
    let (bytes, shorts): (Vec<u32>, Vec<u32>) = dense.iter().partition(|f| of(f).bins() <= 256);

    // Every list visits every row, so very sparse features share one even if it outgrows the cache.
    let entries: f32 = listed.iter().map(|feature| 1.0 - of(feature).common_share).sum();
    let cells: usize = listed.iter().map(|feature| of(feature).bins()).sum();
    let lists =
        cells.div_ceil(LIST_CELLS).min((entries / 8.0) as usize).max(cells.div_ceil(1 << 24));

    let counts = [bytes.len().div_ceil(BYTE_LANES), shorts.len().div_ceil(SHORT_LANES), lists];
    let mut blocks = Vec::new();
    for ((kind, features), count) in
        [(Kind::Bytes, bytes), (Kind::Shorts, shorts), (Kind::List, listed)].into_iter().zip(counts)
    {
        let size = features.len().div_ceil(count.max(1)).max(1);
        blocks.extend(features.chunks(size).map(|features| Block::new(kind, features, cuts)));
    }
    blocks
}

impl Block {
    fn new(kind: Kind, features: &[u32], cuts: &Cuts) -> Self {
        let (mut lanes, mut cells, mut entries) = (Vec::new(), 0, 0.0);
        for &feature in features {
            let cuts = &cuts.features[feature as usize];
            let (categorical, common_bin) = (cuts.categorical, cuts.common_bin);
            let lane = Lane { feature, bins: cuts.bins(), categorical, common_bin, offset: cells };
            cells += lane.cells();
            entries += 1.0 - cuts.common_share;
            lanes.push(lane);
        }
        let row_cost = match kind {
            Kind::Bytes => lanes.len(),
            Kind::Shorts => 2 * lanes.len(),
            Kind::List => (LIST_ROW_COST + entries / (1.0 - LISTED_FROM)) as usize,
        };
        Self { kind, lanes, cells, row_cost }
    }
}
