//! From the answers to the leaves.
//!
//! Number a tree's leaves from left to right, and let tail `j` be the rows that end in leaf `j` or
//! a later one. A node's leaves are a run `low..high`, which its split divides at `middle`. Tail
//! `middle` is tail `low` for the rows that go right and tail `high` for the rest. That holds even
//! for rows that never come to the node, since for them the two tails agree.
//!
//! Passing tail `j` flips one bit of a row's Gray-coded leaf number: the lowest set bit of `j`.

use std::ops::Range;

use super::mask::{Mask, for_each_vector, transpose};
use super::questions::Asked;
use crate::search::VECTORS;
use crate::vector::{MIN_TABLE, Vector};
use crate::{ModelParts, Tree};

/// Tails are numbered in 16 bits. Walking is quicker long before that runs out.
pub(in crate::score) const MAX_LEAVES: usize = u16::MAX as usize;

/// A tree is finished a run of leaves at a time. Their tails stay in the first-level cache, and have
/// positions of one byte, which need no check.
const RUN: usize = 256;
/// Tails are read in groups of this many.
const GROUP: usize = 8;

#[derive(Default)]
pub(super) struct Trees {
    heads: Vec<Head>,
    /// The splits whose leaves are in several runs, and those within one. Parents come first.
    across: Selects<u16>,
    within: Selects<u8>,
    /// Each run's part of `within`.
    runs: Vec<Range<usize>>,
    /// Each tree's leaf values, by output and then by the Gray code of the leaf's number.
    values: Vec<f32>,
}

struct Head {
    leaves: usize,
    across: Range<usize>,
    runs: Range<usize>,
    first_value: usize,
    outputs: Range<usize>,
}

#[derive(Default)]
struct Selects<P> {
    selects: Vec<Select<P>>,
    /// Beside each select, [`Asked::missing`], which most blocks do not need.
    missing: Vec<u32>,
}

/// A split of the leaves `low..=last`.
#[derive(Clone, Copy)]
struct Select<P> {
    answer: u32,
    low: P,
    middle: P,
    last: P,
}

impl Trees {
    pub fn new(parts: &ModelParts, asked: &[Asked]) -> Self {
        let mut trees = Self::default();
        let mut asked = asked.iter().copied();
        parts.rounds.iter().flatten().for_each(|tree| trees.push(tree, &mut asked));
        trees.values.extend([0.0; MIN_TABLE]);
        trees
    }

    fn push(&mut self, tree: &Tree, asked: &mut impl Iterator<Item = Asked>) {
        let (nodes, order) = (&tree.nodes, tree.top_down());
        let asked: Vec<Option<Asked>> =
            nodes.iter().map(|node| node.split.as_ref().and_then(|_| asked.next())).collect();
        let mut leaves = vec![1u16; nodes.len()];
        for &at in order.iter().rev() {
            if let Some(split) = &nodes[at].split {
                leaves[at] = leaves[split.left as usize] + leaves[split.right as usize];
            }
        }

        let (first_across, first_value) = (self.across.selects.len(), self.values.len());
        let mut runs = vec![Vec::new(); usize::from(leaves[0]).div_ceil(RUN)];
        let table = usize::from(leaves[0]).next_power_of_two();
        self.values.resize(first_value + table * tree.width(), 0.0);
        let mut lows = vec![0u16; nodes.len()];
        for at in order {
            let low = lows[at];
            if let Some((split, asked)) = nodes[at].split.as_ref().zip(asked[at]) {
                let middle = low + leaves[split.left as usize];
                (lows[split.left as usize], lows[split.right as usize]) = (low, middle);
                let last = low + leaves[at] - 1;
                match [low, last].map(|leaf| usize::from(leaf) / RUN) {
                    [run, other] if run == other => {
                        runs[run].push((asked, [low, middle, last].map(|leaf| leaf as u8)));
                    }
                    _ => self.across.push(asked, [low, middle, last]),
                }
            } else {
                let places = self.values[first_value + usize::from(low ^ low >> 1)..].iter_mut();
                places.step_by(table).zip(tree.values(at)).for_each(|(to, value)| *to = *value);
            }
        }
        let first_run = self.runs.len();
        for run in runs {
            let first = self.within.selects.len();
            run.into_iter().for_each(|(asked, leaves)| self.within.push(asked, leaves));
            self.runs.push(first..self.within.selects.len());
        }
        self.heads.push(Head {
            leaves: leaves[0].into(),
            across: first_across..self.across.selects.len(),
            runs: first_run..self.runs.len(),
            first_value,
            outputs: tree.outputs(),
        });
    }

    /// How many tails a thread needs.
    pub fn tails(&self) -> usize {
        let most_leaves = self.heads.iter().map(|head| head.leaves).max().unwrap_or(1);
        most_leaves.next_multiple_of(RUN) + GROUP
    }

    /// Adds each row's leaves to the sums of their outputs, of which this many `vectors` hold rows.
    #[inline(always)]
    pub fn add_leaves<V: Vector>(
        &self,
        trees: Range<usize>,
        answers: &[V],
        any_missing: bool,
        tails: &mut [V],
        vectors: usize,
        sums: &mut [[V; VECTORS]],
    ) {
        let mut codes = [V::none(); VECTORS];
        for head in &self.heads[trees] {
            let bits = head.leaves.next_power_of_two().ilog2();
            let mut planes = [V::none(); 8];
            tails[0] = V::all();
            tails[head.leaves..][..GROUP].fill(V::none());
            self.across.fill(head.across.clone(), answers, any_missing, tails);
            for (first, run) in (0..).step_by(RUN).zip(&self.runs[head.runs.clone()]) {
                let tails = &mut tails[first..][..RUN + 1];
                self.within.fill(run.clone(), answers, any_missing, tails);
                let groups = (head.leaves - first).min(RUN).div_ceil(GROUP);
                for [_, a, b, c, d, e, f, g] in &tails.as_chunks::<GROUP>().0[..groups] {
                    planes[0] = planes[0] ^ (*a ^ *c ^ *e ^ *g);
                    planes[1] = planes[1] ^ (*b ^ *f);
                    planes[2] = planes[2] ^ *d;
                }
            }
            leaf_codes(&tails[..head.leaves], planes, &mut codes);
            for (lane, sums) in sums[head.outputs.clone()].iter_mut().enumerate() {
                V::look_up(
                    &self.values[head.first_value + (lane << bits)..],
                    bits,
                    &mut codes[..vectors],
                    #[inline(always)]
                    |vector, _, leaves| sums[vector] = sums[vector].add_floats(leaves),
                );
            }
        }
    }
}

impl<P: Copy + Into<usize>> Selects<P> {
    fn push(&mut self, Asked { answer, missing }: Asked, [low, middle, last]: [P; 3]) {
        self.selects.push(Select { answer, low, middle, last });
        self.missing.push(missing);
    }

    /// Fills the middle tail of each of these selects.
    #[inline(always)]
    fn fill<V: Vector>(
        &self,
        own: Range<usize>,
        answers: &[V],
        any_missing: bool,
        tails: &mut [V],
    ) {
        if any_missing {
            for (select, &missing) in self.selects[own.clone()].iter().zip(&self.missing[own]) {
                select.fill(answers[select.answer as usize] | answers[missing as usize], tails);
            }
        } else {
            for select in &self.selects[own] {
                select.fill(answers[select.answer as usize], tails);
            }
        }
    }
}

impl<P: Copy + Into<usize>> Select<P> {
    #[inline(always)]
    fn fill<V: Vector>(&self, right: V, tails: &mut [V]) {
        tails[self.middle.into()] =
            right.select(tails[self.low.into()], tails[self.last.into() + 1]);
    }
}

/// `planes` has the bits of the codes that the tails within each [`GROUP`] flip.
#[inline(always)]
fn leaf_codes<V: Vector>(tails: &[V], mut planes: [V; 8], codes: &mut [V; VECTORS]) {
    let done = GROUP.ilog2() as usize;
    for (bit, plane) in (done..).zip(&mut planes[done..]) {
        *plane = code_bit(tails, bit);
    }
    for_each_vector(
        transpose(planes),
        #[inline(always)]
        |vector, low| codes[vector] = low,
    );
    if tails.len() > RUN {
        for (bit, plane) in (8..).zip(&mut planes) {
            *plane = code_bit(tails, bit);
        }
        for_each_vector(
            transpose(planes),
            #[inline(always)]
            |vector, high| codes[vector] = codes[vector] | high.shift_left(8),
        );
    }
}

#[inline(always)]
fn code_bit<V: Vector>(tails: &[V], bit: usize) -> V {
    let (mut plane, mut tail) = (V::none(), 1 << bit);
    while let Some(&passed) = tails.get(tail) {
        plane = plane ^ passed;
        tail += 2 << bit;
    }
    plane
}
