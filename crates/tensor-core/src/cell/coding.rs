//! Keeps numbers apart that rounding to `f32` would merge.

use std::sync::Arc;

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
        let is_harmful =
            |run: &&[f64]| run.len() >= least_rows && !are_alike(run[0], run[run.len() - 1]);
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
