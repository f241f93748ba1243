//! The top features side by side: their importance, and the spread of their SHAP values.

use super::draw::{Axis, Ink, Plot, Size, quantile, swarm};
use super::html::Card;
use super::shap::{Explained, Shap};
use crate::figures::significant;

const SHOWN: usize = 12;
const TURNS: usize = 7;

fn top(shap: &Shap) -> &[Explained] {
    &shap.features[..shap.features.len().min(SHOWN)]
}

pub fn importance(shap: &Shap) -> Card {
    let top = top(shap);
    let sizes = Axis::numbers("mean |SHAP|", top.iter().map(|of| of.size).chain([0.0]));
    let names = Axis::rows("", top.iter().map(|of| of.field.name.clone()));
    let mut plot = Plot::new(Size::of_rows(top.len()), sizes.widened(0.4), names);
    for (of, row) in top.iter().zip((0..).map(f64::from)) {
        let figures = format!("{} ({:.0}%)", significant(of.size, 3), 100.0 * of.gain_share);
        plot.rectangle(Ink::FIRST, [(0.0, row - 0.3), (of.size, row + 0.3)], 1.0, &of.field.name);
        plot.label("start", (of.size, row), &figures);
    }
    let mut caption =
        "The mean size of each feature's effect and, in brackets, its share of the gain."
            .to_owned();
    if shap.used > top.len() {
        caption += &format!(" The top {} of {} in use.", top.len(), shap.used);
    }
    Card::new("Importance", caption, plot)
}

pub fn summary(shap: &Shap) -> Card {
    let top = top(shap);
    let effects = top.iter().flat_map(|of| &of.effects).copied();
    let effects = Axis::numbers("SHAP value", effects.chain([0.0]));
    let swarms =
        Vec::from_iter(top.iter().enumerate().map(|(row, of)| swarm(&effects, row, &of.effects)));
    let name = |of: &Explained| match &of.output {
        Some(output) => format!("{} → {output}", of.field.name),
        None => of.field.name.clone(),
    };
    let mut plot =
        Plot::new(Size::of_rows(top.len()), effects, Axis::rows("", top.iter().map(name)));
    plot.vertical(0.0);
    let mut legend = vec![
        (Ink::Ramp(0), "low value"),
        (Ink::Ramp(Ink::STEPS - 1), "high value"),
        (Ink::FIRST, "category"),
        (Ink::Muted, "missing"),
    ];
    let inks = Vec::from_iter(top.iter().map(inks));
    // Taking turns keeps one colour from covering the others.
    for turn in 0..TURNS {
        for ink in [Ink::Muted, Ink::FIRST].into_iter().chain((0..Ink::STEPS).map(Ink::Ramp)) {
            let dots = swarms.iter().flatten().zip(inks.iter().flatten()).skip(turn).step_by(TURNS);
            plot.dots(ink, dots.filter(|(_, own)| **own == ink).map(|(dot, _)| *dot));
        }
    }
    legend.retain(|(ink, _)| inks.iter().flatten().any(|used| used == ink));
    let caption = match top.iter().any(|of| of.output.is_some()) {
        true => "A dot is a row. Each feature is shown for the output that it moves most.",
        false => {
            "A dot is a row. To the right of 0, the feature's value there raises the prediction."
        }
    };
    Card::new("SHAP summary", caption, plot).legend(legend)
}

/// The colour of each row's value. Outliers do not stretch the scale.
fn inks(of: &Explained) -> Vec<Ink> {
    let ends =
        |tail: f64| [tail, 1.0 - tail].map(|share| quantile(of.values.iter().copied(), share));
    let [low, high] =
        Some(ends(0.05)).filter(|[low, high]| low < high).unwrap_or_else(|| ends(0.0));
    let ink = |value: &f64| match value.is_nan() {
        true => Ink::Muted,
        false if of.field.kind.is_categorical() => Ink::FIRST,
        false => {
            let step = (value - low) / (high - low) * Ink::STEPS as f64;
            Ink::Ramp((step as usize).min(Ink::STEPS - 1))
        }
    };
    of.values.iter().map(ink).collect()
}
