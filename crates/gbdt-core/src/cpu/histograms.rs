//! The histograms that are kept from one step to the next, and the tasks that a step makes of them.
//!
//! They are kept as running sums over each feature's bins, so that subtraction gives a sibling
//! that is ready to scan.

use boskage_mem_arena::{Pool, SlotId};

use super::Pages;
use super::cell::NARROW_MASS;
use super::tasks::{Found, Source, Task, Workshop};
use crate::device::{Build, Candidate, FeatureSet, Job, NodeId, Search, TreePlan};
use crate::{Error, Result};

/// Storing a cell and subtracting from it later costs about as much as adding this many bytes.
const KEEPING_COST: usize = 2;

/// A node's histogram in the pool. Each block has room for wide cells.
pub(super) struct Kept {
    slot: SlotId,
    load: Load,
    is_narrow: bool,
}

/// How much a node holds, over all ranks.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Load {
    rows: u64,
    mass: u64,
}

impl Load {
    fn without(self, part: Self) -> Self {
        Self { rows: self.rows - part.rows, mass: self.mass - part.mass }
    }
}

pub(super) struct Histograms<'a> {
    pool: Pool<i64>,
    /// By node.
    kept: Vec<Option<Kept>>,
    /// Below this, adding up both children is cheaper than keeping their parent.
    least_kept_rows: u64,
    workshop: Workshop<'a>,
}

impl<'a> Histograms<'a> {
    pub(super) fn new(job: Job<'a>, matrix: &'a Pages, bytes: usize) -> Result<Self> {
        let blocks = matrix.blocks();
        let cells = blocks.iter().map(|block| block.cells).sum::<usize>().max(1);
        let row_cost = blocks.iter().map(|block| block.row_cost).sum::<usize>().max(1);
        let pool = Pool::new(2 * cells, (bytes / 16 / cells).min(1 << 16));
        // Ranks must also sum each histogram that is built, so subtraction always pays there.
        let is_alone = job.collective.ranks() == 1;
        Ok(Self {
            pool: pool.map_err(|error| Error::Device(error.into()))?,
            kept: Vec::new(),
            least_kept_rows: if is_alone { (KEEPING_COST * cells / row_cost) as u64 } else { 0 },
            workshop: Workshop::new(job, matrix.simd, blocks, matrix.step_bytes),
        })
    }

    pub(super) fn begin_tree(&mut self, plan: &TreePlan) {
        self.kept.drain(..).flatten().for_each(|kept| self.pool.release(kept.slot));
        self.workshop.begin_tree(plan);
    }

    pub(super) fn take(&mut self, node: NodeId) -> Option<Kept> {
        self.kept.get_mut(node)?.take()
    }

    pub(super) fn release(&mut self, kept: Kept) {
        self.pool.release(kept.slot);
    }

    /// Returns the best split of each node that has one.
    pub(super) fn search(
        &mut self,
        builds: &[Build<'_, Kept>],
        sources: &[Source<'_>],
    ) -> Result<Vec<(NodeId, Candidate)>> {
        let load = |index| Load {
            rows: sources.iter().map(|source| source.share(index).rows() as u64).sum(),
            mass: sources.iter().map(|source| source.share(index).mass()).sum(),
        };
        let mut loads: Vec<Load> = (0..builds.len()).map(load).collect();
        self.workshop.job.collective.all_sum(bytemuck::cast_slice_mut(&mut loads))?;
        // A pair of siblings is worked on in the width that their parent needs.
        let is_narrow = |build: &Build<'_, Kept>, load: Load| {
            build.sibling.as_ref().map_or(load, |(.., parent)| parent.load).mass < NARROW_MASS
        };
        let slots = builds.iter().zip(&loads).map(|(build, &load)| {
            build.search.filter(|search| self.is_worth_keeping(search, load))?;
            self.pool.acquire()
        });
        let slots: Vec<Option<SlotId>> = slots.collect();

        let wanted = builds.iter().zip(&loads).map(|(build, &load)| self.wanted(build, load));
        let wanted: Vec<FeatureSet> = wanted.collect();

        let ranks = self.workshop.job.collective.ranks() as u64;
        let mut memory: Vec<_> = self.pool.slots_mut().collect();
        let mut tasks = Vec::with_capacity(builds.len() * self.workshop.blocks.len());
        for (index, build) in builds.iter().enumerate() {
            let parent = build.sibling.as_ref().map(|(.., parent)| parent);
            let mut words = [slots[index], parent.map(|parent| parent.slot)]
                .map(|slot| slot.map(|slot| std::mem::take(&mut memory[slot.index()])));
            for (at, (block, active)) in self.workshop.blocks.iter().enumerate() {
                let stored =
                    words.each_mut().map(|words| words.as_mut()?.split_off_mut(..2 * block.cells));
                tasks.extend((!active.lanes.is_empty()).then(|| Task {
                    build: index,
                    block: at,
                    wanted: &wanted[index],
                    rows: (loads[index].rows / ranks) as usize,
                    total: build.total,
                    searches: [build.search, build.sibling.as_ref().map(|&(_, search, _)| search)],
                    stored,
                    is_narrow: is_narrow(build, loads[index]),
                    parent_is_narrow: parent.is_some_and(|parent| parent.is_narrow),
                }));
            }
        }
        let mut best: Vec<Found> = vec![[None, None]; builds.len()];
        for (build, found) in self.workshop.run(tasks, sources)? {
            best[build].iter_mut().zip(found).for_each(|(best, found)| keep_better(best, found));
        }

        let mut splits = Vec::with_capacity(2 * builds.len());
        for (index, (build, [own, sibling])) in builds.iter().zip(best).enumerate() {
            let (load, is_narrow) = (loads[index], is_narrow(build, loads[index]));
            if let Some(slot) = slots[index] {
                self.store(build.node, Kept { slot, load, is_narrow }, own.is_some());
            }
            splits.extend(own.map(|own| (build.node, own)));
            if let Some((node, search, parent)) = &build.sibling {
                let load = parent.load.without(load);
                let is_useful = sibling.is_some() && self.is_worth_keeping(search, load);
                self.store(*node, Kept { slot: parent.slot, load, is_narrow }, is_useful);
                splits.extend(sibling.map(|sibling| (*node, sibling)));
            }
        }
        Ok(splits)
    }

    /// The features that a build must add up.
    fn wanted(&self, build: &Build<'_, Kept>, load: Load) -> FeatureSet {
        let sibling = build.sibling.as_ref().map(|(_, s, parent)| (*s, parent.load.without(load)));
        let searches = build.search.map(|search| (search, load)).into_iter().chain(sibling);
        let sets = searches.map(|(search, load)| match self.is_worth_keeping(search, load) {
            true => search.within.clone(),
            false => search.features.clone(),
        });
        sets.reduce(|all, set| all | &set).expect("a build serves a search")
    }

    fn is_worth_keeping(&self, search: &Search, load: Load) -> bool {
        search.keep && load.rows >= self.least_kept_rows
    }

    fn store(&mut self, node: NodeId, kept: Kept, is_useful: bool) {
        if !is_useful {
            return self.release(kept);
        }
        self.kept.resize_with(self.kept.len().max(node + 1), || None);
        self.kept[node] = Some(kept);
    }
}

fn keep_better(best: &mut Option<Candidate>, found: Option<Candidate>) {
    let rank = |c: &Candidate| (c.score, std::cmp::Reverse(c.split.feature));
    if found.as_ref().map(rank) > best.as_ref().map(rank) {
        *best = found;
    }
}
