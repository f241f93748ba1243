//! Keeps LightGBM's `f64` thresholds: beside the `f32` ones, or as ranks where those will not do.

use std::collections::{BTreeMap, BTreeSet};

use crate::inputs::{rank_threshold, strict_threshold};
use crate::{Kind, ModelParts, Rule};

/// Thresholds that are fewer `f32` steps apart than this divide values that rounding would merge.
const CROWDED_STEPS: f64 = 32.0;

/// `exact` has the threshold of each numeric split in turn, and `ranges` each feature's `[low:high]`.
pub(super) fn keep(parts: &mut ModelParts, exact: &[f64], ranges: &[String]) {
    let is_numeric = |rule: &Rule| matches!(rule, Rule::Below(_));
    let splits = parts.rounds.iter().flatten().flat_map(|tree| tree.splits());
    let mut by_feature = BTreeMap::<u32, Vec<f64>>::new();
    for (split, &at_most) in splits.filter(|split| is_numeric(&split.rule)).zip(exact) {
        let is_number = parts.schema.fields()[split.feature as usize].kind == Kind::Number;
        if is_number && strict_threshold(at_most).is_finite() {
            by_feature.entry(split.feature).or_default().push(at_most);
        }
    }
    let mut ranked = BTreeSet::new();
    for (&feature, own) in &mut by_feature {
        own.sort_unstable_by(f64::total_cmp);
        own.dedup();
        ranked.extend(are_crowded(own, &ranges[feature as usize]).then_some(feature));
    }

    for (split, &at_most) in parts.splits_mut().filter(|split| is_numeric(&split.rule)).zip(exact) {
        if ranked.contains(&split.feature) && strict_threshold(at_most).is_finite() {
            let position = by_feature[&split.feature].partition_point(|&other| other < at_most);
            split.rule = Rule::Below(rank_threshold(position));
        }
    }
    parts.rank_features(ranked.iter().map(|feature| (*feature, &by_feature[feature][..])));
    by_feature.retain(|feature, _| !ranked.contains(feature));
    parts.exact_thresholds = by_feature.into_iter().collect();
}

/// Whether any threshold is close to the next, or to an end of the training values.
fn are_crowded(thresholds: &[f64], range: &str) -> bool {
    let are_close = |a: f64, b: f64| {
        let nearest = (a as f32).abs();
        (a - b).abs() < CROWDED_STEPS * f64::from(nearest.next_up() - nearest)
    };
    let are_alike = |a: f64, b: f64| strict_threshold(a) == strict_threshold(b);
    let mut ends = range.trim_matches(['[', ']']).split(':').filter_map(|end| end.parse().ok());
    thresholds.windows(2).any(|pair| are_close(pair[0], pair[1]) || are_alike(pair[0], pair[1]))
        || ends.any(|end| thresholds.iter().any(|&threshold| are_close(threshold, end)))
}
