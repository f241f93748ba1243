//! A user's rows, matched to a model's inputs and encoded a block at a time.

use std::ops::Range;

use boskage_tensor_core::{Csr, CsrView, Number, Table};
use ndarray::{Array2, ArrayView2, Axis};

use super::block::{Block, Values};
use crate::inputs::Given;
use crate::{Cell, Features, Model, ModelError, Scorer, parallel};

pub(crate) struct Rows<'a> {
    /// The model to score them with, which for `f64` values is [`Model::for_f64_input`].
    pub model: &'a Model,
    source: Source<'a>,
    /// The number that errors give to row 0.
    first_row: usize,
    /// The sparse column that is the model's first.
    first_index: u32,
}

enum Source<'a> {
    F32(ArrayView2<'a, f32>),
    F64(ArrayView2<'a, f64>),
    /// Every feature as trees see it, derived ones included.
    Features(ArrayView2<'a, f32>),
    /// Aligned, and so already encoded.
    Table(Table),
    /// It may have any number of columns, since a LIBSVM file does not state one.
    Sparse(CsrView<'a>),
}

impl<'a> Rows<'a> {
    pub fn new(scorer: &'a Scorer<'_>, given: &'a Given<'_>) -> Result<Self, ModelError> {
        let Scorer { model, first_row, first_index, .. } = *scorer;
        // An empty slice of rows has no width.
        let check_width = |shape: (usize, usize)| match shape {
            (0, 0) => Ok(()),
            (_, found) => model.check_width(found),
        };
        let (model, source) = match given {
            Given::Wide(array) => {
                check_width(array.dim())?;
                (model.for_f64_input(), Source::F64(array.view()))
            }
            Given::Narrow(data) => match data.view() {
                Features::Dense(array) => {
                    check_width(array.dim())?;
                    (model, Source::F32(array))
                }
                Features::Table(table) => {
                    let has_f64 = (0..table.schema().len()).any(|at| table.exact(at).is_some());
                    let model = if has_f64 { model.for_f64_input() } else { model };
                    (model, Source::Table(model.align(table)?.table))
                }
                Features::Sparse(matrix) => {
                    model.check_numbers_suffice()?;
                    (model, Source::Sparse(matrix))
                }
            },
        };
        Ok(Self { model, source, first_row, first_index })
    }

    pub fn of_features(model: &'a Model, features: ArrayView2<'a, f32>) -> Self {
        Self { model, source: Source::Features(features), first_row: 0, first_index: 0 }
    }

    pub fn len(&self) -> usize {
        match &self.source {
            Source::F32(array) | Source::Features(array) => array.nrows(),
            Source::F64(array) => array.nrows(),
            Source::Table(table) => table.rows(),
            Source::Sparse(matrix) => matrix.rows(),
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
            Source::Features(array) => {
                Values::Dense(array.slice_axis(Axis(0), rows.clone().into()).into())
            }
            Source::F32(array) if is_direct => {
                Values::Dense(array.slice_axis(Axis(0), rows.clone().into()).into())
            }
            Source::F32(array) => self.encode_dense(array, rows.clone()),
            Source::F64(array) => self.encode_dense(array, rows.clone()),
            Source::Table(table) if !derives => Values::Table(table),
            Source::Table(table) => {
                let columns = Vec::from_iter((0..inputs.schema.len()).map(|at| table.encoded(at)));
                let fill = |row: usize, inputs: &mut [f32]| {
                    inputs.iter_mut().zip(&columns).for_each(|(to, from)| *to = from[row]);
                };
                self.dense(rows.clone(), fill, |row, input| table.original(input, row))
            }
            Source::Sparse(matrix) if is_direct && self.first_index == 0 => {
                Values::Sparse(matrix.slice(rows.clone()))
            }
            Source::Sparse(matrix) => {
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
        let fill = |row: usize, features: &mut [f32]| match array.row(row).to_slice() {
            Some(values) => inputs.encode_inputs(parts, values, features),
            None => inputs.encode_inputs(parts, &array.row(row), features),
        };
        self.dense(rows, fill, |row, input| {
            inputs.moment(input, array[[row, parts.column_of(input as u32) as usize]])
        })
    }

    /// The rows with every feature, given what fills in one row's inputs, and a row's `original` of
    /// an input.
    fn dense<'s>(
        &'s self,
        rows: Range<usize>,
        fill: impl Fn(usize, &mut [f32]),
        original: impl Fn(usize, usize) -> Option<Cell<'s>>,
    ) -> Values<'s> {
        let parts = self.model.parts();
        let (fields, width) = (parts.schema.fields(), parts.schema.len().max(1));
        let mut all = Array2::zeros((rows.len(), fields.len()));
        let values = super::flat(&mut all);
        rows.clone().zip(values.chunks_mut(width)).for_each(|(row, features)| fill(row, features));
        // One derivation at a time, so that its tables stay in cache from row to row.
        for (derived, own) in parts.derived_features() {
            for (row, features) in rows.clone().zip(values.chunks_mut(width)) {
                let (inputs, out) = features[..own.end].split_at_mut(own.start);
                derived.evaluate(fields, |at| inputs[at], |at| original(row, at), out);
            }
        }
        Values::Dense(all.into())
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
            let original = |input: usize| self.model.inputs().moment(input, value_of(input));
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
