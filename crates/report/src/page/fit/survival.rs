//! Whether the rows that were predicted to last did so.

use boskage_gbdt_core::{Model, Objective};
use boskage_metrics::{Lifetime, kaplan_meier};

use super::{Outcomes, amounts};
use crate::page::draw::{Axis, Ink, Plot, Point, Size};
use crate::page::html::Card;

#[derive(Clone, Copy)]
struct Life {
    risk: f32,
    span: Lifetime,
}

pub fn cards(outcomes: &Outcomes, model: &Model) -> Vec<Card> {
    let is_cox = *model.objective() == Objective::Cox;
    let life = |row: usize| {
        let labels = outcomes.labels.row(row);
        let margin = outcomes.margins[[row, 0]];
        let (risk, time, has_ended) = match is_cox {
            true => (margin, labels[0].abs(), labels[0] > 0.0),
            false if labels[1].is_finite() => (-margin, labels[0].midpoint(labels[1]), true),
            false => (-margin, labels[0], false),
        };
        let weight = outcomes.weights[row].into();
        Life { risk, span: Lifetime { time: time.into(), has_ended, weight } }
    };
    let mut lives = Vec::from_iter((0..outcomes.rows()).map(life));
    let ended =
        outcomes.pairs(0, 0).into_iter().zip(&lives).filter(|(_, life)| life.span.has_ended);
    let ended = Vec::from_iter(ended.map(|((predicted, _), life)| (predicted, life.span.time)));

    let times = Axis::numbers("time", lives.iter().map(|life| life.span.time).chain([0.0]));
    let mut plot = Plot::new(Size::HALF, times, Axis::shares("share surviving"));
    let legend =
        [(Ink::FIRST, "lowest risk"), (Ink::Series(2), "middle"), (Ink::SECOND, "highest risk")];
    lives.sort_by(|a, b| a.risk.total_cmp(&b.risk));
    let third = lives.len().div_ceil(3).max(1);
    for (lives, (ink, _)) in lives.chunks(third).zip(legend) {
        plot.line(ink, steps(lives));
    }
    let caption = "Kaplan-Meier curves of each third of the rows. The further apart, the better.";
    let curves = Card::new("Survival by predicted risk", caption, plot).legend(legend);
    let times = (!is_cox).then(|| amounts::against_actual(&ended, ": times that are not censored"));
    [curves].into_iter().chain(times).collect()
}

/// The corners of the Kaplan-Meier curve.
fn steps(lives: &[Life]) -> Vec<Point> {
    let mut corners = vec![(0.0, 1.0)];
    for (time, surviving) in kaplan_meier(lives.iter().map(|life| life.span)) {
        let before = corners[corners.len() - 1].1;
        corners.extend([(time, before), (time, surviving)]);
    }
    corners
}
