//! External memory: builds histograms when pages must be read from the cache file.
//!
//! In memory a task walks all pages. Here a page's block is read once and serves every task on it.

use std::sync::Mutex;

use super::accumulate::Accumulator;
use super::active::ActiveBlock;
use super::blocks::BlockRows;
use super::layout::Block;
use super::task::{BuildTask, PageInput};
use crate::Result;
use crate::parallel;

/// A cell of a narrow task, and of a wide one, which holds both widths.
const NARROW_BYTES: usize = 8;
const WIDE_BYTES: usize = 24;
/// Rather than serve fewer tasks than this with one read, fewer threads read.
const MIN_TASKS: usize = 8;
/// More cells than this would leave the processor's caches for little gain.
const MAX_BYTES: usize = 256 << 20;
/// How many pages ahead the disk is asked for.
const READ_AHEAD: usize = 4;

/// A task, and the zeroed words that its sums go to.
pub(super) type TaskSums<'p, 't> = (&'p BuildTask<'t>, &'p mut [i64]);

/// The buffers of the passes.
pub(super) struct PagePasses {
    readers: Vec<PageReader>,
    bytes: usize,
}

/// One thread's buffers: a block's rows, and cells for each task.
#[derive(Default)]
struct PageReader {
    rows: Option<BlockRows>,
    /// Each with whether it serves narrow tasks.
    accumulators: Vec<(Accumulator, bool)>,
}

impl PagePasses {
    /// The buffers will take about `bytes`.
    pub(super) fn new(bytes: usize) -> Self {
        Self { readers: Vec::new(), bytes }
    }

    /// Whether a step must go by passes: pages are stored, or the cells that threads would
    /// otherwise keep exceed the limit.
    pub(super) fn are_needed(
        &self,
        blocks: &[(&Block, ActiveBlock)],
        pages: &[PageInput<'_>],
    ) -> bool {
        2 * rayon::current_num_threads() * WIDE_BYTES * most_cells(blocks) > self.bytes
            || pages.iter().any(|input| input.page.stored.is_some())
    }

    /// Sums tasks that are all on one block.
    pub(super) fn add(
        &mut self,
        mut parts: &mut [TaskSums<'_, '_>],
        blocks: &[(&Block, ActiveBlock)],
        pages: &[PageInput<'_>],
    ) -> Result<()> {
        // Buffers serve every block, so they grow to the largest.
        let cells = most_cells(blocks);
        let stored = pages.iter().rev().filter_map(|input| input.page.stored.as_ref());
        let read_bytes =
            stored.take(2).flat_map(|page| (0..blocks.len()).map(|at| page.block_bytes(at)));
        let read_bytes = read_bytes.max().unwrap_or(0);
        let bytes = self.bytes.min(MAX_BYTES);
        let readers = bytes / (read_bytes + MIN_TASKS * WIDE_BYTES * cells).max(1);
        let readers = readers.clamp(1, rayon::current_num_threads());
        self.readers.resize_with(readers, PageReader::default);

        parts.sort_by_key(|(task, _)| task.is_narrow);
        while !parts.is_empty() {
            let mut taken = read_bytes;
            let fitting = parts.iter().take_while(|(task, _)| {
                taken += cells * if task.is_narrow { NARROW_BYTES } else { WIDE_BYTES };
                taken <= bytes / readers
            });
            let count = fitting.count().max(1);
            let parts = parts.split_off_mut(..count).expect("they were counted");
            let tasks: Vec<&BuildTask<'_>> = parts.iter().map(|&(task, _)| task).collect();
            let sums: Vec<_> =
                parts.iter_mut().map(|(_, words)| Mutex::new(&mut **words)).collect();
            let passes = parallel::map(self.readers.iter_mut().enumerate(), |(first, reader)| {
                // Pages in memory come first, so taking turns shares the reading evenly.
                let own: Vec<_> = pages.iter().skip(first).step_by(readers).collect();
                reader.add(&tasks, &blocks[tasks[0].block], &own)?;
                for ((task, (accumulator, _)), sums) in
                    tasks.iter().zip(&mut reader.accumulators).zip(&sums)
                {
                    let mut sums = parallel::lock(sums);
                    for (sum, word) in sums.iter_mut().zip(accumulator.words(task.is_narrow)) {
                        *sum = sum.wrapping_add(std::mem::take(word));
                    }
                }
                Ok(())
            });
            passes.collect::<Result<()>>()?;
        }
        Ok(())
    }
}

fn most_cells(blocks: &[(&Block, ActiveBlock)]) -> usize {
    blocks.iter().map(|(_, active)| active.cells).max().unwrap_or(0)
}

impl PageReader {
    fn add(
        &mut self,
        tasks: &[&BuildTask<'_>],
        part @ (block, active): &(&Block, ActiveBlock),
        pages: &[&PageInput<'_>],
    ) -> Result<()> {
        let at = tasks[0].block;
        self.accumulators.resize_with(tasks.len(), Default::default);
        for (task, (accumulator, is_narrow)) in tasks.iter().zip(&mut self.accumulators) {
            if task.is_narrow && !*is_narrow {
                *accumulator = Accumulator::default();
            }
            *is_narrow = task.is_narrow;
            accumulator.prepare(active);
        }
        let is_needed = |input: &&&PageInput<'_>| {
            tasks.iter().any(|task| !input.node_rows(task.build).chunks.is_empty())
        };
        let needed: Vec<_> = pages.iter().filter(is_needed).collect();
        let read_ahead =
            |input: &&&PageInput<'_>| input.page.stored.iter().for_each(|page| page.read_ahead(at));
        needed.iter().take(READ_AHEAD).for_each(read_ahead);
        for (index, input) in needed.iter().enumerate() {
            needed.get(index + READ_AHEAD).into_iter().for_each(read_ahead);
            let rows = match &input.page.stored {
                Some(stored) => stored.block(at, block, &mut self.rows)?,
                None => &input.blocks[at],
            };
            for (task, (accumulator, _)) in tasks.iter().zip(&mut self.accumulators) {
                accumulator.add(
                    [(input.node_rows(task.build), rows)].into_iter(),
                    part,
                    task.inputs(active),
                );
            }
        }
        Ok(())
    }
}
