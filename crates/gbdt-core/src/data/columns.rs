//! Reading features column by column, whatever form they are held in.

use std::ops::Range;

use boskage_tensor_core::CsrView;
use ndarray::{ArrayView2, s};
use rayon::prelude::*;

use super::Features;

/// Shows `visit` the stored values of each of `columns`, with its position among them. A column may
/// come in several runs, in row order.
#[inline(always)]
pub(crate) fn visit_columns(
    features: Features<'_>,
    rows: Range<usize>,
    columns: &[usize],
    mut visit: impl FnMut(usize, &[f32]),
) {
    // The cache lines of this many rows stay in L1 while their columns are read in turn.
    const TILE: usize = 256;
    let columns = || columns.iter().copied().enumerate();
    match features {
        Features::Table(table) => {
            columns().for_each(|(at, column)| visit(at, &table.values(column)[rows.clone()]));
        }
        Features::Sparse(matrix) => {
            let transposed = Transposed::new(matrix.slice(rows));
            columns().for_each(|(at, column)| visit(at, transposed.column(column).1));
        }
        Features::Dense(array) => {
            let mut buffer = [0.0; TILE];
            for start in rows.clone().step_by(TILE) {
                let tile = array.slice(s![start..rows.end.min(start + TILE), ..]);
                let run = &mut buffer[..tile.nrows()];
                for (at, column) in columns() {
                    ndarray::aview_mut1(run).assign(&tile.column(column));
                    visit(at, run);
                }
            }
        }
    }
}

/// The stored values of each of `columns` in the given rows.
pub(super) fn pick(features: Features<'_>, rows: &[usize], columns: Range<usize>) -> Vec<Vec<f32>> {
    match features {
        Features::Table(table) => columns
            .into_par_iter()
            .map(|column| rows.iter().map(|&row| table.values(column)[row]).collect())
            .collect(),
        Features::Sparse(matrix) => {
            let transposed = Transposed::new(matrix.take(rows).view());
            columns.map(|column| transposed.column(column).1.to_vec()).collect()
        }
        Features::Dense(array) => {
            let neighbours: Vec<_> = columns.clone().step_by(8).collect();
            let strip = |first: usize| array.slice(s![.., first..columns.end.min(first + 8)]);
            neighbours
                .into_par_iter()
                .flat_map_iter(|first| pick_strip(strip(first), rows))
                .collect()
        }
    }
}

/// Neighbouring columns are picked together because they share cache lines.
fn pick_strip(strip: ArrayView2<'_, f32>, rows: &[usize]) -> Vec<Vec<f32>> {
    let mut picked = vec![vec![0.0; rows.len()]; strip.ncols()];
    for (at, &row) in rows.iter().enumerate() {
        for (column, values) in picked.iter_mut().enumerate() {
            values[at] = strip[[row, column]];
        }
    }
    picked
}

/// A sparse matrix by column.
pub(crate) struct Transposed {
    offsets: Vec<usize>,
    rows: Vec<u32>,
    values: Vec<f32>,
}

impl Transposed {
    /// Callers pass a page or a sample, so row numbers fit 32 bits.
    pub(crate) fn new(matrix: CsrView<'_>) -> Self {
        let mut offsets = vec![0; matrix.columns() + 1];
        for row in 0..matrix.rows() {
            matrix.row(row).0.iter().for_each(|&column| offsets[column as usize + 1] += 1);
        }
        (1..offsets.len()).for_each(|column| offsets[column] += offsets[column - 1]);
        let (mut rows, mut values) = (vec![0; matrix.entries()], vec![0.0; matrix.entries()]);
        let mut next = offsets.clone();
        for row in 0..matrix.rows() {
            let (columns, stored) = matrix.row(row);
            for (&column, &value) in columns.iter().zip(stored) {
                let at = &mut next[column as usize];
                (rows[*at], values[*at]) = (row as u32, value);
                *at += 1;
            }
        }
        Self { offsets, rows, values }
    }

    /// The ascending rows that store a value in this column, and those values.
    pub(crate) fn column(&self, column: usize) -> (&[u32], &[f32]) {
        let entries = self.offsets[column]..self.offsets[column + 1];
        (&self.rows[entries.clone()], &self.values[entries])
    }
}
