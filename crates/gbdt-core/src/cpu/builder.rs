//! Runs a step's tasks. Each goes from rows to split candidates while its cells are in cache.

use boskage_tensor_core::collective::Ranks;

use super::active::ActiveBlock;
use super::aligned::AlignedBuffer;
use super::cell::{HistogramCell, NarrowSum};
use super::layout::{Block, BlockKind};
use super::owners;
use super::passes::PagePasses;
use super::scan::{ScanBuffers, SplitEvaluator};
use super::scratch::{ScratchPool, ThreadScratch};
use super::task::{BestSplits, BuildTask, PageInput};
use crate::device::{FeatureSet, Job, Sum, TreePlan};
use crate::simd::Simd;
use crate::{Result, parallel};

/// About the most integers that are summed over the ranks at once.
const MAX_REDUCED_WORDS: usize = 4 << 20;

/// A quarter of a millisecond of adding, so that no thread waits long for the last part of a step.
const MAX_PART_COST: usize = 1 << 20;

/// A microsecond or two of adding: less is not worth handing to another thread.
const MIN_RUN_COST: usize = 8000;

/// Passing a cell from one thread to another costs about as much as passing this many rows.
const ROWS_PER_CELL: usize = 3;

/// Merging two parts of a histogram costs about as much as this many additions to each cell.
const MERGE_COST: usize = 4;

/// What all tasks share.
pub(super) struct HistogramBuilder<'a> {
    pub(super) job: Job<'a>,
    pub(super) blocks: Vec<(&'a Block, ActiveBlock)>,
    simd: Simd,
    /// The features that the blocks' active parts were chosen for.
    features: Option<FeatureSet>,
    smoothing: f64,
    scratch_pool: ScratchPool,
    /// With no memory limit, a step may hold the cells of many tasks at once.
    is_unlimited: bool,
    passes: PagePasses,
    max_reduced_words: usize,
    /// With no memory limit, the last step's sums, whose memory the next one takes.
    spare_sums: Vec<i64>,
}

impl<'a> HistogramBuilder<'a> {
    pub(super) fn new(job: Job<'a>, simd: Simd, blocks: &'a [Block], step_bytes: usize) -> Self {
        // A quarter of a step's memory holds sums, and the rest goes into adding them up.
        let quarter = step_bytes / 4;
        Self {
            job,
            blocks: blocks.iter().map(|block| (block, ActiveBlock::default())).collect(),
            simd,
            features: None,
            smoothing: 0.0,
            scratch_pool: ScratchPool::new(),
            is_unlimited: step_bytes == usize::MAX,
            passes: PagePasses::new(3 * quarter),
            max_reduced_words: (quarter / size_of::<i64>()).clamp(1, MAX_REDUCED_WORDS),
            spare_sums: Vec::new(),
        }
    }

    pub(super) fn begin_tree(&mut self, plan: &TreePlan) {
        self.smoothing = plan.category_smoothing;
        if self.features.as_ref() != Some(&plan.features) {
            self.features = Some(plan.features.clone());
            for (block, active) in &mut self.blocks {
                *active = ActiveBlock::new(block, &plan.features);
            }
        }
    }

    /// What each task found, with its build.
    pub(super) fn run(
        &mut self,
        mut tasks: Vec<BuildTask<'_>>,
        pages: &[PageInput<'_>],
    ) -> Result<Vec<(usize, BestSplits)>> {
        let all: usize = tasks.iter().map(|task| self.cost(task)).sum();
        // A task larger than this is shared between threads by page.
        let grain = if parallel::threads() > 1 {
            (all / (2 * parallel::threads())).min(MAX_PART_COST)
        } else {
            all
        };
        if self.job.collective.ranks() == 1 && !self.passes.are_needed(&self.blocks, pages) {
            let mut parts = self.accumulate_by_thread(&tasks, pages, grain).into_iter();
            let tasks = tasks.into_iter().map(|task| (task, parts.next().unwrap_or_default()));
            let found = parallel::map_in_runs(all / MIN_RUN_COST, tasks, |(task, parts)| {
                let merged = parts.into_iter().reduce(|scratch, other| self.merge(scratch, other));
                let parts = self.cost(&task).div_ceil(grain.max(1));
                self.finish(merged.unwrap_or_else(|| self.accumulate(&task, pages, parts)), task)
            });
            return Ok(found.collect());
        }
        tasks.sort_by_key(|task| task.block);
        let mut found = Vec::with_capacity(tasks.len());
        while let Some(last) = tasks.last() {
            let mut words = 0;
            let fitting = tasks.iter().rev().take_while(|task| {
                words += self.words(task);
                words <= self.max_reduced_words
            });
            let mut first = tasks.len() - fitting.count().max(1);
            // A block's tasks stay together, so that one reading of it serves them all.
            if first > 0 && tasks[first - 1].block != last.block {
                first = tasks.partition_point(|task| task.block <= tasks[first - 1].block);
            }
            let batch = tasks.split_off(first);
            found.extend(self.run_reduced(batch, pages, grain)?);
        }
        Ok(found)
    }

    /// Each thread adds its own pages of the nodes whose rows would cost more to pass between
    /// threads than their cells. Returns the parts of each task, up to the last that has any.
    #[expect(clippy::vec_box, reason = "that is how scratch is lent")]
    fn accumulate_by_thread(
        &self,
        tasks: &[BuildTask<'_>],
        pages: &[PageInput<'_>],
        grain: usize,
    ) -> Vec<Vec<Box<ThreadScratch>>> {
        let pages_by_thread = pages.chunks(pages.len().div_ceil(parallel::threads()).max(1));
        let cells: usize = self.blocks.iter().map(|(_, active)| active.cells).sum();
        let least_rows = ROWS_PER_CELL * cells * pages_by_thread.len().saturating_sub(1);
        let large = || tasks.iter().enumerate().filter(|(_, task)| task.rows > least_rows);
        let Some((last, _)) =
            large().next_back().filter(|_| self.is_unlimited && pages_by_thread.len() > 1)
        else {
            return Vec::new();
        };
        let grain = grain.max(1) * pages_by_thread.len();
        let added = parallel::map(pages_by_thread, |own| {
            let add = |(at, task)| (at, self.accumulate(task, own, self.cost(task) / grain));
            parallel::map(large(), add).collect::<Vec<_>>()
        });
        let mut parts: Vec<_> = (0..=last).map(|_| Vec::new()).collect();
        added.flatten().for_each(|(at, scratch)| parts[at].push(scratch));
        parts
    }

    /// A rank or a stored page holds only a part of every histogram, so all parts are added up
    /// before anything is scanned.
    fn run_reduced(
        &mut self,
        tasks: Vec<BuildTask<'_>>,
        pages: &[PageInput<'_>],
        grain: usize,
    ) -> Result<Vec<(usize, BestSplits)>> {
        let mut sums = std::mem::take(&mut self.spare_sums);
        sums.clear();
        sums.resize(tasks.iter().map(|task| self.words(task)).sum(), 0);
        let mut rest = sums.as_mut_slice();
        let parts =
            tasks.iter().filter_map(|task| Some((task, rest.split_off_mut(..self.words(task))?)));
        let mut parts: Vec<_> = parts.collect();
        if self.passes.are_needed(&self.blocks, pages) {
            for parts in parts.chunk_by_mut(|(a, _), (b, _)| a.block == b.block) {
                self.passes.add(parts, &self.blocks, pages)?;
            }
        } else {
            parallel::for_each(parts, |(task, part)| {
                let mut scratch =
                    self.accumulate(task, pages, self.cost(task).div_ceil(grain.max(1)));
                scratch.accumulator.words(task.is_narrow).swap_with_slice(part);
                self.scratch_pool.put_back(scratch);
            });
        }
        if self.job.collective.ranks() > 1 {
            owners::reduce(&tasks, &self.blocks, &mut sums, Ranks(self.job.collective))?;
        }

        let mut rest = sums.as_mut_slice();
        let parts = tasks
            .into_iter()
            .filter_map(|task| Some((rest.split_off_mut(..self.words(&task))?, task)));
        let found = parallel::map(parts, |(part, task)| {
            let mut scratch = self.scratch_pool.take();
            let found = self.scan(task, part, &mut scratch.prefix, &mut scratch.scan);
            self.scratch_pool.put_back(scratch);
            found
        });
        let found = found.collect();
        if self.is_unlimited {
            self.spare_sums = sums;
        }
        Ok(found)
    }

    fn words(&self, task: &BuildTask<'_>) -> usize {
        self.blocks[task.block].1.cells * if task.is_narrow { 1 } else { 2 }
    }

    /// In bytes added.
    fn cost(&self, task: &BuildTask<'_>) -> usize {
        let (block, active) = &self.blocks[task.block];
        task.rows * block.row_cost + active.cells
    }

    /// Adds a task's rows, in about this many `parts` that other threads may take.
    fn accumulate(
        &self,
        task: &BuildTask<'_>,
        pages: &[PageInput<'_>],
        parts: usize,
    ) -> Box<ThreadScratch> {
        let block @ (_, active) = &self.blocks[task.block];

        let parts = parts.min(pages.len()).min(self.cost(task) / (MERGE_COST * active.cells));
        if parts > 1 {
            let (first, second) = pages.split_at(pages.len() / 2);
            let half = |pages| move || self.accumulate(task, pages, parts.div_ceil(2));
            let (scratch, other) = parallel::join(half(first), half(second));
            return self.merge(scratch, other);
        }
        let mut scratch = self.scratch_pool.take();
        scratch.accumulator.prepare(active);
        let rows = pages.iter().map(|page| (page.node_rows(task.build), &page.blocks[task.block]));
        scratch.accumulator.add(rows, block, task.inputs(active));
        scratch
    }

    fn merge(
        &self,
        mut scratch: Box<ThreadScratch>,
        mut other: Box<ThreadScratch>,
    ) -> Box<ThreadScratch> {
        self.simd.run(
            #[inline(always)]
            || scratch.accumulator.absorb(&mut other.accumulator),
        );
        self.scratch_pool.put_back(other);
        scratch
    }

    fn finish(&self, mut scratch: Box<ThreadScratch>, task: BuildTask<'_>) -> (usize, BestSplits) {
        if !task.is_narrow {
            self.simd.run(
                #[inline(always)]
                || _ = scratch.accumulator.wide(),
            );
        }
        let words = scratch.accumulator.words(task.is_narrow);
        let found = self.scan(task, words, &mut scratch.prefix, &mut scratch.scan);
        self.scratch_pool.put_back(scratch);
        found
    }

    /// Searches a task's summed cells, and clears them.
    fn scan(
        &self,
        mut task: BuildTask<'_>,
        sums: &mut [i64],
        prefix_buffer: &mut AlignedBuffer,
        buffers: &mut ScanBuffers,
    ) -> (usize, BestSplits) {
        let build = task.build;
        let found = if task.is_narrow {
            // The parent was built wide for its own parent's sake, and is narrowed in place.
            if let Some(words) = task.parent_cells.as_mut().filter(|_| !task.parent_is_narrow) {
                for cell in 0..words.len() / 2 {
                    let wide = Sum { grad: words[2 * cell], hess: words[2 * cell + 1] };
                    words[cell] = bytemuck::cast(NarrowSum::of(wide));
                }
            }
            self.simd.run_with(
                #[inline(always)]
                |simd| {
                    self.scan_block::<NarrowSum>(
                        simd,
                        task,
                        bytemuck::cast_slice_mut(sums),
                        prefix_buffer,
                        buffers,
                    )
                },
            )
        } else {
            self.simd.run_with(
                #[inline(always)]
                |simd| {
                    self.scan_block::<Sum>(
                        simd,
                        task,
                        bytemuck::cast_slice_mut(sums),
                        prefix_buffer,
                        buffers,
                    )
                },
            )
        };
        (build, found)
    }

    /// For each feature in turn: takes the prefix sums and clears the cells, gets the sibling's sums
    /// by the subtraction trick, and evaluates the splits of both nodes.
    #[inline(always)]
    fn scan_block<C: HistogramCell>(
        &self,
        simd: Simd,
        task: BuildTask<'_>,
        cells: &mut [C],
        prefix_buffer: &mut AlignedBuffer,
        buffers: &mut ScanBuffers,
    ) -> BestSplits {
        let (block, active) = &self.blocks[task.block];
        let evaluator = |search| SplitEvaluator::new(search, self.job.rules, self.smoothing, simd);
        let mut evaluators = task.searches.map(|search| search.map(evaluator));
        let inputs = task.inputs(active);
        let [mut own, mut parent] = [task.own_cells, task.parent_cells]
            .map(|words| words.map(bytemuck::cast_slice_mut::<_, C>));
        let (ranks, is_alone) = (Ranks(self.job.collective), self.job.collective.ranks() == 1);
        let is_anothers = |lead| !is_alone && owners::owner(lead, ranks) != ranks.rank();
        active.unbundle(inputs, cells);
        for active in &active.features {
            let Some(added) = active.cells(inputs) else { continue };
            let feature = &active.feature;
            let cells = &mut cells[added];
            let stored = feature.offset..feature.offset + feature.cells();
            if !task.wanted.contains(feature.id) || is_anothers(active.lead) {
                cells.fill(C::default());
                continue;
            }
            if let BlockKind::List = block.kind {
                let listed = cells.iter().fold(C::default(), |sum, &cell| sum + cell);
                cells[usize::from(feature.common_bin)] = C::of(task.total) - listed;
            }
            let prefix = match &mut own {
                Some(own) => &mut own[stored.clone()],
                None => prefix_buffer.first(cells.len()),
            };
            C::prefix_sums(cells, prefix, simd);
            let sibling = parent.as_mut().map_or(&mut [][..], |parent| &mut parent[stored]);
            for (cell, &built) in sibling.iter_mut().zip(&*prefix) {
                *cell = *cell - built;
            }
            for (evaluator, prefix) in evaluators.iter_mut().zip([&*prefix, &*sibling]) {
                if let Some(evaluator) = evaluator {
                    evaluator.scan(feature, prefix, buffers);
                }
            }
        }
        evaluators.map(|evaluator| evaluator?.best)
    }
}
