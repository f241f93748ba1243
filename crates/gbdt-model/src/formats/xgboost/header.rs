//! XGBoost's file as XGBoost itself would write it, for a front end that stands in for XGBoost.
//!
//! [`Model::export`] suits every release, at the price of folding intercepts into trees.

use std::collections::BTreeMap;

use super::document::{Document, NumberList};
use super::value::{Value, number_list, object, text};
use super::{export, import, objective};
use crate::formats::without_preamble;
use crate::{Format, Model, ModelError, Objective};

/// What XGBoost's file says of a model, and a [`Model`] does not keep in that form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct XgboostHeader {
    /// The user's notes, and `best_iteration` and `best_score`.
    pub attributes: BTreeMap<String, String>,
    /// A name for each column. If there are none, the model's own are written.
    pub feature_names: Vec<String>,
    /// A type for each column, such as `int`. If there are none, the model's own are written.
    pub feature_types: Vec<String>,
    /// Whether the objective is `multi:softmax`, and not `multi:softprob`.
    pub predicts_class: bool,
    /// The first prediction of each output. It is written in place of the model's intercepts.
    pub base_score: Vec<f32>,
}

impl Model {
    /// The `base_score` of each output that comes nearest to its intercept and label origin.
    pub fn xgboost_base_score(&self) -> Vec<f32> {
        let parts = self.parts();
        let score = |(output, &intercept): (usize, &f32)| {
            let origin = parts.label_origins.get(output).copied().unwrap_or(0.0);
            objective::base_score(parts.link, (origin + f64::from(intercept)) as f32)
        };
        parts.intercepts.iter().enumerate().map(score).collect()
    }

    /// Reads XGBoost's JSON or UBJSON, with its header.
    ///
    /// # Errors
    /// As [`Model::from_bytes`], and when the bytes are a model in another format.
    pub fn from_xgboost(bytes: &[u8]) -> Result<(Self, XgboostHeader), ModelError> {
        let bytes = without_preamble(bytes);
        if !bytes.starts_with(b"{") {
            Self::from_bytes(bytes)?;
            return Err(ModelError::UnknownFormat { hint: " of XGBoost's; convert it first" });
        }
        let document = Document::parse(bytes)?;
        let mut header = XgboostHeader::default();
        if let Some(learner) = &document.learner {
            let NumberList(base_score) = learner.learner_model_param.require("base_score")?;
            header = XgboostHeader {
                attributes: learner.attributes.0.clone().into_iter().collect(),
                feature_names: learner.feature_names.clone(),
                feature_types: learner.feature_types.clone(),
                predicts_class: learner.objective.name == "multi:softmax",
                base_score,
            };
        }
        let model = Self::new(import::parts_of(document)?)?;
        header.base_score.resize(model.outputs(), header.base_score[0]);
        Ok((model, header))
    }

    /// The model's trees under this header, as UBJSON unless `format` is XGBoost's JSON. Different
    /// values of `base_score` need XGBoost 3.1 or later.
    ///
    /// # Errors
    /// As [`Model::export`], and when a list in the header has the wrong length.
    pub fn to_xgboost(
        &self,
        header: &XgboostHeader,
        format: Format,
    ) -> Result<Vec<u8>, ModelError> {
        let XgboostHeader { attributes, feature_names, feature_types, base_score, .. } = header;
        let lists = [("feature_names", feature_names), ("feature_types", feature_types)];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        if base_score.len() != self.outputs() {
            let reason = format!("base_score needs a value for each of {} outputs", self.outputs());
            return Err(ModelError::Inconsistent { reason });
        } else if let Some((key, _)) = lists.clone().find(|(_, list)| list.len() != self.width()) {
            let reason = format!("{key} needs {} entries", self.width());
            return Err(ModelError::Inconsistent { reason });
        }

        // With no intercepts, the export leaves the trees as they are.
        let mut trees = self.parts().without_derived()?;
        trees.intercepts.fill(0.0);
        trees.label_origins.clear();
        let mut document = export(&Self::new(trees)?)?;

        let learner = entry(&mut document, "learner");
        let attributes = attributes.iter().map(|(name, value)| (name.clone(), text(value)));
        *entry(learner, "attributes") = object(attributes);
        for (key, list) in lists {
            *entry(learner, key) = Value::List(list.iter().map(text).collect());
        }
        let are_alike = base_score.iter().all(|&score| score == base_score[0]);
        *entry(entry(learner, "learner_model_param"), "base_score") =
            if are_alike { text(base_score[0]) } else { number_list(base_score) };
        if header.predicts_class && matches!(self.objective(), Objective::Softmax { .. }) {
            *entry(entry(learner, "objective"), "name") = text("multi:softmax");
        }
        Ok(if format == Format::XgboostJson { document.to_json() } else { document.to_ubjson() })
    }
}

fn entry<'v>(object: &'v mut Value, key: &str) -> &'v mut Value {
    let Value::Object(entries) = object else { unreachable!("{key} is not in an object") };
    entries.get_mut(key).expect("the export writes every key")
}
