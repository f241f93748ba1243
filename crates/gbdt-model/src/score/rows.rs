//! A user's rows, matched to a model's inputs and encoded a block at a time.

use std::ops::Range;

use boskage_tensor_core::simd::vectorised;
use boskage_tensor_core::{Csr, CsrView, Number, Table};
use ndarray::{Array2, ArrayView2, Axis, s};

use super::block::{Block, Values};
use crate::inputs::Given;
use crate::inputs::derived::original_in;
use crate::vector::LANES;
use crate::{Cell, Features, IntoFeatures, Model, ModelError, Scorer, parallel};

/// Derived features are computed for this many rows at once, in loops that the compiler vectorises.
const DERIVED_TOGETHER: usize = 64;

pub(crate) struct InputRows<'a> {
    /// The model to score them with, which for `f64` values is [`Model::for_f64_input`].
    pub model: &'a Model,
    source: RowSource<'a>,
    /// The number that errors give to row 0.
    first_row: usize,
    /// The sparse column that is the model's first.
    first_index: u32,
}

enum RowSource<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    /// Every feature as trees see it, derived ones included.
    Features(ArrayView2<'a, f32>),
    /// Aligned, and so already encoded.
    Table(Table),
    /// It may have any number of columns, since a LIBSVM file does not state one.
    Sparse(CsrView<'a>),
}

impl<'a> InputRows<'a> {
    pub fn new(scorer: &'a Scorer<'_>, given: &'a Given<'_>) -> Result<Self, ModelError> {
        let Scorer { model, first_row, first_index, .. } = *scorer;
        // An empty slice of rows has no width.
        let check_width = |shape: (usize, usize)| match shape {
            (0, 0) => Ok(()),
            (_, found) => model.check_width(found),
        };
        let (model, source) = match given {
            Given::F64(array) => {
                check_width(array.dim())?;
                (model.for_f64_input(), RowSource::F64(array.view()))
            }
            Given::F32(data) => match data.view() {
                Features::Dense(array) => {
                    check_width(array.dim())?;
                    (model, RowSource::F32(array))
                }
                Features::Table(table) => {
                    let has_f64 = (0..table.schema().len()).any(|at| table.exact(at).is_some());
                    let model = if has_f64 { model.for_f64_input() } else { model };
                    (model, RowSource::Table(model.align(table)?.table))
                }
                Features::Sparse(matrix) => {
                    model.check_numbers_suffice()?;
                    (model, RowSource::Sparse(matrix))
                }
            },
        };
        Ok(Self { model, source, first_row, first_index })
    }

    pub fn of_features(scorer: &Scorer<'a>, features: ArrayView2<'a, f32>) -> Self {
        let Scorer { model, first_row, .. } = *scorer;
        Self { model, source: RowSource::Features(features), first_row, first_index: 0 }
    }

    pub fn len(&self) -> usize {
        match &self.source {
            RowSource::F32(array) | RowSource::Features(array) => array.nrows(),
            RowSource::F64(array) => array.nrows(),
            RowSource::Table(table) => table.rows(),
            RowSource::Sparse(matrix) => matrix.rows(),
        }
    }

    /// Has `work` fill each block's share of `out`, which is row-major. A single block stays on
    /// this thread.
    pub fn for_each_block<T: Send>(
        &self,
        block_rows: usize,
        out: &mut [T],
        work: impl Fn(&Block<'_>, &mut [T]) + Sync,
    ) -> Result<(), ModelError> {
        let block =
            |index: usize| self.block(index * block_rows..self.len().min((index + 1) * block_rows));
        if out.is_empty() {
            return (0..self.len().div_ceil(block_rows)).try_for_each(|at| block(at).map(drop));
        }
        parallel::try_for_each_chunk(out, out.len() / self.len() * block_rows, |index, out| {
            block(index).map(|block| work(&block, out))
        })
    }

    /// These rows as the trees see them. They are copied only if the model changes or adds to them.
    pub fn block(&self, rows: Range<usize>) -> Result<Block<'_>, ModelError> {
        let (parts, inputs) = (self.model.parts(), self.model.inputs());
        let derives = !parts.derived.is_empty();
        let is_direct = !derives && parts.positions.is_none() && inputs.altered().is_empty();
        let values = match &self.source {
            RowSource::Features(array) => {
                Values::Dense(array.slice_axis(Axis(0), rows.clone().into()).into())
            }
            RowSource::F32(array) if is_direct => {
                Values::Dense(array.slice_axis(Axis(0), rows.clone().into()).into())
            }
            RowSource::F32(array) => self.encode_dense(array, rows.clone()),
            RowSource::F64(array) => self.encode_dense(array, rows.clone()),
            RowSource::Table(table) if !derives => Values::Table(table),
            RowSource::Table(table) => {
                let fill = |input: usize, column: &mut [f32]| {
                    column.copy_from_slice(&table.encoded(input)[rows.clone()]);
                };
                self.derive(rows.clone(), fill, |row, input| original_in(table, input, row))
            }
            RowSource::Sparse(matrix) if is_direct && self.first_index == 0 => {
                Values::Sparse(matrix.slice(rows.clone()))
            }
            RowSource::Sparse(matrix) => {
                Values::Encoded(self.encode_sparse(matrix.slice(rows.clone())))
            }
        };
        let block = Block { parts, rows, values };
        match block.first_infinite() {
            None => Ok(block),
            Some((row, feature)) => {
                Err(self.model.infinite(self.first_row + block.rows.start + row, feature))
            }
        }
    }

    fn encode_dense<N: Number>(&self, array: &ArrayView2<'_, N>, rows: Range<usize>) -> Values<'_> {
        let (inputs, parts) = (self.model.inputs(), self.model.parts());
        let width = inputs.schema.len();
        let mut encoded = Array2::zeros((rows.len(), width));
        for (row, features) in rows.clone().zip(super::flat(&mut encoded).chunks_mut(width.max(1)))
        {
            match array.row(row).to_slice() {
                Some(values) => inputs.encode_inputs(parts, values, features),
                None => inputs.encode_inputs(parts, &array.row(row), features),
            }
        }
        if parts.derived.is_empty() {
            return Values::Dense(encoded.into());
        }
        let fill = |input: usize, column: &mut [f32]| encoded.column(input).assign_to(column);
        self.derive(rows, fill, |row, input| {
            inputs.original(input, array[[row, parts.column_of(input as u32) as usize]])
        })
    }

    /// The rows with every feature, in columns. `fill` writes the column of an input, and `original`
    /// gives a row's exact number, moment or text of one.
    fn derive<'s>(
        &'s self,
        rows: Range<usize>,
        fill: impl Fn(usize, &mut [f32]),
        original: impl Fn(usize, usize) -> Option<Cell<'s>>,
    ) -> Values<'s> {
        let (parts, count) = (self.model.parts(), rows.len());
        // Missing values pad the columns. One more cache line spreads them over the cache.
        let together = if count < DERIVED_TOGETHER / 8 { 1 } else { DERIVED_TOGETHER };
        let (fields, stride) = (parts.schema.fields(), count.next_multiple_of(together) + LANES);
        let mut all = Array2::from_elem((fields.len(), stride), f32::NAN);
        let values = super::flat(&mut all);
        for (input, column) in values.chunks_mut(stride).take(parts.inputs()).enumerate() {
            fill(input, &mut column[..count]);
        }
        // One derivation at a time, so that its tables stay in cache from row to row.
        for (derived, own) in parts.derived_features() {
            let (inputs, out) = values.split_at_mut(own.start * stride);
            for first in (0..count).step_by(together) {
                let (inputs, out) = (&inputs[first..], &mut out[first..]);
                let original = |row: usize, at: usize| original(rows.clone().nth(first + row)?, at);
                if together == 1 {
                    derived.evaluate(fields, |at| [inputs[at * stride]], original, out, stride);
                    continue;
                }
                let values =
                    |at: usize| *inputs[at * stride..].first_chunk().expect("it is padded");
                vectorised(
                    #[inline(always)]
                    || derived.evaluate::<DERIVED_TOGETHER>(fields, values, original, out, stride),
                );
            }
        }
        Values::Dense(all.reversed_axes().slice_move(s![..count, ..]).into())
    }

    /// The work grows with the stored entries, and not with the width of the matrix.
    fn encode_sparse(&self, matrix: CsrView<'_>) -> Csr {
        let (parts, altered) = (self.model.parts(), self.model.inputs().altered());
        let (inputs, absent) = (parts.inputs() as u32, parts.absent.value());
        let input_of = |column: u32| match &parts.positions {
            Some(positions) => positions.input_of(column),
            None => (column < inputs).then_some(column),
        };
        let encode = |input: u32, value: f32| {
            let found = altered.binary_search_by_key(&(input as usize), |(input, _)| *input);
            found.map_or(value, |at| altered[at].1.encode_number(value.into()))
        };
        // Where a rule changes zero, an absent zero has to be stored.
        let implied = altered.iter().map(|(input, rule)| (*input as u32, rule.encode_number(0.0)));
        let implied = Vec::from_iter(implied.filter(|&(_, zero)| absent == 0.0 && zero != 0.0));

        let (mut offsets, mut features, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut entries = Vec::new();
        let mut derived = vec![0.0; parts.schema.len() - inputs as usize];
        for row in 0..matrix.rows() {
            let (columns, stored) = matrix.row(row);
            entries.clear();
            entries.extend(columns.iter().zip(stored).filter_map(|(&column, &value)| {
                let input = input_of(column.checked_sub(self.first_index)?);
                input.map(|input| (input, encode(input, value)))
            }));
            if !implied.is_empty() {
                entries.extend(&implied);
                entries.sort_by_key(|&(input, _)| input);
                entries.dedup_by_key(|&mut (input, _)| input);
            }
            let value_of = |input: usize| {
                let found = entries.binary_search_by_key(&(input as u32), |&(input, _)| input);
                found.map_or(absent, |at| entries[at].1)
            };
            let original = |input: usize| {
                let column = parts.column_of(input as u32).saturating_add(self.first_index);
                let number = columns.binary_search(&column).map_or(absent, |at| stored[at]);
                self.model.inputs().original(input, number)
            };
            parts.derive(value_of, original, &mut derived);
            let derived = derived.iter().copied();
            for (feature, value) in entries.iter().copied().chain((inputs..).zip(derived)) {
                features.push(feature);
                values.push(value);
            }
            offsets.push(values.len());
        }
        Csr::new(offsets, features, values, parts.schema.len()).expect("the features ascend")
    }
}

impl Model {
    /// Some inputs as the trees see them, inputs by rows. [`field_value`](crate::field_value) formats one.
    ///
    /// # Errors
    /// As [`Model::predict`].
    ///
    /// # Panics
    /// When there is no such input.
    pub fn encode<'a>(
        &self,
        features: impl IntoFeatures<'a>,
        inputs: &[u32],
    ) -> Result<Array2<f32>, ModelError> {
        self.encode_given(&features.into_given()?, inputs)
    }

    pub(crate) fn encode_given(
        &self,
        given: &Given<'_>,
        inputs: &[u32],
    ) -> Result<Array2<f32>, ModelError> {
        const BLOCK: usize = 256;
        let scorer = self.scorer();
        let rows = InputRows::new(&scorer, given)?;
        let mut cells = Array2::zeros((inputs.len(), rows.len()));
        for first in (0..rows.len()).step_by(BLOCK) {
            rows.block(first..rows.len().min(first + BLOCK))?.for_each_row(|row, values| {
                for (cell, &input) in cells.column_mut(first + row).iter_mut().zip(inputs) {
                    *cell = values[input as usize];
                }
            });
        }
        Ok(cells)
    }

    pub(super) fn check_width(&self, found: usize) -> Result<(), ModelError> {
        self.check_numbers_suffice()?;
        let expected = self.width();
        if found == expected { Ok(()) } else { Err(ModelError::FeatureCount { expected, found }) }
    }

    fn check_numbers_suffice(&self) -> Result<(), ModelError> {
        let column = self.inputs().free_text.map(|at| self.schema().fields()[at].name.clone());
        column.map_or(Ok(()), |column| Err(ModelError::NeedsText { column }))
    }

    pub(super) fn infinite(&self, row: usize, feature: usize) -> ModelError {
        ModelError::Infinite { row, column: self.parts().schema.fields()[feature].name.clone() }
    }
}
