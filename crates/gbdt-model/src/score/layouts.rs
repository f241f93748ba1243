//! The forms that a model takes for scoring, each built when first needed.

use std::ops::Range;
use std::sync::OnceLock;

use super::single::Single;
use super::sliced::{self, Sliced};
use super::walker::{self, Walker};
use crate::{Model, ModelParts};

pub(crate) struct Layouts {
    /// The position of each round's first tree, and then the number of trees.
    round_starts: Vec<usize>,
    /// The fewest rows for which slicing a block is quicker than walking them.
    break_even: usize,
    single: OnceLock<Option<Single>>,
    walker: OnceLock<Walker>,
    sliced: OnceLock<Sliced>,
}

impl Layouts {
    pub(crate) fn new(parts: &ModelParts) -> Self {
        let mut round_starts = vec![0];
        for round in &parts.rounds {
            round_starts.push(round_starts[round_starts.len() - 1] + round.len());
        }
        Self {
            round_starts,
            break_even: break_even(parts),
            single: OnceLock::new(),
            walker: OnceLock::new(),
            sliced: OnceLock::new(),
        }
    }

    pub(super) fn trees_of(&self, rounds: Range<usize>) -> Range<usize> {
        self.round_starts[rounds.start]..self.round_starts[rounds.end]
    }
}

/// A walk costs by the level and by the row. A sliced block costs by the split, however few rows
/// it holds. The weights are rough processor cycles.
fn break_even(parts: &ModelParts) -> usize {
    let (mut walk, mut block, mut splits) = (1, 0, 0);
    for tree in parts.rounds.iter().flatten() {
        let leaves = tree.nodes.len().div_ceil(2);
        if leaves > sliced::MAX_LEAVES {
            return usize::MAX;
        }
        let further_values = tree.width() - 1;
        walk += 2 * (leaves.ilog2() as usize + 1) + further_values / 4;
        block += 5 * leaves + 100 + further_values * (leaves / 8 + 10);
        splits += leaves - 1;
    }
    (block + 400 * parts.schema.len().min(splits)).div_ceil(walk).max(2)
}

/// A way to score a batch.
#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    Sliced(&'a Sliced),
    Single(&'a Single),
    Walker(&'a Walker),
}

impl Model {
    /// The quickest for this many rows.
    pub(super) fn layout_for(&self, rows: usize) -> Layout<'_> {
        // With no vector instructions, slicing takes twice as long as a walk.
        if cfg!(all(target_family = "wasm", not(target_feature = "simd128"))) {
            return self.single().map_or_else(|| Layout::Walker(self.walker()), Layout::Single);
        }
        let (in_block, break_even) = (rows.min(sliced::BLOCK), self.0.layouts.break_even);
        // Shallow trees take half the time of a walk. Many rows share a deep tree while it is in cache.
        let single = (rows / 2 < break_even.min(sliced::BLOCK)).then(|| self.single()).flatten();
        match single {
            Some(single) if single.is_shallow() => Layout::Single(single),
            _ if in_block >= break_even => Layout::Sliced(self.sliced()),
            Some(single) if rows < walker::BLOCK => Layout::Single(single),
            _ => Layout::Walker(self.walker()),
        }
    }

    pub(super) fn single(&self) -> Option<&Single> {
        self.0.layouts.single.get_or_init(|| Single::new(self.parts())).as_ref()
    }

    pub(super) fn walker(&self) -> &Walker {
        self.0.layouts.walker.get_or_init(|| Walker::new(self.parts()))
    }

    pub(super) fn sliced(&self) -> &Sliced {
        self.0.layouts.sliced.get_or_init(|| Sliced::new(self.parts()))
    }
}
