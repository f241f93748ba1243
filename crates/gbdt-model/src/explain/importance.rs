//! How much the trees use each feature.

use serde::Serialize;

use crate::Model;

/// The splits on one feature, over all trees.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The feature's name.
    pub feature: String,
    /// How many splits there are: XGBoost's `weight`.
    pub splits: u64,
    /// How much they lowered the training loss.
    pub total_gain: f64,
    /// The sum of their nodes' covers.
    pub total_cover: f64,
}

impl Importance {
    /// The gain per split, or 0 with no splits: XGBoost's `gain`.
    pub fn mean_gain(&self) -> f64 {
        self.total_gain / self.splits.max(1) as f64
    }

    /// The cover per split, or 0 with no splits: XGBoost's `cover`.
    pub fn mean_cover(&self) -> f64 {
        self.total_cover / self.splits.max(1) as f64
    }
}

impl Model {
    /// The features that the trees use, each with its share of their gain, the largest first.
    pub fn gain_shares(&self) -> Vec<(String, f64)> {
        let mut used = self.importance();
        used.retain(|of| of.total_gain > 0.0);
        used.sort_by(|a, b| b.total_gain.total_cmp(&a.total_gain));
        let all: f64 = used.iter().map(|of| of.total_gain).sum();
        used.into_iter().map(|of| (of.feature, of.total_gain / all)).collect()
    }

    /// The importance of every feature, in the schema's order. A split on a derived feature
    /// counts for each of its inputs, which share its gain and cover.
    pub fn importance(&self) -> Vec<Importance> {
        let unused = |feature| Importance { feature, splits: 0, total_gain: 0.0, total_cover: 0.0 };
        let mut all: Vec<_> =
            self.schema().fields().iter().map(|f| unused(f.name.clone())).collect();
        let sources = self.parts().sources();
        for node in self.trees().flat_map(|tree| &tree.nodes) {
            let Some(split) = &node.split else { continue };
            for &(source, share) in &sources[split.feature as usize] {
                all[source].splits += 1;
                all[source].total_gain += f64::from(split.gain) * f64::from(share);
                all[source].total_cover += f64::from(node.cover) * f64::from(share);
            }
        }
        all
    }
}
