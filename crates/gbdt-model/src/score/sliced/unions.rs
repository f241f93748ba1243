//! The category sets of one feature, and which rows belong to each of them.
//!
//! Rows are sorted into [`Buckets`]. A set's rows are then the union of its members' buckets.

use super::mask::Mask;
use crate::CategorySet;
use crate::score::buckets::Buckets;

pub(super) struct Unions {
    pub buckets: Buckets,
    /// For each set, how many of `listed` are its own, and whether they are its non-members.
    pub sets: Vec<(usize, bool)>,
    listed: Vec<u32>,
}

impl Unions {
    pub fn new(sets: &[&CategorySet]) -> Self {
        let (buckets, mut listed) = (Buckets::new(sets), Vec::new());
        let list = |set: &&CategorySet| {
            let (before, inverted) = (listed.len(), 2 * set.len() > buckets.len());
            if inverted {
                let others = (1..).zip(&buckets.codes).filter(|&(_, &code)| !set.contains(code));
                listed.extend([0].into_iter().chain(others.map(|(bucket, _)| bucket)));
            } else {
                listed.extend(set.iter().map(|code| buckets.of(code as f32) as u32));
            }
            (listed.len() - before, inverted)
        };
        Self { sets: sets.iter().map(list).collect(), buckets, listed }
    }

    /// Fills the sets' masks, which follow the buckets' in `slots`. Every row must be in a bucket.
    #[inline(always)]
    pub fn unite<V: Mask>(&self, slots: &mut [V]) {
        let (filled, members) = slots.split_at_mut(self.buckets.len());
        let mut rest = &self.listed[..];
        for (members, &(count, inverted)) in members.iter_mut().zip(&self.sets) {
            let mut union = V::none();
            for &bucket in &rest[..count] {
                union = union | filled[bucket as usize];
            }
            (*members, rest) = (if inverted { union.others() } else { union }, &rest[count..]);
        }
    }
}
