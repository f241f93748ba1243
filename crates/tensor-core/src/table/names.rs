//! Finds columns by their names.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use crate::cell::tidy;

/// What two spellings of one name share: they may differ in letter case and in `_` for a space.
pub fn fold_name(name: &str) -> String {
    tidy(name.trim()).to_lowercase().replace('_', " ")
}

/// A header, in which a name is found exactly or, failing that, [folded](fold_name).
#[derive(Debug)]
pub struct Names<'a> {
    names: Vec<&'a str>,
    exact: HashMap<&'a str, Vec<usize>>,
    folded: OnceCell<HashMap<String, Vec<usize>>>,
}

impl<'a> Names<'a> {
    /// Indexes a header.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names = Vec::from_iter(names);
        Self { exact: positions(names.iter().copied()), names, folded: OnceCell::new() }
    }

    /// The positions of all the columns that a name may mean.
    pub fn matches(&self, name: &str) -> &[usize] {
        let folded =
            || self.folded.get_or_init(|| positions(self.names.iter().map(|n| fold_name(n))));
        self.exact.get(name).or_else(|| folded().get(&fold_name(name))).map_or(&[], Vec::as_slice)
    }

    /// The position of the only column that a name may mean.
    pub fn find(&self, name: &str) -> Option<usize> {
        if let &[only] = self.matches(name) { Some(only) } else { None }
    }

    /// [`find`](Self::find) for each of several names, of which no two get one column: where `t` and
    /// `T` are both wanted, a column `t` does not serve for `T`.
    pub fn find_all<'w>(&self, wanted: impl IntoIterator<Item = &'w str>) -> Vec<Option<usize>> {
        let found = Vec::from_iter(wanted.into_iter().map(|name| (name, self.find(name))));
        let (mut taken, mut contested) = (HashSet::default(), HashSet::default());
        contested.extend(found.iter().filter_map(|&(_, at)| at).filter(|&at| !taken.insert(at)));
        let is_own = |name: &str, at: usize| self.names[at] == name || !contested.contains(&at);
        found.into_iter().map(|(name, at)| at.filter(|&at| is_own(name, at))).collect()
    }
}

fn positions<K: std::hash::Hash + Eq>(keys: impl Iterator<Item = K>) -> HashMap<K, Vec<usize>> {
    let mut positions = HashMap::<K, Vec<usize>>::default();
    keys.zip(0..).for_each(|(key, at)| positions.entry(key).or_default().push(at));
    positions
}
