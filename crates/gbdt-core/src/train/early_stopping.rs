//! Early stopping: ends a fit once the watched metric has stopped improving.

use super::Curve;

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EarlyStopping {
    /// The rounds without gain after which a fit ends.
    pub(crate) patience: usize,
    /// A relative improvement of at most this share counts as none.
    pub(crate) tolerance: f64,
    /// Whether the model keeps the rounds after its best one.
    pub(crate) keeps_all: bool,
}

impl EarlyStopping {
    pub(crate) fn new(patience: usize) -> Self {
        Self { patience, tolerance: 0.0, keeps_all: false }
    }

    /// Whether the last rounds' gain is negligible relative to both the score and the total gain.
    /// Either alone misleads: an AUC starts at 0.5, and an RMSE may fall to a tiny share of its
    /// start.
    pub(super) fn should_stop(&self, best: &BestSoFar) -> bool {
        let [first, ..] = best.losses[..] else { return false };
        let Some(&before) = best.losses.iter().nth_back(self.patience.max(1)) else { return false };
        let now = best.loss();
        let negligible = self.tolerance * now.abs().min((first - now).max(0.0));
        now.is_nan() || now == before || before - now <= negligible
    }
}

/// The best value of a curve up to each round, as a loss: lower is better, and NaN is undefined.
#[derive(Default)]
pub(crate) struct BestSoFar {
    losses: Vec<f64>,
    /// The first round, from 0, that reached the best value.
    pub(crate) round: usize,
}

impl BestSoFar {
    pub(crate) fn of(curve: &Curve) -> Self {
        let mut best = Self::default();
        best.follow(curve);
        best
    }

    /// Takes in the values that the curve has gained.
    pub(super) fn follow(&mut self, curve: &Curve) {
        let sign = if curve.higher_is_better { -1.0 } else { 1.0 };
        for &value in &curve.values[self.losses.len()..] {
            let (loss, best) = (sign * value, self.loss());
            let improves = loss < best || (best.is_nan() && !loss.is_nan());
            if improves {
                self.round = self.losses.len();
            }
            self.losses.push(if improves { loss } else { best });
        }
    }

    pub(crate) fn loss(&self) -> f64 {
        self.losses.last().copied().unwrap_or(f64::NAN)
    }
}
