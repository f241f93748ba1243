//! Sparse matrices in compressed-row form.

use std::ops::Range;

/// The arrays do not describe a compressed-row matrix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum CsrError {
    #[error("there are {indices} column indices but {values} values")]
    Lengths { indices: usize, values: usize },
    #[error("row offsets must ascend from 0 to the number of values, {values}")]
    Offsets { values: usize },
    #[error("row {row} has an entry in column {column}, but there are only {columns} columns")]
    ColumnOutOfRange { row: usize, column: u32, columns: usize },
    #[error("the columns of row {row} must ascend without repeats; sort its entries")]
    Unsorted { row: usize },
}

/// A borrowed sparse matrix. Each row's columns ascend and are in range.
#[derive(Clone, Copy, Debug)]
pub struct CsrView<'a> {
    offsets: &'a [usize],
    indices: &'a [u32],
    values: &'a [f32],
    columns: usize,
}

impl<'a> CsrView<'a> {
    /// Row `r` holds the entries `offsets[r]..offsets[r + 1]` of `indices` and `values`.
    ///
    /// # Errors
    /// When the arrays disagree, or a row's columns are unsorted or out of range.
    pub fn new(
        offsets: &'a [usize],
        indices: &'a [u32],
        values: &'a [f32],
        columns: usize,
    ) -> Result<Self, CsrError> {
        if indices.len() != values.len() {
            return Err(CsrError::Lengths { indices: indices.len(), values: values.len() });
        }
        let spans_values = offsets.first() == Some(&0) && offsets.last() == Some(&values.len());
        if !spans_values || !offsets.is_sorted() {
            return Err(CsrError::Offsets { values: values.len() });
        }
        let view = Self { offsets, indices, values, columns };
        for row in 0..view.rows() {
            let (indices, _) = view.row(row);
            if !indices.is_sorted_by(|a, b| a < b) {
                return Err(CsrError::Unsorted { row });
            }
            if let Some(&column) = indices.last().filter(|&&last| last as usize >= columns) {
                return Err(CsrError::ColumnOutOfRange { row, column, columns });
            }
        }
        Ok(view)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// The number of stored entries.
    pub fn entries(&self) -> usize {
        self.offsets[self.rows()] - self.offsets[0]
    }

    /// The columns and values of one row.
    ///
    /// # Panics
    /// When a row is past the last.
    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [f32]) {
        let entries = self.offsets[row]..self.offsets[row + 1];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// The columns and values of all rows, end to end.
    pub fn stored(&self) -> (&'a [u32], &'a [f32]) {
        let entries = self.offsets[0]..self.offsets[self.rows()];
        (&self.indices[entries.clone()], &self.values[entries])
    }

    /// A range of the rows, without copying.
    ///
    /// # Panics
    /// When a row is past the last.
    #[must_use]
    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { offsets: &self.offsets[rows.start..=rows.end], ..*self }
    }

    /// A copy of the given rows, in the given order.
    ///
    /// # Panics
    /// When a row is past the last.
    pub fn take(&self, rows: &[usize]) -> Csr {
        let mut taken =
            Csr { offsets: vec![0], indices: vec![], values: vec![], columns: self.columns };
        for &row in rows {
            let (indices, values) = self.row(row);
            taken.indices.extend(indices);
            taken.values.extend(values);
            taken.offsets.push(taken.values.len());
        }
        taken
    }
}

/// An owned sparse matrix.
#[derive(Clone, Debug, PartialEq)]
pub struct Csr {
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<f32>,
    columns: usize,
}

impl Csr {
    /// Takes the arrays that [`CsrView::new`] describes.
    ///
    /// # Errors
    /// As [`CsrView::new`].
    pub fn new(
        offsets: Vec<usize>,
        indices: Vec<u32>,
        values: Vec<f32>,
        columns: usize,
    ) -> Result<Self, CsrError> {
        CsrView::new(&offsets, &indices, &values, columns)?;
        Ok(Self { offsets, indices, values, columns })
    }

    /// Borrows the matrix.
    pub fn view(&self) -> CsrView<'_> {
        let Self { offsets, indices, values, columns } = self;
        CsrView { offsets, indices, values, columns: *columns }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_and_copies_keep_their_rows() {
        let matrix = Csr::new(vec![0, 2, 2, 3], vec![0, 3, 1], vec![1.0, 2.0, 3.0], 4).unwrap();
        let tail = matrix.view().slice(1..3);
        assert_eq!((tail.rows(), tail.entries(), tail.row(1)), (2, 1, (&[1][..], &[3.0][..])));
        assert_eq!(matrix.view().take(&[2, 0]).view().row(1), matrix.view().row(0));
    }

    #[test]
    fn broken_arrays_are_refused() {
        let new = |offsets, indices| CsrView::new(offsets, indices, &[1.0, 2.0], 3).unwrap_err();
        assert_eq!(new(&[0, 1], &[0, 1]), CsrError::Offsets { values: 2 });
        assert_eq!(new(&[0, 2], &[1, 1]), CsrError::Unsorted { row: 0 });
        assert!(matches!(new(&[0, 1, 2], &[0, 3]), CsrError::ColumnOutOfRange { row: 1, .. }));
    }
}
