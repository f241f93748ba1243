//! A description of a saved model.

use std::collections::BTreeMap;

use boskage_gbdt_core::model::{Format, HeldOut, Intervals, Origin};
use boskage_gbdt_core::task::{Roles, Scores};
use boskage_gbdt_core::{Absent, Model, ParamInfo};
use boskage_tensor_core::{Field, Kind};
use serde::Serialize;

/// A model's inputs and outputs, how it scored, and how it was trained.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ModelInfo {
    /// The library that trained it: `boskage`, `xgboost` or `lightgbm`.
    pub origin: &'static str,
    /// The objective's name.
    pub objective: &'static str,
    /// The label columns.
    pub labels: Vec<String>,
    /// Whether the trees fit the logarithm of the label.
    pub log_label: bool,
    /// The classes of a classifier. Of two, the positive one is second.
    pub classes: Option<Vec<String>>,
    /// The least probability for which it predicts the positive class, if one is stored.
    pub threshold: Option<f32>,
    /// The number of boosting rounds.
    pub rounds: usize,
    /// The number of trees.
    pub trees: usize,
    /// The columns that rows must have.
    pub inputs: Vec<InputInfo>,
    /// The column of each other role, such as `weight` or `exposure`.
    pub roles: BTreeMap<&'static str, String>,
    /// The parameters that shaped the trees and differ from XGBoost's defaults, given or chosen.
    pub settings: BTreeMap<String, String>,
    /// How it did on held-out rows.
    pub held_out: Option<HeldOutInfo>,
    /// The highest level of its prediction intervals, if it has any.
    pub intervals: Option<f64>,
    /// Whether it holds the summaries of its training columns that drift detection needs.
    pub drift: bool,
    /// The formats that it can be written in: `boskage`, `xgboost` and `onnx`.
    pub formats: Vec<&'static str>,
    /// Why it cannot be written in each of the others.
    pub refused_formats: BTreeMap<&'static str, String>,
    /// How to train it again, unless it was imported or came from a bare `Trainer`.
    pub recipe: Option<Recipe>,
}

/// One of a model's inputs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct InputInfo {
    /// The column's name.
    pub name: String,
    /// `number`, `date`, `category` or `text`.
    pub kind: &'static str,
    /// How many categories training saw, if they have names.
    pub categories: Option<usize>,
    /// Its share of the trees' gain.
    pub gain_share: f64,
}

/// A model's record of its validation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldOutInfo {
    /// How the rows were held out.
    pub method: String,
    /// How many there were.
    pub rows: u64,
    /// Their scores, the one that guided training first.
    pub scores: Scores,
}

/// The options that trained a model. To repeat it, also drop any column that is not an input.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recipe {
    /// Options, as [`TrainOptions`](crate::TrainOptions) names them. One may repeat, and a switch
    /// has no value.
    pub options: Vec<(String, Option<String>)>,
    /// Parameters, as [`Params`](crate::Params) takes them.
    pub parameters: Vec<(String, String)>,
}

impl ModelInfo {
    /// Describes a model. It tries each export, which takes about as long as saving it.
    pub fn new(model: &Model) -> Self {
        let parts = model.parts();
        let exports = [("xgboost", Format::XgboostUbjson), ("onnx", Format::Onnx)];
        let refusal = |(name, format)| Some((name, model.export(format).err()?.to_string()));
        let refused_formats = BTreeMap::from_iter(exports.into_iter().filter_map(refusal));
        let formats = ["boskage"].into_iter().chain(exports.map(|(name, _)| name));
        let gains = crate::importance(model);
        let input = |(field, gain): (&Field, &crate::FeatureImportance)| InputInfo {
            name: field.name.clone(),
            kind: match field.kind {
                _ if field.is_free_text() => "text",
                Kind::Number => "number",
                Kind::Timestamp { .. } => "date",
                Kind::Code | Kind::Category(_) => "category",
            },
            categories: match &field.kind {
                Kind::Category(all) if !field.is_free_text() => Some(all.len()),
                _ => None,
            },
            gain_share: gain.gain_share,
        };
        Self {
            origin: match parts.origin {
                Origin::Xgboost => "xgboost",
                Origin::Lightgbm => "lightgbm",
                _ => "boskage",
            },
            objective: model.objective().name(),
            labels: parts.columns.labels.clone(),
            log_label: parts.has_log_label(),
            classes: model.classes().map(|classes| classes.to_vec()),
            threshold: parts.threshold,
            rounds: model.rounds(),
            trees: model.trees().count(),
            inputs: model.schema().fields().iter().zip(&gains).map(input).collect(),
            settings: parts.settings.iter().cloned().collect(),
            held_out: parts.held_out.clone().map(|HeldOut { method, rows, scores }| HeldOutInfo {
                method,
                rows,
                scores: Scores(scores),
            }),
            intervals: parts.intervals.as_ref().map(Intervals::highest_level),
            drift: !parts.summaries.is_empty(),
            formats: formats.filter(|name| !refused_formats.contains_key(name)).collect(),
            refused_formats,
            recipe: Recipe::of(model),
            roles: roles(model),
        }
    }
}

fn roles(model: &Model) -> BTreeMap<&'static str, String> {
    let Roles { weight, offset, exposure, group, .. } = Roles::from(&model.parts().columns);
    let roles = [("weight", weight), ("offset", offset), ("exposure", exposure), ("group", group)];
    roles.into_iter().filter_map(|(role, column)| Some((role, column?))).collect()
}

impl Recipe {
    /// A model's recipe, unless it was imported or came from a bare `Trainer`.
    pub fn of(model: &Model) -> Option<Self> {
        let parts = Some(model.parts()).filter(|parts| !parts.recipe.is_empty())?;
        let fields = model.schema().fields();
        let mut options =
            Vec::from_iter(parts.columns.labels.iter().map(|name| ("label", name.clone())));
        options.extend(roles(model));
        let classes =
            parts.columns.classes.as_ref().filter(|_| model.objective().has_two_classes());
        options.extend(classes.and_then(|all| all.last()).map(|class| ("positive", class.clone())));
        let are_numbers = |field: &&Field| match &field.kind {
            _ if field.is_free_text() => false,
            Kind::Category(levels) => levels.iter().all(|level| level.parse::<f64>().is_ok()),
            other => *other == Kind::Code,
        };
        options
            .extend(fields.iter().filter(are_numbers).map(|own| ("categorical", own.name.clone())));
        let texts = fields.iter().filter(|field| field.is_free_text());
        options.extend(texts.map(|field| ("text", field.name.clone())));
        let mut markers =
            Vec::from_iter(fields.iter().flat_map(|own| own.notation.markers.added()));
        markers.sort();
        markers.dedup();
        options.extend(markers.into_iter().map(|marker| ("missing", marker.clone())));
        options.extend((parts.absent == Absent::Missing).then(|| ("absent", "missing".to_owned())));

        let given =
            parts.recipe.iter().filter(|(name, value)| name != "preset" || value != "boskage");
        let (parameters, others): (Vec<_>, Vec<_>) =
            given.cloned().partition(|(name, _)| ParamInfo::find(name).is_ok());
        options.extend(others.iter().map(|(name, value)| (name.as_str(), value.clone())));
        options.extend(parts.held_out.is_none().then(|| ("rounds", model.rounds().to_string())));
        let options = options.into_iter().map(|(name, value)| (name.to_owned(), Some(value)));
        let switch = parts.has_log_label().then(|| ("log_label".to_owned(), None));
        Some(Self { options: options.chain(switch).collect(), parameters })
    }
}
