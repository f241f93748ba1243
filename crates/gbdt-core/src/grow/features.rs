//! Which features a node may use: column samples and constraints.

use std::collections::HashSet;
use std::sync::Arc;

use boskage_tensor_core::Schema;
use boskage_tensor_core::math::ln;
use boskage_tensor_core::random::Key;

use crate::device::FeatureSet;
use crate::params::Settings;
use crate::{Error, Monotone, Result};

/// Stands for a feature weight of 0, far below any other `f32`.
const LEAST_RATE: f64 = 1e-100;

/// Each feature's monotone direction.
pub(super) fn directions(settings: &Settings, schema: &Schema) -> Result<Vec<i8>> {
    let mut directions = vec![0; schema.len()];
    for (feature, direction) in &settings.monotone_constraints {
        let at = feature.find(schema)?;
        let field = &schema.fields()[at];
        if field.kind.is_categorical() && *direction != Monotone::Free {
            let expected = "a numeric feature, since categories have no order";
            let value = format!("set on {:?}", field.name);
            return Err(Error::bad_param("monotone_constraints", value, expected));
        }
        directions[at] = *direction as i8;
    }
    Ok(directions)
}

/// The groups of features that may share a path.
pub(super) struct Interactions(Vec<FeatureSet>);

impl Interactions {
    pub(super) fn new(settings: &Settings, schema: &Schema) -> Result<Self> {
        let group = |members: &Vec<_>| {
            let positions =
                members.iter().map(|m| crate::FeatureRef::find(m, schema).map(|at| at as u32));
            Ok(FeatureSet::new(schema.len(), positions.collect::<Result<Vec<_>>>()?))
        };
        settings.interaction_constraints.iter().map(group).collect::<Result<_>>().map(Self)
    }

    pub(super) fn is_free(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of `selection` that are on `path`, or in a group that holds the whole path.
    pub(super) fn narrow(&self, selection: &FeatureSample, path: &[u32]) -> FeatureSet {
        if path.is_empty() {
            return selection.set.clone();
        }
        let holds_path = |group: &&FeatureSet| path.iter().all(|&feature| group.contains(feature));
        let on_path = FeatureSet::new(selection.features, path.iter().copied());
        self.0.iter().filter(holds_path).fold(on_path, |all, group| all | group) & &selection.set
    }
}

/// Some features, both as a list to draw from and as a set to hand to a device.
pub(super) struct FeatureSample {
    features: usize,
    members: Vec<u32>,
    /// By feature, unless all are equally likely to be drawn.
    weights: Option<Arc<[f32]>>,
    pub(super) set: FeatureSet,
}

impl FeatureSample {
    /// All but the ignored features.
    pub(super) fn usable(settings: &Settings, schema: &Schema) -> Result<Self> {
        let ignored = settings.ignored_features.iter().map(|feature| feature.find(schema));
        let ignored = ignored.collect::<Result<HashSet<_>>>()?;
        let features = schema.len();
        let members =
            (0..features as u32).filter(|&feature| !ignored.contains(&(feature as usize)));
        Ok(Self::new(features, members.collect(), weights(settings, schema)?))
    }

    fn new(features: usize, members: Vec<u32>, weights: Option<Arc<[f32]>>) -> Self {
        let set = FeatureSet::new(features, members.iter().copied());
        Self { features, members, weights, set }
    }

    /// `share` of the members, rounded down, but at least one.
    pub(super) fn draw(&self, share: f64, key: Key) -> Self {
        let mut members = self.members.clone();
        draw(&mut members, self.weights.as_deref(), share, key);
        Self::new(self.features, members, self.weights.clone())
    }

    /// [`draw`](Self::draw) from the members that are `allowed`.
    pub(super) fn draw_among(
        &self,
        allowed: &FeatureSet,
        share: f64,
        key: Key,
        buffer: &mut Vec<u32>,
    ) -> FeatureSet {
        if share >= 1.0 {
            return self.set.clone() & allowed;
        }
        buffer.clone_from(&self.members);
        buffer.retain(|&member| allowed.contains(member));
        draw(buffer, self.weights.as_deref(), share, key);
        FeatureSet::new(self.features, buffer.iter().copied())
    }
}

fn weights(settings: &Settings, schema: &Schema) -> Result<Option<Arc<[f32]>>> {
    if settings.feature_weights.is_empty() {
        return Ok(None);
    }
    let mut weights = vec![1.0; schema.len()];
    for (feature, weight) in &settings.feature_weights {
        if !(0.0..f32::INFINITY).contains(weight) {
            return Err(Error::bad_param("feature_weights", weight, "finite numbers from 0"));
        }
        weights[feature.find(schema)?] = *weight;
    }
    Ok(Some(weights.into()))
}

/// Samples without replacement.
fn draw(members: &mut Vec<u32>, weights: Option<&[f32]>, share: f64, key: Key) {
    let all = members.len();
    // The nudge keeps 0.29 of 100 from rounding down to 28.
    let wanted = ((share * all as f64 + 1e-9) as usize).max(1);
    if wanted >= all {
        return;
    }
    if let Some(weights) = weights {
        // Each feature waits an exponential time at the rate of its weight, and the first are taken
        // (Efraimidis and Spirakis, 2006). Those of weight 0 come last, in random order.
        members.sort_by_cached_key(|&feature| {
            let rate = f64::from(weights[feature as usize]).max(LEAST_RATE);
            let wait = ln(1.0 - key.unit(feature.into())).abs() / rate;
            wait.to_bits()
        });
    } else {
        for at in 0..wanted {
            members.swap(at, at + key.below(at as u64, (all - at) as u64) as usize);
        }
    }
    members.truncate(wanted);
}
