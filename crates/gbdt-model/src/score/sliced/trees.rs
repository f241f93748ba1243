//! From the answers to the leaves.
//!
//! Number a tree's leaves from left to right, and let tail `j` be the rows that end in leaf `j` or
//! a later one. A node's leaves are a run `low..high`, which its split divides at `middle`. Tail
//! `middle` is tail `low` for the rows that go right and tail `high` for the rest. That holds even
//! for rows that never come to the node, since for them the two tails agree.
//!
//! Passing tail `j` flips one bit of a row's Gray-coded leaf number: the lowest set bit of `j`.
//!
//! Most splits lie in the last two levels. Where it pays, a subtree of those counts as one leaf, and
//! the two turns in it are two more bits of the code. Its splits then need no tails.

use std::ops::Range;

use super::mask::{Mask, for_each_vector, transpose};
use super::questions::Asked;
use crate::search::VECTORS;
use crate::vector::{MIN_TABLE, Vector};
use crate::{ModelParts, Side, Tree};

/// The bits of a tail's number. Walking is quicker long before a tree needs more.
const TAIL_BITS: u32 = 13;
/// Tails are read in groups of this many.
const GROUP: usize = 8;
/// The tails that a thread has room for. No number leads outside them, so none needs a check.
pub(super) const TAILS: usize = (1 << TAIL_BITS) + GROUP;

#[derive(Default)]
pub(super) struct Trees {
    heads: Vec<Head>,
    /// Parents come before their children.
    selects: Vec<Select>,
    bottoms: Vec<Bottom>,
    /// Beside each of those, [`Asked::missing`], which most blocks do not need.
    missing_of_selects: Vec<u32>,
    missing_of_bottoms: Vec<[u32; 3]>,
    /// Each tree's leaf values, by output and then by code.
    values: Vec<f32>,
}

struct Head {
    /// How many there are, if each bottom counts as one.
    leaves: usize,
    /// The bits of a code.
    bits: u32,
    selects: Range<usize>,
    bottoms: Range<usize>,
    first_value: usize,
    outputs: Range<usize>,
}

/// A split, as the tails `low`, `middle` and `high` and then the slot of its answer. One load is
/// quicker than four.
#[derive(Clone, Copy)]
struct Select(u64);

/// A subtree of one or two levels that counts as one leaf.
struct Bottom {
    leaf: u32,
    /// Those of its root, its left child and its right child. A child that is a leaf has slot 0.
    answers: [u32; 3],
}

fn bits_for(leaves: usize) -> u32 {
    leaves.next_power_of_two().ilog2()
}

impl Trees {
    /// `None` if a tree or the number of answers is too large for a [`Select`].
    pub fn new(parts: &ModelParts, asked: &[Asked]) -> Option<Self> {
        let (mut trees, mut asked) = (Self::default(), asked.iter().copied());
        parts.trees().try_for_each(|tree| trees.push(tree, &mut asked))?;
        trees.values.extend([0.0; MIN_TABLE]);
        Some(trees)
    }

    fn push(&mut self, tree: &Tree, asked: &mut impl Iterator<Item = Asked>) -> Option<()> {
        let (nodes, order) = (&tree.nodes, tree.top_down());
        let asked = nodes.iter().map(|node| node.split.as_ref().and_then(|_| asked.next()));
        let asked = Vec::from_iter(asked.map(Option::unwrap_or_default));
        // A leaf stands for its own children.
        let children = |at: usize| {
            [Side::Left, Side::Right]
                .map(|side| nodes[at].split.as_ref().map_or(at, |s| s.child(side)))
        };
        let grandchildren = |at: usize| children(at).map(children).into_iter().flatten();
        let count_leaves = |with_bottoms: bool| {
            let mut leaves = vec![1; nodes.len()];
            for &at in order.iter().rev().filter(|&&at| nodes[at].split.is_some()) {
                if !with_bottoms || grandchildren(at).any(|below| nodes[below].split.is_some()) {
                    leaves[at] = children(at).map(|child| leaves[child]).iter().sum();
                }
            }
            leaves
        };
        // A longer code makes the values slower to look up, unless they are in memory anyway.
        let (plain, merged) = (count_leaves(false), count_leaves(true));
        let is_in_memory = bits_for(plain[0]) > 8 && tree.width() == 1;
        let has_bottoms = is_in_memory || bits_for(merged[0]) + 2 <= bits_for(plain[0]);
        let (leaves, turn_bits) = if has_bottoms { (merged, 2) } else { (plain, 0) };
        let (leaf_bits, first_value) = (bits_for(leaves[0]), self.values.len());
        let (firsts, bits) = ((self.selects.len(), self.bottoms.len()), leaf_bits + turn_bits);
        self.values.resize(first_value + (tree.width() << bits), 0.0);

        let mut queue = std::collections::VecDeque::from([(0, 0)]);
        while let Some((at, low)) = queue.pop_front() {
            let [left, right] = children(at);
            if leaves[at] > 1 {
                let middle = low + leaves[left];
                self.selects.push(Select::new([low, middle, low + leaves[at]], asked[at].answer)?);
                self.missing_of_selects.push(asked[at].missing);
                queue.extend([(left, low), (right, middle)]);
                continue;
            }
            if nodes[at].split.is_some() {
                let asked = [at, left, right].map(|at| asked[at]);
                self.bottoms
                    .push(Bottom { leaf: low as u32, answers: asked.map(|own| own.answer) });
                self.missing_of_bottoms.push(asked.map(|own| own.missing));
            }
            for (turns, leaf) in grandchildren(at).take(1 << turn_bits).enumerate() {
                let code = turns << leaf_bits | (low ^ low >> 1);
                let places = self.values[first_value + code..].iter_mut().step_by(1 << bits);
                places.zip(tree.values(leaf)).for_each(|(to, value)| *to = *value);
            }
        }
        self.heads.push(Head {
            leaves: leaves[0],
            bits,
            selects: firsts.0..self.selects.len(),
            bottoms: firsts.1..self.bottoms.len(),
            first_value,
            outputs: tree.outputs(),
        });
        Some(())
    }

    /// Adds each row's leaves to the sums of their outputs, of which this many `vectors` hold rows.
    #[inline(always)]
    pub fn add_leaves<V: Vector, const ANY_MISSING: bool>(
        &self,
        trees: Range<usize>,
        answers: &[V],
        tails: &mut [V; TAILS],
        vectors: usize,
        sums: &mut [[V; VECTORS]],
    ) {
        #[inline(always)]
        fn goes_right<V: Vector>(answers: &[V], answer: u32, missing: Option<&u32>) -> V {
            let answer = answers[answer as usize];
            if let Some(&missing) = missing { answer | answers[missing as usize] } else { answer }
        }
        let mut codes = [V::none(); VECTORS];
        for head in &self.heads[trees] {
            tails[0] = V::all();
            tails[head.leaves..][..GROUP].fill(V::none());
            let missing = &self.missing_of_selects[head.selects.clone()];
            for (select, missing) in self.selects[head.selects.clone()].iter().zip(missing) {
                let right = goes_right(answers, select.answer(), ANY_MISSING.then_some(missing));
                tails[select.tail(1)] = right.select(tails[select.tail(0)], tails[select.tail(2)]);
            }
            let mut turns = [V::none(); 2];
            let missing = &self.missing_of_bottoms[head.bottoms.clone()];
            for (bottom, missing) in self.bottoms[head.bottoms.clone()].iter().zip(missing) {
                let mut right = [V::none(); 3];
                for at in 0..3 {
                    let missing = ANY_MISSING.then_some(&missing[at]);
                    right[at] = goes_right(answers, bottom.answers[at], missing);
                }
                let leaf = bottom.leaf as usize % (1 << TAIL_BITS);
                let rows = tails[leaf] ^ tails[leaf + 1];
                turns[0] = turns[0] | (rows & right[0].select(right[2], right[1]));
                turns[1] = turns[1] | (rows & right[0]);
            }
            leaf_codes(head, tails, turns, &mut codes);
            for (lane, sums) in sums[head.outputs.clone()].iter_mut().enumerate() {
                V::look_up(
                    &self.values[head.first_value + (lane << head.bits)..],
                    head.bits,
                    &mut codes[..vectors],
                    #[inline(always)]
                    |vector, _, leaves| sums[vector] = sums[vector].add_floats(leaves),
                );
            }
        }
    }
}

impl Select {
    fn new([low, middle, high]: [usize; 3], answer: u32) -> Option<Self> {
        let fits = high >> TAIL_BITS == 0 && answer >> (u64::BITS - 3 * TAIL_BITS) == 0;
        let append = |word: u64, tail: usize| word << TAIL_BITS | tail as u64;
        fits.then(|| Self([high, middle, low].into_iter().fold(answer.into(), append)))
    }

    #[inline(always)]
    fn tail(self, which: u32) -> usize {
        (self.0 >> (which * TAIL_BITS)) as usize % (1 << TAIL_BITS)
    }

    #[inline(always)]
    fn answer(self) -> u32 {
        (self.0 >> (3 * TAIL_BITS)) as u32
    }
}

/// Writes each row's code: that of its leaf's number, and above it the `turns` in a bottom.
#[inline(always)]
fn leaf_codes<V: Vector>(head: &Head, tails: &[V], turns: [V; 2], codes: &mut [V; VECTORS]) {
    let (leaf_bits, mut low) = (bits_for(head.leaves) as usize, [V::none(); 3]);
    for [_, a, b, c, d, e, f, g] in &tails.as_chunks::<GROUP>().0[..head.leaves.div_ceil(GROUP)] {
        low = [low[0] ^ (*a ^ *c ^ *e ^ *g), low[1] ^ (*b ^ *f), low[2] ^ *d];
    }
    for first in (0..head.bits.max(1) as usize).step_by(8) {
        let mut planes = [V::none(); 8];
        for (bit, plane) in (first..).zip(&mut planes) {
            *plane = match (bit.checked_sub(leaf_bits), low.get(bit)) {
                (Some(turn), _) => turns.get(turn).copied().unwrap_or(V::none()),
                (None, Some(&plane)) => plane,
                (None, None) => code_bit(&tails[..head.leaves], bit),
            };
        }
        if first == 0 {
            for_each_vector(
                transpose(planes),
                #[inline(always)]
                |vector, low| codes[vector] = low,
            );
        } else {
            for_each_vector(
                transpose(planes),
                #[inline(always)]
                |vector, high| codes[vector] = codes[vector] | high.shift_left(8),
            );
        }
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
