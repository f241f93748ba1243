//! Rows on their way from one rank to others.

use bytemuck::Pod;

use super::{CollectiveError, Ranks};

/// Where each of a rank's rows goes. Rows arrive in the order of the ranks that sent them.
#[derive(Debug)]
pub struct Route<'a> {
    ranks: Ranks<'a>,
    to: Destination,
    arriving: usize,
}

#[derive(Debug)]
enum Destination {
    /// Every rank gets all these rows.
    All(usize),
    /// The rows for each rank.
    Each(Vec<Vec<usize>>),
}

#[allow(clippy::missing_errors_doc, reason = "each fails just when the job has stopped")]
impl<'a> Route<'a> {
    /// Every rank gets each of this rank's `rows` rows.
    pub fn to_all(ranks: Ranks<'a>, rows: usize) -> Result<Self, CollectiveError> {
        Ok(Self { ranks, to: Destination::All(rows), arriving: ranks.count(rows)? })
    }

    /// Each rank gets the rows that are listed for it.
    pub fn to_each(ranks: Ranks<'a>, rows: Vec<Vec<usize>>) -> Result<Self, CollectiveError> {
        let mut counts = Vec::from_iter(rows.iter().map(Vec::len));
        ranks.add_counts(&mut counts)?;
        Ok(Self { ranks, to: Destination::Each(rows), arriving: counts[ranks.rank()] })
    }

    /// The ranks that it joins.
    pub fn ranks(&self) -> Ranks<'a> {
        self.ranks
    }

    /// How many rows come to this rank.
    pub fn arriving(&self) -> usize {
        self.arriving
    }

    /// Sends the values of each row, and returns those that arrive.
    pub fn carry<T: Pod, Row: IntoIterator<Item = T>>(
        &self,
        values: impl Fn(usize) -> Row,
    ) -> Result<Vec<T>, CollectiveError> {
        match &self.to {
            Destination::All(rows) => {
                self.ranks.gather(&Vec::from_iter((0..*rows).flat_map(values)))
            }
            Destination::Each(lists) => {
                let part = |rows: &Vec<usize>| rows.iter().flat_map(|&row| values(row)).collect();
                Ok(self.ranks.exchange(lists.iter().map(part).collect())?.concat())
            }
        }
    }
}
