//! Data sets made of other data sets. None of them copies a sample.

use super::config::require;
use super::{Classes, Dataset, Error, Key, Result, SharedDataset};

/// Several data sets, end to end. It takes its classes from the first.
#[derive(Debug)]
pub struct ConcatDataset<T: 'static> {
    members: Vec<SharedDataset<T>>,
    ends: Vec<usize>,
}

impl<T: 'static> ConcatDataset<T> {
    /// Joins `members` in order.
    ///
    /// # Errors
    /// When there are none, or the result would have 2^32 samples or more.
    pub fn new(members: Vec<SharedDataset<T>>) -> Result<Self> {
        require(!members.is_empty(), "", "a concatenation needs at least one data set")?;
        let mut ends = Vec::with_capacity(members.len());
        for member in &members {
            let end = member.len().checked_add(ends.last().copied().unwrap_or(0));
            ends.push(within_limit(end, "")?);
        }
        Ok(Self { members, ends })
    }

    /// The data sets that were joined.
    pub fn members(&self) -> &[SharedDataset<T>] {
        &self.members
    }
}

impl<T: 'static> Dataset for ConcatDataset<T> {
    type Item = T;

    fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn get(&self, index: usize, key: Key) -> Result<T> {
        get_delegated(self, index, key)
    }

    fn classes(&self) -> Option<&Classes> {
        self.members[0].classes()
    }

    fn delegate(&self, index: usize) -> Option<(&dyn Dataset<Item = T>, usize)> {
        let position = self.ends.partition_point(|&end| end <= index);
        let member = self.members.get(position)?;
        Some((&**member, index - (self.ends[position] - member.len())))
    }
}

/// One data set several times over. Each repeat of a sample is augmented differently.
#[derive(Debug)]
pub struct RepeatDataset<T: 'static> {
    inner: SharedDataset<T>,
    len: usize,
}

impl<T: 'static> RepeatDataset<T> {
    /// Repeats `inner`.
    ///
    /// # Errors
    /// When `times` is 0, or the result would have 2^32 samples or more.
    pub fn new(inner: SharedDataset<T>, times: usize) -> Result<Self> {
        require(times > 0, "times", "must be at least 1")?;
        Ok(Self { len: within_limit(inner.len().checked_mul(times), "times")?, inner })
    }
}

impl<T: 'static> Dataset for RepeatDataset<T> {
    type Item = T;

    fn len(&self) -> usize {
        self.len
    }

    fn get(&self, index: usize, key: Key) -> Result<T> {
        get_delegated(self, index, key)
    }

    fn classes(&self) -> Option<&Classes> {
        self.inner.classes()
    }

    fn delegate(&self, index: usize) -> Option<(&dyn Dataset<Item = T>, usize)> {
        (index < self.len).then(|| (&*self.inner, index % self.inner.len()))
    }
}

/// Chosen samples of a data set, in a chosen order.
#[derive(Debug)]
pub struct Subset<T: 'static> {
    inner: SharedDataset<T>,
    indices: Vec<usize>,
}

impl<T: 'static> Subset<T> {
    /// The samples of `inner` at `indices`.
    ///
    /// # Errors
    /// When an index is past the end.
    pub fn new(inner: SharedDataset<T>, indices: Vec<usize>) -> Result<Self> {
        match indices.iter().find(|&&index| index >= inner.len()) {
            Some(&index) => Err(Error::Index { index, len: inner.len() }),
            None => Ok(Self { inner, indices }),
        }
    }

    /// Where each sample lies in the whole data set.
    pub fn indices(&self) -> &[usize] {
        &self.indices
    }
}

impl<T: 'static> Dataset for Subset<T> {
    type Item = T;

    fn len(&self) -> usize {
        self.indices.len()
    }

    fn get(&self, index: usize, key: Key) -> Result<T> {
        get_delegated(self, index, key)
    }

    fn classes(&self) -> Option<&Classes> {
        self.inner.classes()
    }

    fn delegate(&self, index: usize) -> Option<(&dyn Dataset<Item = T>, usize)> {
        Some((&*self.inner, *self.indices.get(index)?))
    }
}

/// Assigns every sample to exactly one of `N` subsets, whose sizes are in proportion to `shares`:
/// `[0.8, 0.2]` and, for 100 samples, `[80.0, 20.0]` mean the same.
///
/// # Errors
/// When a share is negative or not finite, or all are zero.
pub fn random_split<T: 'static, const N: usize>(
    dataset: SharedDataset<T>,
    shares: [f64; N],
    seed: u64,
) -> Result<[Subset<T>; N]> {
    let total: f64 = shares.iter().sum();
    let is_valid = total > 0.0 && total.is_finite() && shares.iter().all(|&share| share >= 0.0);
    require(is_valid, "shares", "must be finite, not negative and not all zero")?;
    let mut order: Vec<usize> = (0..dataset.len()).collect();
    Key::new(seed).shuffle(&mut order);
    let (mut start, mut dealt) = (0, 0.0);
    Ok(shares.map(|share| {
        dealt += share;
        let end = (dealt / total * order.len() as f64).round() as usize;
        let mut indices = order[std::mem::replace(&mut start, end)..end].to_vec();
        indices.sort_unstable();
        Subset { inner: dataset.clone(), indices }
    }))
}

fn get_delegated<D: Dataset>(wrapper: &D, index: usize, key: Key) -> Result<D::Item> {
    let past_the_end = Error::Index { index, len: wrapper.len() };
    let (inner, index) = wrapper.delegate(index).ok_or(past_the_end)?;
    inner.get(index, key)
}

/// An epoch's order is held in memory, so a mistyped `times` must not reach the loader.
fn within_limit(len: Option<usize>, key: &str) -> Result<usize> {
    len.filter(|&len| u32::try_from(len).is_ok())
        .ok_or_else(|| Error::config(key, "the data set would pass the limit of 2^32 - 1 samples"))
}
