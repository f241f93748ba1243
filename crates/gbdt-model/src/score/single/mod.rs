//! Scoring a single row, a level of many trees at a time.
//!
//! One row's walk waits for memory at every node. Here a node takes eight bytes, the row's values
//! become integer keys once, and so many walks are under way that none has to wait. Where the
//! model and the processor allow, vectors take the row through the [`tops`] of the trees first.

mod tops;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hint::select_unpredictable;
use std::ops::Range;

use boskage_tensor_core::simd::{Level, Simd};

use crate::vector::{BYTES, Kernel};
use crate::{ModelParts, Rule, Side, Split, Tree};
use tops::{LEVELS, PATHS, Tops, top_nodes};

/// The trees that advance together.
const LANES: usize = 128;
/// Below this level, trees that have reached a leaf are dropped from their lanes. Above it, looking
/// would cost more than it saves.
const SURE_LEVELS: u32 = 8;
/// The sets of categories may take 16 MB.
const MAX_SET_BITS: usize = 1 << 27;

/// A row's keys are a zero for the leaves, each feature's key with missing values least, the same
/// with them greatest, and the code of each feature that has sets.
#[derive(Default)]
pub(super) struct Single {
    /// The nodes of all trees that `tops` does not cover. A subtree's are together, siblings adjacent.
    steps: Vec<Step>,
    /// By tree. With `tops` there are no roots, and depths count from its last level.
    roots: Vec<u32>,
    depths: Vec<u32>,
    outputs: Vec<u32>,
    /// The features that have sets, each with a code past all their members.
    coded: Vec<(usize, u32)>,
    /// For each set, whether each code up to that one goes right, and then whether a missing one does.
    /// The first two bits are 0 and 1, the answers of a comparison.
    bits: Vec<u32>,
    tops: Option<Tops>,
    /// With `tops`, the step that each path of each tree ends at, or the bits of its leaf if no tree
    /// goes deeper.
    ends: Vec<[u32; PATHS]>,
    is_shallow: bool,
}

/// Goes `skip` steps on, and one more if the row's key in `slot` is above `bound`. In a set, `bound`
/// is its first bit. A leaf has slot 0, no skip, and the bits of its value in `bound`.
#[derive(Clone, Copy, Default)]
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
            if parts.alters(split.feature as usize) {
                return None;
            }
            if let Rule::OneOf(set) = &split.rule {
                let end = ends.entry(split.feature as usize).or_insert(0);
                *end = set.last().map_or(*end, |last| (last + 1).max(*end));
            }
        }
        let mut single =
            Self { coded: ends.into_iter().collect(), bits: vec![0b10], ..Self::default() };
        // Without a shuffle of bytes, the vectors would be slower than the walk.
        single.tops = (Simd::detect().level() > Level::Plain).then(|| Tops::new(parts)).flatten();
        trees.into_iter().try_for_each(|tree| single.push(parts, tree))?;
        single.is_shallow = single.depths.iter().all(|&depth| depth == 0);
        if single.is_shallow {
            for end in single.ends.as_flattened_mut() {
                *end = single.steps[*end as usize].bound;
            }
        }
        Some(single)
    }

    fn push(&mut self, parts: &ModelParts, tree: &Tree) -> Option<()> {
        if tree.width() > 1 {
            return None;
        }
        self.outputs.push(tree.output);
        let mut depth = 0;
        if self.tops.is_some() {
            let mut ends = Vec::with_capacity(PATHS);
            for paths in top_nodes(tree)[PATHS..].chunk_by(|a, b| a == b) {
                let root = self.push_subtree(parts, tree, paths[0], &mut depth)?;
                ends.extend(paths.iter().map(|_| root));
            }
            self.ends.push(ends.try_into().expect("each path has an end"));
        } else {
            let root = self.push_subtree(parts, tree, 0, &mut depth)?;
            self.roots.push(root);
        }
        self.depths.push(depth);
        Some(())
    }

    /// Returns the root's step, and raises `most_levels` to the subtree's depth. The child that more
    /// rows take is laid out first, so that a likely walk reads few cache lines.
    fn push_subtree(
        &mut self,
        parts: &ModelParts,
        tree: &Tree,
        root: usize,
        most_levels: &mut u32,
    ) -> Option<u32> {
        let first = self.steps.len();
        self.steps.push(Step::default());
        let mut open = vec![(root, first, 0)];
        while let Some((at, place, level)) = open.pop() {
            *most_levels = level.max(*most_levels);
            let Some(split) = &tree.nodes[at].split else {
                self.steps[place].bound = tree.values(at)[0].to_bits();
                continue;
            };
            let (next, (slot, bound)) = (self.steps.len(), self.question(parts, split)?);
            self.steps[place] = Step { bound, slot, skip: (next - place).try_into().ok()? };
            self.steps.extend([Step::default(); 2]);
            let mut children = [(split.left as usize, next), (split.right as usize, next + 1)];
            children.sort_by(|a, b| tree.nodes[a.0].cover.total_cmp(&tree.nodes[b.0].cover));
            open.extend(children.map(|(child, place)| (child, place, level + 1)));
        }
        u32::try_from(self.steps.len()).ok().map(|_| first as u32)
    }

    /// The slot and bound of a split's step.
    fn question(&mut self, parts: &ModelParts, split: &Split) -> Option<(u16, u32)> {
        let (feature, features) = (split.feature as usize, parts.schema.len());
        let missing_goes_right = split.missing == Side::Right;
        let (slot, bound) = match &split.rule {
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
        Some((slot.try_into().ok()?, bound))
    }

    /// Whether vectors take a row all the way to its leaves.
    pub fn is_shallow(&self) -> bool {
        self.is_shallow
    }

    #[cfg(test)]
    pub fn has_tops(&self) -> bool {
        self.tops.is_some()
    }

    /// Adds the leaves that a row reaches to its margins.
    pub fn add_margins(&self, simd: Simd, trees: Range<usize>, row: &[f32], out: &mut [f32]) {
        thread_local!(static BUFFERS: RefCell<(Vec<u32>, Vec<[u8; BYTES]>)> = RefCell::default());
        BUFFERS.with_borrow_mut(|(keys, paths)| {
            let Some(tops) = &self.tops else {
                return self.walk(simd, trees, None, row, keys, out);
            };
            tops.find_paths(trees.clone(), row, paths).run_on(simd);
            if self.is_shallow {
                self.add(trees.clone(), self.ends(trees, paths.as_flattened()), out);
            } else {
                self.walk(simd, trees, Some(paths.as_flattened()), row, keys, out);
            }
        });
    }

    #[inline(always)]
    fn ends(&self, trees: Range<usize>, paths: &[u8]) -> impl Iterator<Item = u32> {
        let both = self.ends[trees.clone()].iter().zip(&paths[trees]);
        both.map(|(ends, &path)| ends[usize::from(path) % PATHS])
    }

    /// Adds the trees' leaves, given as their bits.
    #[inline(always)]
    fn add(&self, trees: Range<usize>, leaves: impl Iterator<Item = u32>, out: &mut [f32]) {
        let leaves = leaves.map(f32::from_bits);
        if let [margin] = out {
            *margin = leaves.fold(*margin, |sum, leaf| sum + leaf);
        } else {
            leaves.zip(&self.outputs[trees]).for_each(|(leaf, &at)| out[at as usize] += leaf);
        }
    }

    /// Walks from the roots, or on from the ends of the `paths`.
    fn walk(
        &self,
        simd: Simd,
        trees: Range<usize>,
        paths: Option<&[u8]>,
        row: &[f32],
        buffer: &mut Vec<u32>,
        out: &mut [f32],
    ) {
        let first_code = 1 + 2 * row.len();
        buffer.resize(first_code, 0);
        let (least, greatest) = buffer[1..].split_at_mut(row.len());
        simd.run(
            #[inline(always)]
            || {
                for ((least, greatest), &value) in least.iter_mut().zip(greatest).zip(row) {
                    let missing = u32::from(value.is_nan()).wrapping_neg();
                    (*least, *greatest) = (key(value) & !missing, key(value) | missing);
                }
            },
        );
        buffer.extend(self.coded.iter().map(|&(feature, end)| match row[feature] {
            code if code.is_nan() => end + 1,
            code if code < 0.0 => end,
            code => (code as u32).min(end),
        }));

        let (keys, bits) = (&buffer[..], &self.bits[..]);
        if self.coded.is_empty() {
            self.descend(trees, paths, out, move |step| {
                u32::from(step.bound < keys[usize::from(step.slot)])
            });
        } else {
            self.descend(trees, paths, out, move |step| {
                let slot = usize::from(step.slot);
                let key = keys[slot];
                let (in_set, compared) =
                    (step.bound.wrapping_add(key), u32::from(step.bound < key));
                let bit = select_unpredictable(slot >= first_code, in_set, compared);
                bits[bit as usize / 32] >> (bit % 32) & 1
            });
        }
    }

    /// Not inlined, so that the loops have the registers to themselves.
    #[inline(never)]
    fn descend(
        &self,
        trees: Range<usize>,
        paths: Option<&[u8]>,
        out: &mut [f32],
        goes_right: impl Fn(&Step) -> u32,
    ) {
        let steps = &self.steps[..];
        let step = |place: u32| {
            let step = &steps[place as usize];
            place + u32::from(step.skip) + goes_right(step)
        };
        let sure_levels = SURE_LEVELS - if paths.is_some() { LEVELS } else { 0 };
        let mut places = [0; LANES];
        for first in trees.clone().step_by(LANES) {
            let group = first..trees.end.min(first + LANES);
            let count = group.len();
            let depth = self.depths[group.clone()].iter().fold(0, |most, &depth| depth.max(most));
            match paths {
                Some(paths) => {
                    let ends = self.ends(group.clone(), paths);
                    places.iter_mut().zip(ends).for_each(|(place, end)| *place = end);
                }
                None => places[..count].copy_from_slice(&self.roots[group.clone()]),
            }
            for _ in 0..depth.min(sure_levels).div_ceil(2) {
                places[..count].iter_mut().for_each(|place| *place = step(step(*place)));
            }
            if depth > sure_levels {
                let mut lanes: [u8; LANES] = std::array::from_fn(|at| at as u8);
                let mut walking = count;
                for _ in 0..(depth - sure_levels).div_ceil(2) {
                    for at in 0..std::mem::take(&mut walking).min(LANES) {
                        let lane = lanes[at];
                        let place = &mut places[usize::from(lane) % LANES];
                        let halfway = step(*place);
                        *place = step(halfway);
                        lanes[walking % LANES] = lane;
                        walking += usize::from(*place != halfway);
                    }
                }
            }
            self.add(group, places[..count].iter().map(|&at| steps[at as usize].bound), out);
        }
    }
}
