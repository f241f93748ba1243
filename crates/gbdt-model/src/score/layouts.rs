//! The forms that a model takes for scoring, each built when first needed.

use std::ops::Range;
use std::sync::OnceLock;

use super::sliced::{self, Sliced};
use super::walker::{STEP_CYCLES, Walker};
use crate::{Model, ModelParts, Rule};

pub(crate) struct Layouts {
    /// The position of each round's first tree, and then the number of trees.
    round_starts: Vec<usize>,
    costs: Costs,
    walker: OnceLock<Walker>,
    leaf_walker: OnceLock<Walker>,
    sliced: OnceLock<Option<Sliced>>,
}

impl Layouts {
    pub(crate) fn new(parts: &ModelParts) -> Self {
        let mut round_starts = vec![0];
        for round in &parts.rounds {
            round_starts.push(round_starts[round_starts.len() - 1] + round.len());
        }
        Self {
            round_starts,
            costs: Costs::new(parts),
            leaf_walker: OnceLock::new(),
            walker: OnceLock::new(),
            sliced: OnceLock::new(),
        }
    }

    pub(super) fn trees_of(&self, rounds: Range<usize>) -> Range<usize> {
        self.round_starts[rounds.start]..self.round_starts[rounds.end]
    }
}

/// Rough processor cycles.
struct Costs {
    /// For walking one row, as far as that can be told without building the walker.
    walk: usize,
    /// For a sliced block, which costs by the split however few rows it holds.
    block: usize,
}

impl Costs {
    fn new(parts: &ModelParts) -> Self {
        const PER_SPLIT: usize = 4;
        const PER_TREE: usize = 120;
        const PER_FEATURE: usize = 200;
        const PER_THRESHOLD: usize = 3;
        const USUAL_THRESHOLDS: usize = 250;
        let (mut walk, mut block, mut splits) = (0, 0, 0);
        for tree in parts.trees() {
            let (leaves, further_values) = (tree.nodes.len().div_ceil(2), tree.width() - 1);
            walk += STEP_CYCLES * (leaves.ilog2() as usize + 1) + further_values / 4;
            block += PER_SPLIT * leaves + PER_TREE + further_values * (leaves / 8 + 10);
            splits += leaves - 1;
        }
        let members = |rule: &Rule| if let Rule::OneOf(set) = rule { set.len() } else { 0 };
        block += parts.splits().map(|split| members(&split.rule)).sum::<usize>();
        let used = parts.schema.len().min(splits);
        block += PER_FEATURE * used + PER_THRESHOLD * splits.min(USUAL_THRESHOLDS * used);
        Self { walk, block }
    }
}

/// A way to score a batch.
#[derive(Clone, Copy)]
pub(super) enum Layout<'a> {
    Sliced(&'a Sliced),
    Walker(&'a Walker),
}

impl Model {
    /// The quickest for this many rows.
    pub(super) fn layout_for(&self, rows: usize) -> Layout<'_> {
        let Costs { walk, block } = self.0.layouts.costs;
        let walks = match rows {
            ..sliced::BLOCK => rows.saturating_mul(self.walker().cycles),
            _ => sliced::BLOCK.saturating_mul(walk),
        };
        // With no vector instructions, slicing takes twice as long as a walk.
        let is_walked =
            walks <= block || cfg!(all(target_family = "wasm", not(target_feature = "simd128")));
        let sliced = if is_walked { None } else { self.sliced() };
        sliced.map_or_else(|| Layout::Walker(self.walker()), Layout::Sliced)
    }

    pub(super) fn walker(&self) -> &Walker {
        self.0.layouts.walker.get_or_init(|| Walker::of_values(self.parts()))
    }

    pub(super) fn leaf_walker(&self) -> &Walker {
        self.0.layouts.leaf_walker.get_or_init(|| Walker::of_positions(self.parts()))
    }

    pub(super) fn sliced(&self) -> Option<&Sliced> {
        self.0.layouts.sliced.get_or_init(|| Sliced::new(self.parts())).as_ref()
    }
}
