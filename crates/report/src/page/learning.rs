//! Learning curves.

use boskage_gbdt_core::task::{Task, Trained, Validation};
use boskage_gbdt_core::{Model, Params};
use boskage_metrics::NamedMetric;
use boskage_pipeline::Result;

use super::draw::{Axis, Colour, Plot, Point, Size};
use super::html::Card;

/// At how many rounds the training rows are scored.
const STAGES: usize = 60;

/// A card for each watched metric. The history of a continued model starts after its `earlier` rounds.
pub fn validated(
    trained: &Trained,
    validation: &Validation,
    earlier: usize,
    params: &Params,
) -> Result<Vec<Card>> {
    let mut cards = Vec::new();
    let Some(first) = validation.sample.first() else { return Ok(cards) };
    for (metric, curve) in params.metrics(first.model.objective()).iter().zip(&validation.history) {
        let scored = Vec::from_iter(validation.sample.iter().map(|of| (&of.model, &of.trained_on)));
        // The history of a fit on the log scale is not on the scale that its model predicts.
        let has_log_label = first.model.parts().has_log_label();
        // The history of an average of models covers only its first member.
        let held_out = if trained.choices.members.len() > 1 && !has_log_label {
            by_round(
                &Vec::from_iter(validation.sample.iter().map(|of| (&of.model, &of.rows))),
                metric,
            )?
        } else {
            (earlier + 1..).map(|round| round as f64).zip(curve.values.iter().copied()).collect()
        };
        let training = if has_log_label { Vec::new() } else { by_round(&scored, metric)? };
        let mut plot = empty_plot(&curve.metric, &[&training[..], &held_out].concat());
        let mut legend = vec![
            (Colour::FIRST, "held-out rows".to_owned()),
            (Colour::SECOND, "training rows".to_owned()),
        ];
        legend.truncate(if has_log_label { 1 } else { 2 });
        if let Some(&(kept, _)) =
            training.last().filter(|last| held_out.last().is_some_and(|end| last.0 < end.0))
        {
            plot.vertical(kept);
            legend.push((Colour::Guide, format!("best round, {kept}")));
        }
        plot.curve(Colour::SECOND, &training);
        plot.curve(Colour::FIRST, &held_out);
        let advice =
            "If held-out rows score far worse than training rows, the model is overfitting.";
        let advice = if has_log_label { "" } else { advice };
        let caption = format!("{} {advice}", direction(curve.higher_is_better));
        cards.push(Card::new("Learning curve", caption, plot).legend(legend));
    }
    Ok(cards)
}

/// A card for each metric on the training rows, for when none were held out.
pub fn unvalidated(model: &Model, rows: &Task<'_>, params: &Params) -> Result<Vec<Card>> {
    let card = |metric: &NamedMetric| {
        let training = by_round(&[(model, rows)], metric)?;
        let mut plot = empty_plot(&metric.label(), &training);
        plot.curve(Colour::SECOND, &training);
        Ok(Card::new("Learning curve", direction(metric.higher_is_better()), plot)
            .legend([(Colour::SECOND, "training rows")]))
    };
    params.metrics(model.objective()).iter().map(card).collect()
}

/// The mean over the models. One that ends before the others stays at its last value.
fn by_round(scored: &[(&Model, &Task<'_>)], metric: &NamedMetric) -> Result<Vec<Point>> {
    let last = scored.iter().map(|(model, _)| model.rounds()).max().unwrap_or(0);
    // The curve bends most at its start.
    let mut rounds =
        Vec::from_iter((1..=STAGES).map(|stage| (last * stage * stage).div_ceil(STAGES * STAGES)));
    rounds.dedup();
    let mut curve: Vec<Point> = rounds.iter().map(|&round| (round as f64, 0.0)).collect();
    for (model, rows) in scored {
        let rounds = Vec::from_iter(rounds.iter().map(|&round| round.min(model.rounds())));
        for (point, score) in curve.iter_mut().zip(rows.scores_by_round(model, metric, &rounds)?) {
            point.1 += score / scored.len() as f64;
        }
    }
    Ok(curve)
}

fn empty_plot(metric: &str, points: &[Point]) -> Plot {
    let rounds = Axis::counts("round", points.iter().map(|point| point.0).chain([0.0]));
    Plot::new(Size::HALF, rounds, Axis::numbers(metric, points.iter().map(|point| point.1)))
}

fn direction(higher_is_better: bool) -> &'static str {
    if higher_is_better { "Higher is better." } else { "Lower is better." }
}
