//! Consecutive rows with every feature that the trees test.

use std::ops::Range;

use boskage_tensor_core::simd::Simd;
use boskage_tensor_core::{Csr, CsrView, Table};
use ndarray::{CowArray, Ix2};

use crate::transpose::copy_dense;
use crate::{Features, ModelParts};

pub(crate) struct Block<'a> {
    pub parts: &'a ModelParts,
    /// Its place among all the rows being scored.
    pub rows: Range<usize>,
    pub(super) values: Values<'a>,
}

pub(super) enum Values<'a> {
    Dense(CowArray<'a, f32, Ix2>),
    /// All the rows, since a slice of a table costs by the column.
    Table(&'a Table),
    /// It may have more or fewer columns than there are features.
    Sparse(CsrView<'a>),
    Encoded(Csr),
}

impl Block<'_> {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The values; those of a table include the rows outside the block.
    pub(super) fn features(&self) -> Features<'_> {
        match &self.values {
            Values::Dense(array) => Features::Dense(array.view()),
            Values::Table(table) => Features::Table(table),
            Values::Sparse(matrix) => Features::Sparse(*matrix),
            Values::Encoded(matrix) => Features::Sparse(matrix.view()),
        }
    }

    /// The row and feature of the first infinite value.
    pub(super) fn first_infinite(&self) -> Option<(usize, usize)> {
        let is_suspect = match self.features() {
            Features::Dense(array) => match array.as_slice_memory_order() {
                Some(values) => any_infinite(values),
                None if array.strides()[0] == 1 => {
                    array.columns().into_iter().any(|own| own.to_slice().is_none_or(any_infinite))
                }
                None => array.fold(false, |found, value| found | value.is_infinite()),
            },
            Features::Table(table) => (0..table.schema().len())
                .any(|feature| any_infinite(&table.encoded(feature)[self.rows.clone()])),
            Features::Sparse(matrix) => any_infinite(matrix.stored().1),
        };
        let mut first = None;
        if is_suspect {
            self.for_each_row(|row, values| {
                first = first.or(values.iter().position(|v| v.is_infinite()).map(|at| (row, at)));
            });
        }
        first
    }

    /// Gives each row's place in the block and its value of every feature.
    pub fn for_each_row(&self, mut visit: impl FnMut(usize, &[f32])) {
        let (features, absent) = (self.parts.schema.len(), self.parts.absent.value());
        let (source, mut copy) = (self.features(), Vec::new());
        for (place, row) in self.rows.clone().enumerate() {
            match &source {
                Features::Dense(array) => match array.row(place).to_slice() {
                    Some(values) => visit(place, values),
                    None => {
                        copy.clear();
                        copy.extend(array.row(place));
                        visit(place, &copy);
                    }
                },
                Features::Table(table) => {
                    copy.clear();
                    copy.extend((0..features).map(|feature| table.encoded(feature)[row]));
                    visit(place, &copy);
                }
                Features::Sparse(matrix) => {
                    let (columns, values) = matrix.row(place);
                    let known = &columns[..columns.partition_point(|&c| (c as usize) < features)];
                    copy.resize(features, absent);
                    known.iter().zip(values).for_each(|(&at, &value)| copy[at as usize] = value);
                    visit(place, &copy);
                    known.iter().for_each(|&at| copy[at as usize] = absent);
                }
            }
        }
    }

    /// Gives the places of a few rows at a time, and their values one row after another.
    pub(super) fn for_each_tile(&self, mut visit: impl FnMut(Range<usize>, &[f32])) {
        /// What is computed from this many values and rows stays in the first-level cache.
        const MOST: (usize, usize) = (4096, 32);
        let width = self.parts.schema.len();
        let tile = (MOST.0 / width.max(1)).clamp(1, MOST.1);
        if let Values::Dense(array) = &self.values
            && let Some(values) = array.as_slice()
        {
            let tiles = (0..self.len()).step_by(tile).map(|at| at..self.len().min(at + tile));
            return tiles
                .for_each(|own| visit(own.clone(), &values[own.start * width..own.end * width]));
        } else if tile == 1 {
            return self.for_each_row(|row, values| visit(row..row + 1, values));
        }
        let mut copy = Vec::with_capacity(tile.min(self.len()) * width);
        self.for_each_row(|row, values| {
            copy.extend_from_slice(values);
            if (row + 1) % tile == 0 || row + 1 == self.len() {
                visit(row - row % tile..row + 1, &copy);
                copy.clear();
            }
        });
    }

    /// Copies the values of each of these features, as the splits see them, to the front of its
    /// column.
    #[inline(always)]
    pub fn copy_columns<const N: usize>(&self, features: &[usize], columns: &mut [[f32; N]]) {
        match self.features() {
            Features::Table(table) => {
                for (column, &feature) in columns.iter_mut().zip(features) {
                    column[..self.len()]
                        .copy_from_slice(&table.encoded(feature)[self.rows.clone()]);
                }
            }
            Features::Dense(array) => copy_dense(array, features, columns),
            Features::Sparse(_) => self.for_each_row(|row, values| {
                for (column, &feature) in columns.iter_mut().zip(features) {
                    column[row] = values[feature];
                }
            }),
        }
        for (column, &feature) in columns.iter_mut().zip(features) {
            if self.parts.alters(feature) {
                column.iter_mut().for_each(|value| *value = self.parts.value_seen(feature, *value));
            }
        }
    }
}

pub(super) fn any_infinite(values: &[f32]) -> bool {
    Simd::detect().run(
        #[inline(always)]
        || {
            let mut found = 0;
            for value in values {
                found |= u32::from(value.is_infinite());
            }
            found != 0
        },
    )
}
