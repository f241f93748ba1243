//! Spreads blocks over the threads, a wave at a time, while the next wave is being read.
//!
//! Results come in file order and the buffers are reused, so memory does not grow with the file.

use rayon::prelude::*;

use super::error::Fault;
use super::part::{Block, Part, Source};
use super::{TableReader, memory};

/// A pass over the files that makes a `T` of each block.
pub struct Waves<'a, T> {
    parts: &'a [Part],
    source: Source<'a>,
    current: Vec<Block>,
    ahead: Vec<Block>,
    /// How many blocks of `ahead` hold rows, once the first wave is read.
    waiting: Option<usize>,
    results: Vec<T>,
}

impl<'a, T: Default + Send> Waves<'a, T> {
    pub fn new(source: Source<'a>, options: &TableReader) -> Self {
        let size = memory::wave_blocks(options);
        let blocks = || (0..size).map(|_| Block::default()).collect();
        let results = (0..size).map(|_| T::default()).collect();
        let parts = source.parts();
        Self { parts, source, current: blocks(), ahead: blocks(), waiting: None, results }
    }

    /// Drops blocks before the first wave.
    pub fn skip_blocks(&mut self, count: usize) -> Result<(), Fault> {
        (0..count).try_for_each(|_| self.source.fill(&mut self.ahead[0]).map(drop))
    }

    /// Splits the next wave's blocks into cells and runs `work` on each, with the result of an
    /// earlier block to overwrite. The slices are empty at the end of the files.
    pub fn next(
        &mut self,
        work: impl Fn(&Block, &mut T) -> Result<(), Fault> + Sync,
    ) -> Result<(&[Block], &[T]), Fault> {
        let count = match self.waiting {
            Some(count) => count,
            None => fill(&mut self.source, &mut self.ahead)?,
        };
        std::mem::swap(&mut self.current, &mut self.ahead);
        let (blocks, results) = (&mut self.current[..count], &mut self.results[..count]);
        let (read, first_fault) = rayon::join(
            || fill(&mut self.source, &mut self.ahead),
            || {
                let jobs = blocks.par_iter_mut().zip(&mut *results).with_max_len(1);
                jobs.find_map_first(|(block, result)| {
                    block.split(self.parts).and_then(|()| work(block, result)).err()
                })
            },
        );
        first_fault.map_or(Ok(()), Err)?;
        self.waiting = Some(read?);
        Ok((blocks, results))
    }
}

fn fill(source: &mut Source<'_>, blocks: &mut [Block]) -> Result<usize, Fault> {
    let mut count = 0;
    while count < blocks.len() && source.fill(&mut blocks[count])? {
        count += 1;
    }
    Ok(count)
}
