//! LightGBM compares in `f64`, and our trees in `f32`.
//!
//! An imported model has the `f32` thresholds that send every `f32` where LightGBM does, and
//! remembers the `f64` ones. For values in `f64`, a column is coded by its rank among those.

use boskage_tensor_core::Schema;
use boskage_tensor_core::cell::Coding;

use crate::{LIGHTGBM_ZERO, Model, ModelParts, Rule};

impl Model {
    /// The model whose schema has a file read without rounding, and scored exactly.
    ///
    /// Only a LightGBM model changes: each numeric input is coded by its rank among the `f64`
    /// thresholds. Arrays, tables and rows that hold `f64` are scored this way by themselves.
    pub fn for_f64_input(&self) -> &Self {
        if self.parts().exact_thresholds.is_empty() {
            return self;
        }
        self.0.for_f64_input.get_or_init(|| {
            let mut parts = self.parts().clone();
            let exact = std::mem::take(&mut parts.exact_thresholds);
            let own = |feature: u32| {
                let found = exact.binary_search_by_key(&feature, |(feature, _)| *feature);
                found.map_or(&[][..], |at| &exact[at].1)
            };
            for split in parts.splits_mut() {
                let Rule::Below(threshold) = &mut split.rule else { continue };
                let own = own(split.feature);
                if !own.is_empty() && threshold.is_finite() {
                    let below = own.partition_point(|&exact| strict_threshold(exact) < *threshold);
                    *threshold = rank_threshold(below);
                }
            }
            parts.rank_features(exact.iter().map(|(feature, own)| (*feature, &own[..])));
            Self::unchecked(parts)
        })
    }

    /// The model to use for `f32` values that were rounded from decimal text or from `f64`.
    ///
    /// Only a LightGBM model changes. LightGBM compares in `f64`, where 2.45 is below a threshold
    /// of 2.4500000001 although the nearest `f32` is above it. The returned model takes that `f32`
    /// for 2.45, and so for every decimal of up to seven digits.
    #[must_use]
    pub fn for_decimal_input(&self) -> Self {
        let exact = &self.parts().exact_thresholds;
        if exact.is_empty() {
            return self.clone();
        }
        let mut parts = ModelParts { exact_thresholds: Vec::new(), ..self.parts().clone() };
        for split in parts.splits_mut() {
            let Rule::Below(threshold) = &mut split.rule else { continue };
            let Ok(at) = exact.binary_search_by_key(&split.feature, |(feature, _)| *feature) else {
                continue;
            };
            let own = &exact[at].1;
            if let Ok(at) = own.binary_search_by(|&t| strict_threshold(t).total_cmp(threshold)) {
                *threshold = decimal_threshold(own[at]);
            }
        }
        Self::unchecked(parts)
    }
}

impl ModelParts {
    /// Codes each feature by how many of its ascending thresholds a value exceeds.
    pub(crate) fn rank_features<'a>(&mut self, thresholds: impl Iterator<Item = (u32, &'a [f64])>) {
        let least_above = |&at_most: &f64| {
            if is_near_zero(at_most) { strict_threshold(at_most).into() } else { at_most.next_up() }
        };
        let mut fields = self.schema.fields().to_vec();
        for (feature, own) in thresholds {
            let field = &mut fields[feature as usize];
            field.coding = Coding::Ranks(own.iter().map(least_above).collect());
            // The splits no longer see the zeros, so the column's rule must.
            if let Ok(at) = self.zero_is_missing.binary_search(&feature) {
                self.zero_is_missing.remove(at);
                field.notation.markers.add("0".to_owned());
            }
        }
        self.schema = Schema::new(fields);
    }

    pub(crate) fn exact_thresholds_fault(&self) -> Option<String> {
        let are_sound = |(feature, own): &(u32, Vec<f64>)| {
            (*feature as usize) < self.inputs()
                && !own.is_empty()
                && own.iter().all(|&exact| strict_threshold(exact).is_finite())
                && own.is_sorted_by(|&a, &b| strict_threshold(a) < strict_threshold(b))
        };
        let all = &self.exact_thresholds;
        let is_sound = all.is_sorted_by(|a, b| a.0 < b.0) && all.iter().all(are_sound);
        (!is_sound).then(|| "its exact thresholds are out of order".to_owned())
    }
}

/// The threshold on ranks that stands for the exact threshold at this position.
pub(crate) fn rank_threshold(position: usize) -> f32 {
    (position + 1) as f32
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
