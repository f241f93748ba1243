//! The histograms that are kept from one step to the next, and the tasks that a step makes of them.
//!
//! They serve the subtraction trick: only the smaller child is built from rows, and its sibling is
//! the parent less that. They are kept as prefix sums over each feature's bins, so that the
//! difference is ready to scan.

use boskage_mem_arena::{Pool, SlotId};
use boskage_tensor_core::collective::Ranks;

use super::builder::HistogramBuilder;
use super::cell::NARROW_MASS;
use super::matrix::CpuMatrix;
use super::owners;
use super::task::{BestSplits, BuildTask, PageInput};
use crate::device::{Build, Candidate, FeatureSet, Job, NodeId, Search, Sum, TreePlan};
use crate::{Error, Result};

/// Storing a cell and subtracting from it later costs about as much as adding this many bytes.
const KEEPING_COST: usize = 2;
/// The most histograms that are kept, however small.
pub(super) const MAX_KEPT: usize = 1 << 16;

/// A node's histogram in the pool. Each block is sized for wide cells.
pub(super) struct CachedHistogram {
    slot: SlotId,
    size: NodeSize,
    is_narrow: bool,
}

/// How much a node holds, over all ranks.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct NodeSize {
    rows: u64,
    mass: u64,
}

impl NodeSize {
    fn without(self, part: Self) -> Self {
        Self { rows: self.rows - part.rows, mass: self.mass - part.mass }
    }
}

pub(super) struct HistogramCache<'a> {
    pool: Pool<i64>,
    /// By node.
    kept: Vec<Option<CachedHistogram>>,
    /// Below this, adding up both children is cheaper than keeping their parent.
    min_kept_rows: u64,
    builder: HistogramBuilder<'a>,
}

impl<'a> HistogramCache<'a> {
    pub(super) fn new(job: Job<'a>, matrix: &'a CpuMatrix, bytes: usize) -> Result<Self> {
        let blocks = matrix.blocks();
        let cells = blocks.iter().map(|block| block.cells).sum::<usize>().max(1);
        let row_cost = blocks.iter().map(|block| block.row_cost).sum::<usize>().max(1);
        let pool = Pool::new(2 * cells, (bytes / size_of::<Sum>() / cells).min(MAX_KEPT));
        // Ranks must also send each histogram that is built, so subtraction always pays there.
        let is_alone = job.collective.ranks() == 1;
        Ok(Self {
            pool: pool.map_err(|error| Error::Device(error.into()))?,
            kept: Vec::new(),
            min_kept_rows: if is_alone { (KEEPING_COST * cells / row_cost) as u64 } else { 0 },
            builder: HistogramBuilder::new(job, matrix.simd, blocks, matrix.step_bytes),
        })
    }

    pub(super) fn begin_tree(&mut self, plan: &TreePlan) {
        self.kept.drain(..).flatten().for_each(|kept| self.pool.release(kept.slot));
        self.builder.begin_tree(plan);
    }

    pub(super) fn take(&mut self, node: NodeId) -> Option<CachedHistogram> {
        self.kept.get_mut(node)?.take()
    }

    pub(super) fn release(&mut self, kept: CachedHistogram) {
        self.pool.release(kept.slot);
    }

    /// Returns the best split of each node that has one.
    pub(super) fn search(
        &mut self,
        builds: &[Build<'_, CachedHistogram>],
        pages: &[PageInput<'_>],
    ) -> Result<Vec<(NodeId, Candidate)>> {
        let size = |index| NodeSize {
            rows: pages.iter().map(|page| page.node_rows(index).rows() as u64).sum(),
            mass: pages.iter().map(|page| page.node_rows(index).mass()).sum(),
        };
        let mut sizes: Vec<NodeSize> = (0..builds.len()).map(size).collect();
        self.builder.job.collective.all_sum(bytemuck::cast_slice_mut(&mut sizes))?;
        // A pair of siblings is worked on in the width that their parent needs.
        let is_narrow = |build: &Build<'_, CachedHistogram>, size: NodeSize| {
            build.sibling.as_ref().map_or(size, |(.., parent)| parent.size).mass < NARROW_MASS
        };
        let slots = builds.iter().zip(&sizes).map(|(build, &size)| {
            build.search.filter(|search| self.is_worth_keeping(search, size))?;
            self.pool.acquire()
        });
        let slots: Vec<Option<SlotId>> = slots.collect();

        let wanted = builds.iter().zip(&sizes).map(|(build, &size)| self.wanted(build, size));
        let wanted: Vec<FeatureSet> = wanted.collect();

        let ranks = self.builder.job.collective.ranks() as u64;
        let mut memory: Vec<_> = self.pool.slots_mut().collect();
        let mut tasks = Vec::with_capacity(builds.len() * self.builder.blocks.len());
        for (index, build) in builds.iter().enumerate() {
            let parent = build.sibling.as_ref().map(|(.., parent)| parent);
            let mut words = [slots[index], parent.map(|parent| parent.slot)]
                .map(|slot| slot.map(|slot| std::mem::take(&mut memory[slot.index()])));
            for (at, (block, active)) in self.builder.blocks.iter().enumerate() {
                let [own_cells, parent_cells] =
                    words.each_mut().map(|words| words.as_mut()?.split_off_mut(..2 * block.cells));
                tasks.extend((!active.features.is_empty()).then(|| BuildTask {
                    build: index,
                    block: at,
                    wanted: &wanted[index],
                    rows: (sizes[index].rows / ranks) as usize,
                    total: build.total,
                    searches: [build.search, build.sibling.as_ref().map(|&(_, search, _)| search)],
                    own_cells,
                    parent_cells,
                    is_narrow: is_narrow(build, sizes[index]),
                    parent_is_narrow: parent.is_some_and(|parent| parent.is_narrow),
                }));
            }
        }
        let mut best: Vec<BestSplits> = vec![[None, None]; builds.len()];
        for (build, found) in self.builder.run(tasks, pages)? {
            best[build].iter_mut().zip(found).for_each(|(best, found)| keep_better(best, found));
        }
        for (build, found) in owners::found_elsewhere(&best, Ranks(self.builder.job.collective))? {
            best[build].iter_mut().zip(found).for_each(|(best, found)| keep_better(best, found));
        }

        let mut splits = Vec::with_capacity(2 * builds.len());
        for (index, (build, [own, sibling])) in builds.iter().zip(best).enumerate() {
            let size = sizes[index];
            let is_narrow = is_narrow(build, size);
            if let Some(slot) = slots[index] {
                self.store(build.node, CachedHistogram { slot, size, is_narrow }, own.is_some());
            }
            splits.extend(own.map(|own| (build.node, own)));
            if let Some((node, search, parent)) = &build.sibling {
                let size = parent.size.without(size);
                let is_useful = sibling.is_some() && self.is_worth_keeping(search, size);
                self.store(
                    *node,
                    CachedHistogram { slot: parent.slot, size, is_narrow },
                    is_useful,
                );
                splits.extend(sibling.map(|sibling| (*node, sibling)));
            }
        }
        Ok(splits)
    }

    /// The features that a build must add up.
    fn wanted(&self, build: &Build<'_, CachedHistogram>, size: NodeSize) -> FeatureSet {
        let sibling = build.sibling.as_ref().map(|(_, s, parent)| (*s, parent.size.without(size)));
        let searches = build.search.map(|search| (search, size)).into_iter().chain(sibling);
        let sets = searches.map(|(search, size)| match self.is_worth_keeping(search, size) {
            true => search.within.clone(),
            false => search.features.clone(),
        });
        sets.reduce(|all, set| all | &set).expect("a build serves a search")
    }

    fn is_worth_keeping(&self, search: &Search, size: NodeSize) -> bool {
        search.keep && size.rows >= self.min_kept_rows
    }

    fn store(&mut self, node: NodeId, kept: CachedHistogram, is_useful: bool) {
        if !is_useful {
            return self.release(kept);
        }
        self.kept.resize_with(self.kept.len().max(node + 1), || None);
        self.kept[node] = Some(kept);
    }
}

fn keep_better(best: &mut Option<Candidate>, found: Option<Candidate>) {
    let order =
        |candidate: &Candidate| (candidate.score, std::cmp::Reverse(candidate.split.feature));
    if found.as_ref().map(order) > best.as_ref().map(order) {
        *best = found;
    }
}
