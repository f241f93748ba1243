//! Users' rows, matched to a model's features and handed out in blocks.

use std::ops::Range;

use boskage_tensor_core::{CsrView, Table};
use ndarray::{ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::Features;
use crate::model::{Model, ModelError, ModelParts};
use crate::simd::Simd;

pub(in crate::model) struct Rows<'a> {
    pub parts: &'a ModelParts,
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
        Ok(Self { parts: model.parts(), source, first_row })
    }

    pub fn len(&self) -> usize {
        match &self.source {
            Source::Dense(array) => array.nrows(),
            Source::Table(table) => table.rows(),
            Source::Sparse(matrix) => matrix.rows(),
        }
    }

    pub fn features(&self) -> Features<'_> {
        match &self.source {
            Source::Dense(array) => Features::Dense(array.view()),
            Source::Table(table) => Features::Table(table),
            Source::Sparse(matrix) => Features::Sparse(*matrix),
        }
    }

    pub fn sparse(&self) -> Option<CsrView<'a>> {
        if let Source::Sparse(matrix) = self.source { Some(matrix) } else { None }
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
        let features = self.parts.schema.len();
        let suspect = match &self.source {
            Source::Dense(array) => {
                let array = array.slice_axis(Axis(0), block.clone().into());
                match array.as_slice_memory_order() {
                    Some(values) => any_infinite(values),
                    None => array.fold(false, |found, value| found | value.is_infinite()),
                }
            }
            Source::Table(table) => {
                (0..features).any(|feature| any_infinite(&table.values(feature)[block.clone()]))
            }
            Source::Sparse(matrix) => block.clone().any(|row| any_infinite(matrix.row(row).1)),
        };
        let mut first = None;
        if suspect {
            self.for_each_row(block.clone(), |row, values| {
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
        let (features, absent) = (self.parts.schema.len(), self.parts.absent.value());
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
                    copy.extend((0..features).map(|feature| table.values(feature)[row]));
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
    /// column. The features ascend.
    #[inline(always)]
    pub fn copy_columns<const N: usize>(
        &self,
        block: Range<usize>,
        features: &[u32],
        columns: &mut [[f32; N]],
    ) {
        let pairs = || features.iter().map(|&feature| feature as usize).enumerate();
        match &self.source {
            Source::Table(table) => {
                for (at, feature) in pairs() {
                    columns[at][..block.len()]
                        .copy_from_slice(&table.values(feature)[block.clone()]);
                }
            }
            Source::Dense(array) if array.strides()[1] != 1 => {
                for (at, feature) in pairs() {
                    let values = array.slice(s![block.clone(), feature]);
                    values.assign_to(&mut columns[at][..block.len()]);
                }
            }
            Source::Dense(array) if let Some(all) = array.as_slice() => {
                let width = array.ncols();
                let values = &all[block.start * width..block.end * width];
                for (features, columns) in features.chunks(QUAD).zip(columns.chunks_mut(QUAD)) {
                    transpose(values, width, features, columns);
                }
            }
            _ => self.for_each_row(block.clone(), |row, values| {
                for (column, &feature) in columns.iter_mut().zip(features) {
                    column[row] = values[feature as usize];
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

const QUAD: usize = 4;

/// Copies up to four columns of a row-major matrix. Four neighbours move in squares of four rows,
/// which compile to a few vector shuffles.
#[inline(never)]
fn transpose<const N: usize>(
    values: &[f32],
    width: usize,
    features: &[u32],
    columns: &mut [[f32; N]],
) {
    let (first, mut done) = (features[0] as usize, 0);
    if let (Some(&last), [a, b, c, d]) = (features.get(QUAD - 1), &mut *columns)
        && last as usize == first + QUAD - 1
    {
        let [a, b, c, d] = [a, b, c, d].map(|column| column.as_chunks_mut::<QUAD>().0);
        for (at, rows) in values.chunks_exact(QUAD * width).take(N / QUAD).enumerate() {
            let row =
                |row: usize| *rows[row * width + first..].first_chunk::<QUAD>().expect("in range");
            let square = [row(0), row(1), row(2), row(3)];
            let column = |column: usize| square.map(|row| row[column]);
            (a[at], b[at], c[at], d[at]) = (column(0), column(1), column(2), column(3));
            done += QUAD;
        }
    }
    for (column, &feature) in columns.iter_mut().zip(features) {
        let rest = column[done..].iter_mut().zip(values[done * width..].chunks_exact(width));
        rest.for_each(|(value, row)| *value = row[feature as usize]);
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
