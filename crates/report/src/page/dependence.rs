//! Dependence plots: a feature's SHAP values against its own values.

use boskage_tensor_core::Kind;
use boskage_tensor_core::random::Key;

use super::draw::{Axis, Colour, Plot, Size, quantile, swarm};
use super::html::Card;
use super::shap::{FeatureShap, Shap};

const SHOWN: usize = 9;
const CATEGORIES: usize = 10;
/// Numbers with so few values are drawn as categories are.
const FEW_VALUES: usize = 5;

pub fn cards(shap: &Shap) -> Vec<Card> {
    let card = |of: &FeatureShap| {
        let bands = bands(of);
        let has_few_values = bands.len() <= FEW_VALUES && of.field.kind == Kind::Number;
        let (plot, remark) = match of.field.kind.is_categorical() || has_few_values {
            true => (by_band(of, bands), None),
            false => by_value(of),
        };
        let output = of.output.iter().map(|output| format!("This shows the effect on {output}."));
        Card::new(&of.field.name, Vec::from_iter(output.chain(remark)).join(" "), plot)
    };
    shap.features.iter().filter(|of| !of.is_free_text).take(SHOWN).map(card).collect()
}

fn effects(of: &FeatureShap) -> Axis {
    Axis::numbers("SHAP value", of.effects.iter().copied().chain([0.0]))
}

fn by_value(of: &FeatureShap) -> (Plot, Option<String>) {
    let origin = if let Kind::Timestamp { origin } = of.field.kind { origin.into() } else { 0.0 };
    let values = || of.values.iter().map(|value| value + origin);
    let [least, low, high, greatest] =
        [0.0, 0.01, 0.99, 1.0].map(|share| quantile(values(), share));
    // A few far values would squeeze all the others into a corner.
    let is_cut = low < high && greatest - least > 3.0 * (high - low);
    let ends = if is_cut { [low, high] } else { [least, greatest] };
    let name = &of.field.name;
    let mut axis = match of.field.kind {
        Kind::Timestamp { .. } => Axis::dates(name, ends),
        _ if values().all(|value| value.is_nan() || value.fract() == 0.0) => {
            Axis::counts(name, ends)
        }
        _ => Axis::numbers(name, ends),
    };
    let gap = values().any(f64::is_nan).then(|| axis.place_before("missing"));
    let mut plot = Plot::new(Size::THIRD, axis, effects(of));
    plot.horizontal(0.0);
    let dots = || values().zip(of.effects.iter().copied());
    let pinned = |value: f64| if is_cut { value.clamp(low, high) } else { value };
    plot.dots(Colour::FIRST, dots().map(|(value, effect)| (pinned(value), effect)));
    if let Some(gap) = gap {
        let spread = if ends[0] < ends[1] { 0.06 * (ends[1] - ends[0]) } else { 0.0 };
        let jitter = (0..).map(|row| gap + spread * (Key::new(0).unit(row) - 0.5));
        let missing = dots().filter(|(value, _)| value.is_nan()).map(|(_, effect)| effect);
        plot.dots(Colour::Muted, jitter.zip(missing));
    }
    (plot, is_cut.then(|| "The most extreme 1% on each side are drawn at the edge.".to_owned()))
}

/// A value's name, its colour, and the SHAP values of the rows that have it.
type Band = (String, Colour, Vec<f64>);

/// A band for each value, from the greatest.
fn bands(of: &FeatureShap) -> Vec<Band> {
    let mut rows = Vec::from_iter(of.values.iter().zip(&of.effects).filter(|row| !row.0.is_nan()));
    rows.sort_by(|a, b| b.0.total_cmp(a.0));
    let band = |alike: &[(&f64, &f64)]| {
        let name = match &of.field.kind {
            Kind::Category(levels) => levels[*alike[0].0 as usize].to_owned(),
            _ => (*alike[0].0 as f32).to_string(),
        };
        (name, Colour::FIRST, alike.iter().map(|row| *row.1).collect())
    };
    rows.chunk_by(|a, b| a.0 == b.0).map(band).collect()
}

fn by_band(of: &FeatureShap, mut bands: Vec<Band>) -> Plot {
    if of.field.kind.is_categorical() {
        bands.sort_by_key(|(.., all)| std::cmp::Reverse(all.len()));
        let rare =
            bands.split_off(if bands.len() > CATEGORIES { CATEGORIES - 1 } else { bands.len() });
        let mean = |all: &[f64]| all.iter().sum::<f64>() / all.len() as f64;
        bands.sort_by(|a, b| mean(&b.2).total_cmp(&mean(&a.2)));
        let name = format!("{} others", rare.len());
        bands.push((name, Colour::Muted, rare.into_iter().flat_map(|band| band.2).collect()));
    }
    let missing = of.values.iter().zip(&of.effects).filter(|row| row.0.is_nan());
    bands.push(("missing".to_owned(), Colour::Muted, missing.map(|row| *row.1).collect()));
    bands.retain(|(.., all)| !all.is_empty());

    let names = Axis::rows("", bands.iter().map(|(name, ..)| name.clone()));
    let mut plot = Plot::new(Size::THIRD, effects(of), names);
    let axis = effects(of);
    plot.vertical(0.0);
    for (row, (_, colour, all)) in bands.iter().enumerate() {
        plot.dots(*colour, swarm(&axis, row, all));
    }
    plot
}
