//! Spreads blocks over the threads, a wave at a time, while the next wave is being read. A wave is
//! a few consecutive blocks for each thread.
//!
//! Results come in file order and the buffers are reused, so memory does not grow with the file.

use rayon::prelude::*;

use super::block::{Block, BlockReader};
use super::budget;
use super::error::{Fault, MAX_BROKEN_ROWS};
use super::file::DataFile;
use super::reader::TableReader;

/// A pass over the files that makes a `T` of each block.
pub struct Waves<'a, T> {
    files: &'a [DataFile],
    reader: BlockReader<'a>,
    current: Vec<Block>,
    ahead: Vec<Block>,
    /// How many blocks of `ahead` hold rows, once the first wave is read.
    waiting: Option<usize>,
    results: Vec<T>,
    /// If this is set, broken rows are skipped and collected here, and do not end the pass.
    pub broken_rows: Option<Vec<Fault>>,
}

impl<'a, T: Default + Send> Waves<'a, T> {
    pub fn new(reader: BlockReader<'a>, options: &TableReader) -> Self {
        let size = budget::wave_blocks(options);
        let blocks = || (0..size).map(|_| Block::default()).collect();
        let results = (0..size).map(|_| T::default()).collect();
        let files = reader.files();
        Self {
            files,
            reader,
            current: blocks(),
            ahead: blocks(),
            waiting: None,
            results,
            broken_rows: None,
        }
    }

    /// Drops blocks before the first wave.
    pub fn skip_blocks(&mut self, count: usize) -> Result<(), Fault> {
        (0..count).try_for_each(|_| self.reader.fill(&mut self.ahead[0]).map(drop))
    }

    /// Splits the next wave's blocks into cells and runs `work` on each, with the result of an
    /// earlier block to overwrite. The slices are empty at the end of the files.
    pub fn next(
        &mut self,
        work: impl Fn(&Block, &mut T) -> Result<(), Fault> + Sync,
    ) -> Result<(&[Block], &[T]), Fault> {
        let count = match self.waiting {
            Some(count) => count,
            None => fill(&mut self.reader, &mut self.ahead)?,
        };
        std::mem::swap(&mut self.current, &mut self.ahead);
        let (blocks, results) = (&mut self.current[..count], &mut self.results[..count]);
        let (read, faults) = rayon::join(
            || fill(&mut self.reader, &mut self.ahead),
            || {
                let jobs = blocks.par_iter_mut().zip(&mut *results).with_max_len(1);
                let faults = jobs.flat_map_iter(|(block, result)| {
                    let broken = block.split(self.files);
                    if broken.is_empty() {
                        Vec::from_iter(work(block, result).err())
                    } else {
                        broken
                    }
                });
                faults.collect::<Vec<_>>()
            },
        );
        match &mut self.broken_rows {
            Some(all) => all.extend(faults.into_iter().take(MAX_BROKEN_ROWS - all.len())),
            None => faults.into_iter().next().map_or(Ok(()), Err)?,
        }
        self.waiting = Some(read?);
        Ok((blocks, results))
    }
}

fn fill(reader: &mut BlockReader<'_>, blocks: &mut [Block]) -> Result<usize, Fault> {
    let mut count = 0;
    while count < blocks.len() && reader.fill(&mut blocks[count])? {
        count += 1;
    }
    Ok(count)
}
