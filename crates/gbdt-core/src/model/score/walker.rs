//! Scoring one row at a time: several trees side by side, and no branch on a value.

use std::array;
use std::ops::Range;

use super::Rows;
use crate::model::{ModelParts, Rule, Side, Split, Tree};

/// The rows that one task walks.
pub(super) const BLOCK: usize = 128;
/// Trees walked side by side, so that one's wait for memory hides behind the others' work.
const ABREAST: usize = 8;
/// About as many steps as stay in the second-level cache while a block's rows pass through them.
const STEPS_PER_PASS: u32 = 1 << 15;
const SIGN: u32 = 1 << 31;

pub(super) struct Walker {
    /// The nodes of all trees, siblings adjacent.
    steps: Vec<Step>,
    /// Beside each step, the node's value and its position in its tree.
    ends: Vec<(f32, u32)>,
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

/// Goes to `next + 1` if the value, its sign perhaps flipped, is at least the threshold, and else
/// to `next`. NaN fails every comparison, so the child for missing values is placed first. A leaf
/// is its own `next`, with a threshold of NaN.
#[derive(Clone, Copy)]
struct Step {
    feature: u32,
    /// [`SIGN`], 0, or one more than the split's position among the special ones.
    flip: u32,
    threshold: f32,
    next: u32,
}

impl Walker {
    pub fn new(parts: &ModelParts) -> Self {
        let mut walker = Self { steps: vec![], ends: vec![], roots: vec![], special: vec![] };
        parts.rounds.iter().flatten().for_each(|tree| walker.push(parts, tree));
        walker
    }

    fn push(&mut self, parts: &ModelParts, tree: &Tree) {
        let first = self.steps.len();
        let mut queue = vec![(0, 0)];
        while let Some(&(at, depth)) = queue.get(self.steps.len() - first) {
            let (node, here) = (&tree.nodes[at as usize], self.steps.len() as u32);
            let mut step = Step { feature: 0, flip: 0, threshold: f32::NAN, next: here };
            if let Some(split) = &node.split {
                (step.feature, step.next) = (split.feature, (first + queue.len()) as u32);
                let mut children = [(split.left, depth + 1), (split.right, depth + 1)];
                match (&split.rule, split.missing, parts.alters(split.feature as usize)) {
                    (Rule::Below(threshold), Side::Left, false) => step.threshold = *threshold,
                    // x < t exactly when -x is at least the number after -t.
                    (Rule::Below(threshold), Side::Right, false) => {
                        (step.flip, step.threshold) = (SIGN, (-threshold).next_up());
                        children.reverse();
                    }
                    _ => {
                        self.special.push(split.clone());
                        step.flip = self.special.len() as u32;
                    }
                }
                queue.extend(children);
            }
            self.steps.push(step);
            self.ends.push((node.value, at));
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
            self.walk(parts, trees, row, |_, (value, _)| sum += value);
            *margin = sum;
        } else {
            self.walk(parts, trees, row, |root, (value, _)| out[root.output as usize] += value);
        }
    }

    /// Adds the leaves that a block's rows reach to their row-major margins.
    pub fn add_block(
        &self,
        trees: Range<usize>,
        rows: &Rows<'_>,
        block: Range<usize>,
        out: &mut [f32],
    ) {
        let outputs = out.len() / block.len();
        let mut start = trees.start;
        while start < trees.end {
            let limit = self.roots[start].step.saturating_add(STEPS_PER_PASS);
            let fitting = self.roots[start..trees.end].partition_point(|root| root.step < limit);
            let end = trees.end.min(start + fitting.next_multiple_of(ABREAST));
            rows.for_each_row(block.clone(), |row, values| {
                let margins = &mut out[row * outputs..][..outputs];
                self.add_margins(rows.parts, start..end, values, margins);
            });
            start = end;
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
        self.walk(parts, trees, row, |_, (_, position)| {
            *places.next().expect("there is a place for each tree") = position;
        });
    }

    #[inline(always)]
    fn walk(
        &self,
        parts: &ModelParts,
        trees: Range<usize>,
        row: &[f32],
        mut arrive: impl FnMut(&Root, (f32, u32)),
    ) {
        for roots in self.roots[trees].chunks(ABREAST) {
            let reached = if self.special.is_empty() {
                self.descend::<false>(parts, roots, row)
            } else {
                self.descend::<true>(parts, roots, row)
            };
            roots.iter().zip(reached).for_each(|(root, at)| arrive(root, self.ends[at as usize]));
        }
    }

    #[inline(always)]
    fn descend<const SPECIAL: bool>(
        &self,
        parts: &ModelParts,
        roots: &[Root],
        row: &[f32],
    ) -> [u32; ABREAST] {
        /// Lopsided trees are mostly left long before their last level. Shallow ones are not worth
        /// the mispredicted exit.
        const SURE_LEVELS: u32 = 8;
        let mut at: [u32; ABREAST] = array::from_fn(|lane| roots[lane.min(roots.len() - 1)].step);
        for level in 0..roots.iter().map(|root| root.depth).max().unwrap_or(0) {
            let mut moved = 0;
            for at in &mut at {
                let step = &self.steps[*at as usize];
                let value = row[step.feature as usize];
                let second = if SPECIAL && step.flip & !SIGN != 0 {
                    let seen = parts.value_seen(step.feature as usize, value);
                    self.special[step.flip as usize - 1].side(seen) == Side::Right
                } else {
                    f32::from_bits(value.to_bits() ^ step.flip) >= step.threshold
                };
                moved |= *at ^ step.next;
                *at = step.next + u32::from(second);
            }
            if level >= SURE_LEVELS && moved == 0 {
                break;
            }
        }
        at
    }
}
