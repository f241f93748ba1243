//! The settings that a model records, and those that it passes on when it is continued.

use boskage_tensor_core::Schema;

use super::{FeatureRef, Monotone, Settings};
use crate::model::Positions;
use crate::{Model, Result};

/// The parameters that a continued model keeps unless they are given anew.
pub(crate) const INHERITED: [&str; 3] =
    ["monotone_constraints", "interaction_constraints", "ignored_features"];

/// The parameters of the loss, which it keeps too as long as the objective stays the same.
const OF_THE_LOSS: [&str; 8] = [
    "scale_pos_weight",
    "lambdarank_bias_norm",
    "lambdarank_normalization",
    "lambdarank_num_pair_per_sample",
    "lambdarank_pair_method",
    "lambdarank_score_normalization",
    "lambdarank_unbiased",
    "ndcg_exp_gain",
];

/// The model holds these in its objective already.
const OF_THE_OBJECTIVE: [&str; 7] = [
    "objective",
    "num_class",
    "huber_slope",
    "quantile_alpha",
    "tweedie_variance_power",
    "aft_loss_distribution",
    "aft_loss_distribution_scale",
];

impl Settings {
    /// What a model records: each setting that shapes it and differs from XGBoost's default.
    /// Features go by name.
    pub(crate) fn record(&self, schema: &Schema) -> Result<Vec<(String, String)>> {
        let mut settings = self.clone();
        settings.ignored_features.sort_by_cached_key(|feature| feature.find(schema).ok());
        for feature in settings.features_mut() {
            *feature = schema.fields()[feature.find(schema)?].name.as_str().into();
        }
        settings.ignored_features.dedup();
        settings.monotone_constraints.retain(|(_, way)| *way != Monotone::Free);
        let defaults = Self::xgboost();
        let shaping = Self::TABLE.iter().filter(|info| info.shapes_model).map(|info| info.name);
        let recorded = shaping.filter(|name| !OF_THE_OBJECTIVE.contains(name));
        let changed = recorded.filter(|name| settings.get(name) != defaults.get(name));
        Ok(changed.filter_map(|name| Some((name.to_owned(), settings.get(name)?))).collect())
    }

    /// Takes the settings of `model`'s loss, unless they are given.
    pub(crate) fn inherit_loss(&mut self, model: &Model) -> Result<()> {
        for (name, text) in &model.parts().settings {
            let known = OF_THE_LOSS.into_iter().find(|known| known == name);
            if let Some(name) = known.filter(|name| !self.is_given(name)) {
                self.set(name, text)?;
            }
        }
        Ok(())
    }

    /// Takes the constraints that `model` was trained under, unless they are given. `schema` is the
    /// continued model's, in which a feature that had no name may have got one.
    pub(crate) fn inherit(&mut self, model: &Model, schema: &Schema) -> Result<()> {
        let mut recorded = Self::xgboost();
        for (name, text) in &model.parts().settings {
            if let Some(name) = INHERITED.into_iter().find(|inherited| inherited == name) {
                recorded.set(name, text)?;
            }
        }
        for feature in recorded.features_mut().filter(|feature| feature.find(schema).is_err()) {
            if let Ok(position) = feature.find(&model.parts().schema) {
                *feature = position.into();
            }
        }
        // A model of wide sparse rows has only the features that its trees use.
        recorded.retain_features(|feature| feature.find(schema).is_ok());
        if !self.is_given("monotone_constraints") {
            self.monotone_constraints = recorded.monotone_constraints;
        }
        if !self.is_given("interaction_constraints") {
            self.interaction_constraints = recorded.interaction_constraints;
        }
        if !self.is_given("ignored_features") {
            self.ignored_features.append(&mut recorded.ignored_features);
        }
        Ok(())
    }

    /// Turns the column numbers of a very wide matrix into positions among its occupied columns.
    /// An empty column is no feature, so what is said of it goes.
    pub(crate) fn renumber(&mut self, positions: &Positions) {
        let column_of = |feature: &FeatureRef| {
            let column = match feature {
                FeatureRef::Position(column) => *column,
                FeatureRef::Name(text) | FeatureRef::Typed(text) => text.parse().ok()?,
            };
            (column < positions.width).then_some(column as u32)
        };
        self.retain_features(|feature| {
            column_of(feature).is_none_or(|column| positions.input_of(column).is_some())
        });
        for feature in self.features_mut() {
            if let Some(input) = column_of(feature).and_then(|column| positions.input_of(column)) {
                *feature = (input as usize).into();
            }
        }
    }

    fn retain_features(&mut self, is_kept: impl Fn(&FeatureRef) -> bool) {
        self.monotone_constraints.retain(|(feature, _)| is_kept(feature));
        self.interaction_constraints.iter_mut().for_each(|group| group.retain(&is_kept));
        self.ignored_features.retain(&is_kept);
        self.feature_weights.retain(|(feature, _)| is_kept(feature));
    }

    /// Call this after [`record`](Self::record), because the model does use these features.
    pub(crate) fn ignore_replaced_features(&mut self) {
        self.ignored_features.extend(self.replaced_features.drain(..).map(FeatureRef::from));
    }

    fn features_mut(&mut self) -> impl Iterator<Item = &mut FeatureRef> {
        let monotone = self.monotone_constraints.iter_mut().map(|(feature, _)| feature);
        let grouped = self.interaction_constraints.iter_mut().flatten();
        let weighted = self.feature_weights.iter_mut().map(|(feature, _)| feature);
        monotone.chain(grouped).chain(weighted).chain(&mut self.ignored_features)
    }
}
