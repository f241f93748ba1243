//! Scoring a few rows by walking down the trees, with no branch on a value.
//!
//! Where the model and the processor allow, vectors take a row through the [`tops`] of 64 trees at
//! once. The remaining levels are walked in [`steps`]. Either way, each tree yields the 32 bits that
//! were stored for the leaf: its value, the number of its vector, or its position.

mod keys;
mod steps;
mod tops;

use std::cell::RefCell;
use std::ops::Range;

use boskage_tensor_core::simd::{Level, Simd};

use super::Block;
use crate::vector::{BYTES, Kernel, Vector};
use crate::{ModelParts, Tree};
use keys::Keys;
use steps::{ABREAST, Steps, StepsBuilder};
use tops::{PATHS, Ranks, Tops, top_nodes};

/// The rows that one task walks.
pub(super) const BLOCK: usize = 128;
/// Rough processor cycles for one level of one tree.
pub(super) const STEP_CYCLES: usize = 2;
/// The trees that are finished together, one for each byte of a vector.
const GROUP: usize = BYTES;

/// Takes some trees of one group, and what each row found in each tree of that group.
type Receive<'a> = &'a mut dyn FnMut(Range<usize>, &[[u32; GROUP]]);

pub(super) struct Walker {
    /// Rough processor cycles for one row.
    pub cycles: usize,
    /// `None` if the trees have no compact form, and are walked as they are.
    compact: Option<Compact>,
    /// By tree, and then by node, what a leaf yields. Kept only without a compact form.
    yields: Vec<Vec<u32>>,
    /// Each tree's output, or `u32::MAX` if its leaves are vectors.
    outputs: Vec<u32>,
    /// The leaves that are vectors, one after another.
    vectors: Vec<f32>,
}

struct Compact {
    keys: Keys,
    tops: Option<Tops>,
    /// The step at each tree's root or, with `tops`, at the end of each of its paths. Without
    /// `steps`, what the leaf there yields.
    starts: Vec<u32>,
    /// `None` if `tops` reach every leaf.
    steps: Option<Steps>,
    /// The features whose values change before the splits see them.
    altered: Vec<usize>,
}

/// A thread's buffers, each with an entry or a run of them for every row.
#[derive(Default)]
struct Scratch {
    values: Vec<f32>,
    ranks: Vec<Ranks>,
    keys: Vec<u32>,
    found: Vec<[u32; GROUP]>,
}

impl Walker {
    /// A walker for [`Walker::add_margins`].
    pub fn of_values(parts: &ModelParts) -> Self {
        let mut vectors = Vec::new();
        let walker = Self::new(parts, |tree, leaf| match tree.values(leaf) {
            [value] => value.to_bits(),
            vector => {
                vectors.extend(vector);
                (vectors.len() / vector.len() - 1) as u32
            }
        });
        Self { vectors, ..walker }
    }

    /// A walker for [`Walker::find_leaves`].
    pub fn of_positions(parts: &ModelParts) -> Self {
        Self::new(parts, |_, leaf| leaf as u32)
    }

    fn new(parts: &ModelParts, mut yield_of: impl FnMut(&Tree, usize) -> u32) -> Self {
        let (mut yields, mut outputs) = (Vec::new(), Vec::new());
        for tree in parts.trees() {
            let nodes = tree.nodes.iter().enumerate();
            let own = nodes.map(|(at, node)| node.split.is_none().then(|| yield_of(tree, at)));
            yields.push(Vec::from_iter(own.map(Option::unwrap_or_default)));
            outputs.push(if tree.width() > 1 { u32::MAX } else { tree.output });
        }
        let compact = Compact::new(parts, &yields);
        let further_values = parts.trees().map(|tree| (tree.width() - 1) / 4).sum::<usize>();
        let cycles = further_values + Compact::cycles(compact.as_ref(), yields.len());
        let yields = if compact.is_some() { Vec::new() } else { yields };
        Self { cycles, compact, yields, outputs, vectors: Vec::new() }
    }

    /// Whether it has tops, and whether it has steps.
    #[cfg(test)]
    pub fn form(&self) -> Option<[bool; 2]> {
        self.compact.as_ref().map(|own| [own.tops.is_some(), own.steps.is_some()])
    }

    /// Adds the leaves that a block's rows reach to their row-major margins.
    pub fn add_block(&self, simd: Simd, trees: Range<usize>, block: &Block<'_>, out: &mut [f32]) {
        let outputs = block.parts.intercepts.len();
        block.for_each_tile(|rows, values| {
            let out = &mut out[rows.start * outputs..rows.end * outputs];
            self.add_margins(simd, block.parts, trees.clone(), values, out);
        });
    }

    /// As [`Walker::add_block`], for rows whose `values` lie one after another.
    pub fn add_margins(
        &self,
        simd: Simd,
        parts: &ModelParts,
        trees: Range<usize>,
        values: &[f32],
        out: &mut [f32],
    ) {
        let outputs = parts.intercepts.len();
        self.walk(simd, parts, trees, (out.len() / outputs, values), &mut |trees, found| {
            for (found, out) in found.iter().zip(out.chunks_mut(outputs)) {
                let leaves = &found[trees.start % GROUP..][..trees.len()];
                if let [margin] = out {
                    *margin = leaves.iter().fold(*margin, |sum, &leaf| sum + f32::from_bits(leaf));
                    continue;
                }
                for (&leaf, &output) in leaves.iter().zip(&self.outputs[trees.clone()]) {
                    if let Some(margin) = out.get_mut(output as usize) {
                        *margin += f32::from_bits(leaf);
                    } else {
                        let vector = &self.vectors[leaf as usize * outputs..];
                        out.iter_mut().zip(vector).for_each(|(margin, value)| *margin += value);
                    }
                }
            }
        });
    }

    /// Writes the position of the leaf that each row reaches in each tree, rows by trees.
    pub fn find_leaves(&self, simd: Simd, trees: Range<usize>, block: &Block<'_>, out: &mut [u32]) {
        block.for_each_tile(|rows, values| {
            self.walk(simd, block.parts, trees.clone(), (rows.len(), values), &mut |own, found| {
                for (found, out) in found.iter().zip(out.chunks_mut(trees.len()).skip(rows.start)) {
                    out[own.start - trees.start..][..own.len()]
                        .copy_from_slice(&found[own.start % GROUP..][..own.len()]);
                }
            });
        });
    }

    fn walk(
        &self,
        simd: Simd,
        parts: &ModelParts,
        trees: Range<usize>,
        (rows, values): (usize, &[f32]),
        receive: Receive<'_>,
    ) {
        thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.found.resize(rows, [0; GROUP]);
            if let Some(compact) = &self.compact {
                return Walk { compact, parts, trees, values, scratch, receive }.run_on(simd);
            }
            let width = parts.schema.len();
            for (at, tree) in parts.trees().enumerate().take(trees.end).skip(trees.start) {
                for (row, found) in scratch.found.iter_mut().enumerate() {
                    let leaf = tree.leaf(|own| parts.value_seen(own, values[row * width + own]));
                    found[at % GROUP] = self.yields[at][leaf];
                }
                receive(at..at + 1, &scratch.found);
            }
        });
    }
}

impl Compact {
    fn new(parts: &ModelParts, yields: &[Vec<u32>]) -> Option<Self> {
        let altered = Vec::from_iter((0..parts.schema.len()).filter(|&at| parts.alters(at)));
        let mut keys = Keys::new(parts, !altered.is_empty())?;
        // Without a shuffle of bytes, the vectors would be slower than the walk.
        let tops = (Simd::detect().level() > Level::Plain).then(|| Tops::new(parts)).flatten();
        let (mut builder, mut starts) = (StepsBuilder::default(), Vec::new());
        for (at, (tree, yields)) in parts.trees().zip(yields).enumerate() {
            let ends = tops.as_ref().map(|_| top_nodes(tree));
            for paths in ends.as_ref().map_or(&[0][..], |all| &all[PATHS..]).chunk_by(usize::eq) {
                let start = builder.push(&mut keys, (at, tree, yields), paths[0]);
                starts.extend(paths.iter().map(|_| start));
            }
        }
        // The lanes past the last tree walk from some step too, and are ignored.
        let per_tree = if tops.is_some() { PATHS } else { 1 };
        starts.resize(yields.len().next_multiple_of(ABREAST) * per_tree, 0);
        let steps = builder.finish(&mut starts, tops.is_some());
        Some(Self { keys, tops, starts, steps, altered })
    }

    fn cycles(compact: Option<&Self>, trees: usize) -> usize {
        const WITH_BRANCHES: usize = 60;
        const THROUGH_TOPS: usize = 5;
        let Some(Self { keys, tops, steps, .. }) = compact else { return WITH_BRANCHES * trees };
        let per_step = if keys.is_lazy || keys.has_sets() { 2 * STEP_CYCLES } else { STEP_CYCLES };
        tops.as_ref().map_or(0, |_| THROUGH_TOPS * trees)
            + steps.as_ref().map_or(0, |steps| per_step * steps.per_row())
    }
}

struct Walk<'a> {
    compact: &'a Compact,
    parts: &'a ModelParts,
    trees: Range<usize>,
    values: &'a [f32],
    scratch: &'a mut Scratch,
    receive: Receive<'a>,
}

impl Kernel for Walk<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { compact, parts, trees, mut values, scratch, receive } = self;
        let (Scratch { values: seen, ranks, keys, found }, width) = (scratch, parts.schema.len());
        if !compact.altered.is_empty() {
            values.clone_into(seen);
            for row in seen.chunks_mut(width) {
                compact.altered.iter().for_each(|&at| row[at] = parts.value_seen(at, row[at]));
            }
            values = seen;
        }
        if let Some(tops) = &compact.tops {
            ranks.resize(found.len(), [[0; _]; _]);
            for (row, ranks) in ranks.iter_mut().enumerate() {
                tops.rank::<V>(&values[row * width..], ranks);
            }
        }
        if compact.steps.is_some() {
            compact.keys.fill(found.len(), values, keys);
        }
        for group in trees.start / GROUP..trees.end.div_ceil(GROUP) {
            let first = group * GROUP;
            let own = trees.start.max(first)..trees.end.min(first + GROUP);
            let lanes = first..own.end.next_multiple_of(ABREAST);
            for (row, found) in found.iter_mut().enumerate() {
                let Some(tops) = &compact.tops else {
                    found[..lanes.len()].copy_from_slice(&compact.starts[lanes.clone()]);
                    continue;
                };
                let paths = tops.paths::<V>(group, &ranks[row]);
                let ends = &compact.starts.as_chunks::<PATHS>().0[lanes.clone()];
                let abreast = found.as_chunks_mut::<ABREAST>().0.iter_mut();
                let paths = paths.as_chunks::<ABREAST>().0;
                for ((found, paths), ends) in abreast.zip(paths).zip(ends.as_chunks::<ABREAST>().0)
                {
                    for lane in 0..ABREAST {
                        found[lane] = ends[lane][usize::from(paths[lane]) % PATHS];
                    }
                }
            }
            if let Some(steps) = &compact.steps {
                steps.descend(&compact.keys, lanes, values, keys, found);
            }
            receive(own, found);
        }
    }
}
