//! Gives each distinct text a code, in order of arrival.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::table::Texts;

#[derive(Clone, Debug, Default)]
pub struct Dictionary {
    names: Texts,
    /// Hashes and codes. With the hash at hand, growing never has to visit the names.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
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

    #[inline]
    pub fn intern(&mut self, name: &str, hash: u32) -> u32 {
        self.find(name.as_bytes(), hash).unwrap_or_else(|| self.push(name, hash))
    }

    fn push(&mut self, name: &str, hash: u32) -> u32 {
        let code = self.names.len() as u32;
        self.table.insert_unique(widen(hash), (hash, code), |entry| widen(entry.0));
        self.names.push(name);
        code
    }

    pub fn into_names(self) -> Texts {
        self.names
    }
}
