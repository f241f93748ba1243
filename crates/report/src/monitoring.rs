//! A model on new data: scores by segment, and drift.

use boskage_gbdt_core::model::{ColumnDrift, Drift};
use boskage_pipeline::{Breakdown, Evaluation, Segment};

use crate::Report;
use crate::figures::{count, number, table};

impl Report for Evaluation {
    fn text(&self) -> String {
        match &self.by {
            Some(by) => table(&segment_lines(self, by, number), |column| column > 0),
            None => self.scores.text(),
        }
    }
}

/// A heading, a line for each segment, and one for all rows.
pub(crate) fn segment_lines(
    evaluation: &Evaluation,
    by: &Breakdown,
    show: impl Fn(f64) -> String,
) -> Vec<Vec<String>> {
    let means = if by.actual.is_some() { &["actual", "predicted"][..] } else { &[] };
    let metrics = evaluation.scores.0.iter().map(|(name, _)| name.as_str());
    let heads =
        [by.column.as_str(), "rows"].into_iter().chain(means.iter().copied()).chain(metrics);
    let line = |Segment { value, rows, actual, predicted, scores, .. }: &Segment| {
        let figures = actual.iter().chain(predicted).chain(scores.0.iter().map(|(_, own)| own));
        [value.clone(), rows.to_string()].into_iter().chain(figures.map(|&own| show(own))).collect()
    };
    let mut all = vec!["(all)".to_owned(), evaluation.rows.to_string()];
    all.extend(by.actual.into_iter().chain(by.predicted).map(&show));
    all.extend(evaluation.scores.0.iter().map(|(_, score)| show(*score)));
    let heads = heads.map(String::from).collect();
    [heads].into_iter().chain(by.segments.iter().map(line)).chain([all]).collect()
}

impl Report for Drift {
    fn text(&self) -> String {
        let lines = drift_lines(self);
        let columns = if lines.len() > 1 { table(&lines, |at| at == 1) } else { String::new() };
        format!("{}\n{columns}", drift_summary(self))
    }
}

pub(crate) fn drift_summary(drift: &Drift) -> String {
    let (columns, rows) = (count(drift.columns.len(), "column"), count(drift.rows, "row"));
    match drift.drifted.len() {
        0 => format!("No drift in {columns}, on {rows}."),
        drifted => format!("Drift in {drifted} of {columns}, on {rows}."),
    }
}

/// A heading, and a line for each column that has drifted.
pub(crate) fn drift_lines(drift: &Drift) -> Vec<Vec<String>> {
    let line = |ColumnDrift { column, distance, change, .. }: &ColumnDrift| {
        vec![column.clone(), format!("{distance:.2}"), change.to_string()]
    };
    let drifted = drift.columns.iter().filter(|column| column.has_drifted).map(line);
    [["column", "distance", "change"].map(String::from).into()].into_iter().chain(drifted).collect()
}
