//! ROC, precision and recall, calibration, and the spread of probabilities.

use boskage_gbdt_core::{Model, Objective};
use boskage_metrics::{Area, Batch, Curve, Curves, Metric};
use boskage_pipeline::Result;

use super::{Outcomes, confusion, thresholds};
use crate::page::draw::{Axis, Ink, Plot, Point, Size};
use crate::page::html::Card;

/// Below this share of cases, most probabilities crowd into a corner of a linear chart.
const RARE: f64 = 0.15;

/// One class against all others, or one of several labels.
struct Question {
    ink: Ink,
    name: String,
    /// Each row's probability, and 1 if the answer is yes.
    pairs: Vec<Point>,
    curve: Curve,
    auc: f64,
    average_precision: f64,
}

pub fn cards(outcomes: &Outcomes, model: &Model) -> Result<Vec<Card>> {
    let questions = questions(outcomes, model)?;
    let which = match (questions.len(), model.outputs()) {
        (_, 1) => String::new(),
        (shown, all) if shown < all => format!(" The {shown} commonest of {all}."),
        _ => " Each against the rest.".to_owned(),
    };
    let mut cards = Vec::new();
    if !questions.is_empty() {
        cards.extend([roc(&questions, &which), precision_recall(&questions, &which, outcomes)]);
    }
    cards.push(confusion::card(outcomes, model)?);
    match (model.objective(), questions.first()) {
        (Objective::Softmax { .. }, _) => cards.extend(confidence(outcomes, model)),
        (Objective::Hinge, _) | (_, None) => {}
        (_, Some(first)) => {
            let x = "predicted probability";
            let sides = [first.name.as_str(), "the others"];
            let lines = questions.iter().map(|of| (of.ink, &of.pairs[..]));
            let legend = questions.iter().map(|of| (of.ink, &of.name));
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

/// The commonest of those that these rows answer both ways.
fn questions(outcomes: &Outcomes, model: &Model) -> Result<Vec<Question>> {
    let is_softmax = matches!(model.objective(), Objective::Softmax { .. });
    let answers = |output: usize| -> Vec<bool> {
        let (column, yes) = if is_softmax { (0, output as f32) } else { (output, 1.0) };
        outcomes.labels.column(column).iter().map(|&label| label == yes).collect()
    };
    let count = |output| (answers(output).into_iter().filter(|yes| *yes).count(), output);
    let mut counted = Vec::from_iter((0..model.outputs()).map(count));
    counted.retain(|(yeses, _)| (1..outcomes.rows()).contains(yeses));
    counted.sort_by_key(|&(yeses, _)| std::cmp::Reverse(yeses));
    let mut names = model.output_names();
    if let [only] = &mut names[..] {
        only.insert_str(0, "class ");
    }
    let question = |(at, &(_, output)): (usize, &(usize, usize))| {
        // Probabilities near 0 and 1 tie where their margins still differ.
        let scores = if is_softmax { &outcomes.predictions } else { &outcomes.margins };
        let scores = scores.column(output).to_vec();
        let answers = answers(output);
        let batch = Batch::new(&scores, &answers).weights(&outcomes.weights);
        let pairs = outcomes.predictions.column(output).into_iter().zip(&answers);
        Ok(Question {
            ink: Ink::Series(at),
            name: names[output].clone(),
            pairs: pairs.map(|(&probability, &yes)| (probability.into(), f64::from(yes))).collect(),
            curve: Curves::exact().of(&batch)?.pop().unwrap_or_default(),
            auc: Area::roc_auc().of(&batch)?,
            average_precision: Area::average_precision().of(&batch)?,
        })
    };
    counted.iter().take(Ink::SERIES).enumerate().map(question).collect()
}

fn roc(questions: &[Question], which: &str) -> Card {
    let (x, y) = (Axis::shares("false positive rate"), Axis::shares("true positive rate"));
    let mut plot = Plot::new(Size::HALF, x, y);
    plot.diagonal();
    if let [only] = questions {
        plot.area(only.ink, only.curve.roc().into_iter().chain([(1.0, 0.0)]));
    }
    questions.iter().rev().for_each(|question| plot.line(question.ink, question.curve.roc()));
    let legend = questions.iter().map(|of| (of.ink, format!("{}, AUC {:.3}", of.name, of.auc)));
    Card::new("ROC curve", format!("Guessing follows the diagonal.{which}"), plot).legend(legend)
}

fn precision_recall(questions: &[Question], which: &str, outcomes: &Outcomes) -> Card {
    let mut plot = Plot::new(Size::HALF, Axis::shares("recall"), Axis::shares("precision"));
    let mut caption = "Recall is the share of cases that are flagged, and precision the share of flags that are right.".to_owned();
    if let [only] = questions {
        let all: f64 = outcomes.weights.iter().copied().map(f64::from).sum();
        plot.horizontal(only.curve.true_positives.last().map_or(0.0, |yeses| yeses / all));
        caption += " Guessing gives the dashed line.";
    }
    for question in questions.iter().rev() {
        plot.line(question.ink, question.curve.precision_recall());
    }
    let key = |of: &Question| (of.ink, format!("{}, average {:.3}", of.name, of.average_precision));
    Card::new("Precision and recall", caption + which, plot).legend(questions.iter().map(key))
}

/// The last two charts for several classes, which are of the likeliest one.
fn confidence(outcomes: &Outcomes, model: &Model) -> [Card; 2] {
    let rows = outcomes.predictions.rows().into_iter().zip(&outcomes.labels);
    let pairs = Vec::from_iter(rows.map(|(probabilities, &label)| {
        let class = model.class_of(&probabilities.to_vec());
        (probabilities[class].into(), f64::from(class as f32 == label))
    }));
    let x = "probability of the predicted class";
    [
        calibration(outcomes, [(Ink::FIRST, &pairs[..])], [x, "share that was right"]),
        separation(outcomes, &pairs, x, ["predicted right", "predicted wrong"]),
    ]
}

fn calibration<'a>(
    outcomes: &Outcomes,
    lines: impl IntoIterator<Item = (Ink, &'a [Point])>,
    [x, y]: [&str; 2],
) -> Card {
    let mut plot = Plot::new(Size::HALF, Axis::shares(x), Axis::shares(y));
    plot.diagonal();
    lines.into_iter().for_each(|(ink, pairs)| plot.knotted(ink, &outcomes.by_tenths(pairs)));
    Card::new("Calibration", "On the diagonal, outcomes are as frequent as predicted.", plot)
}

/// How the probabilities of the rows on each of two `sides` are spread.
fn separation(outcomes: &Outcomes, pairs: &[Point], x: &str, sides: [&str; 2]) -> Card {
    const BARS: usize = 20;
    let mut shares = [[0.0; BARS]; 2];
    for (&(probability, answer), &weight) in pairs.iter().zip(&outcomes.weights) {
        let bar = ((probability * BARS as f64) as usize).min(BARS - 1);
        shares[usize::from(answer == 0.0)][bar] += f64::from(weight);
    }
    for side in &mut shares {
        let all = side.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        side.iter_mut().for_each(|weight| *weight /= all);
    }
    let y = Axis::numbers("share of its rows", shares.into_iter().flatten().chain([0.0]));
    let mut plot = Plot::new(Size::HALF, Axis::shares(x), y);
    let inks = [Ink::FIRST, Ink::SECOND];
    for ((side, ink), inset) in shares.iter().zip(inks).zip([0.5, 0.08]) {
        for (bar, &share) in side.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            let [left, right] = [inset, inset + 0.42].map(|at| (bar as f64 + at) / BARS as f64);
            plot.rectangle(
                ink,
                [(left, 0.0), (right, share)],
                1.0,
                &format!("{:.1}%", 100.0 * share),
            );
        }
    }
    Card::new("Separation", "The less the two colours overlap, the better.", plot)
        .legend(inks.into_iter().zip(sides))
}
