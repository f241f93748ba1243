//! Matrix columns that hold raw values. A matrix usually gives a category as its code and a date as
//! days. The exceptions are categories whose levels are all numbers, and dates written as 20240131:
//! these are given as they were in the training table.

use boskage_gbdt_core::model::Origin;
use boskage_gbdt_core::{Absent, Features, ModelError};
use boskage_tensor_core::cell::trim;
use boskage_tensor_core::{CsrView, Field, Kind, Schema, Tensor};

use super::array::exceeds_f32;
use super::{DataRows, Opened};
use crate::{Error, ErrorKind, Result};

impl Opened {
    /// Marks such columns of `features`, so that the model aligns them as it does a table's. An
    /// imported model always takes codes, as its library does.
    pub fn expect_values(
        &mut self,
        features: &Schema,
        origin: Origin,
        absent: Absent,
    ) -> Result<()> {
        if origin != Origin::Boskage || self.header().is_some() {
            return Ok(());
        }
        let fields = features.fields();
        let needs_f64 = self.array_shape().is_some_and(|(dtype, _)| exceeds_f32(dtype));
        if let Some(Field { name, .. }) = fields.iter().find(|f| !needs_f64 && f.is_compact_date())
        {
            let message = format!(
                "column {name:?} holds dates such as 20240131, whose last digit is lost in f32 and \
                 in sparse data; give a table, or an array of f64 or of 32- or 64-bit integers"
            );
            return Err(Error::new(ErrorKind::Data, message));
        }
        let is_by_value = |field: &Field| field.is_compact_date() || has_numeric_levels(field);
        self.array_rule.by_value =
            (0..fields.len()).filter(|&at| is_by_value(&fields[at])).collect();
        self.absent = absent;
        Ok(())
    }

    /// Whether the data is a matrix with such columns.
    pub fn has_values_to_align(&self) -> bool {
        !self.array_rule.by_value.is_empty()
    }

    /// Sparse rows with such columns as a table, which is as wide as the training table was.
    pub(super) fn with_values_to_align(&self, rows: DataRows) -> Result<DataRows> {
        let features = self.array_rule.features.as_ref().filter(|_| self.has_values_to_align());
        let (Features::Sparse(matrix), Some(features)) = (rows.features(), features) else {
            return Ok(rows);
        };
        let (expected, found) = (features.len(), matrix.columns());
        if found != expected {
            return Err(ModelError::FeatureCount { expected, found }.into());
        }
        let dense = self.array_rule.rows(&dense(matrix, self.absent)?, Default::default())?;
        Ok(dense.table().map(|table| rows.with_table(table.clone())).unwrap_or(rows))
    }
}

fn has_numeric_levels(field: &Field) -> bool {
    let Kind::Category(levels) = &field.kind else { return false };
    let is_number = |level: &str| trim(level).parse().is_ok_and(f64::is_finite);
    !levels.is_empty() && levels.iter().all(is_number)
}

fn dense(matrix: CsrView<'_>, absent: Absent) -> Result<Tensor> {
    let shape = [matrix.rows(), matrix.columns()];
    let unstored = if absent == Absent::Zero { 0.0 } else { f32::NAN };
    let mut values = vec![unstored; matrix.rows() * matrix.columns()];
    for (row, cells) in values.chunks_mut(matrix.columns().max(1)).enumerate() {
        let (indices, stored) = matrix.row(row);
        indices.iter().zip(stored).for_each(|(&index, &value)| cells[index as usize] = value);
    }
    Ok(Tensor::from_vec(&shape, values)?)
}
