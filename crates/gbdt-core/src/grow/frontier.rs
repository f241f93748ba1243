//! The order in which leaves are split.
//!
//! Splits are committed strictly one at a time. A batch only asks the device ahead of time about
//! the leaves that are likely to come next, so its size cannot change the tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::GrowPolicy;
use crate::device::NodeId;
use crate::params::Settings;

/// The leaves that have a split, best first.
#[derive(Clone)]
pub(super) struct Frontier {
    /// The gain's bits or zero, then the earliest to arrive.
    leaves: BinaryHeap<(u64, Reverse<usize>, NodeId)>,
    arrivals: usize,
    by_gain: bool,
    splits_left: usize,
    /// How many turns a batch reserves for the descendants of each of its leaves, whose gains it does
    /// not know yet.
    reserved_turns: usize,
}

impl Frontier {
    pub(super) fn new(settings: &Settings, reserved_turns: usize) -> Self {
        // With no limit on leaves every split is made in the end, and levels make the best batches.
        let by_gain = settings.grow_policy == GrowPolicy::LossGuide && settings.max_leaves > 0;
        let splits_left = settings.max_leaves.checked_sub(1).unwrap_or(usize::MAX);
        let reserved_turns = if by_gain { reserved_turns } else { 0 };
        Self { leaves: BinaryHeap::new(), arrivals: 0, by_gain, splits_left, reserved_turns }
    }

    /// Gains are positive, so their bits sort as they do.
    pub(super) fn push(&mut self, leaf: NodeId, gain: f64) {
        let priority = if self.by_gain { gain.to_bits() } else { 0 };
        self.leaves.push((priority, Reverse(self.arrivals), leaf));
        self.arrivals += 1;
    }

    /// The leaf to split next, if the tree may grow.
    pub(super) fn next(&self) -> Option<NodeId> {
        self.leaves.peek().map(|&(.., leaf)| leaf).filter(|_| self.can_split())
    }

    /// Records that the next leaf was split.
    pub(super) fn commit(&mut self) {
        self.leaves.pop();
        self.splits_left -= 1;
    }

    pub(super) fn can_split(&self) -> bool {
        self.splits_left > 0
    }

    /// Whether the children of the present leaves may get a turn.
    pub(super) fn can_split_children(&self) -> bool {
        self.splits_left > if self.by_gain { 1 } else { self.leaves.len() }
    }

    /// The next leaf and those likely to follow it that have no children yet. `children` gives those
    /// of a leaf that an earlier batch asked about, each with its gain if it has a split.
    pub(super) fn batch(
        &self,
        children: impl Fn(NodeId) -> Option<[(NodeId, Option<f64>); 2]>,
    ) -> Vec<NodeId> {
        let mut ahead = self.clone();
        let mut batch = Vec::new();
        while let Some(leaf) = ahead.next() {
            ahead.commit();
            match children(leaf) {
                Some(known) => {
                    for (child, gain) in known {
                        gain.into_iter().for_each(|gain| ahead.push(child, gain));
                    }
                }
                None => {
                    batch.push(leaf);
                    ahead.splits_left = ahead.splits_left.saturating_sub(self.reserved_turns);
                }
            }
        }
        batch
    }
}
