//! Dividing rows into those to train on and those to score.
//!
//! Every scheme first puts the rows in strata, each an ordered list of blocks that must stay
//! together. A hold-out or a fold is then a share of each stratum, so the same rows and seed always
//! give the same parts. A rank knows only which block each of its own rows is in.

use std::fmt;
use std::iter::repeat_n;
use std::ops::Range;

use boskage_tensor_core::collective::{Ranks, Span};
use boskage_tensor_core::random::Key;

use super::duplicates::Duplicates;
use super::{Plan, Task, TaskError, ordering};
use crate::data::column;
use crate::{Error, Objective};

/// Events are rare, and so spread evenly over the parts, in fewer than one of this many rows.
const RARE: usize = 10;

/// How rows are assigned to the parts of a hold-out or to folds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// Each row by chance, together with any copies of it. Rare events, such as the few counts
    /// above zero, are spread evenly.
    Random,
    /// By chance, with each class in its proportion. Copies of a row stay together.
    Stratified,
    /// Whole groups by chance.
    ByGroup,
    /// Later rows are scored by a model of earlier ones: by the time column, else by row order.
    /// Groups stay whole, unless they run side by side through time, as in a panel.
    ByTime,
    /// Whole ranges of a feature that numbers the rows, such as a policy number. Copies of a row
    /// go with its lowest number.
    BySerialNumber,
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Random => "at random",
            Self::Stratified => "by class",
            Self::ByGroup => "by group",
            Self::ByTime => "by time",
            Self::BySerialNumber => "by serial number",
        })
    }
}

/// The rows of one division, ascending and counted within the task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parts {
    /// The rows to train on.
    pub train: Vec<usize>,
    /// The rows to score.
    pub test: Vec<usize>,
}

/// How a task's rows are divided.
pub(super) struct Splitter<'t> {
    pub(super) task: &'t Task<'t>,
    pub(super) scheme: Scheme,
    /// The duplicate rows, which stay on one side.
    pub(super) copies: Option<Duplicates>,
    seed: u64,
}

/// [`Parts`] in a byte for each row.
pub(super) struct Division(Vec<Use>);

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Train,
    Test,
    Neither,
}

impl Division {
    pub(super) fn train(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&row| self.0[row] == Use::Train)
    }

    pub(super) fn test(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&row| self.tests(row))
    }

    pub(super) fn tests(&self, row: usize) -> bool {
        self.0[row] == Use::Test
    }

    /// How many rows all ranks train on, and how many they score.
    pub(super) fn sizes(&self, ranks: Ranks<'_>) -> Result<[usize; 2], Error> {
        Ok(ranks.counts([self.train().count(), self.test().count()])?)
    }

    fn parts(self) -> Parts {
        Parts { train: self.train().collect(), test: self.test().collect() }
    }
}

impl Task<'_> {
    /// The scheme that the columns' roles call for: by time or group if it has that column, else
    /// stratified if it has classes. Training goes by a serial number instead if it finds one.
    pub fn scheme(&self) -> Scheme {
        match (self.times(), self.dataset.targets().groups(), self.classes()) {
            (Some(_), _, _) => Scheme::ByTime,
            (_, Some(_), _) => Scheme::ByGroup,
            (_, _, Some(_)) => Scheme::Stratified,
            _ => Scheme::Random,
        }
    }

    /// The plan's scheme, or else the one that keeps the scores honest.
    pub(super) fn scheme_for(&self, plan: &Plan<'_>) -> Result<Scheme, Error> {
        Ok(match plan.scheme {
            Some(asked) => asked,
            None if self.serial_number()?.is_some() => Scheme::BySerialNumber,
            None => self.scheme(),
        })
    }

    /// Sets aside about this share of the rows.
    ///
    /// # Errors
    /// When the scheme does not suit the task, or a part would be empty.
    pub fn hold_out(&self, share: f64, scheme: Scheme, seed: u64) -> Result<Parts, TaskError> {
        Splitter::new(self, scheme, seed)?.hold_out(share).map(Division::parts)
    }

    /// Divides the rows `count` times. Each row is scored once, except that under
    /// [`Scheme::ByTime`] the earliest part is only trained on.
    ///
    /// # Errors
    /// When the scheme does not suit the task, or there are too few rows or groups.
    pub fn folds(&self, count: usize, scheme: Scheme, seed: u64) -> Result<Vec<Parts>, TaskError> {
        Ok(Splitter::new(self, scheme, seed)?.folds(count)?.map(Division::parts).collect())
    }

    /// The rows with an event, if they are rare: those of the rarer of two classes, with an amount
    /// other than zero, or with a survival time that was not censored.
    pub(super) fn rare_events(&self) -> Result<Option<Vec<usize>>, Error> {
        let labels = self.dataset.targets().labels();
        let is_event = |&row: &usize| match self.objective {
            Objective::Cox => labels[[row, 0]] > 0.0,
            Objective::Aft { .. } => labels.row(row).iter().all(|bound| bound.is_finite()),
            _ => labels.row(row).iter().any(|&label| label != 0.0),
        };
        let rows = 0..self.own_rows();
        let events = self.ranks.count(rows.clone().filter(is_event).count())?;
        let is_rare = |count: usize| count > 0 && count * RARE < self.rows();
        Ok(match self.classes().map(|classes| classes.len()) {
            None | Some(2) if is_rare(events) => Some(rows.filter(is_event).collect()),
            Some(2) if is_rare(self.rows() - events) => {
                Some(rows.filter(|row| !is_event(row)).collect())
            }
            _ => None,
        })
    }
}

impl<'t> Splitter<'t> {
    pub(super) fn new(task: &'t Task<'t>, scheme: Scheme, seed: u64) -> Result<Self, Error> {
        Ok(Self { task, scheme, copies: task.copies(scheme)?, seed })
    }

    pub(super) fn hold_out(&self, share: f64) -> Result<Division, TaskError> {
        if !(share > 0.0 && share < 1.0) {
            return Err(TaskError::Share { share });
        }
        let mut division = Division(vec![Use::Train; self.task.own_rows()]);
        for stratum in self.strata()? {
            let blocks = stratum.blocks;
            let wanted = (blocks as f64 * share).round() as usize;
            // A class of one row is of more use in training.
            let least = usize::from(self.scheme != Scheme::Stratified);
            let first = blocks.saturating_sub(wanted.max(least)).max(1);
            let tested = stratum.placed().filter(|&(_, block)| block >= first);
            tested.for_each(|(row, _)| division.0[row] = Use::Test);
        }
        let has_both_parts = !division.sizes(self.task.ranks)?.contains(&0);
        has_both_parts.then_some(division).ok_or(TaskError::TooFewToSplit { parts: 2 })
    }

    pub(super) fn folds(
        &self,
        count: usize,
    ) -> Result<impl Iterator<Item = Division> + use<>, TaskError> {
        let too_few = Err(TaskError::TooFewToSplit { parts: count });
        if count < 2 || count > self.task.rows() {
            return too_few;
        }
        let by_time = self.scheme == Scheme::ByTime;
        let parts = count + usize::from(by_time);
        let in_ranges = by_time || self.scheme == Scheme::BySerialNumber;
        let mut part_of = vec![0; self.task.own_rows()];
        let mut dealt = 0;
        for stratum in self.strata()? {
            for (row, block) in stratum.placed() {
                part_of[row] = if in_ranges {
                    block * parts / stratum.blocks
                } else {
                    (dealt + block) % parts
                };
            }
            dealt += stratum.blocks;
        }
        let mut sizes = vec![0; parts];
        part_of.iter().for_each(|&part| sizes[part] += 1);
        self.task.ranks.add_counts(&mut sizes)?;
        if sizes.contains(&0) {
            return too_few;
        }
        Ok((parts - count..parts).map(move |tested| {
            let role = |&part: &usize| match part {
                _ if part == tested => Use::Test,
                _ if by_time && part > tested => Use::Neither,
                _ => Use::Train,
            };
            Division(part_of.iter().map(role).collect())
        }))
    }

    fn strata(&self) -> Result<Vec<Stratum>, TaskError> {
        let task = self.task;
        task.dataset.targets().check(task.own_rows()).map_err(|error| task.relocated(error))?;
        let key = Key::new(self.seed).child(u64::from_le_bytes(*b"division"));
        let all_rows = || Vec::from_iter(0..task.own_rows());
        let unsuitable = |needs| Err(TaskError::Scheme { scheme: self.scheme, needs });
        let by_group = |sizes: &[usize]| {
            let draws = task.ranks.span(sizes.len())?.own().map(|group| key.bits(group as u64));
            let (places, blocks) = ordering::places(draws, task.ranks)?;
            let of_rows = places.into_iter().zip(sizes).flat_map(|(at, &size)| repeat_n(at, size));
            Ok(vec![Stratum { rows: all_rows(), block_of: of_rows.collect(), blocks }])
        };
        Ok(match (self.scheme, task.dataset.targets().groups()) {
            (Scheme::ByGroup, None) => return unsuitable("a group column"),
            (Scheme::ByGroup, Some(sizes)) => return by_group(sizes),
            (Scheme::ByTime, groups) => {
                let mut times = match task.times() {
                    Some(times) => times.to_vec(),
                    None => Vec::from_iter(task.span.own().map(|row| row as f64)),
                };
                match groups {
                    Some(sizes) if !is_panel(task, &times, sizes)? => {
                        date_by_last_row(&mut times, sizes);
                    }
                    // A query cannot be scored in part.
                    Some(sizes) if matches!(task.objective, Objective::Rank(_)) => {
                        return by_group(sizes);
                    }
                    _ => {}
                }
                vec![Stratum::sorted(all_rows(), |row| ordering::key_of(times[row]), task.ranks)?]
            }
            (_, Some(_)) => return unsuitable("rows that are not in groups"),
            (Scheme::BySerialNumber, None) => match task.serial_number()? {
                Some(feature) => self.halves_by(feature)?,
                None => return unsuitable("a feature that numbers the rows"),
            },
            (Scheme::Random, None) => {
                let events = task.rare_events()?.unwrap_or_default();
                let mut others = all_rows();
                others.retain(|row| events.binary_search(row).is_err());
                self.shuffled(vec![others, events], [key, key.child(0)])?
            }
            (Scheme::Stratified, None) => {
                let Some(classes) = task.classes() else { return unsuitable("classes") };
                let mut members = vec![Vec::new(); classes.len()];
                for (row, &class) in task.dataset.targets().labels().iter().enumerate() {
                    members[class as usize].push(row);
                }
                let mut sizes = Vec::from_iter(members.iter().map(Vec::len));
                task.ranks.add_counts(&mut sizes)?;
                let mut sizes = sizes.into_iter();
                members.retain(|_| sizes.next() != Some(0));
                self.shuffled(members, (0..).map(|at| key.child(at)))?
            }
        })
    }

    /// A stratum of each list of rows, in the random order that its key gives.
    fn shuffled(
        &self,
        lists: Vec<Vec<usize>>,
        keys: impl IntoIterator<Item = Key>,
    ) -> Result<Vec<Stratum>, Error> {
        let ranks = self.task.ranks;
        let spans = ranks.spans(&Vec::from_iter(lists.iter().map(Vec::len)))?;
        let stratum = |((rows, span), key): ((_, Span), Key)| match &self.copies {
            Some(Duplicates { hashes, .. }) => {
                Stratum::sorted(rows, |row| key.bits(hashes[row]), ranks)
            }
            None => {
                let block_of = ordering::shuffled_places(span, key);
                Ok(Stratum { rows, block_of, blocks: span.total })
            }
        };
        lists.into_iter().zip(spans).zip(keys).map(stratum).collect()
    }

    /// The lower and the upper half of the rows, each in the order of a feature. A part then has
    /// two ranges, which are wide, but still cover more than one class of a sorted file.
    fn halves_by(&self, feature: usize) -> Result<Vec<Stratum>, Error> {
        let Task { dataset, ranks, span, .. } = self.task;
        let mut values = Vec::with_capacity(span.len);
        dataset.features.for_each_batch(|_, batch| {
            values.extend_from_slice(&column(batch, feature));
            Ok(())
        })?;
        let key = |(value, row): (f32, usize)| [ordering::key_of(value.into()), row as u64];
        let (mut places, mut blocks) =
            ordering::places(values.into_iter().zip(span.own()).map(key), *ranks)?;
        if let Some(Duplicates { hashes, .. }) = &self.copies {
            // Each row takes the place of the first of its copies.
            ordering::least_by_key(hashes, &mut places, *ranks)?;
            (places, blocks) = ordering::places(places.into_iter(), *ranks)?;
        }
        let half = |half: Range<usize>| {
            let own = places.iter().enumerate().filter(|(_, place)| half.contains(place));
            let (rows, block_of) = own.map(|(row, place)| (row, place - half.start)).unzip();
            Stratum { rows, block_of, blocks: half.len() }
        };
        Ok([0..blocks / 2, blocks / 2..blocks].map(half).into())
    }
}

/// Whether the groups have no order in time: most rows are in groups that span the middle time, or
/// that go on to the last.
fn is_panel(task: &Task<'_>, times: &[f64], sizes: &[usize]) -> Result<bool, Error> {
    let keys = times.iter().copied().map(ordering::key_of).collect();
    let middle = ordering::nth(keys, (task.rows() - 1) / 2, task.ranks)?;
    let is_late = |&time: &f64| ordering::key_of(time) > middle;
    let [_, last] = task.ranks.extremes(times.iter().copied())?;
    let mut rest = times;
    let mut unordered = 0;
    for &size in sizes {
        let group = rest.split_off(..size).expect("the groups cover the rows");
        let spans_middle = group.iter().any(is_late) && !group.iter().all(is_late);
        if spans_middle || group.contains(&last) {
            unordered += size;
        }
    }
    Ok(2 * task.ranks.count(unordered)? > task.rows())
}

/// Gives the rows of each group the time of its last.
fn date_by_last_row(mut times: &mut [f64], sizes: &[usize]) {
    for &size in sizes {
        let group = times.split_off_mut(..size).expect("the groups cover the rows");
        group.fill(group.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    }
}

/// This rank's rows of a stratum, whose blocks are numbered in the order in which they are dealt.
struct Stratum {
    rows: Vec<usize>,
    block_of: Vec<usize>,
    /// On all ranks together.
    blocks: usize,
}

impl Stratum {
    /// Rows with equal keys form a block.
    fn sorted(
        rows: Vec<usize>,
        key: impl Fn(usize) -> u64,
        ranks: Ranks<'_>,
    ) -> Result<Self, Error> {
        let (block_of, blocks) = ordering::places(rows.iter().map(|&row| key(row)), ranks)?;
        Ok(Self { rows, block_of, blocks })
    }

    /// Each row with its block.
    fn placed(&self) -> impl Iterator<Item = (usize, usize)> {
        self.rows.iter().copied().zip(self.block_of.iter().copied())
    }
}
