//! Very wide sparse matrices, such as hashed features, cost only the columns that hold entries.
//!
//! Training sees those columns alone, renumbered, so it does just what it would do on a narrow
//! matrix of the same entries. The model records their [`Positions`].

use boskage_tensor_core::Schema;
use boskage_tensor_core::collective::Ranks;
use foldhash::HashSet;
use ndarray::Axis;

use super::{Dataset, Features, Storage};
use crate::model::{ModelParts, NARROW_COLUMNS, Positions};
use crate::{Error, Result};

impl Dataset<'_> {
    /// The columns that hold entries, if the rows are sparse and very wide. Rows that were
    /// [taken](Self::take) keep the columns of the whole.
    pub(crate) fn occupied(&self) -> Result<Option<&Positions>> {
        let features = self.features();
        if !matches!(features, Features::Sparse(_)) || features.columns() <= NARROW_COLUMNS {
            return Ok(None);
        }
        if self.occupied.get().is_none() {
            // Another thread can only have stored the same.
            _ = self.occupied.set(self.features.occupied()?);
        }
        Ok(self.occupied.get())
    }

    /// Gives one rank's share the occupied columns of the whole.
    pub(crate) fn occupy_as_a_share(&mut self, ranks: Ranks<'_>) -> Result<()> {
        if let (_, Some(joint)) = self.inputs(ranks)? {
            self.occupied = std::sync::Arc::new(joint.into());
        }
        Ok(())
    }

    /// The schema and positions of a new model, which cover the rows of all ranks.
    pub(crate) fn inputs(&self, ranks: Ranks<'_>) -> Result<(Schema, Option<Positions>)> {
        let joint = self.occupied()?.map(|own| union(own, &[], ranks)).transpose()?;
        Ok((self.schema_at(joint.as_ref())?, joint))
    }

    /// Gives a model that is to be continued, and has only some columns as inputs, those of these
    /// rows too. It predicts as before.
    pub(crate) fn widen(&self, parts: &mut ModelParts, ranks: Ranks<'_>) -> Result<()> {
        if self.occupied()?.is_some() {
            parts.drop_unused_inputs();
        }
        let Some(known) = &parts.positions else { return Ok(()) };
        let own = match self.occupied()? {
            Some(own) => own.clone(),
            None => self.features.occupied()?,
        };
        let mut joint = union(&own, &known.columns, ranks)?;
        joint.width = joint.width.max(known.width);
        let schema = self.schema_at(Some(&joint))?;
        parts.add_inputs(joint, &schema);
        Ok(())
    }

    /// The features as the inputs of a model that has this schema and these positions.
    pub(crate) fn arranged(
        &self,
        schema: &Schema,
        positions: Option<&Positions>,
    ) -> Result<Storage<'_>> {
        match positions {
            Some(positions) => Ok(self.features.picked(positions)?.aligned(schema)?.into_owned()),
            None => self.features.aligned(schema),
        }
    }
}

impl Storage<'_> {
    /// Dense rows occupy every column.
    fn occupied(&self) -> Result<Positions> {
        let width = self.features().columns();
        if !matches!(self.features(), Features::Sparse(_)) {
            return Ok(Positions { columns: (0..width as u32).collect(), width });
        }
        let mut seen = HashSet::<u32>::default();
        self.for_each_batch(|_, batch| {
            if let Features::Sparse(matrix) = batch {
                // `extend` would reserve a place for every entry.
                matrix.stored().0.iter().for_each(|&column| _ = seen.insert(column));
            }
            Ok(())
        })?;
        let mut columns = Vec::from_iter(seen);
        columns.sort_unstable();
        Ok(Positions { columns, width })
    }

    fn picked(&self, positions: &Positions) -> Result<Storage<'_>> {
        Ok(match self.features() {
            Features::Sparse(_) => {
                let positions = positions.clone();
                self.mapped_sparse(positions.columns.len(), move |matrix| positions.pick(matrix))?
            }
            Features::Dense(array) if array.ncols() == positions.width => {
                let columns = Vec::from_iter(positions.columns.iter().map(|&at| at as usize));
                array.select(Axis(1), &columns).into()
            }
            Features::Dense(array) => {
                let (expected, found) = (positions.width, array.ncols());
                return Err(Error::Width { what: "features", expected, found });
            }
            // Its columns are found by name.
            Features::Table(_) => self.borrowed(),
        })
    }
}

/// The columns that any rank's rows occupy, and the `known` ones.
fn union(own: &Positions, known: &[u32], ranks: Ranks<'_>) -> Result<Positions> {
    let mut columns = ranks.gather(&own.columns)?;
    columns.extend(known);
    columns.sort_unstable();
    columns.dedup();
    let widths = ranks.gather(&[own.width])?;
    Ok(Positions { columns, width: widths.into_iter().max().unwrap_or(own.width) })
}
