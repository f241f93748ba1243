//! The distinct questions that a model's splits ask, and their answers for a block of rows.
//!
//! An answer is the set of rows that are not missing and go right. Each has a slot, as does each
//! feature's set of missing rows. Slot 0 is always empty.

use std::collections::HashMap;
use std::ops::Range;

use boskage_tensor_core::CsrView;
use bytemuck::Zeroable;

use super::mask::{BLOCK, Mask};
use super::thresholds::Thresholds;
use super::unions::Unions;
use crate::score::Block;
use crate::search::VECTORS;
use crate::vector::{LANES, Vector};
use crate::{CategorySet, Features, ModelParts, Rule, Side, Split};

/// The features that are copied out of the rows together: one cache line of each row.
const TILE_FEATURES: usize = 16;

/// Columns of the block, padded so that they do not compete for the same cache sets.
#[derive(Clone, Copy, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Tile([[f32; BLOCK + LANES]; TILE_FEATURES]);

/// The slots whose union is the rows that go right at a split.
#[derive(Clone, Copy, Default)]
pub(super) struct Asked {
    pub answer: u32,
    pub missing: u32,
}

pub(super) struct Questions {
    /// The features that some split uses, ascending.
    used: Vec<usize>,
    /// Beside each of those, what is asked of it.
    features: Vec<Feature>,
    /// Each feature's position among the used ones, or a larger number.
    positions: Vec<u32>,
    slots: usize,
}

struct Feature {
    /// The slot of the missing rows.
    missing: usize,
    by_threshold: Option<(Thresholds, Range<usize>)>,
    unions: Option<(Unions, Range<usize>)>,
}

impl Questions {
    /// Also returns what each split asks, in the order of the trees and their nodes.
    pub fn new(parts: &ModelParts) -> (Self, Vec<Asked>) {
        let splits: Vec<&Split> = parts.splits().collect();
        let mut by_feature: Vec<Vec<u32>> = vec![Vec::new(); parts.schema.len()];
        (0..).zip(&splits).for_each(|(at, split)| by_feature[split.feature as usize].push(at));

        let positions = vec![u32::MAX; by_feature.len()];
        let mut questions = Self { used: vec![], features: vec![], positions, slots: 1 };
        let mut asked = vec![Asked::default(); splits.len()];
        for (feature, own) in by_feature.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
            questions.positions[feature] = questions.used.len() as u32;
            questions.used.push(feature);
            questions.push(own, &splits, &mut asked);
        }
        (questions, asked)
    }

    /// Adds the feature of the splits at the positions `own`.
    fn push(&mut self, own: &[u32], splits: &[&Split], asked: &mut [Asked]) {
        let missing = self.claim(1).start;
        let (mut thresholds, mut sets) = (Vec::new(), Vec::new());
        let mut numbers: HashMap<&CategorySet, usize> = HashMap::new();
        let mut set_splits = Vec::new();
        for at in own.iter().map(|&at| at as usize) {
            asked[at].missing = if splits[at].missing == Side::Right { missing as u32 } else { 0 };
            match &splits[at].rule {
                Rule::Below(threshold) => thresholds.push((*threshold, at)),
                Rule::OneOf(set) => {
                    let number = *numbers.entry(set).or_insert(sets.len());
                    sets.extend((number == sets.len()).then_some(set));
                    set_splits.push((number, at));
                }
            }
        }
        let by_threshold = (!thresholds.is_empty()).then(|| {
            thresholds.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let runs = || thresholds.chunk_by(|a, b| a.0 == b.0);
            let by_threshold = Thresholds::new(runs().map(|run| run[0].0).collect());
            let slots = self.claim(by_threshold.tails());
            for (slot, run) in (slots.start as u32 + 1..).zip(runs()) {
                run.iter().for_each(|&(_, at)| asked[at].answer = slot);
            }
            (by_threshold, slots)
        });
        let unions = (!sets.is_empty()).then(|| {
            let unions = Unions::new(&sets);
            let slots = self.claim(unions.buckets.len() + unions.sets.len());
            for (number, at) in set_splits {
                asked[at].answer = (slots.start + unions.buckets.len() + number) as u32;
            }
            (unions, slots)
        });
        self.features.push(Feature { missing, by_threshold, unions });
    }

    fn claim(&mut self, count: usize) -> Range<usize> {
        self.slots += count;
        self.slots - count..self.slots
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Fills every slot, and says whether any value was missing. The bits past the block's last
    /// row mean nothing.
    #[inline(always)]
    pub fn answer<V: Vector>(&self, block: &Block<'_>, tile: &mut Tile, slots: &mut [V]) -> bool {
        match block.features() {
            Features::Sparse(matrix) => self.answer_sparse(block.parts, matrix, slots),
            _ => self.answer_dense(block, tile, slots),
        }
        let mut missing = V::none();
        for feature in &self.features {
            missing = missing | slots[feature.missing];
        }
        bytemuck::must_cast::<_, [u32; LANES]>(missing) != [0; LANES]
    }

    #[inline(always)]
    fn answer_dense<V: Vector>(&self, block: &Block<'_>, tile: &mut Tile, slots: &mut [V]) {
        let mut counts = [V::none(); VECTORS];
        for (used, features) in
            self.used.chunks(TILE_FEATURES).zip(self.features.chunks(TILE_FEATURES))
        {
            block.copy_columns(used, &mut tile.0);
            for (feature, column) in features.iter().zip(&tile.0) {
                let vectors = &column.as_chunks().0[..block.len().div_ceil(LANES)];
                slots[feature.missing] = missing_rows(vectors);
                if let Some((by_threshold, own)) = &feature.by_threshold {
                    by_threshold.fill_tails(vectors, &mut counts, &mut slots[own.clone()]);
                }
                if let Some((unions, own)) = &feature.unions {
                    let slots = &mut slots[own.clone()];
                    slots[..unions.buckets.len()].fill(V::none());
                    for (row, &value) in column[..block.len()].iter().enumerate() {
                        slots[unions.buckets.of(value)].insert(row);
                    }
                    unions.unite(slots);
                }
            }
        }
    }

    /// Drops each stored entry into its bucket or into its tail, and then all absent ones at once.
    #[inline(always)]
    fn answer_sparse<V: Vector>(&self, parts: &ModelParts, matrix: CsrView<'_>, slots: &mut [V]) {
        slots.fill(V::none());
        for row in 0..matrix.rows() {
            let (columns, values) = matrix.row(row);
            for (&column, &value) in columns.iter().zip(values) {
                let position = self.positions.get(column as usize);
                if let Some(feature) = position.and_then(|&at| self.features.get(at as usize)) {
                    let value = parts.value_seen(column as usize, value);
                    feature.for_each_slot(value, |slot| slots[slot].insert(row));
                }
            }
        }
        for (feature, &column) in self.features.iter().zip(&self.used) {
            let mut stored = V::none();
            for &rows in &slots[feature.sorting_slots()] {
                stored = stored | rows;
            }
            let absent = parts.value_seen(column, parts.absent.value());
            feature.for_each_slot(
                absent,
                #[inline(always)]
                |slot| slots[slot] = slots[slot] | stored.others(),
            );
            if let Some((_, own)) = &feature.by_threshold {
                Thresholds::fill_down(&mut slots[own.clone()]);
            }
            if let Some((unions, own)) = &feature.unions {
                unions.unite(&mut slots[own.clone()]);
            }
        }
    }
}

impl Feature {
    /// The slots that a row with this value is first put in.
    #[inline(always)]
    fn for_each_slot(&self, value: f32, mut visit: impl FnMut(usize)) {
        if value.is_nan() {
            visit(self.missing);
        }
        if let Some((by_threshold, own)) = &self.by_threshold {
            visit(own.start + by_threshold.tail(value));
        }
        if let Some((unions, own)) = &self.unions {
            visit(own.start + unions.buckets.of(value));
        }
    }

    /// Slots among which [`Feature::for_each_slot`] finds one for every value.
    #[inline(always)]
    fn sorting_slots(&self) -> Range<usize> {
        match (&self.by_threshold, &self.unions) {
            (Some((_, own)), _) => own.clone(),
            (None, Some((unions, own))) => own.start..own.start + unions.buckets.len(),
            (None, None) => unreachable!("a used feature has a split"),
        }
    }
}

#[inline(always)]
fn missing_rows<V: Vector>(values: &[[f32; LANES]]) -> V {
    let (mut numbers, mut bit) = (V::none(), V::splat(1));
    for &values in values {
        numbers = numbers.or_where_at_least(bit, V::of(values), V::of(values));
        bit = bit.shift_left(1);
    }
    // The bits of the vectors past the last stay clear.
    numbers.and_not(bit.wrapping_sub(V::splat(1)))
}
