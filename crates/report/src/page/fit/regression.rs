//! Charts for regression: residuals, and the coverage of quantiles.

use boskage_gbdt_core::Model;

use super::Outcomes;
use crate::figures::significant;
use crate::page::draw::{Axis, Colour, Plot, Point, Size, quantile};
use crate::page::html::Card;

const MOST_TARGETS: usize = 3;
const MOST_DOTS: usize = 2500;
const BARS: usize = 41;

pub fn cards(outcomes: &Outcomes, model: &Model) -> Vec<Card> {
    let targets = model.output_names().into_iter().enumerate().take(MOST_TARGETS);
    let of_target = |(output, name): (usize, String)| {
        let of = if model.outputs() > 1 { format!(": {name}") } else { String::new() };
        let pairs = outcomes.pairs(output, output);
        let residuals = residuals(&pairs);
        [
            against_actual(&pairs, &of),
            trend(outcomes, &residuals, &of),
            histogram(outcomes, &residuals, &of),
        ]
    };
    targets.flat_map(of_target).collect()
}

pub fn quantile_cards(outcomes: &Outcomes, alphas: &[f32]) -> Vec<Card> {
    let all: f64 = outcomes.weights.iter().copied().map(f64::from).sum();
    let covered = |(output, &alpha): (usize, &f32)| {
        let rows = outcomes.pairs(output, 0).into_iter().zip(&outcomes.weights);
        let below = rows.filter(|((predicted, actual), _)| actual <= predicted);
        (alpha.into(), below.map(|(_, &weight)| f64::from(weight)).sum::<f64>() / all)
    };
    let coverage: Vec<Point> = alphas.iter().enumerate().map(covered).collect();
    let mut plot = Plot::new(
        Size::HALF,
        Axis::shares("quantile"),
        Axis::shares("share of labels at or below it"),
    );
    plot.diagonal();
    plot.marked_line(Colour::FIRST, &coverage);
    let coverage = Card::new(
        "Coverage",
        "On the diagonal, each quantile has the right share of the labels below it.",
        plot,
    );

    let middle = alphas.len() / 2;
    let pairs = outcomes.pairs(middle, 0);
    let of = format!(": quantile {}", alphas[middle]);
    vec![coverage, band(outcomes, alphas), histogram(outcomes, &residuals(&pairs), &of)]
}

/// Each prediction with its residual.
fn residuals(pairs: &[Point]) -> Vec<Point> {
    pairs.iter().map(|&(predicted, actual)| (predicted, actual - predicted)).collect()
}

/// An evenly spaced sample of the points.
fn thinned(points: &[Point]) -> impl Iterator<Item = Point> + Clone {
    points.iter().copied().step_by(points.len().div_ceil(MOST_DOTS).max(1))
}

pub(super) fn against_actual(pairs: &[Point], of: &str) -> Card {
    let both = || thinned(pairs).flat_map(|(predicted, actual)| [predicted, actual]);
    let predicted = Axis::numbers("predicted", thinned(pairs).map(|pair| pair.0));
    let mut plot = Plot::new(Size::HALF, predicted, Axis::numbers("actual", both()));
    plot.dots(Colour::FIRST, thinned(pairs));
    plot.diagonal();
    Card::new(
        format!("Predicted and actual{of}"),
        "Each dot is a row. On the dashed line, the prediction equals the label.",
        plot,
    )
}

fn trend(outcomes: &Outcomes, residuals: &[Point], of: &str) -> Card {
    let predicted = Axis::numbers("predicted", thinned(residuals).map(|dot| dot.0));
    let sizes =
        Axis::numbers("actual − predicted", thinned(residuals).map(|dot| dot.1).chain([0.0]));
    let mut plot = Plot::new(Size::HALF, predicted, sizes);
    plot.dots(Colour::FIRST, thinned(residuals));
    plot.horizontal(0.0);
    plot.marked_line(Colour::SECOND, &outcomes.by_decile(residuals));
    Card::new(
        format!("Residuals{of}"),
        "Where the line is above 0 the predictions are too low, and where it is below, too high.",
        plot,
    )
    .legend([(Colour::FIRST, "a row"), (Colour::SECOND, "mean of a decile")])
}

fn histogram(outcomes: &Outcomes, residuals: &[Point], of: &str) -> Card {
    let sizes = || residuals.iter().map(|(_, residual)| residual.abs());
    let typical = quantile(sizes(), 0.5);
    let reach = quantile(sizes(), 0.99).max(1e-30);
    let bars = BARS.min(2 * residuals.len().isqrt() + 1);
    let (width, mut heights) = (2.0 * reach / bars as f64, vec![0.0; bars]);
    for ((_, residual), &weight) in residuals.iter().zip(&outcomes.weights) {
        heights[(((residual + reach) / width) as usize).min(bars - 1)] += f64::from(weight);
    }
    let rows = Axis::numbers("rows", heights.iter().copied().chain([0.0]));
    let mut plot =
        Plot::new(Size::HALF, Axis::numbers("actual − predicted", [-reach, reach]), rows);
    for (bar, &height) in heights.iter().enumerate() {
        let left = bar as f64 * width - reach;
        let corners = [(left + 0.06 * width, 0.0), (left + 0.94 * width, height)];
        plot.rectangle(Colour::FIRST, corners, 0.9, &significant(height, 3));
    }
    plot.vertical(0.0);
    let caption = format!(
        "Half of the residuals are smaller than {}. The outermost bars include the largest 1%.",
        significant(typical, 3)
    );
    Card::new(format!("Spread of residuals{of}"), caption, plot)
}

/// Some rows in the order of their middle quantile, with the outer two as a band.
fn band(outcomes: &Outcomes, alphas: &[f32]) -> Card {
    const ROWS: usize = 150;
    let last = alphas.len() - 1;
    let middle = alphas.len() / 2;
    let mut rows =
        Vec::from_iter((0..outcomes.rows()).step_by(outcomes.rows().div_ceil(ROWS).max(1)));
    let predicted = |row: usize, output: usize| outcomes.exact_predictions[[row, output]];
    rows.sort_by(|&a, &b| predicted(a, middle).total_cmp(&predicted(b, middle)));
    let series = |value: &dyn Fn(usize) -> f64| -> Vec<Point> {
        rows.iter().zip(1..).map(|(&row, at)| (f64::from(at), value(row))).collect()
    };
    let [low, centre, high] = [0, middle, last].map(|output| series(&|row| predicted(row, output)));
    let labels = series(&|row| outcomes.exact_labels[[row, 0]]);
    let values =
        Axis::numbers("label", [&low, &high, &labels].into_iter().flatten().map(|point| point.1));
    let mut plot = Plot::new(
        Size::HALF,
        Axis::counts("rows, by prediction", [0.0, rows.len() as f64]),
        values,
    );
    plot.area(Colour::FIRST, low.into_iter().chain(high.into_iter().rev()));
    plot.line(Colour::FIRST, centre);
    plot.dots(Colour::SECOND, labels);
    let caption = match last {
        0 => String::new(),
        _ => format!("The band runs from quantile {} to {}.", alphas[0], alphas[last]),
    };
    Card::new("Predicted quantiles", caption, plot).legend([
        (Colour::FIRST, format!("quantile {}", alphas[middle])),
        (Colour::SECOND, "actual".to_owned()),
    ])
}
