//! Copying columns out of a row-major array, which both binning and scoring do.

use ndarray::{ArrayView2, s};

/// The side of the squares in which an array is turned.
const QUAD: usize = 4;

/// Copies each of the array's `columns` to the front of its run.
pub fn copy_dense<const N: usize>(
    array: ArrayView2<'_, f32>,
    columns: &[usize],
    runs: &mut [[f32; N]],
) {
    let (quads, run_quads) = (columns.as_chunks::<QUAD>().0, runs.as_chunks_mut::<QUAD>().0);
    let (values, width) = (array.as_slice().unwrap_or_default(), array.ncols().max(1));
    // Squares of neighbouring columns compile to a few vector shuffles.
    for (at, rows) in values.chunks_exact(QUAD * width).take(N / QUAD).enumerate() {
        let rows: [&[f32]; QUAD] = std::array::from_fn(|row| &rows[row * width..][..width]);
        for (quad, runs) in quads.iter().zip(&mut *run_quads) {
            let mut put = |square: [[f32; QUAD]; QUAD]| {
                for (column, run) in runs.iter_mut().enumerate() {
                    run.as_chunks_mut().0[at] = square.map(|row| row[column]);
                }
            };
            if quad.iter().copied().eq(quad[0]..quad[0] + QUAD) {
                put(rows.map(|row| *row[quad[0]..].first_chunk().expect("the last is in range")));
            } else {
                put(rows.map(|row| quad.map(|column| row[column])));
            }
        }
    }
    let squared_rows = values.len() / width / QUAD * QUAD;
    for (at, (run, &column)) in runs.iter_mut().zip(columns).enumerate() {
        let done = if at < QUAD * quads.len() { squared_rows } else { 0 };
        if done < array.nrows() {
            array.slice(s![done.., column]).assign_to(&mut run[done..array.nrows()]);
        }
    }
}
