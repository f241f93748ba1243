//! Curves that show how predictions fit, where a metric would give one number.

/// One subject of a survival analysis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lifetime {
    /// When its event happened, or else when it was last seen.
    pub time: f64,
    /// Whether its event was seen. Otherwise it is right-censored.
    pub has_ended: bool,
    /// How much it counts.
    pub weight: f64,
}

/// The Kaplan-Meier estimate: each distinct time in order, with the share that survives past it.
pub fn kaplan_meier(lifetimes: impl IntoIterator<Item = Lifetime>) -> Vec<(f64, f64)> {
    let mut lifetimes = Vec::from_iter(lifetimes.into_iter().filter(|life| life.weight > 0.0));
    lifetimes.sort_by(|a, b| a.time.total_cmp(&b.time));
    // The weight at risk is summed from the last time back, because subtracting would cancel.
    let mut at_risk = 0.0;
    let survival_of_step = |tied: &[Lifetime]| {
        at_risk += tied.iter().map(|life| life.weight).sum::<f64>();
        let ended: f64 = tied.iter().filter(|life| life.has_ended).map(|life| life.weight).sum();
        (tied[0].time, 1.0 - ended / at_risk)
    };
    let mut curve =
        Vec::from_iter(lifetimes.chunk_by(|a, b| a.time == b.time).rev().map(survival_of_step));
    curve.reverse();
    (1..curve.len()).for_each(|at| curve[at].1 *= curve[at - 1].1);
    curve
}

/// The weighted mean prediction and mean outcome in each of about `bins` equally full bins, in the
/// order of the predictions. Each row is `(prediction, outcome, weight)`.
///
/// A bin takes at least five rows, and rows with one prediction share a bin whatever their order.
pub fn calibration_curve(
    rows: impl IntoIterator<Item = (f64, f64, f64)>,
    bins: usize,
) -> Vec<(f64, f64)> {
    const FEWEST_ROWS: usize = 5;
    let mut rows = Vec::from_iter(rows.into_iter().filter(|&(.., weight)| weight > 0.0));
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let size = rows.len().div_ceil(bins.max(1)).max(FEWEST_ROWS);
    let mut curve = Vec::new();
    let mut rest = &rows[..];
    while !rest.is_empty() {
        let full = size.min(rest.len());
        let tied = rest[full..].iter().take_while(|row| row.0 == rest[full - 1].0).count();
        let (bin, later) = rest.split_at(full + tied);
        let weight: f64 = bin.iter().map(|row| row.2).sum();
        let prediction: f64 = bin.iter().map(|row| row.0 * row.2).sum();
        let outcome: f64 = bin.iter().map(|row| row.1 * row.2).sum();
        curve.push((prediction / weight, outcome / weight));
        rest = later;
    }
    curve
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_row_leaves_without_lowering_the_curve() {
        let lifetimes = [(4.0, true), (1.0, true), (2.0, false), (3.0, true)]
            .map(|(time, has_ended)| Lifetime { time, has_ended, weight: 1.0 });
        assert_eq!(kaplan_meier(lifetimes), [(1.0, 0.75), (2.0, 0.75), (3.0, 0.375), (4.0, 0.0)]);

        let uneven = [(1.0, false, 1e17), (2.0, true, 1.0), (3.0, false, 1.0)]
            .map(|(time, has_ended, weight)| Lifetime { time, has_ended, weight });
        assert_eq!(kaplan_meier(uneven), [(1.0, 1.0), (2.0, 0.5), (3.0, 0.5)]);
    }

    #[test]
    fn tied_predictions_share_a_bin_and_weights_count() {
        let low = (0..7).map(|row| (0.25, f64::from(row == 0), if row == 0 { 2.0 } else { 1.0 }));
        let high = [(0.5, 1.0, 1.0), (1.0, 0.0, 1.0), (0.9, 1.0, 0.0)];
        assert_eq!(calibration_curve(low.chain(high), 2), [(0.25, 0.25), (0.75, 0.5)]);
    }
}
