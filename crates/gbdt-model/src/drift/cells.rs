//! The cells that summaries are made of and compared with.

use std::borrow::Cow;
use std::cmp::Ordering;

use ndarray::{ArrayView1, Axis};

use super::ColumnSummary;
use crate::inputs::Given;
use crate::{Cell, FeatureData, Features, Field, IntoFeatures, Model, ModelError, ModelParts};

impl Model {
    /// Summarises some inputs of a `sample` of the `all_rows` of training, and then any offset,
    /// whose base margins those rows have.
    ///
    /// # Errors
    /// As [`Model::predict`].
    ///
    /// # Panics
    /// When there is no such input.
    pub fn summarise<'a>(
        &self,
        sample: impl IntoFeatures<'a>,
        inputs: &[u32],
        base_margins: Option<ArrayView1<'_, f32>>,
        all_rows: usize,
    ) -> Result<Vec<ColumnSummary>, ModelError> {
        let (fields, columns) = (self.schema().fields(), &self.parts().columns);
        let cells = inputs.iter().zip(self.input_cells(&sample.into_given()?, inputs)?);
        let mut summaries = Vec::from_iter(cells.map(|(&input, cells)| {
            ColumnSummary::new(input, &fields[input as usize], &cells, all_rows)
        }));
        if let Some((field, margins)) = columns.offset_field().zip(base_margins) {
            let cells = Vec::from_iter(margins.iter().map(|&own| columns.summarised_offset(own)));
            summaries.push(ColumnSummary::new(fields.len() as u32, &field, &cells, all_rows));
        }
        Ok(summaries)
    }

    /// The encoded cells of these inputs. Free text has no code, so it is 0 unless it is missing.
    fn input_cells(&self, given: &Given<'_>, inputs: &[u32]) -> Result<Vec<Vec<f32>>, ModelError> {
        let is_text = |input: u32| self.schema().fields()[input as usize].is_free_text();
        let table = given.table().filter(|_| inputs.iter().any(|&input| is_text(input)));
        let aligned = table.map(|table| self.align(table)).transpose()?;
        let encoded = self.encode_given(given, inputs)?;
        let cells = |(&input, encoded): (&u32, ArrayView1<'_, f32>)| match &aligned {
            Some(aligned) if is_text(input) => {
                let cell = |row| match aligned.table.original(input as usize, row) {
                    Some(Cell::Text(_)) => 0.0,
                    _ => f32::NAN,
                };
                (0..encoded.len()).map(cell).collect()
            }
            _ => encoded.to_vec(),
        };
        Ok(inputs.iter().zip(encoded.outer_iter()).map(cells).collect())
    }

    pub(super) fn summarised(&self) -> impl Iterator<Item = (&ColumnSummary, Cow<'_, Field>)> {
        let parts = self.parts();
        parts.summaries.iter().filter_map(|own| Some((own, parts.summarised_field(own)?)))
    }

    /// The summarised columns of some of the rows, of which errors count the first as `first`.
    /// An offset that the rows lack has no cells.
    pub(super) fn summarised_cells(
        &self,
        given: &Given<'_>,
        rows: &[usize],
        first: usize,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let (summaries, columns) = (&self.parts().summaries, &self.parts().columns);
        let is_input = |input: u32| (input as usize) < self.schema().len();
        let inputs =
            Vec::from_iter(summaries.iter().map(|own| own.input).filter(|&at| is_input(at)));
        let taken = match given {
            Given::F64(array) => Given::F64(array.select(Axis(0), rows).into()),
            Given::F32(data) => Given::F32(match data.view() {
                Features::Dense(array) => FeatureData::Dense(array.select(Axis(0), rows).into()),
                Features::Table(table) => FeatureData::Table(table.take(rows)),
                Features::Sparse(matrix) => FeatureData::Sparse(matrix.take(rows).into()),
            }),
        };
        let encoded = self.input_cells(&taken, &inputs).map_err(|error| match error {
            ModelError::Infinite { row, column } => {
                ModelError::Infinite { row: first + rows[row], column }
            }
            other => other,
        })?;
        let offsets = taken.table().and_then(|table| self.offset_cells(table)).unwrap_or_default();
        let offset = |&cell: &f32| columns.summarised_offset(columns.base_margin(cell));
        let mut encoded = encoded.into_iter();
        let cells = |own: &ColumnSummary| match is_input(own.input) {
            true => encoded.next().expect("each input was encoded"),
            false => offsets.iter().map(offset).collect(),
        };
        Ok(summaries.iter().map(cells).collect())
    }
}

impl ModelParts {
    fn summarised_field(&self, summary: &ColumnSummary) -> Option<Cow<'_, Field>> {
        match (summary.input as usize).cmp(&self.inputs()) {
            Ordering::Less => Some(Cow::Borrowed(&self.schema.fields()[summary.input as usize])),
            Ordering::Equal => self.columns.offset_field().map(Cow::Owned),
            Ordering::Greater => None,
        }
    }

    pub(crate) fn summaries_fault(&self) -> Option<String> {
        let suits = |own: &ColumnSummary| self.summarised_field(own).is_some_and(|f| own.suits(&f));
        (!self.summaries.iter().all(suits))
            .then(|| "a column's summary does not suit it".to_owned())
    }
}
