//! A matrix file as a source of batches.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use boskage_tensor_core::batch::{Batches, SourceError};
use boskage_tensor_core::tensor::{Buffer, Bytes, Layout};
use boskage_tensor_core::{Batch, BatchSource, DType, Schema, Shape, Table, Tensor};
use ndarray::{ArrayView2, Axis, s};
use rayon::prelude::*;

use super::header::Header;
use crate::error::in_file;
use crate::source::{InputBytes, Stamp};
use crate::{DenseMatrix, ErrorKind, Result};

const BATCH_VALUES: usize = 1 << 19;

/// The rows of an npy vector or matrix, rounded to `f32`, in columns named `0`, `1` and so on.
///
/// Batches are read, not mapped, so a pass holds a few megabytes whatever the order of the array.
#[derive(Clone, Debug)]
pub struct Rows {
    path: PathBuf,
    stamp: Option<Stamp>,
    layout: Layout,
    schema: Schema,
}

impl Rows {
    /// Reads the header.
    ///
    /// # Errors
    /// As [`read_matrix`](crate::read_matrix).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let stamp = in_file(path, || Ok(InputBytes::open(path)?.stamp()))?;
        let all = super::map(path)?;
        let columns = in_file(path, || DenseMatrix::shaped(&all))?.shape()[1];
        Ok(Self {
            path: path.into(),
            stamp,
            layout: all.layout().clone(),
            schema: Schema::numbered(columns),
        })
    }

    /// The given rows as a matrix of their own. Rows past the last are ignored.
    ///
    /// # Errors
    /// As [`open`](Self::open), and when the file has changed since.
    pub fn matrix(&self, rows: Range<usize>) -> Result<DenseMatrix> {
        let tensor = self.tensor(rows)?;
        in_file(&self.path, || DenseMatrix::new(&tensor))
    }

    /// As [`matrix`](Self::matrix), in the file's own type.
    ///
    /// # Errors
    /// As [`matrix`](Self::matrix).
    pub fn tensor(&self, rows: Range<usize>) -> Result<Tensor> {
        let rows = rows.start.min(self.rows())..rows.end.min(self.rows());
        in_file(&self.path, || {
            let source = InputBytes::open(&self.path)?;
            source.check_unchanged(self.stamp)?;
            let tensor = self.read(&source, rows);
            source.check_unchanged(self.stamp).and(tensor)
        })
    }

    /// The type of the file's elements.
    pub fn dtype(&self) -> DType {
        self.layout.dtype()
    }

    fn read(&self, source: &InputBytes, rows: Range<usize>) -> Result<Tensor> {
        let len = source.bytes().len();
        let header = Header::read(source.section(0..len), len)?;
        // Two writes within one tick of the file system's clock have the same stamp.
        if header.layout.as_ref() != Some(&self.layout) {
            return Err(ErrorKind::Changed.into());
        }
        let dtype = self.layout.dtype();
        let columns = self.schema.len();
        let shape = Shape::new([rows.len(), columns])?;
        // In Fortran order each column is a run of its own.
        let (layout, runs) = match self.layout.is_c_order() {
            true => (Layout::c_order(dtype, shape), 1),
            false => (Layout::fortran_order(dtype, shape), columns),
        };
        let mut buffer = Buffer::zeroed(layout.size())?;
        let row_bytes = dtype.size() * columns / runs;
        for (run, target) in buffer.chunks_mut((rows.len() * row_bytes).max(1)).enumerate() {
            let start = header.len + (run * self.rows() + rows.start) * row_bytes;
            source.section(start..len).read_exact(target)?;
        }
        Ok(Tensor::new(layout.with_byte_order(self.layout.byte_order()), &Bytes::new(buffer))?)
    }

    fn batch(&self, rows: Range<usize>) -> Result<Batch, SourceError> {
        let matrix = self.matrix(rows)?;
        let columns = self.schema.fields().iter().zip(by_column(matrix.view()));
        let table = columns
            .fold(Table::builder(), |table, (field, values)| table.numbers(&field.name, values));
        Ok(Batch { table: table.build()?, sparse: None })
    }
}

/// Columns that share a cache line are copied together, a tile of rows at a time.
fn by_column(matrix: ArrayView2<'_, f32>) -> Vec<Vec<f32>> {
    const STRIP: usize = 16;
    const TILE: usize = 256;
    let mut columns: Vec<_> =
        (0..matrix.ncols()).map(|_| Vec::with_capacity(matrix.nrows())).collect();
    columns.par_chunks_mut(STRIP).enumerate().for_each(|(index, columns)| {
        let strip = matrix.slice(s![.., index * STRIP..index * STRIP + columns.len()]);
        for tile in strip.axis_chunks_iter(Axis(0), TILE) {
            for (values, column) in columns.iter_mut().zip(tile.columns()) {
                values.extend((0..column.len()).map(|row| column[row]));
            }
        }
    });
    columns
}

impl BatchSource for Rows {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> usize {
        self.layout.shape()[0]
    }

    fn batches(&self, rows: Range<usize>) -> Batches<'_> {
        let step = BATCH_VALUES.div_ceil(self.schema.len().max(1));
        let end = rows.end.min(self.rows());
        Box::new(
            (rows.start..end)
                .step_by(step)
                .map(move |start| self.batch(start..end.min(start + step))),
        )
    }
}
