//! Inputs that are only some columns of a wide numbered matrix, such as hashed features.

use std::collections::BTreeSet;

use boskage_tensor_core::{Csr, CsrView, Field, Kind, Schema};

use super::{Derived, are_numbered, spells};
use crate::ModelParts;

/// A numbered matrix of up to this many columns keeps them all as inputs, used or not.
pub const NARROW_COLUMNS: usize = 1 << 16;

/// Where a model's inputs lie in a numbered matrix. Each input is named by its column's index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Positions {
    /// The column of each input, ascending.
    pub columns: Vec<u32>,
    /// How many columns the matrix has.
    pub width: usize,
}

impl Positions {
    /// The inputs as columns of numbers.
    pub fn schema(&self) -> Schema {
        let field = |column: &u32| Field::new(column.to_string(), Kind::Number);
        Schema::new(self.columns.iter().map(field).collect())
    }

    /// The input that a column is, if any.
    #[inline]
    pub fn input_of(&self, column: u32) -> Option<u32> {
        self.columns.binary_search(&column).ok().map(|input| input as u32)
    }

    /// The matrix with a column for each input, and without its other entries.
    pub fn pick(&self, matrix: CsrView<'_>) -> Csr {
        let (mut offsets, mut inputs, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in 0..matrix.rows() {
            let (columns, stored) = matrix.row(row);
            for (&column, &value) in columns.iter().zip(stored) {
                if let Some(input) = self.input_of(column) {
                    inputs.push(input);
                    values.push(value);
                }
            }
            offsets.push(values.len());
        }
        Csr::new(offsets, inputs, values, self.columns.len()).expect("the columns ascend")
    }

    pub(crate) fn suit(&self, inputs: &[Field]) -> bool {
        let is_named = |(field, &column): (&Field, &u32)| spells(&field.name, column as usize);
        self.columns.len() == inputs.len()
            && self.columns.is_sorted_by(|a, b| a < b)
            && self.columns.last().is_none_or(|&last| (last as usize) < self.width)
            && inputs.iter().zip(&self.columns).all(is_named)
    }
}

impl ModelParts {
    /// The column of an array or sparse matrix that holds this input.
    #[inline]
    pub(crate) fn column_of(&self, input: u32) -> u32 {
        let column = self.positions.as_ref().and_then(|at| at.columns.get(input as usize));
        column.copied().unwrap_or(input)
    }

    /// Drops the inputs that no tree uses, if the model has [`Positions`] or more than
    /// [`NARROW_COLUMNS`] numbered inputs. It then takes the same rows and predicts the same.
    ///
    /// # Panics
    /// When the parts would not make a [`Model`](crate::Model).
    pub fn drop_unused_inputs(&mut self) {
        let inputs = self.inputs();
        let is_wide = inputs > NARROW_COLUMNS && are_numbered(&self.schema.fields()[..inputs]);
        let Positions { columns, width } = match self.positions.take() {
            Some(positions) => positions,
            None if is_wide => Positions { columns: (0..inputs as u32).collect(), width: inputs },
            None => return,
        };
        let mut kept = self.used_features();
        kept.extend(inputs as u32..self.schema.len() as u32);
        let kept = Vec::from_iter(kept);

        let fields = kept.iter().map(|&feature| self.schema.fields()[feature as usize].clone());
        self.schema = Schema::new(fields.collect());
        let columns = kept.iter().filter_map(|&feature| columns.get(feature as usize).copied());
        self.positions = Some(Positions { columns: columns.collect(), width });
        self.renumber_features(inputs, |own| kept.binary_search(&own).ok().map(|at| at as u32));
    }

    /// Gives a model that has [`Positions`] the further inputs of `wider`, whose fields are those
    /// of `schema`. It predicts the same.
    ///
    /// # Panics
    /// When `wider` lacks one of its columns, or `schema` one of `wider`'s.
    pub fn add_inputs(&mut self, wider: Positions, schema: &Schema) {
        let Some(known) = self.positions.take() else { return };
        let place = |feature: u32| match known.columns.get(feature as usize) {
            Some(&column) => wider.input_of(column).expect("it has every known column"),
            None => feature + (wider.columns.len() - known.columns.len()) as u32,
        };
        let (inputs, derived) = self.schema.fields().split_at(known.columns.len());
        let mut fields = [schema.fields(), derived].concat();
        for (field, input) in inputs.iter().zip(0..) {
            fields[place(input) as usize] = field.clone();
        }
        self.schema = Schema::new(fields);
        self.renumber_features(known.columns.len(), |feature| Some(place(feature)));
        self.positions = Some(wider);
    }

    /// The features that a tree tests, or that a derived feature or an interval reads.
    pub(super) fn used_features(&self) -> BTreeSet<u32> {
        let sources = self.derived.iter().flat_map(Derived::sources);
        let of_intervals = self.intervals.iter().flat_map(|own| own.inputs.iter().copied());
        self.splits().map(|split| split.feature).chain(sources).chain(of_intervals).collect()
    }

    /// Moves each feature to its place in the schema, which had so many `inputs` before it changed.
    /// The places keep the features' order, and all in use must have one.
    pub(super) fn renumber_features(&mut self, inputs: usize, place: impl Fn(u32) -> Option<u32>) {
        let renumber = |feature: &mut u32| place(*feature).map(|new| *feature = new).is_some();
        for split in self.splits_mut() {
            renumber(&mut split.feature);
        }
        for source in self.derived.iter_mut().flat_map(Derived::sources_mut) {
            renumber(source);
        }
        for input in self.intervals.iter_mut().flat_map(|own| &mut own.inputs) {
            renumber(input);
        }
        // The offset's summary has the position after the last input.
        let offset = self.inputs() as u32;
        self.summaries.retain_mut(|own| {
            let is_offset = own.input as usize == inputs;
            let moved = if is_offset { Some(offset) } else { place(own.input) };
            moved.map(|moved| own.input = moved).is_some()
        });
        self.zero_is_missing.retain_mut(renumber);
        self.exact_thresholds.retain_mut(|(feature, _)| renumber(feature));
    }
}
