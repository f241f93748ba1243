//! Dividing rows into those to train on and those to score.
//!
//! Every scheme first lines the rows up in blocks that must stay together. A hold-out or a fold is
//! then a share of each line, so the same rows and seed always give the same parts.

use std::fmt;

use boskage_tensor_core::random::Key;

use super::{Task, TaskError};

/// How rows are assigned to the parts of a hold-out or to folds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// Each row by chance.
    Random,
    /// By chance, with each class in its proportion.
    Stratified,
    /// Whole groups by chance.
    ByGroup,
    /// Later rows are scored by a model of earlier ones: by the time column, else by row order.
    ByTime,
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Random => "at random",
            Self::Stratified => "by class",
            Self::ByGroup => "by group",
            Self::ByTime => "by time",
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

impl Task<'_> {
    /// The scheme that keeps this task's scores honest: by time or group if it has that column,
    /// else stratified if it has classes.
    pub fn scheme(&self) -> Scheme {
        match (&self.times, self.dataset.targets().groups(), self.classes()) {
            (Some(_), _, _) => Scheme::ByTime,
            (_, Some(_), _) => Scheme::ByGroup,
            (_, _, Some(_)) => Scheme::Stratified,
            _ => Scheme::Random,
        }
    }

    /// Sets aside about this share of the rows.
    ///
    /// # Errors
    /// When the scheme does not suit the task, or a part would be empty.
    pub fn hold_out(&self, share: f64, scheme: Scheme, seed: u64) -> Result<Parts, TaskError> {
        if !(share > 0.0 && share < 1.0) {
            return Err(TaskError::Share { share });
        }
        let mut is_test = vec![false; self.rows()];
        for line in self.lines(scheme, seed)? {
            // A class of one row is of more use in training.
            let wanted = (line.blocks.len() as f64 * share).round() as usize;
            let least = usize::from(scheme != Scheme::Stratified);
            let first = line.blocks.len().saturating_sub(wanted.max(least)).max(1);
            line.rows_from(first).iter().for_each(|&row| is_test[row] = true);
        }
        Parts::checked(is_test.iter().map(|&is_test| Some(is_test)), 2)
    }

    /// Divides the rows `count` times. Each row is scored once, except that under
    /// [`Scheme::ByTime`] the earliest part is only trained on.
    ///
    /// # Errors
    /// When the scheme does not suit the task, or there are too few rows or groups.
    pub fn folds(&self, count: usize, scheme: Scheme, seed: u64) -> Result<Vec<Parts>, TaskError> {
        if count < 2 || count > self.rows() {
            return Err(TaskError::TooFewToSplit { parts: count });
        }
        let by_time = scheme == Scheme::ByTime;
        let (mut part_of, mut dealt) = (vec![0; self.rows()], 0);
        for line in self.lines(scheme, seed)? {
            let blocks = line.blocks.len();
            for block in 0..blocks {
                let part = if by_time { block * (count + 1) / blocks } else { dealt % count };
                line.block(block).iter().for_each(|&row| part_of[row] = part);
                dealt += 1;
            }
        }
        let fold = |fold: usize| {
            let tested = fold + usize::from(by_time);
            let role = |&part: &usize| (!by_time || part <= tested).then_some(part == tested);
            Parts::checked(part_of.iter().map(role), count)
        };
        (0..count).map(fold).collect()
    }

    fn lines(&self, scheme: Scheme, seed: u64) -> Result<Vec<Line>, TaskError> {
        let (rows, key) = (self.rows(), Key::new(seed).child(u64::from_le_bytes(*b"division")));
        let groups = self.dataset.targets().groups();
        let unsuitable = |needs| Err(TaskError::Scheme { scheme, needs });
        Ok(match (scheme, groups) {
            (Scheme::ByGroup, None) => return unsuitable("a group column"),
            (Scheme::ByGroup, Some(sizes)) => {
                let draws = sizes.iter().zip(0..).flat_map(|(&size, i)| vec![key.bits(i); size]);
                vec![Line::sorted(&draws.collect::<Vec<_>>())]
            }
            (Scheme::ByTime, _) => vec![Line::sorted(&self.block_times())],
            (_, Some(_)) => return unsuitable("rows that are not in groups"),
            (Scheme::Random, None) => vec![Line::shuffled((0..rows).collect(), key)],
            (Scheme::Stratified, None) => {
                let Some(classes) = self.classes() else { return unsuitable("classes") };
                let mut members = vec![Vec::new(); classes.len()];
                for (row, &class) in self.dataset.targets().labels().iter().enumerate() {
                    members[class as usize].push(row);
                }
                members.retain(|rows| !rows.is_empty());
                (members.into_iter().zip(0..))
                    .map(|(r, i)| Line::shuffled(r, key.child(i)))
                    .collect()
            }
        })
    }

    /// Each row's time; the rows of a group all take the time of its last.
    fn block_times(&self) -> Vec<f64> {
        let mut times: Vec<f64> = match &self.times {
            Some(times) => times.iter().map(|&time| time.into()).collect(),
            None => (0..self.rows()).map(|row| row as f64).collect(),
        };
        let mut rest = &mut times[..];
        for &size in self.dataset.targets().groups().unwrap_or_default() {
            let group = rest.split_off_mut(..size).expect("the groups cover the rows");
            group.fill(group.iter().copied().fold(f64::NEG_INFINITY, f64::max));
        }
        times
    }
}

/// Rows in the order in which they are dealt, and where each block of them starts.
struct Line {
    rows: Vec<usize>,
    blocks: Vec<usize>,
}

impl Line {
    /// Rows with equal keys form a block.
    fn sorted(keys: &[impl PartialOrd]) -> Self {
        let mut rows: Vec<usize> = (0..keys.len()).collect();
        rows.sort_by(|&a, &b| keys[a].partial_cmp(&keys[b]).expect("no key is NaN"));
        let starts = |&at: &usize| at == 0 || keys[rows[at]] != keys[rows[at - 1]];
        Self { blocks: (0..rows.len()).filter(starts).collect(), rows }
    }

    fn shuffled(mut rows: Vec<usize>, key: Key) -> Self {
        key.shuffle(&mut rows);
        Self { blocks: (0..rows.len()).collect(), rows }
    }

    fn start(&self, block: usize) -> usize {
        self.blocks.get(block).copied().unwrap_or(self.rows.len())
    }

    fn block(&self, block: usize) -> &[usize] {
        &self.rows[self.start(block)..self.start(block + 1)]
    }

    fn rows_from(&self, block: usize) -> &[usize] {
        &self.rows[self.start(block)..]
    }
}

impl Parts {
    /// From whether each row is scored, if it is used at all.
    fn checked(
        is_test: impl Iterator<Item = Option<bool>> + Clone,
        parts: usize,
    ) -> Result<Self, TaskError> {
        let rows = |wanted| -> Vec<usize> {
            let marked = is_test.clone().enumerate();
            marked.filter(|&(_, is_test)| is_test == Some(wanted)).map(|(row, _)| row).collect()
        };
        let (train, test) = (rows(false), rows(true));
        if train.is_empty() || test.is_empty() {
            return Err(TaskError::TooFewToSplit { parts });
        }
        Ok(Self { train, test })
    }
}
