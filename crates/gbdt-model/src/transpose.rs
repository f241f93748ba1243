//! Copying columns out of a row-major array, which both binning and scoring do.

use boskage_tensor_core::simd::Simd;
use ndarray::{ArrayView2, s};

use crate::vector::{Kernel, LANES, Vector};

/// The neighbouring columns that are transposed together.
const QUAD: usize = 4;

/// Copies each of the array's `columns` to the front of its run.
pub fn copy_dense<const N: usize>(
    array: ArrayView2<'_, f32>,
    columns: &[usize],
    runs: &mut [[f32; N]],
) {
    let (values, width) = (array.as_slice().unwrap_or_default(), array.ncols().max(1));
    CopyQuads { values, width, columns, runs }.run_on(Simd::detect());
    let whole_rows = values.len() / width / LANES * LANES;
    for (at, (run, &column)) in runs.iter_mut().zip(columns).enumerate() {
        let done = if at < columns.len() / QUAD * QUAD { whole_rows } else { 0 };
        if done < array.nrows() {
            array.slice(s![done.., column]).assign_to(&mut run[done..array.nrows()]);
        }
    }
}

/// Copies whole quads of columns, and whole vectors of rows.
struct CopyQuads<'a, const N: usize> {
    values: &'a [f32],
    width: usize,
    columns: &'a [usize],
    runs: &'a mut [[f32; N]],
}

impl<const N: usize> Kernel for CopyQuads<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { values, width, columns, runs } = self;
        let (quads, run_quads) = (columns.as_chunks::<QUAD>().0, runs.as_chunks_mut::<QUAD>().0);
        for (at, rows) in values.chunks_exact(LANES * width).take(N / LANES).enumerate() {
            // Rows of one known length share their bounds checks.
            let mut lanes = [&rows[..width]; LANES];
            for (lane, row) in lanes.iter_mut().enumerate() {
                *row = &rows[lane * width..][..width];
            }
            for (&quad, runs) in quads.iter().zip(&mut *run_quads) {
                let first = quad[0];
                if quad == [first, first + 1, first + 2, first + 3] {
                    for (run, column) in runs.iter_mut().zip(transposed::<V>(&lanes, first)) {
                        run.as_chunks_mut::<LANES>().0[at] = bytemuck::must_cast(column);
                    }
                    continue;
                }
                for (lane, row) in lanes.iter().enumerate() {
                    (0..QUAD).for_each(|run| runs[run][at * LANES + lane] = row[quad[run]]);
                }
            }
        }
    }
}

/// Four columns of a vector's worth of rows, from this one on.
#[inline(always)]
fn transposed<V: Vector>(rows: &[&[f32]; LANES], column: usize) -> [V; QUAD] {
    #[inline(always)]
    fn every_fourth<V: Vector>(rows: &[&[f32]], column: usize) -> V {
        let quad = |row: usize| *rows[row][column..].first_chunk().expect("it is in the row");
        V::from_quads([quad(0), quad(4), quad(8), quad(12)])
    }
    let [a, c] = every_fourth::<V>(rows, column).interleave(every_fourth(&rows[2..], column));
    let [b, d] = every_fourth::<V>(&rows[1..], column).interleave(every_fourth(&rows[3..], column));
    let ([first, second], [third, fourth]) = (a.interleave(b), c.interleave(d));
    [first, second, third, fourth]
}
