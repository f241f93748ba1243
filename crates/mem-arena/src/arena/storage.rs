//! The two rows of an arena, and how they grow.

use std::ops::Range;

use bytemuck::Pod;

use super::Row;
use crate::Error;
use crate::buffer::{Buffer, CACHE_LINE};
use crate::layout::Layout;

pub(super) struct Storage<T> {
    pub(super) buffer: Buffer<T>,
    capacity: usize,
    /// Where the gradients start: the capacity, padded so that they are aligned as the weights.
    second_row: usize,
    pub(super) alignment: usize,
    byte_limit: usize,
}

impl<T: Pod> Storage<T> {
    pub(super) fn new(capacity: usize, alignment: usize, byte_limit: usize) -> Result<Self, Error> {
        let bytes = capacity.checked_mul(2 * size_of::<T>()).ok_or(Error::Overflow)?;
        if bytes > byte_limit {
            return Err(Error::Limit { bytes, limit: byte_limit });
        }
        let mut rows = Layout::new::<T>(alignment.max(CACHE_LINE))?;
        rows.place(capacity)?;
        let second = rows.place(capacity)?;
        let buffer = Buffer::zeroed(second.end, alignment)?;
        Ok(Self { buffer, capacity, second_row: second.start, alignment, byte_limit })
    }

    /// The greatest capacity that a limit allows.
    pub(super) fn most_within(byte_limit: usize) -> usize {
        byte_limit / (2 * size_of::<T>())
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    /// Makes room for `needed` elements, the last `request` of which are new. Doubling keeps the
    /// cost of copying in proportion to the size.
    pub(super) fn grow(&mut self, used: usize, needed: usize, request: usize) -> Result<(), Error> {
        if needed <= self.capacity {
            return Ok(());
        }
        let doubled = self.capacity.max(request).saturating_mul(2);
        let roomy = doubled.min(Self::most_within(self.byte_limit)).max(needed);
        self.reallocate(used, roomy, 1).or_else(|_| self.reallocate(used, needed, 1))
    }

    /// Moves the first `used` elements of each row to a new buffer, at least this well aligned.
    pub(super) fn reallocate(
        &mut self,
        used: usize,
        capacity: usize,
        alignment: usize,
    ) -> Result<(), Error> {
        let mut new = Self::new(capacity, self.alignment.max(alignment), self.byte_limit)?;
        new.copy_from(0, self, used);
        *self = new;
        Ok(())
    }

    /// A copy of the first `used` elements of each row. Like a `Vec`, it panics if memory runs out.
    pub(super) fn duplicate(&self, used: usize) -> Self {
        let copy = Self::new(self.capacity, self.alignment, self.byte_limit);
        let mut copy = copy.unwrap_or_else(|error| panic!("cannot clone the arena: {error}"));
        copy.copy_from(0, self, used);
        copy
    }

    /// Writes the start of each of another storage's rows at an offset.
    pub(super) fn copy_from(&mut self, offset: usize, other: &Self, len: usize) {
        for row in [Row::Weights, Row::Gradients] {
            self.get_mut(row, offset..offset + len).copy_from_slice(other.get(row, 0..len));
        }
    }

    /// Where a span of a row lies in the buffer.
    #[inline]
    pub(super) fn locate(&self, row: Row, span: Range<usize>) -> Range<usize> {
        let start = if row == Row::Weights { 0 } else { self.second_row };
        start + span.start..start + span.end
    }

    #[inline]
    pub(super) fn get(&self, row: Row, span: Range<usize>) -> &[T] {
        &self.buffer[self.locate(row, span)]
    }

    #[inline]
    pub(super) fn get_mut(&mut self, row: Row, span: Range<usize>) -> &mut [T] {
        let span = self.locate(row, span);
        &mut self.buffer[span]
    }

    pub(super) fn rows_mut(&mut self, used: usize) -> (&mut [T], &mut [T]) {
        let (weights, gradients) = self.buffer.split_at_mut(self.second_row);
        (&mut weights[..used], &mut gradients[..used])
    }

    /// The weights and gradients of each span. Spans must ascend and not overlap.
    pub(super) fn pieces_mut(
        &mut self,
        spans: impl Iterator<Item = Range<usize>>,
    ) -> impl Iterator<Item = (&mut [T], &mut [T])> {
        let (mut weights, mut gradients) = self.rows_mut(self.capacity);
        let mut passed = 0;
        spans.map(move |span| {
            let [weights, gradients] = [&mut weights, &mut gradients].map(|row| {
                let (piece, rest) =
                    std::mem::take(row)[span.start - passed..].split_at_mut(span.len());
                *row = rest;
                piece
            });
            passed = span.end;
            (weights, gradients)
        })
    }
}
