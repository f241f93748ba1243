//! Gives each distinct text a code, in order of arrival.
//!
//! In a column of free text nearly every cell is new, and a hash table of them all would only miss
//! the cache. So a dictionary may stop indexing its names. Each further cell that the table lacks
//! then gets a code of its own, and the sort that follows the pass merges any that are equal.

use std::hash::{BuildHasher, Hasher};

use boskage_tensor_core::{Levels, MAX_LEVELS};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::table::hyperloglog::HyperLogLog;
use crate::table::texts::Texts;

#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    names: Texts,
    /// Hashes and codes. With the hash at hand, growing never has to visit the names.
    table: HashTable<(u32, u32)>,
    /// The short names again while there are few names, to be found without a branch on length.
    short: HashTable<(ShortName, u32)>,
    hasher: RandomState,
    /// Whether `table` stops growing past `MAX_SHORT` names.
    may_repeat: bool,
    /// Once it has stopped, this estimates how many of the later names are distinct.
    unindexed: Option<HyperLogLog>,
    /// About how many cells the column has, which bounds the number of names.
    pub expected_rows: usize,
}

/// Past this many names, `short` would not stay in cache.
const MAX_SHORT: usize = 1 << 15;

/// Up to 31 bytes, then zeros, and their count in the last byte.
#[derive(Clone, Copy, Debug)]
struct ShortName([u64; 4]);

impl ShortName {
    /// The first `len` of at least 32 bytes.
    #[inline(always)]
    fn new(bytes: &[u8], len: usize) -> Option<Self> {
        static FIRST: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let words =
            |bytes: &[u8]| Some(bytemuck::cast::<[u8; 32], [u64; 4]>(*bytes.first_chunk()?));
        let mask = words(&FIRST.as_flattened()[31_usize.checked_sub(len)? + 1..])?;
        let [a, b, c, d] = words(bytes)?;
        Some(Self([a & mask[0], b & mask[1], c & mask[2], d & mask[3] | (len as u64).to_be()]))
    }

    #[inline(always)]
    fn hash(self, hasher: &RandomState) -> u64 {
        let [a, b, c, d] = self.0.map(u128::from);
        hasher.hash_one((a << 64 | b, c << 64 | d))
    }

    #[inline(always)]
    fn is(self, other: Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |apart, (a, b)| apart | (a ^ b)) == 0
    }
}

/// The table picks a slot by the low bits and a tag by the high ones.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Dictionary {
    /// An empty dictionary that may give one name several codes, while few names recur.
    pub fn with_repeats() -> Self {
        Self { may_repeat: true, ..Self::default() }
    }

    /// A dictionary in which each name's code is its position.
    pub fn of(names: &Levels) -> Self {
        let mut dictionary = Self::default();
        for name in names.iter() {
            dictionary.push(name, dictionary.hash(name.as_bytes()));
        }
        dictionary
    }

    pub fn names(&self) -> &Texts {
        &self.names
    }

    #[inline]
    pub fn hash(&self, name: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name);
        let hash = hasher.finish();
        (hash >> 32) as u32 ^ hash as u32
    }

    /// The code of a name, if it is indexed.
    #[inline(always)]
    pub fn find(&self, name: &[u8], hash: u32) -> Option<u32> {
        let is_it =
            |entry: &(u32, u32)| entry.0 == hash && self.names.bytes(entry.1 as usize) == name;
        self.table.find(widen(hash), is_it).map(|entry| entry.1)
    }

    /// After so many cells in a row that it lacks, the rest of a block need not be looked up.
    pub fn most_misses(&self) -> usize {
        if self.unindexed.is_some() { 64 } else { usize::MAX }
    }

    /// One thread adds a column's names. If those are many, another can take their page faults first.
    pub fn prefault(&self) {
        if self.unindexed.is_some() {
            self.names.prefault();
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.find(name.as_bytes(), self.hash(name.as_bytes())).is_some()
            || (self.table.len()..self.names.len()).any(|at| self.names.get(at) == name)
    }

    /// Whether `find_short` is worth trying.
    pub fn has_short_names(&self) -> bool {
        !self.short.is_empty() && self.names.len() <= MAX_SHORT
    }

    /// The code of the first `len` bytes, if they are a short name without quotes.
    #[inline(always)]
    pub fn find_short(&self, bytes: &[u8], len: usize) -> Option<u32> {
        let name = ShortName::new(bytes, len)?;
        self.short.find(name.hash(&self.hasher), |entry| entry.0.is(name)).map(|entry| entry.1)
    }

    /// The code of a name, which is a new one unless the name is looked up and found.
    #[inline]
    pub fn intern(&mut self, name: &str, hash: u32) -> u32 {
        if let Some(distinct) = &mut self.unindexed {
            distinct.add(hash.into());
            self.names.push(name);
            return self.names.len() as u32 - 1;
        }
        self.find(name.as_bytes(), hash).unwrap_or_else(|| self.push(name, hash))
    }

    /// Prepares for `more` names. If repeats have become common, or would use up the codes, it
    /// merges them and indexes every name from now on. It then returns each old code's new one.
    pub fn merge_repeats(&mut self, more: usize) -> Option<Vec<f32>> {
        /// An estimate takes as long as a few thousand cells, so there is one for this many.
        const ESTIMATED_EVERY: usize = 1 << 16;
        let (sketch, len) = (self.unindexed.as_ref()?, self.names.len());
        let is_due = len % ESTIMATED_EVERY + more >= ESTIMATED_EVERY;
        let are_common = is_due && 2 * (len - self.table.len()) > 3 * sketch.estimate();
        if !are_common && len + more <= MAX_LEVELS {
            return None;
        }
        // The hashes of names that are on their way here must stay valid.
        let merged = Self { hasher: self.hasher.clone(), ..Self::default() };
        let names = std::mem::replace(self, merged).names;
        Some(
            names.iter().map(|name| self.intern(name, self.hash(name.as_bytes())) as f32).collect(),
        )
    }

    fn push(&mut self, name: &str, hash: u32) -> u32 {
        let code = self.names.len() as u32;
        self.names.push(name);
        if self.may_repeat && self.names.len() > MAX_SHORT {
            self.unindexed = Some(HyperLogLog::new());
            self.names.expect_rows(self.expected_rows.min(MAX_LEVELS));
        }
        self.table.insert_unique(widen(hash), (hash, code), |entry| widen(entry.0));
        if self.names.len() <= MAX_SHORT && (1..32).contains(&name.len()) && !name.contains('"') {
            let mut padded = [0; 32];
            padded[..name.len()].copy_from_slice(name.as_bytes());
            if let Some(short) = ShortName::new(&padded, name.len()) {
                let hash = |entry: &(ShortName, u32)| entry.0.hash(&self.hasher);
                self.short.insert_unique(hash(&(short, code)), (short, code), hash);
            }
        }
        code
    }

    pub fn into_names(self) -> Texts {
        self.names
    }
}
