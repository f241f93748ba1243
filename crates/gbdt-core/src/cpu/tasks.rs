//! One node's work on one block of features: from rows to candidates while its cells are in cache.

use super::active::{Active, Inputs};
use super::bench::{Bench, Benches};
use super::blocks::BlockRows;
use super::cell::{Cell, Narrow};
use super::gather::{Gathered, Share};
use super::layout::{Block, Kind};
use super::memory::Lines;
use super::page::{Page, PageRow};
use super::parallel;
use super::passes::Passes;
use super::scan::{ScanSpace, Scanner};
use crate::Result;
use crate::device::{Candidate, FeatureSet, Job, Search, Sum, TreePlan};
use crate::simd::Simd;

/// About the most integers that ranks sum in one call.
const EXCHANGE_WORDS: usize = 4 << 20;

/// A quarter of a millisecond of adding, so that no thread waits long for the last part of a step.
const LARGEST_PART: usize = 1 << 20;

/// A microsecond or two of adding: less is not worth another thread's while.
const LEAST_RUN: usize = 8000;

/// Passing a cell from one thread to another costs about as much as passing this many rows.
const ROWS_A_CELL: usize = 3;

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
    /// The features whose sums either has a use for, now or further down.
    pub(super) wanted: &'a FeatureSet,
    /// About how many of the node's rows this rank has.
    pub(super) rows: usize,
    /// Where to keep the node's cells, and the parent's cells, which become the sibling's.
    pub(super) stored: [Option<&'a mut [i64]>; 2],
    pub(super) is_narrow: bool,
    pub(super) parent_is_narrow: bool,
}

impl Task<'_> {
    pub(super) fn inputs(&self, active: &Active) -> Inputs {
        active.inputs(self.wanted)
    }
}

/// The best splits of a built node and of its sibling.
pub(super) type Found = [Option<Candidate>; 2];

/// What all tasks share.
pub(super) struct Workshop<'a> {
    pub(super) job: Job<'a>,
    pub(super) blocks: Vec<(&'a Block, Active)>,
    simd: Simd,
    /// The features that the blocks' active parts were chosen for.
    features: Option<FeatureSet>,
    smoothing: f64,
    benches: Benches,
    /// Whether a step may hold the cells of many tasks at once.
    is_roomy: bool,
    passes: Passes,
    exchange_words: usize,
}

impl<'a> Workshop<'a> {
    pub(super) fn new(job: Job<'a>, simd: Simd, blocks: &'a [Block], step_bytes: usize) -> Self {
        let blocks = blocks.iter().map(|block| (block, Active::default())).collect();
        let (benches, is_roomy) = (Benches::new(), step_bytes == usize::MAX);
        // A quarter of a step's memory holds sums, and the rest goes into adding them up.
        let exchange_words = (step_bytes / 4 / size_of::<i64>()).clamp(1, EXCHANGE_WORDS);
        let passes = Passes::new(step_bytes / 4 * 3);
        Self {
            job,
            blocks,
            simd,
            features: None,
            smoothing: 0.0,
            benches,
            is_roomy,
            passes,
            exchange_words,
        }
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
        let all: usize = tasks.iter().map(|task| self.cost(task)).sum();
        let grain = if parallel::size() > 1 {
            (all / (2 * parallel::size())).min(LARGEST_PART)
        } else {
            all
        };
        if self.job.collective.ranks() == 1 && !self.passes.are_needed(&self.blocks, sources) {
            let mut parts = self.accumulate_at_home(&tasks, sources, grain).into_iter();
            let tasks = tasks.into_iter().map(|task| (task, parts.next().unwrap_or_default()));
            let found = parallel::map_in_runs(all / LEAST_RUN, tasks, |(task, parts)| {
                let merged = parts.into_iter().reduce(|bench, other| self.merge(bench, other));
                let parts = self.cost(&task).div_ceil(grain.max(1));
                self.finish(merged.unwrap_or_else(|| self.accumulate(&task, sources, parts)), task)
            });
            return Ok(found.collect());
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

    /// Each thread adds its own pages of the nodes whose rows would cost more to pass between
    /// threads than their cells. Returns the parts of each task, up to the last that has any.
    #[expect(clippy::vec_box, reason = "that is how benches are lent")]
    fn accumulate_at_home(
        &self,
        tasks: &[Task<'_>],
        sources: &[Source<'_>],
        grain: usize,
    ) -> Vec<Vec<Box<Bench>>> {
        let homes = sources.chunks(sources.len().div_ceil(parallel::size()).max(1));
        let cells: usize = self.blocks.iter().map(|(_, active)| active.cells).sum();
        let least_rows = ROWS_A_CELL * cells * homes.len().saturating_sub(1);
        let large = || tasks.iter().enumerate().filter(|(_, task)| task.rows > least_rows);
        let Some((last, _)) = large().next_back().filter(|_| self.is_roomy && homes.len() > 1)
        else {
            return Vec::new();
        };
        let grain = grain.max(1) * homes.len();
        let added = parallel::map(homes, |own| {
            let add = |(at, task)| (at, self.accumulate(task, own, self.cost(task) / grain));
            parallel::map(large(), add).collect::<Vec<_>>()
        });
        let mut parts: Vec<_> = (0..=last).map(|_| Vec::new()).collect();
        added.flatten().for_each(|(at, bench)| parts[at].push(bench));
        parts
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
            parallel::for_each(parts, |(task, part)| {
                let mut bench =
                    self.accumulate(task, sources, self.cost(task).div_ceil(grain.max(1)));
                bench.scratch.words(task.is_narrow).swap_with_slice(part);
                self.benches.put_back(bench);
            });
        }
        self.job.collective.all_sum(&mut exchange)?;

        let mut rest = exchange.as_mut_slice();
        let parts = tasks
            .into_iter()
            .filter_map(|task| Some((rest.split_off_mut(..self.words(&task))?, task)));
        let found = parallel::map(parts, |(part, task)| {
            let mut bench = self.benches.take();
            let found = self.scan(task, part, &mut bench.running, &mut bench.scan);
            self.benches.put_back(bench);
            found
        });
        Ok(found.collect())
    }

    fn words(&self, task: &Task<'_>) -> usize {
        self.blocks[task.block].1.cells * if task.is_narrow { 1 } else { 2 }
    }

    /// In bytes added.
    fn cost(&self, task: &Task<'_>) -> usize {
        let (block, active) = &self.blocks[task.block];
        task.rows * block.row_cost + active.cells
    }

    /// Adds a task's rows, in about this many `parts` that other threads may take.
    fn accumulate(&self, task: &Task<'_>, sources: &[Source<'_>], parts: usize) -> Box<Bench> {
        let block @ (_, active) = &self.blocks[task.block];
        // Merging two parts costs about as much as adding to each cell a few times.
        let parts = parts.min(sources.len()).min(self.cost(task) / (4 * active.cells));
        if parts > 1 {
            let (first, second) = sources.split_at(sources.len() / 2);
            let half = |sources| move || self.accumulate(task, sources, parts.div_ceil(2));
            let (bench, other) = parallel::join(half(first), half(second));
            return self.merge(bench, other);
        }
        let mut bench = self.benches.take();
        bench.scratch.prepare(active);
        let shares =
            sources.iter().map(|source| (source.share(task.build), &source.blocks[task.block]));
        bench.scratch.add(shares, block, task.inputs(active));
        bench
    }

    fn merge(&self, mut bench: Box<Bench>, mut other: Box<Bench>) -> Box<Bench> {
        self.simd.run(
            #[inline(always)]
            || bench.scratch.absorb(&mut other.scratch),
        );
        self.benches.put_back(other);
        bench
    }

    fn finish(&self, mut bench: Box<Bench>, task: Task<'_>) -> (usize, Found) {
        if !task.is_narrow {
            self.simd.run(
                #[inline(always)]
                || _ = bench.scratch.wide(),
            );
        }
        let words = bench.scratch.words(task.is_narrow);
        let found = self.scan(task, words, &mut bench.running, &mut bench.scan);
        self.benches.put_back(bench);
        found
    }

    /// Searches a task's summed cells, and clears them.
    fn scan(
        &self,
        mut task: Task<'_>,
        sums: &mut [i64],
        room: &mut Lines,
        space: &mut ScanSpace,
    ) -> (usize, Found) {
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
                || self.scan_block::<Narrow>(task, bytemuck::cast_slice_mut(sums), room, space),
            )
        } else {
            self.simd.run(
                #[inline(always)]
                || self.scan_block::<Sum>(task, bytemuck::cast_slice_mut(sums), room, space),
            )
        };
        (build, found)
    }

    /// Sums, stores, subtracts, scans and clears each lane in turn.
    #[inline(always)]
    fn scan_block<C: Cell>(
        &self,
        task: Task<'_>,
        cells: &mut [C],
        room: &mut Lines,
        space: &mut ScanSpace,
    ) -> Found {
        let (block, active) = &self.blocks[task.block];
        let scanner = |search| Scanner::new(search, self.job.rules, self.smoothing, self.simd);
        let (mut scanners, inputs) = (task.searches.map(|s| s.map(scanner)), task.inputs(active));
        let [mut own, mut parent] =
            task.stored.map(|words| words.map(bytemuck::cast_slice_mut::<_, C>));
        active.unpack(inputs, cells);
        for active in &active.lanes {
            let (lane, Some(added)) = (&active.lane, active.cells(inputs)) else { continue };
            let (cells, stored) = (&mut cells[added], lane.offset..lane.offset + lane.cells());
            if !task.wanted.contains(lane.feature) {
                cells.fill(C::default());
                continue;
            }
            if let Kind::List = block.kind {
                let listed = cells.iter().fold(C::default(), |sum, &cell| sum + cell);
                cells[usize::from(lane.common_bin)] = C::of(task.total) - listed;
            }
            let running = match &mut own {
                Some(own) => &mut own[stored.clone()],
                None => room.first(cells.len()),
            };
            C::run_up(cells, running, self.simd);
            let sibling = parent.as_mut().map_or(&mut [][..], |parent| &mut parent[stored]);
            for (cell, &built) in sibling.iter_mut().zip(&*running) {
                *cell = *cell - built;
            }
            for (scanner, running) in scanners.iter_mut().zip([&*running, &*sibling]) {
                if let Some(scanner) = scanner {
                    scanner.scan(lane, running, space);
                }
            }
        }
        scanners.map(|scanner| scanner?.best)
    }
}
