//! LightGBM compares in `f64`, and our trees in `f32`.
//!
//! An imported model has the `f32` thresholds that send every `f32` where LightGBM does, and
//! remembers the `f64` ones. For values in `f64`, a column is coded by its rank among those.

use std::collections::BTreeMap;

use crate::{Coding, Kind, LIGHTGBM_ZERO, Model, ModelParts, Rule, Schema, Split};

impl Model {
    /// The model whose schema has a file read without rounding, and scored exactly.
    ///
    /// Only a LightGBM model changes: each numeric input is coded by its rank among the `f64`
    /// thresholds. Arrays, tables and rows that hold `f64` are scored this way by themselves.
    pub fn for_f64_input(&self) -> &Self {
        if self.parts().exact_thresholds.is_empty() {
            return self;
        }
        self.0.for_f64_input.get_or_init(|| Self::unchecked(self.parts().with_ranks()))
    }

    /// The model to use for `f32` values that were rounded from decimal text or from `f64`.
    ///
    /// Only a LightGBM model changes. LightGBM compares in `f64`, where 2.45 is below a threshold
    /// of 2.4500000001 although the nearest `f32` is above it. The returned model takes that `f32`
    /// for 2.45, and so for every decimal of up to seven digits.
    #[must_use]
    pub fn for_decimal_input(&self) -> Self {
        let given = self.parts();
        if given.exact_thresholds.is_empty() {
            return self.clone();
        }
        let mut parts = ModelParts { exact_thresholds: Vec::new(), ..given.clone() };
        for split in parts.splits_mut() {
            if let Rule::Below(threshold) = &mut split.rule
                && let Some(exact) = given.exact_threshold(split.feature, *threshold)
            {
                *threshold = decimal_threshold(exact);
            }
        }
        Self::unchecked(parts)
    }
}

impl ModelParts {
    /// LightGBM's threshold for one of ours. Trees that we added later have none.
    fn exact_threshold(&self, feature: u32, threshold: f32) -> Option<f64> {
        let at = self.exact_thresholds.binary_search_by_key(&feature, |(feature, _)| *feature);
        let own = &self.exact_thresholds[at.ok()?].1;
        let at = own.binary_search_by(|&exact| strict_threshold(exact).total_cmp(&threshold));
        Some(own[at.ok()?])
    }

    /// The same model, in which the features with exact thresholds are coded by rank.
    fn with_ranks(&self) -> Self {
        let edge = |split: &Split| match split.rule {
            Rule::Below(threshold) if threshold.is_finite() => {
                let exact = self.exact_threshold(split.feature, threshold);
                Some(exact.map_or_else(|| least_rounding_to(threshold), least_above))
            }
            _ => None,
        };
        let features = self.exact_thresholds.iter().map(|(feature, _)| *feature);
        let plain = features.filter(|&feature| {
            let field = &self.schema.fields()[feature as usize];
            field.kind == Kind::Number && field.only_rounds()
        });
        let splits = self.splits();
        let mut parts = Self { exact_thresholds: Vec::new(), ..self.clone() };
        parts.rank_features(plain, &Vec::from_iter(splits.map(edge)));
        parts
    }

    /// Codes these features by their rank among their splits' edges. `edges` has, for each split of
    /// the model in turn, the least value that goes right, or `None` if the split is to stay.
    pub(crate) fn rank_features(
        &mut self,
        features: impl Iterator<Item = u32>,
        edges: &[Option<f64>],
    ) {
        let mut ranked = BTreeMap::from_iter(features.map(|feature| (feature, Vec::new())));
        for (split, &edge) in self.splits_mut().zip(edges) {
            if let Some(own) = ranked.get_mut(&split.feature) {
                own.extend(edge);
            }
        }
        for own in ranked.values_mut() {
            own.sort_unstable_by(f64::total_cmp);
            own.dedup();
        }
        for (split, &edge) in self.splits_mut().zip(edges) {
            if let Some((own, edge)) = ranked.get(&split.feature).zip(edge) {
                split.rule = Rule::Below(own.partition_point(|&other| other <= edge) as f32);
            }
        }

        let mut fields = self.schema.fields().to_vec();
        for (feature, own) in ranked {
            let field = &mut fields[feature as usize];
            field.coding = Coding::Ranks(own.into());
            // The splits no longer see the zeros, so the column's rule must.
            if let Ok(at) = self.zero_is_missing.binary_search(&feature) {
                self.zero_is_missing.remove(at);
                field.notation.markers.add("0".to_owned());
            }
        }
        self.schema = Schema::new(fields);
    }

    pub(crate) fn exact_thresholds_fault(&self) -> Option<String> {
        let are_valid = |(feature, own): &(u32, Vec<f64>)| {
            (*feature as usize) < self.inputs()
                && !own.is_empty()
                && own.iter().all(|&exact| strict_threshold(exact).is_finite())
                && own.is_sorted_by(|&a, &b| strict_threshold(a) < strict_threshold(b))
        };
        let all = &self.exact_thresholds;
        let is_valid = all.is_sorted_by(|a, b| a.0 < b.0) && all.iter().all(are_valid);
        (!is_valid).then(|| "its exact thresholds are out of order".to_owned())
    }
}

/// The least `f64` that LightGBM does not find `<= at_most`.
pub(crate) fn least_above(at_most: f64) -> f64 {
    if is_near_zero(at_most) { strict_threshold(at_most).into() } else { at_most.next_up() }
}

fn least_rounding_to(value: f32) -> f64 {
    let halfway = f64::from(value.next_down()).midpoint(value.into()).max(f64::MIN);
    if halfway as f32 == value { halfway } else { halfway.next_up() }
}

/// The `t` for which `x < t` holds for just the `f32` values that LightGBM finds `<= at_most`.
pub(crate) fn strict_threshold(at_most: f64) -> f32 {
    let nearest = at_most as f32;
    if is_near_zero(at_most) {
        if at_most < 0.0 { -LIGHTGBM_ZERO } else { LIGHTGBM_ZERO.next_up() }
    } else if f64::from(nearest) > at_most {
        nearest
    } else {
        nearest.next_up()
    }
}

fn is_near_zero(value: f64) -> bool {
    (value as f32).abs() <= LIGHTGBM_ZERO
}

/// As [`strict_threshold`], where the `f32` nearest to `at_most` stands for a decimal of seven digits.
fn decimal_threshold(at_most: f64) -> f32 {
    let nearest = at_most as f32;
    match short_decimal(nearest).filter(|_| !is_near_zero(at_most)) {
        Some(decimal) if decimal <= at_most => nearest.next_up(),
        Some(_) => nearest,
        None => strict_threshold(at_most),
    }
}

/// The decimal of seven digits that rounds to this value, if there is one.
pub(crate) fn short_decimal(value: f32) -> Option<f64> {
    format!("{value:.6e}").parse().ok().filter(|&decimal: &f64| decimal as f32 == value)
}
