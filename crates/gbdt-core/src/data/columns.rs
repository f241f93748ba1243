//! Reading features column by column, whatever form they are held in.

use std::ops::Range;

use boskage_gbdt_model::transpose::copy_dense;
use boskage_tensor_core::CsrView;
use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;

use super::Features;

/// The columns that are copied out of an array together: a cache line of each row.
const STRIP: usize = 16;
/// This many rows of a strip stay in the first-level cache.
const TILE: usize = 256;

/// Shows `visit` the stored values of each of `columns`, with its position among them. A column may
/// come in several runs, in row order.
#[inline(always)]
pub(crate) fn visit_columns(
    features: Features<'_>,
    rows: Range<usize>,
    columns: &[usize],
    mut visit: impl FnMut(usize, &[f32]),
) {
    let (listed, columns) = (columns, || columns.iter().copied().enumerate());
    match features {
        Features::Table(table) => {
            columns().for_each(|(at, column)| visit(at, &table.encoded(column)[rows.clone()]));
        }
        Features::Sparse(matrix) => {
            let transposed = Transposed::new(matrix.slice(rows));
            columns().for_each(|(at, column)| visit(at, transposed.column(column).1));
        }
        Features::Dense(array) => {
            let mut runs = [[0.0; TILE]; STRIP];
            for start in rows.clone().step_by(TILE) {
                let tile = array.slice(s![start..rows.end.min(start + TILE), ..]);
                for (first, strip) in (0..).step_by(STRIP).zip(listed.chunks(STRIP)) {
                    copy_dense(tile, strip, &mut runs);
                    for (at, run) in (first..).zip(&runs[..strip.len()]) {
                        visit(at, &run[..tile.nrows()]);
                    }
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
            .map(|column| rows.iter().map(|&row| table.encoded(column)[row]).collect())
            .collect(),
        Features::Sparse(matrix) => {
            let transposed = Transposed::new(matrix.take(rows).view());
            columns.map(|column| transposed.column(column).1.to_vec()).collect()
        }
        Features::Dense(array) => {
            let neighbours: Vec<_> = columns.clone().step_by(STRIP).collect();
            let strip = |first: usize| array.slice(s![.., first..columns.end.min(first + STRIP)]);
            neighbours
                .into_par_iter()
                .flat_map_iter(|first| pick_strip(strip(first), rows))
                .collect()
        }
    }
}

/// A loop that only copies rows keeps many cache misses in flight, so they are turned afterwards.
fn pick_strip(strip: ArrayView2<'_, f32>, rows: &[usize]) -> Vec<Vec<f32>> {
    let columns = Vec::from_iter(0..strip.ncols());
    let mut picked: Vec<_> = columns.iter().map(|_| Vec::with_capacity(rows.len())).collect();
    let mut tile = Array2::zeros((TILE, columns.len()));
    for rows in rows.chunks(TILE) {
        for (mut copy, &row) in tile.rows_mut().into_iter().zip(rows) {
            copy.assign(&strip.row(row));
        }
        let append = |at: usize, values: &[f32]| picked[at].extend_from_slice(values);
        visit_columns(Features::Dense(tile.view()), 0..rows.len(), &columns, append);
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
