//! A model's list of derived features: where they lie, and how lists are joined and cut.

use std::ops::Range;

use boskage_tensor_core::cell::Cell;

use super::Derived;
use crate::{Field, Kind, ModelError, ModelParts, Schema, Tree};

impl ModelParts {
    /// How many of the features users give. The rest are derived.
    pub fn inputs(&self) -> usize {
        let derived = self.derived.iter().map(Derived::width).fold(0, usize::saturating_add);
        self.schema.len().saturating_sub(derived)
    }

    /// Each derivation, with the positions of its features.
    pub fn derived_features(&self) -> impl Iterator<Item = (&Derived, Range<usize>)> {
        self.derived.iter().scan(self.inputs(), |next, derived| {
            *next += derived.width();
            Some((derived, *next - derived.width()..*next))
        })
    }

    /// For each feature, the inputs that it stands for, each with its share of the credit.
    pub(crate) fn sources(&self) -> Vec<Vec<(usize, f32)>> {
        let mut all = Vec::from_iter((0..self.schema.len()).map(|feature| vec![(feature, 1.0)]));
        for (derived, features) in self.derived_features() {
            for (at, own) in all[features].iter_mut().enumerate() {
                let shares = derived.shares(at).into_iter();
                *own = shares.map(|(source, share)| (source as usize, share)).collect();
            }
        }
        all
    }

    /// Fills in a row's derived features, given its inputs as [`Derived::evaluate`] takes them.
    #[inline]
    pub(crate) fn derive<'a>(
        &'a self,
        value: impl Fn(usize) -> f32,
        original: impl Fn(usize) -> Option<Cell<'a>>,
        mut features: &mut [f32],
    ) {
        for derived in &self.derived {
            let own = features.split_off_mut(..derived.width()).expect("each has its place");
            derived.evaluate(self.schema.fields(), |at| [value(at)], |_, at| original(at), own, 1);
        }
    }

    pub(crate) fn derived_fault(&self) -> Option<String> {
        let (inputs, derived) = self.schema.fields().split_at(self.inputs());
        let invalid = self.derived.iter().position(|derived| !derived.is_valid(inputs));
        let fault = invalid.map(|at| format!("derived feature {at} does not suit the features"));
        let are_numbers = derived.iter().all(|field| field.kind == Kind::Number);
        fault.or_else(|| (!are_numbers).then(|| "a derived feature is not numeric".to_owned()))
    }

    /// Takes on those derived features of `member` that this model lacks, and returns the member's
    /// rounds with their features numbered as here.
    ///
    /// # Panics
    /// When the two differ in their inputs.
    pub fn adopt(&mut self, mut member: Self) -> Vec<Vec<Tree>> {
        let inputs = self.inputs();
        assert_eq!(inputs, member.inputs(), "the members of an ensemble have the same inputs");
        let mut fields = self.schema.fields().to_vec();
        let mut places = Vec::from_iter(0..inputs as u32);
        for (derived, features) in member.derived_features() {
            let known = self.derived_features().find(|(known, _)| *known == derived);
            let start = known.map_or(fields.len(), |(_, known)| known.start);
            places.extend((start..start + features.len()).map(|place| place as u32));
            if start == fields.len() {
                for field in &member.schema.fields()[features] {
                    fields.push(Self::derived_field(field.name.clone(), &fields));
                }
                self.derived.push(derived.clone());
                self.schema = Schema::new(fields.clone());
            }
        }
        member.splits_mut().for_each(|split| split.feature = places[split.feature as usize]);
        member.rounds
    }

    /// A derived feature of this name, followed by enough `'` to differ from the `others`.
    #[doc(hidden)]
    pub fn derived_field(mut name: String, others: &[Field]) -> Field {
        while others.iter().any(|field| field.name == name) {
            name.push('\'');
        }
        Field::new(name, Kind::Number)
    }

    /// Drops the derived features that no tree tests, and then the columns of free text that
    /// nothing reads, whose names it returns. The model predicts the same.
    pub fn prune(&mut self) -> Vec<String> {
        let inputs = self.inputs();
        self.drop_untested();
        let fields = &self.schema.fields()[..inputs];
        let read = self.used_features();
        let is_unused = |at: &u32| fields[*at as usize].is_free_text() && !read.contains(at);
        let unused = Vec::from_iter((0..inputs as u32).filter(is_unused));
        if unused.len() == inputs || self.positions.is_some() {
            return Vec::new();
        }
        let names = unused.iter().map(|&at| fields[at as usize].name.clone()).collect();
        self.remove_features(inputs, &unused);
        names
    }

    fn drop_untested(&mut self) {
        let (inputs, tested) = (self.inputs(), self.used_features());
        let (mut dropped, mut is_kept) = (Vec::new(), Vec::new());
        for (_, features) in self.derived_features() {
            let features = features.start as u32..features.end as u32;
            let is_tested = features.clone().any(|feature| tested.contains(&feature));
            dropped.extend(features.filter(|_| !is_tested));
            is_kept.push(is_tested);
        }
        let mut is_kept = is_kept.into_iter();
        self.derived.retain(|_| is_kept.next() == Some(true));
        self.remove_features(inputs, &dropped);
    }

    /// `features` ascend, and nothing uses them. The schema has so many `inputs`.
    fn remove_features(&mut self, inputs: usize, features: &[u32]) {
        let place = |feature: u32| Some(feature - features.binary_search(&feature).err()? as u32);
        let fields = self.schema.fields().iter().zip(0..).filter(|(_, at)| place(*at).is_some());
        self.schema = Schema::new(fields.map(|(field, _)| field.clone()).collect());
        self.renumber_features(inputs, place);
    }

    /// The same model with no derived features: a set of categories stands for each threshold on a
    /// target encoding.
    ///
    /// # Errors
    /// When a tree tests a derived feature for which no set can stand.
    pub(crate) fn without_derived(&self) -> Result<Self, ModelError> {
        let mut used = self.clone();
        used.drop_untested();
        let (inputs, derived) = used.schema.fields().split_at(used.inputs());
        let name = |source: u32| inputs[source as usize].name.as_str();
        let (mut crosses, mut others, mut encodings) = (Vec::new(), Vec::new(), Vec::new());
        for (own, features) in used.derived_features() {
            match own {
                Derived::TargetEncoding(encoding) if own.fits_xgboost(inputs) => {
                    encodings.extend((0..features.len()).map(|at| (encoding.clone(), at)));
                }
                Derived::TargetEncoding(encoding) if encoding.sources.len() > 1 => {
                    crosses.push(Vec::from_iter(own.sources().into_iter().map(name)).join(" × "));
                }
                _ => others.push(derived[features.start - inputs.len()].name.clone()),
            }
        }
        if !others.is_empty() {
            return Err(ModelError::Derived { features: [others, crosses].concat() });
        } else if !crosses.is_empty() {
            return Err(ModelError::Crossed { crosses });
        }
        let (schema, first_derived) = (Schema::new(inputs.to_vec()), inputs.len());
        let mut parts = Self { schema, derived: Vec::new(), ..used };
        for split in parts.splits_mut() {
            if let Some(at) = (split.feature as usize).checked_sub(first_derived) {
                *split = encodings[at].0.as_set(encodings[at].1, split);
            }
        }
        Ok(parts)
    }
}
