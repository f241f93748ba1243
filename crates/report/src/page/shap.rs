//! The SHAP values of a model's top features, within a budget of time and memory.

use boskage_gbdt_core::model::Link;
use boskage_gbdt_core::task::Task;
use boskage_gbdt_core::{Model, Objective};
use boskage_pipeline::{Result, scorer_for};
use boskage_tensor_core::Field;
use boskage_tensor_core::cell::word_code;
use ndarray::{Array3, Axis, s};

/// More dots than this would only overlap.
const MOST_ROWS: usize = 1000;
const FEWEST_ROWS: usize = 64;
/// The most rows times their cost in nodes and features, which is about a second of work.
const WORK: usize = 1 << 31;
/// How many values are held at once.
const VALUES: usize = 1 << 20;
/// The features with the most gain, among which the top ones by SHAP are found.
const CANDIDATES: usize = 48;

pub struct Shap {
    pub rows: usize,
    /// What the values add up to.
    pub unit: &'static str,
    /// By falling mean absolute value.
    pub features: Vec<FeatureShap>,
    /// How many features the trees use.
    pub used: usize,
}

pub struct FeatureShap {
    pub field: Field,
    /// Whether the model reads it as free text, whose values no chart can order or list.
    pub is_free_text: bool,
    pub gain_share: f64,
    /// The mean absolute value, summed over the outputs.
    pub size: f64,
    /// Of several outputs, the one that it moves most.
    pub output: Option<String>,
    /// For each row, the feature's own value and its SHAP value for that output.
    pub values: Vec<f64>,
    pub effects: Vec<f64>,
}

impl Shap {
    pub fn new(model: &Model, rows: &Task<'_>, seed: u64) -> Result<Self> {
        let top = model.gain_shares();
        let schema = rows.dataset().schema()?;
        let outputs = model.outputs();
        let candidates = top.iter().take(CANDIDATES).filter_map(|(name, share)| {
            Some((model.schema().position(name)?, schema.position(name)?, *share))
        });
        let candidates = Vec::from_iter(candidates);
        let width = outputs * (model.schema().len() + 1);
        let cost = model.trees().map(|tree| tree.nodes.len() * tree.width().div_ceil(8));
        let cost = cost.sum::<usize>() + width;
        let affordable = (WORK / cost).min(4 * VALUES / (outputs * candidates.len().max(1)));
        let rows = rows.sample(affordable.clamp(FEWEST_ROWS, MOST_ROWS), seed)?;

        let mut all = Array3::zeros((rows.rows(), outputs, candidates.len()));
        let wanted = Vec::from_iter(candidates.iter().map(|candidate| candidate.0));
        for chunk in Vec::from_iter(0..rows.rows()).chunks((VALUES / width).max(1)) {
            let part = rows.take(chunk)?;
            let values = scorer_for(model, &part).shap(part.dataset().features())?;
            all.slice_mut(s![chunk[0]..chunk[0] + chunk.len(), .., ..])
                .assign(&values.select(Axis(2), &wanted));
        }

        let names = model.output_names();
        let explain = |(of, &(input, column, gain_share)): (
            ndarray::ArrayView2<'_, f32>,
            &(usize, usize, f64),
        )| {
            let sizes =
                of.mapv(|value| f64::from(value.abs())).sum_axis(Axis(0)) / of.nrows() as f64;
            let output = (0..outputs).max_by(|&a, &b| sizes[a].total_cmp(&sizes[b])).unwrap_or(0);
            let field = &schema.fields()[column];
            FeatureShap {
                field: field.clone(),
                is_free_text: model.schema().fields()[input].is_free_text(),
                gain_share,
                size: sizes.sum(),
                output: (outputs > 1).then(|| names[output].clone()),
                values: rows
                    .feature(column)
                    .into_iter()
                    .map(|value| decoded(field, value))
                    .collect(),
                effects: of.column(output).iter().copied().map(f64::from).collect(),
            }
        };
        let mut features = Vec::from_iter(all.axis_iter(Axis(2)).zip(&candidates).map(explain));
        features.sort_by(|a, b| b.size.total_cmp(&a.size));
        Ok(Self { rows: rows.rows(), unit: unit(model), features, used: top.len() })
    }
}

/// The number that the user knows. A word among numbers has no place on an axis, and shows as missing.
fn decoded(field: &Field, encoded: f32) -> f64 {
    let is_word = (0..field.notation.words.len()).any(|word| word_code(word) == encoded);
    if is_word { f64::NAN } else { field.coding.decode(encoded) }
}

fn unit(model: &Model) -> &'static str {
    match (model.objective(), model.objective().metric_link()) {
        (_, Link::Sigmoid) => "log-odds",
        (_, Link::Softmax) => "score for a class",
        (Objective::Cox, _) => "log hazard",
        _ if model.parts().has_log_label() => "prediction, on a log scale",
        (_, Link::Exp) => "prediction, on a log scale",
        (Objective::Hinge | Objective::Rank(_), _) => "score",
        _ => "prediction",
    }
}
