//! What becomes of a model's inputs in XGBoost, which has no rule for a column's cells.

use std::collections::HashSet;

use boskage_tensor_core::cell::{Coding, word_code};

use crate::formats::unsupported;
use crate::{Absent, ExportNote, Field, Kind, Model, ModelError, Rule, Schema};

/// `DMatrix` refuses a name with any of these.
const FORBIDDEN: [char; 3] = ['[', ']', '<'];
/// A model with categories lists every column's type, which is refused beyond this many.
const MAX_LISTED: usize = 1 << 24;

impl Model {
    /// What XGBoost must be given, or told, for the [export](Model::export) to predict as this does.
    pub fn export_notes(&self) -> Vec<ExportNote> {
        let (fields, parts) = (self.schema().fields(), self.parts());
        let mut notes = Vec::new();
        for Field { name: column, notation, .. } in fields {
            if column.contains(FORBIDDEN) {
                notes.push(ExportNote::Renamed { column: column.clone(), name: name_for(column) });
            }
            if !notation.words.is_empty() {
                let codes = notation.words.iter().cloned().zip((0..).map(word_code)).collect();
                notes.push(ExportNote::Words { column: column.clone(), codes });
            }
        }
        let names = |is_meant: fn(&Field) -> bool| {
            let names = fields.iter().filter(|field| is_meant(field)).map(|f| f.name.clone());
            Some(Vec::from_iter(names)).filter(|names| !names.is_empty())
        };
        notes.extend(names(|field| field.notation.markers.has_numbers()).map(|columns| {
            let mut seen = HashSet::new();
            let markers = fields.iter().flat_map(|field| field.notation.markers.added());
            let markers = markers.filter(|&marker| seen.insert(marker)).cloned().collect();
            ExportNote::MissingMarkers { columns, markers }
        }));
        let dates = names(|field| matches!(field.kind, Kind::Timestamp { .. }));
        notes.extend(dates.map(|columns| ExportNote::Dates { columns }));
        let clocks = names(|field| field.notation.clock.is_some());
        notes.extend(clocks.map(|columns| ExportNote::ClockTimes { columns }));
        notes.extend(parts.columns.offset.clone().map(|column| {
            match parts.columns.offset_is_exposure {
                true => ExportNote::Exposure { column },
                false => ExportNote::Offset { column },
            }
        }));
        notes.extend(parts.threshold.map(ExportNote::Threshold));
        if parts.absent == Absent::Zero && !self.has_feature_names() {
            notes.push(ExportNote::AbsentIsZero);
        }
        notes.extend((!parts.label_origins.is_empty()).then_some(ExportNote::OriginInLastRound));
        notes
    }
}

fn name_for(column: &str) -> String {
    column.replace(FORBIDDEN, "_")
}

/// Refuses a column that would keep a model from being exported, if a tree used it.
pub(in crate::formats) fn check_schema(schema: &Schema) -> Result<(), ModelError> {
    schema.fields().iter().try_for_each(check_coding)?;
    respelt(schema).map(drop)
}

/// The inputs' names as XGBoost takes them; none if they are only numbered.
pub(super) fn names(model: &Model) -> Result<Vec<String>, ModelError> {
    if model.has_feature_names() { respelt(model.schema()) } else { Ok(Vec::new()) }
}

fn respelt(schema: &Schema) -> Result<Vec<String>, ModelError> {
    let columns = schema.names();
    let mut taken: HashSet<String> = columns.clone().map(String::from).collect();
    let name = |column: &str| match name_for(column) {
        name if name == column || taken.insert(name.clone()) => Ok(name),
        _ => {
            Err(refusal(column, "XGBoost takes no [, ] or < in a name, and with _ it is another's"))
        }
    };
    columns.map(name).collect()
}

/// The kind of every column, input or not; none if they are only numbered numbers.
pub(super) fn kinds(model: &Model) -> Result<Vec<&Kind>, ModelError> {
    let fields = model.schema().fields();
    let are_listed =
        model.has_feature_names() || fields.iter().any(|field| field.kind.is_categorical());
    let most = if are_listed { MAX_LISTED } else { i32::MAX as usize };
    if model.width() > most {
        return Err(unsupported(format!("writing over {most} columns as an XGBoost model")));
    }
    if !are_listed {
        return Ok(Vec::new());
    }
    let mut kinds = vec![&Kind::Number; model.width()];
    for (input, field) in (0..).zip(fields) {
        kinds[model.parts().column_of(input) as usize] = &field.kind;
    }
    Ok(kinds)
}

/// Refuses an input whose values the trees tell apart, but XGBoost would round to one `f32`.
pub(super) fn check_precision(model: &Model) -> Result<(), ModelError> {
    let fields = model.schema().fields();
    let mut moments = Vec::new();
    for split in model.parts().splits() {
        let field = &fields[split.feature as usize];
        check_coding(field)?;
        if let (&Rule::Below(days), &Kind::Timestamp { origin }) = (&split.rule, &field.kind) {
            moments.push((split.feature, days, days + origin as f32));
        }
    }
    moments.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    moments.dedup();
    match moments.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[1].2 <= pair[0].2.next_up())
    {
        Some(pair) => Err(refusal(
            &fields[pair[0].0 as usize].name,
            "XGBoost holds days since 1970 in steps of three minutes, which would merge its moments; \
             train on seconds since a recent day",
        )),
        None => Ok(()),
    }
}

fn check_coding(field: &Field) -> Result<(), ModelError> {
    let reason = if field.is_compact_date() {
        "XGBoost would take dates such as 20240131 for numbers, which f32 merges; write them as \
         2024-01-31, or leave the column out of training"
    } else if field.coding != Coding::Plain {
        "XGBoost rounds its values to f32, which would merge them; subtract a constant from it, or \
         leave it out of training"
    } else {
        return Ok(());
    };
    Err(refusal(&field.name, reason))
}

fn refusal(column: &str, reason: &'static str) -> ModelError {
    ModelError::Export { column: column.to_owned(), reason }
}
