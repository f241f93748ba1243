//! From a user's columns to the features that trees test.
//!
//! Each input has one stored rule, its [`Field`](crate::Field), which an [`Encoder`] applies to
//! tables, arrays, sparse rows and single rows alike. Target encodings then add derived features.

mod assumptions;
mod convert;
mod features;
mod matching;
mod positions;
mod precision;
mod target_encoding;

use std::ops::Index;
use std::sync::OnceLock;

use boskage_tensor_core::cell::Encoder;
use boskage_tensor_core::table::Aligner;
use boskage_tensor_core::{Field, MAX_LEVELS, Number, Schema};

use crate::{ModelParts, Origin};
pub(crate) use assumptions::listed;
pub use assumptions::{Assumption, IndexBase};
pub(crate) use convert::Given;
pub use convert::IntoFeatures;
pub use features::{Absent, FeatureData, Features};
pub use matching::HeaderMatch;
pub use positions::{NARROW_COLUMNS, Positions};
pub(crate) use precision::{least_above, short_decimal, strict_threshold};
pub use target_encoding::{Lookup, TargetEncoding, category_key};

/// The rules of a model's inputs, ready to apply.
pub(crate) struct Inputs {
    /// The front of the parts' schema, without the derived features.
    pub schema: Schema,
    pub are_named: bool,
    /// The inputs, ascending, whose rule does more to a number than round it to `f32`.
    altered: Vec<(usize, Encoder)>,
    /// What the encoders give for a category that training did not see.
    pub unseen_code: f32,
    aligner: OnceLock<Aligner>,
}

impl Inputs {
    pub fn new(parts: &ModelParts) -> Self {
        let fields = &parts.schema.fields()[..parts.inputs()];
        let schema = if parts.statistics.is_empty() {
            parts.schema.clone()
        } else {
            Schema::new(fields.to_vec())
        };
        let encoders = fields.iter().cloned().map(Encoder::new).enumerate();
        Self {
            schema,
            are_named: parts.positions.is_none() && !are_numbered(fields),
            altered: encoders.filter(|(_, encoder)| encoder.alters_numbers()).collect(),
            // XGBoost's is in no split's set, and yet is not missing.
            unseen_code: if parts.origin == Origin::Xgboost { MAX_LEVELS as f32 } else { f32::NAN },
            aligner: OnceLock::new(),
        }
    }

    pub fn aligner(&self) -> &Aligner {
        self.aligner.get_or_init(|| Aligner::new(self.schema.clone()).unseen_as(self.unseen_code))
    }

    pub fn altered(&self) -> &[(usize, Encoder)] {
        &self.altered
    }

    /// Encodes a full-width row of the user's numbers into the front of `features`.
    #[inline]
    pub fn encode_row<N: Number>(
        &self,
        positions: Option<&Positions>,
        row: &(impl Index<usize, Output = N> + ?Sized),
        features: &mut [f32],
    ) {
        let column_of = |input: usize| positions.map_or(input, |at| at.columns[input] as usize);
        for (input, feature) in features[..self.schema.len()].iter_mut().enumerate() {
            *feature = row[column_of(input)].to_f64() as f32;
        }
        for (input, encoder) in &self.altered {
            features[*input] = encoder.encode_number(row[column_of(*input)].to_f64());
        }
    }
}

/// Whether the fields are named `0`, `1` and so on.
pub(crate) fn are_numbered(fields: &[Field]) -> bool {
    fields.iter().enumerate().all(|(position, field)| spells(&field.name, position))
}

/// Whether the name is the number's plain spelling, which `01` and `+1` are not.
fn spells(name: &str, number: usize) -> bool {
    name.parse() == Ok(number) && (name == "0" || !name.starts_with(['0', '+']))
}
