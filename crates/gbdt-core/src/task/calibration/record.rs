//! What a model keeps of its training: held-out scores, summaries of its columns, and its options.

use ndarray::Axis;

use crate::model::{ColumnSummary, Format, HeldOut};
use crate::params::INHERITED;
use crate::task::{Effort, Plan, Scheme, Task, Trained, Valid, Validation};
use crate::{Error, Model, ParamInfo, Params};

/// A summary from this many rows places a share within about a percent.
const SUMMARY_ROWS: usize = 4096;
/// A wider model keeps summaries of the inputs with the most gain.
const MOST_SUMMARIES: usize = 256;

pub(super) fn held_out(validation: &Validation) -> HeldOut {
    let method = match (validation.scheme, validation.folds) {
        (None, _) => "separate evaluation rows".to_owned(),
        (Some(scheme), 1) => format!("held out {scheme}"),
        (Some(scheme), folds) => format!("held out {scheme}, in {folds} folds"),
    };
    let mut scores = validation.scores.0.clone();
    if let Some(leading) = scores.get_mut(..=validation.guiding_score()) {
        leading.rotate_right(1);
    }
    scores.retain(|(_, score)| score.is_finite());
    HeldOut { method, rows: validation.rows as u64, scores }
}

/// Limits a sample to a few megabytes, by a rule that does not depend on how the rows are stored.
pub(super) fn rows_that_fit(model: &Model, wanted: usize) -> usize {
    const MOST_VALUES: usize = 1 << 20;
    const FEWEST_ROWS: usize = 256;
    (MOST_VALUES / model.schema().len().max(1)).clamp(FEWEST_ROWS, wanted)
}

/// The positions of the inputs, the one with the most gain first.
pub(super) fn inputs_by_gain(model: &Model) -> Vec<u32> {
    let gains = model.importance();
    let mut inputs = Vec::from_iter(0..model.schema().len() as u32);
    inputs.sort_by(|&a, &b| gains[b as usize].total_gain.total_cmp(&gains[a as usize].total_gain));
    inputs
}

pub(super) fn summaries(task: &Task<'_>, model: &Model) -> Result<Vec<ColumnSummary>, Error> {
    let mut inputs = inputs_by_gain(model);
    inputs.truncate(MOST_SUMMARIES);
    inputs.sort_unstable();
    let sample = task.sample_of(rows_that_fit(model, SUMMARY_ROWS))?.dataset;
    let margins = sample.targets().base_margins().map(|all| all.index_axis_move(Axis(1), 0));
    let mut summaries = model.summarise(sample.features(), &inputs, margins, task.rows())?;
    // New rows always have new times.
    let time = task.timeline().and_then(|timeline| model.schema().position(&timeline.column));
    for summary in summaries.iter_mut().filter(|own| Some(own.input as usize) == time) {
        summary.forget_values(&model.schema().fields()[summary.input as usize]);
    }
    Ok(summaries)
}

/// The options and parameters that were given, for training again. The roles, and a plain number of
/// rounds, are left out, so that a continued model still equals one that was trained at once.
pub(super) fn recipe(
    task: &Task<'_>,
    trained: &Trained,
    params: &Params,
    plan: &Plan<'_>,
) -> Result<Vec<(String, String)>, Error> {
    let is_validated = trained.validation.is_some();
    let (preset, defaults) = match params.are_ours() {
        true => ("boskage", Params::builder().build()?),
        false => ("xgboost", Params::xgboost().build()?),
    };
    let split = plan.scheme.and_then(|scheme| match scheme {
        Scheme::Random => Some("random"),
        Scheme::Stratified => Some("stratified"),
        Scheme::ByGroup => Some("group"),
        Scheme::ByTime => Some("time"),
        Scheme::BySerialNumber => None,
    });
    let is_searched = is_validated && plan.rounds.is_none();
    let effort = match plan.effort {
        Effort::Low => Some("low"),
        Effort::Medium => None,
        Effort::High => Some("high"),
    };
    let format = plan.format.and_then(|format| match format {
        Format::Boskage => None,
        Format::XgboostJson | Format::XgboostUbjson => Some("xgboost"),
        _ => Some("onnx"),
    });
    let valid = plan.valid.map(|valid| match valid {
        Valid::Share(share) => share.to_string(),
        Valid::Rows(_) => "VALID".to_owned(),
    });
    let options = [
        ("preset", Some(preset.to_owned())),
        ("time", task.timeline().map(|timeline| timeline.column.clone())),
        ("split", split.filter(|_| is_validated).map(String::from)),
        ("valid", valid),
        ("effort", effort.filter(|_| is_searched).map(String::from)),
        ("for", format.filter(|_| is_searched).map(String::from)),
        ("rounds", plan.rounds.filter(|_| is_validated).map(|rounds| rounds.to_string())),
        ("early_stopping", plan.early_stopping.map(|rounds| rounds.to_string())),
        ("threshold", plan.threshold.map(ToString::to_string)),
    ];
    let mut recipe = Vec::from_iter(options.into_iter().filter_map(|(n, value)| Some((n, value?))));

    let settings = &trained.model.parts().settings;
    let recorded =
        |name: &str| settings.iter().find(|(own, _)| own == name).map(|own| own.1.clone());
    for (name, value) in params.given() {
        // Giving a default keeps a search from choosing another value.
        let is_default = !is_validated && defaults.get(name)?.as_ref() == Some(&value);
        let matters =
            ParamInfo::find(name)?.shapes_model || (name == "eval_metric" && is_validated);
        if matters && !is_default && !INHERITED.contains(&name) && name != "num_class" {
            recipe.push((name, value));
        }
    }
    // The model's settings list these by feature name, inherited ones included. The search adds its
    // own choices to `ignored_features`, so that is recorded only if it was given.
    let is_asked = |name: &&str| *name != "ignored_features" || params.settings.is_given(name);
    recipe.extend(INHERITED.into_iter().filter(is_asked).filter_map(|n| Some((n, recorded(n)?))));
    Ok(recipe.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}
