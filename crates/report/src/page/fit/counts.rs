//! Actual against expected, for counts and for amounts that are often zero.

use boskage_gbdt_core::Model;
use boskage_pipeline::segments;
use boskage_tensor_core::{Field, Kind};

use super::Outcomes;
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::Card;

const DECILES: usize = 10;
const MOST_FACTORS: usize = 6;
const MOST_LEVELS: usize = 12;

/// Some rows' weighted totals.
#[derive(Clone, Copy, Default)]
struct Totals {
    exposure: f64,
    actual: f64,
    expected: f64,
}

impl Totals {
    fn of(outcomes: &Outcomes<'_>, rows: &[usize]) -> Self {
        let mut totals = Self::default();
        for &row in rows {
            let weight = f64::from(outcomes.weights[row]);
            totals.exposure += weight * outcomes.exposures[row];
            totals.expected += weight * outcomes.exact_predictions[[row, 0]];
            totals.actual += weight * outcomes.exact_labels[[row, 0]];
        }
        totals
    }
}

pub fn cards(outcomes: &Outcomes<'_>, model: &Model) -> Vec<Card> {
    let rate = |row: usize| outcomes.exact_predictions[[row, 0]] / outcomes.exposures[row];
    let mut rows = Vec::from_iter(0..outcomes.rows());
    rows.sort_by(|&a, &b| rate(a).total_cmp(&rate(b)));
    let all = Totals::of(outcomes, &rows);
    let mut deciles = vec![Vec::new(); DECILES];
    let mut so_far = Totals::default();
    let mut lorenz = vec![(0.0, 0.0)];
    for &row in &rows {
        let own = Totals::of(outcomes, &[row]);
        let middle = (so_far.exposure + own.exposure / 2.0) / all.exposure;
        deciles[((middle * DECILES as f64) as usize).min(DECILES - 1)].push(row);
        so_far.exposure += own.exposure;
        so_far.actual += own.actual;
        lorenz.push((so_far.exposure / all.exposure, so_far.actual / all.actual));
    }
    let deciles = Vec::from_iter((1..).map(|number: u8| number.to_string()).zip(deciles));
    let plot = compare(outcomes, model, &deciles, "decile, from the lowest prediction");
    let caption = "Actual and expected should agree in every decile. The steeper they rise, the \
                   better the model separates low risks from high ones.";
    let by_decile = Card::new("Actual and expected, by decile", caption, plot).legend(LEGEND);

    let whole = if model.parts().columns.offset_is_exposure { "exposure" } else { "rows" };
    let x = Axis::shares(&format!("share of the {whole}, from the lowest prediction"));
    let mut plot = Plot::new(Size::HALF, x, Axis::shares("share of the actual total"));
    plot.diagonal();
    plot.line(Colour::FIRST, lorenz);
    let caption = "A constant prediction would follow the diagonal. The lower the curve, the \
                   higher the Gini coefficient.";
    vec![by_decile, Card::new("Lorenz curve", caption, plot)]
}

/// A card for each of the features with the most gain.
pub fn factor_cards(outcomes: &Outcomes<'_>, model: &Model) -> Vec<Card> {
    let card = |(field, cells): (Field, Vec<f32>)| {
        let mut levels = segments(&field, &cells, MOST_LEVELS);
        if field.kind == Kind::Number {
            // An axis has little room.
            levels.iter_mut().for_each(|(band, _)| *band = band.replace(" to ", "–"));
        }
        let plot = compare(outcomes, model, &levels, "");
        Card::new(field.name, "", plot).legend(LEGEND)
    };
    outcomes.top_columns(model, MOST_FACTORS).into_iter().map(card).collect()
}

const LEGEND: [(Colour, &str); 2] = [(Colour::FIRST, "actual"), (Colour::SECOND, "expected")];

/// Bars of the actual rates, and a line of the expected ones.
fn compare(
    outcomes: &Outcomes<'_>,
    model: &Model,
    segments: &[(String, Vec<usize>)],
    title: &str,
) -> Plot {
    let totals = Vec::from_iter(segments.iter().map(|(_, rows)| Totals::of(outcomes, rows)));
    let rates = totals.iter().flat_map(|own| [own.actual, own.expected].map(|v| v / own.exposure));
    let columns = &model.parts().columns;
    let unit = columns.offset.as_ref().filter(|_| columns.offset_is_exposure);
    let y = unit.map_or("mean".to_owned(), |exposure| format!("per unit of {exposure}"));
    let x = Axis::names(title, segments.iter().map(|(name, _)| name.clone()));
    let mut plot = Plot::new(Size::HALF, x, Axis::numbers(&y, rates.chain([0.0])));
    let mut expected: Vec<Point> = Vec::new();
    for ((own, (name, rows)), at) in totals.iter().zip(segments).zip((0..).map(f64::from)) {
        let ratio = own.actual / own.expected;
        let tip = format!("{name}: {} rows, actual over expected {ratio:.2}", rows.len());
        let corners = [(at - 0.36, 0.0), (at + 0.36, own.actual / own.exposure)];
        plot.rectangle(Colour::FIRST, corners, 0.75, &tip);
        expected.push((at, own.expected / own.exposure));
    }
    plot.marked_line(Colour::SECOND, &expected);
    plot
}
