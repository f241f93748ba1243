//! Turns a step's builds into tasks, one for each node and block of features.
//!
//! Histograms are kept as running sums over each feature's bins, so that subtraction gives a
//! sibling that is ready to scan. A task goes from rows to candidates while its cells are in cache.

use std::sync::{Mutex, MutexGuard, PoisonError};

use boskage_mem_arena::{Pool, SlotId};
use rayon::prelude::*;

use super::accumulate::{Active, Scratch};
use super::blocks::BlockRows;
use super::cell::{Cell, NARROW_MASS, Narrow};
use super::gather::Gathered;
use super::layout::{Block, Kind};
use super::page::PageRow;
use super::scan::{ScanSpace, Scanner};
use crate::Result;
use crate::device::{Build, Candidate, Job, NodeId, Search, Sum, TreePlan};
use crate::simd::Simd;

/// The most bytes that ranks sum in one call.
const EXCHANGE_BYTES: usize = 32 << 20;

/// What one page offers to a step.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) order: &'a [PageRow],
    /// A share for each build.
    pub(super) gathered: &'a Gathered,
    pub(super) blocks: &'a [BlockRows],
}

/// A node's histogram in the pool. Each block has room for wide cells.
pub(super) struct Kept {
    slot: SlotId,
    mass: u64,
    is_narrow: bool,
}

/// The best splits of a built node and of its sibling.
type Found = [Option<Candidate>; 2];

pub(super) struct Histograms<'a> {
    pool: Pool<i64>,
    /// By node.
    kept: Vec<Option<Kept>>,
    worker: Worker<'a>,
}

/// What all tasks share.
struct Worker<'a> {
    job: Job<'a>,
    simd: Simd,
    blocks: Vec<Block>,
    /// By block.
    active: Vec<Active>,
    smoothing: f64,
    /// By thread, so that cells stay in the cache that has them.
    spaces: Vec<Mutex<Vec<(Scratch, ScanSpace)>>>,
}

/// One build's work on one block.
struct Task<'a> {
    index: usize,
    build: &'a Build<'a, Kept>,
    block: usize,
    is_narrow: bool,
    own: Option<&'a mut [i64]>,
    parent: Option<&'a mut [i64]>,
}

impl<'a> Histograms<'a> {
    pub(super) fn new(job: Job<'a>, simd: Simd, blocks: Vec<Block>, bytes: usize) -> Result<Self> {
        let words = 2 * blocks.iter().map(|block| block.cells).sum::<usize>().max(1);
        let pool = Pool::new(words, (bytes / 8 / words).min(1 << 16));
        let pool = pool.map_err(|error| crate::Error::Device(error.into()))?;
        let spaces = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        let worker = Worker { job, simd, blocks, active: Vec::new(), smoothing: 0.0, spaces };
        Ok(Self { pool, kept: Vec::new(), worker })
    }

    pub(super) fn begin_tree(&mut self, plan: &TreePlan) {
        self.kept.drain(..).flatten().for_each(|kept| self.pool.release(kept.slot));
        let worker = &mut self.worker;
        worker.active =
            worker.blocks.iter().map(|block| Active::new(block, &plan.features)).collect();
        worker.smoothing = plan.category_smoothing;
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
        let mass = |index| sources.iter().map(|s| s.gathered.share(index).mass()).sum::<u64>();
        let mut masses: Vec<u64> = (0..builds.len()).map(mass).collect();
        self.worker.job.collective.all_sum(bytemuck::cast_slice_mut(&mut masses))?;
        let parent = |index: usize| builds[index].sibling.as_ref().map(|(.., parent)| parent);
        let is_narrow = |index| parent(index).map_or(masses[index], |p| p.mass) < NARROW_MASS;
        let wants_slot = |build: &Build<'_, Kept>| build.search.is_some_and(|search| search.keep);
        let slots: Vec<Option<SlotId>> = builds
            .iter()
            .map(|build| wants_slot(build).then(|| self.pool.acquire()).flatten())
            .collect();

        let mut memory: Vec<_> = self.pool.slots_mut().collect();
        let mut tasks = Vec::new();
        for (index, build) in builds.iter().enumerate() {
            let mut words = [slots[index], parent(index).map(|parent| parent.slot)]
                .map(|slot| slot.map(|slot| std::mem::take(&mut memory[slot.index()])));
            for (block, Block { cells, .. }) in self.worker.blocks.iter().enumerate() {
                let [own, parent] =
                    words.each_mut().map(|w| w.as_mut()?.split_off_mut(..2 * cells));
                if !self.worker.active[block].lanes.is_empty() {
                    tasks.push(Task {
                        index,
                        build,
                        block,
                        is_narrow: is_narrow(index),
                        own,
                        parent,
                    });
                }
            }
        }
        let mut best: Vec<Found> = vec![[None, None]; builds.len()];
        for (index, found) in self.worker.run(tasks, sources)? {
            best[index].iter_mut().zip(found).for_each(|(best, found)| keep_better(best, found));
        }

        let mut splits = Vec::new();
        for (index, (build, [own, sibling])) in builds.iter().zip(best).enumerate() {
            let (mass, is_narrow) = (masses[index], is_narrow(index));
            if let Some(slot) = slots[index] {
                self.store(build.node, Kept { slot, mass, is_narrow }, own.is_some());
            }
            splits.extend(own.map(|own| (build.node, own)));
            if let Some((node, search, parent)) = &build.sibling {
                let kept = Kept { slot: parent.slot, mass: parent.mass - mass, is_narrow };
                self.store(*node, kept, search.keep && sibling.is_some());
                splits.extend(sibling.map(|sibling| (*node, sibling)));
            }
        }
        Ok(splits)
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

impl Worker<'_> {
    fn run(&self, mut tasks: Vec<Task<'_>>, sources: &[Source<'_>]) -> Result<Vec<(usize, Found)>> {
        // A task larger than this is shared between threads by page.
        let all: usize = tasks.iter().map(|task| self.cost(task, sources)).sum();
        let grain = if self.spaces.len() > 1 { all / (2 * self.spaces.len()) } else { all };
        if self.job.collective.ranks() == 1 {
            let whole = |task: Task<'_>| self.finish(self.accumulate(&task, sources, grain), task);
            return Ok(tasks.into_par_iter().with_max_len(1).map(whole).collect());
        }

        // Each rank holds only a part of every histogram, and nothing can be scanned before the sum.
        let mut found = Vec::with_capacity(tasks.len());
        let words =
            |task: &Task<'_>| self.active[task.block].cells * if task.is_narrow { 1 } else { 2 };
        while !tasks.is_empty() {
            let mut bytes = 0;
            let fits = |task: &&Task<'_>| (bytes < EXCHANGE_BYTES, bytes += 8 * words(task)).0;
            let batch = tasks.split_off(tasks.len() - tasks.iter().rev().take_while(fits).count());
            let mut exchange = vec![0; batch.iter().map(words).sum()];
            let parts = |mut rest| -> Vec<&mut [i64]> {
                batch
                    .iter()
                    .filter_map(|task| <[i64]>::split_off_mut(&mut rest, ..words(task)))
                    .collect()
            };
            batch.par_iter().zip(parts(&mut exchange)).for_each(|(task, part)| {
                let mut space = self.accumulate(task, sources, grain);
                space.0.words(task.is_narrow).swap_with_slice(part);
                self.spare().push(space);
            });
            self.job.collective.all_sum(&mut exchange)?;
            let mut rest = exchange.as_slice();
            let parts: Vec<_> =
                batch.iter().filter_map(|task| rest.split_off(..words(task))).collect();
            found.par_extend(batch.into_par_iter().zip(parts).map(|(task, part)| {
                let mut space = self.space(&task);
                space.0.words(task.is_narrow).copy_from_slice(part);
                self.finish(space, task)
            }));
        }
        Ok(found)
    }

    fn cost(&self, task: &Task<'_>, sources: &[Source<'_>]) -> usize {
        let rows: usize = sources.iter().map(|s| s.gathered.share(task.index).rows()).sum();
        rows * self.blocks[task.block].row_cost + self.active[task.block].cells
    }

    fn spare(&self) -> MutexGuard<'_, Vec<(Scratch, ScanSpace)>> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.spaces.len();
        self.spaces[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn space(&self, task: &Task<'_>) -> (Scratch, ScanSpace) {
        let mut space = self.spare().pop().unwrap_or_default();
        space.0.prepare(&self.active[task.block]);
        space
    }

    fn accumulate(
        &self,
        task: &Task<'_>,
        sources: &[Source<'_>],
        grain: usize,
    ) -> (Scratch, ScanSpace) {
        let (block, active) = (&self.blocks[task.block], &self.active[task.block]);
        // Merging two parts costs about as much as adding to each cell a few times.
        if sources.len() > 1 && self.cost(task, sources) > grain.max(8 * active.cells) {
            let (first, second) = sources.split_at(sources.len() / 2);
            let half = |sources| move || self.accumulate(task, sources, grain);
            let (mut space, mut other) = rayon::join(half(first), half(second));
            space.0.absorb(&mut other.0);
            self.spare().push(other);
            return space;
        }
        let mut space = self.space(task);
        for Source { order, gathered, blocks } in sources {
            space.0.add(gathered.share(task.index), order, &blocks[task.block], block, active);
        }
        space
    }

    fn finish(&self, mut space: (Scratch, ScanSpace), mut task: Task<'_>) -> (usize, Found) {
        let (index, (scratch, scan)) = (task.index, &mut space);
        let found = if task.is_narrow {
            if let (Some(words), Some((.., Kept { is_narrow: false, .. }))) =
                (&mut task.parent, &task.build.sibling)
            {
                for cell in 0..words.len() / 2 {
                    let narrow =
                        Narrow::of(Sum { grad: words[2 * cell], hess: words[2 * cell + 1] });
                    words[cell] = bytemuck::cast(narrow);
                }
            }
            self.simd.run(
                #[inline(always)]
                || self.scan_block(task, scratch.narrow(), scan),
            )
        } else {
            self.simd.run(
                #[inline(always)]
                || self.scan_block(task, scratch.wide(), scan),
            )
        };
        self.spare().push(space);
        (index, found)
    }

    /// Sums, stores, subtracts, scans and clears each lane in turn.
    #[inline(always)]
    fn scan_block<C: Cell>(&self, task: Task<'_>, cells: &mut [C], space: &mut ScanSpace) -> Found {
        let (block, build) = (&self.blocks[task.block], task.build);
        let scanner = |search: Option<_>| {
            search.map(|s: &Search| Scanner::new(s, self.job.rules, self.smoothing))
        };
        let mut scanners = [build.search, build.sibling.as_ref().map(|s| s.1)].map(scanner);
        let [mut own, mut parent] =
            [task.own, task.parent].map(|w| w.map(bytemuck::cast_slice_mut::<_, C>));
        for &(at, first) in &self.active[task.block].lanes {
            let lane = &block.lanes[at];
            let (running, stored) =
                (&mut cells[first..][..lane.cells()], lane.offset..lane.offset + lane.cells());
            if block.kind == Kind::List {
                let listed = running.iter().fold(C::default(), |sum, &cell| sum + cell);
                running[usize::from(lane.common_bin)] = C::of(build.total) - listed;
            }
            let mut sum = C::default();
            for cell in running.iter_mut() {
                sum = sum + *cell;
                *cell = sum;
            }
            if let Some(own) = &mut own {
                own[stored.clone()].copy_from_slice(running);
            }
            let sibling = parent.as_mut().map_or(&mut [][..], |parent| &mut parent[stored]);
            for (cell, &built) in sibling.iter_mut().zip(&*running) {
                *cell = *cell - built;
            }
            for (scanner, running) in scanners.iter_mut().zip([&*running, &*sibling]) {
                if let Some(scanner) = scanner {
                    scanner.scan(lane, running, space);
                }
            }
            running.fill(C::default());
        }
        scanners.map(|scanner| scanner?.best)
    }
}
