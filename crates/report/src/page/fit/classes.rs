//! ROC, precision and recall, calibration, and the spread of probabilities.

use boskage_gbdt_core::{Model, Objective};
use boskage_metrics::{Area, Batch, Curve, Curves, Metric};
use boskage_pipeline::Result;

use super::{Outcomes, confusion, thresholds};
use crate::figures::percent;
use crate::page::draw::{Axis, Colour, Plot, Point, Size};
use crate::page::html::Card;

/// Below this share of cases, most probabilities crowd into a corner of a linear chart.
const RARE: f64 = 0.15;

/// One class against all others, or one of several labels.
struct OneVsRest {
    colour: Colour,
    name: String,
    /// Each row's probability, and 1 if it is positive.
    pairs: Vec<Point>,
    curve: Curve,
    auc: f64,
    average_precision: f64,
}

pub fn cards(outcomes: &Outcomes, model: &Model) -> Result<Vec<Card>> {
    let classes = classes(outcomes, model)?;
    let which = match (classes.len(), model.outputs()) {
        (_, 1) => String::new(),
        (shown, all) if shown < all => {
            format!(" These are the {shown} commonest of {all} classes.")
        }
        _ => " Each class is compared with all the others.".to_owned(),
    };
    let mut cards = Vec::new();
    if !classes.is_empty() {
        cards.extend([roc(&classes, &which), precision_recall(&classes, &which, outcomes)]);
    }
    cards.push(confusion::card(outcomes, model)?);
    match (model.objective(), classes.first()) {
        (Objective::Softmax { .. }, _) => cards.extend(confidence(outcomes, model)),
        (Objective::Hinge, _) | (_, None) => {}
        (_, Some(first)) => {
            let x = "predicted probability";
            let sides = [first.name.as_str(), "the others"];
            let lines = classes.iter().map(|of| (of.colour, &of.pairs[..]));
            let legend = classes.iter().map(|of| (of.colour, &of.name));
            let cases: f64 = first.pairs.iter().map(|pair| pair.1).sum();
            cards.push(match model.outputs() == 1 && cases < RARE * outcomes.rows() as f64 {
                true => thresholds::rare_calibration(outcomes, &first.pairs),
                false => calibration(outcomes, lines, [x, "observed share"]).legend(legend),
            });
            cards.push(separation(outcomes, &first.pairs, x, sides));
        }
    }
    Ok(cards)
}

/// The commonest classes or labels that have both positive and negative rows.
fn classes(outcomes: &Outcomes, model: &Model) -> Result<Vec<OneVsRest>> {
    let is_softmax = matches!(model.objective(), Objective::Softmax { .. });
    let positives = |output: usize| -> Vec<bool> {
        let (column, yes) = if is_softmax { (0, output as f32) } else { (output, 1.0) };
        outcomes.labels.column(column).iter().map(|&label| label == yes).collect()
    };
    let count = |output| (positives(output).into_iter().filter(|yes| *yes).count(), output);
    let mut counted = Vec::from_iter((0..model.outputs()).map(count));
    counted.retain(|(count, _)| (1..outcomes.rows()).contains(count));
    counted.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let mut names = model.output_names();
    if let [only] = &mut names[..] {
        only.insert_str(0, "class ");
    }
    let class = |(at, &(_, output)): (usize, &(usize, usize))| {
        // Probabilities near 0 and 1 tie where their margins still differ.
        let scores = if is_softmax { &outcomes.predictions } else { &outcomes.margins };
        let scores = scores.column(output).to_vec();
        let positives = positives(output);
        let batch = Batch::new(&scores, &positives).weights(&outcomes.weights);
        let pairs = outcomes.predictions.column(output).into_iter().zip(&positives);
        Ok(OneVsRest {
            colour: Colour::Series(at),
            name: names[output].clone(),
            pairs: pairs.map(|(&probability, &yes)| (probability.into(), f64::from(yes))).collect(),
            curve: Curves::exact().of(&batch)?.pop().unwrap_or_default(),
            auc: Area::roc_auc().of(&batch)?,
            average_precision: Area::average_precision().of(&batch)?,
        })
    };
    counted.iter().take(Colour::SERIES).enumerate().map(class).collect()
}

fn roc(classes: &[OneVsRest], which: &str) -> Card {
    let (x, y) = (Axis::shares("false positive rate"), Axis::shares("true positive rate"));
    let mut plot = Plot::new(Size::HALF, x, y);
    plot.diagonal();
    if let [only] = classes {
        plot.area(only.colour, only.curve.roc().into_iter().chain([(1.0, 0.0)]));
    }
    classes.iter().rev().for_each(|class| plot.line(class.colour, class.curve.roc()));
    let legend = classes.iter().map(|of| (of.colour, format!("{}, AUC {:.3}", of.name, of.auc)));
    Card::new("ROC curve", format!("Random guessing would follow the diagonal.{which}"), plot)
        .legend(legend)
}

fn precision_recall(classes: &[OneVsRest], which: &str, outcomes: &Outcomes) -> Card {
    let mut plot = Plot::new(Size::HALF, Axis::shares("recall"), Axis::shares("precision"));
    let mut caption =
        "Recall is the share of positive rows that are found. Precision is the share \
                       of positive predictions that are correct."
            .to_owned();
    if let [only] = classes {
        let all: f64 = outcomes.weights.iter().copied().map(f64::from).sum();
        plot.horizontal(only.curve.true_positives.last().map_or(0.0, |count| count / all));
        caption += " Random guessing would give the dashed line.";
    }
    for class in classes.iter().rev() {
        plot.line(class.colour, class.curve.precision_recall());
    }
    let key =
        |of: &OneVsRest| (of.colour, format!("{}, average {:.3}", of.name, of.average_precision));
    Card::new("Precision and recall", caption + which, plot).legend(classes.iter().map(key))
}

/// Calibration and separation for a multiclass model, by the probability of its predicted class.
fn confidence(outcomes: &Outcomes, model: &Model) -> [Card; 2] {
    let rows = outcomes.predictions.rows().into_iter().zip(&outcomes.labels);
    let pairs = Vec::from_iter(rows.map(|(probabilities, &label)| {
        let class = model.class_of(&probabilities.to_vec());
        (probabilities[class].into(), f64::from(class as f32 == label))
    }));
    let x = "probability of the predicted class";
    [
        calibration(outcomes, [(Colour::FIRST, &pairs[..])], [x, "share that was correct"]),
        separation(outcomes, &pairs, x, ["predicted right", "predicted wrong"]),
    ]
}

fn calibration<'a>(
    outcomes: &Outcomes,
    lines: impl IntoIterator<Item = (Colour, &'a [Point])>,
    [x, y]: [&str; 2],
) -> Card {
    let mut plot = Plot::new(Size::HALF, Axis::shares(x), Axis::shares(y));
    plot.diagonal();
    lines
        .into_iter()
        .for_each(|(colour, pairs)| plot.marked_line(colour, &outcomes.by_decile(pairs)));
    Card::new("Calibration", "On the diagonal, outcomes are as frequent as predicted.", plot)
}

/// How the probabilities of the rows on each of two `sides` are spread.
fn separation(outcomes: &Outcomes, pairs: &[Point], x: &str, sides: [&str; 2]) -> Card {
    const BARS: usize = 20;
    let mut shares = [[0.0; BARS]; 2];
    for (&(probability, label), &weight) in pairs.iter().zip(&outcomes.weights) {
        let bar = ((probability * BARS as f64) as usize).min(BARS - 1);
        shares[usize::from(label == 0.0)][bar] += f64::from(weight);
    }
    for side in &mut shares {
        let all = side.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        side.iter_mut().for_each(|weight| *weight /= all);
    }
    let y = Axis::numbers("share of its rows", shares.into_iter().flatten().chain([0.0]));
    let mut plot = Plot::new(Size::HALF, Axis::shares(x), y);
    let colours = [Colour::FIRST, Colour::SECOND];
    for ((side, colour), inset) in shares.iter().zip(colours).zip([0.5, 0.08]) {
        for (bar, &share) in side.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            let [left, right] = [inset, inset + 0.42].map(|at| (bar as f64 + at) / BARS as f64);
            plot.rectangle(colour, [(left, 0.0), (right, share)], 1.0, &percent(share));
        }
    }
    Card::new(
        "Separation",
        "The less the two colours overlap, the better the model separates them.",
        plot,
    )
    .legend(colours.into_iter().zip(sides))
}
