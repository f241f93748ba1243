//! Dense numbers for the category codes that a feature's sets list.

use crate::CategorySet;

/// Codes below this find their bucket in a table, and others by a search.
const TABLED_CODES: u32 = 1 << 16;

/// Each listed code has a bucket of its own, and bucket 0 takes all other values.
pub(super) struct Buckets {
    /// Ascending; the bucket of `codes[i]` is `i + 1`.
    pub codes: Vec<u32>,
    table: Vec<u32>,
}

impl Buckets {
    pub fn new(sets: &[&CategorySet]) -> Self {
        let codes: Vec<u32> = CategorySet::union(sets).iter().collect();
        let mut table = vec![0; codes.last().map_or(0, |last| TABLED_CODES.min(last + 1)) as usize];
        for (bucket, &code) in (1..).zip(&codes).take_while(|&(_, &code)| code < TABLED_CODES) {
            table[code as usize] = bucket;
        }
        Self { codes, table }
    }

    pub fn len(&self) -> usize {
        self.codes.len() + 1
    }

    #[inline(always)]
    pub fn of(&self, value: f32) -> usize {
        let code = if value >= 0.0 { value as u32 } else { return 0 };
        match self.table.get(code as usize) {
            Some(&bucket) => bucket as usize,
            None => self.codes.binary_search(&code).map_or(0, |at| at + 1),
        }
    }
}
