//! Copying users' values to the card, straight from where they lie into pinned memory.

use std::ops::Range;

use boskage_gbdt_core::Features;
use boskage_tensor_core::CsrView;
use ndarray::{ArrayView1, ArrayView2, ArrayViewMut1, Axis, s};
use rayon::prelude::*;

use crate::driver::{Buffer, Queue, parts};
use crate::error::Result;

/// Values that one thread copies at a time.
const PIECE: usize = 64 << 10;

/// Rows of an array or table, in whichever order is quicker to copy.
pub(crate) enum DenseValues<'a> {
    ByRow(ArrayView2<'a, f32>),
    ByColumn(Vec<ArrayView1<'a, f32>>),
}

/// How far apart neighbouring rows and columns lie on the card.
pub(crate) struct Strides {
    pub row: usize,
    pub column: usize,
}

impl<'a> DenseValues<'a> {
    /// The dense values, or the sparse matrix that `features` is instead.
    pub fn new(features: Features<'a>) -> Result<Self, CsrView<'a>> {
        match features {
            Features::Dense(array) if array.strides()[0].abs() < array.strides()[1].abs() => {
                let column = |at| array.index_axis_move(Axis(1), at);
                Ok(Self::ByColumn((0..array.ncols()).map(column).collect()))
            }
            Features::Dense(array) => Ok(Self::ByRow(array)),
            Features::Table(table) => {
                let column = |at| ArrayView1::from(table.encoded(at));
                Ok(Self::ByColumn((0..table.schema().len()).map(column).collect()))
            }
            Features::Sparse(matrix) => Err(matrix),
        }
    }

    /// Writes these rows, of which there is at least one, at the start of `to`.
    pub fn write(&self, queue: &mut Queue, to: &Buffer, rows: Range<usize>) -> Result<Strides> {
        match self {
            Self::ByRow(array) => {
                let array = array.slice(s![rows, ..]);
                match array.as_slice() {
                    Some(values) => queue.write(to, 0, values)?,
                    None => write_lanes(queue, to, array.dim(), |row| array.row(row))?,
                }
                Ok(Strides { row: array.ncols(), column: 1 })
            }
            Self::ByColumn(columns) => {
                let lane = |column: usize| columns[column].slice(s![rows.clone()]);
                write_lanes(queue, to, (columns.len(), rows.len()), lane)?;
                Ok(Strides { row: 1, column: rows.len() })
            }
        }
    }
}

/// Writes `lanes` lanes of `len` values each, end to end, at the start of `to`.
pub(crate) fn write_lanes<'a>(
    queue: &mut Queue,
    to: &Buffer,
    (lanes, len): (usize, usize),
    lane: impl Fn(usize) -> ArrayView1<'a, f32> + Sync,
) -> Result<()> {
    queue.write_with(to, 0, lanes * len, |start, part: &mut [f32]| {
        part.par_chunks_mut(PIECE).enumerate().for_each(|(index, mut piece)| {
            let mut at = start + index * PIECE;
            while !piece.is_empty() {
                let first = at % len;
                let count = piece.len().min(len - at % len);
                let (head, rest) = piece.split_at_mut(count);
                ArrayViewMut1::from(head).assign(&lane(at / len).slice(s![first..first + count]));
                (piece, at) = (rest, at + count);
            }
        });
    })
}

/// Writes the start of a sparse page: each row's position, and then every entry's column.
pub(crate) fn write_sparse_structure(
    queue: &mut Queue,
    to: &Buffer,
    rows: CsrView<'_>,
) -> Result<()> {
    let header = rows.rows() + 1;
    queue.write_with(to, 0, header, |start, part: &mut [u32]| {
        for (position, row) in part.iter_mut().zip(start..) {
            *position = (header + rows.slice(0..row).entries()) as u32;
        }
    })?;
    queue.write(to, header, rows.stored().0)
}

/// Cuts rows of `columns` values into runs that fill a buffer of `values` values.
pub(crate) fn chunks(
    rows: Range<usize>,
    columns: usize,
    values: usize,
) -> impl Iterator<Item = Range<usize>> {
    parts(rows, (values / columns.max(1)).max(1))
}
