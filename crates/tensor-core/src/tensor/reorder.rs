//! Copying elements of any stride into C order.
//!
//! Elements move as byte arrays, so neither side needs to be aligned.

use rayon::prelude::*;

use super::{ByteOrder, Layout};
use crate::DType;

/// The side of a transposed square. Squares of 8-byte elements still fit a 32 KiB cache.
const TILE: usize = 64;

/// The least work that is worth handing to another thread: a huge page.
pub(super) const TASK_BYTES: usize = 2 << 20;

/// One axis of a copy, with its steps in elements.
#[derive(Clone, Copy)]
struct Axis {
    len: usize,
    source_step: usize,
    target_step: usize,
}

/// How to copy one layout into C order, a run of slabs at a time.
///
/// A slab is one index of the slowest axis that is left once axes that can be walked as one are
/// merged.
pub(super) struct Reorder {
    axes: Vec<Axis>,
    dtype: DType,
    swap_bytes: bool,
}

impl Reorder {
    /// `layout` must have at least one element.
    pub fn new(layout: &Layout, byte_order: ByteOrder) -> Self {
        let mut axes: Vec<Axis> = Vec::new();
        let mut target_step = 1;
        for (&len, &source_step) in layout.shape().iter().zip(layout.strides()).rev() {
            match axes.last_mut() {
                _ if len == 1 => {}
                Some(inner) if inner.source_step * inner.len == source_step => inner.len *= len,
                _ => axes.push(Axis { len, source_step, target_step }),
            }
            target_step *= len;
        }
        if axes.is_empty() {
            axes.push(Axis { len: 1, source_step: 1, target_step: 1 });
        }
        axes.reverse();
        let dtype = layout.dtype();
        Self { axes, dtype, swap_bytes: dtype.size() > 1 && layout.byte_order() != byte_order }
    }

    /// The size of a run of whole slabs that holds about `bytes`, and copies efficiently.
    pub fn run_bytes(&self, bytes: usize) -> usize {
        let least = if transposed_axis(&self.axes) == Some(0) { TILE } else { 1 };
        let slabs = (bytes / self.slab_bytes()).next_multiple_of(least).max(least);
        slabs.min(self.axes[0].len) * self.slab_bytes()
    }

    fn slab_bytes(&self) -> usize {
        self.axes[0].target_step * self.dtype.size()
    }

    /// Fills `target` with the whole slabs that begin `start` bytes into the C-order result.
    pub fn fill(&self, source: &[u8], start: usize, target: &mut [u8]) {
        let task = self.run_bytes(TASK_BYTES);
        if target.len() <= task {
            return self.fill_serially(source, start, target);
        }
        let tasks = target.par_chunks_mut(task).enumerate();
        tasks.for_each(|(i, part)| self.fill_serially(source, start + i * task, part));
    }

    fn fill_serially(&self, source: &[u8], start: usize, target: &mut [u8]) {
        let mut axes = self.axes.clone();
        axes[0].len = target.len() / self.slab_bytes();
        let source = &source[start / self.slab_bytes() * axes[0].source_step * self.dtype.size()..];
        let transposed = transposed_axis(&axes);
        if let Some(axis) = transposed {
            let last = axes.len() - 1;
            axes[axis..last].rotate_left(1);
        }
        let fill = match self.dtype.size() {
            1 => fill_sized::<1>,
            2 => fill_sized::<2>,
            4 => fill_sized::<4>,
            _ => fill_sized::<8>,
        };
        fill(source, target, &axes, transposed.is_some(), self.swap_bytes);
        if self.dtype == DType::Bool {
            // NumPy and torch take every other byte for true, but no Rust `bool` may hold one.
            target.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
    }
}

/// The axis along which the source is densest, unless the last one is as good.
fn transposed_axis(axes: &[Axis]) -> Option<usize> {
    let (last, outer) = axes.split_last()?;
    let denser = |&axis: &usize| (1..last.source_step).contains(&outer[axis].source_step);
    (0..outer.len()).filter(denser).min_by_key(|&axis| outer[axis].source_step)
}

fn fill_sized<const N: usize>(from: &[u8], to: &mut [u8], axes: &[Axis], tiled: bool, swap: bool) {
    let (source, target) = (from.as_chunks::<N>().0, to.as_chunks_mut::<N>().0);
    let mut tile = vec![[[0; N]; TILE]; if tiled { TILE } else { 0 }];
    copy(source, target, axes, &mut tile);
    if swap {
        target.iter_mut().for_each(|element| element.reverse());
    }
}

/// Walks the axes, and transposes the last two if it is given a tile.
fn copy<T: Copy>(source: &[T], target: &mut [T], axes: &[Axis], tile: &mut [[T; TILE]]) {
    match axes {
        [] => {}
        [only] => copy_line(source, only.source_step, &mut target[..only.len]),
        [rows, columns] if !tile.is_empty() => transpose(source, target, *rows, *columns, tile),
        [outer, inner @ ..] => {
            for i in 0..outer.len {
                let (from, to) = (i * outer.source_step, i * outer.target_step);
                copy(&source[from..], &mut target[to..], inner, tile);
            }
        }
    }
}

#[inline]
fn copy_line<T: Copy>(source: &[T], step: usize, target: &mut [T]) {
    match step {
        0 => target.fill(source[0]),
        1 => target.copy_from_slice(&source[..target.len()]),
        _ => target.iter_mut().enumerate().for_each(|(i, to)| *to = source[i * step]),
    }
}

/// Goes through `tile` so that both sides are touched in whole cache lines. Without it, lengths
/// that are powers of two put every line of a square in the same cache set.
fn transpose<T: Copy>(from: &[T], to: &mut [T], rows: Axis, columns: Axis, tile: &mut [[T; TILE]]) {
    for top in (0..rows.len).step_by(TILE) {
        let height = TILE.min(rows.len - top);
        for left in (0..columns.len).step_by(TILE) {
            let tile = &mut tile[..TILE.min(columns.len - left)];
            for (column, line) in tile.iter_mut().enumerate() {
                let start = top * rows.source_step + (left + column) * columns.source_step;
                copy_line(&from[start..], rows.source_step, &mut line[..height]);
            }
            for row in 0..height {
                let line = &mut to[(top + row) * rows.target_step + left..][..tile.len()];
                line.iter_mut().zip(&*tile).for_each(|(to, column)| *to = column[row]);
            }
        }
    }
}
