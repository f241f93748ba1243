//! Reading the values of rows that lie apart.

use super::aligned::CACHE_LINE;
use super::column::PageRow;
use super::intrinsics::{pick, prefetch};

/// Asks for the first few cache lines of `values`.
#[inline(always)]
pub(super) fn prefetch_start<T>(values: &[T], lines: usize) {
    (0..values.len())
        .step_by(CACHE_LINE / size_of::<T>())
        .take(lines)
        .for_each(|at| prefetch(values, at));
}

/// Reads `values` in sequence if this many scattered `reads` would touch most of it anyway.
/// Memory serves a stream several times as fast, and processors drop a flood of prefetches.
pub(super) fn preload<T: bytemuck::Pod>(values: &[T], reads: usize) {
    let lines = bytemuck::cast_slice::<T, u8>(values).as_chunks::<CACHE_LINE>().0;
    if reads >= lines.len() {
        // With the rotation it stays one load a line; a vectorised loop would assemble bytes.
        std::hint::black_box(lines.iter().fold(0_u8, |all, line| all.rotate_left(1) ^ line[0]));
    }
}

/// The values of these ascending, distinct rows, if no other row lies between them.
#[inline(always)]
pub(super) fn consecutive<'a, T>(values: &'a [T], rows: &[PageRow]) -> Option<&'a [T]> {
    let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else { return Some(&[]) };
    (usize::from(last - first) + 1 == rows.len()).then(|| &values[first.into()..=last.into()])
}

/// The values of these ascending, distinct rows: in place if they are consecutive, else in `buffer`.
#[inline(always)]
pub(super) fn gather_rows<'a, T: Copy>(
    values: &'a [T],
    rows: &[PageRow],
    buffer: &'a mut [T],
) -> &'a [T] {
    if let Some(values) = consecutive(values, rows) {
        return values;
    }
    let buffer = &mut buffer[..rows.len()];
    let (groups, rest) = rows.as_chunks::<8>();
    let (places, last_places) = buffer.as_chunks_mut::<8>();
    pick(values, groups, places, |value| value);
    last_places.iter_mut().zip(rest).for_each(|(place, &row)| *place = values[usize::from(row)]);
    buffer
}
