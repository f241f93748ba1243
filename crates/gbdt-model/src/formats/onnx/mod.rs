//! Writes a model as an ONNX graph that takes the user's own columns.
//!
//! Invariant: the graph rounds where we round, so a row reaches the same leaves and has the same
//! margin. Only exponentials and logarithms are the runtime's own, and may differ in a last digit.

mod derived;
mod features;
mod graph;
mod inputs;
mod outputs;
mod proto;
mod trees;

use boskage_tensor_core::cell::{COMPACT_DATE, word_code};
use prost::Message;

use super::unsupported;
use crate::{ExportNote, Field, Model, ModelError, Schema};
use features::Matrix;
use graph::Graph;
use inputs::Inputs;

/// The graph needs no more than version 10. ONNX Runtime before 1.23 scores sets of categories
/// wrongly with no error, but refuses a file of this version.
const IR_VERSION: i64 = 11;
const OPERATOR_SETS: [(&str, i64); 2] = [("", 21), (graph::ML_DOMAIN, 5)];

pub(super) fn export(model: &Model) -> Result<Vec<u8>, ModelError> {
    let is_array = inputs::is_array(model.schema(), model.has_feature_names());
    let model = if is_array { model } else { model.for_f64_input() };
    let parts = model.parts();
    if model.schema().is_empty() {
        return Err(unsupported("writing a model with no inputs as ONNX"));
    }
    let mut names = if is_array { vec![inputs::ARRAY] } else { model.schema().names().collect() };
    if let Some(offset) = &parts.columns.offset {
        if names.contains(&offset.as_str()) || model.outputs() > 1 {
            let reason = "an offset needs a name of its own and a model with one output";
            return Err(ModelError::Export { column: offset.clone(), reason });
        }
        names.push(offset);
    }
    names.iter().try_for_each(|name| check_name(name, &[outputs::name(model)]))?;

    let graph = Graph::new(&names);
    let mut inputs = Inputs::declare(&graph, model);
    let (matrix, base) = (Matrix::new(&mut inputs)?, inputs.base_margins());
    // As in scoring, an offset may take the place of the intercepts and label origins.
    let (intercepts, origins) = match base.is_none() || parts.adds_intercept_to_offset {
        true => (&parts.intercepts[..], &parts.label_origins[..]),
        false => (&[0.0][..], &[][..]),
    };
    let margins = trees::sums(&graph, model, &matrix, base, intercepts)?;
    let (result, output) = outputs::finish(&graph, model, margins, origins, inputs.refusals(base));

    let operator_set =
        |(domain, version): (&str, _)| proto::OperatorSet { domain: domain.into(), version };
    let file = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "boskage".to_owned(),
        graph: Some(graph.finish(result, output)),
        opset_import: OPERATOR_SETS.map(operator_set).into(),
        metadata_props: metadata(model),
    };
    if file.encoded_len() > i32::MAX as usize {
        return Err(unsupported("an ONNX file of over 2 GB"));
    }
    Ok(file.encode_to_vec())
}

/// What the output's columns are for, and any threshold, each as JSON.
fn metadata(model: &Model) -> Vec<proto::Entry> {
    let columns = match model.classes() {
        Some(classes) if outputs::name(model) == outputs::PROBABILITIES => classes.to_vec(),
        _ => model.output_names(),
    };
    let columns = ("columns", serde_json::Value::from(columns).to_string());
    let threshold = model.parts().threshold.map(|threshold| ("threshold", threshold.to_string()));
    let entry = |(key, value): (&str, _)| proto::Entry { key: key.into(), value };
    [columns].into_iter().chain(threshold).map(entry).collect()
}

/// Refuses before training a column that no graph could take.
pub(super) fn check_schema(schema: &Schema) -> Result<(), ModelError> {
    let outputs = [outputs::PREDICTION, outputs::PROBABILITIES];
    schema.names().try_for_each(|name| check_name(name, &outputs))
}

fn check_name(name: &str, outputs: &[&str]) -> Result<(), ModelError> {
    let reason = match name {
        "" => "an input in ONNX needs a name; give it one",
        _ if outputs.contains(&name) => "the output in ONNX has that name; rename the column",
        _ => return Ok(()),
    };
    Err(ModelError::Export { column: name.to_owned(), reason })
}

/// The columns whose cells were written in a way that a `double` cannot hold, or would mistake.
pub(super) fn notes(model: &Model) -> Vec<ExportNote> {
    let note = |Field { name, notation, .. }: &Field| {
        let is_compact = notation.date_format.as_deref() == Some(COMPACT_DATE);
        let mut needs = Vec::new();
        needs.extend(notation.clock.map(|_| "times as seconds".to_owned()));
        needs.extend(is_compact.then(|| "dates as seconds since 1970, not as 20240131".to_owned()));
        let words = notation.words.iter().enumerate();
        needs.extend(words.map(|(at, word)| format!("{:e} for {word:?}", word_code(at))));
        (!needs.is_empty()).then(|| ExportNote::OnnxInput { column: name.clone(), needs })
    };
    model.schema().fields().iter().filter_map(note).collect()
}
