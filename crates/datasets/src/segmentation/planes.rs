//! The layout that images and masks share: channel x height x width, contiguous.
//!
//! A channel's row is then a plain slice, which compilers vectorise, and a mask is just an
//! image of one channel.

use std::fmt;
use std::ops::Range;

use ndarray::Array3;
use serde::Deserialize;

use super::simd::vectorised;
use crate::dataset::{Error, Result};

/// The most pixels that an image may have, as stored or after a transform.
pub const MAX_PIXELS: usize = 1 << 28;

/// The extent of an image or mask.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Rows.
    pub height: usize,
    /// Columns.
    pub width: usize,
}

impl Size {
    pub(super) fn area(self) -> usize {
        self.height * self.width
    }

    /// The size, if it is neither empty nor above [`MAX_PIXELS`].
    pub(super) fn checked(self) -> Result<Self> {
        match self.height.saturating_mul(self.width) {
            1..=MAX_PIXELS => Ok(self),
            _ => Err(Error::other(format!("{self} is outside the limit of 1 to 2^28 pixels"))),
        }
    }

    pub(super) fn covering(self, other: Self) -> Self {
        Self { height: self.height.max(other.height), width: self.width.max(other.width) }
    }
}

/// Width, then height.
impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

/// A rectangle of pixels.
#[derive(Clone, Debug)]
pub(super) struct Window {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

impl Window {
    pub fn whole(size: Size) -> Self {
        Self { rows: 0..size.height, columns: 0..size.width }
    }

    pub fn size(&self) -> Size {
        Size { height: self.rows.len(), width: self.columns.len() }
    }
}

/// One or more channels of one size, never empty.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Planes<T> {
    pub size: Size,
    pub values: Vec<T>,
}

impl<T: Copy> Planes<T> {
    pub fn filled(channels: usize, size: Size, value: T) -> Self {
        Self { size, values: vec![value; channels * size.area()] }
    }

    pub fn channels(&self) -> usize {
        self.values.len() / self.size.area()
    }

    pub fn shape(&self) -> (usize, usize, usize) {
        (self.channels(), self.size.height, self.size.width)
    }

    pub fn into_array(self) -> Array3<T> {
        Array3::from_shape_vec(self.shape(), self.values).expect("the shape is the values' own")
    }

    #[inline(always)]
    pub fn row(&self, channel: usize, row: usize) -> &[T] {
        &self.values[(channel * self.size.height + row) * self.size.width..][..self.size.width]
    }

    /// The three channels of a colour image.
    pub fn colours_mut(&mut self) -> [&mut [T]; 3] {
        let (first, rest) = self.values.split_at_mut(self.size.area());
        let (second, third) = rest.split_at_mut(first.len());
        [first, second, third]
    }

    pub fn crop(&self, window: &Window) -> Self {
        let mut values = Vec::with_capacity(self.channels() * window.size().area());
        for channel in 0..self.channels() {
            for row in window.rows.clone() {
                values.extend_from_slice(&self.row(channel, row)[window.columns.clone()]);
            }
        }
        Self { size: window.size(), values }
    }

    /// Grows to `size` at the bottom and right.
    pub fn pad(&mut self, size: Size, fill: T) {
        if size != self.size {
            let mut padded = Self::filled(self.channels(), size, fill);
            for channel in 0..self.channels() {
                self.write_channel(channel, size, &mut padded.values, channel, |value| value);
            }
            *self = padded;
        }
    }

    /// Converts `channel` into the top left of plane `to` of `out`, whose planes have `size`.
    #[inline(always)]
    pub fn write_channel<U>(
        &self,
        channel: usize,
        size: Size,
        out: &mut [U],
        to: usize,
        convert: impl Fn(T) -> U,
    ) {
        let out_rows = out[to * size.area()..].chunks_exact_mut(size.width);
        for (row, out_row) in (0..self.size.height).zip(out_rows) {
            for (out, &value) in out_row.iter_mut().zip(self.row(channel, row)) {
                *out = convert(value);
            }
        }
    }
}

/// The way that a flip moves pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Left and right change places.
    #[default]
    Horizontal,
    /// Top and bottom change places.
    Vertical,
}

impl Direction {
    pub(super) fn flip<T: Copy>(self, planes: &mut Planes<T>) {
        let Planes { size, values } = planes;
        match self {
            Self::Horizontal => vectorised(
                #[inline(always)]
                || {
                    for row in values.chunks_exact_mut(size.width) {
                        row.reverse();
                    }
                },
            ),
            Self::Vertical => {
                for plane in values.chunks_exact_mut(size.area()) {
                    let mut rows = plane.chunks_exact_mut(size.width);
                    while let (Some(top), Some(bottom)) = (rows.next(), rows.next_back()) {
                        top.swap_with_slice(bottom);
                    }
                }
            }
        }
    }
}

/// Fills what lies right of and below `inner` in each of the `outer`-sized planes of `values`.
pub(super) fn fill_margin<T: Copy>(values: &mut [T], outer: Size, inner: Size, fill: T) {
    for plane in values.chunks_exact_mut(outer.area()) {
        let (beside, below) = plane.split_at_mut(inner.height * outer.width);
        beside.chunks_exact_mut(outer.width).for_each(|row| row[inner.width..].fill(fill));
        below.fill(fill);
    }
}

/// A channel value that can be interpolated.
pub(super) trait Level: Copy + Default + Into<f32> {
    /// The nearest level to `value`, which lies within the type's range.
    fn nearest(value: f32) -> Self;
}

impl Level for u8 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        // Floats near 1.5 x 2^23 are one apart, so the sum's low bits are the rounded value.
        // Unlike `round() as u8`, this vectorises.
        (value + 12_582_912.0).to_bits() as u8
    }
}

impl Level for f32 {
    #[inline(always)]
    fn nearest(value: f32) -> Self {
        value
    }
}
