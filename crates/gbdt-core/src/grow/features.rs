//! Which features a node may use: column samples and constraints.

use std::collections::HashSet;

use boskage_tensor_core::Schema;
use boskage_tensor_core::random::Key;

use crate::device::FeatureSet;
use crate::params::Settings;
use crate::{Error, Monotone, Result};

/// Each feature's monotone direction.
pub(super) fn directions(settings: &Settings, schema: &Schema) -> Result<Vec<i8>> {
    let mut directions = vec![0; schema.len()];
    for (feature, direction) in &settings.monotone_constraints {
        let at = feature.find(schema)?;
        let field = &schema.fields()[at];
        if field.kind.is_categorical() && *direction != Monotone::Free {
            return Err(Error::BadParam {
                name: "monotone_constraints",
                value: format!("set on {:?}", field.name),
                expected: "a numeric feature, since categories have no order".to_owned(),
            });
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
        Ok(Self::new(features, members.collect()))
    }

    fn new(features: usize, members: Vec<u32>) -> Self {
        let set = FeatureSet::new(features, members.iter().copied());
        Self { features, members, set }
    }

    /// `share` of the members, rounded down, but at least one.
    pub(super) fn draw(&self, share: f64, key: Key) -> Self {
        let mut members = self.members.clone();
        draw(&mut members, share, key);
        Self::new(self.features, members)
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
        draw(buffer, share, key);
        FeatureSet::new(self.features, buffer.iter().copied())
    }
}

fn draw(members: &mut Vec<u32>, share: f64, key: Key) {
    let all = members.len();
    // The nudge keeps 0.29 of 100 from rounding down to 28.
    let wanted = ((share * all as f64 + 1e-9) as usize).max(1);
    if wanted < all {
        for at in 0..wanted {
            members.swap(at, at + key.below(at as u64, (all - at) as u64) as usize);
        }
        members.truncate(wanted);
    }
}
