//! The part of a block that one tree uses, and where a thread's scratch holds its cells.

use std::ops::Range;

use super::cell::Cell;
use super::layout::{Block, Digit, Kind, Lane, ROW_BYTES};
use crate::device::FeatureSet;

/// The cells from one byte of a row to the next. The extra line keeps the low bins of different
/// bytes out of the same cache sets.
pub(super) const BYTE_CELLS: usize = 256 + 8;

/// Some of the values that a tree uses of each row of a block, a bit for each. A list is one value.
pub(super) type Inputs = u32;

/// Ascending places in a row.
pub(super) type Places = smallvec::SmallVec<[u8; ROW_BYTES]>;

#[derive(Default)]
pub(super) struct Active {
    /// Ascending by feature.
    pub(super) lanes: Vec<ActiveLane>,
    /// Each input's place in a row.
    places: Vec<u8>,
    shared: Vec<SharedByte>,
    /// How many cells all that spans.
    pub(super) cells: usize,
}

pub(super) struct ActiveLane {
    pub(super) lane: Lane,
    /// The bit of the input that holds its bins.
    input: Inputs,
    /// Its first cell, unless it has a byte to itself.
    first_cell: Option<usize>,
}

/// A byte of several features.
struct SharedByte {
    input: Inputs,
    /// Each digit's radix, and the cell of its 0.
    digits: Vec<(usize, usize)>,
}

impl Active {
    pub(super) fn new(block: &Block, features: &FeatureSet) -> Self {
        let mut active = Self { cells: block.cells, ..Self::default() };
        let in_place =
            |lane: Lane, input| ActiveLane { lane, input, first_cell: Some(lane.offset) };
        match &block.kind {
            Kind::Bytes(bytes) => active.add_bytes(bytes, &block.lanes, features),
            Kind::Shorts => {
                for (place, &lane) in (0..).zip(&block.lanes) {
                    if features.contains(lane.feature) {
                        active.lanes.push(in_place(lane, 1 << active.places.len()));
                        active.places.push(place);
                    }
                }
            }
            // A list cannot skip a lane, so all of its cells must be visited and cleared.
            Kind::List => active.lanes.extend(block.lanes.iter().map(|&lane| in_place(lane, 1))),
        }
        active
    }

    fn add_bytes(&mut self, bytes: &[Vec<Digit>], lanes: &[Lane], features: &FeatureSet) {
        let used = |&at: &u8| bytes[usize::from(at)].iter().any(|d| features.contains(d.feature));
        self.places = (0..bytes.len() as u8).filter(used).collect();
        self.cells = self.places.len() * BYTE_CELLS;
        let lane_of = |digit: &Digit| lanes[lanes.partition_point(|l| l.feature < digit.feature)];
        for (index, &place) in self.places.iter().enumerate() {
            let (input, mut digits) = (1 << index, Vec::new());
            if let [alone] = &bytes[usize::from(place)][..] {
                self.lanes.push(ActiveLane { lane: lane_of(alone), input, first_cell: None });
                continue;
            }
            for digit in &bytes[usize::from(place)] {
                let lane = lane_of(digit);
                self.lanes.push(ActiveLane { lane, input, first_cell: Some(self.cells) });
                digits.push((digit.radix, self.cells + digit.least_bin));
                self.cells += lane.cells();
            }
            self.shared.push(SharedByte { input, digits });
        }
        self.lanes.sort_unstable_by_key(|active| active.lane.feature);
    }

    /// The inputs that hold any of these features.
    pub(super) fn inputs(&self, features: &FeatureSet) -> Inputs {
        if self.places.is_empty() {
            return 1;
        }
        let input =
            |own: &ActiveLane| own.input * Inputs::from(features.contains(own.lane.feature));
        self.lanes.iter().fold(0, |inputs, lane| inputs | input(lane))
    }

    /// Where these inputs are in a row.
    pub(super) fn places(&self, inputs: Inputs) -> Places {
        let (mut places, mut count) = ([0; ROW_BYTES], 0);
        for (index, &place) in self.places.iter().enumerate() {
            places[count] = place;
            count += (inputs >> index & 1) as usize;
        }
        Places::from_buf_and_len(places, count)
    }

    /// Moves the sums of each shared byte among `inputs` to the lanes of its features.
    #[inline(always)]
    pub(super) fn unpack<C: Cell>(&self, inputs: Inputs, cells: &mut [C]) {
        let first_lane = self.places.len() * BYTE_CELLS;
        for SharedByte { input, digits } in self.shared.iter().filter(|s| s.input & inputs != 0) {
            let (bytes, lanes) = cells.split_at_mut(first_lane);
            let byte = &mut bytes[first_cell_of_byte(*input, inputs)..];
            let mut size: usize = digits.iter().map(|&(radix, _)| radix).product();
            // Each value of the highest digit is a run; adding the runs up removes that digit.
            for &(radix, zero) in digits {
                let (low, higher) = byte[..size].split_at_mut(size / radix);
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
            byte[0] = C::default();
        }
    }
}

impl ActiveLane {
    /// Where its sums are once `inputs` were added, if it is among them.
    #[inline(always)]
    pub(super) fn cells(&self, inputs: Inputs) -> Option<Range<usize>> {
        let first = self.first_cell.unwrap_or(first_cell_of_byte(self.input, inputs));
        (self.input & inputs != 0).then(|| first..first + self.lane.cells())
    }
}

/// The bytes that are added have their cells one after another.
#[inline(always)]
fn first_cell_of_byte(input: Inputs, inputs: Inputs) -> usize {
    (inputs & (input - 1)).count_ones() as usize * BYTE_CELLS
}
