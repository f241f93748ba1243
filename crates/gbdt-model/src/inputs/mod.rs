//! From a user's columns to the features that trees test.
//!
//! Each input has one stored rule, its [`Field`](crate::Field), which an [`Encoder`] applies to
//! tables, arrays, sparse rows and single rows alike. [`Derived`] features are then added.

mod assumptions;
mod convert;
pub(crate) mod derived;
mod features;
mod matching;
mod positions;
mod precision;

use std::ops::Index;
use std::sync::OnceLock;

use boskage_tensor_core::cell::{Cell, Encoder};
use boskage_tensor_core::table::Aligner;
use boskage_tensor_core::{Field, Kind, MAX_LEVELS, Number, Schema};

use crate::{ModelParts, Origin};
pub use assumptions::{Assumption, IndexBase};
pub(crate) use convert::Given;
pub use convert::IntoFeatures;
pub use derived::{
    DatePart, Derived, Linear, Lookup, NGRAM_BUCKETS, Operation, TargetEncoding, Term, TextScore,
    Vocabulary, category_key, for_each_ngram, is_word_ngram, whole_seconds, words_in,
};
pub use features::{Absent, FeatureData, Features};
pub use matching::HeaderMatch;
pub use positions::{NARROW_COLUMNS, Positions};
pub(crate) use precision::{least_above, short_decimal, strict_threshold};

/// The rules of a model's inputs, ready to apply.
pub(crate) struct Inputs {
    /// The front of the parts' schema, without the derived features.
    pub schema: Schema,
    pub are_named: bool,
    /// The inputs, ascending, whose rule does more to a number than round it to `f32`.
    altered: Vec<(usize, Encoder)>,
    /// What the encoders give for a category that training did not see.
    pub unseen_code: f32,
    /// For each input, whether a derived feature reads its exact number, moment or text. Empty if none does.
    pub needs_original: Vec<bool>,
    /// The first input of free text that is read, for which no number can stand.
    pub free_text: Option<usize>,
    aligner: OnceLock<Aligner>,
}

impl Inputs {
    pub fn new(parts: &ModelParts) -> Self {
        let fields = &parts.schema.fields()[..parts.inputs()];
        let schema = if parts.derived.is_empty() {
            parts.schema.clone()
        } else {
            Schema::new(fields.to_vec())
        };
        let encoders = fields.iter().cloned().map(Encoder::new).enumerate();
        let mut needs_original = Vec::new();
        for derived in &parts.derived {
            let of_dates =
                matches!(derived, Derived::DatePart { .. } | Derived::DateDifference { .. });
            if of_dates || derived.is_text() {
                needs_original.resize(fields.len(), false);
                derived.sources().into_iter().for_each(|at| needs_original[at as usize] = true);
            }
        }
        let is_free_text = |&at: &usize| needs_original[at] && fields[at].is_free_text();
        Self {
            free_text: (0..needs_original.len()).find(is_free_text),
            needs_original,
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

    /// Turns a full-width row of the user's numbers into the features, derived ones included.
    #[inline]
    pub fn encode_row<N: Number>(
        &self,
        parts: &ModelParts,
        row: &(impl Index<usize, Output = N> + ?Sized),
        features: &mut [f32],
    ) {
        self.encode_inputs(parts, row, features);
        let (inputs, derived) = features.split_at_mut(self.schema.len());
        let original =
            |input: usize| self.original(input, row[parts.column_of(input as u32) as usize]);
        parts.derive(|input| inputs[input], original, derived);
    }

    /// As [`Inputs::encode_row`], without the derived features.
    #[inline]
    pub fn encode_inputs<N: Number>(
        &self,
        parts: &ModelParts,
        row: &(impl Index<usize, Output = N> + ?Sized),
        features: &mut [f32],
    ) {
        let inputs = features[..self.schema.len()].iter_mut().enumerate();
        // Kept apart, since only the loop without positions vectorises.
        match &parts.positions {
            None => inputs.for_each(|(input, to)| *to = row[input].to_f64() as f32),
            Some(_) => inputs.for_each(|(at, to)| {
                *to = row[parts.column_of(at as u32) as usize].to_f64() as f32
            }),
        }
        for (input, encoder) in &self.altered {
            features[*input] =
                encoder.encode_number(row[parts.column_of(*input as u32) as usize].to_f64());
        }
    }

    /// A matrix's number as [`Derived::evaluate`] takes its `original`. An `f32` of days is too
    /// coarse for seconds, so it stands for the whole minute that rounds to it, if there is one.
    #[inline]
    pub fn original<N: Number>(&self, input: usize, number: N) -> Option<Cell<'static>> {
        const MINUTES_PER_DAY: f64 = 1440.0;
        let origin = match self.schema.fields()[input].kind {
            Kind::Timestamp { origin } => origin,
            Kind::Number => return Some(Cell::Number(number.to_f64())),
            Kind::Code | Kind::Category(_) => return None,
        };
        let days = number.to_f64();
        let minute = (days * MINUTES_PER_DAY).round() / MINUTES_PER_DAY;
        let days = if N::FITS_F32 && minute as f32 == days as f32 { minute } else { days };
        Some(Cell::Days(f64::from(origin) + days))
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
