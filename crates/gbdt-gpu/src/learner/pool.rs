//! The bounded store of histograms.
//!
//! Invariant: what is kept follows from the tree and from `most` alone, so ranks agree on it.

use std::sync::Arc;

use boskage_gbdt_core::device::{NodeId, Sum};

use crate::driver::{Buffer, Card, Queue};
use crate::error::Result;

const WHAT: &str = "the histograms";

/// The store starts no larger than this, and doubles as trees need.
const FIRST_BYTES: usize = 16 << 20;

/// Where a histogram starts in the store, in bins.
pub(super) type Slot = u32;

pub(super) struct HistogramPool {
    pub buffer: Buffer,
    bins: usize,
    capacity: usize,
    most: usize,
    free: Vec<Slot>,
    /// By node.
    kept: Vec<Option<Slot>>,
}

impl HistogramPool {
    /// Two histograms are enough for any step, and are taken even if `most` is less.
    pub fn new(card: &Arc<Card>, bins: usize, most: usize) -> Result<Self> {
        let most = most.max(2);
        let capacity =
            (1 << (FIRST_BYTES / size_of::<Sum>() / bins).clamp(2, 256).ilog2()).min(most);
        let buffer = card.buffer::<Sum>(WHAT, capacity * bins)?;
        let mut pool = Self { buffer, bins, capacity, most, free: Vec::new(), kept: Vec::new() };
        pool.clear();
        Ok(pool)
    }

    pub fn clear(&mut self) {
        self.kept.clear();
        self.free.clear();
        self.free.extend((0..self.capacity).rev().map(|index| (index * self.bins) as Slot));
    }

    /// Grows, if it may, until all of `parents` can be expanded at once. Growing forgets what was
    /// kept, which costs a little time in the first tree and spares holding two stores at once.
    pub fn reserve(
        &mut self,
        queue: &mut Queue,
        parents: impl Iterator<Item = NodeId> + Clone,
    ) -> Result<()> {
        let needed: usize = parents.clone().map(|parent| self.needed_for(parent)).sum();
        if needed > self.free.len() && self.capacity < self.most {
            let wanted = (2 * self.capacity).max((2 * parents.count()).next_power_of_two());
            self.capacity = wanted.min(self.most);
            self.buffer = queue.card().buffer::<Sum>(WHAT, 0)?;
            queue.wait()?;
            self.buffer = queue.card().buffer::<Sum>(WHAT, self.capacity * self.bins)?;
            self.clear();
        }
        Ok(())
    }

    pub fn can_expand(&self, parent: NodeId) -> bool {
        self.needed_for(parent) <= self.free.len()
    }

    fn needed_for(&self, parent: NodeId) -> usize {
        if matches!(self.kept.get(parent), Some(Some(_))) { 1 } else { 2 }
    }

    pub fn take_free(&mut self) -> Slot {
        self.free.pop().expect("`can_expand` was asked first")
    }

    pub fn take_kept(&mut self, node: NodeId) -> Option<Slot> {
        self.kept.get_mut(node)?.take()
    }

    pub fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }

    /// Keeps a node's histogram, unless that would leave too few for later steps to work in.
    pub fn keep(&mut self, node: NodeId, slot: Slot) {
        if self.capacity == self.most && self.free.len() < (self.most / 4).max(2) {
            return self.release(slot);
        }
        self.kept.resize(self.kept.len().max(node + 1), None);
        self.kept[node] = Some(slot);
    }
}
