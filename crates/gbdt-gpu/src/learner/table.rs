//! Building the tables of words that drive kernels.

use boskage_gbdt_core::device::BinRule;
use boskage_gbdt_core::model::Side;
use bytemuck::Pod;

use crate::kernels::route::SET;

#[derive(Default)]
pub(crate) struct WordTable {
    pub words: Vec<u32>,
}

impl WordTable {
    /// Appends records, and returns the position of the first.
    pub fn push<T: Pod>(&mut self, records: &[T]) -> usize {
        let at = self.words.len();
        self.words.extend_from_slice(bytemuck::cast_slice(records));
        at
    }

    /// Appends a set as [`in_set`](crate::kernels::route::in_set) reads it, and returns its position.
    fn push_set(&mut self, members: impl Iterator<Item = u32> + Clone) -> usize {
        let len = members.clone().max().map_or(0, |last| last / 32 + 1);
        let at = self.push(&[len]);
        self.words.resize(at + 1 + len as usize, 0);
        members.for_each(|member| self.words[at + 1 + member as usize / 32] |= 1 << (member % 32));
        at
    }

    /// The rule as [`goes_left`](crate::kernels::route::goes_left) reads it.
    pub fn rule(&mut self, rule: &BinRule) -> u32 {
        match rule {
            BinRule::AtMost { bin, missing } => {
                u32::from(*missing == Side::Right) << 16 | u32::from(*bin)
            }
            BinRule::OneOf(bins) => {
                (SET + self.push_set(bins.iter().map(|&bin| bin.into()))) as u32
            }
        }
    }
}

/// Reads a record from words that need not be aligned for it.
pub(super) fn record<T: Pod>(words: &[u32]) -> T {
    bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..size_of::<T>() / 4]))
}
