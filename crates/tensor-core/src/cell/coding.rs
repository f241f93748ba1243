//! Keeps numbers apart that rounding to `f32` would merge.

use std::sync::Arc;

use crate::CollectiveError;
use crate::collective::Ranks;

/// How a number becomes an `f32`. Every coding keeps the order of the values.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Coding {
    /// The nearest `f32`.
    #[default]
    Plain,
    /// The distance from this origin, near which `f32` is fine-grained.
    Shift(f64),
    /// How many of these ascending edges the value reaches.
    Ranks(Arc<[f64]>),
}

/// Rounding does harm once one `f32` merges values that hold this share of the rows, which is a
/// fraction of one of the usual 256 bins.
const HARMFUL_SHARE: f64 = 1.0 / 1024.0;

/// Values this close, relative to their size, differ only by the error of earlier arithmetic, as
/// 0.1 + 0.2 does from 0.3.
const ARITHMETIC_NOISE: f64 = 4.0 * f64::EPSILON;

impl Coding {
    /// The simplest coding that keeps a sample of a column's values apart, in any order.
    pub fn choose(mut sample: Vec<f64>) -> Self {
        sample.retain(|value| value.is_finite());
        sample.sort_unstable_by(f64::total_cmp);
        let merged = Self::Plain.merged(&sample);
        let Some(&middle) = merged.get(merged.len() / 2) else { return Self::Plain };
        let shift = Self::Shift((middle as f32).into());
        if shift.merged(&sample).is_empty() {
            return shift;
        }
        sample.dedup_by(|value, earlier| are_alike(*earlier, *value));
        Self::Ranks(sample.into())
    }

    /// Those of the sorted values that this coding does harm by merging.
    fn merged(&self, sorted: &[f64]) -> Vec<f64> {
        // Two values of a small sample can merge by chance.
        let least_rows = ((sorted.len() as f64 * HARMFUL_SHARE) as usize).max(3);
        // One odd value beside a common one, such as 1.00000001 among ones, loses only its own row.
        let is_harmful = |run: &&[f64]| {
            let commonest = run.chunk_by(|&a, &b| are_alike(a, b)).map(<[f64]>::len).max();
            run.len() >= least_rows && 2 * (run.len() - commonest.unwrap_or(0)) >= least_rows
        };
        let runs = sorted.chunk_by(|&a, &b| self.encode(a) == self.encode(b));
        runs.filter(is_harmful).flatten().copied().collect()
    }

    /// The `f32` that stands for a number. NaN and the infinities stay as they are.
    #[inline]
    pub fn encode(&self, value: f64) -> f32 {
        match self {
            Self::Shift(origin) => (value - origin) as f32,
            Self::Ranks(edges) if value.is_finite() => {
                edges.partition_point(|&edge| edge <= value) as f32
            }
            Self::Plain | Self::Ranks(_) => value as f32,
        }
    }

    /// The number that an `f32` stands for; of a rank, the least one.
    pub fn decode(&self, encoded: f32) -> f64 {
        match self {
            Self::Shift(origin) => origin + f64::from(encoded),
            Self::Ranks(edges) if encoded.is_finite() => match encoded.ceil() as usize {
                0 => f64::MIN,
                rank => edges.get(rank - 1).copied().unwrap_or(f64::MAX),
            },
            Self::Plain | Self::Ranks(_) => encoded.into(),
        }
    }
}

/// The values that a column's [`Coding`] is chosen from. Rows are picked by their numbers, so the
/// sample is the same however the column is cut into batches.
#[derive(Clone, Debug, Default)]
pub struct CodingSample {
    /// Each value, and how many halvings of the sample its row outlasts.
    values: Vec<f64>,
    depths: Vec<u8>,
    halvings: u8,
    rows: u64,
}

impl CodingSample {
    const MAX_VALUES: usize = 1 << 14;

    /// The sample of one rank's share of a column, which starts at this row.
    pub fn starting_at(row: usize) -> Self {
        Self { rows: row as u64, ..Self::default() }
    }

    /// Becomes the sample of all ranks' shares.
    ///
    /// # Errors
    /// When another rank has stopped the job.
    pub fn join(&mut self, ranks: Ranks<'_>) -> Result<(), CollectiveError> {
        if ranks.is_alone() {
            return Ok(());
        }
        let halvings = ranks.gather(&[self.halvings])?.into_iter().fold(0, u8::max);
        while self.halvings < halvings || ranks.count(self.values.len())? > Self::MAX_VALUES {
            self.halve();
        }
        (self.values, self.depths) = (ranks.gather(&self.values)?, ranks.gather(&self.depths)?);
        Ok(())
    }

    /// Shows the sample the column's next rows.
    pub fn push(&mut self, values: &[f64]) {
        // Multiples of the golden ratio spread evenly, and follow no period that the rows may have.
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        for (&value, row) in values.iter().zip(self.rows + 1..) {
            let depth = row.wrapping_mul(GOLDEN).leading_zeros() as u8;
            if depth >= self.halvings && value.is_finite() {
                self.values.push(value);
                self.depths.push(depth);
                while self.values.len() > Self::MAX_VALUES {
                    self.halve();
                }
            }
        }
        self.rows += values.len() as u64;
    }

    fn halve(&mut self) {
        self.halvings += 1;
        let mut depths = self.depths.iter();
        self.values.retain(|_| depths.next().is_some_and(|&depth| depth >= self.halvings));
        self.depths.retain(|&depth| depth >= self.halvings);
    }

    /// The coding for the rows so far.
    pub fn coding(&self) -> Coding {
        Coding::choose(self.values.clone())
    }
}

fn are_alike(low: f64, high: f64) -> bool {
    high - low <= ARITHMETIC_NOISE * high.abs()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stay_apart(values: &[f64]) -> Coding {
        let coding = Coding::choose(values.to_vec());
        assert!(values.is_sorted_by(|&a, &b| coding.encode(a) < coding.encode(b)), "{coding:?}");
        coding
    }

    #[test]
    fn ordinary_numbers_are_plain() {
        let decimals = Vec::from_iter((0..5000).map(|at| f64::from(at) * 0.37));
        assert_eq!(stay_apart(&decimals), Coding::Plain);
        assert_eq!(Coding::choose([0.1 + 0.2, 0.3, 1.0].repeat(50)), Coding::Plain);
        assert_eq!(Coding::choose([vec![1.0; 99], vec![1.000_000_01]].concat()), Coding::Plain);
    }

    #[test]
    fn a_sample_does_not_depend_on_the_batches() {
        let ids = Vec::from_iter(
            (0..50_000).map(|row| f64::from(row % 2) * 1e12 + 1e11 + f64::from(row)),
        );
        let codings = [7, 50_000].map(|batch| {
            let mut sample = CodingSample::default();
            ids.chunks(batch).for_each(|values| sample.push(values));
            sample.coding()
        });
        assert!(matches!(codings[0], Coding::Ranks(_)) && codings[0] == codings[1]);
    }

    #[test]
    fn one_tight_cluster_is_shifted_and_two_are_ranked() {
        let cluster = |start: f64| (0..600).map(move |at| start + f64::from(at) / 4.0);
        let seconds = Vec::from_iter([0.0].into_iter().chain(cluster(1.7e9)));
        assert!(matches!(stay_apart(&seconds), Coding::Shift(_)));
        let ids = Vec::from_iter(cluster(1e9).chain(cluster(5e9)));
        let ranks = stay_apart(&ids);
        assert!(matches!(ranks, Coding::Ranks(_)));
        assert_eq!(ranks.decode(ranks.encode(5e9 + 0.3)), 5e9 + 0.25);
    }
}
