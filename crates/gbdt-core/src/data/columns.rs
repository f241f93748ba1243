//! Reading features column by column, whatever form they are held in.

use std::ops::Range;

use boskage_tensor_core::CsrView;
use ndarray::{ArrayView2, s};
use rayon::prelude::*;

use super::Features;

/// The columns that are copied out of an array together.
const QUAD: usize = 4;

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
    let (listed, columns) = (columns, || columns.iter().copied().enumerate());
    match features {
        Features::Table(table) => {
            columns().for_each(|(at, column)| visit(at, &table.values(column)[rows.clone()]));
        }
        Features::Sparse(matrix) => {
            let transposed = Transposed::new(matrix.slice(rows));
            columns().for_each(|(at, column)| visit(at, transposed.column(column).1));
        }
        Features::Dense(array) => {
            let mut runs = [[0.0; TILE]; QUAD];
            for start in rows.clone().step_by(TILE) {
                let tile = array.slice(s![start..rows.end.min(start + TILE), ..]);
                for (first, quad) in (0..).step_by(QUAD).zip(listed.chunks(QUAD)) {
                    copy_dense(tile, quad, &mut runs);
                    for (at, run) in (first..).zip(&runs[..quad.len()]) {
                        visit(at, &run[..tile.nrows()]);
                    }
                }
            }
        }
    }
}

/// Copies each of the array's `columns` to the front of its run.
pub(crate) fn copy_dense<const N: usize>(
    array: ArrayView2<'_, f32>,
    columns: &[usize],
    runs: &mut [[f32; N]],
) {
    for (columns, runs) in columns.chunks(QUAD).zip(runs.chunks_mut(QUAD)) {
        let mut done = 0;
        if let (Some(values), Some(runs)) = (array.as_slice(), runs.first_chunk_mut())
            && columns.iter().copied().eq(columns[0]..columns[0] + QUAD)
        {
            done = copy_squares(values, array.ncols(), columns[0], runs);
        }
        if done < array.nrows() {
            for (run, &column) in runs.iter_mut().zip(columns) {
                array.slice(s![done.., column]).assign_to(&mut run[done..array.nrows()]);
            }
        }
    }
}

/// Copies neighbouring columns of a row-major matrix in squares, which compile to a few vector
/// shuffles. Returns how many rows those covered.
fn copy_squares<const N: usize>(
    values: &[f32],
    width: usize,
    first: usize,
    runs: &mut [[f32; N]; QUAD],
) -> usize {
    let [a, b, c, d] = runs.each_mut().map(|run| run.as_chunks_mut::<QUAD>().0);
    let mut done = 0;
    for (at, rows) in values.chunks_exact(QUAD * width).take(N / QUAD).enumerate() {
        let row =
            |row: usize| *rows[row * width + first..].first_chunk::<QUAD>().expect("in range");
        let square = [row(0), row(1), row(2), row(3)];
        let column = |column: usize| square.map(|row| row[column]);
        (a[at], b[at], c[at], d[at]) = (column(0), column(1), column(2), column(3));
        done += QUAD;
    }
    done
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
