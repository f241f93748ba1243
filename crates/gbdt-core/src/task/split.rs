//! Dividing rows into those to train on and those to score.
//!
//! Every scheme first puts the rows in strata, each an ordered list of blocks that must stay
//! together. A hold-out or a fold is then a share of each stratum, so the same rows and seed always
//! give the same parts.

use std::fmt;

use boskage_tensor_core::random::Key;
use foldhash::HashMap;

use super::copies::Copies;
use super::{Plan, Task, TaskError};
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
    /// Those that stay together.
    pub(super) copies: Option<Copies>,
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

    fn has_both_parts(&self) -> bool {
        self.0.contains(&Use::Train) && self.0.contains(&Use::Test)
    }

    fn parts(self) -> Parts {
        Parts { train: self.train().collect(), test: self.test().collect() }
    }
}

impl Task<'_> {
    /// The scheme that the columns' roles call for: by time or group if it has that column, else
    /// stratified if it has classes. Training goes by a serial number instead if it finds one.
    pub fn scheme(&self) -> Scheme {
        match (&self.times, self.dataset.targets().groups(), self.classes()) {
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

    /// The rows that tell most about a model, if they are few: those of the rarer of two classes,
    /// with an amount other than zero, or with a survival time that was not censored.
    pub(super) fn rare_events(&self) -> Option<Vec<usize>> {
        let labels = self.dataset.targets().labels();
        let is_event = |&row: &usize| match self.objective {
            Objective::Cox => labels[[row, 0]] > 0.0,
            Objective::Aft { .. } => labels.row(row).iter().all(|bound| bound.is_finite()),
            _ => labels.row(row).iter().any(|&label| label != 0.0),
        };
        let rows = 0..self.rows();
        let events = rows.clone().filter(is_event).count();
        let is_rare = |count: usize| count > 0 && count * RARE < self.rows();
        match self.classes().map(|classes| classes.len()) {
            None | Some(2) if is_rare(events) => Some(rows.filter(is_event).collect()),
            Some(2) if is_rare(self.rows() - events) => {
                Some(rows.filter(|row| !is_event(row)).collect())
            }
            _ => None,
        }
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
        let mut division = Division(vec![Use::Train; self.task.rows()]);
        for stratum in self.strata()? {
            let blocks = stratum.starts.len();
            let wanted = (blocks as f64 * share).round() as usize;
            // A class of one row is of more use in training.
            let least = usize::from(self.scheme != Scheme::Stratified);
            let first = blocks.saturating_sub(wanted.max(least)).max(1);
            stratum.rows_from(first).iter().for_each(|&row| division.0[row] = Use::Test);
        }
        division.has_both_parts().then_some(division).ok_or(TaskError::TooFewToSplit { parts: 2 })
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
        let mut part_of = vec![0; self.task.rows()];
        let mut is_filled = vec![false; parts];
        let mut dealt = 0;
        for stratum in self.strata()? {
            let blocks = stratum.starts.len();
            for block in 0..blocks {
                let in_ranges = by_time || self.scheme == Scheme::BySerialNumber;
                let part = if in_ranges { block * parts / blocks } else { dealt % parts };
                stratum.block(block).iter().for_each(|&row| part_of[row] = part);
                is_filled[part] = true;
                dealt += 1;
            }
        }
        if is_filled.contains(&false) {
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
        self.task
            .dataset
            .targets()
            .check(self.task.rows())
            .map_err(|error| self.task.relocated(error))?;
        let key = Key::new(self.seed).child(u64::from_le_bytes(*b"division"));
        let all_rows = || Vec::from_iter(0..self.task.rows());
        let unsuitable = |needs| Err(TaskError::Scheme { scheme: self.scheme, needs });
        let by_group = |sizes: &[usize]| {
            let draws = sizes.iter().zip(0..).flat_map(|(&size, at)| vec![key.bits(at); size]);
            let draws = Vec::from_iter(draws);
            vec![Stratum::sorted(all_rows(), |row| draws[row])]
        };
        Ok(match (self.scheme, self.task.dataset.targets().groups()) {
            (Scheme::ByGroup, None) => return unsuitable("a group column"),
            (Scheme::ByGroup, Some(sizes)) => by_group(sizes),
            (Scheme::ByTime, groups) => {
                let mut times = match &self.task.times {
                    Some(times) => Vec::from_iter(times.iter().copied().map(f64::from)),
                    None => Vec::from_iter((0..self.task.rows()).map(|row| row as f64)),
                };
                match groups {
                    Some(sizes) if !is_panel(&times, sizes) => date_by_last_row(&mut times, sizes),
                    // A query cannot be scored in part.
                    Some(sizes) if matches!(self.task.objective, Objective::Rank(_)) => {
                        return Ok(by_group(sizes));
                    }
                    _ => {}
                }
                vec![Stratum::sorted(all_rows(), |row| times[row])]
            }
            (_, Some(_)) => return unsuitable("rows that are not in groups"),
            (Scheme::BySerialNumber, None) => match self.task.serial_number()? {
                Some(feature) => self.halves_by(feature)?,
                None => return unsuitable("a feature that numbers the rows"),
            },
            (Scheme::Random, None) => {
                let events = self.task.rare_events().unwrap_or_default();
                let mut others = all_rows();
                others.retain(|row| events.binary_search(row).is_err());
                self.shuffled([(others, key), (events, key.child(0))])
            }
            (Scheme::Stratified, None) => {
                let Some(classes) = self.task.classes() else { return unsuitable("classes") };
                let mut members = vec![Vec::new(); classes.len()];
                for (row, &class) in self.task.dataset.targets().labels().iter().enumerate() {
                    members[class as usize].push(row);
                }
                members.retain(|rows| !rows.is_empty());
                self.shuffled(members.into_iter().zip((0..).map(|at| key.child(at))))
            }
        })
    }

    /// A stratum of each list of rows, in the random order that its key gives.
    fn shuffled(&self, lists: impl IntoIterator<Item = (Vec<usize>, Key)>) -> Vec<Stratum> {
        let stratum = |(mut rows, key): (Vec<usize>, Key)| match &self.copies {
            Some(Copies { hashes, .. }) => Stratum::sorted(rows, |row| key.bits(hashes[row])),
            None => {
                key.shuffle(&mut rows);
                Stratum { starts: (0..rows.len()).collect(), rows }
            }
        };
        lists.into_iter().map(stratum).collect()
    }

    /// The lower and the upper half of the rows, each in the order of a feature. A part then has
    /// two ranges, which are wide, but still cover more than one class of a sorted file.
    fn halves_by(&self, feature: usize) -> Result<Vec<Stratum>, Error> {
        let mut values = Vec::with_capacity(self.task.rows());
        self.task.dataset.features.for_each_batch(|_, batch| {
            values.extend_from_slice(&column(batch, feature));
            Ok(())
        })?;
        let mut lower = Vec::from_iter(0..self.task.rows());
        lower.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
        let Some(Copies { hashes, .. }) = &self.copies else {
            let upper = lower.split_off(self.task.rows() / 2);
            let halves = [lower, upper];
            return Ok(halves
                .map(|rows| Stratum { starts: (0..rows.len()).collect(), rows })
                .into());
        };
        // Each row takes the rank of the first of its copies.
        let mut ranks = HashMap::default();
        for &row in &lower {
            let next = ranks.len();
            ranks.entry(hashes[row]).or_insert(next);
        }
        let rank_of = Vec::from_iter(hashes.iter().map(|hash| ranks[hash]));
        let (lower, upper): (Vec<_>, Vec<_>) =
            lower.into_iter().partition(|&row| rank_of[row] < ranks.len() / 2);
        Ok([lower, upper].map(|rows| Stratum::sorted(rows, |row| rank_of[row])).into())
    }
}

/// Whether the groups have no order in time: most rows are in groups that span the middle time, or
/// that go on to the last.
fn is_panel(times: &[f64], sizes: &[usize]) -> bool {
    let mut sorted = times.to_vec();
    let middle = *sorted.select_nth_unstable_by((times.len() - 1) / 2, f64::total_cmp).1;
    let last = times.iter().copied().fold(middle, f64::max);
    let mut rest = times;
    let mut unordered = 0;
    for &size in sizes {
        let group = rest.split_off(..size).expect("the groups cover the rows");
        let spans_middle =
            group.iter().any(|&time| time <= middle) && group.iter().any(|&time| time > middle);
        if spans_middle || group.contains(&last) {
            unordered += size;
        }
    }
    2 * unordered > times.len()
}

/// Gives the rows of each group the time of its last.
fn date_by_last_row(mut times: &mut [f64], sizes: &[usize]) {
    for &size in sizes {
        let group = times.split_off_mut(..size).expect("the groups cover the rows");
        group.fill(group.iter().copied().fold(f64::NEG_INFINITY, f64::max));
    }
}

/// Rows in the order in which they are dealt, and where each block of them starts.
struct Stratum {
    rows: Vec<usize>,
    starts: Vec<usize>,
}

impl Stratum {
    /// Rows with equal keys form a block.
    fn sorted<K: PartialOrd>(mut rows: Vec<usize>, key: impl Fn(usize) -> K) -> Self {
        rows.sort_by(|&a, &b| key(a).partial_cmp(&key(b)).expect("no key is NaN"));
        let is_start = |&at: &usize| at == 0 || key(rows[at]) != key(rows[at - 1]);
        Self { starts: (0..rows.len()).filter(is_start).collect(), rows }
    }

    fn start(&self, block: usize) -> usize {
        self.starts.get(block).copied().unwrap_or(self.rows.len())
    }

    fn block(&self, block: usize) -> &[usize] {
        &self.rows[self.start(block)..self.start(block + 1)]
    }

    fn rows_from(&self, block: usize) -> &[usize] {
        &self.rows[self.start(block)..]
    }
}
