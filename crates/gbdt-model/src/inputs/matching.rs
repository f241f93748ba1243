//! Which column of a user's table is which input.

use boskage_tensor_core::table::Names;
use boskage_tensor_core::{Aligned, Schema, Table};

use super::spells;
use crate::{Model, ModelError};

/// Where a header has a model's inputs, from [`Model::match_header`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeaderMatch {
    /// For each input, its position in the header, or `None` if the header lacks it.
    pub columns: Vec<Option<usize>>,
    /// Whether the model or the header has no names, so that their orders are assumed to agree.
    pub by_position: bool,
}

impl Model {
    /// Whether the inputs have names, and not just the numbers of their columns.
    pub fn has_feature_names(&self) -> bool {
        self.inputs().are_named
    }

    /// Finds each input in a header, by its name if the header has them all.
    ///
    /// A name is matched exactly, or else regardless of letter case and of `_` for a space. Failing
    /// that, a header of [`Model::width`] columns is matched by position if either side is only
    /// numbered.
    pub fn match_header(&self, header: &[impl AsRef<str>]) -> HeaderMatch {
        let (wanted, names) = (self.schema().names(), header.iter().map(AsRef::as_ref));
        let inputs = 0..wanted.len();
        if wanted.clone().eq(names.clone().take(wanted.len())) {
            return HeaderMatch { columns: inputs.map(Some).collect(), by_position: false };
        }
        let columns = Names::new(names.clone()).find_all(wanted);
        let is_numbered = || names.enumerate().all(|(position, name)| spells(name, position));
        let by_position = columns.contains(&None)
            && header.len() == self.width()
            && (!self.has_feature_names() || is_numbered());
        if !by_position {
            return HeaderMatch { columns, by_position };
        }
        let columns = match &self.parts().positions {
            Some(positions) => positions.columns.iter().map(|&at| Some(at as usize)).collect(),
            None => inputs.map(Some).collect(),
        };
        HeaderMatch { columns, by_position }
    }

    /// [`Model::schema`], with each input named as [the header](Model::match_header) names it.
    pub fn schema_for(&self, header: &[impl AsRef<str>]) -> Schema {
        let mut fields = self.schema().fields().to_vec();
        for (field, column) in fields.iter_mut().zip(self.match_header(header).columns) {
            if let Some(column) = column {
                field.name = header[column].as_ref().to_owned();
            }
        }
        Schema::new(fields)
    }

    /// The columns that hold categories which training never saw, each with its count of such cells.
    ///
    /// # Errors
    /// When the table lacks an input, or holds it as another kind.
    pub fn unseen_categories(&self, table: &Table) -> Result<Vec<(String, usize)>, ModelError> {
        let unseen = self.align(table)?.unseen;
        Ok(unseen.into_iter().map(|found| (found.column, found.cells)).collect())
    }

    /// The table's columns in the model's order, and encoded by its rules.
    pub(crate) fn align(&self, table: &Table) -> Result<Aligned, ModelError> {
        let aligner = self.inputs().aligner();
        let found = self.match_header(&Vec::from_iter(table.schema().names()));
        Ok(match found.columns.into_iter().collect::<Option<Vec<usize>>>() {
            Some(columns) => aligner.align_columns(table, columns)?,
            None if !self.has_feature_names() => {
                let found = table.schema().len();
                return Err(ModelError::FeatureCount { expected: self.width(), found });
            }
            // This names the absent column.
            None => aligner.align(table)?,
        })
    }
}
