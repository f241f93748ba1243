//! One row's way through the top levels of 64 trees at once, with a byte for each tree.
//!
//! The row's values first become ranks among the model's thresholds, which fit a byte. At each
//! level, the turns so far select every tree's node, a shuffle fetches the rank that it asks about,
//! and one comparison gives all the next turns. No load depends on the row until the last level.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use crate::vector::{BYTES, LANES, Plain, Vector};
use crate::{ModelParts, Rule, Side, Tree};

const LEVELS: u32 = 6;
pub(super) const PATHS: usize = 1 << LEVELS;
/// With these, ranks go from 0 to 255.
const RANKED: usize = 255;
/// A byte names a slot, and each ranker has two: with missing values least, and with them greatest.
const MAX_RANKERS: usize = 128;
/// Fewer trees are walked as quickly as a row is ranked.
const MIN_TREES: usize = 8;
/// Vectors compare signed bytes, so ranks are kept with this bit flipped.
const SIGN: u8 = 0x80;

/// A row's rank in each slot.
pub(super) type Ranks = [[u8; 2]; MAX_RANKERS];

pub(super) struct Tops {
    rankers: Vec<Ranker>,
    groups: Vec<Group>,
}

/// Some thresholds of one feature, ascending, and padded with NaN, which no value reaches.
struct Ranker {
    feature: usize,
    /// The last of each of `fine`.
    coarse: Plain,
    fine: [Plain; LANES],
}

/// The nodes of 64 trees. The root is 1, and the children of `n` are `2n` and `2n + 1`. A tree turns
/// right if the rank in its slot is above its bound, which none is at a leaf or below one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Group {
    slots: [Plain; PATHS],
    bounds: [Plain; PATHS],
}

/// The position in the tree of each node, numbered as in a [`Group`]. A leaf stands for all below it.
/// The second half is where each path ends.
pub(super) fn top_nodes(tree: &Tree) -> [usize; 2 * PATHS] {
    let mut nodes = [0; 2 * PATHS];
    for number in 2..2 * PATHS {
        let parent = nodes[number / 2];
        let side = if number % 2 == 0 { Side::Left } else { Side::Right };
        nodes[number] = tree.nodes[parent].split.as_ref().map_or(parent, |split| split.child(side));
    }
    nodes
}

impl Tops {
    /// `None` if a top level tests a set of categories, or ranking a row would cost too much.
    pub fn new(parts: &ModelParts) -> Option<Self> {
        let trees = Vec::from_iter(parts.trees());
        let mut by_feature = BTreeMap::<usize, Vec<_>>::new();
        for (at, tree) in trees.iter().enumerate() {
            for (number, &node) in top_nodes(tree)[..PATHS].iter().enumerate().skip(1) {
                let Some(split) = &tree.nodes[node].split else { continue };
                let Rule::Below(threshold) = split.rule else { return None };
                let asked = (threshold, split.missing, at, number);
                by_feature.entry(split.feature as usize).or_default().push(asked);
            }
        }
        let never = Plain::of([u8::MAX ^ SIGN; BYTES]);
        let leaves = Group { slots: Zeroable::zeroed(), bounds: [never; PATHS] };
        let mut groups = vec![leaves; trees.len().div_ceil(BYTES)];
        let mut rankers = Vec::new();
        for (feature, mut asked) in by_feature {
            asked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let alike = Vec::from_iter(asked.chunk_by(|a, b| a.0 == b.0));
            for alike in alike.chunks(RANKED) {
                let first_slot = 2 * rankers.len();
                rankers.push(Ranker::new(feature, alike.iter().map(|asked| asked[0].0)));
                for (bound, asked) in (0..u8::MAX).zip(alike) {
                    for &(_, missing, tree, number) in *asked {
                        let Group { slots, bounds } = &mut groups[tree / BYTES];
                        let slot = first_slot + usize::from(missing == Side::Right);
                        let place = number * BYTES + tree % BYTES;
                        cast_slice_mut::<_, u8>(slots)[place] = slot.try_into().ok()?;
                        cast_slice_mut::<_, u8>(bounds)[place] = bound ^ SIGN;
                    }
                }
            }
        }
        let pays = trees.len() >= MIN_TREES && (1..=2 * trees.len()).contains(&rankers.len());
        pays.then_some(Self { rankers, groups })
    }

    /// Writes the ranks of the row at the front of `values`.
    #[inline(always)]
    pub fn rank<V: Vector>(&self, values: &[f32], ranks: &mut Ranks) {
        for (ranks, ranker) in ranks.iter_mut().zip(&self.rankers) {
            *ranks = ranker.ranks::<V>(values);
        }
    }

    /// A row's path in each tree of a group, with the first turn in the highest bit.
    #[inline(always)]
    pub fn paths<V: Vector>(&self, group: usize, ranks: &Ranks) -> [u8; BYTES] {
        let ranks = &ranks.as_flattened().as_chunks().0[..(2 * self.rankers.len()).div_ceil(16)];
        let group = &self.groups[group];
        // Each tree's byte of the node that its turns lead to. They are listed from the latest back,
        // so that only the outermost select has to wait for the latest.
        macro_rules! follow {
            ($nodes:expr, $number:expr, $bit:expr;) => { V::of($nodes[$number + $bit]) };
            ($nodes:expr, $number:expr, $bit:expr; $turn:ident $($earlier:ident)*) => {
                $turn.select(
                    follow!($nodes, $number + $bit, 2 * $bit; $($earlier)*),
                    follow!($nodes, $number, 2 * $bit; $($earlier)*),
                )
            };
        }
        macro_rules! turn_after {
            ($($turn:ident)*) => {{
                let asked = follow!(group.slots, 0, 1; $($turn)*).look_up_bytes(ranks);
                asked.bytes_above(follow!(group.bounds, 0, 1; $($turn)*))
            }};
        }
        let a = turn_after!();
        let b = turn_after!(a);
        let c = turn_after!(b a);
        let d = turn_after!(c b a);
        let e = turn_after!(d c b a);
        let f = turn_after!(e d c b a);
        let mut path = V::splat(0);
        for (turn, bit) in [(a, 32), (b, 16), (c, 8), (d, 4), (e, 2), (f, 1)] {
            path = path | (turn & V::splat(bit * 0x0101_0101));
        }
        bytemuck::must_cast(path)
    }
}

impl Ranker {
    fn new(feature: usize, thresholds: impl Iterator<Item = f32>) -> Self {
        let mut fine = [Plain::splat(f32::NAN.to_bits()); LANES];
        let places = cast_slice_mut::<_, f32>(&mut fine).iter_mut();
        places.zip(thresholds).for_each(|(place, threshold)| *place = threshold);
        Self { feature, coarse: Plain(fine.map(|fine| fine.0[LANES - 1])), fine }
    }

    /// How many thresholds the row reaches, as in the two slots.
    #[inline(always)]
    fn ranks<V: Vector>(&self, row: &[f32]) -> [u8; 2] {
        let value = row[self.feature];
        let spread = V::splat(value.to_bits());
        let passed = spread.count_at_least(V::of(self.coarse)) as usize % LANES;
        let rank = (LANES * passed) as u8 + spread.count_at_least(V::of(self.fine[passed])) as u8;
        [rank ^ SIGN, (rank | u8::from(value.is_nan()).wrapping_neg()) ^ SIGN]
    }
}
