//! How much a model relies on each feature.

use boskage_gbdt_core::Model;
use serde::Serialize;

use super::Scoring;
use crate::{Error, ErrorKind, Result};

/// One feature's importance. The measures mean what XGBoost's `importance_type` does.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FeatureImportance {
    /// The feature's name.
    pub feature: String,
    /// The total loss reduction of its splits.
    pub total_gain: f64,
    /// The same, averaged over its splits.
    pub gain: f64,
    /// The total hessian of the rows that reached its splits.
    pub total_cover: f64,
    /// The same, averaged over its splits.
    pub cover: f64,
    /// The number of its splits.
    pub count: u64,
    /// Its mean absolute SHAP value, if rows were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shap: Option<f64>,
    /// Its share of all features' `total_gain`.
    #[serde(skip)]
    pub gain_share: f64,
}

/// Each feature's importance by the trees alone, in the order of the model's features.
pub fn importance(model: &Model) -> Vec<FeatureImportance> {
    let features = model.importance();
    let all_gain = features.iter().map(|of| of.total_gain).sum::<f64>().max(f64::MIN_POSITIVE);
    let features = features.into_iter().map(|of| FeatureImportance {
        total_gain: of.total_gain,
        gain: of.mean_gain(),
        total_cover: of.total_cover,
        cover: of.mean_cover(),
        count: of.splits,
        shap: None,
        gain_share: of.total_gain / all_gain,
        feature: of.feature,
    });
    features.collect()
}

impl Scoring<'_> {
    /// As [`importance`], with each feature's mean absolute SHAP value over the rows.
    ///
    /// # Errors
    /// As [`shap`](Self::shap), and when there are no rows.
    pub fn importance(self) -> Result<Vec<FeatureImportance>> {
        let mut features = importance(&self.model);
        let mut totals = vec![0.0; features.len()];
        let mut count = 0.0;
        let width = totals.len() * self.model.outputs();
        self.score(
            width,
            |scorer, rows| scorer.mean_abs_shap(rows),
            |rows, means| {
                let rows = rows.len() as f64;
                totals.iter_mut().zip(means).for_each(|(total, mean)| *total += mean * rows);
                count += rows;
                Ok(())
            },
        )?;
        if count == 0.0 {
            return Err(Error::new(ErrorKind::Data, "the data has no rows to take a mean over"));
        }
        features.iter_mut().zip(totals).for_each(|(of, total)| of.shap = Some(total / count));
        Ok(features)
    }
}
