//! The top features side by side: their importance, and the spread of their SHAP values.

use super::draw::{Axis, Colour, Plot, Size, quantile, swarm};
use super::html::Card;
use super::shap::{FeatureShap, Shap};
use crate::figures::significant;

const SHOWN: usize = 12;
/// The dots are drawn in this many passes over the colours, so that none covers the others.
const PASSES: usize = 7;

fn top(shap: &Shap) -> &[FeatureShap] {
    &shap.features[..shap.features.len().min(SHOWN)]
}

pub fn importance(shap: &Shap) -> Card {
    let top = top(shap);
    let sizes = Axis::numbers("mean |SHAP|", top.iter().map(|of| of.size).chain([0.0]));
    let names = Axis::rows("", top.iter().map(|of| of.field.name.clone()));
    let mut plot = Plot::new(Size::of_rows(top.len()), sizes.widened(0.4), names);
    for (of, row) in top.iter().zip((0..).map(f64::from)) {
        let figures = format!("{} ({:.0}%)", significant(of.size, 3), 100.0 * of.gain_share);
        plot.rectangle(
            Colour::FIRST,
            [(0.0, row - 0.3), (of.size, row + 0.3)],
            1.0,
            &of.field.name,
        );
        plot.label("start", (of.size, row), &figures);
    }
    let mut caption =
        "Each bar is a feature's mean absolute SHAP value. Its share of the gain is in brackets."
            .to_owned();
    if shap.used > top.len() {
        caption +=
            &format!(" These are the top {} of the {} features in use.", top.len(), shap.used);
    }
    Card::new("Importance", caption, plot)
}

pub fn summary(shap: &Shap) -> Card {
    let top = top(shap);
    let effects = top.iter().flat_map(|of| &of.effects).copied();
    let effects = Axis::numbers("SHAP value", effects.chain([0.0]));
    let swarms =
        Vec::from_iter(top.iter().enumerate().map(|(row, of)| swarm(&effects, row, &of.effects)));
    let name = |of: &FeatureShap| match &of.output {
        Some(output) => format!("{} → {output}", of.field.name),
        None => of.field.name.clone(),
    };
    let mut plot =
        Plot::new(Size::of_rows(top.len()), effects, Axis::rows("", top.iter().map(name)));
    plot.vertical(0.0);
    let mut legend = vec![
        (Colour::Ramp(0), "low value"),
        (Colour::Ramp(Colour::STEPS - 1), "high value"),
        (Colour::FIRST, "category"),
        (Colour::Muted, "missing"),
    ];
    let colours = Vec::from_iter(top.iter().map(colours));
    for pass in 0..PASSES {
        for colour in
            [Colour::Muted, Colour::FIRST].into_iter().chain((0..Colour::STEPS).map(Colour::Ramp))
        {
            let dots =
                swarms.iter().flatten().zip(colours.iter().flatten()).skip(pass).step_by(PASSES);
            plot.dots(colour, dots.filter(|(_, own)| **own == colour).map(|(dot, _)| *dot));
        }
    }
    legend.retain(|(colour, _)| colours.iter().flatten().any(|used| used == colour));
    let caption = match top.iter().any(|of| of.output.is_some()) {
        true => "Each dot is a row. Each feature is shown for the output that it affects most.",
        false => "Each dot is a row. Right of 0, the feature's value raises that row's prediction.",
    };
    Card::new("SHAP summary", caption, plot).legend(legend)
}

/// The colour of each row's value. Outliers do not stretch the scale.
fn colours(of: &FeatureShap) -> Vec<Colour> {
    let ends =
        |tail: f64| [tail, 1.0 - tail].map(|share| quantile(of.values.iter().copied(), share));
    let [low, high] =
        Some(ends(0.05)).filter(|[low, high]| low < high).unwrap_or_else(|| ends(0.0));
    let colour = |value: &f64| match value.is_nan() {
        true => Colour::Muted,
        false if of.field.kind.is_categorical() => Colour::FIRST,
        false => {
            let step = (value - low) / (high - low) * Colour::STEPS as f64;
            Colour::Ramp((step as usize).min(Colour::STEPS - 1))
        }
    };
    of.values.iter().map(colour).collect()
}
