//! Gives each distinct text a code, in order of arrival.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::table::texts::Texts;

#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    names: Texts,
    /// Hashes and codes. With the hash at hand, growing never has to visit the names.
    table: HashTable<(u32, u32)>,
    /// The short names again while there are few names, to be found without a branch on length.
    short: HashTable<(ShortName, u32)>,
    hasher: RandomState,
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
    /// A dictionary in which each name's code is its position.
    pub fn of(names: &[String]) -> Self {
        let mut dictionary = Self::default();
        for name in names {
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

    #[inline]
    pub fn find(&self, name: &[u8], hash: u32) -> Option<u32> {
        let is_it =
            |entry: &(u32, u32)| entry.0 == hash && self.names.bytes(entry.1 as usize) == name;
        self.table.find(widen(hash), is_it).map(|entry| entry.1)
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

    #[inline]
    pub fn intern(&mut self, name: &str, hash: u32) -> u32 {
        self.find(name.as_bytes(), hash).unwrap_or_else(|| self.push(name, hash))
    }

    fn push(&mut self, name: &str, hash: u32) -> u32 {
        let code = self.names.len() as u32;
        self.table.insert_unique(widen(hash), (hash, code), |entry| widen(entry.0));
        self.names.push(name);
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
