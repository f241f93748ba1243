//! The part of a block that one tree uses, and where a thread's scratch holds its cells.

use super::cell::Cell;
use super::layout::{Block, Kind, Lane};
use crate::device::FeatureSet;

/// The cells from one byte of a row to the next. The extra line keeps the low bins of different
/// bytes out of the same cache sets.
pub(super) const BYTE_CELLS: usize = 256 + 8;

#[derive(Default)]
pub(super) struct Active {
    /// Each lane's place in the block and its first cell, ascending by place.
    pub(super) lanes: Vec<(usize, usize)>,
    /// The places in a row of the bytes to add. The cells of the `n`th start at `n * BYTE_CELLS`.
    pub(super) bytes: Vec<u8>,
    shared: Vec<SharedByte>,
    /// How many cells all that spans.
    pub(super) cells: usize,
}

/// A byte of several features.
struct SharedByte {
    first_cell: usize,
    /// Each digit's radix, and the cell of its 0.
    digits: Vec<(usize, usize)>,
}

impl Active {
    pub(super) fn new(block: &Block, features: &FeatureSet) -> Self {
        let Kind::Bytes(bytes) = &block.kind else {
            // A list cannot skip a lane, so all of its cells must be visited and cleared.
            let used =
                |lane: &Lane| matches!(block.kind, Kind::List) || features.contains(lane.feature);
            let lanes = block.lanes.iter().enumerate().filter(|(_, lane)| used(lane));
            let lanes = lanes.map(|(at, lane)| (at, lane.offset)).collect();
            return Self { lanes, cells: block.cells, ..Self::default() };
        };
        let used = |&at: &u8| bytes[usize::from(at)].iter().any(|d| features.contains(d.feature));
        let places: Vec<u8> = (0..bytes.len() as u8).filter(used).collect();
        let lane_of = |feature| block.lanes.partition_point(|lane| lane.feature < feature);
        let (mut lanes, mut shared, mut cells) =
            (Vec::new(), Vec::new(), places.len() * BYTE_CELLS);
        for (&place, first_cell) in places.iter().zip((0..).step_by(BYTE_CELLS)) {
            if let [alone] = bytes[usize::from(place)][..] {
                lanes.push((lane_of(alone.feature), first_cell));
                continue;
            }
            let mut digits = Vec::new();
            for digit in &bytes[usize::from(place)] {
                let at = lane_of(digit.feature);
                lanes.push((at, cells));
                digits.push((digit.radix, cells + digit.least_bin));
                cells += block.lanes[at].cells();
            }
            shared.push(SharedByte { first_cell, digits });
        }
        lanes.sort_unstable();
        Self { lanes, bytes: places, shared, cells }
    }

    /// Moves the sums of each shared byte to the lanes of its features.
    #[inline(always)]
    pub(super) fn unpack<C: Cell>(&self, cells: &mut [C]) {
        let first_lane = self.bytes.len() * BYTE_CELLS;
        let (bytes, lanes) = cells.split_at_mut(first_lane);
        for SharedByte { first_cell, digits } in &self.shared {
            let mut size: usize = digits.iter().map(|&(radix, _)| radix).product();
            // Each value of the highest digit is a run; adding the runs up removes that digit.
            for &(radix, zero) in digits {
                let (low, higher) = bytes[*first_cell..][..size].split_at_mut(size / radix);
                let lane = &mut lanes[zero - first_lane..][..radix];
                lane[0] = low.iter().fold(C::default(), |sum, &cell| sum + cell);
                for (bin, run) in lane[1..].iter_mut().zip(higher.chunks_exact_mut(low.len())) {
                    let mut sum = C::default();
                    for (low, cell) in low.iter_mut().zip(run) {
                        (*low, sum) = (*low + *cell, sum + std::mem::take(cell));
                    }
                    *bin = sum;
                }
                size /= radix;
            }
            bytes[*first_cell] = C::default();
        }
    }
}
