//! The part of a block that one tree uses, and where an accumulator holds its cells.

use std::ops::Range;

use super::cell::HistogramCell;
use super::layout::{Block, BlockFeature, BlockKind, Digit, ROW_BYTES};
use crate::device::FeatureSet;

/// The cells from one byte of a row to the next. The extra line keeps the low bins of different
/// bytes out of the same cache sets.
pub(super) const BYTE_CELLS: usize = 256 + 8;

/// Some of a block's inputs, a bit for each. An input is a byte or short of each row that the tree
/// uses; a list is one input.
pub(super) type InputMask = u32;

/// The ascending positions of some inputs within a row.
pub(super) type InputPlaces = smallvec::SmallVec<[u8; ROW_BYTES]>;

#[derive(Default)]
pub(super) struct ActiveBlock {
    /// Ascending by id.
    pub(super) features: Vec<ActiveFeature>,
    /// Each input's position within a row.
    places: Vec<u8>,
    bundles: Vec<Bundle>,
    /// The cells of all its inputs and features.
    pub(super) cells: usize,
}

pub(super) struct ActiveFeature {
    pub(super) feature: BlockFeature,
    /// The bit of the input that holds its bins.
    input: InputMask,
    /// Its first cell, unless it has a byte to itself.
    first_cell: Option<usize>,
    /// Its own id or, in a bundle, that of the first feature there.
    pub(super) lead: u32,
}

/// A byte of several features.
struct Bundle {
    input: InputMask,
    /// Each digit's radix, and the cell of its 0.
    digits: Vec<(usize, usize)>,
    lead: u32,
}

impl ActiveBlock {
    pub(super) fn new(block: &Block, used: &FeatureSet) -> Self {
        let mut active = Self { cells: block.cells, ..Self::default() };
        let in_place = |feature: BlockFeature, input| ActiveFeature {
            feature,
            input,
            first_cell: Some(feature.offset),
            lead: feature.id,
        };
        match &block.kind {
            BlockKind::Bytes(bytes) => active.add_bytes(bytes, &block.features, used),
            BlockKind::Shorts => {
                for (place, &feature) in (0..).zip(&block.features) {
                    if used.contains(feature.id) {
                        active.features.push(in_place(feature, 1 << active.places.len()));
                        active.places.push(place);
                    }
                }
            }
            // A list cannot skip a feature, so all of its cells must be visited and cleared.
            BlockKind::List => {
                active.features.extend(block.features.iter().map(|&feature| in_place(feature, 1)))
            }
        }
        active
    }

    /// The most cells that it can have, whichever features are used.
    pub(super) fn most_cells(block: &Block) -> usize {
        let BlockKind::Bytes(bytes) = &block.kind else { return block.cells };
        let has_bundles = bytes.len() < block.features.len();
        bytes.len() * BYTE_CELLS + if has_bundles { block.cells } else { 0 }
    }

    fn add_bytes(&mut self, bytes: &[Vec<Digit>], features: &[BlockFeature], used: &FeatureSet) {
        let is_used =
            |&at: &u8| bytes[usize::from(at)].iter().any(|digit| used.contains(digit.feature));
        self.places = (0..bytes.len() as u8).filter(is_used).collect();
        self.cells = self.places.len() * BYTE_CELLS;
        let feature_of = |digit: &Digit| {
            features[features.partition_point(|feature| feature.id < digit.feature)]
        };
        for (index, &place) in self.places.iter().enumerate() {
            let input = 1 << index;
            if let [alone] = &bytes[usize::from(place)][..] {
                self.features.push(ActiveFeature {
                    feature: feature_of(alone),
                    input,
                    first_cell: None,
                    lead: alone.feature,
                });
                continue;
            }
            let (mut digits, lead) = (Vec::new(), bytes[usize::from(place)][0].feature);
            for digit in &bytes[usize::from(place)] {
                let feature = feature_of(digit);
                self.features.push(ActiveFeature {
                    feature,
                    input,
                    first_cell: Some(self.cells),
                    lead,
                });
                digits.push((digit.radix, self.cells + digit.least_bin));
                self.cells += feature.cells();
            }
            self.bundles.push(Bundle { input, digits, lead });
        }
        self.features.sort_unstable_by_key(|active| active.feature.id);
    }

    /// The inputs that hold any of the `wanted` features.
    pub(super) fn inputs(&self, wanted: &FeatureSet) -> InputMask {
        if self.places.is_empty() {
            return 1;
        }
        let input = |active: &ActiveFeature| {
            active.input * InputMask::from(wanted.contains(active.feature.id))
        };
        self.features.iter().fold(0, |inputs, active| inputs | input(active))
    }

    /// The cells that rows are added to for the `wanted` features, by [lead](ActiveFeature::lead).
    pub(super) fn added_cells(
        &self,
        wanted: &FeatureSet,
    ) -> impl Iterator<Item = (u32, Range<usize>)> {
        let inputs = self.inputs(wanted);
        let bundled = self.bundles.iter().fold(0, |all, bundle| all | bundle.input);
        let bundles =
            self.bundles.iter().filter(move |own| own.input & inputs != 0).map(move |own| {
                let first = first_cell_of_byte(own.input, inputs);
                (
                    own.lead,
                    first..first + own.digits.iter().map(|&(radix, _)| radix).product::<usize>(),
                )
            });
        let others = self.features.iter().filter(move |own| own.input & bundled == 0);
        let others = others.filter(move |own| wanted.contains(own.feature.id));
        others.filter_map(move |own| Some((own.lead, own.cells(inputs)?))).chain(bundles)
    }

    /// Where these inputs are in a row.
    pub(super) fn places(&self, inputs: InputMask) -> InputPlaces {
        let mut places = [0; ROW_BYTES];
        let mut count = 0;
        for (index, &place) in self.places.iter().enumerate() {
            places[count] = place;
            count += (inputs >> index & 1) as usize;
        }
        InputPlaces::from_buf_and_len(places, count)
    }

    /// Turns the histogram of each bundle among `inputs` into those of its features, and clears it.
    #[inline(always)]
    pub(super) fn unbundle<C: HistogramCell>(&self, inputs: InputMask, cells: &mut [C]) {
        let byte_cells = self.places.len() * BYTE_CELLS;
        for Bundle { input, digits, .. } in
            self.bundles.iter().filter(|bundle| bundle.input & inputs != 0)
        {
            let (bytes, features) = cells.split_at_mut(byte_cells);
            let byte = &mut bytes[first_cell_of_byte(*input, inputs)..];
            let mut size: usize = digits.iter().map(|&(radix, _)| radix).product();
            // Each value of the highest digit is a run; adding the runs up removes that digit.
            for &(radix, zero) in digits {
                let (low, higher) = byte[..size].split_at_mut(size / radix);
                let bins = &mut features[zero - byte_cells..][..radix];
                bins[0] = low.iter().fold(C::default(), |sum, &cell| sum + cell);
                for (bin, run) in bins[1..].iter_mut().zip(higher.chunks_exact_mut(low.len())) {
                    let mut sum = C::default();
                    for (low, cell) in low.iter_mut().zip(run) {
                        *low = *low + *cell;
                        sum = sum + std::mem::take(cell);
                    }
                    *bin = sum;
                }
                size /= radix;
            }
            byte[0] = C::default();
        }
    }
}

impl ActiveFeature {
    /// Where its sums are once `inputs` were added, if it is among them.
    #[inline(always)]
    pub(super) fn cells(&self, inputs: InputMask) -> Option<Range<usize>> {
        let first = self.first_cell.unwrap_or(first_cell_of_byte(self.input, inputs));
        (self.input & inputs != 0).then(|| first..first + self.feature.cells())
    }
}

/// The bytes that are added have their cells one after another.
#[inline(always)]
fn first_cell_of_byte(input: InputMask, inputs: InputMask) -> usize {
    (inputs & (input - 1)).count_ones() as usize * BYTE_CELLS
}
