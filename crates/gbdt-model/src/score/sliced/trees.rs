//! From the answers to the leaves.
//!
//! Number a tree's leaves from left to right, and let tail `j` be the rows that end in leaf `j` or
//! a later one. A node's leaves are a run `low..high`, which its split divides at `middle`. Tail
//! `middle` is tail `low` for the rows that go right and tail `high` for the rest. That holds even
//! for rows that never come to the node, since for them the two tails agree.
//!
//! Passing tail `j` flips one bit of a row's Gray-coded leaf number: the lowest set bit of `j`.

use std::ops::Range;

use super::mask::{Mask, Values, byte_vector, transpose};
use super::questions::Asked;
use crate::search::{LANES, MIN_TABLE, Pass, lanes, look_up};
use crate::{ModelParts, Tree};
use boskage_tensor_core::simd::Simd;

/// Tails are numbered in 16 bits. Walking is quicker long before that runs out.
pub(in crate::score) const MAX_LEAVES: usize = u16::MAX as usize;

/// Leaves whose tails take 16 KiB.
const RUN: u16 = 256;

pub(super) struct Trees {
    heads: Vec<Head>,
    /// Each tree's splits, parents first.
    selects: Vec<Select>,
    /// Each tree's leaf values, by output and then by the Gray code of the leaf's number.
    values: Vec<f32>,
}

struct Head {
    selects: Range<usize>,
    first_value: usize,
    outputs: Range<usize>,
}

#[derive(Clone, Copy)]
struct Select {
    asked: Asked,
    low: u16,
    middle: u16,
    high: u16,
}

impl Trees {
    pub fn new(parts: &ModelParts, asked: &[Asked]) -> Self {
        let mut trees = Self { heads: vec![], selects: vec![], values: vec![] };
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

        let (first_select, first_value) = (self.selects.len(), self.values.len());
        let table = usize::from(leaves[0]).next_power_of_two();
        self.values.resize(first_value + table * tree.width(), 0.0);
        let mut lows = vec![0u16; nodes.len()];
        for at in order {
            let low = lows[at];
            if let Some((split, asked)) = nodes[at].split.as_ref().zip(asked[at]) {
                let middle = low + leaves[split.left as usize];
                (lows[split.left as usize], lows[split.right as usize]) = (low, middle);
                self.selects.push(Select { asked, low, middle, high: low + leaves[at] });
            } else {
                let places = self.values[first_value + usize::from(low ^ low >> 1)..].iter_mut();
                places.step_by(table).zip(tree.values(at)).for_each(|(to, value)| *to = *value);
            }
        }
        // A large tree is finished a run of leaves at a time, so that its tails stay in cache.
        let run = |s: &Select| (s.low / RUN == (s.high - 1) / RUN).then_some(s.low / RUN);
        self.selects[first_select..].sort_by_key(run);
        let selects = first_select..self.selects.len();
        self.heads.push(Head { selects, first_value, outputs: tree.outputs() });
    }

    pub fn most_leaves(&self) -> usize {
        self.heads.iter().map(|head| head.selects.len() + 1).max().unwrap_or(1)
    }

    /// Adds each row's leaves to the sums of their outputs. `codes` has as many vectors as hold rows.
    #[expect(clippy::too_many_arguments, reason = "separate slices tell the compiler more")]
    pub fn add_leaves(
        &self,
        simd: Simd,
        trees: Range<usize>,
        answers: &[Mask],
        any_missing: bool,
        tails: &mut [Mask],
        codes: &mut [[u32; LANES]],
        sums: &mut [Values],
    ) {
        for head in &self.heads[trees] {
            let selects = &self.selects[head.selects.clone()];
            let tails = &mut tails[..selects.len() + 2];
            let bits = (selects.len() + 1).next_power_of_two().ilog2();
            simd.run(
                #[inline(always)]
                || {
                    if any_missing {
                        fill_tails::<true>(selects, answers, tails);
                    } else {
                        fill_tails::<false>(selects, answers, tails);
                    }
                    leaf_codes(tails, bits, codes);
                },
            );
            for (lane, sums) in sums[head.outputs.clone()].iter_mut().enumerate() {
                let table = &self.values[head.first_value + (lane << bits)..];
                look_up(simd, table, bits, AddLeaves { codes, sums });
            }
        }
    }
}

#[inline(always)]
fn fill_tails<const MISSING: bool>(selects: &[Select], answers: &[Mask], tails: &mut [Mask]) {
    (tails[0], tails[tails.len() - 1]) = (Mask::ALL, Mask::NONE);
    for &Select { asked, low, middle, high } in selects {
        let mut right = answers[asked.answer as usize];
        if MISSING {
            right = right | answers[asked.missing as usize];
        }
        tails[middle as usize] = right.select(tails[low as usize], tails[high as usize]);
    }
}

#[inline(always)]
fn leaf_codes(tails: &[Mask], bits: u32, codes: &mut [[u32; LANES]]) {
    let low = code_byte(tails, 0);
    for (vector, codes) in codes.iter_mut().enumerate() {
        *codes = byte_vector(&low, vector);
    }
    if bits > 8 {
        let high = code_byte(tails, 8);
        for (vector, codes) in codes.iter_mut().enumerate() {
            let high = byte_vector(&high, vector);
            *codes = lanes(|lane| codes[lane] | high[lane] << 8);
        }
    }
}

#[inline(always)]
fn code_byte(tails: &[Mask], first_bit: usize) -> [Mask; 8] {
    let mut planes = [Mask::NONE; 8];
    for (bit, plane) in (first_bit..).zip(&mut planes) {
        let mut tail = 1 << bit;
        while let Some(&passed) = tails.get(tail) {
            *plane = *plane ^ passed;
            tail += 2 << bit;
        }
    }
    transpose(planes)
}

struct AddLeaves<'a> {
    codes: &'a [[u32; LANES]],
    sums: &'a mut Values,
}

impl Pass for AddLeaves<'_> {
    #[inline(always)]
    fn vectors(&self) -> usize {
        self.codes.len()
    }

    #[inline(always)]
    fn positions(&self, vector: usize) -> [u32; LANES] {
        self.codes[vector]
    }

    #[inline(always)]
    fn receive(&mut self, vector: usize, leaves: [f32; LANES]) {
        let sums = self.sums.0[vector];
        self.sums.0[vector] = lanes(|lane| sums[lane] + leaves[lane]);
    }
}
