//! The category sets of one feature, and which rows belong to each of them.
//!
//! Rows are sorted into buckets: one for each code that some set lists, after bucket 0 for all
//! other values. A set's rows are then the union of its members' buckets.

use super::mask::Mask;
use crate::CategorySet;

/// Codes below this find their bucket in a table, and others by a search.
const TABLED_CODES: u32 = 1 << 16;

pub(super) struct Unions {
    /// Ascending; the bucket of `codes[i]` is `i + 1`.
    codes: Vec<u32>,
    table: Vec<u32>,
    /// For each set, how many of `buckets` are its own, and whether they are its non-members.
    sets: Vec<(usize, bool)>,
    buckets: Vec<u32>,
}

impl Unions {
    pub fn new(sets: &[&CategorySet]) -> Self {
        let codes: Vec<u32> = CategorySet::union(sets).iter().collect();
        let mut table = vec![0; codes.last().map_or(0, |last| TABLED_CODES.min(last + 1)) as usize];
        for (bucket, &code) in (1..).zip(&codes).take_while(|&(_, &code)| code < TABLED_CODES) {
            table[code as usize] = bucket;
        }
        let mut unions = Self { codes, table, sets: Vec::new(), buckets: Vec::new() };
        let mut buckets = Vec::new();
        for set in sets {
            let (before, inverted) = (buckets.len(), 2 * set.len() > unions.codes.len() + 1);
            if inverted {
                let others = (1..).zip(&unions.codes).filter(|&(_, &code)| !set.contains(code));
                buckets.extend([0].into_iter().chain(others.map(|(bucket, _)| bucket)));
            } else {
                buckets.extend(set.iter().map(|code| unions.bucket(code as f32) as u32));
            }
            unions.sets.push((buckets.len() - before, inverted));
        }
        Self { buckets, ..unions }
    }

    pub fn buckets(&self) -> usize {
        self.codes.len() + 1
    }

    pub fn sets(&self) -> usize {
        self.sets.len()
    }

    #[inline(always)]
    pub fn bucket(&self, value: f32) -> usize {
        let code = if value >= 0.0 { value as u32 } else { return 0 };
        match self.table.get(code as usize) {
            Some(&bucket) => bucket as usize,
            None => self.codes.binary_search(&code).map_or(0, |at| at + 1),
        }
    }

    /// Fills the sets' masks, which follow the buckets' in `slots`. Every row must be in a bucket.
    #[inline(always)]
    pub fn unite<V: Mask>(&self, slots: &mut [V]) {
        let (filled, members) = slots.split_at_mut(self.buckets());
        let mut rest = &self.buckets[..];
        for (members, &(count, inverted)) in members.iter_mut().zip(&self.sets) {
            let mut union = V::none();
            for &bucket in &rest[..count] {
                union = union | filled[bucket as usize];
            }
            (*members, rest) = (if inverted { union.others() } else { union }, &rest[count..]);
        }
    }
}
