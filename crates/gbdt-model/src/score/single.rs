//! Scoring a single row, a level of many trees at a time.
//!
//! One row's walk waits for memory at every node. Here a node takes eight bytes, the row's values
//! become integer keys once, and so many walks are under way that none has to wait.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::hint::select_unpredictable;
use std::ops::Range;

use crate::{ModelParts, Rule, Side, Tree};

/// The trees that advance together, in fours.
const LANES: usize = 128;
const UNROLLED: usize = 4;
/// Past this level, the lanes that have reached a leaf are dropped.
const SURE_LEVELS: u32 = 6;
/// The sets of categories may take 16 MB.
const MAX_SET_BITS: usize = 1 << 27;

/// A row's keys are a zero for the leaves, each feature's key with missing values least, the same
/// with them greatest, and the code of each feature that has sets.
pub(super) struct Single {
    /// The nodes of all trees, breadth first.
    steps: Vec<Step>,
    /// By tree.
    roots: Vec<u32>,
    depths: Vec<u32>,
    outputs: Vec<u32>,
    /// The features that have sets, each with a code past all their members.
    coded: Vec<(usize, u32)>,
    /// For each set, whether each code up to that one goes right, and then whether a missing one does.
    bits: Vec<u32>,
}

/// Goes `skip` steps on, and one more if the row's key in `slot` is above `bound`. In a set, `bound`
/// is its first bit. A leaf has slot 0, no skip, and the bits of its value in `bound`.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Step {
    bound: u32,
    slot: u16,
    skip: u16,
}

/// Keeps the order of numbers, with both zeros alike, and is never 0 or `u32::MAX`.
#[inline(always)]
fn key(value: f32) -> u32 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() | 1 << 31)
}

impl Single {
    /// `None` for a model that the general walk suits better, or alone.
    pub fn new(parts: &ModelParts) -> Option<Self> {
        let (trees, features) = (parts.rounds.iter().flatten(), parts.schema.len());
        // The keys of a very wide row would cost more than the walks.
        if features > 64 + 4 * trees.clone().count() {
            return None;
        }
        let mut ends = BTreeMap::new();
        for split in trees.clone().flat_map(Tree::splits) {
            if let Rule::OneOf(set) = &split.rule {
                let end = ends.entry(split.feature as usize).or_insert(0);
                *end = set.last().map_or(*end, |last| (last + 1).max(*end));
            }
        }
        let (steps, coded) = (Vec::new(), ends.into_iter().collect());
        let mut single =
            Self { steps, roots: vec![], depths: vec![], outputs: vec![], coded, bits: vec![0] };
        trees.into_iter().try_for_each(|tree| single.push(parts, tree))?;
        Some(single)
    }

    fn push(&mut self, parts: &ModelParts, tree: &Tree) -> Option<()> {
        if tree.width() > 1 {
            return None;
        }
        let (features, order) = (parts.schema.len(), tree.top_down());
        let mut depths = vec![0];
        self.roots.push(u32::try_from(self.steps.len() + order.len()).ok()? - order.len() as u32);
        for (place, &at) in order.iter().enumerate() {
            let Some(split) = &tree.nodes[at].split else {
                self.steps.push(Step { bound: tree.values(at)[0].to_bits(), slot: 0, skip: 0 });
                continue;
            };
            let (feature, missing_goes_right) =
                (split.feature as usize, split.missing == Side::Right);
            let (slot, bound) = match &split.rule {
                _ if parts.alters(feature) => return None,
                Rule::Below(threshold) => {
                    (1 + feature + features * usize::from(missing_goes_right), key(*threshold) - 1)
                }
                Rule::OneOf(set) => {
                    let coded = self.coded.partition_point(|&(other, _)| other < feature);
                    let (first, missing) = (self.bits.len(), self.coded[coded].1 + 1);
                    let words = first + missing as usize / 32 + 1;
                    self.bits.resize((32 * words <= MAX_SET_BITS).then_some(words)?, 0);
                    for code in set.iter().chain(missing_goes_right.then_some(missing)) {
                        self.bits[first + code as usize / 32] |= 1 << (code % 32);
                    }
                    (1 + 2 * features + coded, 32 * first as u32)
                }
            };
            let (slot, skip) = (slot.try_into().ok()?, (depths.len() - place).try_into().ok()?);
            self.steps.push(Step { bound, slot, skip });
            depths.extend([depths[place] + 1; 2]);
        }
        self.depths.push(depths[depths.len() - 1]);
        self.outputs.push(tree.output);
        Some(())
    }

    /// Adds the leaves that a row reaches to its margins.
    pub fn add_margins(&self, trees: Range<usize>, row: &[f32], out: &mut [f32]) {
        thread_local!(static KEYS: Cell<Vec<u32>> = const { Cell::new(Vec::new()) });
        let mut buffer = KEYS.take();
        buffer.clear();
        buffer.push(0);
        for missing in [0, u32::MAX] {
            buffer
                .extend(row.iter().map(|&value| if value.is_nan() { missing } else { key(value) }));
        }
        let first_code = buffer.len();
        buffer.extend(self.coded.iter().map(|&(feature, end)| match row[feature] {
            code if code.is_nan() => end + 1,
            code if code < 0.0 => end,
            code => (code as u32).min(end),
        }));

        let (keys, bits) = (&buffer[..], &self.bits[..]);
        if self.coded.is_empty() {
            self.walk(trees, out, |step| u32::from(step.bound < keys[usize::from(step.slot)]));
        } else {
            self.walk(trees, out, |step| {
                let slot = usize::from(step.slot);
                let (key, is_set) = (keys[slot], slot >= first_code);
                let bit = select_unpredictable(is_set, step.bound.wrapping_add(key), 0);
                let is_member = bits[bit as usize / 32] >> (bit % 32) & 1;
                select_unpredictable(is_set, is_member, u32::from(step.bound < key))
            });
        }
        KEYS.set(buffer);
    }

    #[inline(always)]
    fn walk(&self, trees: Range<usize>, out: &mut [f32], goes_right: impl Fn(Step) -> u32) {
        let steps = &self.steps[..];
        // Returns whether the place was an inner node.
        let advance = |place: &mut u32| {
            let step = steps[*place as usize];
            *place += u32::from(step.skip) + goes_right(step);
            step.skip > 0
        };
        for first in trees.clone().step_by(LANES) {
            let group = first..trees.end.min(first + LANES);
            let (roots, count) = (&self.roots[group.clone()], group.len());
            let depth = self.depths[group.clone()].iter().fold(0, |most, &depth| depth.max(most));
            let mut places = [roots[0]; LANES];
            places[..count].copy_from_slice(roots);
            let fours = places[..count.next_multiple_of(UNROLLED)].as_chunks_mut::<UNROLLED>().0;
            for _ in 0..depth.min(SURE_LEVELS) {
                for four in &mut *fours {
                    four.iter_mut().for_each(|place| _ = advance(place));
                }
            }
            if depth > SURE_LEVELS {
                let (mut lanes, mut walking): ([u8; LANES], _) =
                    (std::array::from_fn(|at| at as u8), count);
                for _ in SURE_LEVELS..depth {
                    for at in 0..std::mem::take(&mut walking) {
                        let lane = lanes[at];
                        lanes[walking] = lane;
                        walking += usize::from(advance(&mut places[usize::from(lane)]));
                    }
                }
            }
            let leaves = places[..count].iter().map(|&at| f32::from_bits(steps[at as usize].bound));
            if let [margin] = out {
                *margin = leaves.fold(*margin, |sum, leaf| sum + leaf);
            } else {
                leaves.zip(&self.outputs[group]).for_each(|(leaf, &at)| out[at as usize] += leaf);
            }
        }
    }
}
