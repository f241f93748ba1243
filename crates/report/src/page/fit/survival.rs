//! Survival curves by predicted risk.

use boskage_gbdt_core::{Model, Objective};
use boskage_metrics::{Lifetime, kaplan_meier};

use super::{Outcomes, regression};
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::Card;

#[derive(Clone, Copy)]
struct Subject {
    risk: f32,
    span: Lifetime,
}

pub fn cards(outcomes: &Outcomes, model: &Model) -> Vec<Card> {
    let is_cox = *model.objective() == Objective::Cox;
    let subject = |row: usize| {
        let labels = outcomes.labels.row(row);
        let margin = outcomes.margins[[row, 0]];
        let (risk, time, has_ended) = match is_cox {
            true => (margin, labels[0].abs(), labels[0] > 0.0),
            false if labels[1].is_finite() => (-margin, labels[0].midpoint(labels[1]), true),
            false => (-margin, labels[0], false),
        };
        let weight = outcomes.weights[row].into();
        Subject { risk, span: Lifetime { time: time.into(), has_ended, weight } }
    };
    let mut subjects = Vec::from_iter((0..outcomes.rows()).map(subject));
    let ended = outcomes
        .pairs(0, 0)
        .into_iter()
        .zip(&subjects)
        .filter(|(_, subject)| subject.span.has_ended);
    let ended =
        Vec::from_iter(ended.map(|((predicted, _), subject)| (predicted, subject.span.time)));

    let times =
        Axis::numbers("time", subjects.iter().map(|subject| subject.span.time).chain([0.0]));
    let mut plot = Plot::new(Size::HALF, times, Axis::shares("share surviving"));
    let legend = [
        (Colour::FIRST, "lowest risk"),
        (Colour::Series(2), "middle"),
        (Colour::SECOND, "highest risk"),
    ];
    subjects.sort_by(|a, b| a.risk.total_cmp(&b.risk));
    let third = subjects.len().div_ceil(3).max(1);
    for (subjects, (colour, _)) in subjects.chunks(third).zip(legend) {
        plot.line(colour, steps(subjects));
    }
    let caption = "Each Kaplan-Meier curve is for a third of the rows. The further apart they are, \
                   the better the model ranks risk.";
    let curves = Card::new("Survival by predicted risk", caption, plot).legend(legend);
    let times =
        (!is_cox).then(|| regression::against_actual(&ended, ": times that are not censored"));
    [curves].into_iter().chain(times).collect()
}

/// The corners of the Kaplan-Meier curve.
fn steps(subjects: &[Subject]) -> Vec<Point> {
    let mut corners = vec![(0.0, 1.0)];
    for (time, surviving) in kaplan_meier(subjects.iter().map(|subject| subject.span)) {
        let before = corners[corners.len() - 1].1;
        corners.extend([(time, before), (time, surviving)]);
    }
    corners
}
