//! The page on how a model does on new rows.

use boskage_gbdt_core::Params;
use boskage_pipeline::{Evaluation, Result, exact_labels, scorer_for};

use super::fit::Outcomes;
use super::html::{Across, Page, Table};
use super::{figure, source};
use crate::figures::{count, listed, percent};
use crate::monitoring::{drift_lines, drift_summary, segment_lines};

/// The level at which the page checks a model's intervals.
const LEVEL: f64 = 0.9;

/// A page on how well a model does on labelled rows, and on which of their columns have drifted.
///
/// The charts are drawn from the sample that
/// [`keep_sample`](boskage_pipeline::EvalOptions::keep_sample) asks for.
///
/// # Errors
/// When the sample cannot be scored or measured.
pub fn evaluation_html(evaluation: &Evaluation) -> Result<String> {
    let model = &evaluation.model;
    let parts = model.parts();
    let labels = listed(&parts.columns.labels, 12);
    let title = if labels.is_empty() { "Predictions" } else { &labels };
    let mut page = Page::new("evaluation", title, &source(&evaluation.files));
    let rounds = count(model.rounds(), "round");
    let mut facts = vec![
        ("Data", count(evaluation.rows, "labelled row")),
        ("Model", format!("{}, {rounds}", model.objective().name())),
    ];
    facts.extend(parts.threshold.map(|threshold| ("Threshold", threshold.to_string())));
    facts.extend(evaluation.drift.as_ref().map(|drift| ("Columns", drift_summary(drift))));
    page.facts(&facts);

    let sampled = evaluation.sample.as_ref().map(|rows| rows.rows());
    let remark = match sampled.filter(|&rows| rows < evaluation.rows) {
        Some(rows) => {
            format!("The scores use all the rows, and the charts use a sample of {rows}.")
        }
        None => "The scores and the charts use all the rows.".to_owned(),
    };
    page.heading("How well it predicts", &remark);
    let tile = |(name, score): &(String, f64)| {
        let before = parts.held_out.iter().flat_map(|own| &own.scores).find(|own| own.0 == *name);
        let remark =
            before.map(|own| format!("against {} when it was trained", figure(name, own.1)));
        [name.clone(), figure(name, *score), remark.unwrap_or_default()]
    };
    page.tiles(evaluation.scores.0.iter().map(tile).chain(coverage(evaluation)));
    if let Some(by) = &evaluation.by {
        let caption = "Actual and predicted are each segment's mean label and mean prediction. \
                       The scores of a small segment are uncertain.";
        let lines = segment_lines(evaluation, by, |value| figure("", value));
        page.table(&Table::new(format!("By {}", by.column), caption, lines));
    }
    if let Some(drift) = evaluation.drift.as_ref().filter(|drift| !drift.drifted.is_empty()) {
        let caption =
            "The distance is the share of a column's distribution that has moved since training.";
        page.table(&Table::new("Drift", caption, drift_lines(drift)).with_text(|at| at != 1));
    }
    if let Some(rows) = &evaluation.sample {
        let outcomes = Outcomes::new([(model, rows)])?;
        let mut cards = Vec::from_iter(outcomes.over_time(None, model));
        cards.extend(outcomes.cards(model, &Params::default())?);
        page.cards(Across::Two, &cards);
        outcomes.details(&mut page, model)?;
    }
    Ok(page.finish())
}

/// A tile for the model's intervals, if it has any.
fn coverage(evaluation: &Evaluation) -> Option<[String; 3]> {
    let rows = evaluation.sample.as_ref()?;
    let scorer = scorer_for(&evaluation.model, rows);
    let (_, ends) = scorer.predict_with_intervals(rows.dataset().features(), LEVEL).ok()?;
    let labels = exact_labels(rows);
    let pairs = ends.outer_iter().zip(labels.column(0));
    let inside = pairs.filter(|(ends, label)| (ends[0]..=ends[1]).contains(label));
    Some([
        "coverage".to_owned(),
        percent(inside.count() as f64 / rows.rows() as f64),
        format!("of the rows lie in their {}% interval", 100.0 * LEVEL),
    ])
}
