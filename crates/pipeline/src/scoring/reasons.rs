//! The few features with the largest SHAP values in each row.

use boskage_gbdt_core::model::{Scorer, field_value};
use boskage_gbdt_core::{Features, Model, ModelError};
use boskage_tensor_core::calendar::format_timestamp;
use boskage_tensor_core::{Kind, Table};
use ndarray::s;
use rayon::prelude::*;

use super::Scoring;
use crate::data::DataRows;
use crate::{Explanation, Reason, Result};

impl Scoring<'_> {
    /// For each row, its prediction and the `most` features with the largest SHAP values.
    ///
    /// # Errors
    /// As [`shap`](Self::shap).
    pub fn explanations(self, most: usize) -> Result<Vec<Explanation>> {
        let mut all = Vec::new();
        self.explain(most, |_, batch| {
            all.extend(batch);
            Ok(())
        })?;
        Ok(all)
    }

    pub(super) fn explain(
        mut self,
        most: usize,
        take: impl FnMut(&DataRows, Vec<Explanation>) -> Result<()>,
    ) -> Result<()> {
        /// What a reason takes in memory, in numbers.
        const REASON_SIZE: usize = 32;
        self.keeps_new_levels = true;
        let model = self.model.clone();
        let inputs = model.schema().len();
        let most = most.min(inputs);
        let width = model.outputs() * (inputs + 1 + REASON_SIZE * most);
        self.score(width, |scorer, rows| explain(&model, scorer, rows, most), take)
    }
}

fn explain(
    model: &Model,
    scorer: Scorer<'_>,
    rows: Features<'_>,
    most: usize,
) -> Result<Vec<Explanation>, ModelError> {
    let (predictions, shap) = (scorer.predict_f64(rows)?, scorer.shap(rows)?);
    let (fields, has_classes) = (model.schema().fields(), model.classes().is_some());
    let value_of: Box<dyn Fn(usize, usize) -> String + Sync> = match rows {
        Features::Table(table) => {
            let columns = model.match_header(&Vec::from_iter(table.schema().names())).columns;
            Box::new(move |row, input| {
                columns[input].map(|at| cell_text(table, at, row)).unwrap_or_default()
            })
        }
        _ => {
            let cells = model.encode(rows, &Vec::from_iter(0..fields.len() as u32))?;
            Box::new(move |row, input| field_value(&fields[input], cells[[input, row]]))
        }
    };
    let explain_row = |row: usize| {
        let predictions = predictions.row(row).to_vec();
        let narrow = Vec::from_iter(predictions.iter().map(|&value| value as f32));
        let class = has_classes.then(|| model.class_of(&narrow));
        let outputs = match class {
            Some(class) if model.outputs() > 1 => class..class + 1,
            _ => 0..model.outputs(),
        };
        let mut reasons = Vec::new();
        for output in outputs {
            let values = shap.slice(s![row, output, ..]);
            let mut inputs = Vec::from_iter(0..fields.len());
            inputs.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
            reasons.extend(inputs[..most].iter().map(|&input| Reason {
                output,
                feature: fields[input].name.clone(),
                value: value_of(row, input),
                shap: values[input],
            }));
        }
        Explanation { predictions, class, reasons }
    };
    Ok((0..rows.rows()).into_par_iter().map(explain_row).collect())
}

/// A table's cell, with all the digits that it keeps.
fn cell_text(table: &Table, column: usize, row: usize) -> String {
    let field = &table.schema().fields()[column];
    match (table.exact(column).map(|exact| exact[row]).filter(|own| !own.is_nan()), &field.kind) {
        (Some(days), Kind::Timestamp { .. }) => format_timestamp(days),
        (Some(number), Kind::Number) => number.to_string(),
        _ => field_value(field, table.encoded(column)[row]),
    }
}
