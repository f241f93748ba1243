//! Keeps LightGBM's `f64` thresholds: beside the `f32` ones, or as ranks where those will not do.

use std::collections::BTreeMap;

use crate::inputs::{least_above, strict_threshold};
use crate::{Kind, ModelParts, Rule};

/// Thresholds that are fewer `f32` steps apart than this divide values that rounding would merge.
const CROWDED_STEPS: f64 = 32.0;

/// `exact` has the threshold of each numeric split in turn, and `ranges` each feature's `[low:high]`.
pub(super) fn keep(parts: &mut ModelParts, exact: &[f64], ranges: &[String]) {
    let mut exact = exact.iter().copied();
    let mut by_feature = BTreeMap::<u32, Vec<f64>>::new();
    let mut edges = Vec::new();
    for split in parts.splits() {
        let at_most = if let Rule::Below(_) = split.rule { exact.next() } else { None };
        let at_most = at_most.filter(|&at_most| {
            let is_number = parts.schema.fields()[split.feature as usize].kind == Kind::Number;
            is_number && strict_threshold(at_most).is_finite()
        });
        if let Some(at_most) = at_most {
            by_feature.entry(split.feature).or_default().push(at_most);
        }
        edges.push(at_most.map(least_above));
    }
    for own in by_feature.values_mut() {
        own.sort_unstable_by(f64::total_cmp);
        own.dedup();
    }
    let (crowded, others): (Vec<_>, _) = by_feature
        .into_iter()
        .partition(|(feature, own)| are_crowded(own, &ranges[*feature as usize]));
    parts.rank_features(crowded.iter().map(|(feature, _)| *feature), &edges);
    parts.exact_thresholds = others;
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
