//! A task as one rank's share of the rows of a job.
//!
//! Invariant: the ranks hold consecutive rows in rank order, and no group spans two of them. A lone
//! process is a job of one rank, and runs the same code.

use boskage_tensor_core::batch;
use boskage_tensor_core::collective::{Ranks, Route, Span};

use super::{Task, ordering};
use crate::data::{Storage, fingerprint};
use crate::train::ranks::agree;
use crate::{Error, Result};

impl<'a> Task<'a> {
    /// This rank's even share of a task that every rank has whole. `None` if it is a share already.
    pub(super) fn share<'r>(&self, ranks: Ranks<'r>) -> Result<Option<Task<'r>>> {
        if ranks.is_alone() || !self.ranks.is_alone() {
            return Ok(None);
        }
        // Ranks that each passed other rows would silently train on a part of them.
        let labels = fingerprint(self.dataset.targets().labels().into(), 0);
        agree(&(self.rows(), labels), ranks).map_err(|error| match error {
            Error::RanksDisagree { rank } => Error::PartialTask { rank },
            other => other,
        })?;
        let even = batch::share(self.rows(), ranks.rank(), ranks.ranks());
        let sizes = self.dataset.targets().groups().unwrap_or_default();
        let [start, end] = [even.start, even.end].map(|row| {
            let whole = sizes.iter().fold(0, |end, size| if end < row { end + size } else { end });
            whole.max(row)
        });
        self.alone(&Vec::from_iter(start..end))?.among(ranks).map(Some)
    }

    /// These rows as this rank's share.
    pub(super) fn among(self, ranks: Ranks<'a>) -> Result<Self> {
        Ok(Self { ranks, span: ranks.span(self.own_rows())?, ..self })
    }

    /// Some rows of the whole, by their ascending numbers in it, in the memory of every rank.
    pub(super) fn in_memory(&self, rows: &[usize]) -> Result<Task<'static>> {
        let mut own = self.alone(&Vec::from_iter(self.span.among(rows.iter().copied())))?;
        if let Storage::Streamed(streamed) = &own.dataset.features {
            own.dataset.features = Storage::gathered(streamed)?;
        }
        if self.ranks.is_alone() {
            return Ok(own);
        }
        let mut all = own.moved(&Route::to_all(self.ranks, own.own_rows())?)?;
        if let Some(sizes) = own.dataset.targets().groups() {
            all.dataset = all.dataset.groups(self.ranks.gather(sizes)?);
        }
        Ok(all)
    }

    /// As [`in_memory`](Self::in_memory), without the features.
    pub(super) fn targets_in_memory(&self, rows: &[usize]) -> Result<Task<'static>> {
        self.without_features().in_memory(rows)
    }

    /// The given ones of this rank's rows, with those of each group together, in the order in which
    /// the groups first appear. `ids` has each one's group.
    pub(super) fn grouped(self, rows: Vec<usize>, ids: &[u64]) -> Result<Self> {
        let mut firsts = Vec::from_iter(rows.iter().map(|&row| self.span.first + row));
        ordering::least_by_key(ids, &mut firsts, self.ranks)?;
        let strays = firsts.iter().filter(|&&first| first < self.span.first).count();
        let (mut task, mut rows) = match self.ranks.count(strays)? {
            0 => (self, rows),
            strays => {
                let route = self.route_to_groups(&rows, &firsts, strays)?;
                firsts = route.carry(|row| rows.binary_search(&row).map(|at| firsts[at]))?;
                (self.moved(&route)?.among(self.ranks)?, Vec::from_iter(0..route.arriving()))
            }
        };
        if !firsts.is_sorted() {
            let mut pairs = Vec::from_iter(firsts.into_iter().zip(rows));
            pairs.sort_unstable();
            (firsts, rows) = pairs.into_iter().unzip();
        }
        task = task.keeping(&rows)?;
        let sizes = Vec::from_iter(firsts.chunk_by(|a, b| a == b).map(<[usize]>::len));
        Ok(Self { dataset: task.dataset.groups(sizes), ..task })
    }

    /// Sends each row to the rank that is to hold its group, given the first row of that.
    fn route_to_groups(
        &self,
        rows: &[usize],
        firsts: &[usize],
        strays: usize,
    ) -> Result<Route<'a>> {
        /// If the rows that must move exceed one in this many of a share, all groups are
        /// redistributed.
        const FEW: usize = 8;
        let count = self.ranks.ranks();
        if let (Storage::Streamed(_), Some(at)) =
            (&self.dataset.features, firsts.iter().position(|&first| first < self.span.first))
        {
            return Err(self.relocated(Error::OutOfOrder { row: rows[at] }));
        }
        let destinations: Vec<usize> = if strays * FEW * count <= self.rows() {
            let ends = self.ranks.gather(&[self.span.own().end])?;
            firsts.iter().map(|&first| ends.partition_point(|&end| end <= first)).collect()
        } else {
            let (places, groups) = ordering::places(firsts.iter().copied(), self.ranks)?;
            places.into_iter().map(|place| place * count / groups).collect()
        };
        let mut lists = vec![Vec::new(); count];
        rows.iter().zip(destinations).for_each(|(&row, rank)| lists[rank].push(row));
        Ok(Route::to_each(self.ranks, lists)?)
    }

    /// The rows that arrive by a route, without their groups, as a task of this rank alone.
    fn moved(&self, route: &Route<'_>) -> Result<Task<'static>> {
        let times = self.times().map(|times| route.carry(|row| [times[row]])).transpose()?;
        let dataset = self.dataset.moved(route)?;
        Ok(self.with_rows(
            dataset,
            times.map(Into::into),
            route.carry(|row| [self.input_row(row)])?,
        ))
    }

    /// Where this rank's groups stand among those of all ranks, if the rows have groups.
    pub(super) fn group_span(&self) -> Result<Option<Span>> {
        let groups = self.dataset.targets().groups();
        Ok(groups.map(|sizes| self.ranks.span(sizes.len())).transpose()?)
    }
}
