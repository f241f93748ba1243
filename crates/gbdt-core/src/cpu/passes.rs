//! Adds up histograms when pages must be read from the cache.
//!
//! In memory a task walks all pages. Here a page's block is read once and serves every task on it.

use std::sync::{Mutex, PoisonError};

use super::accumulate::Scratch;
use super::active::Active;
use super::blocks::BlockRows;
use super::layout::Block;
use super::parallel;
use super::tasks::{Source, Task};
use crate::Result;

/// A cell of a narrow task, and of a wide one, which holds both widths.
const NARROW_BYTES: usize = 8;
const WIDE_BYTES: usize = 24;
/// Rather than serve fewer tasks than this with one read, fewer threads read.
const LEAST_TASKS: usize = 8;
/// More cells than this would leave the processor's caches for little gain.
const MOST_BYTES: usize = 256 << 20;
/// How many pages ahead the disk is asked for.
const READ_AHEAD: usize = 4;

/// A task, and the zeroed words that its sums go to.
pub(super) type Part<'p, 't> = (&'p Task<'t>, &'p mut [i64]);

/// The buffers of the passes.
pub(super) struct Passes {
    readers: Vec<Reader>,
    bytes: usize,
}

/// One thread's buffers: a block's rows, and cells for each task.
#[derive(Default)]
struct Reader {
    rows: Option<BlockRows>,
    /// Each with whether it serves narrow tasks.
    scratches: Vec<(Scratch, bool)>,
}

impl Passes {
    /// The buffers will take about `bytes`.
    pub(super) fn new(bytes: usize) -> Self {
        Self { readers: Vec::new(), bytes }
    }

    /// Whether a step must go by passes: pages are stored, or there is no room for the cells that
    /// threads would otherwise keep.
    pub(super) fn are_needed(&self, blocks: &[(&Block, Active)], sources: &[Source<'_>]) -> bool {
        2 * rayon::current_num_threads() * WIDE_BYTES * most_cells(blocks) > self.bytes
            || sources.iter().any(|source| source.page.stored.is_some())
    }

    /// Sums tasks that are all on one block.
    pub(super) fn add(
        &mut self,
        mut parts: &mut [Part<'_, '_>],
        blocks: &[(&Block, Active)],
        sources: &[Source<'_>],
    ) -> Result<()> {
        // Buffers serve every block, so they grow to the largest.
        let cells = most_cells(blocks);
        let stored = sources.iter().rev().filter_map(|source| source.page.stored.as_ref());
        let read = stored.take(2).flat_map(|page| (0..blocks.len()).map(|at| page.block_bytes(at)));
        let (read, bytes) = (read.max().unwrap_or(0), self.bytes.min(MOST_BYTES));
        let readers = bytes / (read + LEAST_TASKS * WIDE_BYTES * cells).max(1);
        let readers = readers.clamp(1, rayon::current_num_threads());
        self.readers.resize_with(readers, Reader::default);

        parts.sort_by_key(|(task, _)| task.is_narrow);
        while !parts.is_empty() {
            let mut taken = read;
            let fitting = parts.iter().take_while(|(task, _)| {
                taken += cells * if task.is_narrow { NARROW_BYTES } else { WIDE_BYTES };
                taken <= bytes / readers
            });
            let count = fitting.count().max(1);
            let parts = parts.split_off_mut(..count).expect("they were counted");
            let tasks: Vec<&Task<'_>> = parts.iter().map(|&(task, _)| task).collect();
            let sums: Vec<_> =
                parts.iter_mut().map(|(_, words)| Mutex::new(&mut **words)).collect();
            let passes = parallel::map(self.readers.iter_mut().enumerate(), |(turn, reader)| {
                // Pages in memory come first, so taking turns shares the reading evenly.
                let own: Vec<_> = sources.iter().skip(turn).step_by(readers).collect();
                reader.add(&tasks, &blocks[tasks[0].block], &own)?;
                for ((task, (scratch, _)), sums) in
                    tasks.iter().zip(&mut reader.scratches).zip(&sums)
                {
                    let mut sums = sums.lock().unwrap_or_else(PoisonError::into_inner);
                    for (sum, word) in sums.iter_mut().zip(scratch.words(task.is_narrow)) {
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

fn most_cells(blocks: &[(&Block, Active)]) -> usize {
    blocks.iter().map(|(_, active)| active.cells).max().unwrap_or(0)
}

impl Reader {
    fn add(
        &mut self,
        tasks: &[&Task<'_>],
        part @ (block, active): &(&Block, Active),
        sources: &[&Source<'_>],
    ) -> Result<()> {
        let at = tasks[0].block;
        self.scratches.resize_with(tasks.len(), Default::default);
        for (task, (scratch, is_narrow)) in tasks.iter().zip(&mut self.scratches) {
            if task.is_narrow && !*is_narrow {
                *scratch = Scratch::default();
            }
            *is_narrow = task.is_narrow;
            scratch.prepare(active);
        }
        let is_needed = |source: &&&Source<'_>| {
            tasks.iter().any(|task| !source.share(task.build).pieces.is_empty())
        };
        let needed: Vec<_> = sources.iter().filter(is_needed).collect();
        let read_ahead =
            |source: &&&Source<'_>| source.page.stored.iter().for_each(|page| page.read_ahead(at));
        needed.iter().take(READ_AHEAD).for_each(read_ahead);
        for (index, source) in needed.iter().enumerate() {
            needed.get(index + READ_AHEAD).into_iter().for_each(read_ahead);
            let rows = match &source.page.stored {
                Some(stored) => stored.block((at, block), &mut self.rows)?,
                None => &source.blocks[at],
            };
            for (task, (scratch, _)) in tasks.iter().zip(&mut self.scratches) {
                scratch.add(
                    [(source.share(task.build), rows)].into_iter(),
                    part,
                    task.inputs(active),
                );
            }
        }
        Ok(())
    }
}
