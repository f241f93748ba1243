//! Counts, sums and lists over the rows of all ranks.
//!
//! Invariant: where the ranks hold consecutive rows in rank order, each result is what one process
//! would find in all of them.

use std::fmt;
use std::ops::{Deref, Range};

use bytemuck::{Pod, cast_slice};

use super::{Collective, CollectiveError, Solo, add_parts, gather_values};
use crate::ExactSum;
use crate::batch::share;
use crate::random::Key;

type Result<T> = std::result::Result<T, CollectiveError>;

/// A [`Collective`] with the questions that are asked of all its ranks. The default is one process.
///
/// ```
/// use boskage_tensor_core::collective::{Ranks, run_in_process};
///
/// let spans = run_in_process(2, |job| Ranks(job).span(10 * (job.rank() + 1)).unwrap());
/// assert_eq!((spans[1].own(), spans[1].total), (10..30, 30));
/// ```
#[derive(Clone, Copy)]
pub struct Ranks<'a>(pub &'a dyn Collective);

/// Where one rank's items stand among those of all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    /// How many the earlier ranks have.
    pub first: usize,
    /// How many this rank has.
    pub len: usize,
    /// How many all ranks have.
    pub total: usize,
}

impl Span {
    /// That of a process which has them all.
    pub fn whole(len: usize) -> Self {
        Self { first: 0, len, total: len }
    }

    /// The numbers of this rank's items.
    pub fn own(self) -> Range<usize> {
        self.first..self.first + self.len
    }

    /// Of some items of all ranks, this rank's, counted from its first.
    pub fn among(self, items: impl IntoIterator<Item = usize>) -> impl Iterator<Item = usize> {
        items.into_iter().filter(move |at| self.own().contains(at)).map(move |at| at - self.first)
    }
}

#[allow(clippy::missing_errors_doc, reason = "each fails just when the job has stopped")]
impl Ranks<'_> {
    /// Whether there is no other rank.
    pub fn is_alone(self) -> bool {
        self.ranks() == 1
    }

    /// The values of all ranks, in rank order.
    pub fn gather<T: Pod>(self, own: &[T]) -> Result<Vec<T>> {
        if self.is_alone() { Ok(own.to_vec()) } else { Ok(gather_values(self.0, own)?.concat()) }
    }

    /// The value of the first rank that has one.
    pub fn first<T: Pod>(self, own: Option<T>) -> Result<Option<T>> {
        Ok(self.gather(own.as_slice())?.first().copied())
    }

    /// Shows `visit` the bytes of each rank in turn, this one's too, so only one rank's are held at
    /// once. It returns `None` for bytes that it cannot read.
    pub fn in_turn(
        self,
        own: &[u8],
        mut visit: impl FnMut(usize, &[u8]) -> Option<()>,
    ) -> Result<()> {
        (0..self.ranks()).try_for_each(|rank| {
            let all = self.all_gather(if rank == self.rank() { own } else { &[] })?;
            visit(rank, &all[rank]).ok_or(CollectiveError::OutOfStep)
        })
    }

    /// The same for each of some texts.
    pub fn for_each_text(
        self,
        own: impl IntoIterator<Item = impl AsRef<str>>,
        mut visit: impl FnMut(usize, &str),
    ) -> Result<()> {
        /// No text holds this byte.
        const END: u8 = 0xff;
        let mut bytes = Vec::new();
        own.into_iter().for_each(|text| bytes.extend(text.as_ref().bytes().chain([END])));
        self.in_turn(&bytes, |rank, bytes| {
            for text in bytes.split_inclusive(|&byte| byte == END) {
                visit(rank, str::from_utf8(&text[..text.len() - 1]).ok()?);
            }
            Some(())
        })
    }

    /// Replaces each count by its sum over the ranks.
    pub fn add_counts(self, counts: &mut [usize]) -> Result<()> {
        if !self.is_alone() {
            let mut sums = Vec::from_iter(counts.iter().map(|&count| count as i64));
            self.all_sum(&mut sums)?;
            counts.iter_mut().zip(sums).for_each(|(count, sum)| *count = sum as usize);
        }
        Ok(())
    }

    /// The sums of some counts.
    pub fn counts<const N: usize>(self, mut own: [usize; N]) -> Result<[usize; N]> {
        self.add_counts(&mut own).map(|()| own)
    }

    /// The sum of a count.
    pub fn count(self, own: usize) -> Result<usize> {
        Ok(self.counts([own])?[0])
    }

    /// Whether it is true on any rank.
    pub fn any(self, own: bool) -> Result<bool> {
        Ok(self.count(own.into())? > 0)
    }

    /// Whether it is true on every rank.
    pub fn all(self, own: bool) -> Result<bool> {
        Ok(!self.any(!own)?)
    }

    /// Where this rank's `len` items stand.
    pub fn span(self, len: usize) -> Result<Span> {
        Ok(self.spans(&[len])?[0])
    }

    /// The same for several kinds of item at once.
    pub fn spans(self, lens: &[usize]) -> Result<Vec<Span>> {
        let all = self.gather(lens)?;
        let span = |(at, &len): (usize, &usize)| {
            let each = all.iter().skip(at).step_by(lens.len());
            Span { first: each.clone().take(self.rank()).sum(), len, total: each.sum() }
        };
        Ok(lens.iter().enumerate().map(span).collect())
    }

    /// The [exact sum](ExactSum) of all ranks' terms.
    pub fn sum(self, terms: impl IntoIterator<Item = f64>) -> Result<f64> {
        let mut sum = ExactSum::from_iter(terms);
        sum.sync(self.0).map(|()| sum.value())
    }

    /// The least and the greatest value, apart from NaN. With none, they are ∞ and -∞.
    pub fn extremes(self, values: impl IntoIterator<Item = f64>) -> Result<[f64; 2]> {
        const NONE: [f64; 2] = [f64::INFINITY, f64::NEG_INFINITY];
        let join = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let own = values.into_iter().map(|value| [value + 0.0; 2]).fold(NONE, join);
        Ok(self.gather(&[own])?.into_iter().fold(NONE, join))
    }

    /// [`Collective::all_to_all`] for plain values.
    pub fn exchange<T: Pod>(self, parts: Vec<Vec<T>>) -> Result<Vec<Vec<T>>> {
        if self.is_alone() {
            return Ok(parts);
        }
        let bytes = Vec::from_iter(parts.iter().map(|part| cast_slice(part)));
        let received = self.all_to_all(&bytes)?;
        drop(parts);
        Ok(received.into_iter().map(|part| bytemuck::pod_collect_to_vec(&part)).collect())
    }

    /// The wrapping sum of the parts that all ranks have for this one: a reduce-scatter, which
    /// sends half of what [`Collective::all_sum`] would.
    pub fn sum_parts(self, parts: Vec<Vec<i64>>) -> Result<Vec<i64>> {
        let sum = |parts: Vec<&[i64]>| {
            let mut sums = vec![0; parts[self.rank()].len()];
            let received = self.all_to_all(&Vec::from_iter(parts.into_iter().map(cast_slice)))?;
            add_parts(&mut sums, &received).map(|()| sums)
        };
        let total: usize = parts.iter().map(Vec::len).sum();
        if parts.iter().all(|part| 2 * part.len() * self.ranks() <= 3 * total) {
            return sum(parts.iter().map(Vec::as_slice).collect());
        }
        // All ranks would wait for the link of the one with the longest part. So each sums an even
        // stretch of all the parts, and passes it on.
        let (all, stretch) = (parts.concat(), |rank| share(total, rank, self.ranks()));
        let sums = sum((0..self.ranks()).map(|rank| &all[stretch(rank)]).collect())?;
        let (own, mut end) = (stretch(self.rank()), 0);
        let overlap = |part: &Vec<i64>| {
            end += part.len();
            let [from, to] = [end - part.len(), end].map(|at| at.clamp(own.start, own.end));
            sums[from - own.start..to - own.start].to_vec()
        };
        Ok(self.exchange(parts.iter().map(overlap).collect())?.concat())
    }

    /// The rank that is responsible for a key. Keys of any pattern are spread evenly.
    pub fn owner(self, key: u64) -> usize {
        Key::new(0).below(key, self.ranks() as u64) as usize
    }

    /// Sends each item to the [owner](Self::owner) of its key, and returns those that came here.
    /// Equal keys meet, while no rank holds more than its part of the items.
    pub fn shuffle<T: Pod>(self, items: Vec<T>, key: impl Fn(&T) -> u64) -> Result<Vec<T>> {
        if self.is_alone() {
            return Ok(items);
        }
        let mut parts = vec![Vec::new(); self.ranks()];
        items.into_iter().for_each(|item| parts[self.owner(key(&item))].push(item));
        Ok(self.exchange(parts)?.concat())
    }
}

impl Default for Ranks<'_> {
    fn default() -> Self {
        Self(&Solo)
    }
}

impl<'a> Deref for Ranks<'a> {
    type Target = dyn Collective + 'a;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl fmt::Debug for Ranks<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rank {} of {}", self.rank(), self.ranks())
    }
}
