//! How features are grouped into blocks, and where their bins lie in a histogram.
//!
//! Adding a row costs one store for each byte or listed entry, so the layout has as few of those as
//! it can. Feature bundling lets features with few bins share a byte; unlike LightGBM's, it does not
//! need them to be mutually exclusive. Mostly constant features list only their other values.
//!
//! Invariant: the layout follows from the cuts alone, so it is the same on every rank.

use std::collections::BTreeMap;

use crate::device::{Bin, Cuts, FeatureCuts};

/// A feature's cells are padded to a multiple of this, so that vector loops have no tail.
pub(super) const CELL_GROUP: usize = 16;
/// The longest row of a block that is not a list: two to a cache line.
pub(super) const ROW_BYTES: usize = 32;
pub(super) const ROW_SHORTS: usize = ROW_BYTES / 2;

/// The cost of a listed entry and of visiting a row of a list, in bytes added.
const ENTRY_COST: f32 = 3.3;
const LIST_ROW_COST: f32 = 12.0;
/// A block's cells should fit the second-level cache.
const BLOCK_CELLS: usize = 1 << 15;
/// The cost of adding a two-byte bin, in bytes added.
const SHORT_COST: f32 = 1.5;
/// Another list pays for its visit to every row only with this many entries in each.
const MIN_LIST_ENTRIES: f32 = 16.0;
const MAX_LIST_CELLS: usize = 1 << 24;

/// How a block holds a row.
#[derive(Debug)]
pub(super) enum BlockKind {
    /// A byte for each bundle of features, whose bins are its digits, the highest first.
    Bytes(Vec<Vec<Digit>>),
    /// Two bytes for each feature, which number its cell within the block.
    Shorts,
    /// The cell of each feature that is not in its commonest bin; subtraction recovers that one.
    List,
}

/// One feature's part of a bundle's byte.
#[derive(Clone, Copy, Debug)]
pub(super) struct Digit {
    pub(super) feature: u32,
    /// The bin that a digit of 0 stands for: 1 if the missing bin is empty and the byte is shared.
    pub(super) least_bin: usize,
    pub(super) radix: usize,
}

/// One feature of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct BlockFeature {
    pub(super) id: u32,
    pub(super) bins: usize,
    pub(super) categorical: bool,
    pub(super) common_bin: Bin,
    /// Its first cell within the block.
    pub(super) offset: usize,
}

impl BlockFeature {
    pub(super) fn cells(&self) -> usize {
        self.bins.next_multiple_of(CELL_GROUP)
    }
}

/// Features whose histograms are built together.
#[derive(Debug)]
pub(super) struct Block {
    pub(super) kind: BlockKind,
    /// Ascending by feature.
    pub(super) features: Vec<BlockFeature>,
    pub(super) cells: usize,
    /// The cost of adding a row, in bytes added.
    pub(super) row_cost: usize,
}

/// The blocks of every feature that can be split.
pub(super) fn plan_blocks(cuts: &Cuts) -> Vec<Block> {
    let cuts_of = |feature: &u32| &cuts.features[*feature as usize];
    let varying: Vec<u32> =
        (0..cuts.features.len() as u32).filter(|f| cuts_of(f).bins() > 1).collect();
    let saving =
        |f: &u32| (dense_cost(cuts_of(f)) - ENTRY_COST * (1.0 - cuts_of(f).common_share)).max(0.0);
    let list_pays = varying.iter().map(saving).sum::<f32>() > LIST_ROW_COST;
    let (listed, dense): (Vec<u32>, Vec<u32>) =
        varying.iter().partition(|f| list_pays && saving(f) > 0.0);
    let (small, large): (Vec<u32>, Vec<u32>) = dense.iter().partition(|f| cuts_of(f).bins() <= 256);

    let mut blocks = Vec::new();
    let bytes = bundle_features(&small, cuts);
    for row in evenly(&bytes, bytes.len().div_ceil(ROW_BYTES)) {
        let mut features: Vec<u32> = row.iter().flatten().map(|digit| digit.feature).collect();
        features.sort_unstable();
        blocks.push(Block::new(BlockKind::Bytes(row.to_vec()), &features, cuts));
    }
    for mut rest in evenly(&large, large.len().div_ceil(ROW_SHORTS)) {
        // Either the cells fit two bytes, or the block is of one feature.
        while !rest.is_empty() {
            let mut cells = 0;
            let fitting = rest.iter().take_while(|feature| {
                cells += cuts_of(feature).bins().next_multiple_of(CELL_GROUP);
                cells <= BLOCK_CELLS
            });
            let features;
            (features, rest) = rest.split_at(fitting.count().max(1));
            blocks.push(Block::new(BlockKind::Shorts, features, cuts));
        }
    }

    // Every list visits every row, so very sparse features share one even if it outgrows the cache.
    let entries: f32 = listed.iter().map(|feature| 1.0 - cuts_of(feature).common_share).sum();
    let cells: usize = listed.iter().map(|feature| cuts_of(feature).bins()).sum();
    let lists = cells.div_ceil(BLOCK_CELLS).min((entries / MIN_LIST_ENTRIES) as usize);
    let lists = lists.max(cells.div_ceil(MAX_LIST_CELLS));
    blocks
        .extend(evenly(&listed, lists).map(|features| Block::new(BlockKind::List, features, cuts)));
    blocks
}

fn evenly<T>(items: &[T], parts: usize) -> impl Iterator<Item = &[T]> {
    items.chunks(items.len().div_ceil(parts.max(1)).max(1))
}

/// The bins that training rows can be in; at least 2 for a feature that varies.
fn radix(cuts: &FeatureCuts) -> usize {
    (cuts.bins() - usize::from(!cuts.has_missing)).max(2)
}

fn dense_cost(cuts: &FeatureCuts) -> f32 {
    match 256usize.ilog(radix(cuts)) {
        0 => SHORT_COST,
        per_byte => 1.0 / per_byte as f32,
    }
}

/// Lets features share a byte while the product of their bins fits it, the largest first.
fn bundle_features(features: &[u32], cuts: &Cuts) -> Vec<Vec<Digit>> {
    let mut waiting: BTreeMap<usize, Vec<u32>> = BTreeMap::new();
    for &feature in features.iter().rev() {
        waiting.entry(radix(&cuts.features[feature as usize])).or_default().push(feature);
    }
    let mut bytes = Vec::new();
    loop {
        let mut digits = Vec::new();
        let mut largest_radix = 256;
        while let Some((&radix, feature)) = waiting
            .range_mut(..=largest_radix)
            .rev()
            .find_map(|(radix, queue)| Some((radix, queue.pop()?)))
        {
            let least_bin = cuts.features[feature as usize].bins() - radix;
            digits.push(Digit { feature, least_bin, radix });
            largest_radix /= radix;
        }
        match &mut digits[..] {
            [] => return bytes,
            [alone] => (alone.radix, alone.least_bin) = (alone.radix + alone.least_bin, 0),
            _ => {}
        }
        bytes.push(digits);
    }
}

impl Block {
    /// The bytes of a row, unless this is a list.
    pub(super) fn row_bytes(&self) -> usize {
        if let BlockKind::Bytes(bytes) = &self.kind { bytes.len() } else { 2 * self.features.len() }
    }

    /// From one such row to the next, so that none lies across two cache lines.
    pub(super) fn stride(&self) -> usize {
        self.row_bytes().next_power_of_two()
    }

    fn new(kind: BlockKind, ids: &[u32], cuts: &Cuts) -> Self {
        let mut features = Vec::new();
        let mut cells = 0;
        let mut entries = 0.0;
        for &id in ids {
            let cuts = &cuts.features[id as usize];
            let feature = BlockFeature {
                id,
                bins: cuts.bins(),
                categorical: cuts.categorical,
                common_bin: cuts.common_bin,
                offset: cells,
            };
            cells += feature.cells();
            entries += 1.0 - cuts.common_share;
            features.push(feature);
        }
        let row_cost = match &kind {
            BlockKind::Bytes(bytes) => bytes.len(),
            BlockKind::Shorts => (SHORT_COST * features.len() as f32).ceil() as usize,
            BlockKind::List => (LIST_ROW_COST + ENTRY_COST * entries) as usize,
        };
        Self { kind, features, cells, row_cost }
    }
}
