//! One node's work on one block of features: from rows to candidates while its cells are in cache.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::accumulate::Scratch;
use super::active::Active;
use super::blocks::BlockRows;
use super::cell::{Cell, Narrow};
use super::crew;
use super::gather::{Gathered, Share};
use super::layout::{Block, Kind};
use super::page::{Page, PageRow};
use super::passes::Passes;
use super::scan::{ScanSpace, Scanner};
use crate::Result;
use crate::device::{Candidate, FeatureSet, Job, Search, Sum, TreePlan};
use crate::simd::Simd;

/// About the most integers that ranks sum in one call.
const EXCHANGE_WORDS: usize = 4 << 20;

/// A quarter of a millisecond of adding, so that no thread waits long for the last part of a step.
const LARGEST_PART: usize = 1 << 20;

/// What one page offers to a step.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub(super) page: &'a Page,
    pub(super) order: &'a [PageRow],
    /// A share for each build.
    pub(super) gathered: &'a Gathered,
    /// Empty if the page is stored.
    pub(super) blocks: &'a [BlockRows],
}

impl<'a> Source<'a> {
    pub(super) fn share(&self, build: usize) -> Share<'a> {
        self.gathered.share(build, self.order)
    }
}

pub(super) struct Task<'a> {
    pub(super) build: usize,
    pub(super) block: usize,
    pub(super) total: Sum,
    /// Of the built node and of its sibling.
    pub(super) searches: [Option<&'a Search>; 2],
    /// Where to keep the node's cells, and the parent's cells, which become the sibling's.
    pub(super) stored: [Option<&'a mut [i64]>; 2],
    pub(super) is_narrow: bool,
    pub(super) parent_is_narrow: bool,
}

/// The best splits of a built node and of its sibling.
pub(super) type Found = [Option<Candidate>; 2];

/// What all tasks share.
pub(super) struct Workshop<'a> {
    pub(super) job: Job<'a>,
    pub(super) blocks: Vec<(Block, Active)>,
    simd: Simd,
    /// The features that the blocks' active parts were chosen for.
    features: Option<FeatureSet>,
    smoothing: f64,
    /// By thread, so that cells stay in the cache that has them.
    idle: Vec<Mutex<Vec<Bench>>>,
    passes: Passes,
    exchange_words: usize,
}

/// The buffers of one task.
#[derive(Default)]
struct Bench {
    scratch: Scratch,
    scan: ScanSpace,
    thread: usize,
}

impl<'a> Workshop<'a> {
    pub(super) fn new(job: Job<'a>, simd: Simd, blocks: Vec<Block>, step_bytes: usize) -> Self {
        let blocks = blocks.into_iter().map(|block| (block, Active::default())).collect();
        let idle = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        // A quarter of a step's memory holds sums, and the rest goes into adding them up.
        let exchange_words = (step_bytes / 4 / size_of::<i64>()).clamp(1, EXCHANGE_WORDS);
        let passes = Passes::new(step_bytes / 4 * 3);
        Self { job, blocks, simd, features: None, smoothing: 0.0, idle, passes, exchange_words }
    }

    pub(super) fn begin_tree(&mut self, plan: &TreePlan) {
        self.smoothing = plan.category_smoothing;
        if self.features.replace(plan.features.clone()).as_ref() != Some(&plan.features) {
            for (block, active) in &mut self.blocks {
                *active = Active::new(block, &plan.features);
            }
        }
    }

    /// What each task found, with its build.
    pub(super) fn run(
        &mut self,
        mut tasks: Vec<Task<'_>>,
        sources: &[Source<'_>],
    ) -> Result<Vec<(usize, Found)>> {
        // A task larger than this is shared between threads by page.
        let all: usize = tasks.iter().map(|task| self.cost(task, sources)).sum();
        let grain =
            if self.idle.len() > 1 { (all / (2 * self.idle.len())).min(LARGEST_PART) } else { all };
        if self.job.collective.ranks() == 1 && !self.passes.are_needed(&self.blocks, sources) {
            let whole = |task: Task<'_>| self.finish(self.accumulate(&task, sources, grain), task);
            return Ok(crew::map(tasks, whole).collect());
        }
        tasks.sort_by_key(|task| task.block);
        let mut found = Vec::with_capacity(tasks.len());
        while let Some(last) = tasks.last() {
            let mut words = 0;
            let fitting = tasks.iter().rev().take_while(|task| {
                words += self.words(task);
                words <= self.exchange_words
            });
            let mut first = tasks.len() - fitting.count().max(1);
            // A block's tasks stay together, so that one reading of it serves them all.
            if first > 0 && tasks[first - 1].block != last.block {
                first = tasks.partition_point(|task| task.block <= tasks[first - 1].block);
            }
            let batch = tasks.split_off(first);
            found.extend(self.run_in_parts(batch, sources, grain)?);
        }
        Ok(found)
    }

    /// A rank or a stored page holds only a part of every histogram, so nothing is scanned before
    /// their sum.
    fn run_in_parts(
        &mut self,
        tasks: Vec<Task<'_>>,
        sources: &[Source<'_>],
        grain: usize,
    ) -> Result<Vec<(usize, Found)>> {
        let mut exchange = vec![0; tasks.iter().map(|task| self.words(task)).sum()];
        let mut rest = exchange.as_mut_slice();
        let parts =
            tasks.iter().filter_map(|task| Some((task, rest.split_off_mut(..self.words(task))?)));
        let mut parts: Vec<_> = parts.collect();
        if self.passes.are_needed(&self.blocks, sources) {
            for parts in parts.chunk_by_mut(|(a, _), (b, _)| a.block == b.block) {
                self.passes.add(parts, &self.blocks, sources)?;
            }
        } else {
            crew::for_each(parts, |(task, part)| {
                let mut bench = self.accumulate(task, sources, grain);
                bench.scratch.words(task.is_narrow).swap_with_slice(part);
                self.idle(bench.thread).push(bench);
            });
        }
        self.job.collective.all_sum(&mut exchange)?;

        let mut rest = exchange.as_mut_slice();
        let parts = tasks
            .into_iter()
            .filter_map(|task| Some((rest.split_off_mut(..self.words(&task))?, task)));
        let found = crew::map(parts, |(part, task)| {
            let mut bench = self.idle_bench();
            let found = self.scan(task, part, &mut bench.scan);
            self.idle(bench.thread).push(bench);
            found
        });
        Ok(found.collect())
    }

    fn words(&self, task: &Task<'_>) -> usize {
        self.blocks[task.block].1.cells * if task.is_narrow { 1 } else { 2 }
    }

    fn cost(&self, task: &Task<'_>, sources: &[Source<'_>]) -> usize {
        let rows: usize = sources.iter().map(|source| source.share(task.build).rows()).sum();
        let (block, active) = &self.blocks[task.block];
        rows * block.row_cost + active.cells
    }

    fn idle(&self, thread: usize) -> MutexGuard<'_, Vec<Bench>> {
        self.idle[thread].lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn idle_bench(&self) -> Bench {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.idle.len();
        self.idle(thread).pop().unwrap_or_else(|| Bench { thread, ..Bench::default() })
    }

    fn accumulate(&self, task: &Task<'_>, sources: &[Source<'_>], grain: usize) -> Bench {
        let (block, active) = &self.blocks[task.block];
        // Merging two parts costs about as much as adding to each cell a few times.
        if sources.len() > 1 && self.cost(task, sources) > grain.max(8 * active.cells) {
            let (first, second) = sources.split_at(sources.len() / 2);
            let half = |sources| move || self.accumulate(task, sources, grain);
            let (mut bench, mut other) = crew::join(half(first), half(second));
            self.simd.run(
                #[inline(always)]
                || bench.scratch.absorb(&mut other.scratch),
            );
            self.idle(other.thread).push(other);
            return bench;
        }
        let mut bench = self.idle_bench();
        bench.scratch.prepare(active);
        let shares =
            sources.iter().map(|source| (source.share(task.build), &source.blocks[task.block]));
        bench.scratch.add(shares, block, active);
        bench
    }

    fn finish(&self, mut bench: Bench, task: Task<'_>) -> (usize, Found) {
        if !task.is_narrow {
            self.simd.run(
                #[inline(always)]
                || _ = bench.scratch.wide(),
            );
        }
        let words = bench.scratch.words(task.is_narrow);
        let found = self.scan(task, words, &mut bench.scan);
        self.idle(bench.thread).push(bench);
        found
    }

    /// Searches a task's summed cells, and clears them.
    fn scan(&self, mut task: Task<'_>, sums: &mut [i64], space: &mut ScanSpace) -> (usize, Found) {
        let build = task.build;
        let found = if task.is_narrow {
            if let Some(words) = task.stored[1].as_mut().filter(|_| !task.parent_is_narrow) {
                for cell in 0..words.len() / 2 {
                    let wide = Sum { grad: words[2 * cell], hess: words[2 * cell + 1] };
                    words[cell] = bytemuck::cast(Narrow::of(wide));
                }
            }
            self.simd.run(
                #[inline(always)]
                || self.scan_block::<Narrow>(task, bytemuck::cast_slice_mut(sums), space),
            )
        } else {
            self.simd.run(
                #[inline(always)]
                || self.scan_block::<Sum>(task, bytemuck::cast_slice_mut(sums), space),
            )
        };
        (build, found)
    }

    /// Sums, stores, subtracts, scans and clears each lane in turn.
    #[inline(always)]
    fn scan_block<C: Cell>(&self, task: Task<'_>, cells: &mut [C], space: &mut ScanSpace) -> Found {
        let (block, active) = &self.blocks[task.block];
        let scanner = |search| Scanner::new(search, self.job.rules, self.smoothing);
        let mut scanners = task.searches.map(|search| search.map(scanner));
        let [mut own, mut parent] =
            task.stored.map(|words| words.map(bytemuck::cast_slice_mut::<_, C>));
        active.unpack(cells);
        for &(at, first) in &active.lanes {
            let lane = &block.lanes[at];
            let running = &mut cells[first..][..lane.cells()];
            let stored = lane.offset..lane.offset + lane.cells();
            if let Kind::List = block.kind {
                let listed = running.iter().fold(C::default(), |sum, &cell| sum + cell);
                running[usize::from(lane.common_bin)] = C::of(task.total) - listed;
            }
            C::run_up(running, self.simd);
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
