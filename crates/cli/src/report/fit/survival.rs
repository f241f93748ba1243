//! Whether the rows that were predicted to last did so.

use boskage_gbdt_core::{Model, Objective};

use super::{Outcomes, amounts};
use crate::report::draw::{Axis, Ink, Plot, Point, Size};
use crate::report::page::Card;

#[derive(Clone, Copy)]
struct Life {
    risk: f32,
    /// When it ended, or else when it was last seen.
    time: f64,
    has_ended: bool,
    weight: f64,
}

pub fn cards(outcomes: &Outcomes, model: &Model) -> Vec<Card> {
    let is_cox = *model.objective() == Objective::Cox;
    let life = |row: usize| {
        let (labels, margin) = (outcomes.labels.row(row), outcomes.margins[[row, 0]]);
        let (risk, time, has_ended) = match is_cox {
            true => (margin, labels[0].abs(), labels[0] > 0.0),
            false if labels[1].is_finite() => (-margin, labels[0].midpoint(labels[1]), true),
            false => (-margin, labels[0], false),
        };
        Life { risk, time: time.into(), has_ended, weight: outcomes.weights[row].into() }
    };
    let mut lives = Vec::from_iter((0..outcomes.rows()).map(life));
    let ended = outcomes.pairs(0, 0).into_iter().zip(&lives).filter(|(_, life)| life.has_ended);
    let ended = Vec::from_iter(ended.map(|((predicted, _), life)| (predicted, life.time)));

    let times = Axis::numbers("time", lives.iter().map(|life| life.time).chain([0.0]));
    let mut plot = Plot::new(Size::HALF, times, Axis::shares("share surviving"));
    let legend =
        [(Ink::FIRST, "lowest risk"), (Ink::Series(2), "middle"), (Ink::SECOND, "highest risk")];
    lives.sort_by(|a, b| a.risk.total_cmp(&b.risk));
    let third = lives.len().div_ceil(3).max(1);
    for (lives, (ink, _)) in lives.chunks_mut(third).zip(legend) {
        plot.line(ink, kaplan_meier(lives));
    }
    let caption = "Kaplan-Meier curves of each third of the rows. The further apart, the better.";
    let curves = Card::new("Survival by predicted risk", caption, plot).legend(legend);
    let times = (!is_cox).then(|| amounts::against_actual(&ended, ": times that are not censored"));
    [curves].into_iter().chain(times).collect()
}

/// The corners of the curve.
fn kaplan_meier(lives: &mut [Life]) -> Vec<Point> {
    lives.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut at_risk: f64 = lives.iter().map(|life| life.weight).sum();
    let (mut surviving, mut corners) = (1.0, vec![(0.0, 1.0)]);
    for tied in lives.chunk_by(|a, b| a.time == b.time) {
        let ended: f64 = tied.iter().filter(|life| life.has_ended).map(|life| life.weight).sum();
        corners.push((tied[0].time, surviving));
        surviving *= 1.0 - ended / at_risk;
        corners.push((tied[0].time, surviving));
        at_risk -= tied.iter().map(|life| life.weight).sum::<f64>();
    }
    corners
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_censored_row_leaves_without_lowering_the_curve() {
        let mut lives = [(4.0, true), (1.0, true), (2.0, false), (3.0, true)]
            .map(|(time, has_ended)| Life { risk: 0.0, time, has_ended, weight: 1.0 });
        let levels = kaplan_meier(&mut lives).into_iter().step_by(2).map(|corner| corner.1);
        assert_eq!(Vec::from_iter(levels), [1.0, 0.75, 0.75, 0.375, 0.0]);
    }
}
