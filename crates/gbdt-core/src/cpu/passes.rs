//! Adds up histograms when pages must be read from the cache.
//!
//! In memory a task walks all pages. Here a page's block is read once and serves every task on it.

use std::sync::{Mutex, PoisonError};

use super::accumulate::Scratch;
use super::active::Active;
use super::blocks::BlockRows;
use super::crew;
use super::layout::Block;
use super::tasks::{Source, Task};
use crate::Result;

/// A task's cell takes this much in both widths.
const CELL_BYTES: usize = 24;
/// Rather than serve fewer tasks than this with one read, fewer threads read.
const LEAST_TASKS: usize = 8;
/// How many pages ahead the disk is asked for.
const READ_AHEAD: usize = 2;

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
    scratches: Vec<Scratch>,
}

impl Passes {
    /// The buffers will take about `bytes`.
    pub(super) fn new(bytes: usize) -> Self {
        Self { readers: Vec::new(), bytes }
    }

    /// Sums tasks that are all on one block.
    pub(super) fn add(
        &mut self,
        parts: &mut [Part<'_, '_>],
        blocks: &[(Block, Active)],
        sources: &[Source<'_>],
    ) -> Result<()> {
        // Buffers serve every block, so they grow to the largest.
        let cells = blocks.iter().map(|(_, active)| active.cells).max().unwrap_or(0);
        let stored = sources.iter().rev().filter_map(|source| source.page.stored.as_ref());
        let read = stored.take(2).flat_map(|page| (0..blocks.len()).map(|at| page.block_bytes(at)));
        let (read, task_bytes) = (read.max().unwrap_or(0), (CELL_BYTES * cells).max(1));
        let most = rayon::current_num_threads();
        let readers = (self.bytes / (read + LEAST_TASKS * task_bytes)).clamp(1, most);
        let at_once = ((self.bytes / readers).saturating_sub(read) / task_bytes).max(1);
        self.readers.resize_with(readers, Reader::default);

        for parts in parts.chunks_mut(at_once) {
            let tasks: Vec<&Task<'_>> = parts.iter().map(|&(task, _)| task).collect();
            let sums: Vec<_> =
                parts.iter_mut().map(|(_, words)| Mutex::new(&mut **words)).collect();
            let passes = crew::map(self.readers.iter_mut().enumerate(), |(turn, reader)| {
                // Pages in memory come first, so taking turns shares the reading evenly.
                let own: Vec<_> = sources.iter().skip(turn).step_by(readers).collect();
                reader.add(&tasks, &blocks[tasks[0].block], &own)?;
                for ((task, scratch), sums) in tasks.iter().zip(&mut reader.scratches).zip(&sums) {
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

impl Reader {
    fn add(
        &mut self,
        tasks: &[&Task<'_>],
        (block, active): &(Block, Active),
        sources: &[&Source<'_>],
    ) -> Result<()> {
        let at = tasks[0].block;
        self.scratches.resize_with(self.scratches.len().max(tasks.len()), Scratch::default);
        self.scratches[..tasks.len()].iter_mut().for_each(|scratch| scratch.prepare(active));
        let is_needed = |source: &&&Source<'_>| {
            tasks.iter().any(|task| !source.share(task.build).pieces.is_empty())
        };
        let needed: Vec<_> = sources.iter().filter(is_needed).collect();
        for (index, source) in needed.iter().enumerate() {
            let later = needed.get(index + READ_AHEAD).and_then(|later| later.page.stored.as_ref());
            later.into_iter().for_each(|later| later.read_ahead(at));
            let rows = match &source.page.stored {
                Some(stored) => stored.block((at, block), &mut self.rows)?,
                None => &source.blocks[at],
            };
            for (task, scratch) in tasks.iter().zip(&mut self.scratches) {
                scratch.add([(source.share(task.build), rows)].into_iter(), block, active);
            }
        }
        Ok(())
    }
}
