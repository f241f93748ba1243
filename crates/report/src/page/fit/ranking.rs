//! How good the top of each query is.

use boskage_gbdt_core::{Model, Params};
use boskage_metrics::{NamedMetric, Scored, Solo};
use boskage_pipeline::Result;
use boskage_tensor_core::random::Key;
use ndarray::Array2;

use super::Outcomes;
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::Card;

const POSITIONS: usize = 20;

pub fn cards(outcomes: &Outcomes, model: &Model, params: &Params) -> Result<Vec<Card>> {
    let positions = outcomes.groups.iter().copied().max().unwrap_or(1).min(POSITIONS);
    let by_chance = Array2::from_shape_fn(outcomes.margins.dim(), |(row, _)| {
        Key::new(params.seed()).unit(row as u64) as f32
    });
    let watched = params.metrics(model.objective()).pop();
    let cut_at = |k| match watched {
        Some(NamedMetric::Map { minus, .. }) => NamedMetric::Map { k, minus },
        Some(NamedMetric::Ndcg { minus, .. }) => NamedMetric::Ndcg { k, minus },
        _ => NamedMetric::NdcgLinear { k },
    };
    let by_cut = |scores: &Array2<f32>| -> Result<Vec<Point>> {
        let scored = Scored::new(scores.view(), outcomes.labels.view());
        let scored = scored.weights(&outcomes.weights[..]).groups(&outcomes.groups[..]);
        (1..=positions).map(|k| Ok((k as f64, cut_at(Some(k)).evaluate(&scored, &Solo)?))).collect()
    };
    let cuts = compared(
        "k",
        &format!("{}@k", cut_at(None)),
        [by_cut(&outcomes.margins)?, by_cut(&by_chance)?],
    );
    let grades = [&outcomes.margins, &by_chance].map(|scores| grades(outcomes, scores, positions));
    let legend = [(Colour::FIRST, "the model's order"), (Colour::Muted, "a random order")];
    Ok(vec![
        Card::new(
            "Quality of the top k",
            "The metric is computed on each query's first k rows. Higher is better.",
            cuts,
        )
        .legend(legend),
        Card::new(
            "Relevance by position",
            "A good ranking puts the most relevant rows first.",
            compared("position", "mean label", grades),
        )
        .legend(legend),
    ])
}

/// The mean label at each of the first positions.
fn grades(outcomes: &Outcomes, scores: &Array2<f32>, positions: usize) -> Vec<Point> {
    let (mut sums, mut start) = (vec![(0.0, 0.0); positions], 0);
    for size in &outcomes.groups {
        let mut rows = Vec::from_iter(start..start + size);
        rows.sort_by(|&a, &b| scores[[b, 0]].total_cmp(&scores[[a, 0]]));
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum = (sum.0 + f64::from(outcomes.labels[[row, 0]]), sum.1 + 1.0);
        }
        start += size;
    }
    sums.iter()
        .zip(1..)
        .map(|((sum, count), position)| (f64::from(position), sum / count))
        .collect()
}

fn compared(x: &str, y: &str, lines: [Vec<Point>; 2]) -> Plot {
    let points = || lines.iter().flatten();
    let (x, y) = (Axis::counts(x, points().map(|p| p.0)), Axis::numbers(y, points().map(|p| p.1)));
    let mut plot = Plot::new(Size::HALF, x, y);
    plot.marked_line(Colour::Muted, &lines[1]);
    plot.marked_line(Colour::FIRST, &lines[0]);
    plot
}
