//! A model's scores, and its features' importance.

use boskage_gbdt_core::task::Scores;
use boskage_pipeline::FeatureImportance;

use crate::Report;
use crate::figures::{number, percent, table};

impl Report for Scores {
    fn text(&self) -> String {
        let lines = self.0.iter().map(|(name, score)| [name.clone(), number(*score)]);
        table(&Vec::from_iter(lines), |column| column > 0)
    }
}

impl Report for Vec<FeatureImportance> {
    fn text(&self) -> String {
        let shap = self.iter().any(|of| of.shap.is_some()).then_some("mean |SHAP|");
        let heads = ["feature", "share", "total gain", "gain", "cover", "count"];
        let mut lines = vec![Vec::from_iter(heads.into_iter().chain(shap).map(String::from))];
        lines.extend(self.iter().map(|of| {
            let mut line = vec![of.feature.clone(), percent(of.gain_share)];
            line.extend([of.total_gain, of.gain, of.cover].map(number));
            line.push(of.count.to_string());
            line.extend(shap.map(|_| number(of.shap.unwrap_or(f64::NAN))));
            line
        }));
        table(&lines, |column| column > 0)
    }
}
