//! Where slots go: all the size arithmetic, checked, with no memory behind it.

use std::ops::Range;

use crate::Error;

/// Places slots one after another. Offsets and lengths count elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// Every slot starts at a multiple of this.
    step: usize,
    end: usize,
}

impl Layout {
    /// An empty layout whose slots of `T` start at multiples of `alignment` bytes.
    pub(crate) fn new<T>(alignment: usize) -> Result<Self, Error> {
        const { assert!(size_of::<T>() > 0, "elements must take up space") };
        if !alignment.is_power_of_two() {
            return Err(Error::Alignment { bytes: alignment });
        }
        let step = (alignment >> size_of::<T>().trailing_zeros()).max(1);
        Ok(Self { step, end: 0 })
    }

    /// The number of elements up to the end of the last slot.
    pub(crate) fn end(&self) -> usize {
        self.end
    }

    /// The same slots, with the greater of the two alignments for later ones.
    pub(crate) fn strictest(self, other: Self) -> Self {
        Self { step: self.step.max(other.step), ..self }
    }

    pub(crate) fn clear(&mut self) {
        self.end = 0;
    }

    /// Places a slot behind the others.
    pub(crate) fn place(&mut self, len: usize) -> Result<Range<usize>, Error> {
        let start = self.padded(self.end)?;
        self.end = start.checked_add(len).ok_or(Error::Overflow)?;
        Ok(start..self.end)
    }

    /// The distance from the start of a slot of this length to the start of the next.
    pub(crate) fn padded(&self, len: usize) -> Result<usize, Error> {
        len.checked_next_multiple_of(self.step).ok_or(Error::Overflow)
    }
}
