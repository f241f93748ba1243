//! Rows in memory that go to other ranks.

use boskage_tensor_core::collective::Route;
use boskage_tensor_core::{CollectiveError, Csr};
use bytemuck::Pod;
use ndarray::{Array2, ArrayView2};

use super::{Dataset, Features, Storage, Targets};
use crate::Result;

impl Dataset<'_> {
    /// The rows that arrive by a route, without their groups. All ranks' rows have one schema.
    pub(crate) fn moved(&self, route: &Route<'_>) -> Result<Dataset<'static>> {
        let features = match self.features() {
            Features::Dense(array) => Storage::from(moved_array(array, route)?),
            Features::Table(table) => table.moved(route)?.into(),
            Features::Sparse(matrix) => {
                let mut offsets = route.carry(|row| [matrix.row(row).0.len()])?;
                offsets.insert(0, 0);
                (1..offsets.len()).for_each(|row| offsets[row] += offsets[row - 1]);
                let columns = route.carry(|row| matrix.row(row).0.iter().copied())?;
                let values = route.carry(|row| matrix.row(row).1.iter().copied())?;
                let moved = Csr::new(offsets, columns, values, matrix.columns());
                moved.map_err(|_| CollectiveError::OutOfStep)?.into()
            }
        };
        Ok(self.with_contents(features, self.targets().moved(route)?))
    }
}

impl Targets<'_> {
    fn moved(&self, route: &Route<'_>) -> Result<Targets<'static>> {
        let labels =
            Array2::from_shape_fn(self.labels().dim(), |(row, at)| self.exact_label(row, at));
        let weights =
            self.weights().map(|weights| route.carry(|row| [weights[row]])).transpose()?;
        let margins = self.base_margins().map(|margins| moved_array(margins, route)).transpose()?;
        Ok(Targets {
            labels: moved_array(labels.view(), route)?.into(),
            weights: weights.map(Into::into),
            base_margins: margins.map(Into::into),
            groups: None,
        })
    }
}

fn moved_array<T: Pod>(array: ArrayView2<'_, T>, route: &Route<'_>) -> Result<Array2<T>> {
    let values = route.carry(|row| array.row(row).into_iter().copied())?;
    let moved = Array2::from_shape_vec((route.arriving(), array.ncols()), values);
    Ok(moved.map_err(|_| CollectiveError::OutOfStep)?)
}
