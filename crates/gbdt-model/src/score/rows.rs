//! Users' rows, matched to a model's features and handed out in blocks.

use std::ops::Range;

use boskage_tensor_core::{CsrView, Table};
use ndarray::{Array2, ArrayView2, Axis, aview1};
use rayon::prelude::*;

use crate::Features;
use crate::transpose::copy_dense;
use crate::{Model, ModelError, ModelParts};
use boskage_tensor_core::simd::Simd;

pub(crate) struct Rows<'a> {
    pub parts: &'a ModelParts,
    /// How many of the features the source has. The others are derived.
    inputs: usize,
    source: Source<'a>,
    /// The number that errors give to row 0.
    first_row: usize,
}

enum Source<'a> {
    Dense(ArrayView2<'a, f32>),
    Table(Table),
    /// It may have any number of columns, since a LIBSVM file does not state one.
    Sparse(CsrView<'a>),
}

impl<'a> Rows<'a> {
    pub fn new<'f: 'a>(
        model: &'a Model,
        features: Features<'f>,
        first_row: usize,
    ) -> Result<Self, ModelError> {
        let (expected, found) = (model.schema().len(), features.columns());
        let source = match features {
            Features::Dense(array) if found == expected => Source::Dense(array.reborrow()),
            Features::Dense(_) => return Err(ModelError::FeatureCount { expected, found }),
            Features::Table(table) => Source::Table(model.align(table)?),
            Features::Sparse(matrix) => Source::Sparse(matrix),
        };
        Ok(Self { parts: model.parts(), inputs: expected, source, first_row })
    }

    pub fn len(&self) -> usize {
        match &self.source {
            Source::Dense(array) => array.nrows(),
            Source::Table(table) => table.rows(),
            Source::Sparse(matrix) => matrix.rows(),
        }
    }

    fn derives(&self) -> bool {
        !self.parts.statistics.is_empty()
    }

    /// Shows `visit` all the rows with every feature.
    pub fn with_features<T>(&self, visit: impl FnOnce(Features<'_>) -> T) -> T {
        if self.derives() {
            let mut all = Array2::zeros((self.len(), self.parts.schema.len()));
            self.for_each_row(0..self.len(), |row, values| {
                all.row_mut(row).assign(&aview1(values))
            });
            return visit((&all).into());
        }
        visit(match &self.source {
            Source::Dense(array) => Features::Dense(array.view()),
            Source::Table(table) => Features::Table(table),
            Source::Sparse(matrix) => Features::Sparse(*matrix),
        })
    }

    /// The rows as a sparse matrix, if one holds every feature.
    pub fn sparse(&self) -> Option<CsrView<'a>> {
        match self.source {
            Source::Sparse(matrix) if !self.derives() => Some(matrix),
            _ => None,
        }
    }

    /// Checks each block, and has `work` fill its share of `out`, which is row-major. A single
    /// block stays on this thread.
    pub fn for_each_block<T: Send>(
        &self,
        block_rows: usize,
        out: &mut [T],
        work: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) -> Result<(), ModelError> {
        let rows = self.len();
        if out.is_empty() {
            return self.check(0..rows);
        }
        let run = |(index, out): (usize, &mut [T])| {
            let block = index * block_rows..rows.min((index + 1) * block_rows);
            self.check(block.clone()).map(|()| work(block, out))
        };
        if rows <= block_rows {
            return run((0, out));
        }
        let blocks = out.par_chunks_mut(out.len() / rows * block_rows).enumerate();
        blocks.find_map_first(|block| run(block).err()).map_or(Ok(()), Err)
    }

    /// Refuses the first infinite value of the block.
    pub fn check(&self, block: Range<usize>) -> Result<(), ModelError> {
        let features = self.inputs;
        let suspect = match &self.source {
            Source::Dense(array) => {
                let array = array.slice_axis(Axis(0), block.clone().into());
                match array.as_slice_memory_order() {
                    Some(values) => any_infinite(values),
                    None => array.fold(false, |found, value| found | value.is_infinite()),
                }
            }
            Source::Table(table) => {
                (0..features).any(|feature| any_infinite(&table.encoded(feature)[block.clone()]))
            }
            Source::Sparse(matrix) => block.clone().any(|row| any_infinite(matrix.row(row).1)),
        };
        let mut first = None;
        if suspect {
            self.for_each_input_row(block.clone(), |row, values| {
                first = first.or(values.iter().position(|v| v.is_infinite()).map(|at| (row, at)));
            });
        }
        first.map_or(Ok(()), |(row, feature)| {
            let column = self.parts.schema.fields()[feature].name.clone();
            Err(ModelError::Infinite { row: self.first_row + block.start + row, column })
        })
    }

    /// Gives each row's place in the block and its value of every feature.
    pub fn for_each_row(&self, block: Range<usize>, mut visit: impl FnMut(usize, &[f32])) {
        if !self.derives() {
            return self.for_each_input_row(block, visit);
        }
        let mut all = Vec::new();
        self.for_each_input_row(block, |place, inputs| {
            self.parts.derive(inputs, &mut all);
            visit(place, &all);
        });
    }

    fn for_each_input_row(&self, block: Range<usize>, mut visit: impl FnMut(usize, &[f32])) {
        let (features, absent) = (self.inputs, self.parts.absent.value());
        let mut copy = Vec::new();
        for (place, row) in block.enumerate() {
            match &self.source {
                Source::Dense(array) => match array.row(row).to_slice() {
                    Some(values) => visit(place, values),
                    None => {
                        copy.clear();
                        copy.extend(array.row(row));
                        visit(place, &copy);
                    }
                },
                Source::Table(table) => {
                    copy.clear();
                    copy.extend((0..features).map(|feature| table.encoded(feature)[row]));
                    visit(place, &copy);
                }
                Source::Sparse(matrix) => {
                    let (columns, values) = matrix.row(row);
                    let known = &columns[..columns.partition_point(|&c| (c as usize) < features)];
                    copy.resize(features, absent);
                    known.iter().zip(values).for_each(|(&at, &value)| copy[at as usize] = value);
                    visit(place, &copy);
                    known.iter().for_each(|&at| copy[at as usize] = absent);
                }
            }
        }
    }

    /// Copies the block's values of each feature, as the splits see them, to the front of its
    /// column.
    #[inline(always)]
    pub fn copy_columns<const N: usize>(
        &self,
        block: Range<usize>,
        features: &[usize],
        columns: &mut [[f32; N]],
    ) {
        let pairs = || features.iter().copied().enumerate();
        match &self.source {
            Source::Table(table) if !self.derives() => {
                for (at, feature) in pairs() {
                    columns[at][..block.len()]
                        .copy_from_slice(&table.encoded(feature)[block.clone()]);
                }
            }
            Source::Dense(array) if !self.derives() => {
                copy_dense(array.slice_axis(Axis(0), block.into()), features, columns);
            }
            _ => self.for_each_row(block, |row, values| {
                for (column, &feature) in columns.iter_mut().zip(features) {
                    column[row] = values[feature];
                }
            }),
        }
        for (at, feature) in pairs().filter(|&(_, feature)| self.parts.alters(feature)) {
            columns[at]
                .iter_mut()
                .for_each(|value| *value = self.parts.value_seen(feature, *value));
        }
    }
}

fn any_infinite(values: &[f32]) -> bool {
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
