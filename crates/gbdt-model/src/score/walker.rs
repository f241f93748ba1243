//! Scoring a few rows by walking down the trees, with no branch on a value.
//!
//! Several walks advance side by side, so that one's wait for memory hides behind the others'
//! work: several trees for one row, or several rows in one tree.

use std::ops::Range;

use super::Block;
use crate::{ModelParts, Rule, Side, Split, Tree};

/// The rows that one task walks.
pub(super) const BLOCK: usize = 128;
/// The walks that advance together; more would not fit in registers.
const ABREAST: usize = 8;
/// Marks a step whose `feature` is a position among the special splits.
const SPECIAL: u32 = 1 << 31;
/// The output of a tree whose leaves are vectors.
const EVERY_OUTPUT: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Walker {
    /// The nodes of all trees, siblings adjacent.
    steps: Vec<Step>,
    /// Beside each step, the node's position in its tree.
    positions: Vec<u32>,
    roots: Vec<Root>,
    /// The splits that one comparison cannot decide.
    special: Vec<Split>,
    /// The leaves that are vectors, one after another.
    vectors: Vec<f32>,
}

#[derive(Clone, Copy)]
struct Root {
    step: u32,
    depth: u32,
    output: u32,
}

/// Goes to `next + 1` if the value's [`key`] is one of the `span` from `low`, and else to `next`.
/// No span holds a NaN, so the child for missing values is placed first. A leaf is its own `next`,
/// with no span and the bits of its value, or the number of its vector, in `low`.
#[derive(Clone, Copy)]
struct Step {
    feature: u32,
    low: u32,
    span: u32,
    next: u32,
}

/// The bits of a float, changed so that they count up from -∞ to +∞, wrapping at zero. Integers
/// compare sooner than floats do. It is its own inverse.
#[inline(always)]
fn key(bits: u32) -> u32 {
    bits ^ ((bits.cast_signed() >> 31).cast_unsigned() >> 1)
}

impl Walker {
    pub fn new(parts: &ModelParts) -> Self {
        let mut walker = Self::default();
        parts.rounds.iter().flatten().for_each(|tree| walker.push(parts, tree));
        walker
    }

    fn push(&mut self, parts: &ModelParts, tree: &Tree) {
        let (first, width) = (self.steps.len(), tree.width());
        let mut queue = vec![(0, 0)];
        while let Some(&(at, depth)) = queue.get(self.steps.len() - first) {
            let (node, here) = (&tree.nodes[at as usize], self.steps.len() as u32);
            let mut step = Step { feature: 0, low: node.value.to_bits(), span: 0, next: here };
            if let Some(split) = &node.split {
                step.next = (first + queue.len()) as u32;
                let mut children = [(split.left, depth + 1), (split.right, depth + 1)];
                match split.rule {
                    Rule::Below(threshold) if !parts.alters(split.feature as usize) => {
                        step.feature = split.feature;
                        (step.low, step.span) = keys_away_from(split.missing, threshold);
                        children.rotate_left(usize::from(split.missing == Side::Right));
                    }
                    _ => {
                        step.feature = SPECIAL | self.special.len() as u32;
                        self.special.push(split.clone());
                    }
                }
                queue.extend(children);
            } else if width > 1 {
                step.low = (self.vectors.len() / width) as u32;
                self.vectors.extend(tree.values(at as usize));
            }
            self.steps.push(step);
            self.positions.push(at);
        }
        let depth = queue[queue.len() - 1].1;
        let output = if width > 1 { EVERY_OUTPUT } else { tree.output };
        self.roots.push(Root { step: first as u32, depth, output });
    }

    /// Adds the leaves that a row reaches to its margins.
    pub fn add_margins(
        &self,
        parts: &ModelParts,
        trees: Range<usize>,
        row: &[f32],
        out: &mut [f32],
    ) {
        if let [margin] = out {
            let mut sum = *margin;
            self.walk_row(parts, trees, row, |_, at| sum += self.value(at));
            *margin = sum;
        } else {
            self.walk_row(parts, trees, row, |root, at| self.add_leaf(root, at, out));
        }
    }

    /// Writes the position of the leaf that a row reaches in each tree.
    pub fn find_leaves(
        &self,
        parts: &ModelParts,
        trees: Range<usize>,
        row: &[f32],
        out: &mut [u32],
    ) {
        let mut places = out.iter_mut();
        self.walk_row(parts, trees, row, |_, at| {
            *places.next().expect("there is a place for each tree") = self.positions[at as usize];
        });
    }

    /// Adds the leaves that a block's rows reach to their row-major margins.
    pub fn add_block(&self, trees: Range<usize>, block: &Block<'_>, out: &mut [f32]) {
        let (parts, outputs) = (block.parts, out.len() / block.len());
        // Rows go abreast in whole groups, unless copying their values would outweigh the walks.
        let features = parts.schema.len();
        let abreast = (1..=8 * trees.len()).contains(&features);
        let grouped = if abreast { block.len() - block.len() % ABREAST } else { 0 };
        let mut keys = vec![[0; ABREAST]; grouped / ABREAST * features];
        block.for_each_row(|row, values| {
            if row < grouped {
                let columns = keys[row / ABREAST * features..].iter_mut().zip(values);
                columns.for_each(|(keys, value)| keys[row % ABREAST] = key(value.to_bits()));
            } else {
                self.add_margins(
                    parts,
                    trees.clone(),
                    values,
                    &mut out[row * outputs..][..outputs],
                );
            }
        });
        if keys.is_empty() {
            return;
        }
        for root in &self.roots[trees] {
            for (keys, out) in keys.chunks(features).zip(out.chunks_mut(ABREAST * outputs)) {
                let key_of = move |lane: usize, feature: usize| keys[feature][lane];
                let mut places = [root.step; ABREAST];
                self.walk(parts, &mut places, root.depth, key_of);
                if root.output == EVERY_OUTPUT {
                    let rows = out.chunks_mut(outputs).zip(places);
                    rows.for_each(|(out, at)| self.add_leaf(root, at, out));
                    continue;
                }
                for (lane, &at) in places.iter().enumerate() {
                    out[lane * outputs + root.output as usize] += self.value(at);
                }
            }
        }
    }

    /// Adds a leaf to one row's margins.
    #[inline(always)]
    fn add_leaf(&self, root: &Root, leaf: u32, out: &mut [f32]) {
        if let Some(margin) = out.get_mut(root.output as usize) {
            *margin += self.value(leaf);
        } else {
            let vector = &self.vectors[self.steps[leaf as usize].low as usize * out.len()..];
            out.iter_mut().zip(vector).for_each(|(margin, value)| *margin += value);
        }
    }

    #[inline(always)]
    fn value(&self, leaf: u32) -> f32 {
        f32::from_bits(self.steps[leaf as usize].low)
    }

    /// Tells `arrive` each tree's root and the step of its leaf, in order.
    #[inline(always)]
    fn walk_row(
        &self,
        parts: &ModelParts,
        trees: Range<usize>,
        row: &[f32],
        mut arrive: impl FnMut(&Root, u32),
    ) {
        for roots in self.roots[trees].chunks(ABREAST) {
            let (mut places, mut depth) = ([roots[0].step; ABREAST], 0);
            for (place, root) in places.iter_mut().zip(roots) {
                (*place, depth) = (root.step, depth.max(root.depth));
            }
            let key_of = move |_, feature: usize| key(row[feature].to_bits());
            self.walk(parts, &mut places, depth, key_of);
            roots.iter().zip(&places).for_each(|(root, &at)| arrive(root, at));
        }
    }

    /// Takes each lane from its step down to a leaf, given each lane's key of each feature.
    #[inline(always)]
    fn walk(
        &self,
        parts: &ModelParts,
        places: &mut [u32; ABREAST],
        depth: u32,
        key_of: impl Fn(usize, usize) -> u32 + Copy,
    ) {
        let compare = move |lane, step: &Step| {
            key_of(lane, step.feature as usize).wrapping_sub(step.low) < step.span
        };
        // Kept apart, since the lanes stay in registers only while no step can branch.
        if self.special.is_empty() {
            return self.descend(places, depth, compare);
        }
        self.descend(places, depth, |lane, step| match step.feature.checked_sub(SPECIAL) {
            None => compare(lane, step),
            Some(position) => {
                let split = &self.special[position as usize];
                let feature = split.feature as usize;
                let value = f32::from_bits(key(key_of(lane, feature)));
                split.side(parts.value_seen(feature, value)) == Side::Right
            }
        })
    }

    #[inline(always)]
    fn descend(
        &self,
        places: &mut [u32; ABREAST],
        depth: u32,
        takes_second: impl Fn(usize, &Step) -> bool,
    ) {
        /// Lopsided trees are mostly left long before their last level. Shallower ones are not
        /// worth a look, which may mispredict.
        const SURE_LEVELS: u32 = 8;
        let (steps, mut levels) = (&self.steps[..], depth.min(SURE_LEVELS));
        loop {
            for _ in 0..levels {
                for lane in 0..ABREAST {
                    let step = &steps[places[lane] as usize];
                    places[lane] = step.next + u32::from(takes_second(lane, step));
                }
            }
            if depth <= SURE_LEVELS || places.iter().all(|&at| steps[at as usize].next == at) {
                return;
            }
            levels = 2;
        }
    }
}

/// The first key and the number of keys that a threshold sends away from the missing values.
fn keys_away_from(missing: Side, threshold: f32) -> (u32, u32) {
    // Both zeros reach a threshold of zero.
    let threshold = if threshold == 0.0 { -0.0 } else { threshold };
    let (from, below) = match missing {
        Side::Left => (threshold, f32::INFINITY),
        Side::Right => (f32::NEG_INFINITY, threshold),
    };
    (key(from.to_bits()), key(below.to_bits()).wrapping_sub(key(from.to_bits())))
}
