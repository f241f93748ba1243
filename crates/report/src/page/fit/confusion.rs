//! The confusion matrix.

use boskage_gbdt_core::{Model, Objective};
use boskage_metrics::{Batch, ConfusionMatrix, Metric, Task};
use boskage_pipeline::Result;

use super::Outcomes;
use crate::figures::{percent, significant};
use crate::page::draw::{Axis, Colour, Plot, Size};
use crate::page::html::Card;

pub fn card(outcomes: &Outcomes, model: &Model) -> Result<Card> {
    let is_softmax = matches!(model.objective(), Objective::Softmax { .. });
    let names =
        model.classes().map_or(vec!["0".to_owned(), "1".to_owned()], |names| names.to_vec());
    let actual = Vec::from_iter(outcomes.labels.column(0).iter().map(|&label| label as usize));
    let threshold = model.parts().threshold;
    let predicted = outcomes.predictions.rows().into_iter().map(|row| match is_softmax {
        true => model.class_of(&row.to_vec()),
        false => usize::from(threshold.map_or(row[0] > 0.5, |least| row[0] >= least)),
    });
    let (lines, names) = lines(&actual, names);
    let predicted = Vec::from_iter(predicted.map(|class| lines[class]));
    let actual = Vec::from_iter(actual.iter().map(|&class| lines[class]));
    let batch = Batch::new(&predicted, &actual).weights(&outcomes.weights);
    let matrix = ConfusionMatrix::new(Task::multiclass(names.len()))?.of(&batch)?;

    let size = Size(Size::HALF.0, (80.0 + 14.0 * names.len() as f64).max(Size::HALF.1));
    let mut plot = Plot::new(
        size,
        Axis::names("predicted", names.clone()),
        Axis::rows("actual", names.clone()),
    );
    let is_crowded = names.len() > 10;
    for ((row, column), &weight) in matrix.indexed_iter() {
        let share = weight / matrix.row(row).sum().max(f64::MIN_POSITIVE);
        let x = column as f64;
        let y = row as f64;
        let count = significant(weight, 3);
        let tip =
            format!("{} predicted as {}: {count} ({})", names[row], names[column], percent(share));
        let colour = if row == column { Colour::FIRST } else { Colour::SECOND };
        let (colour, depth) =
            if weight > 0.0 { (colour, 0.1 + 0.9 * share) } else { (Colour::Muted, 0.1) };
        plot.rectangle(colour, [(x - 0.485, y - 0.48), (x + 0.485, y + 0.48)], depth, &tip);
        match (is_crowded, share > 0.6) {
            (true, _) if weight == 0.0 || count.len() * names.len() > 80 => {}
            (true, true) => plot.label("small inverse", (x, y), &count),
            (true, false) => plot.label("small name", (x, y), &count),
            (false, true) => plot.label("inverse", (x, y), &count),
            (false, false) => plot.label("name", (x, y), &count),
        }
    }
    let decision = match model.output_names().first() {
        _ if is_softmax => "Each row is predicted as its likeliest class.".to_owned(),
        Some(first) if model.outputs() > 1 => {
            format!("This is for {first}, at a threshold of 0.5.")
        }
        _ => format!("The threshold is {}.", threshold.unwrap_or(0.5)),
    };
    Ok(Card::new(
        "Confusion matrix",
        format!("{decision} The shading shows each cell's share of its actual class."),
        plot,
    ))
}

/// Each class's line in the matrix, and the names of the lines.
fn lines(actual: &[usize], names: Vec<String>) -> (Vec<u32>, Vec<String>) {
    // Past as many classes as have room for their names, the rarest share a line.
    let most = if names.iter().all(|name| name.len() <= 2) { 30 } else { 18 };
    if names.len() <= most {
        return ((0..names.len() as u32).collect(), names);
    }
    let mut counts = vec![0; names.len()];
    actual.iter().for_each(|&class| counts[class] += 1);
    let mut kept = Vec::from_iter(0..names.len());
    kept.sort_by_key(|&class| std::cmp::Reverse(counts[class]));
    kept.truncate(most - 1);
    kept.sort_unstable();
    let line = |class| kept.binary_search(&class).unwrap_or(kept.len()) as u32;
    let others = format!("{} others", names.len() - kept.len());
    (
        (0..names.len()).map(line).collect(),
        kept.iter().map(|&class| names[class].clone()).chain([others]).collect(),
    )
}
