//! The rows that the model got most wrong.

use boskage_gbdt_core::Model;
use boskage_gbdt_core::model::field_value;

use super::Outcomes;
use crate::figures::significant;
use crate::page::html::Table;

const ROWS: usize = 10;
const FEATURES: usize = 4;

pub fn table(outcomes: &Outcomes<'_>, model: &Model) -> Option<Table> {
    let Outcomes { exact_predictions: predictions, exact_labels: labels, .. } = outcomes;
    let classes = model.classes().filter(|_| outcomes.has_classes(model));
    let has_probabilities = model.parts().takes_threshold() || model.outputs() > 1;
    let classes = classes.filter(|_| has_probabilities);
    (classes.is_some() || model.parts().predicts_one_amount()).then_some(())?;
    // An amount's prediction, or the probability that the row's own class was given.
    let predicted = |row: usize| match (&classes, labels[[row, 0]] as usize) {
        (None, _) => predictions[[row, model.outputs() / 2]],
        (Some(_), 0) if model.outputs() == 1 => 1.0 - predictions[[row, 0]],
        (Some(_), class) => predictions[[row, class.min(model.outputs() - 1)]],
    };
    let error = |row: usize| match classes {
        Some(_) => -predicted(row),
        None => (labels[[row, 0]] - predicted(row)).abs(),
    };
    let mut rows = Vec::from_iter(0..outcomes.rows());
    rows.sort_by(|&a, &b| error(b).total_cmp(&error(a)));

    let columns = outcomes.top_columns(model, FEATURES);
    let places = Vec::from_iter(outcomes.input_rows());
    let roles = &model.parts().columns;
    let exposure = roles.offset.as_deref().filter(|_| roles.offset_is_exposure);
    let line = |&row: &usize| {
        let (actual, predicted) = match &classes {
            Some(names) => {
                (names[labels[[row, 0]] as usize].clone(), significant(predicted(row), 2))
            }
            None => (significant(labels[[row, 0]], 5), significant(predicted(row), 4)),
        };
        let values = columns.iter().map(|(field, cells)| field_value(field, cells[row]));
        let exposure = exposure.map(|_| significant(outcomes.exposures[row], 4));
        let first = [(places[row] + 1).to_string(), actual, predicted];
        first.into_iter().chain(exposure).chain(values).collect()
    };
    let heads = ["row", "actual", if classes.is_some() { "its probability" } else { "predicted" }];
    let heads = heads
        .into_iter()
        .chain(exposure)
        .chain(columns.iter().map(|(field, _)| field.name.as_str()));
    let lines =
        [heads.map(String::from).collect()].into_iter().chain(rows.iter().take(ROWS).map(line));
    let caption = "These are the largest errors among the charted rows, which are numbered from 1 \
                   below the header. They may reveal wrong labels or a missing feature.";
    Some(Table::new("Worst rows", caption, lines.collect()))
}
