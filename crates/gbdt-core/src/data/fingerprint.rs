//! Tells whether rows are the ones seen before.

use boskage_tensor_core::simd::vectorised;

use super::{Features, visit_columns};

/// A hash of rows that start at `first_row`. The wrapping sum over any division of the rows into
/// batches or ranks is the same.
pub(crate) fn fingerprint(features: Features<'_>, first_row: u64) -> u64 {
    let weigh = |sum: u64, column: usize| sum.wrapping_mul(mix(column as u64, 0.0) | 1);
    let mut total = 0u64;
    if let Features::Sparse(matrix) = features {
        for row in 0..matrix.rows() {
            let (columns, values) = matrix.row(row);
            for (&column, &value) in columns.iter().zip(values) {
                let cell = mix(first_row + row as u64, value);
                total = total.wrapping_add(weigh(cell, column as usize));
            }
        }
        return total;
    }
    let columns: Vec<usize> = (0..features.columns()).collect();
    let mut next_rows = vec![first_row; columns.len()];
    visit_columns(features, 0..features.rows(), &columns, |column, run| {
        let first = next_rows[column];
        let sum = vectorised(
            #[inline(always)]
            move || {
                let cells =
                    run.iter().enumerate().map(|(at, &value)| mix(first + at as u64, value));
                cells.fold(0, u64::wrapping_add)
            },
        );
        next_rows[column] += run.len() as u64;
        total = total.wrapping_add(weigh(sum, column));
    });
    total
}

#[inline(always)]
fn mix(place: u64, value: f32) -> u64 {
    let cell = (place.rotate_left(32) ^ u64::from(value.to_bits())).wrapping_add(0x9e37_79b9);
    let once = (cell ^ cell >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let twice = (once ^ once >> 29).wrapping_mul(0x94d0_49bb_1331_11eb);
    twice ^ twice >> 32
}
