//! One owner's ordered copies and launches.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytemuck::Pod;
use rayon::prelude::*;

use super::{Buffer, Card, Kernel, MAX_CUBES, STAGING, Scalars, Stream};
use crate::error::{GpuError, Result};

/// Commands that run in order. Only reading and [`Queue::wait`] block on them.
///
/// Offsets and lengths count values of the type being copied.
pub(crate) struct Queue {
    card: Arc<Card>,
    stream: Option<Box<dyn Stream>>,
    /// How much of the current staging area unfinished copies may be using.
    staged: usize,
    in_use: Vec<Buffer>,
}

impl Queue {
    pub fn new(card: &Arc<Card>) -> Result<Self> {
        let stream = Some(card.take_stream()?);
        Ok(Self { card: Arc::clone(card), stream, staged: 0, in_use: Vec::new() })
    }

    pub fn card(&self) -> &Arc<Card> {
        &self.card
    }

    /// A new buffer that holds `values`.
    pub fn upload<T: Pod + Send + Sync>(
        &mut self,
        what: &'static str,
        values: &[T],
    ) -> Result<Buffer> {
        let buffer = self.card.buffer::<T>(what, values.len())?;
        self.write(&buffer, 0, values)?;
        Ok(buffer)
    }

    /// Puts `values` at the start of `buffer`, which is first replaced if it is too small.
    pub fn replace<T: Pod + Send + Sync>(
        &mut self,
        what: &'static str,
        buffer: &mut Buffer,
        values: &[T],
    ) -> Result<()> {
        self.reserve::<T>(what, buffer, values.len())?;
        self.write(buffer, 0, values)
    }

    /// Replaces `buffer`, and loses its contents, if it cannot hold `len` values.
    pub fn reserve<T: Pod>(
        &mut self,
        what: &'static str,
        buffer: &mut Buffer,
        len: usize,
    ) -> Result<()> {
        if buffer.bytes() < len * size_of::<T>() {
            *buffer = self.card.buffer::<T>(what, 0)?;
            self.wait()?;
            // Small buffers grow by doubling, since allocating stalls the card.
            let spare = if len < 1 << 20 { len.next_power_of_two() } else { len };
            *buffer = self.card.buffer::<T>(what, spare)?;
        }
        Ok(())
    }

    pub fn write<T: Pod + Send + Sync>(
        &mut self,
        to: &Buffer,
        offset: usize,
        values: &[T],
    ) -> Result<()> {
        self.write_with(to, offset, values.len(), |start, part| {
            copy(&values[start..][..part.len()], part);
        })
    }

    /// Writes `len` values that `fill` makes in place, given each part and where it starts.
    pub fn write_with<T: Pod>(
        &mut self,
        to: &Buffer,
        offset: usize,
        len: usize,
        mut fill: impl FnMut(usize, &mut [T]),
    ) -> Result<()> {
        assert!((offset + len) * size_of::<T>() <= to.bytes(), "a write past a buffer's end");
        for part in parts(0..len, STAGING / size_of::<T>()) {
            let range = self.stage(part.len() * size_of::<T>())?;
            fill(part.start, bytemuck::cast_slice_mut(self.stream().staged(range.clone())));
            self.in_use.push(to.clone());
            let offset = (offset + part.start) * size_of::<T>();
            self.stream().copy_in(range, to.memory(), offset)?;
        }
        Ok(())
    }

    /// Waits for every earlier command, and fills `into`.
    pub fn read<T: Pod + Send + Sync>(
        &mut self,
        from: &Buffer,
        offset: usize,
        into: &mut [T],
    ) -> Result<()> {
        assert!((offset + into.len()) * size_of::<T>() <= from.bytes(), "a read past the end");
        for part in parts(0..into.len(), STAGING / size_of::<T>()) {
            let range = self.stage(part.len() * size_of::<T>())?;
            let offset = (offset + part.start) * size_of::<T>();
            self.stream().copy_out(from.memory(), offset, range.clone())?;
            self.wait()?;
            copy(bytemuck::cast_slice(self.stream().staged(range)), &mut into[part]);
        }
        Ok(())
    }

    /// Use [`launch!`](super::launch) instead.
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        grid: [usize; 2],
        buffers: &[&Buffer],
        scalars: &[usize],
    ) -> Result<()> {
        if grid.contains(&0) {
            return Ok(());
        }
        if let Some(&found) = grid.iter().find(|&&side| side > MAX_CUBES) {
            return Err(GpuError::TooLarge { what: "a kernel's grid", found, limit: MAX_CUBES });
        }
        let number = self.card.load(kernel)?;
        let mut words: Scalars = [0; _];
        for (word, &scalar) in words.iter_mut().zip(scalars) {
            *word = u32::try_from(scalar).expect("buffers have fewer than 2^32 values");
        }
        let memories: Vec<_> = buffers.iter().map(|buffer| buffer.memory()).collect();
        self.in_use.extend(buffers.iter().copied().cloned());
        let grid = grid.map(|side| side as u32);
        if !self.card.profiling.load(Relaxed) {
            return self.stream().launch(number, grid, &memories, &words);
        }
        self.stream().wait()?;
        let start = Instant::now();
        self.stream().launch(number, grid, &memories, &words)?;
        self.stream().wait()?;
        self.card.record(kernel.name, start.elapsed());
        Ok(())
    }

    pub fn wait(&mut self) -> Result<()> {
        self.stream().wait()?;
        self.in_use.clear();
        self.staged = 0;
        Ok(())
    }

    fn stream(&mut self) -> &mut dyn Stream {
        self.stream.as_deref_mut().expect("only `drop` takes the stream")
    }

    /// Claims part of a staging area.
    fn stage(&mut self, bytes: usize) -> Result<Range<usize>> {
        if self.staged + bytes > STAGING {
            self.stream().turn()?;
            self.staged = 0;
        }
        let start = self.staged;
        self.staged = (start + bytes).next_multiple_of(64);
        Ok(start..start + bytes)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if self.wait().is_ok()
            && let Some(stream) = self.stream.take()
        {
            self.card.return_stream(stream);
        }
    }
}

/// Cuts `whole` into runs of at most `most`.
pub(crate) fn parts(whole: Range<usize>, most: usize) -> impl Iterator<Item = Range<usize>> {
    let end = whole.end;
    whole.step_by(most).map(move |start| start..end.min(start + most))
}

/// One core cannot copy as fast as the bus does.
fn copy<T: Pod + Send + Sync>(from: &[T], to: &mut [T]) {
    let piece = (256 << 10) / size_of::<T>();
    if from.len() <= 2 * piece {
        return to.copy_from_slice(from);
    }
    let pieces = to.par_chunks_mut(piece).zip(from.par_chunks(piece));
    pieces.for_each(|(to, from)| to.copy_from_slice(from));
}
