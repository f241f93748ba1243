//! Matching a user's table to a model's features, by the rules of the library that trained it.

use std::collections::{HashMap, HashSet};

use boskage_tensor_core::{Aligned, Field, Kind, Levels, Schema, Table};

use crate::parts::DecimalShift;
use crate::{Model, ModelError, Origin, Rule};

impl Model {
    /// Whether the features have names, and not just the numbers `0`, `1` and so on.
    pub fn has_feature_names(&self) -> bool {
        let mut fields = self.schema().fields().iter().enumerate();
        fields.any(|(position, field)| field.name.parse() != Ok(position))
    }

    /// The model's schema, with each feature named as this header names it.
    ///
    /// That differs from [`Model::schema`] in two cases. Features with no names take the header's
    /// in order, if it has as many. And LightGBM wrote `_` for each space in a name.
    pub fn schema_for(&self, header: &[impl AsRef<str>]) -> Schema {
        let header: Vec<&str> = header.iter().map(AsRef::as_ref).collect();
        let present: HashSet<&str> = header.iter().copied().collect();
        let mut fields = self.schema().fields().to_vec();
        let is_absent = |field: &Field| !present.contains(field.name.as_str());
        if !self.has_feature_names() {
            if header.len() == fields.len() && fields.iter().any(is_absent) {
                fields.iter_mut().zip(header).for_each(|(field, name)| field.name = name.into());
            }
        } else if self.parts().origin == Origin::Lightgbm {
            let spelt: HashMap<String, &str> =
                header.into_iter().map(|name| (name.replace(' ', "_"), name)).collect();
            for field in fields.iter_mut().filter(|field| is_absent(field)) {
                if let Some(&name) = spelt.get(&field.name) {
                    field.name = name.into();
                }
            }
        }
        Schema::new(fields)
    }

    /// The columns that hold categories which training never saw, each with its count of such cells.
    ///
    /// # Errors
    /// When the table lacks a feature, or holds it as another kind.
    pub fn unseen_categories(&self, table: &Table) -> Result<Vec<(String, usize)>, ModelError> {
        let unseen = table.align(&self.schema_of(table))?.unseen;
        Ok(unseen.into_iter().map(|found| (found.column, found.cells)).collect())
    }

    /// The model to use for values that were read from decimal text or narrowed from `f64`.
    ///
    /// Only a LightGBM model changes. LightGBM compares in `f64`, where 2.45 is below a threshold
    /// of 2.4500000001 although the nearest `f32` is above it. The returned model takes that `f32`
    /// for 2.45, and so for every decimal of up to seven digits.
    #[must_use]
    pub fn for_decimal_input(&self) -> Self {
        if self.parts().decimal_shifts.is_empty() {
            return self.clone();
        }
        let mut parts = self.parts().clone();
        let shifts = std::mem::take(&mut parts.decimal_shifts);
        let nodes = parts.rounds.iter_mut().flatten().flat_map(|tree| &mut tree.nodes);
        for split in nodes.filter_map(|node| node.split.as_mut()) {
            let Rule::Below(threshold) = &mut split.rule else { continue };
            let key = |shift: &DecimalShift| (shift.feature, shift.threshold_bits);
            if let Ok(at) = shifts.binary_search_by_key(&(split.feature, threshold.to_bits()), key)
            {
                *threshold =
                    if shifts[at].up { threshold.next_up() } else { threshold.next_down() };
            }
        }
        Self::new(parts).expect("moving thresholds keeps a model sound")
    }

    /// The table's columns in the model's order and codes.
    pub(crate) fn align(&self, table: &Table) -> Result<Table, ModelError> {
        let schema = self.schema_of(table);
        let Aligned { table: aligned, unseen } = table.align(&schema)?;
        if unseen.is_empty() || self.parts().origin != Origin::Xgboost {
            return Ok(aligned);
        }
        // Unseen names get codes past the dictionary, which are in no set and are not missing.
        let mut fields = schema.fields().to_vec();
        for field in &mut fields {
            let Kind::Category(known) = &mut field.kind else { continue };
            let given = &table.schema().fields()[table.position(&field.name)?];
            if let Kind::Category(given) = &given.kind {
                *known = extended(known, given);
            }
        }
        Ok(table.align(&Schema::new(fields))?.table)
    }

    fn schema_of(&self, table: &Table) -> Schema {
        let header: Vec<&String> = table.schema().fields().iter().map(|f| &f.name).collect();
        self.schema_for(&header)
    }
}

fn extended(known: &Levels, given: &Levels) -> Levels {
    let seen: HashSet<&String> = known.iter().collect();
    known.iter().chain(given.iter().filter(|name| !seen.contains(name))).cloned().collect()
}
