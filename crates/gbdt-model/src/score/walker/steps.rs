//! Nodes of eight bytes, through which a row walks down several trees side by side.
//!
//! Each walk waits for memory at every node, but the others' work fills that time.

use std::ops::Range;

use super::GROUP;
use super::keys::Keys;
use crate::Tree;

/// The walks that advance together; more would not fit in registers.
pub(super) const ABREAST: usize = 8;

pub(super) struct Steps {
    nodes: Nodes,
    /// One for each [`ABREAST`] trees.
    depths: Vec<Depth>,
}

/// A subtree's nodes are together, and siblings are adjacent.
enum Nodes {
    Short(Vec<Step<u16>>),
    /// For trees or rows that are too large for the other.
    Long(Vec<Step<u32>>),
}

/// Goes `skip` steps on, and one more if the row goes right, which [`Keys`] tells from `slot` and
/// `bound`. A leaf has slot 0, no skip, and what it yields in `bound`.
#[derive(Clone, Copy, Default)]
struct Step<I> {
    bound: u32,
    slot: I,
    skip: I,
}

#[derive(Clone, Copy, Default)]
struct Depth {
    /// So many levels are walked before any check for leaves, which costs time and may mispredict.
    usual: u32,
    most: u32,
}

#[derive(Default)]
pub(super) struct StepsBuilder {
    steps: Vec<Step<u32>>,
    /// By tree, the mean number of steps that its training rows would take, and the greatest.
    depths: Vec<(f32, u32)>,
}

impl StepsBuilder {
    /// Adds a subtree of the tree at this position, and returns the step of its root. The child that
    /// more rows take is laid out first, so that a likely walk reads few cache lines.
    pub fn push(
        &mut self,
        keys: &mut Keys,
        (position, tree, yields): (usize, &Tree, &[u32]),
        root: usize,
    ) -> u32 {
        self.depths.resize(position + 1, (0.0, 0));
        let ((mean, most), first) = (&mut self.depths[position], self.steps.len());
        self.steps.push(Step::default());
        let mut open = vec![(root, first, 0)];
        while let Some((at, place, level)) = open.pop() {
            *most = level.max(*most);
            let Some(split) = &tree.nodes[at].split else {
                self.steps[place].bound = yields[at];
                continue;
            };
            *mean += tree.nodes[at].cover / tree.nodes[0].cover;
            let (next, (slot, bound)) = (self.steps.len(), keys.place(split));
            self.steps[place] = Step { bound, slot, skip: (next - place) as u32 };
            self.steps.extend([Step::default(); 2]);
            let mut children = [(split.left as usize, next), (split.right as usize, next + 1)];
            children.sort_by(|a, b| tree.nodes[a.0].cover.total_cmp(&tree.nodes[b.0].cover));
            open.extend(children.map(|(child, place)| (child, place, level + 1)));
        }
        first as u32
    }

    /// If the walks start below tops and only at leaves, there are no steps, and each start becomes
    /// what its leaf yields.
    pub fn finish(self, starts: &mut [u32], has_tops: bool) -> Option<Steps> {
        if has_tops && self.depths.iter().all(|&(_, most)| most == 0) {
            starts.iter_mut().for_each(|start| *start = self.steps[*start as usize].bound);
            return None;
        }
        let deepest = |deepest: Depth, &(mean, most): &(f32, u32)| Depth {
            usual: deepest.usual.max(most.min(mean.ceil() as u32)),
            most: deepest.most.max(most),
        };
        let depths = self.depths.chunks(ABREAST);
        let depths = depths.map(|trees| trees.iter().fold(Depth::default(), deepest)).collect();
        let shorten = |&Step { bound, slot, skip }: &Step<u32>| {
            Some(Step { bound, slot: slot.try_into().ok()?, skip: skip.try_into().ok()? })
        };
        let short: Option<Vec<_>> = self.steps.iter().map(shorten).collect();
        Some(Steps { nodes: short.map_or(Nodes::Long(self.steps), Nodes::Short), depths })
    }
}

impl Steps {
    /// About how many a row takes. In lopsided trees, the longest of the walks sets the pace.
    pub fn per_row(&self) -> usize {
        self.depths.iter().map(|own| ABREAST * own.most.min(2 * own.usual + 4) as usize).sum()
    }

    /// Replaces the step that each row starts from in each of these trees, which are the front of a
    /// group, by what its leaf yields. The rows come as `values`, and as the `keys` of this `form`.
    pub fn descend(
        &self,
        form: &Keys,
        trees: Range<usize>,
        values: &[f32],
        keys: &[u32],
        found: &mut [[u32; GROUP]],
    ) {
        let depths = &self.depths[trees.start / ABREAST..trees.end / ABREAST];
        let (features, width) = form.widths();
        macro_rules! with_test {
            ($rows:expr, $width:expr, $test:expr) => {
                match &self.nodes {
                    Nodes::Short(steps) => descend(steps, depths, ($rows, $width), found, $test),
                    Nodes::Long(steps) => descend(steps, depths, ($rows, $width), found, $test),
                }
            };
        }
        if form.is_lazy {
            with_test!(values, features, Keys::test_lazily);
        } else if form.has_sets() {
            with_test!(
                keys,
                width,
                #[inline(always)]
                |keys, slot, bound| form.test_with_sets(keys, slot, bound)
            );
        } else {
            with_test!(keys, width, |keys, slot, bound| bound < keys[slot]);
        }
    }
}

/// Not inlined, so that the walks have the registers to themselves.
#[inline(never)]
fn descend<I: Copy + Into<u32>, K>(
    steps: &[Step<I>],
    depths: &[Depth],
    (rows, width): (&[K], usize),
    found: &mut [[u32; GROUP]],
    goes_right: impl Fn(&[K], usize, u32) -> bool,
) {
    for (at, depth) in depths.iter().enumerate() {
        for (row, found) in found.iter_mut().enumerate() {
            let (row, found) = (&rows[row * width..][..width], &mut found.as_chunks_mut().0[at]);
            let mut places: [usize; ABREAST] = found.map(|place| place as usize);
            for level in 0..depth.most {
                let skips = |skips, &place: &usize| skips | steps[place].skip.into();
                if level >= depth.usual && places.iter().fold(0, skips) == 0 {
                    break;
                }
                // Spelt out, because at `opt-level = 2` a loop would keep the places in memory.
                macro_rules! advance {
                    ($($lane:literal)*) => {[$({
                        let step = &steps[places[$lane]];
                        let turn = goes_right(row, step.slot.into() as usize, step.bound);
                        places[$lane] + step.skip.into() as usize + usize::from(turn)
                    }),*]};
                }
                places = advance!(0 1 2 3 4 5 6 7);
            }
            for (found, place) in found.iter_mut().zip(places) {
                *found = steps[place].bound;
            }
        }
    }
}
