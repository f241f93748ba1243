//! Scoring a few rows by walking down the trees, with no branch on a value.
//!
//! Several walks advance side by side, so that one's wait for memory hides behind the others'
//! work: several trees for one row, or several rows in one tree.

use std::ops::Range;

use super::Rows;
use crate::model::{ModelParts, Rule, Side, Split, Tree};

/// The rows that one task walks.
pub(super) const BLOCK: usize = 128;
const TREES_ABREAST: usize = 8;
const ROWS_ABREAST: usize = 16;
/// Marks a step whose `feature` is a position among the special splits.
const SPECIAL: u32 = 1 << 31;

pub(super) struct Walker {
    /// The nodes of all trees, siblings adjacent.
    steps: Vec<Step>,
    /// Beside each step, the node's position in its tree.
    positions: Vec<u32>,
    roots: Vec<Root>,
    /// The splits that one comparison cannot decide.
    special: Vec<Split>,
}

#[derive(Clone, Copy)]
struct Root {
    step: u32,
    depth: u32,
    output: u32,
}

/// Goes to `next + 1` if the value's [`key`] is one of the `span` from `low`, and else to `next`.
/// No span holds a NaN, so the child for missing values is placed first. A leaf is its own `next`,
/// with no span and the bits of its value in `low`.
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
        let mut walker = Self { steps: vec![], positions: vec![], roots: vec![], special: vec![] };
        parts.rounds.iter().flatten().for_each(|tree| walker.push(parts, tree));
        walker
    }

    fn push(&mut self, parts: &ModelParts, tree: &Tree) {
        let first = self.steps.len();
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
            }
            self.steps.push(step);
            self.positions.push(at);
        }
        let depth = queue[queue.len() - 1].1;
        self.roots.push(Root { step: first as u32, depth, output: tree.output });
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
            self.walk_row(parts, trees, row, |root, at| {
                out[root.output as usize] += self.value(at)
            });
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
    pub fn add_block(
        &self,
        trees: Range<usize>,
        rows: &Rows<'_>,
        block: Range<usize>,
        out: &mut [f32],
    ) {
        let (parts, outputs) = (rows.parts, out.len() / block.len());
        // Rows go abreast in whole groups, unless copying their values would outweigh the walks.
        let features = parts.schema.len();
        let abreast = (1..=8 * trees.len()).contains(&features);
        let grouped = if abreast { block.len() - block.len() % ROWS_ABREAST } else { 0 };
        let mut keys = vec![[0; ROWS_ABREAST]; grouped / ROWS_ABREAST * features];
        rows.for_each_row(block, |row, values| {
            if row < grouped {
                let columns = keys[row / ROWS_ABREAST * features..].iter_mut().zip(values);
                columns.for_each(|(keys, value)| keys[row % ROWS_ABREAST] = key(value.to_bits()));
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
            for (keys, out) in keys.chunks(features).zip(out.chunks_mut(ROWS_ABREAST * outputs)) {
                let key_of =
                    |lane: usize, feature| keys.get(feature).map(|keys: &[u32; _]| keys[lane]);
                let leaves = self.walk(parts, [root.step; ROWS_ABREAST], root.depth, key_of);
                for (lane, at) in leaves.into_iter().enumerate() {
                    out[lane * outputs + root.output as usize] += self.value(at);
                }
            }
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
        for roots in self.roots[trees].chunks(TREES_ABREAST) {
            let (mut starts, mut depth) = ([roots[0].step; TREES_ABREAST], 0);
            for (start, root) in starts.iter_mut().zip(roots) {
                (*start, depth) = (root.step, depth.max(root.depth));
            }
            let key_of = |_, feature| row.get(feature).map(|value: &f32| key(value.to_bits()));
            let leaves = self.walk(parts, starts, depth, key_of);
            roots.iter().zip(leaves).for_each(|(root, at)| arrive(root, at));
        }
    }

    /// Takes each lane from its step down to a leaf. `key_of` has a key for every feature.
    #[inline(always)]
    fn walk<const LANES: usize>(
        &self,
        parts: &ModelParts,
        mut places: [u32; LANES],
        depth: u32,
        key_of: impl Fn(usize, usize) -> Option<u32> + Copy,
    ) -> [u32; LANES] {
        /// Lopsided trees are mostly left long before their last level. Shallower ones are not
        /// worth a look, which may mispredict.
        const SURE_LEVELS: u32 = 8;
        let steps = &self.steps[..];
        for level in 0..depth {
            if level >= SURE_LEVELS && places.iter().all(|&at| steps[at as usize].next == at) {
                break;
            }
            for (lane, at) in places.iter_mut().enumerate() {
                let step = &steps[*at as usize];
                // The bounds check that a plain step needs anyway is what picks out a special one.
                *at = match key_of(lane, step.feature as usize) {
                    Some(key) => step.next + u32::from(key.wrapping_sub(step.low) < step.span),
                    None => self.special_step(parts, step, move |feature| key_of(lane, feature)),
                };
            }
        }
        places
    }

    #[cold]
    #[inline(never)]
    fn special_step(
        &self,
        parts: &ModelParts,
        step: &Step,
        key_of: impl Fn(usize) -> Option<u32>,
    ) -> u32 {
        let split = &self.special[(step.feature - SPECIAL) as usize];
        let feature = split.feature as usize;
        let value = f32::from_bits(key(key_of(feature).expect("the model was checked")));
        step.next + u32::from(split.side(parts.value_seen(feature, value)) == Side::Right)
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
